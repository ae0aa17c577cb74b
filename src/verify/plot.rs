//! Where the errors of a case lie, for the plots of the HTML report.

use serde::{Deserialize, Serialize};

pub const SLICES: usize = 64;
const BINS: i32 = 16;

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
            histogram: vec![0; BINS as usize],
        }
    }

    /// Adds an element at `position` of `0..=last` on the axis.
    pub fn add(&mut self, position: u64, last: u64, error: f64, wrong: bool) {
        let slice =
            ((position as f64 / (last as f64 + 1.0) * SLICES as f64) as usize).min(SLICES - 1);
        let binade = (error.to_bits().saturating_sub(1) >> 52) as i32 - 1022;
        let bin = if error > 0.0 {
            (binade + 8).clamp(1, BINS - 1)
        } else if wrong {
            BINS - 1
        } else {
            0
        };
        self.largest[slice] = self.largest[slice].max(error.min(1e30));
        self.wrong[slice] += u64::from(wrong);
        self.histogram[bin as usize] += 1;
    }

    pub fn merge(&mut self, other: &Plot) {
        self.largest.iter_mut().zip(&other.largest).for_each(|(own, other)| *own = own.max(*other));
        let counts = self
            .wrong
            .iter_mut()
            .zip(&other.wrong)
            .chain(self.histogram.iter_mut().zip(&other.histogram));
        counts.for_each(|(own, other)| *own = own.saturating_add(*other));
    }
}
