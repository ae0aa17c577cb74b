//! Judges a buffer by its normalized mean square error: `Σ(got - expected)² / Σexpected²`.
//!
//! Each reference has a radius. By the triangle inequality, the norm of those radii bounds how far
//! the norms of the errors and of the expected values can be from their true ones. A verdict is given
//! only if it holds throughout those bounds. Blocks are added in the order of their rows.

use super::inspection::{Inspection, problem_at};
use super::labels::{LeafLabels, MismatchText, field_name};
use super::sizes::SizeCounts;
use crate::diagnostic::Problem;
use crate::spec::model::{Acceptance, Argument};
use crate::value::{Format, Wide, power_of_two};
use crate::verify::judge::{BlockJudge, Effort, ExpectedReal, Judge, Squares};
use crate::verify::tally::{Decoy, NEVER_WRITTEN, Nmse, Subject, Tally};
use indexmap::IndexMap;

/// The share of a norm that covers the roundings in the sum of one block, many times over.
const ROUNDINGS: f64 = power_of_two(-40);
/// How many of the worst elements a failure shows.
const WORST_SHOWN: usize = 5;

/// The lanes of one field, which are judged together, each with its position among the leaves.
struct JudgedField<'a> {
    slot: usize,
    lanes: Vec<(usize, &'a Acceptance)>,
    format: Format,
    limit: f64,
}

/// One scalar of the output that is defined.
#[derive(Clone, Copy)]
struct Observed {
    row: usize,
    leaf: usize,
    reference: ExpectedReal,
    /// `None` if it was never written.
    got: Option<f64>,
    /// What it held before the launch, if it had an input.
    before: Option<f64>,
}

impl Observed {
    /// The result, if it counts toward the sums.
    fn finite_result(&self) -> Option<f64> {
        self.got.filter(|got| got.is_finite() && self.reference.is_finite())
    }

    /// Whether one that does not count toward the sums is the NaN or the infinity that is expected.
    fn is_as_expected(&self, format: Format) -> bool {
        let expected = self.reference.rounded(format);
        self.got.is_some_and(|got| got == expected || (got.is_nan() && expected.is_nan()))
    }
}

#[derive(Default)]
struct SquareSums {
    sizes: SizeCounts,
    expected: Squares,
    errors: Squares,
    radii: Squares,
    /// The errors of a kernel that does nothing.
    untouched: Squares,
    /// Whether such a kernel would leave some NaN or infinity where a number is expected.
    untouched_fails: bool,
    /// Whether it would leave anything but the correctly rounded values.
    untouched_differs: bool,
    checked: u64,
    /// The elements that are wrong whatever the sums are.
    broken: u64,
}

impl SquareSums {
    fn add(&mut self, entry: Observed, format: Format) {
        self.checked += 1;
        let reference = entry.reference;
        let Some(got) = entry.finite_result() else {
            self.broken += u64::from(!entry.is_as_expected(format));
            self.untouched_fails |= !Observed { got: entry.before, ..entry }.is_as_expected(format);
            return;
        };
        self.expected.add(reference.value());
        // What may be a true zero has no size.
        if reference.radius().size().less(reference.value().size()) {
            self.sizes.add(reference.rounded(format));
        }
        self.errors.add(reference.error_of(got));
        self.radii.add(reference.radius());
        match entry.before {
            Some(before) if before.is_finite() => {
                self.untouched.add(reference.error_of(before));
                self.untouched_differs |= before != reference.rounded(format);
            }
            _ => self.untouched_fails = true,
        }
    }

    fn merge(&mut self, block: SquareSums) {
        self.sizes.merge(block.sizes);
        self.expected.merge(block.expected);
        self.errors.merge(block.errors);
        self.radii.merge(block.radii);
        self.untouched.merge(block.untouched);
        self.untouched_fails |= block.untouched_fails;
        self.untouched_differs |= block.untouched_differs;
        self.checked += block.checked;
        self.broken += block.broken;
    }

