//! Guards that differ from place to place, so that a kernel that only moves them about changes them.

use super::pattern::fill_arbitrary;
use crate::input::hash;
use crate::spec::model::Argument;
use crate::value::Scalar;

/// The values of `FillPattern::Nan` for the guards of one argument: signalling NaNs, and for
/// integers bits of no meaning. None comes again until its type has no other.
pub(super) struct DistinctGuards {
    key: u64,
    drawn: u64,
}

impl DistinctGuards {
    pub fn of_slot(slot: usize) -> DistinctGuards {
        DistinctGuards { key: hash(1, slot as u64), drawn: 0 }
    }

    /// Fills `zone` with the next elements of the `argument`'s type. The last may be cut short.
    pub fn fill(&mut self, zone: &mut [u8], argument: &Argument) {
        let mut element = vec![0; argument.element.size()];
        let in_leaves: usize = argument.leaves.iter().map(|leaf| leaf.scalar.size()).sum();
        for part in zone.chunks_mut(element.len()) {
            if in_leaves < element.len() {
                fill_arbitrary(&mut element, self.next_word(u64::BITS));
            }
            for leaf in &argument.leaves {
                leaf.scalar.write(&mut element, leaf.offset, self.next_scalar(leaf.scalar));
            }
            part.copy_from_slice(&element[..part.len()]);
        }
    }

    fn next_scalar(&mut self, scalar: Scalar) -> u64 {
        let width = scalar.mask().count_ones();
        let Some(format) = scalar.format() else { return self.next_word(width) };
        let infinity = format.encode(f64::INFINITY);
        // The sign is free, and so are the bits below the quiet one, unless all of those are zero.
        let payload_width = infinity.trailing_zeros() - 1;
        loop {
            let word = self.next_word(payload_width + 1);
            let (sign, payload) = (word & 1, word >> 1);
            if payload != 0 {
                return (sign << (width - 1)) | infinity | payload;
            }
        }
    }

    /// Goes through all words of `width` bits, each time in another order, so that there is no
    /// period for a pitch to match.
    fn next_word(&mut self, width: u32) -> u64 {
        let order = hash(self.key, self.drawn.checked_shr(width).unwrap_or(0));
        let word = self.drawn.wrapping_mul(order | 1).wrapping_add(hash(order, 0));
        let word = word & (u64::MAX >> (u64::BITS - width));
        self.drawn += 1;
        // The low bits of a product do have a period, so the high ones are mixed into them.
        word ^ (word >> (width / 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn first(count: usize, scalar: Scalar) -> Vec<u64> {
        let mut guards = DistinctGuards::of_slot(0);
        (0..count).map(|_| guards.next_scalar(scalar)).collect()
    }

    #[test]
    fn no_value_comes_again_while_there_are_others() {
        for (scalar, count) in [
            (Scalar::Uchar, 256),
            (Scalar::Half, 1022),
            (Scalar::Float, 5000),
            (Scalar::Long, 5000),
            (Scalar::Double, 5000),
        ] {
            let values: HashSet<u64> = first(count, scalar).into_iter().collect();
            assert_eq!(values.len(), count);
            if let Some(format) = scalar.format() {
                assert!(values.iter().all(|&bits| format.decode(bits).is_nan()));
            }
        }
        let bytes = first(512, Scalar::Uchar);
        assert_ne!(bytes[..256], bytes[256..]);
    }
}
