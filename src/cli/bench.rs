//! `ocl-spec bench`.

use super::Outcome;
use super::lint::TextFormat;
use super::options::{Paths, Running, Select};
use super::output::{Reports, print, read_report};
use super::overwrite::{self, Output};
use super::session::{News, Session};
use crate::report::{Format, Human, timing_line};
use crate::run::Mode;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Bench {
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
    select: Select,
    #[command(flatten)]
    running: Running,
}

impl Bench {
    pub fn run(&self) -> Outcome {
        let mut session = Session::with_workers(&self.running, 1)?;
        session.settings.mode = Mode::Bench;
        let suite = self.paths.suite()?;
        let format = if self.format == TextFormat::Json { Format::Json } else { Format::Human };
        let reports = Reports { format, json: self.save.clone(), ..Reports::default() };
        let output = self.save.as_ref().map(|path| Output::new("--save", path, None));
        overwrite::check(output.as_slice(), || {
            suite.all_files(&self.running.building.build_options)
        })?;
        reports.prepare()?;
        let saved = self.compare.as_deref().map(read_report).transpose()?.unwrap_or_default();
        // The saved run may be from another device, but not of other sizes.
        let timed = saved.cases.iter().filter_map(|case| {
            Some(((case.device, &case.id, case.outcome.checked), case.outcome.timing.as_ref()?))
        });
        let (saved, mut human) = (timed.collect::<HashMap<_, _>>(), Human::default());
        let mut show = |news: News| match news {
            _ if format != Format::Human => {}
            News::Device(device) => drop(print(&Human::device(device))),
            News::Case(case) => drop(print(&match &case.outcome.timing {
                Some(timing) => timing_line(
                    case,
                    timing,
                    saved.get(&(case.device, &case.id, case.outcome.checked)).copied(),
                ),
                None => human.case(case),
            })),
        };
        let report = session.run(&suite, &self.select.cases(&suite)?, &mut show)?;
        reports.deliver(&report, Some(&suite), Human::summary)
    }
}
