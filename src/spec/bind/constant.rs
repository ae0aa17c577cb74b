//! Formulas whose values are needed at once: sizes, counts, and the entries of lists.

use super::binder::Binder;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Exact, Expr, Id, Inputs, Scope, not_a_power};
use crate::spec::file::keys::Formula;
use crate::value::{Number, Rounding, Scalar};

/// The most terms of a reduction in a constant.
const CONSTANT_STEPS: u64 = 1 << 20;

/// The bits of `nan(0x...)` or `-nan(0x...)`, which gives the fraction of a NaN of a floating type.
fn nan_with_payload(text: &str, scalar: Scalar) -> Option<u64> {
    let format = scalar.format()?;
    let inside = text.trim_start_matches('-').strip_prefix("nan(")?.strip_suffix(')')?;
    let Number::Int(payload) = Number::parse(inside)? else { return None };
    let fraction = payload.as_u64() & ((1 << (format.precision - 1)) - 1);
    let infinity = if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY };
    // With no bit of the fraction set, it would not be a NaN.
    Some(format.encode(infinity) | if fraction == 0 { format.encode(f64::NAN) } else { fraction })
}

impl Binder<'_> {
    fn evaluate(&mut self, id: Id, span: &Span) -> Option<Number> {
        if !self.graph.is_closed(id) {
            return self.fail(span, "this must be a constant, but it depends on the inputs");
        }
        let value = Exact::new(&self.graph, CONSTANT_STEPS).value(id, Inputs::default());
        value.map_or_else(|why| self.bad_value(span, format!("the formula {why}")), Some)
    }

    /// The value of each lane.
    fn constants(&mut self, expr: &Expr, scope: &Scope) -> Option<Vec<Number>> {
        let term = self.checked(scope, |checker| checker.term(expr))?;
        (0..term.width).map(|lane| self.evaluate(term.lane(lane), &expr.span)).collect()
    }

    pub(super) fn constant(&mut self, formula: &Formula, scope: &Scope) -> Option<Number> {
        if !formula.quoted
            && let Some(number) = Number::parse(&formula.text)
        {
            return Some(number);
        }
        let expr = self.formula(&formula.text)?;
        match self.constants(&expr, scope)?[..] {
            [number] => Some(number),
            _ => self.fail(&expr.span, "expected one number, found a vector"),
        }
    }

    /// The numbers of a formula that gives sizes. There `^` can only be a power written by mistake.
    pub(super) fn size_formula(&mut self, expr: &Expr, scope: &Scope) -> Option<Vec<Number>> {
        match expr.find_xor() {
            Some(operator) => self.report(not_a_power(operator)),
            None => self.constants(expr, scope),
        }
    }

    /// A number as a size of at least `least`. Messages call it `what`.
    pub(super) fn size(
        &mut self,
        number: Number,
        least: usize,
        what: &str,
        span: &Span,
    ) -> Option<usize> {
        let message = match number.whole() {
            None => format!("{what} must be a whole number, but is {number}"),
            Some(n) if n < least as i128 => format!("{what} must be at least {least}, but is {n}"),
            Some(n) if n > isize::MAX as i128 => format!("{what} is {n}, which overflows a size"),
            Some(n) => return Some(n.as_usize()),
        };
        self.bad_value(span, message)
    }

    /// The value of a formula as such a size.
    pub(super) fn count(
        &mut self,
        formula: &Formula,
        least: usize,
        what: &str,
        scope: &Scope,
    ) -> Option<usize> {
        let number = self.constant(formula, scope)?;
        self.size(number, least, what, &formula.text.span)
    }

    /// Refuses a plain number that is no value of `scalar`, signed or unsigned. What is computed may wrap.
    pub(super) fn check_literal(&mut self, formula: &Formula, scalar: Scalar) -> Option<()> {
        match Number::parse(formula.text.trim()) {
            Some(number) if let Some(n) = number.whole() => {
                self.check_fit(number, scalar, &formula.text.span, &n.to_string())
            }
            _ => Some(()),
        }
    }

    /// Refuses a whole `number` that would wrap. `written` is what to cast, if that is meant.
    fn check_fit(
        &mut self,
        number: Number,
        scalar: Scalar,
        span: &Span,
        written: &str,
    ) -> Option<()> {
        let (least, _) = scalar.same_size_integer(false).integer_range();
        let (_, greatest) = scalar.same_size_integer(true).integer_range();
        match number.whole() {
            Some(n) if !scalar.is_float() && (n < least || n > greatest) => {
                let problem = Problem::new(span, format!("{n} does not fit in {scalar}"));
                self.report(
                    problem.help(format!("to wrap it on purpose, write \"{scalar}({written})\"")),
                )
            }
            _ => Some(()),
        }
    }

    /// The bits that a constant has as an input of type `scalar`.
    pub(super) fn bits(&mut self, formula: &Formula, scalar: Scalar, scope: &Scope) -> Option<u64> {
        if let Some(bits) = nan_with_payload(formula.text.trim(), scalar) {
            return Some(bits);
        }
        let number = self.constant(formula, scope)?;
        let number = self.storable(number, scalar, &formula.text.span)?;
        Some(number.to_bits(scalar, Rounding::NearestEven))
    }

    /// The number as a value for `scalar`. For an integer type it must be whole.
    pub(super) fn storable(
        &mut self,
        number: Number,
        scalar: Scalar,
        span: &Span,
    ) -> Option<Number> {
        if scalar.is_float() {
            return Some(number);
        }
        match number.whole() {
            Some(n) => Some(Number::Int(n)),
            None => self.fail(span, format!("{number} is not a value of {scalar}")),
        }
    }

    /// The node as a value for `scalar`: an integer becomes a real, but not the reverse.
    pub(super) fn stored_as(&mut self, id: Id, scalar: Scalar, span: &Span) -> Option<Id> {
        if scalar.is_float() {
            return Some(self.graph.to_real(id));
        }
        if !self.graph.is_real(id) {
            for end in self.graph.ends_of_draw(id) {
                self.check_fit(end, scalar, span, "random(...)")?;
            }
            return Some(id);
        }
        let Some(number) = self.graph.as_constant(id) else {
            let message = format!("this formula gives a real, but the type is {scalar}");
            let help =
                format!("say how it rounds: `{scalar}(...)` or `convert_{scalar}_sat_rte(...)`");
            return self.report(Problem::new(span, message).help(help));
        };
        self.storable(number, scalar, span).map(|number| self.graph.constant(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nan_keeps_its_sign_and_payload() {
        assert_eq!(nan_with_payload("nan(0x1)", Scalar::Float), Some(0x7f80_0001));
        assert_eq!(nan_with_payload("-nan(0x155)", Scalar::Half), Some(0xfd55));
        assert_eq!(nan_with_payload("nan(0x800000)", Scalar::Float), Some(0x7fc0_0000));
        assert_eq!(nan_with_payload("nan(1)", Scalar::Int), None);
    }
}
