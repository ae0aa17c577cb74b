//! Lays out every combination of the first so many values of each column, a row for each.
//!
//! The combinations are counted like the digits of a number, with the first column changing
//! fastest. Columns with one value for each vector count on their own, and change slowest.

use super::column::{ColumnValues, VECTOR_ROWS};
use crate::value::simd::vectorized;
use std::ops::RangeInclusive;

/// The lanes of the widest vector, and so the combinations that are rotated together.
const GROUP: u64 = 16;
/// The rows of one group, which is repeated 18 times and rotated a step each time. That is a whole
/// number of vectors of every width. Each combination visits every lane if the width is a power of
/// two, but most visit only two lanes of a 3-vector.
const TILE: u64 = GROUP * 18;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    /// Hard values, with each combination in every lane of a vector.
    HardInEveryLane,
    HardOnce,
    /// All values of the range, once.
    Complete,
}

pub(super) struct Combinations {
    coverage: Coverage,
    /// How many values each column takes.
    radices: Vec<u64>,
    /// Rows for each combination of the per-vector columns.
    period: u64,
    pub rows: u64,
}

impl Combinations {
    /// `None` if there are more than `budget` rows.
    fn new(
        columns: &[ColumnValues],
        coverage: Coverage,
        radix: impl Fn(&ColumnValues) -> u64,
        budget: u64,
    ) -> Option<Combinations> {
        let radix =
            |column: &ColumnValues| if column.listed.is_empty() { radix(column) } else { 1 };
        let radices: Vec<u64> = columns.iter().map(radix).collect();
        let mut of_lanes = 1u64;
        let mut of_vectors = 1u64;
        for (column, &radix) in columns.iter().zip(&radices) {
            let count = if column.per_vector { &mut of_vectors } else { &mut of_lanes };
            *count = count.checked_mul(radix).filter(|&count| count <= budget)?;
        }
        let period = if coverage == Coverage::HardInEveryLane {
            of_lanes.div_ceil(GROUP) * TILE
        } else if columns.iter().any(|column| column.per_vector) {
            of_lanes.next_multiple_of(VECTOR_ROWS as u64)
        } else {
            of_lanes
        };
        let rows = period.checked_mul(of_vectors).filter(|&rows| rows <= budget)?;
        Some(Combinations { coverage, radices, period, rows })
    }

    pub fn complete(columns: &[ColumnValues], budget: u64) -> Option<Combinations> {
        let radix = |column: &ColumnValues| column.span.saturating_add(1);
        Combinations::new(columns, Coverage::Complete, radix, budget)
    }

    /// Those of as many hard values as fit, with a number in `counts` from each column.
    pub fn of_hard_values(
        columns: &[ColumnValues],
        coverage: Coverage,
        counts: RangeInclusive<u64>,
        budget: u64,
    ) -> Option<Combinations> {
        let with = |count: u64| {
            let radix = |column: &ColumnValues| count.min(column.hard.len() as u64);
            Combinations::new(columns, coverage, radix, budget)
        };
        let mut fits = *counts.start();
        let mut too_many = counts.end() + 1;
        while too_many - fits > 1 {
            let middle = (fits + too_many) / 2;
            if with(middle).is_some() {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        with(fits)
    }

    /// Fills `out` with the column at `index`, from row `first` on.
    pub fn fill(&self, columns: &[ColumnValues], index: usize, first: u64, mut out: &mut [u64]) {
        let values = &columns[index];
        let faster = (0..index).filter(|&other| columns[other].per_vector == values.per_vector);
        let digit = Digit {
            values,
            coverage: self.coverage,
            radix: self.radices[index],
            step: faster.map(|other| self.radices[other]).product(),
        };
        let mut row = first;
        while !out.is_empty() {
            let within = row % self.period;
            let room = (self.period - within).min(out.len() as u64) as usize;
            let filled = if values.per_vector {
                out[..room].fill(digit.value_in(row / self.period));
                room
            } else {
                digit.fill_some(within, &mut out[..room])
            };
            row += filled as u64;
            out = &mut out[filled..];
        }
    }
}

/// One column, as a digit of the number that counts the combinations.
struct Digit<'a> {
    values: &'a ColumnValues,
    coverage: Coverage,
    radix: u64,
    /// For how many combinations it keeps each value.
    step: u64,
}

impl Digit<'_> {
    fn value_in(&self, combination: u64) -> u64 {
        let digit = combination / self.step % self.radix;
        match self.coverage {
            Coverage::Complete => self.values.scalar.unrank(self.values.first_rank + digit),
            Coverage::HardInEveryLane | Coverage::HardOnce => self.values.hard[digit as usize],
        }
    }

    /// Fills as much of `out`, from `row` of a period, as follows one pattern, and says how much.
    fn fill_some(&self, row: u64, out: &mut [u64]) -> usize {
        let room = out.len() as u64;
        let up_to_multiple_of = |length: u64| room.min(length - row % length) as usize;
        if self.coverage == Coverage::HardInEveryLane {
            let group: [u64; GROUP as usize] =
                std::array::from_fn(|n| self.value_in(row / TILE * GROUP + n as u64));
            let length = up_to_multiple_of(TILE);
            for (at, bits) in (row % TILE..).zip(&mut out[..length]) {
                *bits = group[((at + at / GROUP) % GROUP) as usize];
            }
            length
        } else if self.step == 1 {
            let length = up_to_multiple_of(self.radix);
            self.count_up(row % self.radix, &mut out[..length]);
            length
        } else {
            let length = up_to_multiple_of(self.step);
            out[..length].fill(self.value_in(row));
            length
        }
    }

    /// Fills `out` with the values from digit `first` on.
    fn count_up(&self, first: u64, out: &mut [u64]) {
        if self.coverage != Coverage::Complete {
            return out.copy_from_slice(&self.values.hard[first as usize..][..out.len()]);
        }
        let scalar = self.values.scalar;
        let first_rank = self.values.first_rank + first;
        vectorized(
            #[inline(always)]
            || {
                for (n, bits) in out.iter_mut().enumerate() {
                    *bits = scalar.unrank(first_rank + n as u64);
                }
            },
        )
    }
}
