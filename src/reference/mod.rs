//! The built-in references: every function that a formula can call, declared once.
//!
//! A primitive has an exact form, and may have a fast form that works on blocks and bounds its own
//! error. Other functions are formulas over primitives.

mod accuracy;
mod approximation;
mod bessel;
mod common;
mod fine;
mod function;
mod gamma;
mod integer;
mod math;
mod operators;
mod primes;
mod quick;
mod reduction;
mod series;
mod transcendental;

pub use accuracy::standard_ulp;
pub use function::{Body, Call, Fault, Function, Kind, Primitive, Shape};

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
