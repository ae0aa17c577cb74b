//! Times formulas alone, in nanoseconds for each element: `cargo bench`.

// The library keeps these modules private, so they are compiled again here, and mostly go unused.
#[allow(unused)]
#[path = "../src/diagnostic.rs"]
mod diagnostic;
#[allow(unused)]
#[path = "../src/formula/mod.rs"]
mod formula;
#[allow(unused)]
#[path = "../src/reference/mod.rs"]
mod reference;
#[allow(unused)]
#[path = "../src/value/mod.rs"]
mod value;

use formula::testing::{compile, scope_of_columns};
use formula::{Evaluator, Inputs, Tape};
use std::time::Instant;
use value::oracle::Random;
use value::{LANES, Scalar, Strided};

const FORMULAS: [(Scalar, &str); 8] = [
    (Scalar::Float, "fmin(fmax(x, y), z)"),
    (Scalar::Float, "x + (y - x) * z"),
    (Scalar::Float, "smoothstep(x, y, z)"),
    (Scalar::Float, "sin(x)"),
    (Scalar::Double, "x * 180 / pi"),
    (Scalar::Double, "sin(x)"),
    (Scalar::Int, "add_sat(x, y) >> (z & 31)"),
    (Scalar::Ulong, "mul_hi(x, y)"),
];

/// Integers of any size, or reals from -92 to 92.
fn column(scalar: Scalar, rows: usize, random: &mut Random) -> Vec<u8> {
    let in_type = |bits: u64| match scalar.format() {
        Some(format) => format.nearest_bits(bits as i64 as f64 * 1e-17),
        None => bits,
    };
    let values: Vec<u64> = (0..rows).map(|_| in_type(random.bits())).collect();
    let mut bytes = vec![0; rows * scalar.size()];
    scalar.pack(&values, &mut bytes, scalar.size());
    bytes
}

/// The fast path's time for each row, as the median of five passes.
fn nanoseconds(scalar: Scalar, text: &str, rows: usize) -> f64 {
    let mut random = Random(1);
    let data = [(); 3].map(|()| column(scalar, rows, &mut random));
    let columns = data.each_ref().map(|bytes| Strided::dense(scalar, bytes));
    let inputs = Inputs { columns: &columns, memory: &[] };
    let (graph, root) = compile(text, &scope_of_columns(&[scalar; 3]));
    let tape = Tape::new(&graph, &[root], scalar.size() == 8);
    let pass = |_| {
        let started = Instant::now();
        let mut evaluator = Evaluator::new(&graph, &tape, 0);
        for first in (0..rows).step_by(LANES) {
            evaluator.run(inputs, first, LANES.min(rows - first));
            std::hint::black_box(evaluator.result(root));
        }
        started.elapsed().as_secs_f64() * 1e9 / rows as f64
    };
    let mut times: Vec<f64> = (0..5).map(pass).collect();
    times.sort_by(f64::total_cmp);
    times[2]
}

fn main() {
    println!("| formula | type | 1,000 elements | 4 million |\n|---|---|--:|--:|");
    for (scalar, text) in FORMULAS {
        let [small, large] = [1000, 4_000_000].map(|rows| nanoseconds(scalar, text, rows));
        println!("| `{text}` | {scalar} | {small:.2} | {large:.2} |");
    }
}
