//! Elementary functions without branches, which vectorize. They serve half and float results.
//!
//! Each is within [`RELATIVE_ERROR`] for every finite nonzero `f64`, apart from underflow.

use crate::value::power_of_two;
use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, PI, SQRT_2};

pub(crate) const RELATIVE_ERROR: f64 = power_of_two(-36);
/// What the `f64` constants leave out.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;
/// Adding this leaves an integer in the low bits.
const MAGIC: f64 = 6755399441055744.0;

/// 1/first!, 1/(first + step)!, and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut table, mut n, mut factorial) = ([0.0; N], 0, 1.0);
    while n <= first + step * (N - 1) {
        if n >= first && (n - first).is_multiple_of(step) {
            table[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
        factorial *= n as f64;
    }
    table
}

const fn inverse_odds<const N: usize>() -> [f64; N] {
    let (mut table, mut n) = ([0.0; N], 0);
    while n < N {
        table[n] = 1.0 / (2 * n + 1) as f64;
        n += 1;
    }
    table
}

#[inline(always)]
pub(crate) fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for n in 1..N {
        sum = sum.mul_add(x, coefficients[N - 1 - n]);
    }
    sum
}

#[inline(always)]
pub(crate) fn two_to(integral: f64) -> f64 {
    f64::from_bits((integral + (MAGIC + 1023.0)).to_bits() << 52)
}

#[inline(always)]
fn expm1_near_zero(x: f64) -> f64 {
    x * polynomial(x, const { inverse_factorials::<11>(1, 1) })
}

/// `2^power × e^rest`. Underflow gives zero at once, as subnormal products are slow.
#[inline(always)]
fn scaled_exp(power: f64, rest: f64) -> f64 {
    let bounded = power.clamp(-1020.0, 1030.0);
    let half = (bounded * 0.5).floor();
    let value = (1.0 + expm1_near_zero(rest)) * two_to(half) * two_to(bounded - half);
    if power < -1020.0 { 0.0 } else { value }
}

#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let x = x.clamp(-800.0, 800.0);
    let power = (x * LOG2_E).round_ties_even();
    (power, power.mul_add(-LN_2_REST, power.mul_add(-LN_2, x)))
}

#[inline(always)]
pub(crate) fn exp(x: f64) -> f64 {
    let (power, rest) = exp_parts(x);
    scaled_exp(power, rest)
}

#[inline(always)]
pub(crate) fn exp2(x: f64) -> f64 {
    let x = x.clamp(-1200.0, 1200.0);
    scaled_exp(x.round_ties_even(), (x - x.round_ties_even()) * LN_2)
}

#[inline(always)]
pub(crate) fn exp10(x: f64) -> f64 {
    let x = x.clamp(-400.0, 400.0);
    let power = (x * LOG2_10).round_ties_even();
    scaled_exp(power, power.mul_add(-LOG10_2_REST, power.mul_add(-LOG10_2, x)) * LN_10)
}

#[inline(always)]
pub(crate) fn expm1(x: f64) -> f64 {
    let (power, rest) = exp_parts(x);
    if power == 0.0 { expm1_near_zero(rest) } else { scaled_exp(power, rest) - 1.0 }
}

#[inline(always)]
pub(crate) fn cosh(x: f64) -> f64 {
    let (power, rest) = exp_parts(x.abs());
    let half = scaled_exp(power - 1.0, rest);
    half + 0.25 / half
}

#[inline(always)]
pub(crate) fn sinh(x: f64) -> f64 {
    let (power, rest) = exp_parts(x.abs());
    let half = scaled_exp(power - 1.0, rest);
    let near_zero = x * polynomial(x * x, const { inverse_factorials::<6>(1, 2) });
    if power == 0.0 { near_zero } else { (half - 0.25 / half).copysign(x) }
}

#[inline(always)]
pub(crate) fn tanh(x: f64) -> f64 {
    let shrunk = expm1(-2.0 * x.abs());
    (shrunk / (shrunk + 2.0)).copysign(x)
}

#[inline(always)]
pub(crate) fn log(x: f64) -> f64 {
    let tiny = x < f64::MIN_POSITIVE;
    let bits = (x * if tiny { power_of_two(64) } else { 1.0 }).to_bits();
    let biased = bits.wrapping_add(1f64.to_bits() - (SQRT_2 / 2.0).to_bits()) >> 52;
    let near_one = f64::from_bits(bits.wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let exponent =
        f64::from_bits(MAGIC.to_bits() + biased) - MAGIC - if tiny { 1087.0 } else { 1023.0 };
    let z = (near_one - 1.0) / (near_one + 1.0);
    let value = exponent.mul_add(LN_2, 2.0 * z * polynomial(z * z, const { inverse_odds::<10>() }));
    let special = if x == 0.0 { f64::NEG_INFINITY } else { x.sqrt() };
    if (x > 0.0) & x.is_finite() { value } else { special }
}

#[inline(always)]
pub(crate) fn log1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    log(sum) + if sum.is_normal() { (x - (sum - 1.0)) / sum } else { 0.0 }
}

