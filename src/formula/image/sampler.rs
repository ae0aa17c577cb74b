//! The reference sampler, as a part of the graph, so that it runs on both paths.

use crate::formula::check::Leeway;
use crate::formula::graph::{Graph, Id, Node};
use crate::formula::scope::Memory;
use crate::value::{
    Address, Encoding, ReadLimits, Rounding, Sampler, Scalar, TexelFormat, Texture, power_of_two,
};

/// A coordinate may be off by this fraction of the larger of itself and the image's extent: four
/// roundings in float. Only unnormalized nearest reads must be exact.
const COORDINATE_ERROR: f64 = power_of_two(-22);
/// How far the CTS lets a device move a normalized coordinate of a nearest read, in texels.
const CTS_COORDINATE_ERROR: f64 = 0.1;
/// The CTS's limit for a filtered read, as a fraction of the largest texel that it blends.
const CTS_FILTER_ERROR: f64 = power_of_two(-7) + power_of_two(-22);
/// The CTS's limit for the channels of a filtered sRGB read: in codes for the colours, and as it
/// stands for alpha.
const CTS_SRGB_ERROR: f64 = 0.6;

/// Whether the format is `UNORM_SHORT_565` or `UNORM_SHORT_555`.
fn is_packed_in_a_short(format: TexelFormat) -> bool {
    format.is_packed() && format.scalar() == Scalar::Ushort
}

/// The error that the CTS overlooks in any filtered read: one code of some formats. It compares
/// floats, so the roundings of the result and of its own reference come on top.
fn cts_absolute_error(format: TexelFormat) -> f64 {
    let roundings = power_of_two(-22);
    match format.encoding() {
        Encoding::Float | Encoding::Integer => f32::MIN_POSITIVE.into(),
        _ if is_packed_in_a_short(format) => 1.0 / 31.0 + roundings,
        _ if format.is_packed() => 0.0,
        _ => 1.0 / format.scalar().integer_range().1 as f64 + roundings,
    }
}

/// One texel's place on one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: Id,
    /// Whether it is in the border instead.
    outside: Option<Id>,
}

/// Reads one level of one layer or face.
pub(crate) struct Reader<'a> {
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
}

/// The texels that a read blends: one or two on each axis, and the weights of the second ones.
struct Footprint {
    taps: Vec<Vec<Tap>>,
    weights: Vec<Id>,
    /// How far the coordinates may be off, in texels.
    drift: Id,
}

/// One lane of a filtered read.
struct Filtered {
    value: Id,
    error: Id,
    texels: Vec<Id>,
}

/// One lane of a texel, and how far a device's conversion of it may be off.
struct Texel {
    value: Id,
    error: Option<Id>,
}

