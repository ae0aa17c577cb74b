//! The options that say where a report goes, and its delivery there.

use super::output::{print, tell};
use super::{CommandResult, exit};
use crate::report::Report;
use crate::session::ReportFiles;
use crate::spec::Suite;
use miette::{IntoDiagnostic, WrapErr};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    #[default]
    Human,
    Json,
    Junit,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportOptions {
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as one HTML page, with plots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// A driver's known failures; only changes fail the run
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write or update a baseline from this run, keeping its reasons
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
}

impl ReportOptions {
    pub fn files(&self) -> ReportFiles {
        ReportFiles {
            json: self.json.clone(),
            junit: self.junit.clone(),
            html: self.html.clone(),
            save_baseline: self.save_baseline.clone(),
        }
    }
}

pub fn read_report(path: &Path) -> miette::Result<Report> {
    Report::read(path)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot use the report {}", path.display()))
}

/// Prints a report and saves it, and gives its exit status. `human` makes the part of the
/// terminal's form that is still to print.
pub fn deliver(
    report: &Report,
    suite: Option<&Suite>,
    files: &ReportFiles,
    format: ReportFormat,
    human: impl FnOnce(&Report) -> String,
) -> CommandResult {
    let printed = print(&match format {
        ReportFormat::Human => human(report),
        ReportFormat::Json => report.json(),
        ReportFormat::Junit => report.junit(),
    });
    // The files are saved even if standard output is full.
    files.save(report, suite)?;
    printed?;
    if report.exit_code() == exit::USAGE {
        tell("nothing ran: no case was selected, or every one was skipped");
    }
    Ok(report.exit_code())
}
