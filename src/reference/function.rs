//! How a reference function is declared.

use crate::value::{Block, Integer, Number, Wide};
use std::hash::{Hash, Hasher};

/// Why a function has no value, worded to follow "the formula ".
pub type Fault = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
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

/// What a primitive on reals is, for the passes that treat some of them in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    /// `fabs`.
    Magnitude,
    /// `fmin`.
    Least,
    /// `fmax`.
    Greatest,
    Compare,
    /// An integer as a real.
    ToReal,
    /// `ldexp`.
    Scale,
    /// Whether a real is finite, infinite or NaN.
    Classify,
    /// A function such as `floor`, which is constant between steps at short numbers.
    Step,
    Other,
}

impl Role {
    fn of(name: &str) -> Role {
        match name {
            "+" => Role::Add,
            "-" => Role::Subtract,
            "*" => Role::Multiply,
            "/" => Role::Divide,
            "#negate" => Role::Negate,
            "fabs" => Role::Magnitude,
            "fmin" => Role::Least,
            "fmax" => Role::Greatest,
            "<" | "<=" | "==" | "!=" => Role::Compare,
            "#real" => Role::ToReal,
            "ldexp" => Role::Scale,
            "isnan" | "isinf" | "isfinite" => Role::Classify,
            "floor" | "ceil" | "trunc" | "rint" | "round" | "logb" | "signbit" => Role::Step,
            "#round" | "#integer" | "#to_bits" | "#spacing" => Role::Step,
            _ => Role::Other,
        }
    }
}

/// The operands of a fast form.
pub struct Call<'a> {
    pub args: &'a [&'a Block],
    /// The lanes in use.
    pub count: usize,
    /// Whether the result is judged as a double, so that 36 good bits are too few.
    pub precise: bool,
}

type Exact = dyn Fn(&[Number]) -> Result<Number, Fault> + Send + Sync;
/// Returns false to decline the block, which is then evaluated lane by lane.
type Fast = dyn Fn(&Call, &mut Block) -> bool + Send + Sync;

pub struct Primitive {
    pub exact: Box<Exact>,
    /// Never sees integers beyond 64 bits.
    pub fast: Option<Box<Fast>>,
    shape: Shape,
    role: Role,
    pub(super) transcendental: bool,
    /// For an exact form that cancels near the function's zeros: its absolute error at an argument.
    error_near_zeros: Option<fn(Wide) -> Wide>,
}

pub enum Body {
    Primitive(Primitive),
    Formula(&'static str),
}

pub struct Function {
    /// As in C, with the kinds `int`, `real`, `bool` and `any`.
    pub signature: &'static str,
    pub name: &'static str,
    pub parameters: Vec<(Kind, &'static str)>,
    pub result: Kind,
    /// Empty for operators and for the helpers of other functions.
    pub doc: &'static str,
    pub body: Body,
}

fn declarator(text: &'static str) -> (Kind, &'static str) {
    match text.trim().split_once(' ') {
        Some(("int", name)) => (Kind::Int, name),
        Some(("real", name)) => (Kind::Real, name),
        Some(("bool", name)) => (Kind::Bool, name),
        Some((_, name)) => (Kind::Any, name),
        None => (Kind::Any, text),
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
        exact: impl Fn(&[Number]) -> Result<Number, Fault> + Send + Sync + 'static,
    ) -> Function {
        let primitive = Primitive {
            exact: Box::new(exact),
            fast: None,
            shape: Shape::Unknown,
            role: Role::of(declarator(signature.split('(').next().unwrap_or(signature)).1),
            transcendental: false,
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
        exact: fn(Integer, Integer) -> Result<Integer, Fault>,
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

    pub(super) fn error_near_zeros(&self, argument: Wide) -> Option<Wide> {
        Some(self.as_primitive()?.error_near_zeros?(argument))
    }

    pub fn shape(&self) -> Shape {
        self.as_primitive().map_or(Shape::Unknown, |primitive| primitive.shape)
    }

    pub fn role(&self) -> Role {
        self.as_primitive().map_or(Role::Other, |primitive| primitive.role)
    }

    /// Whether the fast form is no more precise than an `f64`.
    pub fn is_transcendental(&self) -> bool {
        self.as_primitive().is_some_and(|primitive| primitive.transcendental)
    }

    /// The exact form of a primitive.
    pub fn evaluate(&self, args: &[Number]) -> Result<Number, Fault> {
        (self.as_primitive().ok_or("uses a function that was not expanded")?.exact)(args)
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
    pub(super) fn pair(&self) -> (&'a Block, &'a Block) {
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
