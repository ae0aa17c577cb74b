//! Adds up the parts and repeats of each case, and sees that no crash or hang goes unreported.
//!
//! When a worker dies or falls silent in a program of several cases, nobody knows which is guilty.
//! That is an [`Incident`], and the cases run again apart. It ends in one of three ways:
//!
//! - One of them shows the fault on its own. That is its outcome, and the incident is dropped.
//! - None does, and it was a crash. The incident is upheld: its first case gets the crash.
//! - None does, and it was a timeout. The cases may only be slow together, so the same program gets
//!   a [`Retry`], and the incident is upheld unless that is slow too.

use crate::plan::{Job, Workload};
use crate::run::outcome::{Outcome, Repeats, Status};
use crate::run::protocol::Phase;
use crate::spec::Case;
use std::collections::{BTreeMap, HashMap};

/// One of the `--repeat` runs of a case.
#[derive(Clone)]
struct Round {
    /// Sorted, so that they merge in the same order however they came.
    outcomes: BTreeMap<Contribution, Outcome>,
    missing_parts: u64,
}

/// Where an outcome in a round comes from, with the index of the part. A part that an incident was
/// upheld against has its own outcome too.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Contribution {
    Part(u64),
    Incident(std::cmp::Reverse<u64>),
}

/// A program that timed out, and where.
#[derive(Clone)]
pub(super) struct TimedOut {
    pub job: Job,
    pub phase: Option<Phase>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RetryId(usize);

/// An order to run a program once more as it was, to learn why it timed out.
pub(super) struct Retry {
    pub id: RetryId,
    pub program: TimedOut,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TimeoutCause {
    /// The driver hung or crashed.
    Fault,
    /// The program takes that long.
    Slowness,
}

pub(super) struct Incident {
    /// The suspects.
    pub job: Job,
    pub outcome: Outcome,
    /// What to retry, if the incident is a timeout.
    pub timed_out: Option<TimedOut>,
}

impl Incident {
    /// The case that gets the outcome if the incident is upheld.
    pub fn blamed(&self) -> Case {
        self.job.cases[0]
    }
}

struct OpenIncident {
    incident: Incident,
    /// The suspects that have yet to run apart.
    waiting_for: Vec<Case>,
}

impl OpenIncident {
    fn is_narrowed_by(&self, later: &Incident) -> bool {
        let earlier = &self.incident;
        // A timeout may yet come to nothing, so it must not take the place of a crash.
        let is_as_certain = later.timed_out.is_none() || earlier.timed_out.is_some();
        is_as_certain
            && earlier.job.round == later.job.round
            && earlier.job.part == later.job.part
            && later.job.cases.iter().any(|case| self.waiting_for.contains(case))
    }
}

#[derive(Default)]
pub(super) struct CaseTracker {
    /// The rounds of each case that has no verdict yet.
    open: HashMap<Case, Vec<Round>>,
    incidents: Vec<OpenIncident>,
    awaiting_retry: HashMap<RetryId, Incident>,
    retries_ordered: usize,
    // The rest are results that the scheduler has not taken yet.
    retries: Vec<Retry>,
    upheld: Vec<Incident>,
    finished: Vec<(Case, Outcome)>,
}

impl CaseTracker {
    pub fn new(workloads: &[Workload], rounds: u32) -> CaseTracker {
        let mut open = HashMap::new();
        for workload in workloads {
            let missing_parts = workload.parts.end - workload.parts.start;
            let round = Round { outcomes: BTreeMap::new(), missing_parts };
            open.insert(workload.case, vec![round; rounds as usize]);
        }
        CaseTracker { open, ..CaseTracker::default() }
    }

    /// Whether a round of a case still needs some of its parts.
    pub fn is_open(&self, case: Case, round: u32) -> bool {
        self.open.get(&case).is_some_and(|rounds| rounds[round as usize].missing_parts > 0)
    }

    /// Whether a case's verdict still hangs on an incident.
    pub fn is_suspect(&self, case: Case) -> bool {
        let open = self.incidents.iter().map(|open| &open.incident);
        open.chain(self.awaiting_retry.values()).any(|incident| incident.blamed() == case)
    }

    /// Notes an incident, which takes the place of an earlier one that it narrows down.
    pub fn suspect(&mut self, incident: Incident) {
        let narrowed: Vec<OpenIncident> =
            self.incidents.extract_if(.., |earlier| earlier.is_narrowed_by(&incident)).collect();
        self.incidents.push(OpenIncident { waiting_for: incident.job.cases.clone(), incident });
        for earlier in narrowed {
            self.finish_if_complete(earlier.incident.blamed());
        }
    }

