//! Runs cases. `parent/` hands out jobs and emits events, `worker/` does the jobs, and the files
//! beside this one are what the two exchange.
//!
//! Only workers call into a driver, so a crash or a hang costs a process and no more.

mod artifacts;
mod capture;
mod outcome;
mod parent;
mod protocol;
mod replay;
mod timing;
mod worker;

pub use artifacts::dump::{array_file, case_folder, file_name};
pub use outcome::{Outcome, Seconds, Status, Symptom, share_text};
pub use parent::error::RunError;
pub use parent::journal::Journal;
pub use parent::pool::WorkerPool;
pub use parent::process::WorkerEntry;
pub use parent::runner::Runner;
pub use parent::scheduler::{FinishedCase, RunEvent};
pub use protocol::{Mode, NamedKernel, Settings};
pub use replay::{Replay, ReplayArgument, ReplayLaunch, Witness, WorkItem};
pub use timing::Timing;
pub use worker::serve::{STACK_BYTES, serve_parent};
