//! Applies any primitive to enclosures, in either kind of real.
//!
//! Arithmetic has rules of its own. Any other function is computed at the midpoints, and its
//! [`Shape`] says how to bound what it does over the rest of the intervals.

use super::arithmetic::{
    Attempted, Enclosed, Enclosure, Precision, RADIUS_BITS, Real, Unsettled, magnified, total,
};
use crate::reference::function::{Function, NoValue, Shape};
use crate::reference::op::{Op, Role};
use crate::value::{Number, Rounding, Wide};
use std::cmp::Ordering;

// These are not bounds on an error. They say when an interval is narrow enough for its ends to
// stand for it. One that is not goes to the next attempt.

/// More bits than any device format has. Values that agree so far round alike, or to neighbours.
pub(super) const BEYOND_DOUBLE_BITS: i64 = 60;
/// How far an exponent that is good to [`BEYOND_DOUBLE_BITS`] must be from a whole number, relative
/// to its size, for its interval to hold none.
const CLEAR_OF_WHOLE_BITS: i64 = 50;
/// The interval of a remainder's operand must be so many bits below one period.
const WITHIN_PERIOD_BITS: i64 = 24;
/// A function of unknown shape must agree so far at the ends of an interval. It is then taken to
/// have no pole or jump between them.
const SMOOTH_BITS: i64 = 20;

/// The 128-bit form of a primitive, of the operands' midpoints.
pub(crate) fn of_midpoints<R: Real>(
    function: &Function,
    operands: &[Enclosed<R>],
) -> Result<Number, NoValue> {
    let mut numbers = [Number::int(0); 3];
    for (number, operand) in numbers.iter_mut().zip(operands) {
        *number = operand.number();
    }
    function.evaluate(&numbers[..operands.len()])
}

/// The order of two values, as IEEE 754 has it.
fn order<R: Real>(
    a: &Enclosure<R>,
    b: &Enclosure<R>,
    precision: Precision,
) -> Attempted<Option<Ordering>> {
    if !a.mid.wide().is_finite() || !b.mid.wide().is_finite() {
        return Ok(a.mid.wide().compare(b.mid.wide()));
    }
    if a.is_exact() && b.is_exact() {
        return Ok(a.mid.plus(&b.mid.negated(), precision.bits).value.wide().compare(Wide::ZERO));
    }
    let operands = [Enclosed::Real(a.clone()), Enclosed::Real(b.clone())];
    match R::apply(Op::Subtract.function(true), &operands, precision)? {
        Enclosed::Real(gap) if gap.has_sign() => Ok(gap.mid.wide().compare(Wide::ZERO)),
        _ => Err(Unsettled::Lost),
    }
}

/// `fmin` if `wanted` is `Less`, else `fmax`.
fn extreme<R: Real>(
    a: &Enclosure<R>,
    b: &Enclosure<R>,
    wanted: Ordering,
    precision: Precision,
) -> Attempted<Enclosure<R>> {
    match order(b, a, precision) {
        Ok(found) if found == Some(wanted) || a.mid.wide().is_nan() => Ok(b.clone()),
        Ok(_) => Ok(a.clone()),
        // The two overlap, so either is the result, to within their distance and both radii.
        Err(Unsettled::Lost) if !a.is_beyond() && !b.is_beyond() => {
            let gap = a.plus(&b.negated(), precision.bits);
            let radius = total([gap.radius().cloned(), Some(gap.mid.magnitude())]);
            Ok(Enclosure::around(a.mid.clone(), radius))
        }
        Err(other) => Err(other),
    }
}

/// Applies a primitive to operands that are all within the range.
pub(crate) fn apply_within<R: Real>(
    function: &Function,
    operands: &[Enclosed<R>],
    precision: Precision,
) -> Attempted<Enclosed<R>> {
    let bits = precision.bits;
    let first = operands.first().and_then(Enclosed::as_real);
    let last = operands.last().and_then(Enclosed::as_real);
    Ok(Enclosed::Real(match (function.role(), first, last) {
        (Role::Add, Some(a), Some(b)) => a.plus(b, bits),
        (Role::Subtract, Some(a), Some(b)) => a.plus(&b.negated(), bits),
        (Role::Multiply, Some(a), Some(b)) => a.times(b, bits)?,
        (Role::Divide, Some(a), Some(b)) => a.over(b, bits)?,
        (Role::Negate, Some(a), _) => a.negated(),
        (Role::Magnitude, Some(a), _) => Enclosure { mid: a.mid.magnitude(), ..a.clone() },
        (Role::Least, Some(a), Some(b)) => extreme(a, b, Ordering::Less, precision)?,
        (Role::Greatest, Some(a), Some(b)) => extreme(a, b, Ordering::Greater, precision)?,
        (Role::Compare, Some(a), Some(b)) => {
            // Any two numbers that are in the same order give the same answer.
            let found = order(a, b, precision)?.map_or(f64::NAN, |order| f64::from(order as i8));
            let holds = function.evaluate(&[Number::real(found), Number::real(0.0)])?;
            return Ok(Enclosed::exact(holds));
        }
        _ => return over_intervals(function, operands, precision),
    }))
}

