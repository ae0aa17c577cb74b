//! Makes each case a test for `cargo test` and nextest.

use super::error::Error;
use super::{config_of, guarded, run_cases, start_session};
use crate::cli::on_stderr;
use crate::report::{CaseReport, Human, Report};
use crate::run::Status;
use crate::session::{Config, SessionError};
use crate::spec::{Source, expand_paths};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

impl Config {
    /// The `main` of a test target with `harness = false`: each selected case is a test for
    /// `cargo test` and nextest. A skip is an ignored test.
    ///
    /// ```no_run
    /// fn main() -> std::process::ExitCode {
    ///     let mut config = ocl_spec::Config::new(["tests/specs"]);
    ///     config.baseline = Some("tests/known.toml".into());
    ///     config.test_harness()
    /// }
    /// ```
    pub fn test_harness(&self) -> ExitCode {
        let asked = Arguments::from_args();
        match guarded(|| trials(self.clone(), &asked)) {
            Ok(trials) => libtest_mimic::run(&asked, trials).exit_code(),
            Err(error) => failure(&error),
        }
    }
}

/// [`Config::test_harness`] for the cases that `ocl-spec run` would select with these arguments.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     ocl_spec::test_harness(["tests/specs"])
/// }
/// ```
pub fn test_harness(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    match config_of(arguments) {
        Ok(config) => config.test_harness(),
        Err(error) => failure(&error),
    }
}

fn failure(error: &Error) -> ExitCode {
    eprintln!("{error}");
    ExitCode::FAILURE
}

/// A test for each selected case. `asked` has the test runner's own arguments.
fn trials(mut config: Config, asked: &Arguments) -> Result<Vec<Trial>, SessionError> {
    // nextest starts a process for each case, which need not read the other specs.
    if let Some(id) = &asked.filter
        && asked.exact
        && !asked.list
    {
        keep_specs_of(&mut config, id)?;
    }
    let suite = config.suite()?;
    let cases = config.cases(&suite)?;
    let ids: Vec<String> = cases.iter().map(|&case| suite.id(case)).collect();
    let mut wanted = Vec::new();
    for (&case, id) in cases.iter().zip(&ids) {
        let stand_in = Trial::test(id, || Ok(())).with_ignored_flag(asked.ignored);
        if !asked.is_filtered_out(&stand_in) {
            wanted.push(case);
        }
    }
    // A list has to say which cases to ignore, since nextest cannot learn that from running one.
    let skipped = if asked.list || asked.ignored {
        start_session(&config)?.sure_skips(&suite, &wanted, &mut on_stderr())?
    } else {
        HashSet::new()
    };
    // The first test to start runs all the wanted cases, which is far faster than a run for each.
    let shared_run =
        Arc::new(LazyLock::new(move || guarded(|| run_cases(&config, &suite, &wanted)).map(by_id)));
    let mut trials = Vec::new();
    for (case, id) in cases.iter().zip(ids) {
        let shared_run = Arc::clone(&shared_run);
        let trial = Trial::ignorable_test(id.clone(), move || {
            let reports = (**shared_run).as_ref()?;
            completion(reports.get(&id).ok_or("the run stopped before this case")?)
        });
        trials.push(trial.with_ignored_flag(skipped.contains(case)));
    }
    Ok(trials)
}

/// Leaves out the specs that cannot have the case `id`, unless that is all of them.
fn keep_specs_of(config: &mut Config, id: &str) -> Result<(), SessionError> {
    let stem = id.split_once('/').map_or(id, |(stem, _)| stem);
    let mut paths = expand_paths(&config.paths)?;
    paths.retain(|path| Source::new(path, String::new()).stem == stem);
    if !paths.is_empty() {
        config.paths = paths;
    }
    Ok(())
}

/// Each case's report from each device that ran it.
fn by_id(report: Report) -> HashMap<String, Vec<CaseReport>> {
    let mut by_id = HashMap::<String, Vec<CaseReport>>::new();
    for case in report.cases {
        by_id.entry(case.id.clone()).or_default().push(case);
    }
    by_id
}

/// A case fails if it is red on any device, passes if it passed on any, and is otherwise ignored.
fn completion(on_each_device: &[CaseReport]) -> Result<Completion, Failed> {
    if let Some(red) = on_each_device.iter().find(|case| case.is_red()) {
        return Err(plain_text(red).into());
    }
    if on_each_device.iter().any(|case| case.outcome.status == Status::Pass) {
        return Ok(Completion::Completed);
    }
    let reason = plain_text(&on_each_device[0]);
    if std::env::var_os("NEXTEST").is_some() {
        return Err(format!(
            "{reason}nextest would count this as a pass, so leave it out with --skip"
        )
        .into());
    }
    Ok(Completion::ignored_with(reason.trim_end()))
}

fn plain_text(case: &CaseReport) -> String {
    console::strip_ansi_codes(&Human::default().case(case)).into_owned()
}
