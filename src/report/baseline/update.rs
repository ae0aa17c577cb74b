//! Brings a baseline up to date with a run, and keeps all that the run has not disproved.

use super::count::Count;
use super::{Baseline, KeyPosition, KnownCase};
use crate::report::{CaseReport, Kind, Report, spec_name_in};
use crate::run::{Settings, Status};
use std::collections::{HashMap, HashSet};
use toml_edit::{Array, ArrayOfTables, Decor, Item, Key, RawString, Table, Value, value};

const NO_REASON: &str = "not yet explained";
const EXCEPTION: &str = "passes, though a glob covers it";

/// What the cases of a group share.
#[derive(Clone, PartialEq)]
struct Heading {
    kind: Kind,
    reason: String,
}

/// What to do with a case that ran.
enum Edit {
    Keep,
    /// It passes, and needs no entry.
    Remove,
    /// It gets an entry under its own id.
    Write(Heading, Vec<Count>),
}

impl Baseline {
    /// The file's text after `run`. `all_ids` has every case of the run's specs, selected or
    /// not; where those are not known it is empty, and no glob is removed.
    pub fn updated(mut self, run: &Report, all_ids: &[String]) -> String {
        self.adopt_inputs(run);
        let spent = self.spent_globs(run, all_ids);
        let mut editor = Editor::new(&self);
        for case in &run.cases {
            let entry = self.find(&case.id);
            let edit = match self.edit(entry, case, run) {
                Edit::Remove if self.is_under_a_glob(&case.id, &spent) => {
                    let kind = Kind { status: Status::Pass, symptoms: Default::default() };
                    Edit::Write(Heading { kind, reason: EXCEPTION.into() }, Vec::new())
                }
                edit => edit,
            };
            // The comments of a glob that goes are passed on to the first of its cases.
            let replaced =
                entry.filter(|entry| entry.key == case.id || spent.contains(&entry.place));
            match (edit, replaced) {
                (Edit::Write(heading, counts), _) => {
                    editor.write(&case.id, heading, &counts, replaced)
                }
                (Edit::Remove, Some(entry)) if entry.key == case.id => editor.remove(entry),
                (Edit::Remove | Edit::Keep, _) => {}
            }
        }
        for &place in &spent {
            editor.remove(self.entry(place));
        }
        let groups = editor.finish();
        self.document.insert("known", Item::ArrayOfTables(groups));
        self.document.to_string()
    }

    /// Where the file does not say what inputs it is for, they become those of `run`. A file that
    /// has a seed and counts, but no `count`, is taken to be for the default.
    fn adopt_inputs(&mut self, run: &Report) {
        let has_counts = self.exact.values().any(|&place| !self.entry(place).counts.is_empty());
        let has_seed = self.file.seed.is_some();
        if !has_seed {
            self.file.seed = Some(run.seed.cast_signed());
            self.document["seed"] = value(run.seed.cast_signed());
        }
        if self.file.count.is_some() || (has_seed && has_counts) {
            return;
        }
        self.file.count = Some(run.count);
        self.document["count"] = value(run.count.cast_signed());
        if run.exhaustive {
            self.file.exhaustive = true;
            self.document["exhaustive"] = value(true);
        }
    }

    fn has_usual_seed(&self, run: &Report) -> bool {
        self.file.seed == Some(run.seed.cast_signed())
    }

