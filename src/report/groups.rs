//! Groups the red cases of a run, so that many cases read as the few faults that they are.

use super::text::counted;
use super::{CaseReport, Change, Kind, Report, Rule};
use indexmap::{IndexMap, IndexSet};

/// The red cases of one test and one kind, on one device.
pub(super) struct RedGroup<'a> {
    /// The position of the first of them in the report.
    pub position: usize,
    pub first: &'a CaseReport,
    cases: u64,
    types: IndexSet<&'a str>,
    /// Several if the test's rule differs by type or axis.
    pub rules: IndexSet<&'a Rule>,
}

impl RedGroup<'_> {
    /// Such as `10 cases of float, double: fail (wrong-value)`.
    pub fn description(&self) -> String {
        let mut text = counted(self.cases, "case");
        if !self.types.is_empty() {
            text += " of ";
            text += &Vec::from_iter(self.types.iter().copied()).join(", ");
        }
        let against_baseline = match self.first.change() {
            None | Some(Change::Known) => "",
            Some(Change::UnexpectedPass) => ", against the baseline",
            Some(Change::NewSkip | Change::NewFailure) => ", not in the baseline",
            Some(Change::Worse) => ", not as in the baseline",
        };
        format!("{text}: {}{against_baseline}", Kind::of(&self.first.outcome))
    }
}

impl Report {
    pub(super) fn red_groups(&self) -> Vec<RedGroup<'_>> {
        let mut groups = IndexMap::new();
        for (position, case) in self.cases.iter().enumerate() {
            if !case.is_red() {
                continue;
            }
            let key = (case.device, &case.test, Kind::of(&case.outcome), case.change());
            let group = groups.entry(key).or_insert_with(|| RedGroup {
                position,
                first: case,
                cases: 0,
                types: IndexSet::new(),
                rules: IndexSet::new(),
            });
            group.cases += 1;
            group.types.extend(case.scalar.as_deref());
            group.rules.extend(&case.rule);
        }
        groups.into_values().collect()
    }
}
