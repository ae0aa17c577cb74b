//! Tests GPU and CPU compute devices from short TOML files.
//!
//! A [`Config`] runs specs and gives a [`Report`], or makes them the tests of a Rust project.
//! [`run_specs`] and [`test_harness`] do the same with the arguments of `ocl-spec run`.

// The modules are a pipeline, in the order that docs/architecture.md gives.
mod api;
mod cli;
mod device;
mod diagnostic;
mod formula;
mod import;
mod input;
mod plan;
mod reference;
mod report;
mod repro;
mod run;
mod session;
mod spec;
mod value;
mod verify;

pub use api::{Error, SpecProblem, run_specs, test_harness};
pub use device::DeviceKind;
pub use plan::Shard;
pub use report::{CaseReport, Change, Comparison, DeviceReport, Report, Rule};
pub use run::{Outcome, Seconds, Status, Symptom, Timing};
pub use session::{Config, ReportFiles};

/// The `main` of this package's own binary.
#[doc(hidden)]
pub use cli::main as command_line;
