//! Images as every backend has them: texel formats, shapes and samplers.

mod format;
mod sampler;
mod texture;

pub use format::{Channel, Encoding, TexelFormat};
pub use sampler::{Address, ReadLimits, Sampler};
pub use texture::Texture;
