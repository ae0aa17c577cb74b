//! What became of a case, or of a part of one.

use super::timing::Timing;
use crate::verify::{Failure, Location, Tally, could_not_fail};
pub use crate::verify::{Symptom, share_text};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeSet;

/// From best to worst.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Pass,
    Skip,
    Fail,
    BuildError,
    Error,
    Timeout,
    Crash,
}

impl Status {
    pub const ALL: [Status; 7] = [
        Status::Pass,
        Status::Skip,
        Status::Fail,
        Status::BuildError,
        Status::Error,
        Status::Timeout,
        Status::Crash,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Status::Pass => "pass",
            Status::Skip => "skip",
            Status::Fail => "fail",
            Status::BuildError => "build-error",
            Status::Error => "error",
            Status::Timeout => "timeout",
            Status::Crash => "crash",
        }
    }

    pub fn is_failure(self) -> bool {
        self >= Status::Fail
    }

    /// Whether results were judged.
    pub fn ran(self) -> bool {
        matches!(self, Status::Pass | Status::Fail)
    }
}

/// A case's share of the time of the threads that worked on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Seconds {
    pub build: f64,
    /// In kernels, by the device's clock.
    pub device: f64,
    /// In copies, fills and other waits for the driver.
    pub transfer: f64,
    /// Making inputs and judging results.
    pub host: f64,
}

impl Seconds {
    pub fn total(self) -> f64 {
        self.build + self.device + self.transfer + self.host
    }

    /// Adds the fraction `share` of `other`.
    pub fn add(&mut self, other: Seconds, share: f64) {
        self.build += other.build * share;
        self.device += other.device * share;
        self.transfer += other.transfer * share;
        self.host += other.host * share;
    }
}

/// An image of a two-dimensional output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Picture {
    pub name: String,
    /// A PNG file, in base 64.
    pub png: String,
}

// `remote = "Self"` derives plain functions, which the two trait implementations below call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self")]
pub struct Outcome {
    pub status: Status,
    /// Whether the case is a skip because `--build-only` built it and launched nothing.
    #[serde(skip)]
    pub built_only: bool,
    /// Scalar elements that were judged.
    pub checked: u64,
    /// Scalar elements that were wrong.
    pub mismatches: u64,
    /// How a case that failed went wrong. A report of the first release has none.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub symptoms: BTreeSet<Symptom>,
    /// Why the case was skipped, or what went wrong other than in the outputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The line of the spec that the message is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The compiler's log, or what the driver printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// Something to know that is not a fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Tally>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pictures: Vec<Picture>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    #[serde(default)]
    pub seconds: Seconds,
}

/// The most bytes of a log that an outcome keeps.
const MAX_LOG: usize = 16 << 10;

/// How JSON spells [`Outcome::built_only`]: as a skip with this message.
pub const BUILT_ONLY: &str = "it builds, and was not launched";

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Outcome::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Outcome {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Outcome, D::Error> {
        let outcome = Outcome::deserialize(deserializer)?;
        Ok(Outcome { built_only: outcome.message.as_deref() == Some(BUILT_ONLY), ..outcome })
    }
}

/// What a case was run several times in.
#[derive(Clone, Copy)]
pub(super) enum Repeats {
    /// One after another, for `--repeat`.
    Runs,
    /// At once, for `--threads`.
    Threads,
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Outcome {
        Outcome::failure(failure.symptom, failure.message)
    }
}

impl Outcome {
    pub fn new(status: Status, message: impl Into<String>) -> Outcome {
        Outcome { status, message: Some(message.into()), ..Outcome::default() }
    }

    pub fn failure(symptom: Symptom, message: impl Into<String>) -> Outcome {
        Outcome { symptoms: [symptom].into(), ..Outcome::new(Status::Fail, message) }
    }

    /// The pass of a case that asks only for something to happen, such as a build.
    pub(super) fn as_expected() -> Outcome {
        Outcome { checked: 1, ..Outcome::default() }
    }

    pub fn built_only() -> Outcome {
        Outcome { built_only: true, ..Outcome::new(Status::Skip, BUILT_ONLY) }
    }

    pub fn from_tallies(outputs: Vec<Tally>) -> Outcome {
        let checked = outputs.iter().map(|tally| tally.checked).sum();
        let mismatches = outputs.iter().map(|tally| tally.mismatches).sum();
        let status = if mismatches > 0 { Status::Fail } else { Status::Pass };
        let symptoms = outputs.iter().flat_map(Tally::symptoms).collect();
        Outcome { status, checked, mismatches, symptoms, outputs, ..Outcome::default() }
    }

    /// Keeps the start of a long log, which is where the first error is.
    pub fn with_log(self, log: &str) -> Outcome {
        let log = log[..log.floor_char_boundary(MAX_LOG)].trim();
        Outcome { log: (!log.is_empty()).then(|| log.into()), ..self }
    }

    pub fn at(self, location: Location) -> Outcome {
        Outcome { location: Some(location), ..self }
    }

