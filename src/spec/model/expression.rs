//! A bound expression test. Its inputs and results are tables with a row for each evaluation.

use super::{Acceptance, Domain, Listing, Located, Space};
use crate::formula::{Graph, Id};
use crate::value::{Arithmetic, Scalar, Vector};

/// One scalar input of each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub scalar: Scalar,
    pub domain: Domain,
    /// A scalar argument beside vectors: it has one value across each vector.
    pub per_vector: bool,
}

/// An input or output of an expression.
#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    /// Empty for the expression's own value.
    pub name: String,
    pub vector: Vector,
    /// Its first column among the inputs, or among the results.
    pub column: usize,
    pub space: Space,
}

impl Operand {
    /// Whether it is the expression's own value, and not an argument.
    pub fn is_result(&self) -> bool {
        self.name.is_empty()
    }
}

/// The inputs and the reference of an expression test. Widths with equal oracles share the work.
#[derive(Clone, Debug, PartialEq)]
pub struct Oracle {
    pub graph: Graph,
    pub arithmetic: Arithmetic,
    /// If true a row is a work-item, with a column for each lane; else a row is one lane.
    pub row_per_item: bool,
    /// Whether any of the test's widths is a vector, so that hard values must visit every lane.
    pub has_vectors: bool,
    pub columns: Vec<Column>,
    /// The test's `where`, which the inputs of every row must meet.
    pub precondition: Option<Located<Id>>,
    pub results: Vec<Acceptance>,
}

pub struct Expression {
    pub expr: Listing,
    pub width: u8,
    pub inputs: Vec<Operand>,
    /// The expression's own value comes first.
    pub outputs: Vec<Operand>,
    pub oracle: Oracle,
}

impl Expression {
    /// The elements of the expression's value in one row.
    pub fn lanes_per_row(&self) -> usize {
        if self.oracle.row_per_item { self.outputs[0].vector.lanes() } else { 1 }
    }
}
