//! Checks `argmin` and `argmax`, and builds the test of whether some other index is as good.
//!
//! The node of a search is its first best index. A kernel may break a tie another way, so whoever
//! allows searches must ask [`Search::has`] about the index that came.

use super::{Checker, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::op::Tree;
use crate::reference::{Conversion, IntegerOp, Op};
use crate::value::{Integer, Number, Rounding, Scalar};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Least,
    Greatest,
}

impl Goal {
    pub const NAMES: [&str; 2] = ["argmin", "argmax"];

    pub fn named(name: &str) -> Option<Goal> {
        let position = Self::NAMES.iter().position(|known| *known == name)?;
        Some([Goal::Least, Goal::Greatest][position])
    }
}

/// One lane of an `argmin` or an `argmax`.
#[derive(Clone, Copy)]
pub struct Search {
    /// The first best index.
    pub index: Id,
    /// The value that is compared, as the variable runs.
    pub term: Id,
    /// The type that the terms have on a device.
    pub scalar: Scalar,
    goal: Goal,
    variable: u32,
    range: [Id; 2],
}

impl Search {
    fn reduce(&self, graph: &mut Graph, op: Op, identity: Number, range: [Id; 2], body: Id) -> Id {
        let combine = op.function(graph.is_real(body));
        graph.add(Node::Reduce { combine, identity, variable: self.variable, range, body })
    }

    /// The best of `values` over `range`. It passes over NaN.
    fn best_in(&self, graph: &mut Graph, range: [Id; 2], values: Id) -> Id {
        let far = Integer::ONE << 200u32;
        let (op, worst) = if self.goal == Goal::Least { (Op::Min, far) } else { (Op::Max, -far) };
        let none = if graph.is_real(values) { Number::real(f64::NAN) } else { Number::Int(worst) };
        self.reduce(graph, op, none, range, values)
    }

    pub fn best(&self, graph: &mut Graph) -> Id {
        self.best_in(graph, self.range, self.term)
    }

    /// `value`, made worse by `margin`.
    fn worsened(&self, value: Id, margin: impl Into<Tree>) -> Tree {
        if self.goal == Goal::Least { value + margin } else { value - margin }
    }

    /// Whether `value` is as good as `bar`. It is not if either is NaN.
    fn reaches(&self, value: impl Into<Tree>, bar: impl Into<Tree>) -> Tree {
        if self.goal == Goal::Least { value.into().at_most(bar) } else { bar.into().at_most(value) }
    }

    /// Whether the term ties with the best. Reals do if they round to the same value of their type,
    /// since no kernel could tell them apart. If all terms are NaN, all tie.
    pub fn ties(&self, graph: &mut Graph) -> Id {
        let best = self.best(graph);
        if !self.scalar.is_float() {
            return graph.build(self.term.equals(best));
        }
        let [term, best] =
            [self.term, best].map(|id| graph.rounded(id, self.scalar, Rounding::NearestEven));
        // The rounding of a clear loser does not matter, so a doubt about it must not cost time.
        let step = graph.spacing(best, self.scalar);
        let is_close = self.reaches(self.term, self.worsened(best, step * 2.0));
        let may_tie = best.is_finite().select(is_close, 1);
        graph.build(best.is_nan().select(1, may_tie.select(term.equals(best), 0)))
    }

    /// Whether the term is within `margin` of the best.
    pub fn is_within(&self, graph: &mut Graph, margin: Id) -> Id {
        let best = self.best(graph);
        graph.build(self.reaches(self.term, self.worsened(best, margin)))
    }

    /// Whether the term can win, if a device may compute each term wrong by its `error`.
    pub fn can_win(&self, graph: &mut Graph, error: Id) -> Id {
        let error = graph.build(self.term.is_finite().select(error, 0.0));
        let at_worst = graph.build(self.worsened(self.term, error));
        let bar = self.best_in(graph, self.range, at_worst);
        graph.build(self.reaches(self.worsened(self.term, error * -1.0), bar))
    }

    /// The part of the range that may have `index`. A real may be no index at all, so it narrows nothing.
    fn around(&self, graph: &mut Graph, index: Id) -> [Id; 2] {
        let [from, to] = self.range;
        if graph.is_real(index) {
            return self.range;
        }
        [graph.build(from.max(index).min(to)), graph.build(to.min(index + 1).max(from))]
    }

    /// Whether `index` is in the range, and its term `is_good`.
    pub fn has(&self, graph: &mut Graph, index: Id, is_good: Id) -> Id {
        let variable = graph.add(Node::Variable(self.variable));
        let is_it = graph.build(variable.equals(index).select(is_good, 0));
        let range = self.around(graph, index);
        self.reduce(graph, Op::Integer(IntegerOp::Or), Number::int(0), range, is_it)
    }

    /// Whether some term of the range is not good.
    pub fn has_loser(&self, graph: &mut Graph, is_good: Id) -> Id {
        let loses = graph.build(is_good.select(0, 1));
        self.reduce(graph, Op::Integer(IntegerOp::Or), Number::int(0), self.range, loses)
    }

