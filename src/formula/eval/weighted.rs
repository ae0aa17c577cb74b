//! A fused loop for `sum(k in .., w(k) * v[k][column])`, where neighbouring rows share the weights
//! `w`: the second half of attention.
//!
//! The weights are computed once for those rows, with SIMD along the range. The sums of the
//! magnitudes and of the squares, which a derived tolerance needs, have the same form.

use super::coordinates::repeat_across_rows;
use super::lane::Parameters;
use super::machine::{Machine, Pass};
use super::products::{Factor, FactorReads, Summed, widen};
use super::ranges::LaneRanges;
use super::tape::{Tape, parameters_of};
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::Op;
use crate::value::simd::vectorized;
use crate::value::{Ball, Block, LANES, any_lane, power_of_two};
use std::ops::Range;

/// The lanes that one pass over the weights serves.
const TILE: usize = 16;
/// With fewer rows to a set of weights, on average, the loop does not pay.
const LEAST_SHARING: usize = 4;
/// Added to the error of each weight that is not zero. A float's square is zero or at least 2^-298,
/// so this keeps the term's error above all that underflow can lose.
const LEAST_ERROR: f64 = power_of_two(-700);

pub(super) struct Weighted {
    /// Computes the weights, from those of the reduction's parameters that are at `positions`.
    pub weights: Tape,
    positions: Vec<usize>,
    value: Factor,
    index: Tape,
    of_weight: Summed,
    of_value: Summed,
}

pub(super) struct WeightedMachines<'a> {
    weights: Machine<'a>,
    index: Machine<'a>,
}

impl<'a> WeightedMachines<'a> {
    pub fn new(weighted: &'a Weighted) -> WeightedMachines<'a> {
        WeightedMachines {
            weights: Machine::new(&weighted.weights),
            index: Machine::new(&weighted.index),
        }
    }
}

/// For each term of one block of the range: its weight, and what its error is for each unit of the value.
struct WeightBlock {
    weights: [f64; LANES],
    errors: [f64; LANES],
    /// The positions of these terms in the range.
    rounds: Range<usize>,
}

/// By lane.
struct WeightedSums {
    sums: [f64; LANES],
    errors: [f64; LANES],
}

impl Weighted {
    pub fn recognize(graph: &Graph, node: &Node, parameters: &[Id]) -> Option<Weighted> {
        let &Node::Reduce { combine, variable, body, .. } = node else { return None };
        if combine.op() != Op::Add || !graph.is_real(body) {
            return None;
        }
        let (product, summed) = Summed::of(graph, body);
        let &[left, right] = graph.operands_if(product, Op::Multiply)? else { return None };
        [(left, right), (right, left)].into_iter().find_map(|(weight, value)| {
            let (load, of_value) = match graph.operands_if(value, Op::Abs) {
                Some(&[load]) if summed == Summed::Itself => (load, Summed::Magnitude),
                _ => (value, summed),
            };
            let value = Factor::of(graph, load, variable)?;
            if !graph.varies_with(weight, variable) || !repeat_across_rows(graph, &[weight]) {
                return None;
            }
            let own = parameters_of(graph, weight, variable);
            let position = |id: &Id| parameters.iter().position(|parameter| parameter == id);
            Some(Weighted {
                weights: Tape::with_parameters(graph, &[weight], &own, false),
                positions: own.iter().map(position).collect::<Option<_>>()?,
                value,
                index: Tape::with_parameters(graph, &[value.index], parameters, false),
                of_weight: summed,
                of_value,
            })
        })
    }

