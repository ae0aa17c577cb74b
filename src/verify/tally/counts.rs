//! The count of one output's results, with its first mismatches and its worst error.

use super::plot::Plot;
use super::sample::{Cell, Location, Sample, SamplePlace};
use super::sensitivity::{Sensitivity, Void};
use crate::spec::model::{Acceptance, Alternative};
use crate::verify::symptom::Symptom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// How many wrong elements of an output a report shows.
const MAX_SAMPLES: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Units in the last place.
    #[default]
    Ulp,
    /// A fraction of the error that the tolerance allows.
    Limit,
}

impl Measure {
    /// Ulps, unless the result is an integer or has a limit of another kind.
    pub fn of(acceptance: &Acceptance) -> Measure {
        let only_ulps = |alternative: &Alternative| alternative.abs.or(alternative.rel).is_none();
        if acceptance.scalar.is_float() && acceptance.alternatives.iter().all(only_ulps) {
            Measure::Ulp
        } else {
            Measure::Limit
        }
    }
}

/// What a tally counts. Only the worker that made it knows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Subject {
    /// Each element against its expected value, or only that it was written.
    #[default]
    Values,
    AnyOrder,
    /// The error of the whole buffer.
    Whole,
    Check,
    /// That an input has not changed.
    Input,
}

/// The normalized mean square error of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nmse {
    /// Of the elements that are finite.
    pub value: f64,
    pub limit: f64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    /// The argument or field; empty for the value of an expression.
    pub name: String,
    pub checked: u64,
    pub mismatches: u64,
    /// Those of the mismatches that were never written.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unwritten: u64,
    /// Elements that were not checked, since their limit is infinite.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unbounded: u64,
    /// The limit of a typical element, as a share of its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
    #[serde(rename = "sight", default, skip_serializing_if = "Sensitivity::is_empty")]
    pub sensitivity: Sensitivity,
    #[serde(skip)]
    pub subject: Subject,
    /// The position of its argument in a kernel test.
    #[serde(skip)]
    pub slot: usize,
    /// Whether the comparison has a tolerance.
    pub tolerant: bool,
    pub measure: Measure,
    /// If the tolerance is `nmse`. The mismatches are then the elements that have more than an even
    /// share of the allowed error, and the samples are the worst of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nmse: Option<Nmse>,
    /// The element with the largest error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst: Option<Sample>,
    /// The first wrong elements.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<Sample>,
    /// The inputs that all wrong elements share.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub common: Vec<Cell>,
    /// The check that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plot: Option<Plot>,
}

impl Tally {
    /// An empty tally for results that are held to `acceptance`.
    pub fn new(name: &str, acceptance: &Acceptance) -> Tally {
        Tally {
            name: name.into(),
            tolerant: acceptance.has_tolerance(),
            measure: Measure::of(acceptance),
            ..Tally::default()
        }
    }

    /// The largest error so far, or 0 if there is none.
    pub fn worst_error(&self) -> f64 {
        self.worst.as_ref().and_then(|sample| sample.error).unwrap_or(0.0)
    }

    /// What its mismatches show.
    pub fn symptoms(&self) -> Vec<Symptom> {
        let mut symptoms = Vec::new();
        if self.unwritten > 0 {
            symptoms.push(Symptom::NeverWritten);
        }
        if self.mismatches > self.unwritten {
            let is_input = self.subject == Subject::Input;
            symptoms.push(if is_input { Symptom::ChangedInput } else { Symptom::WrongValue });
        }
        symptoms
    }

    /// Whether a mismatch at this place would be kept as a sample.
    pub fn wants_sample(&self, place: SamplePlace) -> bool {
        self.samples.get(MAX_SAMPLES - 1).is_none_or(|last| place < last.place())
    }

    /// Counts a mismatch. Its `inputs` are asked for only while all so far have some in common.
    pub fn add_mismatch(&mut self, sample: Option<Sample>, inputs: impl FnOnce() -> Vec<Cell>) {
        if self.mismatches == 0 || !self.common.is_empty() {
            self.keep_common(inputs());
        }
        self.mismatches = self.mismatches.saturating_add(1);
        self.add_samples(sample);
    }

    /// Narrows `common` by the inputs that further mismatches share, before those are counted.
    fn keep_common(&mut self, inputs: Vec<Cell>) {
        if self.mismatches == 0 {
            // Values are compared as they are shown, so that all NaNs are one. Their bits may differ.
            self.common = inputs.into_iter().map(|cell| Cell { bits: None, ..cell }).collect();
        } else {
            self.common.retain(|own| {
                inputs.iter().any(|cell| cell.name == own.name && cell.value == own.value)
            });
        }
    }

