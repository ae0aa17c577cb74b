//! Judges a buffer whose expected values may come in any order.

use super::inspection::Inspection;
use super::labels::{LeafLabels, MismatchText};
use crate::diagnostic::Problem;
use crate::spec::model::Postcondition;
use crate::value::{Scalar, Strided};
use crate::verify::tally::{Subject, Tally};
use rayon::prelude::*;

/// The elements that were expected, or those that came.
struct SortableElements<'a> {
    /// The type at each position of an element.
    scalars: &'a [Scalar],
    /// The bits of the scalar at a position, in a row.
    bits: &'a (dyn Fn(usize, usize) -> u64 + Sync),
}

/// A row whose element is not among those expected, and the row of one that is missing.
struct Unmatched {
    surplus: usize,
    missing: usize,
}

impl SortableElements<'_> {
    /// The rank of each scalar of an element. All NaNs count as one.
    fn key(&self, row: usize) -> impl Iterator<Item = u64> {
        self.scalars.iter().enumerate().map(move |(position, scalar)| {
            let bits = (self.bits)(position, row);
            let is_nan = scalar.format().is_some_and(|format| format.decode(bits).is_nan());
            if is_nan { scalar.mask() } else { scalar.rank(bits) }
        })
    }

    /// `rows` in the order of their keys, and equal ones in their own order.
    fn sorted(&self, rows: &[usize]) -> Vec<usize> {
        // The first rank nearly always decides, so it is computed only once.
        let first_rank = |row: usize| self.key(row).next().expect("an element has a scalar");
        let mut ranked: Vec<(u64, usize)> =
            rows.iter().map(|&row| (first_rank(row), row)).collect();
        ranked.par_sort_unstable_by(|(one_rank, one), (other_rank, other)| {
            let by_other_ranks = || self.key(*one).skip(1).cmp(self.key(*other).skip(1));
            one_rank.cmp(other_rank).then_with(by_other_ranks).then(one.cmp(other))
        });
        ranked.into_iter().map(|(_, row)| row).collect()
    }

    fn shown(&self, row: usize) -> String {
        let mut scalars = Vec::new();
        for (rank, scalar) in self.key(row).zip(self.scalars) {
            scalars.push(scalar.decimal(scalar.unrank(rank)));
        }
        scalars.join(", ")
    }
}

/// Sorts both sides and pairs off equal elements. As many are left of one side as of the other.
fn unmatched(
    expected: &SortableElements,
    got: &SortableElements,
    rows: &[usize],
) -> Vec<Unmatched> {
    let mut wanted = expected.sorted(rows).into_iter().peekable();
    let mut missing = Vec::new();
    let mut surplus = Vec::new();
    for row in got.sorted(rows) {
        while let Some(smaller) = wanted.next_if(|&other| expected.key(other).lt(got.key(row))) {
            missing.push(smaller);
        }
        if wanted.next_if(|&other| expected.key(other).eq(got.key(row))).is_none() {
            surplus.push(row);
        }
    }
    missing.extend(wanted);
    let pairs = surplus.into_iter().zip(missing);
    pairs.map(|(surplus, missing)| Unmatched { surplus, missing }).collect()
}

impl Inspection<'_> {
    /// The tally of those leaves of a buffer that may come in any order, if it has any. They move together.
    pub(super) fn in_any_order(&self, slot: usize) -> Result<Option<Tally>, Problem> {
        let argument = &self.test.arguments[slot];
        let mut leaves = Vec::new();
        let mut expected_columns = Vec::new();
        let mut location = None;
        for (leaf, postcondition) in argument.outcomes.iter().enumerate() {
            if let Postcondition::Permutation(acceptance) = postcondition {
                leaves.push(leaf);
                expected_columns.push(self.expected(slot, leaf)?.expect("it has an acceptance"));
                location = location.or_else(|| self.location(&acceptance.span));
            }
        }
        if leaves.is_empty() {
            return Ok(None);
        }
        let results: Vec<Strided> = leaves.iter().map(|&leaf| self.after(slot, leaf)).collect();
        let scalars: Vec<Scalar> = results.iter().map(|column| column.scalar).collect();
        let is_defined = |&row: &usize| expected_columns[0][row].is_some();
        let defined: Vec<usize> = (0..argument.elements()).filter(is_defined).collect();
        let expected = SortableElements {
            scalars: &scalars,
            bits: &|position, row| {
                expected_columns[position][row].expect("`where` goes only with scalar elements")
            },
        };
        let got = SortableElements {
            scalars: &scalars,
            bits: &|position, row| results[position].get(row),
        };

        let mut tally = Tally {
            name: format!("{} in any order", argument.name),
            subject: Subject::AnyOrder,
            checked: (defined.len() * leaves.len()) as u64,
            location,
            ..Tally::default()
        };
        let labels = LeafLabels { test: self.test, argument, leaf: leaves[0] };
        for Unmatched { surplus, missing } in unmatched(&expected, &got, &defined) {
            labels.add_mismatch(&mut tally, surplus, || MismatchText {
                expected: format!("{} somewhere", expected.shown(missing)),
                got: got.shown(surplus),
            });
        }
        Ok(Some(tally))
    }
}
