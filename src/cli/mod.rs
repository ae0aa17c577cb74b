//! The command line: a file for each command, and what several of them share.

mod bench;
mod devices;
mod eval;
mod functions;
mod import;
mod lint;
mod list;
mod manual;
mod merge;
mod new;
mod options;
mod output;
mod overwrite;
mod record;
mod repro;
mod rerun;
mod run;
mod schema;
mod session;
mod show;
mod slow;
mod watch;

pub(crate) use output::explained;
pub(crate) use run::Run as RunOptions;

use crate::run::STACK_BYTES;
use clap::{Parser, Subcommand};
use miette::IntoDiagnostic;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

/// A bad spec or command line, no device, or nothing ran.
const USAGE: u8 = 2;

/// Test GPU and CPU compute devices from short TOML files.
#[derive(Parser)]
#[command(
    name = "ocl-spec",
    version,
    after_help = "Exit status: 0 if something ran and nothing failed; 1 if a case failed, \
    did not build, had an error, crashed or timed out; 2 for a bad spec or usage, no device, or if nothing ran."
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
    /// Write a spec to fill in, from the kernels of a file
    New(new::New),
    /// Save a trusted device's results as the files that `expect_file` names
    Record(record::Record),
    /// Turn the tests of another tool into specs; needs no device
    Import(import::Import),
    /// Evaluate a formula
    Eval(eval::Eval),
    /// List what formulas can call
    Functions(functions::Functions),
    /// Print the completions for a shell
    Completions(manual::Completions),
    /// Print the manual page
    Man,
}

/// What a command gives: its exit status.
type Outcome = miette::Result<u8>;

fn dispatch() -> Outcome {
    let command = Cli::parse().command;
    if matches!(
        command,
        Command::Run(_) | Command::Bench(_) | Command::Repro(_) | Command::Record(_)
    ) {
        // A second signal means that the report is not worth waiting for.
        let _ = ctrlc::set_handler(|| {
            if session::INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        });
    }
    match command {
        Command::Run(command) => command.run(),
        Command::Lint(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Devices(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Repro(command) => command.run(),
        Command::Bench(command) => command.run(),
        Command::Merge(command) => command.run(),
        Command::New(command) => command.run(),
        Command::Record(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Eval(command) => command.run(),
        Command::Functions(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man => manual::man(),
    }
}

/// Runs `work`, and what it does in parallel, on stacks with room for the deepest formula.
pub(crate) fn with_deep_stacks<T: Send>(
    work: impl FnOnce() -> miette::Result<T> + Send,
) -> miette::Result<T> {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().into_diagnostic()?.install(work)
}

pub fn main() -> ExitCode {
    let failed = |error| {
        output::complain(&error);
        USAGE
    };
    with_deep_stacks(dispatch).unwrap_or_else(failed).into()
}
