//! The worker processes of a run, and the devices that they have found.

use super::error::RunError;
use super::process::{Incoming, WorkerEntry, WorkerExit, WorkerId, WorkerProcess};
use crate::device::{DeviceInfo, OclgrindSetup};
use crate::run::protocol::{FoundDevices, Reply};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// How often the parent looks for an interruption or a timeout.
const POLL: Duration = Duration::from_millis(20);
/// How long drivers may take to list their devices.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How long an interrupted run waits for its workers to go.
const INTERRUPTED_WAIT: Duration = Duration::from_secs(2);

/// Dropping the pool ends all of its workers.
pub struct WorkerPool {
    entry: WorkerEntry,
    oclgrind: OclgrindSetup,
    workers: BTreeMap<WorkerId, WorkerProcess>,
    spawned: usize,
    sender: Sender<(WorkerId, Incoming)>,
    incoming: Receiver<(WorkerId, Incoming)>,
    /// What the first worker to answer found.
    found: Option<FoundDevices>,
    interrupted: &'static AtomicBool,
}

impl WorkerPool {
    /// Starts `workers` at once, so that drivers load while the parent reads the specs.
    /// Whatever waits for the workers gives up once `interrupted` is set.
    pub fn start(
        entry: WorkerEntry,
        oclgrind: OclgrindSetup,
        workers: usize,
        interrupted: &'static AtomicBool,
    ) -> Result<WorkerPool, RunError> {
        let (sender, incoming) = mpsc::channel();
        let mut pool = WorkerPool {
            entry,
            oclgrind,
            workers: BTreeMap::new(),
            spawned: 0,
            sender,
            incoming,
            found: None,
            interrupted,
        };
        for _ in 0..workers {
            pool.spawn()?;
        }
        Ok(pool)
    }

    /// The devices that can launch kernels. It is an error if there is none.
    pub fn devices(&mut self) -> Result<&[DeviceInfo], RunError> {
        self.leading_devices(|device| device.launches)
    }

    /// The same, and after them a compiler that has no device behind it.
    pub fn devices_and_compilers(&mut self) -> Result<&[DeviceInfo], RunError> {
        self.leading_devices(|_| true)
    }

    /// What went wrong with the drivers that gave no device, once the devices are known.
    pub fn troubles(&self) -> &[String] {
        self.found.as_ref().map_or(&[], |found| &found.troubles)
    }

    fn leading_devices(
        &mut self,
        is_usable: impl Fn(&DeviceInfo) -> bool,
    ) -> Result<&[DeviceInfo], RunError> {
        let found = match self.found.take() {
            Some(found) => found,
            None => self.wait_for_devices()?,
        };
        let FoundDevices { devices, troubles } = self.found.insert(found);
        match &devices[..devices.partition_point(is_usable)] {
            [] if troubles.is_empty() => Err(RunError::NoDevice("no driver has one".into())),
            [] => Err(RunError::NoDevice(troubles.join("; "))),
            usable => Ok(usable),
        }
    }

    fn wait_for_devices(&mut self) -> Result<FoundDevices, RunError> {
        let started = Instant::now();
        loop {
            let incoming = self.poll();
            if self.is_interrupted() {
                return Err(RunError::Interrupted);
            }
            match incoming {
                Some((_, Incoming::Reply(Reply::Devices(found)))) => return Ok(found),
                Some((id, _)) => {
                    let WorkerExit { status, log } = self.end(id);
                    return Err(RunError::Enumeration(format!("{status}\n{log}").trim().into()));
                }
                None if started.elapsed() > START_TIMEOUT => {
                    return Err(RunError::Enumeration("a driver hangs".into()));
                }
                None => {}
            }
        }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub(super) fn spawn(&mut self) -> Result<WorkerId, RunError> {
        let id = WorkerId(self.spawned);
        let worker = WorkerProcess::spawn(self.entry, &self.oclgrind, id, self.sender.clone());
        self.workers.insert(id, worker.map_err(RunError::Spawn)?);
        self.spawned += 1;
        Ok(id)
    }

    /// The workers that have not been ended, the oldest first.
    pub(super) fn ids(&self) -> impl Iterator<Item = WorkerId> {
        self.workers.keys().copied()
    }

    pub(super) fn worker(&mut self, id: WorkerId) -> &mut WorkerProcess {
        self.workers.get_mut(&id).expect("the worker has not been ended")
    }

    /// The next thing to come from a worker that has not been ended, if it comes soon.
    pub(super) fn poll(&self) -> Option<(WorkerId, Incoming)> {
        self.incoming.recv_timeout(POLL).ok().filter(|(id, _)| self.workers.contains_key(id))
    }

    pub(super) fn end(&mut self, id: WorkerId) -> WorkerExit {
        let mut worker = self.workers.remove(&id).expect("a worker is ended once");
        worker.kill();
        worker.wait()
    }

    /// Ends the workers that are tied to a device and a suite.
    pub(super) fn end_used(&mut self) {
        self.end_where(|worker| worker.is_used);
    }

    fn end_where(&mut self, should_end: impl Fn(&WorkerProcess) -> bool) {
        let ended = self.workers.extract_if(.., |_, worker| should_end(worker));
        let mut ended: Vec<WorkerProcess> = ended.map(|(_, worker)| worker).collect();
        for worker in &mut ended {
            worker.kill();
        }
        // A GPU's driver takes up to a second to let a killed process go. No report should wait
        // for that, so another thread does.
        let (gone, all_gone) = mpsc::channel();
        std::thread::spawn(move || {
            for worker in ended {
                worker.wait();
            }
            gone.send(())
        });
        let _ = all_gone.recv_timeout(if self.is_interrupted() { INTERRUPTED_WAIT } else { POLL });
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        self.end_where(|_| true);
    }
}
