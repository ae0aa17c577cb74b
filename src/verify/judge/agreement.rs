//! The fast verdicts equal the exact ones, at the very limit of each tolerance, on every kind of device.

use super::{ExactJudge, Judge};
use crate::formula::{Graph, Inputs};
use crate::input::{Amount, ExpressionInputs, PAGE, initial_contents};
use crate::spec::model::{Acceptance, Expression, Form, Kernel, Postcondition};
use crate::spec::{Case, Source, Suite, Target};
use crate::value::{Arithmetic, LANES, Rounding, Strided};
use crate::verify::testing::suite;
use std::path::Path;

const FLOATS: [&str; 4] = ["math", "math_relaxed", "commonfns", "geometric"];
const INTEGERS: [&str; 3] = ["integer", "relational", "conversions"];

/// Kernel tests of each kind of reference. The inputs of the first ones are the hard values.
const KERNELS: &str = r#"
[defaults]
source = "kernel void k() {}"
types  = ["half", "float", "double"]
global = 1
[test]
fused    = { args = { x = "T[256]", y = "T[256]", o = { type = "T[256]", expect = "fma(x[i], y[i], x[255 - i])" } } }
quotient = { args = { x = "T[256]", y = "T[256]", o = { type = "T[256]", expect = "x[i] / y[i]" } }, tolerance.ulp = 2.5 }
largest  = { args = { x = "T[256][2]", o = { type = "T[256]", expect = "max(k in 0..2, x[i][k])" } } }
rounded  = { args = { x = "T[256]", o = { type = "int[256]", expect = "convert_int_sat_rtp(x[i])" } } }
counted  = { args = { x = "T[256][3]", o = { type = "int[256]", expect = "sum(k in 0..3, x[i][k] > 0)" } } }
wrapped  = { args = { x = "long[256][3]", o = { type = "short[256]", expect = "sum(k in 0..3, x[i][k] * k)" } }, types = "long" }
[test.dot]
tolerance  = "derived"
matrix.top = [1, 1e-36]
when       = "T == float || top == 1"
args.x     = { type = "T[256][20]", range = ["-top", "top"] }
args.y     = { type = "T[20]", range = [-1, 1] }
args.o     = { type = "T[256]", expect = "sum(k in 0..20, x[i][k] * y[k])" }
[test.softmax]
tolerance = "derived"
args.x    = { type = "T[32][8]", range = [-50, 50] }
let.top   = "max(k in 0..8, x[i0][k])"
args.o    = { type = "T[32][8]", expect = "exp(x[i] - top) / sum(k in 0..8, exp(x[i0][k] - top))" }
"#;

#[derive(Debug, Default)]
struct AgreementCounts {
    passed: usize,
    failed: usize,
}

/// One output of one case, with its inputs.
struct TestedOutput<'a> {
    id: &'a str,
    graph: &'a Graph,
    arithmetic: Arithmetic,
    acceptance: &'a Acceptance,
    inputs: Inputs<'a>,
    rows: usize,
}

impl AgreementCounts {
    /// Shows both paths the last values that pass and the first that do not.
    fn compare(&mut self, subject: TestedOutput) {
        let TestedOutput { id, graph, arithmetic, acceptance, inputs, rows } = subject;
        let scalar = acceptance.scalar;
        let judge = Judge::new(graph, arithmetic, &[acceptance], &[]);
        let mut judge = judge.for_thread();
        let mut ends = Vec::new();
        for row in 0..rows {
            let exact_judge = ExactJudge { acceptance, arithmetic, condition: None, inputs, row };
            let accepted = exact_judge.accepted(judge.exact(), 0).expect(id);
            ends.push(accepted.ranks.first().copied().unwrap_or([0, 0]));
        }
        judge.evaluate(inputs, 0..rows);
        judge.prepare(acceptance, inputs).expect(id);
        let beside = |side: usize, step: i64| -> Vec<u64> {
            let moved = |ends: &[u64; 2]| ends[side].wrapping_add_signed(step) & scalar.mask();
            ends.iter().map(|ends| scalar.unrank(moved(ends))).collect()
        };
        let mut answers = [(0, -1), (0, 0), (1, 0), (1, 1), (1, 100)]
            .map(|(side, step)| beside(side, step))
            .to_vec();
        // Both zeros, which is what a flushed result is.
        answers.extend([0, scalar.mask() / 2 + 1].map(|zero| vec![zero; rows]));
        for got in answers {
            let column = Strided { scalar, bytes: bytemuck::cast_slice(&got), stride: 8 };
            let wrong = judge.judge(acceptance, inputs, column, &[], 0.0).expect(id).wrong;
            for (row, &got) in got.iter().enumerate() {
                let passes = judge.decide(acceptance, inputs, row, got).expect(id).passes();
                let shown = scalar.decimal(got);
                assert_eq!(!wrong.contains(&row), passes, "{id}: {shown} in row {row}");
                *if passes { &mut self.passed } else { &mut self.failed } += 1;
            }
        }
    }

