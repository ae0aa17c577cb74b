//! The patterns that show a write where none belongs, and the lack of one where it does.

use crate::input::hash;
use crate::value::Strided;
use crate::value::simd::vectorized;

/// What outputs hold before a launch. An element that still holds the first may have been written
/// with that very value, so the launch is repeated with the second. As floats both are large, so
/// that adding to an output without clearing it shows too.
pub const POISON: [u8; 2] = [0xdb, 0x5a];

/// Whether any of the first `count` values is all `byte`.
pub fn has_poison(values: Strided, count: usize, byte: u8) -> bool {
    let Some(bytes) = values.contiguous(count) else {
        return (0..count).any(|index| {
            values.get(index) == u64::from_ne_bytes([byte; 8]) & values.scalar.mask()
        });
    };
    macro_rules! scan {
        ($type:ty) => {
            vectorized(
                #[inline(always)]
                || {
                    let poison = <$type>::from_ne_bytes([byte; size_of::<$type>()]);
                    let is_poison = |raw: &_| <$type>::from(<$type>::from_ne_bytes(*raw) == poison);
                    bytes.as_chunks().0.iter().fold(0, |any, raw| any | is_poison(raw)) != 0
                },
            )
        };
    }
    match values.stride {
        1 => scan!(u8),
        2 => scan!(u16),
        4 => scan!(u32),
        _ => scan!(u64),
    }
}

/// Fills a guard zone so that it is an ordinary number in every type, and unlike any other zone:
/// a kernel that runs past the end of its buffers must change it, whether it copies or adds.
pub fn fill_guard(zone: &mut [u8], key: u64) {
    for (position, byte) in (0..).zip(zone) {
        *byte = if position % 2 == 1 { 0x3f } else { hash(key, position) as u8 | 0x80 };
    }
}

pub fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    (a != b).then(|| a.iter().zip(b).take_while(|(a, b)| a == b).count())
}
