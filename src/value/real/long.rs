//! The reals of the exact path's later attempts: as many digits as are asked for, and an exponent
//! that is itself an integer of any size, so that exp(1e300) is a number like any other.

use super::Wide;
use crate::value::Integer;
use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FBig, FpResult, Repr};
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};
use ethnum::U256;

/// Binary digits with an exponent of limited size, as the big-float library takes them.
pub type Digits = Repr<2>;

/// Library functions get no argument whose exponent is beyond this, since their time grows with it.
const MODERATE_EXPONENT: i64 = 1 << 14;

#[derive(Clone, Debug, PartialEq)]
pub enum Long {
    /// A zero, an infinity or NaN.
    Special(Wide),
    /// `digits × 2^exponent`, where the magnitude of `digits` is at least 1 and below 2.
    Finite { digits: Digits, exponent: IBig },
}

/// The result of one operation.
pub struct Rounded<R> {
    pub value: R,
    pub inexact: bool,
}

impl Long {
    pub fn context(bits: usize) -> Context<HalfEven> {
        Context::new(bits)
    }

    /// `digits × 2^scale`.
    fn new(digits: Digits, scale: IBig) -> Long {
        let negative = digits.sign() == Sign::Negative;
        if digits.is_infinite() {
            return Long::Special(Wide::INFINITY.with_sign(negative));
        }
        let (significand, exponent) = digits.into_parts();
        let length = (&significand).unsigned_abs().bit_len() as isize;
        if length == 0 {
            return Long::Special(Wide::ZERO.with_sign(negative));
        }
        Long::Finite {
            digits: Repr::new(significand, 1 - length),
            exponent: scale + IBig::from(exponent) + IBig::from(length - 1),
        }
    }

    pub fn whole(n: IBig) -> Long {
        Long::new(Repr::new(n, 0), IBig::ZERO)
    }

    /// What a library call gave, times `2^scale`; `None` if it refused its arguments.
    pub fn from_library(result: FpResult<FBig<HalfEven, 2>>, scale: IBig) -> Option<Rounded<Long>> {
        let result = result.ok()?;
        let inexact = result.error_ref().is_some();
        Some(Rounded { value: Long::new(result.value().into_repr(), scale), inexact })
    }

    /// floor(log2 |self|), saturated; `None` for a special value.
    pub fn exponent(&self) -> Option<i64> {
        let Long::Finite { exponent, .. } = self else { return None };
        let far = if exponent.sign() == Sign::Negative { i64::MIN } else { i64::MAX };
        Some(i64::try_from(exponent).unwrap_or(far).clamp(i64::MIN / 4, i64::MAX / 4))
    }

    /// The value for the library, unless it is special or of a size that the library should not get.
    pub fn moderate(&self) -> Option<Digits> {
        let exponent = self.exponent().filter(|exponent| exponent.abs() < MODERATE_EXPONENT)?;
        let Long::Finite { digits, .. } = self else { return None };
        Some(Repr::new(digits.significand().clone(), digits.exponent() + exponent as isize))
    }

    /// The integer part, of a value that is moderate or below 1.
    pub fn truncated(&self) -> Option<IBig> {
        if self.exponent()? < 0 {
            return Some(IBig::ZERO);
        }
        let (significand, exponent) = self.moderate()?.into_parts();
        let shift = exponent.unsigned_abs();
        Some(if exponent >= 0 { significand << shift } else { significand / (IBig::ONE << shift) })
    }

    /// Rounds to odd, and saturates as every [`Wide`] does.
    pub fn to_wide(&self) -> Wide {
        let digits = match self {
            Long::Special(special) => return *special,
            Long::Finite { digits, .. } => digits,
        };
        let magnitude = digits.significand().unsigned_abs();
        let dropped = magnitude.bit_len().saturating_sub(128);
        let kept = u128::try_from(&magnitude >> dropped).expect("at most 128 bits are kept");
        // The library keeps no trailing zeros, so what is dropped is never zero.
        let odd = kept | u128::from(dropped > 0);
        let exponent = self.exponent().expect("the value is finite");
        let scale = exponent + digits.exponent() as i64 + dropped as i64;
        Wide::from_parts(digits.sign() == Sign::Negative, U256::from(odd), scale)
    }

    pub fn negated(&self) -> Long {
        match self {
            Long::Special(special) => Long::Special(-*special),
            Long::Finite { digits, exponent } => Long::Finite {
                digits: Repr::new(-digits.significand(), digits.exponent()),
                exponent: exponent.clone(),
            },
        }
    }

    /// `self × 2^power`.
    pub fn scaled(&self, power: impl Into<IBig>) -> Long {
        match self {
            Long::Special(_) => self.clone(),
            Long::Finite { digits, exponent } => {
                Long::Finite { digits: digits.clone(), exponent: exponent + power.into() }
            }
        }
    }

