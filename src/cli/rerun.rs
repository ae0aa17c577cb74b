//! The command that runs one case of a run again, alone.

use super::options::tags_on_request;
use crate::run::{Mode, Settings};
use crate::spec::{Case, Suite};

/// `device` is a value for `--device`.
pub fn command(
    suite: &Suite,
    case: Case,
    device: &str,
    settings: &Settings,
    repeat: u32,
) -> String {
    let test = suite.test(case);
    let id = suite.id(case);
    // A plain id is a substring, which `float` shares with `float4`.
    let is_ambiguous = !id.ends_with(['2', '3', '4', '8', '6'])
        || test.keys.matrix.is_some()
        || test.keys.widths.is_none();
    // A word that starts with `-` would be taken for an option.
    let filter = if is_ambiguous || id.starts_with('-') { format!("*{id}") } else { id };
    let mut spec = suite.specs[case.spec].source.name.clone();
    if spec.starts_with('-') {
        spec.insert_str(0, "./");
    }
    let mut words = Vec::from(["ocl-spec", "run", &spec, "--filter", &filter].map(String::from));
    if device.starts_with('-') {
        words.push(format!("--device={device}"));
    } else {
        words.extend(["--device".into(), device.into()]);
    }

    let mut option = |name: &str, value: String, default: &str| {
        if value != default {
            words.extend([name.into(), value]);
        }
    };
    option("--seed", settings.seed.to_string(), &Settings::DEFAULT_SEED.to_string());
    option("--count", settings.count.to_string(), &Settings::DEFAULT_COUNT.to_string());
    option("--build-options", settings.build_options.clone(), "");
    option("--repeat", repeat.to_string(), "1");
    option("--threads", settings.racers.to_string(), "1");
    option("--tag", tags_on_request(test), "");
    for (flag, is_set) in [
        ("--exhaustive", settings.exhaustive),
        ("--strict", settings.strict),
        ("--build-only", settings.mode == Mode::BuildOnly),
    ] {
        if is_set {
            words.push(flag.into());
        }
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
