//! The library's error, which keeps the crate's own errors out of its interface.

use crate::cli::explained;
use crate::run::RunError;
use crate::session::SessionError;
use crate::spec::Diagnostic;
use std::path::PathBuf;

/// Why there is no report. It displays as `message`, which is what `ocl-spec run` would print.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub enum Error {
    /// An argument, or a field of the [`Config`](crate::Config), has a value that cannot be used.
    #[non_exhaustive]
    Config { message: String },
    /// A path names no spec, or one that cannot be read.
    #[non_exhaustive]
    NoSpec { message: String },
    /// The specs have mistakes, as `ocl-spec lint` finds them.
    #[non_exhaustive]
    Lint { problems: Vec<SpecProblem>, message: String },
    /// The filters leave no case.
    #[non_exhaustive]
    NoCase { message: String },
    /// There is no device, or none that matches.
    #[non_exhaustive]
    NoDevice { message: String },
    /// A report, a baseline or a journal cannot be read or written, or would replace another file.
    #[non_exhaustive]
    File { path: PathBuf, message: String },
    /// A thread or a worker process could not start, or a driver failed to list its devices.
    #[non_exhaustive]
    System { message: String },
}

/// A mistake at one place in a spec.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecProblem {
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1.
    pub column: usize,
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl SpecProblem {
    fn of(problem: &Diagnostic) -> SpecProblem {
        SpecProblem {
            file: problem.file.clone(),
            line: problem.line,
            column: problem.column,
            message: problem.message.clone(),
            help: problem.help.clone(),
        }
    }
}

impl Error {
    pub(super) fn of_arguments(error: miette::Report) -> Error {
        Error::Config { message: explained(&error) }
    }

    pub(super) fn of_threads(error: rayon::ThreadPoolBuildError) -> Error {
        Error::System { message: explained(&miette::Report::from_err(error)) }
    }

    pub(super) fn of_session(error: SessionError) -> Error {
        let error = miette::Report::new(error);
        let message = explained(&error);
        match error.downcast().expect("the report was made from this type") {
            SessionError::InvalidConfig { .. }
            | SessionError::DumpNotUnicode
            | SessionError::BaselineForSeveralDevices => Error::Config { message },
            SessionError::Load(_) => Error::NoSpec { message },
            SessionError::Problems(problems) => {
                Error::Lint { problems: problems.iter().map(SpecProblem::of).collect(), message }
            }
            SessionError::Unbound(_) => Error::Lint { problems: Vec::new(), message },
            SessionError::NoCaseMatches { .. } => Error::NoCase { message },
            SessionError::NoDeviceMatches { .. }
            | SessionError::NoOclgrind
            | SessionError::Run(RunError::NoDevice(_)) => Error::NoDevice { message },
            SessionError::WouldReplace(refusal) => Error::File { path: refusal.path, message },
            SessionError::NotAFile(path)
            | SessionError::CannotWrite { path, .. }
            | SessionError::UnusableBaseline { path, .. }
            | SessionError::Run(RunError::Journal { path, .. }) => Error::File { path, message },
            SessionError::Run(
                RunError::Spawn(_) | RunError::Enumeration(_) | RunError::Interrupted,
            ) => Error::System { message },
        }
    }
}
