//! One thread's work on an expression test: launches each chunk as often as its verdict needs, and
//! gathers an outcome for each width.

use super::launch::{ChunkLauncher, JudgedLaunch};
use super::pipeline::{ExpressionPipeline, WidthCase};
use super::queue::ThreadQueue;
use crate::run::artifacts::{dump, reproducer};
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::{Mode, Reply};
use crate::run::timing::Timing;
use crate::run::worker::context::EarlyEnd;
use crate::spec::model::WorkDone;
use crate::verify::{
    BlockJudge, Interruption, Location, PoisonByte, Symptom, Tally, WidthFindings, new_tallies,
};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// A list of `widths` has their positions among the pipeline's.
struct ChunkChecker<'a, 'd> {
    pipeline: &'a ExpressionPipeline<'a>,
    launcher: ChunkLauncher<'a, 'd>,
    judge: BlockJudge<'a>,
    /// One for each of the pipeline's widths.
    outcomes: Vec<Outcome>,
}

/// What is left to do after a launch whose guards have been looked at.
#[derive(PartialEq)]
enum AfterLaunch {
    Judge,
    /// Some width wrote astray, and each has been checked alone to see which.
    Nothing,
}

impl ExpressionPipeline<'_> {
    /// Runs the chunks whose numbers `next_chunk` hands out, and gives an outcome for each width.
    pub fn run(
        &self,
        queue: &mut ThreadQueue,
        next_chunk: &AtomicU64,
    ) -> Result<Vec<Outcome>, EarlyEnd> {
        let started = Instant::now();
        let empty_outcome = |width: &WidthCase| Outcome::from_tallies(new_tallies(width.test));
        let mut checker = ChunkChecker {
            pipeline: self,
            launcher: ChunkLauncher::new(self, queue),
            judge: self.judge.for_thread(),
            outcomes: self.widths.iter().map(empty_outcome).collect(),
        };
        let all_widths: Vec<usize> = (0..self.widths.len()).collect();
        let elements_per_row = (self.widths.len() * self.widths[0].test.lanes_per_row()) as u64;
        loop {
            let chunk = next_chunk.fetch_add(1, Ordering::Relaxed);
            if chunk >= self.chunks() {
                break;
            }
            checker.launcher.load(chunk)?;
            checker.check(&all_widths)?;
            let rows = &checker.launcher.rows;
            self.context.link.progress((rows.end - rows.start) * elements_per_row);
        }

        let ChunkChecker { mut launcher, mut outcomes, .. } = checker;
        let mut seconds = launcher.seconds;
        seconds.host = started.elapsed().as_secs_f64() - seconds.total();
        let wants_timing = self.context.settings.mode == Mode::Bench && !launcher.rows.is_empty();
        for (width, outcome) in outcomes.iter_mut().enumerate() {
            outcome.seconds.add(seconds, 1.0 / self.widths.len() as f64);
            for (tally, output) in outcome.outputs.iter_mut().zip(&self.widths[width].test.outputs)
            {
                let span = &self.oracle.results[output.column].span;
                tally.location = Some(Location::new(&self.context.spec.source, span));
            }
            if wants_timing && outcome.status == Status::Pass {
                outcome.timing = Some(self.time(&mut launcher, width)?);
            }
        }
        Ok(outcomes)
    }

    /// Times one width on the first chunk.
    fn time(&self, launcher: &mut ChunkLauncher, width: usize) -> Result<Timing, EarlyEnd> {
        launcher.load(0)?;
        let WidthCase { test, workload, .. } = self.widths[width];
        let elements = (launcher.result_layout.rows * test.lanes_per_row()) as f64;
        let buffer_bytes = (launcher.input_layout.bytes() + launcher.result_layout.bytes()) as f64;
        let workload = WorkDone {
            bytes: Some(workload.bytes.map_or(buffer_bytes, |bytes| bytes * elements)),
            flops: workload.flops.map(|flops| flops * elements),
        };
        Ok(self.context.time(workload, || launcher.launch(&[width], PoisonByte::First))?)
    }
}

fn outcome_of(findings: WidthFindings) -> Outcome {
    let mut outcome = Outcome::from_tallies(findings.tallies);
    if let Some(failure) = findings.in_filler {
        outcome.merge(failure.into());
    }
    outcome
}

