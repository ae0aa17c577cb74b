//! Images as every backend has them: texel formats, shapes and samplers.

mod format;
mod sampler;

pub use format::{Channel, Encoding, TexelFormat, Texture};
pub use sampler::{Address, ReadLimits, Sampler};
