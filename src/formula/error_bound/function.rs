//! The error of one function: what its operands bring, and what OpenCL allows the function itself.

use super::{Analysis, Approximate, Error, INEXACT_INTEGER};
use crate::formula::graph::Id;
use crate::reference::{Function, Growth, Relaxed, Role, Shape, relaxed_limit, standard_ulp};
use crate::value::Scalar;

/// The standard's limit for the `half_` functions. It has none for the `native_` ones, which get the same.
const REDUCED_ULP: f64 = 8192.0;

impl Analysis<'_> {
    pub(super) fn of_function(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<Error, String> {
        let errors: Vec<Error> = operands.iter().map(|operand| self.errors[operand]).collect();
        let is_unsure_integer =
            |operand: &Id| !self.graph.is_real(*operand) && self.errors[operand].is_some();
        if operands.iter().any(is_unsure_integer) {
            return match function.name {
                "==" | "!=" => Ok(self.join("|", errors)),
                _ => Err(INEXACT_INTEGER.into()),
            };
        }
        let carried = if errors.iter().any(Option::is_some) {
            self.carried(id, function, operands)?
        } else {
            None
        };
        if !self.graph.is_real(id) {
            return Ok(carried);
        }
        self.with_own_error(id, function, operands, carried)
    }

    /// How far the errors of the operands can move the result.
    fn carried(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<Error, String> {
        let first = operands[0];
        let last = operands[operands.len() - 1];
        Ok(match function.role() {
            Role::Negate => self.errors[&first],
            _ if function.name == "#round" => self.errors[&first],
            Role::Multiply => {
                let [a, b] = [first, last].map(|operand| self.magnitude(operand));
                let reach = self.plus(b, self.errors[&last]);
                let parts =
                    [self.times(self.errors[&first], reach), self.times(self.errors[&last], a)];
                self.join("+", parts)
            }
            Role::Divide => self.of_quotient(id, first, last),
            role @ (Role::Least | Role::Greatest) => {
                let ends = [first, last].map(|operand| self.outer_end(operand, role));
                let furthest = self.graph.apply(function, &ends);
                let difference = self.graph.call("-", &[furthest, id]);
                Some(self.magnitude(difference))
            }
            Role::Compare => {
                let difference = self.graph.call("-", operands);
                let errors = [first, last].map(|operand| self.finite_error(operand));
                let error = self.join("+", errors);
                error.map(|error| self.is_within(difference, error))
            }
            _ if function.name == "signbit" => {
                self.finite_error(first).map(|error| self.is_within(first, error))
            }
            Role::Classify => None,
            _ => self.carried_by_shape(id, function, operands)?,
        })
    }

    /// 1 where there is an error, and it reaches from `value` to zero.
    fn is_within(&mut self, value: Id, error: Id) -> Id {
        let size = self.magnitude(value);
        let reaches = self.graph.call("<=", &[size, error]);
        let has_error = self.graph.with_real("!=", error, 0.0);
        self.graph.call("&", &[reaches, has_error])
    }

    fn of_quotient(&mut self, quotient: Id, dividend: Id, divisor: Id) -> Error {
        let of_divisor = self.finite_error(divisor);
        let size = self.magnitude(quotient);
        let scaled = self.times(of_divisor, size);
        let moved = self.join("+", [self.errors[&dividend], scaled])?;
        let mut least = self.magnitude(divisor);
        if let Some(error) = of_divisor {
            let lowered = self.graph.call("-", &[least, error]);
            least = self.graph.with_real("fmax", lowered, 0.0);
        }
        Some(self.graph.call("/", &[moved, least]))
    }

    /// The end of an operand's interval that can win a maximum, or a minimum. How far the best of
    /// those ends lies from the result is its error, to which a clear loser adds nothing.
    pub(super) fn outer_end(&mut self, operand: Id, role: Role) -> Id {
        let Some(error) = self.finite_error(operand) else { return operand };
        self.graph.call(if role == Role::Greatest { "+" } else { "-" }, &[operand, error])
    }

    fn carried_by_shape(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<Error, String> {
        let errors: Vec<Error> =
            operands.iter().map(|&operand| self.finite_error(operand)).collect();
        match function.shape() {
            Shape::Lipschitz(slope) => {
                let moved = self.join("+", errors);
                Ok(moved.map(|moved| self.graph.with_real("*", moved, slope)))
            }
            Shape::Monotonic => {
                let mut strays = Vec::new();
                for mut corner in self.corners(operands, &errors) {
                    // A sum of squares is never negative, however large its error is.
                    if function.name == "sqrt" {
                        corner[0] = self.graph.with_real("fmax", corner[0], 0.0);
                    }
                    let moved = self.graph.apply(function, &corner);
                    let difference = self.graph.call("-", &[moved, id]);
                    let stray = self.magnitude(difference);
                    // A corner outside the function's domain says that anything may happen.
                    strays.push(Some(self.unknown_as_infinite(stray)));
                }
                Ok(self.join("fmax", strays))
            }
            Shape::Unknown if function.name.starts_with('#') => Err(INEXACT_INTEGER.into()),
            Shape::Unknown => {
                Err(format!("no bound is known for `{}` of a rounded value", function.name))
            }
        }
    }

    /// Every combination of the ends of the operands' intervals.
    fn corners(&mut self, operands: &[Id], errors: &[Error]) -> Vec<Vec<Id>> {
        let mut corners = vec![Vec::new()];
        for (&operand, error) in operands.iter().zip(errors) {
            let ends = match *error {
                Some(error) => {
                    ["-", "+"].map(|sign| self.graph.call(sign, &[operand, error])).to_vec()
                }
                None => vec![operand],
            };
            let mut longer = Vec::new();
            for end in ends {
                longer.extend(corners.iter().map(|corner| [&corner[..], &[end]].concat()));
            }
            corners = longer;
        }
        corners
    }

    fn with_own_error(
        &mut self,
        id: Id,
        function: &Function,
        operands: &[Id],
        carried: Error,
    ) -> Result<Error, String> {
        let name = function.name;
        let ulps = match function.role() {
            Role::ToReal | Role::Scale => Some(0.0),
            _ if name == "#round" => carried.map(|_| self.cast_ulps(operands[1])),
            _ => standard_ulp(name, self.scalar, self.computation.arithmetic.embedded),
        };
        let Some(mut ulps) = ulps else {
            if function.is_transcendental() {
                return Err(format!("OpenCL sets no limit on the error of `{name}`"));
            }
            return Ok(carried);
        };
        // The cheaper forms exist for float only, but a half kernel may well call them.
        let in_own_ulps =
            Scalar::Float.format().map_or(0.0, |float| float.epsilon() / self.format.epsilon());
        let form = self.form_of(name);
        let relaxed = relaxed_limit(name).filter(|_| form.is_some());
        let is_reduced = match form {
            Some(Approximate::Half | Approximate::Native) => true,
            Some(Approximate::ByOption) => relaxed.is_some(),
            Some(Approximate::Relaxed) | None => false,
        };
        if is_reduced {
            ulps = ulps.max(REDUCED_ULP * in_own_ulps);
        }
        let (Some(relaxed), Some(form)) = (relaxed, form) else {
            return Ok(self.rounded(id, carried, ulps));
        };
        let usual = self.rounded(id, carried, ulps.max(relaxed.ulp * in_own_ulps));
        let further = self.relaxed_error(id, operands[operands.len() - 1], relaxed, form);
        Ok(Some(self.plus(further, usual)))
    }

    /// The device's rounding and the formula's can each move the value by a step of the type cast to.
    fn cast_ulps(&self, code: Id) -> f64 {
        let to = self.graph.as_constant(code).map(|code| Scalar::ALL[code.to_integer().as_usize()]);
        2.0 * to.and_then(Scalar::format).unwrap_or(self.format).epsilon() / self.format.epsilon()
    }

    fn form_of(&self, name: &str) -> Option<Approximate> {
        let named = self.computation.approximate.iter().find(|(function, _)| *function == name);
        let by_option = self.computation.arithmetic.relaxed && self.scalar <= Scalar::Float;
        named.map(|(_, form)| *form).or(by_option.then_some(Approximate::ByOption))
    }

    /// The parts of a relaxed limit that are not a fixed number of ulps.
    fn relaxed_error(
        &mut self,
        result: Id,
        argument: Id,
        relaxed: Relaxed,
        form: Approximate,
    ) -> Id {
        let result = self.magnitude(result);
        let argument = self.magnitude(argument);
        let growth = match relaxed.growth {
            Growth::None => self.graph.real(1.0),
            Growth::WithArgument | Growth::WithResult => {
                let of = if relaxed.growth == Growth::WithResult { result } else { argument };
                let base = self.graph.with_real("+", of, 1.0);
                self.graph.call("*", &[base, base])
            }
        };
        let mut error = self.graph.with_real("*", growth, relaxed.abs);
        if relaxed.ulp_per_argument > 0.0 {
            let each = self.graph.with_real(
                "*",
                result,
                relaxed.ulp_per_argument * f64::from(f32::EPSILON),
            );
            let grown = self.graph.call("*", &[each, argument]);
            // exp(-inf) is zero, however many ulps it is allowed.
            let grown = self.graph.with_real("fmax", grown, 0.0);
            error = self.graph.call("+", &[error, grown]);
        }
        let Some(domain) = relaxed.domain else { return error };
        // Past the domain the standard promises nothing. Hardware loses digits as the argument grows.
        let outside = match form {
            Approximate::Relaxed | Approximate::ByOption => self.graph.real(f64::INFINITY),
            Approximate::Half | Approximate::Native => {
                let periods = self.graph.with_real("/", argument, domain);
                self.graph.call("*", &[error, periods])
            }
        };
        let is_inside = self.graph.with_real("<=", argument, domain);
        self.graph.select(is_inside, error, outside)
    }
}
