//! The parent's side of its worker processes.

use crate::device::DeviceInfo;
use crate::run::protocol::{Reply, Request, send};
use crate::run::worker::context::{read_stream, stream_file};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

/// In the environment, it makes any executable that has this library a worker.
pub(crate) const WORKER_VARIABLE: &str = "OCL_SPEC_WORKER";
/// How often the parent looks for an interruption or a timeout.
const POLL: Duration = Duration::from_millis(20);
const START_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum RunError {
    #[error("cannot start a worker process: {0}")]
    Spawn(io::Error),
    #[error("listing the devices failed: {0}")]
    #[diagnostic(help(
        "a driver is broken; OCL_ICD_VENDORS can name a folder with the .icd files of the others"
    ))]
    Enumeration(String),
    #[error("no device: {0}")]
    #[diagnostic(help(
        "install your GPU's driver, or PoCL to run on the CPU: `apt install pocl-opencl-icd`, `dnf install pocl` \
         or `conda install pocl`. In a checkout, scripts/run does that."
    ))]
    NoDevice(String),
    #[error("no device matches `{selector}`")]
    #[diagnostic(help("the devices are:\n{devices}"))]
    NoMatch { selector: String, devices: String },
    #[error("the journal {path}: {why}")]
    Journal { path: String, why: String },
    #[error("interrupted")]
    Interrupted,
}

/// Ends this worker, with whatever its driver has started, and runs no driver's exit handlers.
pub(crate) fn end_own_process() -> ! {
    #[cfg(unix)]
    if rustix::process::getpgrp() == rustix::process::getpid() {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    }
    std::process::abort()
}

pub(crate) struct Process {
    child: Child,
    requests: Sender<Request>,
    stderr: File,
    /// The specs that it has been sent.
    pub specs: HashSet<usize>,
    pub used: bool,
}

impl Process {
    pub fn send(&mut self, request: Request) {
        self.used = true;
        // If the process has died, its reader says so.
        let _ = self.requests.send(request);
    }

    fn kill(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        let _ = self.child.kill();
    }

    /// How the process ended, and the end of what it wrote to standard error.
    pub fn end(mut self) -> (String, String) {
        self.kill();
        let status =
            self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let stderr = read_stream(&self.stderr);
        (status, stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(8 << 10))..].into())
    }
}

/// The worker processes. Dropping it ends them all.
pub struct Pool {
    pub(crate) processes: HashMap<usize, Process>,
    spawned: usize,
    sender: Sender<(usize, Option<Reply>)>,
    replies: Receiver<(usize, Option<Reply>)>,
    /// With the troubles of the backends that gave none.
    devices: Option<(Vec<DeviceInfo>, Vec<String>)>,
    pub(crate) interrupted: &'static AtomicBool,
}

impl Pool {
    /// Starts `workers` at once, so that drivers load while the parent reads the specs.
    pub fn start(workers: usize, interrupted: &'static AtomicBool) -> Result<Pool, RunError> {
        let (sender, replies) = mpsc::channel();
        let mut pool = Pool {
            processes: HashMap::new(),
            spawned: 0,
            sender,
            replies,
            devices: None,
            interrupted,
        };
        (0..workers).try_for_each(|_| pool.spawn().map(drop))?;
        Ok(pool)
    }

    pub(crate) fn spawn(&mut self) -> Result<usize, RunError> {
        let (id, sender) = (self.spawned, self.sender.clone());
        let start = || {
            let stderr = stream_file()?;
            let mut command = Command::new(std::env::current_exe()?);
            command
                .arg("(worker)")
                .env(WORKER_VARIABLE, "1")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(stderr.try_clone()?);
            // NVIDIA's cache does not notice when an included file changes.
            command.env(
                "CUDA_CACHE_DISABLE",
                std::env::var_os("CUDA_CACHE_DISABLE").unwrap_or("1".into()),
            );
            // A group of its own keeps Ctrl-C from looking like a crash, and lets one signal end its children too.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            let mut child = command.spawn()?;
            let (mut input, output) =
                child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            let (requests, pending) = mpsc::channel::<Request>();
            std::thread::spawn(move || {
                pending.iter().try_for_each(|request| send(&request, &mut input))
            });
            std::thread::spawn(move || {
                let replies = BufReader::new(output)
                    .lines()
                    .map_while(|line| serde_json::from_str(&line.ok()?).ok());
                replies.map(Some).chain([None]).try_for_each(|reply| sender.send((id, reply)).ok())
            });
            Ok(Process { child, requests, stderr, specs: HashSet::new(), used: false })
        };
        self.processes.insert(id, start().map_err(RunError::Spawn)?);
        self.spawned += 1;
        Ok(id)
    }

    /// The next reply of a live process, if one comes soon; `None` in place of a reply is its end.
    pub(crate) fn poll(&self) -> Option<(usize, Option<Reply>)> {
        self.replies.recv_timeout(POLL).ok().filter(|(id, _)| self.processes.contains_key(id))
    }

    /// The devices, with or without a compiler that has none behind it, and the troubles of backends.
    pub fn devices(&mut self, compilers: bool) -> Result<(&[DeviceInfo], &[String]), RunError> {
        let started = Instant::now();
        while self.devices.is_none() {
            match self.poll() {
                _ if self.interrupted.load(Ordering::Relaxed) => return Err(RunError::Interrupted),
                Some((_, Some(Reply::Devices(devices, troubles)))) => {
                    self.devices = Some((devices, troubles))
                }
                Some((id, _)) => {
                    let (status, stderr) =
                        self.processes.remove(&id).map(Process::end).unwrap_or_default();
                    return Err(RunError::Enumeration(format!("{status}\n{stderr}").trim().into()));
                }
                None if started.elapsed() > START_TIMEOUT => {
                    return Err(RunError::Enumeration("a driver hangs".into()));
                }
                None => {}
            }
        }
        let (devices, troubles) = self.devices.get_or_insert_default();
        match &devices[..devices.partition_point(|device| device.launches || compilers)] {
            [] if troubles.is_empty() => Err(RunError::NoDevice("no driver has one".into())),
            [] => Err(RunError::NoDevice(troubles.join("; "))),
            usable => Ok((usable, troubles)),
        }
    }

    /// Ends the processes that are tied to a device and a suite.
    pub(crate) fn retire_used(&mut self) {
        let mut used: Vec<Process> = self
            .processes
            .extract_if(|_, process| process.used)
            .map(|(_, process)| process)
            .collect();
        used.iter_mut().for_each(Process::kill);
        // A GPU's driver takes up to a second to let a killed process go, which no report waits for.
        let (gone, all_gone) = mpsc::channel();
        std::thread::spawn(move || {
            used.iter_mut().for_each(|process| drop(process.child.wait()));
            gone.send(())
        });
        let _ = all_gone.recv_timeout(if self.interrupted.load(Ordering::Relaxed) {
            100 * POLL
        } else {
            POLL
        });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.processes.values_mut().for_each(|process| process.used = true);
        self.retire_used();
    }
}
