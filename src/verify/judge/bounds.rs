//! How far from its reference a result may be, when the reference and the limits are themselves
//! known only to within a radius.
//!
//! The true edge of acceptance lies between two bounds. A result within the inner bound surely
//! passes, one beyond the outer bound surely fails, and one between them needs more precision.

use crate::formula::Id;
use crate::spec::model::Alternative;
use crate::value::{Ball, Format, SLACK};

/// Among subnormal doubles a product is rounded by up to half of the least subnormal, however small
/// it is, so no relative margin covers it. Four products lead to an inner bound: the limit's
/// spread, the limit times its unit, and the two with `SLACK` in [`Bounds::around`]. Four halves
/// make two steps. Sums of subnormals are exact.
const SUBNORMAL_ROUNDING: f64 = f64::from_bits(2);

/// An inner bound that no distance is within.
pub const NO_DISTANCE: f64 = -1.0;

/// The keys of a tolerance. A result passes if it is within any one of the limits that it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LimitKind {
    Ulp,
    Absolute,
    Relative,
}

impl LimitKind {
    pub const ALL: [LimitKind; 3] = [LimitKind::Ulp, LimitKind::Absolute, LimitKind::Relative];

    /// The formula of this limit, if the alternative has one.
    pub fn of(self, alternative: &Alternative) -> Option<Id> {
        match self {
            LimitKind::Ulp => alternative.ulp,
            LimitKind::Absolute => alternative.abs,
            LimitKind::Relative => alternative.rel,
        }
    }
}

/// What surely passes, and what may pass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds<T> {
    pub inner: T,
    pub outer: T,
}

/// The least that the size of the true value can be.
#[inline(always)]
fn least_magnitude(value: Ball) -> f64 {
    value.abs().ends().0.max(0.0)
}

/// The greatest that the size of the true value can be.
#[inline(always)]
pub fn greatest_magnitude(value: Ball) -> f64 {
    value.mid.abs() + value.spread()
}

/// The least and the greatest ulp that the true value can have.
///
/// The greatest is twice the spacing at the greatest magnitude, since that magnitude is itself
/// rounded, and may have fallen just short of the next binade.
#[inline(always)]
pub fn ulp_bounds(format: Format, value: Ball) -> Bounds<f64> {
    Bounds {
        inner: format.ulp(least_magnitude(value)),
        outer: 2.0 * format.spacing(greatest_magnitude(value)),
    }
}

/// The distance from the true `value` that one `limit` allows.
///
/// Loops over lanes call this with a constant `kind` and use one of the bounds, so the `match` and
/// the other bound vanish when it is inlined.
#[inline(always)]
pub fn allowed_distance(kind: LimitKind, format: Format, value: Ball, limit: Ball) -> Bounds<f64> {
    let least = limit.mid - limit.spread();
    let greatest = greatest_magnitude(limit);
    match kind {
        LimitKind::Ulp => {
            let ulp = ulp_bounds(format, value);
            // Among subnormal doubles, only a whole number of steps is an exact product.
            let count = if ulp.inner < f64::MIN_POSITIVE { least.floor() } else { least };
            Bounds { inner: count * ulp.inner, outer: greatest * ulp.outer }
        }
        LimitKind::Absolute => Bounds { inner: least - SUBNORMAL_ROUNDING, outer: greatest },
        LimitKind::Relative => Bounds {
            inner: least * least_magnitude(value) - SUBNORMAL_ROUNDING,
            outer: greatest * greatest_magnitude(value),
        },
    }
}

impl Bounds<f64> {
    /// Turns a distance from the true value into one from the middle of the ball `value`, which is
    /// what the fast path can measure. The two differ by up to the radius.
    ///
    /// The distance and the bounds each come of a few roundings of 2^-53 of their size. `SLACK` is
    /// 1 + 2^-16, so it and `2 - SLACK` cover those many times over, and yet leave only one part in
    /// 2^15 of the limit to the exact path. An infinite limit is cut to the largest double, so that
    /// an infinite distance is never within it.
    #[inline(always)]
    pub fn around(distance: f64, value: Ball) -> Bounds<f64> {
        Bounds {
            inner: distance.min(f64::MAX) * (2.0 - SLACK) - value.radius * SLACK,
            outer: (distance + value.radius) * SLACK,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_float(kind: LimitKind, value: Ball, limit: f64) -> Bounds<f64> {
        allowed_distance(kind, Format::FLOAT, value, Ball::exact(limit))
    }

    #[test]
    fn exact_numbers_give_the_limit_itself() {
        let ulp = Format::FLOAT.epsilon();
        let value = Ball::exact(-1.5);
        let in_ulps = of_float(LimitKind::Ulp, value, 2.5);
        assert_eq!(in_ulps, Bounds { inner: 2.5 * ulp, outer: 5.0 * ulp });
        assert_eq!(of_float(LimitKind::Absolute, value, 0.25), Bounds { inner: 0.25, outer: 0.25 });
        assert_eq!(of_float(LimitKind::Relative, value, 0.5), Bounds { inner: 0.75, outer: 0.75 });
    }

    #[test]
    fn a_value_that_may_be_in_either_binade_has_both_ulps() {
        let ulp = Format::FLOAT.epsilon();
        let bounds = of_float(LimitKind::Ulp, Ball::around(2.0 + 1e-12, 1e-9), 1.0);
        assert_eq!(bounds.inner, ulp);
        assert!(bounds.outer >= 2.0 * ulp);
    }

    #[test]
    fn every_radius_parts_the_bounds() {
        let value = Ball::around(10.0, 1.0);
        let limit = Ball::around(0.2, 0.1);
        let bounds = allowed_distance(LimitKind::Relative, Format::FLOAT, value, limit);
        assert!((0.899..0.9).contains(&bounds.inner) && (3.3..3.301).contains(&bounds.outer));
        let bounds = Bounds::around(3.0, value);
        assert!((1.999..2.0).contains(&bounds.inner) && (4.0..4.001).contains(&bounds.outer));
    }

    #[test]
    fn half_a_step_among_subnormal_doubles_is_not_rounded_up() {
        let step = Format::DOUBLE.min_subnormal();
        let value = Ball::exact(100.0 * step);
        let bounds = allowed_distance(LimitKind::Ulp, Format::DOUBLE, value, Ball::exact(1.5));
        assert_eq!(bounds.inner, step);
    }

    #[test]
    fn an_infinite_distance_is_within_no_inner_bound() {
        assert!(Bounds::around(f64::INFINITY, Ball::exact(1.0)).inner.is_finite());
    }
}
