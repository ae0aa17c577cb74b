//! The pipeline of an expression test: generate, launch, read back and judge, a chunk at a time.
//!
//! Each thread has a queue and buffers of its own, so one thread's transfers overlap another's
//! judging, and memory does not grow with the number of elements.

mod check;
mod inputs;
mod launch;
mod pipeline;
mod queue;

pub(super) use pipeline::{ExpressionPipeline, WidthCase};
pub(super) use queue::ThreadQueue;
