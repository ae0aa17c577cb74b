//! The values of each type at which implementations go wrong, the likeliest first.

use crate::value::{Format, Scalar, power_of_two};
use indexmap::IndexSet;
use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, LOG10_2, SQRT_2};
use std::sync::OnceLock;

/// So many values lead each list; with three arguments, every combination of them visits every lane.
pub(super) const CORE: usize = 16;

pub(super) struct HardValues {
    pub bits: Vec<u64>,
    /// How many come before the long tail of multiples of π/2 and binades.
    pub landmarks: usize,
}

/// The bit patterns up to `reach` steps either side, within the type.
pub(super) fn neighbours(scalar: Scalar, bits: u64, reach: i64) -> impl Iterator<Item = u64> {
    let steps = (1..=reach).flat_map(|step| [-step, step]);
    let near = steps.filter_map(move |step| {
        scalar.rank(bits).checked_add_signed(step).filter(|&rank| rank <= scalar.mask())
    });
    near.map(move |rank| scalar.unrank(rank))
        .filter(move |&bits| scalar.format().is_none_or(|f| !f.decode(bits).is_nan()))
}

/// Adds each magnitude with both signs, and after all of those their next neighbours.
fn add_with_neighbours(
    values: &mut IndexSet<u64>,
    scalar: Scalar,
    format: Format,
    magnitudes: &[f64],
) {
    let signed: Vec<u64> =
        magnitudes.iter().flat_map(|&x| [x, -x]).map(|x| format.nearest_bits(x)).collect();
    values.extend(&signed);
    values.extend(signed.into_iter().flat_map(|bits| neighbours(scalar, bits, 1)));
}

#[rustfmt::skip]
fn likeliest_floats(format: Format) -> [f64; 34] {
    let max = format.max();
    let tiny = format.min_subnormal();
    let normal = format.min_normal();
    let epsilon = format.epsilon();
    [
        0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0, -1.0, tiny,
        max, -max, -tiny, normal, 1.0 + epsilon, 0.5, normal - tiny, 2.0,
        -normal, 1.0 - epsilon / 2.0, -0.5, -2.0, 3.0, -3.0, 1.5, -f64::NAN, -1.0 - epsilon, 2.5, -1.5,
        1.0 / epsilon, -1.0 / epsilon, 1.0 / epsilon + 1.0, 2.0 / epsilon, max / 2.0, tiny - normal, 0.1,
    ]
}

/// The magnitudes at which some function changes its method, overflows or ties.
#[rustfmt::skip]
fn float_landmarks(format: Format) -> Vec<f64> {
    let max = format.max();
    let tiny = format.min_subnormal();
    let normal = format.min_normal();
    let epsilon = format.epsilon();
    let mut landmarks = vec![
        1.0, 0.5, 2.0, 1.5, 2.5, 3.5, 0.25, 0.75, 4.0, 10.0,
        E, SQRT_2, SQRT_2 / 2.0, FRAC_PI_4, FRAC_PI_2, 2.0 * FRAC_PI_2,
        max, normal, tiny, epsilon, epsilon / 2.0, 0.5 / epsilon, 1.0 / epsilon, 2.0 / epsilon,
        max.sqrt(), normal.sqrt(), tiny.sqrt(), epsilon.sqrt(), 1.0 / max, 1.0 / normal,
    ];
    // Where exp, exp2, exp10 and cosh overflow, turn subnormal and vanish.
    let top = format.max_exponent + 1;
    let least = format.subnormal_exponent();
    let exponents = [top, top + 1, format.min_exponent(), least, least - 1, format.precision];
    for exponent in exponents.map(f64::from) {
        landmarks.extend([exponent, exponent * LN_2, exponent * LOG10_2]);
    }
    // Where conversions overflow, underflow or tie.
    for limit in [7, 8, 15, 16, 31, 32, 63, 64].map(power_of_two) {
        landmarks.extend([limit, limit - 0.5, limit - 1.0, limit + 0.5]);
    }
    for narrow in [Format::HALF, Format::FLOAT] {
        if narrow.precision < format.precision {
            let max = narrow.max();
            let tiny = narrow.min_subnormal();
            landmarks.extend([
                max, max + narrow.ulp(max) / 2.0,
                narrow.min_normal(), narrow.min_normal() - tiny / 2.0,
                tiny, tiny / 2.0, tiny * 1.5,
                1.0 + narrow.epsilon() / 2.0, 1.0 + narrow.epsilon() * 1.5,
            ]);
        }
    }
    landmarks
}

/// The magnitudes at which a periodic function's argument is hard to reduce.
fn hard_angles(format: Format) -> Vec<f64> {
    let small = (1..=48).map(|k| f64::from(k) * FRAC_PI_4);
    let huge =
        (6..=format.max_exponent.min(200)).map(|exponent| power_of_two(exponent) * FRAC_PI_2);
    // The float and the double that are closest of all to a multiple of π/2.
    let closest = [16367173.0 * power_of_two(72), 6381956970095103.0 * power_of_two(797)];
    small.chain(huge).chain(closest).collect()
}

fn floats(scalar: Scalar, format: Format) -> HardValues {
    let mut values = IndexSet::from(likeliest_floats(format).map(|x| format.nearest_bits(x)));
    add_with_neighbours(&mut values, scalar, format, &float_landmarks(format));
    let landmarks = values.len();
    add_with_neighbours(&mut values, scalar, format, &hard_angles(format));
    let binades: Vec<f64> =
        (format.subnormal_exponent()..=format.max_exponent).map(power_of_two).collect();
    add_with_neighbours(&mut values, scalar, format, &binades);
    HardValues { bits: values.into_iter().collect(), landmarks }
}

fn integers(scalar: Scalar) -> HardValues {
    let (least, greatest) = scalar.integer_range();
    let bits = i128::from(scalar.bits());
    let half = 1i128 << (scalar.bits() / 2);
    #[rustfmt::skip]
    let likeliest = [
        0, 1, -1, greatest, least, 2, -2, greatest - 1, least + 1, greatest / 2, greatest / 2 + 1,
        bits, bits - 1, half, half - 1, 3, -3, 0x5555_5555_5555_5555, 0xaaaa_aaaa_aaaa_aaaa, bits + 1, -half, 10,
    ];
    let powers: Vec<i128> = (2..scalar.bits()).map(|exponent| 1 << exponent).collect();
    // The greatest half, and where a half overflows.
    let mut landmarks = [&powers[..], &[65504, 65520]].concat();
    // Halfway between two halves, floats or doubles.
    for power in powers {
        for format in [Format::HALF, Format::FLOAT, Format::DOUBLE] {
            let half_ulp = power >> format.precision;
            landmarks.extend([power + half_ulp, power + 3 * half_ulp]);
        }
    }
    let around = landmarks.into_iter().flat_map(|n| [n, n - 1, n + 1, -n, -n - 1, 1 - n]);
    let values: IndexSet<u64> =
        likeliest.into_iter().chain(around).map(|n| n as u64 & scalar.mask()).collect();
    HardValues { landmarks: values.len(), bits: values.into_iter().collect() }
}

pub(super) fn of(scalar: Scalar) -> &'static HardValues {
    static VALUES: [OnceLock<HardValues>; 11] = [const { OnceLock::new() }; 11];
    VALUES[scalar as usize].get_or_init(|| {
        scalar.format().map_or_else(|| integers(scalar), |format| floats(scalar, format))
    })
}