impl ChunkChecker<'_, '_> {
    /// Launches and judges `widths` on the loaded chunk. Nearly always, one launch is enough.
    fn check(&mut self, widths: &[usize]) -> Result<(), EarlyEnd> {
        if self.guarded_launch(widths, PoisonByte::First)? == AfterLaunch::Nothing {
            return Ok(());
        }
        // Only a second output can be read before it is written, so only then can the poison change
        // a result. The case's first chunk is then launched on every poison.
        let has_second_output = self.pipeline.widths[0].test.outputs.len() > 1;
        let tries_every_poison = has_second_output && self.launcher.rows.start == 0;
        if !tries_every_poison && let Some(found) = self.judge(widths, JudgedLaunch::Only)? {
            return self.keep(widths, found, JudgedLaunch::Only);
        }

        self.launcher.queue.keep_first_results();
        if self.guarded_launch(widths, PoisonByte::Second)? == AfterLaunch::Nothing {
            return Ok(());
        }
        let found = self.judge(widths, JudgedLaunch::FirstOfTwo)?;
        let found = found.expect("there has been a second launch");
        self.keep(widths, found, JudgedLaunch::FirstOfTwo)?;
        self.check_later_launch(widths)?;
        if tries_every_poison {
            self.launcher.launch(widths, PoisonByte::Nan)?;
            self.check_later_launch(widths)?;
        }
        Ok(())
    }

    /// Launches `widths`, and blames a stray write on those that made it.
    fn guarded_launch(
        &mut self,
        widths: &[usize],
        poison: PoisonByte,
    ) -> Result<AfterLaunch, EarlyEnd> {
        self.launcher.launch(widths, poison)?;
        let Some(mut failure) = self.launcher.stray_write()? else { return Ok(AfterLaunch::Judge) };
        if let [only] = *widths {
            self.outcomes[only].merge(failure.into());
            return Ok(AfterLaunch::Judge);
        }
        for &width in widths {
            self.check(&[width])?;
        }
        let is_guilty = |&width: &usize| self.outcomes[width].symptoms.contains(&failure.symptom);
        if !widths.iter().any(is_guilty) {
            failure.message += ", in a launch of several widths";
            self.outcomes[widths[0]].merge(failure.into());
        }
        Ok(AfterLaunch::Nothing)
    }

    /// Judges a further launch of the same inputs, for the widths that have passed and now differ.
    fn check_later_launch(&mut self, widths: &[usize]) -> Result<(), EarlyEnd> {
        let mut suspects = Vec::new();
        for (position, &width) in widths.iter().enumerate() {
            let has_passed = self.outcomes[width].status == Status::Pass;
            if has_passed && self.launcher.differs_from_first(position) {
                suspects.push(width);
            }
        }
        if suspects.is_empty() {
            return Ok(());
        }
        let found = self.judge(widths, JudgedLaunch::Later)?;
        for (width, mut found) in widths.iter().zip(found.expect("it needs no second launch")) {
            if !suspects.contains(width) || found.status == Status::Pass {
                continue;
            }
            // These elements have been counted already.
            found.checked = 0;
            for tally in &mut found.outputs {
                tally.checked = 0;
            }
            let message =
                "the results depend on what the outputs held before, or vary from launch to launch";
            self.outcomes[*width].merge(Outcome::failure(Symptom::StrayRead, message));
            self.outcomes[*width].merge(found);
        }
        Ok(())
    }

    /// An outcome for each of `widths`, or `None` if the chunk has to be launched again first.
    fn judge(
        &mut self,
        widths: &[usize],
        launch: JudgedLaunch,
    ) -> Result<Option<Vec<Outcome>>, EarlyEnd> {
        let context = self.pipeline.context;
        let _host_work = context.link.host_work();
        let earlier: Vec<&[Tally]> =
            widths.iter().map(|&width| &self.outcomes[width].outputs[..]).collect();
        let chunk = self.launcher.chunk(widths, launch);
        match chunk.judge(&mut self.judge, &earlier, context.settings.plots) {
            Ok(findings) => Ok(Some(findings.into_iter().map(outcome_of).collect())),
            Err(Interruption::NeedsSecondLaunch) => Ok(None),
            Err(Interruption::Formula(problem)) => Err(context.error(&problem).into()),
        }
    }

    /// Adds what was `found` in a chunk to the outcomes, and saves the chunk if it shows a case best:
    /// if it has the case's first mismatch, or else is its first chunk.
    fn keep(
        &mut self,
        widths: &[usize],
        found: Vec<Outcome>,
        launch: JudgedLaunch,
    ) -> Result<(), EarlyEnd> {
        let context = self.pipeline.context;
        let chunk = self.launcher.chunk(widths, launch);
        for (position, (&width, found)) in widths.iter().zip(found).enumerate() {
            let has_first_mismatch = found.mismatches > 0 && self.outcomes[width].mismatches == 0;
            let is_saved = has_first_mismatch || chunk.first_row == 0;
            if is_saved && let Some(root) = &context.settings.dump {
                let _host_work = context.link.host_work();
                let id = context.spec.id(self.pipeline.widths[width].case);
                dump::new_case_folder(root, &id)
                    .and_then(|folder| dump::chunk(&folder, &chunk, position, &mut self.judge))
                    .map_err(|error| context.dump_error(error))?;
            }
            if is_saved && context.settings.mode == Mode::Replay {
                let replay = reproducer::of_work_item(&chunk, position, &found.outputs);
                context.link.send(&Reply::Replay(Box::new(replay)));
            }
            self.outcomes[width].merge(found);
        }
        Ok(())
    }
}
