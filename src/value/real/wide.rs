//! The reals of the exact path's first attempt: 128 significant bits, and an exponent that
//! saturates far beyond every device format.
//!
//! Arithmetic rounds to odd, so rounding one operation's result again, to any device format in
//! any mode, gives the correctly rounded value. To round to odd is to cut off what does not fit, and
//! to set the last bit if anything was lost. It errs by less than 2^-127 of the result.

use crate::value::{Format, Integer, Rounding, power_of_two};
use ethnum::U256;
use std::cmp::Ordering;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Exponents saturate here, far beyond every device format.
const EXPONENT_LIMIT: i64 = 1 << 24;
const TOP_BIT: u128 = 1 << 127;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Class {
    Zero,
    Finite,
    Infinite,
    Nan,
}

/// `significand × 2^(exponent - 127)`. Equality compares representations, so it tells -0 from +0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wide {
    negative: bool,
    class: Class,
    exponent: i32,
    significand: u128,
}

impl Wide {
    pub const ZERO: Wide = Wide::special(Class::Zero, false);
    pub const INFINITY: Wide = Wide::special(Class::Infinite, false);
    pub const NAN: Wide = Wide::special(Class::Nan, false);
    pub const ONE: Wide = Wide::constant(0, TOP_BIT);
    pub const HALF: Wide = Wide::constant(-1, TOP_BIT);
    pub const TWO: Wide = Wide::constant(1, TOP_BIT);
    pub const PI: Wide = Wide::constant(1, 0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1);
    pub const LN_2: Wide = Wide::constant(-1, 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af);
    /// Stands for a finite value too large to tell from others, such as exp(1e30).
    pub const HUGE: Wide = Wide::constant(EXPONENT_LIMIT as i32, TOP_BIT);
    /// Stands for a positive value too small to tell from others.
    pub const TINY: Wide = Wide::constant(-EXPONENT_LIMIT as i32, TOP_BIT);

    const fn special(class: Class, negative: bool) -> Wide {
        Wide { negative, class, exponent: 0, significand: 0 }
    }

    const fn constant(exponent: i32, significand: u128) -> Wide {
        Wide { negative: false, class: Class::Finite, exponent, significand }
    }

    /// `magnitude × 2^scale`, rounded to odd.
    pub fn from_parts(negative: bool, magnitude: U256, scale: i64) -> Wide {
        if magnitude == 0 {
            return Wide::special(Class::Zero, negative);
        }
        let zeros = magnitude.leading_zeros();
        let (high, low) = (magnitude << zeros).into_words();
        let exponent = (scale + 255 - i64::from(zeros)).clamp(-EXPONENT_LIMIT, EXPONENT_LIMIT);
        Wide { negative, ..Wide::constant(exponent as i32, high | u128::from(low != 0)) }
    }

    /// The magnitude of a finite value as `significand × 2^scale`.
    pub fn parts(self) -> (u128, i64) {
        (self.significand, i64::from(self.exponent) - 127)
    }

    pub fn is_nan(self) -> bool {
        self.class == Class::Nan
    }

    pub fn is_infinite(self) -> bool {
        self.class == Class::Infinite
    }

    pub fn is_finite(self) -> bool {
        self.class <= Class::Finite
    }

    pub fn is_zero(self) -> bool {
        self.class == Class::Zero
    }

    /// Whether the last bit is set, as it is in every result that arithmetic had to round.
    pub fn may_be_rounded(self) -> bool {
        self.significand & 1 == 1
    }

    /// Whether any of the last 16 bits is set. Such a constant is taken to stand for a number that
    /// has no last digit, such as 0.1 or π, and not to have been written out in full.
    pub fn looks_rounded(self) -> bool {
        self.significand.trailing_zeros() < 16
    }

    /// The sign bit, which zeros and NaN have too.
    pub fn is_negative(self) -> bool {
        self.negative
    }

    /// floor(log2 |self|) of a finite nonzero value.
    pub fn exponent(self) -> i32 {
        self.exponent
    }

    pub fn with_sign(self, negative: bool) -> Wide {
        Wide { negative, ..self }
    }

    pub fn abs(self) -> Wide {
        self.with_sign(false)
    }

