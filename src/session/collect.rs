//! Turns the scheduler's events into the cases of a report, and into events for the caller.

use super::config::Config;
use super::event::{Listener, SessionEvent};
use super::rerun;
use crate::device::DeviceInfo;
use crate::plan::Workload;
use crate::report::{Baseline, CaseReport, Report, Rule};
use crate::run::{FinishedCase, NamedKernel, Replay, RunEvent};
use crate::spec::{Case, Suite};
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

/// For estimates of progress: the number of elements that take as long as a short build.
const WORK_OF_A_CASE: u64 = 1 << 20;

/// How long a workload takes, in the units of [`SessionEvent::Worked`].
pub(super) fn estimated_work(workload: &Workload, repeat: u32) -> u64 {
    let parts = workload.parts.end - workload.parts.start;
    workload.elements / workload.of * parts * u64::from(repeat) + WORK_OF_A_CASE
}

/// All that a run gives.
pub(super) struct Collected {
    pub report: Report,
    /// In the order in which they came.
    pub replays: Vec<Replay>,
    pub kernels: Vec<NamedKernel>,
}

/// Collects what happens on one device.
pub(super) struct Collector<'a> {
    pub config: &'a Config,
    pub baseline: Option<&'a Baseline>,
    pub suite: &'a Suite,
    /// The cases of the whole run, on every device and in every shard.
    pub selected: &'a [Case],
    pub device: &'a DeviceInfo,
    /// The device's position in the report.
    pub position: usize,
    pub order: CaseOrder,
    pub collected: &'a mut Collected,
}

/// Holds back each case's report until those before it have come.
pub(super) struct CaseOrder {
    places: HashMap<Case, usize>,
    waiting: BTreeMap<usize, CaseReport>,
    next_place: usize,
}

impl CaseOrder {
    pub fn new(cases: impl Iterator<Item = Case>) -> CaseOrder {
        CaseOrder { places: cases.zip(0..).collect(), waiting: BTreeMap::new(), next_place: 0 }
    }

    fn insert(&mut self, case: Case, report: CaseReport) {
        self.waiting.insert(self.places[&case], report);
    }

    fn take_next(&mut self) -> Option<CaseReport> {
        let report = self.waiting.remove(&self.next_place)?;
        self.next_place += 1;
        Some(report)
    }
}

impl Collector<'_> {
    /// Breaks if the run should stop.
    pub fn handle(&mut self, event: RunEvent, listener: &mut Listener) -> ControlFlow<()> {
        match event {
            RunEvent::Progress(elements) => listener(SessionEvent::Worked(elements)),
            RunEvent::Judging { case, done, of } => {
                listener(SessionEvent::Judging { id: &self.suite.id(case), done, of });
            }
            RunEvent::Replay(replay) => self.collected.replays.push(*replay),
            RunEvent::Kernels(kernels) => self.collected.kernels = kernels,
            RunEvent::Finished(finished) => return self.add_case(*finished, listener),
        }
        ControlFlow::Continue(())
    }

    /// Publishes the cases that still wait, for cases before them that a stopped run never finished.
    pub fn finish(mut self, listener: &mut Listener) {
        for report in std::mem::take(&mut self.order.waiting).into_values() {
            self.publish(report, listener);
        }
    }

    fn add_case(&mut self, finished: FinishedCase, listener: &mut Listener) -> ControlFlow<()> {
        let case = finished.case;
        let report = self.case_report(finished);
        let should_stop = self.config.fail_fast && report.is_red();
        self.order.insert(case, report);
        while let Some(report) = self.order.take_next() {
            self.publish(report, listener);
        }
        listener(SessionEvent::CaseFinished);
        listener(SessionEvent::Worked(WORK_OF_A_CASE));
        if should_stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn publish(&mut self, report: CaseReport, listener: &mut Listener) {
        listener(SessionEvent::Case(&report));
        self.collected.report.cases.push(report);
    }

    fn case_report(&self, FinishedCase { case, partial, outcome }: FinishedCase) -> CaseReport {
        let spec = &self.suite.specs[case.spec];
        let test = self.suite.test(case);
        let mut report = CaseReport {
            id: self.suite.id(case),
            test: format!("{}/{}", spec.source.stem, test.name),
            scalar: test.scalar(case.point).map(|scalar| scalar.to_string()),
            width: test.width(case.point),
            device: self.position,
            outcome,
            order: self.selected.partition_point(|other| *other < case),
            partial,
            ..CaseReport::default()
        };
        if report.outcome.status.is_failure() {
            let target = self.device.target(&self.config.build_options);
            report.rule = Rule::of(spec, case, &target, &report.outcome);
            report.rerun = Some(rerun::command(self.config, self.suite, case, self.device.index));
        }
        if let Some(baseline) = self.baseline {
            report.baseline = baseline.compare(&report, &self.collected.report);
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_waits_for_those_before_it() {
        let case = |point| Case { spec: 0, test: 0, point };
        let mut order = CaseOrder::new([3, 5, 9].map(case).into_iter());
        let mut finish = |point: usize| -> Vec<usize> {
            order.insert(case(point), CaseReport { order: point, ..CaseReport::default() });
            std::iter::from_fn(|| order.take_next()).map(|report| report.order).collect()
        };
        assert!(finish(5).is_empty());
        assert_eq!(finish(3), [3, 5]);
        assert_eq!(finish(9), [9]);
    }
}
