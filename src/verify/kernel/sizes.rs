//! Tells whether the largest expected values hide the others from a limit on the sum of squared errors.
//!
//! That zeros would pass for the smaller half is not enough: so they would in a softmax, where the
//! small values are meant not to matter. They must be hidden by far, or be a group of their own.

use crate::value::Wide;
use std::collections::BTreeMap;

/// The smaller half is hidden by far if it could be wrong by 2 to this power times its own size.
/// In a softmax of a million values with a deviation of 4, a limit of 1e-7 allows about 2⁹ times.
const FAR_BINADES: i64 = 20;
/// Values that are so many binades below all larger ones are a group of their own.
const GAP_BINADES: i32 = 8;
/// Fewer values than this may lie below a gap by chance.
const LEAST_GROUP: u64 = 8;

/// How many values that are finite and not zero have each exponent.
#[derive(Default)]
pub(super) struct SizeCounts(BTreeMap<i32, u64>);

/// About the sum of the squares of `count` values with this exponent.
fn squares(exponent: i32, count: u64) -> Wide {
    Wide::from(2.0 * count as f64).scale(2 * i64::from(exponent))
}

impl SizeCounts {
    pub fn add(&mut self, value: f64) {
        if value != 0.0 && value.is_finite() {
            *self.0.entry(Wide::from(value).exponent()).or_default() += 1;
        }
    }

    pub fn merge(&mut self, other: SizeCounts) {
        for (exponent, count) in other.0 {
            *self.0.entry(exponent).or_default() += count;
        }
    }

    /// `allowed` is the largest sum of squared errors that passes. Sizes that are `accidental` come
    /// of inputs of every size, so the small values matter as much as the large.
    pub fn are_outweighed(&self, allowed: Wide, accidental: bool) -> bool {
        let margin = if accidental { 0 } else { 2 * FAR_BINADES };
        let half = self.smaller_half();
        (!half.is_zero() && half.scale(margin).at_most(allowed)) || self.has_hidden_group(allowed)
    }

    /// The sum of the squares of the smaller half.
    fn smaller_half(&self) -> Wide {
        let mut left = self.0.values().sum::<u64>().div_ceil(2);
        let mut sum = Wide::ZERO;
        for (&exponent, &count) in &self.0 {
            sum = sum + squares(exponent, count.min(left));
            left = left.saturating_sub(count);
        }
        sum
    }

    /// Whether zeros would pass for all the values below a gap. They must be a quarter of all, unless
    /// those above it have one size, as the values of a mask do.
    fn has_hidden_group(&self, allowed: Wide) -> bool {
        let total: u64 = self.0.values().sum();
        let mut below = 0;
        let mut sum = Wide::ZERO;
        self.0.iter().zip(self.0.iter().skip(1)).any(|((&exponent, &count), (&next, &above))| {
            below += count;
            sum = sum + squares(exponent, count);
            let matters = below >= LEAST_GROUP && (4 * below >= total || below + above == total);
            matters && next - exponent > GAP_BINADES && sum.at_most(allowed)
        })
    }
}
