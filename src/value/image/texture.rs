//! The shape of an image.

use super::{Sampler, TexelFormat};
use crate::value::Vector;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texture {
    pub format: TexelFormat,
    /// The axes that are addressed and filtered.
    pub axes: usize,
    /// Whether one more coordinate chooses a layer.
    pub layered: bool,
    /// Whether it has six faces, which a direction chooses among.
    pub cube: bool,
    /// Mip levels, or 0. In memory each has the room of the first, and uses the corner at the origin.
    pub levels: usize,
    /// A CUDA texture has its own.
    pub sampler: Option<Sampler>,
}

impl Texture {
    /// The type of a colour. CUDA fetches only the channels that there are.
    pub fn colour(&self) -> Vector {
        let colour = self.format.colour();
        if self.sampler.is_some() {
            Vector { width: self.format.channels(), ..colour }
        } else {
            colour
        }
    }
}
