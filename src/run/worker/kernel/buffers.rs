//! The pipeline of a kernel test: fill guarded buffers, run, and hand over to inspection.
//!
//! A test runs once on each [`Backdrop`], and every run must pass. A run whose results are those of
//! the first, as they nearly always are, costs a comparison and no second judging.

use super::guarded::{Guarded, StrayWrite, column, guard_bytes};
use super::inspect::Inspection;
use super::launcher::{Launcher, Setting};
use super::prepared::Prepared;
use crate::device::{self, ApiError, ErrorKind, Queue};
use crate::diagnostic::{Problem, Span};
use crate::input::{initial_contents, read_elements};
use crate::run::artifacts::{dump, recorded, replay};
use crate::run::outcome::{Outcome, Seconds, Status, Symptom};
use crate::run::protocol::{Mode, Reply};
use crate::run::worker::context::Stop;
use crate::spec::model::{self, Argument, Contents};
use crate::verify::{Backdrop, Location, has_poison};
use rayon::prelude::*;
use std::time::Instant;

/// A test whose buffers hold more bytes than this goes without the last backdrop, which shows the least.
const LARGE: usize = 16 << 20;
/// Elements that one task compares.
const STRETCH: usize = 1 << 16;

/// One case on its way through its runs.
struct Trial<'a> {
    prepared: &'a Prepared<'a>,
    launcher: Launcher<'a>,
    /// The expected values of each argument that has them from a file.
    files: Vec<Vec<u8>>,
    /// What each buffer held after the first run; `None` if it is as it was.
    first: Vec<Option<Vec<u8>>>,
    /// Whatever has gone wrong other than in the values of the buffers.
    mishaps: Outcome,
    /// The first stray write, and the backdrop on which it showed.
    stray: Option<(StrayWrite, Backdrop)>,
    /// What the first run printed.
    printed: Option<String>,
}

/// Which run's results to judge.
#[derive(Clone, Copy, PartialEq)]
enum Judging {
    /// The first, while the second is the latest and tells which elements were never written.
    First,
    Latest,
}

/// Whether a run is the one that dumps, pictures and reproducers show.
#[derive(Clone, Copy, PartialEq)]
enum Saving {
    Always,
    IfWrong,
    Never,
}

