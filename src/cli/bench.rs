//! `ocl-spec bench`.

use super::options::{Paths, RunOptions, SelectOptions, TextFormat};
use super::progress;
use super::reports::{ReportFormat, deliver, read_report};
use super::{CommandResult, WORKERS};
use crate::report::{CaseReport, Human, Report, timing_line};
use crate::run::Timing;
use crate::session::{OutputFile, ReportFiles, Session, check_outputs};
use crate::spec::Case;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct BenchArgs {
    #[command(flatten)]
    paths: Paths,
    /// The form of the report on standard output
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
    /// Write the timings as a JSON report
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Compare each time with that in a saved report
    #[arg(long, value_name = "FILE")]
    compare: Option<PathBuf>,
    #[command(flatten)]
    select: SelectOptions,
    #[command(flatten)]
    running: RunOptions,
}

/// What must be the same for two timings to be compared. A saved run may be from another device
/// in the same position, but not of other sizes.
#[derive(PartialEq, Eq, Hash)]
struct TimedCase {
    device: usize,
    id: String,
    elements: u64,
}

impl TimedCase {
    fn of(case: &CaseReport) -> TimedCase {
        TimedCase { device: case.device, id: case.id.clone(), elements: case.outcome.checked }
    }
}

impl BenchArgs {
    pub fn run(&self) -> CommandResult {
        let config = self.running.applied_to(self.select.config(&self.paths));
        let mut session = Session::with_workers(config, WORKERS, 1)?;
        let suite = session.config.suite()?;
        if let Some(path) = &self.save {
            let inputs = || suite.all_files(&session.config.build_options);
            check_outputs(&[OutputFile::new("--save", path, None)], inputs)?;
        }
        let files = ReportFiles { json: self.save.clone(), ..ReportFiles::default() };
        files.check_usable()?;
        let saved = self.saved_timings()?;
        let cases = session.config.cases(&suite)?;

        let mut human = Human::default();
        let describe = |case: &CaseReport| match &case.outcome.timing {
            Some(timing) => timing_line(case, timing, saved.get(&TimedCase::of(case))),
            None => human.case(case),
        };
        let (format, mut report) = match self.format {
            TextFormat::Human => (
                ReportFormat::Human,
                session.bench(&suite, &cases, &mut progress::with_cases(describe))?,
            ),
            TextFormat::Json => {
                (ReportFormat::Json, session.bench(&suite, &cases, &mut progress::on_stderr())?)
            }
        };
        let by_id: HashMap<String, Case> =
            cases.iter().map(|&case| (suite.id(case), case)).collect();
        report.rank_tunings(|id| suite.specs[by_id[id].spec].problem_id(by_id[id]));
        let closing = |report: &Report| report.ranking_tables() + &Human::summary(report);
        deliver(&report, Some(&suite), &files, format, closing)
    }

    fn saved_timings(&self) -> miette::Result<HashMap<TimedCase, Timing>> {
        let mut timings = HashMap::new();
        if let Some(path) = &self.compare {
            for case in read_report(path)?.cases {
                if let Some(timing) = &case.outcome.timing {
                    timings.insert(TimedCase::of(&case), timing.clone());
                }
            }
        }
        Ok(timings)
    }
}
