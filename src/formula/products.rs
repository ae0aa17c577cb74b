//! A fused loop for `sum(k in .., a[..] * b[..])` over floats: the heart of GEMM and convolution.
//!
//! The product of two floats is exact in an `f64`, so the sum's error is bounded by the sum of the
//! magnitudes. A derived tolerance needs that sum and the sum of the squares, and gets both from the same pass.

use super::exact::Inputs;
use super::graph::{Graph, Id, Node};
use super::machine::Machine;
use super::tape::Tape;
use crate::each_lane;
use crate::reference::Call;
use crate::value::simd::vectorized;
use crate::value::{Ball, Block, LANES, Scalar};

const FLOAT: usize = size_of::<f32>();

#[derive(Clone, Copy)]
struct Factor {
    slot: usize,
    offset: usize,
    index: Id,
}

pub(super) struct Products {
    factors: [Factor; 2],
    pub indices: Tape,
    /// The range and the product, which identify the sums.
    identity: [Id; 3],
    summed: Summed,
}

/// What a reduction adds up of each product.
#[derive(Clone, Copy, PartialEq)]
enum Summed {
    Itself,
    Magnitude,
    Square,
}

/// The sums last computed for the current block of rows.
pub(super) struct Totals {
    identity: Option<[Id; 3]>,
    signed: [f64; LANES],
    magnitudes: [f64; LANES],
    squares: [f64; LANES],
}

impl Default for Totals {
    fn default() -> Totals {
        Totals {
            identity: None,
            signed: [0.0; LANES],
            magnitudes: [0.0; LANES],
            squares: [0.0; LANES],
        }
    }
}

impl Totals {
    pub fn forget(&mut self) {
        self.identity = None;
    }
}

/// Whether the node is `constant + constant × variable`.
fn is_affine(graph: &Graph, id: Id, variable: u32, budget: &mut u32) -> bool {
    let fixed = |id: Id| graph.depends(id) >> variable & 1 == 0;
    *budget = budget.saturating_sub(1);
    match &graph[id] {
        _ if *budget == 0 => false,
        _ if fixed(id) => true,
        Node::Variable(_) => true,
        Node::Within { index, .. } => is_affine(graph, *index, variable, budget),
        Node::Apply(function, operands) => {
            let linear = matches!(function.name, "+" | "-")
                || (function.name == "*" && operands.iter().any(|&id| fixed(id)));
            linear && operands.iter().all(|&id| is_affine(graph, id, variable, budget))
        }
        _ => false,
    }
}

/// Where one factor's floats are, for each lane: the first index and the step to the next.
struct Walk<'a> {
    floats: &'a [[u8; FLOAT]],
    first: [i64; LANES],
    step: [i64; LANES],
}

impl Walk<'_> {
    #[inline(always)]
    fn at(&self, lane: usize, round: usize) -> usize {
        (self.first[lane] + self.step[lane] * round as i64) as usize
    }

    /// How many lanes from `lane` start `gap` apart and take the same steps.
    fn run_length(&self, lane: usize, count: usize, gap: i64) -> usize {
        let follows = |&next: &usize| {
            self.first[next] == self.first[next - 1] + gap && self.step[next] == self.step[lane]
        };
        1 + (lane + 1..count).take_while(follows).count()
    }
}

#[inline(always)]
fn widen(raw: [u8; FLOAT]) -> f64 {
    f32::from_ne_bytes(raw).into()
}

impl Products {
    pub fn recognize(graph: &Graph, node: &Node, parameters: &[Id]) -> Option<Products> {
        let &Node::Reduce { combine, variable, range, body, .. } = node else { return None };
        let applied = |id: Id, name: &str| match &graph[id] {
            Node::Apply(function, operands) if function.name == name => Some(operands),
            _ => None,
        };
        let squared = applied(body, "*")
            .filter(|operands| operands[0] == operands[1] && applied(operands[0], "*").is_some());
        let (product, summed) = match (applied(body, "fabs"), squared) {
            (Some(operands), _) => (operands[0], Summed::Magnitude),
            (_, Some(operands)) => (operands[0], Summed::Square),
            _ => (body, Summed::Itself),
        };
        let factor = |id: Id| match graph[id] {
            Node::Load { slot, scalar: Scalar::Float, index, stride: FLOAT, offset }
                if graph.depends(index) >> variable & 1 == 1
                    && is_affine(graph, index, variable, &mut 64) =>
            {
                Some(Factor { slot, offset, index })
            }
            _ => None,
        };
        let operands = applied(product, "*").filter(|_| combine.name == "+")?;
        let factors = [factor(operands[0])?, factor(operands[1])?];
        let indices =
            Tape::compile(graph, &factors.map(|f| f.index), Some(variable), parameters, false);
        Some(Products { factors, indices, identity: [range[0], range[1], product], summed })
    }

    /// False if the rows have different ranges or an index is in doubt.
    pub fn evaluate(
        &self,
        machine: &mut Machine,
        call: &Call,
        inputs: Inputs,
        totals: &mut Totals,
        out: &mut Block,
    ) -> bool {
        let (count, from, to) = (call.count, call.args[0].int[0], call.args[1].int[0]);
        let same_range =
            (0..count).all(|lane| (call.args[0].int[lane], call.args[1].int[lane]) == (from, to));
        if !same_range || to.saturating_sub(from) < 2 {
            return false;
        }
        let rounds = (to - from) as usize;
        if totals.identity != Some(self.identity) {
            let Some(walks) = self.walks(machine, call, inputs) else { return false };
            *totals = Totals { identity: Some(self.identity), ..Totals::default() };
            add_up(&walks, count, rounds, totals);
        }
        let (sums, sizes) = match self.summed {
            Summed::Itself => (&totals.signed, &totals.magnitudes),
            Summed::Magnitude => (&totals.magnitudes, &totals.magnitudes),
            Summed::Square => (&totals.squares, &totals.squares),
        };
        let error = rounds as f64;
        out.fill_balls(
            #[inline(always)]
            |lane| {
                let radius = sizes[lane] * error * f64::EPSILON;
                // Finite floats cannot overflow here, so an infinity or NaN is the true sum.
                Ball::around(sums[lane], if radius.is_finite() { radius } else { 0.0 })
            },
        );
        true
    }

