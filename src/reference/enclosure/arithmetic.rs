//! Reals that know how much they have lost, and the arithmetic that keeps count.
//!
//! The same code serves both kinds of real: the 128-bit [`Wide`] of a first attempt, and the
//! [`Long`](crate::value::Long) of later ones. What differs is behind the [`Real`] trait.

use crate::reference::function::{Fault, Function, Role, Shape};
use crate::value::{Integer, Number, Rounded, Wide};
use std::cmp::Ordering;

/// A radius needs few digits. Wherever one decides something it is doubled, which covers its own rounding.
const RADIUS_BITS: usize = 64;

/// How much effort one attempt at a formula makes.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    pub bits: usize,
    /// No attempt follows. Values that still cannot be told apart are then taken to be equal, as
    /// `x / 3 * 3` and `x` are; no number of digits would prove it.
    pub is_last: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Loss<R> {
    None,
    /// The true value is within this distance of the midpoint.
    Within(R),
    /// The true value is too large, or too close to zero, to be held. It is finite and not zero,
    /// has the sign of the midpoint, and lies further out than that.
    Beyond,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enclosure<R> {
    pub mid: R,
    pub loss: Loss<R>,
    /// Something too faint for the precision went into it, as in `1 + exp(-1e6)`. Such a value is
    /// never taken to equal one that it cannot be told from.
    pub absorbed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Enclosed<R> {
    Int(Integer),
    Real(Enclosure<R>),
}

/// Why an attempt gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Unsettled {
    /// The formula has none, at any precision. Worded to follow "the formula ".
    Fault(String),
    /// Too much was lost on the way.
    Lost,
}

impl From<Fault> for Unsettled {
    fn from(fault: Fault) -> Unsettled {
        Unsettled::Fault(fault.into())
    }
}

pub type Attempted<T> = Result<T, Unsettled>;

/// A kind of real that the exact path can work in.
pub trait Real: Clone + From<Wide> {
    /// Rounded to odd, and saturated.
    fn wide(&self) -> Wide;
    fn negated(&self) -> Self;
    fn scaled(&self, power: i64) -> Self;
    fn plus(&self, other: &Self, bits: usize) -> Rounded<Self>;
    fn times(&self, other: &Self, bits: usize) -> Rounded<Self>;
    fn over(&self, other: &Self, bits: usize) -> Rounded<Self>;
    /// A constant of a formula, which may stand for a number such as 0.1 that has no last digit.
    fn constant(x: Wide, precision: Precision) -> Enclosure<Self>;
    /// A function other than arithmetic, of the operands' midpoints.
    fn at_point(
        function: &Function,
        operands: &[Enclosed<Self>],
        precision: Precision,
    ) -> Attempted<Enclosed<Self>>;
    /// A primitive of any operands. It is [`apply_within`] but for what is particular to this kind of real.
    fn apply(
        function: &Function,
        operands: &[Enclosed<Self>],
        precision: Precision,
    ) -> Attempted<Enclosed<Self>>;

    fn magnitude(&self) -> Self {
        if self.wide().is_negative() { self.negated() } else { self.clone() }
    }

    /// Whether the magnitude is less than that of `other`.
    fn is_below(&self, other: &Self) -> bool {
        let difference = self.magnitude().plus(&other.magnitude().negated(), RADIUS_BITS);
        difference.value.wide().less(Wide::ZERO)
    }
}

/// The sum of some radii; `None` is no error at all.
fn total<R: Real>(parts: impl IntoIterator<Item = Option<R>>) -> Option<R> {
    let parts = parts.into_iter().flatten().filter(|part| !part.wide().is_zero());
    parts.reduce(|sum, part| sum.plus(&part, RADIUS_BITS).value)
}

/// `radius × |factor|`.
fn magnified<R: Real>(radius: Option<&R>, factor: &R) -> Option<R> {
    Some(radius?.times(&factor.magnitude(), RADIUS_BITS).value)
}

impl<R: Real> Enclosure<R> {
    pub fn exact(mid: R) -> Enclosure<R> {
        Enclosure::around(mid, None)
    }

    pub fn around(mid: R, radius: Option<R>) -> Enclosure<R> {
        let radius = radius.filter(|radius| !radius.wide().is_zero() && mid.wide().is_finite());
        Enclosure { mid, loss: radius.map_or(Loss::None, Loss::Within), absorbed: false }
    }

    /// A value that is good to `bits` bits.
    pub fn good_to(mid: R, bits: usize) -> Enclosure<R> {
        let radius = mid.magnitude().scaled(-(bits as i64));
        Enclosure::around(mid, Some(radius))
    }

    pub fn radius(&self) -> Option<&R> {
        if let Loss::Within(radius) = &self.loss { Some(radius) } else { None }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.loss, Loss::None)
    }

    pub fn is_beyond(&self) -> bool {
        matches!(self.loss, Loss::Beyond)
    }

    /// Whether the true value has the sign of the midpoint, and is zero only if that is.
    pub fn has_sign(&self) -> bool {
        self.is_good_to(2)
    }

    /// Whether the radius is below `2^-bits` of the value.
    pub fn is_good_to(&self, bits: i64) -> bool {
        self.radius().is_none_or(|radius| radius.scaled(bits).is_below(&self.mid))
    }

    /// Two values with the true one between them. It must not be beyond the range.
    pub fn ends(&self, bits: usize) -> [R; 2] {
        let Some(radius) = self.radius() else { return [self.mid.clone(), self.mid.clone()] };
        // The second part keeps the ends from being rounded back inward.
        let last_places = self.mid.magnitude().scaled(2 - bits as i64);
        let reach = radius.scaled(1).plus(&last_places, RADIUS_BITS).value;
        [reach.negated(), reach].map(|step| self.mid.plus(&step, bits).value)
    }

    fn negated(&self) -> Enclosure<R> {
        Enclosure { mid: self.mid.negated(), ..self.clone() }
    }

    /// The result of an operation, with the error that its operands brought.
    fn rounded(result: Rounded<R>, carried: Option<R>, bits: usize) -> Enclosure<R> {
        let own = result.inexact.then(|| result.value.magnitude().scaled(1 - bits as i64));
        Enclosure::around(result.value, total([carried, own]))
    }

    fn plus(&self, other: &Enclosure<R>, bits: usize) -> Enclosure<R> {
        let carried = total([self.radius().cloned(), other.radius().cloned()]);
        Enclosure::rounded(self.mid.plus(&other.mid, bits), carried, bits)
    }

    fn times(&self, other: &Enclosure<R>, bits: usize) -> Attempted<Enclosure<R>> {
        let product = self.mid.times(&other.mid, bits);
        if !product.value.wide().is_finite() {
            return self.special_with(other, product.value);
        }
        let carried = total([
            magnified(self.radius(), &other.mid),
            magnified(other.radius(), &self.mid),
            other.radius().and_then(|radius| magnified(self.radius(), radius)),
        ]);
        Ok(Enclosure::rounded(product, carried, bits))
    }

    fn over(&self, other: &Enclosure<R>, bits: usize) -> Attempted<Enclosure<R>> {
        let quotient = self.mid.over(&other.mid, bits);
        if !quotient.value.wide().is_finite() || other.mid.wide().is_infinite() {
            return self.special_with(other, quotient.value);
        }
        if !other.has_sign() {
            return Err(Unsettled::Lost);
        }
        // With the divisor known to within a quarter, the bound to first order holds when doubled.
        let moved = total([self.radius().cloned(), magnified(other.radius(), &quotient.value)]);
        let carried =
            moved.map(|moved| moved.over(&other.mid.magnitude(), RADIUS_BITS).value.scaled(1));
        Ok(Enclosure::rounded(quotient, carried, bits))
    }

    /// A result that infinities or zeros fix, provided that the operands' signs are known.
    fn special_with(&self, other: &Enclosure<R>, result: R) -> Attempted<Enclosure<R>> {
        let has_nan = self.mid.wide().is_nan() || other.mid.wide().is_nan();
        if has_nan || (self.has_sign() && other.has_sign()) {
            return Ok(Enclosure::exact(result));
        }
        Err(Unsettled::Lost)
    }
}

