//! Judges a kernel test, whose buffers are held whole and judged on all of the worker's threads.

mod any_order;
mod checks;
mod diagnosis;
mod elements;
mod findings;
mod idle_reference;
mod inspection;
mod labels;
mod nmse;
mod printed;
mod reads;
mod sizes;
mod ties;

pub use diagnosis::{FirstRun, Rerun, diagnose};
pub use findings::BufferFindings;
pub use inspection::{Inspection, JudgingProgress};
pub use labels::field_name;
pub use printed::matching_lines;
