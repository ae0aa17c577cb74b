//! All judging: whether results are right, whether a kernel kept to its buffers, and whether the
//! check could have failed at all.
//!
//! - `judge` compares a block of results with a formula, on the fast path and then the exact one.
//! - `tally` counts what the judge finds, in a form that adds up in any order.
//! - `guard` has the buffers, whose poison and guard zones show unwritten results and stray writes.
//! - `expression` and `kernel` apply those three to the two forms of test.

mod expression;
mod guard;
mod judge;
mod kernel;
mod record;
mod symptom;
mod tally;
#[cfg(test)]
mod testing;
mod void;

pub(crate) use expression::{Chunk, Interruption, WidthFindings, new_tallies};
pub(crate) use guard::{
    FillPattern, Fills, GuardSize, GuardedArgument, GuardedBuffer, PoisonByte, RepeatedByte,
    SecondLaunch, StrayWrite, fill_arbitrary, leaf_column,
};
pub(crate) use judge::{AcceptedValues, BlockJudge, ExactJudge, Judge, STEP_LIMIT};
pub(crate) use kernel::{
    BufferFindings, FirstRun, Inspection, JudgingProgress, Rerun, diagnose, field_name,
    matching_lines,
};
pub(crate) use symptom::Failure;
pub use symptom::Symptom;
pub use tally::{Cell, Location, Measure, Plot, Sample, Subject, Tally};
pub use void::{could_not_fail, share_text};
