//! Scalar and vector types, blocks of lanes, rounding and ULP.

mod arithmetic;
mod ball;
mod block;
mod float;
mod language;
mod layout;
mod long;
mod number;
mod sampler;
mod scalar;
pub mod simd;
mod texture;
mod wide;

pub use arithmetic::{Arithmetic, FloatRules};
pub use ball::{Ball, SLACK};
pub use block::{Block, LANES, Strided};
pub use float::{Format, Rounding, power_of_two};
pub use language::Language;
pub use layout::{Element, Field, Leaf, Struct};
pub use long::{Digits, Long, Rounded};
pub use number::{Integer, Number};
pub use sampler::{Address, ReadLimits, Sampler};
pub use scalar::{Scalar, Vector, WIDTHS};
pub use texture::{Channel, Encoding, TexelFormat, Texture};
pub use wide::Wide;
