//! Binds an `expect` that has `argmin` or `argmax`, so that every index of a tie passes.
//!
//! The first alternative is the formula with the first best index. The second is the result that the
//! kernel wrote, wherever that is as good. The third is zero wherever that is as good, so that the
//! judge sees it if zeros would pass throughout.

use super::binder::Binder;
use crate::diagnostic::{Problem, Span};
use crate::formula::{ExplanationPart, Id, Node, Scope, Search, Term};
use crate::reference::{Conversion, Op};
use crate::spec::file::keys::ToleranceKeys;
use crate::spec::model::{Acceptance, Alternative, TieConditions};

/// A search, and whether its term is good enough to be chosen.
pub(super) struct TolerantSearch {
    pub search: Search,
    pub is_good: Id,
}

impl Binder<'_> {
    /// A `tolerance` is about the terms that the search compares, and `expected` is the best of them.
    pub(super) fn tolerant_search(
        &mut self,
        search: Search,
        tolerance: Option<&ToleranceKeys>,
        span: &Span,
        scope: &Scope,
    ) -> Option<TolerantSearch> {
        let ties = search.ties(&mut self.graph);
        let Some(tolerance) = tolerance else {
            return Some(TolerantSearch { search, is_good: ties });
        };
        let scalar = search.scalar;
        let best = search.best(&mut self.graph);
        let limits = self.written_limits(tolerance, scalar, &Term::scalar(best), 1, scope);
        let limits = limits.around(best, 0, &mut self.graph);
        let mut near = Vec::new();
        if let Some(margin) = self.reach(&limits, scalar) {
            near.push(search.is_within(&mut self.graph, margin));
        }
        if scalar.is_float() && tolerance.is_derived() {
            let error = self.derived_limit(search.term, scalar, tolerance, span)?;
            let can_win = search.can_win(&mut self.graph, error);
            near.push(
                limits.exact.map_or(can_win, |exact| self.graph.build(exact.select(0, can_win))),
            );
        }
        let is_good =
            near.into_iter().fold(ties, |so_far, next| self.graph.build(so_far.select(1, next)));
        Some(TolerantSearch { search, is_good })
    }

    /// Lets `acceptance` pass `value` with any good index. `written` is what the kernel wrote.
    pub(super) fn allow_ties(
        &mut self,
        acceptance: &mut Acceptance,
        value: Id,
        written: Id,
        searches: &[TolerantSearch],
    ) -> Option<()> {
        acceptance.derived = false;
        acceptance.ties = Some(self.tie_conditions(acceptance, value, searches));
        acceptance.allow(Alternative::exactly(value));
        for result in [written, self.graph.int(0)] {
            let Some(is_good) = self.can_give(value, result, searches) else {
                let message = "`argmin` and `argmax` can only be cast, offset, or chosen by `?:`";
                let problem = Problem::new(&acceptance.span, message);
                return self.report(problem.help(Search::ELSEWHERE));
            };
            acceptance.allow(Alternative::exactly(self.graph.select(is_good, result, value)));
        }
        if let Some(TolerantSearch { search, .. }) =
            searches.iter().find(|known| known.search.index == value)
        {
            let part = |words: &str, id| ExplanationPart { words: words.into(), value: Some(id) };
            acceptance.explanation = vec![
                part("the best value is ", search.best(&mut self.graph)),
                part(
                    "; at the kernel's index, if that is in range: ",
                    search.term_at(&mut self.graph, written),
                ),
            ];
        }
        Some(())
    }

    /// The conditions of `acceptance`, once it also passes `value`.
    fn tie_conditions(
        &mut self,
        acceptance: &Acceptance,
        value: Id,
        searches: &[TolerantSearch],
    ) -> TieConditions {
        let never = self.graph.int(0);
        let TieConditions { mut all_pass, mut some_lose } =
            acceptance.ties.unwrap_or(TieConditions { all_pass: never, some_lose: never });
        for &TolerantSearch { search, is_good } in searches {
            let mut is_used = self.is_chosen(value, search.index);
            if let Some(defined) = acceptance.defined {
                is_used = self.graph.select(defined, is_used, never);
            }
            let has_loser = search.has_loser(&mut self.graph, is_good);
            let has_choice = search.has_choice(&mut self.graph);
            let is_open = is_used.select(has_loser.select(0, has_choice), 0);
            all_pass = self.graph.build(all_pass.select(1, is_open));
            some_lose = self.graph.build(some_lose.select(1, is_used.select(has_loser, 0)));
        }
        TieConditions { all_pass, some_lose: self.graph.select(all_pass, never, some_lose) }
    }

    /// Whether the branches that are taken lead from the node `id` to `index`.
    fn is_chosen(&mut self, id: Id, index: Id) -> Id {
        if id == index {
            return self.graph.int(1);
        }
        let leads_there = |part: &Id| self.graph.needs_any(*part, &[index]);
        match self.graph[id].clone() {
            Node::Select([condition, then, otherwise]) if leads_there(&id) => {
                let [then, otherwise] = [then, otherwise].map(|part| self.is_chosen(part, index));
                self.graph.select(condition, then, otherwise)
            }
            Node::Apply(_, operands)
                if let Some(&inner) = operands.iter().find(|part| leads_there(part)) =>
            {
                self.is_chosen(inner, index)
            }
            _ => self.graph.int(0),
        }
    }

    /// Whether some good index makes the node `id` equal to `result`. `None` if that cannot be told.
    fn can_give(&mut self, id: Id, result: Id, searches: &[TolerantSearch]) -> Option<Id> {
        let indices: Vec<Id> = searches.iter().map(|known| known.search.index).collect();
        let is_fixed = |id: Id| !self.graph.needs_any(id, &indices);
        if is_fixed(id) {
            return Some(self.graph.int(0));
        }
        if let Some(known) = searches.iter().find(|known| known.search.index == id) {
            let is_alone = self.graph[id].operands().into_iter().all(|part| {
                let others: Vec<Id> =
                    indices.iter().copied().filter(|&other| other != id).collect();
                !self.graph.needs_any(part, &others)
            });
            return is_alone.then(|| known.search.has(&mut self.graph, result, known.is_good));
        }
        match self.graph[id].clone() {
            Node::Select([condition, then, otherwise]) if is_fixed(condition) => {
                let then = self.can_give(then, result, searches)?;
                let otherwise = self.can_give(otherwise, result, searches)?;
                Some(self.graph.select(condition, then, otherwise))
            }
            Node::Apply(function, operands) => {
                let (inner, undone) = match (function.op(), &operands[..]) {
                    (
                        Op::Convert(Conversion::ToReal | Conversion::Wrap | Conversion::Round),
                        &[inner, ..],
                    ) => (inner, result.into()),
                    _ if self.graph.is_real(id) => return None,
                    (Op::Add, &[inner, offset] | &[offset, inner]) if is_fixed(offset) => {
                        (inner, result - offset)
                    }
                    (Op::Subtract, &[inner, offset]) if is_fixed(offset) => {
                        (inner, result + offset)
                    }
                    _ => return None,
                };
                let undone = self.graph.build(undone);
                let can_give = self.can_give(inner, undone, searches)?;
                if function.op() != Op::Convert(Conversion::Wrap) || self.graph.is_real(result) {
                    return Some(can_give);
                }
                // A cast to a narrow type cannot give an index that the type does not hold.
                let wrapped = self.graph.add(Node::Apply(function, vec![result, operands[1]]));
                Some(self.graph.build(wrapped.equals(result).select(can_give, 0)))
            }
            _ => None,
        }
    }
}
