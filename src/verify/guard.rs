//! The patterns that show a write where none belongs, and the lack of one where it does.

use crate::input::hash;
use crate::value::simd::vectorized;
use crate::value::{Rounding, Scalar, Strided};

/// What the results of an expression test hold before a launch. One that still holds the first may
/// have been written with that very value, so the launch is repeated with the second. As floats
/// both are large, so that adding to an output without clearing it shows too.
pub const POISON: [u8; 2] = [0xdb, 0x5a];

/// A value whose every byte is `byte`.
pub fn repeated(byte: u8, scalar: Scalar) -> u64 {
    u64::from_ne_bytes([byte; 8]) & scalar.mask()
}

/// What surrounds the buffers of a kernel test, and what its outputs hold, before one launch. No
/// one value shows every fault: `fmax(x, 0)` leaves a positive guard as it is, a maximum that was
/// never cleared is right over a negative poison, and `0 * x` hides anything but NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backdrop {
    Greatest,
    Least,
    /// For integers, bits of no meaning.
    Nan,
    /// Fractions near zero, and for integers next to zero.
    Small,
}

impl Backdrop {
    pub const ALL: [Backdrop; 4] =
        [Backdrop::Greatest, Backdrop::Least, Backdrop::Nan, Backdrop::Small];

    /// What it is, for a message.
    pub fn words(self) -> &'static str {
        match self {
            Backdrop::Greatest => "the greatest values",
            Backdrop::Least => "the least values",
            Backdrop::Nan => "NaN, or arbitrary bits",
            Backdrop::Small => "values near zero",
        }
    }

    /// The bits of a scalar. Each `variant` up to 32 gives another value of the same kind, so that
    /// copying one buffer's guard onto another's changes it. An output's poison is variant 0.
    pub fn bits(self, scalar: Scalar, variant: u64) -> u64 {
        let Some(format) = scalar.format() else {
            return match self {
                Backdrop::Greatest => scalar.unrank(scalar.mask() - variant),
                Backdrop::Least => scalar.unrank(variant),
                Backdrop::Nan => hash(0, variant) & scalar.mask(),
                Backdrop::Small => variant,
            };
        };
        match self {
            Backdrop::Greatest => format.encode(format.max()) - variant,
            Backdrop::Least => format.encode(-format.max()) - variant,
            // A signalling NaN, which any arithmetic changes by making it quiet.
            Backdrop::Nan => format.encode(f64::INFINITY) + 0x80 + variant,
            Backdrop::Small => {
                let fraction = format.round(format.epsilon() * 0.7, Rounding::NearestEven);
                format.encode(if variant.is_multiple_of(2) { -fraction } else { fraction })
                    + variant
            }
        }
    }
}

/// Whether any of the first `count` values has the bits `poison`.
pub fn has_poison(values: Strided, count: usize, poison: u64) -> bool {
    let Some(bytes) = values.contiguous(count) else {
        return (0..count).any(|index| values.get(index) == poison);
    };
    macro_rules! scan {
        ($type:ty) => {
            vectorized(
                #[inline(always)]
                || {
                    let is_poison =
                        |raw: &_| <$type>::from(<$type>::from_ne_bytes(*raw) == poison as $type);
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

/// The lanes that kept the poison of the first launch and then that of the second.
pub fn unwritten_lanes(launches: [Strided; 2], poisons: [u64; 2], count: usize) -> Vec<usize> {
    let [first, second] = launches;
    if !has_poison(second, count, poisons[1]) {
        return Vec::new();
    }
    (0..count).filter(|&lane| [first.get(lane), second.get(lane)] == poisons).collect()
}

/// Fills a zone with bytes that are an ordinary number in every type, and unlike any other zone.
pub fn fill_guard(zone: &mut [u8], key: u64) {
    for (position, byte) in (0..).zip(zone) {
        *byte = if position % 2 == 1 { 0x3f } else { hash(key, position) as u8 | 0x80 };
    }
}

pub fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    (a != b).then(|| a.iter().zip(b).take_while(|(a, b)| a == b).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_backdrop_shows_each_function_of_a_guard() {
        let of_floats: [fn(f32) -> f32; 9] = [
            |x| x.max(0.0),
            |x| x.min(0.0),
            |x| if x > 6.0 { 6.0 } else { x },
            |x| if x < -1e30 { -1e30 } else { x },
            |x| if x.abs() < 1e-3 { 0.0 } else { x },
            |x| if x.is_nan() { 0.0 } else { x },
            |x| x + 1e-3,
            f32::floor,
            f32::abs,
        ];
        let of_integers: [fn(u32) -> u32; 6] = [
            |x| x | 1 << 20,
            |x| x & !64,
            |x| x.max(100),
            |x| x.min(u32::MAX - 100),
            |x| (x as i32).max(0) as u32,
            |x| x % 1000,
        ];
        for variant in 0..32 {
            let guards =
                |scalar| Backdrop::ALL.map(|backdrop| backdrop.bits(scalar, variant) as u32);
            for (position, function) in of_floats.iter().enumerate() {
                let changes = |&bits: &u32| function(f32::from_bits(bits)).to_bits() != bits;
                assert!(guards(Scalar::Float).iter().any(changes), "{position}, {variant}");
            }
            for (position, function) in of_integers.iter().enumerate() {
                assert!(
                    guards(Scalar::Uint).iter().any(|&bits| function(bits) != bits),
                    "{position}, {variant}"
                );
            }
        }
    }

    #[test]
    fn the_nan_backdrop_is_nan_in_every_floating_type() {
        for scalar in [Scalar::Half, Scalar::Float, Scalar::Double] {
            assert!(scalar.format().unwrap().decode(Backdrop::Nan.bits(scalar, 31)).is_nan());
        }
    }
}