    /// Notes the outcome of the part of `case` that `job` is for.
    pub fn record(&mut self, job: &Job, case: Case, outcome: Outcome) {
        let status = outcome.status;
        if self.is_open(case, job.round) {
            let round = self.round(case, job.round);
            round.outcomes.insert(Contribution::Part(job.part.index), outcome);
            // After a crash, a skip or a failed build, the case's other parts are not run.
            round.missing_parts = if status.ran() { round.missing_parts - 1 } else { 0 };
        }
        for released in self.update_incidents(job, case, status) {
            self.finish_if_complete(released);
        }
        self.finish_if_complete(case);
    }

    /// Tells the incidents that wait for `case` how it did. Gives the blamed case of each that ends.
    fn update_incidents(&mut self, job: &Job, case: Case, status: Status) -> Vec<Case> {
        let shows_the_fault = status >= Status::Error;
        let ends_round = !status.ran();
        let mut released = Vec::new();
        for OpenIncident { incident, mut waiting_for } in std::mem::take(&mut self.incidents) {
            let is_concerned = incident.job.round == job.round
                && (incident.job.part == job.part || ends_round)
                && waiting_for.contains(&case);
            if is_concerned {
                waiting_for.retain(|&other| other != case);
            }
            if is_concerned && shows_the_fault {
                released.push(incident.blamed());
            } else if !waiting_for.is_empty() {
                self.incidents.push(OpenIncident { incident, waiting_for });
            } else if let Some(program) = incident.timed_out.clone() {
                let id = RetryId(self.retries_ordered);
                self.retries_ordered += 1;
                self.retries.push(Retry { id, program });
                self.awaiting_retry.insert(id, incident);
            } else {
                released.push(incident.blamed());
                self.uphold(incident);
            }
        }
        released
    }

    pub fn next_retry(&mut self) -> Option<Retry> {
        self.retries.pop()
    }

    pub fn end_retry(&mut self, id: RetryId, cause: TimeoutCause) {
        let incident = self.awaiting_retry.remove(&id).expect("a retry ends once");
        let case = incident.blamed();
        if cause == TimeoutCause::Fault {
            self.uphold(incident);
        }
        self.finish_if_complete(case);
    }

    /// The incidents that have become a case's verdict since the last call.
    pub fn take_upheld(&mut self) -> Vec<Incident> {
        std::mem::take(&mut self.upheld)
    }

    /// The cases that have become complete since the last call.
    pub fn take_finished(&mut self) -> Vec<(Case, Outcome)> {
        std::mem::take(&mut self.finished)
    }

    /// When a run stops early: the unfinished cases that have already failed in some part.
    pub fn abandon(&mut self) -> Vec<(Case, Outcome)> {
        let partial = self.open.drain().map(|(case, rounds)| (case, total(rounds)));
        partial.filter(|(_, outcome)| outcome.status.is_failure()).collect()
    }

    fn round(&mut self, case: Case, round: u32) -> &mut Round {
        &mut self.open.get_mut(&case).expect("the case is open")[round as usize]
    }

    fn uphold(&mut self, incident: Incident) {
        // Another part of a long case may have ended it before the incident.
        if self.open.contains_key(&incident.blamed()) {
            let key = Contribution::Incident(std::cmp::Reverse(incident.job.part.index));
            let round = self.round(incident.blamed(), incident.job.round);
            round.outcomes.insert(key, incident.outcome.clone());
            self.upheld.push(incident);
        }
    }

