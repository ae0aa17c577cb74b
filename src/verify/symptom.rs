//! The ways in which a case can go wrong.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A way in which a case went wrong. One case may show several.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Symptom {
    /// A result has the wrong value, or a `check` does not hold.
    WrongValue,
    /// A result was never written.
    NeverWritten,
    /// A result depends on memory outside the buffers, or on what an output held before; or
    /// Oclgrind saw an invalid read.
    StrayRead,
    /// The kernel wrote before or after a buffer.
    StrayWrite,
    /// The kernel changed a buffer that is only an input.
    ChangedInput,
    /// Oclgrind saw two work-items access the same memory in no order, and one of them wrote.
    DataRace,
    /// Oclgrind saw a barrier, a copy or the wait for one that a work-group did not reach as one.
    Divergence,
    /// Oclgrind saw an access through a pointer that is not aligned for its type.
    Misaligned,
    /// The kernel printed something else than `expect_printf`.
    WrongPrintf,
    /// A build or a launch did not end as the test expects.
    WrongResponse,
    /// The case passed in some runs or threads and failed in others.
    Flaky,
    /// The case is an error because it could not have failed.
    Void,
}

/// Something that went wrong, and that no tally of elements shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub symptom: Symptom,
    pub message: String,
}

impl Failure {
    pub fn new(symptom: Symptom, message: impl Into<String>) -> Failure {
        Failure { symptom, message: message.into() }
    }
}
