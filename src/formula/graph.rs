//! The checked form of formulas: a graph of scalar operations in which equal nodes are one node.

use super::exact::{Exact, Inputs};
use crate::reference::{self, Enclosed, Enclosure, Function, Kind, Precision, Real, Unsettled};
use crate::value::{Number, Rounding, Scalar, Wide};
use indexmap::IndexSet;
use std::sync::Arc;

/// A node's position. Operands always come before the nodes that use them.
pub type Id = usize;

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
    /// The variable of the reduction nested this deep.
    Variable(u32),
    Apply(&'static Function, Vec<Id>),
    /// Condition, then, otherwise. A fault in the branch not taken is no fault.
    Select([Id; 3]),
    /// `index`, which must be below `length`.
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
    Pick {
        table: Arc<[Number]>,
        index: Id,
    },
    Reduce {
        combine: &'static Function,
        identity: Number,
        variable: u32,
        range: [Id; 2],
        body: Id,
    },
}

impl Node {
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Node::Apply(_, operands) => operands.clone(),
            Node::Select(operands) => operands.to_vec(),
            Node::Within { index, .. } | Node::Load { index, .. } | Node::Pick { index, .. } => {
                vec![*index]
            }
            Node::Reduce { range: [from, to], body, .. } => vec![*from, *to, *body],
            _ => Vec::new(),
        }
    }
}

/// The exact path recurses this deep.
pub(super) const MAX_GRAPH_DEPTH: u32 = 2000;

/// What a node's value depends on: a bit for each reduction variable, and these two.
pub const ON_ROW: u32 = 1 << 31;
pub const ON_MEMORY: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Facts {
    real: bool,
    depends: u32,
    depth: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: IndexSet<Node, foldhash::fast::RandomState>,
    facts: Vec<Facts>,
}