    fn compare_expression(&mut self, id: &str, test: &Expression, rows: usize) {
        let oracle = &test.oracle;
        let input_rows = ExpressionInputs::new(oracle, Amount::Rows(PAGE as u64), 1);
        let mut page_maker = input_rows.page_maker();
        if !page_maker.fill(0) {
            return assert!(oracle.arithmetic.float.finite_only, "{id} has no inputs");
        }
        // An odd step visits every place of the tables of hard values.
        let sample = |column: &[u64]| -> Vec<u64> {
            column.iter().step_by(PAGE / rows - 1).take(rows).copied().collect()
        };
        let sampled: Vec<Vec<u64>> = page_maker.page.iter().map(|column| sample(column)).collect();
        let columns: Vec<Strided> = (oracle.columns.iter().zip(&sampled))
            .map(|(column, bits)| Strided {
                scalar: column.scalar,
                bytes: bytemuck::cast_slice(bits),
                stride: 8,
            })
            .collect();
        self.compare(TestedOutput {
            id,
            graph: &oracle.graph,
            arithmetic: oracle.arithmetic,
            acceptance: &oracle.results[0],
            inputs: Inputs { columns: &columns, memory: &[] },
            rows,
        });
    }

    /// The output is the last argument.
    fn compare_kernel(&mut self, id: &str, test: &Kernel) {
        let mut buffers = Vec::new();
        for (slot, argument) in test.arguments.iter().enumerate() {
            let length: usize = argument.shape.iter().product();
            let mut bytes = vec![0; length * argument.element.size()];
            initial_contents(test, slot, 1, &[], &mut bytes).unwrap();
            buffers.push(bytes);
        }
        let memory: Vec<&[u8]> = buffers.iter().map(Vec::as_slice).collect();
        let Postcondition::Equal(acceptance) = &test.arguments.last().unwrap().outcomes[0] else {
            panic!("{id} has no output");
        };
        self.compare(TestedOutput {
            id,
            graph: &test.graph,
            arithmetic: test.arithmetic,
            acceptance,
            inputs: Inputs { columns: &[], memory: &memory },
            rows: LANES,
        });
    }
}

/// Compares the paths on `rows` rows of the shipped tests of one width, and on the kernel tests.
fn assert_paths_agree(arithmetic: Arithmetic, rows: usize) {
    let target = Target { arithmetic, ..Target::nominal() };
    let shipped = |names: &[&str]| {
        let path = |name| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("specs/{name}.toml"));
        Suite::new(names.iter().map(|name| Source::read(&path(name)).unwrap()).collect()).unwrap()
    };
    for suite in [shipped(&FLOATS), shipped(&INTEGERS), suite(KERNELS)] {
        let is_wanted = |case: &&Case| {
            let (test, id) = (suite.test(**case), suite.id(**case));
            let is_plain = !id.contains("=global") && !id.contains("=local");
            id.starts_with("t/") || (test.width(case.point) == 2 && is_plain)
        };
        let mut counts = AgreementCounts::default();
        for &case in suite.cases.iter().filter(is_wanted) {
            let id = suite.id(case);
            match suite.specs[case.spec].bind(case, &target).expect(&id).form {
                Form::Expression(test) => counts.compare_expression(&id, &test, rows),
                Form::Kernel(test) if id.starts_with("t/") => counts.compare_kernel(&id, &test),
                Form::Kernel(_) => {}
            }
        }
        assert!(counts.passed > 5000 && counts.failed > 5000, "{counts:?}");
    }
}

fn rounding_to_zero() -> Arithmetic {
    let mut arithmetic = Arithmetic::default();
    arithmetic.half.rounding = Rounding::Zero;
    arithmetic.float.rounding = Rounding::Zero;
    arithmetic
}

#[test]
fn both_paths_agree_on_an_ieee_device() {
    assert_paths_agree(Arithmetic::default(), LANES);
}

#[test]
fn both_paths_agree_on_a_device_that_flushes() {
    assert_paths_agree(Arithmetic::default().with_flushing(true), 64);
}

#[test]
fn both_paths_agree_on_a_device_that_rounds_to_zero() {
    assert_paths_agree(rounding_to_zero(), 32);
}

#[test]
fn both_paths_agree_on_the_embedded_profile() {
    let mut arithmetic = Arithmetic { embedded: true, ..rounding_to_zero() };
    arithmetic.float.flushes = true;
    arithmetic.float.zero_may_be_positive = true;
    assert_paths_agree(arithmetic, 32);
}

#[test]
fn both_paths_agree_under_fast_math() {
    assert_paths_agree(Arithmetic::default().with_options("-cl-fast-relaxed-math"), 32);
}
