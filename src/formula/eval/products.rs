//! A fused loop for `sum(k in .., a[..] * b[..])` over floats: the heart of GEMM and convolution.
//!
//! The product of two floats is exact in an `f64`, so the sum's error is bounded by the sum of the
//! magnitudes. A derived tolerance needs that sum and the sum of the squares, and gets both from the same pass.

use super::lane::Parameters;
use super::machine::{Machine, Pass};
use super::ranges::LaneRanges;
use super::tape::Tape;
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::Op;
use crate::value::simd::vectorized;
use crate::value::{Ball, Block, LANES, Scalar, each_lane};

const FLOAT: usize = size_of::<f32>();

/// How many nodes of an index are looked at to show that it is affine.
const AFFINE_BUDGET: u32 = 64;

/// A load of a float whose index is affine in the reduction's variable.
#[derive(Clone, Copy)]
pub(super) struct Factor {
    slot: usize,
    offset: usize,
    pub index: Id,
}

impl Factor {
    pub fn of(graph: &Graph, id: Id, variable: u32) -> Option<Factor> {
        match graph[id] {
            Node::Load { slot, scalar: Scalar::Float, index, stride: FLOAT, offset }
                if graph.varies_with(index, variable)
                    && is_affine(graph, index, variable, &mut { AFFINE_BUDGET }) =>
            {
                Some(Factor { slot, offset, index })
            }
            _ => None,
        }
    }
}

/// A reduction that the fused loop can compute.
pub(super) struct Products {
    factors: [Factor; 2],
    /// Computes the index of each factor.
    pub indices: Tape,
    key: TotalsKey,
    summed: Summed,
}

/// Reductions with the same key get their sums from one pass.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct TotalsKey {
    pub range: [Id; 2],
    pub product: Id,
}

/// What a reduction adds up of each product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Summed {
    Itself,
    Magnitude,
    Square,
}

impl Summed {
    /// What may be a product in a reduction's `body`, and what the body makes of it.
    pub fn of(graph: &Graph, body: Id) -> (Id, Summed) {
        if let Some(&[product]) = graph.operands_if(body, Op::Abs) {
            (product, Summed::Magnitude)
        } else if let Some(&[product, again]) = graph.operands_if(body, Op::Multiply)
            && product == again
            && graph.operands_if(product, Op::Multiply).is_some()
        {
            (product, Summed::Square)
        } else {
            (body, Summed::Itself)
        }
    }
}

/// The sums last computed for the current block of rows.
pub(super) struct Totals {
    pub key: Option<TotalsKey>,
    pub signed: [f64; LANES],
    pub magnitudes: [f64; LANES],
    pub squares: [f64; LANES],
}

impl Default for Totals {
    fn default() -> Totals {
        Totals { key: None, signed: [0.0; LANES], magnitudes: [0.0; LANES], squares: [0.0; LANES] }
    }
}

impl Totals {
    /// Gives `out` one of the sums, of which none has more than `rounds` terms.
    pub fn write(&self, summed: Summed, rounds: usize, out: &mut Block) {
        let (sums, sizes) = match summed {
            Summed::Itself => (&self.signed, &self.magnitudes),
            Summed::Magnitude => (&self.magnitudes, &self.magnitudes),
            Summed::Square => (&self.squares, &self.squares),
        };
        // In any order, adding n terms loses at most about (n - 1) × u × Σ|t|, where u is half an
        // epsilon. A square is rounded once before, which makes that n × u × Σ|t|. The radius is
        // twice this, which covers the terms in u² and the rounding of Σ|t| itself for n up to 2^32.
        let terms = rounds as f64;
        out.fill_balls(
            #[inline(always)]
            |lane| {
                let radius = sizes[lane] * terms * f64::EPSILON;
                // Finite floats cannot overflow here, so an infinity or NaN is the true sum.
                Ball::around(sums[lane], if radius.is_finite() { radius } else { 0.0 })
            },
        );
    }

    pub fn forget(&mut self) {
        self.key = None;
    }
}

/// Whether the node is `constant + constant × variable`.
fn is_affine(graph: &Graph, id: Id, variable: u32, budget: &mut u32) -> bool {
    let fixed = |id: Id| !graph.varies_with(id, variable);
    *budget = budget.saturating_sub(1);
    match &graph[id] {
        _ if *budget == 0 => false,
        _ if fixed(id) => true,
        Node::Variable(_) => true,
        Node::Within { index, .. } => is_affine(graph, *index, variable, budget),
        Node::Apply(function, operands) => {
            let linear = match function.op() {
                Op::Add | Op::Subtract => true,
                Op::Multiply => operands.iter().any(|&id| fixed(id)),
                Op::Divide
                | Op::Negate
                | Op::Abs
                | Op::Min
                | Op::Max
                | Op::Compare(_)
                | Op::Integer(_)
                | Op::Convert(_)
                | Op::Math(_) => false,
            };
            linear && operands.iter().all(|&id| is_affine(graph, id, variable, budget))
        }
        _ => false,
    }
}

/// Where one factor's floats are, for each lane: the first index and the step to the next.
pub(super) struct FactorReads<'a> {
    pub floats: &'a [[u8; FLOAT]],
    pub first: [i64; LANES],
    pub step: [i64; LANES],
}