/// log(1 + near), or log(2 x) where x is so large that the two agree and `near` may overflow.
#[inline(always)]
fn inverse_hyperbolic(x: f64, near: f64) -> f64 {
    let large = x > 1e9;
    log1p(if large { x - 1.0 } else { near }) + if large { LN_2 } else { 0.0 }
}

#[inline(always)]
pub(crate) fn asinh(x: f64) -> f64 {
    inverse_hyperbolic(x.abs(), x.abs() + x * x / (1.0 + x.mul_add(x, 1.0).sqrt())).copysign(x)
}

#[inline(always)]
pub(crate) fn acosh(x: f64) -> f64 {
    inverse_hyperbolic(x, x - 1.0 + (x - 1.0).sqrt() * (x + 1.0).sqrt())
}

#[inline(always)]
pub(crate) fn atanh(x: f64) -> f64 {
    let value = 0.5 * log1p(2.0 * x.abs() / (1.0 - x.abs())).copysign(x);
    if x.abs() > 1.0 { f64::NAN } else { value }
}

#[inline(always)]
pub(crate) fn pow(x: f64, y: f64) -> f64 {
    let magnitude = exp(y * log(x.abs()));
    let odd = (y * 0.5).trunc() != y * 0.5;
    let of_negative = if y.trunc() != y {
        f64::NAN
    } else if odd {
        -magnitude
    } else {
        magnitude
    };
    if x < 0.0 { of_negative } else { magnitude }
}

#[inline(always)]
pub(crate) fn root(x: f64, n: f64) -> f64 {
    exp(log(x.abs()) / n)
}

#[inline(always)]
pub(crate) fn hypot(x: f64, y: f64) -> f64 {
    let (large, small) = (x.abs().max(y.abs()), x.abs().min(y.abs()));
    large * (small / large).mul_add(small / large, 1.0).sqrt()
}

#[inline(always)]
pub(crate) fn atan2(y: f64, x: f64) -> f64 {
    let steep = y.abs() > x.abs();
    let ratio = if steep { x / y } else { y / x }.abs();
    let shifted = ratio > SQRT_2 - 1.0;
    let z = if shifted { (ratio - 1.0) / (ratio + 1.0) } else { ratio };
    let acute = z * polynomial(-z * z, const { inverse_odds::<15>() });
    let acute = if shifted { acute + FRAC_PI_4 } else { acute };
    let in_first_quadrant = if steep { FRAC_PI_2 - acute } else { acute };
    (if x < 0.0 { PI - in_first_quadrant } else { in_first_quadrant }).copysign(y)
}

#[inline(always)]
pub(crate) fn cosine_of(x: f64) -> f64 {
    ((1.0 - x) * (1.0 + x)).sqrt()
}

/// An angle as whole quarter turns and the radians that are left.
#[derive(Clone, Copy)]
pub(crate) struct Angle {
    quarters: u64,
    rest: f64,
    negative: bool,
}

impl Angle {
    /// `turns` is the row of `TURNS_BY_EXPONENT` for `x`.
    #[inline(always)]
    pub(crate) fn from_radians(x: f64, turns: [f64; 3]) -> Angle {
        let significand = f64::from_bits(x.to_bits() & ((1 << 52) - 1) | 1075 << 52);
        let product =
            |piece: f64| (significand * piece, significand.mul_add(piece, -(significand * piece)));
        let ((first, first_error), (second, second_error)) = (product(turns[0]), product(turns[1]));
        let coarse = (first * 0.25).round_ties_even().mul_add(-4.0, first);
        let quarters = (coarse + first_error + second).round_ties_even();
        let fine = significand.mul_add(turns[2], second_error);
        let rest = (coarse - quarters + first_error + second + fine) * FRAC_PI_2;
        let small = x.abs() < 0.5;
        Angle {
            quarters: if small { 0 } else { (quarters + MAGIC).to_bits() },
            rest: if small { x.abs() } else { rest },
            negative: x < 0.0,
        }
    }

    #[inline(always)]
    pub(crate) fn from_half_turns(x: f64) -> Angle {
        let turn = (x.abs() * 0.5).floor().mul_add(-2.0, x.abs());
        let quarters = (2.0 * turn).round_ties_even();
        let rest = quarters.mul_add(-0.5, turn) * PI;
        Angle { quarters: (quarters + MAGIC).to_bits(), rest, negative: x < 0.0 }
    }

    /// The sine of the magnitude plus so many quarter turns; a zero is positive.
    #[inline(always)]
    fn shifted_sine(self, quarters: u64) -> f64 {
        let (quarters, square) = (self.quarters + quarters, -self.rest * self.rest);
        let sine = self.rest * polynomial(square, const { inverse_factorials::<7>(1, 2) });
        let cosine = polynomial(square, const { inverse_factorials::<7>(0, 2) });
        let value = if quarters & 1 == 0 { sine } else { cosine };
        (if quarters & 2 == 0 { value } else { -value }) + 0.0
    }

    #[inline(always)]
    pub(crate) fn sin(self) -> f64 {
        if self.negative { -self.shifted_sine(0) } else { self.shifted_sine(0) }
    }

    #[inline(always)]
    pub(crate) fn cos(self) -> f64 {
        self.shifted_sine(1)
    }

    #[inline(always)]
    pub(crate) fn tan(self) -> f64 {
        self.sin() / self.cos()
    }
}
