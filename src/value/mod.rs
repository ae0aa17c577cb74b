//! Scalar and vector types, blocks of lanes, rounding and ULP.

mod arithmetic;
mod block;
mod float;
mod image;
mod language;
mod layout;
mod number;
mod real;
mod scalar;
pub mod simd;

pub use arithmetic::{Arithmetic, FloatRules};
pub use block::{Block, LANES, Strided};
pub use float::{Format, Rounding, power_of_two};
pub use image::{Address, Channel, Encoding, ReadLimits, Sampler, TexelFormat, Texture};
pub use language::{KernelSyntax, Language, LanguageFacts};
pub use layout::{Element, Field, Leaf, Struct};
pub use number::{Integer, Number};
pub use real::{Ball, Digits, Long, Rounded, SLACK, Wide};
pub use scalar::{Scalar, Vector, WIDTHS};
