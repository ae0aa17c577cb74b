//! The fast forms of transcendental functions, which work on a block of lanes and bound their error.

pub(super) mod approximation;
pub(super) mod bits36;
pub(super) mod double_double;
