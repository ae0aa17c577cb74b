//! Whether a device can run a case: by its features before the build, and by the signatures and
//! limits of the case's kernels after it.

mod features;
mod limits;
mod order;
mod signature;
mod version;

pub use features::{SkipReason, check_compiler, check_support};
pub use limits::{check_limits, default_local_size};
pub use order::{Misplaced, order_by_name};
pub use signature::check_signature;
