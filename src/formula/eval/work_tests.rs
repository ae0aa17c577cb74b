//! The plain form of a formula costs no more terms than it must, and has the value that it would
//! have if each row were computed afresh.

use super::tests::assert_paths_agree;
use crate::formula::testing::{Evaluated, compile};
use crate::formula::{
    Binding, Computation, Draw, Exact, Flush, Graph, Id, Inputs, Machine, Memory, Scope, Tape,
    derived_bound,
};
use crate::value::oracle::Random;
use crate::value::{Arithmetic, Element, LANES, Scalar, Vector};

/// A formula for a matrix, over a matrix `x` of floats and one `n` of small integers, of that shape.
struct CountedWork {
    graph: Graph,
    root: Id,
    rows: usize,
    floats: Vec<f32>,
    integers: Vec<i32>,
}

impl CountedWork {
    fn new(text: &str, [height, width]: [usize; 2]) -> CountedWork {
        let mut scope = Scope::default();
        for (slot, (name, scalar)) in
            [("x", Scalar::Float), ("n", Scalar::Int)].into_iter().enumerate()
        {
            let element = Element::Vector(Vector::new(scalar, 1));
            scope.bind(name, Binding::Memory(Memory { slot, element, shape: vec![height, width] }));
        }
        let rows = (height * width) as u64;
        scope.bind("i", Binding::Row { rows, divisor: 1, modulus: rows });
        scope.bind("i0", Binding::Row { rows, divisor: width as u64, modulus: height as u64 });
        scope.bind("i1", Binding::Row { rows, divisor: 1, modulus: width as u64 });
        let text = text.replace('H', &height.to_string()).replace('W', &width.to_string());
        let (graph, root) = compile(&text, &scope);
        let mut random = Random(7);
        CountedWork {
            graph,
            root,
            rows: rows as usize,
            floats: (0..rows).map(|_| random.unit() as f32 - 0.5).collect(),
            integers: (0..rows).map(|_| (random.bits() % 100) as i32 - 3).collect(),
        }
    }

    /// The same with the derived limit of the formula in its place.
    fn limit(mut self, draw: Draw) -> CountedWork {
        let computation = Computation {
            arithmetic: Arithmetic::default(),
            operations: Scalar::Float,
            accumulator: Scalar::Float,
            result: Scalar::Float,
            approximate: &[],
            draws: &[draw, Draw::Random],
        };
        self.root = derived_bound(&mut self.graph, self.root, &computation).unwrap();
        self
    }

    fn memory(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.floats), bytemuck::cast_slice(&self.integers)]
    }

    /// A complaint if the fast path takes more than `most` terms for each row. The rows are cut into
    /// parts, as for threads. A few of each part are compared with a fresh exact path.
    fn excess(&self, text: &str, rough: bool, most: f64) -> Option<String> {
        let CountedWork { graph, root, rows, .. } = self;
        let inputs = Inputs { columns: &[], memory: &self.memory() };
        let mut tape = Tape::new(graph, &[*root], false);
        if rough {
            tape.roughen_all_but(graph, &[]);
        }
        let mut terms = 0;
        let mut samples = Vec::new();
        let half = (rows / 2).next_multiple_of(LANES).min(*rows);
        for part in [half..*rows, 0..half] {
            let mut machine = Machine::new(&tape);
            for first in part.clone().step_by(LANES) {
                let count = LANES.min(part.end - first);
                machine.run(inputs, first, count);
                if first == part.start || first + count == part.end {
                    for lane in [0, count * 2 / 3] {
                        let block = machine.result(*root);
                        let is_real = graph.is_real(*root);
                        let mut exact = Exact::new(graph, 1 << 28);
                        exact.seek(first + lane, &[]);
                        samples.push(Evaluated {
                            exact: exact.value(*root, inputs),
                            ball: (is_real && !block.doubt[lane]).then(|| block.ball(lane)),
                            integer: block.number(lane, false).filter(|_| !is_real),
                        });
                    }
                }
            }
            terms += machine.memory.terms;
        }
        assert_eq!(assert_paths_agree(text, &samples), samples.len(), "{text}");
        let terms = terms as f64 / *rows as f64;
        (terms > most).then(|| format!("{text} takes {terms} terms for each of {rows} rows"))
    }
}

const SOFTMAX: &str = "exp(x[i] - max(k in 0..W, x[i0][k])) \
    / sum(k in 0..W, exp(x[i0][k] - max(j in 0..W, x[i0][j])))";
const ATTENTION: &str = "sum(j in 0..H, exp(sum(d in 0..W, x[i0][d] * x[j][d])) * x[j][i1]) \
    / sum(j in 0..H, exp(sum(d in 0..W, x[i0][d] * x[j][d])))";

