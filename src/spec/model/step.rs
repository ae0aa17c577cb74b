//! The steps of a kernel test: its launches in order, with the fills, copies and loops around them.

use crate::diagnostic::Span;
use crate::formula::Id;
use serde::{Deserialize, Serialize};

/// Buffers are named by their positions among the test's arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TestStep {
    /// The launch at this position among the test's launches.
    Launch(usize),
    /// Sets every element of a buffer to these bytes.
    Fill {
        buffer: usize,
        element: Vec<u8>,
    },
    /// The two buffers have the same type of element, and equally many.
    Copy {
        from: usize,
        to: usize,
    },
    Group {
        steps: Vec<TestStep>,
        passes: Passes,
    },
}

/// How often a group goes through its steps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Passes {
    Exactly(usize),
    /// Until the test's exit condition at this position holds after a pass.
    Until {
        condition: usize,
        limit: usize,
    },
}

impl Passes {
    pub fn most(self) -> usize {
        match self {
            Passes::Exactly(count) | Passes::Until { limit: count, .. } => count,
        }
    }
}

/// The `until` of a group.
pub struct ExitCondition {
    pub holds: Id,
    /// The buffers of which it reads `got.`. There is at least one.
    pub buffers: Vec<usize>,
    pub span: Span,
}

/// Where the contents of a buffer come from, if no kernel writes anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdleContents<'a> {
    /// From what this buffer held before the first step.
    Initial(usize),
    /// From a fill with this element.
    Filled(&'a [u8]),
}

/// What `buffer` would hold after one pass through `steps`, if no kernel wrote anything.
pub fn idle_contents(steps: &[TestStep], buffer: usize) -> IdleContents<'_> {
    let mut origin = IdleContents::Initial(buffer);
    for step in steps.iter().rev() {
        let IdleContents::Initial(current) = origin else { break };
        origin = match step {
            TestStep::Fill { buffer, element } if *buffer == current => {
                IdleContents::Filled(element)
            }
            TestStep::Copy { from, to } if *to == current => IdleContents::Initial(*from),
            TestStep::Group { steps, .. } => idle_contents(steps, current),
            TestStep::Launch(_) | TestStep::Fill { .. } | TestStep::Copy { .. } => origin,
        };
    }
    origin
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_contents_follow_copies_back_to_their_origin() {
        let group = vec![TestStep::Launch(0), TestStep::Copy { from: 1, to: 2 }];
        let steps = [
            TestStep::Copy { from: 0, to: 1 },
            TestStep::Group { steps: group, passes: Passes::Exactly(3) },
            TestStep::Fill { buffer: 1, element: vec![7] },
        ];
        assert_eq!(idle_contents(&steps, 1), IdleContents::Filled(&[7]));
        assert_eq!(idle_contents(&steps, 2), IdleContents::Initial(0));
        assert_eq!(idle_contents(&steps, 3), IdleContents::Initial(3));
    }
}
