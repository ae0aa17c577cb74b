//! The values that fill guard zones, and the outputs of a kernel test.

use crate::input::hash;
use crate::value::{Rounding, Scalar};

/// The least payload of a NaN in a pattern. With any variant added it stays below the quiet bit of a half.
const NAN_PAYLOAD: u64 = 0x80;

/// What surrounds the buffers of a kernel test, and what its outputs hold, before one launch. No
/// one value shows every fault: `fmax(x, 0)` leaves a positive guard as it is, a maximum that was
/// never cleared is right over a negative poison, and `0 * x` hides anything but NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FillPattern {
    Greatest,
    Least,
    /// For integers, bits of no meaning. In guards each place has a value of its own.
    Nan,
    /// Fractions near zero, and for integers next to zero.
    Small,
    /// The one value that shows a comparison with zero, as in a count of zeros.
    Zero,
}

impl FillPattern {
    /// Those that show the most come first.
    pub const ALL: [FillPattern; 5] = [
        FillPattern::Greatest,
        FillPattern::Least,
        FillPattern::Nan,
        FillPattern::Small,
        FillPattern::Zero,
    ];

    /// The pattern of the run that is judged first.
    pub const FIRST: FillPattern = FillPattern::ALL[0];
    /// The pattern of the run that tells which of the first run's results were never written.
    pub const SECOND: FillPattern = FillPattern::ALL[1];

    /// What it is, for a message.
    pub fn words(self) -> &'static str {
        match self {
            FillPattern::Greatest => "the greatest values",
            FillPattern::Least => "the least values",
            FillPattern::Nan => "NaN, or arbitrary bits",
            FillPattern::Small => "values near zero",
            FillPattern::Zero => "zeros",
        }
    }

    /// What an output of this type holds before a run.
    pub fn poison(self, scalar: Scalar) -> u64 {
        self.bits(scalar, 0)
    }

    /// The bits of a scalar. But for zeros, each `variant` up to 32 gives another value of the same kind, so that
    /// copying one buffer's guard onto another's changes it. An output's poison is variant 0.
    pub fn bits(self, scalar: Scalar, variant: u64) -> u64 {
        let Some(format) = scalar.format() else {
            return match self {
                FillPattern::Greatest => scalar.unrank(scalar.mask() - variant),
                FillPattern::Least => scalar.unrank(variant),
                FillPattern::Nan => hash(0, variant) & scalar.mask(),
                FillPattern::Small => variant,
                FillPattern::Zero => 0,
            };
        };
        match self {
            FillPattern::Greatest => format.encode(format.max()) - variant,
            FillPattern::Least => format.encode(-format.max()) - variant,
            // A signalling NaN, which any arithmetic changes by making it quiet.
            FillPattern::Nan => format.encode(f64::INFINITY) + NAN_PAYLOAD + variant,
            FillPattern::Small => {
                let fraction = format.round(format.epsilon() * 0.7, Rounding::NearestEven);
                format.encode(if variant.is_multiple_of(2) { -fraction } else { fraction })
                    + variant
            }
            FillPattern::Zero => 0,
        }
    }
}

/// What the memory that is no input holds before a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fills {
    pub guards: FillPattern,
    pub poison: FillPattern,
}

impl From<FillPattern> for Fills {
    fn from(pattern: FillPattern) -> Fills {
        Fills { guards: pattern, poison: pattern }
    }
}

/// Fills a zone with bytes that are unlike those of any other `key`. Every second byte is 0x3f, the
/// top of a number near 1, so that the zone holds ordinary numbers in every floating type.
pub fn fill_arbitrary(zone: &mut [u8], key: u64) {
    for (position, byte) in (0..).zip(zone) {
        *byte = if position % 2 == 1 { 0x3f } else { hash(key, position) as u8 | 0x80 };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn some_pattern_shows_each_function_of_a_guard() {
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
                |scalar| FillPattern::ALL.map(|pattern| pattern.bits(scalar, variant) as u32);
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
    fn the_nan_pattern_is_nan_in_every_floating_type() {
        for scalar in [Scalar::Half, Scalar::Float, Scalar::Double] {
            assert!(scalar.format().unwrap().decode(FillPattern::Nan.bits(scalar, 31)).is_nan());
        }
    }
}
