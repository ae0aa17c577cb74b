//! How the rows of an expression test appear in a report.

use super::chunk::Chunk;
use crate::formula::Exact;
use crate::spec::model::{Expression, Operand, Oracle};
use crate::verify::record::{LimitSampling, RowLabels};
use crate::verify::tally::{AxisPosition, Cell, Plot, SamplePlace, Tally};
use std::ops::RangeInclusive;

/// One row in so many has its limit noted. A prime, so that no lane is favoured.
const SAMPLING_STEP: u64 = 251;

/// The axis of a plot: the ranks that the first input can have, if there is an input.
fn axis_ranks(oracle: &Oracle) -> Option<RangeInclusive<u64>> {
    let column = oracle.columns.first()?;
    let scalar = column.scalar;
    let [least, greatest] = match (column.domain.range, scalar.format()) {
        (Some(range), _) => range,
        (None, Some(format)) => [f64::NEG_INFINITY, f64::INFINITY].map(|end| format.encode(end)),
        (None, None) => return Some(0..=scalar.mask()),
    };
    Some(scalar.rank(least)..=scalar.rank(greatest))
}

/// An empty tally for each output.
pub fn new_tallies(test: &Expression) -> Vec<Tally> {
    let tally = |output: &Operand| Tally::new(&output.name, &test.oracle.results[output.column]);
    test.outputs.iter().map(tally).collect()
}

/// An empty plot over the first input, if there is one.
pub(super) fn new_plot(test: &Expression) -> Option<Plot> {
    let ranks = axis_ranks(&test.oracle)?;
    let input = &test.inputs[0];
    let scalar = input.vector.scalar;
    let ends = [ranks.start(), ranks.end()].map(|&rank| scalar.decimal(scalar.unrank(rank)));
    Some(Plot::new(&input.name, ends))
}

/// One column of results of one width.
pub(super) struct ColumnLabels<'a> {
    pub chunk: &'a Chunk<'a>,
    pub test: &'a Expression,
    /// Where a row is a work-item, the lane of its output that the column holds.
    pub lane: usize,
}

impl ColumnLabels<'_> {
    fn input_cell(&self, input: &Operand, row: usize) -> Cell {
        let scalar = input.vector.scalar;
        let bits = |lane: usize| self.chunk.input_columns[input.column + lane].get(row);
        if !self.chunk.oracle.row_per_item || input.vector.width == 1 {
            return Cell::new(&input.name, scalar, bits(0));
        }
        let lanes: Vec<String> =
            (0..input.vector.lanes()).map(|lane| scalar.decimal(bits(lane))).collect();
        Cell::text(&input.name, format!("({})", lanes.join(", ")))
    }
}

impl RowLabels for ColumnLabels<'_> {
    fn place(&self, row: usize) -> SamplePlace {
        let row = self.chunk.first_row + row as u64;
        if self.chunk.oracle.row_per_item {
            return SamplePlace { index: row, position: self.lane };
        }
        let width = u64::from(self.test.width);
        SamplePlace { index: row / width, position: (row % width) as usize }
    }

    fn inputs(&self, row: usize, _: &Exact) -> Vec<Cell> {
        self.inputs_at_hand(row)
    }

    fn inputs_at_hand(&self, row: usize) -> Vec<Cell> {
        let mut cells = Vec::new();
        if self.test.outputs.iter().any(|output| output.vector.width > 1) {
            cells.push(Cell::lane(self.place(row).position));
        }
        cells.extend(self.test.inputs.iter().map(|input| self.input_cell(input, row)));
        cells
    }

    fn on_axis(&self, row: usize) -> AxisPosition {
        let ranks = axis_ranks(self.chunk.oracle).expect("only a test with an input has a plot");
        let input = self.chunk.input_columns[0];
        AxisPosition {
            position: input.scalar.rank(input.get(row)).saturating_sub(*ranks.start()),
            last: ranks.end() - ranks.start(),
        }
    }

    fn sampling(&self) -> LimitSampling {
        LimitSampling { offset: self.chunk.first_row, step: SAMPLING_STEP }
    }
}
