//! Compares results with a formula, a block of lanes at a time.
//!
//! The fast path passes or fails a lane only if the error bound of its own reference proves that
//! verdict. Every other lane goes to the exact path, which is 20 to 100 times slower.

#[cfg(test)]
mod agreement;
mod allowed;
mod block;
mod bounds;
mod compare;
mod exact;
mod fast;
mod probe;
mod residual;

pub use block::{BlockJudge, Judge, Verdict};
pub use exact::{AcceptedValues, ExactJudge, Judgement, STEP_LIMIT};
pub use residual::{Effort, ExpectedReal, Squares};
