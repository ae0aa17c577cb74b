//! `ocl-spec run --watch`.

use super::output::{complain, tell};
use super::{CommandResult, exit};
use crate::session::{Config, is_interrupted};
use crate::spec::{Case, Suite, expand_paths};
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Asking the file system works everywhere, on network shares and in containers too.
const POLL: Duration = Duration::from_millis(100);

/// What changes when a file is saved.
#[derive(Clone, PartialEq)]
struct Stamp {
    modified: SystemTime,
    length: u64,
}

impl Stamp {
    /// `None` for a file that is not there.
    fn of(path: &Path) -> Option<Stamp> {
        let metadata = path.metadata().ok()?;
        Some(Stamp { modified: metadata.modified().ok()?, length: metadata.len() })
    }
}

type Stamps = BTreeMap<PathBuf, Option<Stamp>>;

/// Calls `run` with every case, and then with those that each saved file affects, until Ctrl-C.
pub fn watch(
    config: &Config,
    mut run: impl FnMut(&Suite, &[Case]) -> CommandResult,
) -> CommandResult {
    expand_paths(&config.paths)?;
    // The files as they were when their cases last ran.
    let mut tested = Stamps::new();
    loop {
        let mut seen = stamps_now(config, &tested);
        match config.suite().and_then(|suite| Ok((config.cases(&suite)?, suite))) {
            Ok((cases, suite)) => {
                let affected = affected_cases(config, &suite, &cases, &tested, &mut seen);
                if !affected.is_empty() {
                    run(&suite, &affected)?;
                }
                tested = seen.clone();
            }
            Err(error) => {
                complain(&error.into());
                // Lint may miss a file that is about to appear, which will change its folder.
                for spec in spec_files(config) {
                    let folder = spec.with_file_name(".");
                    seen.insert(folder.clone(), Stamp::of(&folder));
                }
            }
        }
        tell("watching for changes; Ctrl-C stops");
        if wait_for_a_change(config, &seen).is_break() {
            return Ok(exit::INTERRUPTED);
        }
    }
}

/// There may be none for a moment, while an editor replaces a file.
fn spec_files(config: &Config) -> Vec<PathBuf> {
    expand_paths(&config.paths).unwrap_or_default()
}

/// Of the specs, new ones too, and of the files in `known`.
fn stamps_now(config: &Config, known: &Stamps) -> Stamps {
    let files = spec_files(config).into_iter().chain(known.keys().cloned());
    files.map(|path| (path.clone(), Stamp::of(&path))).collect()
}

/// The cases that have a file which differs from `tested`. Adds the files that they read to `seen`.
fn affected_cases(
    config: &Config,
    suite: &Suite,
    cases: &[Case],
    tested: &Stamps,
    seen: &mut Stamps,
) -> Vec<Case> {
    let mut affected = Vec::new();
    for (&case, files) in cases.iter().zip(suite.files(cases, &config.build_options)) {
        for file in &files {
            seen.entry(file.clone()).or_insert_with(|| Stamp::of(file));
        }
        let has_changed = |file: &Path| seen.get(file) != tested.get(file);
        let spec = Path::new(&suite.specs[case.spec].source.name);
        if has_changed(spec) || files.iter().any(|file| has_changed(file)) {
            affected.push(case);
        }
    }
    affected
}

/// Breaks on Ctrl-C.
fn wait_for_a_change(config: &Config, seen: &Stamps) -> ControlFlow<()> {
    let mut last = seen.clone();
    loop {
        std::thread::sleep(POLL);
        if is_interrupted() {
            return ControlFlow::Break(());
        }
        // An editor may save in several steps, so the files have to hold still.
        let now = stamps_now(config, seen);
        if now != *seen && now == last {
            return ControlFlow::Continue(());
        }
        last = now;
    }
}
