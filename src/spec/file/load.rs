//! Reads spec files, and the files that they name.

use super::builtin;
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
    #[diagnostic(help(
        "give a .toml file, a folder that has some, a glob, or `builtin:*` for the shipped specs"
    ))]
    NoSpec(String),
    #[error("no .{} file at `{pattern}`", extensions.join(" or ."))]
    NoFile { pattern: String, extensions: Vec<String> },
    #[error("{} is a link to {}, which is not there", path.display(), target.display())]
    DanglingLink { path: PathBuf, target: PathBuf },
    #[error("the path {} is not UTF-8", .0.display())]
    #[diagnostic(help("case ids and reports are text, so rename it"))]
    NotUnicode(PathBuf),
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
    /// Whether each `expect_file` is to be written, not read.
    pub recording: bool,
    #[serde(skip)]
    line_starts: OnceLock<Vec<usize>>,
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if let Some(name) = builtin::name(path) {
        return builtin::contents(name).map(Vec::from).ok_or(io::ErrorKind::NotFound.into());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let message = format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::other(message));
    }
    Ok(bytes)
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

pub fn is_file(path: &Path) -> bool {
    builtin::name(path).map_or(path.is_file(), |name| builtin::contents(name).is_some())
}

/// Code, which may have comments in any encoding that ASCII is a part of.
pub fn read_text(path: &Path) -> io::Result<String> {
    match read_bytes(path)? {
        bytes if bytes.contains(&0) => Err(io::Error::other("it is not UTF-8 text")),
        bytes => Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()),
    }
}

impl Source {
    pub fn for_recording(self) -> Source {
        Source { recording: true, ..self }
    }

    pub fn read(path: &Path) -> Result<Source, LoadError> {
        let text = read_bytes(path).and_then(|bytes| {
            String::from_utf8(bytes).map_err(|_| io::Error::other("TOML must be saved as UTF-8"))
        });
        let text = text.map_err(|cause| LoadError::Unreadable { path: path.into(), cause })?;
        Ok(Source::new(path, text))
    }

    pub fn new(path: &Path, text: String) -> Source {
        let own = builtin::name(path).map_or(path, Path::new);
        let root = if builtin::name(path).is_some() { builtin::PREFIX } else { "" };
        Source {
            name: path.display().to_string(),
            stem: own.file_stem().unwrap_or_default().to_string_lossy().into(),
            folder: Path::new(root).join(own.parent().unwrap_or(own)),
            recording: false,
            text,
            line_starts: OnceLock::new(),
        }
    }

    fn line_starts(&self) -> &[usize] {
        let after_breaks = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect())
    }

    /// The line of a byte, from 1.
    pub fn line_number(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// Where the line of a byte starts.
    pub fn line_start(&self, offset: usize) -> usize {
        self.line_starts()[self.line_number(offset) - 1]
    }

    /// The line and column, from 1, of a byte.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[self.line_start(offset)..self.text.floor_char_boundary(offset)];
        (self.line_number(offset), 1 + before.chars().count())
    }
}
