//! Tests GPU and CPU compute devices from short TOML files.
//!
//! The modules are the pipeline: each uses only those before it.

pub mod value;

pub mod reference;

pub mod formula;

pub mod spec;

pub mod device;

pub mod plan;

pub mod input;

pub mod verify;

pub mod run;

pub mod report;

pub mod cli;
