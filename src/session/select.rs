//! From a configuration's paths and filters to linted specs and their cases. No driver is needed.

use super::config::Config;
use super::error::SessionError;
use crate::device::DeviceInfo;
use crate::plan::{self, ON_REQUEST, Pattern, Selection};
use crate::spec::model::Bound;
use crate::spec::{Case, Source, Suite, Target, Test, expand_paths};
use crate::value::Scalar;
use std::path::PathBuf;

/// The spec files that paths, folders and globs name.
pub fn read_sources(paths: &[PathBuf]) -> Result<Vec<Source>, SessionError> {
    expand_paths(paths)?.iter().map(|path| Ok(Source::read(path)?)).collect()
}

pub fn lint(sources: Vec<Source>) -> Result<Suite, SessionError> {
    Suite::new(sources).map_err(SessionError::Problems)
}

impl Config {
    pub(crate) fn suite(&self) -> Result<Suite, SessionError> {
        lint(read_sources(&self.paths)?)
    }

    /// The cases that the filters leave. It is an error if there is none.
    pub(crate) fn cases(&self, suite: &Suite) -> Result<Vec<Case>, SessionError> {
        self.validate()?;
        let mut selection = self.selection();
        let cases = selection.cases(suite);
        if !cases.is_empty() {
            return Ok(cases);
        }
        selection.with = ON_REQUEST.map(String::from).into();
        let help = match selection.cases(suite).first() {
            Some(&case) => format!(
                "{} matches, and runs only on request: add `--with {}`",
                suite.id(case),
                tags_on_request(suite.test(case))
            ),
            None => "`ocl-spec list` prints the ids".into(),
        };
        Err(SessionError::NoCaseMatches { help })
    }

    fn selection(&self) -> Selection {
        let pattern = |text: &String| {
            let Ok(pattern) = text.parse::<Pattern>();
            pattern
        };
        let scalar = |name: &String| Scalar::parse(name).expect("the configuration is valid");
        Selection {
            filters: self.filters.iter().map(pattern).collect(),
            skips: self.skips.iter().map(pattern).collect(),
            tags: self.tags.clone(),
            with: self.with_tags.clone(),
            types: self.types.iter().map(scalar).collect(),
            widths: self.widths.clone(),
        }
    }
}

/// The tags that have to be asked for to run a test, as the value of an option.
pub(super) fn tags_on_request(test: &Test) -> String {
    test.tags().filter(|tag| ON_REQUEST.contains(tag)).collect::<Vec<_>>().join(",")
}

pub struct BoundCase {
    pub bound: Bound,
    /// Why the device would skip the case.
    pub skip: Option<plan::SkipReason>,
}

/// Binds a case in the parent, as a worker would on `device`. With no device, a nominal one is used.
pub fn bind_case(
    suite: &Suite,
    case: Case,
    device: Option<&DeviceInfo>,
    build_options: &str,
) -> Result<BoundCase, SessionError> {
    let target = match device {
        Some(device) => device.target(build_options),
        None => Target { options: build_options.into(), ..Target::nominal() },
    };
    let mut bound = suite.specs[case.spec].bind(case, &target).map_err(|problems| {
        SessionError::Unbound(match problems.into_iter().next() {
            Some(first) => first.message,
            None => "the sizes of this case need a real device".into(),
        })
    })?;
    let skip = device.and_then(|device| plan::check_support(&mut bound, device).err());
    Ok(BoundCase { bound, skip })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    #[test]
    fn the_built_in_specs_are_the_shipped_ones() {
        let read = |path: PathBuf| -> Vec<(String, String)> {
            let sources = read_sources(&[path]).unwrap();
            sources.into_iter().map(|source| (source.stem, source.text)).collect()
        };
        let built_in = read("builtin:*".into());
        assert!(built_in.len() > 20);
        assert!(built_in == read(Path::new(env!("CARGO_MANIFEST_DIR")).join("specs")));
    }

    #[test]
    fn an_empty_selection_names_a_test_that_runs_on_request() {
        let text = "[test.t]\ntypes = ['int', 'long']\ntags = 'large'\nexpr = '1'\nexpect = 1";
        let suite = lint(vec![Source::new(Path::new("a.toml"), text.into())]).unwrap();
        let mut config = Config { types: vec!["long".into()], ..Config::default() };
        let Err(SessionError::NoCaseMatches { help }) = config.cases(&suite) else { panic!() };
        assert_eq!(help, "a/t/long matches, and runs only on request: add `--with large`");
        config.with_tags.push("large".into());
        assert_eq!(config.cases(&suite).unwrap(), [suite.cases[1]]);
    }
}
