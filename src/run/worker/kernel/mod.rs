//! The pipeline of a kernel test.

pub(crate) mod any_order;
pub(crate) mod buffers;
pub(crate) mod checks;
pub(crate) mod guarded;
pub(crate) mod inspect;
pub(crate) mod launcher;
pub(crate) mod prepared;
