//! The files that a report is saved to, and the baseline that it is compared with.

use super::error::SessionError;
use super::overwrite::{FileKind, OutputFile};
use crate::report::{Baseline, Report, replace_file};
use crate::spec::Suite;
use std::path::{Path, PathBuf};

/// The files to write a report to. None of them may be a spec, or a file that a spec reads.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ReportFiles {
    /// The report as JSON.
    pub json: Option<PathBuf>,
    /// The report as JUnit XML.
    pub junit: Option<PathBuf>,
    /// The report as one HTML page, with plots.
    pub html: Option<PathBuf>,
    /// A baseline to write from the run, or to update. Its reasons are kept.
    pub save_baseline: Option<PathBuf>,
}

impl ReportFiles {
    pub(crate) fn outputs(&self) -> Vec<OutputFile> {
        let mut outputs = Vec::new();
        for (option, path, kind) in [
            ("--json", &self.json, None),
            ("--junit", &self.junit, None),
            ("--html", &self.html, None),
            ("--save-baseline", &self.save_baseline, Some(FileKind::Baseline)),
        ] {
            if let Some(path) = path {
                outputs.push(OutputFile::new(option, path, kind));
            }
        }
        outputs
    }

    /// Fails now, and not after a long run, if one of the files cannot be written.
    pub(crate) fn check_usable(&self) -> Result<(), SessionError> {
        if let Some(path) = &self.save_baseline {
            baseline_to_update(path)?;
        }
        for OutputFile { path, .. } in self.outputs() {
            if path.is_dir() || path.ancestors().skip(1).any(Path::is_file) {
                return Err(SessionError::NotAFile(path));
            }
        }
        Ok(())
    }

    /// Writes each file, even if an earlier one fails. `suite` is what the report is of, where that
    /// is at hand: it lets a baseline drop the entries of cases that no longer exist.
    pub(crate) fn save(&self, report: &Report, suite: Option<&Suite>) -> Result<(), SessionError> {
        let save_as = |path: &Option<PathBuf>, form: fn(&Report) -> String| match path {
            Some(path) => save(path, form(report)),
            None => Ok(()),
        };
        let json = save_as(&self.json, Report::json);
        let junit = save_as(&self.junit, Report::junit);
        let html = save_as(&self.html, Report::html);
        if let Some(path) = &self.save_baseline {
            let all_ids = suite.map(Suite::ids).unwrap_or_default();
            save(path, baseline_to_update(path)?.updated(report, &all_ids))?;
        }
        json.and(junit).and(html)
    }
}

/// Writes a file in one step, and makes its folder if need be.
pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), SessionError> {
    replace_file(path, contents.as_ref())
        .map_err(|source| SessionError::CannotWrite { path: path.into(), source })
}

pub fn read_baseline(path: &Path) -> Result<Baseline, SessionError> {
    let unusable = |why: &dyn std::fmt::Display| SessionError::UnusableBaseline {
        path: path.into(),
        why: why.to_string(),
    };
    let text = std::fs::read_to_string(path).map_err(|error| unusable(&error))?;
    Baseline::parse(&text).map_err(|error| unusable(&error))
}

fn baseline_to_update(path: &Path) -> Result<Baseline, SessionError> {
    if path.exists() { read_baseline(path) } else { Ok(Baseline::empty()) }
}
