//! Spec × capabilities → which cases run where, in which programs. Nothing here touches a device.

mod build_log;
mod dialect;
mod jobs;
mod limits;
mod macros;
mod order;
mod program;
mod selection;
mod sharing;
mod signature;
mod version;
mod wrapper;

pub use build_log::log_matches;
pub use dialect::Dialect;
pub use jobs::{Job, LONG_CASE, Part, Shard, Workload, jobs};
pub use limits::{Excess, beyond_limits, default_local, foreign, unsupported};
pub use order::{Misplaced, by_name};
pub use program::{Aim, Entry, Planned, programs};
pub use selection::{ON_REQUEST, Pattern, QUALITY, Selection, route};
pub use signature::{built_in, mismatch};
pub use wrapper::{GUARD, Layout, SMALL_GROUP};
