//! Where the elements of a buffer lie, if it starts at an offset or has gaps between its rows.

use std::ops::Range;

/// The layout of an argument in the memory that the kernel is given. All sizes are in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// Where the first element is.
    pub offset: usize,
    /// From one row to the next, then from one slice to the next, and so on for each axis but the last.
    pub pitches: Vec<usize>,
    /// How many rows a slice has, and so on, in the order of `pitches`.
    pub counts: Vec<usize>,
    /// The elements of one row.
    pub row_bytes: usize,
}

impl View {
    /// The memory that the kernel is given, with the gap after the last row.
    pub fn bytes(&self) -> usize {
        let outermost = self.pitches.last().zip(self.counts.last());
        self.offset + outermost.map_or(self.row_bytes, |(pitch, count)| pitch * count)
    }

    /// Where each row lies, in order.
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.counts.iter().product()).map(|mut rest: usize| {
            let mut start = self.offset;
            for (pitch, count) in self.pitches.iter().zip(&self.counts) {
                start += rest % count * pitch;
                rest /= count;
            }
            start..start + self.row_bytes
        })
    }

    /// Where a byte outside the view is, in words. `offset` is from the start of the kernel's memory.
    pub fn place_of(&self, offset: isize) -> String {
        let before = self.rows().take_while(|row| row.end as isize <= offset);
        match before.enumerate().last() {
            Some((number, row)) => {
                format!("at byte {} after the end of row {number}", offset - row.end as isize)
            }
            None => format!("at byte {offset}, before the offset of {}", self.offset),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_both_pitches() {
        let view = View { offset: 3, pitches: vec![5, 20], counts: vec![2, 2], row_bytes: 4 };
        assert_eq!(view.rows().collect::<Vec<_>>(), [3..7, 8..12, 23..27, 28..32]);
        assert_eq!(view.bytes(), 43);
        assert_eq!(view.place_of(14), "at byte 2 after the end of row 1");
        assert_eq!(view.place_of(-1), "at byte -1, before the offset of 3");
    }
}
