//! Runs a tape on a block of rows, and settles on the exact path the lanes that it leaves in doubt.

use super::exact::{Exact, rounding_radius};
use super::inputs::Inputs;
use super::machine::Machine;
use super::tape::Tape;
use crate::formula::graph::{Graph, Id};
use crate::reference::{Enclosed, Enclosure};
use crate::value::{
    Ball, Block, LANES, Number, Rounding, SLACK, Scalar, Wide, any_lane, each_lane, with_rounding,
};

/// A formula has no value in some row. Faults are ordered by their rows.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowFault {
    pub row: usize,
    /// Worded to follow "the formula ".
    pub message: String,
}

/// Both paths for one thread. The graph and the tape can be shared by all threads.
///
/// After [`Evaluator::run`], each question about a root of the tape gets its answer from the fast
/// path in the lanes where that path's error bound proves it, and from the exact path in the rest.
pub struct Evaluator<'a> {
    graph: &'a Graph,
    pub fast: Machine<'a>,
    pub exact: Exact<'a>,
    first_row: usize,
    count: usize,
}

impl<'a> Evaluator<'a> {
    /// On the exact path, the reductions of one row may have `step_limit` terms in all.
    pub fn new(graph: &'a Graph, tape: &'a Tape, step_limit: u64) -> Evaluator<'a> {
        Evaluator {
            graph,
            fast: Machine::new(tape),
            exact: Exact::new(graph, step_limit),
            first_row: 0,
            count: 0,
        }
    }

    /// Evaluates `count` rows, at most a block, on the fast path. Buffers must not change between runs.
    pub fn run(&mut self, inputs: Inputs, first_row: usize, count: usize) {
        self.fast.run(inputs, first_row, count);
        self.first_row = first_row;
        self.count = count;
    }

    /// The row in lane 0 of the last run.
    #[inline]
    pub fn first_row(&self) -> usize {
        self.first_row
    }

    /// How many rows the last run had.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// What the fast path alone made of a root.
    #[inline]
    pub fn result(&self, root: Id) -> &Block {
        self.fast.result(root)
    }

    /// The exact path at `row`, with no input flushed.
    pub fn exact_at(&mut self, row: usize) -> &mut Exact<'a> {
        self.exact.seek(row, &[]);
        &mut self.exact
    }

    /// Replaces the value of each `doubtful` lane with the one that `exactly` finds in its row.
    pub fn settle<T>(
        &mut self,
        values: &mut [T],
        doubtful: &[bool; LANES],
        mut exactly: impl FnMut(&mut Exact<'a>) -> Result<T, String>,
    ) -> Result<(), RowFault> {
        for lane in 0..self.count {
            if doubtful[lane] {
                let row = self.first_row + lane;
                values[lane] =
                    exactly(self.exact_at(row)).map_err(|message| RowFault { row, message })?;
            }
        }
        Ok(())
    }

    /// 1 in each lane where a condition holds, and 0 in the others and past the last row.
    pub fn truths(&mut self, root: Id, inputs: Inputs) -> Result<[u64; LANES], RowFault> {
        self.truths_by(root, |exact| exact.value(root, inputs).map(Number::is_true))
    }

    /// As [`Evaluator::truths`], but the condition is false in a row where it has no value.
    pub fn truths_or_false(&mut self, root: Id, inputs: Inputs) -> [u64; LANES] {
        self.truths_by(root, |exact| Ok(exact.value(root, inputs).is_ok_and(Number::is_true)))
            .expect("every fault became a false")
    }

    fn truths_by(
        &mut self,
        root: Id,
        holds: impl Fn(&mut Exact) -> Result<bool, String>,
    ) -> Result<[u64; LANES], RowFault> {
        let block = self.fast.result(root);
        let count = self.count;
        let mut truths = [0; LANES];
        each_lane!(lane => truths[lane] = u64::from((block.int[lane] != 0) & (lane < count)));
        if block.any_doubt {
            let doubtful = block.doubt;
            self.settle(&mut truths, &doubtful, |exact| holds(exact).map(u64::from))?;
        }
        Ok(truths)
    }

    /// The bits that a root has in each row once it is stored as `scalar`. The root must be a real
    /// if the type is a floating one, and an integer if not. Of an integer, only the low bits count.
    pub fn stored(
        &mut self,
        root: Id,
        inputs: Inputs,
        scalar: Scalar,
        rounding: Rounding,
    ) -> Result<[u64; LANES], RowFault> {
        let block = self.fast.result(root);
        let mut bits = block.int.map(|n| n as u64);
        let mut doubtful = block.doubt;
        let any_doubt = match scalar.format() {
            None => block.any_doubt,
            Some(format) => with_rounding!(format, rounding, F, mode => any_lane!(lane => {
                let (rounded, certain) = block.ball(lane).round(F, mode!());
                bits[lane] = F.encode(rounded);
                // Which NaN an operation makes depends on the processor.
                doubtful[lane] |= !certain | rounded.is_nan();
                doubtful[lane]
            })),
        };
        if any_doubt {
            self.settle(&mut bits, &doubtful, |exact| {
                exact.stored(root, inputs, scalar, rounding)
            })?;
        }
        Ok(bits)
    }

    /// Hands the fast path's values of `reductions`, which must be roots, to
    /// [`Attempt::Assisted`](super::Attempt::Assisted): the exact path would take far longer over
    /// them. False if there are none, or if `row` was not in the last run.
    pub fn assist(&mut self, row: usize, reductions: &[Id]) -> bool {
        let was_run = (self.first_row..self.first_row + self.count).contains(&row);
        if !was_run || reductions.is_empty() {
            return false;
        }
        let lane = row - self.first_row;
        let known = reductions.iter().filter_map(|&id| {
            Some((id, enclosed(self.fast.result(id), lane, self.graph.is_real(id))?))
        });
        self.exact.assist(known);
        true
    }
}

/// A lane of the fast path as a value of the exact path, unless it is in doubt.
fn enclosed(block: &Block, lane: usize, is_real: bool) -> Option<Enclosed<Wide>> {
    if block.doubt[lane] {
        return None;
    }
    if !is_real {
        return Some(Enclosed::Int(block.integer(lane)));
    }
    enclosed_ball(block.ball(lane)).map(Enclosed::Real)
}

/// `None` if the ball says nothing.
pub(in crate::formula) fn enclosed_ball(ball: Ball) -> Option<Enclosure<Wide>> {
    if !ball.is_sound() {
        return None;
    }
    // The ball's two doubles may be too far apart for their sum to fit in 128 bits.
    let mid = Ball { radius: 0.0, ..ball }.to_wide()?;
    let rounding = if mid.may_be_rounded() { rounding_radius(mid) } else { Wide::ZERO };
    let radius = Wide::from(ball.radius * SLACK) + rounding;
    Some(Enclosure::around(mid, Some(radius)))
}
