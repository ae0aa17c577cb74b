//! Lays out the buffers that the kernel of an expression test reads and writes.
//!
//! A buffer holds columns, with a guard zone before, between and after them. Where a row is a lane,
//! a vector is `N` neighbouring rows of one column. Where a row is a work-item, each lane has a
//! column of its own.

use crate::spec::model::{Expression, Operand, Space};
use crate::value::Scalar;
use std::ops::Range;

/// The size of a guard zone: a multiple of every type's alignment.
const GUARD_BYTES: usize = 512;

/// Spare memory repeats the layout of the results at this scale, since a 3-vector needs more room
/// than its lanes. It holds second outputs in global memory that cannot live among the results.
pub(super) const SPARE_SCALE: usize = 2;

/// Columns of `rows` scalars each.
pub struct ColumnLayout {
    pub scalars: Vec<Scalar>,
    pub rows: usize,
}

impl ColumnLayout {
    pub fn inputs(test: &Expression, rows: usize) -> ColumnLayout {
        let scalars = test.oracle.columns.iter().map(|column| column.scalar).collect();
        ColumnLayout { scalars, rows }
    }

    pub fn results(test: &Expression, rows: usize) -> ColumnLayout {
        let scalars = test.oracle.results.iter().map(|result| result.scalar).collect();
        ColumnLayout { scalars, rows }
    }

    /// The bytes of one row in the columns before `column`.
    pub fn row_bytes(&self, column: usize) -> usize {
        self.scalars[..column].iter().map(|scalar| scalar.size()).sum()
    }

    fn start(&self, column: usize) -> usize {
        GUARD_BYTES * (column + 1) + self.rows * self.row_bytes(column)
    }

    /// The same as C code, for a kernel that has the number of rows in the variable `rows`.
    pub(super) fn start_in_code(&self, column: usize, rows: &str) -> String {
        format!("{} + {rows} * {}", GUARD_BYTES * (column + 1), self.row_bytes(column))
    }

    pub fn column(&self, column: usize) -> Range<usize> {
        let start = self.start(column);
        start..start + self.rows * self.scalars[column].size()
    }

    pub fn bytes(&self) -> usize {
        self.start(self.scalars.len())
    }

    pub fn guards(&self) -> impl Iterator<Item = Range<usize>> {
        let ends = (0..=self.scalars.len()).map(|column| self.start(column));
        ends.map(|end| end - GUARD_BYTES..end)
    }

    /// The size of the spare memory of one width.
    pub fn spare_bytes(&self) -> usize {
        SPARE_SCALE * self.bytes()
    }

    /// The parts of the spare memory that the kernel of `test` writes.
    pub fn spare_areas(&self, test: &Expression) -> Vec<Range<usize>> {
        let rows_per_item = if test.oracle.row_per_item { 1 } else { usize::from(test.width) };
        let items = self.rows / rows_per_item;
        let mut areas = Vec::new();
        for output in &test.outputs {
            if output.space == Space::Global && is_scattered(test, output) {
                let start = SPARE_SCALE * self.start(output.column);
                areas.push(start..start + items * output.vector.size());
            }
        }
        areas
    }
}

/// Whether the lanes of an operand do not lie in the buffer as they do in a vector.
pub(super) fn is_scattered(test: &Expression, operand: &Operand) -> bool {
    let width = operand.vector.width;
    width == 3 || (test.oracle.row_per_item && width > 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guards_and_columns_alternate_and_fill_the_buffer() {
        let layout = ColumnLayout { scalars: vec![Scalar::Char, Scalar::Double], rows: 100 };
        assert_eq!([layout.column(0), layout.column(1)], [512..612, 1124..1924]);
        assert_eq!(layout.guards().collect::<Vec<_>>(), [0..512, 612..1124, 1924..2436]);
        assert_eq!(layout.bytes(), 2436);
        assert_eq!(layout.start_in_code(1, "n"), "1024 + n * 1");
    }
}
