//! The command line: a file for each command, and what several of them share.

mod bench;
mod devices;
mod lint;
mod list;
mod merge;
mod options;
mod output;
mod repro;
mod run;
mod schema;
mod session;
mod show;

use crate::run::{STACK_BYTES, WORKER_ARGUMENT};
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// A bad spec or command line, no device, or nothing ran.
const USAGE: u8 = 2;

/// Test GPU and CPU compute devices from short TOML files.
#[derive(Parser)]
#[command(
    name = "ocl-spec",
    version,
    after_help = "Exit status: 0 if something ran and nothing failed; 1 if a case failed, \
    did not build, crashed or timed out; 2 for a bad spec or usage, no device, or if nothing ran."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run specs on a device and judge every result
    Run(Box<run::Run>),
    /// Find every problem in specs; needs no device
    Lint(lint::Lint),
    /// Print the case ids of specs; needs no device
    List(list::List),
    /// List the devices
    Devices(devices::Devices),
    /// Print the JSON Schema of spec files, or of reports
    Schema(schema::Schema),
    /// Print a case's kernel, options and sizes
    Show(show::Show),
    /// Write a failing case as a small spec and as a C program
    Repro(repro::Repro),
    /// Verify cases, then time them on the device
    Bench(bench::Bench),
    /// Join the JSON reports of the shards of a run
    Merge(merge::Merge),
}

/// What a command gives: its exit status.
type Outcome = miette::Result<u8>;

fn dispatch() -> Outcome {
    match Cli::parse().command {
        Command::Run(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Devices(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Repro(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Merge(command) => command.run(),
    }
}

/// Runs `work` on a stack with room for the deepest formula; in a worker process, serves instead.
pub(crate) fn as_parent(work: impl FnOnce() -> Outcome + Send + 'static) -> ExitCode {
    let body = move || {
        if std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT) {
            return crate::run::serve().map_or(USAGE, |()| 0);
        }
        let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
        work().unwrap_or_else(|error| {
            output::complain(&*error);
            USAGE
        })
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(body);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(USAGE).into()
}

pub fn main() -> ExitCode {
    as_parent(dispatch)
}
