//! Checks calls: finds what a name calls, and applies the functions of the registry.

use super::cast::CastRules;
use super::image::ReadFunction;
use super::intrinsic::{Intrinsic, intrinsic_names};
use super::reduction::Reduction;
use super::{Checker, Local, Term, Value};
use crate::diagnostic::{Problem, ProblemKind, Span};
use crate::formula::scope::{Binding, Definition};
use crate::formula::syntax::{Expr, parse};
use crate::reference::{self, Body, Function, IntegerOp, NumberKind, Op};
use crate::value::{Number, Scalar, Vector};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// What the name in a call stands for.
enum Callee<'a> {
    /// A sub-formula of the spec.
    Definition(&'a Definition),
    ImageRead(ReadFunction),
    /// The power of two by which `length` and `normalize` keep squares in range, in a formula whose
    /// steps count. A device does not take that step, so there it is 1.
    OmittedScale,
    Either,
    /// A reduction of the lanes of one vector, such as `sum(v)`.
    AcrossLanes(Reduction),
    /// `float4(..)` or `convert_float4_rtz(..)`.
    Cast(Vector, CastRules),
    /// `as_float(..)`.
    Reinterpretation(Scalar),
    Intrinsic(Intrinsic),
    /// A function of the registry, or nothing.
    Registered,
}

/// The syntax tree of a built-in function, which is parsed once in each thread.
fn parsed(text: &'static str) -> Rc<Expr> {
    thread_local!(static PARSED: RefCell<HashMap<&'static str, Rc<Expr>>> = RefCell::default());
    let parse = || Rc::new(parse(text, Span::clone).expect("every built-in formula parses"));
    PARSED.with_borrow_mut(|parsed| parsed.entry(text).or_insert_with(parse).clone())
}

/// Why no overload takes so many `arguments` of their kinds. `first` speaks for them all.
fn mismatch(first: &Function, arguments: usize, span: &Span) -> Problem {
    let name = first.name;
    let wanted = first.parameters.len();
    let message = if wanted == arguments {
        format!("`{name}` needs an integer where it has a real")
    } else {
        format!("`{name}` takes {wanted} arguments, not {arguments}")
    };
    let help = if first.op() == Op::Integer(IntegerOp::Remainder) {
        "use `fmod` for reals".into()
    } else if first.op() == Op::Integer(IntegerOp::Xor) {
        "`^` is exclusive or; for a power use `pow`".into()
    } else {
        format!("it is `{}`", first.signature)
    };
    Problem::new(span, message).help(help)
}

impl<'a> Checker<'a> {
    /// What `name` calls with so many `operands`. Where it could be two things, the first here wins.
    fn callee(&self, name: &str, operands: usize) -> Callee<'a> {
        if let Some(Binding::Definition(definition)) = self.lookup(name)
            && !definition.parameters.is_empty()
        {
            return Callee::Definition(definition);
        }
        if let Some(function) = ReadFunction::named(name) {
            return Callee::ImageRead(function);
        }
        match name {
            "safe_scale" if self.as_written => return Callee::OmittedScale,
            "either" if operands > 0 => return Callee::Either,
            _ => {}
        }
        if operands == 1
            && let Some(reduction) = Reduction::named(name)
        {
            return Callee::AcrossLanes(reduction);
        }
        let (type_name, rules) = CastRules::split_name(name);
        if let Some(to) = self.named_type(type_name) {
            return Callee::Cast(to, rules);
        }
        if let Some(to) = name.strip_prefix("as_").and_then(|name| self.named_type(name))
            && operands == 1
        {
            return Callee::Reinterpretation(to.scalar);
        }
        Intrinsic::named(name).map_or(Callee::Registered, Callee::Intrinsic)
    }

    pub(super) fn call(&mut self, name: &str, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let operands = &expr.operands;
        let span = &expr.head;
        match self.callee(name, operands.len()) {
            Callee::Definition(definition) => {
                let arguments = operands.iter().map(|expr| self.value(expr, locals)).collect();
                self.expand(name, definition, arguments, span)
            }
            Callee::ImageRead(function) => self.read_image(function, name, expr, locals),
            Callee::OmittedScale => Some(self.constant(Number::int(1), None)),
            Callee::Either => self.either(expr, locals),
            Callee::AcrossLanes(reduction) => {
                let vector = self.number(&operands[0], locals)?;
                self.across_lanes(reduction, vector, span)
            }
            Callee::Cast(to, rules) => {
                let parts = if operands.len() > 1 {
                    self.parts(operands, locals)?
                } else {
                    self.numbers(operands, locals)?
                };
                self.construct(to, rules, &parts, span)
            }
            Callee::Reinterpretation(to) => {
                let x = self.number(&operands[0], locals)?;
                self.reinterpret(to, x, span)
            }
            Callee::Intrinsic(intrinsic) => self.intrinsic(intrinsic, name, expr, locals),
            Callee::Registered => self.call_registered(name, expr, locals),
        }
    }

    fn call_registered(&mut self, name: &str, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let arguments = self.numbers(&expr.operands, locals);
        if reference::overloads(name).is_empty() {
            let known = (reference::documented().map(|function| function.name))
                .chain(intrinsic_names())
                .chain(Scalar::ALL.map(Scalar::name))
                .chain(Reduction::ALL.map(Reduction::name));
            return self.report(Problem::unknown(&expr.head, "function", name, known));
        }
        self.invoke(name, &arguments?, &expr.head).map(Value::Term)
    }

    /// Applies the first overload of a registered name that takes the arguments.
    pub(super) fn invoke(&mut self, name: &str, arguments: &[Term], span: &Span) -> Option<Term> {
        let overloads = reference::overloads(name);
        let Some(function) = overloads.iter().find(|function| self.takes(function, arguments))
        else {
            return self.report(mismatch(&overloads[0], arguments.len(), span));
        };
        let result = match function.body {
            Body::Primitive(_) => {
                self.zip(arguments, span, |graph, ids| graph.apply(function, ids))?
            }
            Body::Formula(text) => self.expand_builtin(function, text, arguments, span)?,
        };
        if function.result == NumberKind::Bool {
            return Some(Term { truth: true, storage: None, ..result });
        }
        // A shift has the type of its left operand alone.
        let is_shift =
            matches!(function.op(), Op::Integer(IntegerOp::ShiftLeft | IntegerOp::ShiftRight));
        let typed = if is_shift { &arguments[..1] } else { arguments };
        Some(Term { truth: false, ..self.with_storage(result, typed) })
    }

    fn takes(&self, function: &Function, arguments: &[Term]) -> bool {
        function.parameters.len() == arguments.len()
            && (function.parameters.iter().zip(arguments))
                .all(|((kind, _), term)| *kind != NumberKind::Int || !self.is_real(term))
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
            if *kind == NumberKind::Real {
                self.make_real(&mut term);
            }
            locals.push(Local { name: name.to_string(), value: Some(Value::Term(term)) });
        }
        let reported = self.problems.len();
        let was_in_builtin = std::mem::replace(&mut self.in_builtin, true);
        let result = self.number(&parsed(text), &locals);
        self.in_builtin = was_in_builtin;

        // The user sees the call, not the text behind it, and so gets only its first problem.
        self.problems.truncate(reported + 1);
        if !was_in_builtin && let Some(problem) = self.problems.get_mut(reported) {
            problem.span = span.clone();
            problem.message = format!("in `{}`: {}", function.name, problem.message);
            // A name that is missing in that text is no misspelling of the user's.
            if problem.kind == ProblemKind::UnknownName {
                problem.kind = ProblemKind::Other;
            }
        }
        result
    }
}
