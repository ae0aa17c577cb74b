//! The words for a case's outcome, which the terminal, JUnit and HTML share.

use super::text::{aligned, counted, error_text, printable};
use super::{CaseReport, Change, Kind};
use crate::run::{Status, share_text};
use crate::verify::{Cell, Location, Sample, Tally};
use indexmap::IndexSet;

const LOG_LINES: usize = 30;
/// What a formula read goes on in the next line after this many characters.
const READS_WIDTH: usize = 72;
/// A float check with no tolerance that is off by no more than this was probably only rounded differently.
const FEW_ULP: f64 = 64.0;
const ROUNDING_HINT: &str = "hint: with no tolerance only the correctly rounded value passes; \
    tolerance = \"derived\" allows what OpenCL does\n";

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
    let inputs = sample.operands();
    let place = match sample.coordinates() {
        Some(coordinates) if inputs.is_empty() => format!("{}{coordinates}", tally.name),
        Some(coordinates) => format!("{}{coordinates}, {}", tally.name, assignments(&inputs)),
        None if inputs.is_empty() => format!("{}[{}]", tally.name, sample.index),
        None => assignments(&inputs),
    };
    Some(format!("worst {} at {place}", error_text(tally.worst_error(), tally.measure)))
}

fn nmse_text(tally: &Tally) -> Option<String> {
    tally.nmse.map(|nmse| format!("nmse {:.2e} (limit {:e})", nmse.value, nmse.limit))
}

/// How near the results of a pass were, and how near they had to be.
fn closeness(tallies: &[Tally]) -> String {
    let whole = tallies
        .iter()
        .filter_map(|tally| Some(format!("{} has {}", tally.name, nmse_text(tally)?)));
    let parts: Vec<String> = worst(tallies).into_iter().chain(whole).collect();
    let mut text = if parts.is_empty() { "all exact".into() } else { parts.join("; ") };
    if let Some(widest) = tallies.iter().filter_map(|tally| tally.limit).reduce(f64::max) {
        text += &format!("; the limit is about {} of a value", share_text(widest));
    }
    let unbounded: u64 = tallies.iter().map(|tally| tally.unbounded).sum();
    if unbounded > 0 {
        text += &format!("; {unbounded} more had no finite limit and were not checked");
    }
    text
}

impl CaseReport {
    /// How many elements were right or wrong.
    fn element_count(&self) -> Option<String> {
        let outcome = &self.outcome;
        let elements = counted(outcome.checked, "element");
        match outcome.status {
            Status::Pass if outcome.outputs.is_empty() => Some("as expected".into()),
            Status::Pass => Some(format!("{elements}, {}", closeness(&outcome.outputs))),
            _ if outcome.mismatches > 0 => {
                Some(format!("{} of {elements} wrong", outcome.mismatches))
            }
            _ => None,
        }
    }

    fn against_baseline(&self) -> Option<String> {
        let comparison = self.baseline.as_ref()?;
        match (comparison.change, &comparison.was) {
            // The reason of a known skip is the case's own message.
            (Change::Known, _) if self.outcome.status == Status::Skip => None,
            (Change::Known, _) => comparison.reason.clone(),
            (Change::NewFailure, _) => Some("not in the baseline".into()),
            (Change::NewSkip, _) => Some("the baseline has no such skip".into()),
            (Change::Worse, Some(was)) => {
                Some(format!("the baseline has {was}, and this is {}", Kind::of(&self.outcome)))
            }
            (Change::Worse, None) => Some("worse than in the baseline".into()),
            (Change::UnexpectedPass, _) => Some("an unexpected pass: update the baseline".into()),
        }
    }

    /// The outcome in one line.
    pub(super) fn headline(&self) -> String {
        let parts = [
            self.outcome.message.clone(),
            self.element_count(),
            self.outcome.note.clone(),
            self.against_baseline(),
        ];
        printable(&Vec::from_iter(parts.into_iter().flatten()).join("; "))
    }

    /// The lines that explain a failure.
    pub(super) fn details(&self) -> String {
        let outcome = &self.outcome;
        let mut text = String::new();
        if let Some(location) = &outcome.location {
            text += &excerpt(location);
        }
        let failed = || outcome.outputs.iter().filter(|tally| tally.mismatches > 0);
        for tally in failed() {
            text += &failed_output(tally);
        }
        if failed().any(was_merely_rounded) {
            text += ROUNDING_HINT;
        }
        if let Some(log) = &outcome.log {
            text += &log_excerpt(log);
        }
        if let Some(rule) = &self.rule {
            text += &format!("{rule}\n");
        }
        if let Some(command) = &self.rerun {
            text += &format!("rerun: {command}\n");
        }
        printable(&text)
    }
}

fn failed_output(tally: &Tally) -> String {
    let mut text = tally.location.as_ref().map_or(String::new(), excerpt);
    // The result of an expression has no name, and the headline has its count.
    if !tally.name.is_empty() {
        text += &format!("{}: {}", tally.name, tally.mismatches);
        if tally.checked > 0 {
            text += &format!(" of {}", tally.checked);
        }
        text += " wrong";
        text.extend(nmse_text(tally).map(|nmse| format!("; {nmse}; the worst are")));
        text += "\n";
    }
    text + &mismatches(tally)
}

