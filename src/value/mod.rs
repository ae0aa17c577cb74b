//! Numbers and their types: those that devices have, with their layout, rounding and ULP, and those
//! that the host computes references in.

mod arithmetic;
mod block;
mod float;
mod hash;
mod image;
mod language;
mod layout;
mod number;
#[cfg(test)]
pub(crate) mod oracle;
mod real;
mod scalar;
pub mod simd;
mod strided;
#[cfg(test)]
mod tests;

pub use arithmetic::{Arithmetic, FloatRules};
pub use block::{Block, LANES};
pub use float::{Format, Rounding, power_of_two};
pub use hash::{below, hash, seed_for};
pub use image::{Address, Channel, Encoding, ReadLimits, Sampler, TexelFormat, Texture};
pub use language::{KernelSyntax, Language, LanguageFacts};
pub use layout::{Element, Leaf, Struct};
pub use number::{Integer, Number};
pub use real::{Ball, Digits, Long, Rounded, SLACK, Wide};
pub use scalar::{Scalar, Vector, WIDTHS};
pub use strided::Strided;

pub(crate) use float::{with_format, with_rounding};
pub(crate) use simd::{any_lane, each_lane};
