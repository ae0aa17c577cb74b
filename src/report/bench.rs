//! One line of `ocl-spec bench`.

use super::CaseReport;
use super::details::printable;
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
    line.extend(timing.gigabytes_per_second.map(|rate| format!("  {rate:8.2} GB/s")));
    line.extend(timing.gigaflops.map(|rate| format!("  {rate:8.2} GFLOP/s")));
    line.extend(saved.map(|saved| match timing.median / saved.median {
        ratio if (ratio - 1.0).abs() <= timing.spread + saved.spread => {
            format!("  {ratio:.2}× the saved time, within the spread")
        }
        ratio => format!(
            "  {ratio:.2}× the saved time, {}",
            if ratio > 1.0 { "slower" } else { "faster" }
        ),
    }));
    line + "\n"
}
