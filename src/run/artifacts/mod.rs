//! What a case leaves behind besides its outcome: saved buffers, pictures, and the data for a
//! reproducer. Workers call these, which know nothing of workers.

mod array;
pub(super) mod dump;
mod picture;
pub(super) mod recorded;
pub(super) mod reproducer;
