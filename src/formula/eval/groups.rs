//! Computes what is the same in a group of consecutive rows, such as the mean of a matrix's row and
//! its error bound, once for the group.
//!
//! Those nodes get a tape of their own, in which each lane is a group.

use super::coordinates::{Coordinate, reads_row_itself};
use super::lane::LaneValue;
use super::machine::{Machine, Pass};
use super::tape::{Tape, step_operands};
use crate::formula::graph::{Graph, Id, Node};
use crate::value::{Block, LANES, each_lane};
use std::collections::HashMap;
use std::ops::Range;

/// Shorter groups would cost more to copy out than to compute in each row.
const LEAST_PERIOD: u64 = 8;
/// Each step of a tape costs as much for one lane as for all, so groups are computed ahead of their
/// rows. Those rows may fall to another thread, and these two limit the waste.
const GROUPS_AHEAD: u64 = 16;
const ROWS_AHEAD: u64 = 1 << 16;
/// The period of a node that never changes. It is a multiple of every period.
const NEVER: u64 = 0;

pub(super) struct GroupTape {
    pub tape: Tape,
    /// The rows of one group.
    period: u64,
    /// How many rows there are at most.
    rows: u64,
    /// How many of the tape's parameters there are. Each is the number of a group's first row.
    row_nodes: usize,
    /// The nodes that the main tape takes as its parameters, and whether each is a real.
    pub results: Vec<(Id, bool)>,
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// For each node that `roots` need, a number at whose multiples alone it may change.
fn periods(graph: &Graph, roots: &[Id]) -> HashMap<Id, u64> {
    let mut periods = HashMap::new();
    for id in graph.ids_needed_by(roots) {
        let period = match Coordinate::of(graph, id) {
            Some(coordinate) => coordinate.period,
            None if reads_row_itself(graph, id) => 1,
            None => graph[id].operands().iter().map(|id| periods[id]).fold(NEVER, common_divisor),
        };
        periods.insert(id, period);
    }
    periods
}

impl GroupTape {
    /// `None` if every step that `roots` need changes often.
    pub fn new(graph: &Graph, roots: &[Id], precise: bool) -> Option<GroupTape> {
        let periods = periods(graph, roots);
        let is_slow = |id: Id| periods[&id] == NEVER || periods[&id] >= LEAST_PERIOD;
        let mut results = graph
            .reachable(roots, |id| if is_slow(id) { Vec::new() } else { step_operands(graph, id) });
        results.retain(|&id| is_slow(id) && graph.as_constant(id).is_none());
        let period = results.iter().map(|id| periods[id]).fold(NEVER, common_divisor);
        if results.is_empty() || (1..LEAST_PERIOD).contains(&period) {
            return None;
        }
        let rows_of = |id: Id| if let Node::Row { rows } = graph[id] { Some(rows) } else { None };
        let mut row_nodes = graph.ids_needed_by(&results);
        row_nodes.retain(|&id| rows_of(id).is_some());
        Some(GroupTape {
            tape: Tape::with_parameters(graph, &results, &row_nodes, precise),
            period: if period == NEVER { u64::MAX } else { period },
            rows: row_nodes.iter().filter_map(|&id| rows_of(id)).min().unwrap_or(1),
            row_nodes: row_nodes.len(),
            results: results.iter().map(|&id| (id, graph.is_real(id))).collect(),
        })
    }
}

/// One thread's state for a [`GroupTape`].
pub(super) struct Groups<'a> {
    tape: &'a GroupTape,
    machine: Machine<'a>,
    /// The groups whose results `machine` has, one in each lane.
    computed: Range<u64>,
    /// The group that all lanes of the main tape's registers have, if there is one.
    spread: Option<u64>,
}

impl<'a> Groups<'a> {
    pub fn new(tape: &'a GroupTape) -> Groups<'a> {
        Groups { tape, machine: Machine::new(&tape.tape), computed: 0..0, spread: None }
    }

    /// Fills the `registers` with the results in `rows`, which are at most a block and not empty.
    pub fn fill(&mut self, pass: &mut Pass, rows: Range<u64>, registers: &mut [Block]) {
        let period = self.tape.period;
        let needed = rows.start / period..(rows.end - 1) / period + 1;
        let only = (needed.end - needed.start == 1).then_some(needed.start);
        if only.is_some() && self.spread == only {
            return;
        }
        self.spread = only;
        if needed.start < self.computed.start || needed.end > self.computed.end {
            self.compute(pass, &needed);
        }
        for (register, &(id, real)) in registers.iter_mut().zip(&self.tape.results) {
            let results = self.machine.result(id);
            let value =
                |group: u64| LaneValue::of(results, (group - self.computed.start) as usize, real);
            value(needed.start).spread(register);
            for group in needed.start + 1..needed.end {
                let first = (group * period - rows.start) as usize;
                let end = LANES.min(first.saturating_add(period as usize));
                register.doubt[first..end].fill(false);
                value(group).fill(register, first..end);
            }
        }
    }

    fn compute(&mut self, pass: &mut Pass, needed: &Range<u64>) {
        let GroupTape { period, rows, row_nodes, .. } = *self.tape;
        // A thread that keeps going on to the next rows is likely to go further.
        let follows = (self.computed.start..=self.computed.end).contains(&needed.start);
        let doubled = if follows { 2 * (self.computed.end - self.computed.start) } else { 0 };
        let ahead = doubled.min(GROUPS_AHEAD).min(ROWS_AHEAD / period);
        let end = (needed.start + ahead).min(rows.div_ceil(period)).max(needed.end);
        for register in &mut self.machine.parameters()[..row_nodes] {
            each_lane!(lane => {
                register.int[lane] = (needed.start + lane as u64).wrapping_mul(period) as i64;
            });
        }
        self.machine.run_steps(pass, 0, (end - needed.start) as usize);
        self.computed = needed.start..end;
    }
}
