//! Spec × capabilities → which cases run where, in which programs. Nothing here touches a device.

mod dialect;
mod jobs;
mod limits;
mod program;
mod selection;
mod signature;
mod wrapper;

pub use dialect::Dialect;
pub use jobs::{Job, LONG_CASE, Part, Shard, Workload, jobs};
pub use limits::{beyond_limits, default_local, foreign, unsupported};
pub use program::{Aim, Entry, Planned, programs};
pub use selection::{ON_REQUEST, Pattern, QUALITY, Selection, route};
pub use signature::{built_in, mismatch};
pub use wrapper::{GUARD, Layout, SMALL_GROUP};
