//! What a buffer's element looks like in memory: a vector, or a struct laid out as in C.

use super::{Scalar, Vector};
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    Vector(Vector),
    Struct(Arc<Struct>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub element: Element,
    /// Array extents, outermost first; empty for a plain field.
    pub shape: Vec<usize>,
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    pub name: String,
    pub fields: Vec<Field>,
    size: usize,
    alignment: usize,
    packed: bool,
}

/// One scalar of an element.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// The field names that lead to it.
    pub fields: Vec<String>,
    /// The same in C, with array indices and lane: `.inner.v[2].s1`.
    pub path: String,
    /// Whether it is a lane of a vector.
    pub is_lane: bool,
    pub scalar: Scalar,
    pub offset: usize,
}

impl Struct {
    /// An empty struct, which has size 1 as in C++. `aligned` is a power of two.
    pub fn new(name: &str, packed: bool, aligned: usize) -> Struct {
        Struct { name: name.into(), fields: Vec::new(), size: 0, alignment: aligned, packed }
    }

    /// Adds a field. As in C, `aligned` can raise a field's alignment but only `packed` lowers it.
    pub fn push(&mut self, name: &str, element: Element, shape: Vec<usize>, aligned: usize) {
        let alignment = aligned.max(if self.packed { 1 } else { element.alignment() });
        let offset = self.size.next_multiple_of(alignment);
        self.size = offset + element.size() * shape.iter().product::<usize>();
        self.alignment = self.alignment.max(alignment);
        self.fields.push(Field { name: name.into(), element, shape, offset });
    }
}

impl Element {
    pub fn size(&self) -> usize {
        match self {
            Element::Vector(vector) => vector.size(),
            Element::Struct(layout) => layout.size.max(1).next_multiple_of(layout.alignment),
        }
    }

    pub fn alignment(&self) -> usize {
        match self {
            Element::Vector(vector) => vector.alignment(),
            Element::Struct(layout) => layout.alignment,
        }
    }

    /// The scalars in memory order, without padding.
    pub fn leaves(&self) -> Vec<Leaf> {
        match self {
            Element::Vector(vector) => (0..vector.lanes())
                .map(|lane| Leaf {
                    fields: Vec::new(),
                    path: if vector.width == 1 { String::new() } else { format!(".s{lane:x}") },
                    is_lane: vector.width > 1,
                    scalar: vector.scalar,
                    offset: lane * vector.scalar.size(),
                })
                .collect(),
            Element::Struct(layout) => layout.fields.iter().flat_map(Field::leaves).collect(),
        }
    }
}

impl Field {
    /// The C indices of the array's element at `position`, such as `[1][2]`.
    fn indices(&self, position: usize) -> String {
        let index = |axis: usize| {
            let step: usize = self.shape[axis + 1..].iter().product();
            format!("[{}]", position / step % self.shape[axis])
        };
        (0..self.shape.len()).map(index).collect()
    }

    fn leaves(&self) -> Vec<Leaf> {
        let inner = self.element.leaves();
        let mut leaves = Vec::new();
        for position in 0..self.shape.iter().product() {
            let indices = self.indices(position);
            leaves.extend(inner.iter().map(|leaf| Leaf {
                fields: [std::slice::from_ref(&self.name), &leaf.fields].concat(),
                path: format!(".{}{indices}{}", self.name, leaf.path),
                is_lane: leaf.is_lane,
                scalar: leaf.scalar,
                offset: self.offset + position * self.element.size() + leaf.offset,
            }));
        }
        leaves
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Element::Vector(vector) => vector.fmt(f),
            Element::Struct(layout) => f.write_str(&layout.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `struct { char tag; short2 grid[2][1]; }`
    fn example(packed: bool) -> Element {
        let mut layout = Struct::new("example", packed, 1);
        layout.push("tag", Element::Vector(Vector::new(Scalar::Char, 1)), Vec::new(), 1);
        layout.push("grid", Element::Vector(Vector::new(Scalar::Short, 2)), vec![2, 1], 1);
        Element::Struct(layout.into())
    }

    #[test]
    fn fields_are_aligned_unless_the_struct_is_packed() {
        let offsets = |element: &Element| -> Vec<usize> {
            element.leaves().iter().map(|leaf| leaf.offset).collect()
        };
        assert_eq!(offsets(&example(false)), [0, 4, 6, 8, 10]);
        assert_eq!(example(false).size(), 12);
        assert_eq!(offsets(&example(true)), [0, 1, 3, 5, 7]);
        assert_eq!(example(true).size(), 9);
    }

    #[test]
    fn a_leaf_is_named_as_in_c() {
        assert_eq!(example(false).leaves()[4].path, ".grid[1][0].s1");
    }
}
