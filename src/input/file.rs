//! Reads a buffer's elements from a `.npy`, PNG or raw file.

use crate::spec::has_extension;
use crate::value::{Element, Number, Rounding, Scalar};
use std::io::{self, Read};
use std::path::Path;

fn invalid<T>(message: String) -> io::Result<T> {
    Err(io::Error::other(message))
}

/// The bytes of `elements` values of `element`. A raw file holds them just as the device does.
pub fn read_elements(path: &Path, element: &Element, shape: &[usize]) -> Result<Vec<u8>, String> {
    let elements: usize = shape.iter().product();
    let read = || {
        let file = std::fs::File::open(path)?;
        if has_extension(path, "npy") {
            return from_npy(io::BufReader::new(file), element, elements);
        }
        if has_extension(path, "png") {
            return from_png(io::BufReader::new(file), element, elements);
        }
        match (file.metadata()?.len(), elements * element.size()) {
            (found, wanted) if found != wanted as u64 => {
                invalid(format!("it has {found} bytes, but {element}[{elements}] takes {wanted}"))
            }
            _ => std::fs::read(path),
        }
    };
    read().map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

/// A pixel for each element. Lanes take red, green, blue and alpha in turn, and fields by their first
/// letter. Integers get the samples as they are, and reals their fraction of full scale.
fn from_png(
    file: io::BufReader<std::fs::File>,
    element: &Element,
    elements: usize,
) -> io::Result<Vec<u8>> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    if u64::from(width) * u64::from(height) != elements as u64 {
        return invalid(format!("it has {width} by {height} pixels, but {elements} are wanted"));
    }
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut pixels)?;
    let (samples, size) = (frame.color_type.samples(), frame.bit_depth as usize / 8);
    let (full, mut bytes) = ((1u64 << (8 * size)) - 1, vec![0; elements * element.size()]);
    for (position, leaf) in element.leaves().into_iter().enumerate() {
        let lane =
            leaf.fields.last().map_or(Some(position), |name| "rgbax".find(name.chars().next()?));
        let Some(lane) = lane.filter(|_| {
            leaf.scalar.is_float() || leaf.scalar.integer_range().1 >= i128::from(full)
        }) else {
            return invalid(format!("its {}-bit channels do not fit {element}", 8 * size));
        };
        let sample = if lane < 3 {
            Some(if samples < 3 { 0 } else { lane })
        } else {
            samples.is_multiple_of(2).then(|| samples - 1)
        };
        for (pixel, stored) in pixels.chunks(samples * size).zip(bytes.chunks_mut(element.size())) {
            let code = sample.map_or(full, |n| {
                pixel[n * size..][..size].iter().fold(0, |code, &byte| code << 8 | u64::from(byte))
            });
            leaf.scalar.write(
                stored,
                leaf.offset,
                leaf.scalar.format().map_or(code, |f| f.nearest_bits(code as f64 / full as f64)),
            );
        }
    }
    Ok(bytes)
}

/// One number for each lane or field, in any shape, byte order and numeric type.
fn from_npy(mut reader: impl Read, element: &Element, elements: usize) -> io::Result<Vec<u8>> {
    let header = npyz::NpyHeader::from_reader(&mut reader)?;
    let npyz::DType::Plain(dtype) = header.dtype() else {
        return invalid("it holds records; save it as a raw file".into());
    };
    let size = dtype.size_field() as usize;
    let stored = match dtype.type_char() {
        npyz::TypeChar::Float => {
            Scalar::ALL.into_iter().find(|scalar| scalar.is_float() && scalar.size() == size)
        }
        npyz::TypeChar::Int => Scalar::integer(size, false),
        npyz::TypeChar::Uint | npyz::TypeChar::Bool => Scalar::integer(size, true),
        _ => None,
    };
    let Some(stored) = stored else {
        return invalid(format!("its type {dtype} is no OpenCL type"));
    };
    let leaves = element.leaves();
    let (found, wanted) = (
        header.shape().iter().fold(1u64, |n, &extent| n.saturating_mul(extent)),
        elements * leaves.len(),
    );
    if found != wanted as u64 {
        return invalid(format!("it has {found} numbers, but {element}[{elements}] has {wanted}"));
    }
    let mut data = vec![0; wanted * size];
    reader.read_exact(&mut data)?;
    if dtype.endianness() == npyz::Endianness::Big {
        data.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    let in_c_order = header.order() == npyz::Order::C;
    if in_c_order
        && element.size() == leaves.len() * size
        && leaves.iter().all(|leaf| leaf.scalar == stored)
    {
        return Ok(data);
    }
    let mut bytes = vec![0; elements * element.size()];
    for position in 0..wanted {
        let axes = header.shape().iter().zip(header.strides()).rev();
        let (_, at) = axes.fold((position as u64, 0), |(rest, at), (extent, stride)| {
            (rest / extent, at + rest % extent * stride)
        });
        let (leaf, bits) =
            (&leaves[position % leaves.len()], stored.read(&data, at as usize * size));
        let number = Number::from_bits(stored, bits);
        let converted = if leaf.scalar == stored {
            bits
        } else {
            number.to_bits(leaf.scalar, Rounding::NearestEven)
        };
        if !leaf.scalar.is_float()
            && number.whole() != Some(leaf.scalar.to_integer(converted).into())
        {
            return invalid(format!(
                "its number {position} is {number}, which is not a value of {}",
                leaf.scalar
            ));
        }
        leaf.scalar.write(
            &mut bytes,
            position / leaves.len() * element.size() + leaf.offset,
            converted,
        );
    }
    Ok(bytes)
}
