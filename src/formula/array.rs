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
pub enum EntryKind {
    /// A ball: the value, with a bound on what computing it has lost.
    Real,
    Integer,
    /// Rounded or wrapped to a device type.
    Stored(Scalar),
}

impl EntryKind {
    /// In bytes.
    pub fn size(self) -> usize {
        match self {
            EntryKind::Real => 3 * size_of::<f64>(),
            EntryKind::Integer => size_of::<Integer>(),
            EntryKind::Stored(scalar) => scalar.size(),
        }
    }

    pub fn is_real(self) -> bool {
        match self {
            EntryKind::Real => true,
            EntryKind::Integer => false,
            EntryKind::Stored(scalar) => scalar.is_float(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct DefinedArray {
    pub name: String,
    /// Of its formula.
    pub span: Span,
    pub kind: EntryKind,
    pub elements: usize,
    /// The formula of each entry of an element, whose index is the row. Empty until it is defined.
    pub roots: Vec<Id>,
    /// The length of its rows, if each is sorted once it has been computed.
    pub sorted_rows: Option<usize>,
    /// The slot of another array, if this one says how far a device may be from that one.
    pub bounds: Option<usize>,
}

/// The arrays of a graph. Each has a memory slot, and they are numbered from `first_slot`.
#[derive(Clone, Debug, Default)]
pub struct DefinedArrays {
    pub first_slot: usize,
    arrays: Vec<DefinedArray>,
}

impl DefinedArrays {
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
    /// Gives the array in `slot` its formulas, each of which is real just if its entries are.
    pub fn define_array(&mut self, slot: usize, roots: Vec<Id>) {
        let position = slot - self.arrays.first_slot;
        self.arrays.arrays[position].roots = roots;
    }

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
    let size = EntryKind::Real.size();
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
