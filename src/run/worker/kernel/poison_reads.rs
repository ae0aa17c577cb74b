//! Tells whether an `until` reads an element that nothing wrote.
//!
//! A kernel may write the value of one poison. So as for an output, an element counts as unwritten
//! only if it has the poison of two runs, at the same point in their steps.

use crate::verify::FillPattern;
use std::collections::HashMap;

/// One scalar of a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ScalarPlace {
    pub slot: usize,
    /// In bytes.
    pub offset: usize,
}

/// Where the exit conditions of a case have read values that look like poison.
pub(super) struct PoisonReads {
    /// That of the present run.
    pub poison: FillPattern,
    /// How many conditions the present run has evaluated.
    evaluations: usize,
    /// The earliest evaluation in which the first poison was read from each place.
    of_first_poison: HashMap<ScalarPlace, usize>,
}

impl PoisonReads {
    pub fn new() -> PoisonReads {
        PoisonReads { poison: FillPattern::FIRST, evaluations: 0, of_first_poison: HashMap::new() }
    }

    pub fn begin_run(&mut self, poison: FillPattern) {
        self.poison = poison;
        self.evaluations = 0;
    }

    /// Takes the places where one more evaluation read the poison, and gives one that is unwritten.
    pub fn note(&mut self, mut places: impl Iterator<Item = ScalarPlace>) -> Option<ScalarPlace> {
        self.evaluations += 1;
        if self.poison == FillPattern::FIRST {
            for place in places {
                self.of_first_poison.entry(place).or_insert(self.evaluations);
            }
            return None;
        }
        let is_second = self.poison == FillPattern::SECOND;
        places.find(|place| is_second && self.of_first_poison.get(place) == Some(&self.evaluations))
    }
}
