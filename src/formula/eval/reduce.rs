//! Reductions on the fast path, with SIMD across the rows or, for few rows, along the range.
//!
//! A reduction's operands are the two ends of its range, and then the parameters of its body.

use super::inputs::Inputs;
use super::machine::Machine;
use super::products::Totals;
use super::step::{apply, select};
use super::tape::{ReductionBody, Step};
use crate::formula::graph::Node;
use crate::reference::{Call, Function};
use crate::value::{Block, LANES, Number, any_lane, each_lane};

/// Longer ranges are left to the exact path, which refuses them.
const MAX_TERMS: i64 = 1 << 32;
/// A range that starts within this distance of zero keeps its variable within an `i64`.
const MAX_START: u128 = 1 << 62;
/// What joining the lanes of a block costs, in runs of a small body.
const JOIN_COST: i64 = 8;

/// The state of one reduction of a tape, for one thread.
pub(super) struct Reducer<'a> {
    body: &'a ReductionBody,
    machine: Machine<'a>,
    /// For the indices of a fused sum of products.
    indices: Option<Machine<'a>>,
    total: Box<Block>,
    /// Scratch space.
    combined: Box<Block>,
    spare: Box<Block>,
    /// 1 in the lanes that have a term in this round.
    active: Box<Block>,
    /// The operands for which lane 0 of `total` holds the result.
    remembered: Vec<OperandKey>,
}

/// How terms are combined.
struct Fold {
    combine: &'static Function,
    identity: Number,
    real: bool,
    precise: bool,
}

/// Bits that are equal in two lanes only if an operand is the same in both. They do not tell
/// integers of more than 64 bits apart.
type OperandKey = [u64; 4];

fn operand_keys<'a>(
    call: &'a Call,
    real_parameters: &'a [bool],
    lane: usize,
) -> impl Iterator<Item = OperandKey> + 'a {
    let reals = [false, false].iter().chain(real_parameters);
    call.args.iter().zip(reals).map(move |(block, &real)| {
        let doubt = u64::from(block.doubt[lane]);
        if real {
            let ball = block.ball(lane);
            [ball.mid.to_bits(), ball.low.to_bits(), ball.radius.to_bits(), doubt]
        } else {
            [block.int[lane] as u64, 0, 0, doubt]
        }
    })
}

fn has_exact_keys(call: &Call) -> bool {
    call.args.iter().all(|operand| operand.big.is_empty())
}

/// The number of terms in each lane. A lane whose range is of no use gets none, and a doubt in `out`.
fn range_lengths(call: &Call, out: &mut Block) -> [i64; LANES] {
    let (from, to) = (call.args[0], call.args[1]);
    let mut lengths = [0; LANES];
    for (lane, length) in lengths.iter_mut().enumerate().take(call.count) {
        let terms = to.integer(lane).saturating_sub(from.integer(lane));
        let is_far = from.integer(lane).unsigned_abs() > MAX_START;
        if from.doubt[lane] || to.doubt[lane] || is_far || terms > i128::from(MAX_TERMS) {
            out.set_doubt(lane);
        } else if terms > 0 {
            *length = terms.as_i64();
        }
    }
    lengths
}

