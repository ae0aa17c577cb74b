//! The values of a graph's nodes, by two paths.
//!
//! The fast path compiles the nodes to a [`Tape`], which a [`Machine`] runs on a block of rows at a
//! time with SIMD. Each real comes with a bound on its error, and a lane that has no such bound is
//! marked as doubtful. The exact path, [`Exact`], walks the graph for one row with as many digits as
//! the question needs, and costs 20 to 100 times as much. An [`Evaluator`] owns one of each.

mod across;
mod along;
mod buckets;
mod combine;
mod coordinates;
mod entry;
mod evaluator;
mod exact;
mod fold;
#[cfg(test)]
mod fold_tests;
mod gathered;
mod groups;
mod inputs;
mod lane;
mod machine;
mod partial;
mod products;
mod ranges;
mod reduce;
mod rough;
mod row;
mod step;
mod tape;
#[cfg(test)]
mod tests;
mod walk;
mod weighted;
#[cfg(test)]
mod work_tests;

pub(super) use evaluator::enclosed_ball;
pub use evaluator::{Evaluator, RowFault};
pub use exact::{Attempt, Exact};
pub(super) use exact::{is_as_good_as_a_double, rounding_radius};
pub use inputs::Inputs;
pub(super) use lane::LaneValue;
pub use machine::Machine;
pub use row::{Flush, ScalarRead, SubnormalInput};
pub use tape::Tape;
