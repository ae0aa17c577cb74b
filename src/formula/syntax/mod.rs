//! The syntax of formulas: C's expressions, with lists and reductions.

mod lex;
mod parse;

pub use parse::{Expr, Form, MAX_DEPTH, not_a_power, parse};
