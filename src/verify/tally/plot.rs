//! Where the errors of a case lie, for the plots of the HTML report.

use serde::{Deserialize, Serialize};

/// How many slices the horizontal axis has.
const SLICES: usize = 64;
/// How many bins the histogram has.
const BINS: usize = 16;
/// Bin 1 holds the errors up to 2 to this power.
const FIRST_BIN_EXPONENT: i64 = -7;
/// Larger errors are drawn as this one, since JSON has no infinity.
const LARGEST_DRAWN: f64 = 1e30;

/// Where an element lies on an axis that runs from 0 to `last`.
#[derive(Clone, Copy)]
pub struct AxisPosition {
    pub position: u64,
    pub last: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Plot {
    /// What the horizontal axis is: the first input, or the index.
    pub axis: String,
    /// The least and greatest value on it; floats are spread by exponent.
    pub ends: [String; 2],
    /// The largest error in each of 64 equal slices of the axis.
    pub largest: Vec<f64>,
    /// The number of wrong elements in each slice.
    pub wrong: Vec<u64>,
    /// Elements by error: bin 0 has none, bin 1 up to 2^-7, each next twice that, and the last all the rest.
    pub histogram: Vec<u64>,
}

impl Plot {
    pub fn new(axis: &str, ends: [String; 2]) -> Plot {
        Plot {
            axis: axis.into(),
            ends,
            largest: vec![0.0; SLICES],
            wrong: vec![0; SLICES],
            histogram: vec![0; BINS],
        }
    }

    /// Adds an element. An `error` of 0 on one that is wrong means that it has no size.
    pub fn add(&mut self, at: AxisPosition, error: f64, is_wrong: bool) {
        let fraction = at.position as f64 / (at.last as f64 + 1.0);
        let slice = ((fraction * SLICES as f64) as usize).min(SLICES - 1);
        let bin = if error > 0.0 {
            // The least power of two that is not below the error, from the exponent of the double before it.
            let exponent = ((error.to_bits() - 1) >> 52) as i64 - 1022;
            (1 + exponent - FIRST_BIN_EXPONENT).clamp(1, BINS as i64 - 1) as usize
        } else if is_wrong {
            BINS - 1
        } else {
            0
        };
        self.largest[slice] = self.largest[slice].max(error.min(LARGEST_DRAWN));
        self.wrong[slice] += u64::from(is_wrong);
        self.histogram[bin] += 1;
    }

    pub fn merge(&mut self, other: &Plot) {
        for (own, other) in self.largest.iter_mut().zip(&other.largest) {
            *own = own.max(*other);
        }
        add_counts(&mut self.wrong, &other.wrong);
        add_counts(&mut self.histogram, &other.histogram);
    }
}

fn add_counts(totals: &mut [u64], counts: &[u64]) {
    for (total, count) in totals.iter_mut().zip(counts) {
        *total = total.saturating_add(*count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bin_ends_with_its_power_of_two() {
        for (error, bin) in [(0.0, 0), (1e-9, 1), (1.0 / 128.0, 1), (0.5, 7), (0.51, 8), (1e99, 15)]
        {
            let mut plot = Plot::new("i", ["0".into(), "127".into()]);
            plot.add(AxisPosition { position: 127, last: 127 }, error, false);
            assert_eq!(plot.histogram[bin], 1, "{error}");
            assert_eq!(plot.largest[63], error.min(LARGEST_DRAWN));
        }
    }
}