    fn finish_if_complete(&mut self, case: Case) {
        let Some(rounds) = self.open.get(&case) else { return };
        if rounds.iter().all(|round| round.missing_parts == 0) && !self.is_suspect(case) {
            let rounds = self.open.remove(&case).expect("the case is open");
            self.finished.push((case, total(rounds)));
        }
    }
}

fn total(rounds: Vec<Round>) -> Outcome {
    let started = rounds.into_iter().filter(|round| !round.outcomes.is_empty());
    let runs = started.map(|round| Outcome::merged(round.outcomes.into_values()));
    Outcome::of_repeats(runs.collect(), Repeats::Runs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Part;
    use Status::{Crash, Fail, Pass, Timeout};

    fn case(point: usize) -> Case {
        Case { spec: 0, test: 0, point }
    }

    fn tracker(cases: usize, parts: u64, rounds: u32) -> CaseTracker {
        let workload =
            |point| Workload { case: case(point), elements: 0, parts: 0..parts, of: parts };
        CaseTracker::new(&(0..cases).map(workload).collect::<Vec<_>>(), rounds)
    }

    fn job(points: &[usize]) -> Job {
        Job { cases: points.iter().copied().map(case).collect(), part: Part::WHOLE, round: 0 }
    }

    fn half(index: u64) -> Job {
        Job { part: Part { index, of: 2 }, ..job(&[0]) }
    }

    fn outcome(status: Status) -> Outcome {
        Outcome { status, checked: 10, ..Outcome::default() }
    }

    fn alone(tracker: &mut CaseTracker, point: usize, status: Status) {
        tracker.record(&job(&[point]), case(point), outcome(status));
    }

    fn together(tracker: &mut CaseTracker, points: &[usize], status: Status) {
        let timed_out = (status == Timeout).then(|| TimedOut { job: job(points), phase: None });
        tracker.suspect(Incident { job: job(points), outcome: outcome(status), timed_out });
    }

    fn verdicts(tracker: &CaseTracker) -> Vec<(usize, Status)> {
        let finished = tracker.finished.iter().map(|(case, outcome)| (case.point, outcome.status));
        let mut verdicts: Vec<_> = finished.collect();
        verdicts.sort();
        verdicts
    }

    #[test]
    fn a_case_is_finished_by_its_last_part_or_by_a_crash() {
        let mut tracker = tracker(2, 2, 1);
        tracker.record(&half(1), case(0), outcome(Fail));
        assert_eq!(verdicts(&tracker), []);
        tracker.record(&half(0), case(0), outcome(Pass));
        tracker.record(&half(0), case(1), outcome(Crash));
        tracker.record(&half(1), case(1), outcome(Pass));
        assert_eq!(verdicts(&tracker), [(0, Fail), (1, Crash)]);
        assert_eq!(tracker.finished[0].1.checked, 20);
    }

    #[test]
    fn rounds_that_differ_are_flaky() {
        let mut tracker = tracker(1, 1, 2);
        alone(&mut tracker, 0, Pass);
        tracker.record(&Job { round: 1, ..job(&[0]) }, case(0), outcome(Fail));
        assert!(tracker.finished[0].1.is_flaky());
    }

    #[test]
    fn the_case_that_does_it_alone_clears_the_others() {
        for status in [Crash, Timeout] {
            let mut tracker = tracker(3, 1, 1);
            together(&mut tracker, &[0, 1, 2], status);
            alone(&mut tracker, 0, Pass);
            together(&mut tracker, &[1, 2], status);
            alone(&mut tracker, 1, Pass);
            alone(&mut tracker, 2, status);
            assert_eq!(verdicts(&tracker), [(0, Pass), (1, Pass), (2, status)]);
            assert!(tracker.next_retry().is_none());
        }
    }

    #[test]
    fn a_crash_that_does_not_recur_goes_to_the_first_case() {
        let mut tracker = tracker(2, 1, 1);
        together(&mut tracker, &[0, 1], Crash);
        alone(&mut tracker, 0, Pass);
        assert_eq!(verdicts(&tracker), []);
        alone(&mut tracker, 1, Fail);
        assert_eq!(verdicts(&tracker), [(0, Crash), (1, Fail)]);
    }

    #[test]
    fn a_timeout_that_does_not_recur_is_decided_by_a_retry() {
        for (cause, status) in [(TimeoutCause::Fault, Timeout), (TimeoutCause::Slowness, Pass)] {
            let mut tracker = tracker(2, 1, 1);
            together(&mut tracker, &[0, 1], Timeout);
            alone(&mut tracker, 0, Pass);
            alone(&mut tracker, 1, Pass);
            assert_eq!(verdicts(&tracker), [(1, Pass)]);
            let retry = tracker.next_retry().unwrap();
            assert_eq!(retry.program.job, job(&[0, 1]));
            tracker.end_retry(retry.id, cause);
            assert_eq!(verdicts(&tracker), [(0, status), (1, Pass)]);
        }
    }

    #[test]
    fn slowness_does_not_hide_an_earlier_crash() {
        let mut tracker = tracker(3, 1, 1);
        together(&mut tracker, &[0, 1, 2], Crash);
        together(&mut tracker, &[1, 2], Timeout);
        for point in 0..3 {
            alone(&mut tracker, point, Pass);
        }
        let retry = tracker.next_retry().unwrap();
        tracker.end_retry(retry.id, TimeoutCause::Slowness);
        assert_eq!(verdicts(&tracker), [(0, Crash), (1, Pass), (2, Pass)]);
    }

    #[test]
    fn a_stopped_run_keeps_failures_and_claims_no_pass() {
        let mut tracker = tracker(2, 2, 1);
        tracker.record(&half(0), case(0), outcome(Pass));
        tracker.record(&half(0), case(1), outcome(Fail));
        assert_eq!(tracker.abandon(), [(case(1), outcome(Fail))]);
    }
}
