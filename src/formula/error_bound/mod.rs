//! Derives, as another formula, how far a device's evaluation of a formula can be from its value.
//!
//! Each operation passes on the errors of its operands and adds the error that OpenCL allows it.
//! A fused operation rounds less than its parts, so the bound covers contraction. Overflow on the
//! way to a finite result is not allowed for. Where nothing can be said the bound is infinite.

mod function;
mod sum;
mod terms;

use super::graph::{Graph, Id, Node};
use crate::reference::Role;
use crate::value::{Arithmetic, Format, Number, Rounding, Scalar};
use std::collections::HashMap;

/// A node for a bound; `None` is no error at all.
type Error = Option<Id>;

/// How the contents of a buffer came about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw {
    /// Independent values, evenly from `-a` to `a`.
    Symmetric,
    /// Independent values, evenly from some other range.
    Random,
    /// Anything that does not depend on the random buffers.
    Pattern,
    Unknown,
}

/// A cheaper form of a function that a kernel says it calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approximate {
    /// As `-cl-unsafe-math-optimizations` makes it.
    Relaxed,
    /// Whatever a build option for fast math gives. The table of relaxed limits came with OpenCL 2.0,
    /// and for older code compilers take the `native_` function.
    ByOption,
    /// `half_exp` and the like.
    Half,
    /// `native_exp` and the like.
    Native,
}

/// What is known of how a kernel computes a result.
pub struct Computation<'a> {
    /// A floating type.
    pub result: Scalar,
    /// The type of the operations. Their result is then rounded to `result`.
    pub operations: Scalar,
    /// The type of the running total of a sum.
    pub accumulator: Scalar,
    pub arithmetic: Arithmetic,
    /// By the names that the graph has for the functions.
    pub approximate: &'a [(&'static str, Approximate)],
    /// By memory slot.
    pub draws: &'a [Draw],
}

/// The bound for `root`, or why there is none.
pub fn derived_bound(graph: &mut Graph, root: Id, computation: &Computation) -> Result<Id, String> {
    // Which of the two types the other operations have is not known, so they get the coarser.
    let scalar = computation.operations.min(computation.accumulator);
    let format = scalar.format().ok_or("a derived tolerance needs a floating result")?;
    let order = graph.reachable(&[root], |id| graph[id].operands());
    let mut analysis = Analysis {
        graph,
        computation,
        scalar,
        format,
        errors: HashMap::new(),
        before_rounding: HashMap::new(),
    };
    for id in order {
        let error = analysis.error_of(id)?;
        analysis.errors.insert(id, error);
    }
    let mut error = analysis.errors[&root];
    if let Some(format) = computation.result.format().filter(|_| computation.result < scalar) {
        (analysis.scalar, analysis.format) = (computation.result, format);
        error = analysis.rounded(root, error, 0.0);
    }
    let bound = error.map(|error| analysis.unknown_as_infinite(error));
    Ok(bound.unwrap_or_else(|| graph.real(0.0)))
}

struct Analysis<'a> {
    graph: &'a mut Graph,
    computation: &'a Computation<'a>,
    /// The type of every operation but the additions of a reduction.
    scalar: Scalar,
    format: Format,
    /// For a comparison, 1 where the device may decide it the other way.
    errors: HashMap<Id, Error>,
    /// For a product, its error apart from its own rounding, which a sum treats as noise.
    before_rounding: HashMap<Id, Error>,
}

const INEXACT_INTEGER: &str = "no bound is known where an integer is computed from a rounded value";

