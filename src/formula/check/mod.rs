//! Checks a formula's names and types, and adds a node for each of its lanes to the graph.
//!
//! This file has the [`Checker`] and its entry points. Each other file checks one kind of syntax.

mod call;
mod cast;
mod choices;
mod either;
mod fold;
mod image;
mod intrinsic;
mod name;
mod operator;
mod place;
mod random;
mod reduction;
mod search;
mod term;
#[cfg(test)]
mod tests;

pub use intrinsic::INTRINSICS;
pub use place::MAX_LANES;
pub use random::RandomSource;
pub use search::Search;
pub use term::Term;

use super::graph::{Graph, MAX_GRAPH_DEPTH};
use super::scope::{Binding, Scope};
use super::syntax::{Expr, ExprKind, MAX_DEPTH};
use crate::diagnostic::{Problem, ProblemKind, Span};
use crate::value::{Arithmetic, Element, Number, Scalar, Vector, WIDTHS};
use choices::Choices;
use place::Place;
use std::collections::HashMap;

/// Sub-formulas expand where they are used, so a short text can mean a great deal of work.
const MAX_STEPS: usize = 200_000;
const MAX_NODES: usize = 500_000;
const MAX_ALTERNATIVES: usize = 32;

/// What a part of a formula stands for.
#[derive(Clone, Debug)]
enum Value {
    Term(Term),
    Text(String),
    Type(Element),
    Place(Place),
}

/// A parameter of a sub-formula, or the variable of a reduction.
#[derive(Clone)]
struct Local {
    name: String,
    /// `None` for an argument that had a problem.
    value: Option<Value>,
}

/// Where a method gives `None`, it has added to `problems`.
pub struct Checker<'a> {
    graph: &'a mut Graph,
    scope: &'a Scope<'a>,
    arithmetic: Arithmetic,
    pub problems: Vec<Problem>,
    /// Set once a formula has looked across the lanes of a vector.
    pub crossed_lanes: bool,
    /// Whether the steps matter as well as the value, as they do for a derived tolerance.
    pub as_written: bool,
    /// Names that take precedence over the scope's, such as `expected`.
    pub given: Vec<(&'static str, Term)>,
    /// Given only for a formula that may use `random` and `normal`.
    pub random: Option<RandomSource>,
    /// The type that the tolerance names for the kernel's operations, in which searches compare.
    pub computed_in: Option<Scalar>,
    /// Given only for a formula that may use `argmin` and `argmax`, each of which is added to it.
    pub searches: Option<Vec<Search>>,
    /// Inside a built-in function, where only dotted names of the scope are visible.
    in_builtin: bool,
    /// How many reductions are open.
    reductions: u32,
    choices: Choices,
    /// The innermost open loop in which `either` is refused, in words.
    without_either: Option<&'static str>,
    /// The sub-formulas that are open, to notice one that uses itself.
    expanding: Vec<String>,
    /// The values of the sub-formulas without parameters that this alternative has used.
    expanded: HashMap<String, Option<Value>>,
    /// How many parts this alternative has had.
    steps: usize,
    /// Whether this alternative has been reported as too large.
    gave_up: bool,
    /// How many parts are open.
    depth: usize,
}

impl<'a> Checker<'a> {
    pub fn new(graph: &'a mut Graph, scope: &'a Scope<'a>, arithmetic: Arithmetic) -> Checker<'a> {
        Checker {
            graph,
            scope,
            arithmetic,
            problems: Vec::new(),
            crossed_lanes: false,
            as_written: false,
            given: Vec::new(),
            random: None,
            computed_in: None,
            searches: None,
            in_builtin: false,
            reductions: 0,
            choices: Choices::default(),
            without_either: None,
            expanding: Vec::new(),
            expanded: HashMap::new(),
            steps: 0,
            gave_up: false,
            depth: 0,
        }
    }

    /// The values that `expr` may have: one, unless it uses `either` or reads an image.
    pub fn alternatives(&mut self, expr: &Expr) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        self.choices = Choices::default();
        for _ in 0..MAX_ALTERNATIVES {
            self.expanded.clear();
            self.steps = 0;
            self.gave_up = false;
            let term = self.number(expr, &[])?;
            if term.lanes.iter().any(|&id| self.graph.depth(id) > MAX_GRAPH_DEPTH) {
                let message = "this formula is too deep once its names are expanded";
                return self.fail(&expr.span, message);
            }
            if !terms.contains(&term) {
                terms.push(term);
            }
            if !self.choices.advance() {
                return Some(terms);
            }
        }
        let message = format!("`either` gives more than {MAX_ALTERNATIVES} alternatives here");
        self.fail(&expr.span, message)
    }

    /// The one value of `expr`.
    pub fn term(&mut self, expr: &Expr) -> Option<Term> {
        match <[Term; 1]>::try_from(self.alternatives(expr)?) {
            Ok([term]) => Some(term),
            Err(_) => self.fail(&expr.span, "only an expected value can have alternatives"),
        }
    }

