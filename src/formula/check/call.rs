//! Checks operators, calls of reference functions, and reductions.

use super::image::READS;
use super::intrinsic::INTRINSICS;
use super::{Checker, Locals, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Graph, Node};
use crate::formula::scope::Binding;
use crate::formula::syntax::{Expr, parse};
use crate::reference::{self, Body, Function, Kind, Role};
use crate::value::{Integer, Number, Scalar};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

const MAX_NESTED_REDUCTIONS: u32 = 8;
const REDUCTIONS: [&str; 9] =
    ["sum", "product", "min", "max", "all", "any", "bit_and", "bit_or", "bit_xor"];

/// The operation that a reduction repeats and its value over an empty range.
fn reduction_step(name: &str, real: bool) -> Option<(&'static Function, Number)> {
    let far = Integer::ONE << 200u32;
    let (combine, identity) = match (name, real) {
        ("sum", false) => ("+", Number::int(0)),
        ("sum", true) => ("+", Number::real(0.0)),
        ("product", false) => ("*", Number::int(1)),
        ("product", true) => ("*", Number::real(1.0)),
        ("min", false) => ("min", Number::Int(far)),
        ("min", true) => ("fmin", Number::real(f64::INFINITY)),
        ("max", false) => ("max", Number::Int(-far)),
        ("max", true) => ("fmax", Number::real(f64::NEG_INFINITY)),
        ("all", false) => ("&", Number::int(1)),
        ("bit_and", false) => ("&", Number::int(-1)),
        ("any" | "bit_or", false) => ("|", Number::int(0)),
        ("bit_xor", false) => ("^", Number::int(0)),
        _ => return None,
    };
    Some((Graph::primitive(combine, real), identity))
}

