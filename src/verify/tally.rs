//! The count of one output's results, with its first mismatches and its worst error.
//!
//! Merging tallies gives the same whatever the order, so threads, parts and shards all add up alike.

use super::plot::Plot;
use super::sight::{Sight, Void};
use super::symptom::Symptom;
use crate::diagnostic::Span;
use crate::spec::Source;
use crate::value::Scalar;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_SAMPLES: usize = 5;
const MAX_LINE: usize = 200;

/// A line of a spec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub text: String,
}

impl Location {
    pub fn new(source: &Source, span: &Span) -> Location {
        let (line, column) = source.position(span.start);
        let text = source.text[source.line(span.start).1..]
            .lines()
            .next()
            .unwrap_or_default()
            .trim()
            .chars()
            .take(MAX_LINE)
            .collect();
        Location { file: source.name.clone(), line, column, text }
    }
}

/// A named value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub name: String,
    pub value: String,
    /// The bits of a floating value, in hexadecimal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<String>,
}

impl Cell {
    pub fn new(name: &str, scalar: Scalar, bits: u64) -> Cell {
        Cell {
            name: name.into(),
            value: scalar.decimal(bits),
            bits: scalar.is_float().then(|| scalar.hex(bits)),
        }
    }

    pub fn text(name: &str, value: impl ToString) -> Cell {
        Cell { name: name.into(), value: value.to_string(), bits: None }
    }
}

/// One element of a result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    /// The work-item or buffer element.
    pub index: u64,
    /// The position in the element.
    pub position: usize,
    /// Its lane, if the element has several, and the inputs that it depends on.
    pub inputs: Vec<Cell>,
    pub expected: String,
    pub got: String,
    /// In the tally's measure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<f64>,
    /// More on how the expected value came about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Sample {
    fn place(&self) -> (u64, usize) {
        (self.index, self.position)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Units in the last place.
    #[default]
    Ulp,
    /// A fraction of the error that the tolerance allows.
    Limit,
}

/// What a tally counts. Only the worker that made it knows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Subject {
    /// Each element against its expected value, or only that it was written.
    #[default]
    Values,
    AnyOrder,
    Check,
    /// That an input has not changed.
    Input,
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
    #[serde(default, skip_serializing_if = "Sight::is_empty")]
    pub sight: Sight,
    #[serde(skip)]
    pub subject: Subject,
    /// The position of its argument in a kernel test.
    #[serde(skip)]
    pub slot: usize,
    /// Whether the comparison has a tolerance.
    pub tolerant: bool,
    pub measure: Measure,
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
    pub fn wants_sample(&self, index: u64, position: usize) -> bool {
        self.samples.get(MAX_SAMPLES - 1).is_none_or(|last| (index, position) < last.place())
    }

    /// Counts a mismatch. Its inputs are asked for only while all so far have some in common.
    pub fn add_mismatch(&mut self, sample: Option<Sample>, inputs: impl FnOnce() -> Vec<Cell>) {
        let wanted = self.mismatches == 0 || !self.common.is_empty();
        self.add_mismatches(1, if wanted { inputs() } else { Vec::new() }, sample);
    }

    fn add_mismatches(
        &mut self,
        count: u64,
        common: Vec<Cell>,
        samples: impl IntoIterator<Item = Sample>,
    ) {
        if self.mismatches == 0 {
            self.common = common.into_iter().map(|cell| Cell { bits: None, ..cell }).collect();
        } else if count > 0 {
            self.common.retain(|own| {
                common.iter().any(|cell| (&cell.name, &cell.value) == (&own.name, &own.value))
            });
        }
        self.mismatches = self.mismatches.saturating_add(count);
        self.samples.extend(samples);
        self.samples.sort_by_key(Sample::place);
        self.samples.truncate(MAX_SAMPLES);
    }

    pub fn offer_worst(&mut self, sample: Sample) {
        let rank = |sample: &Sample| (sample.error, std::cmp::Reverse(sample.place()));
        if self.worst.as_ref().is_none_or(|worst| rank(&sample) > rank(worst)) {
            self.worst = Some(sample);
        }
    }

    /// Once every element is counted: sums up what the limits showed, and says whether the output could have failed.
    pub fn conclude(&mut self) -> Option<Void> {
        let sight = std::mem::take(&mut self.sight);
        self.limit = sight.typical_share().or(self.limit);
        match (self.checked, self.unbounded) {
            (0, 0) => Some(Void::NothingDefined),
            (0, _) => Some(Void::NothingBounded),
            _ => sight.void(),
        }
    }

    pub fn merge(&mut self, other: Tally) {
        self.checked = self.checked.saturating_add(other.checked);
        self.unwritten = self.unwritten.saturating_add(other.unwritten);
        self.unbounded = self.unbounded.saturating_add(other.unbounded);
        self.sight.merge(other.sight);
        self.add_mismatches(other.mismatches, other.common, other.samples);
        other.worst.into_iter().for_each(|sample| self.offer_worst(sample));
        self.location = self.location.take().or(other.location);
        match (&mut self.plot, other.plot) {
            (Some(own), Some(other)) => own.merge(&other),
            (own, other) => *own = own.take().or(other),
        }
    }
}