impl Prepared<'_> {
    fn filled(&self) -> Result<Vec<Guarded>, Stop> {
        let _hosting = self.context.link.hosting();
        let arguments = &self.test.arguments;
        let guarded = arguments.iter().map(|argument| Guarded::new(argument, &self.context));
        let mut guarded: Vec<Guarded> = guarded.collect::<Result<_, _>>()?;
        // The input of a buffer may be a formula of the arguments that are passed by value.
        let mut order: Vec<usize> = (0..arguments.len())
            .filter(|&slot| arguments[slot].contents != Contents::Nothing)
            .collect();
        order.sort_by_key(|&slot| arguments[slot].is_buffer());
        let key = self.context.key(self.case);
        for slot in order {
            let mut own = std::mem::take(&mut guarded[slot]);
            let memory: Vec<&[u8]> = guarded.iter().map(Guarded::contents).collect();
            initial_contents(&self.test, slot, key, &memory, &mut own.bytes[own.window.clone()])
                .map_err(|problem| self.context.error(&problem))?;
            guarded[slot] = own;
        }
        Ok(guarded)
    }

    fn expected_files(&self) -> Result<Vec<Vec<u8>>, Stop> {
        let _hosting = self.context.link.hosting();
        let read = |argument: &Argument| {
            let Some((path, element)) = &argument.expected_file else { return Ok(Vec::new()) };
            read_elements(path, element, &argument.shape).map_err(|message| {
                self.context.error(&Problem::new(&argument.span, message)).into()
            })
        };
        self.test.arguments.iter().map(read).collect()
    }

    fn failure(&self, symptom: Symptom, span: &Span, message: String) -> Outcome {
        Outcome::failure(symptom, message).at(Location::new(&self.context.spec.source, span))
    }

    /// The outcome of a test that expects an error code.
    fn refusal(
        &self,
        wanted: &str,
        span: &Span,
        launched: device::Result<f64>,
    ) -> Result<Outcome, Stop> {
        let instead = match launched {
            Err(ApiError { name, kind, .. }) if name == wanted => {
                if kind == ErrorKind::Fatal {
                    self.context.link.retire();
                }
                return Ok(Outcome { checked: 1, ..Outcome::default() });
            }
            Err(error) if error.kind == ErrorKind::Fatal => return Err(error.into()),
            Err(error) => error.to_string(),
            Ok(_) => "the launch succeeded".into(),
        };
        Ok(self.failure(Symptom::WrongResponse, span, format!("expected {wanted}, but {instead}")))
    }

    /// Threads share one output, so a case that they race also runs alone.
    fn judge_printed(&self, printed: &str) -> Outcome {
        let Some((wanted, span)) =
            self.test.printf.as_ref().filter(|_| self.context.settings.racers == 1)
        else {
            return Outcome::default();
        };
        let [wanted_lines, printed_lines] = [wanted.as_str(), printed].map(|text| {
            let mut lines: Vec<&str> = text.lines().collect();
            lines.sort_unstable();
            lines
        });
        if wanted_lines == printed_lines {
            return Outcome { checked: wanted_lines.len().max(1) as u64, ..Outcome::default() };
        }
        self.failure(Symptom::WrongPrintf, span, "the kernel printed something else".into())
            .with_log(if printed.is_empty() { "(nothing)" } else { printed })
    }

    /// Says so if a buffer is so near the device's limit that it has no room for its guards.
    fn note_on_guards(&self) -> Option<String> {
        self.test.arguments.iter().find_map(|argument| {
            let [wanted, room] = guard_bytes(argument, &self.context);
            (room < wanted).then(|| {
                format!("`{}` is near the device's largest allocation, so its guards have only {room} bytes", argument.name)
            })
        })
    }

    pub fn run(&self, queue: &mut dyn Queue) -> Result<Outcome, Stop> {
        let started = Instant::now();
        let context = self.context;
        let mut launcher = Launcher::new(self, queue, self.filled()?);
        let files = self.expected_files()?;
        launcher.set(Backdrop::ALL[0].into());
        if context.settings.mode == Mode::Replay {
            // The driver may not survive the launch.
            context
                .link
                .send(&Reply::Replay(Box::new(replay::of_launches(self, &launcher.guarded))));
        }
        launcher.allocate()?;
        let launched = launcher.run();
        if let Some((wanted, span)) = &self.test.api_error
            && (launched.is_err() || !self.test.expects_success())
        {
            return self.refusal(wanted, span, launched);
        }
        match launched {
            Err(error) if error.kind == ErrorKind::Refused => {
                let problem = Problem::new(&self.test.launches[0].span, error.to_string());
                return Err(context.error(&problem).into());
            }
            other => other?,
        };
        let mut trial = Trial {
            prepared: self,
            launcher,
            files,
            first: Vec::new(),
            mishaps: Outcome::default(),
            stray: None,
            printed: None,
        };
        let mut outcome = trial.outcome()?;
        outcome.checked += u64::from(self.test.expects_success());
        outcome.note = self.note.clone().or_else(|| self.note_on_guards());
        let Launcher { in_kernels, waited, .. } = trial.launcher;
        outcome.seconds = Seconds {
            build: 0.0,
            device: in_kernels,
            transfer: (waited - in_kernels).max(0.0),
            host: started.elapsed().as_secs_f64() - waited,
        };
        if context.settings.mode == Mode::Bench && outcome.status == Status::Pass {
            outcome.timing = Some(context.time(
                crate::spec::model::Workload { bytes: self.work[0], flops: self.work[1] },
                || trial.launcher.run(),
            )?);
        }
        Ok(outcome)
    }
}

