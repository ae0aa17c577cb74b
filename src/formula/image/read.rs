//! One read of an image: chooses its layer, its cube face and its mip level, and samples there.

use super::cube::Face;
use super::filter::LevelOfDetail;
use super::level::{LevelReader, Nudge};
use super::tolerance::{ReadTolerance, SampledColour};
use crate::formula::graph::{Graph, Id};
use crate::formula::op::Tree;
use crate::formula::scope::Memory;
use crate::reference::Op;
use crate::value::{Rounding, Sampler, Texture, power_of_two};

/// How far a level of detail that a device works out from gradients may be off, beyond what its
/// measure of their length explains. This is an allowance for its logarithm.
const GRADIENT_LOD_ERROR: f64 = power_of_two(-5);
/// Shorter gradients, in texels, count as this long. Their logarithm is then finite, and still so
/// far below zero that they read the first level.
const SHORTEST_GRADIENT: f64 = power_of_two(-4);

pub enum ReadKind {
    Plain,
    /// At a level of detail.
    AtLevel(Id),
    /// At the level of detail that follows from the coordinates' change along x and along y.
    WithGradients([Vec<Id>; 2]),
    /// One channel of the four texels around a point.
    Gather {
        channel: usize,
    },
}

/// A read whose operands have been checked.
pub struct ImageRead<'a> {
    pub name: &'a str,
    pub memory: &'a Memory,
    pub texture: Texture,
    pub sampler: Sampler,
    pub sampler_words: &'a str,
    /// A point or a direction, and then the layer if there are any.
    pub coordinates: Vec<Id>,
    pub kind: ReadKind,
    /// Whether the device has OpenCL's embedded profile.
    pub embedded: bool,
}

/// Where a device may go one of several ways, this gets their number, and says which one to take.
type Choose<'a> = &'a mut dyn FnMut(usize) -> usize;

impl ImageRead<'_> {
    /// Adds the nodes of one alternative of the read.
    pub fn build(mut self, graph: &mut Graph, choose: Choose) -> SampledColour {
        let mut tolerance = ReadTolerance::default();
        for (axis, &coordinate) in self.coordinates.iter().enumerate() {
            let words = if axis == 0 { &format!("{} at (", self.sampler_words) } else { ", " };
            tolerance.explain(words, coordinate);
        }
        tolerance.say(")");

        let mut slice = graph.int(0);
        if self.texture.layered {
            slice = self.take_layer(graph);
            tolerance.explain("; layer ", slice);
        }
        if self.texture.cube {
            let face = self.move_onto_face(graph, choose);
            slice = graph.build(slice * 6 + face);
            tolerance.explain("; face ", face);
        }
        let nudges = self.nudges(choose);
        let lod = self.level_of_detail(graph, choose);

        let ImageRead { name, memory, texture, sampler, coordinates, embedded, .. } = self;
        let level = graph.int(0);
        let mut reader = LevelReader {
            graph,
            name,
            memory,
            texture,
            sampler,
            slice,
            level,
            embedded,
            tolerance,
        };
        let lanes = match (self.kind, lod) {
            (ReadKind::Gather { channel }, _) => reader.gather(&coordinates, &nudges, channel),
            (_, Some(lod)) if sampler.linear_between_levels => {
                reader.tolerance.explain("; level ", lod.value);
                reader.between_levels(&coordinates, &nudges, lod)
            }
            (_, lod) => {
                if let Some(lod) = lod {
                    reader.level = reader.graph.integral(lod.value, Rounding::NearestEven);
                    reader.tolerance.explain("; level ", reader.level);
                }
                if sampler.linear {
                    reader.linear(&coordinates)
                } else {
                    reader.nearest(&coordinates, &nudges)
                }
            }
        };
        SampledColour { lanes, tolerance: reader.tolerance }
    }

    /// Takes the last coordinate off, and gives the layer that it names.
    fn take_layer(&mut self, graph: &mut Graph) -> Id {
        let coordinate = self.coordinates.pop().expect("a layer has its coordinate");
        let nearest = graph.integral(coordinate, Rounding::NearestEven);
        // If there are mip levels, they are the outermost extent.
        let layers = self.memory.shape[usize::from(self.texture.levels > 0)];
        graph.build(nearest.max(0).min(layers as i128 - 1))
    }

    /// Turns the direction and its gradients into those on a face, and gives the face's number.
    fn move_onto_face(&mut self, graph: &mut Graph, choose: Choose) -> Id {
        let direction: Vec<Id> = self.coordinates.iter().map(|&part| graph.to_real(part)).collect();
        let face = Face::new(graph, &direction, choose(3));
        if let ReadKind::WithGradients(gradients) = &mut self.kind {
            for gradient in gradients {
                *gradient = face.gradient(graph, gradient);
            }
        }
        self.coordinates = face.coordinates(graph);
        // On a face the coordinates are normalized, whatever the sampler says.
        self.sampler.normalized = true;
        face.index(graph)
    }

    /// One for each axis, if the read picks whole texels by coordinates that the device must round.
    fn nudges(&self, choose: Choose) -> Vec<Nudge> {
        let gathers = matches!(self.kind, ReadKind::Gather { .. });
        if gathers || (self.sampler.normalized && !self.sampler.linear) {
            (0..self.texture.axes).map(|_| [Nudge::Up, Nudge::Down][choose(2)]).collect()
        } else {
            Vec::new()
        }
    }

    /// `None` if the read is of the first level.
    fn level_of_detail(&self, graph: &mut Graph, choose: Choose) -> Option<LevelOfDetail> {
        if self.texture.levels <= 1 {
            return None;
        }
        // A device holds the level's fraction in as many bits as a filter's weight.
        let step = power_of_two(-self.sampler.weight_bits);
        let (value, error): (Tree, Tree) = match self.kind {
            ReadKind::Plain | ReadKind::Gather { .. } => return None,
            ReadKind::AtLevel(lod) if self.sampler.linear_between_levels => {
                (lod.into(), 0.0.into())
            }
            ReadKind::AtLevel(lod) => (lod + [-step, step][choose(2)], 0.0.into()),
            ReadKind::WithGradients(ref gradients) => {
                // Devices approximate a gradient's length, with anything from its largest part to
                // the sum of its parts.
                let least = self.log_of_length(graph, gradients, Op::Max) + -GRADIENT_LOD_ERROR;
                let greatest = self.log_of_length(graph, gradients, Op::Add) + GRADIENT_LOD_ERROR;
                let ends = [least, greatest].map(|end| graph.build(end));
                (ends[choose(2)].into(), ends[1] - ends[0])
            }
        };
        Some(LevelOfDetail {
            value: graph.build(value.max(0.0).min((self.texture.levels - 1) as f64)),
            error: graph.build(error + step),
        })
    }

    /// The logarithm of the longer gradient's length in texels, where `norm` joins the parts' sizes.
    fn log_of_length(&self, graph: &mut Graph, gradients: &[Vec<Id>], norm: Op) -> Id {
        let mut longest = Tree::from(SHORTEST_GRADIENT);
        for gradient in gradients {
            let mut length = Tree::from(0.0);
            for (&part, &extent) in gradient.iter().zip(self.memory.shape.iter().rev()) {
                length = Tree::apply(norm, [length, (part * extent as f64).abs()]);
            }
            longest = longest.max(length);
        }
        graph.build(longest.log2())
    }
}
