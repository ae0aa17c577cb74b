//! Binds where an argument's input comes from.

use super::binder::Binder;
use super::keys::{self, Data, Formula};
use super::model::{Domain, Fill};
use crate::diagnostic::{Problem, Span};
use crate::formula::Scope;
use crate::value::{Leaf, Rounding, Scalar};

/// Some leaves of an element, by position, and the part of a key that describes them.
pub(super) type Part<'d> = (Vec<usize>, &'d Data);

impl Binder<'_> {
    /// Splits a key that may be a table by field. Leaves that it does not mention are in no part.
    pub(super) fn by_field<'d>(&mut self, data: &'d Data, leaves: &[Leaf]) -> Vec<Part<'d>> {
        let mut parts = Vec::new();
        let mut pending = vec![((0..leaves.len()).collect::<Vec<_>>(), data, 0)];
        while let Some((positions, data, depth)) = pending.pop() {
            let Data::Table(table, _) = data else {
                parts.push((positions, data));
                continue;
            };
            for (name, data) in table.iter().rev() {
                let field_of = |&position: &usize| leaves[position].fields.get(depth);
                let inside: Vec<usize> = positions
                    .iter()
                    .copied()
                    .filter(|p| field_of(p).is_some_and(|f| f == name.as_str()))
                    .collect();
                if inside.is_empty() {
                    self.problems.push(Problem::unknown(
                        &name.span,
                        "field",
                        name,
                        positions.iter().filter_map(field_of),
                    ));
                } else {
                    pending.push((inside, data, depth + 1));
                }
            }
        }
        parts
    }

    /// The entries of a flat list that has `lanes` of them for each of `elements`.
    pub(super) fn entries<'d>(
        &mut self,
        data: &'d Data,
        elements: usize,
        lanes: usize,
    ) -> Option<Vec<&'d Formula>> {
        let entries = data.flatten();
        if entries.len() == elements * lanes {
            return Some(entries);
        }
        let wanted = elements * lanes;
        self.bad_value(
            data.span(),
            format!(
                "this list has {} entries, but {wanted} are wanted, one for each lane",
                entries.len()
            ),
        )
    }

    fn range(&mut self, data: &Data, scalar: Scalar, scope: &Scope) -> Option<[u64; 2]> {
        let (Data::List(..), &[low, high]) = (data, &data.flatten()[..]) else {
            return self.fail(data.span(), "a range is a list of two numbers: `[least, greatest]`");
        };
        let [low, high] =
            [low, high].map(|end| self.constant(end, scope).map(|number| number.to_wide()));
        let (low, high) = (low?, high?);
        // The ends round inward, so that no input is outside what was written.
        let ends = match scalar.format() {
            Some(format) => {
                [low.round(format, Rounding::Up).into(), high.round(format, Rounding::Down).into()]
            }
            None => {
                let (least, greatest) = scalar.integer_range();
                let [least, greatest] =
                    [least, greatest].map(|end| crate::value::Number::int(end).to_wide());
                let (low, high) = (low.to_integral(Rounding::Up), high.to_integral(Rounding::Down));
                [
                    if low.less(least) { least } else { low },
                    if greatest.less(high) { greatest } else { high },
                ]
            }
        };
        if !ends[0].at_most(ends[1]) {
            return self.bad_value(data.span(), format!("this range holds no {scalar}"));
        }
        let mut bits =
            ends.map(|end| crate::value::Number::Real(end).to_bits(scalar, Rounding::NearestEven));
        bits.sort_by_key(|&end| scalar.rank(end));
        Some(bits)
    }

    pub(super) fn domain(
        &mut self,
        keys: &keys::Argument,
        range: Option<&Data>,
        scalar: Scalar,
        scope: &Scope,
    ) -> Domain {
        let hard = keys.hard.iter().flat_map(|list| list.iter());
        Domain {
            hard: hard.filter_map(|value| self.bits(value, scalar, scope)).collect(),
            range: range.and_then(|range| self.range(range, scalar, scope)),
            listed: Vec::new(),
            finite_only: self.arithmetic.rules(scalar).finite_only,
        }
    }

    /// The input of each leaf, where `value` or `range` gives one.
    pub(super) fn fills(
        &mut self,
        keys: &keys::Argument,
        leaves: &[Leaf],
        elements: usize,
        scope: &Scope,
    ) -> Vec<Option<Fill>> {
        let mut fills = vec![None; leaves.len()];
        for (positions, range) in
            keys.range.as_ref().map(|data| self.by_field(data, leaves)).unwrap_or_default()
        {
            for position in positions {
                fills[position] = Some(Fill::Drawn(self.domain(
                    keys,
                    Some(range),
                    leaves[position].scalar,
                    scope,
                )));
            }
        }
        for (positions, data) in
            keys.value.as_ref().map(|data| self.by_field(data, leaves)).unwrap_or_default()
        {
            if positions.iter().any(|&position| fills[position].is_some()) {
                self.fail::<()>(data.span(), "an input has a `value` or a `range`, not both");
            }
            let scalars: Vec<Scalar> =
                positions.iter().map(|&position| leaves[position].scalar).collect();
            let given = self.given_values(data, &scalars, elements, scope).unwrap_or_default();
            positions
                .into_iter()
                .zip(given)
                .for_each(|(position, fill)| fills[position] = Some(fill));
        }
        fills
    }

    /// The bits of one entry of a `value`.
    pub(super) fn listed_value(
        &mut self,
        entry: &Formula,
        scalar: Scalar,
        scope: &Scope,
    ) -> Option<u64> {
        self.check_literal(entry, scalar)?;
        self.bits(entry, scalar, scope)
    }

    fn given_values(
        &mut self,
        data: &Data,
        scalars: &[Scalar],
        elements: usize,
        scope: &Scope,
    ) -> Option<Vec<Fill>> {
        let span: &Span = data.span();
        let Data::One(formula) = data else {
            let entries = self.entries(data, elements, scalars.len())?;
            let column = |(lane, &scalar): (usize, &Scalar)| {
                let own = entries.iter().skip(lane).step_by(scalars.len());
                let listed = own
                    .map(|entry| self.listed_value(entry, scalar, scope))
                    .collect::<Option<_>>()?;
                Some(Fill::Drawn(Domain { listed, ..Domain::default() }))
            };
            return scalars.iter().enumerate().map(column).collect();
        };
        let mut scope = Scope::inside(scope);
        scope.bind_unless_taken("lane", crate::formula::Binding::Lanes(scalars.len()));
        let term =
            self.term(formula, &scope).and_then(|term| self.fits(term, scalars.len(), span))?;
        let fill = |(lane, &scalar): (usize, &Scalar)| {
            self.check_literal(formula, scalar)?;
            self.stored_as(term.lane(lane), scalar, span).map(Fill::Formula)
        };
        scalars.iter().enumerate().map(fill).collect()
    }
}
