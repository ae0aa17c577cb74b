//! The session itself: it owns the workers, chooses devices, and runs cases on each in turn.

use super::collect::{CaseOrder, Collected, Collector, estimated_work};
use super::config::Config;
use super::error::SessionError;
use super::event::{Listener, SessionEvent};
use super::files::read_baseline;
use super::interrupt::{INTERRUPTED, is_interrupted};
use super::overwrite::{OutputFile, check_outputs};
use super::select::bind_case;
use crate::device::{self, DeviceInfo, OclgrindSetup};
use crate::plan::{Assignment, DeviceUse, Shard, Workload, assign_devices};
use crate::report::{Baseline, CaseReport, Report, VERSION};
use crate::run::{
    Journal, Mode, NamedKernel, Replay, RunError, Runner, WorkerEntry, WorkerPool, case_folder,
};
use crate::spec::{Case, Suite};
use std::collections::HashSet;
use std::time::Instant;

/// The most workers that start before the device is known. No run on a GPU needs more.
const EARLY_WORKERS: usize = 4;

/// Start a session before reading the specs: its workers load their drivers in the meantime.
pub struct Session {
    /// Changes apply to later runs. The baseline and `sanitize` are read once, at the start.
    pub config: Config,
    baseline: Option<Baseline>,
    pool: WorkerPool,
    started: Instant,
    has_told_troubles: bool,
}

impl Session {
    pub fn start(config: Config, entry: WorkerEntry) -> Result<Session, SessionError> {
        // An exhaustive run on a GPU often needs one worker, and is long enough to wait for more.
        let workers = if config.exhaustive { 1 } else { config.cores().min(EARLY_WORKERS) };
        Session::with_workers(config, entry, workers)
    }

    /// `workers` start now, and more as runs need them.
    pub fn with_workers(
        config: Config,
        entry: WorkerEntry,
        workers: usize,
    ) -> Result<Session, SessionError> {
        let started = Instant::now();
        config.validate()?;
        // This cannot wait for the specs: in `run --json a.toml`, the one spec is taken for the report.
        check_outputs(&config.reports.outputs(), Vec::new)?;
        let oclgrind = OclgrindSetup::new(config.sanitize);
        let pool = WorkerPool::start(entry, oclgrind, workers, &INTERRUPTED)?;
        config.reports.check_usable()?;
        let baseline = config.baseline.as_deref().map(read_baseline).transpose()?;
        Ok(Session { config, baseline, pool, started, has_told_troubles: false })
    }

