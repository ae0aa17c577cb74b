//! Binds an `expect` and its tolerance to what each lane of a result must be.

use super::binder::Binder;
use super::keys::{Formula, Short, Tolerance, is_set};
use super::model::{Acceptance, Alternative, Flushing};
use super::tolerance::Limits;
use crate::diagnostic::Span;
use crate::formula::{Id, Scope, Term};
use crate::value::Scalar;

/// Some lanes of an output that one formula describes.
pub(super) struct Wanted<'a> {
    pub scalars: Vec<Scalar>,
    /// Whether the lanes are those of a vector, in which OpenCL's true is -1.
    pub vector: bool,
    /// The output's own tolerance.
    pub tolerance: Option<&'a Short<Tolerance>>,
    /// Whether the test has a floating output, which is then what the test's tolerance is for.
    pub test_has_floats: bool,
    pub defined: Option<Term>,
}

/// What an `expect` says.
pub(super) struct Expectation {
    /// One for each alternative.
    pub terms: Vec<Term>,
    pub span: Span,
    /// Whether it is a call of a function that only moves bits.
    pub moves_bits: bool,
}

impl Expectation {
    /// Values from a list or a file.
    pub fn given(term: Term, span: &Span) -> Expectation {
        Expectation { terms: vec![term], span: span.clone(), moves_bits: false }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn fits(&mut self, term: Term, lanes: usize, span: &Span) -> Option<Term> {
        if term.lanes.len() == 1 || term.width == lanes {
            return Some(term);
        }
        self.fail(span, format!("this formula has {} lanes, but {lanes} are wanted", term.width))
    }

    /// The tolerance for lanes of `scalar`. Integers take none from `[defaults]`, which is written
    /// with the floating outputs of other tests in mind.
    fn tolerance_for<'t>(&self, wanted: &Wanted<'t>, scalar: Scalar) -> Option<&'t Tolerance>
    where
        'a: 't,
    {
        let keys = &self.test.keys;
        let is_own = keys.written.iter().any(|key| key.as_str() == "tolerance");
        let applies = scalar.is_float() || (is_own && !wanted.test_has_floats);
        let Short(tolerance) = wanted.tolerance.or(keys.tolerance.as_ref().filter(|_| applies))?;
        Some(tolerance)
    }

    pub(super) fn expect(
        &mut self,
        formula: &Formula,
        wanted: &Wanted,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let span = formula.text.span.clone();
        let tolerance = wanted.tolerance.or(self.test.keys.tolerance.as_ref());
        let is_derived = tolerance.is_some_and(|Short(tolerance)| tolerance.is_derived());
        for &scalar in &wanted.scalars {
            self.check_literal(formula, scalar)?;
        }
        let expectation = self.formula(&formula.text).and_then(|expr| {
            let terms = self.checked(scope, |checker| {
                checker.as_written = is_derived;
                checker.alternatives(&expr)
            });
            Some(Expectation { terms: terms?, span: span.clone(), moves_bits: expr.moves_bits() })
        });
        if expectation.is_none() {
            // The tolerance may have problems of its own.
            let placeholder = Term::scalar(self.graph.int(0));
            self.acceptances(Expectation::given(placeholder, &span), wanted, scope);
        }
        self.acceptances(expectation?, wanted, scope)
    }

