//! The arguments and the sizes of a launch.

use crate::spec::model::Launch;
use crate::value::Sampler;

/// A buffer or an image, by its place among those of its queue.
#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Plain(usize),
    Image(usize),
}

/// A byte of a buffer, counted from the start of all that was allocated.
#[derive(Clone, Copy, Debug)]
pub struct BufferPlace {
    pub buffer: Buffer,
    pub offset: usize,
}

impl BufferPlace {
    /// The buffer's place among the plain ones of its queue.
    pub(super) fn index(self) -> usize {
        let Buffer::Plain(index) = self.buffer else { unreachable!("images have no offsets") };
        index
    }
}

#[derive(Clone, Copy)]
pub enum KernelArgument<'a> {
    /// Passed by value.
    Bytes(&'a [u8]),
    Buffer(Buffer),
    Null,
    Sampler(&'a Sampler),
    /// So many bytes of local memory.
    Local(usize),
}

#[derive(Clone, Copy)]
pub struct Geometry<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
    /// Bytes of dynamic shared memory.
    pub shared: usize,
}

/// The sizes of a launch as CUDA takes them.
#[derive(Debug, PartialEq)]
pub struct CudaDimensions {
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
}

impl Geometry<'_> {
    /// A size past 32 bits becomes one that the driver refuses.
    pub fn cuda_dimensions(self) -> CudaDimensions {
        let narrowed = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
        let mut dimensions = CudaDimensions { grid: [1; 3], block: [1; 3] };
        for axis in 0..3 {
            let block = self.local.and_then(|local| local.get(axis)).copied().unwrap_or(1);
            dimensions.block[axis] = narrowed(block);
            if let Some(threads) = self.global.get(axis) {
                dimensions.grid[axis] = narrowed(threads.div_ceil(block.max(1)));
            }
        }
        dimensions
    }
}

impl<'a> From<&'a Launch> for Geometry<'a> {
    fn from(launch: &'a Launch) -> Geometry<'a> {
        Geometry {
            global: &launch.global,
            local: launch.local.as_deref(),
            offset: launch.offset.as_deref(),
            shared: launch.shared,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_counts_blocks_and_never_wraps() {
        let of =
            |global, local| Geometry { global, local, offset: None, shared: 0 }.cuda_dimensions();
        assert_eq!(
            of(&[64, 6], Some(&[32, 2])),
            CudaDimensions { grid: [2, 3, 1], block: [32, 2, 1] }
        );
        assert_eq!(of(&[(1 << 32) + 1], None).grid, [u32::MAX, 1, 1]);
        assert_eq!(of(&[8], Some(&[0])).block, [0, 1, 1]);
    }
}
