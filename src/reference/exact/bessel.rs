//! The Bessel functions of orders 0 and 1 for the exact path. J and Y are good to about 2^-84
//! absolutely, which near their zeros is fewer bits than other references have.

use super::series::{cos, exp, log, sin, wide};
use crate::value::Wide;

const ONE: Wide = Wide::ONE;
/// Where the power series has lost as many bits as the asymptotic one lacks.
const SERIES_LIMIT: f64 = 30.0;
/// Euler's constant, as a sum.
const EULER: [f64; 3] = [0.5772156649015329, -4.942915152430645e-18, -2.322111740706957e-34];

/// The power series of J (`sign` -1) or I (1), and the same with Y's harmonic numbers as weights.
fn power_series(order: u8, x: Wide, sign: f64) -> [Wide; 2] {
    let (ratio, order) = ((x * x).scale(-2) * wide(sign), f64::from(order));
    let (mut term, mut weight, mut k) =
        (if order == 0.0 { ONE } else { x.scale(-1) }, wide(order), 0.0);
    let (mut sums, negligible) = ([term, term * weight], term.abs().scale(-130));
    while negligible.less(term.abs()) {
        k += 1.0;
        term = term * ratio / wide(k * (k + order));
        weight = weight + wide(2.0 * k + order) / wide(k * (k + order));
        sums = [sums[0] + term, sums[1] + term * weight];
    }
    sums
}

/// The terms of Hankel's expansion, added up by their position modulo 4.
fn asymptotic_series(order: u8, x: Wide) -> [Wide; 4] {
    let (mut sums, mut term) = ([ONE, Wide::ZERO, Wide::ZERO, Wide::ZERO], ONE);
    for k in 1..2 * SERIES_LIMIT as usize {
        let odd = (2 * k - 1) as f64;
        term = term * wide(4.0 * f64::from(order) - odd * odd) / (wide(8.0 * k as f64) * x);
        sums[k % 4] = sums[k % 4] + term;
        if term.abs().less(ONE.scale(-130)) {
            break;
        }
    }
    sums
}

/// J and Y of a large positive number.
fn oscillating(order: u8, x: Wide) -> [Wide; 2] {
    if x.is_infinite() {
        return [Wide::ZERO; 2];
    }
    let ([a, b, c, d], sine, cosine) = (asymptotic_series(order, x), sin(x), cos(x));
    let (along, across) =
        if order == 0 { (cosine + sine, sine - cosine) } else { (sine - cosine, -(sine + cosine)) };
    let (p, q, scale) = (a - c, b - d, (Wide::PI * x).sqrt());
    [(p * along - q * across) / scale, (p * across + q * along) / scale]
}

/// What J and Y may be off by. They cancel only where they oscillate, with a height of about 1 / sqrt(x).
pub(crate) fn absolute_error(x: Wide) -> Wide {
    if x.abs().less(Wide::HALF) { Wide::ZERO } else { ONE.scale(-80) / x.abs().sqrt() }
}

fn with_parity(order: u8, x: Wide, of_magnitude: Wide) -> Wide {
    if order == 1 && x.is_negative() { -of_magnitude } else { of_magnitude }
}

pub(crate) fn first_kind(order: u8, x: Wide) -> Wide {
    match x.abs() {
        size if size.is_nan() => x,
        size if size.is_infinite() => Wide::ZERO,
        size if size.less(wide(SERIES_LIMIT)) => power_series(order, x, -1.0)[0],
        size => with_parity(order, x, oscillating(order, size)[0]),
    }
}

pub(crate) fn second_kind(order: u8, x: Wide) -> Wide {
    match x {
        _ if x.is_zero() => -Wide::INFINITY,
        _ if x.is_nan() || x.is_negative() => Wide::NAN,
        _ if !x.less(wide(SERIES_LIMIT)) => oscillating(order, x)[1],
        _ => {
            let [plain, weighted] = power_series(order, x, -1.0);
            let logarithm = EULER.into_iter().fold(log(x.scale(-1)), |sum, part| sum + wide(part));
            ((plain * logarithm).scale(1) - weighted - wide(2.0 * f64::from(order)) / x) / Wide::PI
        }
    }
}

pub(crate) fn modified(order: u8, x: Wide) -> Wide {
    match x.abs() {
        size if !size.is_finite() => with_parity(order, x, size),
        size if size.less(wide(2.0 * SERIES_LIMIT)) => power_series(order, x, 1.0)[0],
        size => {
            let [a, b, c, d] = asymptotic_series(order, size);
            with_parity(order, x, exp(size) * (a - b + c - d) / (Wide::PI.scale(1) * size).sqrt())
        }
    }
}