impl<'a> Reducer<'a> {
    pub fn new(body: &'a ReductionBody) -> Reducer<'a> {
        Reducer {
            body,
            machine: Machine::new(&body.tape),
            indices: body.products.as_ref().map(|products| Machine::new(&products.indices)),
            total: Box::default(),
            combined: Box::default(),
            spare: Box::default(),
            active: Box::default(),
            remembered: Vec::new(),
        }
    }

    /// Computes the reduction `step` in whichever of three ways is the cheapest for these rows.
    pub fn run(
        &mut self,
        step: &Step,
        call: &Call,
        inputs: Inputs,
        totals: &mut Option<Box<Totals>>,
        out: &mut Block,
    ) {
        let Node::Reduce { combine, identity, .. } = step.node else {
            unreachable!("only a reduction has a reducer")
        };
        out.reset();
        let lengths = range_lengths(call, out);
        let distinct = self.distinct_lanes(call);
        if let (Some(products), Some(indices)) = (&self.body.products, &mut self.indices)
            && !out.any_doubt
            && distinct.len() > 1
            && products.evaluate(indices, call, inputs, totals.get_or_insert_default(), out)
        {
            return;
        }
        let fold = Fold { combine, identity, real: step.real, precise: call.precise };
        let longest = lengths.into_iter().max().unwrap_or(0);
        let cost_along_ranges: i64 =
            distinct.iter().map(|&lane| lengths[lane] / LANES as i64 + JOIN_COST).sum();
        if cost_along_ranges < longest {
            for (position, &lane) in distinct.iter().enumerate() {
                self.along_range_unless_remembered(&fold, call, lane, lengths[lane], inputs);
                let next = distinct.get(position + 1).copied().unwrap_or(call.count);
                for same in lane..next {
                    if !out.doubt[same] {
                        out.copy_lane(same, &self.total, 0, step.real);
                    }
                }
            }
        } else {
            self.remembered.clear();
            self.across_rows(&fold, call, &lengths, longest, inputs);
            self.total.inherit_doubts(out);
            out.clone_from(&self.total);
        }
    }

    /// The lanes whose operands differ from those of the lane before.
    fn distinct_lanes(&self, call: &Call) -> Vec<usize> {
        let comparable = has_exact_keys(call);
        let keys = |lane: usize| operand_keys(call, &self.body.real_parameters, lane);
        let repeats = |lane: usize| lane > 0 && comparable && keys(lane).eq(keys(lane - 1));
        (0..call.count).filter(|&lane| !repeats(lane)).collect()
    }

    /// Adds the body's value to the total; if `partial`, only in the active lanes.
    fn accumulate(&mut self, fold: &Fold, count: usize, partial: bool) {
        let args = [&*self.total, self.machine.first_result()];
        let call = Call { args: &args, count, precise: fold.precise };
        apply(fold.combine, &call, &mut self.combined);
        if partial {
            select([&self.active, &self.combined, &self.total], fold.real, &mut self.spare);
            std::mem::swap(&mut self.combined, &mut self.spare);
        }
        std::mem::swap(&mut self.total, &mut self.combined);
    }

    /// Each lane is a row, and each round adds one term to all of them.
    fn across_rows(
        &mut self,
        fold: &Fold,
        call: &Call,
        lengths: &[i64; LANES],
        longest: i64,
        inputs: Inputs,
    ) {
        self.machine.set_parameters(&call.args[2..]);
        self.total.splat(fold.identity);
        let from = call.args[0];
        let count = call.count;
        for round in 0..longest {
            let variable = self.machine.variable();
            let active = &mut *self.active;
            let partial = any_lane!(lane => {
                variable.int[lane] = from.int[lane].wrapping_add(round);
                active.int[lane] = i64::from(round < lengths[lane]);
                (round >= lengths[lane]) & (lane < count)
            });
            self.machine.run(inputs, 0, count);
            self.accumulate(fold, count, partial);
        }
    }

    /// The rows that share a result often span many blocks, so the last result is kept.
    fn along_range_unless_remembered(
        &mut self,
        fold: &Fold,
        call: &Call,
        row: usize,
        length: i64,
        inputs: Inputs,
    ) {
        let comparable = has_exact_keys(call);
        let keys: Vec<_> = operand_keys(call, &self.body.real_parameters, row).collect();
        if !comparable || keys != self.remembered {
            self.along_range(fold, call, row, length, inputs);
            self.remembered = if comparable { keys } else { Vec::new() };
        }
    }

    /// Each lane is a term of the one row `row`. The result is left in lane 0 of the total.
    fn along_range(&mut self, fold: &Fold, call: &Call, row: usize, length: i64, inputs: Inputs) {
        let parameters = call.args[2..].iter().zip(&self.body.real_parameters);
        for (register, (parameter, &real)) in self.machine.parameters().iter_mut().zip(parameters) {
            register.reset();
            register.copy_lane(0, parameter, row, real);
            register.spread_first(real);
        }
        self.total.splat(fold.identity);
        let from = call.args[0].int[row];
        for start in (0..length).step_by(LANES) {
            let variable = self.machine.variable();
            let active = &mut *self.active;
            each_lane!(lane => {
                variable.int[lane] = from + start + lane as i64;
                active.int[lane] = i64::from(start + (lane as i64) < length);
            });
            let count = LANES.min((length - start) as usize);
            self.machine.run(inputs, 0, count);
            self.accumulate(fold, count, count < LANES);
        }
        self.join_lanes(fold);
    }

    /// Combines all lanes of the total into lane 0, by halves.
    fn join_lanes(&mut self, fold: &Fold) {
        for half in (0..LANES.ilog2()).rev().map(|power| 1 << power) {
            self.spare.reset();
            for lane in 0..half {
                self.spare.copy_lane(lane, &self.total, half + lane, fold.real);
            }
            let call =
                Call { args: &[&self.total, &self.spare], count: half, precise: fold.precise };
            apply(fold.combine, &call, &mut self.combined);
            std::mem::swap(&mut self.total, &mut self.combined);
        }
    }
}
