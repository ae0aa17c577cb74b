//! MPFR as the judge of our own arithmetic, and formulas evaluated on both paths.

use ocl_spec::diagnostic::Span;
use ocl_spec::formula::{Binding, Checker, Exact, Graph, Id, Inputs, Machine, Scope, Tape, parse};
use ocl_spec::value::{Arithmetic, Ball, LANES, Number, Scalar, Strided, Vector, Wide};
use rug::Float;
use rug::float::Special;

pub const PRECISION: u32 = 300;

pub fn big(x: f64) -> Float {
    Float::with_val(PRECISION, x)
}

pub fn from_wide(x: Wide) -> Float {
    let (significand, scale) = x.parts();
    let magnitude = match x {
        _ if x.is_nan() => Float::with_val(PRECISION, Special::Nan),
        _ if x.is_infinite() => Float::with_val(PRECISION, Special::Infinity),
        _ => Float::with_val(PRECISION, significand) << scale as i32,
    };
    if x.is_negative() { -magnitude } else { magnitude }
}

/// Whether a ball that claims anything holds the true value.
pub fn contains(ball: Ball, truth: &Float) -> bool {
    match ball {
        _ if ball.radius < 0.0 => false,
        _ if !ball.radius.is_finite() => true,
        _ if ball.mid.is_nan() => truth.is_nan(),
        _ if ball.mid.is_infinite() && ball.radius == 0.0 => *truth == ball.mid,
        _ if ball.mid.is_infinite() => truth.to_f64() == ball.mid,
        _ if truth.is_zero() && ball.mid == 0.0 => {
            truth.is_sign_negative() == ball.mid.is_sign_negative()
        }
        _ => {
            let distance = (Float::with_val(2400, truth) - ball.mid - ball.low).abs();
            distance <= big(ball.radius) * 1.00001 + (truth.clone().abs() >> (PRECISION - 8))
        }
    }
}

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 29).wrapping_mul(0xbf58476d1ce4e5b9).rotate_left(32)
    }

    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A double that is special, or of any size, or of a usual size, or near a landmark.
    pub fn double(&mut self) -> f64 {
        use std::f64::consts::FRAC_PI_2;
        let specials =
            [0.0, f64::NAN, f64::INFINITY, 1.0, 2.0, 3.0, 0.5, 1.5, f64::MAX, 5e-324, 2.3e-308];
        let nudged = |x: f64, bits: u64| f64::from_bits((x.to_bits() + bits % 5).saturating_sub(2));
        let magnitude = match self.bits() % 10 {
            0 | 1 => specials[self.bits() as usize % specials.len()],
            2 => f64::from_bits(self.bits()),
            3 => f64::from(f32::from_bits(self.bits() as u32)),
            4 => self.unit(),
            5 => self.unit() * 40.0,
            6 => self.unit() * 1100.0,
            7 => nudged((self.bits() % 64) as f64 / 2.0, self.bits()),
            8 => nudged((self.bits() >> (self.bits() % 64)) as f64 * FRAC_PI_2, self.bits()),
            _ => 1.0 + (self.unit() - 0.5) / (1u64 << (self.bits() % 53)) as f64,
        };
        if self.bits() & 1 == 0 { magnitude } else { -magnitude }
    }
}

/// What the two paths made of one row.
pub struct Evaluated {
    pub exact: Result<Number, String>,
    /// `None` where the fast path has doubts.
    pub ball: Option<Ball>,
    pub integer: Option<Number>,
}

pub fn compile(text: &str, scope: &Scope) -> (Graph, Id) {
    let mut graph = Graph::default();
    let mut checker = Checker::new(&mut graph, scope, Arithmetic::default());
    let terms = checker.alternatives(&parse(text, Span::clone).expect(text));
    assert_eq!(checker.problems, [], "{text}");
    (graph, terms.unwrap()[0].lane(0))
}

/// Evaluates a formula of `x`, `y` and `z`, which are given as columns of bits.
pub fn evaluate(text: &str, columns: &[(Scalar, &[u64])], precise: bool) -> Vec<Evaluated> {
    let mut scope = Scope::default();
    for (first, (name, (scalar, _))) in ["x", "y", "z"].into_iter().zip(columns).enumerate() {
        scope.bind(name, Binding::Columns { first, vector: Vector::new(*scalar, 1), shared: true });
    }
    let (graph, root) = compile(text, &scope);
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
    let (mut machine, mut exact) = (Machine::new(&tape), Exact::new(graph, 1 << 20));
    let one_row = |row: usize| {
        let lane = row % LANES;
        if lane == 0 {
            machine.run(inputs, row, LANES.min(rows - row));
        }
        let (block, real) = (machine.result(root), graph.is_real(root));
        exact.seek(row, &[]);
        Evaluated {
            // The fast path may know more digits than a verdict asks of the exact one.
            exact: match exact.settle(root, inputs, |real, _| real.is_good_to(98)) {
                Ok(found) => Ok(found.number()),
                Err(_) => exact.value(root, inputs),
            },
            ball: (real && !block.doubt[lane]).then(|| block.ball(lane)),
            integer: block.number(lane, false).filter(|_| !real),
        }
    };
    (0..rows).map(one_row).collect()
}
