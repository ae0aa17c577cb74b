//! Inputs of which no two are equal, and the hard values that an input must have.

use super::column::ColumnValues;
use super::generator::PAGE;
use crate::spec::model::{Argument, Domain};
use crate::value::{Leaf, Scalar, hash};
use indexmap::IndexSet;
use rayon::prelude::*;
use std::collections::HashSet;

/// Fills all the lanes of the field that `leaf` is the first of.
pub(super) fn fill_distinct(
    argument: &Argument,
    leaf: &Leaf,
    domain: &Domain,
    key: u64,
    bytes: &mut [u8],
) {
    let lanes: Vec<&Leaf> = argument.lanes_beside(leaf).collect();
    if !std::ptr::eq(lanes[0], leaf) {
        return;
    }
    let values = distinct_values(leaf.scalar, domain, argument.elements() * lanes.len(), key);
    for (lane, values) in lanes.iter().zip(values.chunks(argument.elements())) {
        lane.scalar.pack(values, &mut bytes[lane.offset..], argument.element.size());
    }
}

/// Draws evenly, moves equal values apart by the least steps, and shuffles. The range must have
/// `count` values.
fn distinct_values(scalar: Scalar, domain: &Domain, count: usize, key: u64) -> Vec<u64> {
    let column = ColumnValues::without_hard_values(scalar, domain);
    let mut values = vec![0; count];
    values.par_chunks_mut(PAGE).enumerate().for_each(|(page, values)| {
        column.evenly(hash(key, page as u64), values);
        for value in values {
            *value = scalar.ordinal(*value);
        }
    });
    values.par_sort_unstable();
    // Each value leaves room for those after it, and lies above those before it.
    let [mut least, last] = domain.range.expect("it has a range").map(|end| scalar.ordinal(end));
    for (position, value) in values.iter_mut().enumerate() {
        let ordinal = (*value).clamp(least, last - (count - 1 - position) as u64);
        least = ordinal.saturating_add(1);
        *value = scalar.at_ordinal(ordinal);
    }
    for position in (1..count).rev() {
        let other = (u128::from(hash(!key, position as u64)) * (position as u128 + 1)) >> 64;
        values.swap(position, other as usize);
    }
    // The two zeros are equal, so only the positive one may come.
    let hard = domain.hard.iter().map(|&bits| scalar.at_ordinal(scalar.ordinal(bits)));
    for (position, bits) in missing(hard, count, |position| values[position], key) {
        values[position] = bits;
    }
    values
}

/// Puts in each of the `hard` values that the draws of one leaf have left out, as far as there is room.
pub(super) fn plant_hard(
    argument: &Argument,
    leaf: &Leaf,
    hard: &[u64],
    key: u64,
    bytes: &mut [u8],
) {
    let offset = |position: usize| position * argument.element.size() + leaf.offset;
    let at = |position: usize| leaf.scalar.read(bytes, offset(position));
    for (position, bits) in missing(hard.iter().copied(), argument.elements(), at, key) {
        leaf.scalar.write(bytes, offset(position), bits);
    }
}

/// Those of the `hard` values that none of `count` positions has, each with a position to put it at.
fn missing(
    hard: impl Iterator<Item = u64>,
    count: usize,
    at: impl Fn(usize) -> u64,
    key: u64,
) -> Vec<(usize, u64)> {
    let mut absent: IndexSet<u64> = hard.collect();
    let mut taken = HashSet::new();
    for position in 0..count {
        if absent.is_empty() {
            break;
        }
        if absent.shift_remove(&at(position)) {
            taken.insert(position);
        }
    }
    let mut places = Vec::new();
    for bits in absent {
        let start = (hash(key.rotate_left(16), bits) % count as u64) as usize;
        let free = (start..count).chain(0..start).find(|&position| taken.insert(position));
        places.extend(free.map(|position| (position, bits)));
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_with_just_enough_values_gives_a_permutation() {
        // The halves from -2 to 2 steps, with one zero; and the greatest integers.
        for (scalar, range, wanted) in [
            (Scalar::Half, [0x8002, 2], vec![0, 1, 2, 0x8001, 0x8002]),
            (Scalar::Ulong, [u64::MAX - 99, u64::MAX], Vec::from_iter(u64::MAX - 99..=u64::MAX)),
        ] {
            let domain = Domain { range: Some(range), ..Domain::default() };
            let mut values = distinct_values(scalar, &domain, wanted.len(), 7);
            assert!(!values.is_sorted());
            values.sort();
            assert_eq!(values, wanted);
        }
    }
}
