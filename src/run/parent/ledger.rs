//! Adds up the parts and repeats of each case, and sees that no crash or hang goes unreported.

use crate::plan::{Job, Workload};
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::Phase;
use crate::spec::Case;
use std::collections::{BTreeMap, HashMap};

#[derive(Clone)]
struct Round {
    /// By their index, so that they merge in the same order however they came.
    parts: BTreeMap<u64, Outcome>,
    missing: u64,
}

/// A program that timed out, to be run once more as it was. Its cases have passed apart, so
/// either the driver hung, or they are merely slow together; only the same program can tell which.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Retrial {
    pub job: Job,
    /// Where it timed out.
    pub phase: Option<Phase>,
}

/// A worker died or fell silent with several cases in flight, and they are being run again apart.
/// The incident is dropped as soon as one of them shows the fault on its own.
pub(crate) struct Incident {
    /// Its first case gets the outcome, if the incident is upheld.
    pub job: Job,
    pub outcome: Outcome,
    /// What has to confirm a timeout.
    pub retrial: Option<Retrial>,
}

pub(crate) struct Ledger {
    open: HashMap<Case, Vec<Round>>,
    /// Each with the cases that have yet to run apart.
    incidents: Vec<(Incident, Vec<Case>)>,
    /// The incidents that wait for their retrial, by a number of their own.
    on_retrial: BTreeMap<usize, Incident>,
    retrials_ordered: usize,
    /// Retrials that have not been taken yet, with their numbers.
    pub retrials: Vec<(usize, Retrial)>,
    /// Incidents that have become a case's verdict, and have not been taken yet.
    pub upheld: Vec<Incident>,
    /// Cases that are complete and have not been taken yet.
    pub finished: Vec<(Case, Outcome)>,
}

impl Ledger {
    pub fn new(workloads: &[Workload], rounds: u32) -> Ledger {
        let mut open = HashMap::new();
        for workload in workloads {
            let missing = workload.parts.end - workload.parts.start;
            let round = Round { parts: BTreeMap::new(), missing };
            open.insert(workload.case, vec![round; rounds as usize]);
        }
        Ledger {
            open,
            incidents: Vec::new(),
            on_retrial: BTreeMap::new(),
            retrials_ordered: 0,
            retrials: Vec::new(),
            upheld: Vec::new(),
            finished: Vec::new(),
        }
    }

    pub fn is_open(&self, case: Case, round: u32) -> bool {
        self.open.get(&case).is_some_and(|rounds| rounds[round as usize].missing > 0)
    }

    /// Notes an incident, which takes the place of an earlier one that it narrows down.
    pub fn suspect(&mut self, incident: Incident) {
        let job = &incident.job;
        let is_narrowed = |(earlier, unsettled): &mut (Incident, Vec<Case>)| {
            // A timeout may yet come to nothing, so it must not take the place of a crash.
            let is_as_certain = incident.retrial.is_none() || earlier.retrial.is_some();
            is_as_certain
                && (earlier.job.round, earlier.job.part) == (job.round, job.part)
                && job.cases.iter().any(|case| unsettled.contains(case))
        };
        let narrowed: Vec<_> = self.incidents.extract_if(.., is_narrowed).collect();
        let unsettled = job.cases.clone();
        self.incidents.push((incident, unsettled));
        for (earlier, _) in narrowed {
            self.close(earlier.job.cases[0]);
        }
    }

    /// Whether a case's verdict still hangs on an incident.
    pub fn is_suspect(&self, case: Case) -> bool {
        let unsettled = self.incidents.iter().map(|(incident, _)| incident);
        unsettled.chain(self.on_retrial.values()).any(|incident| incident.job.cases[0] == case)
    }