#[test]
fn a_reduction_is_computed_once_for_each_value_of_its_indices() {
    let mut excesses = Vec::new();
    for (text, shape, most) in [
        (SOFTMAX, [40, 300], 4.0),
        // Both parts compute the three reductions of the row in which they meet.
        (SOFTMAX, [2, 3000], 4.5),
        (SOFTMAX, [300, 9], 4.0),
        // Each part computes two whole blocks of columns.
        ("x[i] / sum(k in 0..H, x[k][i1] * x[k][i1])", [100, 300], 3.5),
        ("x[i] - max(k in 0..H, x[k][i1])", [1000, 7], 2.5),
        ("sum(k in 0..W, x[i0][k] * x[i % 2][k])", [3, 1000], 4.1),
        ("sum(k in i..min(i + i % 7, W), x[k] * x[n[k] + 3])", [1, 1000], 6.0),
        ("x[i] - sum(k in 0..H * W, x[k])", [1, 3000], 2.0),
        ("sum(k in 0..H * W, n[k] == i)", [1, 3000], 1.0),
        ("sum(k in 0..H * W, i - 5 == n[k] ? x[k] : 0)", [1, 3000], 1.0),
        ("sum(k in 0..H * W, n[k] == i ? k : 0)", [1, 3000], 1.0),
        // For each output there are H / W scores, of W terms each, and they are needed twice.
        (ATTENTION, [70, 20], 3.0 * 70.0),
        ("sum(j in 0..i0 + 1, sum(d in 0..W, x[i0][d] * x[j][d]) * x[j][i1])", [70, 20], 70.0),
        (
            "sum(j in 0..H, fmax(sum(d in 0..W, x[i0][d] * x[j][d]), x[j][i1]))",
            [70, 20],
            2.1 * 70.0,
        ),
    ] {
        excesses.extend(CountedWork::new(text, shape).excess(text, false, most));
    }
    assert!(excesses.is_empty(), "{excesses:#?}");
}

#[test]
fn a_growing_range_goes_on_from_the_last_element() {
    let mut excesses = Vec::new();
    for (text, shape, most) in [
        ("sum(k in 0..i + 1, x[k])", [1, 20_000], 1.6),
        ("sum(k in 0..i, n[k])", [1, 20_000], 1.6),
        ("max(k in 0..i + 1, n[k])", [1, 3000], 1.6),
        ("min(k in 0..i / 3 + 1, x[k])", [1, 3000], 1.6),
        ("bit_xor(k in 0..i + 1, n[k] << 70)", [1, 1000], 1.6),
        ("sum(k in 0..i1 + 1, x[i0][k] * x[i0][k])", [9, 700], 1.6),
        ("sum(k in 0..i0 + 1, x[k][i1])", [200, 300], 3.5),
        // Each block computes the terms of up to two spans.
        ("sum(k in i..W, x[k])", [1, 30_000], 33.0),
        ("sum(k in max(i - 900, 0)..i + 1, x[k])", [1, 4000], 6.0),
        ("sum(a in 0..i0 + 1, sum(b in 0..i1 + 1, n[a][b]))", [100, 256], 25.0),
    ] {
        excesses.extend(CountedWork::new(text, shape).excess(text, false, most));
    }
    assert!(excesses.is_empty(), "{excesses:#?}");
}

#[test]
fn the_reductions_of_a_derived_limit_are_as_cheap() {
    let mut excesses = Vec::new();
    for (text, shape, draw, most) in [
        (SOFTMAX, [20, 300], Draw::Symmetric, 14.0),
        ("sum(k in 0..i + 1, x[k])", [1, 2000], Draw::Symmetric, 5.0),
        ("sum(k in 0..i + 1, x[k] + 0.5)", [1, 2000], Draw::Random, 20.0),
        (ATTENTION, [26, 16], Draw::Symmetric, 6.0 * 26.0),
    ] {
        excesses.extend(CountedWork::new(text, shape).limit(draw).excess(text, true, most));
    }
    assert!(excesses.is_empty(), "{excesses:#?}");
}

#[test]
fn the_exact_path_goes_on_from_earlier_rows_too() {
    for (workload, most) in [
        (CountedWork::new("sum(k in 0..i + 1, x[k])", [1, 2000]), 1.5),
        (CountedWork::new("sum(k in i..W, n[k])", [1, 2000]), 130.0),
        (CountedWork::new("sum(k in 0..i0 + 1, x[k][i1])", [100, 20]), 2.5),
        (CountedWork::new("sum(k in 0..W, k > 3 ? x[i0][k] : n[i0][0])", [5, 100]), 1.0),
        (CountedWork::new(SOFTMAX, [4, 200]), 3.0),
        (CountedWork::new("sum(k in 0..i + 1, x[k] + 0.5)", [1, 1500]).limit(Draw::Random), 12.0),
    ] {
        let CountedWork { graph, root, rows, .. } = &workload;
        let inputs = Inputs { columns: &[], memory: &workload.memory() };
        let value_at = |exact: &mut Exact, row: usize| {
            exact.seek(row, &[]);
            exact.value(*root, inputs).unwrap().to_wide().to_f64()
        };
        let mut exact = Exact::new(graph, 1 << 28);
        let values: Vec<f64> = (0..*rows).map(|row| value_at(&mut exact, row)).collect();
        let terms = exact.terms() as f64 / *rows as f64;
        assert!(terms <= most, "{terms} terms for each element, where {most} should do");
        for row in [rows - 1, rows / 2, 17] {
            assert_eq!(value_at(&mut Exact::new(graph, 1 << 28), row), values[row]);
            assert_eq!(value_at(&mut exact, row), values[row]);
        }
    }
}

#[test]
fn a_kept_total_still_tells_of_the_subnormals_in_its_terms_alone() {
    let mut workload = CountedWork::new("sum(k in 0..i + 1, x[k])", [1, 600]);
    workload.floats[..300].fill(0.0);
    workload.floats[280] = 1e-40;
    let inputs = Inputs { columns: &[], memory: &workload.memory() };
    let mut exact = Exact::new(&workload.graph, 1000);
    for (row, flushes, noted, is_zero) in [
        (599, &[][..], 1, false),
        (290, &[], 1, false),
        (291, &[], 1, false),
        (270, &[], 0, true),
        (292, &[(0, Flush::ToSignedZero)], 1, true),
        (293, &[], 1, false),
    ] {
        exact.seek(row, flushes);
        let value = exact.value(workload.root, inputs).unwrap();
        assert_eq!((exact.row.subnormal_inputs.len(), !value.is_true()), (noted, is_zero), "{row}");
    }
}
