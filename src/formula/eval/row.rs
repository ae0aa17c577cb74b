//! The row that the exact path is at, and what evaluating it has read.

use crate::formula::graph::Dependence;
use crate::value::{Number, Scalar, Wide};
use std::collections::BTreeSet;

/// What becomes of the subnormal values of one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flush {
    Keep,
    ToSignedZero,
    ToOppositeZero,
}

/// A moment in an evaluation. A new one starts whenever something changes that values depend on, so
/// a value that was kept is still good if it has the epoch of the last such change.
pub(super) type Epoch = u64;

/// A column or a buffer that has given a subnormal value.
#[derive(Clone, Copy, PartialEq)]
pub struct SubnormalInput {
    /// The number of the column, or the memory slot.
    pub source: usize,
    pub scalar: Scalar,
}

/// A scalar that was read from memory.
#[derive(Clone, Copy, PartialEq)]
pub struct ScalarRead {
    pub slot: usize,
    pub scalar: Scalar,
    pub bits: u64,
}

/// What some part of an evaluation has noted in its row. See the fields of [`RowState`].
#[derive(Clone, Default, PartialEq)]
pub(super) struct RowNotes {
    left_range: bool,
    subnormal_inputs: Vec<SubnormalInput>,
    nonfinite_inputs: Vec<Scalar>,
}

fn add_new<T: Copy + PartialEq>(known: &mut Vec<T>, items: &[T]) {
    for item in items {
        if !known.contains(item) {
            known.push(*item);
        }
    }
}

pub struct RowState {
    pub(super) number: usize,
    latest_epoch: Epoch,
    /// When the row last changed.
    pub(super) row_epoch: Epoch,
    /// When values that read inputs, but are the same in every row, were last given up.
    inputs_epoch: Epoch,
    /// The most terms that the reductions of one row may have in all.
    pub(super) step_limit: u64,
    /// By column or memory slot.
    pub(super) flushes: Vec<(usize, Flush)>,
    /// Whether some value has been too large or too small for 128-bit reals since `seek`.
    pub(super) left_range: bool,
    /// Those that have been read since `seek`.
    pub subnormal_inputs: Vec<SubnormalInput>,
    /// The types that have given an infinity or NaN since `seek`.
    pub nonfinite_inputs: Vec<Scalar>,
    /// The first scalar that this row has read from each memory slot, outside reductions.
    pub reads: Vec<ScalarRead>,
    /// The reads to look out for, inside reductions too.
    sought: Vec<ScalarRead>,
    /// The slot and the byte offset of each of those that there has been.
    pub found: BTreeSet<(usize, usize)>,
}

impl RowState {
    pub(super) fn new(step_limit: u64) -> RowState {
        RowState {
            number: 0,
            latest_epoch: 1,
            row_epoch: 1,
            inputs_epoch: 1,
            step_limit,
            flushes: Vec::new(),
            left_range: false,
            subnormal_inputs: Vec::new(),
            nonfinite_inputs: Vec::new(),
            reads: Vec::new(),
            sought: Vec::new(),
            found: BTreeSet::new(),
        }
    }

    pub(super) fn seek(&mut self, number: usize, flushes: &[(usize, Flush)]) {
        self.row_epoch = self.next_epoch();
        // A value that is the same in every row is kept. But if it may have read an unusual input,
        // it is computed again, so that the new row notes that input too.
        let noted = !(self.subnormal_inputs.is_empty() && self.nonfinite_inputs.is_empty());
        if noted || self.flushes != flushes {
            self.inputs_epoch = self.row_epoch;
            self.flushes = flushes.to_vec();
        }
        self.subnormal_inputs.clear();
        self.nonfinite_inputs.clear();
        self.reads.clear();
        self.left_range = false;
        self.number = number;
    }

    pub(super) fn notes(&self) -> RowNotes {
        RowNotes {
            left_range: self.left_range,
            subnormal_inputs: self.subnormal_inputs.clone(),
            nonfinite_inputs: self.nonfinite_inputs.clone(),
        }
    }

    /// Gives the notes so far, and starts again with none.
    pub(super) fn take_notes(&mut self) -> RowNotes {
        RowNotes {
            left_range: std::mem::take(&mut self.left_range),
            subnormal_inputs: std::mem::take(&mut self.subnormal_inputs),
            nonfinite_inputs: std::mem::take(&mut self.nonfinite_inputs),
        }
    }

    pub(super) fn add_notes(&mut self, notes: &RowNotes) {
        self.left_range |= notes.left_range;
        add_new(&mut self.subnormal_inputs, &notes.subnormal_inputs);
        add_new(&mut self.nonfinite_inputs, &notes.nonfinite_inputs);
    }

    pub(super) fn next_epoch(&mut self) -> Epoch {
        self.latest_epoch += 1;
        self.latest_epoch
    }

    /// When a value last changed, if it depends on no reduction's variable.
    pub(super) fn last_change(&self, dependence: Dependence) -> Epoch {
        if dependence.on_row {
            self.row_epoch
        } else if dependence.on_inputs {
            self.inputs_epoch
        } else {
            0
        }
    }

    /// Has `found` tell where `slot` gives a `scalar` with these `bits`.
    pub fn look_out_for(&mut self, slot: usize, scalar: Scalar, bits: u64) {
        add_new(&mut self.sought, &[ScalarRead { slot, scalar, bits }]);
    }

    pub(super) fn note_if_sought(&mut self, slot: usize, offset: usize, scalar: Scalar, bits: u64) {
        if self.sought.contains(&ScalarRead { slot, scalar, bits }) {
            self.found.insert((slot, offset));
        }
    }

    pub(super) fn note_read(&mut self, slot: usize, scalar: Scalar, bits: u64) {
        if self.reads.iter().all(|read| read.slot != slot) {
            self.reads.push(ScalarRead { slot, scalar, bits });
        }
    }

    /// The value of `bits` from the column or slot `source`, which is flushed if `seek` asked for that.
    pub(super) fn input(&mut self, source: usize, scalar: Scalar, bits: u64) -> Number {
        let number = Number::from_bits(scalar, bits);
        let Some(format) = scalar.format() else { return number };
        let value = format.decode(bits);
        if !value.is_finite() && !self.nonfinite_inputs.contains(&scalar) {
            self.nonfinite_inputs.push(scalar);
        }
        if !format.is_subnormal(value) {
            return number;
        }
        let input = SubnormalInput { source, scalar };
        if !self.subnormal_inputs.contains(&input) {
            self.subnormal_inputs.push(input);
        }
        let zero = Wide::ZERO.with_sign(number.to_wide().is_negative());
        match self.flushes.iter().find(|(flushed, _)| *flushed == source) {
            Some((_, Flush::ToSignedZero)) => Number::Real(zero),
            Some((_, Flush::ToOppositeZero)) => Number::Real(-zero),
            Some((_, Flush::Keep)) | None => number,
        }
    }
}
