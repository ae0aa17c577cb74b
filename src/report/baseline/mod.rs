//! A driver's known failures and skips, so that only what changes goes red.
//!
//! This file reads a baseline and compares a case with it; `update` writes one.

mod count;
#[cfg(test)]
mod tests;
mod update;

use super::{CaseReport, Kind, Report};
use crate::run::{Status, Symptom};
use count::Count;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use toml_edit::{DocumentMut, Item};
use wildmatch::WildMatch;

const VERSION: i64 = 1;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// The failure or skip that the baseline lists.
    Known,
    UnexpectedPass,
    NewSkip,
    /// A known failure is now of another kind, is flaky, or has more wrong elements.
    Worse,
    NewFailure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Comparison {
    pub change: Change,
    pub reason: Option<String>,
    /// The kind of failure that the baseline lists, if the case now fails in another way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(rename = "version")]
    _version: i64,
    /// The `--seed` of the run that the counts are from.
    seed: Option<i64>,
    /// Its `--count`.
    count: Option<u64>,
    #[serde(default)]
    exhaustive: bool,
    #[serde(default)]
    known: Vec<Group>,
}

/// Cases that end in the same way for the same reason.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Group {
    status: Status,
    #[serde(default)]
    symptoms: BTreeSet<Symptom>,
    reason: String,
    /// By id or glob.
    cases: IndexMap<String, Counts>,
}

/// What runs with different inputs have counted. With no count, any number may be wrong.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected [wrong, checked], [wrong, checked, seed], a list of those, or []"
)]
enum Counts {
    One(Count),
    Several(Vec<Count>),
}

/// Where a key is in the file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct KeyPosition {
    group: usize,
    position: usize,
}

