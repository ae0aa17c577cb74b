//! Every reference function against MPFR or Rust's integers. Many functions are formulas over
//! others, so these tests call them as a spec does.

mod exact_forms;
mod integers;
mod reals;
