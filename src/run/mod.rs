//! Runs cases: the scheduler in the parent, which emits events, and the pipelines in the workers.
//!
//! Only workers call into a driver, so a crash or a hang costs a process and no more.

mod any_order;
mod buffers;
mod checks;
mod context;
mod dump;
mod execute;
mod guarded;
mod inspect;
mod journal;
mod launcher;
mod ledger;
mod outcome;
mod prepared;
mod process;
mod protocol;
mod record;
mod recorded;
mod replay;
mod rows;
mod scheduler;
mod stream;
mod timing;
mod worker;

pub use dump::{array_file, case_folder, file_name};
pub use journal::Journal;
pub use outcome::{Outcome, Picture, Seconds, Status, Symptom, share_text};
pub use process::{Pool, RunError};
pub use protocol::{Mode, Settings};
pub use replay::{Replay, ReplayArgument, Witness};
pub use scheduler::{Event, Finished, Run};
pub use timing::Timing;
pub use worker::STACK_BYTES;

/// The reason for the skip of a case under `--build-only`.
pub const BUILT_ONLY: &str = "it builds, and was not launched";
