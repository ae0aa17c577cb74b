//! The messages between the parent and a worker: JSON, one a line.

use super::artifacts::replay::Replay;
use super::outcome::Outcome;
use crate::device::{DeviceInfo, KernelInfo};
use crate::input::Amount;
use crate::plan::{Aim, Job, LONG_CASE};
use crate::spec::{Case, Source};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    #[default]
    Verify,
    /// Verify, then time.
    Bench,
    /// Verify, and send what it takes to do the same without ocl-spec.
    Replay,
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
    pub racers: usize,
    /// Whether to collect plots and pictures.
    pub plots: bool,
    pub dump: Option<PathBuf>,
}

impl Settings {
    pub const DEFAULT_COUNT: u64 = 131_072;
    pub const DEFAULT_SEED: u64 = 1;

    /// Other devices than a CPU wait for transfers, however quick their kernels are.
    pub fn aim(&self, on_cpu: bool) -> Aim {
        let long = on_cpu && (self.exhaustive || self.count > LONG_CASE);
        if long || self.mode == Mode::Bench { Aim::QuickRun } else { Aim::QuickBuild }
    }

    /// For rows of `lanes` elements.
    pub fn amount(&self, lanes: usize) -> Amount {
        if self.exhaustive {
            Amount::Exhaustive { lanes: lanes as u64 }
        } else {
            Amount::Rows(self.count.div_ceil(lanes as u64))
        }
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            mode: Mode::Verify,
            seed: Self::DEFAULT_SEED,
            count: Self::DEFAULT_COUNT,
            exhaustive: false,
            build_options: String::new(),
            strict: false,
            racers: 1,
            plots: false,
            dump: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub device: usize,
    pub settings: Settings,
    /// The specs of the job that this worker has not had yet, by position.
    pub sources: Vec<(usize, Source)>,
    pub job: Job,
    /// Threads for streaming, and for the rest of the host's work.
    pub threads: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Build,
    Run,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The first message: the devices, and the troubles of drivers that gave none.
    Devices(Vec<DeviceInfo>, Vec<String>),
    /// The cases to suspect if nothing more is heard.
    Busy(Phase, Vec<Case>),
    /// So many more elements are done.
    Progress(u64),
    /// The reference of a kernel test is slow, and has judged so many of an output's elements.
    Judging {
        case: Case,
        done: usize,
        of: usize,
    },
    Outcome(Case, Box<Outcome>),
    Replay(Box<Replay>),
    Kernels(Vec<(String, KernelInfo)>),
    /// Their merged program did not build, so they need smaller ones.
    Split(Vec<Case>),
    /// The device may be lost, so the worker stops.
    Fault(String),
    /// The device is lost, and no case is to blame: the rest of the job needs another worker.
    Retired,
    Done,
}

pub fn send(message: &impl Serialize, pipe: &mut impl Write) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    pipe.write_all(&line)
}
