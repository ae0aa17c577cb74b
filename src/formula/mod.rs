//! Formulas: text → checked graph → a tape evaluated over blocks of lanes.
//!
//! The tape ([`Machine`]) is the fast path, and marks the lanes that it cannot vouch for. Those go
//! to the exact path ([`Exact`]), which walks the same graph for one lane.

mod bits;
mod call;
mod check;
mod derive;
mod exact;
mod fetch;
mod graph;
mod intrinsic;
mod lex;
mod machine;
mod parse;
mod place;
mod products;
mod reduce;
mod sample;
mod scope;
mod tape;
mod texel;
mod walk;

pub use check::{Checker, Term};
pub use derive::{Approximate, Computation, Draw, derived_bound};
pub use exact::{Attempt, Exact, Flush, Inputs, UNSETTLED};
pub use graph::{Graph, Id, Node};
pub use intrinsic::INTRINSICS;
pub use machine::Machine;
pub use parse::{Expr, MAX_DEPTH, not_a_power, parse};
pub use place::MAX_LANES;
pub use scope::{Binding, Definition, Memory, Scope};
pub use tape::Tape;
