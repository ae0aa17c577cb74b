//! Whether the check of an output could have failed.
//!
//! While the real results are judged, some results that are plainly wrong are judged too. If one
//! of those decoys passes throughout, a pass of the real ones says nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A derived limit must see a change by this share of the results' size.
const USEFUL_SHARE: f64 = 0.1;
/// Shares are counted by their leading bits: the exponent and three more.
const DROPPED_BITS: u32 = 49;

/// What a broken kernel may leave in an output.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Decoy {
    /// NaN everywhere.
    Nans,
    Zeros,
    /// What the buffer held before the launch.
    Untouched,
    /// The infinities, NaNs and zeros that a result becomes outside the range of its type.
    Extremes,
}

/// The square roots of sums of squares over an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Norms {
    pub values: f64,
    /// No limit counts for more than its own value, so that a few elements of which nothing is known do not outweigh the rest.
    pub limits: f64,
    pub errors: f64,
}

/// What the limits of an output have shown so far. Only a case that is not complete has this in a report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sight {
    /// For each decoy that differs from the expected values somewhere: whether it has failed.
    pub caught: BTreeMap<Decoy, bool>,
    /// Some of the elements, counted by their limit as a share of their value.
    shares: Vec<(u16, u64)>,
    /// Only for a derived limit.
    pub norms: Option<Norms>,
}

/// Why an output could not have failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Void {
    NothingDefined,
    NothingBounded,
    Passes(Decoy),
    /// A derived limit would miss a change by a tenth.
    TooWide,
}

impl Norms {
    pub fn merge(&mut self, other: Norms) {
        self.values = self.values.hypot(other.values).min(f64::MAX);
        self.limits = self.limits.hypot(other.limits).min(f64::MAX);
        self.errors = self.errors.hypot(other.errors).min(f64::MAX);
    }
}

fn share_of(bin: u16) -> f64 {
    // The middle of the bin.
    f64::from_bits((2 * u64::from(bin) + 1) << (DROPPED_BITS - 1))
}

impl Sight {
    pub fn is_empty(&self) -> bool {
        *self == Sight::default()
    }

    pub fn has_caught(&self, decoy: Decoy) -> bool {
        self.caught.get(&decoy) == Some(&true)
    }

    pub fn note(&mut self, decoy: Decoy, caught: bool) {
        *self.caught.entry(decoy).or_default() |= caught;
    }

    pub fn add_share(&mut self, share: f64) {
        self.add_to_bin((share.min(f64::MAX / 2.0).to_bits() >> DROPPED_BITS) as u16, 1);
    }

    fn add_to_bin(&mut self, bin: u16, count: u64) {
        match self.shares.binary_search_by_key(&bin, |(bin, _)| *bin) {
            Ok(position) => self.shares[position].1 = self.shares[position].1.saturating_add(count),
            Err(position) => self.shares.insert(position, (bin, count)),
        }
    }

    pub fn merge(&mut self, other: Sight) {
        for (decoy, caught) in other.caught {
            self.note(decoy, caught);
        }
        for (bin, count) in other.shares {
            self.add_to_bin(bin, count);
        }
        if let Some(norms) = other.norms {
            self.norms.get_or_insert_default().merge(norms);
        }
    }

    /// The share that the limits of this fraction of the elements stay within.
    fn quantile(&self, fraction: f64) -> Option<f64> {
        let total: f64 = self.shares.iter().map(|(_, count)| *count as f64).sum();
        let mut below = 0.0;
        let (bin, _) = self.shares.iter().find(|(_, count)| {
            below += *count as f64;
            below >= fraction * total
        })?;
        Some(share_of(*bin)).filter(|share| share.is_finite())
    }

    /// The limit of a typical element, as a share of its value.
    pub fn typical_share(&self) -> Option<f64> {
        self.quantile(0.5)
    }

    pub fn void(&self) -> Option<Void> {
        if let Some((decoy, _)) = self.caught.iter().find(|(_, caught)| !**caught) {
            return Some(Void::Passes(*decoy));
        }
        let norms = self.norms.filter(|norms| norms.values > 0.0)?;
        // A wrong result can hide under a narrower limit only with the help of its own roundings,
        // and it is then more than half of the useful share off.
        let useful = USEFUL_SHARE * norms.values;
        let is_wide = norms.limits >= useful || 2.0 * norms.errors >= useful;
        // Among values of every size, the few largest decide the norms alone.
        let is_mostly_sharp = self.quantile(0.9).is_some_and(|share| share < USEFUL_SHARE / 2.0);
        (is_wide && !is_mostly_sharp).then_some(Void::TooWide)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derived(shares: &[f64], limits: f64, errors: f64) -> Sight {
        let mut sight =
            Sight { norms: Some(Norms { values: 1.0, limits, errors }), ..Sight::default() };
        shares.iter().for_each(|&share| sight.add_share(share));
        sight
    }

    #[test]
    fn a_decoy_that_fails_in_any_part_is_caught() {
        let [mut first, mut second] = [Sight::default(), Sight::default()];
        first.note(Decoy::Zeros, false);
        assert_eq!(first.void(), Some(Void::Passes(Decoy::Zeros)));
        second.note(Decoy::Zeros, true);
        first.merge(second);
        first.note(Decoy::Zeros, false);
        assert_eq!(first.void(), None);
    }

    #[test]
    fn a_derived_limit_must_see_a_tenth() {
        assert_eq!(derived(&[0.09], 0.09, 0.01).void(), None);
        assert_eq!(derived(&[0.11], 0.11, 0.01).void(), Some(Void::TooWide));
        assert_eq!(derived(&[0.095], 0.095, 0.09).void(), Some(Void::TooWide));
        let mut one_outlier = vec![1e-6; 99];
        one_outlier.push(f64::INFINITY);
        assert_eq!(derived(&one_outlier, 0.9, 0.0).void(), None);
    }

    #[test]
    fn the_typical_share_is_the_median() {
        let share = derived(&[1e-9, 3e-6, 0.5], 0.0, 0.0).typical_share().unwrap();
        assert!((share / 3e-6 - 1.0).abs() < 0.07, "{share}");
    }
}
