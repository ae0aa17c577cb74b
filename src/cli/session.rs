//! Runs cases on the chosen devices and gathers the report, with progress on a terminal.

use super::options::Running;
use super::output::tell;
use super::slow::SlowReferences;
use crate::device::{self, DeviceInfo, KernelInfo};
use crate::plan::{Shard, Workload, route};
use crate::report::{Baseline, CaseReport, Report, Rule, VERSION, printable};
use crate::run::{
    FinishedCase as Finished, Journal, Mode, Replay, RunEvent as Event, Runner as Run, Settings,
    WorkerEntry, WorkerPool as Pool,
};
use crate::spec::{Case, Suite};
use indicatif::{ProgressBar, ProgressStyle};
use miette::miette;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// Workers that start before the device is known; no run on a GPU needs more.
const EARLY_WORKERS: usize = 4;

/// For the progress bar: the elements that take as long as a short build.
const CASE_WEIGHT: u64 = 1 << 20;

pub struct Session<'a> {
    running: &'a Running,
    pool: Pool,
    started: Instant,
    told_troubles: bool,
    pub settings: Settings,
    pub repeat: u32,
    pub shard: Option<Shard>,
    pub fail_fast: bool,
    pub journal: Option<&'a Path>,
    pub baseline: Option<Baseline>,
    /// Whether a baseline is read or saved.
    pub has_baseline: bool,
    /// What the workers of the last run sent, in order.
    pub replays: Vec<Replay>,
    pub kernels: Vec<(String, KernelInfo)>,
}

/// What a command shows as the run goes on.
pub enum News<'a> {
    Device(&'a crate::report::Device),
    /// Cases come in their order, whichever finished first.
    Case(&'a CaseReport),
}

pub fn device_lines(devices: &[DeviceInfo]) -> String {
    let line = |d: &DeviceInfo| {
        format!("{}: {} ({}, {}, driver {})", d.index, d.name, d.platform, d.version, d.driver)
    };
    devices.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn progress_bar(length: u64) -> ProgressBar {
    let template = "{elapsed_precise} {wide_bar:.green} {msg}, {eta} left";
    ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()))
}

