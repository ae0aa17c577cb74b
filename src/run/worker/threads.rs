//! Starts a case's pipeline on one host thread or on several, and joins their outcomes.
//!
//! Threads serve two ends. By default they share the chunks of an expression test, for speed. With
//! `--threads` each runs the whole case at the same time, to test the driver.

use super::build::{BuiltProgram, PlacedCase};
use super::context::{CaseContext, EarlyEnd};
use super::expression::{ExpressionPipeline, ThreadQueue, WidthCase};
use super::kernel::{PreparedKernel, ReferenceDevices};
use crate::device::{self, Device};
use crate::plan::EntryPoint;
use crate::run::outcome::{Outcome, Repeats};
use crate::run::protocol::{Request, Settings};
use crate::spec::model::{Form, Kernel};
use std::sync::Barrier;
use std::sync::atomic::AtomicU64;

/// An outcome for each of `cases` cases that ran together, unless the device failed.
pub(super) fn outcomes_of(
    result: Result<Vec<Outcome>, EarlyEnd>,
    cases: usize,
) -> device::Result<Vec<Outcome>> {
    result.or_else(|end| Ok(vec![end.into_outcome()?; cases]))
}

/// A queue for each thread, made when it is first needed and kept for later cases.
pub(super) struct HostThreads<'d> {
    device: &'d dyn Device,
    queues: Vec<ThreadQueue<'d>>,
    references: ReferenceDevices<'d>,
}

impl<'d> HostThreads<'d> {
    pub fn new(device: &'d dyn Device) -> HostThreads<'d> {
        HostThreads { device, queues: Vec::new(), references: ReferenceDevices::new(device) }
    }

    /// Calls `work` on `count` threads that start together, each with its own queue.
    fn on_each<T: Send>(
        &mut self,
        count: usize,
        work: impl Fn(&mut ThreadQueue<'d>) -> device::Result<T> + Sync,
    ) -> device::Result<Vec<T>> {
        while self.queues.len() < count {
            self.queues.push(ThreadQueue::new(self.device.queue()?));
        }
        if count == 1 {
            return Ok(vec![work(&mut self.queues[0])?]);
        }
        let start = Barrier::new(count);
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for queue in &mut self.queues[..count] {
                threads.push(scope.spawn(|| {
                    start.wait();
                    work(queue)
                }));
            }
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    pub fn kernel_test(
        &mut self,
        context: CaseContext,
        built: &BuiltProgram,
        placed: PlacedCase,
        test: &Kernel,
    ) -> Result<Outcome, EarlyEnd> {
        let mut prepared =
            PreparedKernel::new(context, &*built.program, placed.entry, placed.case, test)?;
        prepared.run_reference(&mut self.references)?;
        if context.settings.threads == 1 || test.expect_printf.is_none() {
            return Ok(self.run_at_once(&prepared, built)?);
        }
        // What several threads print is mixed up, so the printing is judged in a run of its own.
        let settings = &Settings { threads: 1, ..context.settings.clone() };
        let on_one_thread =
            PreparedKernel { context: CaseContext { settings, ..context }, ..prepared.clone() };
        let alone = self.run_at_once(&on_one_thread, built)?;
        let together = self.run_at_once(&prepared, built)?;
        // Both runs judge the same elements, which must count once.
        let (mut worse, better) =
            if together.status > alone.status { (together, alone) } else { (alone, together) };
        worse.symptoms.extend(better.symptoms);
        worse.seconds.add(better.seconds, 1.0);
        Ok(worse)
    }

    /// Runs a kernel test on each thread of `--threads`.
    fn run_at_once(
        &mut self,
        prepared: &PreparedKernel,
        built: &BuiltProgram,
    ) -> device::Result<Outcome> {
        let runs = self.on_each(prepared.context.settings.threads, |queue| {
            queue.release()?;
            let run = built.with_fresh(|program| {
                // What a driver printed in a new build is not the kernel's.
                prepared.context.link.take_printed();
                PreparedKernel { program, ..prepared.clone() }.run(&mut *queue.queue)
            });
            run.or_else(EarlyEnd::into_outcome)
        })?;
        Ok(Outcome::of_repeats(runs, Repeats::Threads))
    }

    /// Runs the widths in `group` on the same inputs, and gives an outcome for each.
    pub fn expression_test(
        &mut self,
        context: CaseContext,
        built: &BuiltProgram,
        group: &[PlacedCase],
        request: &Request,
    ) -> Result<Vec<Outcome>, EarlyEnd> {
        let widths: Vec<WidthCase> = group.iter().map(width_case).collect();
        let part = request.job.part;
        let pipeline = ExpressionPipeline::new(context, &*built.program, &widths, part)?;
        let each_runs_all = request.settings.threads > 1;
        let count = if each_runs_all {
            request.settings.threads
        } else {
            request.threads.streaming.min(pipeline.chunks() as usize).max(1)
        };
        let shared_counter = AtomicU64::new(0);
        let by_thread = self.on_each(count, |queue| {
            let own_counter = AtomicU64::new(0);
            let next_chunk = if each_runs_all { &own_counter } else { &shared_counter };
            let run = built.with_fresh(|program| {
                if std::ptr::addr_eq(program, &*built.program) {
                    pipeline.run(queue, next_chunk)
                } else {
                    ExpressionPipeline::new(context, program, &widths, part)?.run(queue, next_chunk)
                }
            });
            outcomes_of(run, widths.len())
        })?;

        let mut by_width = vec![Vec::new(); widths.len()];
        for outcomes in by_thread {
            for (runs, outcome) in by_width.iter_mut().zip(outcomes) {
                runs.push(outcome);
            }
        }
        let join = |runs| {
            if each_runs_all {
                Outcome::of_repeats(runs, Repeats::Threads)
            } else {
                Outcome::merged(runs)
            }
        };
        Ok(by_width.into_iter().map(join).collect())
    }
}

fn width_case<'a>(&PlacedCase { case, bound, entry }: &PlacedCase<'a>) -> WidthCase<'a> {
    let (Form::Expression(test), EntryPoint::Generated { kernel, selector }) = (&bound.form, entry)
    else {
        unreachable!("every expression test has a generated kernel");
    };
    WidthCase { case, test, kernel, selector: *selector, workload: bound.workload }
}
