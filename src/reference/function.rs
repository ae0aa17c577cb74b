//! How a reference function is declared.

use super::exact::long::LongForm;
use super::op::{MathOp, Op, Role};
use crate::value::{Block, Integer, Number, Wide};
use std::hash::{Hash, Hasher};

/// Why a function has no value, worded to follow "the formula ".
pub type NoValue = &'static str;

/// What a parameter takes, or a function gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberKind {
    Int,
    Real,
    /// An integer that is 1 or 0.
    Bool,
    /// Whatever the caller passes.
    Any,
}

/// How a function carries an error in its arguments to its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// The result strays furthest at the ends of the arguments' intervals.
    Monotonic,
    /// The result moves by at most this many times the sum of the arguments' errors.
    Lipschitz(f64),
    Unknown,
}

/// The operands of a fast form.
pub struct Call<'a> {
    pub args: &'a [&'a Block],
    /// The lanes in use.
    pub count: usize,
    /// Whether the result is judged as a double, so that 36 good bits are too few.
    pub precise: bool,
}

type ExactForm = dyn Fn(&[Number]) -> Result<Number, NoValue> + Send + Sync;
/// Returns false to decline the block, which is then evaluated lane by lane.
type FastForm = dyn Fn(&Call, &mut Block) -> bool + Send + Sync;

/// A function that is written in Rust.
pub struct Primitive {
    pub exact: Box<ExactForm>,
    /// Never sees integers beyond 64 bits.
    pub fast: Option<Box<FastForm>>,
    shape: Shape,
    op: Op,
    role: Role,
    transcendental: bool,
    /// The exact form at any precision, for the attempts that need more than 128 bits.
    long: Option<LongForm>,
    /// For an exact form that cancels near the function's zeros: its absolute error at an argument.
    error_near_zeros: Option<fn(Wide) -> Wide>,
}

pub enum Body {
    Primitive(Primitive),
    /// The text of a formula over the parameters, which the checker expands at each call.
    Formula(&'static str),
}

/// One overload of a function. Two are equal only if they are the same entry of the registry.
pub struct Function {
    /// As in C, with the kinds `int`, `real`, `bool` and `any`.
    pub signature: &'static str,
    pub name: &'static str,
    pub parameters: Vec<(NumberKind, &'static str)>,
    pub result: NumberKind,
    /// Empty for operators and for the helpers of other functions.
    pub doc: &'static str,
    pub body: Body,
}

/// Splits a part of a signature, such as `real x`.
fn declarator(text: &'static str) -> (NumberKind, &'static str) {
    match text.trim().split_once(' ') {
        Some(("int", name)) => (NumberKind::Int, name),
        Some(("real", name)) => (NumberKind::Real, name),
        Some(("bool", name)) => (NumberKind::Bool, name),
        Some((_, name)) => (NumberKind::Any, name),
        None => (NumberKind::Any, text),
    }
}

impl Function {
    fn declare(signature: &'static str, doc: &'static str, body: Body) -> Function {
        let (head, parameters) = signature.split_once('(').unwrap_or((signature, ""));
        let (result, name) = declarator(head);
        let parameters = parameters.trim_end_matches(')').split_terminator(',');
        let parameters = parameters.map(declarator).collect();
        Function { signature, name, parameters, result, doc, body }
    }

    pub(super) fn formula(signature: &'static str, doc: &'static str, text: &'static str) -> Self {
        Self::declare(signature, doc, Body::Formula(text))
    }

    pub(super) fn primitive(
        signature: &'static str,
        doc: &'static str,
        exact: impl Fn(&[Number]) -> Result<Number, NoValue> + Send + Sync + 'static,
    ) -> Function {
        let (result, name) = declarator(signature.split('(').next().unwrap_or(signature));
        let op = Op::declared_as(name);
        let primitive = Primitive {
            exact: Box::new(exact),
            fast: None,
            shape: Shape::Unknown,
            op,
            role: op.role(result == NumberKind::Real),
            transcendental: false,
            long: None,
            error_near_zeros: None,
        };
        Self::declare(signature, doc, Body::Primitive(primitive))
    }

    /// A primitive of one or two reals; with one, `exact` gets it twice.
    pub(super) fn real(
        signature: &'static str,
        doc: &'static str,
        exact: impl Fn(Wide, Wide) -> Wide + Send + Sync + 'static,
    ) -> Function {
        Self::primitive(signature, doc, move |args| {
            Ok(Number::Real(exact(args[0].to_wide(), args[args.len() - 1].to_wide())))
        })
    }

    /// A primitive of one or two integers; with one, `exact` gets it twice.
    pub(super) fn integer(
        signature: &'static str,
        doc: &'static str,
        exact: fn(Integer, Integer) -> Result<Integer, NoValue>,
    ) -> Function {
        Self::primitive(signature, doc, move |args| {
            exact(args[0].to_integer(), args[args.len() - 1].to_integer()).map(Number::Int)
        })
    }

    pub(super) fn fast(
        mut self,
        fast: impl Fn(&Call, &mut Block) -> bool + Send + Sync + 'static,
    ) -> Function {
        if let Body::Primitive(primitive) = &mut self.body {
            primitive.fast = Some(Box::new(fast));
        }
        self
    }

    pub(super) fn shaped(mut self, shape: Shape) -> Function {
        if let Body::Primitive(primitive) = &mut self.body {
            primitive.shape = shape;
        }
        self
    }

    pub(super) fn cancelling(mut self, error: fn(Wide) -> Wide) -> Function {
        if let Body::Primitive(primitive) = &mut self.body {
            primitive.error_near_zeros = Some(error);
        }
        self
    }

    pub(super) fn transcendental(mut self) -> Function {
        if let Body::Primitive(primitive) = &mut self.body {
            primitive.transcendental = true;
        }
        self
    }

    pub(super) fn long(mut self, form: LongForm) -> Function {
        if let Body::Primitive(primitive) = &mut self.body {
            primitive.long = Some(form);
        }
        self
    }

    pub(super) fn long_form(&self) -> Option<LongForm> {
        self.as_primitive()?.long
    }

    pub(super) fn error_near_zeros(&self, argument: Wide) -> Option<Wide> {
        Some(self.as_primitive()?.error_near_zeros?(argument))
    }

    pub fn shape(&self) -> Shape {
        self.as_primitive().map_or(Shape::Unknown, |primitive| primitive.shape)
    }

    #[inline]
    pub fn op(&self) -> Op {
        self.as_primitive().map_or(Op::Math(MathOp::Other), |primitive| primitive.op)
    }

    pub(super) fn role(&self) -> Role {
        self.as_primitive().map_or(Role::Other, |primitive| primitive.role)
    }

    /// Whether the fast form is no more precise than an `f64`.
    pub fn is_transcendental(&self) -> bool {
        self.as_primitive().is_some_and(|primitive| primitive.transcendental)
    }

    /// The exact form of a primitive.
    pub fn evaluate(&self, args: &[Number]) -> Result<Number, NoValue> {
        (self.as_primitive().expect("the checker expands every function that is a formula").exact)(
            args,
        )
    }

    pub fn as_primitive(&self) -> Option<&Primitive> {
        match &self.body {
            Body::Primitive(primitive) => Some(primitive),
            Body::Formula(_) => None,
        }
    }
}

impl<'a> Call<'a> {
    /// The first and last operand.
    #[inline(always)]
    pub fn pair(&self) -> (&'a Block, &'a Block) {
        (self.args[0], self.args[self.args.len() - 1])
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.signature)
    }
}
