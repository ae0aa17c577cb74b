//! The syntax tree of a formula.

use crate::diagnostic::Span;
use crate::reference::{self, Op};
use crate::value::{Number, Scalar};

#[derive(Clone, Debug)]
pub struct Expr {
    pub(in crate::formula) kind: ExprKind,
    pub(in crate::formula) operands: Vec<Expr>,
    pub span: Span,
    /// The name or operator within `span`.
    pub(in crate::formula) head: Span,
    /// The number of levels from here down.
    pub(super) depth: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal, and the type that its suffix gives it.
    Number(Number, Option<Scalar>),
    /// A string in quotes.
    Text(String),
    Name(String),
    Operator(Operator),
    /// A call of a function, or a cast to a type.
    Call(String),
    /// `condition ? then : otherwise`.
    Conditional,
    /// `[a, b, c]`.
    List,
    /// `base[index]`.
    Index,
    /// `base.name`.
    Field(String),
    /// `name(variable in from..to, body)`, with the last three as its operands.
    Reduce {
        name: String,
        variable: String,
    },
    /// `fold(variable in from..to, state = start, step)`, with the four formulas as its operands.
    Fold {
        variable: String,
        state: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `&&`.
    And,
    /// `||`.
    Or,
    Equal,
    NotEqual,
    /// `^`, which is often written by mistake for a power.
    Xor,
    /// Unary `+`.
    Plus,
    /// Unary `-`.
    Negate,
    /// An operator that is no more than a call of the function that has its symbol as a name.
    Function(&'static str),
}

impl Operator {
    pub(super) fn binary(symbol: &'static str) -> Operator {
        match symbol {
            "&&" => Operator::And,
            "||" => Operator::Or,
            "==" => Operator::Equal,
            "!=" => Operator::NotEqual,
            "^" => Operator::Xor,
            _ => Operator::Function(symbol),
        }
    }

    /// The name of the function that computes the operator on numbers, if there is one.
    pub fn function_name(self) -> Option<&'static str> {
        match self {
            Operator::And | Operator::Or | Operator::Plus => None,
            Operator::Equal => Some("=="),
            Operator::NotEqual => Some("!="),
            Operator::Xor => Some("^"),
            Operator::Negate => Op::Negate.names().next(),
            Operator::Function(symbol) => Some(symbol),
        }
    }
}

impl Expr {
    /// Splits `base[a][b]` into the base and its subscripts.
    pub fn into_subscripts(mut self) -> (Expr, Vec<Expr>) {
        let mut subscripts = Vec::new();
        while let ExprKind::Index = self.kind {
            subscripts.insert(0, self.operands.remove(1));
            self = self.operands.remove(0);
        }
        (self, subscripts)
    }

    /// Where the formula uses `^`, if it does.
    pub fn find_xor(&self) -> Option<&Span> {
        match self.kind {
            ExprKind::Operator(Operator::Xor) => Some(&self.head),
            _ => self.operands.iter().find_map(Expr::find_xor),
        }
    }

    /// Whether the formula is a call of a function that only moves bits.
    pub fn moves_bits(&self) -> bool {
        let ExprKind::Call(name) = &self.kind else { return false };
        name.starts_with("as_") || reference::moves_bits(name)
    }

    /// The name, if the formula is nothing else.
    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(name) } else { None }
    }

    pub(super) fn relocate(&mut self, locate: &impl Fn(&Span) -> Span) {
        self.span = locate(&self.span);
        self.head = locate(&self.head);
        for operand in &mut self.operands {
            operand.relocate(locate);
        }
    }
}
