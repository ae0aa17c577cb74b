//! Hands jobs to workers, replaces those that die or hang, and emits what happens as events.

use super::journal::{Journal, Key};
use super::ledger::{Incident, Ledger, Retrial};
use super::process::{Pool, Process, RunError};
use crate::device::{DeviceInfo, DeviceKind, KernelInfo};
use crate::input::{Sieve, hash, seed_for};
use crate::plan::{self, Job, Shard, Workload};
use crate::run::artifacts::replay::Replay;
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::{Mode, Phase, Reply, Request, Settings};
use crate::spec::model::{Bound, Form};
use crate::spec::{Case, Suite, Target};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

/// Each process needs a context of its own, which on a GPU is slow to make and to switch to.
const GPU_WORKERS: usize = 4;
/// Loading a driver is not the work of any case.
const START_ALLOWANCE: Duration = Duration::from_secs(60);

pub struct Finished {
    pub case: Case,
    /// Whether other shards have the rest of its elements, or the run stopped before them.
    pub partial: bool,
    pub outcome: Outcome,
}

pub enum Event {
    /// So many more elements of expression tests are done.
    Progress(u64),
    /// A slow reference has judged `done` of the `of` elements of one output.
    Judging {
        case: Case,
        done: usize,
        of: usize,
    },
    Finished(Box<Finished>),
    Replay(Box<Replay>),
    Kernels(Vec<(String, KernelInfo)>),
}

pub struct Run<'a> {
    pub suite: &'a Suite,
    pub settings: &'a Settings,
    /// The processor cores to use.
    pub jobs: usize,
    /// How long a worker may make no progress.
    pub timeout: Duration,
    pub repeat: u32,
}

/// A job that a worker has.
struct Active {
    job: Job,
    pending: Vec<Case>,
    busy: Option<(Phase, Vec<Case>)>,
    /// The cases of the program in use.
    program: Vec<Case>,
    heard: Instant,
    /// If the job is a retrial, whose outcomes do not count.
    retrial: Option<Timed>,
}

/// A retrial that is under way.
struct Timed {
    number: usize,
    phase: Option<Phase>,
    /// The longest time without progress in that phase.
    longest_silence: Duration,
}

impl Active {
    fn hear(&mut self) {
        let phase = self.busy.as_ref().map(|(phase, _)| *phase);
        if let Some(retrial) = &mut self.retrial
            && retrial.phase == phase
        {
            retrial.longest_silence = retrial.longest_silence.max(self.heard.elapsed());
        }
        self.heard = Instant::now();
    }
}

struct Scheduler<'a> {
    run: &'a Run<'a>,
    device: usize,
    pool: &'a mut Pool,
    journal: Option<&'a mut Journal>,
    queue: VecDeque<Job>,
    active: HashMap<usize, Active>,
    /// The cases of each worker's last job, whose program it still has.
    last_cases: HashMap<usize, Vec<Case>>,
    ledger: Ledger,
    workers: usize,
}