    /// `expr` as 1 or 0.
    pub fn condition(&mut self, expr: &Expr) -> Option<Term> {
        let term = self.term(expr)?;
        Some(self.truth_of(term))
    }

    /// The type that `expr` names, such as `unsigned(Tn)`.
    pub fn element_type(&mut self, expr: &Expr) -> Option<Element> {
        if let Some(name) = expr.as_name()
            && self.lookup(name).is_none()
            && Vector::parse(name).is_none()
        {
            return self.report(Problem::unknown(&expr.span, "type", name, self.type_names()));
        }
        match self.value(expr, &[])? {
            Value::Type(element) => Some(element),
            Value::Text(name) if let Some(vector) = Vector::parse(&name) => {
                Some(Element::Vector(vector))
            }
            _ => self.fail(&expr.span, "this is not a type"),
        }
    }

    fn type_names(&self) -> Vec<String> {
        let is_type =
            |name: &&str| matches!(self.lookup(name), Some(Binding::Type(_) | Binding::Struct(_)));
        let named = self.scope.names().into_iter().filter(is_type).map(String::from);
        let built_in = (Scalar::ALL.into_iter())
            .flat_map(|scalar| WIDTHS.map(|width| Vector::new(scalar, width).to_string()));
        named.chain(built_in).collect()
    }

    /// A type, a string or a constant, as the text to splice into code.
    pub fn text(&mut self, expr: &Expr) -> Option<String> {
        match self.value(expr, &[])? {
            Value::Text(text) => Some(text),
            Value::Type(element) => Some(element.to_string()),
            Value::Term(term) if let Some(number) = self.scalar_constant(&term) => {
                Some(number.literal())
            }
            _ => self.fail(&expr.span, "this has no constant value"),
        }
    }

    fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(Problem::new(span, message))
    }

    fn report<T>(&mut self, problem: Problem) -> Option<T> {
        self.problems.push(problem);
        None
    }

    /// Checks one part of a formula, whatever it stands for.
    fn value(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        if self.gave_up {
            return None;
        }
        self.steps += 1;
        if self.steps > MAX_STEPS || self.depth > 2 * MAX_DEPTH || self.graph.size() > MAX_NODES {
            self.gave_up = true;
            let message = "this formula is too large once its names are expanded";
            let problem = Problem::new(&expr.span, message);
            return self.report(Problem { kind: ProblemKind::TooLarge, ..problem });
        }
        self.depth += 1;
        let value = match &expr.kind {
            ExprKind::Number(number, storage) => Some(self.constant(*number, *storage)),
            ExprKind::Text(text) => Some(Value::Text(text.clone())),
            ExprKind::Name(name) => self.name(name, &expr.span, locals),
            ExprKind::Operator(operator) => self.operator(*operator, expr, locals),
            ExprKind::Call(name) => self.call(name, expr, locals),
            ExprKind::Conditional => self.conditional(expr, locals),
            ExprKind::List => self.list(expr, locals),
            ExprKind::Index => self.index(expr, locals),
            ExprKind::Field(name) => self.field(name, expr, locals),
            ExprKind::Fold { variable, state } => self.fold(variable, state, expr, locals),
            ExprKind::Reduce { name, variable } => self.reduction(name, variable, expr, locals),
        };
        self.depth -= 1;
        value
    }

    /// Checks a part that must be a number or a vector.
    fn number(&mut self, expr: &Expr, locals: &[Local]) -> Option<Term> {
        let value = self.value(expr, locals)?;
        self.read(value, &expr.span)
    }

    /// Checks every operand, even after one with a problem.
    fn numbers(&mut self, exprs: &[Expr], locals: &[Local]) -> Option<Vec<Term>> {
        let terms: Vec<_> = exprs.iter().map(|expr| self.number(expr, locals)).collect();
        terms.into_iter().collect()
    }

    /// Checks a part that must be an integer, since it serves as `role`.
    fn integer(&mut self, expr: &Expr, locals: &[Local], role: &str) -> Option<Term> {
        let term = self.number(expr, locals)?;
        if !self.is_real(&term) {
            return Some(term);
        }
        // `4.0` is as good as `4`.
        if let Some(n) = self.scalar_constant(&term).and_then(|number| number.whole()) {
            return Some(Term::scalar(self.graph.constant(Number::Int(n))));
        }
        let message = format!("{role} must be an integer, but this is a real");
        self.report(Problem::new(&expr.span, message).help("cast it: `int(...)`"))
    }

    /// The numbers that a value stands for.
    fn read(&mut self, value: Value, span: &Span) -> Option<Term> {
        match value {
            Value::Term(term) => Some(term),
            Value::Place(place) => self.load(place, span),
            Value::Text(text) => {
                self.fail(span, format!("expected a number, found the text '{text}'"))
            }
            Value::Type(name) => {
                self.fail(span, format!("expected a number, found the type `{name}`"))
            }
        }
    }

    fn constant(&mut self, number: Number, storage: Option<Scalar>) -> Value {
        Value::Term(Term::of(vec![self.graph.constant(number)], storage))
    }
}
