//! Binds an `expect` and its tolerance to what each lane of a result must be.

use super::binder::Binder;
use super::keys::{Data, Formula, Short, Tolerance, is_set};
use super::model::{Acceptance, Alternative};
use crate::formula::{Id, Problem, Scope, Span, Term, derived_bound};
use crate::value::{Scalar, Wide};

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

impl Binder<'_> {
    pub(super) fn fits(&mut self, term: Term, lanes: usize, span: &Span) -> Option<Term> {
        if term.lanes.len() == 1 || term.width == lanes {
            return Some(term);
        }
        self.fail(span, format!("this formula has {} lanes, but {lanes} are wanted", term.width))
    }

    pub(super) fn expect(
        &mut self,
        formula: &Formula,
        wanted: &Wanted,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let tolerance = wanted.tolerance.or(self.test.keys.tolerance.as_ref());
        let is_derived = tolerance.is_some_and(|Short(tolerance)| is_set(&tolerance.derived));
        let terms = self.formula(&formula.text).and_then(|expr| {
            self.checked(scope, |checker| {
                checker.as_written = is_derived;
                checker.alternatives(&expr)
            })
        });
        if terms.is_none() {
            // The tolerance may have problems of its own.
            let placeholder = Term::scalar(self.graph.int(0));
            self.acceptances(vec![placeholder], &formula.text.span, wanted, scope);
        }
        self.acceptances(terms?, &formula.text.span, wanted, scope)
    }

    pub(super) fn acceptances(
        &mut self,
        terms: Vec<Term>,
        span: &Span,
        wanted: &Wanted,
        scope: &Scope,
    ) -> Option<Vec<Acceptance>> {
        let shared = self.test.keys.tolerance.as_ref();
        let tolerance_of = |scalar: Scalar| {
            let applicable = shared.filter(|_| scalar.is_float() || !wanted.test_has_floats);
            wanted.tolerance.or(applicable).map(|Short(tolerance)| tolerance)
        };
        let acceptance = |(lane, &scalar): (usize, &Scalar)| Acceptance {
            scalar,
            alternatives: Vec::new(),
            defined: wanted.defined.as_ref().map(|defined| defined.lane(lane)),
            signed_zero: tolerance_of(scalar)
                .is_none_or(|t| is_set(&t.signed_zero) || !t.has_limit()),
            may_flush: tolerance_of(scalar)
                .is_none_or(|t| t.flush.as_ref().map_or(!is_set(&t.bits), |flush| flush.0)),
            span: span.clone(),
            explanation: terms
                .first()
                .and_then(|term| term.leeway.as_ref())
                .map(|leeway| leeway.words.clone())
                .unwrap_or_default(),
        };
        let mut acceptances: Vec<Acceptance> =
            wanted.scalars.iter().enumerate().map(acceptance).collect();
        for term in terms {
            let expected = self.fits(term, acceptances.len(), span)?;
            let mut limits: Option<(Scalar, [Option<Term>; 4])> = None;
            for (lane, acceptance) in acceptances.iter_mut().enumerate() {
                let (scalar, mut value) = (acceptance.scalar, expected.lane(lane));
                if expected.truth && wanted.vector && !scalar.is_float() {
                    let zero = self.graph.int(0);
                    value = self.graph.call("-", &[zero, value]);
                }
                let tolerance = tolerance_of(scalar);
                if limits.as_ref().is_none_or(|(of, _)| *of != scalar) {
                    let terms = tolerance
                        .map(|t| self.limits(t, scalar, &expected, wanted.scalars.len(), scope));
                    limits = Some((scalar, terms.unwrap_or_default()));
                }
                let [ulp, abs, rel, exact] =
                    limits.as_ref()?.1.each_ref().map(|term| Some(term.as_ref()?.lane(lane)));
                let value = self.stored_as(value, scalar, span)?;
                let [ulp, mut abs, rel] =
                    [ulp, abs, rel].map(|limit| Some(self.graph.to_real(limit?)));
                if scalar.is_float() && tolerance.is_some_and(|t| is_set(&t.derived)) {
                    let bound = self.derived(value, scalar, span)?;
                    abs = Some(abs.map_or(bound, |abs| self.graph.call("fmax", &[abs, bound])));
                }
                let mut widened = |limit: Option<Id>, more: Option<&Id>| {
                    limit
                        .into_iter()
                        .chain(more.copied())
                        .reduce(|a, b| self.graph.call("fmax", &[a, b]))
                };
                let leeway = expected.leeway.as_ref();
                let (ulp, abs) = (
                    widened(ulp, leeway.and_then(|l| l.ulp.get(lane))),
                    widened(abs, leeway.and_then(|l| l.abs.get(lane))),
                );
                acceptance.signed_zero &= leeway.is_none_or(|leeway| leeway.abs.is_empty());
                let alternative = Alternative { value, ulp, abs, rel, exact };
                if !acceptance.alternatives.contains(&alternative) {
                    acceptance.alternatives.push(alternative);
                }
            }
        }
        Some(acceptances)
    }

    fn derived(&mut self, value: Id, scalar: Scalar, span: &Span) -> Option<Id> {
        derived_bound(&mut self.graph, value, scalar, self.arithmetic).map_or_else(
            |why| {
                self.report(
                    Problem::new(span, format!("cannot derive a tolerance: {why}"))
                        .help("give `ulp`, `abs` or `rel`"),
                )
            },
            Some,
        )
    }

    /// `ulp`, `abs`, `rel` and `exact`.
    fn limits(
        &mut self,
        tolerance: &Tolerance,
        scalar: Scalar,
        expected: &Term,
        lanes: usize,
        scope: &Scope,
    ) -> [Option<Term>; 4] {
        if let [word] = &tolerance.written[..]
            && !tolerance.damaged
            && !tolerance.has_limit()
            && tolerance.signed_zero.is_none()
            && tolerance.flush.is_none()
            && tolerance.bits.is_none()
            && word.as_str() != "derived"
        {
            let problem =
                Problem::new(&word.span, "a tolerance is \"derived\" or has `ulp`, `abs` or `rel`");
            self.problems.push(problem.help("for example `tolerance = { ulp = 2 }`"));
        }
        let ulp = tolerance.ulp.as_ref().filter(|_| scalar.is_float());
        let [ulp, abs, rel] = [ulp, tolerance.abs.as_ref(), tolerance.rel.as_ref()].map(|data| {
            let formula = self.for_type(data?, scalar)?;
            self.given = vec![("expected", expected.clone())];
            let limit = self.term(formula, scope)?;
            match self.graph.as_constant(limit.lane(0)).map(|limit| limit.to_wide()) {
                Some(limit) if limit == Wide::INFINITY => {
                    self.fail(&formula.text.span, "an infinite tolerance checks nothing")
                }
                Some(limit) if !Wide::ZERO.at_most(limit) => {
                    self.fail(&formula.text.span, "a tolerance must be 0 or more")
                }
                _ => self.fits(limit, lanes, &formula.text.span),
            }
        });
        let exact = tolerance.exact.as_ref().and_then(|formula| {
            self.given = vec![("expected", expected.clone())];
            self.condition(formula, scope)
                .and_then(|term| self.fits(term, lanes, &formula.text.span))
        });
        [ulp, abs, rel, exact]
    }

    /// A formula, or the entry of a table for the result's type or else for `T`.
    fn for_type<'d>(&mut self, data: &'d Data, scalar: Scalar) -> Option<&'d Formula> {
        match data {
            Data::One(formula) => Some(formula),
            Data::List(_, span) => {
                self.fail(span, "expected a number, a formula or a table by type")
            }
            Data::Table(table, span) => {
                let names = Scalar::ALL.map(Scalar::name);
                if let Some(key) = table.keys().find(|key| Scalar::parse(key).is_none()) {
                    return self.report(Problem::unknown(&key.span, "type", key, names));
                }
                match table
                    .get(scalar.name())
                    .or_else(|| table.get(self.test.scalar(self.point)?.name()))
                {
                    Some(entry) => self.for_type(entry, scalar),
                    None => self.fail(span, format!("this table has no limit for {scalar}")),
                }
            }
        }
    }
}

impl Tolerance {
    fn has_limit(&self) -> bool {
        self.ulp.is_some() || self.abs.is_some() || self.rel.is_some() || is_set(&self.derived)
    }
}
