//! Acceptance, guards and mismatch statistics.

mod compare;
mod decide;
mod guard;
mod judge;
mod limits;
mod plot;
mod probe;
pub(crate) mod record;
mod sight;
mod symptom;
mod tally;
mod void;

pub use decide::{Decision, Referee, Standing};
pub use guard::{
    Backdrop, POISON, fill_guard, first_difference, has_poison, repeated, unwritten_lanes,
};
pub use judge::{Fault, Judge, Session, Verdict};
pub use plot::Plot;
pub use sight::{Decoy, Sight, Void};
pub use symptom::Symptom;
pub use tally::{Cell, Location, Measure, Sample, Subject, Tally};
pub use void::{could_not_fail, share_text};
