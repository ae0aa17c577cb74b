//! `ocl-spec run --watch`.

use super::Outcome;
use super::options::{Paths, Select};
use super::output::{complain, tell};
use super::session::INTERRUPTED;
use crate::spec::{Case, Suite, expand_paths};
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

/// Asking the file system works everywhere, on network shares and in containers too.
const POLL: Duration = Duration::from_millis(100);

/// When each file was saved, and its length; nothing for one that is not there.
type Stamps = BTreeMap<PathBuf, Option<(SystemTime, u64)>>;

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp =
        |path: &Path| path.metadata().and_then(|found| Ok((found.modified()?, found.len()))).ok();
    files.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}

/// Calls `run` with every case, and then with those that each saved file affects, until Ctrl-C.
pub fn watch(
    paths: &Paths,
    select: &Select,
    build_options: &str,
    mut run: impl FnMut(&Suite, &[Case]) -> Outcome,
) -> Outcome {
    expand_paths(&paths.paths)?;
    let specs = || expand_paths(&paths.paths).unwrap_or_default();
    // The files as they were when their cases last ran.
    let mut tested = Stamps::new();
    loop {
        let mut seen = stamps(specs().into_iter().chain(tested.keys().cloned()));
        match paths.suite().and_then(|suite| Ok((select.cases(&suite)?, suite))) {
            Ok((cases, suite)) => {
                let files = suite.files(&cases, build_options);
                let unseen: HashSet<&PathBuf> =
                    files.iter().flatten().filter(|file| !seen.contains_key(*file)).collect();
                seen.extend(stamps(unseen.into_iter().cloned()));
                let changed = |file: &Path| seen.get(file) != tested.get(file);
                let affected = cases.iter().zip(&files).filter(|(case, files)| {
                    changed(suite.specs[case.spec].source.name.as_ref())
                        || files.iter().any(|file| changed(file))
                });
                let affected: Vec<Case> = affected.map(|(case, _)| *case).collect();
                if !affected.is_empty() {
                    run(&suite, &affected)?;
                }
                tested = seen.clone();
            }
            Err(error) => {
                complain(&error);
                // What lint misses may be a file that is about to appear.
                seen.extend(stamps(specs().iter().map(|spec| spec.with_file_name("."))));
            }
        }
        tell("watching for changes; Ctrl-C stops");
        let mut last = seen.clone();
        loop {
            std::thread::sleep(POLL);
            if INTERRUPTED.load(Ordering::Relaxed) {
                return Ok(130);
            }
            // An editor may save in several steps, so the files have to hold still.
            let now = stamps(specs().into_iter().chain(seen.keys().cloned()));
            if now != seen && now == last {
                break;
            }
            last = now;
        }
    }
}
