//! Writes specs from other things: piglit's tests, and the signatures of kernels.

mod guess;
pub mod piglit;
mod skeleton;
mod toml_text;

pub use skeleton::skeleton;
