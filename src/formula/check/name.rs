//! Looks names up, and expands the sub-formulas that they stand for.

use super::place::Place;
use super::{Checker, Local, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::Node;
use crate::formula::scope::{Binding, Definition};
use crate::value::{Arithmetic, Element, Number, Vector, Wide};

fn named_constant(name: &str, arithmetic: &Arithmetic) -> Option<Number> {
    Some(match name {
        "pi" | "M_PI" => Number::Real(Wide::PI),
        "inf" | "INFINITY" => Number::Real(Wide::INFINITY),
        "nan" | "NAN" => Number::Real(Wide::NAN),
        "true" => true.into(),
        "false" => false.into(),
        "embedded" => arithmetic.embedded.into(),
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    /// What the scope has for `name`. The text of a built-in function sees only dotted names, such
    /// as `launch.global`, so that no name of a spec can change its meaning.
    pub(super) fn lookup(&self, name: &str) -> Option<&'a Binding> {
        self.scope.get(name).filter(|_| !self.in_builtin || name.contains('.'))
    }

    pub(super) fn name(&mut self, name: &str, span: &Span, locals: &[Local]) -> Option<Value> {
        if let Some(local) = locals.iter().rev().find(|local| local.name == name) {
            return local.value.clone();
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
            .chain(locals.iter().map(|local| local.name.as_str()))
            .chain(["pi", "inf", "nan"]);
        self.report(Problem::unknown(span, "name", name, known))
    }

    /// The value of a name that the scope has.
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
                let quotient = self.graph.add(Node::Row { rows }) / divisor;
                let wraps = modulus.saturating_mul(divisor) < rows;
                Term::scalar(self.graph.build(if wraps { quotient % modulus } else { quotient }))
            }
        };
        Some(Value::Term(term))
    }

    /// The value of a sub-formula for some arguments, of which those that had a problem are `None`.
    pub(super) fn expand(
        &mut self,
        name: &str,
        definition: &Definition,
        arguments: Vec<Option<Value>>,
        span: &Span,
    ) -> Option<Value> {
        let wanted = definition.parameters.len();
        if arguments.len() != wanted {
            let message = format!("`{name}` takes {wanted} arguments, not {}", arguments.len());
            return self.fail(span, message);
        }
        if let Some(value) = self.expanded.get(name) {
            return value.clone();
        }
        if self.expanding.iter().any(|open| open == name) {
            return self.fail(span, format!("`{name}` is defined in terms of itself"));
        }
        let body = definition.body.as_ref()?;
        let locals: Vec<Local> = (definition.parameters.iter().zip(arguments))
            .map(|(name, value)| Local { name: name.clone(), value })
            .collect();
        self.expanding.push(name.into());
        let in_builtin = std::mem::take(&mut self.in_builtin);
        let value = if wanted == 0 {
            // Such a name has one value wherever it is used, so no loop chooses it anew.
            self.refusing_either(None, |checker| checker.shared_value(body))
        } else {
            self.value(body, &locals)
        };
        self.in_builtin = in_builtin;
        self.expanding.pop();
        if wanted == 0 {
            self.expanded.insert(name.into(), value.clone());
        }
        value
    }
}
