//! A [`Config`] in, a [`Report`](crate::report::Report) out: what the command line and the library
//! both call.
//!
//! Nothing here prints. What a user should see during a run is a [`SessionEvent`].

mod collect;
mod config;
mod engine;
mod error;
mod event;
mod files;
mod interrupt;
mod overwrite;
mod rerun;
mod select;

pub use config::{COUNTS, Config, MAX_JOBS, MAX_REPEAT};
pub use engine::Session;
pub use error::{SessionError, device_line, problem_count};
pub use event::{Listener, SessionEvent};
pub use files::{ReportFiles, read_baseline, save};
pub use interrupt::{INTERRUPTED, is_interrupted};
pub use overwrite::{FileKind, OutputFile, check_outputs};
pub use select::{BoundCase, bind_case, lint, read_sources};
