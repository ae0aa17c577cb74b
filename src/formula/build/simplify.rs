//! Simplifies a node as it is added: drops steps that change nothing, and folds constants.

use crate::formula::eval::{Exact, Inputs, rounding_radius};
use crate::formula::graph::{Graph, Id, MAX_GRAPH_DEPTH, Node};
use crate::reference::{Enclosed, Enclosure, Function, IntegerOp, Op, Precision, Real, Unsettled};
use crate::value::{Number, Wide};

/// A constant is folded only if this many of its bits are known. That is ten more than
/// [`Exact::value`] asks of a result, so a few steps may follow before a slower attempt is needed.
/// No verdict rests on the figure, since the folded node carries its radius.
const FOLDED_BITS: i64 = 80;

impl Graph {
    /// The same value in fewer steps, where that is plain.
    pub(super) fn simplified(&mut self, node: &Node) -> Option<Id> {
        match node {
            Node::Apply(function, operands) => self
                .unchanged_operand(function.op(), operands)
                .or_else(|| self.folded(function, operands)),
            Node::Select([_, then, otherwise]) if then == otherwise => Some(*then),
            Node::Select([condition, then, otherwise]) => {
                Some(if self.as_constant(*condition)?.is_true() { *then } else { *otherwise })
            }
            Node::Within { index, length, .. } => {
                self.is_always_below(*index, *length).then_some(*index)
            }
            Node::Pick { table, index } => {
                let position = self.as_constant(*index)?.to_integer().as_usize();
                Some(self.constant(table[position]))
            }
            Node::Constant(_)
            | Node::Folded { .. }
            | Node::Column { .. }
            | Node::Row { .. }
            | Node::Variable(_)
            | Node::Load { .. }
            | Node::Entry { .. }
            | Node::State { .. }
            | Node::Fold(_)
            | Node::Reduce { .. } => None,
        }
    }

    /// The `n` of `n + 0`, `n * 1` and the like. Only integers count: `-0.0 + 0.0` is not `-0.0`.
    fn unchanged_operand(&self, op: Op, operands: &[Id]) -> Option<Id> {
        let &[left, right] = operands else { return None };
        let is = |id: Id, n: i32| self.as_constant(id) == Some(Number::int(n));
        match op {
            Op::Add if is(right, 0) => Some(left),
            Op::Add => is(left, 0).then_some(right),
            Op::Subtract | Op::Integer(IntegerOp::ShiftLeft | IntegerOp::ShiftRight) => {
                is(right, 0).then_some(left)
            }
            Op::Multiply | Op::Divide => is(right, 1).then_some(left),
            Op::Negate
            | Op::Abs
            | Op::Min
            | Op::Max
            | Op::Compare(_)
            | Op::Integer(_)
            | Op::Convert(_)
            | Op::Math(_) => None,
        }
    }

    fn is_always_below(&self, index: Id, length: u64) -> bool {
        match self[index] {
            Node::Row { rows } => rows <= length,
            Node::Constant(Number::Int(n)) => n >= 0 && n < i128::from(length),
            _ => false,
        }
    }

    fn enclosed_constant(&self, id: Id) -> Option<Enclosed<Wide>> {
        if let Node::Folded { value, radius, .. } = self[id] {
            return Some(Enclosed::Real(Enclosure::around(value, Some(radius))));
        }
        Some(Enclosed::constant(self.as_constant(id)?, Precision::FIRST))
    }

    /// A function of constants, as a constant, unless it has no value or too little is known of it.
    fn folded(&mut self, function: &'static Function, operands: &[Id]) -> Option<Id> {
        let values: Vec<_> =
            operands.iter().map(|&id| self.enclosed_constant(id)).collect::<Option<_>>()?;
        let first_attempt = match Wide::apply(function, &values, Precision::FIRST) {
            // The node stays, and is a fault only in the rows that need it.
            Err(Unsettled::Fault(_)) => return None,
            Ok(exact) if exact.as_real().is_none_or(Enclosure::is_exact_constant) => {
                return Some(self.constant(exact.number()));
            }
            other => other.ok(),
        };
        let from = self.insert(Node::Apply(function, operands.to_vec()));
        if self.depth(from) > MAX_GRAPH_DEPTH {
            return None;
        }
        let is_enough = |real: &Enclosure<Wide>| real.is_good_to(FOLDED_BITS) && !real.is_beyond();
        let found = match first_attempt {
            Some(found) if found.as_real().is_some_and(is_enough) => found,
            _ => Exact::new(self, 0)
                .settle(from, Inputs::default(), |real, _| is_enough(real))
                .ok()?,
        };
        Some(match found {
            Enclosed::Real(real) if !real.is_exact_constant() => {
                let radius = real.radius().copied().unwrap_or(rounding_radius(real.mid));
                self.insert(Node::Folded { value: real.mid, radius, from })
            }
            exact => self.constant(exact.number()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Tree;
    use crate::value::Scalar;

    #[test]
    fn steps_that_change_nothing_are_dropped_for_integers_only() {
        let mut graph = Graph::default();
        let n = graph.add(Node::Column { column: 0, scalar: Scalar::Int });
        let x = graph.add(Node::Column { column: 1, scalar: Scalar::Float });
        assert_eq!(graph.build((Tree::from(0) + n) / Tree::from(1)), n);
        assert_ne!(graph.build(Tree::from(0) - n), n);
        assert_ne!(graph.build(x + 0.0), x);
        assert_eq!(graph.build(n.select(x, x)), x);
        assert_eq!(graph.build((x - n).abs()), graph.build((x - n).abs()));
    }

    #[test]
    fn constants_fold_unless_they_have_no_value() {
        let mut graph = Graph::default();
        let whole = graph.build((Tree::from(7) / 2).max(1) << 4);
        assert_eq!(graph[whole], Node::Constant(Number::int(48)));
        let real = graph.build((Tree::from(7) / 2.0).min(4));
        assert_eq!(graph[real], Node::Constant(Number::real(3.5)));
        let fault = graph.build(Tree::from(7) / 0);
        assert!(matches!(graph[fault], Node::Apply(..)));

        let root = graph.build(Tree::from(2.0).sqrt());
        let Node::Folded { value, radius, .. } = graph[root] else { panic!("it is not folded") };
        assert_eq!(value.to_f64(), std::f64::consts::SQRT_2);
        assert!(radius.to_f64() > 0.0 && radius.to_f64() < 1e-24);
    }
}