    /// `self × 2^power`.
    pub fn scale(self, power: i64) -> Wide {
        if self.class != Class::Finite {
            return self;
        }
        let exponent = i64::from(self.exponent).saturating_add(power);
        Wide { exponent: exponent.clamp(-EXPONENT_LIMIT, EXPONENT_LIMIT) as i32, ..self }
    }

    /// The order of IEEE 754: none with NaN, and -0 equals +0.
    pub fn compare(self, other: Wide) -> Option<Ordering> {
        if self.is_nan() || other.is_nan() {
            return None;
        }
        let sign = |x: Wide| if x.is_zero() { 0 } else { 1 - 2 * i32::from(x.negative) };
        let magnitudes = self.magnitude().cmp(&other.magnitude());
        let same_sign = if self.negative { magnitudes.reverse() } else { magnitudes };
        Some(sign(self).cmp(&sign(other)).then(same_sign))
    }

    fn magnitude(self) -> (Class, i32, u128) {
        (self.class, self.exponent, self.significand)
    }

    pub fn less(self, other: Wide) -> bool {
        self.compare(other) == Some(Ordering::Less)
    }

    pub fn at_most(self, other: Wide) -> bool {
        self.compare(other).is_some_and(Ordering::is_le)
    }

    pub fn equals(self, other: Wide) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    /// Rounds to a multiple of `2^unit`.
    pub fn quantize(self, unit: i32, mode: Rounding) -> Wide {
        let dropped = i64::from(unit) - self.parts().1;
        if self.class != Class::Finite || dropped <= 0 {
            return self;
        }
        // From 130 bits on, the value is below a quarter of the unit, and rounds in the same way.
        let dropped = dropped.min(130) as u32;
        let all = U256::from(self.significand);
        let kept = all >> dropped;
        let rest = all - (kept << dropped);
        let half = U256::ONE << (dropped - 1);
        let away = match mode {
            Rounding::NearestEven => rest > half || (rest == half && kept & 1 == 1),
            Rounding::Zero => false,
            Rounding::Up => rest != 0 && !self.negative,
            Rounding::Down => rest != 0 && self.negative,
        };
        Wide::from_parts(self.negative, kept + u128::from(away), i64::from(unit))
    }

    pub fn to_integral(self, mode: Rounding) -> Wide {
        self.quantize(0, mode)
    }

    pub fn is_integer(self) -> bool {
        self.is_finite() && self.to_integral(Rounding::Zero) == self
    }

    pub fn is_odd_integer(self) -> bool {
        self.is_integer() && !self.scale(-1).is_integer()
    }

    /// Truncates; `None` if the value is not finite or has more than 254 bits.
    pub fn to_integer(self) -> Option<Integer> {
        if !self.is_finite() || self.exponent > 253 {
            return None;
        }
        let (significand, scale) = self.parts();
        let all = Integer::from(significand);
        let magnitude =
            if scale >= 0 { all << scale as u32 } else { all >> (-scale).min(200) as u32 };
        Some(if self.negative { -magnitude } else { magnitude })
    }

    /// The number of `format` that this value rounds to.
    pub fn round(self, format: Format, mode: Rounding) -> f64 {
        let unit = self.exponent.max(format.min_exponent()) + 1 - format.precision;
        let rounded = self.quantize(unit, mode);
        let magnitude = match rounded.class {
            Class::Zero => 0.0,
            Class::Infinite => f64::INFINITY,
            Class::Nan => f64::NAN,
            Class::Finite if rounded.exponent <= format.max_exponent => {
                let leading = (rounded.significand >> 75) as u64 as f64 * power_of_two(-52);
                leading * power_of_two(rounded.exponent)
            }
            Class::Finite if mode.overflows_to_infinity(self.negative) => f64::INFINITY,
            Class::Finite => format.max(),
        };
        if self.negative { -magnitude } else { magnitude }
    }

    pub fn to_f64(self) -> f64 {
        self.round(Format::DOUBLE, Rounding::NearestEven)
    }

    /// OpenCL's ULP of this value in `format`: at a power of two, the smaller gap.
    pub fn ulp(self, format: Format) -> Wide {
        let binade = match self.class {
            Class::Zero => format.min_exponent(),
            Class::Finite => self.exponent - i32::from(self.significand == TOP_BIT),
            _ => format.max_exponent,
        };
        let binade = binade.clamp(format.min_exponent(), format.max_exponent);
        Wide::ONE.scale(i64::from(binade + 1 - format.precision))
    }