impl Analysis<'_> {
    fn join(&mut self, name: &str, errors: impl IntoIterator<Item = Error>) -> Error {
        errors.into_iter().flatten().reduce(|a, b| self.graph.call(name, &[a, b]))
    }

    fn plus(&mut self, value: Id, error: Error) -> Id {
        error.map_or(value, |error| self.graph.call("+", &[value, error]))
    }

    fn times(&mut self, error: Error, factor: Id) -> Error {
        Some(self.graph.call("*", &[error?, factor]))
    }

    fn magnitude(&mut self, id: Id) -> Id {
        self.graph.call("fabs", &[id])
    }

    /// A bound is NaN where infinities met in it. `fmin` passes over NaN.
    fn unknown_as_infinite(&mut self, error: Id) -> Id {
        self.graph.with_real("fmin", error, f64::INFINITY)
    }

    /// The error of an operand, for an operation that can make a finite result of an infinite one,
    /// as `exp(-inf)` does in a masked softmax. An infinity is exact.
    fn finite_error(&mut self, operand: Id) -> Error {
        let error = self.errors[&operand]?;
        let error = self.unknown_as_infinite(error);
        let is_finite = self.graph.call("isfinite", &[operand]);
        let zero = self.graph.real(0.0);
        Some(self.graph.select(is_finite, error, zero))
    }

    fn rounds_to_nearest(&self, scalar: Scalar) -> bool {
        self.computation.arithmetic.rules(scalar).rounding == Rounding::NearestEven
    }

    /// The relative error of an operation in `scalar` that is allowed `ulps`.
    fn unit(&self, scalar: Scalar, ulps: f64) -> f64 {
        let least = if self.rounds_to_nearest(scalar) { 0.5 } else { 1.0 };
        ulps.max(least) * scalar.format().expect("the type is a floating one").epsilon()
    }

    /// What is lost if the device flushes `value`, which it has to within `carried`, in `scalar`.
    fn flushed(&mut self, value: Id, carried: Error, scalar: Scalar) -> Error {
        if !self.computation.arithmetic.rules(scalar).flushes {
            return None;
        }
        let min_normal = scalar.format()?.min_normal();
        let size = self.magnitude(value);
        // Twice the least normal number leaves room for the operation's own error.
        let threshold = self.graph.real(2.0 * min_normal);
        let threshold = self.plus(threshold, carried);
        let may_flush = self.graph.call("<", &[size, threshold]);
        let reach = self.plus(size, carried);
        let lost = self.graph.with_real("fmin", reach, 2.0 * min_normal);
        let zero = self.graph.real(0.0);
        Some(self.graph.select(may_flush, lost, zero))
    }

    /// The error of an operation that is allowed `ulps`, and whose operands brought `carried`.
    fn rounded(&mut self, value: Id, carried: Error, ulps: f64) -> Error {
        let size = self.magnitude(value);
        let reach = self.plus(size, carried);
        let own = self.graph.with_real("*", reach, self.unit(self.scalar, ulps));
        let underflow = self.graph.real(ulps.max(1.0) * self.format.min_subnormal());
        let flushed = self.flushed(value, carried, self.scalar);
        let before_rounding = self.join("+", [carried, flushed]);
        self.before_rounding.insert(value, before_rounding);
        self.join("+", [before_rounding, Some(own), Some(underflow)])
    }

    fn input_error(&mut self, id: Id, stored: Scalar) -> Error {
        if stored > self.scalar {
            return self.rounded(id, None, 0.0);
        }
        self.flushed(id, None, stored)
    }

    fn error_of(&mut self, id: Id) -> Result<Error, String> {
        let node = self.graph[id].clone();
        let errors: Vec<Error> =
            node.operands().iter().map(|operand| self.errors[operand]).collect();
        let is_real = self.graph.is_real(id);
        Ok(match node {
            Node::Constant(Number::Real(x)) => {
                let stored = x.round(self.format, Rounding::NearestEven);
                let is_held = x.equals(stored.into()) && !self.format.is_subnormal(stored);
                if is_held || !x.is_finite() { None } else { self.rounded(id, None, 0.0) }
            }
            Node::Folded { .. } => self.rounded(id, None, 0.0),
            Node::Column { scalar, .. } => self.input_error(id, scalar),
            Node::Apply(function, _)
                if is_real && matches!(function.role(), Role::Add | Role::Subtract) =>
            {
                self.of_additions(id)
            }
            Node::Apply(function, operands) => self.of_function(id, function, &operands)?,
            Node::Select(operands) if is_real || errors[0].is_none() => {
                self.of_choice(id, operands)
            }
            Node::Select(_) => self.join("|", errors),
            Node::Reduce { combine, .. } if is_real && errors[0].or(errors[1]).is_none() => {
                match combine.role() {
                    Role::Add => self.of_sum(id, None),
                    Role::Multiply => self.of_product(id),
                    role => self.of_extreme_term(id, role),
                }
            }
            _ if errors.iter().any(Option::is_some) => return Err(INEXACT_INTEGER.into()),
            Node::Load { scalar, .. } => self.input_error(id, scalar),
            Node::Pick { .. } if is_real => self.rounded(id, None, 0.0),
            _ => None,
        })
    }

    /// The error of the branch that is taken or, where the device may take the other, their distance too.
    fn of_choice(&mut self, id: Id, [condition, then, otherwise]: [Id; 3]) -> Error {
        let zero = if self.graph.is_real(id) { self.graph.real(0.0) } else { self.graph.int(0) };
        let of_then = self.errors[&then];
        let of_otherwise = self.errors[&otherwise];
        let taken = of_then.or(of_otherwise).map(|_| {
            self.graph.select(condition, of_then.unwrap_or(zero), of_otherwise.unwrap_or(zero))
        });
        let Some(unsure) = self.errors[&condition] else { return taken };
        let difference = self.graph.call("-", &[then, otherwise]);
        let gap = self.magnitude(difference);
        let both = self.join("+", [of_then, of_otherwise]);
        let either = self.plus(gap, both);
        Some(self.graph.select(unsure, either, taken.unwrap_or(zero)))
    }
}
