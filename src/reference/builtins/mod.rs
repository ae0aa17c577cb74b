//! The declarations of the functions that formulas can call, a file for each family.

pub(super) mod common;
pub(super) mod draws;
mod forms;
pub(super) mod integer;
pub(super) mod math;
pub(super) mod primes;
pub(super) mod transcendental;

use super::function::Function;

/// The functions of a table whose rows are a signature, a line for the manual, and a formula. A
/// function without such a line is a helper of others.
fn formulas(table: &'static [(&str, &str, &str)]) -> impl Iterator<Item = Function> {
    table.iter().map(|&(signature, doc, text)| Function::formula(signature, doc, text))
}
