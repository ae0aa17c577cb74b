//! Compares one result with one alternative, on the exact path.
//!
//! The reference and its limits are known only to within a radius. A result passes if it passes for
//! every value that they may have, and fails if it fails for every one. Anything else is left to
//! the next attempt.

use super::tally::Measure;
use crate::formula::{Attempt, Exact, Id, Inputs};
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Unsettled};
use crate::spec::model::{Acceptance, Alternative};
use crate::value::{FloatRules, Number, Scalar, Wide};

/// A radius below 2^-6 of the limit, or of an ulp, leaves the error that is reported about right.
const SHARP_BITS: i64 = 6;
/// On the last attempt, a result this close to the edge of what is allowed is taken to be on it.
const EDGE_BITS: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ruling {
    Fails,
    /// The limit is infinite, so nothing can be said.
    Unbounded,
    Passes,
}

pub struct Comparison {
    pub ruling: Ruling,
    /// In the acceptance's measure. `None` if the result passes by a rule other than its tolerance,
    /// or is wrong in a way that has no size.
    pub error: Option<f64>,
    /// The expected value; an integer is as it is stored.
    pub expected: Number,
    /// The correctly rounded value.
    pub stored: Wide,
}

/// The limits of an alternative, at one end of their enclosures. NaN allows nothing.
#[derive(Clone, Copy, Default)]
struct Limits {
    ulp: Option<Wide>,
    abs: Option<Wide>,
    rel: Option<Wide>,
}

impl Limits {
    /// The largest error that any of them allows, if one applies.
    fn allowed(&self, value: Wide, ulp: Wide) -> Option<Wide> {
        let mut largest = None;
        for (limit, unit) in [(self.ulp, ulp), (self.abs, Wide::ONE), (self.rel, value.abs())] {
            let Some(limit) = limit else { continue };
            if largest.unwrap_or(Wide::ZERO).at_most(limit * unit) {
                largest = Some(limit * unit);
            }
        }
        largest
    }
}

/// One result, and the rules that it is held to.
pub struct Comparer<'a> {
    pub acceptance: &'a Acceptance,
    pub rules: FloatRules,
    pub inputs: Inputs<'a>,
    pub got: u64,
}

/// How a result fares against one definite value and limit.
struct AtPoint {
    passes: bool,
    error: Option<f64>,
}

/// Whether `got` is the NaN whose bits were copied. A signalling one may have been made quiet.
pub fn is_copied_nan(scalar: Scalar, got: u64, copied: u64) -> bool {
    let format = scalar.format().expect("only floating types have NaN");
    let copied = copied & scalar.mask();
    let quiet = 1 << (format.precision - 2);
    !format.decode(copied).is_nan() || got == copied || got == copied | quiet
}

