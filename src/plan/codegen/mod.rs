//! Writes the programs that a device builds.
//!
//! `grouping` asks `sharing` which cases may be built together, and has `shared` or `single` write
//! each program. A program is a `prelude`, and then each case's code between its `macros`. The code
//! of an expression test is a generated kernel: `streaming` writes the one for a run and
//! `standalone` the one for a reproducer, both around the statements of `wrapper`.

mod columns;
mod grouping;
mod macros;
mod prelude;
mod program;
mod shared;
mod sharing;
mod single;
mod standalone;
mod streaming;
mod user_code;
mod wrapper;

pub use columns::ColumnLayout;
pub use grouping::plan_programs;
pub use program::{EntryPoint, OptimizeFor, PlannedCase};
pub use standalone::{Direction, buffer_name, standalone_kernel};
pub use streaming::SMALL_GROUP;
