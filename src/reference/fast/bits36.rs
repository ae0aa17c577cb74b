//! Elementary functions that are good to 36 bits, without branches, so that they vectorize. They
//! serve half and float results, and take every finite `f64` but zero.
//!
//! Each function says what it loses, relative to its result. `u = 2^-53` is one rounding. The
//! polynomials are Taylor's, so the first term left out gives the truncation error.

use super::Lanes;
use crate::reference::exact::reduction::TURNS_BY_EXPONENT;
use crate::value::{LANES, any_lane, power_of_two};
use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LN_10, LOG2_10, LOG2_E, LOG10_2, PI, SQRT_2};

/// The bound for all of these functions. The worst is the sine of the double that is nearest to a
/// multiple of π/2, with 2^-37 (see [`Angle::from_radians`]). All others are within 2^-40.
const RELATIVE_ERROR: f64 = power_of_two(-36);
/// What underflow can cost. [`scaled_exp`] gives zero for values below 2^-1020, and the other
/// functions lose a few of the least subnormals.
const ABSOLUTE_ERROR: f64 = power_of_two(-1000);

/// What the `f64` constants leave out.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
const LOG10_2_REST: f64 = -2.803_728_127_785_170_4e-18;
/// Adding 1.5 × 2^52 to a whole number leaves that number in the low bits of the sum.
const TO_LOW_BITS: f64 = 1.5 * power_of_two(52);

/// How far the truth can be from a finite value that one of these functions gave.
#[inline(always)]
pub(super) fn radius(value: f64) -> f64 {
    value.abs() * RELATIVE_ERROR + ABSOLUTE_ERROR
}

/// 1/first!, 1/(first + step)!, and so on.
pub(super) const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut table = [0.0; N];
    let mut n = 0;
    let mut factorial = 1.0;
    while n <= first + step * (N - 1) {
        if n >= first && (n - first).is_multiple_of(step) {
            table[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
        factorial *= n as f64;
    }
    table
}

/// 1, 1/3, 1/5, and so on.
const fn inverse_odds<const N: usize>() -> [f64; N] {
    let mut table = [0.0; N];
    let mut n = 0;
    while n < N {
        table[n] = 1.0 / (2 * n + 1) as f64;
        n += 1;
    }
    table
}

/// Horner's rule, with the constant term first in `coefficients`.
#[inline(always)]
pub(crate) fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for n in 1..N {
        sum = sum.mul_add(x, coefficients[N - 1 - n]);
    }
    sum
}

/// 2 to a whole power from -1022 to 1023.
#[inline(always)]
pub(crate) fn two_to(integral: f64) -> f64 {
    f64::from_bits((integral + (TO_LOW_BITS + 1023.0)).to_bits() << 52)
}

/// For `|x| <= log(2) / 2`. It leaves out `x^12 / 12!`, which is below 2^-47. That is 2^-45 of
/// the result, and with the roundings 2^-46 of the result plus one.
#[inline(always)]
fn expm1_near_zero(x: f64) -> f64 {
    x * polynomial(x, const { inverse_factorials::<11>(1, 1) })
}

/// `2^power × e^rest`, within 2^-46. Underflow gives zero at once, as subnormal products are slow.
#[inline(always)]
fn scaled_exp(power: f64, rest: f64) -> f64 {
    let bounded = power.clamp(-1020.0, 1030.0);
    let half = (bounded * 0.5).floor();
    let value = (1.0 + expm1_near_zero(rest)) * two_to(half) * two_to(bounded - half);
    if power < -1020.0 { 0.0 } else { value }
}

/// The `(power, rest)` with `x = power log(2) + rest`. The constant is given to 106 bits, and each
/// of the two roundings is at the size of `rest`, so `rest` is off by less than `u`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let x = x.clamp(-800.0, 800.0);
    let power = (x * LOG2_E).round_ties_even();
    (power, power.mul_add(-LN_2_REST, power.mul_add(-LN_2, x)))
}

/// Within 2^-46, as are `exp2` and `exp10`, whose reductions also lose only a few `u`.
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

/// Within 2^-44: where 1 is subtracted, that magnifies the error of `exp` at most 3.5 times.
#[inline(always)]
pub(crate) fn expm1(x: f64) -> f64 {
    let (power, rest) = exp_parts(x);
    if power == 0.0 { expm1_near_zero(rest) } else { scaled_exp(power, rest) - 1.0 }
}

