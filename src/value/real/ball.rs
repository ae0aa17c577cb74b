//! The reals of the fast path: a double-double with a bound on its own error.
//!
//! Every function is free of branches, so that loops over lanes vectorize. Where one cannot bound
//! its result the radius is infinite or NaN, and that lane is left to the exact path.
//!
//! In the derivations below, `u = 2^-53` is the relative error of one rounding. The operands are
//! `a + α` and `b + β`, where `a` and `b` are the `mid` parts. Every operation leaves `|α| <= u |a|`.

use super::Wide;
use crate::value::{Format, Rounding, power_of_two};

/// What a radius is multiplied by before it decides anything.
///
/// Radii are computed with rounding to nearest, and with `mid` in place of `mid + low`. That is at
/// most eight relative errors of `u` in one operation, so after a chain of `n` operations a radius
/// is short by at most `n 2^-50` of itself. This covers chains of 2^33 operations.
pub const SLACK: f64 = 1.0 + power_of_two(-16);

/// The error of [`Ball::times`], relative to the product.
///
/// In units of `u² |a b|`: leaving out `α β` costs 1, rounding `α b` costs 1, rounding
/// `a β + α b` costs 2, and adding that to the rounding error of `a b` costs 3. This is 16 for 7.
const PRODUCT_ERROR: f64 = power_of_two(-102);

/// The error of [`Ball::over`], relative to the quotient.
///
/// With `q` the rounded `a / b`, the remainder `a - q b` is exact, and the true quotient is
/// `q + (a - q b + α - q β) / (b + β)`, whose numerator is at most `3 u |a|`. In units of
/// `u² |q|`, the numerator's two roundings cost 2 and 3. Rounding `1 / b`, multiplying by it and
/// leaving `β` out of it cost 3 each. This is 64 for 14.
const QUOTIENT_ERROR: f64 = power_of_two(-100);

/// The error of [`Ball::sqrt`], relative to the root.
///
/// With `h` the rounded root of `a`, the rest `r = a - h² + α` is at most `3 u a`, and the true
/// root is `h + r / 2h - r² / 8h³ + …`. In units of `u² h`, leaving out the third term costs 9/8,
/// and the three roundings of the second cost 3/2 each. This is 64 for less than 6.
const ROOT_ERROR: f64 = power_of_two(-100);

/// The error of a [`Wide`] that does not fit in two `f64`s, relative to its value.
///
/// Rounding `low` costs `u² = 2^-106`. The rest is room for the error of the `Wide` itself, which
/// for a decimal constant is 2^-118.
const CONVERSION_ERROR: f64 = power_of_two(-104);

/// What [`Ball::ends`] adds, relative to `mid`, so that rounding cannot move an end back inside.
/// Rounding `mid ± pad` costs `u |mid| + u pad`. This is `4 u` for the first part, and [`SLACK`]
/// covers the second.
const END_ROUNDING: f64 = power_of_two(-51);

/// The error of the gap in [`Ball::order`], relative to `α - β`. Each of its two differences is
/// rounded at a size of at most the gap plus `|α - β|`. This is `8 u` for `2 u`, and [`SLACK`]
/// covers what is relative to the gap.
const GAP_ROUNDING: f64 = power_of_two(-50);

/// Above this the relative bounds hold as they are. They are then at least 2^-1002, and far exceed
/// what any small term can lose by being subnormal.
const UNDERFLOW: f64 = power_of_two(-900);

/// What an operation below [`UNDERFLOW`] loses besides: three times the least subnormal.
///
/// A sum of subnormals is exact, and a multiplication loses at most half of the least subnormal.
/// A product has three multiplications in its low part and three in its radius. A quotient has no
/// more on either side of its multiplication by `1 / b`, and counts this once for each side.
const UNDERFLOW_ERROR: f64 = f64::from_bits(3);

/// The true value is within `radius` of `mid + low`.
///
/// An infinite `mid` is a true infinity with radius 0, and with a finite radius a finite value
/// beyond the range of `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ball {
    pub mid: f64,
    pub low: f64,
    pub radius: f64,
}

