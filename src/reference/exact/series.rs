//! Elementary functions in 128 bits.
//!
//! Each series is cut off below `w = 2^-127` of its result, and Horner's rule adds only a few `w`,
//! since its terms shrink fast. So a function is good to about 120 bits, with three exceptions: the
//! exponential of a large number, the sine of one that is very near a multiple of π/2, and what
//! [`snap`] moves.

use super::reduction::{MAX_EXPONENT, quadrant};
use crate::value::{Rounding, Wide};
use ethnum::U256;
use std::sync::LazyLock;

const ONE: Wide = Wide::ONE;
const TERMS: usize = 36;
/// A term that is so many binades below the first cannot change a sum.
pub(super) const NEGLIGIBLE_BITS: i64 = 130;
/// How near a result must be to a short number for [`snap`]. The functions that use it err by less
/// wherever the true result is short and within the range of a double.
const SNAP_BITS: i64 = 108;
/// From here on, an exponential is beyond the exponents of a [`Wide`] or close to it.
const LARGEST_EXP_ARGUMENT: f64 = 1e7;

pub(crate) fn wide(x: f64) -> Wide {
    x.into()
}

static INVERSE_FACTORIALS: LazyLock<Vec<Wide>> = LazyLock::new(|| {
    let mut factorial = ONE;
    let mut inverses = vec![ONE];
    for n in 1..TERMS {
        factorial = factorial * wide(n as f64);
        inverses.push(ONE / factorial);
    }
    inverses
});

static INVERSE_ODDS: LazyLock<Vec<Wide>> =
    LazyLock::new(|| (0..TERMS).map(|n| ONE / wide((2 * n + 1) as f64)).collect());

static LN_10: LazyLock<Wide> = LazyLock::new(|| log(wide(10.0)));

/// Horner's rule, without the terms that a small `x` makes too small to matter.
pub(crate) fn polynomial<'a>(
    x: Wide,
    coefficients: impl DoubleEndedIterator<Item = &'a Wide> + ExactSizeIterator,
) -> Wide {
    let bits_per_term =
        if x.is_zero() { NEGLIGIBLE_BITS } else { (-x.exponent() - 1).max(1).into() };
    let terms = (NEGLIGIBLE_BITS / bits_per_term + 2) as usize;
    coefficients.take(terms).rev().fold(Wide::ZERO, |sum, &coefficient| sum * x + coefficient)
}

/// Makes a result that is mathematically a short number, such as cbrt(27), exactly that number.
pub(crate) fn snap(x: Wide) -> Wide {
    let short = x.quantize(x.exponent() - 63, Rounding::NearestEven);
    if (x - short).abs().less(x.abs().scale(-SNAP_BITS)) { short } else { x }
}

/// For `|x| <= 0.35`, where it leaves out `x^28 / 29! < 2^-145` of the result.
fn expm1_near_zero(x: Wide) -> Wide {
    x * polynomial(x, INVERSE_FACTORIALS[1..29].iter())
}

/// The multiple of log(2) that is taken out is off by `2 w |x|`, and so is the result, relatively.
pub(crate) fn exp(x: Wide) -> Wide {
    if !x.is_finite() {
        return if x.less(Wide::ZERO) { Wide::ZERO } else { x };
    }
    if wide(LARGEST_EXP_ARGUMENT).less(x.abs()) {
        return if x.is_negative() { Wide::TINY } else { Wide::HUGE };
    }
    let power = (x.to_f64() * std::f64::consts::LOG2_E).round();
    (ONE + expm1_near_zero(x - wide(power) * Wide::LN_2)).scale(power as i64)
}

pub(crate) fn exp2(x: Wide) -> Wide {
    let whole = if x.is_finite() { x.to_integral(Rounding::NearestEven) } else { Wide::ZERO };
    exp((x - whole) * Wide::LN_2).scale(whole.to_f64() as i64)
}

pub(crate) fn exp10(x: Wide) -> Wide {
    let power = exp(x * *LN_10);
    if x.is_integer() { snap(power) } else { power }
}

pub(crate) fn expm1(x: Wide) -> Wide {
    if x.abs().less(wide(0.35)) { expm1_near_zero(x) } else { exp(x) - ONE }
}

