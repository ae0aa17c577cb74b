//! Adds to a case's outcome what the driver said while it ran: its messages, which are only shown,
//! and Oclgrind's findings, which fail the case.

use crate::device::{CodeLine, Hazard, MAX_REPORTS, OclgrindFinding, OclgrindLog};
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::spec::Source;
use crate::spec::model::{Bound, Form, Listing};
use crate::verify::Location;
use std::path::{Component, Path, PathBuf};

pub(super) fn add_messages<'m>(outcome: &mut Outcome, messages: impl Iterator<Item = &'m String>) {
    let said = messages.map(|message| format!("the driver said: {message}"));
    let notes: Vec<String> = outcome.note.take().into_iter().chain(said).collect();
    outcome.note = (!notes.is_empty()).then(|| notes.join("; "));
}

/// The first finding gives the message and the line, and the others go in the log.
pub(super) fn add_findings(outcome: &mut Outcome, log: &OclgrindLog, code: UserCode) {
    add_messages(outcome, log.fatal_errors.iter());
    let findings = log.findings();
    let Some((first, others)) = findings.split_first() else {
        if log.is_cut_short && outcome.status == Status::Pass {
            let message = format!(
                "Oclgrind stopped checking after {MAX_REPORTS} harmless reports; make the case smaller"
            );
            outcome.merge(Outcome::new(Status::Error, message));
        }
        return;
    };
    // Whatever else went wrong may follow from what was found.
    outcome.status = Status::Fail;
    outcome.symptoms.extend(findings.iter().map(|finding| symptom(finding.hazard)));
    let messages: Vec<String> =
        [code.describe(first)].into_iter().chain(outcome.message.take()).collect();
    outcome.message = Some(messages.join("; "));
    let location = first.lines.iter().find_map(|line| code.locate(line));
    outcome.location = location.or(outcome.location.take());
    let mut lines: Vec<String> =
        others.iter().map(|other| format!("also {}", code.describe(other))).collect();
    lines.extend(outcome.log.take());
    *outcome = std::mem::take(outcome).with_log(&lines.join("\n"));
}

fn symptom(hazard: Hazard) -> Symptom {
    match hazard {
        Hazard::InvalidRead => Symptom::StrayRead,
        Hazard::InvalidWrite => Symptom::StrayWrite,
        Hazard::Misaligned => Symptom::Misaligned,
        Hazard::ReadWriteRace | Hazard::WriteWriteRace => Symptom::DataRace,
        Hazard::Divergence | Hazard::BadWait => Symptom::Divergence,
    }
}

/// The code of a case, in the files where the user wrote it.
#[derive(Clone, Copy)]
pub(super) struct UserCode<'a> {
    pub spec: &'a Source,
    pub bound: &'a Bound,
}

impl UserCode<'_> {
    fn describe(&self, finding: &OclgrindFinding) -> String {
        let memory = finding.memory.map_or("memory".into(), |space| format!("{space} memory"));
        let mut text = match finding.hazard {
            Hazard::InvalidRead => format!("an invalid read of {memory}"),
            Hazard::InvalidWrite => format!("an invalid write to {memory}"),
            Hazard::Misaligned => "an access through a misaligned pointer".into(),
            Hazard::ReadWriteRace => format!("a data race in {memory} between a read and a write"),
            Hazard::WriteWriteRace => format!("a data race in {memory} between two writes"),
            Hazard::Divergence => {
                "a barrier or a copy that the work-items of a group do not all reach alike".into()
            }
            Hazard::BadWait => "an asynchronous copy that is not rightly waited for".into(),
        };
        let locations = finding.lines.iter().filter_map(|line| self.locate(line));
        let mut places: Vec<String> =
            locations.map(|at| format!("{}:{}", at.file, at.line)).collect();
        places.dedup();
        if !places.is_empty() {
            text += &format!(", at {}", places.join(" and "));
        }
        match &finding.work_items[..] {
            [] => text,
            [one] => format!("{text}, by work-item {one}"),
            several => format!("{text}, by work-items {}", several.join(" and ")),
        }
    }

    /// Where the spec has the line `built` of an inline `listing`, to which the compiler gives
    /// the number `line`.
    fn in_spec(&self, listing: &Listing, line: usize, built: &str) -> Option<Location> {
        let of_spec = |line: usize| self.spec.text.lines().nth(line - 1);
        let escapes = |text: &str| text.matches("\\n").count();
        // A string that breaks its lines with `\n` has them all on one line of the spec.
        if escapes(of_spec(listing.line)?) > escapes(listing.text.lines().next()?) {
            return Some(Location::of_line(&listing.file, listing.line, built.trim()));
        }
        // The spec has the line as it was before its splices.
        Some(Location::of_line(&listing.file, line, of_spec(line)?))
    }

    /// `None` for a line of generated code.
    fn locate(&self, place: &CodeLine) -> Option<Location> {
        let code = &self.bound.code;
        let named = plain_path(&place.file);
        let is_named = |file: &Path| plain_path(file).ends_with(&named);
        for listing in code.source.iter().filter(|listing| is_named(listing.file.as_ref())) {
            // The generated kernel of an expression test goes on counting lines after its helpers.
            let offset = place.line.checked_sub(listing.line);
            let Some(built) = offset.and_then(|offset| listing.text.lines().nth(offset)) else {
                continue;
            };
            if listing.file == self.spec.name {
                return self.in_spec(listing, place.line, built);
            }
            return Some(Location::of_line(&listing.file, place.line, built));
        }
        let expression = match &self.bound.form {
            Form::Expression(test) => &test.expr.text,
            Form::Kernel(_) => "",
        };
        let header = code.headers(expression).found.into_iter().find(|one| is_named(&one.path))?;
        let bytes = std::fs::read(&header.path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let written = text.lines().nth(place.line - 1)?;
        Some(Location::of_line(&header.path.display().to_string(), place.line, written))
    }
}

/// Without the `.` and `..` in which two spellings of a path differ.
fn plain_path(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().components().filter(|part| matches!(part, Component::Normal(_))).collect()
}
