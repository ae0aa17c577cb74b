//! Launches some widths on the inputs of one chunk, and lends out their results.

use super::inputs::generate;
use super::pipeline::{ExpressionPipeline, WidthCase};
use super::queue::ThreadQueue;
use crate::device::{self, Geometry, KernelArgument, Program};
use crate::input::{PAGE, PageMaker};
use crate::plan::ColumnLayout;
use crate::run::outcome::Seconds;
use crate::run::worker::context::EarlyEnd;
use crate::verify::{Chunk, Failure, PoisonByte, RepeatedByte, SecondLaunch, Symptom};
use std::ops::Range;
use std::time::Instant;

/// Every vector width divides this.
const WIDTH_MULTIPLE: usize = 48;

/// Which launch's results to judge.
#[derive(Clone, Copy)]
pub(super) enum JudgedLaunch {
    /// The first, which is the only one so far.
    Only,
    /// The first, with the second to tell what was never written.
    FirstOfTwo,
    /// The latest, after the first has been judged.
    Later,
}

/// One thread's chunk. A list of `widths` has their positions among the pipeline's, and their
/// results lie in the order of that list.
pub(super) struct ChunkLauncher<'a, 'd> {
    pipeline: &'a ExpressionPipeline<'a>,
    pub queue: &'a mut ThreadQueue<'d>,
    page_maker: PageMaker<'a>,
    /// The rows of the case that count in the chunk. The layouts have more, to fill the work-groups.
    pub rows: Range<u64>,
    pub input_layout: ColumnLayout,
    pub result_layout: ColumnLayout,
    /// The time in kernels and in transfers so far.
    pub seconds: Seconds,
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

impl<'a, 'd> ChunkLauncher<'a, 'd> {
    pub fn new(
        pipeline: &'a ExpressionPipeline<'a>,
        queue: &'a mut ThreadQueue<'d>,
    ) -> ChunkLauncher<'a, 'd> {
        let test = pipeline.widths[0].test;
        ChunkLauncher {
            pipeline,
            queue,
            page_maker: pipeline.input_rows.page_maker(),
            rows: 0..0,
            input_layout: ColumnLayout::inputs(test, 0),
            result_layout: ColumnLayout::results(test, 0),
            seconds: Seconds::default(),
        }
    }

    /// Moves to the chunk with this number, and makes its inputs.
    pub fn load(&mut self, chunk: u64) -> Result<(), EarlyEnd> {
        let ExpressionPipeline { context, oracle, group_size, .. } = *self.pipeline;
        let _host_work = context.link.host_work();
        self.rows = self.pipeline.rows_of(chunk);
        let count = (self.rows.end - self.rows.start) as usize;
        let launched_rows = count.next_multiple_of(PAGE.max(WIDTH_MULTIPLE * group_size));
        self.input_layout.rows = launched_rows;
        self.result_layout.rows = launched_rows;
        let bytes = &mut self.queue.inputs.initial;
        generate(oracle, &mut self.page_maker, self.rows.clone(), &self.input_layout, bytes)
            .map_err(|problem| context.error(&problem).into())
    }

    /// Says where `widths` may write, and what that and all around it holds at first.
    fn set_poison(&mut self, widths: &[usize], byte: PoisonByte) {
        let layout = &self.result_layout;
        let ThreadQueue { results, spare, .. } = &mut *self.queue;
        results.windows.clear();
        spare.windows.clear();
        for (position, &width) in widths.iter().enumerate() {
            for column in 0..layout.scalars.len() {
                results.windows.push(shifted(layout.column(column), position * layout.bytes()));
            }
            for area in layout.spare_areas(self.pipeline.widths[width].test) {
                spare.windows.push(shifted(area, position * layout.spare_bytes()));
            }
        }
        results.initial = RepeatedByte { byte, length: widths.len() * layout.bytes() };
        let length = if spare.windows.is_empty() { 0 } else { widths.len() * layout.spare_bytes() };
        spare.initial = RepeatedByte { byte, length };
    }

