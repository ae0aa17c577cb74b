//! Vectorized forms that are good to a fraction of a double's ulp, for limits that are too tight
//! for a library's `f64`. Outside the usual range a result has no finite radius.

use super::bits36::{self, polynomial, two_to};
use crate::value::{Ball, power_of_two};
use std::f64::consts;

const fn constant(mid: f64, low: f64) -> Ball {
    Ball { mid, low, radius: power_of_two(-103) }
}

const ONE: Ball = Ball { mid: 1.0, low: 0.0, radius: 0.0 };
const LN_2: Ball = constant(consts::LN_2, 2.3190468138462996e-17);
const LN_10: Ball = constant(consts::LN_10, -2.1707562233822494e-16);
const LOG2_E: Ball = constant(consts::LOG2_E, 2.0355273740931033e-17);
const LOG10_E: Ball = constant(consts::LOG10_E, 1.098319650216765e-17);

/// 1/3!, 1/4! and so on.
const TAIL: [f64; 12] = {
    let (mut terms, mut n, mut factorial) = ([0.0; 12], 0, 2.0);
    while n < terms.len() {
        factorial *= (n + 3) as f64;
        terms[n] = 1.0 / factorial;
        n += 1;
    }
    terms
};

/// Exact, unless the result leaves the normal range.
#[inline(always)]
fn scaled(x: Ball, power: f64) -> Ball {
    Ball { mid: x.mid * power, low: x.low * power, radius: x.radius * power }
}

/// `(s, m)` with `exp(x) = s (1 + m)`, where `s` is a power of two.
#[inline(always)]
fn exp_parts(x: Ball) -> (f64, Ball) {
    // The powers of a tiny number would be subnormal, which some processors are very slow at.
    let is_usual = (x.mid.abs() < 600.0) & (x.mid.abs() > power_of_two(-100));
    let x = if is_usual { x } else { ONE };
    let k = (x.mid * consts::LOG2_E).round_ties_even();
    let r = x.plus(LN_2.times(Ball::exact(-k)));
    let tail = r.mid * r.mid * r.mid * polynomial(r.mid, TAIL);
    // The tail has six roundings and lacks `r.low`, and its slope is below that of `r`.
    let error = tail.abs() * power_of_two(-49) + r.radius;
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

#[inline(always)]
pub(crate) fn cbrt(x: f64) -> Ball {
    let near = Ball::exact(bits36::root(x, 3.0).copysign(x));
    let square = near.times(near);
    let step = Ball::exact(x).over(square).plus(near.negated()).over(Ball::exact(3.0));
    Ball::around(near.mid, 2.0 * step.mid * (step.mid / near.mid.abs())).plus(step)
}
