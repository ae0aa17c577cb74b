//! Finds the coefficients of a recurrence that is linear in its earlier entries, as a filter is.

use crate::formula::array::{ArrayKind, FeedbackTerm};
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::op::Tree;
use crate::reference::Op;

/// A formula that reads its array more often than this is not taken apart.
const MAX_TERMS: usize = 16;

impl Graph {
    /// Notes the terms of the array in `slot`, which has been defined, if their errors can cancel.
    pub fn find_feedback(&mut self, slot: usize) {
        let array = &self.arrays[slot];
        if let (ArrayKind::Real, &[root]) = (array.kind, &array.roots[..])
            && let Some(terms) = self.feedback(root, slot).filter(|terms| terms.len() > 1)
        {
            self.arrays.set_feedback(slot, terms);
        }
    }

    /// `id` as a sum of entries of the real array in `slot`, each times a coefficient, and of a rest
    /// that does not read that array. `None` if it has another form.
    fn feedback(&mut self, id: Id, slot: usize) -> Option<Vec<FeedbackTerm>> {
        let reads = |graph: &Graph, id: Id| graph.slots_loaded(&[id]).contains(&slot);
        if !reads(self, id) {
            return Some(Vec::new());
        }
        let terms = match self[id].clone() {
            Node::Entry { index, .. } if !reads(self, index) => {
                vec![FeedbackTerm { index, coefficient: self.real(1.0) }]
            }
            // A device may decide a condition on reals otherwise, and then has other coefficients.
            Node::Select([condition, then, otherwise])
                if !self.ids_needed_by(&[condition]).into_iter().any(|id| self.is_real(id)) =>
            {
                let taken = self.scaled_feedback(then, slot, |c| condition.select(c, 0.0))?;
                [taken, self.scaled_feedback(otherwise, slot, |c| condition.select(0.0, c))?]
                    .concat()
            }
            Node::Apply(function, operands) => match (function.op(), &operands[..]) {
                (Op::Add, &[a, b]) => [self.feedback(a, slot)?, self.feedback(b, slot)?].concat(),
                (Op::Subtract, &[a, b]) => {
                    [self.feedback(a, slot)?, self.scaled_feedback(b, slot, |c| c * -1.0)?].concat()
                }
                (Op::Negate, &[a]) => self.scaled_feedback(a, slot, |c| c * -1.0)?,
                (Op::Multiply, &[a, factor] | &[factor, a]) if !reads(self, factor) => {
                    self.scaled_feedback(a, slot, |c| c * factor)?
                }
                (Op::Divide, &[a, divisor]) if !reads(self, divisor) => {
                    self.scaled_feedback(a, slot, |c| c / divisor)?
                }
                _ => return None,
            },
            _ => return None,
        };
        (terms.len() <= MAX_TERMS).then_some(terms)
    }

    fn scaled_feedback(
        &mut self,
        id: Id,
        slot: usize,
        scale: impl Fn(Id) -> Tree,
    ) -> Option<Vec<FeedbackTerm>> {
        let mut terms = self.feedback(id, slot)?;
        for term in &mut terms {
            term.coefficient = self.build(scale(term.coefficient));
        }
        Some(terms)
    }
}