fn excerpt(Location { file, line, column, text }: &Location) -> String {
    format!("╭─[{file}:{line}:{column}]\n│ {text}\n╰─\n")
}

/// Whether a check with no tolerance failed only by a few ulp.
fn was_merely_rounded(tally: &Tally) -> bool {
    let is_near = |sample: &Sample| sample.error.is_some_and(|ulp| ulp > 0.0 && ulp <= FEW_ULP);
    !tally.tolerant && !tally.samples.is_empty() && tally.samples.iter().all(is_near)
}

fn log_excerpt(log: &str) -> String {
    let mut text: String = log.lines().take(LOG_LINES).map(|line| format!("│ {line}\n")).collect();
    let more = log.lines().count().saturating_sub(LOG_LINES);
    if more > 0 {
        text += &format!("│ … {more} more lines\n");
    }
    text
}

/// Whether the size of some error is worth a column: a huge one only says that the value is wrong.
fn has_telling_error(tally: &Tally) -> bool {
    let largest = if tally.tolerant { 1e6 } else { FEW_ULP };
    tally.samples.iter().any(|sample| sample.error.is_some_and(|error| error <= largest))
}

fn input_text(sample: &Sample, name: &str) -> String {
    match sample.inputs.iter().find(|cell| cell.name == name) {
        Some(Cell { value, bits: Some(bits), .. }) => format!("{value} ({bits})"),
        Some(Cell { value, .. }) => value.clone(),
        None => String::new(),
    }
}

/// Such as `x[3][17] = 0.5, y[2] = 1`. Only for a NaN do the bits say more than the value.
fn read_lines(sample: &Sample) -> Vec<String> {
    let text = |cell: &Cell| match &cell.bits {
        Some(bits) if cell.value.contains("nan") => {
            format!("{} = {} ({bits})", cell.name, cell.value)
        }
        _ => format!("{} = {}", cell.name, cell.value),
    };
    let more = sample.has_more_reads.then(|| "…".to_string());
    let mut lines: Vec<String> = Vec::new();
    for read in sample.reads.iter().map(text).chain(more) {
        match lines.last_mut() {
            Some(line) if line.len() + read.len() < READS_WIDTH => *line += &format!(", {read}"),
            _ => lines.push(read),
        }
    }
    lines
}

/// The first wrong elements, one to a row.
fn sample_table(tally: &Tally) -> String {
    let cells = tally.samples.iter().flat_map(|sample| &sample.inputs);
    // The reads have the operands too, and with their indices.
    let shows_reads = tally.samples.iter().any(|sample| !sample.reads.is_empty());
    let cells = cells.filter(|cell| !(shows_reads && cell.is_operand()));
    let names: IndexSet<&str> = cells.map(|cell| cell.name.as_str()).collect();
    let shows_error = has_telling_error(tally);

    let mut header = vec!["index"];
    header.extend(&names);
    header.extend(["expected", "got"]);
    if shows_error {
        header.push("error");
    }
    if shows_reads {
        header.push("read");
    }
    let mut rows = vec![header.into_iter().map(String::from).collect()];
    for sample in &tally.samples {
        let mut row = vec![sample.index.to_string()];
        row.extend(names.iter().map(|name| input_text(sample, name)));
        row.extend([sample.expected.clone(), sample.got.clone()]);
        if shows_error {
            row.push(sample.error.map_or(String::new(), |error| error_text(error, tally.measure)));
        }
        let blank = vec![String::new(); row.len()];
        let mut reads = read_lines(sample).into_iter();
        row.extend(reads.next());
        rows.push(row);
        rows.extend(reads.map(|line| [&blank[..], &[line]].concat()));
    }
    let numeric_columns = if tally.samples.first().is_some_and(Sample::has_lane) { 2 } else { 1 };
    aligned(&rows, numeric_columns)
}

/// The table of wrong elements, and what is known of those that it has no room for.
fn mismatches(tally: &Tally) -> String {
    let Some(first) = tally.samples.first() else { return String::new() };
    let mut text = sample_table(tally);
    let more = tally.mismatches.saturating_sub(tally.samples.len() as u64);
    if more > 0 {
        text += &format!("… {more} more");
        if !tally.common.is_empty() {
            text += &format!(", all with {}", assignments(&tally.common));
        }
        if has_telling_error(tally)
            && let Some(worst) = worst(std::slice::from_ref(tally))
        {
            text += &format!("; {worst}");
        }
        text += "\n";
    }
    if let Some(detail) = &first.detail {
        text += &format!("index {}: {detail}\n", first.index);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_says_how_much_is_left_out() {
        let log = |lines: usize| log_excerpt(&"error\n".repeat(lines));
        assert_eq!(log(LOG_LINES), "│ error\n".repeat(LOG_LINES));
        assert_eq!(log(LOG_LINES + 2), log(LOG_LINES) + "│ … 2 more lines\n");
    }
}
