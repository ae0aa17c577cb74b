//! Writes the files that `new`, `import`, `repro` and `record` make, which `--force` may replace.

use crate::session::{FileKind, OutputFile, check_outputs, save};
use indexmap::IndexMap;
use miette::miette;
use std::path::PathBuf;

/// Even with `force`, a file is replaced only by one of its own kind.
pub fn refuse_existing<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    force: bool,
) -> miette::Result<()> {
    let mut replaced = Vec::new();
    for path in paths {
        if !force && path.symlink_metadata().is_ok() {
            return Err(miette!(
                help = "--force replaces it",
                "{} is already there",
                path.display()
            ));
        }
        replaced.push(OutputFile::new("the command", path, FileKind::by_name(path)));
    }
    Ok(check_outputs(&replaced, Vec::new)?)
}

/// Writes all of the files, or none if that would replace one that differs.
pub fn save_all(files: &[(PathBuf, &[u8])], force: bool) -> miette::Result<()> {
    let mut changed = IndexMap::new();
    for (path, contents) in files {
        if changed.insert(path, contents).is_some_and(|other| other != contents) {
            return Err(miette!("two different files would be written to {}", path.display()));
        }
    }
    changed.retain(|path, contents| !std::fs::read(path).is_ok_and(|old| old == **contents));
    refuse_existing(changed.keys().copied(), force)?;
    for (path, contents) in changed {
        save(path, contents)?;
    }
    Ok(())
}
