//! An array of numbers on the host, and its form as a `.npy` file.

use crate::value::Scalar;
use npyz::WriterBuilder;
use std::io;

/// Numbers of one type, in C order.
pub(super) struct HostArray {
    pub scalar: Scalar,
    /// Without the lanes.
    pub shape: Vec<usize>,
    /// The scalars of each element. If there are several, they are the file's last dimension.
    pub lanes: usize,
    pub bits: Vec<u64>,
}

impl HostArray {
    /// `bits_at` is given an element and a lane.
    pub fn new(
        scalar: Scalar,
        shape: &[usize],
        lanes: usize,
        bits_at: impl Fn(usize, usize) -> u64,
    ) -> HostArray {
        let elements: usize = shape.iter().product();
        let bits = (0..elements * lanes).map(|at| bits_at(at / lanes, at % lanes)).collect();
        HostArray { scalar, shape: shape.to_vec(), lanes, bits }
    }

    /// The same array with the expected values, which have a column for each lane. Where none is
    /// defined it stays as it is, so that a comparison of the two shows no difference.
    pub fn with_expected(&self, columns: &[Vec<Option<u64>>]) -> HostArray {
        HostArray::new(self.scalar, &self.shape, self.lanes, |element, lane| {
            columns[lane][element].unwrap_or(self.bits[element * self.lanes + lane])
        })
    }

    pub fn to_npy(&self) -> io::Result<Vec<u8>> {
        let size = self.scalar.size();
        let kind = if self.scalar.is_float() {
            'f'
        } else if self.scalar.is_unsigned() {
            'u'
        } else {
            'i'
        };
        let type_string = format!("<{kind}{size}").parse().map_err(io::Error::other)?;
        let mut shape: Vec<u64> = self.shape.iter().map(|&extent| extent as u64).collect();
        if self.lanes > 1 {
            shape.push(self.lanes as u64);
        }
        let mut file = Vec::new();
        npyz::WriteOptions::new_header_only()
            .dtype(npyz::DType::Plain(type_string))
            .shape(&shape)
            .writer(&mut file)
            .write_header_only()?;
        let header = file.len();
        file.resize(header + self.bits.len() * size, 0);
        self.scalar.pack(&self.bits, &mut file[header..], size);
        Ok(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_are_the_last_dimension_and_undefined_values_stay() {
        let got =
            HostArray::new(Scalar::Short, &[2], 2, |element, lane| (10 * element + lane) as u64);
        let expected = got.with_expected(&[vec![Some(0xffff), None], vec![None, Some(7)]]);
        let bytes = expected.to_npy().unwrap();
        let file = npyz::NpyFile::new(&bytes[..]).unwrap();
        assert_eq!(file.shape(), [2, 2]);
        assert_eq!(file.into_vec::<i16>().unwrap(), [-1, 1, 10, 7]);
    }
}
