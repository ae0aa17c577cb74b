//! The command that runs one case of a run again, alone.

use super::config::Config;
use super::select::tags_on_request;
use crate::run::Settings;
use crate::spec::{Case, Suite};

/// `device` is the index of the device that the case ran on.
pub(super) fn command(config: &Config, suite: &Suite, case: Case, device: usize) -> String {
    // A word that starts with `-` would be taken for an option.
    let mut spec = suite.specs[case.spec].source.name.clone();
    if spec.starts_with('-') {
        spec.insert_str(0, "./");
    }
    let filter = filter(suite, case);
    let mut words = Vec::from(["ocl-spec", "run", &spec, "--filter", &filter].map(String::from));
    let selector = match &config.device {
        Some(selector) if !config.wants_every_device() => selector.clone(),
        _ => device.to_string(),
    };
    if selector.starts_with('-') {
        words.push(format!("--device={selector}"));
    } else {
        words.extend(["--device".into(), selector]);
    }

    let mut option = |name: &str, value: String, default: &str| {
        if value != default {
            words.extend([name.into(), value]);
        }
    };
    option("--seed", config.seed.to_string(), &Settings::DEFAULT_SEED.to_string());
    option("--count", config.count.to_string(), &Settings::DEFAULT_COUNT.to_string());
    option("--build-options", config.build_options.clone(), "");
    option("--reference-device", config.reference_device.clone().unwrap_or_default(), "");
    option("--repeat", config.repeat.to_string(), "1");
    option("--threads", config.threads.to_string(), "1");
    option("--tag", tags_on_request(suite.test(case)), "");
    for (flag, is_set) in [
        ("--exhaustive", config.exhaustive),
        ("--strict", config.strict),
        ("--sanitize", config.sanitize),
        ("--build-only", config.build_only),
    ] {
        if is_set {
            words.push(flag.into());
        }
    }
    // This fails only for a NUL, which no command can hold.
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}

/// A value for `--filter` that selects the case alone.
///
/// A plain id matches as a substring, so that `float` would select `float4` too. It is enough only
/// if it ends in a vector's width, which no other id goes on from. A leading `*` anchors its end.
fn filter(suite: &Suite, case: Case) -> String {
    let test = suite.test(case);
    let id = suite.id(case);
    let ends_in_a_width = test.keys.widths.is_some()
        && test.keys.matrix.is_none()
        && test.keys.tune.is_none()
        && id.ends_with(['2', '3', '4', '8', '6']);
    if ends_in_a_width && !id.starts_with('-') { id } else { format!("*{id}") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Source;

    #[test]
    fn the_command_has_what_differs_from_the_defaults() {
        let text = "[test.t]\ntypes = 'int'\nwidths = [1, 4]\nexpr = '1'\nexpect = 1";
        let suite = Suite::new(vec![Source::new("a.toml".as_ref(), text.into())]).unwrap();
        let mut config = Config::default();
        assert_eq!(
            command(&config, &suite, suite.cases[0], 2),
            "ocl-spec run a.toml --filter '*a/t/int' --device 2"
        );
        config.device = Some("gpu".into());
        config.seed = 7;
        config.strict = true;
        assert_eq!(
            command(&config, &suite, suite.cases[1], 2),
            "ocl-spec run a.toml --filter a/t/int4 --device gpu --seed 7 --strict"
        );
    }
}
