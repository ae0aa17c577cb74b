//! Binds an `expect` and its tolerance to what each lane of a result must be.

use super::binder::Binder;
use super::ties::TolerantSearch;
use super::tolerance::WrittenLimits;
use crate::diagnostic::Span;
use crate::formula::{Id, Node, Scope, Search, Term, Tree};
use crate::spec::file::keys::{Formula, Short, ToleranceKeys, is_set};
use crate::spec::model::{Acceptance, Alternative, Flushing};
use crate::value::Scalar;

/// Some lanes of an output that one formula describes.
pub(super) struct OutputLanes<'a> {
    pub scalars: Vec<Scalar>,
    /// Whether the lanes are those of a vector, in which OpenCL's true is -1.
    pub is_vector: bool,
    /// The output's own tolerance.
    pub tolerance: Option<&'a ToleranceKeys>,
    /// The output's `where`.
    pub defined: Option<Term>,
    /// What the kernel wrote, if the output is a buffer of a kernel test.
    pub written: Option<Vec<Node>>,
}

/// What an `expect` says.
pub(super) struct Expectation {
    /// One for each alternative.
    terms: Vec<Term>,
    span: Span,
    /// Whether it is a call of a function that only moves bits.
    moves_bits: bool,
    /// Its uses of `argmin` and `argmax`.
    searches: Vec<Search>,
}

impl Expectation {
    /// Values from a list or a file.
    pub fn given(term: Term, span: &Span) -> Expectation {
        Expectation {
            terms: vec![term],
            span: span.clone(),
            moves_bits: false,
            searches: Vec::new(),
        }
    }
}

