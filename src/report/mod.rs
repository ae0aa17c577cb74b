//! The record of a run, and its forms: terminal, JSON, JUnit, HTML, baselines and reproducers.

mod baseline;
mod bench;
mod details;
mod faults;
mod html;
mod human;
mod junit;
mod kind;
mod merge;
mod plots;
mod rule;

pub use baseline::{Baseline, Change, Comparison};
pub use bench::timing_line;
pub use details::printable;
pub use human::Human;
pub use kind::Kind;
pub use merge::merge;
pub use rule::Rule;

use crate::device::{DeviceInfo, DeviceKind};
use crate::plan::Shard;
use crate::run::{BUILT_ONLY, Outcome, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::Path;

/// The version of the JSON report.
pub const VERSION: u32 = 1;

/// What `ocl-spec run --format json` prints.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub version: u32,
    pub devices: Vec<Device>,
    pub seed: u64,
    pub count: u64,
    pub exhaustive: bool,
    /// Equal for runs of the same specs, cases and settings.
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// Cases that have no verdict because the run was stopped.
    pub not_run: usize,
    pub interrupted: bool,
    /// By the clock on the wall.
    pub seconds: f64,
    pub cases: Vec<CaseReport>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Device {
    /// As in `ocl-spec devices`.
    pub index: usize,
    pub name: String,
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    pub kind: DeviceKind,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CaseReport {
    pub id: String,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// A position in the report's `devices`.
    pub device: usize,
    /// The place of the case among all that were selected, in every shard.
    pub order: usize,
    /// `file-stem/test`.
    pub test: String,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub scalar: Option<String>,
    pub width: u8,
    /// Whether other shards have the rest of the case's elements, or the run stopped before them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// For a failure, the rule that its test is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// For a failure, the command that runs this case alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    Junit,
}

impl From<&DeviceInfo> for Device {
    fn from(info: &DeviceInfo) -> Device {
        let DeviceInfo { index, name, platform, driver, kind, .. } = info.clone();
        Device { index, name, platform, driver, kind }
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({}, driver {})", self.name, self.platform, self.driver)
    }
}

impl CaseReport {
    /// Whether it fails the run: with a baseline, only if it has changed.
    pub fn is_red(&self) -> bool {
        self.baseline.as_ref().map_or(self.outcome.status.is_failure(), |comparison| {
            comparison.change != Change::Known
        })
    }

    /// Whether `--build-only` built it and launched nothing.
    pub fn was_only_built(&self) -> bool {
        self.outcome.message.as_deref() == Some(BUILT_ONLY)
    }

    /// Its status, or how that compares with the baseline.
    pub fn label(&self) -> &'static str {
        match &self.baseline {
            _ if self.was_only_built() && !self.is_red() => "built",
            Some(Comparison { change: Change::Known, .. }) if self.outcome.status.is_failure() => {
                "known"
            }
            _ => self.outcome.status.name(),
        }
    }
}

impl Report {
    pub fn read(path: &Path) -> io::Result<Report> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = std::fs::read_to_string(path)?;
        let text = text.trim_start_matches('\u{feff}');
        match serde_json::from_str(text)? {
            Versioned { version: VERSION } => {}
            Versioned { version } => {
                return Err(io::Error::other(format!(
                    "it is a report of version {version}, and this ocl-spec reads {VERSION}"
                )));
            }
        }
        let report: Report = serde_json::from_str(text)?;
        if report.cases.iter().any(|case| case.device >= report.devices.len()) {
            return Err(io::Error::other("a case names a device that the report does not have"));
        }
        Ok(report)
    }

    pub fn schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Report>()
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    /// That of `ocl-spec run`: 0 only if something ran and nothing failed.
    pub fn exit_code(&self) -> u8 {
        match &self.cases {
            _ if self.interrupted => 130,
            cases if cases.iter().any(CaseReport::is_red) => 1,
            cases
                if cases
                    .iter()
                    .all(|case| case.outcome.status == Status::Skip && case.label() != "built") =>
            {
                2
            }
            _ => 0,
        }
    }
}

/// Replaces a file in one step, so that a reader never sees half of it.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or(path.into());
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return std::fs::write(&path, contents);
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(contents)?;
    existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
