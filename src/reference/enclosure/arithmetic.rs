//! Reals that know how much they have lost, and the arithmetic that keeps count.
//!
//! The same code serves both kinds of real: the 128-bit [`Wide`] of a first attempt, and the
//! [`Long`](crate::value::Long) of later ones. What differs is behind the [`Real`] trait.

use crate::reference::function::{Function, NoValue};
use crate::value::{Integer, Number, Rounded, Wide};

/// A radius needs few digits. Wherever one decides something it is doubled, which covers its own rounding.
pub(super) const RADIUS_BITS: usize = 64;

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

/// A computed real, and what is known of its distance from the true one.
#[derive(Clone, Debug, PartialEq)]
pub struct Enclosure<R> {
    pub mid: R,
    pub loss: Loss<R>,
    /// Something too faint for the precision went into it, as in `1 + exp(-1e6)`. Such a value is
    /// never taken to equal one that it cannot be told from.
    pub absorbed: bool,
}

/// A value of a formula. Integers are always exact.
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

impl From<NoValue> for Unsettled {
    fn from(fault: NoValue) -> Unsettled {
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
    /// A primitive of any operands. It is `apply_within` but for what is particular to this kind of real.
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
pub(super) fn total<R: Real>(parts: impl IntoIterator<Item = Option<R>>) -> Option<R> {
    let parts = parts.into_iter().flatten().filter(|part| !part.wide().is_zero());
    parts.reduce(|sum, part| sum.plus(&part, RADIUS_BITS).value)
}

/// `radius × |factor|`.
pub(super) fn magnified<R: Real>(radius: Option<&R>, factor: &R) -> Option<R> {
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

    pub(super) fn negated(&self) -> Enclosure<R> {
        Enclosure { mid: self.mid.negated(), ..self.clone() }
    }

    /// The result of an operation, with the error that its operands brought. Its own rounding is
    /// below one last place, which is at most `2^(1 - bits)` of it.
    fn rounded(result: Rounded<R>, carried: Option<R>, bits: usize) -> Enclosure<R> {
        let own = result.inexact.then(|| result.value.magnitude().scaled(1 - bits as i64));
        Enclosure::around(result.value, total([carried, own]))
    }

    pub(super) fn plus(&self, other: &Enclosure<R>, bits: usize) -> Enclosure<R> {
        let carried = total([self.radius().cloned(), other.radius().cloned()]);
        Enclosure::rounded(self.mid.plus(&other.mid, bits), carried, bits)
    }

    pub(super) fn times(&self, other: &Enclosure<R>, bits: usize) -> Attempted<Enclosure<R>> {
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

    pub(super) fn over(&self, other: &Enclosure<R>, bits: usize) -> Attempted<Enclosure<R>> {
        let quotient = self.mid.over(&other.mid, bits);
        if !quotient.value.wide().is_finite() || other.mid.wide().is_infinite() {
            return self.special_with(other, quotient.value);
        }
        if !other.has_sign() {
            return Err(Unsettled::Lost);
        }
        // Errors `d` and `e` move the quotient `q = a / b` by `(d - q e) / (b + e)`. The divisor is
        // known to within a quarter, so dividing by `b` and doubling covers that.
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
