//! Reads and writes of images as nodes of the graph, so that they run on both paths.
//!
//! `read` chooses the layer, the cube face and the mip level. `level` finds the texels of that
//! level, and `nearest` or `filter` makes a colour of them. `texel` converts codes and colours.

mod cube;
mod filter;
mod level;
mod nearest;
mod read;
#[cfg(test)]
mod tests;
mod texel;
mod tolerance;

pub(super) use read::{ImageRead, ReadKind};
pub use texel::WrittenCodes;
pub use tolerance::ExplanationPart;
pub(super) use tolerance::ReadTolerance;
