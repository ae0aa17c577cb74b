//! Turns a direction into a face of a cube map, and a place on that face.

use crate::formula::graph::{Graph, Id};
use crate::formula::op::Tree;

/// Where one coordinate on a pair of opposite faces comes from.
#[derive(Clone, Copy)]
struct FaceCoordinate {
    /// The part of the direction.
    axis: usize,
    /// What that is multiplied by, on the positive face and on the negative one.
    signs: [f64; 2],
}

const fn from(axis: usize, signs: [f64; 2]) -> FaceCoordinate {
    FaceCoordinate { axis, signs }
}

/// For each major axis: s, t and the major part. From the CUDA Programming Guide's "Cubemap Textures".
const FACES: [[FaceCoordinate; 3]; 3] = [
    [from(2, [-1.0, 1.0]), from(1, [-1.0, -1.0]), from(0, [1.0, -1.0])],
    [from(0, [1.0, 1.0]), from(2, [1.0, -1.0]), from(1, [1.0, -1.0])],
    [from(0, [1.0, -1.0]), from(1, [-1.0, -1.0]), from(2, [1.0, -1.0])],
];

/// The face that a direction points at.
pub(super) struct Face {
    /// For each axis, whether the direction is longest along it.
    is_major: [Id; 3],
    /// For each axis, whether the direction is negative along it.
    is_negative: [Id; 3],
    /// The direction's s and t, divided by its major part: from -1 to 1 across the face.
    ratios: [Id; 2],
    major: Id,
}

impl Face {
    /// No rule settles a tie, which goes to the axis `preferred`.
    pub fn new(graph: &mut Graph, direction: &[Id], preferred: usize) -> Face {
        let size = [0, 1, 2].map(|axis| graph.build(direction[axis].abs()));
        let [first, second, third] = [0, 1, 2].map(|step| (preferred + step) % 3);
        let is_first = graph.build(size[second].max(size[third]).at_most(size[first]));
        let second_leads = graph.build(size[third].at_most(size[second]));
        let mut is_major = [is_first; 3];
        is_major[second] = graph.build(is_first.select(0, second_leads));
        is_major[third] = graph.build(is_first.select(0, second_leads ^ 1));
        let is_negative = [0, 1, 2].map(|axis| graph.build(direction[axis].less_than(0.0)));

        let [s, t, major] = turned(graph, is_major, is_negative, direction);
        Face { is_major, is_negative, ratios: [s, t].map(|part| graph.build(part / major)), major }
    }

    /// From 0 to 5: +x, -x, +y, -y, +z, -z.
    pub fn index(&self, graph: &mut Graph) -> Id {
        let index = |axis: usize, side: usize| Tree::from((2 * axis + side) as u64);
        graph.build(by_face(self.is_major, self.is_negative, index))
    }

    /// The normalized coordinates on the face.
    pub fn coordinates(&self, graph: &mut Graph) -> Vec<Id> {
        self.ratios.map(|ratio| graph.build((ratio + 1.0) * 0.5)).into()
    }

    /// A gradient of the direction as one of those coordinates, by the quotient rule.
    pub fn gradient(&self, graph: &mut Graph, gradient: &[Id]) -> Vec<Id> {
        let [ds, dt, d_major] = turned(graph, self.is_major, self.is_negative, gradient);
        let parts = [ds, dt].into_iter().zip(self.ratios);
        parts.map(|(d, ratio)| graph.build((d - ratio * d_major) / self.major * 0.5)).collect()
    }
}

/// What `of` gives for the face's major axis and its side, which is 1 if it is the negative one.
fn by_face(is_major: [Id; 3], is_negative: [Id; 3], of: impl Fn(usize, usize) -> Tree) -> Tree {
    let [x, y, z] = [0, 1, 2].map(|axis| is_negative[axis].select(of(axis, 1), of(axis, 0)));
    is_major[0].select(x, is_major[1].select(y, z))
}

/// A vector's s, t and major part on the face.
fn turned(graph: &mut Graph, is_major: [Id; 3], is_negative: [Id; 3], vector: &[Id]) -> [Id; 3] {
    [0, 1, 2].map(|part| {
        graph.build(by_face(is_major, is_negative, |major, side| {
            let FaceCoordinate { axis, signs } = FACES[major][part];
            vector[axis] * signs[side]
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face_and_place(direction: [f64; 3], preferred: usize) -> Vec<f64> {
        let mut graph = Graph::default();
        let direction = direction.map(|part| graph.real(part));
        let face = Face::new(&mut graph, &direction, preferred);
        let ids = [vec![face.index(&mut graph)], face.coordinates(&mut graph)].concat();
        ids.iter().map(|&id| graph.as_constant(id).unwrap().to_wide().to_f64()).collect()
    }

    #[test]
    fn each_face_has_its_own_orientation() {
        assert_eq!(face_and_place([4.0, 1.0, 2.0], 0), [0.0, 0.25, 0.375]);
        assert_eq!(face_and_place([-4.0, 1.0, 2.0], 0), [1.0, 0.75, 0.375]);
        assert_eq!(face_and_place([1.0, 4.0, 2.0], 0), [2.0, 0.625, 0.75]);
        assert_eq!(face_and_place([1.0, -4.0, 2.0], 0), [3.0, 0.625, 0.25]);
        assert_eq!(face_and_place([1.0, 2.0, 4.0], 0), [4.0, 0.625, 0.25]);
        assert_eq!(face_and_place([1.0, 2.0, -4.0], 0), [5.0, 0.375, 0.25]);
    }

    #[test]
    fn a_tie_goes_to_the_preferred_axis() {
        assert_eq!([0, 1, 2].map(|axis| face_and_place([1.0; 3], axis)[0]), [0.0, 2.0, 4.0]);
    }
}
