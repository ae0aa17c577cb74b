//! Binary floating-point formats, handled as `f64` values so that loops vectorize.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    #[default]
    NearestEven,
    Zero,
    Up,
    Down,
}

impl Rounding {
    pub const ALL: [Rounding; 4] = [Self::NearestEven, Self::Zero, Self::Up, Self::Down];

    /// The mode's name in OpenCL C, as in `convert_int_rte`.
    pub fn suffix(self) -> &'static str {
        ["_rte", "_rtz", "_rtp", "_rtn"][self as usize]
    }

    #[inline(always)]
    pub fn to_integral(self, x: f64) -> f64 {
        // Selects, not a match: a jump table would keep the loops around this from vectorizing.
        let directed = if (self == Self::Up) | ((self == Self::Zero) & (x < 0.0)) {
            x.ceil()
        } else {
            x.floor()
        };
        if self == Self::NearestEven { x.round_ties_even() } else { directed }
    }

    /// Whether a result too large for its format becomes infinity, not the largest number.
    #[inline(always)]
    pub fn overflows_to_infinity(self, negative: bool) -> bool {
        (self == Self::NearestEven) | (self == if negative { Self::Down } else { Self::Up })
    }
}

/// 2 to the `exponent`, from -1074 to 1023.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(if exponent < -1022 {
        1 << (exponent + 1074)
    } else {
        ((exponent + 1023) as u64) << 52
    })
}

const EXPONENT_BITS: u64 = 0x7ff << 52;

/// One of the binary formats of IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Significant bits, the hidden one included.
    pub precision: i32,
    pub max_exponent: i32,
}

impl Format {
    pub const HALF: Format = Format { precision: 11, max_exponent: 15 };
    pub const FLOAT: Format = Format { precision: 24, max_exponent: 127 };
    pub const DOUBLE: Format = Format { precision: 53, max_exponent: 1023 };

    /// The exponent of the smallest normal number.
    pub const fn min_exponent(self) -> i32 {
        1 - self.max_exponent
    }

    /// The exponent of the smallest subnormal number.
    pub const fn subnormal_exponent(self) -> i32 {
        self.min_exponent() + 1 - self.precision
    }

    pub const fn epsilon(self) -> f64 {
        power_of_two(1 - self.precision)
    }

    pub const fn max(self) -> f64 {
        power_of_two(self.max_exponent) * (2.0 - self.epsilon())
    }

    pub const fn min_normal(self) -> f64 {
        power_of_two(self.min_exponent())
    }

    pub const fn min_subnormal(self) -> f64 {
        power_of_two(self.subnormal_exponent())
    }

    pub fn is_subnormal(self, x: f64) -> bool {
        x != 0.0 && x.abs() < self.min_normal()
    }

    /// The distance between the format's numbers in the binade of `x`.
    #[inline(always)]
    pub fn spacing(self, x: f64) -> f64 {
        let binade = x.to_bits() & EXPONENT_BITS;
        let binade = binade.max(self.min_normal().to_bits());
        f64::from_bits(binade.min(power_of_two(self.max_exponent).to_bits())) * self.epsilon()
    }

    /// OpenCL's ULP: at a power of two it is the smaller of the two gaps.
    #[inline(always)]
    pub fn ulp(self, x: f64) -> f64 {
        self.spacing(f64::from_bits(x.abs().to_bits().saturating_sub(1)))
    }

    /// The number of this format that `x` rounds to.
    #[inline(always)]
    pub fn round(self, x: f64, mode: Rounding) -> f64 {
        if self == Self::DOUBLE {
            return x;
        }
        if self == Self::FLOAT && mode == Rounding::NearestEven {
            return f64::from(x as f32);
        }
        let spacing = self.spacing(x);
        // The spacing is a power of two, so negating its exponent inverts it.
        let per_spacing = f64::from_bits((2046 << 52) - spacing.to_bits());
        let steps = x * per_spacing;
        // A product that underflows must not turn into zero before a directed rounding.
        let steps = if (steps == 0.0) & (x != 0.0) { 0.25f64.copysign(x) } else { steps };
        let rounded = mode.to_integral(steps) * spacing;
        let infinite = mode.overflows_to_infinity(x < 0.0) | x.is_infinite();
        let beyond = if infinite { f64::INFINITY } else { self.max() };
        if rounded.abs() > self.max() { beyond.copysign(x) } else { rounded }
    }

    /// The value of a bit pattern.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::DOUBLE => f64::from_bits(bits),
            Self::FLOAT => f64::from(f32::from_bits(bits as u32)),
            // By hand, since the `half` crate's conversion branches and would not vectorize.
            _ => {
                let magnitude = bits & 0x7fff;
                let bias = if magnitude >= 0x7c00 { 2047 - 31 } else { 1023 - 15 };
                let normal = f64::from_bits((magnitude << 42) + (bias << 52));
                let subnormal = f64::from(magnitude as i32) * self.min_subnormal();
                let value = if magnitude < 0x400 { subnormal } else { normal };
                f64::from_bits(value.to_bits() | (bits & 0x8000) << 48)
            }
        }
    }

    /// The bits of `x`, which must be a number of this format.
    #[inline(always)]
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Self::DOUBLE => x.to_bits(),
            Self::FLOAT => u64::from((x as f32).to_bits()),
            _ => {
                let normal = (x.abs().to_bits() >> 42).wrapping_sub((1023 - 15) << 10);
                // Beside 2^28 the last place of an `f64` is 2^-24, that of a subnormal half.
                let subnormal = (x.abs() + power_of_two(52 - 24)).to_bits() & 0x3ff;
                let finite = if x.abs() < self.min_normal() { subnormal } else { normal };
                let special = if x.is_nan() { 0x7e00 } else { 0x7c00 };
                (if x.is_finite() { finite } else { special }) | (x.to_bits() >> 63) << 15
            }
        }
    }

    /// The bits of the number nearest to `x`.
    #[inline(always)]
    pub fn nearest_bits(self, x: f64) -> u64 {
        self.encode(self.round(x, Rounding::NearestEven))
    }
}

/// Evaluates `body` with `format` as a constant, so that its branches leave the loops inside.
macro_rules! with_format {
    ($value:expr, $format:ident => $body:expr) => {
        match $value {
            $crate::value::Format::HALF => {
                const $format: $crate::value::Format = $crate::value::Format::HALF;
                $body
            }
            $crate::value::Format::FLOAT => {
                const $format: $crate::value::Format = $crate::value::Format::FLOAT;
                $body
            }
            _ => {
                const $format: $crate::value::Format = $crate::value::Format::DOUBLE;
                $body
            }
        }
    };
}
pub(crate) use with_format;

/// Like `with_format!`, and makes the usual rounding mode a constant too: `mode!()` gives it.
macro_rules! with_rounding {
    ($value:expr, $rounding:expr, $format:ident, $mode:ident => $body:expr) => {
        if $rounding == $crate::value::Rounding::NearestEven {
            macro_rules! $mode {
                () => {
                    $crate::value::Rounding::NearestEven
                };
            }
            $crate::value::with_format!($value, $format => $body)
        } else {
            // Without nearest among the choices, the loop has no second way to round.
            let is_up = $rounding == $crate::value::Rounding::Up;
            let is_down = $rounding == $crate::value::Rounding::Down;
            macro_rules! $mode {
                () => {
                    if is_up {
                        $crate::value::Rounding::Up
                    } else if is_down {
                        $crate::value::Rounding::Down
                    } else {
                        $crate::value::Rounding::Zero
                    }
                };
            }
            $crate::value::with_format!($value, $format => $body)
        }
    };
}
pub(crate) use with_rounding;
