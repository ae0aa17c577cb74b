//! The errors of a host array's entries, as a second array.
//!
//! The kernel is taken to compute each entry as the array's formula does. If that reads earlier
//! entries, their errors are carried along, so the errors are a recurrence too.

use super::{Analysis, ErrorNode, NoBound};
use crate::formula::array::{ArrayKind, DefinedArray};
use crate::formula::graph::{Id, Node};
use crate::reference::Op;
use crate::value::{Number, Rounding, power_of_two};

/// A larger error counts as infinite, so that one which grows without end stays on the fast path.
const LARGEST_ERROR: f64 = power_of_two(1000);

impl Analysis<'_> {
    /// The error of the node `id`, which reads an array.
    pub(super) fn of_entry(&mut self, id: Id, slot: usize) -> Result<ErrorNode, NoBound> {
        if !self.array_errors.contains_key(&slot) {
            let errors = self.errors_of_array(slot)?;
            self.array_errors.insert(slot, errors);
        }
        let Some(errors) = self.array_errors[&slot] else { return Ok(None) };
        if !self.graph.is_real(id) {
            return Err(NoBound::InexactInteger);
        }
        let mut position = match self.graph[id] {
            Node::Load { scalar, index, stride, offset, .. } => {
                self.graph.entry_position(scalar, index, stride, offset)
            }
            ref entry => entry.operands()[0],
        };
        if let Some(length) = self.graph.arrays[slot].sorted_rows {
            position = self.graph.build(position / length as u64);
        }
        Ok(Some(self.graph.add(Node::Entry { slot: errors, index: position, real: true })))
    }

    /// The slot of the array that has the errors, if there are any. For sorted rows it has one for each row.
    fn errors_of_array(&mut self, slot: usize) -> Result<Option<usize>, NoBound> {
        let array = self.graph.arrays[slot].clone();
        if self.errors_of_roots(slot, None)?.iter().all(Option::is_none) {
            return Ok(None);
        }
        if !array.kind.is_real() {
            return Err(NoBound::InexactInteger);
        }
        let of_entries = self.error_array(slot, array.elements, |analysis, errors| {
            let found = analysis.errors_of_roots(slot, Some(errors))?;
            Ok(found.into_iter().map(|error| analysis.capped(error)).collect())
        })?;
        let Some(length) = array.sorted_rows else { return Ok(Some(of_entries)) };

        // The value of each rank moves no further than the entry that moves most.
        let rows = array.elements / length;
        let row = self.graph.add(Node::Row { rows: rows as u64 });
        let range =
            [row * length as u64, (row + 1) * length as u64].map(|end| self.graph.build(end));
        let variable = self.graph.add(Node::Variable(0));
        let index = self.graph.within(variable, array.elements, &array.name);
        let largest = Node::Reduce {
            combine: Op::Max.function(true),
            identity: Number::real(0.0),
            variable: 0,
            range,
            body: self.graph.add(Node::Entry { slot: of_entries, index, real: true }),
        };
        let largest = self.graph.add(largest);
        self.error_array(of_entries, rows, |_, _| Ok(vec![largest])).map(Some)
    }

    /// An array of bounds on the one in `slot`, whose formulas `define` gives once it has a slot.
    /// Outputs that are computed alike get the same formulas, and so share the array.
    fn error_array(
        &mut self,
        slot: usize,
        elements: usize,
        define: impl Fn(&mut Self, usize) -> Result<Vec<Id>, NoBound>,
    ) -> Result<usize, NoBound> {
        for known in self.graph.arrays.slots() {
            if self.graph.arrays[known].bounds == Some(slot)
                && define(self, known)? == self.graph.arrays[known].roots
            {
                return Ok(known);
            }
        }
        let errors = self.graph.arrays.declare(DefinedArray {
            kind: ArrayKind::Real,
            elements,
            roots: Vec::new(),
            sorted_rows: None,
            bounds: Some(slot),
            ..self.graph.arrays[slot].clone()
        });
        let roots = define(self, errors)?;
        self.graph.arrays.define(errors, roots);
        Ok(errors)
    }

    /// The error of each formula of an array, if those of its earlier entries are in `own_errors`.
    fn errors_of_roots(
        &mut self,
        slot: usize,
        own_errors: Option<usize>,
    ) -> Result<Vec<ErrorNode>, NoBound> {
        let DefinedArray { kind, mut roots, .. } = self.graph.arrays[slot].clone();
        if let ArrayKind::Stored(scalar) = kind
            && scalar.is_float()
        {
            for root in &mut roots {
                *root = self.graph.rounded(*root, scalar, Rounding::NearestEven);
            }
        }
        self.array_errors.insert(slot, own_errors);
        self.errors_apart(&roots)
    }

    /// NaN becomes infinite too.
    pub(super) fn capped(&mut self, error: ErrorNode) -> Id {
        match error {
            Some(error) => {
                self.graph.build(error.less_than(LARGEST_ERROR).select(error, f64::INFINITY))
            }
            None => self.graph.real(0.0),
        }
    }
}
