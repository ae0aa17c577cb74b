//! The words for a case's outcome, which the terminal, JUnit and HTML share.

use super::{CaseReport, Change, Kind};
use crate::run::{Status, share_text};
use crate::verify::{Cell, Location, Measure, Sample, Tally};
use std::fmt::Write;

const LOG_LINES: usize = 30;
/// A float check with no tolerance that is off by no more than this was probably only rounded differently.
const FEW_ULP: f64 = 64.0;

/// Text from a spec, a kernel or a driver, without the characters that would act on a terminal.
pub fn printable(text: &str) -> String {
    let harmless =
        |c: char| c == '\n' || c == '\t' || !(c.is_control() || c == '\u{fffe}' || c == '\u{ffff}');
    console::strip_ansi_codes(text).replace('\r', "").replace(|c| !harmless(c), "\u{fffd}")
}

pub(super) fn error_text(error: f64, measure: Measure) -> String {
    let number = |x: f64| {
        if x >= 1e6 || (x < 0.005 && x > 0.0) { format!("{x:.1e}") } else { format!("{x:.2}") }
    };
    match measure {
        Measure::Ulp => format!("{} ulp", number(error)),
        Measure::Limit => format!("{}× the limit", number(error)),
    }
}

fn assignments(cells: &[Cell]) -> String {
    cells
        .iter()
        .map(|cell| format!("{} = {}", cell.name, cell.value))
        .collect::<Vec<_>>()
        .join(", ")
}

fn worst(tallies: &[Tally]) -> Option<String> {
    let tally = tallies
        .iter()
        .filter(|tally| tally.worst.is_some())
        .max_by(|a, b| a.worst_error().total_cmp(&b.worst_error()))?;
    let sample = tally.worst.as_ref()?;
    let inputs: Vec<Cell> = sample
        .inputs
        .iter()
        .filter(|cell| cell.name != "lane" && cell.name != "at")
        .cloned()
        .collect();
    let at = sample.inputs.iter().find(|cell| cell.name == "at");
    let place = match at {
        Some(at) if inputs.is_empty() => format!("{}{}", tally.name, at.value),
        Some(at) => format!("{}{}, {}", tally.name, at.value, assignments(&inputs)),
        None if inputs.is_empty() => format!("{}[{}]", tally.name, sample.index),
        None => assignments(&inputs),
    };
    Some(format!("worst {} at {place}", error_text(tally.worst_error(), tally.measure)))
}

/// How near the results of a pass were, and how near they had to be.
fn closeness(tallies: &[Tally]) -> String {
    let mut text = worst(tallies).unwrap_or("all exact".into());
    if let Some(widest) = tallies.iter().filter_map(|tally| tally.limit).reduce(f64::max) {
        let _ = write!(text, "; the limit is about {} of a value", share_text(widest));
    }
    let unbounded: u64 = tallies.iter().map(|tally| tally.unbounded).sum();
    if unbounded > 0 {
        let _ = write!(text, "; {unbounded} more had no finite limit and were not checked");
    }
    text
}

impl CaseReport {
    /// The outcome in one line.
    pub(super) fn headline(&self) -> String {
        let outcome = &self.outcome;
        let elements =
            format!("{} element{}", outcome.checked, if outcome.checked == 1 { "" } else { "s" });
        let counted = match outcome.status {
            Status::Pass if outcome.outputs.is_empty() => Some("as expected".into()),
            Status::Pass => Some(format!("{elements}, {}", closeness(&outcome.outputs))),
            _ => (outcome.mismatches > 0)
                .then(|| format!("{} of {elements} wrong", outcome.mismatches)),
        };
        let change = self.baseline.as_ref().and_then(|comparison| {
            match (comparison.change, &comparison.reason) {
                (Change::Known, _) if outcome.status == Status::Skip => None,
                (Change::Known, reason) => reason.clone(),
                (Change::NewFailure, _) => Some("not in the baseline".into()),
                (Change::NewSkip, _) => Some("the baseline has no such skip".into()),
                (Change::Worse, _) => Some(match &comparison.was {
                    Some(was) => {
                        format!("the baseline has {was}, and this is {}", Kind::of(outcome))
                    }
                    None => "worse than in the baseline".into(),
                }),
                (Change::UnexpectedPass, _) => {
                    Some("an unexpected pass: update the baseline".into())
                }
            }
        });
        let parts: Vec<String> = [outcome.message.clone(), counted, outcome.note.clone(), change]
            .into_iter()
            .flatten()
            .collect();
        printable(&parts.join("; "))
    }

