//! The messages between the parent and a worker: JSON, one a line.

use super::outcome::Outcome;
use super::replay::Replay;
use crate::device::{DeviceInfo, DeviceKind, KernelInfo};
use crate::input::Amount;
use crate::plan::{Job, LONG_CASE, OptimizeFor};
use crate::spec::{Case, Source};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Verify,
    /// Verify, then time.
    Bench,
    /// Verify, and send what it takes to do the same without ocl-spec.
    Replay,
    /// Build, and launch nothing.
    BuildOnly,
    /// Verify, and send the signatures of the kernels.
    Describe,
}

/// What decides how a case runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub mode: Mode,
    pub seed: u64,
    /// Scalar elements for each case of an expression test.
    pub count: u64,
    pub exhaustive: bool,
    pub build_options: String,
    /// A work-group size that cannot be had is a failure.
    pub strict: bool,
    /// Host threads that run each case at once.
    pub threads: usize,
    /// Whether to collect plots and pictures.
    pub plots: bool,
    pub dump: Option<PathBuf>,
    /// Where reference kernels run, whatever their specs say.
    pub reference_device: Option<String>,
    /// How long a reference command may take.
    pub timeout: std::time::Duration,
}

impl Settings {
    pub const DEFAULT_COUNT: u64 = 131_072;
    pub const DEFAULT_SEED: u64 = 1;

    /// Whether generated code should be quick to build or quick to run. A long run gains from
    /// quick kernels only on a CPU: other devices wait for transfers anyway.
    pub fn optimize_for(&self, device: Option<DeviceKind>) -> OptimizeFor {
        let is_long = self.exhaustive || self.count > LONG_CASE;
        if self.mode == Mode::Bench || (is_long && device == Some(DeviceKind::Cpu)) {
            OptimizeFor::RunTime
        } else {
            OptimizeFor::BuildTime
        }
    }

    /// How many inputs an expression test gets, if each row of them has `lanes` elements.
    pub fn amount(&self, lanes: usize) -> Amount {
        if self.exhaustive {
            Amount::Exhaustive { lanes: lanes as u64 }
        } else {
            Amount::Rows(self.count.div_ceil(lanes as u64))
        }
    }
}

/// One job for a worker, which answers with any number of replies and then [`Reply::Done`].
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// A position in the [`FoundDevices`].
    pub device: usize,
    pub settings: Settings,
    /// The specs of the job that this worker has not had yet, by their position in the suite.
    pub sources: BTreeMap<usize, Source>,
    pub job: Job,
    pub threads: ThreadCounts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ThreadCounts {
    /// The threads that share the chunks of an expression test, each with its own queue.
    pub streaming: usize,
    /// The threads for the rest of the host's work, such as judging a kernel test.
    pub host: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Build,
    /// Getting the expected values from a test's `reference`.
    Reference,
    Run,
}

/// What a worker is about to ask of the driver. These cases are suspected if nothing more is heard.
#[derive(Serialize, Deserialize)]
pub struct Activity {
    pub phase: Phase,
    pub cases: Vec<Case>,
}

#[derive(Serialize, Deserialize)]
pub struct FoundDevices {
    /// Those that can only compile come last.
    pub devices: Vec<DeviceInfo>,
    /// What went wrong with drivers that gave no device.
    pub troubles: Vec<String>,
}

/// A kernel's name as its source has it, and its signature.
pub type NamedKernel = (String, KernelInfo);

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// A worker's first message, which no request asks for.
    Devices(FoundDevices),
    Busy(Activity),
    /// So many more elements are done.
    Progress(u64),
    /// The reference of a kernel test is slow, and has judged so many of an output's elements.
    Judging {
        case: Case,
        done: usize,
        of: usize,
    },
    Outcome(Case, Box<Outcome>),
    /// Sent only in [`Mode::Replay`].
    Replay(Box<Replay>),
    /// Sent only in [`Mode::Describe`].
    Kernels(Vec<NamedKernel>),
    /// The program that these cases share did not build, so they need smaller ones.
    Split(Vec<Case>),
    /// A call into the driver failed. The device may be lost, so the worker stops.
    Fault(String),
    /// The device is lost, and no case is to blame: the rest of the job needs another worker.
    Retired,
    Done,
}

/// Writes a message as one line, in one call, so that a reader never sees two of them mixed.
pub fn send(message: &impl Serialize, pipe: &mut impl Write) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)
}

/// The messages on a pipe, up to its end or to the first line that is not one.
pub fn receive<T: DeserializeOwned>(pipe: impl BufRead) -> impl Iterator<Item = T> {
    pipe.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}
