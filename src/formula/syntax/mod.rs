//! The syntax of formulas: C's expressions, with lists and reductions.

mod expr;
mod lex;
mod parse;

pub use expr::{Expr, ExprKind, Operator};
pub use parse::{MAX_DEPTH, not_a_power, parse};
