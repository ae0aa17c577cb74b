//! Reads a PNG, with a pixel for each element.
//!
//! Lanes take red, green, blue and alpha in turn, and fields by their first letter. Integers get the
//! samples as they are, and reals their fraction of full scale.

use super::misfit::{BufferType, FileMisfit, are_alike};
use crate::value::{Leaf, TexelFormat};
use std::io::{self, BufRead, Seek};

/// Palettes and samples of less than a byte are expanded.
fn open<R: BufRead + Seek>(file: R) -> io::Result<png::Reader<R>> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    Ok(decoder.read_info()?)
}

pub(super) fn check_depth(
    file: impl BufRead + Seek,
    format: TexelFormat,
) -> Result<(), FileMisfit> {
    let (_, depth) = open(file)?.output_color_type();
    let bits = depth as u32;
    let full = (1 << bits) - 1;
    let mut channels = (0..4).filter_map(|lane| format.channel(lane));
    match channels.find(|channel| channel.greatest != full) {
        Some(channel) => {
            Err(FileMisfit::FullScale { bits, full, format, wanted: channel.greatest })
        }
        None => Ok(()),
    }
}

/// Which colour a leaf takes: 0 to 2 for red, green and blue, and from 3 on for alpha.
fn colour_of(leaf: &Leaf, position: usize) -> Option<usize> {
    match leaf.fields.last() {
        Some(name) => "rgbax".find(name.chars().next()?),
        None => Some(position),
    }
}

/// Which of a pixel's samples has a colour. Grey stands for all three, and alpha may be missing.
fn sample_of(colour: usize, samples: usize) -> Option<usize> {
    let is_grey = samples < 3;
    let has_alpha = samples.is_multiple_of(2);
    match colour {
        0..3 if is_grey => Some(0),
        0..3 => Some(colour),
        _ => has_alpha.then(|| samples - 1),
    }
}

pub(super) fn read(file: impl BufRead + Seek, buffer: BufferType) -> Result<Vec<u8>, FileMisfit> {
    let mut reader = open(file)?;
    let (width, height) = reader.info().size();
    if u64::from(width) * u64::from(height) != buffer.elements() as u64 {
        return Err(FileMisfit::PixelCount { width, height, wanted: buffer.elements() });
    }
    if !are_alike(&[height as usize, width as usize], &buffer.shape) {
        return Err(FileMisfit::PixelRows { width, height, buffer });
    }
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut pixels).map_err(io::Error::from)?;
    let samples = frame.color_type.samples();
    let bits = frame.bit_depth as usize;
    let size = bits / 8;
    let full = (1u64 << bits) - 1;

    let mut bytes = vec![0; buffer.bytes()];
    for (position, leaf) in buffer.element.leaves().iter().enumerate() {
        let (_, greatest) = leaf.scalar.integer_range();
        let has_room = leaf.scalar.is_float() || greatest >= i128::from(full);
        let sample = match colour_of(leaf, position) {
            Some(colour) if has_room => sample_of(colour, samples),
            _ => return Err(FileMisfit::Channels { bits, element: buffer.element }),
        };
        let elements = bytes.chunks_mut(buffer.element.size());
        for (pixel, element) in pixels.chunks(samples * size).zip(elements) {
            let code = sample.map_or(full, |n| big_endian(&pixel[n * size..][..size]));
            let stored = match leaf.scalar.format() {
                Some(format) => format.nearest_bits(code as f64 / full as f64),
                None => code,
            };
            leaf.scalar.write(element, leaf.offset, stored);
        }
    }
    Ok(bytes)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |code, &byte| code << 8 | u64::from(byte))
}
