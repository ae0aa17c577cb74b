//! What a read of an image gives: a colour, and how far a device may be from it.

use crate::formula::graph::Id;

pub struct SampledColour {
    pub lanes: Vec<Id>,
    pub tolerance: ReadTolerance,
}

#[derive(Debug, Default, PartialEq)]
pub struct ReadTolerance {
    /// A limit for each lane, or none at all.
    pub ulp: Vec<Id>,
    pub abs: Vec<Id>,
    /// How the result comes about, for the report of a failure.
    pub explanation: Vec<ExplanationPart>,
}

/// Some words, and perhaps the node whose value follows them.
#[derive(Clone, Debug, PartialEq)]
pub struct ExplanationPart {
    pub words: String,
    pub value: Option<Id>,
}

impl ReadTolerance {
    pub fn is_exact(&self) -> bool {
        self.ulp.is_empty() && self.abs.is_empty()
    }

    pub(super) fn say(&mut self, words: &str) {
        self.explanation.push(ExplanationPart { words: words.into(), value: None });
    }

    pub(super) fn explain(&mut self, words: &str, value: Id) {
        self.explanation.push(ExplanationPart { words: words.into(), value: Some(value) });
    }
}
