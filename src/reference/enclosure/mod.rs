//! Applies functions to reals that carry a bound on their error, as the exact path does.

mod arithmetic;
mod first_attempt;
mod later_attempts;

pub use arithmetic::{Attempted, Enclosed, Enclosure, Precision, Real, Unsettled};