impl<'a> Binder<'a> {
    fn test_tolerance(&self) -> Option<&'a ToleranceKeys> {
        self.test.keys.tolerance.as_ref().map(|Short(tolerance)| tolerance)
    }

    /// The tolerance for lanes of `scalar`. Integers take none from `[defaults]`, which is written
    /// with the floating outputs of other tests in mind.
    fn tolerance_for<'t>(
        &self,
        output: &OutputLanes<'t>,
        scalar: Scalar,
    ) -> Option<&'t ToleranceKeys>
    where
        'a: 't,
    {
        let is_for_integers =
            self.test.keys.written.has("tolerance") && !self.tolerance_context.has_float_output;
        output.tolerance.or(self.test_tolerance().filter(|_| scalar.is_float() || is_for_integers))
    }

    /// An acceptance for each lane, from a formula.
    pub(super) fn expect(
        &mut self,
        formula: &Formula,
        output: &OutputLanes,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        for &scalar in &output.scalars {
            self.check_literal(formula, scalar)?;
        }
        let Some(expectation) = self.expectation(formula, output, scope) else {
            // The tolerance may have problems of its own.
            let placeholder = Term::scalar(self.graph.int(0));
            self.acceptances(Expectation::given(placeholder, &formula.text.span), output, scope);
            return None;
        };
        self.acceptances(expectation, output, scope)
    }

    fn expectation(
        &mut self,
        formula: &Formula,
        output: &OutputLanes,
        scope: &Scope,
    ) -> Option<Expectation> {
        let tolerance = output.tolerance.or(self.test_tolerance());
        let expr = self.formula(&formula.text)?;
        let check = |binder: &mut Self, computed_in| {
            binder.checked(scope, |checker| {
                checker.as_written = tolerance.is_some_and(ToleranceKeys::is_derived);
                checker.searches = output.written.is_some().then(Vec::new);
                checker.computed_in = computed_in;
                let terms = checker.alternatives(&expr)?;
                Some((terms, checker.searches.take().unwrap_or_default()))
            })
        };
        let (mut terms, mut searches) = check(self, None)?;
        // Without a search of reals, `compute` may be meant for other outputs, and name no floating type.
        if searches.iter().any(|search| search.scalar.is_float())
            && let Some(name) = tolerance.and_then(|tolerance| tolerance.compute.as_ref())
        {
            let named = self.floating_type(name)?;
            (terms, searches) = check(self, Some(named))?;
        }
        Some(Expectation {
            terms,
            span: formula.text.span.clone(),
            moves_bits: expr.moves_bits(),
            searches,
        })
    }

    pub(super) fn acceptances(
        &mut self,
        expectation: Expectation,
        output: &OutputLanes,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let lanes = output.scalars.len();
        let mut acceptances: Vec<Acceptance> =
            (0..lanes).map(|lane| self.blank_acceptance(&expectation, output, lane)).collect();
        if !expectation.searches.is_empty() {
            self.allow_indices(&mut acceptances, &expectation, output, scope)?;
            return Some(acceptances);
        }
        for term in &expectation.terms {
            let expected = self.fits(term.clone(), lanes, &expectation.span)?;
            let mut limits = WrittenLimits::default();
            for (lane, acceptance) in acceptances.iter_mut().enumerate() {
                // The limits depend on the type, which changes only between the fields of a struct.
                let scalar = acceptance.scalar;
                if lane == 0 || scalar != output.scalars[lane - 1] {
                    limits = match self.tolerance_for(output, scalar) {
                        Some(tolerance) => {
                            self.written_limits(tolerance, scalar, &expected, lanes, scope)
                        }
                        None => WrittenLimits::default(),
                    };
                }
                let alternative =
                    self.alternative(&expectation, &expected, &limits, output, lane)?;
                if expected.read_tolerance.as_ref().is_some_and(|allowed| !allowed.abs.is_empty()) {
                    acceptance.signed_zero = false;
                }
                acceptance.allow(alternative);
            }
        }
        for acceptance in &mut acceptances {
            if let Some(tolerance) = self.tolerance_for(output, acceptance.scalar)
                && let Some(limit) = &tolerance.nmse
            {
                if output.written.is_none() {
                    return self
                        .fail(&limit.text.span, "`nmse` is for the buffers of kernel tests");
                }
                acceptance.nmse = Some(self.nmse_limit(limit, tolerance, acceptance, scope)?);
            }
        }
        Some(acceptances)
    }

    /// The alternatives of an expectation that has searches. The tolerance is about their terms.
    fn allow_indices(
        &mut self,
        acceptances: &mut [Acceptance],
        expectation: &Expectation,
        output: &OutputLanes,
        scope: &Scope,
    ) -> Option<()> {
        let span = &expectation.span;
        if output.tolerance.is_some_and(|own| own.nmse.is_some()) {
            return self.fail(
                span,
                "`nmse` says nothing of ties; give `abs`, `rel`, `ulp` or \"derived\"",
            );
        }
        let mut searches: Vec<TolerantSearch> = Vec::new();
        for &search in &expectation.searches {
            let tolerance = self.tolerance_for(output, search.scalar);
            searches.push(self.tolerant_search(search, tolerance, span, scope)?);
        }
        let written = output.written.as_ref().expect("only a buffer's formula has searches");
        for term in &expectation.terms {
            let expected = self.fits(term.clone(), acceptances.len(), span)?;
            for (lane, acceptance) in acceptances.iter_mut().enumerate() {
                let value = self.stored_as(expected.lane(lane), acceptance.scalar, span)?;
                let written = self.graph.add(written[lane].clone());
                self.allow_ties(acceptance, value, written, &searches)?;
            }
        }
        Some(())
    }

    /// One lane of `expected`, which is a term of `expectation`, with all the limits that apply to it.
    fn alternative(
        &mut self,
        expectation: &Expectation,
        expected: &Term,
        limits: &WrittenLimits,
        output: &OutputLanes,
        lane: usize,
    ) -> Option<Alternative> {
        let scalar = output.scalars[lane];
        let tolerance = self.tolerance_for(output, scalar);
        let mut value = expected.lane(lane);
        if expected.truth && output.is_vector && !scalar.is_float() {
            value = self.graph.build(Tree::from(0) - value);
        }
        let value = self.stored_as(value, scalar, &expectation.span)?;
        let mut alternative = limits.around(value, lane, &mut self.graph);
        if let Some(tolerance) = tolerance.filter(|given| scalar.is_float() && given.is_derived()) {
            let derived = self.derived_limit(value, scalar, tolerance, &expectation.span)?;
            alternative.abs = self.larger(alternative.abs, Some(derived));
        }
        // A sampled read of an image brings limits of its own.
        if let Some(allowed) = &expected.read_tolerance {
            alternative.ulp = self.larger(alternative.ulp, allowed.ulp.get(lane).copied());
            alternative.abs = self.larger(alternative.abs, allowed.abs.get(lane).copied());
        }
        let asked = tolerance.and_then(|tolerance| tolerance.bits.as_ref());
        if scalar.is_float() && asked.map_or(expectation.moves_bits, |flag| flag.0) {
            alternative.bits = Some(self.graph.copied_bits(value, scalar));
        }
        Some(alternative)
    }

    /// All of a lane's acceptance but its alternatives.
    fn blank_acceptance(
        &self,
        expectation: &Expectation,
        output: &OutputLanes,
        lane: usize,
    ) -> Acceptance {
        let scalar = output.scalars[lane];
        let tolerance = self.tolerance_for(output, scalar);
        let derived = scalar.is_float() && tolerance.is_some_and(ToleranceKeys::is_derived);
        let may_flush = tolerance.is_none_or(ToleranceKeys::may_flush);
        // A derived limit has room for what the device flushes, except where `exact` sets it aside.
        let is_covered = derived && tolerance.is_some_and(|tolerance| tolerance.exact.is_none());
        let of_sampler = expectation.terms.first().and_then(|term| term.read_tolerance.as_ref());
        Acceptance {
            scalar,
            alternatives: Vec::new(),
            defined: output.defined.as_ref().map(|defined| defined.lane(lane)),
            signed_zero: tolerance
                .is_none_or(|given| is_set(&given.signed_zero) || !given.has_limit()),
            flushing: Flushing {
                as_declared: may_flush && !is_covered,
                result: false,
                images: if may_flush {
                    self.tolerance_context.float_images.clone()
                } else {
                    Vec::new()
                },
            },
            derived,
            nmse: None,
            ties: None,
            span: expectation.span.clone(),
            explanation: of_sampler.map_or(Vec::new(), |allowed| allowed.explanation.clone()),
        }
    }

    /// The larger of two limits, either of which may be absent.
    fn larger(&mut self, one: Option<Id>, other: Option<Id>) -> Option<Id> {
        one.into_iter().chain(other).reduce(|one, other| self.graph.build(one.max(other)))
    }

    /// How far from its value an alternative reaches, if it has limits.
    pub(super) fn reach(&mut self, alternative: &Alternative, scalar: Scalar) -> Option<Id> {
        let value = self.graph.to_real(alternative.value);
        let in_ulps = alternative.ulp.map(|count| {
            let ulp = self.graph.spacing(value, scalar);
            self.graph.build(count * ulp)
        });
        let relative = alternative.rel.map(|share| self.graph.build(share * value.abs()));
        let scaled = self.larger(in_ulps, relative);
        let widest = self.larger(scaled, alternative.abs)?;
        let reach = value.is_finite().select(widest, 0.0);
        Some(self.graph.build(match alternative.exact {
            Some(exact) => exact.select(0.0, reach),
            None => reach,
        }))
    }
}
