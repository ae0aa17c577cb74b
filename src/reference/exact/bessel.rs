//! The Bessel functions of orders 0 and 1 in 128 bits: J of the first kind, Y of the second, and
//! the modified I. Near the zeros of J and Y they have fewer bits than other references have.

use super::series::{NEGLIGIBLE_BITS, cos, exp, log, sin, wide};
use crate::value::Wide;

const ONE: Wide = Wide::ONE;
/// Where the power series of J and Y has lost as many bits as the asymptotic one lacks.
const SERIES_LIMIT: f64 = 30.0;
/// The power series of I does not cancel, so it serves until the asymptotic one has all 128 bits.
const MODIFIED_SERIES_LIMIT: f64 = 2.0 * SERIES_LIMIT;
/// At [`SERIES_LIMIT`], the terms of the asymptotic series start to grow again after so many.
const ASYMPTOTIC_TERMS: usize = 2 * SERIES_LIMIT as usize;

/// The error of J and Y, relative to the height `1 / sqrt(x)` of their waves.
///
/// It is greatest at [`SERIES_LIMIT`]. There the least term of the asymptotic series is 2^-90. The
/// terms of the power series reach 2^37, so each of its roundings costs up to 2^-90, or 2^-87.5 of
/// the height. This allows for about 180 of them in one direction. A strict count does not come
/// out below that, so the bound rests on tests against MPFR.
const WAVE_ERROR_BITS: i64 = 80;

/// Euler's constant, as a sum.
const EULER: [f64; 3] = [0.5772156649015329, -4.942915152430645e-18, -2.322111740706957e-34];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Zero,
    One,
}

impl Order {
    fn number(self) -> f64 {
        match self {
            Order::Zero => 0.0,
            Order::One => 1.0,
        }
    }

    /// The value of J or I at `x`, from that at `|x|`. Those of order 1 are odd.
    fn with_parity(self, x: Wide, of_magnitude: Wide) -> Wide {
        if self == Order::One && x.is_negative() { -of_magnitude } else { of_magnitude }
    }
}

struct PowerSeries {
    /// J or I.
    plain: Wide,
    /// The same terms, each times the sum of two harmonic numbers, as Y needs them.
    weighted: Wide,
}

/// The series in powers of `square / 4`, where `square` is `-x²` for J and `x²` for I.
fn power_series(order: Order, x: Wide, square: Wide) -> PowerSeries {
    let n = order.number();
    let ratio = square.scale(-2);
    let mut term = if order == Order::Zero { ONE } else { x.scale(-1) };
    let mut weight = wide(n);
    let mut sums = PowerSeries { plain: term, weighted: term * weight };
    let negligible = term.abs().scale(-NEGLIGIBLE_BITS);
    let mut k = 0.0;
    while negligible.less(term.abs()) {
        k += 1.0;
        term = term * ratio / wide(k * (k + n));
        weight = weight + wide(2.0 * k + n) / wide(k * (k + n));
        sums.plain = sums.plain + term;
        sums.weighted = sums.weighted + term * weight;
    }
    sums
}

/// The terms of Hankel's expansion, added up by their position modulo 4.
fn asymptotic_series(order: Order, x: Wide) -> [Wide; 4] {
    let mut sums = [ONE, Wide::ZERO, Wide::ZERO, Wide::ZERO];
    let mut term = ONE;
    for k in 1..ASYMPTOTIC_TERMS {
        let odd = (2 * k - 1) as f64;
        term = term * wide(4.0 * order.number() - odd * odd) / (wide(8.0 * k as f64) * x);
        sums[k % 4] = sums[k % 4] + term;
        if term.abs().less(ONE.scale(-NEGLIGIBLE_BITS)) {
            break;
        }
    }
    sums
}

struct Waves {
    j: Wide,
    y: Wide,
}

/// J and Y of a large positive number.
fn oscillating(order: Order, x: Wide) -> Waves {
    if x.is_infinite() {
        return Waves { j: Wide::ZERO, y: Wide::ZERO };
    }
    let sums = asymptotic_series(order, x);
    let p = sums[0] - sums[2];
    let q = sums[1] - sums[3];
    // sqrt(2) times the cosine and the sine of the phase, which is x - π/4 or x - 3π/4.
    let sine = sin(x);
    let cosine = cos(x);
    let (along, across) = match order {
        Order::Zero => (cosine + sine, sine - cosine),
        Order::One => (sine - cosine, -(sine + cosine)),
    };
    let scale = (Wide::PI * x).sqrt();
    Waves { j: (p * along - q * across) / scale, y: (p * across + q * along) / scale }
}

/// What J and Y may be off by. They cancel only where they oscillate.
pub(crate) fn absolute_error(x: Wide) -> Wide {
    if x.abs().less(Wide::HALF) { Wide::ZERO } else { ONE.scale(-WAVE_ERROR_BITS) / x.abs().sqrt() }
}

pub(crate) fn first_kind(order: Order, x: Wide) -> Wide {
    match x.abs() {
        size if size.is_nan() => x,
        size if size.is_infinite() => Wide::ZERO,
        size if size.less(wide(SERIES_LIMIT)) => power_series(order, x, -(x * x)).plain,
        size => order.with_parity(x, oscillating(order, size).j),
    }
}

pub(crate) fn second_kind(order: Order, x: Wide) -> Wide {
    if x.is_zero() {
        return -Wide::INFINITY;
    }
    if x.is_nan() || x.is_negative() {
        return Wide::NAN;
    }
    if !x.less(wide(SERIES_LIMIT)) {
        return oscillating(order, x).y;
    }
    let sums = power_series(order, x, -(x * x));
    let logarithm = EULER.into_iter().fold(log(x.scale(-1)), |sum, part| sum + wide(part));
    let pole = wide(2.0 * order.number()) / x;
    ((sums.plain * logarithm).scale(1) - sums.weighted - pole) / Wide::PI
}

pub(crate) fn modified(order: Order, x: Wide) -> Wide {
    let size = x.abs();
    if !size.is_finite() {
        return order.with_parity(x, size);
    }
    if size.less(wide(MODIFIED_SERIES_LIMIT)) {
        return power_series(order, x, x * x).plain;
    }
    let sums = asymptotic_series(order, size);
    let alternating = sums[0] - sums[1] + sums[2] - sums[3];
    order.with_parity(x, exp(size) * alternating / (Wide::PI.scale(1) * size).sqrt())
}