/// How one ball compares with another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BallOrder {
    pub is_less: bool,
    pub is_equal: bool,
    /// Whether the true values are sure to compare in the same way.
    pub is_certain: bool,
}

/// The rounded sum, and exactly what the rounding left out.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// `value` if `condition` holds, and otherwise zero.
#[inline(always)]
fn only(condition: bool, value: f64) -> f64 {
    if condition { value } else { 0.0 }
}

impl Ball {
    #[inline(always)]
    pub fn exact(mid: f64) -> Ball {
        Ball { mid, low: 0.0, radius: 0.0 }
    }

    #[inline(always)]
    pub fn around(mid: f64, radius: f64) -> Ball {
        Ball { mid, low: 0.0, radius }
    }

    #[inline(always)]
    pub fn from_i64(n: i64) -> Ball {
        let (mid, low) = two_sum((n >> 32 << 32) as f64, (n & 0xffff_ffff) as f64);
        Ball { mid, low, radius: 0.0 }
    }

    /// Renormalizes `head + tail`, keeping the sign of a zero.
    #[inline(always)]
    fn sum_of(head: f64, tail: f64, radius: f64) -> Ball {
        let (mid, low) = two_sum(head, tail);
        // If the sum overflowed, `low` is NaN, and so the radius becomes NaN too.
        Ball { mid: if tail == 0.0 { head } else { mid }, low, radius: radius + low * 0.0 }
    }

    /// A result that an infinity, a NaN or a zero divisor fixes.
    #[inline(always)]
    fn special(value: f64, is_certain: bool) -> Ball {
        Ball::around(value, only(!is_certain, f64::INFINITY))
    }

    #[inline(always)]
    fn is_exact_zero(self) -> bool {
        (self.mid == 0.0) & (self.radius == 0.0)
    }

    #[inline(always)]
    pub fn is_exact(self) -> bool {
        (self.low == 0.0) & (self.radius == 0.0)
    }

    /// How far the true value can be from `mid`.
    #[inline(always)]
    pub fn spread(self) -> f64 {
        (self.low.abs() + self.radius) * SLACK
    }

    /// Whether the ball says anything that further arithmetic can use.
    #[inline(always)]
    pub fn is_sound(self) -> bool {
        (self.radius == 0.0) | (self.radius.is_finite() & self.mid.is_finite())
    }

    /// Whether the true value has the sign of `mid`, and is zero only if `mid` is.
    #[inline(always)]
    pub fn has_sign(self) -> bool {
        (self.radius == 0.0) | ((self.radius * SLACK < self.mid.abs()) & self.mid.is_finite())
    }

    /// Two `f64` values with the true value between them.
    #[inline(always)]
    pub fn ends(self) -> (f64, f64) {
        let pad = self.spread() + self.mid.abs() * END_ROUNDING;
        if self.is_exact() { (self.mid, self.mid) } else { (self.mid - pad, self.mid + pad) }
    }

    #[inline(always)]
    pub fn negated(self) -> Ball {
        Ball { mid: -self.mid, low: -self.low, radius: self.radius }
    }

    #[inline(always)]
    pub fn abs(self) -> Ball {
        if self.mid.is_sign_negative() { self.negated() } else { self }
    }

    /// Each rounding error is computed exactly, so the sum needs no bound of its own.
    #[inline(always)]
    pub fn plus(self, other: Ball) -> Ball {
        let (head, head_error) = two_sum(self.mid, other.mid);
        let (lows, lows_error) = two_sum(self.low, other.low);
        let (tail, tail_error) = two_sum(head_error, lows);
        let radius = self.radius + other.radius + lows_error.abs() + tail_error.abs();

        let ordinary = Ball::sum_of(head, tail, radius);
        let special = Ball::special(head, self.is_sound() & other.is_sound());
        if self.mid.is_finite() & other.mid.is_finite() { ordinary } else { special }
    }

    /// As [`Ball::plus`] for finite values that do not overflow, but `low` may grow past the last place
    /// of `mid`. A chain of these waits for only one addition in each link.
    #[inline(always)]
    pub fn plus_unnormalized(self, other: Ball) -> Ball {
        let (mid, head_error) = two_sum(self.mid, other.mid);
        let (added, added_error) = two_sum(head_error, other.low);
        let (low, low_error) = two_sum(self.low, added);
        Ball {
            mid,
            low,
            radius: self.radius + (other.radius + added_error.abs() + low_error.abs()),
        }
    }

