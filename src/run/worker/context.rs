//! What the pipelines of a worker share: the settings, the line to the parent, and the standard streams.

use crate::device::{ApiError, DeviceInfo, flush_driver_output};
use crate::diagnostic::Problem;
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::{Reply, Settings, send};
use crate::spec::{Case, Spec};
use crate::verify::Location;
use filedescriptor::{FileDescriptor, StdioDescriptor};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_millis(50);
const MAX_PRINTED: u64 = 16 << 20;

/// A file that a standard stream is appended to, so that it can be emptied at any time.
pub(crate) fn stream_file() -> io::Result<File> {
    Ok(tempfile::Builder::new().append(true).tempfile()?.into_file())
}

pub(crate) fn read_stream(mut file: &File) -> String {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.take(MAX_PRINTED).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into()
}

/// The worker's end of the protocol. Standard output goes to a file, where it cannot disturb it.
pub(crate) struct Link {
    line: Arc<Mutex<Line>>,
    stdout: File,
    stderr: File,
    retired: AtomicBool,
}

struct Line {
    pipe: FileDescriptor,
    /// Elements that are done, and that the parent has not been told of.
    unreported: u64,
    last_message: Instant,
    /// The threads that are at the host's own work.
    hosting: usize,
}

impl Line {
    fn send(&mut self, reply: &Reply) {
        let _ = send(reply, &mut self.pipe);
        self.last_message = Instant::now();
    }

    fn beat(&mut self) {
        if self.last_message.elapsed() > HEARTBEAT {
            let elements = std::mem::take(&mut self.unreported);
            self.send(&Reply::Progress(elements));
        }
    }
}

/// While it lives, the parent hears that work goes on: the timeout is for the driver, not for us.
pub(crate) struct Hosting<'a>(&'a Link);

impl Drop for Hosting<'_> {
    fn drop(&mut self) {
        self.0.line().hosting -= 1;
    }
}

fn locked(line: &Mutex<Line>) -> MutexGuard<'_, Line> {
    line.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub fn new() -> io::Result<Link> {
        let stdout = stream_file()?;
        let pipe = FileDescriptor::redirect_stdio(&stdout, StdioDescriptor::Stdout)
            .map_err(io::Error::other)?;
        let stderr = FileDescriptor::dup(&io::stderr())
            .and_then(|copy| copy.as_file())
            .map_err(io::Error::other)?;
        let line = Arc::new(Mutex::new(Line {
            pipe,
            unreported: 0,
            last_message: Instant::now(),
            hosting: 0,
        }));
        let shared = line.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT);
                let mut line = locked(&shared);
                if line.hosting > 0 {
                    line.beat();
                }
            }
        });
        Ok(Link { line, stdout, stderr, retired: false.into() })
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        locked(&self.line)
    }

    pub fn hosting(&self) -> Hosting<'_> {
        self.line().hosting += 1;
        Hosting(self)
    }

    /// A failure to send means that the parent is gone, which ends this process by another way.
    pub fn send(&self, reply: &Reply) {
        if let Reply::Busy(..) = reply {
            self.take_printed();
            let _ = self.stderr.set_len(0);
        }
        self.line().send(reply);
    }

    /// Notes that a case has lost the device on purpose, so that no other case may have this worker.
    pub fn retire(&self) {
        self.retired.store(true, Ordering::Relaxed);
    }

    pub fn is_retired(&self) -> bool {
        self.retired.load(Ordering::Relaxed)
    }

    /// Shows the parent that work goes on.
    pub fn progress(&self, elements: u64) {
        let mut line = self.line();
        line.unreported += elements;
        line.beat();
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&self) -> String {
        flush_driver_output();
        let printed = read_stream(&self.stdout);
        let _ = self.stdout.set_len(0);
        printed
    }
}

/// Why a pipeline stopped early.
pub(crate) enum Stop {
    /// The case's outcome is known.
    Outcome(Box<Outcome>),
    Device(ApiError),
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Stop {
        Stop::Device(error)
    }
}

impl From<Outcome> for Stop {
    fn from(outcome: Outcome) -> Stop {
        Stop::Outcome(Box::new(outcome))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub settings: &'a Settings,
    pub device: &'a DeviceInfo,
    pub link: &'a Link,
    pub spec: &'a Spec,
}

impl Context<'_> {
    pub fn error(&self, problem: &Problem) -> Outcome {
        let help = problem.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        Outcome::new(Status::Error, format!("{}{help}", problem.message))
            .at(Location::new(&self.spec.source, &problem.span))
    }

    pub fn bind_error(&self, problems: &[Problem]) -> Outcome {
        problems.first().map_or_else(
            || Outcome::new(Status::Error, "the spec does not suit this device"),
            |first| self.error(first),
        )
    }

    pub fn key(&self, case: Case) -> u64 {
        // Without the file's name, so that a renamed or copied spec keeps its inputs.
        crate::input::seed_for(
            self.settings.seed,
            &self.spec.family_id(case).as_bytes()[self.spec.source.stem.len()..],
        )
    }
}
