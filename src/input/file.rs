//! Reads a buffer's elements from a `.npy`, PNG or raw file.

use crate::device::hold_working_folder;
use crate::spec::has_extension;
use crate::value::{Element, Encoding, Number, Rounding, Scalar, TexelFormat};
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

fn invalid<T>(message: String) -> io::Result<T> {
    Err(io::Error::other(message))
}

/// Whether two shapes of equal size lay their numbers out alike: one is the other with some
/// neighbouring axes joined. So a flat shape suits any, but 4 rows of 6 are not 6 rows of 4.
fn are_alike(one: &[usize], other: &[usize]) -> bool {
    let strides = |shape: &[usize]| -> BTreeSet<usize> {
        (0..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
    };
    strides(one).is_subset(&strides(other)) || strides(other).is_subset(&strides(one))
}

/// Such as `float4[6][4]`.
fn declared(element: &Element, shape: &[usize]) -> String {
    let extents: String = shape.iter().map(|extent| format!("[{extent}]")).collect();
    format!("{element}{extents}")
}

/// Refuses a PNG for a normalized image whose codes have another full scale than its samples.
pub fn check_depth(path: &Path, format: TexelFormat) -> Result<(), String> {
    let is_normalized = matches!(format.encoding(), Encoding::Unorm | Encoding::Snorm);
    if !is_normalized || !has_extension(path, "png") {
        return Ok(());
    }
    let check = || {
        let reader = png_reader(io::BufReader::new(std::fs::File::open(path)?))?;
        let bits = reader.output_color_type().1 as u32;
        let mut channels = (0..4).filter_map(|lane| format.channel(lane));
        match channels.find(|channel| channel.greatest != (1 << bits) - 1) {
            Some(channel) => invalid(format!(
                "it has {bits}-bit channels, in which {} is full scale, but in {format} that is {}",
                (1 << bits) - 1,
                channel.greatest
            )),
            None => Ok(()),
        }
    };
    check().map_err(|cause| format!("cannot use {}: {cause}", path.display()))
}

fn png_reader(
    file: io::BufReader<std::fs::File>,
) -> io::Result<png::Reader<io::BufReader<std::fs::File>>> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::EXPAND);
    Ok(decoder.read_info()?)
}

/// The bytes of a buffer of this `shape`. A raw file holds them just as the device does.
pub fn read_elements(path: &Path, element: &Element, shape: &[usize]) -> Result<Vec<u8>, String> {
    let elements: usize = shape.iter().product();
    let read = || {
        let _held = hold_working_folder();
        let file = std::fs::File::open(path)?;
        if has_extension(path, "npy") {
            return from_npy(io::BufReader::new(file), element, shape);
        }
        if has_extension(path, "png") {
            return from_png(io::BufReader::new(file), element, shape);
        }
        if has_extension(path, "npz") {
            return invalid("it is an archive of arrays; save one with `numpy.save`".into());
        }
        // A kernel that parses text may well take such a file as its bytes.
        let is_bytes = element.size() == 1 && file.metadata()?.len() == elements as u64;
        if (has_extension(path, "csv") || has_extension(path, "tsv")) && !is_bytes {
            return invalid("it is text; save its numbers as `.npy` or as raw bytes".into());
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
    shape: &[usize],
) -> io::Result<Vec<u8>> {
    let elements: usize = shape.iter().product();
    let mut reader = png_reader(file)?;
    let (width, height) = reader.info().size();
    if u64::from(width) * u64::from(height) != elements as u64 {
        return invalid(format!("it has {width} by {height} pixels, but {elements} are wanted"));
    }
    if !are_alike(&[height as usize, width as usize], shape) {
        let wanted = declared(element, shape);
        return invalid(format!("its {height} rows of {width} pixels are not those of {wanted}"));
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

/// One number for each lane or field, in a like shape, and any byte order and numeric type.
fn from_npy(mut reader: impl Read, element: &Element, shape: &[usize]) -> io::Result<Vec<u8>> {
    let elements: usize = shape.iter().product();
    let header = match npyz::NpyHeader::from_reader(&mut reader) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            return invalid("it is cut short, within its header".into());
        }
        header => header?,
    };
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
    let own_shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    if !are_alike(&own_shape, &[shape, &[leaves.len()]].concat()) {
        let extents: Vec<String> = own_shape.iter().map(usize::to_string).collect();
        let wanted = declared(element, shape);
        return invalid(format!("its shape ({}) is not that of {wanted}", extents.join(", ")));
    }
    let bytes = wanted * size;
    let mut data = Vec::with_capacity(bytes);
    reader.take(bytes as u64).read_to_end(&mut data)?;
    if data.len() < bytes {
        return invalid(format!(
            "it is cut short: it has {} of its {bytes} bytes of data",
            data.len()
        ));
    }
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

#[cfg(test)]
mod tests {
    use super::are_alike;

    #[test]
    fn shapes_are_alike_if_one_joins_axes_of_the_other() {
        assert!(are_alike(&[24], &[6, 4, 1]));
        assert!(are_alike(&[2, 3, 4], &[6, 4]));
        assert!(are_alike(&[1, 6, 4], &[6, 4, 1]));
        assert!(are_alike(&[2, 12], &[2, 3, 4]));
        assert!(!are_alike(&[4, 6], &[6, 4, 1]));
        assert!(!are_alike(&[4, 2, 3], &[2, 3, 4]));
    }
}
