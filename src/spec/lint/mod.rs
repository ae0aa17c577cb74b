//! Loads a set of specs and finds every problem in them, with no device.

mod diagnostic;
mod suite;

pub use diagnostic::Diagnostic;
pub use suite::Suite;

#[cfg(test)]
mod built_ins;
#[cfg(test)]
pub mod fuzz;
