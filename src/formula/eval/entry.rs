//! Reads the entries of host arrays of reals and of integers, on both paths.
//!
//! A stored real has about 100 bits at best. The attempts that have more than 128 therefore compute
//! an entry again from its formula, and for a recurrence all the entries before it, in order.

use super::evaluator::enclosed_ball;
use super::inputs::Inputs;
use super::row::RowState;
use super::walk::Walk;
use crate::formula::array::{ArrayKind, read_ball, read_integer};
use crate::formula::graph::Graph;
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Real, Unsettled};
use crate::value::{Block, Number, Wide};
use foldhash::HashMap;
use std::cmp::Ordering;

/// Loads the entry at each lane's index.
pub(super) fn gather_entries(
    bytes: &[u8],
    real: bool,
    index: &Block,
    count: usize,
    out: &mut Block,
) {
    out.reset();
    if real {
        out.fill_balls(
            #[inline(always)]
            |lane| read_ball(bytes, if lane < count { index.int[lane] as usize } else { 0 }),
        );
    } else {
        for lane in 0..count {
            out.set(lane, Number::Int(read_integer(bytes, index.int[lane] as usize)));
        }
    }
    out.inherit_doubts(index);
}

/// While an array is being computed, its memory ends after the last element that is done.
pub(super) fn require_computed(
    graph: &Graph,
    inputs: Inputs,
    slot: usize,
    byte: usize,
) -> Attempted<()> {
    if byte < inputs.memory[slot].len() {
        return Ok(());
    }
    let array = &graph.arrays[slot];
    let element = byte / array.kind.size() / array.roots.len();
    Err(Unsettled::Fault(format!(
        "reads element {element} of `{}`, but can read only the earlier elements of its own array",
        array.name
    )))
}

/// Evaluates the formulas of one array, apart from the row that asked for an entry.
struct ArrayWalk<'a, R> {
    walk: Walk<'a, R>,
    row: RowState,
    is_recurrence: bool,
    /// For a recurrence, how many entries are done.
    done: usize,
}

/// The entries that one attempt has computed again.
pub(super) struct Recomputed<'a, R> {
    /// By slot and position.
    entries: HashMap<(usize, usize), Attempted<Enclosed<R>>>,
    /// By slot. `None` while it is at work.
    walks: HashMap<usize, Option<Box<ArrayWalk<'a, R>>>>,
}

impl<R> Default for Recomputed<'_, R> {
    fn default() -> Self {
        Recomputed { entries: HashMap::default(), walks: HashMap::default() }
    }
}

impl<'a, R: Real> Walk<'a, R> {
    pub(super) fn entry(
        &mut self,
        slot: usize,
        position: usize,
        inputs: Inputs,
        row: &RowState,
    ) -> Attempted<Enclosed<R>> {
        let kind = self.graph.arrays[slot].kind;
        require_computed(self.graph, inputs, slot, position * kind.size())?;
        if kind == ArrayKind::Integer {
            return Ok(Enclosed::Int(read_integer(inputs.memory[slot], position)));
        }
        let ball = read_ball(inputs.memory[slot], position);
        let stored = enclosed_ball(ball);
        let is_exact = stored.as_ref().is_some_and(Enclosure::is_exact);
        if is_exact || self.precision.bits <= Precision::FIRST.bits {
            let real = stored.ok_or(Unsettled::Lost)?;
            let radius = real.radius().map(|&radius| radius.into());
            return Ok(Enclosed::Real(Enclosure::around(real.mid.into(), radius)));
        }
        if !self.recomputed.entries.contains_key(&(slot, position)) {
            self.recompute(slot, position, inputs, row.step_limit);
        }
        self.recomputed.entries[&(slot, position)].clone()
    }

    fn recompute(&mut self, slot: usize, position: usize, inputs: Inputs, step_limit: u64) {
        let graph = self.graph;
        let mut own = match self.recomputed.walks.insert(slot, None) {
            Some(idle) => idle.expect("the earlier entries of a recurrence are done first"),
            None => Box::new(ArrayWalk {
                walk: Walk::new(graph, self.precision),
                row: RowState::new(step_limit),
                is_recurrence: graph.is_recurrence(slot),
                done: 0,
            }),
        };
        let array = &graph.arrays[slot];
        let positions = match array.sorted_rows {
            Some(length) => position / length * length..(position / length + 1) * length,
            None if own.is_recurrence => own.done..position + 1,
            None => position..position + 1,
        };
        // All the walks of an attempt share what is known, so that no entry is computed twice.
        std::mem::swap(&mut self.recomputed, &mut own.walk.recomputed);
        for position in positions.clone() {
            own.row.seek(position / array.roots.len(), &[]);
            let root = array.roots[position % array.roots.len()];
            let value = own.walk.value(root, inputs, &mut own.row);
            own.walk.recomputed.entries.insert((slot, position), value);
        }
        std::mem::swap(&mut self.recomputed, &mut own.walk.recomputed);
        own.done = positions.end;
        self.recomputed.walks.insert(slot, Some(own));

        if array.sorted_rows.is_some() {
            let entries = &mut self.recomputed.entries;
            let row = positions.clone().map(|position| entries[&(slot, position)].clone());
            let sorted = row.collect::<Attempted<Vec<_>>>().and_then(sorted_enclosures);
            for (rank, position) in positions.enumerate() {
                let value = sorted.as_ref().map(|row| Enclosed::Real(row[rank].clone()));
                entries.insert((slot, position), value.map_err(Unsettled::clone));
            }
        }
    }
}

/// Ascending, with -0 before +0 and NaN last.
fn ascending<R: Real>(a: &R, b: &R) -> Ordering {
    let [short_a, short_b] = [a, b].map(R::wide);
    match short_a.compare(short_b) {
        None => short_a.is_nan().cmp(&short_b.is_nan()),
        Some(Ordering::Equal) if short_a.is_finite() && !short_a.is_zero() => {
            let gap = a.plus(&b.negated(), Precision::FIRST.bits).value.wide();
            gap.compare(Wide::ZERO).expect("the difference of finite values is a number")
        }
        Some(order) => order.then(short_b.is_negative().cmp(&short_a.is_negative())),
    }
}

/// The midpoints may be in another order than the true values. But the value of each rank moves no
/// further than the entry that moves most, so the largest radius serves them all.
fn sorted_enclosures<R: Real>(row: Vec<Enclosed<R>>) -> Attempted<Vec<Enclosure<R>>> {
    let mut reals: Vec<&Enclosure<R>> = row.iter().filter_map(Enclosed::as_real).collect();
    if reals.iter().any(|real| real.is_beyond()) {
        return Err(Unsettled::Lost);
    }
    reals.sort_by(|a, b| ascending(&a.mid, &b.mid));
    let radius = reals.iter().filter_map(|real| real.radius()).max_by(|a, b| ascending(*a, *b));
    let absorbed = reals.iter().any(|real| real.absorbed);
    let widened = |real: &Enclosure<R>| Enclosure {
        absorbed,
        ..Enclosure::around(real.mid.clone(), radius.cloned())
    };
    Ok(reals.into_iter().map(widened).collect())
}
