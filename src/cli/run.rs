//! `ocl-spec run`.

use super::Outcome;
use super::options::{Paths, Running, Select};
use super::output::{Reports, print};
use super::overwrite::{self, Output};
use super::session::{News, Session};
use super::show::bound;
use super::watch::watch;
use crate::plan::Shard;
use crate::report::{Format, Human, Report};
use crate::run::{Mode, case_folder};
use crate::spec::{Case, Source, Suite, expand_paths};
use clap::{Args, FromArgMatches};
use miette::{IntoDiagnostic, miette};
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    select: Select,
    /// Only share K of N: of the cases, and of the inputs of each long case
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    running: Running,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Run each case N times; one with mixed results is flaky, and fails
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100_000))]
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
    reports: Reports,
    /// Put the data for plots in the JSON report, for `merge --html`
    #[arg(long)]
    plots: bool,
    /// Save each case's buffers as .npy, and those with two dimensions as PFM and PNG
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

impl Run {
    fn session(&self) -> miette::Result<Session<'_>> {
        let mut session = Session::start(&self.running)?;
        session.has_baseline =
            self.reports.save_baseline.is_some() || self.reports.baseline.is_some();
        session.baseline = self.reports.prepare()?;
        (session.repeat, session.shard, session.fail_fast) =
            (self.repeat, self.shard, self.fail_fast);
        session.journal = self.journal.as_deref();
        session.settings.mode = if self.build_only { Mode::BuildOnly } else { Mode::Verify };
        session.settings.racers = self.threads.into();
        session.settings.plots = self.plots || self.reports.html.is_some();
        session.settings.dump = self.dump.clone();
        Ok(session)
    }

    fn check_outputs(&self, suite: &Suite, cases: &[Case]) -> miette::Result<()> {
        let mut outputs = self.reports.outputs();
        outputs.extend(self.journal.as_ref().map(|path| Output::new("--journal", path, None)));
        if let Some(dump) = &self.dump {
            // The workers are sent the path as text.
            if dump.to_str().is_none() {
                return Err(miette!("the path of --dump is not UTF-8"));
            }
            for &case in cases {
                outputs.extend(Output::dumped_in(&case_folder(dump, &suite.id(case))));
            }
        }
        overwrite::check(&outputs, || suite.all_files(&self.running.building.build_options))
    }

    fn aloud(&self, mut session: Session, suite: &Suite, cases: &[Case]) -> Outcome {
        self.check_outputs(suite, cases)?;
        let ids: Vec<String> = cases.iter().take(10_000).map(|&case| suite.id(case)).collect();
        let mut human = Human::new(ids.iter().map(String::as_str));
        // A failure to print shows again with the summary.
        let mut show = |news: News| match news {
            _ if self.reports.format != Format::Human => {}
            News::Device(device) => drop(print(&Human::device(device))),
            News::Case(case) => drop(print(&human.case(case))),
        };
        self.reports.deliver(&session.run(suite, cases, &mut show)?, Some(suite), Human::summary)
    }

    pub fn run(&self) -> Outcome {
        if self.watch {
            let build_options = &self.running.building.build_options;
            return watch(&self.paths, &self.select, build_options, |suite, cases| {
                self.aloud(self.session()?, suite, cases)
            });
        }
        // This comes before the specs are read: in `run --json a.toml` the one spec is taken for the report.
        overwrite::check(&self.reports.outputs(), Vec::new)?;
        let session = self.session()?;
        let (suite, cases) = self.select()?;
        self.aloud(session, &suite, &cases)
    }

    pub fn select(&self) -> miette::Result<(Suite, Vec<Case>)> {
        let suite = self.paths.suite()?;
        self.select.cases(&suite).map(|cases| (suite, cases))
    }
}

/// What the library needs.
impl Run {
    pub fn parse(arguments: Vec<OsString>) -> miette::Result<Run> {
        let command = Run::augment_args(clap::Command::new("ocl-spec run")).no_binary_name(true);
        let parsed =
            command.try_get_matches_from(arguments).and_then(|found| Run::from_arg_matches(&found));
        let options = parsed.into_diagnostic()?;
        if options.watch { Err(miette!("--watch is for the command line")) } else { Ok(options) }
    }

    /// Runs the cases and saves the reports, and prints nothing.
    pub fn quietly(&self, suite: &Suite, cases: &[Case]) -> miette::Result<Report> {
        self.check_outputs(suite, cases)?;
        let report = self.session()?.run(suite, cases, &mut |_| {})?;
        self.reports.save(&report, Some(suite)).map(|()| report)
    }

    /// Leaves out the specs that cannot have the case `id`, unless that is all of them.
    pub fn keep_specs_of(&mut self, id: &str) -> miette::Result<()> {
        let mut paths = expand_paths(&self.paths.paths)?;
        paths.retain(|path| id.split('/').next() == Some(&Source::new(path, String::new()).stem));
        if !paths.is_empty() {
            self.paths.paths = paths;
        }
        Ok(())
    }

    /// The cases that every chosen device is sure to skip.
    pub fn skipped(&self, suite: &Suite, cases: &[Case]) -> miette::Result<HashSet<Case>> {
        let mut skipped: HashSet<Case> = cases.iter().copied().collect();
        for (device, cases) in self.session()?.devices(suite, cases)? {
            let runs = |&case: &Case| {
                !matches!(
                    bound(suite, case, Some(&device), &self.running.building.build_options),
                    Ok((_, Some(_)))
                )
            };
            skipped = &skipped - &cases.into_iter().filter(runs).collect();
        }
        Ok(skipped)
    }
}
