//! Reads a stored report, and replaces the files that a run writes.

use super::{Report, VERSION};
use serde::Deserialize;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// What every version of the report has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Report {
    /// Reads what [`Report::json`] wrote.
    pub fn read(path: &Path) -> io::Result<Report> {
        let text = fs::read_to_string(path)?;
        let text = text.trim_start_matches('\u{feff}');
        let Versioned { version } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(io::Error::other(format!(
                "it is a report of version {version}, and this ocl-spec reads {VERSION}"
            )));
        }
        let report: Report = serde_json::from_str(text)?;
        if report.cases.iter().any(|case| case.device >= report.devices.len()) {
            return Err(io::Error::other("a case names a device that the report does not have"));
        }
        Ok(report)
    }
}

/// Replaces a file in one step, so that a reader never sees half of it.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A link stays a link: it is its target that is replaced.
    let path = path.canonicalize().unwrap_or(path.into());
    let existing = path.metadata().ok();
    // A pipe or a device, such as /dev/null, must not be replaced by a file.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(&path, contents);
    }
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(contents)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
