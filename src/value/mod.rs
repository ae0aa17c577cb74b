//! Scalar and vector types, blocks of lanes, rounding and ULP.

mod arithmetic;
mod ball;
mod block;
mod float;
mod layout;
mod number;
mod scalar;
pub mod simd;
mod texture;
mod wide;

pub use arithmetic::{Arithmetic, FloatRules};
pub use ball::{Ball, SLACK};
pub use block::{Block, LANES, Strided};
pub use float::{Format, Rounding, power_of_two};
pub use layout::{Element, Field, Leaf, Struct};
pub use number::{Integer, Number};
pub use scalar::{Scalar, Vector, WIDTHS};
pub use texture::{Address, Channel, Encoding, Sampler, TexelFormat, Texture};
pub use wide::Wide;
