//! The reads that give texels as they are, and the limits for converting their codes.

use super::level::{LevelReader, Nudge, TexelPosition};
use super::texel::{Decoded, is_packed_in_a_short};
use crate::formula::graph::Id;
use crate::formula::op::Tree;
use crate::value::{Encoding, ReadLimits, power_of_two};

/// The standard's limits for converting a normalized code to a float, by profile.
const FULL_PROFILE_ULP: f64 = 1.5;
const EMBEDDED_PROFILE_ULP: f64 = 2.0;
/// The standard has no limit for formats that are packed in a short. The CTS allows four epsilons
/// of the value, and one of those is at most two ulps.
const CTS_PACKED_ULP: f64 = 8.0;

/// `limit`, except that 0, 1 and -1 must convert exactly.
fn unless_whole(value: Id, limit: f64) -> Tree {
    value.equals(value.floor()).select(0.0, limit)
}

impl LevelReader<'_> {
    pub fn nearest(&mut self, coordinates: &[Id], nudges: &[Nudge]) -> Vec<Id> {
        let taps = self.point(coordinates, nudges);
        let texels: Vec<Decoded> = self.lanes().map(|lane| self.texel(&taps, lane)).collect();
        self.unfiltered(&texels)
    }

    /// One channel of the four texels that linear filtering would blend, anticlockwise from the
    /// lower left. A device finds them with the coordinates rounded as for its weights.
    pub fn gather(&mut self, coordinates: &[Id], nudges: &[Nudge], channel: usize) -> Vec<Id> {
        let [across, down] = [0, 1].map(|axis| {
            let TexelPosition { exact, error } = self.position(axis, coordinates[axis]);
            let rounding = match nudges[axis] {
                Nudge::Up => power_of_two(-self.sampler.weight_bits),
                Nudge::Down => 0.0,
            };
            self.neighbours(axis, nudges[axis].applied(exact, error) + (rounding - 0.5)).taps
        });
        let corners = [(0, 1), (1, 1), (1, 0), (0, 0)];
        let texels = corners.map(|(x, y)| self.texel(&[across[x], down[y]], channel));
        let values = self.unfiltered(&texels);
        // CUDA's guide has the exact values of the extreme codes for a fetch, but not for a gather.
        if self.sampler.limits == ReadLimits::CudaGuide && self.has_normalized_codes() {
            self.tolerance.abs = vec![self.graph.real(self.half_a_code()); values.len()];
        }
        values
    }

    fn has_normalized_codes(&self) -> bool {
        matches!(self.texture.format.encoding(), Encoding::Unorm | Encoding::Snorm)
    }

    /// CUDA's guide gives no precision for converting a normalized code, so the value need only be
    /// nearer to its own code than to any other.
    fn half_a_code(&self) -> f64 {
        let (_, greatest) = self.texture.format.scalar().integer_range();
        0.5 / greatest as f64
    }

    /// The limit, in ulp, for converting a normalized code to `value`.
    fn conversion_ulp(&self, value: Id) -> Tree {
        if is_packed_in_a_short(self.texture.format) && self.sampler.limits == ReadLimits::Cts {
            return CTS_PACKED_ULP.into();
        }
        unless_whole(value, if self.embedded { EMBEDDED_PROFILE_ULP } else { FULL_PROFILE_ULP })
    }

    /// The values of texels that are the lanes of the result. Their limits go to the tolerance.
    fn unfiltered(&mut self, texels: &[Decoded]) -> Vec<Id> {
        if self.has_normalized_codes() {
            for texel in texels {
                let ulp = self.graph.build(self.conversion_ulp(texel.value));
                self.tolerance.ulp.push(ulp);
                if self.texture.format.is_srgb() {
                    self.tolerance.abs.push(texel.error.unwrap_or_else(|| self.graph.real(0.0)));
                } else if self.sampler.limits == ReadLimits::CudaGuide {
                    let abs = self.graph.build(unless_whole(texel.value, self.half_a_code()));
                    self.tolerance.abs.push(abs);
                }
            }
        }
        texels.iter().map(|texel| texel.value).collect()
    }
}
