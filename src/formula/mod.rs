//! Formulas, from their text to their values. Each module uses only those above it.
//!
//! | module | its job |
//! |---|---|
//! | `syntax` | text to a syntax tree |
//! | `scope` | the names that a formula can use |
//! | `graph` | the checked form: scalar operations, of which equal ones are one node |
//! | `array` | the host arrays that a graph defines and reads |
//! | `fold` | the loop of a `fold` in a graph |
//! | `op` | overloaded operators, with which Rust code writes formulas of its own |
//! | `eval` | the values of nodes, on the fast path and on the exact one |
//! | `tabulate` | the contents of host arrays |
//! | `build` | adds nodes to a graph, and folds constants on the exact path |
//! | `image` | the reference sampler and the conversions of texels, as nodes |
//! | `check` | a syntax tree to nodes, or to problems |
//! | `error_bound` | how far a device's evaluation of a node may be off, as another node |
//! | `trace` | what a formula read in one row, for a failure to show |

mod array;
mod build;
mod check;
mod error_bound;
mod eval;
mod fold;
mod graph;
mod image;
mod op;
mod scope;
mod syntax;
mod tabulate;
#[cfg(test)]
pub(crate) mod testing;
mod trace;

pub use array::{ArrayKind, DefinedArray};
pub use check::{Checker, INTRINSICS, MAX_LANES, RandomSource, Search, Term};
pub use error_bound::{Approximate, Computation, Draw, derived_bound, draw_of_formula};
pub use eval::{
    Attempt, Evaluator, Exact, Flush, Inputs, Machine, RowFault, ScalarRead, SubnormalInput, Tape,
};
pub use graph::{Graph, Id, Node};
pub use image::{ExplanationPart, WrittenCodes};
pub use op::Tree;
pub use scope::{Binding, Definition, Memory, Scope};
pub use syntax::{Expr, not_a_power, parse};
pub use tabulate::ArrayContents;
pub use trace::{FalseComparison, Trace, TracedRead};
