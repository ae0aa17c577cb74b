//! Judges a buffer element by element: values against their formulas, and outputs that must be written.

use super::inspection::{Inspection, problem_at};
use super::labels::{LeafLabels, MismatchText, field_name};
use crate::diagnostic::{Problem, Span};
use crate::formula::{Id, RowFault};
use crate::spec::model::{Acceptance, Argument, Kernel, Postcondition};
use crate::value::Strided;
use crate::verify::guard::{ResultColumn, SecondLaunch};
use crate::verify::judge::{BlockJudge, Judge};
use crate::verify::record::JudgedBlock;
use crate::verify::tally::{Decoy, NEVER_WRITTEN, Plot, Tally};

/// One leaf that is judged element by element.
struct JudgedLeaf<'a> {
    labels: LeafLabels<'a>,
    results: ResultColumn<'a>,
    /// What it would hold if no kernel wrote anything, unless that is poison.
    untouched: Option<Strided<'a>>,
    /// Which of the buffer's tallies counts it. The lanes of one field share one.
    tally: usize,
    span: &'a Span,
    defined: Option<Id>,
    /// `None` if it only has to be written.
    expected: Option<ExpectedValues<'a>>,
}

/// What a leaf must hold, and the ways in which that check might be void.
struct ExpectedValues<'a> {
    acceptance: &'a Acceptance,
    decoys: Vec<Decoy>,
    /// Whether it is an accident if every value overflows, underflows or is NaN.
    needs_value_in_range: bool,
}

impl<'a> ExpectedValues<'a> {
    fn new(
        test: &Kernel,
        output: &Argument,
        untouched: Option<Strided>,
        acceptance: &'a Acceptance,
    ) -> ExpectedValues<'a> {
        let slots = match output.reference_element {
            // A reference may read any argument.
            Some(_) => (0..test.arguments.len()).collect(),
            None => test.graph.slots_read(&[acceptance.alternatives[0].value]),
        };
        // The slots past the arguments hold results and files, which are no inputs.
        let read: Vec<&Argument> =
            slots.iter().filter_map(|&slot| test.arguments.get(slot)).collect();
        let mut decoys = vec![Decoy::Zeros];
        if untouched.is_some() {
            decoys.push(Decoy::Untouched);
        }
        // Those come of some kernel or program, which may have read any of the inputs.
        let has_default_input = if read.len() < slots.len() {
            test.arguments.iter().any(Argument::has_default_input)
        } else {
            read.iter().any(|input| input.has_default_input())
        };
        if acceptance.scalar.is_float() && acceptance.defined.is_none() && has_default_input {
            decoys.push(Decoy::Nans);
        }
        // Extremes that a spec lists are meant, and those that come of random inputs are not.
        let buffers: Vec<&Argument> = read.into_iter().filter(|input| input.is_buffer()).collect();
        let is_random = !buffers.is_empty() && buffers.iter().all(|buffer| buffer.has_range());
        ExpectedValues { acceptance, decoys, needs_value_in_range: acceptance.derived && is_random }
    }
}

impl<'a> Inspection<'a> {
    /// A tally for each field of the buffer in `slot`.
    pub(super) fn elementwise(&self, slot: usize) -> Result<Vec<Tally>, Problem> {
        let (leaves, empty) = self.judged_leaves(slot);
        if leaves.is_empty() {
            return Ok(Vec::new());
        }
        let expected = leaves.iter().filter_map(|leaf| leaf.expected.as_ref());
        let acceptances: Vec<&Acceptance> = expected.map(|expected| expected.acceptance).collect();
        let conditions: Vec<Id> = leaves.iter().filter_map(|leaf| leaf.defined).collect();
        let judge = Judge::new(&self.test.graph, self.test.arithmetic, &acceptances, &conditions);
        let visit = |tallies: &mut Vec<Tally>, judge: &mut BlockJudge| {
            for leaf in &leaves {
                let tally = &mut tallies[leaf.tally];
                let judged = match &leaf.expected {
                    Some(expected) => self.judge_values(leaf, expected, judge, tally),
                    None => self.judge_written(leaf, judge, tally),
                };
                judged.map_err(|fault| problem_at(leaf.span, fault))?;
            }
            Ok(())
        };
        let rows = self.test.arguments[slot].elements();
        let parts = self.fold_blocks(&judge, rows, || empty.clone(), visit)?;
        let mut totals = empty;
        for part in parts {
            for (total, tally) in totals.iter_mut().zip(part) {
                total.merge(tally);
            }
        }

        for leaf in &leaves {
            if let Some(ties) = leaf.expected.as_ref().and_then(|wanted| wanted.acceptance.ties) {
                self.look_for_losing_index(ties, rows, &mut totals[leaf.tally].sensitivity)
                    .map_err(|fault| problem_at(leaf.span, fault))?;
            }
        }

        // Being written is no result of its own, so it shows only where it fails.
        let mut shown = Vec::new();
        for (position, total) in totals.into_iter().enumerate() {
            let has_values =
                leaves.iter().any(|leaf| leaf.tally == position && leaf.expected.is_some());
            if has_values || total.mismatches > 0 {
                shown.push(total);
            }
        }
        Ok(shown)
    }

