//! Derives, as another formula, how far a device's evaluation of a formula can be from its value.
//!
//! Each operation passes on the errors of its operands and adds the error that OpenCL allows it.
//! A fused operation rounds less than its parts, so the bound covers contraction. Overflow on the
//! way to a finite result is not allowed for. Where nothing can be said the bound is infinite.

mod array;
mod computation;
mod drawn;
mod fold;
mod function;
mod nest;
mod rounding;
mod sum;
mod terms;
#[cfg(test)]
mod tests;

pub use computation::{Approximate, Computation, Draw};
pub use drawn::draw_of_formula;

use super::graph::{Graph, Id, Node};
use super::op::Tree;
use crate::reference::{IntegerOp, Op};
use crate::value::{Format, Number, Rounding, Scalar};
use std::collections::HashMap;

/// Why a formula has no derived tolerance.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NoBound {
    #[error("a derived tolerance needs a floating result")]
    IntegerResult,
    #[error("no bound is known where an integer is computed from a rounded value")]
    InexactInteger,
    /// It is not known how far the function moves with its argument.
    #[error("no bound is known for `{function}` of a rounded value")]
    UnknownSlope { function: &'static str },
    #[error("OpenCL sets no limit on the error of `{function}`")]
    NoStandardLimit { function: &'static str },
}

/// The node that bounds an error; `None` is no error at all. For a truth, the node is 1 where the
/// device may decide it the other way.
type ErrorNode = Option<Id>;

/// A node that bounds how far a device's value of `root` can be from the true one.
pub fn derived_bound(
    graph: &mut Graph,
    root: Id,
    computation: &Computation,
) -> Result<Id, NoBound> {
    // Which of the two types the other operations have is not known, so they get the coarser.
    let scalar = computation.operations.min(computation.accumulator);
    let format = scalar.format().ok_or(NoBound::IntegerResult)?;
    let mut analysis = Analysis {
        graph,
        computation,
        scalar,
        format,
        errors: HashMap::new(),
        before_rounding: HashMap::new(),
        array_errors: HashMap::new(),
        state_errors: HashMap::new(),
    };
    analysis.analyze(&[root])?;
    let mut error = analysis.errors[&root];
    // A result that is narrower than the operations is rounded once more.
    if computation.result < scalar
        && let Some(format) = computation.result.format()
    {
        analysis.scalar = computation.result;
        analysis.format = format;
        error = analysis.correctly_rounded(root, error);
    }
    let bound = error.map(|error| analysis.unknown_as_infinite(error));
    Ok(bound.unwrap_or_else(|| graph.real(0.0)))
}

/// The errors of a fold's steps depend on those of its state, so they are found with the fold.
fn analyzed_operands(node: &Node) -> Vec<Id> {
    if let Node::Fold(fold) = node { fold.entry_values() } else { node.operands() }
}

/// One pass over a formula, operands first.
struct Analysis<'a> {
    graph: &'a mut Graph,
    computation: &'a Computation<'a>,
    /// The type of every operation but the additions of a reduction, and its format.
    scalar: Scalar,
    format: Format,
    /// For each node so far.
    errors: HashMap<Id, ErrorNode>,
    /// For a product, its error apart from its own rounding, which a sum treats as noise.
    before_rounding: HashMap<Id, ErrorNode>,
    /// By the slot of each host array so far, that of the array which has its errors, if it has any.
    array_errors: HashMap<usize, Option<usize>>,
    /// For the state of each fold that is open.
    state_errors: HashMap<Id, ErrorNode>,
}