    pub fn record(&mut self, job: &Job, case: Case, outcome: Outcome) {
        let shows_the_fault = outcome.status >= Status::Error;
        // After a crash, a skip or a failed build, the case's other parts are not run.
        let ends_round = !outcome.status.ran();
        if self.is_open(case, job.round) {
            let round = self.round(case, job.round);
            round.parts.insert(job.part.index, outcome);
            round.missing = if ends_round { 0 } else { round.missing - 1 };
        }
        let mut released = Vec::new();
        for (incident, mut unsettled) in std::mem::take(&mut self.incidents) {
            let is_concerned = incident.job.round == job.round
                && (incident.job.part == job.part || ends_round)
                && unsettled.contains(&case);
            if is_concerned {
                unsettled.retain(|&other| other != case);
            }
            if is_concerned && shows_the_fault {
                released.push(incident.job.cases[0]);
            } else if !unsettled.is_empty() {
                self.incidents.push((incident, unsettled));
            } else if let Some(retrial) = incident.retrial.clone() {
                self.retrials.push((self.retrials_ordered, retrial));
                self.on_retrial.insert(self.retrials_ordered, incident);
                self.retrials_ordered += 1;
            } else {
                released.push(incident.job.cases[0]);
                self.uphold(incident);
            }
        }
        for case in released.into_iter().chain([case]) {
            self.close(case);
        }
    }

    /// Ends a retrial. `hung` says that the timeout was a fault, and not mere slowness.
    pub fn decide(&mut self, retrial: usize, hung: bool) {
        let incident = self.on_retrial.remove(&retrial).expect("a retrial is decided once");
        let case = incident.job.cases[0];
        if hung {
            self.uphold(incident);
        }
        self.close(case);
    }

    fn round(&mut self, case: Case, round: u32) -> &mut Round {
        &mut self.open.get_mut(&case).expect("the case is open")[round as usize]
    }

    fn uphold(&mut self, incident: Incident) {
        let Job { ref cases, part, round } = incident.job;
        // Another part of a long case may have ended it before the incident.
        if self.open.contains_key(&cases[0]) {
            // The key is one that no part has, since the part has its own outcome too.
            let key = u64::MAX - part.index;
            self.round(cases[0], round).parts.insert(key, incident.outcome.clone());
            self.upheld.push(incident);
        }
    }

    fn total(rounds: Vec<Round>) -> Outcome {
        let started = rounds.into_iter().filter(|round| !round.parts.is_empty());
        Outcome::of_repeats(
            started.map(|round| Outcome::merged(round.parts.into_values())).collect(),
            "runs",
        )
    }

    fn close(&mut self, case: Case) {
        let complete = self
            .open
            .get(&case)
            .is_some_and(|rounds| rounds.iter().all(|round| round.missing == 0));
        if complete && !self.is_suspect(case) {
            self.finished.extend(self.open.remove(&case).map(|rounds| (case, Self::total(rounds))));
        }
    }