/// Within 2^-45. Halving comes first, since `exp(x)` overflows before `cosh(x)` does.
#[inline(always)]
pub(crate) fn cosh(x: f64) -> f64 {
    let (power, rest) = exp_parts(x.abs());
    let half = scaled_exp(power - 1.0, rest);
    half + 0.25 / half
}

/// Within 2^-44. The difference magnifies the error of `exp` at most 3 times, and the series
/// leaves out `x^12 / 13!`, which is below 2^-50.
#[inline(always)]
pub(crate) fn sinh(x: f64) -> f64 {
    let (power, rest) = exp_parts(x.abs());
    let half = scaled_exp(power - 1.0, rest);
    let near_zero = x * polynomial(x * x, const { inverse_factorials::<6>(1, 2) });
    if power == 0.0 { near_zero } else { (half - 0.25 / half).copysign(x) }
}

/// Within 2^-42: the quotient at most doubles the error of `expm1`.
#[inline(always)]
pub(crate) fn tanh(x: f64) -> f64 {
    let shrunk = expm1(-2.0 * x.abs());
    (shrunk / (shrunk + 2.0)).copysign(x)
}

/// Within `7 u`. With `x = 2^e m` and `m` from `sqrt(1/2)` to `sqrt(2)`, `log(m)` is `2 atanh(z)`
/// for `z = (m - 1) / (m + 1)`. As `|z| < 0.172`, the series leaves out `z^20 / 21 < u / 4`. Its
/// roundings cost `4.5 u`, and it is never larger than the result. The constant `log(2)` and the
/// last rounding add less than `2 u`.
#[inline(always)]
pub(crate) fn log(x: f64) -> f64 {
    let tiny = x < f64::MIN_POSITIVE;
    let bits = (x * if tiny { power_of_two(64) } else { 1.0 }).to_bits();
    let bias = if tiny { 1023.0 + 64.0 } else { 1023.0 };
    let biased = bits.wrapping_add(1f64.to_bits() - (SQRT_2 / 2.0).to_bits()) >> 52;
    let near_one = f64::from_bits(bits.wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let exponent = f64::from_bits(TO_LOW_BITS.to_bits() + biased) - TO_LOW_BITS - bias;

    let z = (near_one - 1.0) / (near_one + 1.0);
    let value = exponent.mul_add(LN_2, 2.0 * z * polynomial(z * z, const { inverse_odds::<10>() }));
    // The square root is NaN for a negative number, and leaves infinity and NaN as they are.
    let special = if x == 0.0 { f64::NEG_INFINITY } else { x.sqrt() };
    if (x > 0.0) & x.is_finite() { value } else { special }
}

/// Within 2^-48. What rounding takes from `1 + x` is put back, and the logarithm of the rounded
/// sum is at most twice the result.
#[inline(always)]
pub(crate) fn log1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    log(sum) + if sum.is_normal() { (x - (sum - 1.0)) / sum } else { 0.0 }
}

/// `log(1 + near)`, or `log(2 x)` where `near` may overflow. From 1e9 on the two differ by
/// `1 / 4x² < u`. Within 2^-47, here and for `atanh`: the argument of `log1p` is positive and has at
/// most six roundings, which `log1p` does not magnify.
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

/// Within 2^-40. The argument of `exp` is off by `8 u` of itself, and is at most 710 in size unless
/// the result overflows or underflows. That moves the result by `5680 u`, which is 2^-40.5.
#[inline(always)]
pub(crate) fn pow(x: f64, y: f64) -> f64 {
    let magnitude = exp(y * log(x.abs()));
    let is_odd = (y * 0.5).trunc() != y * 0.5;
    let signed = if is_odd { -magnitude } else { magnitude };
    let of_negative = if y.trunc() == y { signed } else { f64::NAN };
    if x < 0.0 { of_negative } else { magnitude }
}

/// The `n`-th root of `|x|`, within 2^-40 as [`pow`] is.
#[inline(always)]
pub(crate) fn root(x: f64, n: f64) -> f64 {
    exp(log(x.abs()) / n)
}

/// Within `4 u`.
#[inline(always)]
pub(crate) fn hypot(x: f64, y: f64) -> f64 {
    let large = x.abs().max(y.abs());
    let ratio = x.abs().min(y.abs()) / large;
    large * ratio.mul_add(ratio, 1.0).sqrt()
}

