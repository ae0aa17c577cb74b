//! A worker's connection to its parent, and the standard streams that drivers print to.

use crate::device::flush_driver_output;
use crate::run::capture;
use crate::run::protocol::{self, Activity, Phase, Reply};
use crate::spec::Case;
use filedescriptor::{FileDescriptor, StdioDescriptor};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The shortest time between two reports of progress.
const HEARTBEAT: Duration = Duration::from_millis(50);

/// Ends this worker, with whatever its driver has started, and runs no driver's exit handlers.
pub(super) fn end_own_process() -> ! {
    #[cfg(unix)]
    if rustix::process::getpgrp() == rustix::process::getpid() {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    }
    std::process::abort()
}

/// The worker's end of the protocol. It takes the pipe that was standard output for itself, and
/// puts a file in its place, so that nothing a driver prints can reach the parent as a message.
pub(crate) struct ParentLink {
    pipe: Arc<Mutex<ReplyPipe>>,
    stdout: File,
    stderr: File,
    retired: AtomicBool,
}

struct ReplyPipe {
    descriptor: FileDescriptor,
    /// Elements that are done, and that the parent has not been told of.
    unreported: u64,
    last_message: Instant,
    /// How many [`HostWork`] guards are alive.
    host_workers: usize,
}

impl ReplyPipe {
    /// A failure to send means that the parent is gone. The end of input then ends this process.
    fn send(&mut self, reply: &Reply) {
        let _ = protocol::send(reply, &mut self.descriptor);
        self.last_message = Instant::now();
    }

    fn send_progress_if_due(&mut self) {
        if self.last_message.elapsed() > HEARTBEAT {
            let elements = std::mem::take(&mut self.unreported);
            self.send(&Reply::Progress(elements));
        }
    }
}

/// While this guard lives, the parent hears that work goes on. The timeout is for the driver, and
/// must not end a case because its reference is slow.
pub(crate) struct HostWork<'a>(&'a ParentLink);

impl Drop for HostWork<'_> {
    fn drop(&mut self) {
        locked(&self.0.pipe).host_workers -= 1;
    }
}

fn locked(pipe: &Mutex<ReplyPipe>) -> MutexGuard<'_, ReplyPipe> {
    pipe.lock().unwrap_or_else(PoisonError::into_inner)
}

fn beat_during_host_work(pipe: &Mutex<ReplyPipe>) {
    loop {
        std::thread::sleep(HEARTBEAT);
        let mut pipe = locked(pipe);
        if pipe.host_workers > 0 {
            pipe.send_progress_if_due();
        }
    }
}

impl ParentLink {
    pub(super) fn new() -> io::Result<ParentLink> {
        let stdout = capture::new_file()?;
        let descriptor = FileDescriptor::redirect_stdio(&stdout, StdioDescriptor::Stdout)
            .map_err(io::Error::other)?;
        let stderr = FileDescriptor::dup(&io::stderr())
            .and_then(|copy| copy.as_file())
            .map_err(io::Error::other)?;
        let pipe =
            ReplyPipe { descriptor, unreported: 0, last_message: Instant::now(), host_workers: 0 };
        let pipe = Arc::new(Mutex::new(pipe));
        let shared = Arc::clone(&pipe);
        std::thread::spawn(move || beat_during_host_work(&shared));
        Ok(ParentLink { pipe, stdout, stderr, retired: false.into() })
    }

    pub fn send(&self, reply: &Reply) {
        locked(&self.pipe).send(reply);
    }

    /// Names the cases that the driver is about to work for. What it printed before is not theirs,
    /// and is dropped.
    pub(super) fn begin(&self, phase: Phase, cases: Vec<Case>) {
        self.take_printed();
        let _ = self.stderr.set_len(0);
        self.send(&Reply::Busy(Activity { phase, cases }));
    }

    /// Marks the start of the host's own work, such as making inputs or judging results.
    pub fn host_work(&self) -> HostWork<'_> {
        locked(&self.pipe).host_workers += 1;
        HostWork(self)
    }

    /// Shows the parent that work goes on, and that so many more elements are done.
    pub fn progress(&self, elements: u64) {
        let mut pipe = locked(&self.pipe);
        pipe.unreported += elements;
        pipe.send_progress_if_due();
    }

    /// Notes that a case has lost the device on purpose, or has changed it for good, so that no other case may have this worker.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    pub(super) fn end_if_retired(&self) {
        if self.retired.load(Ordering::Relaxed) {
            self.send(&Reply::Retired);
            end_own_process();
        }
    }

    /// What the driver has written to standard error since `begin`.
    pub(super) fn standard_error(&self) -> impl BufRead {
        let mut file = &self.stderr;
        file.rewind().expect("the parent gives a worker a file for its standard error");
        BufReader::new(file)
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&self) -> String {
        flush_driver_output();
        let printed = capture::read(&self.stdout);
        let _ = self.stdout.set_len(0);
        printed
    }
}
