//! Hands jobs to workers, replaces those that die or hang, and emits what happens as events.

use super::active::{ActiveJob, Suspicion};
use super::error::RunError;
use super::journal::{Journal, JournalKey};
use super::pool::WorkerPool;
use super::process::{Incoming, WorkerExit, WorkerId};
use super::tracker::{CaseTracker, Incident, RetryId, TimedOut, TimeoutCause};
use crate::plan::{Job, Workload};
use crate::run::Replay;
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::{NamedKernel, Phase, Reply, Request, Settings, ThreadCounts};
use crate::spec::{Case, Suite};
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::time::Duration;

pub struct FinishedCase {
    pub case: Case,
    /// Whether other shards have the rest of its elements, or the run stopped before them.
    pub partial: bool,
    pub outcome: Outcome,
}

pub enum RunEvent {
    /// So many more elements of expression tests are done.
    Progress(u64),
    /// A slow reference has judged `done` of the `of` elements of one output.
    Judging {
        case: Case,
        done: usize,
        of: usize,
    },
    Finished(Box<FinishedCase>),
    Replay(Box<Replay>),
    Kernels(Vec<NamedKernel>),
}

/// Takes each event, and breaks to stop the run.
pub type Emit<'a> = dyn FnMut(RunEvent) -> ControlFlow<()> + 'a;

/// The jobs for one device, and how to run them.
pub(super) struct Schedule<'a> {
    pub suite: &'a Suite,
    pub settings: &'a Settings,
    pub device: usize,
    pub timeout: Duration,
    pub rounds: u32,
    /// The most workers that have a job at once.
    pub workers: usize,
    pub threads: ThreadCounts,
    pub queue: VecDeque<Job>,
}

/// How a worker was lost.
enum WorkerLoss {
    Died,
    Silent,
    /// It said that a call into the driver failed.
    Fault(String),
}

