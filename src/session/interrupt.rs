//! The flag by which a signal handler stops a run.

use std::sync::atomic::{AtomicBool, Ordering};

/// Once this is set, a run ends its workers and reports the cases that it has.
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
