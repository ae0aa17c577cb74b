//! The fast forms of transcendental functions, which work on a block of lanes and bound their error.
//!
//! | form | serves | its bound rests on |
//! |---|---|---|
//! | [`bits36`] | half and float results | the derivations in that file |
//! | [`library`] | double results, and special values | what pxfm says of itself |
//! | [`double_double`] | double results with a limit of one ulp | ball arithmetic |
//!
//! [`approximation`] chooses among them. Tests hold every form against MPFR.

pub(super) mod approximation;
pub(super) mod bits36;
pub(super) mod double_double;
pub(super) mod library;
#[cfg(test)]
mod tests;

/// A value for each lane of a block.
pub(super) type Lanes = [f64; crate::value::LANES];
