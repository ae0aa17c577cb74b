//! Compares one result with one alternative, on the exact path.
//!
//! The reference and its limits are known only to within a radius. A result passes if it passes for
//! every value that they may have, and fails if it fails for every one. Anything else is left to
//! the next attempt.

use super::bounds::{Bounds, LimitKind};
use crate::formula::{Attempt, Exact, Inputs};
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Unsettled};
use crate::spec::model::{Acceptance, Alternative};
use crate::value::{FloatRules, Format, Number, Scalar, Wide};
use crate::verify::tally::Measure;

/// Errors are reported in ulps, or as a share of the limit. An attempt that is not the last counts
/// only if its uncertainty is below 2^-6 of that unit, so that the figure is right to 0.016.
const SHARP_BITS: i64 = 6;
/// The attempts after the assisted one compute every reduction again, term by term. That is too dear
/// for a sharper figure alone, so a verdict that it has proved stands if its uncertainty is at most
/// half of the unit. The error of a pass is then a share of the least limit, as on the fast path,
/// and may be reported as up to twice what it is.
const ASSISTED_SHARP_BITS: i64 = 1;
/// A result may lie exactly on the edge of what is allowed, and no precision then shows on which
/// side. So it passes if the last attempt cannot tell, and is uncertain by less than 2^-12 of the unit.
const EDGE_BITS: i64 = 12;
/// A value that is good to so many bits is within 2^-7 of a double's ulp of its midpoint. If its ends
/// lie in two binades, it is taken to be the power of two between them, with the midpoint's ulp.
const SAME_BINADE_BITS: i64 = 60;

/// How a result fits one alternative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Fails,
    /// The limit is infinite, so nothing can be said.
    Unbounded,
    Passes,
}

pub struct AlternativeVerdict {
    pub fit: Fit,
    /// In the acceptance's measure. `None` if the result passes by a rule other than its tolerance,
    /// or is wrong in a way that has no size.
    pub error: Option<f64>,
    /// The expected value; an integer is as it is stored.
    pub expected: Number,
    /// The correctly rounded value.
    pub rounded: Wide,
}

/// A definite value for each limit that applies, in the order of [`LimitKind::ALL`].
#[derive(Clone, Copy, Default)]
struct DefiniteLimits([Option<Wide>; 3]);

impl DefiniteLimits {
    /// Whether they allow the same distance from every value.
    fn are_absolute(&self) -> bool {
        let mut limits = LimitKind::ALL.into_iter().zip(self.0);
        limits.all(|(kind, limit)| kind == LimitKind::Absolute || limit.is_none())
    }

