//! Finds spec files and reads them.

use serde::{Deserialize, Serialize};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The most that a spec, or a file of device code, may hold.
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum LoadError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("no spec file at `{0}`")]
    #[diagnostic(help("give a .toml file, a folder that has some, or a glob"))]
    NothingFound(String),
}

/// The text of a spec file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    /// What reports call the file.
    pub name: String,
    /// The first part of its case ids.
    pub stem: String,
    /// What the paths in it are relative to.
    pub folder: PathBuf,
    pub text: String,
    #[serde(skip)]
    line_starts: OnceLock<Vec<usize>>,
}

pub(super) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    Ok(bytes)
}

impl Source {
    pub fn read(path: &Path) -> Result<Source, LoadError> {
        let text = read_bytes(path).and_then(|bytes| {
            String::from_utf8(bytes).map_err(|_| io::Error::other("TOML must be saved as UTF-8"))
        });
        let text = text.map_err(|cause| LoadError::Unreadable { path: path.into(), cause })?;
        Ok(Source::new(path, text))
    }

    pub fn new(path: &Path, text: String) -> Source {
        Source {
            name: path.display().to_string(),
            stem: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            folder: path.parent().unwrap_or(path).into(),
            text,
            line_starts: OnceLock::new(),
        }
    }

    /// The line of a byte, from 1, and where that line starts.
    pub fn line(&self, offset: usize) -> (usize, usize) {
        let after_breaks = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts =
            self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect());
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1])
    }

    /// The line and column, from 1, of a byte.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let (line, start) = self.line(offset);
        (line, 1 + self.text[start..self.text.floor_char_boundary(offset)].chars().count())
    }
}

fn matches(pattern: &str) -> Vec<PathBuf> {
    let visible = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    glob::glob_with(pattern, visible).into_iter().flatten().flatten().collect()
}

fn files_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.into()];
    }
    let mut files =
        matches(&format!("{}/**/*.toml", glob::Pattern::escape(&path.to_string_lossy())));
    files.retain(|file| file.is_file());
    files
}

/// The files that paths, folders and globs name, each once.
pub fn expand_paths(patterns: &[PathBuf]) -> Result<Vec<PathBuf>, LoadError> {
    let mut files = indexmap::IndexMap::new();
    for pattern in patterns {
        let found = if pattern.exists() {
            files_at(pattern)
        } else {
            let all =
                matches(&pattern.to_string_lossy()).into_iter().flat_map(|path| files_at(&path));
            all.filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
                .collect()
        };
        if found.is_empty() {
            return Err(LoadError::NothingFound(pattern.display().to_string()));
        }
        for file in found {
            files.entry(file.canonicalize().unwrap_or(file.clone())).or_insert(file);
        }
    }
    Ok(files.into_values().collect())
}
