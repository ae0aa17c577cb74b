//! ocl-spec
pub mod formula;
pub mod reference;
pub mod value;
