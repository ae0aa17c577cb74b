//! Checks `fold(k in a..b, s = start, step)`.

use super::{Checker, Local, Term, Value};
use crate::diagnostic::Problem;
use crate::formula::fold::{MAX_STATE, StatePart};
use crate::formula::graph::Node;
use crate::formula::syntax::Expr;

impl Checker<'_> {
    pub(super) fn fold(
        &mut self,
        variable: &str,
        name: &str,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        let [from, to] =
            [0, 1].map(|end| self.integer(&expr.operands[end], locals, "a range's end"));
        let start = self.number(&expr.operands[2], locals);
        let (from, to, mut start) = (from?, to?, start?);
        if from.width > 1 || to.width > 1 {
            return self.fail(&expr.head, "the ends of a `fold`'s range are scalars");
        }
        if variable == name {
            return self
                .fail(&expr.head, format!("`{name}` cannot be both the variable and the state"));
        }
        let level = self.reductions;
        let mut inner = [locals, &[self.loop_variable(variable, &expr.head)?]].concat();

        // The state has the type of its start, until a step shows that it needs a wider one. It can
        // only widen, so this ends.
        let (state, mut step) = loop {
            let state = self.state_like(&start, expr)?;
            inner.push(Local { name: name.into(), value: Some(Value::Term(state.clone())) });
            self.reductions += 1;
            let step = self.refusing_either(Some("the step of a `fold`"), |checker| {
                checker.number(&expr.operands[3], &inner)
            });
            self.reductions -= 1;
            inner.pop();
            let step = step?;
            start = self.widened_for(start, &step, &expr.operands[3])?;
            if self.state_like(&start, expr)? == state {
                break (state, step);
            }
        };
        if self.is_real(&state) {
            self.make_real(&mut step);
        }
        let part = |lane| StatePart {
            state: state.lane(lane),
            start: start.lane(lane),
            step: step.lane(lane),
        };
        let parts: Vec<StatePart> = (0..state.width).map(part).collect();
        let range = [from.lane(0), to.lane(0)];
        let lanes = (0..parts.len()).map(|lane| self.graph.fold(level, range, &parts, lane));
        let result = Term::of(lanes.collect(), state.storage);
        if result.width > 1 {
            self.cross_lanes(&result);
        }
        Some(Value::Term(result))
    }

    /// The nodes by which a step reads a state that has the type of `start`.
    fn state_like(&mut self, start: &Term, expr: &Expr) -> Option<Term> {
        if start.width > MAX_STATE {
            let message = format!("the state of a `fold` has at most {MAX_STATE} numbers");
            return self.report(Problem::new(&expr.head, message).help("keep more in an `array`"));
        }
        let variable = self.reductions;
        let real = self.is_real(start);
        let lanes =
            (0..start.width).map(|part| self.graph.add(Node::State { variable, part, real }));
        Some(Term::of(lanes.collect(), start.storage))
    }

    /// `start`, with as many lanes as `step`, as reals if either has one, and with the wider type.
    fn widened_for(&mut self, mut start: Term, step: &Term, written: &Expr) -> Option<Term> {
        let both = [start.clone(), step.clone()];
        self.refuse_inexact_reads(&both, &written.span)?;
        if start.width > 1 && start.width != step.width {
            let message = format!(
                "the state has {} numbers, but this step gives {}",
                start.width, step.width
            );
            return self.fail(&written.span, message);
        }
        start.width = step.width;
        if self.is_real(&start) || self.is_real(step) {
            self.make_real(&mut start);
        }
        Some(self.with_storage(start, &both))
    }
}
