//! The steps of a replay as a flat list, which a template can go through without recursion.

use crate::run::{Replay, ReplayLaunch};
use crate::spec::model::{Passes, TestStep};

pub enum StepInC<'a> {
    Launch(&'a ReplayLaunch),
    Fill {
        buffer: usize,
        element: &'a [u8],
    },
    Copy {
        from: usize,
        to: usize,
    },
    /// Opens a loop of so many passes.
    Repeat(usize),
    /// Opens a loop that has an `until` with this limit. It makes as many passes as the case did.
    Until(usize),
    EndRepeat,
    EndUntil,
}

pub fn flattened<'a>(replay: &'a Replay, steps: &'a [TestStep]) -> Vec<StepInC<'a>> {
    let mut flat = Vec::new();
    for step in steps {
        match step {
            TestStep::Launch(position) => flat.push(StepInC::Launch(&replay.launches[*position])),
            TestStep::Fill { buffer, element } => {
                flat.push(StepInC::Fill { buffer: *buffer, element })
            }
            TestStep::Copy { from, to } => flat.push(StepInC::Copy { from: *from, to: *to }),
            TestStep::Group { steps, passes } => {
                let (start, end) = match *passes {
                    Passes::Exactly(count) => (StepInC::Repeat(count), StepInC::EndRepeat),
                    Passes::Until { limit, .. } => (StepInC::Until(limit), StepInC::EndUntil),
                };
                flat.push(start);
                flat.extend(flattened(replay, steps));
                flat.push(end);
            }
        }
    }
    flat
}
