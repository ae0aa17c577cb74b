//! Why a session gives no report, or cannot save one.

use super::overwrite::Refusal;
use crate::device::DeviceInfo;
use crate::run::RunError;
use crate::spec::{Diagnostic, LoadError};
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum SessionError {
    #[error("the configuration's `{field}` must be {expected}")]
    InvalidConfig { field: &'static str, expected: String },
    #[error("the path of --dump is not UTF-8")]
    DumpNotUnicode,
    #[error(
        "a baseline is for one driver of each language, so it cannot be used with several devices"
    )]
    BaselineForSeveralDevices,
    #[error(transparent)]
    #[diagnostic(transparent)]
    Load(#[from] LoadError),
    /// What lint found.
    #[error("{} in the specs", problem_count(.0))]
    Problems(Vec<Diagnostic>),
    /// The first problem of a case that cannot be bound for a device.
    #[error("{0}")]
    Unbound(String),
    #[error("no case matches the selection, so nothing ran")]
    NoCaseMatches {
        #[help]
        help: String,
    },
    #[error("no device matches `{selector}`")]
    #[diagnostic(help("the devices are:\n{}", device_lines(devices)))]
    NoDeviceMatches { selector: String, devices: Vec<DeviceInfo> },
    #[error("--sanitize needs Oclgrind, which was not found")]
    #[diagnostic(help(
        "install it with `apt install oclgrind`, `dnf install oclgrind` or \
         `conda install -c conda-forge oclgrind`. If it is installed, put its `oclgrind` program \
         on the PATH, or set OCL_SPEC_OCLGRIND to the path of liboclgrind-rt.so."
    ))]
    NoOclgrind,
    #[error(transparent)]
    #[diagnostic(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    #[diagnostic(transparent)]
    WouldReplace(#[from] Refusal),
    #[error("cannot write {}: it is a folder, or is inside a file", .0.display())]
    NotAFile(PathBuf),
    #[error("cannot write {}", path.display())]
    CannotWrite { path: PathBuf, source: io::Error },
    #[error("cannot use the baseline {}: {why}", path.display())]
    UnusableBaseline { path: PathBuf, why: String },
}

/// Such as `1 problem` or `12 problems`.
pub fn problem_count(problems: &[Diagnostic]) -> String {
    format!("{} problem{}", problems.len(), if problems.len() == 1 { "" } else { "s" })
}

/// A device as the user chooses among them.
pub fn device_line(device: &DeviceInfo) -> String {
    let DeviceInfo { index, name, platform, version, driver, .. } = device;
    format!("{index}: {name} ({platform}, {version}, driver {driver})")
}

fn device_lines(devices: &[DeviceInfo]) -> String {
    devices.iter().map(device_line).collect::<Vec<_>>().join("\n")
}
