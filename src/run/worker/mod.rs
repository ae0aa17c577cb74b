//! What runs in a worker process, the only kind that calls into a driver.
//!
//! `serve` reads requests, `execute` takes each through `build`, and `threads` starts the pipeline
//! for the case's form: `expression/` or `kernel/`.

mod build;
pub(crate) mod context;
mod execute;
mod expression;
mod kernel;
mod link;
mod remarks;
pub(crate) mod serve;
mod threads;
