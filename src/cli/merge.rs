//! `ocl-spec merge`.

use super::Outcome;
use super::output::{Reports, read_report};
use super::overwrite;
use crate::report::{Report, merge};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Merge {
    /// The JSON report of each shard
    #[arg(value_name = "REPORT", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

impl Merge {
    pub fn run(&self) -> Outcome {
        overwrite::check(&self.reports.outputs(), || self.files.clone())?;
        let baseline = self.reports.prepare()?;
        let shards =
            self.files.iter().map(|path| Ok((path.display().to_string(), read_report(path)?)));
        let mut report =
            merge(shards.collect::<miette::Result<_>>()?).map_err(miette::Report::msg)?;
        if let Some(baseline) = baseline {
            for position in 0..report.cases.len() {
                report.cases[position].baseline =
                    baseline.compare(&report.cases[position], &report);
            }
        }
        self.reports.deliver(&report, None, Report::human)
    }
}
