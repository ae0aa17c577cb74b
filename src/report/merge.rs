//! Joins the reports of the shards of one run.

use super::{CaseReport, Report};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

/// Each report comes with the name of its file. Refuses anything but each shard once.
pub fn merge(mut reports: Vec<(String, Report)>) -> Result<Report, String> {
    reports.sort_by_key(|(_, report)| report.shard.map(|shard| shard.index));
    let (first_name, first) = reports.first().ok_or("there is no report to merge")?;
    let of = first.shard.map_or(1, |shard| shard.of);
    let drivers = |report: &Report| {
        report
            .devices
            .iter()
            .map(|device| (device.platform.clone(), device.driver.clone()))
            .collect::<Vec<_>>()
    };
    let mut seen = BTreeMap::new();
    for (name, report) in &reports {
        let (index, own_of) = report.shard.map_or((1, 1), |shard| (shard.index, shard.of));
        if report.fingerprint != first.fingerprint || own_of != of || !(1..=of).contains(&index) {
            return Err(format!(
                "{name} and {first_name} are not shards of one run: their specs, kernels, cases or options differ"
            ));
        }
        if drivers(report) != drivers(first) {
            return Err(format!("{name} and {first_name} are from different drivers"));
        }
        if let Some(other) = seen.insert(index, name) {
            return Err(format!("shard {index}/{of} is doubled: it is in {other} and in {name}"));
        }
        if report.not_run > 0 || report.interrupted {
            return Err(format!(
                "{name} is incomplete: {} of its cases did not run",
                report.not_run
            ));
        }
    }
    let missing: Vec<String> = (1..=of)
        .filter(|index| !seen.contains_key(index))
        .take(20)
        .map(|index| format!("{index}/{of}"))
        .collect();
    if !missing.is_empty() {
        return Err(format!("missing shard {}", missing.join(", ")));
    }
    let seconds = reports.iter().map(|(_, report)| report.seconds).fold(0.0, f64::max);
    let whole = Report { shard: None, seconds, cases: Vec::new(), ..first.clone() };
    let mut cases = BTreeMap::<_, CaseReport>::new();
    for case in reports.into_iter().flat_map(|(_, report)| report.cases) {
        match cases.entry((case.device, case.order)) {
            Entry::Vacant(place) => drop(place.insert(case)),
            Entry::Occupied(mut place) => {
                let whole = place.get_mut();
                // A quality test has a rule only where all of its failures are mere misses.
                if case.outcome.status.is_failure()
                    && (case.rule.is_none() || !whole.outcome.status.is_failure())
                {
                    whole.rule = case.rule;
                }
                whole.outcome.merge(case.outcome);
                whole.rerun = whole.rerun.take().or(case.rerun);
                whole.baseline = [whole.baseline.take(), case.baseline]
                    .into_iter()
                    .flatten()
                    .max_by_key(|comparison| comparison.change);
            }
        }
    }
    let completed =
        |case: CaseReport| CaseReport { outcome: case.outcome.concluded(), partial: false, ..case };
    Ok(Report { cases: cases.into_values().map(completed).collect(), ..whole })
}
