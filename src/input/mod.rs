//! Seeded inputs. A page of rows depends on its position alone, so pages can be made in any order.
//!
//! A row has one value for each column, which is one scalar input. [`ExpressionInputs`] makes the
//! rows of an expression test, and [`initial_contents`] the arguments of a kernel test. A seed must
//! give the same inputs in every release, or stored baselines would no longer match.

mod buffer;
mod column;
mod combinations;
mod distinct;
mod expression;
mod file;
mod generator;
mod hard;
#[cfg(test)]
mod tests;

pub use buffer::initial_contents;
pub use expression::{ExpressionInputs, PageMaker};
pub use file::{check_depth, read_elements};
pub use generator::{Amount, PAGE};

pub use crate::value::{hash, seed_for};
