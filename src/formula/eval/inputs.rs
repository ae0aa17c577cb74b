//! The data that formulas read.

use crate::value::Strided;

#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    /// The inputs of an expression test. Each has one scalar for each row.
    pub columns: &'a [Strided<'a>],
    /// The buffers of a kernel test, by slot. A formula may read any part of them in any row.
    pub memory: &'a [&'a [u8]],
}
