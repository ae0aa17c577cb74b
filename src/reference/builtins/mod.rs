//! The declarations of the functions that formulas can call, a file for each family.

pub(super) mod common;
pub(super) mod integer;
pub(super) mod math;
pub(super) mod primes;
pub(super) mod transcendental;
