//! Finds and fetches the texels of one mip level of one layer or face.

use super::texel::Decoded;
use super::tolerance::ReadTolerance;
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::op::Tree;
use crate::formula::scope::Memory;
use crate::value::{
    Address, Channel, Encoding, ReadLimits, Rounding, Sampler, Texture, power_of_two,
};

/// A coordinate may be off by this fraction of the larger of itself and the image's extent: four
/// roundings in float, of 2^-24 each. Only unnormalized nearest reads must be exact.
const COORDINATE_ERROR: f64 = power_of_two(-22);
/// How far the CTS lets a device move a normalized coordinate of a nearest read, in texels.
const CTS_COORDINATE_ERROR: f64 = 0.1;
/// The lane of a colour that is its opacity.
pub(super) const ALPHA: usize = 3;

/// The way in which a device's rounding has moved a coordinate, as far as it may. Near the edge of a
/// texel the two ways give different texels, and either passes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nudge {
    Up,
    Down,
}

impl Nudge {
    pub fn applied(self, position: Id, distance: Id) -> Tree {
        match self {
            Nudge::Up => position + distance,
            Nudge::Down => position - distance,
        }
    }
}

/// A coordinate in texels, and how far a device may have moved it.
pub(super) struct TexelPosition {
    pub exact: Id,
    pub error: Id,
}

/// One texel's place on one axis.
#[derive(Clone, Copy)]
pub(super) struct Tap {
    index: Id,
    /// Whether it is in the border instead, if the sampler has one.
    outside: Option<Id>,
}

/// The texels on both sides of a position, and the weight of the second.
pub(super) struct Neighbours {
    pub taps: [Tap; 2],
    pub weight: Id,
}

pub(super) struct LevelReader<'a> {
    pub graph: &'a mut Graph,
    pub name: &'a str,
    pub memory: &'a Memory,
    pub texture: Texture,
    pub sampler: Sampler,
    /// The layer and the face, as one number.
    pub slice: Id,
    pub level: Id,
    /// Whether the device has OpenCL's embedded profile.
    pub embedded: bool,
    /// Each step of the read adds its words to this, and the last adds the limits.
    pub tolerance: ReadTolerance,
}

