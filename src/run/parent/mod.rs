//! What runs in the parent process, which never loads a driver.
//!
//! The `runner` cuts a run into jobs. The `scheduler` gives them to the processes of the `pool`,
//! and the `tracker` adds their replies up to one outcome for each case.

mod active;
pub(super) mod error;
pub(super) mod journal;
pub(super) mod pool;
pub(super) mod process;
pub(super) mod runner;
pub(super) mod scheduler;
mod tracker;