    /// Whether the case had the inputs that its entry is about, so that its outcome replaces it.
    fn had_usual_inputs(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> bool {
        let usual_count = self.file.count.unwrap_or(Settings::DEFAULT_COUNT);
        let usual_options = self.has_usual_seed(run)
            && run.count == usual_count
            && run.exhaustive == self.file.exhaustive;
        (usual_options && !case.partial) || self.same_inputs(entry, case, run) == Some(0)
    }

    fn count_of(&self, case: &CaseReport, run: &Report) -> Count {
        let seed = if self.has_usual_seed(run) { None } else { Some(run.seed) };
        Count { wrong: case.outcome.mismatches, checked: case.outcome.checked, seed }
    }

    fn edit(&self, entry: Option<KnownCase>, case: &CaseReport, run: &Report) -> Edit {
        let status = case.outcome.status;
        let Some(entry) = entry else {
            if status == Status::Pass || case.was_only_built() {
                return Edit::Keep;
            }
            return self.fresh_entry(None, case, run);
        };
        let known = entry.group.status;
        if case.was_only_built() {
            return if known == Status::BuildError { Edit::Remove } else { Edit::Keep };
        }
        if entry.may_be_in_another_part(case) {
            return Edit::Keep;
        }
        match (known, status) {
            (Status::Fail, Status::Pass | Status::Fail) => self.edit_failure(entry, case, run),
            // These inputs may lack the one that brings it about.
            (Status::Error | Status::Timeout | Status::Crash, Status::Pass)
                if !self.had_usual_inputs(entry, case, run) =>
            {
                Edit::Keep
            }
            (_, Status::Pass) => Edit::Remove,
            _ if known == status && !self.is_other_kind(entry, case, run) => Edit::Keep,
            _ => self.fresh_entry(Some(entry), case, run),
        }
    }

    /// An entry of this run's kind. A failure keeps the reason of an `earlier` failure, and its
    /// counts if they are of other inputs.
    fn fresh_entry(&self, earlier: Option<KnownCase>, case: &CaseReport, run: &Report) -> Edit {
        let outcome = &case.outcome;
        let reason = match (earlier, &outcome.message) {
            (_, Some(message)) if outcome.status == Status::Skip => message,
            (Some(entry), _) if entry.group.status.is_failure() => &entry.group.reason,
            _ => NO_REASON,
        };
        let mut counts = match earlier {
            Some(entry) if !self.had_usual_inputs(entry, case, run) => entry.counts.to_vec(),
            _ => Vec::new(),
        };
        if outcome.status == Status::Fail {
            counts.retain(|old| {
                (old.checked, old.seed) != (outcome.checked, self.count_of(case, run).seed)
            });
            counts.push(self.count_of(case, run));
        }
        Edit::Write(Heading { kind: Kind::of(outcome), reason: reason.into() }, counts)
    }

    /// For a case that is known to fail, and whose results were judged again.
    fn edit_failure(&self, entry: KnownCase, case: &CaseReport, run: &Report) -> Edit {
        let passed = case.outcome.status == Status::Pass;
        let usual = self.had_usual_inputs(entry, case, run);
        if passed && usual {
            return Edit::Remove;
        }
        if entry.counts.is_empty() && (passed || case.partial) {
            if passed || !self.is_other_kind(entry, case, run) {
                return Edit::Keep;
            }
            return self.fresh_entry(Some(entry), case, run);
        }

        let now = self.count_of(case, run);
        let mut counts = entry.counts.to_vec();
        if let Some(position) = self.same_inputs(entry, case, run) {
            counts[position] = now;
        } else if usual {
            // The test's size has changed, so the counts of other seeds are out of date too.
            let first_is_usual = counts.first().is_some_and(|first| first.seed.is_none());
            if first_is_usual {
                counts.clear();
            }
            counts.insert(0, now);
        } else if passed || counts.is_empty() || self.has_more_wrong(entry, case, run) {
            counts.push(now);
        }

        let mut kind = entry.kind();
        if usual && !case.outcome.symptoms.is_empty() {
            kind.symptoms.clear();
        }
        kind.symptoms.extend(&case.outcome.symptoms);
        Edit::Write(Heading { kind, reason: entry.group.reason.clone() }, counts)
    }

    /// The globs that no case needs any longer, whether it ran or not.
    fn spent_globs(&self, run: &Report, all_ids: &[String]) -> HashSet<KeyPosition> {
        // A glob that does not start with one of these may be about a spec that did not run.
        let stems: HashSet<&str> = all_ids.iter().map(|id| spec_name_in(id)).collect();
        let mut spent = HashSet::new();
        for &(_, place) in &self.globs {
            let stem = self.entry(place).key.split_once('/').map(|(stem, _)| stem);
            if stem.is_some_and(|stem| stems.contains(stem)) {
                spent.insert(place);
            }
        }
        let ran: HashMap<&str, &CaseReport> =
            run.cases.iter().map(|case| (case.id.as_str(), case)).collect();
        let mut matched = HashSet::new();
        for id in all_ids {
            let Some(glob) = self.find_glob(id) else { continue };
            matched.insert(glob.place);
            let is_kept =
                |case: &&CaseReport| matches!(self.edit(Some(glob), case, run), Edit::Keep);
            let has_own_entry = self.exact.contains_key(id) && glob.key != id;
            if !has_own_entry && ran.get(id.as_str()).is_none_or(is_kept) {
                spent.remove(&glob.place);
            }
        }
        // The run says nothing of a glob that matches none of its cases.
        &spent & &matched
    }

    fn is_under_a_glob(&self, id: &str, spent: &HashSet<KeyPosition>) -> bool {
        self.globs.iter().any(|(glob, place)| !spent.contains(place) && glob.matches(id))
    }
}

/// The `[[known]]` tables, with their comments, while they are being changed.
struct Editor {
    tables: Vec<Table>,
    headings: Vec<Heading>,
    /// For a group that a case has left, the group that it went to.
    heirs: HashMap<usize, usize>,
}

impl Editor {
    fn new(baseline: &Baseline) -> Editor {
        let known = baseline.document.get("known").cloned().unwrap_or_default();
        let tables = known.into_array_of_tables().unwrap_or_default().into_iter().collect();
        let headings = baseline.file.known.iter().map(|group| Heading {
            kind: Kind { status: group.status, symptoms: group.symptoms.clone() },
            reason: group.reason.clone(),
        });
        Editor { tables, headings: headings.collect(), heirs: HashMap::new() }
    }