impl PartialEq for Graph {
    fn eq(&self, other: &Graph) -> bool {
        self.nodes.iter().eq(&other.nodes)
    }
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;
    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.facts.len()
    }

    pub fn is_real(&self, id: Id) -> bool {
        self.facts[id].real
    }

    pub fn depth(&self, id: Id) -> u32 {
        self.facts[id].depth
    }

    pub(super) fn depends(&self, id: Id) -> u32 {
        self.facts[id].depends
    }

    pub fn varies_by_row(&self, id: Id) -> bool {
        self.depends(id) & ON_ROW != 0
    }

    /// Whether the value needs no row and no buffer.
    pub fn is_closed(&self, id: Id) -> bool {
        self.depends(id) == 0
    }

    pub fn as_constant(&self, id: Id) -> Option<Number> {
        match self[id] {
            Node::Constant(number) => Some(number),
            Node::Folded { value, .. } => Some(Number::Real(value)),
            _ => None,
        }
    }

    /// The nodes that `roots` need, in order.
    pub fn reachable(&self, roots: &[Id], descend: impl Fn(Id) -> Vec<Id>) -> Vec<Id> {
        let mut needed = std::collections::BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if needed.insert(id) {
                pending.extend(descend(id));
            }
        }
        needed.into_iter().collect()
    }

    pub fn needed_by(&self, roots: &[Id]) -> impl Iterator<Item = &Node> {
        self.reachable(roots, |id| self[id].operands()).into_iter().map(|id| &self[id])
    }

    /// The reductions among them that have one value in each row, not one for each term of another.
    pub fn outer_reductions(&self, roots: &[Id]) -> Vec<Id> {
        let mut ids = self.reachable(roots, |id| self[id].operands());
        ids.retain(|&id| {
            matches!(self[id], Node::Reduce { .. }) && self.depends(id) & !(ON_ROW | ON_MEMORY) == 0
        });
        ids
    }

    /// The memory slots that `roots` read.
    pub fn slots_read(&self, roots: &[Id]) -> Vec<usize> {
        let slot =
            |node: &Node| if let Node::Load { slot, .. } = node { Some(*slot) } else { None };
        self.needed_by(roots).filter_map(slot).collect()
    }

    pub fn constant(&mut self, number: Number) -> Id {
        self.add(Node::Constant(number))
    }

    pub fn int(&mut self, n: impl Into<i128>) -> Id {
        self.constant(Number::int(n))
    }

    pub fn real(&mut self, x: f64) -> Id {
        self.constant(Number::real(x))
    }

    pub fn to_real(&mut self, id: Id) -> Id {
        if self.is_real(id) { id } else { self.apply(Self::primitive("#real", false), &[id]) }
    }

    /// The primitive overload of `name` for integers or for reals.
    pub(super) fn primitive(name: &str, real: bool) -> &'static Function {
        let mut primitives =
            reference::overloads(name).iter().filter(|f| f.as_primitive().is_some());
        let found = if real { primitives.next_back() } else { primitives.next() };
        found.unwrap_or_else(|| unreachable!("`{name}` is a registered primitive"))
    }

    /// Applies the primitive called `name`.
    pub fn call(&mut self, name: &str, operands: &[Id]) -> Id {
        let real = operands.iter().any(|&id| self.is_real(id));
        self.apply(Self::primitive(name, real), operands)
    }

    /// `name(x, constant)`.
    pub fn with_real(&mut self, name: &str, x: Id, constant: f64) -> Id {
        let constant = self.real(constant);
        self.call(name, &[x, constant])
    }

    pub fn with_int(&mut self, name: &str, x: Id, constant: impl Into<i128>) -> Id {
        let constant = self.int(constant);
        self.call(name, &[x, constant])
    }

    pub fn integral(&mut self, x: Id, mode: Rounding) -> Id {
        if self.is_real(x) { self.with_int("#integer", x, mode as u8) } else { x }
    }

    pub(super) fn clamped(&mut self, n: Id, least: i128, greatest: i128) -> Id {
        let raised = self.with_int("max", n, least);
        self.with_int("min", raised, greatest)
    }

    pub(super) fn rounded(&mut self, x: Id, to: Scalar, mode: Rounding) -> Id {
        let operands = [x, self.int(to as u8), self.int(mode as u8)];
        self.call("#round", &operands)
    }

    /// The ULP of `x` in a floating type.
    pub fn spacing(&mut self, x: Id, scalar: Scalar) -> Id {
        self.with_int("#spacing", x, scalar as u8)
    }

    pub(super) fn apply(&mut self, function: &'static Function, operands: &[Id]) -> Id {
        let promoted = (operands.iter().zip(&function.parameters))
            .map(|(&id, (kind, _))| if *kind == Kind::Real { self.to_real(id) } else { id })
            .collect();
        self.add(Node::Apply(function, promoted))
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let real = self.is_real(then) || self.is_real(otherwise);
        let [then, otherwise] =
            [then, otherwise].map(|id| if real { self.to_real(id) } else { id });
        self.add(Node::Select([condition, then, otherwise]))
    }

    /// A function of constants, as a constant, unless it has no value or too little is known of it.
    fn folded(&mut self, function: &'static Function, operands: &[Id]) -> Option<Id> {
        let enclosed = |&id: &Id| match self[id] {
            Node::Folded { value, radius, .. } => {
                Some(Enclosed::Real(Enclosure::around(value, Some(radius))))
            }
            _ => Some(Enclosed::constant(self.as_constant(id)?, Precision::FIRST)),
        };
        let values: Vec<_> = operands.iter().map(enclosed).collect::<Option<_>>()?;
        let first = match Wide::apply(function, &values, Precision::FIRST) {
            Err(Unsettled::Fault(_)) => return None,
            Ok(exact) if exact.as_real().is_none_or(Enclosure::is_exact_constant) => {
                return Some(self.constant(exact.number()));
            }
            other => other.ok(),
        };
        let from = self.insert(Node::Apply(function, operands.to_vec()));
        if self.depth(from) > MAX_GRAPH_DEPTH {
            return None;
        }
        let is_enough = |real: &Enclosure<Wide>| real.is_good_to(80) && !real.is_beyond();
        let found = match first {
            Some(found) if found.as_real().is_some_and(is_enough) => found,
            _ => Exact::new(self, 0)
                .settle(from, Inputs::default(), |real, _| is_enough(real))
                .ok()?,
        };
        Some(match found {
            Enclosed::Real(real) if !real.is_exact_constant() => {
                let radius = real.radius().copied().unwrap_or(real.mid.abs().scale(-126));
                self.insert(Node::Folded { value: real.mid, radius, from })
            }
            exact => self.constant(exact.number()),
        })
    }

    /// The same value in fewer steps, where that is plain.
    fn simplified(&mut self, node: &Node) -> Option<Id> {
        match node {
            Node::Apply(function, operands) => {
                let constants: Vec<_> = operands.iter().map(|&id| self.as_constant(id)).collect();
                let (zero, one) = (Some(Number::int(0)), Some(Number::int(1)));
                match (function.name, &constants[..]) {
                    ("+" | "-" | "<<" | ">>", [_, right]) if *right == zero => {
                        return Some(operands[0]);
                    }
                    ("*" | "/", [_, right]) if *right == one => return Some(operands[0]),
                    ("+", [left, _]) if *left == zero => return Some(operands[1]),
                    _ => {}
                }
                constants.iter().all(Option::is_some).then(|| self.folded(function, operands))?
            }
            Node::Select([_, then, otherwise]) if then == otherwise => Some(*then),
            Node::Select([condition, then, otherwise]) => {
                Some(if self.as_constant(*condition)?.is_true() { *then } else { *otherwise })
            }
            Node::Within { index, length, .. } => match self[*index] {
                Node::Row { rows } if rows <= *length => Some(*index),
                Node::Constant(Number::Int(n)) if n >= 0 && n < i128::from(*length) => Some(*index),
                _ => None,
            },
            Node::Pick { table, index } => {
                Some(self.constant(table[self.as_constant(*index)?.to_integer().as_usize()]))
            }
            _ => None,
        }
    }

    pub fn add(&mut self, node: Node) -> Id {
        self.simplified(&node).unwrap_or_else(|| self.insert(node))
    }

    fn insert(&mut self, node: Node) -> Id {
        if let Some(id) = self.nodes.get_index_of(&node) {
            return id;
        }
        let operands = node.operands();
        let inherited = operands.iter().fold(0, |all, &id| all | self.depends(id));
        let (real, depends) = match &node {
            Node::Constant(number) => (number.is_real(), 0),
            Node::Folded { .. } => (true, 0),
            Node::Column { scalar, .. } => (scalar.is_float(), ON_ROW | ON_MEMORY),
            Node::Row { .. } => (false, ON_ROW),
            Node::Variable(level) => (false, 1 << level),
            Node::Apply(function, _) => (function.result == Kind::Real, inherited),
            Node::Select([_, then, _]) => (self.is_real(*then), inherited),
            Node::Within { .. } => (false, inherited),
            Node::Load { scalar, .. } => (scalar.is_float(), inherited | ON_MEMORY),
            Node::Pick { table, .. } => (table[0].is_real(), inherited),
            Node::Reduce { variable, range: [from, to], body, .. } => {
                let outside = self.depends(*body) & !(1 << variable);
                (self.is_real(*body), outside | self.depends(*from) | self.depends(*to))
            }
        };
        let depth = match node {
            Node::Folded { from, .. } => self.depth(from),
            _ => 1 + operands.iter().map(|&id| self.depth(id)).max().unwrap_or(0),
        };
        self.facts.push(Facts { real, depends, depth });
        self.nodes.insert_full(node).0
    }

    /// `table[index]`, all reals if one of them is.
    pub fn pick(&mut self, table: &[Number], index: Id, name: &str) -> Id {
        let real = table.iter().any(|number| number.is_real());
        let index = self.add(Node::Within { index, length: table.len() as u64, name: name.into() });
        let table =
            table.iter().map(|&n| if real { Number::Real(n.to_wide()) } else { n }).collect();
        self.add(Node::Pick { table, index })
    }
}
