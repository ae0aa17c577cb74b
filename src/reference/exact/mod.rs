//! The exact forms of functions: the value at one point, in 128 bits or at any precision.
//!
//! In the bounds of the 128-bit forms, `w = 2^-127` is the relative error of one operation.

pub(super) mod bessel;
pub(super) mod gamma;
pub(super) mod long;
pub(super) mod reduction;
pub(super) mod series;