/// `2 atanh(z)` for `|z| < 0.172`, where it leaves out `z^52 / 53 < 2^-137` of the result.
fn twice_atanh(z: Wide) -> Wide {
    (z * polynomial(z * z, INVERSE_ODDS[..26].iter())).scale(1)
}

/// The `e` and `l` with `log(x) = e log(2) + l`.
fn log_parts(x: Wide) -> (Wide, Wide) {
    match x {
        _ if x.is_zero() => (Wide::ZERO, -Wide::INFINITY),
        _ if x.is_negative() => (Wide::ZERO, Wide::NAN),
        _ if !x.is_finite() => (Wide::ZERO, x),
        _ => {
            let exponent = (x * wide(std::f64::consts::SQRT_2)).exponent();
            let near_one = x.scale(-i64::from(exponent));
            (wide(exponent.into()), twice_atanh((near_one - ONE) / (near_one + ONE)))
        }
    }
}

pub(crate) fn log(x: Wide) -> Wide {
    let (exponent, rest) = log_parts(x);
    exponent * Wide::LN_2 + rest
}

pub(crate) fn log2(x: Wide) -> Wide {
    let (exponent, rest) = log_parts(x);
    exponent + rest / Wide::LN_2
}

pub(crate) fn log10(x: Wide) -> Wide {
    snap(log(x) / *LN_10)
}

pub(crate) fn log1p(x: Wide) -> Wide {
    if x.abs().less(wide(0.29)) { twice_atanh(x / (Wide::TWO + x)) } else { log(ONE + x) }
}

pub(crate) fn pow(x: Wide, y: Wide) -> Wide {
    if y.is_zero() || x == ONE || (x == -ONE && y.is_infinite()) {
        return ONE;
    }
    if x.less(Wide::ZERO) && x.is_finite() && y.is_finite() && !y.is_integer() {
        return Wide::NAN;
    }
    snap(exp2(y * log2(x.abs()))).with_sign(x.is_negative() && y.is_odd_integer())
}

/// The `n`-th root of `|x|`.
pub(crate) fn root(x: Wide, n: Wide) -> Wide {
    snap(exp2(log2(x.abs()) / n))
}

/// `sin(k π/2 + r)` for `|r| <= π/4`, where it leaves out at most `r^32 / 32! < 2^-128`.
fn sine_in_quadrant(k: u32, r: Wide) -> Wide {
    let even_terms =
        |first: usize| polynomial(-(r * r), INVERSE_FACTORIALS[first..32].iter().step_by(2));
    let value = if k & 1 == 0 { r * even_terms(1) } else { even_terms(0) };
    if k & 2 == 0 { value } else { -value }
}

/// The value at `x` of an odd function, from its value at `|x|`.
fn odd_like(x: Wide, of_magnitude: Wide) -> Wide {
    if x.is_negative() { -of_magnitude } else { of_magnitude }
}

/// The sine of `|x|` plus so many quarter turns.
fn shifted_sine(x: Wide, quarters: u32) -> Wide {
    if !x.is_finite() || x.exponent() > MAX_EXPONENT {
        return Wide::NAN;
    }
    let (k, r) = quadrant(x.abs());
    sine_in_quadrant(k + quarters, r)
}

/// The same for `π |x|`; a zero is positive.
fn shifted_sine_pi(x: Wide, quarters: u32) -> Wide {
    let turn = x.abs() - x.abs().quantize(1, Rounding::Zero);
    let nearest = turn.quantize(-1, Rounding::NearestEven);
    let k = nearest.scale(1).to_f64() as u32;
    sine_in_quadrant(k + quarters, (turn - nearest) * Wide::PI) + Wide::ZERO
}

pub(crate) fn sin(x: Wide) -> Wide {
    odd_like(x, shifted_sine(x, 0))
}

pub(crate) fn cos(x: Wide) -> Wide {
    shifted_sine(x, 1)
}

pub(crate) fn sinpi(x: Wide) -> Wide {
    odd_like(x, shifted_sine_pi(x, 0))
}

pub(crate) fn cospi(x: Wide) -> Wide {
    shifted_sine_pi(x, 1)
}

