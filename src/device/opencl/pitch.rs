//! The host's memory behind an image that has a pitch, and the padding in it that no texel has.

use crate::spec::model::Image;
use std::collections::TryReserveError;
use std::ops::Range;

#[derive(Default)]
pub(super) struct PitchedMemory {
    pub bytes: Vec<u8>,
    padding: Vec<Range<usize>>,
}

impl PitchedMemory {
    /// `region` is the width, height and depth. `slices` is the outermost size.
    pub fn new(
        image: &Image,
        region: [usize; 3],
        slices: usize,
    ) -> Result<PitchedMemory, TryReserveError> {
        let [width, height, depth] = region;
        let Image { row_pitch: row, slice_pitch: slice, .. } = *image;
        let size = row.saturating_mul(height * depth).max(slice.saturating_mul(slices));
        let mut memory = PitchedMemory::default();
        memory.bytes.try_reserve_exact(size)?;
        memory.bytes.extend((0..size).map(padding_byte));
        if row > 0 {
            // The second axis of a 1D array is its layers, which lie a slice apart.
            let is_1d_array = image.texture.axes == 1 && image.texture.layered;
            let second = if is_1d_array { slice.max(row) } else { row };
            let row_bytes = width * image.texture.format.element().size();
            memory.padding = gaps(row_bytes, region, [second, slice.max(row * height)], size);
        }
        Ok(memory)
    }

    pub fn has_padding(&self) -> bool {
        !self.padding.is_empty()
    }

    pub fn padding_changed(&self) -> bool {
        let mut offsets = self.padding.iter().cloned().flatten();
        offsets.any(|offset| self.bytes[offset] != padding_byte(offset))
    }
}

/// What padding holds at first. It varies, so that no one value can overwrite it unseen.
fn padding_byte(offset: usize) -> u8 {
    (offset % 251) as u8 ^ 0x3f
}

/// The bytes up to `size` that are in no row. `pitches` are those of the second and third axes.
fn gaps(
    row_bytes: usize,
    region: [usize; 3],
    pitches: [usize; 2],
    size: usize,
) -> Vec<Range<usize>> {
    let mut gaps = Vec::new();
    let mut end_of_last = 0;
    for z in 0..region[2] {
        for y in 0..region[1] {
            let start = z * pitches[1] + y * pitches[0];
            gaps.push(end_of_last..start);
            end_of_last = start + row_bytes;
        }
    }
    gaps.push(end_of_last..size);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

#[cfg(test)]
mod tests {
    use super::gaps;

    #[test]
    fn padding_is_between_rows_and_between_slices() {
        assert_eq!(gaps(4, [1, 2, 2], [6, 16], 32), [4..6, 10..16, 20..22, 26..32]);
        assert_eq!(gaps(4, [1, 2, 1], [4, 8], 8), []);
    }
}