impl<'a> Session<'a> {
    pub fn start(running: &'a Running) -> miette::Result<Session<'a>> {
        Session::with_workers(
            running,
            if running.exhaustive { 1 } else { running.jobs().min(EARLY_WORKERS) },
        )
    }

    pub fn with_workers(running: &'a Running, workers: usize) -> miette::Result<Session<'a>> {
        Ok(Session {
            running,
            started: Instant::now(),
            told_troubles: false,
            pool: Pool::start(WorkerEntry::BeforeMain, workers, &INTERRUPTED)?,
            settings: running.settings(),
            repeat: 1,
            shard: None,
            fail_fast: false,
            journal: None,
            baseline: None,
            has_baseline: false,
            replays: Vec::new(),
            kernels: Vec::new(),
        })
    }

    /// The devices that `--device` chooses for `cases`, each with its own.
    pub fn devices(
        &mut self,
        suite: &Suite,
        cases: &[Case],
    ) -> miette::Result<Vec<(DeviceInfo, Vec<Case>)>> {
        let all = &if matches!(self.settings.mode, Mode::BuildOnly | Mode::Describe) {
            self.pool.devices_and_compilers()?
        } else {
            self.pool.devices()?
        }
        .to_vec();
        let troubles = self.pool.troubles();
        // Otherwise a run could fall back from a broken GPU to a CPU in silence.
        if !self.told_troubles {
            troubles.iter().for_each(|trouble| tell(trouble));
            self.told_troubles = true;
        }
        let selector = self.running.building.device.as_deref();
        let matching = device::select(all, selector);
        if matching.is_empty() {
            let help = format!("the devices are:\n{}", device_lines(all));
            return Err(miette!(
                help = help,
                "no device matches `{}`",
                selector.unwrap_or_default()
            ));
        }
        let every = selector.is_some_and(|selector| selector.eq_ignore_ascii_case("all"));
        Ok(route(suite, cases, &matching, every))
    }

    /// The device that one case would run on.
    pub fn device(&mut self, suite: &Suite, case: Case) -> miette::Result<DeviceInfo> {
        Ok(self.devices(suite, &[case])?.remove(0).0)
    }

    fn rerun(&self, suite: &Suite, case: Case, device: &DeviceInfo) -> String {
        let selector = match &self.running.building.device {
            Some(selector) if !selector.eq_ignore_ascii_case("all") => selector.clone(),
            _ => device.index.to_string(),
        };
        super::rerun::command(suite, case, &selector, &self.settings, self.repeat)
    }

    fn case_report(
        &self,
        suite: &Suite,
        finished: Finished,
        order: usize,
        (position, device): (usize, &DeviceInfo),
    ) -> CaseReport {
        let Finished { case, partial, outcome } = finished;
        let spec = &suite.specs[case.spec];
        let test = suite.test(case);
        let mut report = CaseReport {
            id: suite.id(case),
            test: format!("{}/{}", spec.source.stem, test.name),
            scalar: test.scalar(case.point).map(|scalar| scalar.to_string()),
            width: test.width(case.point),
            device: position,
            outcome,
            order,
            partial,
            ..CaseReport::default()
        };
        if report.outcome.status.is_failure() {
            let target = device.target(&self.settings.build_options);
            report.rule = Rule::of(spec, case, &target, &report.outcome);
            report.rerun = Some(self.rerun(suite, case, device));
        }
        report
    }

    pub fn run(
        &mut self,
        suite: &Suite,
        cases: &[Case],
        show: &mut dyn FnMut(News),
    ) -> miette::Result<Report> {
        let (devices, settings) = (self.devices(suite, cases)?, self.settings.clone());
        let runs_twice = devices.iter().map(|(_, own)| own.len()).sum::<usize>() > cases.len();
        if runs_twice && self.has_baseline {
            return Err(miette!(
                "a baseline is for one driver of each language, so it cannot be used with several devices"
            ));
        }
        let run = Run {
            suite,
            settings: &settings,
            cores: self.running.jobs(),
            timeout: self.running.building.timeout,
            repeat: self.repeat,
        };
        let workloads: Vec<Vec<Workload>> =
            devices.iter().map(|(_, own)| run.workloads(own, self.shard)).collect();
        let mut report = Report {
            version: VERSION,
            devices: devices.iter().map(|(device, _)| device.into()).collect(),
            seed: settings.seed,
            count: settings.count,
            exhaustive: settings.exhaustive,
            fingerprint: if self.shard.is_some() || self.journal.is_some() {
                format!("{:016x}", run.fingerprint(cases))
            } else {
                String::new()
            },
            shard: self.shard,
            ..Report::default()
        };
        let identity = format!(
            "{} {:?} {:?} {}",
            report.fingerprint, report.shard, report.devices, settings.plots
        );
        let mut journal = self.journal.map(|path| Journal::open(path, &identity)).transpose()?;
        let total = workloads.iter().map(Vec::len).sum::<usize>();
        let weight = |w: &Workload| {
            w.elements / w.of * (w.parts.end - w.parts.start) * u64::from(self.repeat) + CASE_WEIGHT
        };
        let bar = progress_bar(workloads.iter().flatten().map(weight).sum());
        bar.set_message(format!("0 of {total} cases"));
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
        let mut pool = std::mem::replace(
            &mut self.pool,
            Pool::start(WorkerEntry::BeforeMain, 0, &INTERRUPTED)?,
        );
        self.replays.clear();
        for (position, ((device, _), workloads)) in devices.iter().zip(&workloads).enumerate() {
            let places: HashMap<Case, usize> =
                workloads.iter().enumerate().map(|(place, w)| (w.case, place)).collect();
            bar.suspend(|| show(News::Device(&report.devices[position])));
            let (mut waiting, mut next) = (BTreeMap::new(), 0);
            let mut slow_references = SlowReferences::default();
            let mut emit = |event: Event| {
                match event {
                    Event::Progress(elements) => bar.inc(elements),
                    Event::Judging { case, done, of } => {
                        if let Some(news) = slow_references.news(case, done, of, Instant::now()) {
                            bar.suspend(|| {
                                tell(&format!("{}: {news}", printable(&suite.id(case))))
                            });
                        }
                    }
                    Event::Replay(replay) => self.replays.push(*replay),
                    Event::Kernels(kernels) => self.kernels = kernels,
                    Event::Finished(finished) => {
                        let (place, order) = (
                            places[&finished.case],
                            cases.partition_point(|case| *case < finished.case),
                        );
                        let mut case =
                            self.case_report(suite, *finished, order, (position, device));
                        if let Some(baseline) = &self.baseline {
                            case.baseline = baseline.compare(&case, &report);
                        }
                        let stop = self.fail_fast && case.is_red();
                        waiting.insert(place, case);
                        while let Some(case) = waiting.remove(&next) {
                            bar.suspend(|| show(News::Case(&case)));
                            report.cases.push(case);
                            next += 1;
                        }
                        bar.set_message(format!(
                            "{} of {total} cases",
                            report.cases.len() + waiting.len()
                        ));
                        bar.inc(CASE_WEIGHT);
                        return if stop {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        };
                    }
                }
                ControlFlow::Continue(())
            };
            let flow = run.run_on(&mut pool, device, workloads, journal.as_mut(), &mut emit)?;
            waiting.values().for_each(|case| bar.suspend(|| show(News::Case(case))));
            report.cases.extend(waiting.into_values());
            if flow.is_break() {
                break;
            }
        }
        bar.finish_and_clear();
        self.pool = pool;
        (report.not_run, report.interrupted) =
            (total - report.cases.len(), INTERRUPTED.load(Ordering::Relaxed));
        report.seconds = self.started.elapsed().as_secs_f64();
        journal
            .filter(|_| report.not_run == 0 && !report.interrupted)
            .map(Journal::remove)
            .transpose()?;
        Ok(report)
    }
}
