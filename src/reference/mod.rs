//! The built-in references: every function that a formula can call, declared once.
//!
//! A primitive has an exact form, and may have a fast form that works on blocks and bounds its own
//! error. Other functions are formulas over primitives.
//!
//! `builtins/` declares the functions, from the forms in `exact/` and `fast/`. `enclosure/` applies
//! them for the exact path, and keeps count of what they lose.

mod accuracy;
mod builtins;
mod enclosure;
mod exact;
mod fast;
mod function;
mod op;
mod operators;
mod roundoff;
#[cfg(test)]
mod tests;

pub use accuracy::{Growth, Relaxed, relaxed_limit, standard_ulp};
pub use enclosure::{Attempted, Enclosed, Enclosure, Precision, Real, Unsettled};
pub use function::{Body, Call, Function, NumberKind, Shape};
pub use op::{Conversion, IntegerOp, MathOp, Op, Relation};

use builtins::{common, draws, integer, math, primes, transcendental};
use indexmap::IndexMap;
use std::sync::LazyLock;

static FUNCTIONS: LazyLock<IndexMap<&'static str, Vec<Function>, foldhash::fast::RandomState>> =
    LazyLock::new(|| {
        let families = [
            operators::all,
            math::all,
            transcendental::all,
            common::all,
            integer::all,
            primes::all,
            roundoff::all,
            draws::all,
        ];
        let mut by_name = IndexMap::<_, Vec<_>, _>::default();
        for function in families.into_iter().flat_map(|family| family()) {
            by_name.entry(function.name).or_default().push(function);
        }
        by_name
    });

/// The functions called `name`, those for integers first.
pub fn overloads(name: &str) -> &'static [Function] {
    FUNCTIONS.get(name).map_or(&[], Vec::as_slice)
}

/// The functions that formulas can name, without the operators.
pub fn documented() -> impl Iterator<Item = &'static Function> {
    FUNCTIONS.values().flatten().filter(|function| !function.doc.is_empty())
}

/// Whether a function only moves the bits of its operands, so that a NaN comes through as it is.
pub fn moves_bits(name: &str) -> bool {
    ["bitselect", "select", "shuffle", "shuffle2", "copysign"].contains(&name)
}
