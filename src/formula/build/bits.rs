//! Follows the bits of a result that is a copy of an input, which its value alone does not tell for NaN.

use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Conversion, Op};
use crate::value::Scalar;
use std::collections::HashMap;

impl Graph {
    /// If `id` reads an input of the type `from`, a node that reads the same bits as `to`. Unlike a
    /// conversion of the value, this keeps the payload of a NaN.
    pub(in crate::formula) fn reread(&mut self, id: Id, from: Scalar, to: Scalar) -> Option<Id> {
        match self[id] {
            Node::Column { column, scalar } if scalar == from => {
                Some(self.add(Node::Column { column, scalar: to }))
            }
            Node::Load { slot, scalar, index, stride, offset } if scalar == from => {
                Some(self.add(Node::Load { slot, scalar: to, index, stride, offset }))
            }
            _ => None,
        }
    }

    /// An integer node with the bits that `root` has in the floating type `scalar`. Where the value
    /// is computed and not copied, they are those of a zero, so they say nothing about a NaN.
    pub fn copied_bits(&mut self, root: Id, scalar: Scalar) -> Id {
        let copied_from = |id: Id| match &self[id] {
            Node::Select([_, branches @ ..]) => branches.to_vec(),
            Node::Apply(function, operands) if matches!(function.op(), Op::Negate | Op::Abs) => {
                operands.clone()
            }
            _ => Vec::new(),
        };
        let mut bits = HashMap::new();
        for id in self.reachable(&[root], copied_from) {
            let found = self.bits_if_copied(id, scalar, &bits).unwrap_or_else(|| self.int(0));
            bits.insert(id, found);
        }
        bits[&root]
    }

    /// The bits of one node, given the `bits` of those that it copies from.
    fn bits_if_copied(&mut self, id: Id, scalar: Scalar, bits: &HashMap<Id, Id>) -> Option<Id> {
        let integer = scalar.same_size_integer(false);
        // The least signed integer is the sign bit, and the greatest is all the other bits.
        let (sign, magnitude) = integer.integer_range();
        match self[id].clone() {
            Node::Select([condition, then, otherwise]) => {
                Some(self.select(condition, bits[&then], bits[&otherwise]))
            }
            Node::Apply(function, operands) => match function.op() {
                Op::Negate => Some(self.build(bits[&operands[0]] ^ sign)),
                Op::Abs => Some(self.build(bits[&operands[0]] & magnitude)),
                Op::Convert(Conversion::FromBits) => {
                    (operands[1] == self.int(scalar as u8)).then_some(operands[0])
                }
                Op::Add
                | Op::Subtract
                | Op::Multiply
                | Op::Divide
                | Op::Min
                | Op::Max
                | Op::Compare(_)
                | Op::Integer(_)
                | Op::Convert(_)
                | Op::Math(_) => None,
            },
            _ => self.reread(id, scalar, integer),
        }
    }
}