impl Reader<'_> {
    /// The size of the first level.
    fn stride(&self, axis: usize) -> i128 {
        self.memory.shape[self.memory.shape.len() - 1 - axis] as i128
    }

    fn extent(&mut self, axis: usize) -> Id {
        let first = self.graph.int(self.stride(axis));
        let halved = self.graph.call(">>", &[first, self.level]);
        self.graph.with_int("max", halved, 1)
    }

    fn lanes(&self) -> std::ops::Range<usize> {
        0..self.texture.colour().lanes()
    }

    fn addressed(&mut self, axis: usize, index: Id) -> Tap {
        let (extent, length, graph) =
            (self.extent(axis), self.stride(axis) as u64, &mut *self.graph);
        let wrapped = |graph: &mut Graph, period: Id| {
            ["%", "+", "%"].iter().fold(index, |n, name| graph.call(name, &[n, period]))
        };
        let inside = match self.sampler.address[axis] {
            Address::None => graph.add(Node::Within { index, length, name: self.name.into() }),
            Address::ClampToEdge | Address::Border => {
                let (raised, last) =
                    (graph.with_int("max", index, 0), graph.with_int("-", extent, 1));
                graph.call("min", &[raised, last])
            }
            Address::Repeat => wrapped(graph, extent),
            Address::Mirror => {
                let period = graph.with_int("*", extent, 2);
                let (forward, last) = (wrapped(graph, period), graph.with_int("-", period, 1));
                let backward = graph.call("-", &[last, forward]);
                graph.call("min", &[forward, backward])
            }
        };
        Tap {
            index: inside,
            outside: (self.sampler.address[axis] == Address::Border)
                .then(|| graph.call("!=", &[index, inside])),
        }
    }

    fn texel(&mut self, taps: &[Tap], lane: usize) -> Texel {
        let (format, element) = (self.texture.format, &self.memory.element);
        let real = format.encoding() != Encoding::Integer;
        let constant = |graph: &mut Graph, one: bool| {
            if real { graph.real(u8::from(one).into()) } else { graph.int(one) }
        };
        let (value, error) = match format.channel(lane) {
            None => (constant(self.graph, lane == 3), None),
            Some(channel) => {
                let outer = &self.memory.shape[..self.memory.shape.len() - taps.len()];
                let slices = outer.iter().product::<usize>() / self.texture.levels.max(1);
                let first = self.graph.with_int("*", self.level, slices as u64);
                let mut flat = self.graph.call("+", &[first, self.slice]);
                for (axis, tap) in taps.iter().enumerate().rev() {
                    let rows = self.graph.with_int("*", flat, self.stride(axis));
                    flat = self.graph.call("+", &[rows, tap.index]);
                }
                let length = self.memory.shape.iter().product::<usize>() as u64;
                let index =
                    self.graph.add(Node::Within { index: flat, length, name: self.name.into() });
                let (scalar, offset) = (format.scalar(), channel.leaf * format.scalar().size());
                let stored = self.graph.add(Node::Load {
                    slot: self.memory.slot,
                    scalar,
                    index,
                    stride: element.size(),
                    offset,
                });
                let code = self.graph.channel_code(stored, channel);
                self.graph.decoded(code, channel, format.encoding())
            }
        };
        let outside =
            taps.iter().filter_map(|tap| tap.outside).reduce(|a, b| self.graph.call("|", &[a, b]));
        let Some(outside) = outside else { return Texel { value, error } };
        let (border, zero) =
            (constant(self.graph, lane == 3 && format.has_opaque_border()), self.graph.real(0.0));
        Texel {
            value: self.graph.select(outside, border, value),
            error: error.map(|error| self.graph.select(outside, zero, error)),
        }
    }

    /// A coordinate in texels, and how far a device may have moved it.
    fn unnormalized(&mut self, axis: usize, coordinate: Id) -> (Id, Id) {
        let (extent, one) = (self.extent(axis), self.graph.real(1.0));
        let extent = self.graph.to_real(extent);
        let scale = if self.sampler.normalized { extent } else { one };
        let position = self.graph.call("*", &[coordinate, scale]);
        let magnitude = self.graph.call("fabs", &[position]);
        let reach = self.graph.call("fmax", &[magnitude, extent]);
        (position, self.graph.with_real("*", reach, COORDINATE_ERROR))
    }

    /// The texel of a normalized coordinate that a device has moved as far up, or down, as it may.
    fn moved_index(&mut self, axis: usize, coordinate: Id, upper: bool) -> Id {
        let (exact, mut error) = self.unnormalized(axis, coordinate);
        if self.sampler.limits == ReadLimits::Cts {
            error = self.graph.with_real("fmax", error, CTS_COORDINATE_ERROR);
        }
        let position = self.graph.call(if upper { "+" } else { "-" }, &[exact, error]);
        let moved = self.graph.integral(position, Rounding::Down);
        if self.sampler.address[axis] != Address::None {
            return moved;
        }
        // With no addressing mode, a coordinate inside the image must still give one of its texels.
        let last = self.stride(axis) - 1;
        let own = self.graph.integral(exact, Rounding::Down);
        let own_inside = self.graph.clamped(own, 0, last);
        let is_inside = self.graph.call("==", &[own, own_inside]);
        let moved_inside = self.graph.clamped(moved, 0, last);
        self.graph.select(is_inside, moved_inside, own)
    }

    /// `upper` says for each axis which neighbour to take where a coordinate is at a texel's edge.
    fn point(&mut self, coordinates: &[Id], upper: &[bool], leeway: &mut Leeway) -> Vec<Tap> {
        let mut taps = Vec::new();
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let index = match upper.get(axis) {
                Some(&upper) => self.moved_index(axis, coordinate, upper),
                None => self.graph.integral(coordinate, Rounding::Down),
            };
            taps.push(self.addressed(axis, index));
            leeway.explain(if axis == 0 { "; texel (" } else { ", " }, index);
        }
        leeway.words.push((") before addressing".into(), None));
        taps
    }

    pub fn nearest(&mut self, coordinates: &[Id], upper: &[bool]) -> (Vec<Id>, Leeway) {
        let mut leeway = Leeway::default();
        let taps = self.point(coordinates, upper, &mut leeway);
        let texels = self.lanes().map(|lane| self.texel(&taps, lane)).collect();
        self.unfiltered(texels, leeway)
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise from the
    /// lower left. A device finds them with the coordinates rounded as for its weights.
    pub fn gather(&mut self, coordinates: &[Id], upper: &[bool], lane: usize) -> (Vec<Id>, Leeway) {
        let mut leeway = Leeway::default();
        let [across, down] = [0, 1].map(|axis| {
            let (exact, error) = self.unnormalized(axis, coordinates[axis]);
            let moved = self.graph.call(if upper[axis] { "+" } else { "-" }, &[exact, error]);
            let rounding = if upper[axis] { power_of_two(-self.sampler.weight_bits) } else { 0.0 };
            let centred = self.graph.with_real("+", moved, rounding - 0.5);
            self.pair(axis, centred, &mut leeway).0
        });
        let corners = [(0, 1), (1, 1), (1, 0), (0, 0)];
        let texels = corners.map(|(x, y)| self.texel(&[across[x], down[y]], lane));
        let (values, mut leeway) = self.unfiltered(texels.into(), leeway);
        // CUDA's guide has the exact values of the extreme codes for a fetch, but not for a gather.
        if self.sampler.limits == ReadLimits::CudaGuide && !leeway.ulp.is_empty() {
            leeway.abs = vec![self.half_a_code(); values.len()];
        }
        (values, leeway)
    }

    /// CUDA's guide gives no precision for converting a normalized code, so the value need only be
    /// nearer to its own code than to any other.
    fn half_a_code(&mut self) -> Id {
        let greatest = self.texture.format.scalar().integer_range().1;
        self.graph.real(0.5 / greatest as f64)
    }

    /// `limit`, except that 0, 1 and -1 must convert exactly.
    fn unless_whole(&mut self, value: Id, limit: Id) -> Id {
        let whole = self.graph.call("floor", &[value]);
        let is_whole = self.graph.call("==", &[value, whole]);
        let zero = self.graph.real(0.0);
        self.graph.select(is_whole, zero, limit)
    }

    /// The limit, in ulp, for converting a normalized code to `value`.
    fn conversion_ulp(&mut self, value: Id) -> Id {
        // The standard has none for these formats. The CTS allows four epsilons of the value.
        if is_packed_in_a_short(self.texture.format) && self.sampler.limits == ReadLimits::Cts {
            return self.graph.real(8.0);
        }
        let limit = self.graph.real(if self.embedded { 2.0 } else { 1.5 });
        self.unless_whole(value, limit)
    }

    fn unfiltered(&mut self, texels: Vec<Texel>, mut leeway: Leeway) -> (Vec<Id>, Leeway) {
        let normalized =
            matches!(self.texture.format.encoding(), Encoding::Unorm | Encoding::Snorm);
        if normalized {
            for texel in &texels {
                leeway.ulp.push(self.conversion_ulp(texel.value));
                if self.texture.format.is_srgb() {
                    leeway.abs.push(texel.error.unwrap_or_else(|| self.graph.real(0.0)));
                } else if self.sampler.limits == ReadLimits::CudaGuide {
                    let limit = self.half_a_code();
                    leeway.abs.push(self.unless_whole(texel.value, limit));
                }
            }
        }
        (texels.iter().map(|texel| texel.value).collect(), leeway)
    }

    fn largest(&mut self, values: impl IntoIterator<Item = Id>) -> Id {
        let magnitudes: Vec<Id> =
            values.into_iter().map(|value| self.graph.call("fabs", &[value])).collect();
        magnitudes
            .into_iter()
            .reduce(|a, b| self.graph.call("fmax", &[a, b]))
            .unwrap_or_else(|| self.graph.real(0.0))
    }

    /// The texels on both sides of a position, and the weight of the second.
    fn pair(&mut self, axis: usize, centred: Id, leeway: &mut Leeway) -> ([Tap; 2], Id) {
        let first = self.graph.integral(centred, Rounding::Down);
        let second = self.graph.with_int("+", first, 1);
        let weight = self.graph.call("-", &[centred, first]);
        leeway.explain(&format!("; on axis {axis}, before addressing, texel "), first);
        leeway.explain(" and, with weight ", weight);
        leeway.explain(", texel ", second);
        ([first, second].map(|index| self.addressed(axis, index)), weight)
    }

    fn footprint(&mut self, coordinates: &[Id], upper: &[bool], leeway: &mut Leeway) -> Footprint {
        let mut found =
            Footprint { taps: Vec::new(), weights: Vec::new(), drift: self.graph.real(0.0) };
        if !self.sampler.linear {
            found.taps =
                self.point(coordinates, upper, leeway).into_iter().map(|tap| vec![tap]).collect();
            return found;
        }
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let (position, error) = self.unnormalized(axis, coordinate);
            let centred = self.graph.with_real("-", position, 0.5);
            let (taps, weight) = self.pair(axis, centred, leeway);
            found.taps.push(taps.into());
            found.weights.push(weight);
            found.drift = self.graph.call("+", &[found.drift, error]);
        }
        found
    }

    fn blend(&mut self, from: Id, to: Id, weight: Id) -> Id {
        let step = self.graph.call("-", &[to, from]);
        let part = self.graph.call("*", &[step, weight]);
        self.graph.call("+", &[from, part])
    }

    fn filter(&mut self, Footprint { taps, weights, drift }: &Footprint, lane: usize) -> Filtered {
        let format = self.texture.format;
        // Filters work at the precision of their format, but no worse than 16 bits for normalized ones.
        let (relative, absolute) = match (format.encoding(), format.scalar()) {
            (Encoding::Float, Scalar::Half) => (power_of_two(-10), 0.0),
            (Encoding::Float, _) => (power_of_two(-21), 0.0),
            (encoding, _) => (
                power_of_two(-21),
                power_of_two(if encoding == Encoding::Snorm { -15 } else { -16 }),
            ),
        };
        let relative = self.graph.with_real("+", *drift, relative);
        let corner = |bits: usize| -> Vec<Tap> {
            taps.iter().enumerate().map(|(axis, pair)| pair[bits >> axis & 1]).collect()
        };
        let texels: Vec<Texel> =
            (0..1 << weights.len()).map(|bits| self.texel(&corner(bits), lane)).collect();
        let values: Vec<Id> = texels.iter().map(|texel| texel.value).collect();
        // An error in one axis's weight moves the result by at most the steepest step along that axis.
        let mut steps = self.graph.real(0.0);
        for axis in 0..weights.len() {
            let pairs = (0..values.len()).filter(|bits| bits >> axis & 1 == 0);
            let steepest =
                self.steepest(pairs.map(|bits| [values[bits], values[bits | 1 << axis]]));
            steps = self.graph.call("+", &[steps, steepest]);
        }
        let (size, conversion) = (
            self.largest(values.clone()),
            self.largest(texels.iter().filter_map(|texel| texel.error)),
        );
        // A normalized neighbour just past the edge of these texels may be as large as 1.
        let size = if format.encoding() == Encoding::Float {
            self.graph.call("+", &[size, steps])
        } else {
            self.graph.real(2.0)
        };
        let parts = [
            self.graph.with_real("*", steps, power_of_two(-self.sampler.weight_bits)),
            self.graph.call("*", &[size, relative]),
            conversion,
        ];
        let total = parts
            .into_iter()
            .fold(self.graph.real(absolute), |total, part| self.graph.call("+", &[total, part]));
        let is_constant = values
            .iter()
            .all(|&value| value == values[0] && self.graph.as_constant(value).is_some());
        let blended = weights.iter().fold(values.clone(), |values, &weight| {
            values.chunks(2).map(|pair| self.blend(pair[0], pair[1], weight)).collect()
        });
        let mut error = if is_constant { self.graph.real(power_of_two(-21)) } else { total };
        if self.sampler.limits == ReadLimits::Cts {
            let cts = self.cts_filter_error(&values, conversion, lane);
            error = self.graph.call("fmax", &[error, cts]);
        }
        Filtered { value: blended[0], error, texels: values }
    }

    /// The CTS's limit for a blend of `texels`. For sRGB, `half_code` is what half a code is worth.
    fn cts_filter_error(&mut self, texels: &[Id], half_code: Id, lane: usize) -> Id {
        let format = self.texture.format;
        if format.is_srgb() {
            if lane == 3 {
                return self.graph.real(CTS_SRGB_ERROR);
            }
            // The border has no code, and counts as black.
            let half_code = self.graph.with_real("fmax", half_code, 0.5 / 255.0 / 12.92);
            return self.graph.with_real("*", half_code, 2.0 * CTS_SRGB_ERROR);
        }
        let largest = self.largest(texels.iter().copied());
        let relative = self.graph.with_real("*", largest, CTS_FILTER_ERROR);
        self.graph.with_real("fmax", relative, cts_absolute_error(format))
    }

    /// Whether a blend that multiplies weights may lose twice what the weights alone do. CUDA's
    /// guide gives each weight 8 bits, but says nothing of how their products are rounded.
    fn may_round_products(&self) -> bool {
        self.sampler.linear && self.sampler.limits == ReadLimits::CudaGuide
    }

    fn steepest(&mut self, pairs: impl Iterator<Item = [Id; 2]>) -> Id {
        let differences: Vec<Id> =
            pairs.map(|[from, to]| self.graph.call("-", &[to, from])).collect();
        self.largest(differences)
    }

    pub fn linear(&mut self, coordinates: &[Id]) -> (Vec<Id>, Leeway) {
        let mut leeway = Leeway::default();
        let footprint = self.footprint(coordinates, &[], &mut leeway);
        let lanes: Vec<Filtered> = self.lanes().map(|lane| self.filter(&footprint, lane)).collect();
        let factor = if coordinates.len() > 1 && self.may_round_products() { 2.0 } else { 1.0 };
        leeway.abs =
            lanes.iter().map(|lane| self.graph.with_real("*", lane.error, factor)).collect();
        (lanes.iter().map(|lane| lane.value).collect(), leeway)
    }

    /// Blends the reads of the two levels around `lod`, from which a device may be `doubt` away.
    pub fn between_levels(
        &mut self,
        coordinates: &[Id],
        upper: &[bool],
        lod: Id,
        doubt: Id,
    ) -> (Vec<Id>, Leeway) {
        let mut leeway = Leeway::default();
        let below = self.graph.integral(lod, Rounding::Down);
        let finer = self.graph.clamped(below, 0, self.texture.levels as i128 - 2);
        let (coarser, weight) =
            (self.graph.with_int("+", finer, 1), self.graph.call("-", &[lod, finer]));
        let [fine, coarse] = [finer, coarser].map(|level| {
            self.level = level;
            let footprint = self.footprint(coordinates, upper, &mut leeway);
            self.lanes().map(|lane| self.filter(&footprint, lane)).collect::<Vec<_>>()
        });
        let mut values = Vec::new();
        for (fine, coarse) in fine.iter().zip(&coarse) {
            // The level is one more axis, along which the reads may be further apart than any two texels.
            let texels = fine.texels.iter().zip(&coarse.texels).map(|(a, b)| [*a, *b]);
            let step = self.steepest(texels.chain([[fine.value, coarse.value]]));
            let moved = self.graph.call("*", &[step, doubt]);
            let own = self.graph.call("fmax", &[fine.error, coarse.error]);
            let mut error = self.graph.call("+", &[own, moved]);
            if self.may_round_products() {
                let rounding = power_of_two(-self.sampler.weight_bits);
                let of_level = self.graph.with_real("*", step, rounding);
                let again = self.graph.call("+", &[own, of_level]);
                error = self.graph.call("+", &[error, again]);
            }
            leeway.abs.push(error);
            values.push(self.blend(fine.value, coarse.value, weight));
        }
        (values, leeway)
    }
}
