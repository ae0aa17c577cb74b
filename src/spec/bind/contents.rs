//! Binds where an argument's input comes from: `value`, `range`, `hard`, `distinct` and `file`.

use super::binder::Binder;
use super::names::{with_indices, with_lanes};
use crate::diagnostic::Problem;
use crate::formula::Scope;
use crate::spec::file::keys::{ArgumentKeys, Data, Formula, is_set};
use crate::spec::model::{Argument, Contents, Domain, Fill};
use crate::value::{Element, Leaf, Number, Rounding, Scalar, Wide};

/// Some leaves of an element, and the part of a key that describes them.
pub(super) struct FieldData<'d> {
    /// Their positions among all the leaves.
    pub positions: Vec<usize>,
    pub data: &'d Data,
}

/// The bits of the least and the greatest `scalar` from `low` to `high`, if there is any. The ends
/// round inward, so that no input is outside what was written.
fn range_of(low: Wide, high: Wide, scalar: Scalar) -> Option<[u64; 2]> {
    let ends = match scalar.format() {
        Some(format) => {
            [low.round(format, Rounding::Up).into(), high.round(format, Rounding::Down).into()]
        }
        None => {
            let (least, greatest) = scalar.integer_range();
            let [least, greatest] = [least, greatest].map(|end| Number::int(end).to_wide());
            let low = low.to_integral(Rounding::Up);
            let high = high.to_integral(Rounding::Down);
            [
                if low.less(least) { least } else { low },
                if greatest.less(high) { greatest } else { high },
            ]
        }
    };
    if !ends[0].at_most(ends[1]) {
        return None;
    }
    let mut bits = ends.map(|end| Number::Real(end).to_bits(scalar, Rounding::NearestEven));
    // The two zeros are equal as numbers, so they may be the wrong way round.
    bits.sort_by_key(|&end| scalar.rank(end));
    Some(bits)
}

