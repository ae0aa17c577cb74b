//! Reads a NumPy array, with a number for each lane or field, in any byte order and numeric type.

use super::misfit::{BufferType, FileMisfit, are_alike};
use crate::value::{Number, Rounding, Scalar};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};
use std::io::{ErrorKind, Read};

fn scalar_of(dtype: &TypeStr) -> Option<Scalar> {
    let size = dtype.size_field() as usize;
    match dtype.type_char() {
        TypeChar::Float => {
            Scalar::ALL.into_iter().find(|scalar| scalar.is_float() && scalar.size() == size)
        }
        TypeChar::Int => Scalar::integer(size, false),
        TypeChar::Uint | TypeChar::Bool => Scalar::integer(size, true),
        _ => None,
    }
}

pub(super) fn read(mut reader: impl Read, buffer: BufferType) -> Result<Vec<u8>, FileMisfit> {
    let header = match NpyHeader::from_reader(&mut reader) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            return Err(FileMisfit::ShortHeader);
        }
        header => header?,
    };
    let DType::Plain(dtype) = header.dtype() else { return Err(FileMisfit::Records) };
    let Some(stored) = scalar_of(&dtype) else { return Err(FileMisfit::NumberType(dtype)) };

    let leaves = buffer.element.leaves();
    let found = header.shape().iter().fold(1u64, |count, &extent| count.saturating_mul(extent));
    if found != buffer.numbers() as u64 {
        return Err(FileMisfit::NumberCount { found, buffer });
    }
    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    if !are_alike(&shape, &[&buffer.shape[..], &[leaves.len()]].concat()) {
        return Err(FileMisfit::Shape { found: shape, buffer });
    }

    let wanted = buffer.numbers() * stored.size();
    let mut data = Vec::with_capacity(wanted);
    reader.take(wanted as u64).read_to_end(&mut data)?;
    if data.len() < wanted {
        return Err(FileMisfit::ShortData { found: data.len(), wanted });
    }
    if dtype.endianness() == Endianness::Big {
        for number in data.chunks_mut(stored.size()) {
            number.reverse();
        }
    }
    let is_as_on_device = header.order() == Order::C
        && buffer.element.size() == leaves.len() * stored.size()
        && leaves.iter().all(|leaf| leaf.scalar == stored);
    if is_as_on_device { Ok(data) } else { rearranged(&header, stored, &data, &buffer) }
}

/// Where the file has the number that comes at `position` in C's order.
fn place_in_file(header: &NpyHeader, position: usize) -> usize {
    let mut rest = position as u64;
    let mut place = 0;
    for (extent, stride) in header.shape().iter().zip(header.strides()).rev() {
        place += rest % extent * stride;
        rest /= extent;
    }
    place as usize
}

/// Moves each number to its leaf. A real is rounded, but an integer must hold the number as it is.
fn rearranged(
    header: &NpyHeader,
    stored: Scalar,
    data: &[u8],
    buffer: &BufferType,
) -> Result<Vec<u8>, FileMisfit> {
    let leaves = buffer.element.leaves();
    let mut bytes = vec![0; buffer.bytes()];
    for position in 0..buffer.numbers() {
        let leaf = &leaves[position % leaves.len()];
        let scalar = leaf.scalar;
        let bits = stored.read(data, place_in_file(header, position) * stored.size());
        let number = Number::from_bits(stored, bits);
        let converted =
            if scalar == stored { bits } else { number.to_bits(scalar, Rounding::NearestEven) };
        if !scalar.is_float() && number.whole() != Some(scalar.to_integer(converted).into()) {
            return Err(FileMisfit::NotAValue { position, number, scalar });
        }
        let offset = position / leaves.len() * buffer.element.size() + leaf.offset;
        scalar.write(&mut bytes, offset, converted);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Element, Vector};

    /// Reads 2 rows of 3 big-endian shorts, stored by columns, into a buffer of `scalar`.
    fn read_into(scalar: Scalar, shape: &[usize]) -> Result<Vec<u8>, String> {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
        let mut file = b"\x93NUMPY\x01\x00".to_vec();
        file.extend((header.len() as u16).to_le_bytes());
        file.extend(header.bytes());
        file.extend([1i16, 4, 2, 5, 3, 200].into_iter().flat_map(i16::to_be_bytes));
        let element = Element::Vector(Vector::new(scalar, 1));
        let buffer = BufferType { element, shape: shape.to_vec() };
        read(&file[..], buffer).map_err(|misfit| misfit.to_string())
    }

    #[test]
    fn numbers_are_converted_and_put_in_the_order_of_c() {
        assert_eq!(read_into(Scalar::Uchar, &[6]).unwrap(), [1, 2, 3, 4, 5, 200]);
    }

    #[test]
    fn a_file_that_does_not_fit_says_why() {
        let why = |scalar, shape: &[usize]| read_into(scalar, shape).unwrap_err();
        assert_eq!(why(Scalar::Char, &[6]), "its number 5 is 200, which is not a value of char");
        assert_eq!(why(Scalar::Int, &[3, 2]), "its shape (2, 3) is not that of int[3][2]");
        assert_eq!(why(Scalar::Int, &[2, 2]), "it has 6 numbers, but int[4] has 4");
    }
}
