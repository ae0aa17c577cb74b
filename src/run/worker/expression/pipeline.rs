//! What all threads share while they run the widths of one expression test, and how its rows are
//! cut into chunks.

use crate::device::{self, DeviceKind, Program};
use crate::input::{ExpressionInputs, PAGE};
use crate::plan::{ColumnLayout, Part, SMALL_GROUP};
use crate::run::protocol::Mode;
use crate::run::worker::context::CaseContext;
use crate::spec::Case;
use crate::spec::model::{Expression, Oracle, Space, WorkDone};
use crate::verify::Judge;
use std::ops::Range;

/// The work-group size of a long test.
const LARGE_GROUP: usize = 256;
/// Parts and long chunks are multiples of this many rows, so that large groups divide them at every width.
const ROW_MULTIPLE: u64 = 4 * PAGE as u64;
/// A test with fewer rows has small groups, so that few of its work-items are mere filler.
const FEW_ROWS: u64 = 8 * ROW_MULTIPLE;
/// The bytes of a chunk on a CPU, which stay within its cache.
const CPU_CHUNK_BYTES: usize = 3 << 20;
/// The bytes of a chunk on another device, which are enough to hide its latency.
const GPU_CHUNK_BYTES: usize = 8 << 20;
/// A dump or a benchmark shows only one chunk, which is therefore so many times larger.
const SINGLE_CHUNK_FACTOR: usize = 32;
const MAX_CHUNK_ROWS: u64 = 1 << 22;

/// One width of the test, and how to launch it.
pub(crate) struct WidthCase<'a> {
    pub case: Case,
    pub test: &'a Expression,
    pub kernel: &'a str,
    /// Chooses this case among those that share the kernel.
    pub selector: u32,
    /// For each element.
    pub workload: WorkDone,
}

/// Widths that have the same oracle, and so the same inputs and reference.
pub(crate) struct ExpressionPipeline<'a> {
    pub(super) context: CaseContext<'a>,
    pub(super) program: &'a dyn Program,
    pub(super) widths: &'a [WidthCase<'a>],
    pub(super) oracle: &'a Oracle,
    pub(super) input_rows: ExpressionInputs<'a>,
    pub(super) judge: Judge<'a>,
    pub(super) group_size: usize,
    /// The rows of the case that this job has.
    rows: Range<u64>,
    chunk_rows: u64,
}

fn rows_per_chunk(context: CaseContext, widths: &[WidthCase]) -> u64 {
    let row_bytes = |layout: ColumnLayout| layout.row_bytes(layout.scalars.len());
    let inputs = row_bytes(ColumnLayout::inputs(widths[0].test, 0));
    let results = row_bytes(ColumnLayout::results(widths[0].test, 0));
    let mut bytes =
        if context.device.kind == DeviceKind::Cpu { CPU_CHUNK_BYTES } else { GPU_CHUNK_BYTES };
    if context.settings.dump.is_some() || context.settings.mode == Mode::Bench {
        bytes *= SINGLE_CHUNK_FACTOR;
    }
    let rows = bytes / (inputs + widths.len() * results);
    (rows as u64).min(MAX_CHUNK_ROWS).next_multiple_of(ROW_MULTIPLE)
}

/// A power of two that every kernel allows.
fn group_size(program: &dyn Program, widths: &[WidthCase], rows: u64) -> device::Result<usize> {
    let has_local_output = widths[0].test.outputs.iter().any(|output| output.space == Space::Local);
    let mut size = if rows < FEW_ROWS || has_local_output { SMALL_GROUP } else { LARGE_GROUP };
    for same_kernel in widths.chunk_by(|one, other| one.kernel == other.kernel) {
        let largest = program.describe(same_kernel[0].kernel)?.max_work_group_size.max(1);
        size = size.min(1 << largest.ilog2());
    }
    Ok(size)
}

impl<'a> ExpressionPipeline<'a> {
    pub fn new(
        context: CaseContext<'a>,
        program: &'a dyn Program,
        widths: &'a [WidthCase<'a>],
        part: Part,
    ) -> device::Result<ExpressionPipeline<'a>> {
        let first = &widths[0];
        let oracle = &first.test.oracle;
        let amount = context.settings.amount(first.test.lanes_per_row());
        let input_rows = ExpressionInputs::new(oracle, amount, context.key(first.case));
        let all_rows = input_rows.generator.rows;
        let share = part.share(all_rows.div_ceil(ROW_MULTIPLE));
        let row_at = |multiple: u64| (multiple * ROW_MULTIPLE).min(all_rows);
        Ok(ExpressionPipeline {
            context,
            program,
            widths,
            oracle,
            input_rows,
            judge: Judge::of_expression(oracle),
            group_size: group_size(program, widths, all_rows)?,
            rows: row_at(share.start)..row_at(share.end),
            chunk_rows: rows_per_chunk(context, widths),
        })
    }

    pub fn chunks(&self) -> u64 {
        (self.rows.end - self.rows.start).div_ceil(self.chunk_rows)
    }

    /// The rows of the case that count in the chunk with this number.
    pub(super) fn rows_of(&self, chunk: u64) -> Range<u64> {
        let start = self.rows.start + chunk * self.chunk_rows;
        start..self.rows.end.min(start + self.chunk_rows)
    }
}
