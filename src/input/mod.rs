//! Seeded inputs. A page of rows depends on its position alone, so pages can be made in any order.

mod buffer;
mod file;
mod generator;
mod hard;
mod random;
mod sieve;

pub use buffer::initial_contents;
pub use file::{check_depth, read_elements};
pub use generator::{Amount, Generator, PAGE, Page};
pub use random::{hash, seed_for};
pub use sieve::{Sieve, Sifter};
