//! Binds the keys of a tolerance.

use super::binder::Binder;
use crate::diagnostic::{Problem, Span};
use crate::formula::{
    Approximate, Checker, Computation, Draw, Expr, Graph, Id, Scope, Term, derived_bound,
    draw_of_formula,
};
use crate::reference::{Op, overloads, relaxed_limit};
use crate::spec::Text;
use crate::spec::file::keys::{Data, Formula, ToleranceKeys, is_set};
use crate::spec::model::{Alternative, Argument, Fill};
use crate::value::{Number, Scalar, Wide};

/// The functions that have `half_` and `native_` forms.
const REDUCED: [&str; 14] = [
    "cos", "divide", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "recip", "rsqrt",
    "sin", "sqrt", "tan",
];

/// The limits that a tolerance spells out, for all lanes.
#[derive(Default)]
pub(super) struct WrittenLimits {
    ulp: Option<Term>,
    abs: Option<Term>,
    rel: Option<Term>,
    exact: Option<Term>,
}

impl WrittenLimits {
    pub fn around(&self, value: Id, lane: usize, graph: &mut Graph) -> Alternative {
        let mut real = |limit: &Option<Term>| Some(graph.to_real(limit.as_ref()?.lane(lane)));
        Alternative {
            ulp: real(&self.ulp),
            abs: real(&self.abs),
            rel: real(&self.rel),
            exact: self.exact.as_ref().map(|exact| exact.lane(lane)),
            ..Alternative::exactly(value)
        }
    }
}

impl ToleranceKeys {
    /// `compute`, `accumulate` and `uses` mean nothing else, so they ask for it too.
    pub(super) fn is_derived(&self) -> bool {
        let is_implied = self.compute.is_some() || self.accumulate.is_some() || self.uses.is_some();
        self.derived.as_ref().map_or(is_implied, |flag| flag.0)
    }

    pub(super) fn has_limit(&self) -> bool {
        self.ulp.is_some()
            || self.abs.is_some()
            || self.rel.is_some()
            || self.nmse.is_some()
            || self.is_derived()
    }

    pub(super) fn may_flush(&self) -> bool {
        self.flush.as_ref().map_or(!is_set(&self.bits), |flag| flag.0)
    }

    /// The string or the only key of a tolerance that asks for nothing, such as `"loose"`.
    fn lone_idle_word(&self) -> Option<&Text> {
        let has_rules = self.signed_zero.is_some() || self.flush.is_some() || self.bits.is_some();
        if has_rules || self.has_limit() || self.derived.is_some() || self.written.damaged {
            return None;
        }
        match &self.written.own[..] {
            [only] => Some(only),
            _ => self.written.shorthand.as_ref(),
        }
    }
}

/// The operation that `native_exp` or the like stands in for, and which form it is.
fn approximate(name: &str) -> Option<(Op, Approximate)> {
    let (prefix, function) = name.split_once('_')?;
    let primitive = match function {
        "divide" | "recip" => "/",
        "powr" | "pown" => "pow",
        "rootn" => "root",
        other => other,
    };
    let form = match prefix {
        "native" if REDUCED.contains(&function) => Approximate::Native,
        "half" if REDUCED.contains(&function) => Approximate::Half,
        "relaxed" if relaxed_limit(primitive).is_some() => Approximate::Relaxed,
        _ => return None,
    };
    Some((overloads(primitive).first()?.op(), form))
}

/// How one leaf is filled, as far as the error of a sum over it goes.
fn draw_of_leaf(fill: &Fill, scalar: Scalar, graph: &Graph) -> Draw {
    match (fill, fill.range()) {
        // Distinct values are shuffled, but they are not independent.
        (Fill::Drawn(domain), _) if domain.distinct && domain.hard.is_empty() => {
            Draw::Peaked { is_symmetric: false }
        }
        (Fill::Drawn(domain), Some(ends)) if domain.hard.is_empty() => {
            let [least, greatest] = ends.map(|end| Number::from_bits(scalar, end).to_wide());
            if least.equals(-greatest) { Draw::Symmetric } else { Draw::Random }
        }
        (Fill::Formula(root), _) => draw_of_formula(graph, *root, scalar),
        (Fill::Drawn(_), _) => Draw::Pattern,
        (Fill::Unwritten, _) => Draw::Unknown,
    }
}

/// The same for a whole argument.
pub(super) fn draw(argument: &Argument, graph: &Graph) -> Draw {
    let leaves = argument.fills().into_iter().flatten().zip(&argument.leaves);
    // Lanes that share a draw follow each other, which sums over several of them must not rely on.
    if graph.shares_draws(&argument.formulas()) {
        return Draw::Unknown;
    }
    let draws = leaves.map(|(fill, leaf)| draw_of_leaf(fill, leaf.scalar, graph));
    let both = |one: Draw, other: Draw| match (one, other) {
        _ if one == other => one,
        (Draw::Symmetric | Draw::Random, Draw::Symmetric | Draw::Random) => Draw::Random,
        _ if one.is_random() && other.is_random() => Draw::Peaked { is_symmetric: false },
        _ => Draw::Unknown,
    };
    draws.reduce(both).unwrap_or(Draw::Pattern)
}

