//! What a session tells its caller while it works.

use crate::report::{CaseReport, DeviceReport};

pub enum SessionEvent<'a> {
    /// A driver gave no device, for this reason. Unless the user learns of it, a run may fall back
    /// from a broken GPU to a CPU in silence.
    DriverTrouble(&'a str),
    /// A run begins. `work` is an estimate of its length, in the units of [`SessionEvent::Worked`].
    Started {
        cases: usize,
        work: u64,
    },
    /// The cases that follow are on this device.
    Device(&'a DeviceReport),
    Worked(u64),
    /// A slow reference has judged `done` of the `of` elements of one output of the case `id`.
    Judging {
        id: &'a str,
        done: usize,
        of: usize,
    },
    /// One more case has its verdict. [`SessionEvent::Case`] brings it once it is the case's turn.
    CaseFinished,
    /// Cases come in their order, whichever finished first.
    Case(&'a CaseReport),
    Ended,
}

pub type Listener<'a> = dyn FnMut(SessionEvent) + 'a;
