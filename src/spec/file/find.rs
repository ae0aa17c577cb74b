//! Finds the files that paths, folders and globs name.

use super::builtin;
use super::load::{LoadError, has_extension};
use indexmap::IndexMap;
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

type FoundPaths = Result<Vec<PathBuf>, LoadError>;

/// What is in a folder, in the order of the names. The empty path is the current folder.
fn entries(folder: &Path) -> FoundPaths {
    let unreadable = |cause| LoadError::Unreadable { path: folder.into(), cause };
    let mut paths = Vec::new();
    for entry in Path::new(".").join(folder).read_dir().map_err(unreadable)? {
        paths.push(folder.join(entry.map_err(unreadable)?.file_name()));
    }
    paths.sort();
    Ok(paths)
}

fn is_folder(path: &Path) -> bool {
    Path::new(".").join(path).is_dir()
}

/// All that is in a folder at any depth, except what is hidden. A folder that links lead to in
/// several ways is entered only once, so loops end.
fn descendants(folder: &Path) -> FoundPaths {
    let mut entered = HashSet::new();
    let mut found = Vec::new();
    let mut pending = vec![folder.to_path_buf()];
    while let Some(path) = pending.pop() {
        if is_folder(&path) {
            if !entered.insert(Path::new(".").join(&path).canonicalize().ok()) {
                continue;
            }
            for inner in entries(&path)?.into_iter().rev() {
                if !inner.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".") {
                    pending.push(inner);
                }
            }
        }
        found.push(path);
    }
    Ok(found)
}

/// What one part of a glob, such as `*.toml` or `**`, matches in a folder.
fn matches_in(folder: &Path, part: Component) -> FoundPaths {
    let text = part.as_os_str().to_string_lossy();
    if text == "**" {
        let mut folders = descendants(folder)?;
        folders.retain(|path| is_folder(path));
        return Ok(folders);
    }
    let literal = folder.join(part);
    if literal.symlink_metadata().is_ok() && !text.contains(['*', '?', '[']) {
        return Ok(vec![literal]);
    }
    let Ok(pattern) = glob::Pattern::new(&text) else { return Ok(Vec::new()) };
    let visible =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = entries(folder)?;
    paths.retain(|path| {
        pattern.matches_with(&path.file_name().unwrap_or_default().to_string_lossy(), visible)
    });
    Ok(paths)
}

/// The glob crate's own walk would follow loops of links, and panic at a name that is not UTF-8.
fn matches(pattern: &Path) -> FoundPaths {
    let mut paths = vec![PathBuf::new()];
    for part in pattern.components() {
        let mut longer = Vec::new();
        for folder in paths.iter().filter(|path| is_folder(path)) {
            longer.extend(matches_in(folder, part)?);
        }
        paths = longer;
    }
    Ok(paths)
}

/// Only a file that is named itself may have any extension.
fn files_at(pattern: &Path, extensions: &[&str]) -> FoundPaths {
    if pattern.as_os_str().is_empty() {
        return Ok(Vec::new());
    }
    let is_there = pattern.symlink_metadata().is_ok();
    if is_there && !pattern.is_dir() {
        return Ok(vec![pattern.into()]);
    }
    let pattern = pattern.strip_prefix(".").unwrap_or(pattern);
    let named = if is_there { vec![pattern.into()] } else { matches(pattern)? };
    let mut files = Vec::new();
    for path in named {
        files.extend(descendants(&path)?);
    }
    // A link that leads nowhere stays, to be reported.
    files.retain(|path| {
        let is_wanted = extensions.iter().any(|extension| has_extension(path, extension));
        is_wanted && (path.is_file() || !path.exists())
    });
    Ok(files)
}

fn check_usable(file: &Path) -> Result<(), LoadError> {
    if file.to_str().is_none() {
        return Err(LoadError::NotUnicode(file.into()));
    }
    match file.read_link() {
        Ok(target) if !file.exists() => Err(LoadError::DanglingLink { path: file.into(), target }),
        _ => Ok(()),
    }
}

/// All that `find` gives for the patterns, with each file once. `none` is the error for a pattern
/// that gives nothing.
fn each_once(
    patterns: &[PathBuf],
    find: impl Fn(&Path) -> FoundPaths,
    none: impl Fn(String) -> LoadError,
) -> FoundPaths {
    let mut files = IndexMap::new();
    for pattern in patterns {
        let found = find(pattern)?;
        if found.is_empty() {
            return Err(none(pattern.display().to_string()));
        }
        for file in found {
            check_usable(&file)?;
            files.entry(file.canonicalize().unwrap_or(file.clone())).or_insert(file);
        }
    }
    Ok(files.into_values().collect())
}

/// The files with one of these extensions that paths, folders and globs name.
pub fn files_with(patterns: &[PathBuf], extensions: &[&str]) -> FoundPaths {
    let none = |pattern| LoadError::NoFile {
        pattern,
        extensions: extensions.iter().map(|&extension| extension.into()).collect(),
    };
    each_once(patterns, |pattern| files_at(pattern, extensions), none)
}

/// The same for specs, which may be built in.
pub fn expand_paths(patterns: &[PathBuf]) -> FoundPaths {
    let find = |pattern: &Path| match builtin::name(pattern) {
        Some(name) => Ok(builtin::matching(name)),
        None => files_at(pattern, &["toml"]),
    };
    each_once(patterns, find, LoadError::NoSpec)
}
