//! The kind of an outcome: what baselines compare, and what the end of a run groups by.

use crate::run::{Outcome, Status, Symptom};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;

/// How a case ended, whatever the number of wrong elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Kind {
    pub status: Status,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub symptoms: BTreeSet<Symptom>,
}

impl Kind {
    pub fn of(outcome: &Outcome) -> Kind {
        Kind { status: outcome.status, symptoms: outcome.symptoms.clone() }
    }

    /// The symptoms as reports and baselines spell them.
    pub(super) fn symptom_names(&self) -> Vec<String> {
        let names = serde_json::to_value(&self.symptoms).and_then(serde_json::from_value);
        names.expect("a symptom is serialized as a string")
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.status.name())?;
        if !self.symptoms.is_empty() {
            write!(f, " ({})", self.symptom_names().join(", "))?;
        }
        Ok(())
    }
}
