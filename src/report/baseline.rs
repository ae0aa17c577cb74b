//! A driver's known failures and skips, so that only what changes goes red.

use super::{CaseReport, Report};
use crate::run::Status;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};
use wildmatch::WildMatch;

const VERSION: u32 = 1;
const NO_REASON: &str = "not yet explained";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// The failure or skip that the baseline lists.
    Known,
    UnexpectedPass,
    NewSkip,
    Worse,
    NewFailure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Comparison {
    pub change: Change,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: u32,
    /// The seed that the counts are for.
    seed: Option<u64>,
    #[serde(default)]
    known: Vec<Known>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    status: Status,
    reason: String,
    /// Ids or globs, each with how many elements were wrong of how many, or with `[]` for any number.
    cases: IndexMap<String, Vec<u64>>,
}

pub struct Baseline {
    file: File,
    document: DocumentMut,
    /// Keys by their group and their position in it.
    exact: HashMap<String, (usize, usize)>,
    globs: Vec<(WildMatch, (usize, usize))>,
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Baseline, String> {
        let document: DocumentMut =
            text.trim_start_matches('\u{feff}').parse().map_err(|error| format!("{error}"))?;
        if let Some(version) = document
            .get("version")
            .and_then(Item::as_integer)
            .filter(|&version| version != i64::from(VERSION))
        {
            return Err(format!(
                "it is a baseline of version {version}, and this ocl-spec reads {VERSION}"
            ));
        }
        let file: File = toml::from_str(text).map_err(|error| error.to_string())?;
        let (mut exact, mut globs) = (HashMap::new(), Vec::new());
        for (group, known) in file.known.iter().enumerate() {
            for (position, (key, counts)) in known.cases.iter().enumerate() {
                if !matches!(counts.len(), 0 | 2) || known.status == Status::Pass {
                    return Err(format!(
                        "`{key}` needs a status other than pass, and [wrong, checked] or []"
                    ));
                }
                if exact.insert(key.clone(), (group, position)).is_some() {
                    return Err(format!("`{key}` is listed twice"));
                }
                globs.extend(
                    key.contains(['*', '?']).then(|| (WildMatch::new(key), (group, position))),
                );
            }
        }
        Ok(Baseline { file, document, exact, globs })
    }

    pub fn empty() -> Baseline {
        let mut document = DocumentMut::new();
        document["version"] = value(i64::from(VERSION));
        Baseline {
            file: File { _version: VERSION, seed: None, known: Vec::new() },
            document,
            exact: HashMap::new(),
            globs: Vec::new(),
        }
    }

    /// An id comes before a glob, and an earlier glob before a later one.
    fn find(&self, id: &str) -> Option<(usize, usize)> {
        self.exact
            .get(id)
            .or_else(|| {
                self.globs.iter().find(|(glob, _)| glob.matches(id)).map(|(_, place)| place)
            })
            .copied()
    }

    /// `None` for a pass that the baseline does not mention.
    pub fn compare(&self, case: &CaseReport, seed: u64) -> Option<Comparison> {
        let (outcome, place) = (&case.outcome, self.find(&case.id));
        let known = place.map(|(group, position)| {
            (&self.file.known[group], &self.file.known[group].cases[position][..])
        });
        let same_inputs = self.file.seed.is_none_or(|saved| saved == seed);
        let change = match (outcome.status, known) {
            (Status::Pass, None) => return None,
            // The failure may be in another shard's share of the inputs.
            (Status::Pass, Some((known, _))) if case.partial && known.status == Status::Fail => {
                Change::Known
            }
            (Status::Pass, Some(_)) => Change::UnexpectedPass,
            (Status::Skip, Some((known, _))) if known.status == Status::Skip => Change::Known,
            (Status::Skip, _) => Change::NewSkip,
            (_, None) => Change::NewFailure,
            (_, Some((known, _))) if known.status == Status::Skip => Change::NewFailure,
            (status, Some((known, _))) if status > known.status || outcome.is_flaky() => {
                Change::Worse
            }
            (_, Some((_, &[wrong, checked])))
                if same_inputs && checked == outcome.checked && outcome.mismatches > wrong =>
            {
                Change::Worse
            }
            _ => Change::Known,
        };
        Some(Comparison { change, reason: known.map(|(known, _)| known.reason.clone()) })
    }