    /// Launches `widths` on poisoned results and fetches those. Gives the seconds spent in kernels.
    pub fn launch(&mut self, widths: &[usize], poison: PoisonByte) -> device::Result<f64> {
        let started = Instant::now();
        let pipeline = self.pipeline;
        self.set_poison(widths, poison);
        self.queue.reserve()?;
        // What one launch leaves at program scope must not reach the next.
        let renewed = pipeline.program.renewed()?;
        let program = renewed.as_deref().unwrap_or(pipeline.program);
        self.queue.upload()?;
        for (position, &width) in widths.iter().enumerate() {
            self.enqueue(program, &pipeline.widths[width], position)?;
        }
        self.queue.fetch_results()?;
        let in_kernels = self.queue.queue.finish()?;
        self.seconds.device += in_kernels;
        self.seconds.transfer += (started.elapsed().as_secs_f64() - in_kernels).max(0.0);
        Ok(in_kernels)
    }

    /// Queues the kernel of one width, whose results go to `position` among those launched.
    fn enqueue(
        &mut self,
        program: &dyn Program,
        width: &WidthCase,
        position: usize,
    ) -> device::Result<()> {
        let rows = self.result_layout.rows;
        let items = if width.test.oracle.row_per_item {
            rows
        } else {
            rows / usize::from(width.test.width)
        };
        let results_start = (position * self.result_layout.bytes()) as u32;
        let buffers = self.queue.buffers();
        let arguments = [
            KernelArgument::Buffer(buffers.inputs),
            KernelArgument::Buffer(buffers.results),
            KernelArgument::Buffer(buffers.spare),
            KernelArgument::Bytes(&width.selector.to_ne_bytes()),
            KernelArgument::Bytes(&results_start.to_ne_bytes()),
            KernelArgument::Bytes(&(rows as u32).to_ne_bytes()),
        ];
        let local = [self.pipeline.group_size];
        let geometry = Geometry { global: &[items], local: Some(&local), offset: None, shared: 0 };
        self.queue.queue.launch(program, width.kernel, &arguments, geometry)
    }

    /// What the latest launch wrote where it should not. Reading the inputs back costs a transfer, so
    /// that is done only for the job's first chunk.
    pub fn stray_write(&mut self) -> device::Result<Option<Failure>> {
        if self.queue.wrote_outside_results() {
            let message = "the kernel wrote outside its results";
            return Ok(Some(Failure::new(Symptom::StrayWrite, message)));
        }
        if self.rows == self.pipeline.rows_of(0) && self.queue.changed_inputs()? {
            let message = "the kernel changed its inputs, or wrote next to them";
            return Ok(Some(Failure::new(Symptom::ChangedInput, message)));
        }
        Ok(None)
    }

    /// Whether the width at `position` among those launched now has other results than at first.
    pub fn differs_from_first(&self, position: usize) -> bool {
        let layout = &self.result_layout;
        (0..layout.scalars.len()).any(|column| {
            let bytes = shifted(layout.column(column), position * layout.bytes());
            self.queue.latest_results()[bytes.clone()] != self.queue.first_results()[bytes]
        })
    }

    /// The inputs, and the results of one launch of `widths`.
    pub fn chunk(&self, widths: &[usize], launch: JudgedLaunch) -> Chunk<'_> {
        let latest = self.queue.latest_results();
        let (results, second) = match launch {
            JudgedLaunch::Only => (latest, SecondLaunch::NotYet),
            JudgedLaunch::FirstOfTwo => (self.queue.first_results(), SecondLaunch::Done(latest)),
            JudgedLaunch::Later => (latest, SecondLaunch::NotNeeded),
        };
        let inputs = &self.queue.inputs.initial;
        let mut chunk =
            Chunk::new(self.pipeline.oracle, self.rows.clone(), &self.input_layout, inputs);
        for &width in widths {
            chunk.add_width(self.pipeline.widths[width].test, &self.result_layout, results, second);
        }
        chunk
    }
}