impl Trial<'_> {
    /// Takes over after the first run, and does the others.
    fn outcome(&mut self) -> Result<Outcome, Stop> {
        let test = &self.prepared.test;
        let bytes: usize = self.launcher.guarded.iter().map(|zone| zone.window.len()).sum();
        let backdrops = &Backdrop::ALL[..Backdrop::ALL.len() - usize::from(bytes > LARGE)];
        self.look_around(backdrops[0])?;
        self.keep_first();
        let mut outcome = Outcome::default();
        let mut suspect = None;
        for (position, &backdrop) in backdrops.iter().enumerate().skip(1) {
            self.launcher.set(backdrop.into());
            self.launcher.run()?;
            self.look_around(backdrop)?;
            if position == 1 {
                outcome = self.judge(Judging::First, backdrops[0].into(), Saving::Always)?;
            }
            if !self.differs_from_first(backdrop) {
                continue;
            }
            if outcome.status != Status::Pass {
                suspect = suspect.or(Some(backdrop));
            } else {
                let found = self.judge(Judging::Latest, backdrop.into(), Saving::IfWrong)?;
                if found.status != Status::Pass {
                    outcome = self.cause(backdrop)?;
                    outcome.merge(found);
                }
            }
        }
        if let Some(backdrop) = suspect
            && outcome.status == Status::Fail
            && !outcome.symptoms.contains(&Symptom::StrayRead)
            && self.faults_follow_the_guards(backdrop)?
        {
            let message = "the wrong results depend on memory outside the buffers";
            outcome.merge(Outcome::failure(Symptom::StrayRead, message));
        }
        if outcome.status == Status::Fail
            && let Some(problem) = recorded::other_inputs(test, &self.launcher.guarded)
        {
            outcome = self.prepared.context.error(&problem);
        }
        if let Some((stray, backdrop)) = self.stray.take() {
            let span = &test.arguments[stray.slot].span;
            let message = format!("the kernel wrote {}", stray.place);
            let mut with_stray = self.prepared.failure(Symptom::StrayWrite, span, message);
            with_stray.merge(outcome);
            outcome = with_stray;
            if self.prepared.context.settings.mode == Mode::Replay {
                self.launcher.set(backdrop.into());
                let mut replay = replay::of_launches(self.prepared, &self.launcher.guarded);
                replay.needs_guards = true;
                replay.witness =
                    Some(replay::Witness::Stray { slot: stray.slot, offset: stray.offset });
                self.prepared.context.link.send(&Reply::Replay(Box::new(replay)));
            }
        }
        outcome.merge(std::mem::take(&mut self.mishaps));
        match self.printed.take() {
            Some(printed) if outcome.status == Status::Fail && outcome.log.is_none() => {
                Ok(outcome.with_log(&printed))
            }
            _ => Ok(outcome),
        }
    }

    /// Fetches the results of a run, and checks all but their values.
    fn look_around(&mut self, backdrop: Backdrop) -> Result<(), Stop> {
        let prepared = self.prepared;
        let printed = prepared.context.link.take_printed();
        let of_printed = prepared.judge_printed(&printed);
        let is_first = self.printed.is_none();
        self.mishaps.merge(Outcome {
            checked: if is_first { of_printed.checked } else { 0 },
            ..of_printed
        });
        self.printed.get_or_insert(printed);
        if let Some(slot) = self.launcher.fetch()? {
            let argument = &prepared.test.arguments[slot];
            let message = format!(
                "the driver or the kernel wrote into the padding between the rows of `{}`",
                argument.name
            );
            self.mishaps.merge(prepared.failure(Symptom::StrayWrite, &argument.span, message));
        }
        if self.stray.is_none() {
            self.stray = self.launcher.stray_write().map(|stray| (stray, backdrop));
        }
        Ok(())
    }

    fn keep_first(&mut self) {
        let _hosting = self.prepared.context.link.hosting();
        let arguments = &self.prepared.test.arguments;
        for ((argument, zone), after) in
            arguments.iter().zip(&self.launcher.guarded).zip(self.launcher.after())
        {
            // The host's copy of an output is about to get another poison.
            let is_as_it_was = !argument.starts_unwritten() && are_equal(zone.contents(), after);
            self.first.push((!is_as_it_was).then(|| after.to_vec()));
        }
        for (slot, argument) in arguments.iter().enumerate() {
            if argument.record_to.is_some() {
                self.files[slot] = self.first_results()[slot].to_vec();
            }
        }
    }

    fn first_results(&self) -> Vec<&[u8]> {
        let kept = self.first.iter().zip(&self.launcher.guarded);
        kept.map(|(first, zone)| first.as_deref().unwrap_or(zone.contents())).collect()
    }

    /// Whether the latest run, on `backdrop`, may be judged otherwise than the first.
    fn differs_from_first(&self, backdrop: Backdrop) -> bool {
        let _hosting = self.prepared.context.link.hosting();
        let test = &self.prepared.test;
        let (first, latest) = (self.first_results(), self.launcher.after());
        (0..test.arguments.len()).any(|slot| {
            let argument = &test.arguments[slot];
            if !argument.is_buffer() || are_equal(first[slot], latest[slot]) {
                return false;
            }
            if test.reads_result(slot) {
                return true;
            }
            // Padding, scratch memory, and elements that no run wrote, all follow the poison.
            let is_judged =
                |leaf: &usize| !matches!(argument.outcomes[*leaf], model::Outcome::Anything);
            (0..argument.leaves.len()).filter(is_judged).any(|leaf| {
                let poisons = [Backdrop::ALL[0], backdrop]
                    .map(|backdrop| backdrop.bits(argument.leaves[leaf].scalar, 0));
                let [first, latest] =
                    [first[slot], latest[slot]].map(|bytes| column(argument, leaf, bytes));
                (0..argument.elements()).into_par_iter().with_min_len(STRETCH).any(|row| {
                    let found = [first.get(row), latest.get(row)];
                    found[0] != found[1] && !(found == poisons && argument.starts_unwritten())
                })
            })
        })
    }

    /// Judges the buffers of a run that had `setting`.
    fn judge(&mut self, run: Judging, setting: Setting, saving: Saving) -> Result<Outcome, Stop> {
        let Prepared { context, test, case, .. } = self.prepared;
        let _hosting = context.link.hosting();
        let latest = self.launcher.after();
        let results = if run == Judging::First { self.first_results() } else { latest.clone() };
        let has_poison = |(slot, argument): (usize, &Argument)| {
            argument.starts_unwritten()
                && argument.leaves.iter().enumerate().any(|(position, leaf)| {
                    let poison = setting.poison.bits(leaf.scalar, 0);
                    has_poison(
                        column(argument, position, results[slot]),
                        argument.elements(),
                        poison,
                    )
                })
        };
        let needs_second =
            run == Judging::First && test.arguments.iter().enumerate().any(has_poison);
        let before = self.launcher.guarded.iter().map(Guarded::contents);
        let memory: Vec<&[u8]> = before
            .chain(results.iter().copied())
            .chain(self.files.iter().map(Vec::as_slice))
            .collect();
        let inspection = Inspection {
            context: *context,
            case: *case,
            test,
            memory: &memory,
            second: needs_second.then_some(&latest[..]),
        };
        let mut outcome = inspection.outcome()?;
        if saving == Saving::Never || (saving == Saving::IfWrong && outcome.status == Status::Pass)
        {
            return Ok(outcome);
        }
        let folder = context
            .settings
            .dump
            .as_ref()
            .map(|root| dump::new_case_folder(root, &context.spec.id(*case)))
            .transpose()?;
        match folder.as_deref() {
            Some(folder) if context.spec.source.recording => {
                dump::recorded(
                    folder,
                    &inspection,
                    &recorded::trailer(test, &self.launcher.guarded),
                )?;
            }
            None if !context.settings.plots || outcome.mismatches == 0 => {}
            folder => outcome.pictures = dump::arguments(folder, &inspection)?,
        }
        if context.settings.mode == Mode::Replay {
            let witness = replay::witness(&inspection, &outcome);
            let needs_guards = run == Judging::Latest || self.differs_from_first(Backdrop::ALL[1]);
            self.launcher.set(setting);
            let replay = replay::Replay {
                witness,
                needs_guards,
                ..replay::of_launches(self.prepared, &self.launcher.guarded)
            };
            context.link.send(&Reply::Replay(Box::new(replay)));
        }
        Ok(outcome)
    }

    /// Runs once more, and judges that run alone.
    fn again(&mut self, setting: Setting) -> Result<Outcome, Stop> {
        self.launcher.set(setting);
        self.launcher.run()?;
        self.launcher.fetch()?;
        self.judge(Judging::Latest, setting, Saving::Never)
    }

    /// Whether the wrong elements change with the guards, and only with them.
    fn faults_follow_the_guards(&mut self, backdrop: Backdrop) -> Result<bool, Stop> {
        let first = Backdrop::ALL[0];
        let mut faults = |guards: Backdrop| -> Result<Vec<_>, Stop> {
            let outputs = self.again(Setting { guards, poison: first })?.outputs;
            Ok(outputs.into_iter().map(|tally| (tally.mismatches, tally.samples)).collect())
        };
        let (usual, changed) = (faults(first)?, faults(backdrop)?);
        // A race also changes them, but hardly twice in the same way.
        Ok(usual != changed && faults(first)? == usual && faults(backdrop)? == changed)
    }

    /// Why a case that passed on the first backdrop failed on this one.
    fn cause(&mut self, backdrop: Backdrop) -> Result<Outcome, Stop> {
        let first = Backdrop::ALL[0];
        let mut fails = |setting: Setting| -> Result<bool, Stop> {
            Ok(self.again(setting)?.status != Status::Pass)
        };
        let words = backdrop.words();
        let message = if fails(first.into())? || !fails(backdrop.into())? {
            return Ok(Outcome::failure(
                Symptom::Flaky,
                "flaky: the same launch was right once and wrong once",
            ));
        } else if fails(Setting { guards: first, poison: backdrop })? {
            format!(
                "the results depend on what an output held before the launch: they are wrong if that is {words}"
            )
        } else {
            format!(
                "the results depend on memory outside the buffers: they are wrong if that holds {words}"
            )
        };
        Ok(Outcome::failure(Symptom::StrayRead, message))
    }
}

fn are_equal(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len()
        && one.par_chunks(1 << 20).zip(other.par_chunks(1 << 20)).all(|(a, b)| a == b)
}
