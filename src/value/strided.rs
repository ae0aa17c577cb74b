//! Moves scalars between a buffer and an array of their bits, each widened to 64.

use super::Scalar;
use super::simd::vectorized;

/// Evenly spaced scalars of one type in a buffer.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub scalar: Scalar,
    /// Starts at the first scalar.
    pub bytes: &'a [u8],
    pub stride: usize,
}

impl<'a> Strided<'a> {
    pub fn dense(scalar: Scalar, bytes: &'a [u8]) -> Strided<'a> {
        Strided { scalar, bytes, stride: scalar.size() }
    }

    pub fn get(self, index: usize) -> u64 {
        self.scalar.read(self.bytes, index * self.stride)
    }

    /// Copies the bits of the scalars at `indices`, with the choice of size made outside the loop.
    #[inline(always)]
    pub fn gather(self, indices: impl Iterator<Item = usize>, out: &mut [u64]) {
        macro_rules! each {
            ($type:ty) => {
                for (bits, at) in out.iter_mut().zip(indices.map(|index| index * self.stride)) {
                    let raw = &self.bytes[at..at + size_of::<$type>()];
                    *bits = bytemuck::pod_read_unaligned::<$type>(raw).into();
                }
            };
        }
        match self.scalar.size() {
            1 => each!(u8),
            2 => each!(u16),
            4 => each!(u32),
            _ => each!(u64),
        }
    }

    pub fn skip(self, count: usize) -> Strided<'a> {
        Strided { bytes: &self.bytes[count * self.stride..], ..self }
    }

    /// The bytes of the first `count` scalars, if nothing lies between them.
    pub fn contiguous(self, count: usize) -> Option<&'a [u8]> {
        (self.stride == self.scalar.size()).then(|| &self.bytes[..count * self.stride])
    }

    /// Copies the bits of the first `out.len()` scalars.
    pub fn unpack(self, out: &mut [u64]) {
        let mask = self.scalar.mask();
        if self.stride == 8
            && let Some(words) = self.bytes.get(..8 * out.len())
        {
            return vectorized(
                #[inline(always)]
                || {
                    for (bits, raw) in out.iter_mut().zip(words.as_chunks().0) {
                        *bits = u64::from_le_bytes(*raw) & mask;
                    }
                },
            );
        }
        let Some(bytes) = self.contiguous(out.len()) else {
            return self.gather(0.., out);
        };
        macro_rules! widen {
            ($type:ty) => {
                vectorized(
                    #[inline(always)]
                    || {
                        for (bits, raw) in out.iter_mut().zip(bytes.as_chunks().0) {
                            *bits = <$type>::from_ne_bytes(*raw).into();
                        }
                    },
                )
            };
        }
        match self.stride {
            1 => widen!(u8),
            2 => widen!(u16),
            4 => widen!(u32),
            _ => widen!(u64),
        }
    }
}

impl Scalar {
    /// Writes `values` at every `stride`-th byte.
    pub fn pack(self, values: &[u64], bytes: &mut [u8], stride: usize) {
        macro_rules! narrow {
            ($type:ty) => {
                vectorized(
                    #[inline(always)]
                    || {
                        for (raw, &bits) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
                            *raw = (bits as $type).to_ne_bytes();
                        }
                    },
                )
            };
        }
        match (self.size(), stride) {
            (1, 1) => narrow!(u8),
            (2, 2) => narrow!(u16),
            (4, 4) => narrow!(u32),
            (8, 8) => narrow!(u64),
            _ => {
                for (index, &bits) in values.iter().enumerate() {
                    self.write(bytes, index * stride, bits);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_packed_is_unpacked_at_every_size_and_stride() {
        for scalar in [Scalar::Char, Scalar::Half, Scalar::Uint, Scalar::Double] {
            let values = [1, u64::MAX, 0x1234_5678_9abc_def0].map(|bits| bits & scalar.mask());
            for stride in [scalar.size(), 8, 12] {
                let mut bytes = vec![0xee; values.len() * stride];
                scalar.pack(&values, &mut bytes, stride);
                let mut found = [0; 3];
                Strided { scalar, bytes: &bytes, stride }.unpack(&mut found);
                assert_eq!(found, values, "{scalar} at every {stride} bytes");
                assert!(bytes[scalar.size()..stride].iter().all(|&gap| gap == 0xee));
            }
        }
    }
}