    pub fn sqrt(self) -> Wide {
        if self.less(Wide::ZERO) {
            return Wide::NAN;
        }
        if self.class != Class::Finite {
            return self;
        }
        let shift = 127 + (self.exponent & 1);
        let square = U256::from(self.significand) << shift as u32;
        // Newton's steps never fall below the root, and two take 53 bits past 128.
        let mut root = U256::from((square.as_f64().sqrt() * 0.5) as u128) << 1u32;
        for _ in 0..2 {
            root = (root + square / root) >> 1u32;
        }
        root = root.min(U256::from(u128::MAX));
        while root * root > square {
            root -= 1;
        }
        let odd = root | u128::from(root * root != square);
        Wide::from_parts(false, odd, (self.parts().1 - i64::from(shift)) / 2)
    }

    /// By repeated squaring, which doubles the error made so far at each step.
    pub fn powi(self, power: u64) -> Wide {
        let mut result = Wide::ONE;
        for bit in (0..u64::BITS - power.leading_zeros()).rev() {
            result = result * result;
            if power >> bit & 1 == 1 {
                result = result * self;
            }
        }
        result
    }
}

impl From<f64> for Wide {
    fn from(x: f64) -> Wide {
        let negative = x.is_sign_negative();
        if !x.is_finite() {
            return Wide::special(if x.is_nan() { Class::Nan } else { Class::Infinite }, negative);
        }
        let biased = (x.to_bits() >> 52 & 0x7ff) as i64;
        let significand = x.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        Wide::from_parts(negative, significand.into(), biased.max(1) - 1075)
    }
}

impl From<Integer> for Wide {
    fn from(n: Integer) -> Wide {
        Wide::from_parts(n < 0, n.unsigned_abs(), 0)
    }
}

impl Neg for Wide {
    type Output = Wide;
    fn neg(self) -> Wide {
        self.with_sign(!self.negative)
    }
}

impl Add for Wide {
    type Output = Wide;
    fn add(self, other: Wide) -> Wide {
        let (big, small) =
            if self.magnitude() >= other.magnitude() { (self, other) } else { (other, self) };
        let opposed = big.negative != small.negative;
        match (big.class, small.class) {
            (Class::Infinite, Class::Infinite) if opposed => return Wide::NAN,
            (Class::Zero, _) if opposed => return Wide::ZERO,
            (Class::Finite, Class::Finite) => {}
            _ => return big,
        }
        let gap = (big.exponent - small.exponent).min(255) as u32;
        let aligned = U256::from(small.significand) << 127u32;
        let shifted = aligned >> gap;
        // The last bit records whether the shift lost anything, so that the sum rounds to odd.
        let addend = shifted | u128::from(shifted << gap != aligned);
        let base = U256::from(big.significand) << 127u32;
        let sum = if opposed { base - addend } else { base + addend };
        Wide::from_parts(big.negative && sum != 0, sum, big.parts().1 - 127)
    }
}

impl Sub for Wide {
    type Output = Wide;
    fn sub(self, other: Wide) -> Wide {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Wide;
    fn mul(self, other: Wide) -> Wide {
        let negative = self.negative != other.negative;
        match (self.class.min(other.class), self.class.max(other.class)) {
            (_, Class::Nan) | (Class::Zero, Class::Infinite) => Wide::NAN,
            (_, Class::Infinite) => Wide::INFINITY.with_sign(negative),
            _ => {
                let product = U256::from(self.significand) * U256::from(other.significand);
                Wide::from_parts(negative, product, self.parts().1 + other.parts().1)
            }
        }
    }
}

impl Div for Wide {
    type Output = Wide;
    fn div(self, other: Wide) -> Wide {
        let negative = self.negative != other.negative;
        match (self.class, other.class) {
            (Class::Finite, Class::Finite) => {
                let dividend = U256::from(self.significand) << 128u32;
                let (quotient, rest) = dividend.div_rem(other.significand.into());
                let scale = self.parts().1 - other.parts().1 - 128;
                Wide::from_parts(negative, quotient | u128::from(rest != 0), scale)
            }
            (Class::Nan, _) | (_, Class::Nan) => Wide::NAN,
            (top, bottom) if top == bottom => Wide::NAN,
            (top, bottom) if top > bottom => Wide::INFINITY.with_sign(negative),
            _ => Wide::ZERO.with_sign(negative),
        }
    }
}
