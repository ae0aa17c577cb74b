//! Judges a buffer whose expected values may come in any order.

use super::inspect::{Inspection, View};
use crate::run::worker::context::Stop;
use crate::spec::model::Outcome;
use crate::value::{Scalar, Strided};
use crate::verify::{Subject, Tally};
use rayon::prelude::*;

/// The elements that were expected, or those that came, each as the ranks of its scalars.
struct Elements<'a> {
    scalars: &'a [Scalar],
    /// The bits of the scalar at a position, in a row.
    bits: &'a (dyn Fn(usize, usize) -> u64 + Sync),
}

impl Elements<'_> {
    /// All NaNs count as one.
    fn key(&self, row: usize) -> impl Iterator<Item = u64> {
        self.scalars.iter().enumerate().map(move |(position, scalar)| {
            let bits = (self.bits)(position, row);
            let is_nan = scalar.format().is_some_and(|format| format.decode(bits).is_nan());
            if is_nan { scalar.mask() } else { scalar.rank(bits) }
        })
    }

    fn sorted(&self, rows: &[usize]) -> Vec<usize> {
        let with_first_rank = |&row: &usize| (self.key(row).next().unwrap_or(0), row);
        let mut rows: Vec<(u64, usize)> = rows.iter().map(with_first_rank).collect();
        rows.par_sort_unstable_by(|(a_rank, a), (b_rank, b)| {
            let by_rest = || self.key(*a).skip(1).cmp(self.key(*b).skip(1));
            a_rank.cmp(b_rank).then_with(by_rest).then(a.cmp(b))
        });
        rows.into_iter().map(|(_, row)| row).collect()
    }

    fn shown(&self, row: usize) -> String {
        let shown = self
            .key(row)
            .zip(self.scalars)
            .map(|(rank, scalar)| scalar.decimal(scalar.unrank(rank)));
        shown.collect::<Vec<_>>().join(", ")
    }
}

impl Inspection<'_> {
    /// Sorts the elements that were expected and those that came, and pairs them off.
    pub fn in_any_order(&self, slot: usize) -> Result<Option<Tally>, Stop> {
        let argument = &self.test.arguments[slot];
        let is_free = |leaf: &usize| matches!(argument.outcomes[*leaf], Outcome::Permutation(_));
        let leaves: Vec<usize> = (0..argument.outcomes.len()).filter(is_free).collect();
        let Some(first) = leaves.first().and_then(|&leaf| argument.outcomes[leaf].acceptance())
        else {
            return Ok(None);
        };
        let expected: Vec<Vec<Option<u64>>> = leaves
            .iter()
            .filter_map(|&leaf| self.expected(slot, leaf).transpose())
            .collect::<Result<_, _>>()?;
        let results: Vec<Strided> = leaves.iter().map(|&leaf| self.after(slot, leaf)).collect();
        let scalars: Vec<Scalar> = results.iter().map(|column| column.scalar).collect();
        let wanted = Elements {
            scalars: &scalars,
            bits: &|position, row| expected[position][row].unwrap_or(0),
        };
        let came =
            Elements { scalars: &scalars, bits: &|position, row| results[position].get(row) };
        let defined: Vec<usize> =
            (0..argument.elements()).filter(|&row| expected[0][row].is_some()).collect();

        let mut unmatched = wanted.sorted(&defined).into_iter().peekable();
        let mut missing = Vec::new();
        let mut surplus = Vec::new();
        for row in came.sorted(&defined) {
            while let Some(smaller) =
                unmatched.next_if(|&other| wanted.key(other).lt(came.key(row)))
            {
                missing.push(smaller);
            }
            if unmatched.next_if(|&other| wanted.key(other).eq(came.key(row))).is_none() {
                surplus.push(row);
            }
        }
        let mut tally = Tally {
            name: format!("{} in any order", argument.name),
            subject: Subject::AnyOrder,
            checked: (defined.len() * leaves.len()) as u64,
            location: self.location(&first.span),
            ..Tally::default()
        };
        let view = View { test: self.test, argument, leaf: leaves[0] };
        for (row, absent) in surplus.into_iter().zip(missing.into_iter().chain(unmatched)) {
            view.add_mismatch(
                &mut tally,
                row,
                || format!("{} somewhere", wanted.shown(absent)),
                || came.shown(row),
            );
        }
        Ok(Some(tally))
    }
}
