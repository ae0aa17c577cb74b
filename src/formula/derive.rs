//! Derives, as another formula, how far a device's evaluation of a formula can be from its value.
//!
//! Each operation passes on the errors of its operands and adds the error that OpenCL allows it.
//! A fused operation rounds less than its parts, so the bound covers contraction. Overflow on the
//! way to a finite result is not allowed for.

use super::graph::{Graph, Id, Node};
use crate::reference::{Function, Shape, standard_ulp};
use crate::value::{Arithmetic, Format, Number, Rounding, Scalar};
use std::collections::HashMap;

/// A node for a bound; `None` is no error at all.
type Error = Option<Id>;

/// The bound for `root` computed in the floating type `scalar`, or why there is none.
pub fn derived_bound(
    graph: &mut Graph,
    root: Id,
    scalar: Scalar,
    arithmetic: Arithmetic,
) -> Result<Id, String> {
    let format = scalar.format().ok_or("a derived tolerance needs a floating result")?;
    let order = graph.reachable(&[root], |id| graph[id].operands());
    let mut analysis = Analysis { graph, scalar, format, arithmetic, errors: HashMap::new() };
    for id in order {
        let error = analysis.error_of(id)?;
        analysis.errors.insert(id, error);
    }
    Ok(analysis.errors[&root].unwrap_or_else(|| graph.real(0.0)))
}

struct Analysis<'a> {
    graph: &'a mut Graph,
    scalar: Scalar,
    format: Format,
    arithmetic: Arithmetic,
    /// For a comparison, 1 where the device may decide it the other way.
    errors: HashMap<Id, Error>,
}