    /// Adds the outcome of other elements of the same case.
    pub fn merge(&mut self, other: Outcome) {
        let says_more = other.status == self.status && self.message.is_none();
        if other.status > self.status || says_more {
            self.status = other.status;
            self.built_only = other.built_only;
            self.message = other.message;
            self.location = other.location;
            self.log = other.log;
        }
        self.checked = self.checked.saturating_add(other.checked);
        self.mismatches = self.mismatches.saturating_add(other.mismatches);
        self.seconds.add(other.seconds, 1.0);
        self.note = self.note.take().or(other.note);
        self.timing = self.timing.take().or(other.timing);
        self.symptoms.extend(other.symptoms);
        self.pictures.extend(other.pictures);
        for tally in other.outputs {
            match self.outputs.iter_mut().find(|own| own.name == tally.name) {
                Some(own) => own.merge(tally),
                None => self.outputs.push(tally),
            }
        }
    }

    pub fn merged(parts: impl IntoIterator<Item = Outcome>) -> Outcome {
        let mut whole = Outcome::default();
        for part in parts {
            whole.merge(part);
        }
        whole
    }

    /// The outcome once all parts of the case are in. A pass that could not have failed is an error.
    pub fn concluded(mut self) -> Outcome {
        let mut first_void = None;
        for tally in &mut self.outputs {
            let reason = tally.conclude();
            // A report shows the spec's line only for an output that is wrong or void.
            let location = tally.location.take_if(|_| tally.mismatches == 0);
            if let Some(reason) = reason
                && first_void.is_none()
            {
                first_void = Some((could_not_fail(tally, reason), location));
            }
        }
        if self.status != Status::Pass {
            return self;
        }
        match first_void {
            Some((message, location)) => self.into_void(message, location),
            None if self.checked == 0 => {
                self.into_void("the case checked nothing: no result is defined".into(), None)
            }
            None => self,
        }
    }

    fn into_void(self, message: String, location: Option<Location>) -> Outcome {
        let symptoms = [Symptom::Void].into();
        Outcome { status: Status::Error, message: Some(message), location, symptoms, ..self }
    }

    /// One outcome for several runs of the same elements: the worst, and a failure if they differ.
    pub(super) fn of_repeats(runs: Vec<Outcome>, repeats: Repeats) -> Outcome {
        let count = runs.len();
        let passed = runs.iter().filter(|run| run.status == Status::Pass).count();
        let mut seconds = Seconds::default();
        for run in &runs {
            seconds.add(run.seconds, 1.0);
        }
        // Of equal runs `max_by_key` gives the last, and the first is wanted.
        let worst = runs.into_iter().rev().max_by_key(|run| (run.status, run.mismatches));
        // There are no runs if the case was stopped before it began.
        let mut worst = worst.unwrap_or_default();
        if passed > 0 && passed < count {
            let what = match repeats {
                Repeats::Runs => "runs",
                Repeats::Threads => "threads",
            };
            let cause = worst.message.map(|message| format!("; {message}")).unwrap_or_default();
            worst.message = Some(format!("flaky: passed in {passed} of {count} {what}{cause}"));
            worst.symptoms.insert(Symptom::Flaky);
            worst.status = worst.status.max(Status::Fail);
        }
        Outcome { seconds, ..worst }
    }

    pub fn is_flaky(&self) -> bool {
        self.symptoms.contains(&Symptom::Flaky)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_part_gives_the_status_and_the_message() {
        let wrong = Outcome {
            checked: 5,
            mismatches: 2,
            ..Outcome::failure(Symptom::StrayWrite, "past the end")
        };
        let whole =
            Outcome::merged([Outcome::as_expected(), wrong, Outcome::new(Status::Skip, "no")]);
        assert_eq!(whole.status, Status::Fail);
        assert_eq!(whole.message.as_deref(), Some("past the end"));
        assert_eq!((whole.checked, whole.mismatches), (6, 2));
    }

    #[test]
    fn a_pass_that_checked_nothing_is_an_error() {
        let void = Outcome::default().concluded();
        assert_eq!((void.status, void.symptoms), (Status::Error, [Symptom::Void].into()));
        assert_eq!(Outcome::as_expected().concluded().status, Status::Pass);
    }

    #[test]
    fn mixed_repeats_are_flaky() {
        let runs = vec![Outcome::as_expected(), Outcome::new(Status::Skip, "no room")];
        let flaky = Outcome::of_repeats(runs, Repeats::Threads);
        assert!(flaky.is_flaky() && flaky.status == Status::Fail);
        assert_eq!(flaky.message.unwrap(), "flaky: passed in 1 of 2 threads; no room");
    }

    #[test]
    fn a_case_that_was_only_built_stays_so_in_json_and_when_merged() {
        for outcome in [Outcome::built_only(), Outcome::new(Status::Skip, "no half")] {
            let json = serde_json::to_string(&outcome).unwrap();
            assert!(!json.contains("built_only"));
            assert_eq!(serde_json::from_str::<Outcome>(&json).unwrap(), outcome);
            assert_eq!(Outcome::merged([outcome.clone()]), outcome);
        }
    }
}
