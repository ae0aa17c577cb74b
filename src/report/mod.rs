//! The record of a run, and its forms: terminal, JSON, JUnit, HTML and baselines.

mod baseline;
mod bench;
mod details;
#[cfg(test)]
mod examples;
mod file;
mod groups;
mod html;
mod human;
mod junit;
mod kind;
mod label;
mod merge;
mod ranking;
mod rule;
mod text;

pub use baseline::{Baseline, Change, Comparison};
pub use bench::timing_line;
pub use file::replace_file;
pub use human::Human;
pub use kind::Kind;
pub use merge::merge;
pub use ranking::Ranking;
pub use rule::Rule;
pub use text::printable;

use crate::device::{DeviceInfo, DeviceKind};
use crate::plan::Shard;
use crate::run::{Outcome, Status};
use label::Label;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of the JSON report.
pub const VERSION: u32 = 1;

/// What `ocl-spec run --format json` prints.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub version: u32,
    pub devices: Vec<DeviceReport>,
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
#[schemars(rename = "Device")]
pub struct DeviceReport {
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
    /// In a report of `bench`, for a case of a test with `tune`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Ranking>,
}

impl From<&DeviceInfo> for DeviceReport {
    fn from(info: &DeviceInfo) -> DeviceReport {
        let DeviceInfo { index, name, platform, driver, kind, .. } = info.clone();
        DeviceReport { index, name, platform, driver, kind }
    }
}

impl std::fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({}, driver {})", self.name, self.platform, self.driver)
    }
}

impl CaseReport {
    /// Whether it fails the run: with a baseline, only if it has changed.
    pub fn is_red(&self) -> bool {
        match self.change() {
            Some(change) => change != Change::Known,
            None => self.outcome.status.is_failure(),
        }
    }

    /// How it differs from the baseline, if there is one and either has something to say.
    fn change(&self) -> Option<Change> {
        self.baseline.as_ref().map(|comparison| comparison.change)
    }

    /// The stem of its spec's file. A report stores that only as the first part of the id.
    fn spec_name(&self) -> &str {
        spec_name_in(&self.id)
    }

    /// Whether `--build-only` built it and launched nothing.
    pub fn was_only_built(&self) -> bool {
        self.outcome.built_only
    }
}

fn spec_name_in(id: &str) -> &str {
    id.split_once('/').map_or(id, |(spec, _)| spec)
}

impl Report {
    pub fn schema() -> schemars::Schema {
        schemars::generate::SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Report>()
    }

    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys of a report are strings") + "\n"
    }

    /// That of `ocl-spec run`: 0 only if something ran and nothing failed.
    pub fn exit_code(&self) -> u8 {
        let was_skipped = |case: &CaseReport| case.typed_label() == Label::Status(Status::Skip);
        if self.interrupted {
            130
        } else if self.cases.iter().any(CaseReport::is_red) {
            1
        } else if self.cases.iter().all(was_skipped) {
            2
        } else {
            0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::examples::{case, report_of};
    use super::*;

    #[test]
    fn a_run_is_green_only_if_something_ran_and_nothing_failed() {
        let exit_code = |statuses: &[Status]| {
            report_of(statuses.iter().map(|&status| case("t/a", status))).exit_code()
        };
        assert_eq!(exit_code(&[Status::Pass, Status::Skip]), 0);
        assert_eq!(exit_code(&[Status::Pass, Status::Timeout]), 1);
        assert_eq!(exit_code(&[Status::Skip]), 2);
        assert_eq!(exit_code(&[]), 2);
    }
}
