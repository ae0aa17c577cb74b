//! From paths to parsed specs: finds the files, and reads their TOML into typed keys with spans.
//! Nothing here knows a device or evaluates a formula.

pub(super) mod arguments;
mod builtin;
mod defaults;
pub mod find;
pub mod keys;
pub mod load;
pub mod matrix;
mod mentions;
pub mod parse;
mod read;
pub mod reference;
pub mod steps;
mod structs;
mod table;
pub mod text;
