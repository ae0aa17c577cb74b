//! The primitives behind `random` and `normal`.
//!
//! Each is a pure function of some random bits. A real draw is defined as the double that this code
//! computes, with only operations that IEEE 754 fixes, so both paths and all hosts agree on it.

use crate::reference::function::{Call, Function, NoValue};
use crate::reference::operators::integers;
use crate::value::{Block, Integer, Number, any_lane, hash, power_of_two};
use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

const NO_SEED: NoValue = "draws a random number outside a run";
const BAD_ENDS: NoValue = "calls `random` with ends that are not finite, or with the higher first";
const TOO_MANY: NoValue = "calls `random` with more than 2^64 whole numbers to choose from";
const BAD_NORMAL: NoValue =
    "calls `normal` with a negative deviation, or with an operand that is not finite";

/// Evenly from 0 up to, but without, 1.
#[inline(always)]
fn unit(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0
}

#[inline(always)]
fn uniform(bits: u64, low: f64, high: f64) -> f64 {
    let share = unit(bits);
    (share * high + (1.0 - share) * low).max(low).min(high)
}

/// The logarithm of a positive normal number, to about 12 digits, by the series of `2·atanh`.
#[inline(always)]
fn logarithm(x: f64) -> f64 {
    let exponent = ((x * SQRT_2).to_bits() >> 52) as i32 - 1023;
    let near_one = x * f64::from_bits(((1023 - exponent) as u64) << 52);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let mut series = 0.0;
    for odd in [13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (ratio * ratio) + 1.0 / odd;
    }
    f64::from(exponent) * LN_2 + 2.0 * ratio * series
}

/// The sine of an angle within a quarter turn of zero, to about 11 digits.
#[inline(always)]
fn sine(angle: f64) -> f64 {
    let mut series = 1.0;
    for even in [14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        series = 1.0 - series * (angle * angle) * (1.0 / (even * (even + 1.0)));
    }
    angle * series
}

/// The transform of Box and Muller. Half a turn of angles gives every sine once.
#[inline(always)]
fn normal(bits: u64, mean: f64, deviation: f64) -> f64 {
    let radius = (-2.0 * logarithm(1.0 - unit(bits))).sqrt();
    let angle = (2.0 * unit(hash(bits, 1)) - 1.0 + power_of_two(-52)) * FRAC_PI_2;
    mean + deviation * (radius * sine(angle))
}

/// A number from 0 to `span`.
#[inline(always)]
fn step_within(bits: u64, span: u64) -> u64 {
    ((u128::from(bits) * (u128::from(span) + 1)) >> 64) as u64
}

fn whole(operands: &[Number]) -> Result<Number, NoValue> {
    let [bits, low, high] = [0, 1, 2].map(|position| operands[position].to_integer());
    if high < low {
        return Err(BAD_ENDS);
    }
    let span = high.checked_sub(low).filter(|&span| span <= Integer::from(u64::MAX));
    let step = step_within(bits.as_u64(), span.ok_or(TOO_MANY)?.as_u64());
    Ok(Number::Int(low + Integer::from(step)))
}

fn whole_block(call: &Call, out: &mut Block) -> bool {
    let [bits, low, high] = [0, 1, 2].map(|position| &call.args[position].int);
    let count = call.count;
    !any_lane!(lane => {
        let step = step_within(bits[lane] as u64, high[lane].wrapping_sub(low[lane]) as u64);
        out.int[lane] = low[lane].wrapping_add(step as i64);
        (high[lane] < low[lane]) & (lane < count)
    })
}

/// A primitive of random bits and two doubles, which has no value unless those are finite and `valid`.
fn real_draw(
    signature: &'static str,
    fault: NoValue,
    valid: impl Fn(f64, f64) -> bool + Copy + Send + Sync + 'static,
    draw: impl Fn(u64, f64, f64) -> f64 + Copy + Send + Sync + 'static,
) -> Function {
    let has_value = move |a: f64, b: f64| a.is_finite() & b.is_finite() & valid(a, b);
    let exact = move |operands: &[Number]| {
        let [a, b] = [1, 2].map(|position| operands[position].to_wide().to_f64());
        let bits = operands[0].to_integer().as_u64();
        if has_value(a, b) { Ok(Number::real(draw(bits, a, b))) } else { Err(fault) }
    };
    Function::primitive(signature, "", exact).fast(move |call, out| {
        let [bits, a, b] = [0, 1, 2].map(|position| call.args[position]);
        let count = call.count;
        out.fill_exact(
            #[inline(always)]
            |lane| draw(bits.int[lane] as u64, a.mid[lane], b.mid[lane]),
        );
        !any_lane!(lane => {
            let is_exact = a.ball(lane).is_exact() & b.ball(lane).is_exact();
            !(is_exact & has_value(a.mid[lane], b.mid[lane])) & (lane < count)
        })
    })
}

pub(crate) fn all() -> Vec<Function> {
    vec![
        // Until a graph is seeded, a number that is too large for a key stands in for the seed.
        Function::integer("int #random_bits(int key, int position)", "", |key, position| {
            let key = i64::try_from(key).map_err(|_| NO_SEED)?;
            Ok(Integer::from(hash(key as u64, position.as_u64()) as i64))
        })
        .fast(integers!(|key, position| (hash(key as u64, position as u64) as i64, false))),
        Function::primitive("int #whole(int bits, int low, int high)", "", whole).fast(whole_block),
        real_draw("real #uniform(int bits, real low, real high)", BAD_ENDS, |a, b| a <= b, uniform),
        real_draw(
            "real #normal(int bits, real mean, real deviation)",
            BAD_NORMAL,
            |_, deviation| deviation >= 0.0,
            normal,
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_the_library() {
        for n in 0..1000 {
            let x = (1.0 - unit(hash(1, n))) * power_of_two(-(n as i32 % 53));
            assert!((logarithm(x) - x.ln()).abs() < 1e-11, "{x}");
            let angle = uniform(hash(2, n), -FRAC_PI_2, FRAC_PI_2);
            assert!((sine(angle) - angle.sin()).abs() < 1e-10, "{angle}");
        }
        assert_eq!(logarithm(1.0), 0.0);
    }

    #[test]
    fn normal_draws_have_the_moments_of_their_distribution() {
        let draws: Vec<f64> = (0..100_000).map(|n| normal(hash(3, n), 0.0, 1.0)).collect();
        for (power, wanted, within) in [(1, 0.0, 0.02), (2, 1.0, 0.03), (4, 3.0, 0.2)] {
            let moment = draws.iter().map(|x| x.powi(power)).sum::<f64>() / 1e5;
            assert!((moment - wanted).abs() < within, "{power}: {moment}");
        }
    }
}
