//! What a spec says of how its kernel computes a result.

use crate::reference::Op;
use crate::value::{Arithmetic, Scalar};

/// How the contents of a buffer came about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw {
    /// Independent values, evenly from `-a` to `a`.
    Symmetric,
    /// Independent values, evenly from some other range.
    Random,
    /// Anything that does not depend on the random buffers.
    Pattern,
    Unknown,
}

/// A cheaper form of a function that a kernel says it calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approximate {
    /// As `-cl-unsafe-math-optimizations` makes it.
    Relaxed,
    /// Whatever a build option for fast math gives. The table of relaxed limits came with OpenCL 2.0,
    /// and for older code compilers take the `native_` function.
    ByOption,
    /// `half_exp` and the like.
    Half,
    /// `native_exp` and the like.
    Native,
}

/// What is known of how a kernel computes a result.
pub struct Computation<'a> {
    /// A floating type.
    pub result: Scalar,
    /// The type of the operations. Their result is then rounded to `result`.
    pub operations: Scalar,
    /// The type of the running total of a sum.
    pub accumulator: Scalar,
    pub arithmetic: Arithmetic,
    /// The functions that the kernel calls in a cheaper form.
    pub approximate: &'a [(Op, Approximate)],
    /// By memory slot.
    pub draws: &'a [Draw],
}
