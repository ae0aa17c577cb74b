//! Judges an expression test a chunk at a time, with one reference for all of its widths.

mod chunk;
mod labels;
mod rows;

pub use chunk::Chunk;
pub use labels::new_tallies;
pub use rows::{Interruption, WidthFindings};
