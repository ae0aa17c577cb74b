//! All integration tests, in one binary so that they link once. `scripts/test` sets up their drivers.

mod adoption;
mod authoring;
mod backends;
mod commands;
mod cuda;
mod docs;
mod faults;
mod formulas;
mod fuzz;
mod harness;
mod images;
mod judging;
mod kernels;
mod library;
mod lint;
mod oracle;
mod piglit;
mod planted;
mod references;
mod reports;
mod repro;
mod scaling;
mod values;