    fn cases(&mut self, group: usize) -> &mut Table {
        let cases = &mut self.tables[group]["cases"];
        // An inline table has no room for comments.
        if let Some(inline) = cases.as_inline_table() {
            *cases = Item::Table(inline.clone().into_table());
        }
        cases.as_table_mut().expect("a group that was read has a table of cases")
    }

    /// The group with this heading, which is added if there is none.
    fn group(&mut self, heading: Heading) -> usize {
        if let Some(group) = self.headings.iter().position(|other| *other == heading) {
            return group;
        }
        let mut table = Table::new();
        table["status"] = value(heading.kind.status.name());
        if !heading.kind.symptoms.is_empty() {
            table["symptoms"] = value(Array::from_iter(heading.kind.symptom_names()));
        }
        table["reason"] = value(&heading.reason);
        let mut cases = Table::new();
        cases.decor_mut().set_prefix("");
        table["cases"] = Item::Table(cases);
        self.tables.push(table);
        self.headings.push(heading);
        self.tables.len() - 1
    }

    fn remove(&mut self, entry: KnownCase) {
        self.cases(entry.place.group).remove(entry.key);
    }

    /// Gives `id` an entry, with the comments of the one that it replaces.
    fn write(&mut self, id: &str, heading: Heading, counts: &[Count], replaced: Option<KnownCase>) {
        let mut counts = match counts {
            [only] => Value::from(only.to_array()),
            all => all.iter().map(|count| count.to_array()).collect(),
        };
        let mut key = Key::new(id);
        let group = match replaced {
            Some(old) if self.headings[old.place.group] == heading => old.place.group,
            _ => self.group(heading),
        };
        if let Some(old) = replaced {
            let cases = self.cases(old.place.group);
            if let Some((old_key, Item::Value(old_counts))) = cases.get_key_value(old.key) {
                *key.leaf_decor_mut() = old_key.leaf_decor().clone();
                *counts.decor_mut() = old_counts.decor().clone();
            }
            if group != old.place.group || old.key != id {
                self.remove(old);
                self.heirs.entry(old.place.group).or_insert(group);
            }
        }
        *self.cases(group).entry_format(&key).or_insert(Item::None) = Item::Value(counts);
    }

    /// Drops the groups that have no case left. Their comments follow their cases.
    fn finish(mut self) -> ArrayOfTables {
        let is_empty =
            |table: &Table| table["cases"].as_table_like().is_none_or(|cases| cases.is_empty());
        for group in 0..self.tables.len() {
            if let Some(&heir) = self.heirs.get(&group)
                && is_empty(&self.tables[group])
            {
                let inherited = heading_comments(&self.tables[group]);
                let decor = self.tables[heir].decor_mut();
                let own = decor.prefix().and_then(RawString::as_str).unwrap_or("\n");
                decor.set_prefix(format!("{own}{inherited}"));
            }
        }
        self.tables.into_iter().filter(|table| !is_empty(table)).collect()
    }
}

/// The comments before and between a group's own keys, one a line.
fn heading_comments(group: &Table) -> String {
    let mut decors: Vec<&Decor> = vec![group.decor()];
    for (name, item) in group {
        decors.extend(group.key(name).map(Key::leaf_decor));
        decors.extend(item.as_value().map(Value::decor));
        decors.extend(item.as_table().map(Table::decor));
    }
    let mut comments = String::new();
    for decor in decors {
        for text in [decor.prefix(), decor.suffix()].into_iter().flatten() {
            for line in text.as_str().unwrap_or_default().lines().map(str::trim) {
                if !line.is_empty() {
                    comments += line;
                    comments += "\n";
                }
            }
        }
    }
    comments
}
