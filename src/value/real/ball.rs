//! The reals of the fast path: a double-double with a bound on its own error.
//!
//! Every function is free of branches, so that loops over lanes vectorize. Where one cannot bound
//! its result the radius is infinite or NaN, and that lane is left to the exact path.

use crate::value::{Format, Rounding, Wide, power_of_two};

/// Covers the rounding of the radii themselves, wherever one decides something.
pub const SLACK: f64 = 1.0 + power_of_two(-16);
/// Below this, the rounding error of a product is no longer a representable number.
const UNDERFLOW: f64 = power_of_two(-900);

/// What such a product loses: half of the least subnormal for each of its roundings.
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

#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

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
        Ball { mid: if tail == 0.0 { head } else { mid }, low, radius: radius + low * 0.0 }
    }

    /// A result that infinities, NaN or a zero divisor fix, if `certain`.
    #[inline(always)]
    fn or_special(self, special: bool, value: f64, certain: bool) -> Ball {
        if special { Ball::around(value, only(!certain, f64::INFINITY)) } else { self }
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
        let pad = self.spread() + self.mid.abs() * power_of_two(-51);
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

    #[inline(always)]
    pub fn plus(self, other: Ball) -> Ball {
        let (head, head_error) = two_sum(self.mid, other.mid);
        let (lows, lows_error) = two_sum(self.low, other.low);
        let (tail, tail_error) = two_sum(head_error, lows);
        let radius = self.radius + other.radius + lows_error.abs() + tail_error.abs();
        let special = !(self.mid.is_finite() & other.mid.is_finite());
        Ball::sum_of(head, tail, radius).or_special(
            special,
            head,
            self.is_sound() & other.is_sound(),
        )
    }

    #[inline(always)]
    pub fn times(self, other: Ball) -> Ball {
        let head = self.mid * other.mid;
        let cross = self.mid.mul_add(other.low, self.low * other.mid);
        let tail = self.mid.mul_add(other.mid, -head) + cross;
        let is_zero = |ball: Ball| (ball.mid == 0.0) & (ball.radius == 0.0);
        let underflows = (head.abs() < UNDERFLOW) & !is_zero(self) & !is_zero(other);
        let inexact = !(self.is_exact() & other.is_exact());
        let radius = self.mid.abs() * other.radius
            + (other.mid.abs() + other.radius) * self.radius
            + only(inexact, head.abs() * power_of_two(-102))
            + only(underflows, UNDERFLOW_ERROR);
        let special = !(self.mid.is_finite() & other.mid.is_finite());
        Ball::sum_of(head, tail, radius).or_special(
            special,
            head,
            self.has_sign() & other.has_sign(),
        )
    }

    #[inline(always)]
    pub fn over(self, other: Ball) -> Ball {
        let head = self.mid / other.mid;
        let rest = (-head).mul_add(other.mid, self.mid);
        let inverse = 1.0 / other.mid;
        let tail = (-head).mul_add(other.low, rest + self.low) * inverse;
        let inexact = (rest != 0.0) | !(self.is_exact() & other.is_exact());
        // With the divisor known to within half, the bound to first order holds when doubled.
        let radius = 2.0 * (self.radius + head.abs() * other.radius) * inverse.abs()
            + only(inexact, head.abs() * power_of_two(-100));
        let is_zero = (self.mid == 0.0) & (self.radius == 0.0);
        let underflows = |x: f64| (x.abs() < UNDERFLOW) & !is_zero;
        let radius = radius
            + only(underflows(head), UNDERFLOW_ERROR)
            + only(underflows(self.mid), UNDERFLOW_ERROR) * inverse.abs();
        let usable = (2.0 * SLACK * other.radius < other.mid.abs()) & (inverse.abs() > UNDERFLOW);
        let special = !(self.mid.is_finite() & other.mid.is_finite()) | (other.mid == 0.0);
        Ball::sum_of(head, tail, if usable { radius } else { f64::INFINITY }).or_special(
            special,
            head,
            self.has_sign() & other.has_sign(),
        )
    }

    #[inline(always)]
    pub fn sqrt(self) -> Ball {
        let head = self.mid.sqrt();
        let rest = (-head).mul_add(head, self.mid) + self.low;
        let inverse = 1.0 / head;
        let inexact = (rest != 0.0) | !self.is_exact();
        let radius = self.radius * inverse + only(inexact, head * power_of_two(-100));
        let usable = self.has_sign() & (self.mid > UNDERFLOW);
        let special = !((self.mid > 0.0) & self.mid.is_finite());
        Ball::sum_of(head, 0.5 * rest * inverse, if usable { radius } else { f64::INFINITY })
            .or_special(special, head, self.has_sign())
    }

    /// Whether `self < other`, whether `self == other`, and whether those two are certain.
    #[inline(always)]
    pub fn compare(self, other: Ball) -> (bool, bool, bool) {
        let tied = self.mid == other.mid;
        let less = (self.mid < other.mid) | (tied & (self.low < other.low));
        let radius = self.radius + other.radius;
        let lows = self.low - other.low;
        let gap = ((self.mid - other.mid) + lows).abs();
        let apart = gap > radius * SLACK + lows.abs() * power_of_two(-50);
        let special = !(self.mid.is_finite() & other.mid.is_finite());
        let certain = (radius == 0.0) | (self.is_sound() & other.is_sound() & (apart | special));
        (less, tied & (self.low == other.low), certain)
    }

    /// `other` if `take_other`, else `self`, for the minimum or maximum of the two.
    #[inline(always)]
    pub fn extreme(self, other: Ball, take_other: bool) -> Ball {
        let chosen = if take_other { other } else { self };
        let sound = self.is_sound() & other.is_sound();
        let overlap = if sound { self.radius + other.radius } else { f64::INFINITY };
        Ball { radius: if self.compare(other).2 { chosen.radius } else { overlap }, ..chosen }
    }

    /// The number of `format` that the true value rounds to, and whether that is certain.
    #[inline(always)]
    pub fn round(self, format: Format, mode: Rounding) -> (f64, bool) {
        let mut rounded = format.round(self.mid, mode);
        let nearest = mode == Rounding::NearestEven;
        let overflowed = self.mid.is_infinite() & self.radius.is_finite() & nearest;
        let inside = if format == Format::DOUBLE {
            let reach = 2.0 * (self.low.abs() + self.radius * SLACK);
            let close = (reach < format.ulp(self.mid)) & self.has_sign();
            let outward = (self.low > 0.0) == (self.mid > 0.0);
            let away = mode == if self.mid < 0.0 { Rounding::Down } else { Rounding::Up };
            let step =
                if nearest | self.is_exact() { 0 } else { i64::from(outward) - i64::from(!away) };
            rounded = f64::from_bits(rounded.to_bits().wrapping_add_signed(step));
            let directed = (self.radius == 0.0) | (close & (self.radius * SLACK < self.low.abs()));
            if nearest { (self.radius == 0.0) | close } else { directed & self.mid.is_finite() }
        } else {
            let (least, greatest) = self.ends();
            let same =
                format.round(least, mode).to_bits() == format.round(greatest, mode).to_bits();
            same & self.radius.is_finite() & self.mid.is_finite()
        };
        (rounded, self.is_exact() | inside | overflowed)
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
        // The last bits of a long significand are themselves rounded.
        let short = x.parts().0.trailing_zeros() >= 16 && Wide::from(low) == rest;
        let radius = (mid.abs() * power_of_two(-104)).max(power_of_two(-1074));
        Ball { mid, low, radius: only(!short, radius) }
    }
}