impl Comparer<'_> {
    fn stored(&self, number: Number) -> Wide {
        let scalar = self.acceptance.scalar;
        Number::from_bits(scalar, number.to_bits(scalar, self.rules.rounding)).to_wide()
    }

    fn got(&self) -> Wide {
        Number::from_bits(self.acceptance.scalar, self.got).to_wide()
    }

    fn ulp(&self, value: Wide) -> Wide {
        self.acceptance.scalar.format().map_or(Wide::ONE, |format| value.ulp(format))
    }

    /// The limits at their least and at their greatest.
    fn limits(
        &self,
        alternative: &Alternative,
        exact: &mut Exact,
        attempt: Attempt,
    ) -> Attempted<[Limits; 2]> {
        if let Some(condition) = alternative.exact
            && exact.enclose(condition, self.inputs, attempt)?.number().is_true()
        {
            return Ok(Default::default());
        }
        let mut ends_of = |limit: Option<Id>| -> Attempted<Option<[Wide; 2]>> {
            let Some(limit) = limit else { return Ok(None) };
            Ok(exact
                .enclose(limit, self.inputs, attempt)?
                .as_real()
                .map(|real| real.ends(Precision::FIRST.bits)))
        };
        let ulp = ends_of(alternative.ulp)?;
        let abs = ends_of(alternative.abs)?;
        let rel = ends_of(alternative.rel)?;
        Ok([0, 1].map(|side| Limits {
            ulp: ulp.map(|ends| ends[side]),
            abs: abs.map(|ends| ends[side]),
            rel: rel.map(|ends| ends[side]),
        }))
    }

    pub fn compare(
        &self,
        alternative: &Alternative,
        exact: &mut Exact,
        attempt: Attempt,
    ) -> Attempted<Comparison> {
        let found = exact.enclose(alternative.value, self.inputs, attempt)?;
        let stored = self.stored(found.number());
        let (expected, value) = match found {
            Enclosed::Real(real) => (Number::Real(real.mid), real),
            Enclosed::Int(n) => {
                let scalar = self.acceptance.scalar;
                (Number::from_bits(scalar, n.as_u64() & scalar.mask()), Enclosure::exact(stored))
            }
        };
        let ruled = |passes: bool, error: Option<f64>| {
            let ruling = if passes { Ruling::Passes } else { Ruling::Fails };
            Ok(Comparison { ruling, error, expected, stored })
        };
        let got = self.got();
        if value.mid.is_nan() && got.is_nan() {
            let Some(bits) = alternative.bits else { return ruled(true, None) };
            let copied = exact.enclose(bits, self.inputs, attempt)?.number().to_integer().as_u64();
            return ruled(is_copied_nan(self.acceptance.scalar, self.got, copied), None);
        }
        if !value.mid.is_finite() {
            return ruled(value.mid == got, None);
        }
        let [least, greatest] = self.limits(alternative, exact, attempt)?;
        let ulp = self.ulp(value.mid);
        let [narrowest, widest] =
            [least, greatest].map(|limits| limits.allowed(value.mid, ulp).unwrap_or(Wide::ZERO));
        if narrowest.is_infinite() {
            return Ok(Comparison { ruling: Ruling::Unbounded, error: None, expected, stored });
        }
        let at_middle = self.at_point(value.mid, ulp, &greatest);
        if value.radius().is_none() && narrowest == widest {
            return ruled(at_middle.passes, at_middle.error);
        }

        // The ulp is that of the midpoint while that is near enough to be in the right binade.
        let passes_at = |point: Wide, limits: &Limits| {
            self.at_point(point, if value.is_good_to(60) { ulp } else { self.ulp(point) }, limits)
                .passes
        };
        let [low, high] = value.ends(Precision::FIRST.bits);
        let must_pass = passes_at(low, &least) && passes_at(high, &least);
        let is_inside = value.radius().is_some() && low.at_most(got) && got.at_most(high);
        let may_pass =
            must_pass || is_inside || passes_at(low, &greatest) || passes_at(high, &greatest);
        let blur = (high - low) + (widest - narrowest);
        let scale = if widest.less(ulp) { ulp } else { widest };
        let is_last = attempt == Attempt::Longest;
        let is_settled = if must_pass == may_pass {
            is_last || blur.scale(SHARP_BITS).at_most(scale)
        } else {
            is_last && blur.scale(EDGE_BITS).at_most(scale)
        };
        if is_settled { ruled(may_pass, at_middle.error) } else { Err(Unsettled::Lost) }
    }

    /// The rules of acceptance, for a finite `value`.
    fn at_point(&self, value: Wide, ulp: Wide, limits: &Limits) -> AtPoint {
        let Comparer { acceptance, rules, .. } = self;
        let got = self.got();
        if got.is_nan() {
            return AtPoint { passes: false, error: None };
        }
        let format = acceptance.scalar.format();
        let stored = if format.is_some() { self.stored(Number::Real(value)) } else { value };
        let allowed = limits.allowed(value, ulp);
        // Infinity stands for every value from the first that the format cannot hold.
        let distance = match format {
            Some(format) if got.is_infinite() => {
                let toward_got = if got.is_negative() { -value } else { value };
                let shortfall = Wide::ONE.scale(i64::from(format.max_exponent) + 1) - toward_got;
                if shortfall.is_negative() { Wide::ZERO } else { shortfall }
            }
            _ => (got - value).abs(),
        };
        let is_excused =
            rules.ignores_zero_sign || (rules.zero_may_be_positive && !got.is_negative());
        let sign_matters = acceptance.signed_zero && !is_excused;
        let is_wrong_zero =
            |zero: Wide| sign_matters && zero.is_zero() && got.is_zero() && zero != got;
        let is_rounded = stored.equals(got) && !is_wrong_zero(stored);
        let is_within =
            allowed.is_some_and(|allowed| distance.at_most(allowed)) && !is_wrong_zero(value);
        let may_flush =
            acceptance.flushing.result || (acceptance.flushing.as_declared && rules.flushes);
        let can_be_subnormal = format.is_some_and(|format| {
            (value.abs() - allowed.unwrap_or(Wide::ZERO)).less(format.min_normal().into())
        });
        let is_flushed = may_flush && got.is_zero() && !value.is_zero() && can_be_subnormal;
        let passes = is_rounded || is_within || is_flushed;

        let unit = if Measure::of(acceptance) == Measure::Ulp { Some(ulp) } else { allowed };
        let has_size = got.is_finite() && (is_within || !(passes || is_wrong_zero(stored)));
        AtPoint { passes, error: unit.filter(|_| has_size).map(|unit| (distance / unit).to_f64()) }
    }
}
