//! Times formulas alone, in nanoseconds for each element: `cargo bench`.

use ocl_spec::diagnostic::Span;
use ocl_spec::formula::{Binding, Checker, Graph, Inputs, Machine, Scope, Tape, parse};
use ocl_spec::input::hash;
use ocl_spec::value::{Arithmetic, LANES, Scalar, Strided, Vector};
use std::time::Instant;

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

fn nanoseconds(scalar: Scalar, text: &str, rows: usize) -> f64 {
    let mut scope = Scope::default();
    let data = [0, 1, 2].map(|column| {
        let vector = Vector::new(scalar, 1);
        scope.bind(
            ["x", "y", "z"][column],
            Binding::Columns { first: column, vector, shared: true },
        );
        let random = (0..rows as u64).map(|row| hash(column as u64, row));
        let bits = random.map(|bits| {
            scalar.format().map_or(bits, |format| format.nearest_bits(bits as i64 as f64 * 1e-17))
        });
        let mut bytes = vec![0; rows * scalar.size()];
        scalar.pack(&bits.collect::<Vec<_>>(), &mut bytes, scalar.size());
        bytes
    });
    let mut graph = Graph::default();
    let expr = parse(text, Span::clone).expect("the formula parses");
    let root = Checker::new(&mut graph, &scope, Arithmetic::default())
        .term(&expr)
        .expect("the formula checks")
        .lane(0);
    let (tape, columns) = (
        Tape::new(&graph, &[root], scalar.size() == 8),
        data.each_ref().map(|bytes| Strided::dense(scalar, bytes)),
    );
    let pass = |_| {
        let (started, mut machine) = (Instant::now(), Machine::new(&tape));
        for first in (0..rows).step_by(LANES) {
            machine.run(Inputs { columns: &columns, memory: &[] }, first, LANES.min(rows - first));
            std::hint::black_box(machine.result(root));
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
