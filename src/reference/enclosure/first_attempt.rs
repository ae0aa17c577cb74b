//! The exact path's first attempt, in 128 bits: what its functions lose, and what becomes of values
//! beyond its range.

use super::apply::{BEYOND_DOUBLE_BITS, apply_within, corners, hull, of_midpoints};
use super::arithmetic::{Attempted, Enclosed, Enclosure, Loss, Precision, Real, Unsettled};
use crate::reference::exact::reduction::MAX_EXPONENT;
use crate::reference::function::{Function, Shape};
use crate::reference::op::Role;
use crate::value::{Number, Rounded, Wide};

impl Precision {
    pub const FIRST: Precision = Precision { bits: 128, is_last: false };
}

/// What the 128-bit form of a transcendental function is good to, besides any absolute error that
/// it declares. The files of `exact/` derive 108 bits for the elementary functions and 100 for the
/// inverse error functions. The weakest is `erfc` just below 4, with 93.
const SERIES_BITS: usize = 88;
/// An exponential magnifies the error of its argument by the size of that argument, and so by the
/// exponent of its result. [`SERIES_BITS`] has room for an exponent of this size, which costs 10
/// bits of 120. Each doubling beyond it costs one more.
const USUAL_EXPONENT: u32 = 1024;
/// What any other function is good to, if it had to round. The longest is `rsqrt`, with two
/// roundings of 2^-127.
const ALGEBRAIC_BITS: usize = 124;
/// What a decimal constant is good to: 512 roundings of 2^-127. Each digit after the 38th costs two,
/// and the power `10^p` costs at most `p / 14`.
const CONSTANT_BITS: usize = 118;
/// Up to this exponent the power of ten costs at most 353 of those. Each doubling costs one more bit.
const USUAL_CONSTANT_EXPONENT: u32 = 1 << 14;
/// A result with an exponent past this may have saturated on the way, which happens at twice as much.
const RANGE: i32 = 1 << 23;
/// The bound of a value beyond the range stays past this exponent, so no device format can tell
/// the one from the other.
const FAR: i32 = 1 << 16;

fn rounded(value: Wide) -> Rounded<Wide> {
    Rounded { value, inexact: value.may_be_rounded() }
}

impl Enclosure<Wide> {
    /// Whether it is exact, and would be taken as exact if it stood in a formula.
    pub fn is_exact_constant(&self) -> bool {
        self.is_exact() && !self.mid.looks_rounded()
    }
}

/// A value that lies further out than `2^exponent`.
fn beyond(exponent: i32, negative: bool) -> Enclosure<Wide> {
    let mid = Wide::ONE.scale(exponent.into()).with_sign(negative);
    Enclosure { mid, loss: Loss::Beyond, absorbed: false }
}

pub(crate) fn is_out_of_range(x: Wide) -> bool {
    x.exponent().abs() > RANGE
}

/// What is known of a value that came out as `x`, out of the range.
pub(crate) fn beyond_like(x: Wide) -> Enclosure<Wide> {
    beyond((RANGE - 2) * x.exponent().signum(), x.is_negative())
}

/// Marks a result that may have saturated.
pub(crate) fn in_range(real: Enclosure<Wide>) -> Attempted<Enclosure<Wide>> {
    if real.is_beyond() {
        return Ok(real);
    }
    if is_out_of_range(real.mid) && real.has_sign() {
        return Ok(beyond_like(real.mid));
    }
    let is_huge = |x: &Wide| x.exponent() > RANGE;
    if is_huge(&real.mid) || real.radius().is_some_and(is_huge) {
        return Err(Unsettled::Lost);
    }
    Ok(real)
}

/// Tries the function at the bound of each such operand and far past it. The result stands if the
/// two make no difference, or if it is beyond the range for both.
fn apply_beyond(function: &Function, operands: &[Enclosed<Wide>]) -> Attempted<Enclosed<Wide>> {
    let reals: Vec<&Enclosure<Wide>> = operands.iter().filter_map(Enclosed::as_real).collect();
    // A power can bring any operand back into the range, however far out the trial goes.
    let is_power = function.is_transcendental() && reals.len() == 2;
    if is_power || !reals.iter().all(|real| real.has_sign()) {
        return Err(Unsettled::Lost);
    }
    let ends = |real: &Enclosure<Wide>| {
        if !real.is_beyond() {
            return real.ends(Precision::FIRST.bits);
        }
        let furthest = if real.mid.exponent() > 0 { Wide::HUGE } else { Wide::TINY };
        [real.mid, furthest.with_sign(real.mid.is_negative())]
    };
    let mut results = Vec::new();
    for corner in corners(operands, ends) {
        // A corner is one exact number, so only its result can be out of the range.
        results.push(match apply_within(function, &corner, Precision::FIRST)? {
            Enclosed::Real(real) if is_out_of_range(real.mid) => {
                Enclosed::Real(beyond_like(real.mid))
            }
            other => other,
        });
    }
    let first = results[0].number().to_wide();
    let is_as_far = |result: &Enclosed<Wide>| {
        let value = result.number().to_wide();
        let exponent = value.exponent() * first.exponent().signum();
        exponent > FAR && value.is_negative() == first.is_negative()
    };
    if results.iter().all(is_as_far) {
        let exponents = results.iter().map(|result| result.number().to_wide().exponent().abs());
        let nearest = exponents.min().expect("there is a corner") - 2;
        return Ok(Enclosed::Real(beyond(
            nearest * first.exponent().signum(),
            first.is_negative(),
        )));
    }
    let hull = hull(results[0].clone(), &results, Precision::FIRST)?;
    match hull.as_real() {
        Some(real) if !real.is_good_to(BEYOND_DOUBLE_BITS) => Err(Unsettled::Lost),
        _ => Ok(hull),
    }
}

