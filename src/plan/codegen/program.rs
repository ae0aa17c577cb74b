//! A program to build, and how to reach each of its cases.

use crate::device::ProgramSource;

/// What generated code is to be good at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptimizeFor {
    BuildTime,
    RunTime,
}

pub struct PlannedProgram {
    pub source: ProgramSource,
    pub cases: Vec<PlannedCase>,
}

pub struct PlannedCase {
    /// Its place among the cases that were planned together.
    pub position: usize,
    pub entry: EntryPoint,
}

/// How to reach a case in its program.
#[derive(Clone, Debug)]
pub enum EntryPoint {
    /// A generated kernel, and the value that selects the case in it.
    Generated { kernel: String, selector: u32 },
    /// The user's only kernel: its name in the spec, and in the program.
    Renamed { original: String, kernel: String },
    /// The user's kernels, by their own names.
    AsWritten,
}

/// What every generated name starts with.
pub(super) const RESERVED_PREFIX: &str = "ocl_spec";

/// The name of a generated or renamed kernel.
pub(super) fn kernel_name(number: usize) -> String {
    format!("{RESERVED_PREFIX}_{number}")
}
