//! The inputs of some consecutive rows of an expression test, and what some widths made of them.

use crate::formula::{Inputs, RowFault};
use crate::plan::ColumnLayout;
use crate::spec::model::{Expression, Oracle};
use crate::value::{LANES, Strided};
use crate::verify::guard::{Poisons, ResultColumn, SecondLaunch};
use crate::verify::judge::BlockJudge;
use std::ops::Range;

pub struct Chunk<'a> {
    pub oracle: &'a Oracle,
    /// The number in the whole case of the chunk's row 0.
    pub first_row: u64,
    /// The rows that count.
    pub count: usize,
    /// Those and the filler, which are copies of the last row that fill up the work-groups.
    pub(super) launched_rows: usize,
    /// One for each of the oracle's columns.
    pub input_columns: Vec<Strided<'a>>,
    pub widths: Vec<WidthResults<'a>>,
}

pub struct WidthResults<'a> {
    pub test: &'a Expression,
    /// One for each of the oracle's results.
    pub columns: Vec<ResultColumn<'a>>,
}

fn column<'a>(layout: &ColumnLayout, bytes: &'a [u8], column: usize) -> Strided<'a> {
    Strided::dense(layout.scalars[column], &bytes[layout.column(column)])
}

impl<'a> Chunk<'a> {
    /// A chunk with no results yet. `rows` are those of the whole case that count in it.
    pub fn new(
        oracle: &'a Oracle,
        rows: Range<u64>,
        layout: &ColumnLayout,
        inputs: &'a [u8],
    ) -> Chunk<'a> {
        Chunk {
            oracle,
            first_row: rows.start,
            count: (rows.end - rows.start) as usize,
            launched_rows: layout.rows,
            input_columns: (0..layout.scalars.len()).map(|n| column(layout, inputs, n)).collect(),
            widths: Vec::new(),
        }
    }

    /// Adds the next width. `results` and `second` hold one `layout` for each width in turn.
    pub fn add_width(
        &mut self,
        test: &'a Expression,
        layout: &ColumnLayout,
        results: &'a [u8],
        second: SecondLaunch<&'a [u8]>,
    ) {
        let start = self.widths.len() * layout.bytes();
        let result_column = |n: usize| ResultColumn {
            values: column(layout, &results[start..], n),
            second: second.map(|second| column(layout, &second[start..], n)),
            poisons: Poisons::of_expression(layout.scalars[n]),
        };
        let columns = (0..layout.scalars.len()).map(result_column).collect();
        self.widths.push(WidthResults { test, columns });
    }

    pub(super) fn inputs(&self) -> Inputs<'_> {
        Inputs { columns: &self.input_columns, memory: &[] }
    }

    /// The rows that count, a block at a time.
    pub(super) fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count).step_by(LANES).map(|first| first..self.count.min(first + LANES))
    }

    /// For each column of results, the correctly rounded value of each row where it is defined.
    pub fn expected(&self, judge: &mut BlockJudge) -> Result<Vec<Vec<Option<u64>>>, RowFault> {
        let mut columns = vec![Vec::new(); self.oracle.results.len()];
        for rows in self.blocks() {
            judge.evaluate(self.inputs(), rows);
            for (column, acceptance) in columns.iter_mut().zip(&self.oracle.results) {
                column.extend(judge.expected_bits(acceptance, self.inputs())?);
            }
        }
        Ok(columns)
    }
}
