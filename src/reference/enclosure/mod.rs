//! Applies functions to reals that carry a bound on their error, as the exact path does.
//!
//! A first attempt works in 128 bits. If its bound is too wide to decide, later ones use more.

mod apply;
mod arithmetic;
mod first_attempt;
mod later_attempts;

pub use arithmetic::{Attempted, Enclosed, Enclosure, Precision, Real, Unsettled};
