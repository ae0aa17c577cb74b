//! The reads that blend texels, within a level or between two, and how far a blend may be off.

use super::level::{ALPHA, LevelReader, Neighbours, Nudge, Tap, TexelPosition};
use super::texel::{Decoded, SRGB_DARK_SLOPE, is_packed_in_a_short};
use crate::formula::graph::Id;
use crate::formula::op::Tree;
use crate::value::{Encoding, ReadLimits, Rounding, Scalar, TexelFormat, power_of_two};

/// What the arithmetic of a blend may lose in float, relative to the size of the texels: eight
/// roundings of 2^-24, which is one for each texel of a read in three dimensions.
const FLOAT_BLEND_ERROR: f64 = power_of_two(-21);
/// A half texture may be blended in half, which has this epsilon.
const HALF_BLEND_ERROR: f64 = power_of_two(-10);
/// The CTS's limit for a filtered read, as a fraction of the largest texel that it blends.
const CTS_FILTER_ERROR: f64 = power_of_two(-7) + power_of_two(-22);
/// The CTS's limit for the channels of a filtered sRGB read: in codes for the colours, and as it
/// stands for alpha.
const CTS_SRGB_ERROR: f64 = 0.6;

/// A level of detail, and how far a device's may be from it.
#[derive(Clone, Copy)]
pub(super) struct LevelOfDetail {
    pub value: Id,
    pub error: Id,
}

/// The texels that a read blends.
struct Footprint {
    /// One or two on each axis.
    taps: Vec<Vec<Tap>>,
    /// For each axis that has two, the weight of the second.
    weights: Vec<Id>,
    /// How far the coordinates may be off in all, in texels.
    drift: Id,
}

/// One lane of a filtered read.
struct Filtered {
    value: Id,
    error: Id,
    /// What was blended. Bit `n` of a position says which of the two taps on axis `n` it has.
    texels: Vec<Id>,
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

/// Normalized codes may be blended in fixed point, but with no fewer than 16 bits. This is one step.
fn fixed_point_step(format: TexelFormat) -> f64 {
    match format.encoding() {
        Encoding::Float => 0.0,
        Encoding::Snorm => power_of_two(-15),
        Encoding::Unorm | Encoding::Integer => power_of_two(-16),
    }
}

fn blend(from: Id, to: Id, weight: Id) -> Tree {
    from + (to - from) * weight
}

/// The largest magnitude, or zero.
fn largest(values: impl IntoIterator<Item = impl Into<Tree>>) -> Tree {
    let magnitudes = values.into_iter().map(|value| value.into().abs());
    magnitudes.reduce(Tree::max).unwrap_or(0.0.into())
}

/// An error in one axis's weight moves a blend by at most that error times the steepest step between
/// texels along that axis. This is the sum of those steps over the axes.
fn steepest_steps(texels: &[Id], axes: usize) -> Tree {
    let mut total = Tree::from(0.0);
    for axis in 0..axes {
        let firsts = (0..texels.len()).filter(|bits| bits >> axis & 1 == 0);
        total = total + largest(firsts.map(|bits| texels[bits | 1 << axis] - texels[bits]));
    }
    total
}

impl LevelReader<'_> {
    pub fn linear(&mut self, coordinates: &[Id]) -> Vec<Id> {
        let lanes = self.filtered(coordinates, &[]);
        let factor = if coordinates.len() > 1 && self.may_round_products() { 2.0 } else { 1.0 };
        self.tolerance.abs =
            lanes.iter().map(|lane| self.graph.build(lane.error * factor)).collect();
        lanes.iter().map(|lane| lane.value).collect()
    }

    /// Blends the reads of the two levels around `lod`.
    pub fn between_levels(
        &mut self,
        coordinates: &[Id],
        nudges: &[Nudge],
        lod: LevelOfDetail,
    ) -> Vec<Id> {
        let below = self.graph.integral(lod.value, Rounding::Down);
        let first_level = self.graph.build(below.max(0).min(self.texture.levels as i128 - 2));
        let second_level = self.graph.build(first_level + 1);
        let weight = self.graph.build(lod.value - first_level);
        let [first, second] = [first_level, second_level].map(|level| {
            self.level = level;
            self.filtered(coordinates, nudges)
        });
        let mut values = Vec::new();
        for (first, second) in first.iter().zip(&second) {
            // The level is one more axis, along which the reads may be further apart than any two texels.
            let steps = first.texels.iter().zip(&second.texels).map(|(&from, &to)| to - from);
            let step = self.graph.build(largest(steps.chain([second.value - first.value])));
            let within_level = self.graph.build(first.error.max(second.error));
            let mut error = within_level + step * lod.error;
            if self.may_round_products() {
                error = error + (within_level + step * self.weight_step());
            }
            let error = self.graph.build(error);
            self.tolerance.abs.push(error);
            values.push(self.graph.build(blend(first.value, second.value, weight)));
        }
        values
    }