/// Within 2^-42. The series is taken at `|z| <= tan(π/8)`, where it leaves out `z^30 / 31 < 2^-43`
/// of `z`. Each angle that is made from it is at least as large as the one before.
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

/// `sqrt(1 - x²)` without cancellation, within `3 u`. With [`atan2`] it gives `asin` and `acos`.
#[inline(always)]
pub(crate) fn cosine_of(x: f64) -> f64 {
    ((1.0 - x) * (1.0 + x)).sqrt()
}

/// The rows of [`TURNS_BY_EXPONENT`] for a block. They are looked up ahead of the arithmetic, which
/// a table inside the loop would keep scalar.
pub(crate) fn turns_for(xs: &Lanes) -> [Lanes; 3] {
    let biased = |x: f64| (x.to_bits() >> 52 & 0x7ff) as usize;
    let table = &**TURNS_BY_EXPONENT;
    if !any_lane!(lane => biased(xs[lane]) != biased(xs[0])) {
        return table.each_ref().map(|column| [column[biased(xs[0])]; LANES]);
    }
    table.each_ref().map(|column| std::array::from_fn(|lane| column[biased(xs[lane])]))
}

/// The rounded product, and exactly what the rounding left out.
#[inline(always)]
fn two_product(a: f64, b: f64) -> (f64, f64) {
    (a * b, a.mul_add(b, -(a * b)))
}

/// An angle as a sign, whole quarter turns, and the radians that are left, at most π/4.
#[derive(Clone, Copy)]
pub(crate) struct Angle {
    /// Only the last two bits count.
    quarters: u64,
    rest: f64,
    negative: bool,
}

impl Angle {
    /// `turns` is the row of [`TURNS_BY_EXPONENT`] for `x`.
    ///
    /// That row is within 2^-154 and the significand is below 2^53, so the table costs 2^-101 of a
    /// quarter turn. The first two products are exact, and so are the sums that cancel. Rounding
    /// `last` and the sum before it, at a size of 2^-48, costs 2^-101 each. So the rest is off by
    /// 2^-99 of a quarter turn and a few `u` of itself. No double is nearer to a multiple of π/2 than
    /// 2^-61.6 of a quarter turn, as the continued fraction of each row shows, which leaves 2^-37.
    #[inline(always)]
    pub(crate) fn from_radians(x: f64, turns: [f64; 3]) -> Angle {
        let significand = f64::from_bits(x.to_bits() & ((1 << 52) - 1) | 1075 << 52);
        let (first, first_error) = two_product(significand, turns[0]);
        let (second, second_error) = two_product(significand, turns[1]);
        let last = significand.mul_add(turns[2], second_error);
        let within_turn = (first * 0.25).round_ties_even().mul_add(-4.0, first);
        let quarters = (within_turn + first_error + second).round_ties_even();
        let rest = (within_turn - quarters + first_error + second + last) * FRAC_PI_2;
        let small = x.abs() < 0.5;
        Angle {
            quarters: if small { 0 } else { (quarters + TO_LOW_BITS).to_bits() },
            rest: if small { x.abs() } else { rest },
            negative: x < 0.0,
        }
    }

    /// The angle `π x`. All is exact but the multiplication by π, which costs less than `2 u`.
    #[inline(always)]
    pub(crate) fn from_half_turns(x: f64) -> Angle {
        let turn = (x.abs() * 0.5).floor().mul_add(-2.0, x.abs());
        let quarters = (2.0 * turn).round_ties_even();
        let rest = quarters.mul_add(-0.5, turn) * PI;
        Angle { quarters: (quarters + TO_LOW_BITS).to_bits(), rest, negative: x < 0.0 }
    }

    /// The sine of the magnitude plus so many quarter turns; a zero is positive.
    ///
    /// At π/4 the cosine leaves out `x^14 / 14!`, which is 2^-40.7 of it, and the sine 2^-45 of
    /// itself. So both, and their quotient, are within 2^-40 besides the error of `rest`.
    #[inline(always)]
    fn shifted_sine(self, quarters: u64) -> f64 {
        let quarters = self.quarters + quarters;
        let minus_square = -self.rest * self.rest;
        let sine = self.rest * polynomial(minus_square, const { inverse_factorials::<7>(1, 2) });
        let cosine = polynomial(minus_square, const { inverse_factorials::<7>(0, 2) });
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
