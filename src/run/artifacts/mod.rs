//! What a case leaves behind besides its outcome: saved buffers, and the data for a reproducer.

pub(crate) mod dump;
pub(crate) mod recorded;
pub(crate) mod replay;
