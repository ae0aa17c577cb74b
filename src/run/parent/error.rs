//! Why the parent cannot go on with a run.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
pub enum RunError {
    #[error("cannot start a worker process: {0}")]
    Spawn(io::Error),
    #[error("listing the devices failed: {0}")]
    #[diagnostic(help(
        "a driver is broken; OCL_ICD_VENDORS can name a folder with the .icd files of the others"
    ))]
    Enumeration(String),
    #[error("no device: {0}")]
    #[diagnostic(help(
        "install your GPU's driver, or PoCL to run on the CPU: `apt install pocl-opencl-icd`, `dnf install pocl` \
         or `conda install pocl`. In a checkout, scripts/run does that."
    ))]
    NoDevice(String),
    #[error("the journal {}: {why}", path.display())]
    Journal { path: PathBuf, why: JournalError },
    #[error("interrupted")]
    Interrupted,
}

#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("another run is using it")]
    InUse,
    #[error(
        "it is from other specs, options or devices, or a file that the specs read has changed; \
         remove it to start again"
    )]
    OfAnotherRun,
    #[error(transparent)]
    Io(#[from] io::Error),
}
