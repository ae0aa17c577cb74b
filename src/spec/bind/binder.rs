//! The state of binding one case: the problems so far, and the graph that its formulas go into.

use super::array::BoundArrays;
use super::names::{LimitScopes, limit_scope, type_scope};
use crate::diagnostic::{Problem, Span};
use crate::formula::{Checker, Draw, Expr, Graph, Id, RandomSource, Scope, Term, parse};
use crate::spec::c::{Signatures, Untold};
use crate::spec::file::keys::{Formula, WrittenKeys};
use crate::spec::{Case, DeviceLimit, Spec, Target, Test, Text};
use crate::value::Arithmetic;

const MAX_SPLICES: usize = 1000;

/// What the tolerance of one output needs to know of the rest of the test.
#[derive(Default)]
pub(super) struct ToleranceContext {
    /// Whether some output is floating, which is then what the test's tolerance is for.
    pub has_float_output: bool,
    /// How each argument of a kernel test is filled.
    pub draws: Vec<Draw>,
    /// The memory slots of the images whose subnormals any device may flush.
    pub float_images: Vec<usize>,
}

/// Where a method gives `None`, the reason is in `problems`, with two exceptions: see
/// [`Binder::missing`] and [`Binder::bad_value`]. Methods go on past a problem where they can, so that
/// one run of lint shows them all.
pub(super) struct Binder<'a> {
    pub spec: &'a Spec,
    pub test: &'a Test,
    pub point: usize,
    pub target: &'a Target,
    /// The target's, as the test's build options and tolerance change it.
    pub arithmetic: Arithmetic,
    pub graph: Graph,
    pub arrays: BoundArrays,
    pub problems: Vec<Problem>,
    /// Whether a formula has made one lane of a vector depend on another.
    pub crossed_lanes: bool,
    pub tolerance_context: ToleranceContext,
    /// `T`, `Tn`, `intn`, the structs and the axes, which no argument hides.
    pub types: &'a Scope<'a>,
    pub limits: LimitScopes<'a>,
    /// Those of the code's kernels, if some argument has no `type`.
    pub signatures: Option<Result<Signatures, Untold>>,
}

impl Spec {
    /// What `bind` gives, unless it reports a problem.
    pub(super) fn with_binder<T>(
        &self,
        case: Case,
        target: &Target,
        bind: impl FnOnce(&mut Binder) -> Option<T>,
    ) -> Result<T, Vec<Problem>> {
        let test = &self.tests[case.test];
        let others =
            DeviceLimit::all().filter(|&limit| limit != DeviceLimit::AdjustedWorkGroupSize);
        let fixed = limit_scope(Scope::default(), target, others);
        let adjusted =
            limit_scope(Scope::inside(&fixed), target, [DeviceLimit::AdjustedWorkGroupSize]);
        let types = type_scope(self, test, case.point, test.width(case.point), &adjusted);
        let mut binder = Binder {
            spec: self,
            test,
            point: case.point,
            target,
            arithmetic: target.arithmetic,
            graph: Graph::default(),
            arrays: BoundArrays::new(),
            problems: Vec::new(),
            crossed_lanes: false,
            tolerance_context: ToleranceContext::default(),
            types: &types,
            limits: LimitScopes::new(&fixed, &adjusted),
            signatures: None,
        };
        bind(&mut binder).filter(|_| binder.problems.is_empty()).ok_or(binder.problems)
    }
}

/// Reporting problems.
impl Binder<'_> {
    /// Reports a problem past which binding goes on.
    pub fn complain(&mut self, span: &Span, message: impl Into<String>) {
        self.problems.push(Problem::new(span, message));
    }

    pub fn report<T>(&mut self, problem: Problem) -> Option<T> {
        self.problems.push(problem);
        None
    }

    pub fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(Problem::new(span, message))
    }

    /// Reports something that is absent, unless a misspelt key may be the cause.
    pub fn missing<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        if self.test.damaged { None } else { self.fail(span, message) }
    }

    /// Reports a value that is wrong, unless it may be right on a real device.
    pub fn bad_value<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        if self.target.nominal && self.limits.used_any() { None } else { self.fail(span, message) }
    }

    /// Reports each of the `misplaced` keys that a table has, as "`key` `why`".
    pub fn refuse(&mut self, written: &WrittenKeys, misplaced: &[&str], why: &str) {
        self.problems.extend(written.refused(misplaced, why));
    }
}

