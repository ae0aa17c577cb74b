//! The pipeline of an expression test.

pub(crate) mod rows;
pub(crate) mod stream;
