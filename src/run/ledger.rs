//! Adds up the parts and repeats of each case, and sees that no crash goes unreported.

use super::outcome::{Outcome, Status};
use crate::plan::{Job, Workload};
use crate::spec::Case;
use std::collections::{BTreeMap, HashMap};

#[derive(Clone)]
struct Round {
    /// By their index, so that they merge in the same order however they came.
    parts: BTreeMap<u64, Outcome>,
    missing: u64,
}

/// A worker died with several cases in flight, and they are being run again apart.
struct Incident {
    job: Job,
    unsettled: Vec<Case>,
    /// For the first of the cases, unless one of them shows the fault on its own.
    outcome: Option<Outcome>,
}

pub(super) struct Ledger {
    open: HashMap<Case, Vec<Round>>,
    incidents: Vec<Incident>,
    /// Cases that are complete and have not been taken yet.
    pub finished: Vec<(Case, Outcome)>,
}

impl Ledger {
    pub fn new(workloads: &[Workload], rounds: u32) -> Ledger {
        let rounds = |w: &Workload| {
            vec![
                Round { parts: BTreeMap::new(), missing: w.parts.end - w.parts.start };
                rounds as usize
            ]
        };
        Ledger {
            open: workloads.iter().map(|w| (w.case, rounds(w))).collect(),
            incidents: Vec::new(),
            finished: Vec::new(),
        }
    }

    pub fn is_open(&self, case: Case, round: u32) -> bool {
        self.open.get(&case).is_some_and(|rounds| rounds[round as usize].missing > 0)
    }

    fn concerns(incident: &Incident, job: &Job, case: Case) -> bool {
        (incident.job.round, incident.job.part) == (job.round, job.part)
            && incident.unsettled.contains(&case)
    }

    /// Notes that `job`'s cases died together with this outcome.
    pub fn suspect(&mut self, job: Job, outcome: Outcome) {
        let repeated = self
            .incidents
            .iter_mut()
            .filter(|incident| job.cases.iter().any(|&case| Self::concerns(incident, &job, case)));
        repeated.for_each(|incident| incident.outcome = None);
        self.incidents.push(Incident { unsettled: job.cases.clone(), job, outcome: Some(outcome) });
    }

    /// Whether a case's verdict still hangs on an incident.
    pub fn is_suspect(&self, case: Case) -> bool {
        self.incidents
            .iter()
            .any(|incident| incident.job.cases[0] == case && incident.outcome.is_some())
    }

    pub fn record(&mut self, job: &Job, case: Case, outcome: Outcome) {
        let (status, ends_round) = (outcome.status, !outcome.status.ran());
        for incident in &mut self.incidents {
            if Self::concerns(incident, job, case)
                || (ends_round
                    && incident.job.round == job.round
                    && incident.unsettled.contains(&case))
            {
                incident.unsettled.retain(|&other| other != case);
                incident.outcome = incident.outcome.take().filter(|_| status < Status::Error);
            }
        }
        if let Some(round) = self
            .open
            .get_mut(&case)
            .map(|rounds| &mut rounds[job.round as usize])
            .filter(|round| round.missing > 0)
        {
            round.parts.insert(job.part.index, outcome);
            round.missing = if ends_round { 0 } else { round.missing - 1 };
        }
        let settled: Vec<Incident> = self
            .incidents
            .extract_if(.., |incident| incident.unsettled.is_empty() || incident.outcome.is_none())
            .collect();
        for Incident { job, outcome, .. } in settled {
            if let Some((rounds, outcome)) = self.open.get_mut(&job.cases[0]).zip(outcome) {
                rounds[job.round as usize].parts.insert(u64::MAX - job.part.index, outcome);
            }
            self.close(job.cases[0]);
        }
        self.close(case);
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

    /// When a run stops early: finishes the cases that have already failed in some part.
    pub fn abandon(&mut self) {
        let partial = self.open.drain().map(|(case, rounds)| (case, Self::total(rounds)));
        self.finished.extend(partial.filter(|(_, outcome)| outcome.status.is_failure()));
    }
}
