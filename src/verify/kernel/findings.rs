//! Holds each buffer of a kernel test to all of its rules.

use super::inspection::Inspection;
use super::labels::{LeafLabels, MismatchText};
use crate::diagnostic::Problem;
use crate::spec::model::Postcondition;
use crate::value::Strided;
use crate::verify::symptom::{Failure, Symptom};
use crate::verify::tally::{Decoy, Subject, Tally};

/// What was found in one buffer.
#[derive(Debug)]
pub enum BufferFindings {
    /// It is right if none of these has a mismatch.
    Tallies(Vec<Tally>),
    /// The test has `expect_mismatch`, and so many elements were checked. It fails if none was wrong.
    Inverted { slot: usize, checked: u64, failure: Option<Failure> },
}

impl Inspection<'_> {
    /// Judges all buffers, in the order of the arguments.
    pub fn findings(&self) -> Result<Vec<BufferFindings>, Problem> {
        let mut findings = Vec::new();
        for (slot, argument) in self.test.arguments.iter().enumerate() {
            if !argument.is_buffer() {
                continue;
            }
            let mut tallies = self.elementwise(slot)?;
            tallies.extend(self.by_nmse(slot)?);
            for sample in tallies.iter_mut().flat_map(|tally| &mut tally.samples) {
                if let Postcondition::Equal(wanted) | Postcondition::Normwise(wanted) =
                    &argument.outcomes[sample.position]
                {
                    self.add_reads(sample, wanted.alternatives[0].value);
                }
            }
            tallies.extend(self.in_any_order(slot)?);
            if self.has_idle_reference(slot) {
                for tally in &mut tallies {
                    tally.sensitivity.note_decoy(Decoy::Untouched, false);
                }
            }
            for position in 0..argument.predicates.len() {
                tallies.push(self.check(argument, position)?);
            }
            for tally in &mut tallies {
                tally.slot = slot;
            }
            // A kernel that did not write a buffer shows nothing, even if that is meant to be wrong.
            let is_written = tallies.iter().all(|tally| tally.unwritten == 0);
            if self.test.expects_mismatch && is_written && !tallies.is_empty() {
                findings.push(self.inverted(slot, &tallies));
            } else {
                findings.push(BufferFindings::Tallies(tallies));
            }
            if let Some(changes) = self.changed_input(slot) {
                findings.push(BufferFindings::Tallies(vec![changes]));
            }
        }
        Ok(findings)
    }

    fn inverted(&self, slot: usize, tallies: &[Tally]) -> BufferFindings {
        let failure = tallies.iter().all(|tally| tally.mismatches == 0).then(|| {
            let name = &self.test.arguments[slot].name;
            let message = format!("`{name}` should have a mismatch, but has none");
            Failure::new(Symptom::WrongValue, message)
        });
        let checked = tallies.iter().map(|tally| tally.checked).sum();
        BufferFindings::Inverted { slot, checked, failure }
    }

    /// There is a tally only if something changed, since an input is no result.
    fn changed_input(&self, slot: usize) -> Option<Tally> {
        let argument = &self.test.arguments[slot];
        let is_input = |&leaf: &usize| matches!(argument.outcomes[leaf], Postcondition::Unchanged);
        let leaves: Vec<usize> = (0..argument.outcomes.len()).filter(is_input).collect();
        let before = self.bytes_before(slot);
        let after = self.bytes_after(slot);
        // A buffer that the first run left as it was is not even copied.
        if leaves.is_empty() || std::ptr::eq(before, after) || before == after {
            return None;
        }
        let mut tally = Tally {
            name: format!("{}, an input that must not change", argument.name),
            subject: Subject::Input,
            slot,
            checked: (leaves.len() * argument.elements()) as u64,
            location: self.location(&argument.span),
            ..Tally::default()
        };
        for leaf in leaves {
            let labels = LeafLabels { test: self.test, argument, leaf };
            let before = self.before(slot, leaf);
            let after = self.after(slot, leaf);
            for row in 0..argument.elements() {
                if before.get(row) != after.get(row) {
                    let shown = |values: Strided| values.scalar.decimal(values.get(row));
                    let text = || MismatchText { expected: shown(before), got: shown(after) };
                    labels.add_mismatch(&mut tally, row, text);
                }
            }
        }
        (tally.mismatches > 0).then_some(tally)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::model::Form;
    use crate::verify::testing::{first_case, kernel_suite};

    const INPUT: [i32; 4] = [3, 1, 2, 2];

    /// What is found in `x`, which starts as `INPUT`, and in `o`, which has these `keys`.
    fn findings(keys: &str, x: [i32; 4], o: [i32; 4]) -> Vec<BufferFindings> {
        let suite = kernel_suite(&format!(
            "args.x = {{ type = 'int[4]', value = [3, 1, 2, 2] }}\nargs.o.type = 'int[4]'\n{keys}"
        ));
        let Form::Kernel(test) = first_case(&suite) else { panic!("no kernel test") };
        let buffers = [INPUT, [0; 4], x, o, [0; 4], [0; 4]];
        let memory: Vec<&[u8]> = buffers.iter().map(|ints| bytemuck::cast_slice(ints)).collect();
        let inspection = Inspection {
            test: &test,
            source: &suite.specs[0].source,
            memory: &memory,
            second_run: None,
            with_plots: false,
            on_progress: &|_| {},
        };
        inspection.findings().unwrap()
    }

    /// Each wrong element as "name[index]: expected, got".
    fn mismatches(keys: &str, x: [i32; 4], o: [i32; 4]) -> Vec<String> {
        let mut lines = Vec::new();
        for found in findings(keys, x, o) {
            let BufferFindings::Tallies(tallies) = found else { panic!("{found:?}") };
            for Tally { name, samples, .. } in tallies {
                for sample in samples {
                    lines.push(format!(
                        "{name}[{}]: {}, {}",
                        sample.index, sample.expected, sample.got
                    ));
                }
            }
        }
        lines
    }

    #[test]
    fn wrong_values_and_changed_inputs_are_found() {
        let keys = "args.o.expect = '2 * x[i]'";
        assert!(mismatches(keys, INPUT, [6, 2, 4, 4]).is_empty());
        assert_eq!(
            mismatches(keys, [3, 1, 2, 9], [6, 0, 4, 4]),
            ["x, an input that must not change[3]: 2, 9", "o[1]: 2, 0"]
        );
    }

    #[test]
    fn a_false_check_shows_its_comparison() {
        let keys = "args.o.check = 'i == 3 || got.o[i] <= got.o[i + 1]'";
        assert_eq!(mismatches(keys, INPUT, [1, 5, 4, 7]), ["o check 1[1]: 5 <= 4, false"]);
    }

    #[test]
    fn values_in_any_order_must_come_as_often_as_expected() {
        let keys = "args.o.expect = 'x[i]'\nargs.o.order = 'any'";
        assert!(mismatches(keys, INPUT, [2, 3, 2, 1]).is_empty());
        assert_eq!(mismatches(keys, INPUT, [2, 3, 1, 1]), ["o in any order[3]: 2 somewhere, 1"]);
    }

    #[test]
    fn an_expected_mismatch_must_be_there() {
        let fails = |o| match findings("args.o.expect = 'x[i]'\nexpect_mismatch = true", INPUT, o)
            .pop()
        {
            Some(BufferFindings::Inverted { slot: 1, checked: 4, failure }) => failure.is_some(),
            other => panic!("{other:?}"),
        };
        assert!(fails(INPUT));
        assert!(!fails([3, 1, 2, 0]));
    }
}