    /// Whether `errors` are within `limit`, if the references are sharp enough to tell.
    fn allows(&self, errors: Squares, limit: f64) -> Option<bool> {
        let bounds = |squares: Squares| {
            let norm = squares.total().sqrt();
            let doubt = self.radii.total().sqrt().scale(1) + norm * Wide::from(ROUNDINGS);
            [norm - doubt, norm + doubt]
        };
        let [least_error, most_error] = bounds(errors);
        let [least_allowed, most_allowed] =
            bounds(self.expected).map(|norm| norm * Wide::from(limit).sqrt());
        if most_error.at_most(least_allowed) {
            return Some(true);
        }
        most_allowed.less(least_error).then_some(false)
    }
}

/// The elements to blame for a failure.
#[derive(Default)]
struct Culprits {
    count: u64,
    unwritten: u64,
    /// With their errors, the largest first.
    worst: Vec<(Wide, Observed)>,
}

impl Culprits {
    /// Of equal errors, the one that came first stays.
    fn offer(&mut self, error: Wide, entry: Observed) {
        let position = self.worst.partition_point(|(known, _)| error.at_most(*known));
        self.worst.insert(position, (error, entry));
        self.worst.truncate(WORST_SHOWN);
    }
}

impl Inspection<'_> {
    /// A tally for each field of the buffer in `slot` that has an `nmse`.
    pub(super) fn by_nmse(&self, slot: usize) -> Result<Vec<Tally>, Problem> {
        let argument = &self.test.arguments[slot];
        let mut fields = IndexMap::<String, JudgedField>::new();
        for (leaf, postcondition) in argument.outcomes.iter().enumerate() {
            if let Some(acceptance) = postcondition.acceptance()
                && let Some(limit) = acceptance.nmse
            {
                let format = acceptance.scalar.format().expect("only reals have an `nmse`");
                let empty = JudgedField { slot, lanes: Vec::new(), format, limit };
                let field = fields.entry(field_name(argument, leaf)).or_insert(empty);
                field.lanes.push((leaf, acceptance));
            }
        }
        fields.into_iter().map(|(name, field)| self.nmse_tally(name, &field)).collect()
    }

    fn nmse_tally(&self, name: String, field: &JudgedField) -> Result<Tally, Problem> {
        let span = &field.lanes[0].1.span;
        let limit = field.limit;
        let mut effort = Effort::Fast;
        let mut sums = self.sums(field, effort)?;
        if sums.allows(sums.errors, limit).is_none() {
            effort = Effort::Exact;
            sums = self.sums(field, effort)?;
        }
        let is_within = match sums.allows(sums.errors, limit) {
            Some(is_within) => is_within,
            // The case fails or is void either way.
            None if sums.broken > 0 || limit >= 1.0 => true,
            None => {
                let message = format!(
                    "the nmse of `{name}` is too near {limit:e} to tell which is larger; change the limit a little"
                );
                return Err(Problem::new(span, message));
            }
        };
        let expected = sums.expected.total();
        let errors = sums.errors.total();
        let value = if errors.is_zero() { 0.0 } else { (errors / expected).to_f64().min(f64::MAX) };
        let mut tally = Tally {
            name,
            subject: Subject::Whole,
            checked: sums.checked,
            tolerant: true,
            nmse: Some(Nmse { value, limit }),
            location: self.location(span),
            ..Tally::default()
        };
        // Zeros have an nmse of exactly 1.
        tally.sensitivity.note_decoy(Decoy::Zeros, limit < 1.0 && !expected.is_zero());
        let is_outweighed =
            sums.sizes.are_outweighed(expected * Wide::from(limit), self.has_reals_of_every_size());
        tally.sensitivity.note_smaller_values(!is_outweighed);
        if sums.untouched_differs && !sums.untouched_fails {
            let is_caught = sums.allows(sums.untouched, limit) == Some(false);
            tally.sensitivity.note_decoy(Decoy::Untouched, is_caught);
        }
        if !is_within || sums.broken > 0 {
            // If the sum is too large, some element has more than an even share of what is allowed.
            let share = expected * Wide::from(limit) / Wide::from(sums.checked as f64);
            let bar = if is_within { Wide::INFINITY } else { share.sqrt() };
            self.blame(field, effort, bar, &mut tally)?;
        }
        Ok(tally)
    }

    fn has_reals_of_every_size(&self) -> bool {
        let has_reals = |input: &&Argument| input.leaves.iter().any(|leaf| leaf.scalar.is_float());
        self.test.arguments.iter().filter(has_reals).any(Argument::has_default_input)
    }

    fn sums(&self, field: &JudgedField, effort: Effort) -> Result<SquareSums, Problem> {
        let blocks = self.fold_entries(field, effort, |sums: &mut SquareSums, entry| {
            sums.add(entry, field.format);
        })?;
        let mut total = SquareSums::default();
        for block in blocks {
            total.merge(block);
        }
        Ok(total)
    }

    /// Counts as mismatches the broken elements, and those whose error is above `bar`.
    fn blame(
        &self,
        field: &JudgedField,
        effort: Effort,
        bar: Wide,
        tally: &mut Tally,
    ) -> Result<(), Problem> {
        let blocks = self.fold_entries(field, effort, |culprits: &mut Culprits, entry| {
            let error = match entry.finite_result() {
                Some(got) => entry.reference.error_of(got).size(),
                None if entry.is_as_expected(field.format) => return,
                None => Wide::INFINITY,
            };
            if bar.at_most(error) && !error.is_zero() {
                culprits.count += 1;
                culprits.unwritten += u64::from(entry.got.is_none());
                culprits.offer(error, entry);
            }
        })?;
        let mut all = Culprits::default();
        for block in blocks {
            all.count += block.count;
            all.unwritten += block.unwritten;
            for (error, entry) in block.worst {
                all.offer(error, entry);
            }
        }
        assert!(all.count > 0, "a buffer that fails has an element to blame");
        let argument = &self.test.arguments[field.slot];
        let shown = |x: f64| field.lanes[0].1.scalar.decimal(field.format.encode(x));
        for (_, Observed { row, leaf, reference, got, .. }) in all.worst {
            LeafLabels { test: self.test, argument, leaf }.add_mismatch(tally, row, || {
                MismatchText {
                    expected: shown(reference.rounded(field.format)),
                    got: got.map_or(NEVER_WRITTEN.into(), shown),
                }
            });
        }
        tally.mismatches = all.count;
        tally.unwritten = all.unwritten;
        Ok(())
    }

    /// Visits each defined scalar of a field, and gives a total for each block, in their order.
    fn fold_entries<T: Default + Send>(
        &self,
        field: &JudgedField,
        effort: Effort,
        visit: impl Fn(&mut T, Observed) + Sync,
    ) -> Result<Vec<T>, Problem> {
        let argument = &self.test.arguments[field.slot];
        let has_input = !argument.starts_unwritten();
        let acceptances: Vec<&Acceptance> = field.lanes.iter().map(|lane| lane.1).collect();
        let judge = Judge::new(&self.test.graph, self.test.arithmetic, &acceptances, &[]);
        let inputs = self.inputs();
        let of_block = |totals: &mut Vec<T>, judge: &mut BlockJudge| {
            let mut total = T::default();
            for &(leaf, acceptance) in &field.lanes {
                let problem = |fault| problem_at(&acceptance.span, fault);
                let rows = judge.rows();
                let defined = judge.truths(acceptance.defined, inputs).map_err(problem)?;
                let results = self.results(field.slot, leaf).skip(rows.start);
                let unwritten = results.unwritten(rows.len());
                let before = self.before(field.slot, leaf);
                let root = acceptance.alternatives[0].value;
                for (lane, row) in rows.enumerate().filter(|&(lane, _)| defined[lane] != 0) {
                    let reference = judge.reference(root, inputs, lane, effort).map_err(problem)?;
                    let is_written = unwritten.binary_search(&lane).is_err();
                    let got = is_written.then(|| field.format.decode(results.values.get(lane)));
                    let before = has_input.then(|| field.format.decode(before.get(row)));
                    visit(&mut total, Observed { row, leaf, reference, got, before });
                }
            }
            totals.push(total);
            Ok(())
        };
        let parts = self.fold_blocks(&judge, argument.elements(), Vec::new, of_block)?;
        Ok(parts.into_iter().flatten().collect())
    }
}
