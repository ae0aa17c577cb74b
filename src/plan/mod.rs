//! Decides which cases run on which device, in which jobs and programs. Nothing here touches a device.
//!
//! The parent uses `selection`, `assignment`, `workload` and `jobs`, in that order. A worker asks
//! `support` whether its device can run a case, and has `codegen` write the programs of a job.

mod assignment;
mod build_log;
mod codegen;
#[cfg(test)]
mod fixtures;
mod jobs;
mod selection;
mod support;
mod workload;

pub use assignment::{Assignment, DeviceUse, assign_devices};
pub use build_log::log_matches;
pub use codegen::{
    ColumnLayout, Direction, EntryPoint, OptimizeFor, PlannedCase, SMALL_GROUP, buffer_name,
    plan_programs, standalone_kernel,
};
pub use jobs::{Job, jobs};
pub use selection::{ON_REQUEST, Pattern, QUALITY, Selection};
pub use support::{
    Misplaced, SkipReason, check_compiler, check_limits, check_signature, check_support,
    default_local_size, order_by_name,
};
pub use workload::{LONG_CASE, Part, Shard, SizedCase, Workload};
