//! Runs a reference that is a command: writes the inputs as `.npy`, waits, and reads what it wrote.

use super::launcher::arguments_with_inputs;
use super::prepared::PreparedKernel;
use super::reference::ReferenceValues;
use crate::formula::ArrayContents;
use crate::input::read_elements;
use crate::run::artifacts::dump;
use crate::run::outcome::{Outcome, Status};
use crate::run::worker::context::EarlyEnd;
use crate::run::{WorkerEntry, array_file, capture};
use crate::spec::model::{Kernel, ReferenceCommand};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How much of the end of what the command printed is shown. An interpreter says last what went wrong.
const LOG_LINES: usize = 20;
const LOG_BYTES: usize = 4 << 10;

#[derive(Debug, thiserror::Error)]
enum CommandFault {
    #[error("cannot be run: {0}")]
    Io(#[from] io::Error),
    #[error("failed ({0})")]
    Failed(ExitStatus),
    #[error("did not end within {} s; `--timeout` gives it longer", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("wrote no `{0}.npy` into the folder that is its last argument")]
    NoOutput(String),
    #[error("gave no values for `{name}`: {why}")]
    Misfit { name: String, why: String },
}

/// The files through which a command gets its inputs and gives its answers.
struct CommandFiles {
    inputs: PathBuf,
    outputs: PathBuf,
    /// Its standard output and its standard error.
    printed: File,
    /// Has the two folders, and removes them when it is dropped.
    _root: tempfile::TempDir,
}

impl CommandFiles {
    fn new() -> io::Result<CommandFiles> {
        let root = tempfile::Builder::new().prefix("ocl-spec-reference").tempdir()?;
        let whole_path = std::path::absolute(root.path())?;
        let inputs = whole_path.join("inputs");
        let outputs = whole_path.join("expected");
        std::fs::create_dir(&inputs)?;
        std::fs::create_dir(&outputs)?;
        Ok(CommandFiles { inputs, outputs, printed: capture::new_file()?, _root: root })
    }

    fn run(&self, command: &ReferenceCommand, timeout: Duration) -> Result<(), CommandFault> {
        let folder = std::path::absolute(Path::new(".").join(&command.folder))?;
        let name = Path::new(&command.words[0]);
        // A bare name is looked for on the PATH.
        let program = if name.components().count() > 1 { folder.join(name) } else { name.into() };
        let mut child = Command::new(program)
            .args(&command.words[1..])
            .args([&self.inputs, &self.outputs])
            .current_dir(folder)
            .env_remove(WorkerEntry::VARIABLE)
            .stdin(Stdio::null())
            .stdout(self.printed.try_clone()?)
            .stderr(self.printed.try_clone()?)
            .spawn()?;
        let status = wait(&mut child, timeout)?;
        if status.success() { Ok(()) } else { Err(CommandFault::Failed(status)) }
    }

    fn expected_values(&self, test: &Kernel) -> Result<Vec<Vec<u8>>, CommandFault> {
        let mut by_argument = vec![Vec::new(); test.arguments.len()];
        for (argument, values) in test.arguments.iter().zip(&mut by_argument) {
            let Some(element) = &argument.reference_element else { continue };
            let name = argument.name.clone();
            let path = array_file(&self.outputs, &name);
            if !path.is_file() {
                return Err(CommandFault::NoOutput(name));
            }
            *values = read_elements(&path, element, &argument.shape)
                .map_err(|error| CommandFault::Misfit { name, why: error.reason() })?;
        }
        Ok(by_argument)
    }
}

fn wait(child: &mut Child, timeout: Duration) -> Result<ExitStatus, CommandFault> {
    let started = Instant::now();
    while started.elapsed() < timeout {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill()?;
    child.wait()?;
    Err(CommandFault::TimedOut(timeout))
}

fn last_lines(printed: &str) -> String {
    let end = &printed[printed.ceil_char_boundary(printed.len().saturating_sub(LOG_BYTES))..];
    let lines: Vec<&str> = end.lines().collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
}

pub(super) fn run_command(
    prepared: &PreparedKernel,
    command: &ReferenceCommand,
) -> Result<ReferenceValues, EarlyEnd> {
    let PreparedKernel { context, test, .. } = prepared;
    let _host_work = context.link.host_work();
    let blame = |fault: CommandFault| {
        Outcome::new(Status::Error, format!("the reference `{}` {fault}", command.line()))
    };
    let files = CommandFiles::new().map_err(|cause| blame(cause.into()))?;
    for argument in arguments_with_inputs(prepared, &mut ArrayContents::new(&test.graph))? {
        dump::input(&files.inputs, &argument).map_err(|error| context.dump_error(error))?;
    }
    let ran = files.run(command, context.settings.timeout);
    if let Err(CommandFault::TimedOut(_)) = ran {
        // What the command has started ends with this worker's group of processes.
        context.link.retire();
    }
    match ran.and_then(|()| files.expected_values(test)) {
        Ok(by_argument) => {
            Ok(ReferenceValues { by_argument, note: format!("against `{}`", command.line()) })
        }
        Err(fault) => {
            Err(blame(fault).with_log(&last_lines(&capture::read(&files.printed))).into())
        }
    }
}