/// Reading formulas into the graph.
impl Binder<'_> {
    pub fn checked<T>(
        &mut self,
        scope: &Scope,
        check: impl FnOnce(&mut Checker) -> Option<T>,
    ) -> Option<T> {
        let mut checker = Checker::new(&mut self.graph, scope, self.arithmetic);
        let result = check(&mut checker);
        self.crossed_lanes |= checker.crossed_lanes;
        self.problems.append(&mut checker.problems);
        result
    }

    /// Parses a text that has nothing left to splice.
    pub fn parse(&mut self, text: &Text) -> Option<Expr> {
        parse(text, |part| text.locate(part)).map_or_else(|problem| self.report(problem), Some)
    }

    /// Replaces each `${...}` by the type, string or number inside.
    pub fn splice(&mut self, text: &Text, scope: &Scope) -> Option<Text> {
        let longest = 2 * self.spec.source.text.len() + (1 << 16);
        let mut text = text.clone();
        for _ in 0..MAX_SPLICES {
            let Some(start) = text.find("${") else { return Some(text) };
            let Some(end) = text[start..].find('}').map(|length| start + length) else {
                return self.fail(&text.locate(&(start..start + 2)), "this `${` has no `}`");
            };
            let inner = self.parse(&text.part(start + 2..end))?;
            let value = self.checked(scope, |checker| checker.text(&inner))?;
            if text.len() + value.len() > longest {
                break;
            }
            text = text.replaced(start..end + 1, &value);
        }
        let message =
            format!("this text needs more than {MAX_SPLICES} splices, or grows without end");
        self.fail(&text.span, message)
    }

    /// Splices and parses a formula.
    pub fn formula(&mut self, text: &Text) -> Option<Expr> {
        if !text.contains("${") {
            return self.parse(text);
        }
        let spliced = self.splice(text, self.types)?;
        self.parse(&spliced)
    }

    /// The `value` of `rows` elements of `lanes` lanes, which may draw from the random numbers of `name`.
    pub fn random_term(
        &mut self,
        formula: &Formula,
        name: &str,
        rows: usize,
        lanes: usize,
        scope: &Scope,
    ) -> Option<Term> {
        let expr = self.formula(&formula.text)?;
        let term = self.checked(scope, |checker| {
            checker.random = Some(RandomSource::new(name, rows, lanes));
            checker.term(&expr)
        })?;
        self.fits(term, lanes, &formula.text.span)
    }

    fn condition(&mut self, formula: &Formula, scope: &Scope) -> Option<Term> {
        let expr = self.formula(&formula.text)?;
        self.checked(scope, |checker| checker.condition(&expr))
    }

    /// Whether a formula holds, for each of `lanes` lanes.
    pub fn holds_by_lane(
        &mut self,
        formula: &Formula,
        lanes: usize,
        scope: &Scope,
    ) -> Option<Term> {
        let term = self.condition(formula, scope)?;
        self.fits(term, lanes, &formula.text.span)
    }

    /// Whether a formula holds in all the lanes that it has.
    pub fn holds(&mut self, formula: &Formula, scope: &Scope) -> Option<Id> {
        let term = self.condition(formula, scope)?;
        Some(self.in_all_lanes(&term))
    }

    pub fn in_all_lanes(&mut self, condition: &Term) -> Id {
        let both = |so_far: Id, &next: &Id| self.graph.build(so_far.select(next, 0));
        condition.lanes[1..].iter().fold(condition.lanes[0], both)
    }

    /// `term`, if it has `lanes` lanes or is one value for all.
    pub fn fits(&mut self, term: Term, lanes: usize, span: &Span) -> Option<Term> {
        if term.lanes.len() == 1 || term.width == lanes {
            return Some(term);
        }
        self.fail(span, format!("this formula has {} lanes, but {lanes} are wanted", term.width))
    }
}