/// Every combination of the ends that `ends_of` gives for each operand.
pub(crate) fn corners<R: Real>(
    operands: &[Enclosed<R>],
    ends_of: impl Fn(&Enclosure<R>) -> [R; 2],
) -> Vec<Vec<Enclosed<R>>> {
    let mut corners = vec![Vec::new()];
    for operand in operands {
        let choices = match operand {
            Enclosed::Real(real) if !real.is_exact() => {
                ends_of(real).map(|end| Enclosed::Real(Enclosure::exact(end))).to_vec()
            }
            exact => vec![exact.clone()],
        };
        let extended = |corner: &Vec<Enclosed<R>>| -> Vec<Vec<Enclosed<R>>> {
            choices.iter().map(|end| [corner, std::slice::from_ref(end)].concat()).collect()
        };
        corners = corners.iter().flat_map(extended).collect();
    }
    corners
}

/// Whether the ends of the operands' intervals show all that the function does between them.
fn ends_suffice<R: Real>(function: &Function, reals: &[&Enclosure<R>], result: Number) -> bool {
    let is_smooth = function.is_transcendental() && function.shape() == Shape::Monotonic;
    let is_nan = result.to_wide().is_nan();
    match reals {
        [_] if is_smooth && result.to_wide().is_finite() => true,
        [_] if function.role() == Role::Classify => true,
        _ if !reals.iter().all(|real| real.has_sign()) => false,
        // A negative base has powers only at whole exponents, and the interval may hold one.
        [_, exponent] if is_smooth && is_nan && !exponent.is_exact() => {
            let mid = exponent.mid.wide();
            let whole = mid.to_integral(Rounding::NearestEven);
            exponent.is_good_to(BEYOND_DOUBLE_BITS)
                && mid.abs().scale(-CLEAR_OF_WHOLE_BITS).less((mid - whole).abs())
        }
        // A remainder starts again in each period, so the interval must be a small part of one.
        [x, period] if function.shape() == Shape::Unknown => {
            let drift = magnified(period.radius(), &x.mid.over(&period.mid, RADIUS_BITS).value);
            total([x.radius().cloned(), drift])
                .is_none_or(|moved| moved.scaled(WITHIN_PERIOD_BITS).is_below(&period.mid))
        }
        _ => true,
    }
}

/// A function other than arithmetic, with how far it strays over the intervals of its operands.
fn over_intervals<R: Real>(
    function: &Function,
    operands: &[Enclosed<R>],
    precision: Precision,
) -> Attempted<Enclosed<R>> {
    let center = R::at_point(function, operands, precision)?;
    if operands.iter().filter_map(Enclosed::as_real).all(Enclosure::is_exact) {
        return Ok(center);
    }
    let reals: Vec<&Enclosure<R>> = operands.iter().filter_map(Enclosed::as_real).collect();
    if reals.iter().any(|real| real.mid.wide().is_nan()) {
        return Ok(center);
    }
    if let (Shape::Lipschitz(slope), Enclosed::Real(result)) = (function.shape(), &center) {
        let moved = total(reals.iter().map(|real| real.radius().cloned()));
        let carried = magnified(moved.as_ref(), &Wide::from(slope).into());
        let radius = total([carried, result.radius().cloned()]);
        return Ok(Enclosed::Real(Enclosure::around(result.mid.clone(), radius)));
    }
    if !ends_suffice(function, &reals, center.number()) {
        return Err(Unsettled::Lost);
    }
    let mut results = Vec::new();
    for corner in corners(operands, |real| real.ends(precision.bits)) {
        results.push(R::at_point(function, &corner, precision).map_err(|_| Unsettled::Lost)?);
    }
    let hull = hull(center, &results, precision)?;
    let needed = match (function.role(), function.shape()) {
        // A step between the ends leaves the result open, unless it is far below the result's size.
        (Role::Step, _) => BEYOND_DOUBLE_BITS,
        (_, Shape::Unknown) => SMOOTH_BITS,
        _ => return Ok(hull),
    };
    if hull.as_real().is_none_or(|real| real.is_good_to(needed)) {
        Ok(hull)
    } else {
        Err(Unsettled::Lost)
    }
}

/// `center`, with a radius that reaches all of `others`.
pub(crate) fn hull<R: Real>(
    center: Enclosed<R>,
    others: &[Enclosed<R>],
    precision: Precision,
) -> Attempted<Enclosed<R>> {
    let is_plain = |real: &&Enclosure<R>| real.mid.wide().is_finite() && !real.is_beyond();
    let Some(middle) = center.as_real().filter(is_plain) else {
        let is_nan = |value: &Enclosed<R>| value.number().to_wide().is_nan();
        let same = |other: &Enclosed<R>| {
            other.number() == center.number() || (is_nan(other) && is_nan(&center))
        };
        return if others.iter().all(same) { Ok(center) } else { Err(Unsettled::Lost) };
    };
    let mut furthest: R = Wide::ZERO.into();
    for other in others {
        let other = other.as_real().filter(is_plain).ok_or(Unsettled::Lost)?;
        let gap = other.plus(&middle.negated(), precision.bits);
        let reach = total([Some(gap.mid.magnitude()), gap.radius().cloned()]);
        if let Some(reach) = reach
            && furthest.is_below(&reach)
        {
            furthest = reach;
        }
    }
    Ok(Enclosed::Real(Enclosure::around(middle.mid.clone(), Some(furthest))))
}
