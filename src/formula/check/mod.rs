//! Type-checks a formula, lane by lane, into the graph.

mod call;
mod image;
mod intrinsic;
mod place;

pub use intrinsic::INTRINSICS;
pub use place::MAX_LANES;

use super::graph::{Graph, Id, MAX_GRAPH_DEPTH, Node};
use super::scope::{Binding, Definition, Scope};
use super::syntax::{Expr, Form, MAX_DEPTH};
use crate::diagnostic::{Problem, Span};
use crate::value::{Arithmetic, Element, Number, Scalar, Vector, WIDTHS, Wide};
use place::Place;
use std::collections::HashMap;

/// Sub-formulas expand where they are used, so a short text can mean a great deal of work.
const MAX_STEPS: usize = 200_000;
const MAX_NODES: usize = 500_000;
const MAX_ALTERNATIVES: usize = 32;

/// A number or a vector of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// One node for each lane, or one for them all.
    pub lanes: Vec<Id>,
    pub width: usize,
    /// The device type that it came from, which `clz` or `nextafter` need.
    pub storage: Option<Scalar>,
    /// Whether it is the result of a comparison.
    pub truth: bool,
    /// For a read of an image, how far a device may be from it.
    pub leeway: Option<std::rc::Rc<Leeway>>,
}

/// Limits for each lane, where there are any, and words with values that explain the result.
#[derive(Debug, Default, PartialEq)]
pub struct Leeway {
    pub ulp: Vec<Id>,
    pub abs: Vec<Id>,
    pub words: Vec<(String, Option<Id>)>,
}

impl Leeway {
    pub(super) fn explain(&mut self, words: &str, value: Id) {
        self.words.push((words.into(), Some(value)));
    }
}

impl Term {
    pub fn scalar(id: Id) -> Term {
        Term::of(vec![id], None)
    }

    pub fn of(lanes: Vec<Id>, storage: Option<Scalar>) -> Term {
        Term { width: lanes.len(), lanes, storage, truth: false, leeway: None }
    }

