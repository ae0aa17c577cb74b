//! What a test takes from `[defaults]`, and what an entry of its `launch` list takes from the test.
//!
//! A key that is missing is taken whole, except that `let` and `array` are taken name by name, and that an argument
//! with no `type` takes the keys of its namesake. Some pairs of keys are two ways to say one thing, and
//! a table that has either of them takes neither.

use super::arguments::share_arguments;
use super::keys::{LaunchKeys, TestKeys};
use super::table::KeyTable;
use crate::diagnostic::Problem;

/// The keys of kernel tests alone, besides the [`LaunchKeys`].
const FOR_KERNELS: [&str; 9] = [
    "reference",
    "array",
    "launch",
    "check_types",
    "expect_build",
    "expect_mismatch",
    "expect_build_error",
    "expect_error",
    "expect_printf",
];

impl LaunchKeys {
    pub(in crate::spec) fn with_defaults(self, defaults: &LaunchKeys) -> LaunchKeys {
        let mut defaults = defaults.clone();
        if self.global.is_some() || self.grid.is_some() {
            defaults.global = None;
            defaults.grid = None;
        }
        if self.local.is_some() || self.block.is_some() {
            defaults.local = None;
            defaults.block = None;
        }
        self.or(defaults)
    }
}

impl TestKeys {
    pub(in crate::spec) fn has_code(&self) -> bool {
        self.source.is_some() || self.file.is_some()
    }

    pub(super) fn with_defaults(mut self, defaults: &TestKeys) -> TestKeys {
        let mut defaults = defaults.clone();
        if self.has_code() {
            defaults.source = None;
            defaults.file = None;
        }
        if let Some(shared) = &mut defaults.r#let {
            shared.extend(self.r#let.take().into_iter().flatten());
        }
        if let (Some(own), Some(shared)) = (&mut self.args, &defaults.args) {
            share_arguments(own, shared);
        }
        let own_arrays = self.array.iter().flatten().map(|(name, _)| name.to_string()).collect();
        if let Some(shared) = &mut defaults.array {
            shared.extend(self.array.take().into_iter().flatten());
        }
        self.launch_keys = self.launch_keys.with_defaults(&defaults.launch_keys);
        self.or(defaults).without_idle_arrays(own_arrays)
    }

    /// An array of `[defaults]` may read arguments that this test lacks, so it is taken only if it is named.
    fn without_idle_arrays(mut self, own: Vec<String>) -> TestKeys {
        if self.array.is_none() {
            return self;
        }
        let mut readers = self.to_table();
        readers.retain(|key, _| !["array", "let", "source", "description"].contains(&key));
        readers.insert("array".into(), own.into());
        let named = self.mentioned_in(&readers.into());
        if let Some(arrays) = &mut self.array {
            arrays.retain(|name, _| named.contains(name.as_str()));
        }
        self
    }

    /// A default that does not suit a test's form is left unused, but the test's own key must suit it.
    pub(super) fn check_form(&self, defaults: &TestKeys, problems: &mut Vec<Problem>) {
        if self.expr.is_some() || defaults.expr.is_some() {
            let misplaced = [&LaunchKeys::names()[..], &FOR_KERNELS].concat();
            let why = "is for kernel tests, and this test has `expr`";
            problems.extend(self.written.refused(&misplaced, why));
        } else if self.has_code() || defaults.has_code() {
            let why = "of a test needs `expr`; in a kernel test it belongs to an argument";
            problems.extend(self.written.refused(&["result", "expect", "where"], why));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::spec::Spec;

    fn assert_merges(defaults: &str, own: &str, merged: &str) {
        let (spec, problems) = Spec::of_text(&format!("defaults = {defaults}\ntest.a = {own}"));
        assert_eq!(problems, [""; 0]);
        assert_eq!(toml::Value::from(spec.tests[0].keys.to_table()).to_string(), merged);
    }

    #[test]
    fn a_key_is_taken_whole_but_let_by_name() {
        assert_merges(
            "{ defines = { A = 1 }, let = { a = 1, b = 2 }, tolerance = 'derived' }",
            "{ types = ['int'], let = { c = 0x10, a = 'b' }, defines = { B = 0.5 } }",
            r#"{ defines = { B = 0.5 }, let = { a = "b", b = 2, c = 16 }, tolerance = "derived", types = ["int"] }"#,
        );
    }

    #[test]
    fn either_of_a_pair_keeps_out_both() {
        assert_merges(
            "{ file = 'k.cu', global = 64, local = 8 }",
            "{ source = '', grid = [2, 2] }",
            r#"{ local = 8, source = "", grid = [2, 2] }"#,
        );
    }
}
