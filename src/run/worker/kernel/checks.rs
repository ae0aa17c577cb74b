//! Judges the `check` formulas of a kernel test.

use super::inspect::{Inspection, View, cells_read};
use crate::formula::{Exact, Graph, Id, Inputs, Node};
use crate::reference::Role;
use crate::run::worker::context::Stop;
use crate::spec::model::Argument;
use crate::value::Number;
use crate::verify::{Judge, Sample, Session, Subject, Tally};

/// A real that a float holds is shown with a float's digits.
fn shown(number: Number) -> String {
    let double = number.to_wide().to_f64();
    if number.is_real() && f64::from(double as f32) == double {
        format!("{:?}", double as f32)
    } else {
        number.to_string()
    }
}

/// The comparison that makes a condition false, with the values of its two sides.
fn false_comparison(
    graph: &Graph,
    condition: Id,
    exact: &mut Exact,
    inputs: Inputs,
) -> Option<String> {
    let is_false = |id: Id| graph.as_constant(id).is_some_and(|constant| !constant.is_true());
    match &graph[condition] {
        Node::Apply(function, sides) if function.role() == Role::Compare => {
            let left = shown(exact.value(sides[0], inputs).ok()?);
            let right = shown(exact.value(sides[1], inputs).ok()?);
            Some(format!("{left} {} {right}", function.name))
        }
        // `a && b` and `a || b` are choices, and the part that was evaluated last is false.
        &Node::Select([first, then, otherwise]) => {
            let taken = if exact.value(first, inputs).ok()?.is_true() { then } else { otherwise };
            false_comparison(graph, if is_false(taken) { first } else { taken }, exact, inputs)
        }
        _ => None,
    }
}

impl Inspection<'_> {
    /// The tally of the check at `position` among those of `argument`.
    pub fn check(&self, argument: &Argument, position: usize) -> Result<Tally, Stop> {
        let predicate = &argument.predicates[position];
        let per_element = self.test.graph.varies_by_row(predicate.holds);
        let (rows, defined) =
            if per_element { (argument.elements(), predicate.defined) } else { (1, None) };
        // A condition whose `where` is false need have no value.
        let mut graph = self.test.graph.clone();
        let always = graph.int(1);
        let holds = defined
            .map_or(predicate.holds, |defined| graph.select(defined, predicate.holds, always));
        let roots: Vec<Id> = defined.into_iter().chain([holds]).collect();
        let judge = Judge::new(&graph, self.test.arithmetic, None, [].into_iter(), &roots);
        let blank = || Tally {
            name: format!("{} check {}", argument.name, position + 1),
            subject: Subject::Check,
            location: self.location(&predicate.span),
            ..Tally::default()
        };
        let sample = |row: usize, session: &mut Session| {
            let exact = &mut session.referee.exact;
            exact.seek(row, &[]);
            let comparison = false_comparison(&graph, predicate.holds, exact, self.inputs());
            let at = View { test: self.test, argument, leaf: 0 }
                .coordinates(row)
                .filter(|_| per_element);
            Sample {
                index: row as u64,
                inputs: at.into_iter().chain(cells_read(self.test, session)).collect(),
                expected: comparison.unwrap_or("true".into()),
                got: "false".into(),
                ..Sample::default()
            }
        };
        let visit = |tally: &mut Tally, session: &mut Session, first_row: usize, count: usize| {
            let mut truths =
                |id| session.truths(id, self.inputs()).map_err(|fault| (fault, &predicate.span));
            let holds = truths(Some(holds))?;
            tally.checked += truths(defined)?.iter().sum::<u64>();
            for row in (first_row..first_row + count).filter(|row| holds[row - first_row] == 0) {
                let sample = tally.wants_sample(row as u64, 0).then(|| sample(row, session));
                tally.add_mismatch(sample, Vec::new);
            }
            Ok(())
        };
        let mut total = blank();
        for tally in self.each_block(&judge, rows, blank, visit)? {
            total.merge(tally);
        }
        Ok(total)
    }
}
