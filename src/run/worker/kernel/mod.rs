//! The pipeline of a kernel test: fit it to its program, fill guarded buffers, and run and judge it
//! once for each fill pattern.

mod entry;
mod launcher;
mod local_size;
mod poison_reads;
mod prepared;
mod reference;
mod reference_command;
mod reference_kernel;
mod runs;
mod signature;
mod steps;

pub(super) use prepared::PreparedKernel;
pub(super) use reference_kernel::ReferenceDevices;
