//! Checks casts, which convert a value, and reinterpretations, which keep its bits.

use super::{Checker, Term, Value};
use crate::diagnostic::Span;
use crate::formula::graph::{Graph, Id};
use crate::value::{Rounding, Scalar, Vector};

/// What the suffixes of `convert_int_sat_rte` and the like ask for.
#[derive(Clone, Copy, Default)]
pub(super) struct CastRules {
    saturate: bool,
    rounding: Option<Rounding>,
}

impl CastRules {
    /// The part of a function's name that may be a type, and the rules that the rest of it gives.
    pub fn split_name(name: &str) -> (&str, CastRules) {
        let Some(mut rest) = name.strip_prefix("convert_") else {
            return (name, CastRules::default());
        };
        let rounding = Rounding::ALL.into_iter().find(|mode| rest.ends_with(mode.suffix()));
        if let Some(mode) = rounding {
            rest = &rest[..rest.len() - mode.suffix().len()];
        }
        let before_sat = rest.strip_suffix("_sat");
        (before_sat.unwrap_or(rest), CastRules { saturate: before_sat.is_some(), rounding })
    }
}

/// Without a rounding mode of its own, a cast to a floating type rounds as the device does, and one
/// to an integer type rounds toward zero.
fn converted(graph: &mut Graph, x: Id, to: Scalar, rules: CastRules, usual: Rounding) -> Id {
    if to.is_float() {
        return graph.rounded(x, to, rules.rounding.unwrap_or(usual));
    }
    let whole = graph.integral(x, rules.rounding.unwrap_or(Rounding::Zero));
    if !rules.saturate {
        return graph.value_of_bits(whole, to);
    }
    // `whole` has no value where `x` is NaN or huge, so the choices are made by `x` itself.
    let (least, greatest) = to.integer_range();
    let [least, greatest, zero] = [least, greatest, 0].map(|n| graph.int(n));
    let is_below = graph.build(x.at_most(least));
    let is_above = graph.build(greatest.at_most(x));
    let clamped = graph.build(is_above.select(greatest, is_below.select(least, whole)));
    if graph.is_real(x) { graph.build(x.is_nan().select(zero, clamped)) } else { clamped }
}

fn reinterpreted(graph: &mut Graph, x: Id, from: Scalar, to: Scalar) -> Id {
    if let Some(reread) = graph.reread(x, from, to) {
        return reread;
    }
    let bits = if from.is_float() { graph.bits_of(x, from) } else { x };
    graph.value_of_bits(bits, to)
}

impl Checker<'_> {
    pub(super) fn cast(
        &mut self,
        to: Scalar,
        rules: CastRules,
        x: Term,
        span: &Span,
    ) -> Option<Value> {
        let usual = self.arithmetic.rules(to).rounding;
        let result = self.zip(&[x], span, |graph, x| converted(graph, x[0], to, rules, usual))?;
        Some(Value::Term(Term { storage: Some(to), ..result }))
    }

    /// `float(x)` converts each lane; `float4(x)` also widens a scalar; `float4(a, b)` joins.
    pub(super) fn construct(
        &mut self,
        to: Vector,
        rules: CastRules,
        parts: &[Term],
        span: &Span,
    ) -> Option<Value> {
        let mut x = match parts {
            [only] => only.clone(),
            _ => self.join(parts, span)?,
        };
        if x.width == 1 {
            x.width = to.lanes();
        }
        if (to.width > 1 || parts.len() > 1) && x.width != to.lanes() {
            return self.fail(span, format!("{to} cannot be made from {} lanes", x.width));
        }
        self.cast(to.scalar, rules, x, span)
    }

    /// An integer gives its low bits whatever its type. A real must have a type of the right size.
    pub(super) fn reinterpret(&mut self, to: Scalar, x: Term, span: &Span) -> Option<Value> {
        let from = match x.storage.filter(|from| from.size() == to.size()) {
            Some(from) => from,
            None if !self.is_real(&x) => to.same_size_integer(false),
            None => {
                return self.fail(span, format!("this needs a value of a type as large as {to}"));
            }
        };
        let result = self.zip(&[x], span, |graph, x| reinterpreted(graph, x[0], from, to))?;
        Some(Value::Term(Term { storage: Some(to), ..result }))
    }
}