impl LevelReader<'_> {
    /// The size of the first level. In memory, every level has this much room.
    fn full_extent(&self, axis: usize) -> usize {
        self.memory.shape[self.memory.shape.len() - 1 - axis]
    }

    /// The size of this level.
    fn extent(&mut self, axis: usize) -> Id {
        let full = Tree::from(self.full_extent(axis) as u64);
        self.graph.build((full >> self.level).max(1))
    }

    pub fn lanes(&self) -> std::ops::Range<usize> {
        0..self.texture.colour().lanes()
    }

    /// The texel that the sampler's addressing mode makes of an index.
    fn addressed(&mut self, axis: usize, index: Id) -> Tap {
        let mode = self.sampler.address[axis];
        let extent = self.extent(axis);
        // `%` keeps the sign of a negative index.
        let wrapped = |period: Id| (index % period + period) % period;
        let inside = match mode {
            Address::None => self.graph.within(index, self.full_extent(axis), self.name),
            Address::ClampToEdge | Address::Border => {
                self.graph.build(index.max(0).min(extent - 1))
            }
            Address::Repeat => self.graph.build(wrapped(extent)),
            Address::Mirror => {
                let period = self.graph.build(extent * 2);
                let forward = self.graph.build(wrapped(period));
                self.graph.build(forward.min(period - 1 - forward))
            }
        };
        let outside =
            (mode == Address::Border).then(|| self.graph.build(index.differs_from(inside)));
        Tap { index: inside, outside }
    }

    /// One lane of the texel that has a tap on each axis.
    pub fn texel(&mut self, taps: &[Tap], lane: usize) -> Decoded {
        let format = self.texture.format;
        let inside = match format.channel(lane) {
            // A channel that the format lacks reads as 0, or as 1 if it is alpha.
            None => Decoded { value: self.zero_or_one(lane == ALPHA), error: None },
            Some(channel) => {
                let stored = self.stored(taps, channel);
                let code = self.graph.channel_code(stored, channel);
                self.graph.decoded(code, channel, format.encoding())
            }
        };
        let outside = taps.iter().filter_map(|tap| tap.outside);
        let Some(outside) = outside.reduce(|a, b| self.graph.build(a | b)) else { return inside };
        let border = self.zero_or_one(lane == ALPHA && format.has_opaque_border());
        Decoded {
            value: self.graph.select(outside, border, inside.value),
            error: inside.error.map(|error| self.graph.build(outside.select(0.0, error))),
        }
    }

    fn zero_or_one(&mut self, one: bool) -> Id {
        match self.texture.format.encoding() {
            Encoding::Integer => self.graph.int(one),
            _ => self.graph.real(u8::from(one).into()),
        }
    }

    /// The scalar in memory that has a channel of a texel.
    fn stored(&mut self, taps: &[Tap], channel: Channel) -> Id {
        let Memory { slot, element, shape } = self.memory;
        let outer = &shape[..shape.len() - taps.len()];
        let slices = outer.iter().product::<usize>() / self.texture.levels.max(1);
        let mut flat = self.level * slices as u64 + self.slice;
        for (axis, tap) in taps.iter().enumerate().rev() {
            flat = flat * self.full_extent(axis) as u64 + tap.index;
        }
        let flat = self.graph.build(flat);
        let index = self.graph.within(flat, shape.iter().product(), self.name);
        let scalar = self.texture.format.scalar();
        let offset = channel.leaf * scalar.size();
        self.graph.add(Node::Load { slot: *slot, scalar, index, stride: element.size(), offset })
    }

    pub fn position(&mut self, axis: usize, coordinate: Id) -> TexelPosition {
        let extent = self.extent(axis);
        let extent = self.graph.to_real(extent);
        let scale = if self.sampler.normalized { extent } else { self.graph.real(1.0) };
        let exact = self.graph.build(coordinate * scale);
        TexelPosition { exact, error: self.graph.build(exact.abs().max(extent) * COORDINATE_ERROR) }
    }

    /// The index, before addressing, of a normalized coordinate that a device has moved.
    fn nudged_index(&mut self, axis: usize, coordinate: Id, nudge: Nudge) -> Id {
        let TexelPosition { exact, mut error } = self.position(axis, coordinate);
        if self.sampler.limits == ReadLimits::Cts {
            error = self.graph.build(error.max(CTS_COORDINATE_ERROR));
        }
        let position = self.graph.build(nudge.applied(exact, error));
        let moved = self.graph.integral(position, Rounding::Down);
        if self.sampler.address[axis] != Address::None {
            return moved;
        }
        // With no addressing mode, a coordinate inside the image must still give one of its texels.
        let last = self.full_extent(axis) as i128 - 1;
        let clamped = |index: Id| index.max(0).min(last);
        let own = self.graph.integral(exact, Rounding::Down);
        self.graph.build(own.equals(clamped(own)).select(clamped(moved), own))
    }

    /// The one texel that a point is in. With no `nudges`, the coordinates are in texels and exact.
    pub fn point(&mut self, coordinates: &[Id], nudges: &[Nudge]) -> Vec<Tap> {
        let mut taps = Vec::new();
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let index = match nudges.get(axis) {
                Some(&nudge) => self.nudged_index(axis, coordinate, nudge),
                None => self.graph.integral(coordinate, Rounding::Down),
            };
            taps.push(self.addressed(axis, index));
            self.tolerance.explain(if axis == 0 { "; texel (" } else { ", " }, index);
        }
        self.tolerance.say(") before addressing");
        taps
    }

    /// `centred` is a position in texels, counted from the centre of the first one.
    pub fn neighbours(&mut self, axis: usize, centred: Tree) -> Neighbours {
        let centred = self.graph.build(centred);
        let first = self.graph.integral(centred, Rounding::Down);
        let second = self.graph.build(first + 1);
        let weight = self.graph.build(centred - first);
        self.tolerance.explain(&format!("; on axis {axis}, before addressing, texel "), first);
        self.tolerance.explain(" and, with weight ", weight);
        self.tolerance.explain(", texel ", second);
        Neighbours { taps: [first, second].map(|index| self.addressed(axis, index)), weight }
    }
}
