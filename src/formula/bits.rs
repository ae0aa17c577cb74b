//! Follows the bits of a result that is a copy of an input, which its value alone does not tell for NaN.

use super::graph::{Graph, Id, Node};
use crate::reference::Role;
use crate::value::Scalar;
use std::collections::HashMap;

impl Graph {
    /// An integer node with the bits that `root` has in the floating type `scalar`. Where the value
    /// is computed and not copied, they are those of a zero, so they say nothing about a NaN.
    pub fn copied_bits(&mut self, root: Id, scalar: Scalar) -> Id {
        let copied_from = |id: Id| match &self[id] {
            Node::Select([_, branches @ ..]) => branches.to_vec(),
            Node::Apply(function, operands)
                if matches!(function.role(), Role::Negate | Role::Magnitude) =>
            {
                operands.clone()
            }
            _ => Vec::new(),
        };
        let integer = scalar.same_size_integer(false);
        let (sign, magnitude) = integer.integer_range();
        let mut bits: HashMap<Id, Id> = HashMap::new();
        for id in self.reachable(&[root], copied_from) {
            let found = match self[id].clone() {
                Node::Column { column, scalar: stored } if stored == scalar => {
                    self.add(Node::Column { column, scalar: integer })
                }
                Node::Load { slot, scalar: stored, index, stride, offset } if stored == scalar => {
                    self.add(Node::Load { slot, scalar: integer, index, stride, offset })
                }
                Node::Select([condition, then, otherwise]) => {
                    self.select(condition, bits[&then], bits[&otherwise])
                }
                Node::Apply(function, operands) => match function.role() {
                    Role::Negate => self.with_int("^", bits[&operands[0]], sign),
                    Role::Magnitude => self.with_int("&", bits[&operands[0]], magnitude),
                    _ if function.name == "#from_bits" && operands[1] == self.int(scalar as u8) => {
                        operands[0]
                    }
                    _ => self.int(0),
                },
                _ => self.int(0),
            };
            bits.insert(id, found);
        }
        bits[&root]
    }
}