/// What the baseline says of one id or glob.
#[derive(Clone, Copy)]
struct KnownCase<'a> {
    place: KeyPosition,
    key: &'a str,
    group: &'a Group,
    counts: &'a [Count],
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error(transparent)]
    Syntax(#[from] toml_edit::TomlError),
    #[error("it is a baseline of version {0}, and this ocl-spec reads {VERSION}")]
    Version(i64),
    #[error(transparent)]
    Keys(#[from] toml::de::Error),
    #[error("`{0}` is listed twice")]
    ListedTwice(String),
}

pub struct Baseline {
    file: BaselineFile,
    /// The same with its comments and layout.
    document: DocumentMut,
    exact: HashMap<String, KeyPosition>,
    globs: Vec<(WildMatch, KeyPosition)>,
}

impl KnownCase<'_> {
    fn kind(&self) -> Kind {
        Kind { status: self.group.status, symptoms: self.group.symptoms.clone() }
    }

    /// An entry that names no symptoms is taken to be about wrong results. It never excuses a
    /// kernel that touches memory which is not its own.
    fn allows(&self, symptom: Symptom) -> bool {
        if !self.group.symptoms.is_empty() {
            return self.group.symptoms.contains(&symptom);
        }
        match symptom {
            Symptom::WrongValue | Symptom::NeverWritten => true,
            Symptom::WrongPrintf | Symptom::WrongResponse => {
                self.counts.iter().all(|count| count.wrong == 0)
            }
            _ => false,
        }
    }

    /// Whether the fault may be in the inputs that a part of a case did not have.
    fn may_be_in_another_part(&self, case: &CaseReport) -> bool {
        let depends_on_inputs = !matches!(self.group.status, Status::Skip | Status::BuildError);
        case.partial
            && depends_on_inputs
            && case.outcome.status.ran()
            && case.outcome.status < self.group.status
    }
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Baseline, BaselineError> {
        let text = text.trim_start_matches('\u{feff}');
        let document: DocumentMut = text.parse()?;
        if let Some(version) = document.get("version").and_then(Item::as_integer)
            && version != VERSION
        {
            return Err(BaselineError::Version(version));
        }
        let file: BaselineFile = toml::from_str(text)?;
        let mut exact = HashMap::new();
        let mut globs = Vec::new();
        for (group, known) in file.known.iter().enumerate() {
            for (position, key) in known.cases.keys().enumerate() {
                let place = KeyPosition { group, position };
                if exact.insert(key.clone(), place).is_some() {
                    return Err(BaselineError::ListedTwice(key.clone()));
                }
                if key.contains(['*', '?']) {
                    globs.push((WildMatch::new(key), place));
                }
            }
        }
        Ok(Baseline { file, document, exact, globs })
    }

    pub fn empty() -> Baseline {
        Baseline::parse(&format!("version = {VERSION}\n")).expect("a version is all that it needs")
    }

    fn entry(&self, place: KeyPosition) -> KnownCase<'_> {
        let group = &self.file.known[place.group];
        let (key, counts) =
            group.cases.get_index(place.position).expect("places come from the file");
        let counts = match counts {
            Counts::One(count) => std::slice::from_ref(count),
            Counts::Several(counts) => counts,
        };
        KnownCase { place, key, group, counts }
    }

    /// The first glob that matches.
    fn find_glob(&self, id: &str) -> Option<KnownCase<'_>> {
        let (_, place) = self.globs.iter().find(|(glob, _)| glob.matches(id))?;
        Some(self.entry(*place))
    }

    /// An id comes before any glob.
    fn find(&self, id: &str) -> Option<KnownCase<'_>> {
        match self.exact.get(id) {
            Some(&place) => Some(self.entry(place)),
            None => self.find_glob(id),
        }
    }

    /// The position of the entry's count that is from the very inputs that `case` had in `run`.
    fn same_inputs(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> Option<usize> {
        let usual_seed = self.file.seed.map_or(run.seed, i64::cast_unsigned);
        entry.counts.iter().position(|count| {
            !case.partial
                && count.seed.unwrap_or(usual_seed) == run.seed
                && count.checked == case.outcome.checked
        })
    }

    fn is_other_kind(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> bool {
        let symptoms = &case.outcome.symptoms;
        if symptoms.iter().any(|&symptom| !entry.allows(symptom)) {
            return true;
        }
        if case.outcome.status != entry.group.status {
            return !entry.may_be_in_another_part(case);
        }
        // Other inputs need not show every symptom, and a report of the first release names none.
        // Another error has no symptom, so it would pass for the known one.
        if entry.group.symptoms.contains(&Symptom::Void) != symptoms.contains(&Symptom::Void) {
            return true;
        }
        let is_comparable = self.same_inputs(entry, case, run) == Some(0) && !symptoms.is_empty();
        is_comparable && !entry.group.symptoms.is_subset(symptoms)
    }

    fn has_more_wrong(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> bool {
        let wrong = case.outcome.mismatches;
        if let Some(position) = self.same_inputs(entry, case, run) {
            return wrong > entry.counts[position].wrong;
        }
        // One shard's slice of the inputs may hold all of the wrong ones.
        let slices = run.shard.filter(|_| case.partial).map_or(1, |shard| u64::from(shard.of));
        let checked = case.outcome.checked.saturating_mul(slices);
        let now = Count { wrong, checked, seed: None };
        !entry.counts.is_empty()
            && entry.counts.iter().all(|&known| now.is_clearly_worse_than(known))
    }

    /// Whether the baseline has it that these inputs do not show the fault.
    fn expects_pass(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> bool {
        // The first count is of the failure itself, which need not have had a wrong element.
        let later = self.same_inputs(entry, case, run).filter(|&position| position > 0);
        later.is_some_and(|position| entry.counts[position].wrong == 0)
            || entry.may_be_in_another_part(case)
    }

    /// `run` is the report that the case is for, and need not have its cases yet. The result is
    /// `None` for a case that neither fails nor is expected to.
    pub fn compare(&self, case: &CaseReport, run: &Report) -> Option<Comparison> {
        let status = case.outcome.status;
        // A listed pass is an exception to a glob.
        let entry = self.find(&case.id).filter(|entry| entry.group.status != Status::Pass);
        let Some(entry) = entry else {
            let change = match status {
                Status::Pass => return None,
                Status::Skip if case.was_only_built() => return None,
                Status::Skip => Change::NewSkip,
                _ => Change::NewFailure,
            };
            return Some(Comparison { change, reason: None, was: None });
        };
        let known = entry.group.status;
        let mut was = None;
        let change = match status {
            Status::Skip if case.was_only_built() => match known {
                Status::BuildError => Change::UnexpectedPass,
                _ => return None,
            },
            Status::Pass if self.expects_pass(entry, case, run) => Change::Known,
            Status::Pass => Change::UnexpectedPass,
            Status::Skip if known == Status::Skip => Change::Known,
            Status::Skip => Change::NewSkip,
            _ if known == Status::Skip => Change::NewFailure,
            _ if self.is_other_kind(entry, case, run) => {
                was = Some(entry.kind());
                Change::Worse
            }
            _ if case.outcome.is_flaky() || self.has_more_wrong(entry, case, run) => Change::Worse,
            _ => Change::Known,
        };
        Some(Comparison { change, reason: Some(entry.group.reason.clone()), was })
    }
}
