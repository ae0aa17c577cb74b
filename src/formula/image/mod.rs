//! Images.

pub(super) mod sampler;
mod texel;
