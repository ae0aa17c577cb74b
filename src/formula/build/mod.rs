//! The methods that add nodes to a [`Graph`]. They come after `eval`, since they fold constants.

mod bits;
mod feedback;
mod simplify;

use super::array::ArrayKind;
use super::graph::{Graph, Id, Node};
use super::op::Tree;
use crate::reference::{Conversion, Function, MathOp, NumberKind, Op};
use crate::value::{Number, Rounding, Scalar};

impl Graph {
    /// A node with the value of `node`: that node itself, or a simpler one.
    pub fn add(&mut self, node: Node) -> Id {
        self.simplified(&node).unwrap_or_else(|| self.insert(node))
    }

    /// Adds a formula that was written with Rust's operators, its operands from left to right.
    pub fn build(&mut self, tree: impl Into<Tree>) -> Id {
        match tree.into() {
            Tree::Node(id) => id,
            Tree::Constant(number) => self.constant(number),
            Tree::Apply(op, operands) => {
                let operands: Vec<Id> = operands.into_iter().map(|tree| self.build(tree)).collect();
                let on_reals = operands.iter().any(|&id| self.is_real(id));
                self.apply(op.function(on_reals), &operands)
            }
            Tree::Select(parts) => {
                let [condition, then, otherwise] = parts.map(|tree| self.build(tree));
                self.select(condition, then, otherwise)
            }
        }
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

    /// Applies a primitive, and first turns an integer into a real wherever it takes one.
    pub(super) fn apply(&mut self, function: &'static Function, operands: &[Id]) -> Id {
        let promoted = (operands.iter().zip(&function.parameters))
            .map(|(&id, (kind, _))| if *kind == NumberKind::Real { self.to_real(id) } else { id })
            .collect();
        self.add(Node::Apply(function, promoted))
    }

    /// `condition ? then : otherwise`, which is a real if either branch is.
    pub fn select(&mut self, condition: Id, mut then: Id, mut otherwise: Id) -> Id {
        if self.is_real(then) || self.is_real(otherwise) {
            then = self.to_real(then);
            otherwise = self.to_real(otherwise);
        }
        self.add(Node::Select([condition, then, otherwise]))
    }

    /// `index`, with a fault unless it is one of the `length` elements of `name`.
    pub(super) fn within(&mut self, index: Id, length: usize, name: &str) -> Id {
        self.add(Node::Within { index, length: length as u64, name: name.into() })
    }

    /// The `scalar` at byte `offset + index × stride` of a slot. In an array of reals or of integers
    /// the scalar only stands in, and this is the entry that has its place.
    pub(super) fn load(
        &mut self,
        slot: usize,
        scalar: Scalar,
        index: Id,
        stride: usize,
        offset: usize,
    ) -> Id {
        match self.arrays.get(slot).map(|array| array.kind) {
            Some(kind @ (ArrayKind::Real | ArrayKind::Integer)) => {
                let index = self.entry_position(scalar, index, stride, offset);
                self.add(Node::Entry { slot, index, real: kind.is_real() })
            }
            Some(ArrayKind::Stored(_)) | None => {
                self.add(Node::Load { slot, scalar, index, stride, offset })
            }
        }
    }

    /// How many `scalar`s come before byte `offset + index × stride`.
    pub(super) fn entry_position(
        &mut self,
        scalar: Scalar,
        index: Id,
        stride: usize,
        offset: usize,
    ) -> Id {
        self.build(index * (stride / scalar.size()) as u64 + (offset / scalar.size()) as u64)
    }

    /// `table[index]`, which is a real if any entry is.
    pub fn pick(&mut self, table: &[Number], index: Id, name: &str) -> Id {
        let any_real = table.iter().any(|number| number.is_real());
        let index = self.within(index, table.len(), name);
        let table =
            table.iter().map(|&n| if any_real { Number::Real(n.to_wide()) } else { n }).collect();
        self.add(Node::Pick { table, index })
    }

    #[allow(clippy::wrong_self_convention, reason = "it converts the node, not the graph")]
    pub fn to_real(&mut self, id: Id) -> Id {
        if self.is_real(id) {
            return id;
        }
        self.build(Tree::apply(Op::Convert(Conversion::ToReal), [id]))
    }

    /// `x` rounded to an integer.
    pub fn integral(&mut self, x: Id, mode: Rounding) -> Id {
        if !self.is_real(x) {
            return x;
        }
        self.with_codes(Op::Convert(Conversion::ToInteger), x, &[mode as u8])
    }

    /// `x` rounded to a floating type.
    pub(super) fn rounded(&mut self, x: Id, to: Scalar, mode: Rounding) -> Id {
        self.with_codes(Op::Convert(Conversion::Round), x, &[to as u8, mode as u8])
    }

    /// The value that the low bits of an integer have in a type. For an integer type, this wraps.
    pub(super) fn value_of_bits(&mut self, bits: Id, scalar: Scalar) -> Id {
        let conversion = if scalar.is_float() { Conversion::FromBits } else { Conversion::Wrap };
        self.with_codes(Op::Convert(conversion), bits, &[scalar as u8])
    }

    /// The bits of `x` in a floating type.
    pub(super) fn bits_of(&mut self, x: Id, scalar: Scalar) -> Id {
        self.with_codes(Op::Convert(Conversion::ToBits), x, &[scalar as u8])
    }

    /// The ULP of `x` in a floating type.
    pub fn spacing(&mut self, x: Id, scalar: Scalar) -> Id {
        self.with_codes(Op::Math(MathOp::Spacing), x, &[scalar as u8])
    }

    /// Applies a primitive whose further operands are positions in `Scalar::ALL` or `Rounding::ALL`.
    fn with_codes(&mut self, op: Op, x: Id, codes: &[u8]) -> Id {
        let codes = codes.iter().map(|&code| Tree::from(code));
        self.build(Tree::apply(op, std::iter::once(Tree::from(x)).chain(codes)))
    }
}
