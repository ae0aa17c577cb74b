//! The names that a formula can use.

use super::syntax::Expr;
use crate::value::{Element, Number, Scalar, Texture, Vector};
use foldhash::HashMap;
use std::cell::Cell;
use std::sync::Arc;

/// A buffer, or with no `shape` a single value, among the inputs of an evaluation.
#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub slot: usize,
    pub element: Element,
    pub shape: Vec<usize>,
}

/// A named sub-formula.
#[derive(Debug)]
pub struct Definition {
    pub parameters: Vec<String>,
    /// `None` if it did not parse, which has been reported.
    pub body: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum Binding {
    /// A constant, or a vector of them, and the type that it is stored in.
    Constants(Vec<Number>, Option<Scalar>),
    Text(String),
    Type(Vector),
    /// The type of a struct, for `sizeof`.
    Struct(Element),
    /// One column for each lane from `first`, or with `shared` the same column for all lanes.
    Columns {
        first: usize,
        vector: Vector,
        shared: bool,
    },
    Memory(Memory),
    /// Under `NAME.texture`, what makes the memory `NAME` an image.
    Texture(Texture),
    /// `row / divisor % modulus`, of `rows` rows.
    Row {
        rows: u64,
        divisor: u64,
        modulus: u64,
    },
    /// The numbers of so many lanes.
    Lanes(usize),
    Definition(Arc<Definition>),
    /// A name that cannot be used here, and why; with no reason, that has been reported.
    Unavailable(Option<String>),
}

impl Binding {
    pub fn int(n: impl Into<i128>) -> Binding {
        Binding::Constants(vec![Number::int(n)], None)
    }
}

/// Names, over those of an outer scope. A name may have a dot: `device.compute_units`.
#[derive(Default)]
pub struct Scope<'a> {
    names: HashMap<String, Binding>,
    outer: Option<&'a Scope<'a>>,
    consulted: Cell<bool>,
}

impl<'a> Scope<'a> {
    pub fn inside(outer: &'a Scope<'a>) -> Scope<'a> {
        Scope { outer: Some(outer), ..Scope::default() }
    }

    pub fn bind(&mut self, name: impl Into<String>, binding: Binding) {
        self.names.insert(name.into(), binding);
    }

    /// Binds a built-in name, which gives way to any that the spec has chosen.
    pub fn bind_unless_taken(&mut self, name: &str, binding: Binding) {
        if self.get(name).is_none() {
            self.bind(name, binding);
        }
    }

    pub fn get(&self, name: &str) -> Option<&Binding> {
        let own = self.names.get(name).inspect(|_| self.consulted.set(true));
        own.or_else(|| self.outer?.get(name))
    }

    /// Whether one of this scope's own names has been looked up since the last call.
    pub fn take_consulted(&self) -> bool {
        self.consulted.take()
    }

    pub fn names(&self) -> Vec<&str> {
        let outer = self.outer.map(Scope::names).unwrap_or_default();
        self.names.keys().map(String::as_str).chain(outer).collect()
    }
}
