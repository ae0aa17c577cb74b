//! `ocl-spec merge`.

use super::CommandResult;
use super::reports::{ReportOptions, deliver, read_report};
use crate::report::{Report, merge};
use crate::session::{check_outputs, read_baseline};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct MergeArgs {
    /// The JSON report of each shard
    #[arg(value_name = "REPORT", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reports: ReportOptions,
}

impl MergeArgs {
    pub fn run(&self) -> CommandResult {
        let outputs = self.reports.files();
        check_outputs(&outputs.outputs(), || self.files.clone())?;
        outputs.check_usable()?;
        let baseline = self.reports.baseline.as_deref().map(read_baseline).transpose()?;
        let mut shards = Vec::new();
        for path in &self.files {
            shards.push((path.display().to_string(), read_report(path)?));
        }
        let mut report = merge(shards).map_err(miette::Report::msg)?;
        if let Some(baseline) = baseline {
            for position in 0..report.cases.len() {
                report.cases[position].baseline =
                    baseline.compare(&report.cases[position], &report);
            }
        }
        deliver(&report, None, &outputs, self.reports.format, Report::human)
    }
}
