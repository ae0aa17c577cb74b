//! Spec files, from their paths to the bound form of each case.
//!
//! `file` reads the TOML into typed keys with spans. `bind` resolves one case for one [`Target`],
//! and gives the types of [`model`], which is all that the rest of the program runs. `lint` is that
//! same step for every case on a nominal device, so whatever it accepts can be bound. [`c`] reads
//! what little must be known of device code before it is compiled.

mod bind;
pub mod c;
mod file;
mod lint;
pub mod model;
mod target;

pub use bind::MANDATORY_IN_2_0;
pub use c::declaration::{Declarations, DeclaredParameter};
pub use c::include::{Header, IncludeSearch, include_directives};
pub use file::find::{expand_paths, files_with};
pub use file::keys;
pub use file::load::{LoadError, Source, has_extension, read_text};
pub use file::matrix::Case;
pub use file::parse::{Spec, Test};
pub use file::text::Text;
pub use lint::{Diagnostic, Suite};
pub use target::{DeviceLimit, Target};

#[cfg(test)]
pub(crate) use lint::fuzz::fuzz;
