//! A file of the outcomes so far, from which an interrupted run resumes.

use super::process::RunError;
use crate::plan::Part;
use crate::run::outcome::Outcome;
use crate::spec::Case;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub device: usize,
    pub case: Case,
    pub round: u32,
    pub part: Part,
}

pub struct Journal {
    path: PathBuf,
    file: std::fs::File,
    pub(crate) earlier: HashMap<Key, Outcome>,
}

impl Journal {
    /// Opens or starts a journal. `fingerprint` stands for everything that the outcomes depend on.
    pub fn open(path: &Path, fingerprint: &str) -> Result<Journal, RunError> {
        let open = || {
            let mut file =
                std::fs::File::options().read(true).append(true).create(true).open(path)?;
            file.try_lock().map_err(|_| std::io::Error::other("another run is using it"))?;
            let (header, mut bytes) = (format!("ocl-spec journal {fingerprint}\n"), Vec::new());
            if file.read_to_end(&mut bytes)? == 0 {
                file.write_all(header.as_bytes())?;
                bytes = header.clone().into();
            }
            let foreign = "it is from other specs, options or devices, or a file that the specs read has changed; remove it to start again";
            let entries =
                bytes.strip_prefix(header.as_bytes()).ok_or(std::io::Error::other(foreign))?;
            // The last line may be cut short; its part then runs again.
            file.write_all(b"\n")?;
            let earlier = entries
                .split(|&byte| byte == b'\n')
                .filter_map(|line| serde_json::from_slice(line).ok())
                .collect();
            Ok(Journal { path: path.into(), file, earlier })
        };
        open().map_err(|cause| failed(path, cause))
    }

    pub(crate) fn add(&mut self, key: Key, outcome: &Outcome) -> Result<(), RunError> {
        crate::run::protocol::send(&(key, outcome), &mut self.file)
            .map_err(|cause| failed(&self.path, cause))
    }

    /// Once the run is whole: the same command must then test afresh, not repeat old verdicts.
    pub fn remove(self) -> Result<(), RunError> {
        drop(self.file);
        std::fs::remove_file(&self.path).map_err(|cause| failed(&self.path, cause))
    }
}

fn failed(path: &Path, cause: std::io::Error) -> RunError {
    RunError::Journal { path: path.display().to_string(), why: cause.to_string() }
}