    fn add_samples(&mut self, samples: impl IntoIterator<Item = Sample>) {
        self.samples.extend(samples);
        self.samples.sort_by_key(Sample::place);
        self.samples.truncate(MAX_SAMPLES);
    }

    /// Keeps the sample if it has the largest error. Of equal ones, the first in the output is kept.
    pub fn offer_worst(&mut self, sample: Sample) {
        let rank = |sample: &Sample| (sample.error, Reverse(sample.place()));
        if self.worst.as_ref().is_none_or(|worst| rank(&sample) > rank(worst)) {
            self.worst = Some(sample);
        }
    }

    /// Once every element is counted, sums up what the limits showed, and says why the output could
    /// not have failed, if that is so.
    pub fn conclude(&mut self) -> Option<Void> {
        let sensitivity = std::mem::take(&mut self.sensitivity);
        self.limit = sensitivity.typical_share().or(self.limit);
        if self.checked > 0 {
            sensitivity.void()
        } else if self.unbounded > 0 {
            Some(Void::NothingBounded)
        } else {
            Some(Void::NothingDefined)
        }
    }

    /// Adds the tally of other elements of the same output.
    pub fn merge(&mut self, other: Tally) {
        if self.mismatches == 0 || other.mismatches > 0 {
            self.keep_common(other.common);
        }
        // The counts may come from a report that someone has edited, so they must not overflow.
        self.checked = self.checked.saturating_add(other.checked);
        self.mismatches = self.mismatches.saturating_add(other.mismatches);
        self.unwritten = self.unwritten.saturating_add(other.unwritten);
        self.unbounded = self.unbounded.saturating_add(other.unbounded);
        self.sensitivity.merge(other.sensitivity);
        self.nmse = self.nmse.or(other.nmse);
        self.add_samples(other.samples);
        if let Some(worst) = other.worst {
            self.offer_worst(worst);
        }
        if self.location.is_none() {
            self.location = other.location;
        }
        match (&mut self.plot, other.plot) {
            (Some(own), Some(other)) => own.merge(&other),
            (Some(_), None) => {}
            (None, other) => self.plot = other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tally with a mismatch at each index, where `x` is the index and `y` is always 7.
    fn wrong_at(indices: &[u64]) -> Tally {
        let mut tally = Tally { checked: 100, ..Tally::default() };
        for &index in indices {
            let sample = Sample { index, error: Some((index % 10) as f64), ..Sample::default() };
            tally.offer_worst(sample.clone());
            let kept = tally.wants_sample(sample.place()).then_some(sample);
            tally.add_mismatch(kept, || vec![Cell::text("x", index), Cell::text("y", 7)]);
        }
        tally
    }

    #[test]
    fn parts_add_up_alike_in_any_order() {
        let parts = [wrong_at(&[40, 19, 3]), wrong_at(&[]), wrong_at(&[9, 2, 50, 1])];
        let merged = |order: [usize; 3]| {
            let mut total = Tally::default();
            for position in order {
                total.merge(parts[position].clone());
            }
            total
        };
        let total = merged([0, 1, 2]);
        assert_eq!(total, merged([2, 1, 0]));
        assert_eq!(total, merged([1, 2, 0]));
        assert_eq!((total.checked, total.mismatches), (300, 7));
        let kept: Vec<u64> = total.samples.iter().map(|sample| sample.index).collect();
        assert_eq!(kept, [1, 2, 3, 9, 19]);
        assert_eq!(total.worst.unwrap().index, 9);
        assert_eq!(total.common, [Cell::text("y", 7)]);
    }

    #[test]
    fn unwritten_elements_are_no_wrong_values() {
        let symptoms =
            |unwritten, subject| Tally { unwritten, subject, ..wrong_at(&[1, 2]) }.symptoms();
        assert_eq!(symptoms(2, Subject::Values), [Symptom::NeverWritten]);
        assert_eq!(symptoms(1, Subject::Values), [Symptom::NeverWritten, Symptom::WrongValue]);
        assert_eq!(symptoms(0, Subject::Input), [Symptom::ChangedInput]);
    }

    #[test]
    fn an_output_of_which_nothing_was_checked_is_void() {
        let concluded =
            |checked, unbounded| Tally { checked, unbounded, ..Tally::default() }.conclude();
        assert_eq!(concluded(0, 0), Some(Void::NothingDefined));
        assert_eq!(concluded(0, 5), Some(Void::NothingBounded));
        assert_eq!(concluded(1, 5), None);
    }
}
