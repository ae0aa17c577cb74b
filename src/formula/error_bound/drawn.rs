//! Tells from the formula of an input whether its elements are independent and alike.

use super::Draw;
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Conversion, MathOp, Op};
use crate::value::{Number, Scalar};
use std::collections::HashMap;

/// A value that is random in the same way in every element.
#[derive(Clone)]
struct Law {
    /// The draws that it is made of.
    sources: Vec<Id>,
    is_symmetric: bool,
    /// Whether it is a uniform or a normal real, which has no peak.
    is_smooth: bool,
}

/// How the elements come about that `root` computes and that are stored as `scalar`.
pub fn draw_of_formula(graph: &Graph, root: Id, scalar: Scalar) -> Draw {
    if !graph.slots_read(&[root]).is_empty() {
        return Draw::Unknown;
    }
    let mut laws = HashMap::new();
    for id in graph.ids_needed_by(&[root]) {
        if let Some(law) = law_of(graph, id, &laws) {
            laws.insert(id, law);
        }
    }
    match laws.get(&root).filter(|_| scalar.is_float() || never_wraps(graph, root, scalar)) {
        Some(Law { is_smooth: true, is_symmetric: true, .. }) => Draw::Symmetric,
        Some(Law { is_smooth: true, .. }) => Draw::Random,
        Some(&Law { is_symmetric, .. }) => Draw::Peaked { is_symmetric },
        None => Draw::Pattern,
    }
}

fn never_wraps(graph: &Graph, root: Id, scalar: Scalar) -> bool {
    let (least, greatest) = scalar.integer_range();
    let fits = |&end: &Id| {
        let end = graph.as_constant(end).map(Number::to_integer);
        end.is_some_and(|end| end >= least && end <= greatest)
    };
    graph.operands_if(root, Op::Math(MathOp::Whole)).is_some_and(|ids| ids[1..].iter().all(fits))
}

/// `None` unless the node is sure to be random, given the `laws` of its operands.
fn law_of(graph: &Graph, id: Id, laws: &HashMap<Id, Law>) -> Option<Law> {
    let Node::Apply(function, operands) = &graph[id] else { return None };
    let law = |position: usize| laws.get(&operands[position]).cloned();
    let constant = |position: usize| {
        Some(graph.as_constant(operands[position])?.to_wide()).filter(|x| x.is_finite())
    };
    let drawn = |is_symmetric, is_smooth| Law { sources: vec![id], is_symmetric, is_smooth };
    match function.op() {
        Op::Math(kind @ (MathOp::Whole | MathOp::Uniform)) => {
            let [low, high] = [constant(1)?, constant(2)?];
            low.less(high).then(|| drawn(low.equals(-high), kind == MathOp::Uniform))
        }
        Op::Math(MathOp::Normal) => {
            let [mean, deviation] = [constant(1)?, constant(2)?];
            (!deviation.is_zero()).then(|| drawn(mean.is_zero(), true))
        }
        Op::Negate | Op::Convert(Conversion::ToReal) => law(0),
        Op::Abs | Op::Convert(Conversion::Round) | Op::Math(MathOp::Exp | MathOp::Exp2) => {
            Some(Law { is_symmetric: false, is_smooth: false, ..law(0)? })
        }
        Op::Divide if graph.is_real(id) && !constant(1)?.is_zero() => law(0),
        op @ (Op::Add | Op::Subtract | Op::Multiply) => {
            let (inner, other) = match (law(0), law(1)) {
                (Some(left), Some(right)) => return of_independent(op, left, right),
                (Some(left), None) => (left, constant(1)?),
                (None, right) => (right?, constant(0)?),
            };
            if op == Op::Multiply {
                return (!other.is_zero()).then_some(inner);
            }
            Some(Law { is_symmetric: inner.is_symmetric && other.is_zero(), ..inner })
        }
        _ => None,
    }
}

/// The law of a sum, a difference or a product, unless its operands share a draw.
fn of_independent(op: Op, left: Law, right: Law) -> Option<Law> {
    if left.sources.iter().any(|source| right.sources.contains(source)) {
        return None;
    }
    let is_symmetric = if op == Op::Multiply {
        left.is_symmetric || right.is_symmetric
    } else {
        left.is_symmetric && right.is_symmetric
    };
    Some(Law { sources: [left.sources, right.sources].concat(), is_symmetric, is_smooth: false })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Span;
    use crate::formula::{Binding, Checker, RandomSource, Scope, parse};
    use crate::value::Arithmetic;

    #[test]
    fn an_input_is_random_only_where_its_formula_makes_it_so() {
        let mut scope = Scope::default();
        scope.bind("i", Binding::Row { rows: 9, divisor: 1, modulus: 9 });
        let peaked = |is_symmetric| Draw::Peaked { is_symmetric };
        for (text, scalar, wanted) in [
            ("normal(0, 4) / 3", Scalar::Float, Draw::Symmetric),
            ("random(-1.0, 1) + 1", Scalar::Float, Draw::Random),
            ("0.1 * random(-2, 2)", Scalar::Float, peaked(true)),
            ("exp(normal(0, 1))", Scalar::Float, peaked(false)),
            ("random(-9, 9)", Scalar::Char, peaked(true)),
            ("random(-9, 9)", Scalar::Uchar, Draw::Pattern),
            ("normal(0.1, 0)", Scalar::Float, Draw::Pattern),
            ("0 * normal(0, 1) + 0.1", Scalar::Float, Draw::Pattern),
            ("normal(i, 1)", Scalar::Float, Draw::Pattern),
            ("max(normal(0, 1), 9.1)", Scalar::Float, Draw::Pattern),
        ] {
            let mut graph = Graph::default();
            let mut checker = Checker::new(&mut graph, &scope, Arithmetic::default());
            checker.random = Some(RandomSource::new("x", 9, 1));
            let root = checker.term(&parse(text, Span::clone).unwrap()).unwrap().lane(0);
            assert_eq!(draw_of_formula(&graph, root, scalar), wanted, "{text}");
        }
    }
}
