//! Runs cases: the scheduler in the parent, which emits events, and the pipelines in the workers.
//!
//! Only workers call into a driver, so a crash or a hang costs a process and no more.

mod artifacts;
mod outcome;
mod parent;
mod protocol;
mod timing;
mod worker;

pub use artifacts::dump::{array_file, case_folder, file_name};
pub use artifacts::replay::{Replay, ReplayArgument, Witness};
pub use outcome::{Outcome, Picture, Seconds, Status, Symptom, share_text};
pub use parent::journal::Journal;
pub use parent::process::{Pool, RunError};
pub use parent::scheduler::{Event, Finished, Run};
pub use protocol::{Mode, Settings};
pub use timing::Timing;
pub use worker::serve::STACK_BYTES;

/// The reason for the skip of a case under `--build-only`.
pub const BUILT_ONLY: &str = "it builds, and was not launched";
