//! A file of the outcomes so far, from which an interrupted run resumes.
//!
//! Its first line says which run it is of, and each further line is a key and an outcome, as JSON.

use super::error::{JournalError, RunError};
use crate::plan::Part;
use crate::run::outcome::Outcome;
use crate::run::protocol;
use crate::spec::Case;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// What an outcome in the journal is of.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct JournalKey {
    pub device: usize,
    pub case: Case,
    pub round: u32,
    pub part: Part,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    earlier: HashMap<JournalKey, Outcome>,
}

impl Journal {
    /// Opens or starts a journal. `identity` stands for everything that the outcomes depend on.
    pub fn open(path: &Path, identity: &str) -> Result<Journal, RunError> {
        Journal::read(path, identity).map_err(|why| failed(path, why))
    }

    fn read(path: &Path, identity: &str) -> Result<Journal, JournalError> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        file.try_lock().map_err(|_| JournalError::InUse)?;
        let header = format!("ocl-spec journal {identity}\n");
        let mut bytes = Vec::new();
        if file.read_to_end(&mut bytes)? == 0 {
            file.write_all(header.as_bytes())?;
            bytes = header.clone().into();
        }
        let entries = bytes.strip_prefix(header.as_bytes()).ok_or(JournalError::OfAnotherRun)?;
        // The last line may have been cut short. This ends it, and its part runs again.
        file.write_all(b"\n")?;
        let lines = entries.split(|&byte| byte == b'\n');
        let earlier = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        Ok(Journal { path: path.into(), file, earlier })
    }

    /// The outcome that the interrupted run had for `key`.
    pub(super) fn take_earlier(&mut self, key: JournalKey) -> Option<Outcome> {
        self.earlier.remove(&key)
    }

    pub(super) fn add(&mut self, key: JournalKey, outcome: &Outcome) -> Result<(), RunError> {
        protocol::send(&(key, outcome), &mut self.file).map_err(|why| failed(&self.path, why))
    }

    /// Deletes the journal of a whole run, so that the same command tests afresh.
    pub fn remove(self) -> Result<(), RunError> {
        drop(self.file);
        std::fs::remove_file(&self.path).map_err(|why| failed(&self.path, why))
    }
}

fn failed(path: &Path, why: impl Into<JournalError>) -> RunError {
    RunError::Journal { path: path.into(), why: why.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(point: usize) -> JournalKey {
        let case = Case { spec: 0, test: 0, point };
        JournalKey { device: 0, case, round: 0, part: Part::WHOLE }
    }

    #[test]
    fn whole_lines_are_read_back_by_the_same_run_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut journal = Journal::open(&path, "a").unwrap();
        journal.add(key(0), &Outcome::as_expected()).unwrap();
        journal.file.write_all(b"[{\"device\":0,").unwrap();
        assert!(matches!(Journal::read(&path, "a"), Err(JournalError::InUse)));
        journal.file.unlock().unwrap();

        let mut resumed = Journal::open(&path, "a").unwrap();
        assert_eq!(resumed.take_earlier(key(0)), Some(Outcome::as_expected()));
        assert_eq!(resumed.take_earlier(key(1)), None);
        resumed.file.unlock().unwrap();
        assert!(matches!(Journal::read(&path, "b"), Err(JournalError::OfAnotherRun)));
    }
}