    /// The file's text after this run. Reasons, comments, and cases that did not run all stay.
    pub fn updated(mut self, report: &Report) -> String {
        let reseeded = self.file.seed.is_some_and(|seed| seed != report.seed);
        let mut groups = self
            .document
            .remove("known")
            .and_then(|item| item.into_array_of_tables().ok())
            .unwrap_or_default();
        let mut kinds: Vec<(Status, String)> =
            self.file.known.iter().map(|known| (known.status, known.reason.clone())).collect();
        let places: Vec<_> = report.cases.iter().map(|case| self.find(&case.id)).collect();
        let key_at = |(group, position): (usize, usize)| {
            self.file.known[group].cases.get_index(position).map_or("", |(key, _)| key)
        };
        // A glob stays unless some case that it covers now has another status.
        let outdated = |(case, place): (&CaseReport, &Option<(usize, usize)>)| {
            place.filter(|&(group, _)| {
                self.file.known[group].status != case.outcome.status && !case.partial
            })
        };
        let removed: std::collections::HashSet<_> =
            report.cases.iter().zip(&places).filter_map(outdated).collect();
        for &place in &removed {
            cases_of(&mut groups, place.0).map(|cases| cases.remove(key_at(place)));
        }
        for (case, place) in
            report.cases.iter().zip(places).filter(|(case, _)| case.outcome.status != Status::Pass)
        {
            let (outcome, earlier) =
                (&case.outcome, place.map(|(group, _)| &self.file.known[group]));
            if place.is_some_and(|place| !removed.contains(&place) && key_at(place) != case.id) {
                continue;
            }
            let reason = match earlier
                .filter(|known| (known.status == Status::Skip) == (outcome.status == Status::Skip))
            {
                Some(known) => known.reason.clone(),
                None => outcome
                    .message
                    .clone()
                    .filter(|_| outcome.status == Status::Skip)
                    .unwrap_or(NO_REASON.into()),
            };
            let kind = (outcome.status, reason);
            let group = place.map(|(group, _)| group).filter(|&group| kinds[group] == kind);
            let group = group
                .or_else(|| kinds.iter().position(|other| *other == kind))
                .unwrap_or_else(|| {
                    groups.push(Table::from_iter([
                        ("status", value(kind.0.name())),
                        ("reason", value(&kind.1)),
                        ("cases", Item::Table(Table::new())),
                    ]));
                    kinds.push(kind);
                    kinds.len() - 1
                });
            let counted = outcome.status == Status::Fail && !case.partial && !reseeded;
            let counts: Array = [outcome.mismatches, outcome.checked]
                .into_iter()
                .filter(|_| counted)
                .map(|n| n as i64)
                .collect();
            let entry = cases_of(&mut groups, group)
                .map(|cases| cases.entry(&case.id).or_insert(value(Array::new())));
            if let Some(array) = entry.and_then(Item::as_array_mut) {
                array.clear();
                array.extend(counts);
            }
        }
        groups.retain(|group| {
            group.get("cases").and_then(Item::as_table_like).is_some_and(|cases| !cases.is_empty())
        });
        if let Ok(seed) = i64::try_from(report.seed) {
            self.document.entry("seed").or_insert(value(seed));
        }
        self.document.insert("known", Item::ArrayOfTables(groups));
        self.document.to_string()
    }
}

fn cases_of(groups: &mut ArrayOfTables, group: usize) -> Option<&mut dyn toml_edit::TableLike> {
    groups.get_mut(group)?.get_mut("cases")?.as_table_like_mut()
}
