//! The keys of `reference`, and what a reference kernel takes from its test.

use super::keys::{ArgumentKeys, Data, Formula, LaunchKeys, OneOrMany, Table, TestKeys};
use super::table::keys;
use super::text::Text;

keys! {
    /// A kernel or a command that computes the outputs which say `expect = "reference"`.
    ReferenceKeys as "Reference" {
        /// A program and its arguments. It gets two more: a folder with the inputs as `.npy`, and one for the expected values.
        command: OneOrMany<Text>,
        /// Where the command runs. Default: the spec's folder.
        folder: Text,
        /// The code of a reference kernel. Default: the test's.
        source: Text,
        /// Its files of code, relative to the spec.
        file: OneOrMany<Text>,
        /// Its language. Default: that of its `file`, or else the test's.
        language: Text,
        /// Its build options. Default: the test's, if it has the test's code.
        options: OneOrMany<Text>,
        /// Macros besides the test's, or in place of those with the same names.
        defines: Table<Formula>,
        /// The device that it runs on, as for `--device`. Default: the device under test.
        device: Text,
        /// The arguments that it takes, in order. Default: those with the names of its parameters.
        args: OneOrMany<Text>,
        ..launch_keys: LaunchKeys
    }
}

impl TestKeys {
    /// Whether the expected values of `argument` come from the test's reference.
    pub(in crate::spec) fn refers(&self, argument: &ArgumentKeys) -> bool {
        let is_the_word = matches!(&argument.expect, Some(Data::One(formula)) if formula.text.trim() == "reference");
        is_the_word && self.reference.is_some()
    }

    /// The test with the code and the launch of its reference kernel, if it has one.
    pub(super) fn of_reference_kernel(&self) -> Option<TestKeys> {
        let reference = self.reference.clone().filter(|keys| keys.command.is_none())?;
        let mut keys =
            TestKeys { reference: None, launch: None, expect_error: None, ..self.clone() };
        keys.launch_keys = launch_of_reference(&reference, &self.launch_keys);
        if reference.has_code() {
            keys.options = None;
            keys.requires = None;
            keys.source = reference.source;
            keys.file = reference.file;
        }
        keys.language = reference.language;
        keys.options = reference.options.or(keys.options);
        keys.defines.get_or_insert_default().extend(reference.defines.into_iter().flatten());
        Some(keys)
    }
}

impl ReferenceKeys {
    pub fn has_code(&self) -> bool {
        self.source.is_some() || self.file.is_some()
    }
}

/// The test's local size and offset suit only the test's global size, and its kernel only its code.
fn launch_of_reference(reference: &ReferenceKeys, of_test: &LaunchKeys) -> LaunchKeys {
    let own = reference.launch_keys.clone();
    let mut defaults = of_test.clone();
    if own.global.is_some() || own.grid.is_some() {
        defaults =
            LaunchKeys { kernel: defaults.kernel, repeat: defaults.repeat, ..Default::default() };
    }
    if reference.has_code() {
        defaults.kernel = None;
    }
    own.with_defaults(&defaults)
}
