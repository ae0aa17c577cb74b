//! What was found in one output: counts, samples of wrong elements, and how sharp its limits were.
//!
//! Merging tallies gives the same whatever the order, so threads, parts and shards all add up alike.

mod counts;
mod plot;
mod sample;
mod sensitivity;

pub use counts::{Measure, Nmse, Subject, Tally};
pub use plot::{AxisPosition, Plot};
pub use sample::{Cell, Location, NEVER_WRITTEN, Sample, SamplePlace};
pub use sensitivity::{Decoy, Norms, Sensitivity, Void};