    pub(super) fn acceptances(
        &mut self,
        expectation: Expectation,
        wanted: &Wanted,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let lanes = wanted.scalars.len();
        let mut acceptances: Vec<Acceptance> =
            (0..lanes).map(|lane| self.blank_acceptance(&expectation, wanted, lane)).collect();
        for term in &expectation.terms {
            let expected = self.fits(term.clone(), lanes, &expectation.span)?;
            let mut bound: Option<(Scalar, Limits)> = None;
            for (lane, acceptance) in acceptances.iter_mut().enumerate() {
                let scalar = acceptance.scalar;
                let tolerance = self.tolerance_for(wanted, scalar);
                if bound.as_ref().is_none_or(|(of, _)| *of != scalar) {
                    let limits =
                        tolerance.map(|given| self.limits(given, scalar, &expected, lanes, scope));
                    bound = Some((scalar, limits.unwrap_or_default()));
                }
                let mut value = expected.lane(lane);
                if expected.truth && wanted.vector && !scalar.is_float() {
                    let zero = self.graph.int(0);
                    value = self.graph.call("-", &[zero, value]);
                }
                let value = self.stored_as(value, scalar, &expectation.span)?;
                let mut alternative = bound.as_ref()?.1.around(value, lane, &mut self.graph);
                if let Some(tolerance) = tolerance.filter(|_| acceptance.derived) {
                    let derived = self.derived(value, scalar, tolerance, &expectation.span)?;
                    alternative.abs = self.larger(alternative.abs, Some(derived));
                }
                if let Some(leeway) = &expected.leeway {
                    alternative.ulp = self.larger(alternative.ulp, leeway.ulp.get(lane).copied());
                    alternative.abs = self.larger(alternative.abs, leeway.abs.get(lane).copied());
                    acceptance.signed_zero &= leeway.abs.is_empty();
                }
                let asked = tolerance.and_then(|tolerance| tolerance.bits.as_ref());
                if scalar.is_float() && asked.map_or(expectation.moves_bits, |flag| flag.0) {
                    alternative.bits = Some(self.graph.copied_bits(value, scalar));
                }
                if !acceptance.alternatives.contains(&alternative) {
                    acceptance.alternatives.push(alternative);
                }
            }
        }
        Some(acceptances)
    }

    /// All of a lane's acceptance but its alternatives.
    fn blank_acceptance(
        &self,
        expectation: &Expectation,
        wanted: &Wanted,
        lane: usize,
    ) -> Acceptance {
        let scalar = wanted.scalars[lane];
        let tolerance = self.tolerance_for(wanted, scalar);
        let derived = scalar.is_float() && tolerance.is_some_and(Tolerance::is_derived);
        let may_flush = tolerance.is_none_or(Tolerance::may_flush);
        // A derived limit has room for what the device flushes, except where `exact` sets it aside.
        let is_covered = derived && tolerance.is_some_and(|tolerance| tolerance.exact.is_none());
        let leeway = expectation.terms.first().and_then(|term| term.leeway.as_ref());
        Acceptance {
            scalar,
            alternatives: Vec::new(),
            defined: wanted.defined.as_ref().map(|defined| defined.lane(lane)),
            signed_zero: tolerance
                .is_none_or(|given| is_set(&given.signed_zero) || !given.has_limit()),
            flushing: Flushing {
                as_declared: may_flush && !is_covered,
                result: false,
                images: if may_flush { self.float_images.clone() } else { Vec::new() },
            },
            derived,
            span: expectation.span.clone(),
            explanation: leeway.map(|leeway| leeway.words.clone()).unwrap_or_default(),
        }
    }

    fn larger(&mut self, one: Option<Id>, other: Option<Id>) -> Option<Id> {
        one.into_iter().chain(other).reduce(|a, b| self.graph.call("fmax", &[a, b]))
    }

    /// How far from its value an alternative reaches, if it has limits.
    pub(super) fn reach(&mut self, alternative: &Alternative, scalar: Scalar) -> Option<Id> {
        let value = self.graph.to_real(alternative.value);
        let in_ulps = alternative.ulp.map(|count| {
            let ulp = self.graph.spacing(value, scalar);
            self.graph.call("*", &[count, ulp])
        });
        let relative = alternative.rel.map(|share| {
            let size = self.graph.call("fabs", &[value]);
            self.graph.call("*", &[share, size])
        });
        let scaled = self.larger(in_ulps, relative);
        let reach = self.larger(scaled, alternative.abs)?;
        let zero = self.graph.real(0.0);
        let is_finite = self.graph.call("isfinite", &[value]);
        let reach = self.graph.select(is_finite, reach, zero);
        Some(alternative.exact.map_or(reach, |exact| self.graph.select(exact, zero, reach)))
    }
}