pub(super) struct Scheduler<'a> {
    schedule: Schedule<'a>,
    pool: &'a mut WorkerPool,
    journal: Option<&'a mut Journal>,
    tracker: CaseTracker,
    active: HashMap<WorkerId, ActiveJob>,
    /// The cases of each worker's last job, whose program it still has.
    last_cases: HashMap<WorkerId, Vec<Case>>,
    /// The cases of which other shards have some parts.
    partial: HashSet<Case>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        schedule: Schedule<'a>,
        workloads: &[Workload],
        pool: &'a mut WorkerPool,
        journal: Option<&'a mut Journal>,
    ) -> Scheduler<'a> {
        let partial = workloads.iter().filter(|workload| workload.parts != (0..workload.of));
        Scheduler {
            tracker: CaseTracker::new(workloads, schedule.rounds),
            schedule,
            pool,
            journal,
            active: HashMap::new(),
            last_cases: HashMap::new(),
            partial: partial.map(|workload| workload.case).collect(),
        }
    }

    pub fn run(mut self, emit: &mut Emit) -> Result<ControlFlow<()>, RunError> {
        self.resume();
        let flow = self.run_queue(emit)?;
        self.pool.end_used();
        // The run is over, so it no longer matters whether `emit` breaks.
        let _ = self.emit_finished(emit);
        for (case, outcome) in self.tracker.abandon() {
            let finished = FinishedCase { case, partial: true, outcome };
            let _ = emit(RunEvent::Finished(Box::new(finished)));
        }
        Ok(flow)
    }

    fn run_queue(&mut self, emit: &mut Emit) -> Result<ControlFlow<()>, RunError> {
        loop {
            if self.emit_finished(emit).is_break() || self.pool.is_interrupted() {
                return Ok(ControlFlow::Break(()));
            }
            self.dispatch()?;
            if self.active.is_empty() {
                return Ok(ControlFlow::Continue(()));
            }
            let event = match self.pool.poll() {
                Some((worker, incoming)) => self.receive(worker, incoming)?,
                None => None,
            };
            self.end_an_overdue_worker()?;
            if let Some(event) = event
                && emit(event).is_break()
            {
                return Ok(ControlFlow::Break(()));
            }
        }
    }

    /// Emits every case that is complete, even after `emit` has asked to stop.
    fn emit_finished(&mut self, emit: &mut Emit) -> ControlFlow<()> {
        let mut flow = ControlFlow::Continue(());
        for (case, outcome) in self.tracker.take_finished() {
            let partial = self.partial.contains(&case);
            // Only a whole case can be found void. For a partial one, `merge` does that.
            let outcome = if partial { outcome } else { outcome.concluded() };
            let finished = FinishedCase { case, partial, outcome };
            if emit(RunEvent::Finished(Box::new(finished))).is_break() {
                flow = ControlFlow::Break(());
            }
        }
        flow
    }

    fn journal_key(&self, job: &Job, case: Case) -> JournalKey {
        JournalKey { device: self.schedule.device, case, round: job.round, part: job.part }
    }

    /// Takes what the journal has out of the queue.
    fn resume(&mut self) {
        for mut job in std::mem::take(&mut self.schedule.queue) {
            for case in std::mem::take(&mut job.cases) {
                let key = self.journal_key(&job, case);
                match self.journal.as_mut().and_then(|journal| journal.take_earlier(key)) {
                    Some(outcome) => self.tracker.record(&job, case, outcome),
                    None => job.cases.push(case),
                }
            }
            self.schedule.queue.push_back(job);
        }
    }

    /// Gives out jobs until there are no more, or enough workers have one.
    fn dispatch(&mut self) -> Result<(), RunError> {
        while self.active.len() < self.schedule.workers {
            let idle = self.pool.ids().find(|worker| !self.active.contains_key(worker));
            let active = if let Some(retry) = self.tracker.next_retry() {
                ActiveJob::retrying(retry)
            } else if let Some(job) = self.next_job(idle) {
                ActiveJob::new(job)
            } else {
                break;
            };
            let worker = match idle {
                Some(worker) => worker,
                None => self.pool.spawn()?,
            };
            self.send(worker, &active.job);
            self.active.insert(worker, active);
        }
        Ok(())
    }

    /// Takes a job from the queue, without the cases that need it no longer.
    fn next_job(&mut self, worker: Option<WorkerId>) -> Option<Job> {
        loop {
            let mut job = self.schedule.queue.remove(self.best_position(worker))?;
            job.cases.retain(|&case| self.tracker.is_open(case, job.round));
            if !job.cases.is_empty() {
                return Some(job);
            }
        }
    }

    /// The place in the queue that saves the most builds: that of another part of the worker's
    /// last cases, else of a job whose program no other worker has, else the first.
    fn best_position(&self, worker: Option<WorkerId>) -> usize {
        let queue = &self.schedule.queue;
        if queue.front().is_some_and(|job| job.part.of > 1)
            && let Some(last) = worker.and_then(|worker| self.last_cases.get(&worker))
            && let Some(position) = queue.iter().position(|job| job.cases == *last)
        {
            return position;
        }
        let is_new = |job: &Job| self.active.values().all(|active| active.job.cases != job.cases);
        queue.iter().position(is_new).unwrap_or(0)
    }

    fn send(&mut self, worker: WorkerId, job: &Job) {
        let Schedule { suite, settings, device, threads, .. } = self.schedule;
        let process = self.pool.worker(worker);
        let mut sources = BTreeMap::new();
        for case in &job.cases {
            if process.specs.insert(case.spec) {
                sources.insert(case.spec, suite.specs[case.spec].source.clone());
            }
        }
        let settings = settings.clone();
        process.send(Request { device, settings, sources, job: job.clone(), threads });
        self.last_cases.insert(worker, job.cases.clone());
    }

    fn receive(
        &mut self,
        worker: WorkerId,
        incoming: Incoming,
    ) -> Result<Option<RunEvent>, RunError> {
        let Some(active) = self.active.get_mut(&worker) else {
            // All that a worker without a job can do is list its devices, or die.
            if let Incoming::Closed = incoming {
                self.pool.end(worker);
            }
            return Ok(None);
        };
        active.hear();
        let Incoming::Reply(reply) = incoming else {
            self.lose(worker, WorkerLoss::Died)?;
            return Ok(None);
        };
        match reply {
            Reply::Devices(_) => {}
            Reply::Busy(activity) => active.begin(activity),
            Reply::Fault(message) => self.lose(worker, WorkerLoss::Fault(message))?,
            Reply::Done => self.end_job(worker)?,
            Reply::Retired => {
                if active.retry.is_none() {
                    let rest = Job { cases: active.pending.clone(), ..active.job };
                    self.schedule.queue.push_back(rest);
                }
                self.pool.end(worker);
                self.end_job(worker)?;
            }
            _ if active.retry.is_some() => {}
            Reply::Outcome(case, outcome) => {
                active.pending.retain(|&other| other != case);
                let job = Job { cases: vec![case], ..active.job };
                self.record(&job, case, *outcome)?;
            }
            Reply::Split(cases) => {
                active.pending.retain(|case| !cases.contains(case));
                let job = active.job.clone();
                self.split(&job, &cases);
            }
            Reply::Progress(elements) => return Ok(Some(RunEvent::Progress(elements))),
            Reply::Judging { case, done, of } => {
                return Ok(Some(RunEvent::Judging { case, done, of }));
            }
            Reply::Replay(replay) => return Ok(Some(RunEvent::Replay(replay))),
            Reply::Kernels(kernels) => return Ok(Some(RunEvent::Kernels(kernels))),
        }
        Ok(None)
    }

    fn record(&mut self, job: &Job, case: Case, outcome: Outcome) -> Result<(), RunError> {
        // A suspect's own outcome may not be its verdict, so a resumed run must not rely on it.
        if !self.tracker.is_suspect(case) {
            self.add_to_journal(job, case, &outcome)?;
        }
        self.tracker.record(job, case, outcome);
        self.journal_upheld()
    }

    fn add_to_journal(&mut self, job: &Job, case: Case, outcome: &Outcome) -> Result<(), RunError> {
        let key = self.journal_key(job, case);
        match &mut self.journal {
            Some(journal) => journal.add(key, outcome),
            None => Ok(()),
        }
    }

    /// A crash or hang that did not recur would not recur after an interruption either, so the
    /// journal has to remember it.
    fn journal_upheld(&mut self) -> Result<(), RunError> {
        for incident in self.tracker.take_upheld() {
            self.add_to_journal(&incident.job, incident.blamed(), &incident.outcome)?;
        }
        Ok(())
    }

    fn end_job(&mut self, worker: WorkerId) -> Result<(), RunError> {
        let active = self.active.remove(&worker).expect("the worker has a job");
        match active.retry {
            Some(retry) => self.end_retry(retry.id, retry.cause(self.schedule.timeout)),
            None => Ok(()),
        }
    }

    fn end_retry(&mut self, id: RetryId, cause: TimeoutCause) -> Result<(), RunError> {
        self.tracker.end_retry(id, cause);
        self.journal_upheld()
    }

    /// Puts `cases` at the front of the queue, as several smaller jobs.
    fn split(&mut self, job: &Job, cases: &[Case]) {
        for smaller in job.split(self.schedule.suite, cases).into_iter().rev() {
            self.schedule.queue.push_front(smaller);
        }
    }

    fn end_an_overdue_worker(&mut self) -> Result<(), RunError> {
        let timeout = self.schedule.timeout;
        match self.active.iter().find(|(_, active)| active.is_overdue(timeout)) {
            Some((&worker, _)) => self.lose(worker, WorkerLoss::Silent),
            None => Ok(()),
        }
    }

    /// Ends a worker that cannot finish its job.
    fn lose(&mut self, worker: WorkerId, loss: WorkerLoss) -> Result<(), RunError> {
        let WorkerExit { status: exit_status, log } = self.pool.end(worker);
        let active = self.active.remove(&worker).expect("the worker has a job");
        if let Some(retry) = active.retry {
            // A program that times out again is slow. One that dies is not to be cleared.
            let cause = match loss {
                WorkerLoss::Silent => TimeoutCause::Slowness,
                WorkerLoss::Died | WorkerLoss::Fault(_) => TimeoutCause::Fault,
            };
            return self.end_retry(retry.id, cause);
        }
        if active.pending.is_empty() {
            return Ok(());
        }
        let seconds = self.schedule.timeout.as_secs_f64();
        let (status, what) = match loss {
            WorkerLoss::Died => (Status::Crash, format!("the worker died ({exit_status})")),
            WorkerLoss::Silent => (Status::Timeout, format!("no progress for {seconds} s")),
            WorkerLoss::Fault(message) => (Status::Error, message),
        };
        let when = match active.phase() {
            Some(Phase::Build) => "in the build",
            Some(Phase::Reference) => "in the reference",
            Some(Phase::Run) => "in the launch",
            None => "before the build",
        };
        // The kernel under test has not run, so it has neither crashed nor hung.
        let status = if active.phase() == Some(Phase::Reference) { Status::Error } else { status };
        self.blame(active, status, &format!("{what} {when}"), &log)
    }

    /// A case that had a program to itself gets the blame for a loss. Others are run again apart.
    fn blame(
        &mut self,
        lost: ActiveJob,
        status: Status,
        message: &str,
        log: &str,
    ) -> Result<(), RunError> {
        let Suspicion { mut suspects, others } = lost.suspicion();
        let phase = lost.phase();
        let ActiveJob { job, program, .. } = lost;
        if !others.is_empty() {
            self.schedule.queue.push_back(Job { cases: others.clone(), ..job });
        }
        if suspects.len() == 1 && program.len() == 1 {
            return self.record(&job, suspects[0], Outcome::new(status, message).with_log(log));
        }
        self.split(&job, &suspects);
        // The code of any case in the program may be the cause, whichever case was running.
        suspects.extend(others.into_iter().filter(|case| program.contains(case)));
        let size = program.len();
        let message =
            format!("{message}, in a program of {size} cases, and not when they ran apart");
        // Many cases may take long together and be fine, but a crash is a crash.
        let program = TimedOut { job: Job { cases: program, ..job }, phase };
        self.tracker.suspect(Incident {
            job: Job { cases: suspects, ..job },
            outcome: Outcome::new(status, message).with_log(log),
            timed_out: (status == Status::Timeout).then_some(program),
        });
        Ok(())
    }
}
