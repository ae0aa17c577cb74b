//! Times launches by the device's own clock.

use crate::device;
use crate::spec::model::WorkDone;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// The first runs fill caches and finish lazy compilation, so their times do not count.
const WARM_UP_RUNS: usize = 3;
const MIN_RUNS: usize = 9;
const MAX_RUNS: usize = 101;
/// Past `MIN_RUNS`, runs go on only for this long.
const BUDGET: Duration = Duration::from_millis(250);
/// A device's clock may say zero for a short kernel, and rates divide by the time.
const SHORTEST_SECONDS: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Timing {
    pub runs: usize,
    /// Seconds in the kernels of one run.
    pub median: f64,
    /// The distance between the quartiles, as a fraction of the median.
    pub spread: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gigabytes_per_second: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gigaflops: Option<f64>,
}

impl Timing {
    /// Calls `run`, which gives the seconds of one run, until there are enough times.
    pub(super) fn measure(
        work: WorkDone,
        mut run: impl FnMut() -> device::Result<f64>,
    ) -> device::Result<Timing> {
        let started = Instant::now();
        for _ in 0..WARM_UP_RUNS {
            run()?;
        }
        let mut times = Vec::new();
        while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && started.elapsed() < BUDGET) {
            times.push(run()?);
        }
        Ok(Timing::of(times, work))
    }

    /// Whether the two medians differ by no more than the runs of each do.
    pub fn is_within_spread_of(&self, other: &Timing) -> bool {
        (self.median / other.median - 1.0).abs() <= self.spread + other.spread
    }

    fn of(mut times: Vec<f64>, work: WorkDone) -> Timing {
        times.sort_by(f64::total_cmp);
        let quartile = |number: usize| times[times.len() * number / 4].max(SHORTEST_SECONDS);
        let median = quartile(2);
        let billions_per_second =
            |amount: Option<f64>| Some(amount? / median * 1e-9).filter(|rate| rate.is_finite());
        Timing {
            runs: times.len(),
            median,
            spread: (quartile(3) - quartile(1)) / median,
            gigabytes_per_second: billions_per_second(work.bytes),
            gigaflops: billions_per_second(work.flops),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_and_the_spread_ignore_an_outlier() {
        let timing =
            Timing::of(vec![5.0, 1.0, 900.0, 4.0, 3.0], WorkDone { bytes: Some(8e9), flops: None });
        assert_eq!(timing.median, 4.0);
        assert_eq!(timing.spread, 0.5);
        assert_eq!(timing.gigabytes_per_second, Some(2.0));
        assert_eq!(timing.gigaflops, None);
    }
}
