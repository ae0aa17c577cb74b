//! The report for a terminal.

use super::label::{Label, totals};
use super::text::{aligned, counted, printable};
use super::{CaseReport, DeviceReport, Kind, Report};
use crate::run::Status;
use console::style;
use indexmap::IndexMap;
use std::collections::HashSet;

/// The most wordings of one test's rule that the end of a run shows.
const MAX_RULES: usize = 3;
const MAX_SKIP_REASONS: usize = 10;
/// One long id should not push every other headline to the right.
const MAX_ID_WIDTH: usize = 48;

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

/// A row for each case and a column for each device, if some case ran on more than one.
fn device_table(report: &Report) -> Option<String> {
    let mut rows = IndexMap::<&str, Vec<String>>::new();
    for case in &report.cases {
        let row = rows.entry(&case.id).or_insert_with(|| {
            let mut blank = vec![printable(&case.id)];
            blank.resize(1 + report.devices.len(), "-".into());
            blank
        });
        row[1 + case.device] = coloured(case);
    }
    if rows.len() == report.cases.len() {
        return None;
    }
    let mut header = vec!["case".to_string()];
    header.extend(report.devices.iter().map(|device| format!("device {}", device.index)));
    let mut table = vec![header];
    table.extend(rows.into_values());
    Some(aligned(&table, 0) + "\n")
}

/// How many cases were skipped for each reason.
fn skip_lines(report: &Report) -> String {
    let mut counts = IndexMap::<&str, usize>::new();
    for case in &report.cases {
        if case.typed_label() == Label::Status(Status::Skip) {
            *counts.entry(case.outcome.message.as_deref().unwrap_or("")).or_default() += 1;
        }
    }
    let shown = counts.iter().take(MAX_SKIP_REASONS);
    shown.map(|(reason, count)| format!("{count} skipped: {}\n", printable(reason))).collect()
}

fn last_line(report: &Report) -> String {
    let checked = report.cases.iter().map(|case| case.outcome.checked).fold(0, u64::saturating_add);
    let totals = totals(&report.cases);
    let mut line = format!("{totals}; {checked} elements checked in {:.2} s", report.seconds);
    if report.not_run > 0 {
        let how = if report.interrupted { "interrupted" } else { "stopped" };
        line += &format!("; {how} with {} not run", counted(report.not_run as u64, "case"));
    }
    line + "\n"
}

/// A line for each test and kind of failure, with its rule below.
fn red_lines(report: &Report) -> String {
    let mut text = String::new();
    for group in report.red_groups() {
        let mut test = printable(&group.first.test);
        if report.devices.len() > 1 {
            test += &format!(" on device {}", report.devices[group.first.device].index);
        }
        let description = printable(&group.description());
        text += &format!("{} {test}: {description}\n", style("red").red().bold());
        for rule in group.rules.iter().take(MAX_RULES) {
            text += &format!("    {}\n", printable(&rule.to_string()));
        }
        if group.rules.len() > MAX_RULES {
            text += &format!("    … and {} more\n", group.rules.len() - MAX_RULES);
        }
    }
    text
}

impl Human {
    pub fn new<'a>(ids: impl Iterator<Item = &'a str>) -> Human {
        let longest = ids.map(|id| id.chars().count()).max().unwrap_or(0);
        Human { id_width: longest.min(MAX_ID_WIDTH), ..Human::default() }
    }

    pub fn device(device: &DeviceReport) -> String {
        format!(
            "{} {}\n",
            style(format!("device {}:", device.index)).bold(),
            printable(&device.to_string())
        )
    }

    pub fn case(&mut self, case: &CaseReport) -> String {
        let outcome = &case.outcome;
        let width = self.id_width;
        let mut text =
            format!("{} {:width$}  {}\n", coloured(case), printable(&case.id), case.headline());
        let likeness = Likeness {
            device: case.device,
            test: case.test.clone(),
            scalar: case.scalar.clone(),
            kind: Kind::of(outcome),
            message: outcome.message.clone(),
        };
        if case.is_red() && outcome.status.is_failure() {
            // Cases without a type differ in their matrix, and may well fail in different ways.
            let is_new = self.explained.insert(likeness) || case.scalar.is_none();
            if is_new {
                text.extend(case.details().lines().map(|line| format!("  {line}\n")));
            }
        }
        text
    }

    /// What follows the cases.
    pub fn summary(report: &Report) -> String {
        let mut text = String::from("\n");
        text.extend(device_table(report));
        text + &skip_lines(report) + &red_lines(report) + &last_line(report)
    }
}

impl Report {
    /// As a terminal shows it.
    pub fn human(&self) -> String {
        let mut human = Human::new(self.cases.iter().map(|case| case.id.as_str()));
        let mut text = String::new();
        for (position, device) in self.devices.iter().enumerate() {
            text += &Human::device(device);
            for case in self.cases.iter().filter(|case| case.device == position) {
                text += &human.case(case);
            }
        }
        text + &Human::summary(self)
    }
}
