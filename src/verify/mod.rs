//! Acceptance, guards and mismatch statistics.

mod decide;
mod guard;
mod judge;
mod limits;
mod plot;
mod tally;

pub use decide::{Decision, Referee};
pub use guard::{POISON, fill_guard, first_difference, has_poison};
pub use judge::{Fault, Judge, Session, Verdict};
pub use plot::Plot;
pub use tally::{Cell, Location, Measure, Sample, Tally};
