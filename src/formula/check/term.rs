//! A checked number or vector, and the rules by which the lanes of several combine.

use super::Checker;
use crate::diagnostic::Span;
use crate::formula::graph::{Graph, Id};
use crate::formula::image::ReadTolerance;
use crate::value::{Number, Scalar};
use std::rc::Rc;

/// A number or a vector of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// One node for each lane, or one for them all.
    pub lanes: Vec<Id>,
    pub width: usize,
    /// The device type that it came from, which `clz` or `nextafter` need.
    pub storage: Option<Scalar>,
    /// Whether it is the result of a comparison.
    pub truth: bool,
    /// For a read of an image, how far a device may be from it.
    pub read_tolerance: Option<Rc<ReadTolerance>>,
}

impl Term {
    pub fn scalar(id: Id) -> Term {
        Term::of(vec![id], None)
    }

    pub fn of(lanes: Vec<Id>, storage: Option<Scalar>) -> Term {
        Term { width: lanes.len(), lanes, storage, truth: false, read_tolerance: None }
    }

    pub fn lane(&self, lane: usize) -> Id {
        self.lanes[lane.min(self.lanes.len() - 1)]
    }

    /// The nodes of the first `count` lanes.
    pub(super) fn first_lanes(&self, count: usize) -> Vec<Id> {
        (0..count).map(|lane| self.lane(lane)).collect()
    }
}

impl Checker<'_> {
    pub(super) fn is_real(&self, term: &Term) -> bool {
        term.lanes.iter().any(|&id| self.graph.is_real(id))
    }

    /// The value of a term that is a constant, and no vector.
    pub(super) fn scalar_constant(&self, term: &Term) -> Option<Number> {
        if term.width == 1 { self.graph.as_constant(term.lane(0)) } else { None }
    }

    /// Notes that the lanes of `vector` are moved or combined. That matters only if it is an input.
    pub(super) fn cross_lanes(&mut self, vector: &Term) {
        self.crossed_lanes |= vector.lanes.iter().any(|&id| self.graph.varies_by_row(id));
    }

    pub(super) fn make_real(&mut self, term: &mut Term) {
        for id in &mut term.lanes {
            *id = self.graph.to_real(*id);
        }
    }

    /// 1 in each lane that is not zero.
    pub(super) fn truth_of(&mut self, mut term: Term) -> Term {
        if !term.truth {
            for id in &mut term.lanes {
                *id = self.graph.build(id.differs_from(0));
            }
        }
        Term { truth: true, storage: None, ..term }
    }

    /// The tolerance of a read does not survive further arithmetic.
    pub(super) fn refuse_inexact_reads(&mut self, terms: &[Term], span: &Span) -> Option<()> {
        let mut reads = terms.iter().filter_map(|term| term.read_tolerance.as_ref());
        if reads.all(|tolerance| tolerance.is_exact()) {
            return Some(());
        }
        let message = "a filtered or normalized read of an image must be the whole of its formula";
        self.fail(span, message)
    }

    /// Applies `operation` in each lane; a scalar serves every lane.
    pub(super) fn zip(
        &mut self,
        terms: &[Term],
        span: &Span,
        mut operation: impl FnMut(&mut Graph, &[Id]) -> Id,
    ) -> Option<Term> {
        self.refuse_inexact_reads(terms, span)?;
        let width = terms.iter().map(|term| term.width).max().unwrap_or(1);
        if let Some(other) = terms.iter().find(|term| term.width != 1 && term.width != width) {
            let message = format!("vectors of {} and {width} lanes do not mix", other.width);
            return self.fail(span, message);
        }
        let distinct = terms.iter().map(|term| term.lanes.len()).max().unwrap_or(1);
        let mut lanes = Vec::with_capacity(distinct);
        for lane in 0..distinct {
            let operands: Vec<Id> = terms.iter().map(|term| term.lane(lane)).collect();
            lanes.push(operation(self.graph, &operands));
        }
        Some(Term { width, ..Term::of(lanes, None) })
    }

    /// Gives `result` the widest of the operands' types that is of its kind, floating or integer.
    pub(super) fn with_storage(&self, result: Term, operands: &[Term]) -> Term {
        let is_real = self.is_real(&result);
        let types = operands.iter().filter_map(|term| term.storage);
        Term { storage: types.filter(|scalar| scalar.is_float() == is_real).max(), ..result }
    }
}
