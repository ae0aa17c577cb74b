//! The loop of a `fold`, as the graph holds it.

use super::graph::{Graph, Id, Node};
use std::sync::Arc;

/// The most numbers in the state of a `fold`.
pub(super) const MAX_STATE: usize = 64;

/// One number of the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StatePart {
    /// The [`Node::State`] by which the steps read it.
    pub state: Id,
    pub start: Id,
    /// Its next value.
    pub step: Id,
}

/// For each value of `variable` in `range`, all parts take their next values at once. The result is
/// the first part.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct FoldLoop {
    pub variable: u32,
    pub range: [Id; 2],
    pub parts: Vec<StatePart>,
}

impl FoldLoop {
    /// What is computed before the loop: the range, and then the start of each part.
    pub fn entry_values(&self) -> Vec<Id> {
        self.range.into_iter().chain(self.parts.iter().map(|part| part.start)).collect()
    }

    pub fn steps(&self) -> Vec<Id> {
        self.parts.iter().map(|part| part.step).collect()
    }
}

impl Graph {
    /// The last value of `parts[wanted]`. The parts that it does not depend on are left out.
    pub(super) fn fold(
        &mut self,
        variable: u32,
        range: [Id; 2],
        parts: &[StatePart],
        wanted: usize,
    ) -> Id {
        let descend = |id: Id| match parts.iter().find(|part| part.state == id) {
            Some(part) => vec![part.step],
            None if self.varies_with(id, variable) => self[id].operands(),
            None => Vec::new(),
        };
        let first = parts[wanted];
        let needed = self.reachable(&[first.state], descend);
        let others = parts
            .iter()
            .filter(|&&part| part != first && needed.binary_search(&part.state).is_ok());
        let parts = std::iter::once(first).chain(others.copied()).collect();
        self.add(Node::Fold(Arc::new(FoldLoop { variable, range, parts })))
    }
}
