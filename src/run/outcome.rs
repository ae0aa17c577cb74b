//! What became of a case, or of a part of one.

use super::timing::Timing;
use crate::verify::{Location, Tally, could_not_fail};
pub use crate::verify::{Symptom, share_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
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
        ["pass", "skip", "fail", "build-error", "error", "timeout", "crash"][self as usize]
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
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

const MAX_LOG: usize = 16 << 10;

impl Outcome {
    pub fn new(status: Status, message: impl Into<String>) -> Outcome {
        Outcome { status, message: Some(message.into()), ..Outcome::default() }
    }

    pub fn failure(symptom: Symptom, message: impl Into<String>) -> Outcome {
        Outcome { symptoms: [symptom].into(), ..Outcome::new(Status::Fail, message) }
    }

    pub fn from_tallies(outputs: Vec<Tally>) -> Outcome {
        let (checked, mismatches) =
            (outputs.iter().map(|t| t.checked).sum(), outputs.iter().map(|t| t.mismatches).sum());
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
        if other.status > self.status || (other.status == self.status && self.message.is_none()) {
            (self.status, self.message, self.location, self.log) =
                (other.status, other.message, other.location, other.log);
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
        parts.into_iter().for_each(|part| whole.merge(part));
        whole
    }

    /// The outcome once all parts of the case are in. A pass that could not have failed is an error.
    pub fn concluded(mut self) -> Outcome {
        let mut void = None;
        for tally in &mut self.outputs {
            let reason = tally.conclude();
            let location = tally.location.take_if(|_| tally.mismatches == 0);
            void = void.or(reason.map(|reason| (could_not_fail(tally, reason), location)));
        }
        if self.status != Status::Pass {
            return self;
        }
        let nothing = (self.checked == 0)
            .then(|| ("the case checked nothing: no result is defined".into(), None));
        match void.or(nothing) {
            Some((message, location)) => {
                let symptoms = [Symptom::Void].into();
                Outcome {
                    status: Status::Error,
                    message: Some(message),
                    location,
                    symptoms,
                    ..self
                }
            }
            None => self,
        }
    }

    /// One outcome for several runs of the same elements: the worst, and a failure if they differ.
    pub fn of_repeats(runs: Vec<Outcome>, what: &str) -> Outcome {
        let (passed, count) =
            (runs.iter().filter(|run| run.status == Status::Pass).count(), runs.len());
        let mut seconds = Seconds::default();
        runs.iter().for_each(|run| seconds.add(run.seconds, 1.0));
        let mut worst = runs
            .into_iter()
            .rev()
            .max_by_key(|run| (run.status, run.mismatches))
            .unwrap_or_default();
        if passed > 0 && passed < count {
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
