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
    /// How the result came about, for the report of a failure: pieces of text, each perhaps followed
    /// by the value of a node.
    pub words: Vec<(String, Option<Id>)>,
}

impl ReadTolerance {
    pub fn is_exact(&self) -> bool {
        self.ulp.is_empty() && self.abs.is_empty()
    }

    pub(super) fn say(&mut self, words: &str) {
        self.words.push((words.into(), None));
    }

    pub(super) fn explain(&mut self, words: &str, value: Id) {
        self.words.push((words.into(), Some(value)));
    }
}
