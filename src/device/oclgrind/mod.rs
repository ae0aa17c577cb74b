//! Oclgrind, an OpenCL device that simulates kernels and logs what they may not do.
//!
//! It is reached through the OpenCL backend like any driver. `setup` finds it and chooses its
//! checks, and `log` reads what they report.

mod log;
mod setup;

pub use log::{CodeLine, Hazard, OclgrindFinding, OclgrindLog};
pub use setup::{MAX_REPORTS, OclgrindSetup};

use super::DeviceInfo;

impl DeviceInfo {
    pub fn is_oclgrind(&self) -> bool {
        self.platform == "Oclgrind"
    }
}
