//! Judges the `check` formulas of a kernel test.

use super::inspection::{Inspection, problem_at};
use super::labels::{cells_read, coordinates};
use crate::diagnostic::Problem;
use crate::formula::{Exact, FalseComparison, Id, Trace};
use crate::spec::model::{Argument, Predicate};
use crate::value::Number;
use crate::verify::judge::{BlockJudge, Judge};
use crate::verify::tally::{Sample, SamplePlace, Subject, Tally};

/// A real that a float holds is shown with a float's digits.
fn shown(number: Number) -> String {
    let double = number.to_wide().to_f64();
    if number.is_real() && f64::from(double as f32) == double {
        format!("{:?}", double as f32)
    } else {
        number.to_string()
    }
}

impl Inspection<'_> {
    /// The tally of the check at `position` among those of `argument`.
    pub(super) fn check(&self, argument: &Argument, position: usize) -> Result<Tally, Problem> {
        let predicate = &argument.predicates[position];
        // A check that does not use the index is made once, and `where` does not apply to it.
        let is_per_element = self.test.graph.varies_by_row(predicate.holds);
        let rows = if is_per_element { argument.elements() } else { 1 };
        let defined = if is_per_element { predicate.defined } else { None };

        // Where it is not defined a check need have no value, so it is taken to hold unevaluated.
        let mut graph = self.test.graph.clone();
        let mut holds = predicate.holds;
        if let Some(defined) = defined {
            let always = graph.int(1);
            holds = graph.select(defined, holds, always);
        }
        let conditions: Vec<Id> = defined.into_iter().chain([holds]).collect();
        let judge = Judge::new(&graph, self.test.arithmetic, &[], &conditions);

        let empty = || Tally {
            name: format!("{} check {}", argument.name, position + 1),
            subject: Subject::Check,
            location: self.location(&predicate.span),
            ..Tally::default()
        };
        let visit = |tally: &mut Tally, judge: &mut BlockJudge| {
            let problem = |fault| problem_at(&predicate.span, fault);
            let holds = judge.truths(Some(holds), self.inputs()).map_err(problem)?;
            let defined = judge.truths(defined, self.inputs()).map_err(problem)?;
            tally.checked += defined.iter().sum::<u64>();
            for (lane, row) in judge.rows().enumerate() {
                if holds[lane] == 0 {
                    let is_wanted =
                        tally.wants_sample(SamplePlace { index: row as u64, position: 0 });
                    let sample = is_wanted
                        .then(|| self.false_check(argument, predicate, row, judge.exact()));
                    tally.add_mismatch(sample, Vec::new);
                }
            }
            Ok(())
        };
        let mut total = empty();
        for part in self.fold_blocks(&judge, rows, empty, visit)? {
            total.merge(part);
        }
        for sample in &mut total.samples {
            let mut trace = Trace::new(&self.test.graph, self.inputs(), sample.index as usize);
            if let Some(FalseComparison { sides, operator }) =
                trace.false_comparison(predicate.holds)
            {
                let [left, right] = sides.map(shown);
                sample.expected = format!("{left} {operator} {right}");
            }
            self.add_reads(sample, predicate.holds);
        }
        Ok(total)
    }

    /// The sample of a row where the check does not hold.
    fn false_check(
        &self,
        argument: &Argument,
        predicate: &Predicate,
        row: usize,
        exact: &mut Exact,
    ) -> Sample {
        let graph = &self.test.graph;
        exact.seek(row, &[]);
        // The row is known to be false, so this only notes its operands, where that costs little.
        if graph.outer_reductions(&[predicate.holds]).is_empty() {
            let _ = exact.value(predicate.holds, self.inputs());
        }
        let mut inputs = Vec::new();
        if graph.varies_by_row(predicate.holds) {
            inputs.extend(coordinates(argument, row));
        }
        inputs.extend(cells_read(self.test, exact));
        Sample {
            index: row as u64,
            inputs,
            expected: "true".into(),
            got: "false".into(),
            ..Sample::default()
        }
    }
}
