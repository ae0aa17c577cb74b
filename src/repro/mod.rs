//! A failing case on its own: as a spec with literal values, and as a C program.

mod c;
mod reduce;
mod source;
mod spec;
mod try_c;

pub use c::c_program;
pub use reduce::{ReduceError, Reproducer, reduce};
pub use spec::{literal, of_expression, of_kernel};
pub use try_c::{CVerdict, try_c_program};