    /// When a run stops early: the unfinished cases that have already failed in some part.
    pub fn abandon(&mut self) -> Vec<(Case, Outcome)> {
        let partial = self.open.drain().map(|(case, rounds)| (case, Self::total(rounds)));
        partial.filter(|(_, outcome)| outcome.status.is_failure()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Part;
    use Status::{Crash, Fail, Pass, Timeout};

    fn case(point: usize) -> Case {
        Case { spec: 0, test: 0, point }
    }

    fn ledger(cases: usize, parts: u64, rounds: u32) -> Ledger {
        let workload =
            |point| Workload { case: case(point), elements: 0, parts: 0..parts, of: parts };
        Ledger::new(&(0..cases).map(workload).collect::<Vec<_>>(), rounds)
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

    fn alone(ledger: &mut Ledger, point: usize, status: Status) {
        ledger.record(&job(&[point]), case(point), outcome(status));
    }

    fn together(ledger: &mut Ledger, points: &[usize], status: Status) {
        let retrial = (status == Timeout).then(|| Retrial { job: job(points), phase: None });
        ledger.suspect(Incident { job: job(points), outcome: outcome(status), retrial });
    }

    fn verdicts(ledger: &Ledger) -> Vec<(usize, Status)> {
        let finished = ledger.finished.iter().map(|(case, outcome)| (case.point, outcome.status));
        let mut verdicts: Vec<_> = finished.collect();
        verdicts.sort();
        verdicts
    }

    #[test]
    fn a_case_is_finished_by_its_last_part_or_by_a_crash() {
        let mut ledger = ledger(2, 2, 1);
        ledger.record(&half(1), case(0), outcome(Fail));
        assert_eq!(verdicts(&ledger), []);
        ledger.record(&half(0), case(0), outcome(Pass));
        ledger.record(&half(0), case(1), outcome(Crash));
        ledger.record(&half(1), case(1), outcome(Pass));
        assert_eq!(verdicts(&ledger), [(0, Fail), (1, Crash)]);
        assert_eq!(ledger.finished[0].1.checked, 20);
    }

    #[test]
    fn rounds_that_differ_are_flaky() {
        let mut ledger = ledger(1, 1, 2);
        alone(&mut ledger, 0, Pass);
        ledger.record(&Job { round: 1, ..job(&[0]) }, case(0), outcome(Fail));
        assert!(ledger.finished[0].1.is_flaky());
    }

    #[test]
    fn the_case_that_does_it_alone_clears_the_others() {
        for status in [Crash, Timeout] {
            let mut ledger = ledger(3, 1, 1);
            together(&mut ledger, &[0, 1, 2], status);
            alone(&mut ledger, 0, Pass);
            together(&mut ledger, &[1, 2], status);
            alone(&mut ledger, 1, Pass);
            alone(&mut ledger, 2, status);
            assert_eq!(verdicts(&ledger), [(0, Pass), (1, Pass), (2, status)]);
            assert!(ledger.retrials.is_empty());
        }
    }

    #[test]
    fn a_crash_that_does_not_recur_goes_to_the_first_case() {
        let mut ledger = ledger(2, 1, 1);
        together(&mut ledger, &[0, 1], Crash);
        alone(&mut ledger, 0, Pass);
        assert_eq!(verdicts(&ledger), []);
        alone(&mut ledger, 1, Fail);
        assert_eq!(verdicts(&ledger), [(0, Crash), (1, Fail)]);
    }

    #[test]
    fn a_timeout_that_does_not_recur_is_decided_by_a_retrial() {
        for (hung, status) in [(true, Timeout), (false, Pass)] {
            let mut ledger = ledger(2, 1, 1);
            together(&mut ledger, &[0, 1], Timeout);
            alone(&mut ledger, 0, Pass);
            alone(&mut ledger, 1, Pass);
            assert_eq!(verdicts(&ledger), [(1, Pass)]);
            let (number, retrial) = ledger.retrials.pop().unwrap();
            assert_eq!(retrial.job, job(&[0, 1]));
            ledger.decide(number, hung);
            assert_eq!(verdicts(&ledger), [(0, status), (1, Pass)]);
        }
    }

    #[test]
    fn slowness_does_not_hide_an_earlier_crash() {
        let mut ledger = ledger(3, 1, 1);
        together(&mut ledger, &[0, 1, 2], Crash);
        together(&mut ledger, &[1, 2], Timeout);
        for point in 0..3 {
            alone(&mut ledger, point, Pass);
        }
        ledger.decide(0, false);
        assert_eq!(verdicts(&ledger), [(0, Crash), (1, Pass), (2, Pass)]);
    }

    #[test]
    fn a_stopped_run_keeps_failures_and_claims_no_pass() {
        let mut ledger = ledger(2, 2, 1);
        ledger.record(&half(0), case(0), outcome(Pass));
        ledger.record(&half(0), case(1), outcome(Fail));
        assert_eq!(ledger.abandon(), [(case(1), outcome(Fail))]);
    }
}