    /// The leaves to judge, and an empty tally for each of their fields.
    fn judged_leaves(&self, slot: usize) -> (Vec<JudgedLeaf<'a>>, Vec<Tally>) {
        let test = self.test;
        let argument = &test.arguments[slot];
        let may_be_unwritten = matches!(self.second_launch(slot), SecondLaunch::Done(_));
        let mut leaves = Vec::new();
        let mut tallies: Vec<Tally> = Vec::new();
        for (leaf, postcondition) in argument.outcomes.iter().enumerate() {
            let (acceptance, span, defined) = match postcondition {
                Postcondition::Equal(wanted) => (Some(wanted), &wanted.span, wanted.defined),
                Postcondition::Permutation(wanted) if may_be_unwritten => {
                    (None, &wanted.span, wanted.defined)
                }
                Postcondition::Written { defined } if may_be_unwritten => {
                    (None, &argument.span, *defined)
                }
                _ => continue,
            };
            let name = field_name(argument, leaf);
            let tally =
                tallies.iter().position(|known| known.name == name).unwrap_or(tallies.len());
            if tally == tallies.len() {
                tallies.push(self.empty_tally(name, argument, acceptance, span));
            }
            let untouched = self.untouched(slot, leaf);
            leaves.push(JudgedLeaf {
                labels: LeafLabels { test, argument, leaf },
                results: self.results(slot, leaf),
                untouched,
                tally,
                span,
                defined,
                expected: acceptance
                    .map(|wanted| ExpectedValues::new(test, argument, untouched, wanted)),
            });
        }
        (leaves, tallies)
    }

    fn empty_tally(
        &self,
        name: String,
        argument: &Argument,
        acceptance: Option<&Acceptance>,
        span: &Span,
    ) -> Tally {
        let location = self.location(span);
        let Some(acceptance) = acceptance else {
            return Tally { name, location, ..Tally::default() };
        };
        let ends = [0, argument.elements() - 1].map(|end| end.to_string());
        let plot = self.with_plots.then(|| Plot::new("i", ends));
        Tally { plot, location, ..Tally::new(&name, acceptance) }
    }

    /// Judges the evaluated rows of a leaf that only has to be written.
    fn judge_written(
        &self,
        leaf: &JudgedLeaf,
        judge: &mut BlockJudge,
        tally: &mut Tally,
    ) -> Result<(), RowFault> {
        let rows = judge.rows();
        let defined = judge.truths(leaf.defined, self.inputs())?;
        tally.checked += defined.iter().sum::<u64>();
        for lane in leaf.results.skip(rows.start).unwritten(rows.len()) {
            if defined[lane] != 0 {
                let text =
                    || MismatchText { expected: "a value".into(), got: NEVER_WRITTEN.into() };
                leaf.labels.add_mismatch(tally, rows.start + lane, text);
                tally.unwritten += 1;
            }
        }
        Ok(())
    }

    /// Judges the evaluated rows of a leaf that has expected values, and then tries its decoys.
    fn judge_values(
        &self,
        leaf: &JudgedLeaf,
        expected: &ExpectedValues,
        judge: &mut BlockJudge,
        tally: &mut Tally,
    ) -> Result<(), RowFault> {
        let rows = judge.rows();
        let acceptance = expected.acceptance;
        let inputs = self.inputs();
        let results = leaf.results.skip(rows.start);
        let got = results.values;
        let unwritten = results.unwritten(rows.len());
        judge.prepare(acceptance, inputs)?;
        let verdict = judge.judge(acceptance, inputs, got, &unwritten, tally.worst_error())?;
        let judged =
            JudgedBlock { acceptance, inputs, got, unwritten: &unwritten, verdict: &verdict };
        judged.record(&leaf.labels, judge, tally)?;

        for &decoy in &expected.decoys {
            let values = match decoy {
                Decoy::Untouched => {
                    leaf.untouched.expect("that is why it is a decoy").skip(rows.start)
                }
                Decoy::Zeros => Strided { scalar: got.scalar, bytes: &[0; 8], stride: 0 },
                Decoy::Nans => Strided { scalar: got.scalar, bytes: &[0xff; 8], stride: 0 },
            };
            judge.try_decoy(acceptance, inputs, decoy, values, &mut tally.sensitivity)?;
        }
        if expected.needs_value_in_range {
            judge.look_for_value_in_range(acceptance, &mut tally.sensitivity);
        }
        Ok(())
    }
}
