//! A failing case on its own: as a spec with literal values, and as a C program.

mod c;
mod spec;

pub use c::c_program;
pub use spec::{literal, of_expression, of_kernel};