    /// Makes the result of [`Ball::plus_unnormalized`] fit for every other operation.
    #[inline(always)]
    pub fn normalized(self) -> Ball {
        Ball::sum_of(self.mid, self.low, self.radius)
    }

    #[inline(always)]
    pub fn times(self, other: Ball) -> Ball {
        let head = self.mid * other.mid;
        let cross = self.mid.mul_add(other.low, self.low * other.mid);
        let tail = self.mid.mul_add(other.mid, -head) + cross;

        let underflows = (head.abs() < UNDERFLOW) & !self.is_exact_zero() & !other.is_exact_zero();
        let inexact = !(self.is_exact() & other.is_exact());
        let carried =
            self.mid.abs() * other.radius + (other.mid.abs() + other.radius) * self.radius;
        let radius =
            carried + only(inexact, head.abs() * PRODUCT_ERROR) + only(underflows, UNDERFLOW_ERROR);

        let ordinary = Ball::sum_of(head, tail, radius);
        let special = Ball::special(head, self.has_sign() & other.has_sign());
        if self.mid.is_finite() & other.mid.is_finite() { ordinary } else { special }
    }

    #[inline(always)]
    pub fn over(self, other: Ball) -> Ball {
        let head = self.mid / other.mid;
        let rest = (-head).mul_add(other.mid, self.mid);
        let inverse = 1.0 / other.mid;
        let tail = (-head).mul_add(other.low, rest + self.low) * inverse;

        // Errors `d` and `e` in the operands move the quotient `q` by `(d - q e) / (b + e)`. The
        // divisor must be known to within half of itself, so that `|b + e| >= |b| / 2`.
        let usable = (2.0 * SLACK * other.radius < other.mid.abs()) & (inverse.abs() > UNDERFLOW);
        let carried = 2.0 * (self.radius + head.abs() * other.radius) * inverse.abs();
        let inexact = (rest != 0.0) | !(self.is_exact() & other.is_exact());
        let underflows = |x: f64| (x.abs() < UNDERFLOW) & !self.is_exact_zero();
        let radius = carried
            + only(inexact, head.abs() * QUOTIENT_ERROR)
            + only(underflows(head), UNDERFLOW_ERROR)
            + only(underflows(self.mid), UNDERFLOW_ERROR) * inverse.abs();

        let ordinary = Ball::sum_of(head, tail, if usable { radius } else { f64::INFINITY });
        let special = Ball::special(head, self.has_sign() & other.has_sign());
        let is_ordinary = self.mid.is_finite() & other.mid.is_finite() & (other.mid != 0.0);
        if is_ordinary { ordinary } else { special }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Ball {
        let head = self.mid.sqrt();
        let rest = (-head).mul_add(head, self.mid) + self.low;
        let inverse = 1.0 / head;
        let tail = 0.5 * rest * inverse;

        // An error `d` in the operand moves the root by `d / (sqrt(a + d) + sqrt(a))`.
        let usable = self.has_sign() & (self.mid > UNDERFLOW);
        let inexact = (rest != 0.0) | !self.is_exact();
        let radius = self.radius * inverse + only(inexact, head * ROOT_ERROR);

        let ordinary = Ball::sum_of(head, tail, if usable { radius } else { f64::INFINITY });
        let special = Ball::special(head, self.has_sign());
        if (self.mid > 0.0) & self.mid.is_finite() { ordinary } else { special }
    }

    #[inline(always)]
    pub fn order(self, other: Ball) -> BallOrder {
        let tied = self.mid == other.mid;
        let radius = self.radius + other.radius;
        let lows = self.low - other.low;
        let gap = ((self.mid - other.mid) + lows).abs();
        let apart = gap > radius * SLACK + lows.abs() * GAP_ROUNDING;
        let special = !(self.mid.is_finite() & other.mid.is_finite());
        BallOrder {
            is_less: (self.mid < other.mid) | (tied & (self.low < other.low)),
            is_equal: tied & (self.low == other.low),
            is_certain: (radius == 0.0) | (self.is_sound() & other.is_sound() & (apart | special)),
        }
    }

    /// The minimum, as `fmin` has it: a NaN loses to any number.
    #[inline(always)]
    pub fn min(self, other: Ball) -> Ball {
        self.extreme(other, other.order(self).is_less | self.mid.is_nan())
    }

    /// The maximum, as `fmax` has it.
    #[inline(always)]
    pub fn max(self, other: Ball) -> Ball {
        self.extreme(other, self.order(other).is_less | self.mid.is_nan())
    }

    /// `other` if `take_other`, else `self`. If the two overlap the choice may be wrong, but a
    /// minimum or maximum moves no further than the operand that moves most.
    #[inline(always)]
    fn extreme(self, other: Ball, take_other: bool) -> Ball {
        let chosen = if take_other { other } else { self };
        let sound = self.is_sound() & other.is_sound();
        let overlap = if sound { self.radius + other.radius } else { f64::INFINITY };
        let radius = if self.order(other).is_certain { chosen.radius } else { overlap };
        Ball { radius, ..chosen }
    }

    /// The number of `format` that the true value rounds to, and whether that is certain.
    #[inline(always)]
    pub fn round(self, format: Format, mode: Rounding) -> (f64, bool) {
        let (rounded, is_certain) = if format == Format::DOUBLE {
            self.round_to_double(mode)
        } else {
            self.round_to_narrower(format, mode)
        };
        let nearest = mode == Rounding::NearestEven;
        let overflowed = self.mid.is_infinite() & self.radius.is_finite() & nearest;
        (rounded, self.is_exact() | is_certain | overflowed)
    }

    /// `mid` is the nearest double already. A directed mode gives it or one of its neighbours, as
    /// the sign of `low` says.
    #[inline(always)]
    fn round_to_double(self, mode: Rounding) -> (f64, bool) {
        let nearest = mode == Rounding::NearestEven;
        let lies_outward = (self.low > 0.0) == (self.mid > 0.0);
        let rounds_outward = mode == if self.mid < 0.0 { Rounding::Down } else { Rounding::Up };
        let directed_step = i64::from(lies_outward) - i64::from(!rounds_outward);
        let step = if nearest | self.is_exact() { 0 } else { directed_step };
        let rounded = f64::from_bits(self.mid.to_bits().wrapping_add_signed(step));

        let reach = 2.0 * (self.low.abs() + self.radius * SLACK);
        let within_half_ulp = (reach < Format::DOUBLE.ulp(self.mid)) & self.has_sign();
        let side_is_known = self.radius * SLACK < self.low.abs();
        let is_certain = if nearest {
            (self.radius == 0.0) | within_half_ulp
        } else {
            ((self.radius == 0.0) | (within_half_ulp & side_is_known)) & self.mid.is_finite()
        };
        (rounded, is_certain)
    }

    /// Rounding is monotonic, so if both ends round alike, all between them does too.
    #[inline(always)]
    fn round_to_narrower(self, format: Format, mode: Rounding) -> (f64, bool) {
        let (least, greatest) = self.ends();
        let same = format.round(least, mode).to_bits() == format.round(greatest, mode).to_bits();
        (format.round(self.mid, mode), same & self.radius.is_finite() & self.mid.is_finite())
    }

    /// The true value, if the ball has no radius.
    pub fn to_wide(self) -> Option<Wide> {
        let mid = Wide::from(self.mid);
        (self.radius == 0.0).then(|| if self.low == 0.0 { mid } else { mid + self.low.into() })
    }
}

impl From<Wide> for Ball {
    fn from(x: Wide) -> Ball {
        let mid = x.to_f64();
        if !x.is_finite() || Wide::from(mid) == x {
            return Ball::exact(mid);
        }
        if mid.is_infinite() {
            return Ball::around(mid, 1.0);
        }
        let rest = x - mid.into();
        let low = rest.to_f64();
        let fits = !x.looks_rounded() && Wide::from(low) == rest;
        let radius = (mid.abs() * CONVERSION_ERROR).max(Format::DOUBLE.min_subnormal());
        Ball { mid, low, radius: only(!fits, radius) }
    }
}