impl<'a> FactorReads<'a> {
    /// `machine` computes the indices. `None` if a range is empty or an index is in doubt.
    pub fn of<const N: usize>(
        factors: [Factor; N],
        machine: &mut Machine,
        pass: &mut Pass<'a>,
        parameters: Parameters,
        ranges: &LaneRanges,
    ) -> Option<[FactorReads<'a>; N]> {
        let count = ranges.count;
        if (0..count).any(|lane| ranges.of(lane).is_empty()) {
            return None;
        }
        machine.set_parameters(parameters.blocks);
        let mut indices_at = |round: i64| {
            let variable = machine.variable();
            each_lane!(lane => variable.int[lane] = (ranges.from[lane] + round).min(ranges.to[lane] - 1));
            machine.run_steps(pass, 0, count);
            let blocks = factors.map(|factor| machine.result(factor.index));
            let sure = blocks
                .iter()
                .all(|block| !block.any_doubt || !block.doubt[..count].contains(&true));
            sure.then(|| blocks.map(|block| block.int))
        };
        // An affine index that is in range at both ends is in range throughout.
        indices_at(ranges.longest())?;
        let first = indices_at(0)?;
        let second = indices_at(1)?;
        Some(std::array::from_fn(|side| {
            let Factor { slot, offset, .. } = factors[side];
            let mut step = [0; LANES];
            each_lane!(lane => step[lane] = second[side][lane].wrapping_sub(first[side][lane]));
            FactorReads {
                floats: pass.inputs.memory[slot][offset..].as_chunks().0,
                first: first[side],
                step,
            }
        }))
    }

    #[inline(always)]
    pub fn at(&self, lane: usize, round: usize) -> usize {
        (self.first[lane] + self.step[lane] * round as i64) as usize
    }

    /// Whether `lane` starts `gap` after the lane before it, and takes the same steps.
    fn follows(&self, lane: usize, gap: i64) -> bool {
        self.first[lane] == self.first[lane - 1] + gap && self.step[lane] == self.step[lane - 1]
    }
}

#[inline(always)]
pub(super) fn widen(raw: [u8; FLOAT]) -> f64 {
    f32::from_ne_bytes(raw).into()
}

impl Products {
    pub fn recognize(graph: &Graph, node: &Node, parameters: &[Id]) -> Option<Products> {
        let &Node::Reduce { combine, variable, range, body, .. } = node else { return None };
        if combine.op() != Op::Add {
            return None;
        }
        let (product, summed) = Summed::of(graph, body);
        let factor = |id: Id| Factor::of(graph, id, variable);
        let operands = graph.operands_if(product, Op::Multiply)?;
        let factors = [factor(operands[0])?, factor(operands[1])?];
        let indices =
            Tape::with_parameters(graph, &factors.map(|factor| factor.index), parameters, false);
        Some(Products { factors, indices, key: TotalsKey { range, product }, summed })
    }

    /// Computes the sums, with `machine` for the indices. It declines, and gives false, if the rows
    /// have different ranges or an index is in doubt.
    pub fn evaluate(
        &self,
        machine: &mut Machine,
        pass: &mut Pass,
        parameters: Parameters,
        ranges: &LaneRanges,
        totals: &mut Totals,
        out: &mut Block,
    ) -> bool {
        let count = ranges.count;
        let range = ranges.of(0);
        let rounds = (range.end - range.start) as usize;
        if rounds < 2 || (0..count).any(|lane| ranges.of(lane) != range) {
            return false;
        }
        if totals.key != Some(self.key) {
            let Some(reads) = FactorReads::of(self.factors, machine, pass, parameters, ranges)
            else {
                return false;
            };
            pass.memory.terms += (count * rounds) as u64;
            *totals = Totals { key: Some(self.key), ..Totals::default() };
            add_up(&reads, count, rounds, totals);
        }
        totals.write(self.summed, rounds, out);
        true
    }
}

/// Fills in the totals of `count` lanes, taking neighbouring lanes together where it can.
fn add_up([a, b]: &[FactorReads; 2], count: usize, rounds: usize, totals: &mut Totals) {
    let mut lane = 0;
    while lane < count {
        let run = |fixed: &FactorReads, moving: &FactorReads| {
            let goes_on = |&next: &usize| fixed.follows(next, 0) && moving.follows(next, 1);
            1 + (lane + 1..count).take_while(goes_on).count()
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
    fixed: &FactorReads,
    moving: &FactorReads,
    lanes: std::ops::Range<usize>,
    rounds: usize,
    totals: &mut Totals,
) {
    const UNROLL: usize = 4;
    let lane = lanes.start;
    let length = lanes.len();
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

/// One lane, with SIMD along its range if both factors are consecutive floats.
fn one_lane(a: &FactorReads, b: &FactorReads, lane: usize, rounds: usize, totals: &mut Totals) {
    const PARTS: usize = 16;
    let [mut signed, mut magnitudes, mut squares] = [[0.0; PARTS]; 3];
    let dense = if (a.step[lane], b.step[lane]) == (1, 1) { rounds - rounds % PARTS } else { 0 };
    let [xs, ys] =
        [a, b].map(|reads| reads.floats[reads.at(lane, 0)..][..dense].as_chunks::<PARTS>().0);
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
    totals.signed[lane] = sum_by_halves(signed);
    totals.magnitudes[lane] = sum_by_halves(magnitudes);
    totals.squares[lane] = sum_by_halves(squares);
}

/// The additions of each round do not wait for each other.
#[inline(always)]
fn sum_by_halves<const N: usize>(mut parts: [f64; N]) -> f64 {
    for half in (0..N.ilog2()).rev().map(|power| 1 << power) {
        for part in 0..half {
            parts[part] += parts[part + half];
        }
    }
    parts[0]
}