impl Analysis<'_> {
    fn analyze(&mut self, roots: &[Id]) -> Result<(), NoBound> {
        for id in self.graph.reachable(roots, |id| analyzed_operands(&self.graph[id])) {
            let error = self.error_of(id)?;
            self.errors.insert(id, error);
        }
        Ok(())
    }

    /// The errors of the formulas of an array or a fold. The formula around them may share nodes
    /// with them, and keeps its own errors of those.
    fn errors_apart(&mut self, roots: &[Id]) -> Result<Vec<ErrorNode>, NoBound> {
        let outer_errors = std::mem::take(&mut self.errors);
        let outer_before_rounding = std::mem::take(&mut self.before_rounding);
        self.analyze(roots)?;
        let errors = roots.iter().map(|root| self.errors[root]).collect();
        self.errors = outer_errors;
        self.before_rounding = outer_before_rounding;
        Ok(errors)
    }

    fn error_of(&mut self, id: Id) -> Result<ErrorNode, NoBound> {
        let node = self.graph[id].clone();
        let errors: Vec<ErrorNode> =
            analyzed_operands(&node).iter().map(|operand| self.errors[operand]).collect();
        let is_real = self.graph.is_real(id);
        Ok(match node {
            Node::Constant(Number::Int(_)) | Node::Row { .. } | Node::Variable(_) => None,
            Node::Constant(Number::Real(x)) => {
                let stored = x.round(self.format, Rounding::NearestEven);
                let is_held = x.equals(stored.into()) && !self.format.is_subnormal(stored);
                if is_held || !x.is_finite() { None } else { self.correctly_rounded(id, None) }
            }
            Node::State { .. } => self.state_errors[&id],
            Node::Fold(fold) => self.of_fold(&fold)?,
            Node::Folded { .. } => self.correctly_rounded(id, None),
            Node::Column { scalar, .. } => self.of_input(id, scalar),
            Node::Apply(function, operands) => self.of_function(id, function, &operands)?,
            Node::Select(operands) if is_real || errors[0].is_none() => {
                self.of_choice(id, operands)
            }
            Node::Select(_) => self.any_of(errors),
            Node::Reduce { combine, range, .. }
                if is_real && range.iter().all(|end| self.errors[end].is_none()) =>
            {
                self.of_reduction(id, combine.op())
            }
            Node::Within { .. }
            | Node::Load { .. }
            | Node::Entry { .. }
            | Node::Pick { .. }
            | Node::Reduce { .. }
                if errors.iter().any(Option::is_some) =>
            {
                return Err(NoBound::InexactInteger);
            }
            Node::Entry { slot, .. } => self.of_entry(id, slot)?,
            Node::Load { slot, scalar, .. } if self.graph.arrays.get(slot).is_some() => {
                let errors = [self.of_entry(id, slot)?, self.of_input(id, scalar)];
                self.sum_of(errors)
            }
            Node::Load { scalar, .. } => self.of_input(id, scalar),
            Node::Pick { .. } if is_real => self.correctly_rounded(id, None),
            Node::Within { .. } | Node::Pick { .. } | Node::Reduce { .. } => None,
        })
    }

    fn of_input(&mut self, id: Id, stored: Scalar) -> ErrorNode {
        if stored > self.scalar {
            return self.correctly_rounded(id, None);
        }
        self.flushed(id, None, stored)
    }

    fn of_reduction(&mut self, id: Id, combine: Op) -> ErrorNode {
        match combine {
            Op::Add => self.of_sum(id, None),
            Op::Multiply => self.of_product(id),
            Op::Min | Op::Max => self.of_extreme_term(id, combine),
            Op::Subtract
            | Op::Divide
            | Op::Negate
            | Op::Abs
            | Op::Compare(_)
            | Op::Integer(_)
            | Op::Convert(_)
            | Op::Math(_) => {
                unreachable!("no reduction of reals repeats {combine:?}")
            }
        }
    }

    /// The error of the branch that is taken or, where the device may take the other, their distance too.
    fn of_choice(&mut self, id: Id, [condition, then, otherwise]: [Id; 3]) -> ErrorNode {
        let zero = if self.graph.is_real(id) { self.graph.real(0.0) } else { self.graph.int(0) };
        let of_then = self.errors[&then];
        let of_otherwise = self.errors[&otherwise];
        let taken = of_then.or(of_otherwise).map(|_| {
            self.graph.select(condition, of_then.unwrap_or(zero), of_otherwise.unwrap_or(zero))
        });
        let Some(unsure) = self.errors[&condition] else { return taken };
        let both = self.sum_of([of_then, of_otherwise]);
        let either = self.plus((then - otherwise).abs(), both);
        Some(self.graph.select(unsure, either, taken.unwrap_or(zero)))
    }

    /// `value`, and the error on top if there is one.
    fn plus(&mut self, value: impl Into<Tree>, error: ErrorNode) -> Id {
        let value = self.graph.build(value);
        error.map_or(value, |error| self.graph.build(value + error))
    }

    fn joined(&mut self, op: Op, errors: impl IntoIterator<Item = ErrorNode>) -> ErrorNode {
        errors.into_iter().flatten().reduce(|a, b| self.graph.build(Tree::apply(op, [a, b])))
    }

    fn sum_of(&mut self, errors: impl IntoIterator<Item = ErrorNode>) -> ErrorNode {
        self.joined(Op::Add, errors)
    }

    /// For truths: 1 where the device may decide any of them the other way.
    fn any_of(&mut self, errors: impl IntoIterator<Item = ErrorNode>) -> ErrorNode {
        self.joined(Op::Integer(IntegerOp::Or), errors)
    }

    /// A bound is NaN where infinities met in it, and `min` passes over NaN.
    fn unknown_as_infinite(&mut self, error: impl Into<Tree>) -> Id {
        self.graph.build(error.into().min(f64::INFINITY))
    }

    /// The error of an operand, for an operation that can make a finite result of an infinite one,
    /// as `exp(-inf)` does in a masked softmax. An infinity is exact.
    fn finite_error(&mut self, operand: Id) -> ErrorNode {
        let error = self.unknown_as_infinite(self.errors[&operand]?);
        Some(self.graph.build(operand.is_finite().select(error, 0.0)))
    }
}
