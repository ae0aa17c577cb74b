//! Whether the check of an output could have failed.
//!
//! While the real results are judged, some results that are plainly wrong are judged too. If one
//! of those decoys passes throughout, a pass of the real ones says nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A derived limit must see a change by this share of the results' size.
const USEFUL_SHARE: f64 = 0.1;
/// A derived limit is of use whatever its norm, if it is sharp for this fraction of the elements.
const MOST_ELEMENTS: f64 = 0.9;
/// Shares are counted in bins by the leading bits of their `f64`: the exponent, and 3 of the 52 bits
/// of the fraction. The middle of a bin is then within a sixteenth of every share in it.
const DROPPED_BITS: u32 = 52 - 3;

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
}

/// The doubts about an output that have come up. One is cleared for good by any single element.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Doubts {
    /// For each decoy that differs from the expected values somewhere: whether it has failed.
    #[serde(flatten)]
    decoys_caught: BTreeMap<Decoy, bool>,
    /// Whether some expected value neither overflows nor underflows nor is NaN. `None` if that is
    /// not asked of this output, or only zeros have been seen.
    #[serde(rename = "extremes", default, skip_serializing_if = "Option::is_none")]
    has_value_in_range: Option<bool>,
    /// Whether some index of a search would fail. `None` if no element had a choice of index.
    #[serde(rename = "losers", default, skip_serializing_if = "Option::is_none")]
    has_losing_index: Option<bool>,
    /// Whether an `nmse` sees the smaller values beside the largest.
    #[serde(rename = "smaller", default, skip_serializing_if = "Option::is_none")]
    sees_smaller_values: Option<bool>,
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
#[schemars(rename = "Sight")]
pub struct Sensitivity {
    /// For each decoy that differs from the expected values somewhere: whether it has failed.
    #[serde(rename = "caught")]
    #[schemars(with = "BTreeMap<String, bool>")]
    doubts: Doubts,
    /// Some of the elements, counted by their limit as a share of their value.
    shares: Vec<(u16, u64)>,
    /// Only for a derived limit.
    norms: Option<Norms>,
}

/// Why an output could not have failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Void {
    NothingDefined,
    NothingBounded,
    Passes(Decoy),
    /// Every expected value overflows, underflows or is NaN.
    NothingInRange,
    /// A derived limit would miss a change by a tenth.
    TooWide,
    /// In each element, every index of an `argmin` or an `argmax` would pass.
    AllTie,
    /// Some huge values decide an `nmse` alone.
    Outweighed,
}

impl Norms {
    fn merge(&mut self, other: Norms) {
        self.values = self.values.hypot(other.values).min(f64::MAX);
        self.limits = self.limits.hypot(other.limits).min(f64::MAX);
        self.errors = self.errors.hypot(other.errors).min(f64::MAX);
    }
}

fn bin_of(share: f64) -> u16 {
    (share.min(f64::MAX / 2.0).to_bits() >> DROPPED_BITS) as u16
}

fn middle_of(bin: u16) -> f64 {
    f64::from_bits((2 * u64::from(bin) + 1) << (DROPPED_BITS - 1))
}

impl Sensitivity {
    pub fn is_empty(&self) -> bool {
        *self == Sensitivity::default()
    }

    /// Whether the decoy has been judged in some element where it is wrong.
    pub fn has_tried(&self, decoy: Decoy) -> bool {
        self.doubts.decoys_caught.contains_key(&decoy)
    }

    pub fn has_caught(&self, decoy: Decoy) -> bool {
        self.doubts.decoys_caught.get(&decoy) == Some(&true)
    }

    pub fn note_decoy(&mut self, decoy: Decoy, is_caught: bool) {
        *self.doubts.decoys_caught.entry(decoy).or_insert(false) |= is_caught;
    }

    pub fn has_value_in_range(&self) -> bool {
        self.doubts.has_value_in_range == Some(true)
    }

    pub fn note_value(&mut self, is_in_range: bool) {
        *self.doubts.has_value_in_range.get_or_insert(false) |= is_in_range;
    }

    pub fn note_choice(&mut self, has_loser: bool) {
        *self.doubts.has_losing_index.get_or_insert(false) |= has_loser;
    }

    pub fn note_smaller_values(&mut self, are_seen: bool) {
        *self.doubts.sees_smaller_values.get_or_insert(false) |= are_seen;
    }

