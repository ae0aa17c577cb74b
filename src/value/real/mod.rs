//! The three kinds of real number that references are computed in, from the fastest to the longest.

mod ball;
mod long;
mod wide;

pub use ball::{Ball, SLACK};
pub use long::{Digits, Long, Rounded};
pub use wide::Wide;
