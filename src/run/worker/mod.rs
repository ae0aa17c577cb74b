//! What runs in a worker process, the only kind that calls into a driver.

pub(crate) mod context;
pub(crate) mod execute;
pub(crate) mod expression;
pub(crate) mod kernel;
pub(crate) mod serve;
