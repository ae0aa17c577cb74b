//! `ocl-spec run`.

use super::Outcome;
use super::options::{Paths, Running, Select};
use super::output::{Reports, print};
use super::session::{News, Session};
use crate::plan::Shard;
use crate::report::{Format, Human};
use crate::run::Mode;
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
    pub fn run(&self) -> Outcome {
        let mut session = Session::start(&self.running)?;
        let suite = self.paths.suite()?;
        let cases = self.select.cases(&suite)?;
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
        let ids: Vec<String> = cases.iter().take(10_000).map(|&case| suite.id(case)).collect();
        let mut human = Human::new(ids.iter().map(String::as_str));
        // A failure to print shows again with the summary.
        let mut show = |news: News| match news {
            _ if self.reports.format != Format::Human => {}
            News::Device(device) => drop(print(&Human::device(device))),
            News::Case(case) => drop(print(&human.case(case))),
        };
        let report = session.run(&suite, &cases, &mut show)?;
        self.reports.deliver(&report, Human::summary)
    }
}
