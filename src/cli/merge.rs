//! `ocl-spec merge`.

use super::Outcome;
use super::output::{Reports, read_report};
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
        let baseline = self.reports.prepare()?;
        let shards =
            self.files.iter().map(|path| Ok((path.display().to_string(), read_report(path)?)));
        let mut report =
            merge(shards.collect::<miette::Result<_>>()?).map_err(miette::Report::msg)?;
        if let Some(baseline) = baseline {
            report
                .cases
                .iter_mut()
                .for_each(|case| case.baseline = baseline.compare(case, report.seed));
        }
        self.reports.deliver(&report, Report::human)
    }
}