    /// The nearest number of `bits` digits.
    pub fn shortened(&self, bits: usize) -> Long {
        let Long::Finite { digits, exponent } = self else { return self.clone() };
        let unlimited = FBig::<HalfEven, 2>::from_repr(digits.clone(), Long::context(0));
        Long::new(unlimited.with_precision(bits).value().into_repr(), exponent.clone())
    }

    /// How many binades this value lies above `other`, saturated. Both are finite and not zero.
    pub fn binades_above(&self, other: &Long) -> Option<i64> {
        let Long::Finite { exponent, .. } = other else { return None };
        self.scaled(-exponent).exponent()
    }

    pub fn plus(&self, other: &Long, bits: usize) -> Rounded<Long> {
        let exact = |value: Long| Rounded { value, inexact: false };
        match (self, other) {
            (Long::Special(zero), finite @ Long::Finite { .. })
            | (finite @ Long::Finite { .. }, Long::Special(zero))
                if zero.is_zero() =>
            {
                exact(finite.clone())
            }
            (Long::Finite { digits, exponent }, Long::Finite { digits: smaller, .. }) => {
                let gap = self.binades_above(other).expect("both are finite");
                if gap < 0 {
                    return other.plus(self, bits);
                }
                if gap > bits as i64 + 2 {
                    return Rounded { value: self.clone(), inexact: true };
                }
                let aligned =
                    Repr::new(smaller.significand().clone(), smaller.exponent() - gap as isize);
                Long::from_library(Long::context(bits).add(digits, &aligned), exponent.clone())
                    .expect("finite numbers have a sum")
            }
            _ => exact((self.to_wide() + other.to_wide()).into()),
        }
    }

    pub fn times(&self, other: &Long, bits: usize) -> Rounded<Long> {
        let (Long::Finite { digits: a, exponent: m }, Long::Finite { digits: b, exponent: n }) =
            (self, other)
        else {
            return Rounded { value: (self.to_wide() * other.to_wide()).into(), inexact: false };
        };
        Long::from_library(Long::context(bits).mul(a, b), m + n)
            .expect("finite numbers have a product")
    }

    pub fn over(&self, other: &Long, bits: usize) -> Rounded<Long> {
        let (Long::Finite { digits: a, exponent: m }, Long::Finite { digits: b, exponent: n }) =
            (self, other)
        else {
            return Rounded { value: (self.to_wide() / other.to_wide()).into(), inexact: false };
        };
        Long::from_library(Long::context(bits).div(a, b), m - n)
            .expect("the divisor is finite and not zero")
    }
}

impl From<Wide> for Long {
    fn from(x: Wide) -> Long {
        if x.is_zero() || !x.is_finite() {
            return Long::Special(x);
        }
        let (significand, scale) = x.parts();
        let magnitude = Long::whole(significand.into()).scaled(scale);
        if x.is_negative() { magnitude.negated() } else { magnitude }
    }
}

impl From<Integer> for Long {
    fn from(n: Integer) -> Long {
        let magnitude = Long::whole(UBig::from_le_bytes(&n.unsigned_abs().to_le_bytes()).into());
        if n < 0 { magnitude.negated() } else { magnitude }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn long(x: f64) -> Long {
        Wide::from(x).into()
    }

    #[test]
    fn arithmetic_rounds_to_what_the_short_reals_give() {
        let values = [0.0, -0.0, 1.0, -3.0, 0.1, 1e300, -5e-324, f64::INFINITY, 7e-40];
        for a in values {
            for b in values {
                let (x, y) = (Wide::from(a), Wide::from(b));
                let same = |found: Rounded<Long>, wanted: Wide| {
                    let found = found.value.to_wide();
                    assert!(found == wanted || (found.is_nan() && wanted.is_nan()), "{a}, {b}");
                };
                same(long(a).plus(&long(b), 4000), x + y);
                same(long(a).times(&long(b), 4000), x * y);
                same(long(a).over(&long(b), 4000), x / y);
            }
        }
    }

    #[test]
    fn a_sum_says_whether_it_lost_anything() {
        assert!(!long(1e300).plus(&long(1.0), 2000).inexact);
        assert!(long(1e300).plus(&long(1.0), 500).inexact);
        assert!(long(1e150).plus(&long(0.1), 500).inexact);
    }

    #[test]
    fn exponents_have_no_limit() {
        let huge = long(3.0).scaled(IBig::ONE << 200);
        let ratio = huge.plus(&huge, 64).value.over(&huge, 64);
        assert_eq!((ratio.value.to_wide(), ratio.inexact), (Wide::TWO, false));
    }
}
