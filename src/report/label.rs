//! The one word that a report has for a case, and the count of those words.

use super::{CaseReport, Change};
use crate::run::Status;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Label {
    Status(Status),
    /// It failed as the baseline expects.
    Known,
    /// `--build-only` built it.
    Built,
}

impl CaseReport {
    pub(super) fn typed_label(&self) -> Label {
        if self.was_only_built() && !self.is_red() {
            Label::Built
        } else if self.change() == Some(Change::Known) && self.outcome.status.is_failure() {
            Label::Known
        } else {
            Label::Status(self.outcome.status)
        }
    }

    /// Its status, or how that compares with the baseline.
    pub fn label(&self) -> &'static str {
        match self.typed_label() {
            Label::Status(status) => status.name(),
            Label::Known => "known",
            Label::Built => "built",
        }
    }
}

/// Such as `12 passed, 1 failed, 3 skipped`. Passes and failures are named even if there are none.
pub(super) fn totals(cases: &[CaseReport]) -> String {
    let phrases = [
        (Label::Status(Status::Pass), "passed"),
        (Label::Status(Status::Fail), "failed"),
        (Label::Status(Status::BuildError), "did not build"),
        (Label::Status(Status::Error), "had an error"),
        (Label::Status(Status::Crash), "crashed"),
        (Label::Status(Status::Timeout), "timed out"),
        (Label::Known, "failed as the baseline expects"),
        (Label::Built, "built"),
        (Label::Status(Status::Skip), "skipped"),
    ];
    let mut parts = Vec::new();
    for (label, phrase) in phrases {
        let count = cases.iter().filter(|case| case.typed_label() == label).count();
        if count > 0 || matches!(label, Label::Status(Status::Pass | Status::Fail)) {
            parts.push(format!("{count} {phrase}"));
        }
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Comparison;
    use crate::report::examples::case;

    #[test]
    fn totals_tell_known_failures_from_new_ones() {
        let mut known = case("t/known", Status::Crash);
        known.baseline = Some(Comparison { change: Change::Known, reason: None, was: None });
        assert_eq!(
            totals(&[known, case("t/new", Status::Crash), case("t/other", Status::Skip)]),
            "0 passed, 0 failed, 1 crashed, 1 failed as the baseline expects, 1 skipped"
        );
    }
}