/// Halving the angle twice brings its tangent below 0.2, where the series leaves out
/// `z^58 / 59 < 2^-140` of the result.
fn atan_up_to_one(x: Wide) -> Wide {
    let series = |z: Wide| z * polynomial(-(z * z), INVERSE_ODDS[..29].iter());
    let halved = |t: Wide| t / (ONE + (ONE + t * t).sqrt());
    if x.less(wide(0.19)) { series(x) } else { series(halved(halved(x))).scale(2) }
}

/// atan2 in a unit of angle with `half_turn` for π, exact on the axes and diagonals.
pub(crate) fn angle(y: Wide, x: Wide, half_turn: Wide) -> Wide {
    if x.is_nan() || y.is_nan() {
        return Wide::NAN;
    }
    let rise = y.abs();
    let run = x.abs();
    let acute = |ratio| {
        let radians = atan_up_to_one(ratio);
        if half_turn == ONE { radians / Wide::PI } else { radians }
    };
    let in_first_quadrant = match rise {
        _ if rise.is_zero() => Wide::ZERO,
        _ if rise == run => half_turn.scale(-2),
        _ if rise.less(run) => acute(rise / run),
        _ => half_turn.scale(-1) - acute(run / rise),
    };
    odd_like(y, if x.is_negative() { half_turn - in_first_quadrant } else { in_first_quadrant })
}

/// sqrt(1 - x²) without cancellation.
pub(crate) fn cosine_of(x: Wide) -> Wide {
    ((ONE - x) * (ONE + x)).sqrt()
}

pub(crate) fn sinh(x: Wide) -> Wide {
    let grown = expm1(x.abs());
    odd_like(x, if x.is_finite() { (grown + grown / (grown + ONE)).scale(-1) } else { x.abs() })
}

pub(crate) fn cosh(x: Wide) -> Wide {
    let grown = exp(x.abs());
    (grown + ONE / grown).scale(-1)
}

pub(crate) fn tanh(x: Wide) -> Wide {
    let shrunk = expm1(-x.abs().scale(1));
    odd_like(x, -shrunk / (shrunk + Wide::TWO))
}

pub(crate) fn asinh(x: Wide) -> Wide {
    if !x.is_finite() {
        return x;
    }
    odd_like(x, log1p(x.abs() + x * x / (ONE + (ONE + x * x).sqrt())))
}

pub(crate) fn acosh(x: Wide) -> Wide {
    if x.less(ONE) { Wide::NAN } else { log1p(x - ONE + ((x - ONE) * (x + ONE)).sqrt()) }
}

pub(crate) fn atanh(x: Wide) -> Wide {
    odd_like(x, log1p(x.abs().scale(1) / (ONE - x.abs())).scale(-1))
}

pub(crate) fn hypot(x: Wide, y: Wide) -> Wide {
    if x.is_infinite() || y.is_infinite() { Wide::INFINITY } else { (x * x + y * y).sqrt() }
}

pub(crate) fn fmod(x: Wide, y: Wide) -> Wide {
    if !x.is_finite() || y.is_nan() || y.is_zero() {
        return Wide::NAN;
    }
    if x.abs().less(y.abs()) {
        return x;
    }
    // Long division, 128 bits at a time, is exact.
    let (dividend, x_scale) = x.parts();
    let (divisor, y_scale) = y.parts();
    let divisor = U256::from(divisor);
    let mut shift = x_scale - y_scale;
    let mut rest = U256::from(dividend) % divisor;
    while shift > 0 && rest != 0 {
        rest = (rest << shift.min(128) as u32) % divisor;
        shift -= 128;
    }
    Wide::from_parts(x.is_negative(), rest, y_scale)
}

pub(crate) fn remainder(x: Wide, y: Wide) -> Wide {
    let step = y.abs();
    // Taking out an even multiple first tells which way a tie goes.
    let mut rest = fmod(x.abs(), y.scale(1));
    if step.scale(-1).less(rest) {
        rest = rest - step;
        if step.scale(-1).at_most(rest) {
            rest = rest - step;
        }
    }
    odd_like(x, rest)
}
