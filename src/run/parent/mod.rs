//! What runs in the parent process, which never loads a driver.

pub(crate) mod journal;
pub(crate) mod ledger;
pub(crate) mod process;
pub(crate) mod scheduler;