    /// Whether the range has more than one index.
    pub fn has_choice(&self, graph: &mut Graph) -> Id {
        graph.build((self.range[0] + 1).less_than(self.range[1]))
    }

    /// The term at an integer `index`. Outside the range there is none, which is a fault.
    pub fn term_at(&self, graph: &mut Graph, index: Id) -> Id {
        let range = self.around(graph, index);
        let term = self.best_in(graph, range, self.term);
        let fault = graph.within(index, 0, "the range");
        graph.build(range[0].less_than(range[1]).select(term, fault))
    }

    /// The first index that ties. An empty range has none, which is a fault.
    fn first_best(&self, graph: &mut Graph, name: &str) -> Id {
        let [from, to] = self.range;
        let variable = graph.add(Node::Variable(self.variable));
        let ties = self.ties(graph);
        let candidate = graph.build(ties.select(variable, to));
        let first = self.reduce(graph, Op::Min, Number::int(i64::MAX), self.range, candidate);
        let fault = graph.within(from, 0, &format!("the range of `{name}`"));
        graph.build(from.less_than(to).select(first, fault))
    }
}

/// The type of reals that have none of their own, such as those of a host array: the widest that
/// they are computed from, or else the `float` that kernels usually compute in.
fn floating_type_behind(graph: &Graph, roots: &[Id]) -> Scalar {
    let mut widest = None;
    let mut pending = roots.to_vec();
    let mut arrays_seen = HashSet::new();
    while !pending.is_empty() {
        for id in graph.ids_needed_by(&std::mem::take(&mut pending)) {
            match graph[id] {
                Node::Load { scalar, .. } if scalar.is_float() => widest = widest.max(Some(scalar)),
                Node::Entry { slot, .. } if arrays_seen.insert(slot) => {
                    pending.extend(&graph.arrays[slot].roots)
                }
                _ => {}
            }
        }
    }
    widest.unwrap_or(Scalar::Float)
}

/// Whether reals are only integers by another name, as those that a `real` array has copied or added up.
fn are_whole(graph: &Graph, roots: &[Id]) -> bool {
    const KEEP_WHOLE: [Op; 6] = [Op::Add, Op::Subtract, Op::Multiply, Op::Min, Op::Max, Op::Abs];
    let mut pending = roots.to_vec();
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        if !graph.is_real(id) || !seen.insert(id) {
            continue;
        }
        match &graph[id] {
            Node::Constant(number) if number.to_wide().is_integer() => {}
            Node::Entry { slot, .. } => pending.extend(&graph.arrays[*slot].roots),
            Node::Select([_, then, otherwise]) => pending.extend([then, otherwise]),
            Node::Apply(function, _) if function.op() == Op::Convert(Conversion::ToReal) => {}
            Node::Apply(function, operands) if KEEP_WHOLE.contains(&function.op()) => {
                pending.extend(operands)
            }
            Node::Reduce { combine, body, .. } if KEEP_WHOLE.contains(&combine.op()) => {
                pending.push(*body)
            }
            _ => return false,
        }
    }
    true
}

impl Checker<'_> {
    /// The type in which a device compares the terms of a search.
    fn compared_type(&self, term: &Term) -> Scalar {
        let is_real = self.is_real(term);
        let own = match term.storage.filter(|own| own.is_float() == is_real) {
            Some(own) => own,
            None if !is_real => Scalar::Long,
            // A derived limit says that the kernel does round them.
            None if !self.as_written && are_whole(self.graph, &term.lanes) => Scalar::Long,
            None => floating_type_behind(self.graph, &term.lanes),
        };
        self.computed_in.filter(|_| own.is_float()).map_or(own, |named| named.max(own))
    }

    /// `parts` are the two ends of the range and the term, which has the variable of the next level.
    pub(super) fn search(&mut self, goal: Goal, parts: &[Term; 3], span: &Span) -> Option<Value> {
        let name = Goal::NAMES[goal as usize];
        if self.searches.is_none() {
            let message = format!("`{name}` can only be in the `expect` of a buffer");
            return self.report(Problem::new(span, message).help(Search::ELSEWHERE));
        }
        let is_real = self.is_real(&parts[2]);
        let scalar = self.compared_type(&parts[2]);
        let variable = self.reductions;
        let mut found = Vec::new();
        let indices = self.zip(parts, span, |graph, ids| {
            let term = if is_real { graph.to_real(ids[2]) } else { ids[2] };
            let range = [ids[0], ids[1]];
            let mut search = Search { index: range[0], term, scalar, goal, variable, range };
            search.index = search.first_best(graph, name);
            found.push(search);
            search.index
        })?;
        self.searches.as_mut()?.extend(found);
        Some(Value::Term(indices))
    }
}

impl Search {
    /// What to write where a search cannot be.
    pub const ELSEWHERE: &str = "a kernel may break a tie either way: read the index that it chose, as in \
        `got.best[i]`, or say which you mean, as in `min(k in 0..n, x[k] == max(j in 0..n, x[j]) ? k : n)`";
}