    /// The largest distance from `value` that any of them allows. A negative or NaN limit allows none.
    fn allowed(&self, value: Wide, ulp: Wide) -> Option<Wide> {
        let mut largest = None;
        for (kind, limit) in LimitKind::ALL.into_iter().zip(self.0) {
            let Some(limit) = limit else { continue };
            let unit = match kind {
                LimitKind::Ulp => ulp,
                LimitKind::Absolute => Wide::ONE,
                LimitKind::Relative => value.abs(),
            };
            let distance = limit * unit;
            if largest.unwrap_or(Wide::ZERO).at_most(distance) {
                largest = Some(distance);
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

/// How a result fares against a value and its limits.
struct Measured {
    fit: Fit,
    error: Option<f64>,
}

impl Measured {
    fn new(passes: bool, error: Option<f64>) -> Measured {
        Measured { fit: if passes { Fit::Passes } else { Fit::Fails }, error }
    }
}

/// Whether `got` is the NaN whose bits were copied, or what was copied is no NaN. A signalling one
/// may have been made quiet.
pub fn is_copied_nan(scalar: Scalar, got: u64, copied: u64) -> bool {
    let format = scalar.format().expect("only floating types have NaN");
    let copied = copied & scalar.mask();
    let quiet_bit = 1 << (format.precision - 2);
    !format.decode(copied).is_nan() || got == copied || got == copied | quiet_bit
}

/// Infinity stands for every value from the first power of two that the format cannot hold.
fn distance(format: Option<Format>, got: Wide, value: Wide) -> Wide {
    match format {
        Some(format) if got.is_infinite() => {
            let toward_got = if got.is_negative() { -value } else { value };
            let shortfall = Wide::ONE.scale(i64::from(format.max_exponent) + 1) - toward_got;
            if shortfall.is_negative() { Wide::ZERO } else { shortfall }
        }
        _ => (got - value).abs(),
    }
}

impl Comparer<'_> {
    fn rounded(&self, number: Number) -> Wide {
        let scalar = self.acceptance.scalar;
        Number::from_bits(scalar, number.to_bits(scalar, self.rules.rounding)).to_wide()
    }

    fn got(&self) -> Wide {
        Number::from_bits(self.acceptance.scalar, self.got).to_wide()
    }

    fn ulp(&self, value: Wide) -> Wide {
        self.acceptance.scalar.format().map_or(Wide::ONE, |format| value.ulp(format))
    }

    pub fn compare(
        &self,
        alternative: &Alternative,
        exact: &mut Exact,
        attempt: Attempt,
    ) -> Attempted<AlternativeVerdict> {
        let scalar = self.acceptance.scalar;
        let found = exact.enclose(alternative.value, self.inputs, attempt)?;
        let rounded = self.rounded(found.number());
        let (expected, value) = match found {
            Enclosed::Real(real) => (Number::Real(real.mid), real),
            Enclosed::Int(integer) => {
                let wrapped = Number::from_bits(scalar, integer.as_u64() & scalar.mask());
                (wrapped, Enclosure::exact(rounded))
            }
        };
        let Measured { fit, error } = if value.mid.is_nan() && self.got().is_nan() {
            Measured::new(self.is_right_nan(alternative, exact, attempt)?, None)
        } else if !value.mid.is_finite() {
            Measured::new(value.mid == self.got(), None)
        } else {
            let limits = self.limits(alternative, exact, attempt)?;
            self.against_enclosure(&value, &limits, attempt)?
        };
        Ok(AlternativeVerdict { fit, error, expected, rounded })
    }

    /// Any NaN passes for a NaN, unless that was copied.
    fn is_right_nan(
        &self,
        alternative: &Alternative,
        exact: &mut Exact,
        attempt: Attempt,
    ) -> Attempted<bool> {
        let Some(bits) = alternative.bits else { return Ok(true) };
        let copied = exact.enclose(bits, self.inputs, attempt)?.number().to_integer().as_u64();
        Ok(is_copied_nan(self.acceptance.scalar, self.got, copied))
    }

    /// The limits at their least and at their greatest.
    fn limits(
        &self,
        alternative: &Alternative,
        exact: &mut Exact,
        attempt: Attempt,
    ) -> Attempted<Bounds<DefiniteLimits>> {
        let mut limits = Bounds::<DefiniteLimits>::default();
        if let Some(must_be_exact) = alternative.exact
            && exact.enclose(must_be_exact, self.inputs, attempt)?.number().is_true()
        {
            return Ok(limits);
        }
        for (position, kind) in LimitKind::ALL.into_iter().enumerate() {
            if let Some(id) = kind.of(alternative)
                && let Enclosed::Real(limit) = exact.enclose(id, self.inputs, attempt)?
            {
                let [least, greatest] = limit.ends(Precision::FIRST.bits);
                limits.inner.0[position] = Some(least);
                limits.outer.0[position] = Some(greatest);
            }
        }
        Ok(limits)
    }

    /// Compares with every finite value that the reference may have, if all of them agree.
    fn against_enclosure(
        &self,
        value: &Enclosure<Wide>,
        limits: &Bounds<DefiniteLimits>,
        attempt: Attempt,
    ) -> Attempted<Measured> {
        let ulp = self.ulp(value.mid);
        let narrowest = limits.inner.allowed(value.mid, ulp).unwrap_or(Wide::ZERO);
        let widest = limits.outer.allowed(value.mid, ulp).unwrap_or(Wide::ZERO);
        if narrowest.is_infinite() {
            return Ok(Measured { fit: Fit::Unbounded, error: None });
        }
        let at_middle = self.against_point(value.mid, ulp, &limits.outer);
        let has_radius = value.radius().is_some();
        if !has_radius && narrowest == widest {
            return Ok(at_middle);
        }

        let passes_at = |end: Wide, limits: &DefiniteLimits| {
            let ulp = if value.is_good_to(SAME_BINADE_BITS) { ulp } else { self.ulp(end) };
            self.against_point(end, ulp, limits).fit == Fit::Passes
        };
        let [low, high] = value.ends(Precision::FIRST.bits);
        let got = self.got();
        let must_pass = passes_at(low, &limits.inner) && passes_at(high, &limits.inner);
        let may_pass = must_pass
            || (has_radius && low.at_most(got) && got.at_most(high))
            || passes_at(low, &limits.outer)
            || passes_at(high, &limits.outer);

        let uncertainty = (high - low) + (widest - narrowest);
        let unit = if widest.less(ulp) { ulp } else { widest };
        let is_sharp_to = |bits: i64| uncertainty.scale(bits).at_most(unit);
        let is_proved = must_pass == may_pass;
        let is_settled = match attempt {
            Attempt::Longest => is_proved || is_sharp_to(EDGE_BITS),
            _ => is_proved && is_sharp_to(SHARP_BITS),
        };
        if is_settled {
            return Ok(Measured::new(may_pass, at_middle.error));
        }
        // The ends of a wide enclosure speak for all between them only if the limit is the same throughout.
        let may_be_wide = attempt == Attempt::Assisted && limits.outer.are_absolute();
        if !(may_be_wide && is_proved && is_sharp_to(ASSISTED_SHARP_BITS)) {
            return Err(Unsettled::Lost);
        }
        let proving_limits = if must_pass { &limits.inner } else { &limits.outer };
        Ok(Measured::new(must_pass, self.against_point(value.mid, ulp, proving_limits).error))
    }

    /// The rules of acceptance, for one finite `value`. A result passes if it is that value correctly
    /// rounded, or is within a limit, or is a zero to which an allowed result may be flushed.
    fn against_point(&self, value: Wide, ulp: Wide, limits: &DefiniteLimits) -> Measured {
        let got = self.got();
        if got.is_nan() {
            return Measured::new(false, None);
        }
        let format = self.acceptance.scalar.format();
        let rounded = if format.is_some() { self.rounded(Number::Real(value)) } else { value };
        let allowed = limits.allowed(value, ulp);
        let distance = distance(format, got, value);

        let is_rounded = rounded.equals(got) && !self.is_wrong_zero(got, rounded);
        let is_within = allowed.is_some_and(|allowed| distance.at_most(allowed))
            && !self.is_wrong_zero(got, value);
        let passes = is_rounded || is_within || (got.is_zero() && self.may_flush(value, allowed));

        let is_far = !passes && !self.is_wrong_zero(got, rounded);
        let has_size = got.is_finite() && (is_within || is_far);
        let unit = match Measure::of(self.acceptance) {
            _ if !has_size => None,
            Measure::Ulp => Some(ulp),
            Measure::Limit => allowed,
        };
        Measured::new(passes, unit.map(|unit| (distance / unit).to_f64()))
    }

    /// Whether both are zeros, and `got` has the other sign where that matters.
    fn is_wrong_zero(&self, got: Wide, expected: Wide) -> bool {
        let is_excused =
            self.rules.ignores_zero_sign || (self.rules.zero_may_be_positive && !got.is_negative());
        let sign_matters = self.acceptance.signed_zero && !is_excused;
        sign_matters && expected.is_zero() && got.is_zero() && expected != got
    }

    /// Whether some result within `allowed` of `value` is subnormal, and may be flushed to zero.
    fn may_flush(&self, value: Wide, allowed: Option<Wide>) -> bool {
        let Some(format) = self.acceptance.scalar.format() else { return false };
        let flushing = &self.acceptance.flushing;
        let flushes = flushing.result || (flushing.as_declared && self.rules.flushes);
        let least = value.abs() - allowed.unwrap_or(Wide::ZERO);
        flushes && !value.is_zero() && least.less(format.min_normal().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_nan_may_only_be_made_quiet() {
        let signalling = 0x7f80_0123;
        assert!(is_copied_nan(Scalar::Float, signalling, signalling));
        assert!(is_copied_nan(Scalar::Float, 0x7fc0_0123, signalling));
        assert!(!is_copied_nan(Scalar::Float, 0x7fc0_0000, signalling));
        assert!(!is_copied_nan(Scalar::Float, signalling, 0x7fc0_0123));
    }

    #[test]
    fn infinity_is_as_far_as_the_first_value_out_of_range() {
        let from = |got: f64, value: f64| distance(Some(Format::HALF), got.into(), value.into());
        assert_eq!(from(f64::INFINITY, 65504.0).to_f64(), 32.0);
        assert_eq!(from(f64::INFINITY, 1e9).to_f64(), 0.0);
        assert_eq!(from(f64::NEG_INFINITY, 4.0).to_f64(), 65540.0);
    }

    #[test]
    fn the_widest_limit_counts_and_nan_allows_nothing() {
        let allowed = |limits: [f64; 3]| {
            let limits = DefiniteLimits(limits.map(|limit| Some(limit.into())));
            limits.allowed((-8.0).into(), 0.25.into()).map(Wide::to_f64)
        };
        assert_eq!(allowed([12.0, 1.0, 0.25]), Some(3.0));
        assert_eq!(allowed([f64::NAN, 1.0, 0.25]), Some(2.0));
        assert_eq!(allowed([f64::NAN, -1.0, f64::NAN]), None);
    }
}
