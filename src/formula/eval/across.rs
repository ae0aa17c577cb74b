//! Runs the body of a reduction with SIMD across the rows: each round adds one term to every lane.

use super::combine::Combiner;
use super::lane::Parameters;
use super::machine::{Machine, Pass};
use super::ranges::LaneRanges;
use super::step::select;
use super::tape::ReductionBody;
use crate::value::{Block, any_lane};

pub(super) struct AcrossRows<'a> {
    combiner: Combiner,
    machine: Machine<'a>,
    total: Box<Block>,
    /// Scratch space.
    combined: Box<Block>,
    spare: Box<Block>,
    /// 1 in the lanes that have a term in this round.
    active: Box<Block>,
}

impl<'a> AcrossRows<'a> {
    pub fn new(body: &'a ReductionBody, combiner: Combiner) -> AcrossRows<'a> {
        AcrossRows {
            combiner,
            machine: Machine::new(&body.tape),
            total: Box::default(),
            combined: Box::default(),
            spare: Box::default(),
            active: Box::default(),
        }
    }

    pub fn run(&mut self, pass: &mut Pass, parameters: Parameters, ranges: &LaneRanges) -> &Block {
        self.machine.set_parameters(parameters.blocks);
        self.combiner.identity.spread(&mut self.total);
        let count = ranges.count;
        for round in 0..ranges.longest() {
            let variable = self.machine.variable();
            let active = &mut *self.active;
            let is_partial = any_lane!(lane => {
                variable.int[lane] = ranges.from[lane] + round;
                active.int[lane] = i64::from(variable.int[lane] < ranges.to[lane]);
                (active.int[lane] == 0) & (lane < count)
            });
            pass.memory.terms += count as u64;
            self.machine.run_steps(pass, 0, count);
            let args = [&*self.total, self.machine.first_result()];
            self.combiner.apply(args, count, &mut self.combined);
            if is_partial {
                let choices = [&*self.active, &self.combined, &self.total];
                select(choices, self.combiner.real, &mut self.spare);
                std::mem::swap(&mut self.combined, &mut self.spare);
            }
            std::mem::swap(&mut self.total, &mut self.combined);
        }
        &self.total
    }
}
