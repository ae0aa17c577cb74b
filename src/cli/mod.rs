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
mod progress;
mod record;
mod reports;
mod repro;
mod run;
mod save;
mod schema;
mod show;
mod slow_references;
mod watch;

pub(crate) use output::explained;
pub(crate) use progress::on_stderr;
pub(crate) use run::parse_config;

use crate::run::{STACK_BYTES, WorkerEntry, serve_parent};
use crate::session::INTERRUPTED;
use clap::{Parser, Subcommand};
use miette::IntoDiagnostic;
use std::process::ExitCode;
use std::sync::atomic::Ordering;

/// How every command starts its workers. [`main`] is their entry.
const WORKERS: WorkerEntry = WorkerEntry::Subcommand;

/// The exit statuses.
mod exit {
    pub const SUCCESS: u8 = 0;
    pub const FAILURE: u8 = 1;
    /// A bad spec or command line, no device, or nothing ran.
    pub const USAGE: u8 = 2;
    /// What shells give for a program that Ctrl-C ended.
    pub const INTERRUPTED: u8 = 130;
}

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
    Run(Box<run::RunArgs>),
    /// Find every problem in specs; needs no device
    Lint(lint::LintArgs),
    /// Print the case ids of specs; needs no device
    List(list::ListArgs),
    /// List the devices
    Devices(devices::DevicesArgs),
    /// Print the JSON Schema of spec files, or of reports
    Schema(schema::SchemaArgs),
    /// Print a case's kernel, options and sizes
    Show(show::ShowArgs),
    /// Write a failing case as a small spec and as a C program
    Repro(repro::ReproArgs),
    /// Verify cases, then time them on the device
    Bench(bench::BenchArgs),
    /// Join the JSON reports of the shards of a run
    Merge(merge::MergeArgs),
    /// Write a spec to fill in, from the kernels of a file
    New(new::NewArgs),
    /// Save a trusted device's results as the files that `expect_file` names
    Record(record::RecordArgs),
    /// Turn the tests of another tool into specs; needs no device
    Import(import::ImportArgs),
    /// Evaluate a formula
    Eval(eval::EvalArgs),
    /// List what formulas can call
    Functions(functions::FunctionsArgs),
    /// Print the completions for a shell
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man,
}

/// What a command gives: its exit status, or an error for which that is [`exit::USAGE`].
type CommandResult = miette::Result<u8>;

/// Lets Ctrl-C end a run with a report of the cases so far.
fn catch_interruptions() {
    let _ = ctrlc::set_handler(|| {
        // A second signal means that the report is not worth waiting for.
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(exit::INTERRUPTED.into());
        }
    });
}

fn dispatch() -> CommandResult {
    let command = Cli::parse().command;
    if matches!(
        command,
        Command::Run(_) | Command::Bench(_) | Command::Repro(_) | Command::Record(_)
    ) {
        catch_interruptions();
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
    work: impl FnOnce() -> T + Send,
) -> Result<T, rayon::ThreadPoolBuildError> {
    Ok(rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?.install(work))
}

/// The `main` of the `ocl-spec` binary.
pub fn main() -> ExitCode {
    // This subcommand is kept from clap, which would put it in the completions and the manual.
    if std::env::args_os().nth(1).is_some_and(|word| word == WorkerEntry::SUBCOMMAND) {
        serve_parent();
    }
    match with_deep_stacks(dispatch).into_diagnostic().flatten() {
        Ok(status) => status.into(),
        Err(error) => {
            output::complain(&error);
            exit::USAGE.into()
        }
    }
}
