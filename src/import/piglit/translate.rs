//! Writes the sections of a piglit file as the tables of a spec.

use super::argument::PiglitArgument;
use super::argument_keys::argument_keys;
use super::config::ConfigSection;
use super::error::{Translated, Untranslatable};
use super::word::{size, truth};
use crate::import::toml_text::{key, quoted};
use crate::spec::{Declarations, DeclaredParameter};

/// The keys that a test may take from the config.
const SHARED: [&str; 7] = [
    "name",
    "kernel_name",
    "expect_test_fail",
    "dimensions",
    "global_size",
    "local_size",
    "global_offset",
];
const OF_CONFIG: [&str; 10] = [
    "clc_version_min",
    "clc_version_max",
    "platform_regex",
    "device_regex",
    "require_platform_extensions",
    "require_device_extensions",
    "program_source_file",
    "build_options",
    "expect_build_fail",
    "need_image_support",
];
const OF_TEST: [&str; 2] = ["arg_in", "arg_out"];
/// The formulas that are written for lists use these names, so no argument may have them.
const RESERVED_NAMES: [&str; 4] = ["i", "lane", "inf", "nan"];

fn is_true(value: Option<&str>) -> Translated<bool> {
    let Some(word) = value else { return Ok(false) };
    truth(word).ok_or_else(|| Untranslatable::NotATruth(word.into()))
}

/// A TOML string, in which a spec would find nothing to splice.
fn plain(text: &str) -> Translated<String> {
    if text.contains("${") {
        Err(Untranslatable::LooksLikeSplice(text.into()))
    } else {
        Ok(quoted(text))
    }
}

/// The entries of `requires`, as TOML.
fn requirements(config: &ConfigSection) -> Translated<Vec<String>> {
    let mut features = match config.get("clc_version_min").map_or(Ok(0), size)? {
        ..12 => vec![],
        12 => vec!["CL1.2"],
        // What OpenCL C 2.0 has is optional in 3.0.
        13..=20 => vec!["CL2.0|CL3.0", "generic_address_space"],
        _ => vec!["CL3.0"],
    };
    for key in ["require_platform_extensions", "require_device_extensions"] {
        features.extend(config.get(key).into_iter().flat_map(str::split_whitespace));
    }
    if is_true(config.get("need_image_support"))? {
        features.push("images");
    }
    let mut entries = features.into_iter().map(plain).collect::<Translated<Vec<_>>>()?;
    for whose in ["platform", "device"] {
        if let Some(pattern) = config.get(&format!("{whose}_regex")) {
            entries.push(plain(&format!("{whose} name: {pattern}"))?);
        }
    }
    Ok(entries)
}

fn build_options(config: &ConfigSection) -> Translated<String> {
    let mut options = config.get("build_options").unwrap_or_default().to_string();
    let newest = config.get("clc_version_max").map(size).transpose()?;
    // With no option a driver builds OpenCL C 1.2, and none has an option for 1.0.
    if newest.is_some_and(|version| version < 12) && !options.contains("-cl-std") {
        options += " -cl-std=CL1.1";
    }
    Ok(options.trim().into())
}

/// The start of the spec, whose code is in `file`.
pub(super) fn defaults(config: &ConfigSection, file: &str) -> Translated<String> {
    if config.get("program_binary_file").is_some() {
        return Err(Untranslatable::ProgramBinary);
    }
    config.refuse_keys_but(&[&SHARED[..], &OF_CONFIG].concat())?;
    let mut text = String::new();
    if let Some(name) = config.get("name") {
        text += &format!("description = {}\n\n", quoted(name));
    }
    text += &format!("[defaults]\nfile = {}\n", plain(file)?);
    let options = build_options(config)?;
    if !options.is_empty() {
        text += &format!("options = {}\n", plain(&options)?);
    }
    let required = requirements(config)?;
    if !required.is_empty() {
        text += &format!("requires = [{}]\n", required.join(", "));
    }
    Ok(text + "check_types = false\n")
}

/// The keys of the one test of a file that has none.
pub(super) fn build_test(config: &ConfigSection) -> Translated<String> {
    let must_fail = is_true(config.get("expect_build_fail"))?;
    Ok(if must_fail { "expect_build_error = \"\"\n" } else { "expect_build = true\n" }.into())
}

/// A `[test]` section, with the `[config]` that has its defaults.
pub(super) struct PiglitTest<'a> {
    pub own: &'a ConfigSection,
    pub config: &'a ConfigSection,
}

impl PiglitTest<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.own.get(key).or(self.config.get(key))
    }

    /// Its keys in a spec, a line each.
    pub fn keys(&self, code: &Declarations) -> Translated<String> {
        self.own.refuse_keys_but(&[&SHARED[..], &OF_TEST].concat())?;
        if is_true(self.config.get("expect_build_fail"))? {
            return Err(Untranslatable::RunWithoutBuild);
        }
        let kernel = self.get("kernel_name").filter(|name| !name.eq_ignore_ascii_case("null"));
        let kernel = kernel.ok_or(Untranslatable::NoKernel)?;
        let mut text = format!("kernel = {}\n", plain(kernel)?);
        text += &self.size_key("global", "global_size", "1 1 1")?;
        text += &self.size_key("local", "local_size", "1 1 1")?;
        text += &self.size_key("offset", "global_offset", "NULL")?;

        let inputs = self.arguments("arg_in")?;
        let outputs = self.arguments("arg_out")?;
        let must_fail = is_true(self.get("expect_test_fail"))?;
        if outputs.is_empty() {
            text += "expect_error = \"CL_SUCCESS\"\n";
        } else if must_fail {
            text += "expect_mismatch = true\n";
        }

        let count =
            inputs.iter().chain(&outputs).map(|argument| argument.index + 1).max().unwrap_or(0);
        let parameters = code.parameters(kernel).filter(|parameters| parameters.len() == count);
        for index in 0..count {
            let input = inputs.iter().rfind(|argument| argument.index == index);
            let output = outputs.iter().rfind(|argument| argument.index == index);
            let parameter = parameters.as_ref().map(|parameters| &parameters[index]);
            let name = argument_name(index, parameter);
            text += &format!("args.{name} = {{ {} }}\n", argument_keys(input, output, parameter)?);
        }
        Ok(text)
    }

    /// The line for the key `ours`, from piglit's key `theirs`. It is empty if that is `NULL`.
    fn size_key(&self, ours: &str, theirs: &'static str, default: &str) -> Translated<String> {
        let dimensions = self.get("dimensions").map_or(Ok(1), size)?;
        let given = self.get(theirs).unwrap_or(default);
        if given.eq_ignore_ascii_case("null") {
            return Ok(String::new());
        }
        let sizes: Vec<usize> = given.split_whitespace().map(size).collect::<Translated<_>>()?;
        Ok(match sizes.get(..dimensions).ok_or(Untranslatable::TooFewSizes(theirs))? {
            [only] => format!("{ours} = {only}\n"),
            several => format!("{ours} = {several:?}\n"),
        })
    }

    fn arguments(&self, key: &str) -> Translated<Vec<PiglitArgument>> {
        self.own.all(key).map(PiglitArgument::parse).collect()
    }
}

/// As a TOML key.
fn argument_name(index: usize, parameter: Option<&DeclaredParameter>) -> String {
    match parameter {
        Some(DeclaredParameter { name, .. }) if !RESERVED_NAMES.contains(&name.as_str()) => {
            key(name)
        }
        _ => format!("arg{index}"),
    }
}
