//! A `fold` on the fast path, with SIMD across the rows: each round takes one step in every lane.
//!
//! A fold's operands are the two ends of its range, the start of each part of its state, and then
//! the parameters of its steps.

use super::machine::{Machine, Pass};
use super::ranges::LaneRanges;
use super::step::select;
use super::tape::{Tape, parameters_of};
use crate::formula::fold::FoldLoop;
use crate::formula::graph::{Graph, Id};
use crate::reference::Call;
use crate::value::{Block, any_lane};
use std::collections::BTreeSet;

/// What a fold repeats.
pub(super) struct FoldBody {
    /// Its parameters are the parts of the state, and then those of the steps.
    tape: Tape,
    /// The step of each part, and whether it is a real.
    steps: Vec<(Id, bool)>,
}

/// The values that the steps need and that are the same in every round.
fn invariants(graph: &Graph, fold: &FoldLoop) -> Vec<Id> {
    let of_steps =
        fold.parts.iter().flat_map(|part| parameters_of(graph, part.step, fold.variable));
    Vec::from_iter(BTreeSet::from_iter(of_steps))
}

pub(super) fn fold_operands(graph: &Graph, fold: &FoldLoop) -> Vec<Id> {
    [fold.entry_values(), invariants(graph, fold)].concat()
}

impl FoldBody {
    pub fn new(graph: &Graph, fold: &FoldLoop) -> FoldBody {
        let states = fold.parts.iter().map(|part| part.state);
        let parameters: Vec<Id> = states.chain(invariants(graph, fold)).collect();
        FoldBody {
            // Each step may magnify what the earlier ones lost, so functions take their precise forms.
            tape: Tape::with_parameters(graph, &fold.steps(), &parameters, true),
            steps: fold.parts.iter().map(|part| (part.step, graph.is_real(part.step))).collect(),
        }
    }
}

/// The registers of one fold of a tape, for one thread.
pub(super) struct Folder<'a> {
    body: &'a FoldBody,
    machine: Machine<'a>,
    /// The state after this round. A step may be another part as it was, so all change at once.
    next: Vec<Block>,
    /// 1 in the lanes that take a step in this round.
    active: Box<Block>,
}

impl<'a> Folder<'a> {
    pub fn new(body: &'a FoldBody) -> Folder<'a> {
        let next = vec![Block::default(); body.steps.len()];
        Folder { body, machine: Machine::new(&body.tape), next, active: Box::default() }
    }

    pub fn run(&mut self, pass: &mut Pass, call: &Call, out: &mut Block) {
        out.reset();
        let ranges = LaneRanges::new([call.args[0], call.args[1]], call.count, out);
        self.machine.set_parameters(&call.args[2..]);
        for round in 0..ranges.longest() {
            self.step(pass, &ranges, round);
        }
        let result = &mut self.machine.parameters()[0];
        result.inherit_doubts(out);
        out.clone_from(result);
    }

    fn step(&mut self, pass: &mut Pass, ranges: &LaneRanges, round: i64) {
        let count = ranges.count;
        let variable = self.machine.variable();
        let active = &mut *self.active;
        let is_partial = any_lane!(lane => {
            variable.int[lane] = ranges.from[lane] + round;
            active.int[lane] = i64::from(variable.int[lane] < ranges.to[lane]);
            (active.int[lane] == 0) & (lane < count)
        });
        pass.memory.terms += count as u64;
        self.machine.run_steps(pass, 0, count);
        for (part, (&(step, real), next)) in self.body.steps.iter().zip(&mut self.next).enumerate()
        {
            let stepped = self.machine.result(step);
            if is_partial {
                select([active, stepped, self.machine.parameter(part)], real, next);
            } else {
                next.clone_from(stepped);
            }
        }
        self.machine.parameters()[..self.next.len()].swap_with_slice(&mut self.next);
    }
}
