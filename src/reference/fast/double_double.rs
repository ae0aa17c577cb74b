//! Vectorized forms that are good to a fraction of a double's ulp, for limits that are too tight
//! for a library's `f64`. Outside the usual range a result has no finite radius.
//!
//! They compute with balls, which count their own roundings. Only the steps that are not ball
//! arithmetic need a bound here. `u = 2^-53` is one rounding.

use super::bits36::{self, inverse_factorials, polynomial, two_to};
use crate::value::{Ball, power_of_two};
use std::f64::consts;

/// Each constant is below 4, so its low part is at most 2^-52, and is rounded by at most 2^-106.
const CONSTANT_ERROR: f64 = power_of_two(-103);

/// The error of the terms of `exp(r)` from `r³ / 3!` on, which are summed in plain `f64`, relative
/// to that sum.
///
/// Three multiplications cost `3 u`. As `|r| <= log(2) / 2`, each step of Horner's rule shrinks the
/// errors before it ten times, so the polynomial and its coefficients cost less than `2 u`. Taking
/// `r.mid` for `r` costs `3.1 u`, and leaving out `r^15 / 15!` costs `0.2 u`. This is 16 for 8.3.
const TAIL_ERROR: f64 = power_of_two(-49);

/// Up to this size of argument, the exponential and its radius are normal numbers.
const LARGEST_ARGUMENT: f64 = 600.0;
/// The powers of a smaller number would be subnormal, which some processors are very slow at.
const LEAST_ARGUMENT: f64 = power_of_two(-100);

const fn constant(mid: f64, low: f64) -> Ball {
    Ball { mid, low, radius: CONSTANT_ERROR }
}

const ONE: Ball = Ball { mid: 1.0, low: 0.0, radius: 0.0 };
pub(super) const LN_2: Ball = constant(consts::LN_2, 2.3190468138462996e-17);
pub(super) const LN_10: Ball = constant(consts::LN_10, -2.1707562233822494e-16);
pub(super) const LOG2_E: Ball = constant(consts::LOG2_E, 2.0355273740931033e-17);
pub(super) const LOG10_E: Ball = constant(consts::LOG10_E, 1.098319650216765e-17);

/// Exact, unless the result leaves the normal range.
#[inline(always)]
fn scaled(x: Ball, power: f64) -> Ball {
    Ball { mid: x.mid * power, low: x.low * power, radius: x.radius * power }
}

/// `(s, m)` with `exp(x) = s (1 + m)`, where `s` is a power of two.
#[inline(always)]
fn exp_parts(x: Ball) -> (f64, Ball) {
    let is_usual = (x.mid.abs() < LARGEST_ARGUMENT) & (x.mid.abs() > LEAST_ARGUMENT);
    let x = if is_usual { x } else { ONE };
    let k = (x.mid * consts::LOG2_E).round_ties_even();
    let r = x.plus(LN_2.times(Ball::exact(-k)));
    let tail = r.mid * r.mid * r.mid * polynomial(r.mid, const { inverse_factorials::<12>(3, 1) });
    // The slope of the tail is below 0.07, so the radius of `r` moves it by less than itself.
    let error = tail.abs() * TAIL_ERROR + r.radius;
    let tail = Ball::around(tail, if is_usual { error } else { f64::INFINITY });
    (two_to(k), r.plus(scaled(r.times(r), 0.5).plus(tail)))
}

#[inline(always)]
fn exp_of(x: Ball) -> Ball {
    let (scale, rest) = exp_parts(x);
    scaled(ONE.plus(rest), scale)
}

#[inline(always)]
pub(crate) fn exp(x: f64) -> Ball {
    exp_of(Ball::exact(x))
}

#[inline(always)]
pub(crate) fn exp2(x: f64) -> Ball {
    exp_of(LN_2.times(Ball::exact(x)))
}

#[inline(always)]
pub(crate) fn exp10(x: f64) -> Ball {
    exp_of(LN_10.times(Ball::exact(x)))
}

#[inline(always)]
pub(crate) fn expm1(x: f64) -> Ball {
    let (scale, rest) = exp_parts(Ball::exact(x));
    Ball::exact(scale).plus(ONE.negated()).plus(scaled(rest, scale))
}

#[inline(always)]
pub(crate) fn cosh(x: f64) -> Ball {
    let grown = exp(x.abs());
    scaled(grown.plus(ONE.over(grown)), 0.5)
}

#[inline(always)]
pub(crate) fn tanh(x: f64) -> Ball {
    let less_one = expm1(-2.0 * x.abs());
    let size = less_one.negated().over(less_one.plus(Ball::exact(2.0)));
    if x < 0.0 { size.negated() } else { size }
}

/// One step of Newton's method from `near`, which has 36 bits of the logarithm of `x`.
///
/// With `step = x exp(-near) - 1`, the logarithm is exactly `near + log(1 + step)`, and
/// `log(1 + step)` is within about `step² / 2` of `step`. The radius is twice that.
#[inline(always)]
fn log_from(x: Ball, near: f64) -> Ball {
    let (scale, rest) = exp_parts(Ball::exact(-near));
    let about_one = scaled(x, scale);
    let step = about_one.plus(ONE.negated()).plus(about_one.times(rest));
    Ball::around(near, step.mid * step.mid).plus(step)
}

#[inline(always)]
pub(crate) fn log(x: f64) -> Ball {
    log_from(Ball::exact(x), bits36::log(x))
}

#[inline(always)]
pub(crate) fn log2(x: f64) -> Ball {
    log(x).times(LOG2_E)
}

#[inline(always)]
pub(crate) fn log10(x: f64) -> Ball {
    log(x).times(LOG10_E)
}

#[inline(always)]
pub(crate) fn log1p(x: f64) -> Ball {
    log_from(ONE.plus(Ball::exact(x)), bits36::log1p(x))
}

/// One step of Newton's method too. With `x = near³ (1 + e)`, the root is
/// `near (1 + e/3 - e²/9 + …)` and the step is `near e / 3`. So what is left out is about
/// `step² / near`, and the radius is twice that.
#[inline(always)]
pub(crate) fn cbrt(x: f64) -> Ball {
    let near = Ball::exact(bits36::root(x, 3.0).copysign(x));
    let square = near.times(near);
    let step = Ball::exact(x).over(square).plus(near.negated()).over(Ball::exact(3.0));
    Ball::around(near.mid, 2.0 * step.mid * (step.mid / near.mid.abs())).plus(step)
}