    pub fn lane(&self, lane: usize) -> Id {
        self.lanes[lane.min(self.lanes.len() - 1)]
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Term(Term),
    Text(String),
    Type(Element),
    Place(Place),
}

/// Parameters and reduction variables. `None` stands for an argument that had a problem.
pub(super) type Locals = [(String, Option<Value>)];

/// Where a method gives `None`, it has added to `problems`.
pub struct Checker<'a> {
    pub graph: &'a mut Graph,
    pub(super) scope: &'a Scope<'a>,
    pub(super) arithmetic: Arithmetic,
    pub problems: Vec<Problem>,
    /// Set once a formula has looked across the lanes of a vector.
    pub crossed_lanes: bool,
    /// Whether the steps matter as well as the value, as they do for a derived tolerance.
    pub as_written: bool,
    /// Names that take precedence over the scope's, such as `expected`.
    pub given: Vec<(&'static str, Term)>,
    /// Inside a built-in function, where only dotted names of the scope are visible.
    pub(super) in_builtin: bool,
    pub(super) reductions: u32,
    /// For each `either` met so far: the operand to take, and how many there are.
    pub(super) choices: Vec<(usize, usize)>,
    pub(super) next_choice: usize,
    expanding: Vec<String>,
    expanded: HashMap<String, Option<Value>>,
    steps: usize,
    depth: usize,
}

pub(super) fn named_constant(name: &str, arithmetic: &Arithmetic) -> Option<Number> {
    Some(match name {
        "pi" | "M_PI" => Number::Real(Wide::PI),
        "inf" | "INFINITY" => Number::Real(Wide::INFINITY),
        "nan" | "NAN" => Number::Real(Wide::NAN),
        "true" | "false" => (name == "true").into(),
        "embedded" => arithmetic.embedded.into(),
        _ => return None,
    })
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
            in_builtin: false,
            reductions: 0,
            choices: Vec::new(),
            next_choice: 0,
            expanding: Vec::new(),
            expanded: HashMap::new(),
            steps: 0,
            depth: 0,
        }
    }

    /// The values that `expr` may have: one, unless it uses `either`.
    pub fn alternatives(&mut self, expr: &Expr) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        self.choices.clear();
        for _ in 0..MAX_ALTERNATIVES {
            self.expanded.clear();
            (self.steps, self.next_choice) = (0, 0);
            let term = self.number(expr, &[])?;
            if term.lanes.iter().any(|&id| self.graph.depth(id) > MAX_GRAPH_DEPTH) {
                return self
                    .fail(&expr.span, "this formula is too deep once its names are expanded");
            }
            if !terms.contains(&term) {
                terms.push(term);
            }
            while self.choices.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
            let Some((taken, _)) = self.choices.last_mut() else { return Some(terms) };
            *taken += 1;
        }
        self.fail(
            &expr.span,
            format!("`either` gives more than {MAX_ALTERNATIVES} alternatives here"),
        )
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
        if let Form::Name(name) = &expr.form
            && self.lookup(name).is_none()
            && Vector::parse(name).is_none()
        {
            let is_type = |name: &&str| {
                matches!(self.lookup(name), Some(Binding::Type(_) | Binding::Struct(_)))
            };
            let named = self.scope.names().into_iter().filter(is_type).map(String::from);
            let built_in =
                Scalar::ALL.into_iter().flat_map(|s| WIDTHS.map(|w| Vector::new(s, w).to_string()));
            let known: Vec<String> = named.chain(built_in).collect();
            return self.report(Problem::unknown(&expr.span, "type", name, known));
        }
        match self.value(expr, &[])? {
            Value::Type(element) => Some(element),
            Value::Text(name) if let Some(vector) = Vector::parse(&name) => {
                Some(Element::Vector(vector))
            }
            _ => self.fail(&expr.span, "this is not a type"),
        }
    }

    /// A type, a string or a constant, as the text to splice into code.
    pub fn text(&mut self, expr: &Expr) -> Option<String> {
        match self.value(expr, &[])? {
            Value::Text(text) => Some(text),
            Value::Type(element) => Some(element.to_string()),
            Value::Term(term)
                if term.width == 1 && self.graph.as_constant(term.lane(0)).is_some() =>
            {
                self.graph.as_constant(term.lane(0)).map(Number::literal)
            }
            _ => self.fail(&expr.span, "this has no constant value"),
        }
    }

    pub(super) fn fail<T>(&mut self, span: &Span, message: impl Into<String>) -> Option<T> {
        self.report(Problem::new(span, message))
    }

    pub(super) fn report<T>(&mut self, problem: Problem) -> Option<T> {
        self.problems.push(problem);
        None
    }

    pub(super) fn constant(&mut self, number: Number, storage: Option<Scalar>) -> Value {
        Value::Term(Term::of(vec![self.graph.constant(number)], storage))
    }

    pub(super) fn is_real(&self, term: &Term) -> bool {
        term.lanes.iter().any(|&id| self.graph.is_real(id))
    }

    pub(super) fn number(&mut self, expr: &Expr, locals: &Locals) -> Option<Term> {
        let value = self.value(expr, locals)?;
        self.read(value, &expr.span)
    }

    /// Checks every operand, even after one with a problem.
    pub(super) fn numbers(&mut self, exprs: &[Expr], locals: &Locals) -> Option<Vec<Term>> {
        let terms: Vec<_> = exprs.iter().map(|expr| self.number(expr, locals)).collect();
        terms.into_iter().collect()
    }

    pub(super) fn read(&mut self, value: Value, span: &Span) -> Option<Term> {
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

    pub(super) fn truth_of(&mut self, mut term: Term) -> Term {
        if !term.truth {
            let zero = self.graph.int(0);
            term.lanes.iter_mut().for_each(|id| *id = self.graph.call("!=", &[*id, zero]));
        }
        Term { truth: true, storage: None, ..term }
    }

    /// A range of acceptable values does not survive further arithmetic.
    pub(super) fn refuse_leeway(&mut self, terms: &[Term], span: &Span) -> Option<()> {
        if terms
            .iter()
            .filter_map(|term| term.leeway.as_ref())
            .all(|leeway| leeway.ulp.is_empty() && leeway.abs.is_empty())
        {
            return Some(());
        }
        self.fail(
            span,
            "a filtered or normalized read of an image must be the whole of its formula",
        )
    }

    /// Which of `count` alternatives this pass over the formula takes.
    pub(super) fn choose(&mut self, count: usize) -> usize {
        if self.next_choice == self.choices.len() {
            self.choices.push((0, count));
        }
        self.next_choice += 1;
        self.choices[self.next_choice - 1].0
    }

    /// Applies `operation` in each lane; a scalar serves every lane.
    pub(super) fn zip(
        &mut self,
        terms: &[Term],
        span: &Span,
        mut operation: impl FnMut(&mut Graph, &[Id]) -> Id,
    ) -> Option<Term> {
        self.refuse_leeway(terms, span)?;
        let width = terms.iter().map(|term| term.width).max().unwrap_or(1);
        if let Some(other) = terms.iter().find(|term| term.width != 1 && term.width != width) {
            return self
                .fail(span, format!("vectors of {} and {width} lanes do not mix", other.width));
        }
        let distinct = terms.iter().map(|term| term.lanes.len()).max().unwrap_or(1);
        let lanes = (0..distinct)
            .map(|lane| {
                operation(self.graph, &terms.iter().map(|t| t.lane(lane)).collect::<Vec<_>>())
            })
            .collect();
        Some(Term { lanes, width, storage: None, truth: false, leeway: None })
    }

    /// The widest of the operands' types that is of the result's kind.
    pub(super) fn with_storage(&self, result: Term, operands: &[Term]) -> Term {
        let real = self.is_real(&result);
        let types = operands.iter().filter_map(|term| term.storage);
        Term { storage: types.filter(|scalar| scalar.is_float() == real).max(), ..result }
    }

    pub(super) fn value(&mut self, expr: &Expr, locals: &Locals) -> Option<Value> {
        self.steps += 1;
        if self.steps > MAX_STEPS || self.depth > 2 * MAX_DEPTH || self.graph.size() > MAX_NODES {
            let first_time = std::mem::replace(&mut self.steps, 2 * MAX_STEPS) < 2 * MAX_STEPS;
            let message = "this formula is too large once its names are expanded";
            return first_time.then(|| self.fail(&expr.span, message))?;
        }
        self.depth += 1;
        let value = match &expr.form {
            Form::Number(number, storage) => Some(self.constant(*number, *storage)),
            Form::Text(text) => Some(Value::Text(text.clone())),
            Form::Name(name) => self.name(name, &expr.span, locals),
            Form::Call(name) => self.call(name, expr, locals),
            Form::Conditional => self.conditional(expr, locals),
            Form::List => {
                self.numbers(&expr.operands, locals).and_then(|t| self.join(&t, &expr.span))
            }
            Form::Index => self.index(expr, locals),
            Form::Field(name) => self.field(name, expr, locals),
            Form::Reduce { name, variable } => self.reduction(name, variable, expr, locals),
        };
        self.depth -= 1;
        value
    }

    pub(super) fn lookup(&self, name: &str) -> Option<&'a Binding> {
        self.scope.get(name).filter(|_| !self.in_builtin || name.contains('.'))
    }

    pub(super) fn name(&mut self, name: &str, span: &Span, locals: &Locals) -> Option<Value> {
        if let Some((_, value)) = locals.iter().rev().find(|(local, _)| local == name) {
            return value.clone();
        }
        if let Some((_, term)) = self.given.iter().find(|(given, _)| *given == name) {
            return Some(Value::Term(term.clone()));
        }
        if let Some(binding) = self.lookup(name) {
            return self.bound(name, binding, span);
        }
        if let Some(number) = named_constant(name, &self.arithmetic) {
            return Some(self.constant(number, None));
        }
        if let Some(vector) = Vector::parse(name) {
            return Some(Value::Type(Element::Vector(vector)));
        }
        let known = (self.scope.names().into_iter())
            .chain(locals.iter().map(|(local, _)| local.as_str()))
            .chain(["pi", "inf", "nan"]);
        self.report(Problem::unknown(span, "name", name, known))
    }

    pub(super) fn bound(&mut self, name: &str, binding: &Binding, span: &Span) -> Option<Value> {
        let term = match binding {
            Binding::Text(text) => return Some(Value::Text(text.clone())),
            Binding::Type(vector) => return Some(Value::Type(Element::Vector(*vector))),
            Binding::Texture(_) => return self.fail(span, "only `read_image` can use this"),
            Binding::Struct(element) => return Some(Value::Type(element.clone())),
            Binding::Memory(memory) => {
                return Some(Value::Place(Place::new(name, memory, self.graph)));
            }
            Binding::Definition(definition) => {
                return self.expand(name, definition, Vec::new(), span);
            }
            Binding::Unavailable(reason) => return self.fail(span, reason.clone()?),
            Binding::Constants(numbers, storage) => {
                Term::of(numbers.iter().map(|&n| self.graph.constant(n)).collect(), *storage)
            }
            &Binding::Lanes(count) => {
                self.crossed_lanes = true;
                Term::of((0..count).map(|lane| self.graph.int(lane as u64)).collect(), None)
            }
            &Binding::Columns { first, vector: Vector { scalar, width, .. }, shared } => {
                let columns = first..first + if shared { 1 } else { width.into() };
                let lanes = columns.map(|column| self.graph.add(Node::Column { column, scalar }));
                Term { width: width.into(), ..Term::of(lanes.collect(), Some(scalar)) }
            }
            &Binding::Row { rows, divisor, modulus } => {
                let operands = [self.graph.add(Node::Row { rows }), self.graph.int(divisor)];
                let operands = [self.graph.call("/", &operands), self.graph.int(modulus)];
                let wraps = modulus.saturating_mul(divisor) < rows;
                Term::scalar(if wraps { self.graph.call("%", &operands) } else { operands[0] })
            }
        };
        Some(Value::Term(term))
    }

    pub(super) fn expand(
        &mut self,
        name: &str,
        definition: &Definition,
        arguments: Vec<Option<Value>>,
        span: &Span,
    ) -> Option<Value> {
        let wanted = definition.parameters.len();
        if arguments.len() != wanted {
            return self
                .fail(span, format!("`{name}` takes {wanted} arguments, not {}", arguments.len()));
        }
        if let Some(value) = self.expanded.get(name) {
            return value.clone();
        }
        if self.expanding.iter().any(|open| open == name) {
            return self.fail(span, format!("`{name}` is defined in terms of itself"));
        }
        let locals: Vec<_> = definition.parameters.iter().cloned().zip(arguments).collect();
        let body = definition.body.as_ref()?;
        self.expanding.push(name.into());
        let in_builtin = std::mem::take(&mut self.in_builtin);
        let value = self.value(body, &locals);
        self.in_builtin = in_builtin;
        self.expanding.pop();
        if wanted == 0 {
            self.expanded.insert(name.into(), value.clone());
        }
        value
    }

    /// Checks an operand that a constant condition rules out: only its names have to be right.
    pub(super) fn unused(&mut self, expr: &Expr, locals: &Locals) -> Option<Value> {
        let (reported, crossed) = (self.problems.len(), self.crossed_lanes);
        let saved = (self.choices.clone(), self.next_choice, self.expanded.clone());
        let value = self.value(expr, locals);
        let found = self.problems.split_off(reported).into_iter();
        let fatal =
            |p: &Problem| p.message.starts_with("unknown ") || p.message.contains("too large");
        self.problems.extend(found.filter(fatal));
        (self.choices, self.next_choice, self.expanded) = saved;
        self.crossed_lanes = crossed;
        value
    }

    pub(super) fn constant_truth(&self, condition: &Term) -> Option<bool> {
        let [id] = condition.lanes[..] else { return None };
        self.graph.as_constant(id).map(Number::is_true)
    }

    fn conditional(&mut self, expr: &Expr, locals: &Locals) -> Option<Value> {
        let condition = self.number(&expr.operands[0], locals).map(|term| self.truth_of(term));
        if let Some(holds) = condition.as_ref().and_then(|term| self.constant_truth(term)) {
            let taken = self.value(&expr.operands[if holds { 1 } else { 2 }], locals);
            let other = self.unused(&expr.operands[if holds { 2 } else { 1 }], locals);
            return match (taken?, other) {
                (Value::Term(mut term), Some(Value::Term(other))) if self.is_real(&other) => {
                    term.lanes.iter_mut().for_each(|id| *id = self.graph.to_real(*id));
                    Some(Value::Term(Term { truth: false, ..term }))
                }
                (taken, _) => Some(taken),
            };
        }
        let branches = self.numbers(&expr.operands[1..], locals)?;
        let operands = [condition?, branches[0].clone(), branches[1].clone()];
        let chosen =
            self.zip(&operands, &expr.head, |graph, ids| graph.select(ids[0], ids[1], ids[2]))?;
        let truth = branches.iter().all(|branch| branch.truth);
        Some(Value::Term(Term { truth, ..self.with_storage(chosen, &branches) }))
    }
}
