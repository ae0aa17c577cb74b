//! The error of one function: what its operands bring, and what OpenCL allows the function itself.

use super::{Analysis, Approximate, ErrorNode, NoBound};
use crate::formula::graph::Id;
use crate::formula::op::Tree;
use crate::reference::{
    Conversion, Function, Growth, MathOp, Op, Relation, Relaxed, Shape, relaxed_limit, standard_ulp,
};
use crate::value::Scalar;

/// The standard's limit for the `half_` functions. It has none for the `native_` ones, which get the same.
const REDUCED_ULP: f64 = 8192.0;

/// 1 where there is an error, and it reaches from `value` to zero.
fn reaches_zero(value: impl Into<Tree>, error: Id) -> Tree {
    value.into().abs().at_most(error) & error.differs_from(0.0)
}

impl Analysis<'_> {
    /// The error of the node `id`, which applies `function` to `operands`.
    pub(super) fn of_function(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<ErrorNode, NoBound> {
        // A draw is no step of a kernel, which at most rounds the number that it is given.
        if matches!(function.op(), Op::Math(MathOp::Uniform | MathOp::Normal)) {
            return Ok(self.correctly_rounded(id, None));
        }
        let is_real = self.graph.is_real(id);
        if is_real && matches!(function.op(), Op::Add | Op::Subtract) {
            return Ok(self.of_additions(id));
        }
        let errors: Vec<ErrorNode> = operands.iter().map(|operand| self.errors[operand]).collect();
        let is_unsure_integer =
            |operand: &Id| !self.graph.is_real(*operand) && self.errors[operand].is_some();
        if operands.iter().any(is_unsure_integer) {
            let tests_equality =
                matches!(function.op(), Op::Compare(Relation::Equal | Relation::NotEqual));
            return if tests_equality {
                Ok(self.any_of(errors))
            } else {
                Err(NoBound::InexactInteger)
            };
        }
        let carried = if errors.iter().any(Option::is_some) {
            self.carried(id, function, operands)?
        } else {
            None
        };
        if is_real { self.with_own_error(id, function, operands, carried) } else { Ok(carried) }
    }

    /// How far the errors of the operands can move the result.
    fn carried(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<ErrorNode, NoBound> {
        let first = operands[0];
        let last = operands[operands.len() - 1];
        Ok(match function.op() {
            Op::Add | Op::Subtract => unreachable!("`of_additions` takes whole chains of these"),
            Op::Negate | Op::Convert(Conversion::Round) => self.errors[&first],
            Op::Multiply => self.of_factors(first, last),
            Op::Divide => self.of_quotient(id, first, last),
            extreme @ (Op::Min | Op::Max) => {
                let ends = [first, last].map(|operand| self.outer_end(operand, extreme));
                Some(self.graph.build((Tree::apply(extreme, ends) - id).abs()))
            }
            Op::Compare(_) => {
                let errors = [first, last].map(|operand| self.finite_error(operand));
                self.sum_of(errors).map(|error| self.graph.build(reaches_zero(first - last, error)))
            }
            Op::Math(MathOp::Signbit) => {
                self.finite_error(first).map(|error| self.graph.build(reaches_zero(first, error)))
            }
            Op::Math(MathOp::IsNan | MathOp::IsInf | MathOp::IsFinite) => None,
            Op::Integer(_) | Op::Convert(_) | Op::Math(MathOp::Spacing) => {
                return Err(NoBound::InexactInteger);
            }
            Op::Abs | Op::Math(_) => self.carried_by_shape(id, function, operands)?,
        })
    }

    /// With the errors `da` and `db`, a product `a·b` moves by at most `da·(|b| + db) + db·|a|`.
    fn of_factors(&mut self, a: Id, b: Id) -> ErrorNode {
        let [da, db] = [a, b].map(|factor| self.errors[&factor]);
        let reach = self.plus(b.abs(), db);
        let by_a = da.map(|da| self.graph.build(da * reach));
        let by_b = db.map(|db| self.graph.build(db * a.abs()));
        self.sum_of([by_a, by_b])
    }

    /// With the errors `da` and `db`, a quotient `q = a / b` moves by at most
    /// `(da + db·|q|) / (|b| - db)`. That is infinite if the divisor may be zero.
    fn of_quotient(&mut self, quotient: Id, a: Id, b: Id) -> ErrorNode {
        let db = self.finite_error(b);
        let by_b = db.map(|db| self.graph.build(db * quotient.abs()));
        let moved = self.sum_of([self.errors[&a], by_b])?;
        let least_divisor = match db {
            Some(db) => (b.abs() - db).max(0.0),
            None => b.abs(),
        };
        Some(self.graph.build(moved / least_divisor))
    }

    /// The end of an operand's interval that can win a maximum, or a minimum. How far the best of
    /// those ends lies from the result is its error, to which a clear loser adds nothing.
    pub(super) fn outer_end(&mut self, operand: Id, extreme: Op) -> Id {
        let Some(error) = self.finite_error(operand) else { return operand };
        self.graph.build(if extreme == Op::Max { operand + error } else { operand - error })
    }

    fn carried_by_shape(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
    ) -> Result<ErrorNode, NoBound> {
        let errors: Vec<ErrorNode> =
            operands.iter().map(|&operand| self.finite_error(operand)).collect();
        match function.shape() {
            Shape::Lipschitz(slope) => {
                Ok(self.sum_of(errors).map(|moved| self.graph.build(moved * slope)))
            }
            Shape::Monotonic => {
                let mut strays = Vec::new();
                for mut corner in self.corners(operands, &errors) {
                    // A sum of squares is never negative, however large its error is.
                    if function.op() == Op::Math(MathOp::Sqrt) {
                        corner[0] = self.graph.build(corner[0].max(0.0));
                    }
                    let moved = self.graph.apply(function, &corner);
                    // A corner outside the function's domain says that anything may happen.
                    strays.push(Some(self.unknown_as_infinite((moved - id).abs())));
                }
                Ok(self.joined(Op::Max, strays))
            }
            Shape::Unknown => Err(NoBound::UnknownSlope { function: function.name }),
        }
    }

    /// Every combination of the ends of the operands' intervals.
    fn corners(&mut self, operands: &[Id], errors: &[ErrorNode]) -> Vec<Vec<Id>> {
        let mut corners = vec![Vec::new()];
        for (&operand, error) in operands.iter().zip(errors) {
            let ends = match *error {
                Some(error) => vec![operand - error, operand + error],
                None => vec![operand.into()],
            };
            let mut longer = Vec::new();
            for end in ends {
                let end = self.graph.build(end);
                longer.extend(corners.iter().map(|corner| [&corner[..], &[end]].concat()));
            }
            corners = longer;
        }
        corners
    }

    /// The ulps that the standard allows the function itself. `None` if it does not round, or if the
    /// standard sets it no limit.
    fn own_ulps(&self, function: &Function, operands: &[Id], carried: ErrorNode) -> Option<f64> {
        match function.op() {
            Op::Convert(Conversion::ToReal) | Op::Math(MathOp::Ldexp) => Some(0.0),
            // The formula rounds too, so a cast of an exact value is exact.
            Op::Convert(Conversion::Round) => carried.map(|_| self.cast_ulps(operands[1])),
            Op::Negate
            | Op::Abs
            | Op::Min
            | Op::Max
            | Op::Compare(_)
            | Op::Integer(_)
            | Op::Convert(_) => None,
            Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::Math(_) => {
                standard_ulp(function.name, self.scalar, self.computation.arithmetic.embedded)
            }
        }
    }

    /// The device's rounding and the formula's can each move the value by a step of the type cast to.
    fn cast_ulps(&self, type_code: Id) -> f64 {
        let code = self.graph.as_constant(type_code).expect("the type of a cast is a constant");
        let to = Scalar::ALL[code.to_integer().as_usize()];
        2.0 * to.format().expect("only floating types round").epsilon() / self.format.epsilon()
    }

    fn with_own_error(
        &mut self,
        id: Id,
        function: &'static Function,
        operands: &[Id],
        carried: ErrorNode,
    ) -> Result<ErrorNode, NoBound> {
        let Some(mut ulps) = self.own_ulps(function, operands, carried) else {
            if function.is_transcendental() {
                return Err(NoBound::NoStandardLimit { function: function.name });
            }
            return Ok(carried);
        };
        let Some(form) = self.cheaper_form(function.op()) else {
            return Ok(self.rounded(id, carried, ulps));
        };
        // The cheaper forms exist for float only, but a half kernel may well call them.
        let in_own_ulps = f64::from(f32::EPSILON) / self.format.epsilon();
        let relaxed = relaxed_limit(function.name);
        let is_reduced = match form {
            Approximate::Half | Approximate::Native => true,
            Approximate::ByOption => relaxed.is_some(),
            Approximate::Relaxed => false,
        };
        if is_reduced {
            ulps = ulps.max(REDUCED_ULP * in_own_ulps);
        }
        let Some(relaxed) = relaxed else { return Ok(self.rounded(id, carried, ulps)) };
        let usual = self.rounded(id, carried, ulps.max(relaxed.ulp * in_own_ulps));
        let further = self.relaxed_error(id, operands[operands.len() - 1], relaxed, form);
        Ok(Some(self.plus(further, usual)))
    }

    fn cheaper_form(&self, op: Op) -> Option<Approximate> {
        let named = self.computation.approximate.iter().find(|(listed, _)| *listed == op);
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
        let one_more_squared = |x: Id| (x.abs() + 1.0) * (x.abs() + 1.0);
        let growth = match relaxed.growth {
            Growth::None => Tree::from(1.0),
            Growth::WithArgument => one_more_squared(argument),
            Growth::WithResult => one_more_squared(result),
        };
        let mut error = self.graph.build(growth * relaxed.abs);
        if relaxed.ulp_per_argument > 0.0 {
            let each = result.abs() * (relaxed.ulp_per_argument * f64::from(f32::EPSILON));
            // exp(-inf) is zero, however many ulps it is allowed: `max` passes over the NaN of 0 × inf.
            error = self.graph.build(error + (each * argument.abs()).max(0.0));
        }
        let Some(domain) = relaxed.domain else { return error };
        // Past the domain the standard promises nothing. Hardware loses digits as the argument grows.
        let outside = match form {
            Approximate::Relaxed | Approximate::ByOption => Tree::from(f64::INFINITY),
            Approximate::Half | Approximate::Native => error * (argument.abs() / domain),
        };
        self.graph.build(argument.abs().at_most(domain).select(error, outside))
    }
}
