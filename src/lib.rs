//! Tests GPU and CPU compute devices from short TOML files.
//!
//! [`run_specs`] runs specs and gives a [`Report`]; [`test_harness`] makes them tests of a Rust project.

// The modules are the pipeline: each uses only those before it. They are public for this package's
// own tests and benchmarks, and may change in any release.
#[doc(hidden)]
pub mod diagnostic;

#[doc(hidden)]
pub mod value;

#[doc(hidden)]
pub mod reference;

#[doc(hidden)]
pub mod formula;

#[doc(hidden)]
pub mod spec;

#[doc(hidden)]
pub mod device;

#[doc(hidden)]
pub mod plan;

#[doc(hidden)]
pub mod input;

#[doc(hidden)]
pub mod verify;

#[doc(hidden)]
pub mod run;

#[doc(hidden)]
pub mod report;

mod session;

#[doc(hidden)]
pub mod repro;

#[doc(hidden)]
pub mod import;

#[doc(hidden)]
pub mod cli;

mod api;

pub use api::{Error, SpecProblem, run_specs, test_harness};
pub use session::{Config, ReportFiles};
#[doc(inline)]
pub use {
    plan::Shard,
    report::{CaseReport, Report},
    run::{Outcome, Status, Symptom},
};
