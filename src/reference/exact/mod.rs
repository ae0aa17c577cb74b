//! The exact forms of functions: the value at one point, to about 100 bits or to any precision.

pub(super) mod bessel;
pub(super) mod gamma;
pub(super) mod long;
pub(super) mod reduction;
pub(super) mod series;
