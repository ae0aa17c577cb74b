//! What both pipelines are given for a case, and how they end one early.

use super::link::ParentLink;
use crate::device::{self, ApiError, DeviceInfo};
use crate::diagnostic::Problem;
use crate::input::seed_for;
use crate::run::artifacts::dump::DumpError;
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::Settings;
use crate::run::timing::Timing;
use crate::spec::model::WorkDone;
use crate::spec::{Case, Spec};
use crate::verify::Location;

/// Why a pipeline stopped before its last step.
pub(crate) enum EarlyEnd {
    /// The case's outcome is known already.
    Outcome(Box<Outcome>),
    /// A call into the driver failed, which ends the worker.
    Device(ApiError),
}

impl EarlyEnd {
    pub(super) fn into_outcome(self) -> device::Result<Outcome> {
        match self {
            EarlyEnd::Outcome(outcome) => Ok(*outcome),
            EarlyEnd::Device(error) => Err(error),
        }
    }
}

impl From<ApiError> for EarlyEnd {
    fn from(error: ApiError) -> EarlyEnd {
        EarlyEnd::Device(error)
    }
}

impl From<Outcome> for EarlyEnd {
    fn from(outcome: Outcome) -> EarlyEnd {
        EarlyEnd::Outcome(Box::new(outcome))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CaseContext<'a> {
    pub settings: &'a Settings,
    pub device: &'a DeviceInfo,
    pub link: &'a ParentLink,
    pub spec: &'a Spec,
}

impl CaseContext<'_> {
    /// The outcome of a case whose spec has a problem that shows only in a run.
    pub fn error(&self, problem: &Problem) -> Outcome {
        let message = match &problem.help {
            Some(help) => format!("{}; {help}", problem.message),
            None => problem.message.clone(),
        };
        Outcome::new(Status::Error, message).at(Location::new(&self.spec.source, &problem.span))
    }

    /// The outcome of a case whose buffers cannot be saved.
    pub fn dump_error(&self, error: DumpError) -> Outcome {
        match error {
            DumpError::Kernel(problem) => self.error(&problem),
            other => Outcome::new(Status::Error, other.to_string()),
        }
    }

    /// The outcome of a case that cannot be bound for this device.
    pub fn bind_error(&self, problems: &[Problem]) -> Outcome {
        match problems.first() {
            Some(first) => self.error(first),
            None => Outcome::new(Status::Error, "the spec does not suit this device"),
        }
    }

    /// The seed of a case's inputs. It leaves out the file's name, so that a renamed or copied
    /// spec keeps them.
    pub fn key(&self, case: Case) -> u64 {
        let id = self.spec.family_id(case);
        seed_for(self.settings.seed, &id.as_bytes()[self.spec.source.stem.len()..])
    }

    /// Times `run`, which does `work` once and gives the seconds that the device took.
    pub fn time(
        &self,
        work: WorkDone,
        mut run: impl FnMut() -> device::Result<f64>,
    ) -> device::Result<Timing> {
        Timing::measure(work, || {
            let seconds = run()?;
            self.link.progress(0);
            Ok(seconds)
        })
    }
}
