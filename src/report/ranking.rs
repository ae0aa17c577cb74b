//! Ranks the tunings of each problem by their times.

use super::text::printable;
use super::{CaseReport, Report};
use crate::run::Status;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Where a case stands among those that differ from it only in the axes of `tune`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ranking {
    /// The case's id without those axes.
    pub problem: String,
    /// 1 for the fastest on its device. A case that did not pass has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
}

/// The median time of a case that passed.
fn ranked_time(case: &CaseReport) -> Option<f64> {
    let timing = case.outcome.timing.as_ref().filter(|_| case.outcome.status == Status::Pass)?;
    Some(timing.median)
}

#[derive(PartialEq, Eq, Hash)]
struct TunedProblem {
    device: usize,
    id: String,
}

impl Report {
    /// The positions of each problem's cases, the fastest first and those with no time last.
    fn tunings(&self) -> IndexMap<TunedProblem, Vec<usize>> {
        let mut problems = IndexMap::<TunedProblem, Vec<usize>>::new();
        for (position, case) in self.cases.iter().enumerate() {
            let Some(Ranking { problem, .. }) = &case.tuning else { continue };
            let problem = TunedProblem { device: case.device, id: problem.clone() };
            problems.entry(problem).or_default().push(position);
        }
        let time = |position: usize| ranked_time(&self.cases[position]).unwrap_or(f64::INFINITY);
        for positions in problems.values_mut() {
            positions.sort_by(|&one, &other| time(one).total_cmp(&time(other)));
        }
        problems
    }

    /// `problem_of` gives the problem of the case with some id, if its test has `tune`.
    pub fn rank_tunings(&mut self, problem_of: impl Fn(&str) -> Option<String>) {
        for case in &mut self.cases {
            case.tuning = problem_of(&case.id).map(|problem| Ranking { problem, rank: None });
        }
        for positions in self.tunings().into_values() {
            for (rank, position) in (1..).zip(positions) {
                let case = &mut self.cases[position];
                let rank = ranked_time(case).map(|_| rank);
                case.tuning.as_mut().expect("the case is a tuning").rank = rank;
            }
        }
    }

    /// The rankings, for a terminal.
    pub fn ranking_tables(&self) -> String {
        let mut text = String::new();
        for (problem, positions) in self.tunings() {
            text += &format!("\ntunings of {}", printable(&problem.id));
            if self.devices.len() > 1 {
                text += &format!(" on device {}", self.devices[problem.device].index);
            }
            text += "\n";
            let fastest = &self.cases[positions[0]];
            for (rank, &position) in (1..).zip(&positions) {
                text += &ranking_line(rank, &self.cases[position], fastest);
            }
        }
        text
    }
}

fn ranking_line(rank: usize, case: &CaseReport, fastest: &CaseReport) -> String {
    let id = printable(&case.id);
    let (Some(_), Some(timing), Some(best)) =
        (ranked_time(case), &case.outcome.timing, &fastest.outcome.timing)
    else {
        return format!("  -. {id:40}  not ranked: {}\n", case.outcome.status.name());
    };
    let mut line = format!("{rank:3}. {id:40}  {:>9.2?}", Duration::from_secs_f64(timing.median));
    if rank > 1 {
        line += &format!("  {:.2}× the fastest", timing.median / best.median);
        if timing.is_within_spread_of(best) {
            line += ", within the spread";
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    use super::super::examples::{case, report_of};
    use super::*;
    use crate::run::Timing;

    #[test]
    fn only_cases_that_passed_are_ranked_each_within_its_problem() {
        let timed = |id: &str, status, median| {
            let mut case = case(id, status);
            case.outcome.timing = Some(Timing {
                runs: 9,
                median,
                spread: 0.0,
                gigabytes_per_second: None,
                gigaflops: None,
            });
            case
        };
        let mut report = report_of([
            timed("t/a/T=1", Status::Pass, 3.0),
            timed("t/a/T=2", Status::Fail, 1.0),
            timed("t/a/T=3", Status::Pass, 2.0),
            timed("t/b/T=1", Status::Pass, 9.0),
        ]);
        report.rank_tunings(|id| Some(id[..3].into()));
        let ranks = report.cases.iter().map(|case| case.tuning.as_ref().unwrap().rank);
        assert_eq!(Vec::from_iter(ranks), [Some(2), None, Some(1), Some(1)]);
        assert!(report.ranking_tables().contains("1.50× the fastest\n  -. t/a/T=2"));
    }
}