impl Run<'_> {
    /// The share of `cases` that is this shard's.
    pub fn workloads(&self, cases: &[Case], shard: Option<Shard>) -> Vec<Workload> {
        let nominal = Target::nominal();
        let elements = |case: Case| match self
            .settings
            .exhaustive
            .then(|| self.suite.specs[case.spec].bind(case, &nominal))
        {
            _ if !self.suite.test(case).is_expression() => 0,
            Some(Ok(Bound { form: Form::Expression(test), .. })) => {
                let lanes = test.lanes_per_row();
                Sieve::new(&test.oracle, self.settings.amount(lanes), 0).generator.rows
                    * lanes as u64
            }
            _ if self.settings.mode == Mode::Verify => self.settings.count,
            _ => 0,
        };
        Workload::share(
            self.suite,
            &cases.par_iter().map(|&case| (case, elements(case))).collect::<Vec<_>>(),
            shard,
        )
    }

    /// Stands for the specs, the files that they read, the cases and the settings.
    pub fn fingerprint(&self, cases: &[Case]) -> u64 {
        let Settings { seed, count, exhaustive, build_options, strict, racers, mode, .. } =
            self.settings;
        let settings = format!(
            "{:?}",
            (
                env!("CARGO_PKG_VERSION"),
                seed,
                count,
                exhaustive,
                build_options,
                strict,
                racers,
                mode,
                self.repeat
            )
        );
        let files: indexmap::IndexSet<_> =
            self.suite.files(cases, build_options).into_iter().flatten().collect();
        let texts =
            self.suite.specs.iter().map(|spec| spec.source.text.replace('\r', "").into_bytes());
        let contents = texts.chain(files.iter().filter_map(|path| std::fs::read(path).ok()));
        let key =
            contents.fold(seed_for(0, settings.as_bytes()), |key, bytes| seed_for(key, &bytes));
        cases.iter().fold(key, |key, case| {
            [case.spec, case.test, case.point].iter().fold(key, |key, &n| hash(key, n as u64 + 1))
        })
    }

    /// Runs `workloads` on one device, until `emit` or an interruption stops it.
    pub fn on(
        &self,
        pool: &mut Pool,
        device: &DeviceInfo,
        workloads: &[Workload],
        journal: Option<&mut Journal>,
        emit: &mut dyn FnMut(Event) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, RunError> {
        let on_gpu = device.kind != DeviceKind::Cpu;
        let workers = match self.settings.mode {
            Mode::Bench => 1,
            _ if on_gpu => self.jobs.min(GPU_WORKERS),
            _ => self.jobs,
        };
        let queue: VecDeque<Job> = (0..self.repeat)
            .flat_map(|round| plan::jobs(self.suite, workloads, workers, round))
            .collect();
        // The parts of one long case go faster on the threads of one process than on several that share a GPU.
        let programs =
            queue.iter().map(|job| (job.cases[0], job.round)).collect::<HashSet<_>>().len();
        let workers = workers.min(if on_gpu { programs } else { queue.len() }).max(1);
        let ledger = Ledger::new(workloads, self.repeat);
        let (active, last_cases) = Default::default();
        let mut scheduler = Scheduler {
            run: self,
            device: device.index,
            pool,
            journal,
            queue,
            active,
            last_cases,
            ledger,
            workers,
        };
        scheduler.resume();
        let partial: HashSet<Case> =
            workloads.iter().filter(|w| w.parts != (0..w.of)).map(|w| w.case).collect();
        let finish = |ledger: &mut Ledger, emit: &mut dyn FnMut(Event) -> ControlFlow<()>| {
            let flows: Vec<_> = (ledger.finished.drain(..))
                .map(|(case, outcome)| {
                    let partial = partial.contains(&case);
                    emit(Event::Finished(Box::new(Finished {
                        case,
                        partial,
                        outcome: if partial { outcome } else { outcome.concluded() },
                    })))
                })
                .collect();
            flows.into_iter().try_for_each(|flow| flow)
        };
        let flow = loop {
            if finish(&mut scheduler.ledger, emit).is_break()
                || scheduler.pool.interrupted.load(Ordering::Relaxed)
            {
                break ControlFlow::Break(());
            }
            scheduler.dispatch()?;
            if scheduler.active.is_empty() {
                break ControlFlow::Continue(());
            }
            if scheduler.step()?.is_some_and(|event| emit(event).is_break()) {
                break ControlFlow::Break(());
            }
        };
        scheduler.pool.retire_used();
        let _ = finish(&mut scheduler.ledger, emit);
        for (case, outcome) in scheduler.ledger.abandon() {
            let _ = emit(Event::Finished(Box::new(Finished { case, partial: true, outcome })));
        }
        Ok(flow)
    }
}