    /// Counts an element whose limit is this share of its value.
    pub fn add_share(&mut self, share: f64) {
        self.add_to_bin(bin_of(share), 1);
    }

    fn add_to_bin(&mut self, bin: u16, count: u64) {
        match self.shares.binary_search_by_key(&bin, |(bin, _)| *bin) {
            Ok(position) => {
                let (_, total) = &mut self.shares[position];
                *total = total.saturating_add(count);
            }
            Err(position) => self.shares.insert(position, (bin, count)),
        }
    }

    pub fn add_norms(&mut self, norms: Norms) {
        self.norms.get_or_insert_default().merge(norms);
    }

    pub fn merge(&mut self, other: Sensitivity) {
        for (decoy, is_caught) in other.doubts.decoys_caught {
            self.note_decoy(decoy, is_caught);
        }
        if let Some(is_in_range) = other.doubts.has_value_in_range {
            self.note_value(is_in_range);
        }
        if let Some(has_loser) = other.doubts.has_losing_index {
            self.note_choice(has_loser);
        }
        if let Some(are_seen) = other.doubts.sees_smaller_values {
            self.note_smaller_values(are_seen);
        }
        for (bin, count) in other.shares {
            self.add_to_bin(bin, count);
        }
        if let Some(norms) = other.norms {
            self.add_norms(norms);
        }
    }

    /// The share that the limits of this fraction of the elements stay within.
    fn quantile(&self, fraction: f64) -> Option<f64> {
        let total: f64 = self.shares.iter().map(|(_, count)| *count as f64).sum();
        let mut below = 0.0;
        for &(bin, count) in &self.shares {
            below += count as f64;
            if below >= fraction * total {
                return Some(middle_of(bin)).filter(|share| share.is_finite());
            }
        }
        None
    }

    /// The limit of a typical element, as a share of its value.
    pub fn typical_share(&self) -> Option<f64> {
        self.quantile(0.5)
    }

    pub fn void(&self) -> Option<Void> {
        // Zeros pass then too, but this is the reason.
        if self.doubts.has_losing_index == Some(false) {
            return Some(Void::AllTie);
        }
        for (&decoy, &is_caught) in &self.doubts.decoys_caught {
            if !is_caught {
                return Some(Void::Passes(decoy));
            }
        }
        if self.doubts.has_value_in_range == Some(false) {
            return Some(Void::NothingInRange);
        }
        if self.doubts.sees_smaller_values == Some(false) {
            return Some(Void::Outweighed);
        }
        self.is_too_wide().then_some(Void::TooWide)
    }

    /// Whether a derived limit would pass results that are off by the useful share.
    fn is_too_wide(&self) -> bool {
        let Some(norms) = self.norms.filter(|norms| norms.values > 0.0) else { return false };
        // A wrong result can hide under a narrower limit only with the help of its own roundings,
        // and it is then more than half of the useful share off.
        let useful = USEFUL_SHARE * norms.values;
        let is_wide = norms.limits >= useful || 2.0 * norms.errors >= useful;
        // Among values of every size, the few largest decide the norms alone.
        let is_mostly_sharp =
            self.quantile(MOST_ELEMENTS).is_some_and(|share| share < USEFUL_SHARE / 2.0);
        is_wide && !is_mostly_sharp
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derived(shares: &[f64], limits: f64, errors: f64) -> Sensitivity {
        let mut sensitivity = Sensitivity {
            norms: Some(Norms { values: 1.0, limits, errors }),
            ..Sensitivity::default()
        };
        shares.iter().for_each(|&share| sensitivity.add_share(share));
        sensitivity
    }

    #[test]
    fn a_decoy_that_fails_in_any_part_is_caught() {
        let [mut first, mut second] = [Sensitivity::default(), Sensitivity::default()];
        first.note_decoy(Decoy::Zeros, false);
        assert_eq!(first.void(), Some(Void::Passes(Decoy::Zeros)));
        second.note_decoy(Decoy::Zeros, true);
        first.merge(second);
        first.note_decoy(Decoy::Zeros, false);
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

    #[test]
    fn the_form_in_stored_reports_is_read_and_written() {
        let stored =
            r#"{"caught":{"zeros":true,"extremes":false},"shares":[[8000,3]],"norms":null}"#;
        let mut sensitivity: Sensitivity = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&sensitivity).unwrap(), stored);
        assert_eq!(sensitivity.void(), Some(Void::NothingInRange));
        sensitivity.note_value(true);
        assert_eq!(sensitivity.void(), None);
    }
}
