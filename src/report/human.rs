//! The report for a terminal.

use super::details::{aligned, printable};
use super::faults::case_count;
use super::{CaseReport, Device, Kind, Report};
use crate::run::Status;
use console::style;
use indexmap::IndexMap;
use std::collections::HashSet;

/// The most wordings of one test's rule that the end of a run shows.
const MAX_RULES: usize = 3;

/// Failures that look alike are named, and only the first of each test and type is shown in full.
#[derive(Default)]
pub struct Human {
    id_width: usize,
    explained: HashSet<Likeness>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    device: usize,
    test: String,
    scalar: Option<String>,
    kind: Kind,
    message: Option<String>,
}

fn coloured(case: &CaseReport) -> String {
    let label = style(case.label().to_uppercase());
    match case.outcome.status {
        _ if case.is_red() => label.red().bold(),
        Status::Pass => label.green(),
        _ => label.yellow(),
    }
    .to_string()
}

/// Such as `12 passed, 1 failed, 3 skipped`.
pub(super) fn totals(cases: &[CaseReport]) -> String {
    let count = |label: &str| cases.iter().filter(|case| case.label() == label).count();
    let words = [
        ("pass", "passed"),
        ("fail", "failed"),
        ("build-error", "did not build"),
        ("error", "had an error"),
        ("crash", "crashed"),
        ("timeout", "timed out"),
        ("known", "failed as the baseline expects"),
        ("built", "built"),
        ("skip", "skipped"),
    ];
    let shown =
        words.into_iter().filter(|(label, _)| count(label) > 0 || ["pass", "fail"].contains(label));
    shown.map(|(label, word)| format!("{} {word}", count(label))).collect::<Vec<_>>().join(", ")
}

/// A line for each test and kind of failure, with its rule below.
fn fault_lines(report: &Report) -> String {
    let mut text = String::new();
    for fault in report.faults() {
        let mut test = printable(&fault.first.test);
        if report.devices.len() > 1 {
            test += &format!(" on device {}", report.devices[fault.first.device].index);
        }
        let description = printable(&fault.description());
        text += &format!("{} {test}: {description}\n", style("red").red().bold());
        for rule in fault.rules.iter().take(MAX_RULES) {
            text += &format!("    {}\n", printable(&rule.to_string()));
        }
        if fault.rules.len() > MAX_RULES {
            text += &format!("    … and {} more\n", fault.rules.len() - MAX_RULES);
        }
    }
    text
}

impl Human {
    pub fn new<'a>(ids: impl Iterator<Item = &'a str>) -> Human {
        Human {
            id_width: ids.map(|id| id.chars().count()).max().unwrap_or(0).min(48),
            ..Human::default()
        }
    }

    pub fn device(device: &Device) -> String {
        format!(
            "{} {}\n",
            style(format!("device {}:", device.index)).bold(),
            printable(&device.to_string())
        )
    }

    pub fn case(&mut self, case: &CaseReport) -> String {
        let (outcome, width) = (&case.outcome, self.id_width);
        let mut text =
            format!("{} {:width$}  {}\n", coloured(case), printable(&case.id), case.headline());
        let likeness = Likeness {
            device: case.device,
            test: case.test.clone(),
            scalar: case.scalar.clone(),
            kind: Kind::of(outcome),
            message: outcome.message.clone(),
        };
        if case.is_red()
            && outcome.status.is_failure()
            && (case.scalar.is_none() | self.explained.insert(likeness))
        {
            text.extend(case.details().lines().map(|line| format!("  {line}\n")));
        }
        text
    }

    /// What follows the cases.
    pub fn summary(report: &Report) -> String {
        let mut text = String::from("\n");
        let ids: HashSet<&str> = report.cases.iter().map(|case| case.id.as_str()).collect();
        if ids.len() < report.cases.len() {
            let header = ["case".to_string()]
                .into_iter()
                .chain(report.devices.iter().map(|device| format!("device {}", device.index)));
            let mut rows = IndexMap::<&str, Vec<String>>::new();
            for case in &report.cases {
                let blank = || {
                    [printable(&case.id)]
                        .into_iter()
                        .chain(report.devices.iter().map(|_| "-".into()))
                        .collect()
                };
                rows.entry(&case.id).or_insert_with(blank)[1 + case.device] = coloured(case);
            }
            text += &aligned(
                &[header.collect()].into_iter().chain(rows.into_values()).collect::<Vec<_>>(),
                0,
            );
            text += "\n";
        }
        let mut skips = IndexMap::<&str, usize>::new();
        let skipped = report.cases.iter().filter(|case| case.label() == "skip");
        skipped.for_each(|case| {
            *skips.entry(case.outcome.message.as_deref().unwrap_or_default()).or_default() += 1
        });
        text.extend(
            skips
                .iter()
                .take(10)
                .map(|(reason, count)| format!("{count} skipped: {}\n", printable(reason))),
        );
        text += &fault_lines(report);
        let checked =
            report.cases.iter().fold(0u64, |sum, case| sum.saturating_add(case.outcome.checked));
        let stopped = if report.interrupted { "interrupted" } else { "stopped" };
        let not_run = if report.not_run > 0 {
            format!("; {stopped} with {} not run", case_count(report.not_run))
        } else {
            String::new()
        };
        text + &format!(
            "{}; {checked} elements checked in {:.2} s{not_run}\n",
            totals(&report.cases),
            report.seconds
        )
    }
}

impl Report {
    /// As a terminal shows it.
    pub fn human(&self) -> String {
        let (mut human, mut text) =
            (Human::new(self.cases.iter().map(|case| case.id.as_str())), String::new());
        for (position, device) in self.devices.iter().enumerate() {
            text += &Human::device(device);
            text.extend(
                self.cases
                    .iter()
                    .filter(|case| case.device == position)
                    .map(|case| human.case(case)),
            );
        }
        text + &Human::summary(self)
    }
}