impl Scheduler<'_> {
    fn key(&self, job: &Job, case: Case) -> Key {
        Key { device: self.device, case, round: job.round, part: job.part }
    }

    /// Takes what the journal has out of the queue.
    fn resume(&mut self) {
        for mut job in std::mem::take(&mut self.queue) {
            for case in std::mem::take(&mut job.cases) {
                let key = self.key(&job, case);
                match self.journal.as_mut().and_then(|journal| journal.earlier.remove(&key)) {
                    Some(outcome) => self.ledger.record(&job, case, outcome),
                    None => job.cases.push(case),
                }
            }
            self.queue.push_back(job);
        }
    }

    /// A job whose program the worker has, else one whose program no other worker has, else any.
    fn next_job(&mut self, worker: Option<usize>) -> Option<Job> {
        loop {
            let own = worker.and_then(|worker| self.last_cases.get(&worker));
            let is_fresh =
                |job: &Job| self.active.values().all(|active| active.job.cases != job.cases);
            let position = own
                .filter(|_| self.queue.front().is_some_and(|job| job.part.of > 1))
                .and_then(|own| self.queue.iter().position(|job| job.cases == *own));
            let mut job = self
                .queue
                .remove(position.or_else(|| self.queue.iter().position(is_fresh)).unwrap_or(0))?;
            job.cases.retain(|&case| self.ledger.is_open(case, job.round));
            if !job.cases.is_empty() {
                return Some(job);
            }
        }
    }

    fn dispatch(&mut self) -> Result<(), RunError> {
        while self.active.len() < self.workers {
            let idle = self
                .pool
                .processes
                .keys()
                .copied()
                .filter(|id| !self.active.contains_key(id))
                .min();
            let (job, retrial) = match self.ledger.retrials.pop() {
                Some((number, Retrial { job, phase })) => {
                    (job, Some(Timed { number, phase, longest_silence: Duration::ZERO }))
                }
                None => match self.next_job(idle) {
                    Some(job) => (job, None),
                    None => break,
                },
            };
            let id = idle.map_or_else(|| self.pool.spawn(), Ok)?;
            let Some(process) = self.pool.processes.get_mut(&id) else { break };
            let unsent =
                job.cases.iter().map(|case| case.spec).filter(|&spec| process.specs.insert(spec));
            let sources =
                unsent.map(|spec| (spec, self.run.suite.specs[spec].source.clone())).collect();
            let streaming =
                if self.run.settings.mode == Mode::Verify && self.run.settings.dump.is_none() {
                    self.run.jobs.div_ceil(self.workers)
                } else {
                    1
                };
            process.send(Request {
                device: self.device,
                settings: self.run.settings.clone(),
                sources,
                job: job.clone(),
                threads: [streaming, self.run.jobs],
            });
            self.last_cases.insert(id, job.cases.clone());
            self.active.insert(
                id,
                Active {
                    pending: job.cases.clone(),
                    program: job.cases.clone(),
                    job,
                    busy: None,
                    heard: Instant::now(),
                    retrial,
                },
            );
        }
        Ok(())
    }

    fn record(&mut self, job: &Job, case: Case, outcome: Outcome) -> Result<(), RunError> {
        let key = self.key(job, case);
        if let Some(journal) = self.journal.as_mut().filter(|_| !self.ledger.is_suspect(case)) {
            journal.add(key, &outcome)?;
        }
        self.ledger.record(job, case, outcome);
        self.journal_upheld()
    }

    /// A crash or hang that did not recur would not recur after an interruption either.
    fn journal_upheld(&mut self) -> Result<(), RunError> {
        for Incident { job, outcome, .. } in std::mem::take(&mut self.ledger.upheld) {
            let key = self.key(&job, job.cases[0]);
            if let Some(journal) = &mut self.journal {
                journal.add(key, &outcome)?;
            }
        }
        Ok(())
    }

    /// Ends the retrial that a worker has. If the same program is now well within the timeout,
    /// then its size does not explain the first one, which was a hang.
    fn end_retrial(&mut self, id: usize) -> Result<(), RunError> {
        let retrial = self.active.remove(&id).and_then(|active| active.retrial);
        let retrial = retrial.expect("the worker has a retrial");
        self.ledger.decide(retrial.number, retrial.longest_silence < self.run.timeout / 2);
        self.journal_upheld()
    }

    fn split(&mut self, job: &Job, cases: &[Case]) {
        job.split(self.run.suite, cases)
            .into_iter()
            .rev()
            .for_each(|job| self.queue.push_front(job));
    }

    /// Waits for one reply, or notices a worker that has gone silent.
    fn step(&mut self) -> Result<Option<Event>, RunError> {
        let reply = self.pool.poll();
        if let Some(active) = reply.as_ref().and_then(|(id, _)| self.active.get_mut(id)) {
            active.hear();
        }
        let event = reply.map_or(Ok(None), |(id, reply)| self.receive(id, reply))?;
        let allowed = |active: &Active| {
            self.run.timeout.saturating_add(if active.busy.is_none() {
                START_ALLOWANCE
            } else {
                Duration::ZERO
            })
        };
        if let Some((&id, _)) =
            self.active.iter().find(|(_, active)| active.heard.elapsed() > allowed(active))
        {
            self.lose(
                id,
                Status::Timeout,
                Some(format!("no progress for {} s", self.run.timeout.as_secs_f64())),
            )?;
        }
        Ok(event)
    }

    fn receive(&mut self, id: usize, reply: Option<Reply>) -> Result<Option<Event>, RunError> {
        let is_retrial = self.active.get(&id).is_some_and(|active| active.retrial.is_some());
        match (reply, self.active.get_mut(&id)) {
            (None, _) => self.lose(id, Status::Crash, None)?,
            (Some(Reply::Fault(message)), _) => self.lose(id, Status::Error, Some(message))?,
            (Some(Reply::Done), _) if is_retrial => self.end_retrial(id)?,
            (Some(Reply::Retired), _) if is_retrial => {
                self.pool.processes.remove(&id).map(Process::end);
                self.end_retrial(id)?;
            }
            (Some(reply), _) if is_retrial && !matches!(reply, Reply::Busy(..)) => {}
            (Some(Reply::Progress(elements)), _) => return Ok(Some(Event::Progress(elements))),
            (Some(Reply::Judging { case, done, of }), _) => {
                return Ok(Some(Event::Judging { case, done, of }));
            }
            (Some(Reply::Replay(replay)), _) => return Ok(Some(Event::Replay(replay))),
            (Some(Reply::Kernels(kernels)), _) => return Ok(Some(Event::Kernels(kernels))),
            (Some(Reply::Retired), _) => {
                self.pool.processes.remove(&id).map(Process::end);
                let rest = self
                    .active
                    .remove(&id)
                    .map(|active| Job { cases: active.pending, ..active.job });
                self.queue.extend(rest);
            }
            (Some(Reply::Done), _) => drop(self.active.remove(&id)),
            (Some(Reply::Busy(phase, cases)), Some(active)) => {
                if phase == Phase::Build {
                    active.program.clone_from(&cases);
                }
                active.busy = Some((phase, cases));
            }
            (Some(Reply::Outcome(case, outcome)), Some(active)) => {
                active.pending.retain(|&other| other != case);
                let job = Job { cases: Vec::new(), ..active.job };
                self.record(&job, case, *outcome)?;
            }
            (Some(Reply::Split(cases)), Some(active)) => {
                active.pending.retain(|case| !cases.contains(case));
                let job = active.job.clone();
                self.split(&job, &cases);
            }
            (Some(_), _) => {}
        }
        Ok(None)
    }

    /// Ends a worker. A case that had a program to itself gets the blame; others are run again apart.
    fn lose(&mut self, id: usize, status: Status, cause: Option<String>) -> Result<(), RunError> {
        let (ending, stderr) =
            self.pool.processes.remove(&id).map(|process| process.end()).unwrap_or_default();
        if let Some(retrial) = self.active.get(&id).and_then(|active| active.retrial.as_ref()) {
            // A program that times out again is slow. One that dies is not to be cleared.
            self.ledger.decide(retrial.number, status != Status::Timeout);
            self.active.remove(&id);
            return self.journal_upheld();
        }
        let Some(Active { job, pending, busy, program, .. }) =
            self.active.remove(&id).filter(|active| !active.pending.is_empty())
        else {
            return Ok(());
        };
        let (phase, named) = busy.map_or((None, Vec::new()), |(phase, cases)| (Some(phase), cases));
        let (mut suspects, mut others): (Vec<Case>, Vec<Case>) =
            pending.into_iter().partition(|case| named.contains(case));
        if suspects.is_empty() {
            std::mem::swap(&mut suspects, &mut others);
        }
        self.queue.extend((!others.is_empty()).then(|| Job { cases: others.clone(), ..job }));
        let when = match phase {
            Some(Phase::Build) => "in the build",
            Some(Phase::Run) => "in the launch",
            None => "before the build",
        };
        let message = format!("{} {when}", cause.unwrap_or(format!("the worker died ({ending})")));
        if let ([guilty], [_]) = (&suspects[..], &program[..]) {
            return self.record(&job, *guilty, Outcome::new(status, message).with_log(&stderr));
        }
        self.split(&job, &suspects);
        suspects.extend(others.into_iter().filter(|case| program.contains(case)));
        let message = format!(
            "{message}, in a program of {} cases, and not when they ran apart",
            program.len()
        );
        // Many cases may take long together and be fine, but a crash is a crash.
        let retrial = (status == Status::Timeout)
            .then_some(Retrial { job: Job { cases: program, ..job }, phase });
        self.ledger.suspect(Incident {
            job: Job { cases: suspects, ..job },
            outcome: Outcome::new(status, message).with_log(&stderr),
            retrial,
        });
        Ok(())
    }
}