    /// Runs the cases as the configuration says. The caller saves the report to `config.reports`.
    pub fn run(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<Report, SessionError> {
        self.check_outputs(suite, cases)?;
        Ok(self.execute(self.config.mode(), suite, cases, listener)?.report)
    }

    /// Verifies the cases, and times each that passes.
    pub fn bench(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<Report, SessionError> {
        Ok(self.execute(Mode::Bench, suite, cases, listener)?.report)
    }

    /// Runs one case, and gives with its verdict what it takes to do the same without ocl-spec.
    pub fn replay(
        &mut self,
        suite: &Suite,
        case: Case,
        listener: &mut Listener,
    ) -> Result<(CaseReport, Replay), SessionError> {
        let Collected { report, replays, .. } =
            self.execute(Mode::Replay, suite, &[case], listener)?;
        let verdict = report.cases.into_iter().next().ok_or(RunError::Interrupted)?;
        // A worker sends the program first, and then what it knows of the run each time it learns
        // more, so that a crash leaves something.
        let mut replays = replays.into_iter();
        let first = replays.next().unwrap_or_default();
        let replay = match replays.next_back() {
            Some(last) => Replay {
                text: first.text,
                options: first.options,
                instances: first.instances,
                ..last
            },
            None => first,
        };
        Ok((verdict, replay))
    }

    /// Builds a suite of one case that launches nothing, and gives the kernels of its program.
    pub fn describe(
        &mut self,
        suite: &Suite,
        listener: &mut Listener,
    ) -> Result<(Report, Vec<NamedKernel>), SessionError> {
        let collected = self.execute(Mode::Describe, suite, &suite.cases, listener)?;
        Ok((collected.report, collected.kernels))
    }

    /// The devices that a run of `cases` would use, each with its own cases.
    pub fn devices(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<Vec<Assignment>, SessionError> {
        self.assign(self.config.mode(), suite, cases, listener)
    }

    /// The device that one case would run on.
    pub fn device(
        &mut self,
        suite: &Suite,
        case: Case,
        listener: &mut Listener,
    ) -> Result<DeviceInfo, SessionError> {
        Ok(self.devices(suite, &[case], listener)?.remove(0).device)
    }

    /// The cases that every chosen device is sure to skip, found without a build.
    pub fn sure_skips(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<HashSet<Case>, SessionError> {
        let mut skipped: HashSet<Case> = cases.iter().copied().collect();
        for Assignment { device, cases } in self.devices(suite, cases, listener)? {
            for case in cases {
                let bound = bind_case(suite, case, Some(&device), &self.config.build_options);
                if !bound.is_ok_and(|bound| bound.skip.is_some()) {
                    skipped.remove(&case);
                }
            }
        }
        Ok(skipped)
    }

    fn assign(
        &mut self,
        mode: Mode,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<Vec<Assignment>, SessionError> {
        let all = self.usable_devices(mode)?;
        if !self.has_told_troubles {
            for trouble in self.pool.troubles() {
                listener(SessionEvent::DriverTrouble(trouble));
            }
            self.has_told_troubles = true;
        }
        let matching = device::select(&all, self.config.device.as_deref());
        if matching.is_empty() {
            let selector = self.config.device.clone().unwrap_or_default();
            return Err(SessionError::NoDeviceMatches { selector, devices: all });
        }
        let device_use = if self.config.wants_every_device() {
            DeviceUse::All
        } else {
            DeviceUse::BestOfEachLanguage
        };
        Ok(assign_devices(suite, cases, &matching, device_use))
    }

    fn usable_devices(&mut self, mode: Mode) -> Result<Vec<DeviceInfo>, SessionError> {
        let listed = match mode {
            Mode::BuildOnly | Mode::Describe => self.pool.devices_and_compilers(),
            Mode::Verify | Mode::Bench | Mode::Replay => self.pool.devices(),
        };
        if !self.config.sanitize {
            return Ok(listed?.to_vec());
        }
        let oclgrind = match listed {
            Err(RunError::NoDevice(_)) => None,
            listed => listed?.iter().find(|device| device.is_oclgrind()),
        };
        Ok(vec![oclgrind.ok_or(SessionError::NoOclgrind)?.clone()])
    }

    /// Refuses a run that would write over a user's files.
    fn check_outputs(&self, suite: &Suite, cases: &[Case]) -> Result<(), SessionError> {
        let config = &self.config;
        let mut outputs = config.reports.outputs();
        if let Some(path) = &config.journal {
            outputs.push(OutputFile::new("--journal", path, None));
        }
        if let Some(dump) = &config.dump {
            // The workers are sent the path as text.
            if dump.to_str().is_none() {
                return Err(SessionError::DumpNotUnicode);
            }
            for &case in cases {
                outputs.extend(OutputFile::dumped_in(&case_folder(dump, &suite.id(case))));
            }
        }
        Ok(check_outputs(&outputs, || suite.all_files(&config.build_options))?)
    }

    fn execute(
        &mut self,
        mode: Mode,
        suite: &Suite,
        cases: &[Case],
        listener: &mut Listener,
    ) -> Result<Collected, SessionError> {
        let assignments = self.assign(mode, suite, cases, listener)?;
        let config = &self.config;
        check_baseline_fits(config, &assignments, cases)?;
        let runner = Runner {
            suite,
            settings: &config.settings(mode),
            cores: config.cores(),
            timeout: config.timeout,
            repeat: config.repeat,
            sanitize: config.sanitize,
        };
        let workloads: Vec<Vec<Workload>> =
            assignments.iter().map(|own| runner.workloads(&own.cases, config.shard)).collect();
        let report = empty_report(config, &runner, &assignments, cases);
        let mut journal = match &config.journal {
            Some(path) => {
                Some(Journal::open(path, &journal_identity(&report, runner.settings.plots))?)
            }
            None => None,
        };
        let total = workloads.iter().map(Vec::len).sum();
        let work = workloads.iter().flatten().map(|one| estimated_work(one, config.repeat)).sum();
        listener(SessionEvent::Started { cases: total, work });

        let mut collected = Collected { report, replays: Vec::new(), kernels: Vec::new() };
        for (position, Assignment { device, .. }) in assignments.iter().enumerate() {
            let workloads = &workloads[position];
            listener(SessionEvent::Device(&collected.report.devices[position]));
            let mut collector = Collector {
                config,
                baseline: self.baseline.as_ref(),
                suite,
                selected: cases,
                device,
                position,
                order: CaseOrder::new(workloads.iter().map(|workload| workload.case)),
                collected: &mut collected,
            };
            let emit = &mut |event| collector.handle(event, listener);
            let flow = runner.run_on(&mut self.pool, device, workloads, journal.as_mut(), emit)?;
            collector.finish(listener);
            if flow.is_break() {
                break;
            }
        }
        listener(SessionEvent::Ended);

        let report = &mut collected.report;
        report.not_run = total - report.cases.len();
        report.interrupted = is_interrupted();
        report.seconds = self.started.elapsed().as_secs_f64();
        if let Some(journal) = journal
            && report.not_run == 0
            && !report.interrupted
        {
            journal.remove()?;
        }
        Ok(collected)
    }
}

/// A baseline has one entry for a case, so no case may run on two devices.
fn check_baseline_fits(
    config: &Config,
    assignments: &[Assignment],
    cases: &[Case],
) -> Result<(), SessionError> {
    let has_baseline = config.baseline.is_some() || config.reports.save_baseline.is_some();
    let runs: usize = assignments.iter().map(|assignment| assignment.cases.len()).sum();
    if has_baseline && runs > cases.len() {
        return Err(SessionError::BaselineForSeveralDevices);
    }
    Ok(())
}

fn empty_report(
    config: &Config,
    runner: &Runner,
    assignments: &[Assignment],
    cases: &[Case],
) -> Report {
    // A fingerprint reads every file that the specs name, so only the runs that need one have it.
    let fingerprint = if config.shard.is_some() || config.journal.is_some() {
        format!("{:016x}", runner.fingerprint(cases))
    } else {
        String::new()
    };
    Report {
        version: VERSION,
        devices: assignments.iter().map(|assignment| (&assignment.device).into()).collect(),
        seed: config.seed,
        count: config.count,
        exhaustive: config.exhaustive,
        fingerprint,
        shard: config.shard,
        ..Report::default()
    }
}

/// All that must be the same for a run to resume from a journal. Stored journals begin with this
/// text, so it is spelled out here and does not follow the names of our types.
fn journal_identity(report: &Report, plots: bool) -> String {
    let shard = match report.shard {
        Some(Shard { index, of }) => format!("Some(Shard {{ index: {index}, of: {of} }})"),
        None => "None".into(),
    };
    let mut devices = Vec::new();
    for device in &report.devices {
        devices.push(format!(
            "Device {{ index: {}, name: {:?}, platform: {:?}, driver: {:?}, kind: {:?} }}",
            device.index, device.name, device.platform, device.driver, device.kind
        ));
    }
    format!("{} {shard} [{}] {plots}", report.fingerprint, devices.join(", "))
}
