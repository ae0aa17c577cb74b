//! Overloaded operators, with which Rust code writes formulas of its own.
//!
//! Arithmetic on the [`Id`]s of nodes makes a [`Tree`], and [`Graph::build`](super::Graph::build)
//! adds that to the graph:
//!
//! ```text
//! let half_gap = graph.build((a - b).abs() * 0.5);
//! ```
//!
//! An integer in Rust is an integer in the formula, and an `f64` is a real. As in a formula's text,
//! an operation is on integers only if all of its operands are.

use super::graph::Id;
use crate::reference::{IntegerOp, MathOp, Op, Relation};
use crate::value::Number;

/// A formula over nodes that is not in their graph yet.
#[derive(Clone, Debug)]
#[must_use]
pub enum Tree {
    Node(Id),
    Constant(Number),
    Apply(Op, Vec<Tree>),
    /// Condition, then, otherwise.
    Select(Box<[Tree; 3]>),
}

impl Tree {
    pub fn apply(op: Op, operands: impl IntoIterator<Item = impl Into<Tree>>) -> Tree {
        Tree::Apply(op, operands.into_iter().map(Into::into).collect())
    }
}

impl From<Id> for Tree {
    fn from(id: Id) -> Tree {
        Tree::Node(id)
    }
}

impl From<f64> for Tree {
    fn from(x: f64) -> Tree {
        Tree::Constant(Number::real(x))
    }
}

macro_rules! from_integers {
    ($($type:ty),*) => {$(
        impl From<$type> for Tree {
            fn from(n: $type) -> Tree {
                Tree::Constant(Number::int(n))
            }
        }
    )*};
}

from_integers!(u8, i32, u32, i64, u64, i128);

/// Gives `Id` and `Tree` the same operators.
macro_rules! operators {
    ($($trait:ident::$method:ident = $op:expr;)*) => {$(
        operators!(@ Id, $trait, $method, $op);
        operators!(@ Tree, $trait, $method, $op);
    )*};
    (@ $type:ty, $trait:ident, $method:ident, $op:expr) => {
        impl<Right: Into<Tree>> std::ops::$trait<Right> for $type {
            type Output = Tree;
            fn $method(self, right: Right) -> Tree {
                Tree::Apply($op, vec![self.into(), right.into()])
            }
        }
    };
}

operators! {
    Add::add = Op::Add;
    Sub::sub = Op::Subtract;
    Mul::mul = Op::Multiply;
    Div::div = Op::Divide;
    Rem::rem = Op::Integer(IntegerOp::Remainder);
    Shl::shl = Op::Integer(IntegerOp::ShiftLeft);
    Shr::shr = Op::Integer(IntegerOp::ShiftRight);
    BitAnd::bitand = Op::Integer(IntegerOp::And);
    BitOr::bitor = Op::Integer(IntegerOp::Or);
    BitXor::bitxor = Op::Integer(IntegerOp::Xor);
}

/// Gives `Id` and `Tree` the same methods. They are inherent, so that `a.max(b)` is never `Ord::max`.
macro_rules! methods {
    ($($method:ident($($operand:ident)?) = $op:expr;)*) => {
        methods!(@ Id, $($method($($operand)?) = $op;)*);
        methods!(@ Tree, $($method($($operand)?) = $op;)*);
    };
    (@ $type:ty, $($method:ident($($operand:ident)?) = $op:expr;)*) => {
        #[allow(dead_code, clippy::wrong_self_convention, reason = "both types get every method")]
        impl $type {
            $(pub fn $method(self $(, $operand: impl Into<Tree>)?) -> Tree {
                Tree::Apply($op, vec![self.into() $(, $operand.into())?])
            })*

            /// `then` where this is not zero, and else `otherwise`.
            pub fn select(self, then: impl Into<Tree>, otherwise: impl Into<Tree>) -> Tree {
                Tree::Select(Box::new([self.into(), then.into(), otherwise.into()]))
            }
        }
    };
}

methods! {
    abs() = Op::Abs;
    min(other) = Op::Min;
    max(other) = Op::Max;
    less_than(other) = Op::Compare(Relation::Less);
    at_most(other) = Op::Compare(Relation::AtMost);
    equals(other) = Op::Compare(Relation::Equal);
    differs_from(other) = Op::Compare(Relation::NotEqual);
    sqrt() = Op::Math(MathOp::Sqrt);
    pow(exponent) = Op::Math(MathOp::Pow);
    log2() = Op::Math(MathOp::Log2);
    expm1() = Op::Math(MathOp::Expm1);
    floor() = Op::Math(MathOp::Floor);
    is_nan() = Op::Math(MathOp::IsNan);
    is_finite() = Op::Math(MathOp::IsFinite);
}