impl Analysis<'_> {
    fn join(&mut self, name: &str, errors: impl IntoIterator<Item = Error>) -> Error {
        errors.into_iter().flatten().reduce(|a, b| self.graph.call(name, &[a, b]))
    }

    fn times(&mut self, error: Error, factor: Id) -> Error {
        Some(self.graph.call("*", &[error?, factor]))
    }

    fn magnitude(&mut self, id: Id) -> Id {
        self.graph.call("fabs", &[id])
    }

    /// The relative error of an operation that is allowed `ulps`.
    fn unit(&self, ulps: f64) -> f64 {
        let nearest = self.arithmetic.rules(self.scalar).rounding == Rounding::NearestEven;
        ulps.max(if nearest { 0.5 } else { 1.0 }) * self.format.epsilon()
    }

    /// What underflow, or flushing, can cost an operation that is allowed `ulps`.
    fn floor(&mut self, ulps: f64) -> Id {
        let flushed = self.arithmetic.smallest(self.scalar).unwrap_or(0.0);
        self.graph.real(flushed.max(ulps * self.format.min_subnormal()))
    }

    fn rounded(&mut self, value: Id, carried: Error, ulps: f64) -> Error {
        let magnitude = Some(self.magnitude(value));
        let (reach, unit) =
            (self.join("+", [magnitude, carried]), self.graph.real(self.unit(ulps)));
        let own = [self.times(reach, unit), Some(self.floor(ulps))];
        self.join("+", [carried, own[0], own[1]])
    }

    fn input_error(&mut self, id: Id, stored: Scalar) -> Error {
        if stored > self.scalar {
            return self.rounded(id, None, 0.0);
        }
        let flushes = self.arithmetic.rules(stored).flushes;
        self.arithmetic
            .smallest(stored)
            .filter(|_| flushes)
            .map(|smallest| self.graph.real(smallest))
    }

    fn error_of(&mut self, id: Id) -> Result<Error, String> {
        let node = self.graph[id].clone();
        let errors: Vec<Error> =
            node.operands().iter().map(|operand| self.errors[operand]).collect();
        Ok(match node {
            Node::Constant(Number::Real(x)) => {
                let stored = x.round(self.format, Rounding::NearestEven);
                let exact = !x.is_finite()
                    || (x.equals(stored.into()) && !self.format.is_subnormal(stored));
                if exact { None } else { self.rounded(id, None, 0.0) }
            }
            Node::Column { scalar, .. } => self.input_error(id, scalar),
            Node::Apply(function, operands) => {
                self.of_function(id, function, &operands, &errors)?
            }
            Node::Select([condition, then, otherwise])
                if self.graph.is_real(id) || errors[0].is_none() =>
            {
                let zero =
                    if self.graph.is_real(id) { self.graph.real(0.0) } else { self.graph.int(0) };
                let taken = (errors[1].or(errors[2])).map(|_| {
                    self.graph.select(
                        condition,
                        errors[1].unwrap_or(zero),
                        errors[2].unwrap_or(zero),
                    )
                });
                let Some(unsure) = errors[0] else { return Ok(taken) };
                let difference = self.graph.call("-", &[then, otherwise]);
                let gap = Some(self.magnitude(difference));
                let either = self.join("+", [gap, errors[1], errors[2]]).unwrap_or(zero);
                Some(self.graph.select(unsure, either, taken.unwrap_or(zero)))
            }
            Node::Select(_) => self.join("|", errors),
            Node::Reduce { combine, .. }
                if self.graph.is_real(id) && errors[0].or(errors[1]).is_none() =>
            {
                self.of_reduction(&node, combine.name)?
            }
            _ if errors.iter().any(Option::is_some) => return Err(INEXACT_INTEGER.into()),
            Node::Load { scalar, .. } => self.input_error(id, scalar),
            Node::Pick { .. } if self.graph.is_real(id) => self.rounded(id, None, 0.0),
            _ => None,
        })
    }

    fn of_function(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
        errors: &[Error],
    ) -> Result<Error, String> {
        let name = function.name;
        let inexact = errors.iter().any(Option::is_some);
        let from_integers =
            |position: usize| !self.graph.is_real(operands[position]) && errors[position].is_some();
        if (0..operands.len()).any(from_integers) {
            return if name == "==" || name == "!=" {
                Ok(self.join("|", errors.to_vec()))
            } else {
                Err(INEXACT_INTEGER.into())
            };
        }
        let carried = match name {
            _ if !inexact => None,
            "+" | "-" | "#negate" | "#round" => self.join("+", errors.to_vec()),
            "fmin" | "fmax" => self.join("fmax", errors.to_vec()),
            "*" => {
                let [a, b] = [0, 1].map(|side| self.magnitude(operands[side]));
                let reach = self.join("+", [Some(b), errors[1]]).unwrap_or(b);
                let parts = [self.times(errors[0], reach), self.times(errors[1], a)];
                self.join("+", parts)
            }
            "/" => {
                let (quotient, divisor) = (self.magnitude(id), self.magnitude(operands[1]));
                let (zero, scaled) = (self.graph.real(0.0), self.times(errors[1], quotient));
                let least = self.graph.call("-", &[divisor, errors[1].unwrap_or(zero)]);
                let least = self.graph.call("fmax", &[least, zero]);
                self.join("+", [errors[0], scaled]).map(|top| self.graph.call("/", &[top, least]))
            }
            "<" | "<=" | "==" | "!=" => {
                let difference = self.graph.call("-", operands);
                let gap = self.magnitude(difference);
                return Ok(self
                    .join("+", errors.to_vec())
                    .map(|error| self.graph.call("<=", &[gap, error])));
            }
            "isnan" | "isinf" | "isfinite" => return Ok(None),
            "signbit" => {
                let gap = self.magnitude(operands[0]);
                return Ok(errors[0].map(|error| self.graph.call("<=", &[gap, error])));
            }
            _ => self.carried_by_shape(id, function, operands, errors)?,
        };
        let ulps = match name {
            _ if !self.graph.is_real(id) => None,
            "#real" | "ldexp" => Some(0.0),
            "lgamma" => return Err("OpenCL sets no limit on the error of `lgamma`".into()),
            "#round" if inexact => {
                let to = self
                    .graph
                    .as_constant(operands[1])
                    .map(|code| Scalar::ALL[code.to_integer().as_usize()]);
                let coarse = to.and_then(Scalar::format).unwrap_or(self.format);
                // The device's rounding and the formula's can each move the value by a step.
                Some(2.0 * coarse.epsilon() / self.format.epsilon())
            }
            _ => standard_ulp(name, self.scalar, self.arithmetic.embedded),
        };
        Ok(ulps.map_or(carried, |ulps| self.rounded(id, carried, ulps)))
    }

    fn carried_by_shape(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
        errors: &[Error],
    ) -> Result<Error, String> {
        match function.as_primitive().map_or(Shape::Unknown, |primitive| primitive.shape) {
            Shape::Lipschitz(slope) => {
                let (sum, slope) = (self.join("+", errors.to_vec()), self.graph.real(slope));
                Ok(self.times(sum, slope))
            }
            Shape::Monotonic => {
                let mut corners = vec![Vec::new()];
                for (&operand, error) in operands.iter().zip(errors) {
                    let ends = error.map_or(vec![operand], |e| {
                        ["-", "+"].map(|op| self.graph.call(op, &[operand, e])).to_vec()
                    });
                    corners = ends
                        .iter()
                        .flat_map(|&end| corners.iter().map(move |c| [&c[..], &[end]].concat()))
                        .collect();
                }
                let mut strays = Vec::new();
                for corner in corners {
                    let moved = self.graph.apply(function, &corner);
                    let difference = self.graph.call("-", &[moved, id]);
                    strays.push(Some(self.magnitude(difference)));
                }
                Ok(self.join("fmax", strays))
            }
            Shape::Unknown if function.name.starts_with('#') => Err(INEXACT_INTEGER.into()),
            Shape::Unknown => {
                Err(format!("no bound is known for `{}` of a rounded value", function.name))
            }
        }
    }

    fn of_reduction(&mut self, node: &Node, combine: &str) -> Result<Error, String> {
        let &Node::Reduce { variable, range, body, .. } = node else { return Ok(None) };
        let over_range = |graph: &mut Graph, name: &str, identity: f64, body: Id| {
            let (combine, identity) = (Graph::primitive(name, true), Number::real(identity));
            graph.add(Node::Reduce { combine, identity, variable, range, body })
        };
        let term_error = self.errors[&body];
        if combine == "fmin" || combine == "fmax" {
            return Ok(term_error.map(|error| over_range(self.graph, "fmax", 0.0, error)));
        }
        let (count, zero) = (self.graph.call("-", &[range[1], range[0]]), self.graph.int(0));
        let count = self.graph.call("max", &[count, zero]);
        // n roundings, in any order, scale a term by at most (1 + u)^n.
        let per_step = self.graph.real(self.unit(0.0).ln_1p() * (1.0 + f64::EPSILON));
        let exponent = self.graph.call("*", &[count, per_step]);
        let growth = self.graph.call("expm1", &[exponent]);
        let magnitude = self.magnitude(body);
        let is_plain_product = matches!(&self.graph[body], Node::Apply(function, operands)
            if function.name == "*" && operands.iter().all(|operand| self.errors[operand].is_none()));
        let (name, identity) = if combine == "+" { ("+", 0.0) } else { ("*", 1.0) };
        let magnitudes = over_range(self.graph, name, identity, magnitude);
        let carried = match term_error {
            None => None,
            // A term has one rounding of its own and at most n - 1 from the sum, which `growth` covers.
            Some(_) if combine == "+" && is_plain_product => None,
            Some(error) if combine == "+" => Some(over_range(self.graph, "+", 0.0, error)),
            Some(error) => {
                let reach = self.graph.call("+", &[magnitude, error]);
                let reaches = over_range(self.graph, "*", 1.0, reach);
                Some(self.graph.call("-", &[reaches, magnitudes]))
            }
        };
        let floor = self.floor(0.0);
        let steps = self.graph.call("+", &[count, count]);
        let underflow = self.times(Some(floor), steps);
        let reach = self.join("+", [Some(magnitudes), carried, underflow]);
        let own = self.times(reach, growth);
        Ok(self.join("+", [carried, underflow, own]))
    }
}

const INEXACT_INTEGER: &str = "no bound is known where an integer is computed from a rounded value";
