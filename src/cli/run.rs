//! `ocl-spec run`.

use super::options::{Paths, RunOptions, SelectOptions};
use super::progress;
use super::reports::{ReportFormat, ReportOptions, deliver};
use super::watch::watch;
use super::{CommandResult, WORKERS};
use crate::plan::Shard;
use crate::report::Human;
use crate::session::{Config, MAX_REPEAT, Session};
use crate::spec::{Case, Suite};
use clap::{Args, FromArgMatches};
use miette::{IntoDiagnostic, miette};
use std::ffi::OsString;
use std::path::PathBuf;

/// The column of ids is as wide as the longest of the first so many.
const MEASURED_IDS: usize = 10_000;

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    select: SelectOptions,
    /// Only share K of N: of the cases, and of the inputs of each long case
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    running: RunOptions,
    /// Run on Oclgrind, to find data races, stray accesses and divergent barriers
    #[arg(long)]
    sanitize: bool,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Run each case N times; one with mixed results is flaky, and fails
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPEAT)))]
    repeat: u32,
    /// Run each case from N host threads at once, each with its own queue
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    threads: u8,
    /// Record progress here, and resume from it if an earlier run was interrupted
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Keep running, and run again what each saved spec or kernel affects
    #[arg(long, conflicts_with_all = ["journal", "shard", "json", "junit", "html", "save_baseline"])]
    watch: bool,
    /// Build every case and launch none
    #[arg(long)]
    build_only: bool,
    #[command(flatten)]
    reports: ReportOptions,
    /// Put the data for plots in the JSON report, for `merge --html`
    #[arg(long)]
    plots: bool,
    /// Save each case's buffers as .npy, and those with two dimensions as PFM and PNG
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

impl RunArgs {
    fn config(&self) -> Config {
        Config {
            shard: self.shard,
            sanitize: self.sanitize,
            fail_fast: self.fail_fast,
            repeat: self.repeat,
            threads: self.threads,
            journal: self.journal.clone(),
            build_only: self.build_only,
            baseline: self.reports.baseline.clone(),
            reports: self.reports.files(),
            plots: self.plots,
            dump: self.dump.clone(),
            ..self.running.applied_to(self.select.config(&self.paths))
        }
    }

    pub fn run(&self) -> CommandResult {
        let config = self.config();
        let start = || Session::start(config.clone(), WORKERS);
        if self.watch {
            return watch(&config, |suite, cases| self.run_cases(start()?, suite, cases));
        }
        let session = start()?;
        let suite = config.suite()?;
        self.run_cases(session, &suite, &config.cases(&suite)?)
    }

    fn run_cases(&self, mut session: Session, suite: &Suite, cases: &[Case]) -> CommandResult {
        let format = self.reports.format;
        let report = if format == ReportFormat::Human {
            let ids: Vec<String> =
                cases.iter().take(MEASURED_IDS).map(|&case| suite.id(case)).collect();
            let mut human = Human::new(ids.iter().map(String::as_str));
            session.run(suite, cases, &mut progress::with_cases(|case| human.case(case)))?
        } else {
            session.run(suite, cases, &mut progress::on_stderr())?
        };
        deliver(&report, Some(suite), &session.config.reports, format, Human::summary)
    }
}

/// The configuration that `ocl-spec run` would have with these arguments.
pub fn parse_config(arguments: impl IntoIterator<Item = OsString>) -> miette::Result<Config> {
    let command = RunArgs::augment_args(clap::Command::new("ocl-spec run")).no_binary_name(true);
    let matches = command.try_get_matches_from(arguments).into_diagnostic()?;
    let parsed = RunArgs::from_arg_matches(&matches).into_diagnostic()?;
    if parsed.watch {
        return Err(miette!("--watch is for the command line"));
    }
    Ok(parsed.config())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    fn parsed(line: &str) -> Config {
        parse_config(line.split_whitespace().map(OsString::from)).unwrap()
    }

    #[test]
    fn the_library_has_the_defaults_of_the_command_line() {
        assert_eq!(parsed(""), Config::default());
    }

    #[test]
    fn each_group_of_options_reaches_the_configuration() {
        let mut expected = Config::new(["a.toml"]);
        expected.types = vec!["int".into(), "half".into()];
        expected.timeout = Duration::from_millis(500);
        expected.count = 1024;
        expected.shard = Some(Shard { index: 2, of: 3 });
        expected.reports.junit = Some("r.xml".into());
        let line = "a.toml --type int,half --timeout 0.5 --count 2^10 --shard 2/3 --junit r.xml";
        assert_eq!(parsed(line), expected);
    }
}
