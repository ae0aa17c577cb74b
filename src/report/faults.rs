//! Groups the red cases of a run, so that many cases read as the few faults that they are.

use super::{CaseReport, Change, Kind, Report, Rule};
use indexmap::{IndexMap, IndexSet};

/// The red cases of one test and one kind, on one device.
pub(super) struct Fault<'a> {
    /// The position of the first of them in the report.
    pub position: usize,
    pub first: &'a CaseReport,
    cases: usize,
    types: IndexSet<&'a str>,
    /// Several if the test's rule differs by type or axis.
    pub rules: IndexSet<&'a Rule>,
}

/// Such as `1 case` or `12 cases`.
pub(super) fn case_count(count: usize) -> String {
    format!("{count} case{}", if count == 1 { "" } else { "s" })
}

fn change(case: &CaseReport) -> Option<Change> {
    case.baseline.as_ref().map(|comparison| comparison.change)
}

impl Fault<'_> {
    /// Such as `10 cases of float, double: fail (wrong-value)`.
    pub fn description(&self) -> String {
        let mut text = case_count(self.cases);
        if !self.types.is_empty() {
            text += " of ";
            text += &Vec::from_iter(self.types.iter().copied()).join(", ");
        }
        let against_baseline = match change(self.first) {
            None | Some(Change::Known) => "",
            Some(Change::UnexpectedPass) => ", against the baseline",
            Some(Change::NewSkip | Change::NewFailure) => ", not in the baseline",
            Some(Change::Worse) => ", not as in the baseline",
        };
        format!("{text}: {}{against_baseline}", Kind::of(&self.first.outcome))
    }
}

impl Report {
    pub(super) fn faults(&self) -> Vec<Fault<'_>> {
        let mut faults = IndexMap::new();
        for (position, case) in self.cases.iter().enumerate() {
            if !case.is_red() {
                continue;
            }
            let key = (case.device, &case.test, Kind::of(&case.outcome), change(case));
            let fault = faults.entry(key).or_insert_with(|| Fault {
                position,
                first: case,
                cases: 0,
                types: IndexSet::new(),
                rules: IndexSet::new(),
            });
            fault.cases += 1;
            fault.types.extend(case.scalar.as_deref());
            fault.rules.extend(&case.rule);
        }
        faults.into_values().collect()
    }
}