/// The problem with a name in `uses` that is no approximate function.
fn unknown_function(name: &Text) -> Problem {
    let forms = |function| ["native", "half", "relaxed"].map(|form| format!("{form}_{function}"));
    let known = REDUCED.into_iter().flat_map(forms).filter(|known| approximate(known).is_some());
    let problem = Problem::unknown(&name.span, "function", name, known);
    match problem.help {
        Some(_) => problem,
        None => problem.help("name it as `native_exp`, `half_exp` or `relaxed_exp`"),
    }
}

impl Binder<'_> {
    /// How far from `value` the device may be, if each of its operations is within its own limit.
    pub(super) fn derived_limit(
        &mut self,
        value: Id,
        scalar: Scalar,
        tolerance: &ToleranceKeys,
        span: &Span,
    ) -> Option<Id> {
        let operations = match &tolerance.compute {
            Some(name) => self.floating_type(name)?,
            None => scalar,
        };
        let accumulator = match &tolerance.accumulate {
            Some(name) => self.floating_type(name)?,
            None => operations,
        };
        let mut functions = Vec::new();
        for name in tolerance.uses.iter().flatten() {
            let name = self.splice(name, self.types)?;
            functions.push(approximate(&name).or_else(|| self.report(unknown_function(&name)))?);
        }
        let arithmetic = if tolerance.may_flush() {
            self.arithmetic
        } else {
            self.arithmetic.with_flushing(false)
        };
        let computation = Computation {
            result: scalar,
            operations,
            accumulator,
            arithmetic,
            approximate: &functions,
            draws: &self.tolerance_context.draws,
        };
        match derived_bound(&mut self.graph, value, &computation) {
            Ok(bound) => Some(bound),
            Err(why) => {
                let problem = Problem::new(span, format!("cannot derive a tolerance: {why}"));
                self.report(problem.help("give `ulp`, `abs` or `rel`"))
            }
        }
    }

    pub(super) fn floating_type(&mut self, name: &Text) -> Option<Scalar> {
        let written = self.written_type(name)?;
        match written.element.leaves().first() {
            Some(leaf)
                if leaf.scalar.is_float()
                    && leaf.fields.is_empty()
                    && written.extents.is_empty() =>
            {
                Some(leaf.scalar)
            }
            _ => self.fail(&name.span, "expected half, float or double"),
        }
    }

    /// The limits for `lanes` lanes of `scalar`. Their formulas can name the `expected` value.
    pub(super) fn written_limits(
        &mut self,
        tolerance: &ToleranceKeys,
        scalar: Scalar,
        expected: &Term,
        lanes: usize,
        scope: &Scope,
    ) -> WrittenLimits {
        if let Some(word) = tolerance.lone_idle_word() {
            let problem =
                Problem::new(&word.span, "a tolerance is \"derived\" or has `ulp`, `abs` or `rel`");
            self.problems.push(problem.help("for example `tolerance = { ulp = 2 }`"));
        }
        let mut limit = |key: &Option<Data>| {
            let formula = self.for_type(key.as_ref()?, scalar)?;
            self.limit(formula, expected, lanes, scope)
        };
        let ulp = if scalar.is_float() { limit(&tolerance.ulp) } else { None };
        let abs = limit(&tolerance.abs);
        let rel = limit(&tolerance.rel);
        let exact = tolerance.exact.as_ref().and_then(|formula| {
            let term =
                self.about(expected, formula, scope, |checker, expr| checker.condition(expr))?;
            self.fits(term, lanes, &formula.text.span)
        });
        WrittenLimits { ulp, abs, rel, exact }
    }

    fn limit(
        &mut self,
        formula: &Formula,
        expected: &Term,
        lanes: usize,
        scope: &Scope,
    ) -> Option<Term> {
        let span = &formula.text.span;
        let limit = self.about(expected, formula, scope, |checker, expr| checker.term(expr))?;
        match self.graph.as_constant(limit.lane(0)).map(|limit| limit.to_wide()) {
            Some(limit) if limit == Wide::INFINITY => {
                self.fail(span, "an infinite tolerance checks nothing")
            }
            Some(limit) if !Wide::ZERO.at_most(limit) => {
                self.fail(span, "a tolerance must be 0 or more")
            }
            _ => self.fits(limit, lanes, span),
        }
    }

    /// Checks a formula in which the name `expected` stands for that term.
    fn about(
        &mut self,
        expected: &Term,
        formula: &Formula,
        scope: &Scope,
        check: impl FnOnce(&mut Checker, &Expr) -> Option<Term>,
    ) -> Option<Term> {
        let expr = self.formula(&formula.text)?;
        self.checked(scope, |checker| {
            checker.given = vec![("expected", expected.clone())];
            check(checker, &expr)
        })
    }

    /// A formula, or the entry of a table for the result's type or else for `T`.
    fn for_type<'d>(&mut self, data: &'d Data, scalar: Scalar) -> Option<&'d Formula> {
        let (table, span) = match data {
            Data::One(formula) => return Some(formula),
            Data::List(_, span) => {
                return self.fail(span, "expected a number, a formula or a table by type");
            }
            Data::Table(table, span) => (table, span),
        };
        if let Some(key) = table.keys().find(|key| Scalar::parse(key).is_none()) {
            return self.report(Problem::unknown(
                &key.span,
                "type",
                key,
                Scalar::ALL.map(Scalar::name),
            ));
        }
        let of_test = || table.get(self.test.scalar(self.point)?.name());
        match table.get(scalar.name()).or_else(of_test) {
            Some(entry) => self.for_type(entry, scalar),
            None => self.fail(span, format!("this table has no limit for {scalar}")),
        }
    }
}