/// In a sum, a value too close to zero is simply a small error.
fn as_small_error(operand: &Enclosed<Wide>) -> Attempted<Enclosed<Wide>> {
    match operand {
        Enclosed::Real(real) if real.is_beyond() && real.mid.exponent() > 0 => Err(Unsettled::Lost),
        Enclosed::Real(real) if real.is_beyond() => {
            Ok(Enclosed::Real(Enclosure::around(Wide::ZERO, Some(real.mid.abs()))))
        }
        other => Ok(other.clone()),
    }
}

impl Real for Wide {
    fn wide(&self) -> Wide {
        *self
    }

    fn negated(&self) -> Wide {
        -*self
    }

    fn scaled(&self, power: i64) -> Wide {
        self.scale(power)
    }

    fn plus(&self, other: &Wide, _: usize) -> Rounded<Wide> {
        rounded(*self + *other)
    }

    fn times(&self, other: &Wide, _: usize) -> Rounded<Wide> {
        rounded(*self * *other)
    }

    fn over(&self, other: &Wide, _: usize) -> Rounded<Wide> {
        rounded(*self / *other)
    }

    fn is_below(&self, other: &Wide) -> bool {
        self.abs().less(other.abs())
    }

    fn constant(x: Wide, _: Precision) -> Enclosure<Wide> {
        if is_out_of_range(x) {
            return beyond_like(x);
        }
        if !x.looks_rounded() {
            return Enclosure::exact(x);
        }
        let times_usual = 1 + x.exponent().unsigned_abs() / USUAL_CONSTANT_EXPONENT;
        let lost_bits = times_usual.next_power_of_two().ilog2() as usize;
        Enclosure::good_to(x, CONSTANT_BITS - lost_bits)
    }

    fn at_point(
        function: &Function,
        operands: &[Enclosed<Wide>],
        _: Precision,
    ) -> Attempted<Enclosed<Wide>> {
        let result = match of_midpoints(function, operands)? {
            Number::Real(result) => result,
            whole => return Ok(Enclosed::exact(whole)),
        };
        let argument = operands[0].number().to_wide();
        // The reduction of a periodic function's argument has only so many digits of pi.
        let may_be_periodic = function.is_transcendental() && function.shape() != Shape::Monotonic;
        if may_be_periodic && argument.exponent() > MAX_EXPONENT {
            return Err(Unsettled::Lost);
        }
        let real = if is_out_of_range(result) {
            beyond_like(result)
        } else if function.is_transcendental() {
            // A power is the exponential of a rounded product, and loses more the larger that is.
            let lost_bits =
                (1 + result.exponent().unsigned_abs() / USUAL_EXPONENT).ilog2() as usize;
            let relative = result.abs().scale(-((SERIES_BITS - lost_bits) as i64));
            let radius = match function.error_near_zeros(argument) {
                Some(absolute) if !result.is_zero() => relative + absolute,
                _ => relative,
            };
            Enclosure::around(result, Some(radius))
        } else if result.may_be_rounded() {
            Enclosure::good_to(result, ALGEBRAIC_BITS)
        } else {
            Enclosure::exact(result)
        };
        Ok(Enclosed::Real(real))
    }

    fn apply(
        function: &Function,
        operands: &[Enclosed<Wide>],
        precision: Precision,
    ) -> Attempted<Enclosed<Wide>> {
        let any_beyond = operands.iter().filter_map(Enclosed::as_real).any(Enclosure::is_beyond);
        let result = match function.role() {
            _ if !any_beyond => apply_within(function, operands, precision)?,
            Role::Negate | Role::Magnitude | Role::Least | Role::Greatest | Role::Compare => {
                apply_within(function, operands, precision)?
            }
            Role::Add | Role::Subtract => apply_beyond(function, operands).or_else(|_| {
                let small = [as_small_error(&operands[0])?, as_small_error(&operands[1])?];
                apply_within(function, &small, precision)
            })?,
            _ => apply_beyond(function, operands)?,
        };
        match result {
            Enclosed::Real(real) => in_range(real).map(Enclosed::Real),
            whole => Ok(whole),
        }
    }
}
