//! Reductions that are directly inside each other, and the error of those that are no sums.

use super::{Analysis, ErrorNode};
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::Op;
use crate::value::Number;

/// The variable of one reduction, and its range.
#[derive(Clone, Copy)]
pub(super) struct NestLevel {
    pub variable: u32,
    range: [Id; 2],
}

/// A reduction, with those that are directly inside it: a kernel may keep one total for them all.
pub(super) struct Nest {
    /// The outermost first.
    pub levels: Vec<NestLevel>,
    pub term: Id,
}

impl NestLevel {
    fn reduce(self, graph: &mut Graph, op: Op, identity: f64, body: Id) -> Id {
        let NestLevel { variable, range } = self;
        let identity = Number::real(identity);
        graph.add(Node::Reduce { combine: op.function(true), identity, variable, range, body })
    }
}

impl Nest {
    /// The reductions by `op`, from `reduction` inward.
    pub fn of(graph: &Graph, reduction: Id, op: Op) -> Nest {
        let mut nest = Nest { levels: Vec::new(), term: reduction };
        while let Node::Reduce { combine, variable, range, body, .. } = graph[nest.term]
            && combine.op() == op
        {
            // Sub-formulas are shared, so an inner sum may reuse the variable of an outer one.
            if nest.levels.iter().any(|outer| outer.variable == variable) {
                break;
            }
            nest.levels.push(NestLevel { variable, range });
            nest.term = body;
        }
        nest
    }

    /// The reduction of the reals `body` by `op`, over the same ranges.
    fn reduce(&self, graph: &mut Graph, op: Op, identity: f64, body: Id) -> Id {
        self.levels.iter().rev().fold(body, |body, level| level.reduce(graph, op, identity, body))
    }

    pub fn sum(&self, graph: &mut Graph, body: Id) -> Id {
        self.reduce(graph, Op::Add, 0.0, body)
    }

    /// The number of terms, as a real.
    pub fn count(&self, graph: &mut Graph) -> Id {
        let mut count = graph.real(1.0);
        for level in self.levels.iter().rev() {
            let [from, to] = level.range;
            count = if graph.varies_with(count, level.variable) {
                level.reduce(graph, Op::Add, 0.0, count)
            } else {
                graph.build((to - from).max(0) * count)
            };
        }
        count
    }
}

impl Analysis<'_> {
    pub(super) fn of_product(&mut self, id: Id) -> ErrorNode {
        let nest = Nest::of(self.graph, id, Op::Multiply);
        let size = self.graph.build(id.abs());
        // The product is furthest off when every factor is as large as it can be.
        let carried = self.errors[&nest.term].map(|error| {
            let reach = self.graph.build(nest.term.abs() + error);
            let largest = nest.reduce(self.graph, Op::Multiply, 1.0, reach);
            self.graph.build(largest - size)
        });
        let count = nest.count(self.graph);
        let smallest =
            self.computation.arithmetic.smallest(self.scalar).expect("the type is a floating one");
        let underflow = self.graph.build(count * (2.0 * smallest));
        let before = self.sum_of([carried, Some(underflow)]);
        let reach = self.plus(size, before);
        let growth = self.growth(count, self.scalar);
        Some(self.plus(reach * growth, before))
    }

    /// The error of a maximum or a minimum over a range.
    pub(super) fn of_extreme_term(&mut self, id: Id, extreme: Op) -> ErrorNode {
        let nest = Nest::of(self.graph, id, extreme);
        self.errors[&nest.term]?;
        let end = self.outer_end(nest.term, extreme);
        let furthest = nest.reduce(self.graph, extreme, f64::NAN, end);
        Some(self.graph.build((furthest - id).abs()))
    }
}
