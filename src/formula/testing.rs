//! For tests: compiles a formula, and shows what each path makes of it.

use super::{Binding, Checker, Evaluator, Graph, Id, Inputs, Scope, Tape, parse};
use crate::diagnostic::Span;
use crate::value::{Arithmetic, Ball, LANES, Number, Scalar, Strided, Vector};

/// What the two paths made of one row.
pub struct Evaluated {
    pub exact: Result<Number, String>,
    /// A real from the fast path, unless that has doubts.
    pub ball: Option<Ball>,
    /// An integer from the fast path, unless that has doubts.
    pub integer: Option<Number>,
}

/// The first lane of the first alternative of a formula that has no problems.
pub fn compile(text: &str, scope: &Scope) -> (Graph, Id) {
    let mut graph = Graph::default();
    let mut checker = Checker::new(&mut graph, scope, Arithmetic::default());
    let terms = checker.alternatives(&parse(text, Span::clone).expect(text));
    assert_eq!(checker.problems, [], "{text}");
    (graph, terms.unwrap()[0].lane(0))
}

/// A scope in which `x`, `y` and `z`, or as many of them as there are types, are columns.
pub fn scope_of_columns(scalars: &[Scalar]) -> Scope<'static> {
    let mut scope = Scope::default();
    for (first, (name, &scalar)) in ["x", "y", "z"].into_iter().zip(scalars).enumerate() {
        scope.bind(name, Binding::Columns { first, vector: Vector::new(scalar, 1), shared: true });
    }
    scope
}

/// Evaluates a formula of `x`, `y` and `z`, which are given as columns of bits.
pub fn evaluate(text: &str, columns: &[(Scalar, &[u64])], precise: bool) -> Vec<Evaluated> {
    let scalars: Vec<Scalar> = columns.iter().map(|(scalar, _)| *scalar).collect();
    let (graph, root) = compile(text, &scope_of_columns(&scalars));
    let strided: Vec<_> = (columns.iter())
        .map(|&(scalar, bits)| Strided { scalar, bytes: bytemuck::cast_slice(bits), stride: 8 })
        .collect();
    both_paths(&graph, root, Inputs { columns: &strided, memory: &[] }, columns[0].1.len(), precise)
}

pub fn both_paths(
    graph: &Graph,
    root: Id,
    inputs: Inputs,
    rows: usize,
    precise: bool,
) -> Vec<Evaluated> {
    let tape = Tape::new(graph, &[root], precise);
    let mut evaluator = Evaluator::new(graph, &tape, 1 << 20);
    let is_real = graph.is_real(root);
    let one_row = |row: usize| {
        let lane = row % LANES;
        if lane == 0 {
            evaluator.run(inputs, row, LANES.min(rows - row));
        }
        let path = evaluator.exact_at(row);
        // The fast path may know more digits than a verdict asks of the exact one.
        let exact = match path.settle(root, inputs, |real, _| real.is_good_to(98)) {
            Ok(found) => Ok(found.number()),
            Err(_) => path.value(root, inputs),
        };
        let block = evaluator.result(root);
        Evaluated {
            exact,
            ball: (is_real && !block.doubt[lane]).then(|| block.ball(lane)),
            integer: block.number(lane, false).filter(|_| !is_real),
        }
    };
    (0..rows).map(one_row).collect()
}
