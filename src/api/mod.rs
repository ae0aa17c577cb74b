//! What Rust programs call: a run, and a harness for `cargo test`.

mod error;
mod harness;

pub use error::{Error, SpecProblem};
pub use harness::test_harness;

use crate::cli::{on_stderr, parse_config, with_deep_stacks};
use crate::report::Report;
use crate::run::{WorkerEntry, serve_parent};
use crate::session::{Config, Session, SessionError};
use crate::spec::{Case, Suite};
use std::ffi::OsString;

/// Runs before `main`, so that a program which uses the library, a test too, need do nothing for
/// its workers.
#[ctor::ctor(unsafe)]
fn take_over_a_worker() {
    if std::env::var_os(WorkerEntry::VARIABLE).is_some() {
        serve_parent();
    }
}

impl Config {
    /// Runs the selected cases, saves the report to the files of [`Config::reports`], and gives it.
    /// A case that fails is in the report, and is not an `Err`.
    ///
    /// Drivers run in copies of the calling executable, which ocl-spec takes over before their
    /// `main`. Nothing is written to standard output. Standard error gets warnings, and a progress
    /// bar if it is a terminal.
    pub fn run(&self) -> Result<Report, Error> {
        guarded(|| {
            let suite = self.suite()?;
            run_cases(self, &suite, &self.cases(&suite)?)
        })
    }
}

/// Does what `ocl-spec run` does with these arguments, and gives the report instead of printing it.
/// It is [`Config::run`] for those who have a command line at hand.
///
/// ```no_run
/// let report = ocl_spec::run_specs(["tests/specs", "--device", "cpu"])?;
/// assert_eq!(report.exit_code(), 0, "{}", report.human());
/// # Ok::<(), ocl_spec::Error>(())
/// ```
pub fn run_specs(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Report, Error> {
    config_of(arguments)?.run()
}

fn config_of(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Config, Error> {
    parse_config(arguments.into_iter().map(Into::into)).map_err(Error::of_arguments)
}

/// Calls `work` on stacks that are deep enough for any spec, which the caller's may not be.
fn guarded<T: Send>(work: impl FnOnce() -> Result<T, SessionError> + Send) -> Result<T, Error> {
    with_deep_stacks(work).map_err(Error::of_threads)?.map_err(Error::of_session)
}

fn start_session(config: &Config) -> Result<Session, SessionError> {
    Session::start(config.clone(), WorkerEntry::BeforeMain)
}

fn run_cases(config: &Config, suite: &Suite, cases: &[Case]) -> Result<Report, SessionError> {
    let report = start_session(config)?.run(suite, cases, &mut on_stderr())?;
    config.reports.save(&report, Some(suite))?;
    Ok(report)
}
