//! Runs a kernel test once on each [`FillPattern`], and every run must pass.
//!
//! A run whose results are those of the first, as they nearly always are, costs a comparison and no
//! second judging.

use super::launcher::Launcher;
use super::prepared::PreparedKernel;
use super::steps::EarlyStop;
use crate::run::artifacts::dump::{self, DumpError};
use crate::run::artifacts::{recorded, reproducer};
use crate::run::outcome::{Outcome, Picture, Status};
use crate::run::protocol::{Mode, Reply};
use crate::run::replay::{Replay, Witness};
use crate::run::worker::context::EarlyEnd;
use crate::verify::{
    BufferFindings, Failure, FillPattern, Fills, FirstRun, GuardedArgument, Inspection,
    JudgingProgress, Rerun, StrayWrite, Symptom, diagnose, matching_lines,
};

/// A test whose buffers hold more bytes than this has only the first few patterns.
const LARGE_TEST_BYTES: usize = 16 << 20;
const PATTERNS_OF_A_LARGE_TEST: usize = 3;

/// One case on its way through its runs.
pub(super) struct KernelRuns<'r, 'a> {
    prepared: &'r PreparedKernel<'a>,
    launcher: &'r mut Launcher<'a>,
    /// The expected values of each argument that has them from a file.
    expected_files: Vec<Vec<u8>>,
    /// What printing and the padding of images have shown.
    side_effects: Outcome,
    /// The first stray write, and the pattern on which it showed.
    stray: Option<(StrayWrite, FillPattern)>,
    /// Why some run first ended before its last step, and the pattern of that run.
    early_stop: Option<(Box<EarlyStop>, FillPattern)>,
    /// What the first run printed.
    printed: String,
}

/// Which run's results to judge.
#[derive(Clone, Copy, PartialEq)]
enum JudgedRun {
    /// The first, while the second is the latest and tells which elements were never written. Dumps,
    /// pictures and reproducers show this run.
    First,
    /// The latest, which had this pattern. If it fails, they show it in place of the first.
    Later(FillPattern),
    /// The latest, which only serves a diagnosis.
    Rerun,
}

impl<'r, 'a> KernelRuns<'r, 'a> {
    /// `launcher` has done the first run.
    pub fn new(
        prepared: &'r PreparedKernel<'a>,
        launcher: &'r mut Launcher<'a>,
        expected_files: Vec<Vec<u8>>,
    ) -> KernelRuns<'r, 'a> {
        KernelRuns {
            prepared,
            launcher,
            expected_files,
            side_effects: Outcome::default(),
            stray: None,
            early_stop: None,
            printed: String::new(),
        }
    }

    /// Does the other runs, and sums up what all of them show.
    pub fn outcome(mut self) -> Result<Outcome, EarlyEnd> {
        let mut outcome = self.judge_values()?;
        if outcome.status == Status::Fail
            && let Some(problem) = recorded::changed_inputs(&self.launcher.arguments)
        {
            outcome = self.prepared.context.error(&problem);
        }
        if let Some(mut stopped) = self.report_early_stop() {
            stopped.merge(outcome);
            outcome = stopped;
        }
        // The message of a stray write goes before any other.
        if let Some(mut with_stray) = self.report_stray_write() {
            with_stray.merge(outcome);
            outcome = with_stray;
        }
        outcome.merge(self.side_effects);
        if outcome.status == Status::Fail && outcome.log.is_none() {
            outcome = outcome.with_log(&self.printed);
        }
        Ok(outcome)
    }

