//! What Rust programs call: a run, and a harness for `cargo test`.

use crate::cli::{RunOptions, with_deep_stacks};
use crate::report::{CaseReport, Human, Report};
use crate::run::Status;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use std::collections::HashMap;
use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

/// Why nothing could be run: bad arguments, a problem in a spec, or no device.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

fn guarded<T: Send>(work: impl FnOnce() -> miette::Result<T> + Send) -> Result<T, Error> {
    with_deep_stacks(work).map_err(|error| Error(crate::cli::explained(&error)))
}

/// Does what `ocl-spec run` does with these arguments, and gives the report instead of printing it.
///
/// Drivers run in copies of the calling executable, which ocl-spec takes over before their `main`.
///
/// ```no_run
/// let report = ocl_spec::run_specs(["tests/specs", "--device", "cpu"])?;
/// assert_eq!(report.exit_code(), 0, "{}", report.human());
/// # Ok::<(), ocl_spec::Error>(())
/// ```
pub fn run_specs(
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Report, Error> {
    let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
    guarded(|| {
        let options = RunOptions::parse(arguments)?;
        let (suite, cases) = options.select()?;
        options.quietly(&suite, &cases)
    })
}

/// One case on every device that ran it.
fn verdict(cases: &[CaseReport]) -> Result<Completion, Failed> {
    let said =
        |case: &CaseReport| console::strip_ansi_codes(&Human::default().case(case)).into_owned();
    if let Some(red) = cases.iter().find(|case| case.is_red()) {
        return Err(said(red).into());
    }
    match cases.iter().find(|case| case.outcome.status == Status::Pass).or(cases.first()) {
        None => Err("the run stopped before this case".into()),
        Some(case) if case.outcome.status == Status::Pass => Ok(Completion::Completed),
        Some(case) if std::env::var_os("NEXTEST").is_some() => Err(format!(
            "{}nextest would count this as a pass, so leave it out with --skip",
            said(case)
        )
        .into()),
        Some(case) => Ok(Completion::ignored_with(said(case).trim_end())),
    }
}

fn trials(arguments: Vec<OsString>, asked: &Arguments) -> miette::Result<Vec<Trial>> {
    let mut options = RunOptions::parse(arguments)?;
    // nextest starts a process for each case, which need not read the other specs.
    if let Some(id) = asked.filter.as_ref().filter(|_| asked.exact && !asked.list) {
        options.keep_specs_of(id)?;
    }
    let (suite, cases) = options.select()?;
    let named = |&case: &_| Trial::test(suite.id(case), || Ok(())).with_ignored_flag(asked.ignored);
    let wanted: Vec<_> =
        cases.iter().copied().filter(|case| !asked.is_filtered_out(&named(case))).collect();
    // A list has to say which cases to ignore, since nextest cannot learn that from running one.
    let skipped = if asked.list || asked.ignored {
        options.skipped(&suite, &wanted)?
    } else {
        Default::default()
    };
    let ids: Vec<_> = cases.iter().map(|case| (suite.id(*case), skipped.contains(case))).collect();
    // One run for all, which is far faster than a run for each.
    let reports = Arc::new(LazyLock::new(move || {
        let mut by_id = HashMap::<String, Vec<CaseReport>>::new();
        for case in guarded(|| options.quietly(&suite, &wanted))?.cases {
            by_id.entry(case.id.clone()).or_default().push(case);
        }
        Ok::<_, Error>(by_id)
    }));
    let trial = |(id, is_skipped): (String, bool)| {
        let reports = Arc::clone(&reports);
        let run = {
            let id = id.clone();
            move || verdict((**reports).as_ref()?.get(&id).map_or(&[], Vec::as_slice))
        };
        Trial::ignorable_test(id, run).with_ignored_flag(is_skipped)
    };
    Ok(ids.into_iter().map(trial).collect())
}

/// The `main` of a test target with `harness = false`: each case that `ocl-spec run` would select
/// with these arguments is a test for `cargo test` and nextest. A skip is an ignored test.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     ocl_spec::test_harness(["tests/specs"])
/// }
/// ```
pub fn test_harness(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let (arguments, asked) =
        (arguments.into_iter().map(Into::into).collect(), Arguments::from_args());
    match guarded(|| trials(arguments, &asked)) {
        Ok(trials) => libtest_mimic::run(&asked, trials).exit_code(),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Runs before `main`, so that a program which uses the library need do nothing for its workers.
#[ctor::ctor(unsafe)]
fn take_over_a_worker() {
    if std::env::var_os(crate::run::WorkerEntry::VARIABLE).is_some() {
        crate::run::serve_parent();
    }
}
