//! What a result must be to pass. Each `Id` is a node of the case's graph.

use crate::diagnostic::Span;
use crate::formula::{ExplanationPart, Id};
use crate::value::Scalar;

/// An expected value with its limits. A result within any one limit meets it.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    pub value: Id,
    pub ulp: Option<Id>,
    pub abs: Option<Id>,
    pub rel: Option<Id>,
    /// Where this holds, the limits do not apply.
    pub exact: Option<Id>,
    /// For a copy, its bits. Where they are those of a NaN, no other NaN will do.
    pub bits: Option<Id>,
}

impl Alternative {
    /// The correctly rounded `value`, and nothing else.
    pub fn exactly(value: Id) -> Alternative {
        Alternative { value, ulp: None, abs: None, rel: None, exact: None, bits: None }
    }

    /// Whether it has no limit.
    pub fn is_plain(&self) -> bool {
        self.ulp.or(self.abs).or(self.rel).is_none()
    }

    fn roots(&self) -> impl Iterator<Item = Id> {
        [Some(self.value), self.ulp, self.abs, self.rel, self.exact, self.bits]
            .into_iter()
            .flatten()
    }
}

/// Which subnormal values may become zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flushing {
    /// Operands and results of the types that the device, or a build option, flushes.
    pub as_declared: bool,
    /// The result, on any device: it is written to an image.
    pub result: bool,
    /// What is read from these memory slots, on any device: they are images of floats.
    pub images: Vec<usize>,
}

/// What one column of results must be.
#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub scalar: Scalar,
    /// A result passes if it meets any of these.
    pub alternatives: Vec<Alternative>,
    /// Where this is false, the result is not judged.
    pub defined: Option<Id>,
    /// Whether an expected zero must come with its sign.
    pub signed_zero: bool,
    pub flushing: Flushing,
    /// Whether the limit was derived, and so must prove to be of use.
    pub derived: bool,
    /// The limit on the normalized mean square error of the whole field, in place of all others.
    pub nmse: Option<f64>,
    /// Given if some alternative is the result itself, wherever that ties with the best index.
    pub ties: Option<TieConditions>,
    /// The `expect` in the spec.
    pub span: Span,
    /// How the expected value comes about.
    pub explanation: Vec<ExplanationPart>,
}

/// What an element shows of a kernel's search. Neither holds where it is undefined, or has no choice of index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TieConditions {
    pub all_pass: Id,
    pub some_lose: Id,
}

impl Acceptance {
    /// Adds an alternative, unless it has that one.
    pub(in crate::spec) fn allow(&mut self, alternative: Alternative) {
        if !self.alternatives.contains(&alternative) {
            self.alternatives.push(alternative);
        }
    }

    pub fn has_tolerance(&self) -> bool {
        !self.alternatives.iter().all(Alternative::is_plain)
    }

    /// The nodes that must be evaluated to judge a result.
    pub fn roots(&self) -> impl Iterator<Item = Id> {
        self.alternatives.iter().flat_map(Alternative::roots).chain(self.defined)
    }
}
