//! Takes a prepared kernel test to its outcome: does the first run, which the driver may refuse, and
//! leaves the others to `runs`.

use super::launcher::Launcher;
use super::prepared::PreparedKernel;
use super::runs::KernelRuns;
use crate::device::{self, ErrorKind, Queue};
use crate::diagnostic::Problem;
use crate::input::read_elements;
use crate::run::artifacts::reproducer;
use crate::run::outcome::{Outcome, Seconds, Status};
use crate::run::protocol::{Mode, Reply};
use crate::run::worker::context::EarlyEnd;
use crate::spec::model::ExpectedStatus;
use crate::verify::{FillPattern, GuardSize, Symptom};
use std::time::Instant;

impl PreparedKernel<'_> {
    pub fn run(&self, queue: &mut dyn Queue) -> Result<Outcome, EarlyEnd> {
        let started = Instant::now();
        let context = self.context;
        let mut launcher = Launcher::new(self, queue)?;
        let expected_files = self.expected_files()?;
        launcher.fill(FillPattern::FIRST.into());
        if context.settings.mode == Mode::Replay {
            // This is sent now, since the driver may not survive the launch.
            let replay = reproducer::of_launches(&self.test, &self.symbols, &launcher.arguments);
            context.link.send(&Reply::Replay(Box::new(replay)));
        }
        launcher.allocate()?;
        match (launcher.run(), &self.test.expect_status) {
            (Ok(_), Some(ExpectedStatus { is_success: true, .. }) | None) => {}
            (launched, Some(expected)) => return self.judge_status(expected, launched),
            (Err(error), None) if error.kind == ErrorKind::Refused => {
                let problem = Problem::new(&self.test.launches[0].span, error.to_string());
                return Err(context.error(&problem).into());
            }
            (Err(error), None) => return Err(error.into()),
        }

        let mut outcome = KernelRuns::new(self, &mut launcher, expected_files).outcome()?;
        outcome.checked += u64::from(self.test.expects_success());
        let of_reference = self.from_reference.as_ref().map(|values| values.note.clone());
        let of_sizes = self.note.clone().or_else(|| self.note_on_guards());
        outcome.note =
            of_reference.into_iter().chain(of_sizes).reduce(|one, other| one + "; " + &other);
        outcome.seconds = Seconds {
            build: 0.0,
            device: launcher.seconds_in_kernels,
            transfer: (launcher.seconds_waited - launcher.seconds_in_kernels).max(0.0),
            host: started.elapsed().as_secs_f64() - launcher.seconds_waited,
        };
        if context.settings.mode == Mode::Bench && outcome.status == Status::Pass {
            let mut early_stop = None;
            let timing = context.time(self.workload, || {
                let seconds = launcher.run()?;
                early_stop = early_stop.take().or(launcher.early_stop.take());
                Ok(seconds)
            })?;
            match early_stop {
                Some(stop) => outcome.merge(stop.outcome),
                None => outcome.timing = Some(timing),
            }
        }
        Ok(outcome)
    }

    /// Runs a reference kernel, and gives its outcome with the results of each output that it is for.
    pub(super) fn run_as_reference(
        &self,
        queue: &mut dyn Queue,
    ) -> Result<(Outcome, Vec<Vec<u8>>), EarlyEnd> {
        let mut launcher = Launcher::new(self, queue)?;
        launcher.fill(FillPattern::FIRST.into());
        launcher.allocate()?;
        match launcher.run() {
            Ok(_) => {}
            Err(error) if error.kind == ErrorKind::Refused => {
                return Err(Outcome::new(Status::Error, error.to_string()).into());
            }
            Err(error) => return Err(error.into()),
        }
        let mut results = vec![Vec::new(); self.test.arguments.len()];
        let outcome = KernelRuns::new(self, &mut launcher, results.clone()).outcome()?;
        for (guarded, values) in launcher.arguments.iter().zip(&mut results) {
            if guarded.argument.reference_element.is_some() {
                *values = guarded.first_results().to_vec();
            }
        }
        Ok((outcome, results))
    }

    /// The expected values of each argument that has them from a file or the reference, and nothing for the others.
    fn expected_files(&self) -> Result<Vec<Vec<u8>>, EarlyEnd> {
        let _host_work = self.context.link.host_work();
        let mut files = match &self.from_reference {
            Some(values) => values.by_argument.clone(),
            None => vec![Vec::new(); self.test.arguments.len()],
        };
        for (argument, values) in self.test.arguments.iter().zip(&mut files) {
            if let Some(file) = &argument.expect_file {
                *values =
                    read_elements(&file.path, &file.element, &argument.shape).map_err(|error| {
                        self.context.error(&Problem::new(&argument.span, error.to_string()))
                    })?;
            }
        }
        Ok(files)
    }

    /// The outcome of a test with `expect_error`, whose launch failed or should have.
    fn judge_status(
        &self,
        expected: &ExpectedStatus,
        launched: device::Result<f64>,
    ) -> Result<Outcome, EarlyEnd> {
        let instead = match launched {
            Err(error) if error.name == expected.name => {
                if error.kind == ErrorKind::Fatal {
                    self.context.link.retire();
                }
                return Ok(Outcome { checked: 1, ..Outcome::default() });
            }
            Err(error) if error.kind == ErrorKind::Fatal => return Err(error.into()),
            Err(error) => error.to_string(),
            Ok(_) => "the launch succeeded".into(),
        };
        let message = format!("expected {}, but {instead}", expected.name);
        Ok(self.failure(Symptom::WrongResponse, &expected.span, message))
    }

    /// Says so if a buffer is so near the device's limit that it has no room for its guards.
    fn note_on_guards(&self) -> Option<String> {
        for argument in &self.test.arguments {
            let GuardSize { wanted, actual } = GuardSize::of(argument, self.context.device);
            if actual < wanted {
                return Some(format!(
                    "`{}` is near the device's largest allocation, so its guards have only {actual} bytes",
                    argument.name
                ));
            }
        }
        None
    }
}
