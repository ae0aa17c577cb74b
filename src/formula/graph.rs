//! The checked form of formulas: a graph of scalar operations in which equal nodes are one node.
//!
//! This file only stores nodes and answers questions about them. `build` adds them.

use super::array::DefinedArrays;
use super::fold::FoldLoop;
use crate::reference::{Function, NumberKind, Op};
use crate::value::{Number, Scalar, Wide};
use indexmap::IndexSet;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The exact path recurses as deep as the graph is, so the checker refuses a deeper one.
pub(super) const MAX_GRAPH_DEPTH: u32 = 2000;

/// A node of a graph. An operand always has a smaller id than the nodes that use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

impl Id {
    /// How many nodes come before this one.
    pub(super) fn position(self) -> usize {
        self.0
    }
}

/// One step of a formula. Its value is an integer or a real, and one for each row of the inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(Number),
    /// A constant that had to be rounded: `from` computes it, and `value` is within `radius` of that.
    Folded {
        value: Wide,
        radius: Wide,
        from: Id,
    },
    /// An input of the current row, with its bits taken as `scalar`.
    Column {
        column: usize,
        scalar: Scalar,
    },
    /// The number of the current row, which is below `rows`.
    Row {
        rows: u64,
    },
    /// The variable of the reduction that is nested this deep.
    Variable(u32),
    /// A primitive and its operands.
    Apply(&'static Function, Vec<Id>),
    /// Condition, then, otherwise. A fault in the branch that is not taken is no fault.
    Select([Id; 3]),
    /// `index`, which must be below `length`. The fault says that it is an index of `name`.
    Within {
        index: Id,
        length: u64,
        name: Arc<str>,
    },
    /// The scalar at byte `offset + index × stride` of a buffer.
    Load {
        slot: usize,
        scalar: Scalar,
        index: Id,
        stride: usize,
        offset: usize,
    },
    /// The entry at `index` of a host array of reals, or of integers.
    Entry {
        slot: usize,
        index: Id,
        real: bool,
    },
    /// An entry of a table of constants.
    Pick {
        table: Arc<[Number]>,
        index: Id,
    },
    /// Starts from `identity`, and combines it with `body` for each value of `variable` from the
    /// start of `range` up to, but without, its end.
    Reduce {
        combine: &'static Function,
        identity: Number,
        variable: u32,
        range: [Id; 2],
        body: Id,
    },
    /// One number of the state of the fold over `variable`, before the current step.
    State {
        variable: u32,
        part: usize,
        real: bool,
    },
    Fold(Arc<FoldLoop>),
}

impl Node {
    /// The memory slot that it reads.
    pub fn slot(&self) -> Option<usize> {
        if let Node::Load { slot, .. } | Node::Entry { slot, .. } = self {
            Some(*slot)
        } else {
            None
        }
    }

    pub fn operands(&self) -> Vec<Id> {
        match self {
            Node::Apply(_, operands) => operands.clone(),
            Node::Select(operands) => operands.to_vec(),
            Node::Within { index, .. }
            | Node::Load { index, .. }
            | Node::Entry { index, .. }
            | Node::Pick { index, .. } => {
                vec![*index]
            }
            Node::Reduce { range: [from, to], body, .. } => vec![*from, *to, *body],
            Node::Fold(fold) => [fold.entry_values(), fold.steps()].concat(),
            Node::Constant(_)
            | Node::Folded { .. }
            | Node::Column { .. }
            | Node::Row { .. }
            | Node::State { .. }
            | Node::Variable(_) => Vec::new(),
        }
    }
}

/// What the value of a node can change with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Dependence {
    pub on_row: bool,
    /// On a column or a buffer.
    pub on_inputs: bool,
    /// A bit for the variable of each enclosing reduction, the outermost lowest.
    variables: u32,
}

impl Dependence {
    pub fn on_variable(self, variable: u32) -> bool {
        self.variables >> variable & 1 == 1
    }

    /// Of the variables that the value depends on, the one that changes most often.
    pub fn innermost_variable(self) -> Option<u32> {
        self.variables.checked_ilog2()
    }

    fn union(self, other: Dependence) -> Dependence {
        Dependence {
            on_row: self.on_row | other.on_row,
            on_inputs: self.on_inputs | other.on_inputs,
            variables: self.variables | other.variables,
        }
    }
}

/// What is worked out once for each node, when it is inserted.
#[derive(Clone, Copy, Debug)]
struct NodeFacts {
    is_real: bool,
    dependence: Dependence,
    depth: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: IndexSet<Node, foldhash::fast::RandomState>,
    facts: Vec<NodeFacts>,
    pub arrays: DefinedArrays,
}