    fn walks<'a>(
        &self,
        machine: &mut Machine,
        call: &Call,
        inputs: Inputs<'a>,
    ) -> Option<[Walk<'a>; 2]> {
        for (register, parameter) in machine.registers[1..].iter_mut().zip(&call.args[2..]) {
            register.clone_from(parameter);
        }
        let mut indices_at = |position: i64| {
            machine.registers[0].int = [position; LANES];
            machine.run(inputs, 0, call.count);
            let blocks = self.factors.map(|factor| machine.result(factor.index));
            let sure = blocks.iter().all(|block| !block.doubt[..call.count].contains(&true));
            sure.then(|| blocks.map(|block| block.int))
        };
        // An affine index that is in range at both ends is in range throughout.
        indices_at(call.args[1].int[0] - 1)?;
        let (first, second) =
            (indices_at(call.args[0].int[0])?, indices_at(call.args[0].int[0] + 1)?);
        Some([0, 1].map(|side| {
            let Factor { slot, offset, .. } = self.factors[side];
            let mut step = [0; LANES];
            each_lane!(lane => step[lane] = second[side][lane].wrapping_sub(first[side][lane]));
            Walk { floats: inputs.memory[slot][offset..].as_chunks().0, first: first[side], step }
        }))
    }
}

fn add_up([a, b]: &[Walk; 2], count: usize, rounds: usize, totals: &mut Totals) {
    let mut lane = 0;
    while lane < count {
        let run = |fixed: &Walk, moving: &Walk| {
            fixed.run_length(lane, count, 0).min(moving.run_length(lane, count, 1))
        };
        let (length, fixed, moving) =
            if run(a, b) >= run(b, a) { (run(a, b), a, b) } else { (run(b, a), b, a) };
        if length > 1 {
            scaled_rows(fixed, moving, lane..lane + length, rounds, totals);
        } else {
            one_lane(a, b, lane, rounds, totals);
        }
        lane += length;
    }
}

/// Neighbouring lanes that share one factor, and have neighbouring floats as the other.
fn scaled_rows(
    fixed: &Walk,
    moving: &Walk,
    lanes: std::ops::Range<usize>,
    rounds: usize,
    totals: &mut Totals,
) {
    const UNROLL: usize = 4;
    let (lane, length) = (lanes.start, lanes.len());
    let signed = &mut totals.signed[lanes.clone()];
    let magnitudes = &mut totals.magnitudes[lanes.clone()];
    let squares = &mut totals.squares[lanes];
    for start in (0..rounds).step_by(UNROLL) {
        // Past the end, a row of zeros adds nothing.
        let [(s0, r0), (s1, r1), (s2, r2), (s3, r3)] =
            std::array::from_fn(|ahead| match start + ahead {
                round if round < rounds => (
                    widen(fixed.floats[fixed.at(lane, round)]),
                    &moving.floats[moving.at(lane, round)..][..length],
                ),
                _ => (0.0, &[[0; FLOAT]; LANES][..length]),
            });
        vectorized(
            #[inline(always)]
            || {
                let rows = r0.iter().zip(r1).zip(r2).zip(r3);
                let sums = signed.iter_mut().zip(magnitudes.iter_mut()).zip(squares.iter_mut());
                for (((sum, magnitude), square), (((x0, x1), x2), x3)) in sums.zip(rows) {
                    let [p0, p1, p2, p3] =
                        [s0 * widen(*x0), s1 * widen(*x1), s2 * widen(*x2), s3 * widen(*x3)];
                    *sum += (p0 + p1) + (p2 + p3);
                    *magnitude += (p0.abs() + p1.abs()) + (p2.abs() + p3.abs());
                    *square += p0.mul_add(p0, p1 * p1) + p2.mul_add(p2, p3 * p3);
                }
            },
        );
    }
}

fn one_lane(a: &Walk, b: &Walk, lane: usize, rounds: usize, totals: &mut Totals) {
    const PARTS: usize = 16;
    let [mut signed, mut magnitudes, mut squares] = [[0.0; PARTS]; 3];
    let dense = if (a.step[lane], b.step[lane]) == (1, 1) { rounds - rounds % PARTS } else { 0 };
    let [xs, ys] =
        [a, b].map(|walk| walk.floats[walk.at(lane, 0)..][..dense].as_chunks::<PARTS>().0);
    vectorized(
        #[inline(always)]
        || {
            for (x, y) in xs.iter().zip(ys) {
                for part in 0..PARTS {
                    let product = widen(x[part]) * widen(y[part]);
                    signed[part] += product;
                    magnitudes[part] += product.abs();
                    squares[part] += product * product;
                }
            }
        },
    );
    for round in dense..rounds {
        let product = widen(a.floats[a.at(lane, round)]) * widen(b.floats[b.at(lane, round)]);
        signed[round % PARTS] += product;
        magnitudes[round % PARTS] += product.abs();
        squares[round % PARTS] += product * product;
    }
    totals.signed[lane] = signed.iter().sum();
    totals.magnitudes[lane] = magnitudes.iter().sum();
    totals.squares[lane] = squares.iter().sum();
}