    /// How far a device's weight may be off, since it has few bits.
    fn weight_step(&self) -> f64 {
        power_of_two(-self.sampler.weight_bits)
    }

    /// Whether a blend that multiplies weights may lose twice what the weights alone do. CUDA's
    /// guide gives each weight 8 bits, but says nothing of how their products are rounded.
    fn may_round_products(&self) -> bool {
        self.sampler.linear && self.sampler.limits == ReadLimits::CudaGuide
    }

    /// Each lane of a read of the current level.
    fn filtered(&mut self, coordinates: &[Id], nudges: &[Nudge]) -> Vec<Filtered> {
        let footprint = self.footprint(coordinates, nudges);
        self.lanes().map(|lane| self.filtered_lane(&footprint, lane)).collect()
    }

    fn footprint(&mut self, coordinates: &[Id], nudges: &[Nudge]) -> Footprint {
        let mut footprint =
            Footprint { taps: Vec::new(), weights: Vec::new(), drift: self.graph.real(0.0) };
        if !self.sampler.linear {
            let point = self.point(coordinates, nudges);
            footprint.taps = point.into_iter().map(|tap| vec![tap]).collect();
            return footprint;
        }
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let TexelPosition { exact, error } = self.position(axis, coordinate);
            let Neighbours { taps, weight } = self.neighbours(axis, exact - 0.5);
            footprint.taps.push(taps.into());
            footprint.weights.push(weight);
            footprint.drift = self.graph.build(footprint.drift + error);
        }
        footprint
    }

    fn filtered_lane(&mut self, footprint: &Footprint, lane: usize) -> Filtered {
        let corner = |bits: usize| -> Vec<Tap> {
            footprint.taps.iter().enumerate().map(|(axis, pair)| pair[bits >> axis & 1]).collect()
        };
        let decoded: Vec<Decoded> =
            (0..1 << footprint.weights.len()).map(|bits| self.texel(&corner(bits), lane)).collect();
        let texels: Vec<Id> = decoded.iter().map(|texel| texel.value).collect();
        let conversion = self.graph.build(largest(decoded.iter().filter_map(|texel| texel.error)));

        let mut error = self.blend_error(footprint, &texels, conversion);
        if self.sampler.limits == ReadLimits::Cts {
            error = error.max(self.cts_filter_error(&texels, conversion, lane));
        }
        let error = self.graph.build(error);

        let mut blended = texels.clone();
        for &weight in &footprint.weights {
            let pairs = blended.chunks(2);
            blended = pairs.map(|pair| self.graph.build(blend(pair[0], pair[1], weight))).collect();
        }
        Filtered { value: blended[0], error, texels }
    }

    /// How far a blend of `texels` may be off, if each of them may be off by `conversion`.
    fn blend_error(&mut self, footprint: &Footprint, texels: &[Id], conversion: Id) -> Tree {
        // A channel that the format lacks is the same constant in every texel.
        if texels.iter().all(|&id| id == texels[0] && self.graph.as_constant(id).is_some()) {
            return FLOAT_BLEND_ERROR.into();
        }
        let format = self.texture.format;
        let is_float = format.encoding() == Encoding::Float;
        let is_half = is_float && format.scalar() == Scalar::Half;
        let arithmetic = if is_half { HALF_BLEND_ERROR } else { FLOAT_BLEND_ERROR };
        let steps = self.graph.build(steepest_steps(texels, footprint.weights.len()));
        // A coordinate that drifts may reach a neighbour just past these texels. A normalized one
        // may be as large as 1, and so differ from them by 2.
        let size = if is_float { largest(texels.iter().copied()) + steps } else { 2.0.into() };
        Tree::from(fixed_point_step(format))
            + steps * self.weight_step()
            + size * (footprint.drift + arithmetic)
            + conversion
    }

    /// The CTS's limit for a blend of `texels`. For sRGB, `half_code` is what half a code is worth.
    fn cts_filter_error(&self, texels: &[Id], half_code: Id, lane: usize) -> Tree {
        let format = self.texture.format;
        if !format.is_srgb() {
            let relative = largest(texels.iter().copied()) * CTS_FILTER_ERROR;
            return relative.max(cts_absolute_error(format));
        }
        if lane == ALPHA {
            return CTS_SRGB_ERROR.into();
        }
        // The border has no code, and counts as black.
        half_code.max(0.5 / 255.0 / SRGB_DARK_SLOPE) * (2.0 * CTS_SRGB_ERROR)
    }
}