impl PartialEq for Graph {
    fn eq(&self, other: &Graph) -> bool {
        self.nodes.iter().eq(&other.nodes)
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Graph {
    pub(super) fn size(&self) -> usize {
        self.facts.len()
    }

    pub fn is_real(&self, id: Id) -> bool {
        self.facts[id.0].is_real
    }

    pub(super) fn depth(&self, id: Id) -> u32 {
        self.facts[id.0].depth
    }

    pub(super) fn dependence(&self, id: Id) -> Dependence {
        self.facts[id.0].dependence
    }

    pub fn varies_by_row(&self, id: Id) -> bool {
        self.dependence(id).on_row
    }

    /// Whether the value changes from one term to the next of the reduction over `variable`.
    pub(super) fn varies_with(&self, id: Id, variable: u32) -> bool {
        self.dependence(id).on_variable(variable)
    }

    /// Whether the value needs no row and no buffer.
    pub fn is_closed(&self, id: Id) -> bool {
        self.dependence(id) == Dependence::default()
    }

    pub fn as_constant(&self, id: Id) -> Option<Number> {
        match self[id] {
            Node::Constant(number) => Some(number),
            Node::Folded { value, .. } => Some(Number::Real(value)),
            _ => None,
        }
    }

    /// The operands of a node, if it applies `op`.
    pub(super) fn operands_if(&self, id: Id, op: Op) -> Option<&[Id]> {
        match &self[id] {
            Node::Apply(function, operands) if function.op() == op => Some(operands),
            _ => None,
        }
    }

    /// The `roots` and all that `descend` leads to from them, operands first.
    pub(super) fn reachable(&self, roots: &[Id], descend: impl Fn(Id) -> Vec<Id>) -> Vec<Id> {
        let mut reached = BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(descend(id));
            }
        }
        reached.into_iter().collect()
    }

    /// The `roots` and all that they are computed from, operands first.
    pub(super) fn ids_needed_by(&self, roots: &[Id]) -> Vec<Id> {
        self.reachable(roots, |id| self[id].operands())
    }

    pub fn needed_by(&self, roots: &[Id]) -> impl Iterator<Item = &Node> {
        self.ids_needed_by(roots).into_iter().map(|id| &self[id])
    }

    /// The reductions that `roots` need and that have one value in each row, not one for each term
    /// of another reduction.
    pub fn outer_reductions(&self, roots: &[Id]) -> Vec<Id> {
        let mut ids = self.ids_needed_by(roots);
        ids.retain(|&id| {
            matches!(self[id], Node::Reduce { .. } | Node::Fold(_))
                && self.dependence(id).variables == 0
        });
        ids
    }

    /// The memory slots that `roots` read, themselves or through host arrays.
    pub fn slots_read(&self, roots: &[Id]) -> Vec<usize> {
        let sources = |id: Id| {
            let array = self[id].slot().and_then(|slot| self.arrays.get(slot));
            [&self[id].operands()[..], array.map_or(&[], |array| &array.roots)].concat()
        };
        self.reachable(roots, sources).into_iter().filter_map(|id| self[id].slot()).collect()
    }

    /// Whether `root` is one of `ids`, or is computed from one.
    pub fn needs_any(&self, root: Id, ids: &[Id]) -> bool {
        self.ids_needed_by(&[root]).iter().any(|id| ids.contains(id))
    }

    /// Puts one constant in the place of another, if the graph has that. False if it has both.
    pub(super) fn replace(&mut self, old: &Node, new: Node) -> bool {
        let Some(position) = self.nodes.get_index_of(old) else { return true };
        self.nodes.replace_index(position, new).is_ok()
    }

    /// Stores a node as it is, or finds its equal. [`Graph::add`] simplifies it first.
    pub(super) fn insert(&mut self, node: Node) -> Id {
        if let Some(position) = self.nodes.get_index_of(&node) {
            return Id(position);
        }
        let operands = node.operands();
        let depth = match node {
            Node::Folded { from, .. } => self.depth(from),
            _ => 1 + operands.iter().map(|&id| self.depth(id)).max().unwrap_or(0),
        };
        let is_real = self.gives_real(&node);
        let dependence = self.dependence_of(&node, &operands);
        self.facts.push(NodeFacts { is_real, dependence, depth });
        Id(self.nodes.insert_full(node).0)
    }

    fn gives_real(&self, node: &Node) -> bool {
        match node {
            Node::Constant(number) => number.is_real(),
            Node::Folded { .. } => true,
            Node::Entry { real, .. } | Node::State { real, .. } => *real,
            Node::Fold(fold) => self.is_real(fold.parts[0].state),
            Node::Row { .. } | Node::Variable(_) | Node::Within { .. } => false,
            Node::Column { scalar, .. } | Node::Load { scalar, .. } => scalar.is_float(),
            Node::Apply(function, _) => function.result == NumberKind::Real,
            Node::Select([_, then, _]) => self.is_real(*then),
            Node::Pick { table, .. } => table[0].is_real(),
            Node::Reduce { body, .. } => self.is_real(*body),
        }
    }

    fn dependence_of(&self, node: &Node, operands: &[Id]) -> Dependence {
        let none = Dependence::default();
        let of_all = |ids: &[Id]| ids.iter().fold(none, |all, &id| all.union(self.dependence(id)));
        let of_loop = |variable: u32, before: &[Id], inside: &[Id]| {
            let mut of_body = of_all(inside);
            of_body.variables &= !(1 << variable);
            of_body.union(of_all(before))
        };
        let inherited = of_all(operands);
        match *node {
            Node::Constant(_) | Node::Folded { .. } => none,
            Node::Column { .. } => Dependence { on_row: true, on_inputs: true, ..none },
            Node::Row { .. } => Dependence { on_row: true, ..none },
            Node::Variable(level) | Node::State { variable: level, .. } => {
                Dependence { variables: 1 << level, ..none }
            }
            Node::Load { .. } | Node::Entry { .. } => Dependence { on_inputs: true, ..inherited },
            Node::Apply(..) | Node::Select(_) | Node::Within { .. } | Node::Pick { .. } => {
                inherited
            }
            Node::Reduce { variable, range, body, .. } => of_loop(variable, &range, &[body]),
            Node::Fold(ref fold) => of_loop(fold.variable, &fold.entry_values(), &fold.steps()),
        }
    }
}
