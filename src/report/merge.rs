//! Joins the reports of the shards of one run.

use super::{CaseReport, Report};
use crate::plan::Shard;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

const MAX_MISSING_NAMED: usize = 20;

/// Why some reports are not the shards of one run, each once. Reports go by their files' names.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MergeError {
    #[error("there is no report to merge")]
    Nothing,
    #[error("{0} and {1} are not shards of one run: their specs, kernels, cases or options differ")]
    OtherRun(String, String),
    #[error("{0} and {1} are from different drivers")]
    OtherDriver(String, String),
    #[error("shard {}/{} is doubled: it is in {first} and in {second}", shard.index, shard.of)]
    Doubled { shard: Shard, first: String, second: String },
    #[error("{name} is incomplete: {not_run} of its cases did not run")]
    Incomplete { name: String, not_run: usize },
    #[error("missing shard {}", shard_list(.0))]
    Missing(Vec<Shard>),
}

fn shard_list(shards: &[Shard]) -> String {
    let names = shards.iter().map(|shard| format!("{}/{}", shard.index, shard.of));
    Vec::from_iter(names).join(", ")
}

/// A run that was not split is its own only shard.
fn shard_of(report: &Report) -> Shard {
    report.shard.unwrap_or(Shard { index: 1, of: 1 })
}

fn drivers(report: &Report) -> impl Iterator<Item = [&String; 2]> {
    report.devices.iter().map(|device| [&device.platform, &device.driver])
}

fn check_shards(reports: &[(String, Report)]) -> Result<(), MergeError> {
    let (first_name, first) = reports.first().ok_or(MergeError::Nothing)?;
    let of = shard_of(first).of;
    let mut seen = BTreeMap::new();
    for (name, report) in reports {
        let shard = shard_of(report);
        let belongs = shard.of == of && (1..=of).contains(&shard.index);
        if report.fingerprint != first.fingerprint || !belongs {
            return Err(MergeError::OtherRun(name.clone(), first_name.clone()));
        }
        if !drivers(report).eq(drivers(first)) {
            return Err(MergeError::OtherDriver(name.clone(), first_name.clone()));
        }
        if let Some(other) = seen.insert(shard.index, name) {
            return Err(MergeError::Doubled { shard, first: other.clone(), second: name.clone() });
        }
        if report.not_run > 0 || report.interrupted {
            return Err(MergeError::Incomplete { name: name.clone(), not_run: report.not_run });
        }
    }
    let missing = (1..=of).filter(|index| !seen.contains_key(index)).take(MAX_MISSING_NAMED);
    let missing: Vec<Shard> = missing.map(|index| Shard { index, of }).collect();
    if missing.is_empty() { Ok(()) } else { Err(MergeError::Missing(missing)) }
}

/// Adds another shard's part of a case to what is known of it.
fn add_part(whole: &mut CaseReport, part: CaseReport) {
    // A quality test has a rule only where all of its failures are mere misses.
    if part.outcome.status.is_failure()
        && (part.rule.is_none() || !whole.outcome.status.is_failure())
    {
        whole.rule = part.rule;
    }
    whole.outcome.merge(part.outcome);
    whole.rerun = whole.rerun.take().or(part.rerun);
    let comparisons = [whole.baseline.take(), part.baseline].into_iter().flatten();
    whole.baseline = comparisons.max_by_key(|comparison| comparison.change);
}

/// Each report comes with the name of its file. Refuses anything but each shard once.
pub fn merge(mut reports: Vec<(String, Report)>) -> Result<Report, MergeError> {
    reports.sort_by_key(|(_, report)| report.shard.map(|shard| shard.index));
    check_shards(&reports)?;
    let mut cases = BTreeMap::new();
    let mut seconds: f64 = 0.0;
    for (_, report) in &mut reports {
        // Shards run side by side.
        seconds = seconds.max(report.seconds);
        for case in report.cases.drain(..) {
            match cases.entry((case.device, case.order)) {
                Entry::Vacant(place) => drop(place.insert(case)),
                Entry::Occupied(mut place) => add_part(place.get_mut(), case),
            }
        }
    }
    let completed =
        |case: CaseReport| CaseReport { outcome: case.outcome.concluded(), partial: false, ..case };
    let cases = cases.into_values().map(completed).collect();
    let (_, first) = reports.swap_remove(0);
    Ok(Report { shard: None, seconds, cases, ..first })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::examples::{case, report_of};
    use crate::run::Status;

    fn shard(index: u32, status: Status) -> (String, Report) {
        let mut part = case("t/a", status);
        part.partial = true;
        part.outcome.checked = 10;
        let shard = Some(Shard { index, of: 2 });
        (format!("{index}.json"), Report { shard, ..report_of([part]) })
    }

    #[test]
    fn a_case_fails_if_any_of_its_parts_does() {
        let whole = merge(vec![shard(2, Status::Fail), shard(1, Status::Pass)]).unwrap();
        let [case] = &whole.cases[..] else { panic!("{:?}", whole.cases) };
        assert_eq!((case.outcome.status, case.outcome.checked), (Status::Fail, 20));
        assert!(!case.partial && whole.shard.is_none());
    }

    #[test]
    fn each_shard_must_be_there_once() {
        let error = |reports| merge(reports).unwrap_err().to_string();
        assert_eq!(error(vec![shard(1, Status::Pass)]), "missing shard 2/2");
        assert_eq!(
            error(vec![shard(1, Status::Pass), shard(1, Status::Pass)]),
            "shard 1/2 is doubled: it is in 1.json and in 1.json"
        );
    }
}
