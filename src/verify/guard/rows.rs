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
    /// Puts the elements in their `rows` of `memory`, and `pattern` in the gaps up to `end`.
    pub fn spread(&self, rows: &[Range<usize>], end: usize, pattern: &[u8], memory: &mut [u8]) {
        let next_starts = rows.iter().skip(1).map(|row| row.start).chain([end]);
        let elements = self.before.chunks(rows[0].len());
        for ((row, next), elements) in rows.iter().zip(next_starts).zip(elements) {
            memory[row.clone()].copy_from_slice(elements);
            for part in memory[row.end..next].chunks_mut(pattern.len()) {
                part.copy_from_slice(&pattern[..part.len()]);
            }
        }
    }
}
