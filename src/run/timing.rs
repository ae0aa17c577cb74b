//! Times launches by the device's own clock.

use super::worker::context::Link;
use crate::device;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

const WARM_UP: usize = 3;
const RUNS: std::ops::Range<usize> = 9..101;
const BUDGET: Duration = Duration::from_millis(250);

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

/// `run` gives the seconds of one run, which moves and computes so much `work`.
pub(super) fn measure(
    work: [Option<f64>; 2],
    link: &Link,
    mut run: impl FnMut() -> device::Result<f64>,
) -> device::Result<Timing> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < WARM_UP + RUNS.start
        || (times.len() < WARM_UP + RUNS.end && started.elapsed() < BUDGET)
    {
        times.push(run()?);
        link.progress(0);
    }
    let times = &mut times[WARM_UP..];
    times.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4].max(1e-9));
    let [gigabytes_per_second, gigaflops] =
        work.map(|work| Some(work? / median * 1e-9).filter(|rate| rate.is_finite()));
    Ok(Timing {
        runs: times.len(),
        median,
        spread: (high - low) / median,
        gigabytes_per_second,
        gigaflops,
    })
}