fn parsed(text: &'static str) -> Result<Rc<Expr>, Problem> {
    thread_local!(static PARSED: RefCell<HashMap<&'static str, Rc<Expr>>> = RefCell::default());
    PARSED.with_borrow_mut(|parsed| match parsed.get(text) {
        Some(expr) => Ok(expr.clone()),
        None => Ok(parsed.entry(text).or_insert(parse(text, Span::clone)?.into()).clone()),
    })
}

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &str, expr: &Expr, locals: &Locals) -> Option<Value> {
        let operands = &expr.operands;
        if let Some(Binding::Definition(definition)) = self.lookup(name)
            && !definition.parameters.is_empty()
        {
            let arguments = operands.iter().map(|operand| self.value(operand, locals)).collect();
            return self.expand(name, definition, arguments, &expr.head);
        }
        match name {
            "&&" | "||" => return self.logical(name == "&&", expr, locals),
            "==" | "!=" => return self.equality(name, expr, locals),
            _ if READS.iter().any(|read| read.0 == name) => {
                return self.read_image(name, expr, locals);
            }
            "safe_scale" if self.as_written => return Some(self.constant(Number::int(1), None)),
            "#plus" => return self.value(&operands[0], locals),
            "either" if !operands.is_empty() => return self.either(operands, locals),
            _ if operands.len() == 1 && REDUCTIONS.contains(&name) => {
                let vector = self.number(&operands[0], locals)?;
                return self.across_lanes(name, vector, &expr.head);
            }
            _ => {}
        }
        if let Some(value) = self.intrinsic(name, expr, locals) {
            return value;
        }
        let arguments = self.numbers(operands, locals);
        if reference::overloads(name).is_empty() {
            let known = (reference::documented().map(|function| function.name))
                .chain(INTRINSICS.iter().filter_map(|(usage, _)| usage.split('(').next()))
                .chain(Scalar::ALL.map(Scalar::name))
                .chain(REDUCTIONS);
            return self.report(Problem::unknown(&expr.head, "function", name, known));
        }
        self.invoke(name, &arguments?, &expr.head).map(Value::Term)
    }

    pub(super) fn invoke(&mut self, name: &str, arguments: &[Term], span: &Span) -> Option<Term> {
        let overloads = reference::overloads(name);
        let accepts = |function: &&Function| {
            let fits =
                |((kind, _), term): (&(Kind, _), &Term)| *kind != Kind::Int || !self.is_real(term);
            function.parameters.len() == arguments.len()
                && function.parameters.iter().zip(arguments).all(fits)
        };
        let Some(function) = overloads.iter().find(accepts) else {
            let wanted = overloads[0].parameters.len();
            let problem = match name {
                _ if wanted != arguments.len() => Problem::new(
                    span,
                    format!("`{name}` takes {wanted} arguments, not {}", arguments.len()),
                ),
                _ => Problem::new(span, format!("`{name}` needs an integer where it has a real")),
            };
            return self.report(problem.help(match name {
                "%" => "use `fmod` for reals".into(),
                "^" => "`^` is exclusive or; for a power use `pow`".into(),
                _ => format!("it is `{}`", overloads[0].signature),
            }));
        };
        let result = match function.body {
            Body::Primitive(_) => {
                self.zip(arguments, span, |graph, ids| graph.apply(function, ids))?
            }
            Body::Formula(text) => self.expand_builtin(function, text, arguments, span)?,
        };
        Some(match function.result {
            Kind::Bool => Term { truth: true, storage: None, ..result },
            // A shift has the type of its left operand alone.
            _ if name == "<<" || name == ">>" => self.with_storage(result, &arguments[..1]),
            _ => Term { truth: false, ..self.with_storage(result, arguments) },
        })
    }

    fn expand_builtin(
        &mut self,
        function: &Function,
        text: &'static str,
        arguments: &[Term],
        span: &Span,
    ) -> Option<Term> {
        let mut locals = Vec::new();
        for ((kind, name), mut term) in function.parameters.iter().zip(arguments.iter().cloned()) {
            if *kind == Kind::Real {
                term.lanes.iter_mut().for_each(|id| *id = self.graph.to_real(*id));
            }
            locals.push((name.to_string(), Some(Value::Term(term))));
        }
        let reported = self.problems.len();
        let outer = std::mem::replace(&mut self.in_builtin, true);
        let result = match parsed(text) {
            Ok(body) => self.number(&body, &locals),
            Err(problem) => self.report(problem),
        };
        self.in_builtin = outer;
        // The user sees the call, not the text behind it.
        self.problems.truncate(reported + 1);
        if let Some(problem) = self.problems.get_mut(reported).filter(|_| !outer) {
            problem.span = span.clone();
            problem.message = format!("in `{}`: {}", function.name, problem.message);
        }
        result
    }

    fn logical(&mut self, and: bool, expr: &Expr, locals: &Locals) -> Option<Value> {
        let left = self.number(&expr.operands[0], locals).map(|term| self.truth_of(term));
        if left.as_ref().and_then(|left| self.constant_truth(left)) == Some(!and) {
            self.unused(&expr.operands[1], locals);
            return left.map(Value::Term);
        }
        let right = self.number(&expr.operands[1], locals).map(|term| self.truth_of(term));
        let result = self.zip(&[left?, right?], &expr.head, |graph, ids| {
            let (then, otherwise) =
                if and { (ids[1], graph.int(0)) } else { (graph.int(1), ids[1]) };
            graph.select(ids[0], then, otherwise)
        })?;
        Some(Value::Term(Term { truth: true, ..result }))
    }

    /// Types and strings compare by name; anything else as numbers.
    fn equality(&mut self, name: &str, expr: &Expr, locals: &Locals) -> Option<Value> {
        let [left, right] = [0, 1].map(|side| self.value(&expr.operands[side], locals));
        let (left, right) = (left?, right?);
        let text = |value: &Value| match value {
            Value::Text(text) => Some(text.clone()),
            Value::Type(element) => Some(element.to_string()),
            _ => None,
        };
        if let (Some(left), Some(right)) = (text(&left), text(&right)) {
            let holds = self.graph.constant(((left == right) == (name == "==")).into());
            return Some(Value::Term(Term { truth: true, ..Term::scalar(holds) }));
        }
        let terms =
            [self.read(left, &expr.operands[0].span)?, self.read(right, &expr.operands[1].span)?];
        self.invoke(name, &terms, &expr.head).map(Value::Term)
    }

    fn either(&mut self, operands: &[Expr], locals: &Locals) -> Option<Value> {
        let taken = self.choose(operands.len());
        self.value(&operands[taken], locals)
    }

    fn across_lanes(&mut self, name: &str, mut vector: Term, span: &Span) -> Option<Value> {
        let logical = name == "all" || name == "any";
        if logical && !vector.truth {
            vector = self.invoke("top_bit", &[vector], span)?;
        }
        let Some((combine, _)) = reduction_step(name, self.is_real(&vector)) else {
            return self.fail(span, format!("`{name}` needs integers"));
        };
        self.crossed_lanes |= self.is_input(&vector);
        let step = |so_far, lane| self.graph.apply(combine, &[so_far, vector.lane(lane)]);
        let total = (1..vector.width).fold(vector.lane(0), step);
        Some(Value::Term(Term { truth: logical, ..Term::of(vec![total], vector.storage) }))
    }

    pub(super) fn reduction(
        &mut self,
        name: &str,
        variable: &str,
        expr: &Expr,
        locals: &Locals,
    ) -> Option<Value> {
        let [from, to] =
            [0, 1].map(|end| self.integer(&expr.operands[end], locals, "a range's end"));
        let level = self.reductions;
        if level == MAX_NESTED_REDUCTIONS {
            return self.fail(&expr.head, format!("reductions nest at most {level} deep"));
        }
        let counter = Value::Term(Term::scalar(self.graph.add(Node::Variable(level))));
        let inner = [locals, &[(variable.into(), Some(counter))]].concat();
        self.reductions += 1;
        let body = self.number(&expr.operands[2], &inner);
        self.reductions -= 1;
        if !REDUCTIONS.contains(&name) {
            return self.report(Problem::unknown(&expr.head, "reduction", name, REDUCTIONS));
        }
        let logical = name == "all" || name == "any";
        let body = if logical { self.truth_of(body?) } else { body? };
        let real = self.is_real(&body);
        let Some((combine, identity)) = reduction_step(name, real) else {
            return self.fail(&expr.head, format!("`{name}` needs integers"));
        };
        let storage = body.storage;
        let total = self.zip(&[from?, to?, body], &expr.head, |graph, ids| {
            let body = if real { graph.to_real(ids[2]) } else { ids[2] };
            let range = [ids[0], ids[1]];
            if !matches!(combine.role(), Role::Least | Role::Greatest) {
                return graph.add(Node::Reduce { combine, identity, variable: level, range, body });
            }
            // `fmax` passes over NaN, so starting from one gives NaN only if every term is.
            let nan = Number::real(f64::NAN);
            let extreme =
                graph.add(Node::Reduce { combine, identity: nan, variable: level, range, body });
            let has_terms = graph.call("<", &range);
            let empty = graph.constant(identity);
            graph.select(has_terms, extreme, empty)
        })?;
        Some(Value::Term(Term { storage, truth: logical, ..total }))
    }
}
