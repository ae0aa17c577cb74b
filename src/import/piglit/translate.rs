//! Writes the keys of a piglit test as those of a spec.

use super::argument::{self, Argument, size};
use super::config::Section;
use crate::import::{key, quoted};
use crate::spec::Declarations;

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

fn is_true(value: Option<&str>) -> Result<bool, String> {
    match value {
        None | Some("0" | "false") => Ok(false),
        Some("1" | "true") => Ok(true),
        Some(other) => Err(format!("`{other:.40}` is neither true nor false")),
    }
}

/// A string that a spec would not take for a formula to splice.
fn plain(text: &str) -> Result<String, String> {
    if text.contains("${") {
        Err(format!("a spec cannot say the `${{` in `{text:.60}`"))
    } else {
        Ok(quoted(text))
    }
}

fn requirements(config: &Section) -> Result<Vec<String>, String> {
    let least = config.get("clc_version_min").map_or(Ok(0), size)?;
    let version: &[&str] = match least {
        ..12 => &[],
        12 => &["CL1.2"],
        // What OpenCL C 2.0 has is optional in 3.0.
        13..=20 => &["CL2.0|CL3.0", "generic_address_space"],
        _ => &["CL3.0"],
    };
    let extensions =
        ["require_platform_extensions", "require_device_extensions"].map(|key| config.get(key));
    let extensions = extensions.into_iter().flatten().flat_map(str::split_whitespace);
    let images = is_true(config.get("need_image_support"))?.then_some("images");
    let names = ["platform", "device"]
        .map(|whose| Some(format!("{whose} name: {}", config.get(&format!("{whose}_regex"))?)));
    let features = version.iter().copied().chain(extensions).chain(images).map(String::from);
    features.chain(names.into_iter().flatten()).map(|text| plain(&text)).collect()
}

/// The start of the spec, whose code is in `file`.
pub(super) fn defaults(config: &Section, file: &str) -> Result<String, String> {
    if config.get("program_binary_file").is_some() {
        return Err("a program binary is for one driver, and a spec has source".into());
    }
    config.refuse_others(&[&SHARED, &OF_CONFIG])?;
    let mut text: String = config
        .get("name")
        .map(|name| format!("description = {}\n\n", quoted(name)))
        .unwrap_or_default();
    text += &format!("[defaults]\nfile = {}\n", plain(file)?);
    let mut options = config.get("build_options").unwrap_or_default().to_string();
    // With no option a driver builds OpenCL C 1.2, and none has an option for 1.0.
    if config.get("clc_version_max").map(size).transpose()?.is_some_and(|most| most < 12)
        && !options.contains("-cl-std")
    {
        options += " -cl-std=CL1.1";
    }
    if !options.is_empty() {
        text += &format!("options = {}\n", plain(options.trim())?);
    }
    let required = requirements(config)?;
    text.extend((!required.is_empty()).then(|| format!("requires = [{}]\n", required.join(", "))));
    Ok(text + "check_types = false\n")
}

/// The one test of a file that has none.
pub(super) fn build_test(config: &Section) -> Result<String, String> {
    let fails = is_true(config.get("expect_build_fail"))?;
    Ok(if fails { "expect_build_error = \"\"\n" } else { "expect_build = true\n" }.into())
}

pub(super) fn test(
    test: &Section,
    config: &Section,
    code: &Declarations,
) -> Result<String, String> {
    test.refuse_others(&[&SHARED, &["arg_in", "arg_out"]])?;
    if is_true(config.get("expect_build_fail"))? {
        return Err("a program that must not build cannot be run".into());
    }
    let get = |key: &str| test.get(key).or(config.get(key));
    let kernel = get("kernel_name")
        .filter(|name| !name.eq_ignore_ascii_case("null"))
        .ok_or("it names no kernel")?;
    let mut text = format!("kernel = {}\n", plain(kernel)?);
    let dimensions = get("dimensions").map_or(Ok(1), size)?;
    for (ours, theirs, unsaid) in [
        ("global", "global_size", "1 1 1"),
        ("local", "local_size", "1 1 1"),
        ("offset", "global_offset", "NULL"),
    ] {
        let given = get(theirs).unwrap_or(unsaid);
        if !given.eq_ignore_ascii_case("null") {
            let sizes: Vec<usize> = given.split_whitespace().map(size).collect::<Result<_, _>>()?;
            text += &match sizes.get(..dimensions).ok_or(format!("`{theirs}` has too few sizes"))? {
                [only] => format!("{ours} = {only}\n"),
                several => format!("{ours} = {several:?}\n"),
            };
        }
    }
    let [inputs, outputs] = ["arg_in", "arg_out"].map(|wanted| {
        let given = test.0.iter().filter(|(key, _)| key == wanted);
        given.map(|(_, text)| Argument::parse(text)).collect::<Result<Vec<_>, _>>()
    });
    let (inputs, outputs) = (inputs?, outputs?);
    text += match is_true(get("expect_test_fail"))? {
        _ if outputs.is_empty() => "expect_error = \"CL_SUCCESS\"\n",
        true => "expect_mismatch = true\n",
        false => "",
    };
    let count = inputs.iter().chain(&outputs).map(|argument| argument.index + 1).max().unwrap_or(0);
    let declared = code.parameters(kernel).filter(|parameters| parameters.len() == count);
    for index in 0..count {
        let [input, output] =
            [&inputs, &outputs].map(|all| all.iter().rfind(|argument| argument.index == index));
        let declared = declared.as_ref().map(|parameters| &parameters[index]);
        // The formulas of lists use these names.
        let name = declared
            .map(|declared| declared.name.clone())
            .filter(|name| !["i", "lane", "inf", "nan"].contains(&name.as_str()));
        let name = key(&name.unwrap_or(format!("arg{index}")));
        text += &format!("args.{name} = {{ {} }}\n", argument::keys(input, output, declared)?);
    }
    Ok(text)
}
