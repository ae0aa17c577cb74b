//! The error and gamma functions for the exact path.

use super::series::{NEGLIGIBLE_BITS, exp, expm1, log, log1p, polynomial, sinpi, snap, wide};
use crate::value::Wide;
use std::sync::LazyLock;

const ONE: Wide = Wide::ONE;
/// Below this erf's series converges quickly; above it erfc's continued fraction does.
///
/// The series has positive terms, and fewer than 256 roundings count in it, so it is good to 2^-119.
/// `erfc(4)` is 2^-26, so `1 - erf(x)` keeps 93 bits.
const ERF_SERIES_LIMIT: f64 = 4.0;

/// Newton's method stops after a step that is so many bits below the value. The error is then about
/// the square of that step, which is 2^-100.
const LAST_STEP_BITS: i64 = 50;

/// Stirling's series is taken from here on, where the first term that it leaves out is 2^-135.
const STIRLING_FROM: u32 = 40;

/// The absolute error of `lgamma` where it cancels. Its terms are below 2^8 there, and have fewer
/// than 128 roundings between them, which comes to 2^-112.
const LGAMMA_ERROR_BITS: i64 = 102;

/// The same beside the zeros at 1 and 2, relative to the distance from the zero. There the 55 terms
/// add up to less than 8 times that distance, and each is good to 2^-120.
const BESIDE_ZERO_ERROR_BITS: i64 = 96;

/// `exp(-x²) / sqrt(π)`, which is half of the slope of `erf`.
fn gaussian(x: Wide) -> Wide {
    exp(-(x * x)) / Wide::PI.sqrt()
}

pub(crate) fn erf(x: Wide) -> Wide {
    if !x.abs().less(wide(ERF_SERIES_LIMIT)) {
        return (ONE - erfc(x.abs())).with_sign(x.is_negative());
    }
    let mut term = x;
    let mut sum = x;
    let mut odd = 1.0;
    while sum.abs().scale(-NEGLIGIBLE_BITS).less(term.abs()) {
        odd += 2.0;
        term = term * (x * x).scale(1) / wide(odd);
        sum = sum + term;
    }
    (sum * gaussian(x)).scale(1)
}

pub(crate) fn erfc(x: Wide) -> Wide {
    match x {
        _ if x.is_nan() => x,
        _ if x.less(wide(ERF_SERIES_LIMIT)) => ONE - erf(x),
        _ => gaussian(x) / continued_fraction(x),
    }
}

/// Laplace's fraction `x + (1/2) / (x + (2/2) / (x + …))`, which is `gaussian(x) / erfc(x)`. Its depth
/// is not derived: tests hold the result against MPFR.
fn continued_fraction(x: Wide) -> Wide {
    let depth = (12.0 + 400.0 / x.to_f64()) as u32;
    (1..=depth).rev().fold(x, |below, n| x + wide(f64::from(n) / 2.0) / below)
}

pub(crate) fn erfcx(x: Wide) -> Wide {
    match x {
        _ if x.is_nan() => x,
        _ if x.less(wide(ERF_SERIES_LIMIT)) => exp(x * x) * erfc(x),
        _ => ONE / (Wide::PI.sqrt() * continued_fraction(x)),
    }
}

/// Newton's method, from `x`.
fn solve(mut x: Wide, step: impl Fn(Wide) -> Wide) -> Wide {
    for _ in 0..40 {
        let change = step(x);
        x = x + change;
        if change.abs().at_most(x.abs().scale(-LAST_STEP_BITS)) {
            break;
        }
    }
    x
}

pub(crate) fn erfinv(y: Wide) -> Wide {
    match y.abs() {
        size if size.is_zero() => y,
        size if size.at_most(Wide::HALF) => {
            solve(y * Wide::PI.sqrt().scale(-1), |x| (y - erf(x)) / gaussian(x).scale(1))
        }
        size => erfcinv(ONE - size).with_sign(y.is_negative()),
    }
}

