//! Tells from a sum's formula, and from how its buffers were filled, whether its terms are random.

use super::Draw;
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Conversion, Op};
use std::collections::HashMap;

/// An index that is nested deeper than this is not taken to move by a fixed step.
const MAX_INDEX_DEPTH: u32 = 32;

/// How a value changes from one term of a sum to the next. A later kind says less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Terms {
    /// It does not.
    Same,
    /// At random, and as likely to have one sign as the other whatever the rest is.
    Centered,
    /// At random, and every term like every other.
    Alike,
    /// At random, but also in some pattern, such as random values times a ramp.
    Mixed,
    /// In some pattern, which may make every rounding go the same way.
    Patterned,
    /// In a way that may be tied to the random buffers.
    Unknown,
}

impl Terms {
    /// Of some function of both.
    fn with(self, other: Terms) -> Terms {
        use Terms::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) => Unknown,
            (Same, Same) => Same,
            (Same | Patterned, Same | Patterned) => Patterned,
            (Mixed | Patterned, _) | (_, Mixed | Patterned) => Mixed,
            _ => Alike,
        }
    }
}

/// How one node changes from term to term. Whether it is centered is kept apart, since
/// `Centered` terms need not be alike, so a function of them may be either of two kinds.
#[derive(Clone, Copy)]
struct Variation {
    /// Never `Centered`.
    kind: Terms,
    centered: bool,
}

struct Classifier<'a> {
    graph: &'a Graph,
    draws: &'a [Draw],
    variable: u32,
    found: HashMap<Id, Variation>,
}

/// What the terms `body` are, as `variable` runs.
pub(super) fn classify(graph: &Graph, draws: &[Draw], variable: u32, body: Id) -> Terms {
    let mut classifier = Classifier { graph, draws, variable, found: HashMap::new() };
    for id in graph.ids_needed_by(&[body]) {
        let found = classifier.of(id);
        classifier.found.insert(id, found);
    }
    match classifier.found[&body] {
        Variation { centered: true, kind } if kind != Terms::Unknown => Terms::Centered,
        Variation { kind, .. } => kind,
    }
}

/// Whether a term is an evenly or normally drawn real, or a product of two.
pub(super) fn is_plain(graph: &Graph, draws: &[Draw], term: Id) -> bool {
    let is_drawn = |id: &Id| match graph[*id] {
        Node::Load { slot, .. } => matches!(draws.get(slot), Some(Draw::Symmetric | Draw::Random)),
        _ => false,
    };
    match &graph[term] {
        Node::Apply(function, factors) => {
            function.op() == Op::Multiply && factors.iter().all(is_drawn)
        }
        _ => is_drawn(&term),
    }
}

