//! Which names a test's formulas have in them, directly or through its `let` and its arrays.
//!
//! This goes by words alone, so it may find a name that is not used, but never misses one.

use super::keys::TestKeys;
use super::read::TomlValue;
use crate::spec::c::all_words;
use std::collections::HashSet;

fn add_words(value: &toml::Value, words: &mut Vec<String>) {
    match value {
        toml::Value::String(text) => words.extend(all_words(text).map(String::from)),
        toml::Value::Array(items) => items.iter().for_each(|item| add_words(item, words)),
        toml::Value::Table(table) => table.values().for_each(|item| add_words(item, words)),
        _ => {}
    }
}

impl TestKeys {
    /// The names that the value of some key leads to.
    pub(in crate::spec) fn mentioned_by(&self, key: &impl TomlValue) -> HashSet<String> {
        self.mentioned_in(&key.to_toml())
    }

    pub(super) fn mentioned_in(&self, value: &toml::Value) -> HashSet<String> {
        let mut found = HashSet::new();
        let mut pending = Vec::new();
        add_words(value, &mut pending);
        while let Some(word) = pending.pop() {
            if !found.insert(word.clone()) {
                continue;
            }
            for (head, formula) in self.r#let.iter().flatten() {
                if all_words(head).next() == Some(&word) {
                    add_words(&formula.to_toml(), &mut pending);
                }
            }
            for (name, array) in self.array.iter().flatten() {
                if name.as_str() == word {
                    add_words(&array.to_toml(), &mut pending);
                }
            }
            // An axis of strings can splice a name into a formula.
            for (name, axis) in self.matrix.iter().flatten() {
                if name.as_str() == word {
                    add_words(&axis.to_toml(), &mut pending);
                }
            }
        }
        found
    }
}
