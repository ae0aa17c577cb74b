//! What a spec says of how its kernel computes a result.

use crate::reference::Op;
use crate::value::{Arithmetic, Scalar};

/// How the contents of a buffer came about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw {
    /// Independent values, evenly from `-a` to `a`, or normal around zero.
    Symmetric,
    /// Independent values, evenly from some other range, or normal around some other mean.
    Random,
    /// Values in a random order, of which many may be equal or close, as whole numbers are.
    Peaked {
        is_symmetric: bool,
    },
    /// Anything that does not depend on the random buffers.
    Pattern,
    Unknown,
}

impl Draw {
    pub fn is_random(self) -> bool {
        matches!(self, Draw::Symmetric | Draw::Random | Draw::Peaked { .. })
    }

    /// Whether each value is as likely to have one sign as the other.
    pub fn is_symmetric(self) -> bool {
        matches!(self, Draw::Symmetric | Draw::Peaked { is_symmetric: true })
    }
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
