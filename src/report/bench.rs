//! One line of `ocl-spec bench`.

use super::CaseReport;
use super::text::printable;
use crate::run::Timing;

/// The case's timing, and how it compares with a `saved` one.
pub fn timing_line(case: &CaseReport, timing: &Timing, saved: Option<&Timing>) -> String {
    let median = std::time::Duration::from_secs_f64(timing.median);
    let mut line = format!(
        "{:40}  {median:>9.2?} ± {:4.1}% of {:3} runs",
        printable(&case.id),
        timing.spread * 50.0,
        timing.runs
    );
    if let Some(rate) = timing.gigabytes_per_second {
        line += &format!("  {rate:8.2} GB/s");
    }
    if let Some(rate) = timing.gigaflops {
        line += &format!("  {rate:8.2} GFLOP/s");
    }
    if let Some(saved) = saved {
        let ratio = timing.median / saved.median;
        let change = if timing.is_within_spread_of(saved) {
            "within the spread"
        } else if ratio > 1.0 {
            "slower"
        } else {
            "faster"
        };
        line += &format!("  {ratio:.2}× the saved time, {change}");
    }
    line + "\n"
}
