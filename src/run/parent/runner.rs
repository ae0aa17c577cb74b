//! Sizes a run: how much work each case is, which jobs that makes, and how many workers they need.

use super::error::RunError;
use super::journal::Journal;
use super::pool::WorkerPool;
use super::scheduler::{Emit, Schedule, Scheduler};
use crate::device::{DeviceInfo, DeviceKind};
use crate::input::{ExpressionInputs, hash, seed_for};
use crate::plan::{self, Job, Shard, SizedCase, Workload};
use crate::run::protocol::{Mode, Settings, ThreadCounts};
use crate::spec::model::{Bound, Form};
use crate::spec::{Case, Suite, Target};
use indexmap::IndexSet;
use rayon::prelude::*;
use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

/// Each process needs a context of its own, which on a GPU is slow to make and to switch to.
const GPU_WORKERS: usize = 4;

/// What is the same for every device of a run.
pub struct Runner<'a> {
    pub suite: &'a Suite,
    pub settings: &'a Settings,
    /// The processor cores to use.
    pub cores: usize,
    /// How long a worker may make no progress.
    pub timeout: Duration,
    /// How many times each case runs.
    pub repeat: u32,
    /// Whether the workers were started for `--sanitize`.
    pub sanitize: bool,
}

impl Runner<'_> {
    /// The share of `cases` that is this shard's.
    pub fn workloads(&self, cases: &[Case], shard: Option<Shard>) -> Vec<Workload> {
        let nominal = Target::nominal();
        let size = |&case: &Case| SizedCase { case, elements: self.elements(case, &nominal) };
        let sized: Vec<SizedCase> = cases.par_iter().map(size).collect();
        Workload::of_shard(self.suite, &sized, shard)
    }

    /// The elements of a case whose inputs may be cut into parts; 0 for one that runs whole.
    fn elements(&self, case: Case, nominal: &Target) -> u64 {
        if !self.suite.test(case).is_expression() {
            return 0;
        }
        if self.settings.exhaustive
            && let Ok(Bound { form: Form::Expression(test), .. }) =
                self.suite.specs[case.spec].bind(case, nominal)
        {
            let lanes = test.lanes_per_row();
            let inputs = ExpressionInputs::new(&test.oracle, self.settings.amount(lanes), 0);
            return inputs.generator.rows * lanes as u64;
        }
        if self.settings.mode == Mode::Verify { self.settings.count } else { 0 }
    }

    /// A hash of the specs, the files that they read, the cases and the settings.
    pub fn fingerprint(&self, cases: &[Case]) -> u64 {
        let Settings { seed, count, exhaustive, build_options, strict, threads, mode, .. } =
            self.settings;
        let version = env!("CARGO_PKG_VERSION");
        let settings =
            (version, seed, count, exhaustive, build_options, strict, threads, mode, self.repeat);
        let mut key = seed_for(0, format!("{settings:?}").as_bytes());
        if self.sanitize {
            key = seed_for(key, b"sanitize");
        }
        if let Some(selector) = &self.settings.reference_device {
            key = seed_for(key, selector.as_bytes());
        }
        for spec in &self.suite.specs {
            // Shards may run on checkouts with different line endings.
            key = seed_for(key, spec.source.text.replace('\r', "").as_bytes());
        }
        let files: IndexSet<PathBuf> =
            self.suite.files(cases, build_options).into_iter().flatten().collect();
        for path in files {
            if let Ok(contents) = std::fs::read(path) {
                key = seed_for(key, &contents);
            }
        }
        for case in cases {
            for position in [case.spec, case.test, case.point] {
                key = hash(key, position as u64 + 1);
            }
        }
        key
    }

    /// Runs `workloads` on one device. It breaks if `emit` does, or on an interruption.
    pub fn run_on(
        &self,
        pool: &mut WorkerPool,
        device: &DeviceInfo,
        workloads: &[Workload],
        journal: Option<&mut Journal>,
        emit: &mut Emit,
    ) -> Result<ControlFlow<()>, RunError> {
        let schedule = self.schedule(device, workloads);
        Scheduler::new(schedule, workloads, pool, journal).run(emit)
    }

    fn schedule(&self, device: &DeviceInfo, workloads: &[Workload]) -> Schedule<'_> {
        let on_gpu = device.kind != DeviceKind::Cpu;
        let most_workers = match self.settings.mode {
            Mode::Bench => 1,
            _ if on_gpu => self.cores.min(GPU_WORKERS),
            _ => self.cores,
        };
        let mut queue: VecDeque<Job> = VecDeque::new();
        for round in 0..self.repeat {
            queue.extend(plan::jobs(self.suite, workloads, most_workers, round));
        }
        // The parts of one long case go faster on the threads of one process than on several
        // processes that share a GPU. So there, each program is work for one worker at most.
        let useful_workers = if on_gpu {
            queue.iter().map(|job| (job.cases[0], job.round)).collect::<HashSet<_>>().len()
        } else {
            queue.len()
        };
        let workers = most_workers.min(useful_workers).max(1);
        // Timings, replays and dumps need the chunks of a case in order, on one thread.
        // Oclgrind aborts if two threads of a process launch at once.
        let may_share_chunks = self.settings.mode == Mode::Verify
            && self.settings.dump.is_none()
            && !device.is_oclgrind();
        let streaming = if may_share_chunks { self.cores.div_ceil(workers) } else { 1 };
        Schedule {
            suite: self.suite,
            settings: self.settings,
            device: device.index,
            timeout: self.timeout,
            rounds: self.repeat,
            workers,
            threads: ThreadCounts { streaming, host: self.cores },
            queue,
        }
    }
}
