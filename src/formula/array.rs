//! Host arrays: tables that formulas define and read, and the form that their entries have in memory.
//!
//! An *entry* is one scalar of an array, so an element of a vector type has several. An array of a
//! device type is laid out as a buffer is, and [`Node::Load`] reads it. The entries of the others
//! hold more than any device type does, and [`Node::Entry`] reads them.

use super::graph::{Graph, Id, Node};
use crate::diagnostic::Span;
use crate::value::{Ball, Integer, Scalar};

/// What the entries of an array are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArrayKind {
    /// A ball: the value, with a bound on what computing it has lost.
    Real,
    Integer,
    /// Rounded or wrapped to a device type.
    Stored(Scalar),
}

impl ArrayKind {
    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            ArrayKind::Real => 3 * size_of::<f64>(),
            ArrayKind::Integer => size_of::<Integer>(),
            ArrayKind::Stored(scalar) => scalar.size(),
        }
    }

    pub fn is_real(self) -> bool {
        match self {
            ArrayKind::Real => true,
            ArrayKind::Integer => false,
            ArrayKind::Stored(scalar) => scalar.is_float(),
        }
    }
}

/// One read of its own array in a linear recurrence.
#[derive(Clone, Copy, Debug)]
pub struct FeedbackTerm {
    pub index: Id,
    /// Zero in the rows that do not read the entry.
    pub coefficient: Id,
}

#[derive(Clone, Debug)]
pub struct DefinedArray {
    pub name: String,
    /// Of its formula.
    pub span: Span,
    pub kind: ArrayKind,
    pub elements: usize,
    /// The formula of each entry of an element, whose index is the row. Empty until it is defined.
    pub roots: Vec<Id>,
    /// The length of its rows, if each is sorted once it has been computed.
    pub sorted_rows: Option<usize>,
    /// The slot of another array, if this one says how far a device may be from that one.
    pub bounds: Option<usize>,
    /// The terms of a linear recurrence of reals that has several, or of the one that this bounds.
    pub feedback: Vec<FeedbackTerm>,
}

/// The arrays of a graph. Each has a memory slot, and they are numbered from `first_slot`.
#[derive(Clone, Debug, Default)]
pub struct DefinedArrays {
    pub first_slot: usize,
    arrays: Vec<DefinedArray>,
}

impl DefinedArrays {
    /// Gives the array in `slot` its formulas, each of which is real just if its entries are.
    pub fn define(&mut self, slot: usize, roots: Vec<Id>) {
        self.arrays[slot - self.first_slot].roots = roots;
    }

    pub(super) fn set_feedback(&mut self, slot: usize, feedback: Vec<FeedbackTerm>) {
        self.arrays[slot - self.first_slot].feedback = feedback;
    }

    /// Gives the array a slot.
    pub fn declare(&mut self, array: DefinedArray) -> usize {
        self.arrays.push(array);
        self.slots().end - 1
    }

    pub fn slots(&self) -> std::ops::Range<usize> {
        self.first_slot..self.first_slot + self.arrays.len()
    }

    /// `None` if the slot holds something else.
    pub fn get(&self, slot: usize) -> Option<&DefinedArray> {
        self.arrays.get(slot.checked_sub(self.first_slot)?)
    }
}

impl std::ops::Index<usize> for DefinedArrays {
    type Output = DefinedArray;
    fn index(&self, slot: usize) -> &DefinedArray {
        &self.arrays[slot - self.first_slot]
    }
}

impl Graph {
    /// The memory slots that `roots` load from, without those that arrays are computed from.
    pub(super) fn slots_loaded(&self, roots: &[Id]) -> Vec<usize> {
        self.needed_by(roots).filter_map(Node::slot).collect()
    }

    /// Whether the array in `slot` reads its own elements.
    pub fn is_recurrence(&self, slot: usize) -> bool {
        self.slots_loaded(&self.arrays[slot].roots).contains(&slot)
    }
}

/// The entry at `position` of an array of reals.
#[inline]
pub(super) fn read_ball(bytes: &[u8], position: usize) -> Ball {
    let size = ArrayKind::Real.size();
    let [mid, low, radius] = bytemuck::pod_read_unaligned(&bytes[position * size..][..size]);
    Ball { mid, low, radius }
}

/// The entry at `position` of an array of integers.
#[inline]
pub(super) fn read_integer(bytes: &[u8], position: usize) -> Integer {
    Integer::from_ne_bytes(bytes.as_chunks().0[position])
}

#[inline]
pub(super) fn write_ball(ball: Ball, entry: &mut [u8]) {
    entry.copy_from_slice(bytemuck::bytes_of(&[ball.mid, ball.low, ball.radius]));
}