pub(crate) fn erfcinv(y: Wide) -> Wide {
    match y {
        _ if y.is_zero() => Wide::INFINITY,
        _ if y.is_nan() || y.is_negative() || Wide::TWO.less(y) => Wide::NAN,
        _ if Wide::HALF.at_most(y) => erfinv(ONE - y),
        // The logarithm of erfc is nearly a parabola, however small erfc is.
        _ => solve((-log(y)).sqrt(), |x| {
            let scaled = erfcx(x);
            (log(scaled / y) - x * x) * scaled * Wide::PI.sqrt().scale(-1)
        }),
    }
}

/// B(2k) / (2k (2k - 1)) from the Bernoulli numbers, for Stirling's series.
static STIRLING: LazyLock<Vec<Wide>> = LazyLock::new(|| {
    #[rustfmt::skip]
    let bernoulli = [
        (1.0, 6.0), (-1.0, 30.0), (1.0, 42.0), (-1.0, 30.0), (5.0, 66.0), (-691.0, 2730.0),
        (7.0, 6.0), (-3617.0, 510.0), (43867.0, 798.0), (-174611.0, 330.0), (854513.0, 138.0),
        (-236364091.0, 2730.0), (8553103.0, 6.0), (-23749461029.0, 870.0),
    ];
    let coefficient = |(k, (top, bottom)): (u32, (f64, f64))| {
        wide(top) / wide(bottom * f64::from(2 * k * (2 * k - 1)))
    };
    (1..).zip(bernoulli).map(coefficient).collect()
});

/// The zero of `lgamma` at 1 or 2, if `x` is so near to it that the usual way would lose digits.
fn near_zero_of_lgamma(x: Wide) -> Option<u32> {
    [1, 2].into_iter().find(|&zero| (x - wide(zero.into())).abs().less(ONE.scale(-8)))
}

/// The absolute error of `lgamma` at `x`, which counts where its terms cancel.
pub(crate) fn lgamma_error(x: Wide) -> Wide {
    match near_zero_of_lgamma(x) {
        Some(zero) => (x - wide(zero.into())).abs().scale(-BESIDE_ZERO_ERROR_BITS),
        None => ONE.scale(-LGAMMA_ERROR_BITS),
    }
}

/// `lgamma(zero + offset) - lgamma(zero)`, with the difference taken in each term of Stirling's series.
fn lgamma_beside(zero: u32, offset: Wide) -> Wide {
    let large = wide(STIRLING_FROM.into());
    let growth = log1p(offset / large);
    let mut total = (large + offset - Wide::HALF) * growth + offset * (log(large) - ONE);
    let mut power = ONE / large;
    for (k, &coefficient) in (1..).zip(STIRLING.iter()) {
        total = total + coefficient * power * expm1(growth * wide(f64::from(1 - 2 * k)));
        power = power / (large * large);
    }
    (zero..STIRLING_FROM).fold(total, |total, k| total - log1p(offset / wide(k.into())))
}

pub(crate) fn lgamma(x: Wide) -> Wide {
    if !x.is_finite() {
        return x.abs();
    }
    if x == ONE || x == Wide::TWO {
        return Wide::ZERO;
    }
    if x.at_most(Wide::ZERO) {
        // Euler's reflection formula.
        return log((Wide::PI / sinpi(x)).abs()) - lgamma(ONE - x);
    }
    if let Some(zero) = near_zero_of_lgamma(x) {
        return lgamma_beside(zero, x - wide(zero.into()));
    }
    // gamma(x) is gamma(large) / product.
    let mut large = x;
    let mut product = ONE;
    while large.less(wide(STIRLING_FROM.into())) {
        product = product * large;
        large = large + ONE;
    }
    let correction = polynomial(ONE / (large * large), STIRLING.iter()) / large;
    let scale = log(Wide::PI.scale(1).sqrt() / product);
    (large - Wide::HALF) * log(large) - large + scale + correction
}

pub(crate) fn tgamma(x: Wide) -> Wide {
    match x {
        _ if x.is_zero() => ONE / x,
        _ if !x.is_negative() && x.is_integer() => snap(exp(lgamma(x))),
        _ if !x.is_negative() => exp(lgamma(x)),
        _ if x.is_integer() || !x.is_finite() => Wide::NAN,
        _ => exp(lgamma(x)).with_sign(sinpi(x).is_negative()),
    }
}
