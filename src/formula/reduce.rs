//! Reductions on the fast path, with SIMD across the rows or, for few rows, along the range.

use super::exact::Inputs;
use super::graph::Node;
use super::machine::{Machine, apply, select};
use super::products::Totals;
use super::tape::{Body, Step};
use crate::reference::{Call, Function};
use crate::value::{Block, LANES, Number};
use crate::{any_lane, each_lane};

/// Longer ranges are left to the exact path, which refuses them.
const MAX_TERMS: i64 = 1 << 32;
/// What joining the lanes of a block costs, in runs of a small body.
const JOIN_COST: i64 = 8;

pub(super) struct Reducer<'a> {
    body: &'a Body,
    machine: Machine<'a>,
    indices: Option<Machine<'a>>,
    total: Box<Block>,
    combined: Box<Block>,
    spare: Box<Block>,
    active: Box<Block>,
    /// The operands for which lane 0 of `total` holds the result.
    remembered: Vec<[u64; 4]>,
}

fn operand_keys<'a>(
    call: &'a Call,
    reals: &'a [bool],
    lane: usize,
) -> impl Iterator<Item = [u64; 4]> + 'a {
    call.args.iter().zip([false, false].iter().chain(reals)).map(move |(block, &real)| {
        let (ball, doubt) = (block.ball(lane), u64::from(block.doubt[lane]));
        match real {
            true => [ball.mid.to_bits(), ball.low.to_bits(), ball.radius.to_bits(), doubt],
            false => [block.int[lane] as u64, 0, 0, doubt],
        }
    })
}

impl<'a> Reducer<'a> {
    pub fn new(body: &'a Body) -> Reducer<'a> {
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

    pub fn run(
        &mut self,
        step: &Step,
        call: &Call,
        inputs: Inputs,
        totals: &mut Option<Box<Totals>>,
        out: &mut Block,
    ) {
        let Node::Reduce { combine, identity, .. } = step.node else { return };
        let (from, to, count) = (call.args[0], call.args[1], call.count);
        out.reset();
        let mut lengths = [0; LANES];
        for (lane, length) in lengths.iter_mut().enumerate().take(count) {
            let terms = to.integer(lane).saturating_sub(from.integer(lane));
            let far = from.integer(lane).unsigned_abs() > 1 << 62;
            if from.doubt[lane] || to.doubt[lane] || far || terms > i128::from(MAX_TERMS) {
                out.set_doubt(lane);
            } else if terms > 0 {
                *length = terms.as_i64();
            }
        }
        let reals = &self.body.real_parameters;
        let comparable = call.args.iter().all(|operand| operand.big.is_empty());
        let repeats = |lane: usize| {
            lane > 0
                && comparable
                && operand_keys(call, reals, lane).eq(operand_keys(call, reals, lane - 1))
        };
        let distinct: Vec<usize> = (0..count).filter(|&lane| !repeats(lane)).collect();
        if let (Some(products), Some(indices)) = (&self.body.products, &mut self.indices)
            && !out.any_doubt
            && distinct.len() > 1
            && products.evaluate(indices, call, inputs, totals.get_or_insert_default(), out)
        {
            return;
        }
        let longest = lengths.into_iter().max().unwrap_or(0);
        let along: i64 =
            distinct.iter().map(|&lane| lengths[lane] / LANES as i64 + JOIN_COST).sum();
        let fold = Fold { combine, identity, real: step.real, precise: call.precise };
        if along < longest {
            for (position, &lane) in distinct.iter().enumerate() {
                let keys: Vec<_> = operand_keys(call, reals, lane).collect();
                if !comparable || keys != self.remembered {
                    self.along_range(&fold, call, lane, lengths[lane], inputs);
                    self.remembered = if comparable { keys } else { Vec::new() };
                }
                for same in lane..distinct.get(position + 1).copied().unwrap_or(count) {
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

    /// Adds the body's value to the total; if `partial`, only in the active lanes.
    fn accumulate(&mut self, fold: &Fold, count: usize, partial: bool) {
        let args = [&*self.total, self.machine.first_result()];
        apply(
            fold.combine,
            &Call { args: &args, count, precise: fold.precise },
            &mut self.combined,
        );
        if partial {
            select([&self.active, &self.combined, &self.total], fold.real, &mut self.spare);
            std::mem::swap(&mut self.combined, &mut self.spare);
        }
        std::mem::swap(&mut self.total, &mut self.combined);
    }

    fn across_rows(
        &mut self,
        fold: &Fold,
        call: &Call,
        lengths: &[i64; LANES],
        longest: i64,
        inputs: Inputs,
    ) {
        for (register, parameter) in self.machine.registers[1..].iter_mut().zip(&call.args[2..]) {
            register.clone_from(parameter);
        }
        self.total.splat(fold.identity);
        let (from, count) = (call.args[0], call.count);
        for round in 0..longest {
            let (variable, active) = (&mut self.machine.registers[0], &mut *self.active);
            let partial = any_lane!(lane => {
                variable.int[lane] = from.int[lane].wrapping_add(round);
                active.int[lane] = i64::from(round < lengths[lane]);
                (round >= lengths[lane]) & (lane < count)
            });
            self.machine.run(inputs, 0, count);
            self.accumulate(fold, count, partial);
        }
    }

    /// Leaves the result for one row in lane 0 of the total.
    fn along_range(&mut self, fold: &Fold, call: &Call, row: usize, length: i64, inputs: Inputs) {
        let parameters = call.args[2..].iter().zip(&self.body.real_parameters);
        for (register, (parameter, &real)) in self.machine.registers[1..].iter_mut().zip(parameters)
        {
            register.reset();
            register.copy_lane(0, parameter, row, real);
            register.spread_first(real);
        }
        self.total.splat(fold.identity);
        let from = call.args[0].int[row];
        for start in (0..length).step_by(LANES) {
            let (variable, active) = (&mut self.machine.registers[0], &mut *self.active);
            each_lane!(lane => {
                variable.int[lane] = from + start + lane as i64;
                active.int[lane] = i64::from(start + (lane as i64) < length);
            });
            let count = LANES.min((length - start) as usize);
            self.machine.run(inputs, 0, count);
            self.accumulate(fold, count, count < LANES);
        }
        for half in (0..LANES.ilog2()).rev().map(|power| 1 << power) {
            self.spare.reset();
            (0..half)
                .for_each(|lane| self.spare.copy_lane(lane, &self.total, half + lane, fold.real));
            let call =
                Call { args: &[&self.total, &self.spare], count: half, precise: fold.precise };
            apply(fold.combine, &call, &mut self.combined);
            std::mem::swap(&mut self.total, &mut self.combined);
        }
    }
}

struct Fold {
    combine: &'static Function,
    identity: Number,
    real: bool,
    precise: bool,
}