impl Binder<'_> {
    pub(super) fn contents(
        &mut self,
        keys: &ArgumentKeys,
        argument: &Argument,
        outer: &Scope,
    ) -> Option<Contents> {
        if let Some(file) = &keys.file {
            self.refuse(
                &keys.written,
                &["value", "range", "hard", "distinct"],
                "has no effect beside `file`",
            );
            return self.path(file, outer).map(Contents::File);
        }
        let given = self.given_fills(keys, argument, &with_indices(outer, &argument.shape));
        let starts_unwritten = keys.is_output() && !keys.has_input();
        let fills = given.into_iter().zip(&argument.leaves).map(|(fill, leaf)| match fill {
            Some(fill) => fill,
            None if starts_unwritten => Fill::Unwritten,
            None => Fill::Drawn(self.domain(keys, None, leaf.scalar, outer)),
        });
        let mut fills: Vec<Fill> = fills.collect();
        if is_set(&keys.distinct) {
            self.make_distinct(keys, argument, &mut fills)?;
        }
        Some(Contents::Leaves(fills))
    }

    /// The input of each leaf, where `value` or `range` gives one.
    fn given_fills(
        &mut self,
        keys: &ArgumentKeys,
        argument: &Argument,
        scope: &Scope,
    ) -> Vec<Option<Fill>> {
        let leaves = &argument.leaves;
        let mut fills = vec![None; leaves.len()];
        for FieldData { positions, data } in self.by_field(keys.range.as_ref(), leaves) {
            for position in positions {
                let domain = self.domain(keys, Some(data), leaves[position].scalar, scope);
                fills[position] = Some(Fill::Drawn(domain));
            }
        }
        for FieldData { positions, data } in self.by_field(keys.value.as_ref(), leaves) {
            if positions.iter().any(|&position| fills[position].is_some()) {
                self.complain(data.span(), "an input has a `value` or a `range`, not both");
            }
            let scalars: Vec<Scalar> =
                positions.iter().map(|&position| leaves[position].scalar).collect();
            let given = match data {
                Data::One(formula)
                    if let Element::Vector(vector) = argument.element
                        && self.reads_itself(argument, formula, scope) =>
                {
                    self.recurrent_fills(argument, vector, formula, scope)
                }
                Data::One(formula) => {
                    let name = format!("{}{}", argument.name, leaves[positions[0]].path);
                    self.computed_fills(formula, &name, argument.elements(), &scalars, scope)
                }
                list => self.listed_fills(list, &scalars, argument.elements(), scope),
            };
            for (position, fill) in positions.into_iter().zip(given.into_iter().flatten()) {
                fills[position] = Some(fill);
            }
        }
        fills
    }

    /// Splits a key that may be a table by field. Leaves that it does not mention are in no part.
    pub(super) fn by_field<'d>(
        &mut self,
        key: Option<&'d Data>,
        leaves: &[Leaf],
    ) -> Vec<FieldData<'d>> {
        let Some(data) = key else { return Vec::new() };
        self.split_by_field(FieldData { positions: (0..leaves.len()).collect(), data }, 0, leaves)
    }

    /// `depth` is the number of fields that lead to `whole`.
    fn split_by_field<'d>(
        &mut self,
        whole: FieldData<'d>,
        depth: usize,
        leaves: &[Leaf],
    ) -> Vec<FieldData<'d>> {
        let Data::Table(table, _) = whole.data else { return vec![whole] };
        let field_of = |position: &usize| leaves[*position].fields.get(depth);
        let mut parts = Vec::new();
        for (name, data) in table {
            let mut positions = whole.positions.clone();
            positions
                .retain(|position| field_of(position).is_some_and(|field| field == name.as_str()));
            if positions.is_empty() {
                let known = whole.positions.iter().filter_map(field_of);
                self.problems.push(Problem::unknown(&name.span, "field", name, known));
            } else {
                parts.extend(self.split_by_field(FieldData { positions, data }, depth + 1, leaves));
            }
        }
        parts
    }

    /// For each of `lanes` lanes, its entries in a flat list that has all the lanes of `elements` elements.
    pub(super) fn entries_by_lane<'d>(
        &mut self,
        list: &'d Data,
        elements: usize,
        lanes: usize,
    ) -> Option<Vec<Vec<&'d Formula>>> {
        let entries = list.flatten();
        let wanted = elements * lanes;
        if entries.len() != wanted {
            let found = entries.len();
            let message = format!(
                "this list has {found} entries, but {wanted} are wanted, one for each lane"
            );
            return self.bad_value(list.span(), message);
        }
        Some(
            (0..lanes)
                .map(|lane| entries.iter().skip(lane).step_by(lanes).copied().collect())
                .collect(),
        )
    }

    pub(super) fn domain(
        &mut self,
        keys: &ArgumentKeys,
        range: Option<&Data>,
        scalar: Scalar,
        scope: &Scope,
    ) -> Domain {
        let hard = keys.hard.iter().flatten();
        Domain {
            hard: hard.filter_map(|value| self.bits(value, scalar, scope)).collect(),
            range: range.and_then(|range| self.range(range, scalar, scope)),
            listed: Vec::new(),
            distinct: false,
            finite_only: self.arithmetic.rules(scalar).finite_only,
        }
    }

    fn range(&mut self, data: &Data, scalar: Scalar, scope: &Scope) -> Option<[u64; 2]> {
        let (Data::List(..), &[low, high]) = (data, &data.flatten()[..]) else {
            return self.fail(data.span(), "a range is a list of two numbers: `[least, greatest]`");
        };
        let low = self.constant(low, scope);
        let high = self.constant(high, scope);
        range_of(low?.to_wide(), high?.to_wide(), scalar)
            .or_else(|| self.bad_value(data.span(), format!("this range holds no {scalar}")))
    }

    /// The bits of some entries of a `value`.
    pub(super) fn listed_values(
        &mut self,
        entries: Vec<&Formula>,
        scalar: Scalar,
        scope: &Scope,
    ) -> Option<Vec<u64>> {
        let bits = |entry| {
            self.check_literal(entry, scalar)?;
            self.bits(entry, scalar, scope)
        };
        entries.into_iter().map(bits).collect()
    }

    fn listed_fills(
        &mut self,
        list: &Data,
        scalars: &[Scalar],
        elements: usize,
        scope: &Scope,
    ) -> Option<Vec<Fill>> {
        let mut fills = Vec::new();
        for (entries, &scalar) in
            self.entries_by_lane(list, elements, scalars.len())?.into_iter().zip(scalars)
        {
            let listed = self.listed_values(entries, scalar, scope)?;
            fills.push(Fill::Drawn(Domain { listed, ..Domain::default() }));
        }
        Some(fills)
    }

    fn computed_fills(
        &mut self,
        formula: &Formula,
        name: &str,
        elements: usize,
        scalars: &[Scalar],
        outer: &Scope,
    ) -> Option<Vec<Fill>> {
        let term = self.random_term(
            formula,
            name,
            elements,
            scalars.len(),
            &with_lanes(outer, scalars.len()),
        )?;
        let mut fills = Vec::new();
        for (lane, &scalar) in scalars.iter().enumerate() {
            self.check_literal(formula, scalar)?;
            fills.push(Fill::Formula(self.stored_as(
                term.lane(lane),
                scalar,
                &formula.text.span,
            )?));
        }
        Some(fills)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(low: f64, high: f64, scalar: Scalar) -> Option<[u64; 2]> {
        range_of(Number::real(low).to_wide(), Number::real(high).to_wide(), scalar)
    }

    #[test]
    fn the_ends_of_a_range_round_inward() {
        assert_eq!(range(0.1, 0.3, Scalar::Float), Some([0x3dcc_cccd, 0x3e99_9999]));
        assert_eq!(range(-1.5, 1e3, Scalar::Char), Some([0xff, 0x7f]));
        assert_eq!(range(0.0, -0.0, Scalar::Half), Some([0x8000, 0]));
        assert_eq!(range(0.2, 0.8, Scalar::Int), None);
    }
}
