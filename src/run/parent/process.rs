//! One worker process, as the parent sees it.

use crate::device::OclgrindSetup;
use crate::run::capture;
use crate::run::protocol::{self, Reply, Request};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};

/// How much of the end of a worker's standard error is kept as a log.
const MAX_LOG: usize = 8 << 10;

/// A worker is a copy of the running executable. This is how that copy learns what it is.
#[derive(Clone, Copy)]
pub enum WorkerEntry {
    /// By the argument [`WorkerEntry::SUBCOMMAND`], which `ocl-spec`'s own `main` looks for.
    Subcommand,
    /// By the environment variable [`WorkerEntry::VARIABLE`], which the library looks for before
    /// the `main` of a program that knows nothing of workers.
    BeforeMain,
}

impl WorkerEntry {
    pub const SUBCOMMAND: &str = "worker";
    pub const VARIABLE: &str = "OCL_SPEC_WORKER";

    fn command(self) -> io::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        match self {
            WorkerEntry::Subcommand => command.arg(Self::SUBCOMMAND),
            // The argument only labels the process for tools such as `ps`.
            WorkerEntry::BeforeMain => command.arg("(worker)").env(Self::VARIABLE, "1"),
        };
        // NVIDIA's cache does not notice when an included file changes.
        if std::env::var_os("CUDA_CACHE_DISABLE").is_none() {
            command.env("CUDA_CACHE_DISABLE", "1");
        }
        // A group of its own keeps Ctrl-C from looking like a crash, and lets one signal end the
        // worker's children too.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(command)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct WorkerId(pub usize);

/// What comes from a worker's pipe.
pub(super) enum Incoming {
    Reply(Reply),
    /// The pipe has closed, or carries nonsense.
    Closed,
}

/// What is known of a worker that has ended.
pub(super) struct WorkerExit {
    /// Such as `signal: 11 (SIGSEGV)`.
    pub status: String,
    /// The end of what it wrote to standard error.
    pub log: String,
}

pub(super) struct WorkerProcess {
    child: Child,
    requests: Sender<Request>,
    stderr: File,
    /// The positions of the specs that it has been sent.
    pub specs: HashSet<usize>,
    /// Whether it has had a request, which ties it to one device and one suite.
    pub is_used: bool,
}

impl WorkerProcess {
    /// Starts a worker, with a thread for each of its pipes so that the parent never blocks on one.
    pub fn spawn(
        entry: WorkerEntry,
        oclgrind: &OclgrindSetup,
        id: WorkerId,
        incoming: Sender<(WorkerId, Incoming)>,
    ) -> io::Result<WorkerProcess> {
        let stderr = capture::new_file()?;
        let mut command = entry.command()?;
        oclgrind.apply(&mut command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
        let mut child = command.spawn()?;
        let mut input = child.stdin.take().expect("standard input is a pipe");
        let output = child.stdout.take().expect("standard output is a pipe");

        let (requests, unsent) = mpsc::channel::<Request>();
        std::thread::spawn(move || {
            unsent.iter().try_for_each(|request| protocol::send(&request, &mut input))
        });
        std::thread::spawn(move || {
            for reply in protocol::receive(BufReader::new(output)) {
                incoming.send((id, Incoming::Reply(reply))).ok()?;
            }
            incoming.send((id, Incoming::Closed)).ok()
        });
        Ok(WorkerProcess { child, requests, stderr, specs: HashSet::new(), is_used: false })
    }

    pub fn send(&mut self, request: Request) {
        self.is_used = true;
        // If the process has died, the thread that reads from it says so.
        let _ = self.requests.send(request);
    }

    /// Kills the worker and whatever its driver has started.
    pub fn kill(&mut self) {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        let _ = self.child.kill();
    }

    pub fn wait(mut self) -> WorkerExit {
        let status = match self.child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        let stderr = capture::read(&self.stderr);
        let start = stderr.ceil_char_boundary(stderr.len().saturating_sub(MAX_LOG));
        WorkerExit { status, log: stderr[start..].into() }
    }
}