impl Classifier<'_> {
    fn varies(&self, id: Id) -> bool {
        self.graph.varies_with(id, self.variable)
    }

    /// Whether an index moves by a fixed step, so that each term reads an element of its own.
    fn walks(&self, index: Id, depth: u32) -> bool {
        let walks = |id: &Id| depth > 0 && self.walks(*id, depth - 1);
        let is_step = |id: &Id| self.graph.as_constant(*id).is_some_and(|step| step.is_true());
        match &self.graph[index] {
            Node::Variable(_) => self.varies(index),
            Node::Within { index, .. } => walks(index),
            Node::Apply(function, operands) => match function.op() {
                Op::Add | Op::Subtract => {
                    operands.iter().any(walks)
                        && operands.iter().all(|id| !self.varies(*id) || walks(id))
                }
                Op::Multiply => operands.iter().any(walks) && operands.iter().any(is_step),
                Op::Divide
                | Op::Negate
                | Op::Abs
                | Op::Min
                | Op::Max
                | Op::Compare(_)
                | Op::Integer(_)
                | Op::Convert(_)
                | Op::Math(_) => false,
            },
            _ => false,
        }
    }

    /// Whether `other` may follow the signs of `centered`, as one factor of a square does.
    fn are_tied(&self, centered: Id, other: Id) -> bool {
        let own = self.graph.slots_read(&[centered]);
        let is_shared = |slot: &usize| {
            own.contains(slot) && self.draws.get(*slot).is_some_and(|draw| draw.is_symmetric())
        };
        self.varies(other) && self.graph.slots_read(&[other]).iter().any(is_shared)
    }

    fn of_load(&self, slot: usize, index: Id) -> Variation {
        let draw = self.draws.get(slot).copied().unwrap_or(Draw::Unknown);
        let by_index = self.found[&index].kind;
        let kind = match draw {
            Draw::Unknown => Terms::Unknown,
            _ if draw.is_random() && self.walks(index, MAX_INDEX_DEPTH) => {
                return Variation { kind: Terms::Alike, centered: draw.is_symmetric() };
            }
            // Elements that are picked at random are as random as the index is.
            _ => by_index,
        };
        Variation { kind, centered: false }
    }

    fn of(&self, id: Id) -> Variation {
        if !self.varies(id) {
            return Variation { kind: Terms::Same, centered: false };
        }
        let node = &self.graph[id];
        let operands = node.operands();
        let kind = operands.iter().fold(Terms::Same, |kind, id| kind.with(self.found[id].kind));
        let is_centered = |id: &Id| self.found[id].centered;
        let keeps_sign =
            |centered: Id, other: Id| is_centered(&centered) && !self.are_tied(centered, other);
        let is_zero = |id: Id| self.graph.as_constant(id).is_some_and(|number| !number.is_true());
        match *node {
            Node::Variable(_) => Variation { kind: Terms::Patterned, centered: false },
            Node::Load { slot, index, .. } | Node::Entry { slot, index, .. } => {
                self.of_load(slot, index)
            }
            // A mask leaves some of the terms out, and the others as they were.
            Node::Select([condition, kept, masked] | [condition, masked, kept])
                if is_zero(masked) && self.found[&condition].kind != Terms::Unknown =>
            {
                let inner = self.found[&kept];
                let kind = if inner.kind == Terms::Alike { Terms::Alike } else { kind };
                Variation { kind, centered: keeps_sign(kept, condition) }
            }
            Node::Apply(function, _) => {
                let centered = match function.op() {
                    Op::Negate | Op::Convert(Conversion::ToReal) => is_centered(&operands[0]),
                    Op::Add | Op::Subtract => operands.iter().all(is_centered),
                    Op::Divide => keeps_sign(operands[0], operands[1]),
                    Op::Multiply => {
                        keeps_sign(operands[0], operands[1]) || keeps_sign(operands[1], operands[0])
                    }
                    Op::Abs
                    | Op::Min
                    | Op::Max
                    | Op::Compare(_)
                    | Op::Integer(_)
                    | Op::Convert(_)
                    | Op::Math(_) => false,
                };
                Variation { kind, centered }
            }
            _ => Variation { kind, centered: false },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Span;
    use crate::formula::{Binding, Checker, Memory, Scope, parse};
    use crate::value::{Arithmetic, Element, Scalar, Vector};

    #[test]
    fn terms_are_random_only_where_their_formula_and_inputs_make_them_so() {
        let buffers = [
            ("x", Draw::Symmetric),
            ("y", Draw::Symmetric),
            ("positive", Draw::Random),
            ("ramp", Draw::Pattern),
            ("copy", Draw::Unknown),
        ];
        let mut scope = Scope::default();
        for (slot, (name, _)) in buffers.iter().enumerate() {
            let element = Element::Vector(Vector::new(Scalar::Float, 1));
            scope.bind(*name, Binding::Memory(Memory { slot, element, shape: vec![100, 100] }));
        }
        scope.bind("i", Binding::Row { rows: 100, divisor: 1, modulus: 100 });
        for (term, wanted) in [
            ("x[i][k] * y[k][i]", Terms::Centered),
            ("x[k] * ramp[k] / 3", Terms::Centered),
            ("k < i ? x[k] : 0", Terms::Centered),
            ("x[k] * x[k]", Terms::Alike),
            ("x[k] > 0 ? x[k] : 0", Terms::Alike),
            ("x[k] + 1", Terms::Alike),
            ("exp(positive[k] - x[i])", Terms::Alike),
            ("ramp[int(positive[k])]", Terms::Alike),
            ("positive[k] * ramp[k]", Terms::Mixed),
            ("positive[k] * k", Terms::Mixed),
            ("x[i]", Terms::Same),
            ("x[k * i]", Terms::Patterned),
            ("x[k % 2]", Terms::Patterned),
            ("ramp[k] * x[i]", Terms::Patterned),
            ("x[k] * copy[k]", Terms::Unknown),
        ] {
            let mut graph = Graph::default();
            let expr = parse(&format!("sum(k in 0..100, {term})"), Span::clone).unwrap();
            let sum = Checker::new(&mut graph, &scope, Arithmetic::default()).term(&expr).unwrap();
            let Node::Reduce { variable, body, .. } = graph[sum.lane(0)] else { panic!("{term}") };
            assert_eq!(
                classify(&graph, &buffers.map(|(_, draw)| draw), variable, body),
                wanted,
                "{term}"
            );
        }
    }
}
