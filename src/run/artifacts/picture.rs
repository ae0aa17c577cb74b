//! An array of two or more dimensions as a picture, in PFM and PNG.

use super::array::HostArray;
use std::io;

/// What a PNG shows for a pixel that is not finite.
const MAGENTA: [u8; 3] = [255, 0, 255];

/// Red, green and blue of each pixel, with the top row first.
pub(super) struct Raster {
    width: usize,
    pub pixels: Vec<[f32; 3]>,
}

/// The values that a PNG shows as black and as white.
#[derive(Clone, Copy)]
pub(super) struct Levels {
    black: f32,
    white: f32,
}

impl Raster {
    /// The first three lanes are the colours, and a scalar is grey. The slices of more than two
    /// dimensions lie one below the other.
    pub fn of(array: &HostArray) -> Raster {
        let decoded = |bits: u64| match array.scalar.format() {
            Some(format) => format.decode(bits) as f32,
            None => array.scalar.to_integer(bits) as f32,
        };
        let pixel = |element: &[u64]| match *element {
            [grey] => [decoded(grey); 3],
            _ => [0, 1, 2].map(|lane| element.get(lane).map_or(0.0, |&bits| decoded(bits))),
        };
        Raster {
            width: *array.shape.last().expect("a picture has dimensions"),
            pixels: array.bits.chunks(array.lanes).map(pixel).collect(),
        }
    }

    /// How far apart each value of the two is. Equal infinities, and two NaNs, are not apart.
    pub fn difference(&self, other: &Raster) -> Raster {
        let apart = |one: f32, other: f32| {
            let are_same = one == other || (one.is_nan() && other.is_nan());
            if are_same { 0.0 } else { (one - other).abs() }
        };
        let mut pixels = Vec::new();
        for (one, other) in self.pixels.iter().zip(&other.pixels) {
            pixels.push([0, 1, 2].map(|channel| apart(one[channel], other[channel])));
        }
        Raster { width: self.width, pixels }
    }

    pub fn is_all_zero(&self) -> bool {
        self.pixels.as_flattened().iter().all(|&value| value == 0.0)
    }

    /// Levels that hold zero and every finite value.
    pub fn levels(&self) -> Levels {
        let mut levels = Levels { black: 0.0, white: f32::MIN_POSITIVE };
        for &value in self.pixels.as_flattened() {
            if value.is_finite() {
                levels.black = levels.black.min(value);
                levels.white = levels.white.max(value);
            }
        }
        levels
    }

    fn height(&self) -> usize {
        self.pixels.len() / self.width
    }

    /// PFM has the bottom row first, and its scale of -1 means little-endian.
    pub fn to_pfm(&self) -> Vec<u8> {
        let mut file = format!("PF\n{} {}\n-1.0\n", self.width, self.height()).into_bytes();
        for row in self.pixels.chunks(self.width).rev() {
            file.extend(row.as_flattened().iter().flat_map(|value| value.to_le_bytes()));
        }
        file
    }

    pub fn to_png(&self, Levels { black, white }: Levels) -> io::Result<Vec<u8>> {
        // Rounding up keeps the least difference from being black.
        let level = |value: f32| ((value - black) / (white - black) * 255.0).ceil() as u8;
        let colour = |pixel: &[f32; 3]| {
            if pixel.iter().all(|value| value.is_finite()) { pixel.map(level) } else { MAGENTA }
        };
        let colours: Vec<u8> = self.pixels.iter().flat_map(colour).collect();
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height() as u32);
        encoder.set_compression(png::Compression::Fast);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header()?.write_image_data(&colours)?;
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Scalar;

    fn column(values: [f32; 2]) -> Raster {
        Raster::of(&HostArray::new(Scalar::Float, &[2, 1], 1, |row, _| {
            values[row].to_bits().into()
        }))
    }

    #[test]
    fn a_pfm_is_upside_down() {
        let values = [2f32, 2.0, 2.0, 1.0, 1.0, 1.0].map(f32::to_le_bytes);
        assert_eq!(
            column([1.0, 2.0]).to_pfm(),
            [b"PF\n1 2\n-1.0\n", values.as_flattened()].concat()
        );
    }

    #[test]
    fn only_values_that_differ_are_apart() {
        let special = column([f32::NAN, f32::INFINITY]);
        assert!(special.difference(&special).is_all_zero());
        assert_eq!(column([1.0, 2.0]).difference(&column([1.0, 5.0])).pixels, [[0.0; 3], [3.0; 3]]);
    }
}