    fn patterns(&self) -> &'static [FillPattern] {
        let bytes: usize = self.launcher.arguments.iter().map(|own| own.contents().len()).sum();
        if bytes > LARGE_TEST_BYTES {
            &FillPattern::ALL[..PATTERNS_OF_A_LARGE_TEST]
        } else {
            &FillPattern::ALL
        }
    }

    /// Does the other runs, and gives the outcome for the values in the buffers.
    fn judge_values(&mut self) -> Result<Outcome, EarlyEnd> {
        self.check_side_effects(FillPattern::FIRST)?;
        self.keep_first_results();
        let mut outcome = Outcome::default();
        // The first pattern on which results changed that were wrong already.
        let mut suspect = None;
        for &pattern in &self.patterns()[1..] {
            self.launcher.fill(pattern.into());
            self.launcher.run()?;
            self.check_side_effects(pattern)?;
            if pattern == FillPattern::SECOND {
                outcome = self.judge(JudgedRun::First)?;
            }
            if suspect.is_some() || !self.differs_from_first(pattern) {
                continue;
            }
            if outcome.status != Status::Pass {
                suspect = Some(pattern);
                continue;
            }
            let later = self.judge(JudgedRun::Later(pattern))?;
            if later.status != Status::Pass {
                let cause = self.diagnose(FirstRun::Passed, pattern)?;
                outcome = cause.expect("a pass that became a failure has a cause").into();
                outcome.merge(later);
            }
        }
        if let Some(pattern) = suspect
            && outcome.status == Status::Fail
            && !outcome.symptoms.contains(&Symptom::StrayRead)
            && let Some(cause) = self.diagnose(FirstRun::Failed, pattern)?
        {
            outcome.merge(cause.into());
        }
        Ok(outcome)
    }

    /// Fetches the results of the latest run, which had `pattern`, and checks all but their values.
    fn check_side_effects(&mut self, pattern: FillPattern) -> Result<(), EarlyEnd> {
        let prepared = self.prepared;
        let printed = prepared.context.link.take_printed();
        let mut of_printing = self.judge_printed(&printed);
        if pattern == FillPattern::FIRST {
            self.printed = printed;
        } else {
            // The lines have been counted already.
            of_printing.checked = 0;
        }
        self.side_effects.merge(of_printing);
        if let Some(slot) = self.launcher.fetch()? {
            let argument = &prepared.test.arguments[slot];
            let message = format!(
                "the driver or the kernel wrote into the padding between the rows of `{}`",
                argument.name
            );
            self.side_effects.merge(prepared.failure(Symptom::StrayWrite, &argument.span, message));
        }
        if let Some(stop) = self.launcher.early_stop.take()
            && (self.early_stop.is_none() || stop.read_poison)
        {
            self.early_stop = Some((stop, pattern));
        }
        if self.stray.is_none() {
            self.stray = self.launcher.stray_write().map(|stray| (stray, pattern));
        }
        Ok(())
    }

    fn judge_printed(&self, printed: &str) -> Outcome {
        let prepared = self.prepared;
        let Some(expected) = &prepared.test.expect_printf else { return Outcome::default() };
        // Threads share one output, so a case that several of them run is also run alone, and judged then.
        if prepared.context.settings.threads > 1 {
            return Outcome::default();
        }
        match matching_lines(&expected.value, printed) {
            Some(checked) => Outcome { checked, ..Outcome::default() },
            None => prepared
                .failure(Symptom::WrongPrintf, &expected.span, "the kernel printed something else")
                .with_log(if printed.is_empty() { "(nothing)" } else { printed }),
        }
    }

    /// The outcome of the first run that did not get to its last step, if there was one.
    fn report_early_stop(&mut self) -> Option<Outcome> {
        let (stop, pattern) = self.early_stop.take()?;
        let EarlyStop { outcome, witness, .. } = *stop;
        if self.prepared.context.settings.mode == Mode::Replay {
            self.send_replay(pattern, Replay { witness, needs_guards: true, ..Replay::default() });
        }
        Some(outcome)
    }

    /// The failure for the first stray write, if there was one. The reproducer then shows that write.
    fn report_stray_write(&mut self) -> Option<Outcome> {
        let (stray, pattern) = self.stray.take()?;
        if self.prepared.context.settings.mode == Mode::Replay {
            let witness = Some(Witness::Stray { slot: stray.slot, offset: stray.offset });
            self.send_replay(pattern, Replay { witness, needs_guards: true, ..Replay::default() });
        }
        let argument = &self.prepared.test.arguments[stray.slot];
        Some(self.prepared.failure(Symptom::StrayWrite, &argument.span, stray.message(argument)))
    }

    /// Sends the launches and the buffers of the run on `pattern`, with what `evidence` says of its failure.
    fn send_replay(&mut self, pattern: FillPattern, evidence: Replay) {
        let PreparedKernel { context, test, symbols, .. } = self.prepared;
        self.launcher.fill(pattern.into());
        let Replay { arguments, launches, steps, .. } =
            reproducer::of_launches(test, symbols, &self.launcher.arguments);
        let loops = self.launcher.loop_counts();
        let replay = Replay { arguments, launches, steps, loops, ..evidence };
        context.link.send(&Reply::Replay(Box::new(replay)));
    }

    fn keep_first_results(&mut self) {
        let _host_work = self.prepared.context.link.host_work();
        self.launcher.keep_first_results();
        // A recording expects of every run what the first one gave, and so does a reference kernel.
        let is_reference = self.prepared.from_reference.is_none();
        for (guarded, expected) in self.launcher.arguments.iter().zip(&mut self.expected_files) {
            let argument = guarded.argument;
            if argument.record_to.is_some()
                || (is_reference && argument.reference_element.is_some())
            {
                *expected = guarded.first_results().to_vec();
            }
        }
    }

    /// Whether the latest run, which had `pattern`, may be judged otherwise than the first.
    fn differs_from_first(&self, pattern: FillPattern) -> bool {
        let _host_work = self.prepared.context.link.host_work();
        let mut results = self.launcher.arguments.iter().zip(self.launcher.latest_results());
        results.any(|(own, latest)| own.differs_from_first(&self.prepared.test, latest, pattern))
    }

    fn diagnose(
        &mut self,
        first_run: FirstRun,
        changed: FillPattern,
    ) -> Result<Option<Failure>, EarlyEnd> {
        diagnose(first_run, changed, |fills: Fills| {
            self.launcher.fill(fills);
            self.launcher.run()?;
            self.launcher.fetch()?;
            let outcome = self.judge(JudgedRun::Rerun)?;
            Ok(Rerun { passes: outcome.status == Status::Pass, tallies: outcome.outputs })
        })
    }

    /// Judges the buffers of one run, and saves them if that run is the one to show.
    fn judge(&mut self, run: JudgedRun) -> Result<Outcome, EarlyEnd> {
        let PreparedKernel { context, test, case, .. } = self.prepared;
        let _host_work = context.link.host_work();
        let arguments = &self.launcher.arguments;
        let latest = self.launcher.latest_results();
        let is_first = run == JudgedRun::First;
        // In the order of `Kernel::slots`.
        let mut memory: Vec<&[u8]> = arguments.iter().map(GuardedArgument::contents).collect();
        if is_first {
            memory.extend(arguments.iter().map(GuardedArgument::first_results));
        } else {
            memory.extend(&latest);
        }
        memory.extend(self.expected_files.iter().map(Vec::as_slice));
        let memory = self.launcher.arrays.after(&memory);
        let needs_second = is_first && arguments.iter().any(GuardedArgument::needs_second_launch);
        let inspection = Inspection {
            test,
            source: &context.spec.source,
            memory: &memory,
            second_run: needs_second.then_some(&latest[..]),
            with_plots: context.settings.plots,
            on_progress: &|JudgingProgress { done, of }| {
                context.link.send(&Reply::Judging { case: *case, done, of })
            },
        };
        let findings = inspection.findings().map_err(|problem| context.error(&problem))?;
        let mut outcome = Outcome::merged(findings.into_iter().map(|found| self.outcome_of(found)));

        let pattern = match run {
            JudgedRun::First => FillPattern::FIRST,
            JudgedRun::Later(pattern) if outcome.status != Status::Pass => pattern,
            JudgedRun::Later(_) | JudgedRun::Rerun => return Ok(outcome),
        };
        outcome.pictures =
            self.save(&inspection, &outcome).map_err(|error| context.dump_error(error))?;
        if context.settings.mode == Mode::Replay {
            let witness = reproducer::witness(&inspection, &outcome.outputs);
            let needs_guards = !is_first || self.differs_from_first(FillPattern::SECOND);
            self.send_replay(pattern, Replay { witness, needs_guards, ..Replay::default() });
        }
        Ok(outcome)
    }

    fn outcome_of(&self, findings: BufferFindings) -> Outcome {
        match findings {
            BufferFindings::Tallies(tallies) => Outcome::from_tallies(tallies),
            BufferFindings::Inverted { checked, failure: None, .. } => {
                Outcome { checked, ..Outcome::default() }
            }
            BufferFindings::Inverted { slot, checked, failure: Some(failure) } => {
                let span = &self.prepared.test.arguments[slot].span;
                Outcome { checked, ..self.prepared.failure(failure.symptom, span, failure.message) }
            }
        }
    }

    /// Writes the files that the settings ask for, and gives the pictures for a report.
    fn save(&self, inspection: &Inspection, outcome: &Outcome) -> Result<Vec<Picture>, DumpError> {
        let PreparedKernel { context, case, .. } = self.prepared;
        let Some(root) = &context.settings.dump else {
            let wants_pictures = context.settings.plots && outcome.mismatches > 0;
            return if wants_pictures { dump::arguments(None, inspection) } else { Ok(Vec::new()) };
        };
        let folder = dump::new_case_folder(root, &context.spec.id(*case))?;
        if context.spec.source.recording {
            dump::recorded(&folder, inspection, &recorded::trailer(&self.launcher.arguments))?;
            return Ok(Vec::new());
        }
        dump::arguments(Some(&folder), inspection)
    }
}