    /// It declines, and gives false, if too few rows share their weights, if anything is in doubt,
    /// or if a sum is not finite.
    pub fn evaluate(
        &self,
        machines: &mut WeightedMachines,
        pass: &mut Pass,
        parameters: Parameters,
        ranges: &LaneRanges,
        out: &mut Block,
    ) -> bool {
        let blocks: Vec<&Block> = self.positions.iter().map(|&at| parameters.blocks[at]).collect();
        let reals: Vec<bool> = self.positions.iter().map(|&at| parameters.reals[at]).collect();
        let own = Parameters { blocks: &blocks, reals: &reals };
        let Some([reads]) =
            FactorReads::of([self.value], &mut machines.index, pass, parameters, ranges)
        else {
            return false;
        };
        let changes = own.changes();
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (lane, &change) in changes[..ranges.count].iter().enumerate() {
            match runs.last_mut() {
                Some(run)
                    if change == 0
                        && ranges.of(lane) == ranges.of(run.start)
                        && reads.step[lane] == reads.step[run.start]
                        && reads.first[lane] == reads.first[lane - 1] + 1 =>
                {
                    run.end += 1;
                }
                _ => runs.push(lane..lane + 1),
            }
        }
        if runs.len() * LEAST_SHARING > ranges.count {
            return false;
        }
        let mut totals = WeightedSums { sums: [0.0; LANES], errors: [0.0; LANES] };
        for run in runs {
            own.spread_into(run.start, machines.weights.parameters());
            let range = ranges.of(run.start);
            let length = (range.end - range.start) as usize;
            for done in (0..length).step_by(LANES) {
                let rounds = done..length.min(done + LANES);
                machines.weights.run_terms(pass, range.start + done as i64, 1, rounds.len());
                let weights = machines.weights.first_result();
                let Some(block) = self.weight_block(weights, rounds, length) else { return false };
                match self.of_value {
                    Summed::Itself => add_terms(&block, &reads, &run, &mut totals, |v| v),
                    Summed::Magnitude => add_terms(&block, &reads, &run, &mut totals, f64::abs),
                    Summed::Square => add_terms(&block, &reads, &run, &mut totals, |v| v * v),
                }
            }
        }
        if any_lane!(lane => !(totals.sums[lane] + totals.errors[lane]).is_finite()) {
            return false;
        }
        out.fill_balls(
            #[inline(always)]
            |lane| Ball::around(totals.sums[lane], totals.errors[lane]),
        );
        true
    }

    /// `length` is the number of terms in the whole sum.
    fn weight_block(
        &self,
        weights: &Block,
        rounds: Range<usize>,
        length: usize,
    ) -> Option<WeightBlock> {
        let count = rounds.len();
        if weights.any_doubt && weights.doubt[..count].contains(&true) {
            return None;
        }
        // Each of n fused additions loses at most half an epsilon of Σ|t|. This is twice that, which
        // covers the terms of second order and the rounding of the errors' own sum.
        let of_adding = length as f64 * f64::EPSILON;
        let mut block = WeightBlock { weights: [0.0; LANES], errors: [0.0; LANES], rounds };
        let summed = self.of_weight;
        let any_unsound = any_lane!(lane => {
            let weight = weights.ball(lane);
            let weight = match summed {
                Summed::Itself => weight,
                Summed::Magnitude => weight.abs(),
                Summed::Square => weight.times(weight),
            };
            let is_zero = weight.is_exact() & (weight.mid == 0.0);
            let error = weight.spread() + weight.mid.abs() * of_adding + LEAST_ERROR;
            block.weights[lane] = weight.mid;
            block.errors[lane] = if is_zero { 0.0 } else { error };
            !error.is_finite() & (lane < count)
        });
        (!any_unsound).then_some(block)
    }
}

/// Adds one block of terms to a run of lanes whose values are neighbours. A float's square is exact
/// in a double, so `shape` never rounds.
#[inline(always)]
fn add_terms(
    block: &WeightBlock,
    reads: &FactorReads,
    run: &Range<usize>,
    totals: &mut WeightedSums,
    shape: impl Fn(f64) -> f64 + Copy,
) {
    let tiled = run.end - run.len() % TILE;
    for lane in (run.start..tiled).step_by(TILE) {
        add_tile::<TILE>(block, reads, lane, totals, shape);
    }
    for lane in tiled..run.end {
        add_tile::<1>(block, reads, lane, totals, shape);
    }
}

#[inline(always)]
fn add_tile<const WIDTH: usize>(
    block: &WeightBlock,
    reads: &FactorReads,
    first: usize,
    totals: &mut WeightedSums,
    shape: impl Fn(f64) -> f64,
) {
    vectorized(
        #[inline(always)]
        || {
            let mut sums = [0.0; WIDTH];
            let mut errors = [0.0; WIDTH];
            let terms = block.weights.iter().zip(&block.errors);
            for (round, (weight, error)) in block.rounds.clone().zip(terms) {
                let values = &reads.floats[reads.at(first, round)..][..WIDTH];
                for lane in 0..WIDTH {
                    let value = shape(widen(values[lane]));
                    sums[lane] = weight.mul_add(value, sums[lane]);
                    errors[lane] = error.mul_add(value.abs(), errors[lane]);
                }
            }
            for lane in 0..WIDTH {
                totals.sums[first + lane] += sums[lane];
                totals.errors[first + lane] += errors[lane];
            }
        },
    );
}
