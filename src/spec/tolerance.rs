//! Binds the keys of a tolerance.

use super::binder::Binder;
use super::keys::{Data, Formula, Tolerance, is_set};
use super::model::{Alternative, Argument, Contents, Domain, Fill};
use super::text::Text;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Approximate, Computation, Draw, Graph, Id, Scope, Term, derived_bound};
use crate::reference::{Op, overloads, relaxed_limit};
use crate::value::{Number, Scalar, Wide};

/// The functions that have `half_` and `native_` forms.
const REDUCED: [&str; 14] = [
    "cos", "divide", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "recip", "rsqrt",
    "sin", "sqrt", "tan",
];

/// The limits that a tolerance spells out, for all lanes.
#[derive(Default)]
pub(super) struct Limits {
    ulp: Option<Term>,
    abs: Option<Term>,
    rel: Option<Term>,
    exact: Option<Term>,
}

impl Limits {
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

impl Tolerance {
    /// `compute`, `accumulate` and `uses` mean nothing else, so they ask for it too.
    pub(super) fn is_derived(&self) -> bool {
        let is_implied = self.compute.is_some() || self.accumulate.is_some() || self.uses.is_some();
        self.derived.as_ref().map_or(is_implied, |flag| flag.0)
    }

    pub(super) fn has_limit(&self) -> bool {
        self.ulp.is_some() || self.abs.is_some() || self.rel.is_some() || self.is_derived()
    }

    pub(super) fn may_flush(&self) -> bool {
        self.flush.as_ref().map_or(!is_set(&self.bits), |flag| flag.0)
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

/// How a buffer is filled, as far as the error of a sum over it goes.
pub(super) fn draw(argument: &Argument, graph: &Graph) -> Draw {
    let Contents::Leaves(fills) = &argument.contents else { return Draw::Pattern };
    let of_leaf = |(fill, scalar): (&Fill, Scalar)| match fill {
        Fill::Drawn(Domain { range: Some(ends), hard, .. }) if hard.is_empty() => {
            let [least, greatest] = ends.map(|end| Number::from_bits(scalar, end).to_wide());
            if least.equals(-greatest) { Draw::Symmetric } else { Draw::Random }
        }
        Fill::Formula(root) if !graph.slots_read(&[*root]).is_empty() => Draw::Unknown,
        Fill::Formula(_) | Fill::Drawn(_) => Draw::Pattern,
        Fill::Unwritten => Draw::Unknown,
    };
    let draws = fills.iter().zip(argument.leaves.iter().map(|leaf| leaf.scalar)).map(of_leaf);
    let both = |one: Draw, other: Draw| match (one, other) {
        _ if one == other => one,
        (Draw::Symmetric | Draw::Random, Draw::Symmetric | Draw::Random) => Draw::Random,
        _ => Draw::Unknown,
    };
    draws.reduce(both).unwrap_or(Draw::Pattern)
}

impl Binder<'_> {
    pub(super) fn derived(
        &mut self,
        value: Id,
        scalar: Scalar,
        tolerance: &Tolerance,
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
        for name in tolerance.uses.iter().flat_map(|names| names.iter()) {
            let spliced = self.splice(name, self.types)?;
            let Some(function) = approximate(&spliced) else {
                let known = REDUCED.iter().flat_map(|function| {
                    ["native", "half", "relaxed"].map(|form| format!("{form}_{function}"))
                });
                let known = known.filter(|known| approximate(known).is_some());
                let problem = Problem::unknown(&name.span, "function", &spliced, known);
                let help = problem
                    .help
                    .clone()
                    .unwrap_or("name it as `native_exp`, `half_exp` or `relaxed_exp`".into());
                return self.report(problem.help(help));
            };
            functions.push(function);
        }
        let computation = Computation {
            result: scalar,
            operations,
            accumulator,
            arithmetic: if tolerance.may_flush() {
                self.arithmetic
            } else {
                self.arithmetic.with_flushing(false)
            },
            approximate: &functions,
            draws: &self.draws,
        };
        match derived_bound(&mut self.graph, value, &computation) {
            Ok(bound) => Some(bound),
            Err(why) => {
                let problem = Problem::new(span, format!("cannot derive a tolerance: {why}"));
                self.report(problem.help("give `ulp`, `abs` or `rel`"))
            }
        }
    }

    fn floating_type(&mut self, name: &Text) -> Option<Scalar> {
        let declared = self.declared(name, None)?;
        match declared.element.leaves().first() {
            Some(leaf)
                if leaf.scalar.is_float()
                    && leaf.fields.is_empty()
                    && declared.extents.is_empty() =>
            {
                Some(leaf.scalar)
            }
            _ => self.fail(&name.span, "expected half, float or double"),
        }
    }

    pub(super) fn limits(
        &mut self,
        tolerance: &Tolerance,
        scalar: Scalar,
        expected: &Term,
        lanes: usize,
        scope: &Scope,
    ) -> Limits {
        let has_rules = tolerance.signed_zero.is_some()
            || tolerance.flush.is_some()
            || tolerance.bits.is_some();
        if let [word] = &tolerance.written[..]
            && !(tolerance.damaged || tolerance.has_limit() || has_rules)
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
        Limits { ulp, abs, rel, exact }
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
