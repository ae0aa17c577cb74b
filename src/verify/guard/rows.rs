//! The elements of a view, side by side as formulas read them, while the device has gaps between the rows.

use std::ops::Range;

#[derive(Default)]
pub(super) struct PackedRows {
    pub before: Vec<u8>,
    /// After the first run.
    pub first: Vec<u8>,
    pub latest: Vec<u8>,
}

impl PackedRows {
    /// Puts the elements in their `rows` of `memory`.
    pub fn spread(&self, rows: &[Range<usize>], memory: &mut [u8]) {
        for (row, elements) in rows.iter().zip(self.before.chunks(rows[0].len())) {
            memory[row.clone()].copy_from_slice(elements);
        }
    }
}

/// What lies after each of the `rows`, up to the next one or to `end`.
pub(super) fn gaps_after(rows: &[Range<usize>], end: usize) -> impl Iterator<Item = Range<usize>> {
    let next_starts = rows.iter().skip(1).map(|row| row.start).chain([end]);
    rows.iter().zip(next_starts).map(|(row, next)| row.end..next)
}