impl<R: Real> Enclosed<R> {
    pub fn constant(number: Number, precision: Precision) -> Enclosed<R> {
        match number {
            Number::Int(n) => Enclosed::Int(n),
            Number::Real(x) => Enclosed::Real(R::constant(x, precision)),
        }
    }

    pub fn exact(number: Number) -> Enclosed<R> {
        match number {
            Number::Int(n) => Enclosed::Int(n),
            Number::Real(x) => Enclosed::Real(Enclosure::exact(x.into())),
        }
    }

    pub fn as_real(&self) -> Option<&Enclosure<R>> {
        if let Enclosed::Real(real) = self { Some(real) } else { None }
    }

    /// The integer, or the midpoint.
    pub fn number(&self) -> Number {
        match self {
            Enclosed::Int(n) => Number::Int(*n),
            Enclosed::Real(real) => Number::Real(real.mid.wide()),
        }
    }
}

/// The 128-bit form of a primitive, of the operands' midpoints.
pub(crate) fn of_midpoints<R: Real>(
    function: &Function,
    operands: &[Enclosed<R>],
) -> Result<Number, Fault> {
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
    match R::apply(crate::reference::subtraction(), &operands, precision)? {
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
            let whole = mid.to_integral(crate::value::Rounding::NearestEven);
            exponent.is_good_to(60) && mid.abs().scale(-50).less((mid - whole).abs())
        }
        // A remainder starts again in each period, so the interval must be a small part of one.
        [x, period] if function.shape() == Shape::Unknown => {
            let drift = magnified(period.radius(), &x.mid.over(&period.mid, RADIUS_BITS).value);
            total([x.radius().cloned(), drift])
                .is_none_or(|moved| moved.scaled(24).is_below(&period.mid))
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
        (Role::Step, _) => 60,
        (_, Shape::Unknown) => 20,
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
        if let Some(reach) = reach.filter(|reach| furthest.is_below(reach)) {
            furthest = reach;
        }
    }
    Ok(Enclosed::Real(Enclosure::around(middle.mid.clone(), Some(furthest))))
}