    /// The lines that explain a failure.
    pub(super) fn details(&self) -> String {
        let (outcome, mut text) = (&self.outcome, String::new());
        text.extend(outcome.location.as_ref().map(excerpt));
        let failed: Vec<&Tally> =
            outcome.outputs.iter().filter(|tally| tally.mismatches > 0).collect();
        for tally in &failed {
            text.extend(tally.location.as_ref().map(excerpt));
            let of =
                if tally.checked > 0 { format!(" of {}", tally.checked) } else { String::new() };
            text.extend(
                (!tally.name.is_empty())
                    .then(|| format!("{}: {}{of} wrong\n", tally.name, tally.mismatches)),
            );
            text += &mismatches(tally);
        }
        let merely_rounded = |tally: &&Tally| {
            !tally.tolerant
                && !tally.samples.is_empty()
                && tally
                    .samples
                    .iter()
                    .all(|s| s.error.is_some_and(|error| error > 0.0 && error <= FEW_ULP))
        };
        if failed.iter().any(merely_rounded) {
            text += "hint: with no tolerance only the correctly rounded value passes; tolerance = \"derived\" allows what OpenCL does\n";
        }
        if let Some(log) = &outcome.log {
            text.extend(log.lines().take(LOG_LINES).map(|line| format!("│ {line}\n")));
            text.extend(
                log.lines()
                    .count()
                    .checked_sub(LOG_LINES + 1)
                    .map(|more| format!("│ … {} more lines\n", more + 1)),
            );
        }
        text.extend(self.rule.as_ref().map(|rule| format!("{rule}\n")));
        text.extend(self.rerun.as_ref().map(|command| format!("rerun: {command}\n")));
        printable(&text)
    }
}

fn excerpt(Location { file, line, column, text }: &Location) -> String {
    format!("╭─[{file}:{line}:{column}]\n│ {text}\n╰─\n")
}

/// Rows of cells in columns, the first `numeric` of them to the right.
pub(super) fn aligned(rows: &[Vec<String>], numeric: usize) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| console::measure_text_width(cell))
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let side = |column: usize| {
            if column < numeric { console::Alignment::Right } else { console::Alignment::Left }
        };
        let cells: Vec<_> = row
            .iter()
            .enumerate()
            .map(|(column, cell)| console::pad_str(cell, widths[column], side(column), None))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

fn mismatches(tally: &Tally) -> String {
    if tally.samples.is_empty() {
        return String::new();
    }
    let names: indexmap::IndexSet<&str> =
        tally.samples.iter().flat_map(|s| &s.inputs).map(|cell| cell.name.as_str()).collect();
    let with_error = tally.samples.iter().any(|sample| {
        sample.error.is_some_and(|error| error <= if tally.tolerant { 1e6 } else { FEW_ULP })
    });
    let header = ["index"]
        .into_iter()
        .chain(names.iter().copied())
        .chain(["expected", "got"])
        .chain(with_error.then_some("error"));
    let row = |sample: &Sample| {
        let input = |name: &&str| match sample.inputs.iter().find(|cell| cell.name == *name) {
            Some(Cell { value, bits: Some(bits), .. }) => format!("{value} ({bits})"),
            other => other.map(|cell| cell.value.clone()).unwrap_or_default(),
        };
        let error =
            sample.error.filter(|_| with_error).map(|error| error_text(error, tally.measure));
        let results = [sample.expected.clone(), sample.got.clone()];
        [sample.index.to_string()]
            .into_iter()
            .chain(names.iter().map(input))
            .chain(results)
            .chain(error)
            .collect()
    };
    let rows: Vec<Vec<String>> = [header.map(String::from).collect()]
        .into_iter()
        .chain(tally.samples.iter().map(row))
        .collect();
    let mut text = aligned(&rows, 1 + usize::from(names.first() == Some(&"lane")));
    let more = tally.mismatches.saturating_sub(tally.samples.len() as u64);
    if more > 0 {
        let common = (!tally.common.is_empty())
            .then(|| format!(", all with {}", assignments(&tally.common)));
        let worst = worst(std::slice::from_ref(tally))
            .filter(|_| with_error)
            .map(|worst| format!("; {worst}"));
        let _ = writeln!(
            text,
            "… {more} more{}{}",
            common.unwrap_or_default(),
            worst.unwrap_or_default()
        );
    }
    text.extend(
        tally.samples[0]
            .detail
            .as_ref()
            .map(|detail| format!("index {}: {detail}\n", tally.samples[0].index)),
    );
    text
}
