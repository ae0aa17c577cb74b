//! Checks operators. Most are calls; `?:`, `&&` and `||` may leave an operand out, and `==` also
//! compares types and strings.

use super::{Checker, Local, Term, Value};
use crate::diagnostic::ProblemKind;
use crate::formula::syntax::{Expr, Operator};

impl Value {
    /// What a type or a string is compared by.
    fn spelling(&self) -> Option<String> {
        match self {
            Value::Text(text) => Some(text.clone()),
            Value::Type(element) => Some(element.to_string()),
            Value::Term(_) | Value::Place(_) => None,
        }
    }
}

impl Checker<'_> {
    pub(super) fn operator(
        &mut self,
        operator: Operator,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        match operator {
            Operator::Plus => self.value(&expr.operands[0], locals),
            Operator::And | Operator::Or => self.logical(operator, expr, locals),
            Operator::Equal | Operator::NotEqual => self.equality(operator, expr, locals),
            Operator::Xor | Operator::Negate | Operator::Function(_) => {
                let operands = self.numbers(&expr.operands, locals)?;
                self.on_numbers(operator, &operands, expr)
            }
        }
    }

    fn on_numbers(&mut self, operator: Operator, operands: &[Term], expr: &Expr) -> Option<Value> {
        let name = operator.function_name().expect("the other operators are checked apart");
        self.invoke(name, operands, &expr.head).map(Value::Term)
    }

    fn equality(&mut self, operator: Operator, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let [left, right] = [0, 1].map(|side| self.value(&expr.operands[side], locals));
        let (left, right) = (left?, right?);
        if let (Some(left), Some(right)) = (left.spelling(), right.spelling()) {
            let holds = (left == right) == (operator == Operator::Equal);
            let holds = self.graph.constant(holds.into());
            return Some(Value::Term(Term { truth: true, ..Term::scalar(holds) }));
        }
        let left = self.read(left, &expr.operands[0].span)?;
        let right = self.read(right, &expr.operands[1].span)?;
        self.on_numbers(operator, &[left, right], expr)
    }

    fn logical(&mut self, operator: Operator, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let is_or = operator == Operator::Or;
        let left = self.truth(&expr.operands[0], locals);
        if self.constant_truth(left.as_ref()) == Some(is_or) {
            self.ruled_out(&expr.operands[1], locals);
            return left.map(Value::Term);
        }
        let right = self.truth(&expr.operands[1], locals);
        let result = self.zip(&[left?, right?], &expr.head, |graph, ids| {
            graph.build(if is_or { ids[0].select(1, ids[1]) } else { ids[0].select(ids[1], 0) })
        })?;
        Some(Value::Term(Term { truth: true, ..result }))
    }

    pub(super) fn conditional(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let condition = self.truth(&expr.operands[0], locals);
        let branches = &expr.operands[1..];
        match self.constant_truth(condition.as_ref()) {
            Some(true) => return self.only_branch(&branches[0], &branches[1], locals),
            Some(false) => return self.only_branch(&branches[1], &branches[0], locals),
            None => {}
        }
        let branches = self.numbers(branches, locals)?;
        let operands = [condition?, branches[0].clone(), branches[1].clone()];
        let chosen =
            self.zip(&operands, &expr.head, |graph, ids| graph.select(ids[0], ids[1], ids[2]))?;
        let truth = branches.iter().all(|branch| branch.truth);
        Some(Value::Term(Term { truth, ..self.with_storage(chosen, &branches) }))
    }

    /// The branch that a constant condition takes. As in C, it is a real if the other one is.
    fn only_branch(&mut self, taken: &Expr, other: &Expr, locals: &[Local]) -> Option<Value> {
        let taken = self.value(taken, locals);
        let other = self.ruled_out(other, locals);
        match (taken?, other) {
            (Value::Term(mut term), Some(Value::Term(other))) if self.is_real(&other) => {
                self.make_real(&mut term);
                Some(Value::Term(Term { truth: false, ..term }))
            }
            (taken, _) => Some(taken),
        }
    }

    /// Checks an operand that a constant condition rules out: only its names have to be right.
    fn ruled_out(&mut self, expr: &Expr, locals: &[Local]) -> Option<Value> {
        let reported = self.problems.len();
        let crossed_lanes = self.crossed_lanes;
        // Its forks are no forks of the formula, so it must not take the ways of those.
        let choices = std::mem::take(&mut self.choices);
        let expanded = self.expanded.clone();

        let value = self.value(expr, locals);

        let mut found = self.problems.split_off(reported);
        found.retain(|problem| match problem.kind {
            ProblemKind::UnknownName | ProblemKind::TooLarge => true,
            ProblemKind::Other => false,
        });
        self.problems.extend(found);
        self.crossed_lanes = crossed_lanes;
        self.choices = choices;
        self.expanded = expanded;
        value
    }

    fn truth(&mut self, expr: &Expr, locals: &[Local]) -> Option<Term> {
        let term = self.number(expr, locals)?;
        Some(self.truth_of(term))
    }

    fn constant_truth(&self, condition: Option<&Term>) -> Option<bool> {
        let [id] = condition?.lanes[..] else { return None };
        Some(self.graph.as_constant(id)?.is_true())
    }
}
