//! Shows a write where none belongs, and the lack of one where it does.
//!
//! *Guard zones* are the bytes around those that a kernel may write. They are set before a launch
//! and compared after it. *Poison* is what an output holds before a launch. A result that still
//! looks like it may have been written with that very value, so the kernel is launched again on
//! another poison. What keeps both was never written.

mod argument;
mod buffer;
mod distinct;
mod pattern;
mod poison;
mod rows;

pub use argument::{GuardSize, GuardedArgument, StrayWrite, leaf_column};
pub use buffer::{GuardedBuffer, RepeatedByte};
pub use pattern::{FillPattern, Fills, fill_arbitrary};
pub use poison::{PoisonByte, Poisons, ResultColumn, SecondLaunch};
