//! The conversions between colours and the codes that a texel stores.

use crate::formula::graph::{Graph, Id};
use crate::formula::op::Tree;
use crate::value::{Channel, Encoding, Rounding, Scalar, TexelFormat};

/// How far a written code may be from the exact one, by the standard's conversion rules.
const WRITE_ERROR: f64 = 0.6;
/// Near black, an sRGB value is this many times the linear one.
pub(super) const SRGB_DARK_SLOPE: f64 = 12.92;

/// What a kernel reads for one channel.
pub(super) struct Decoded {
    pub value: Id,
    /// For an sRGB colour, how far half a code moves the value. A device's may be that far off.
    pub error: Option<Id>,
}

/// The codes that writing a colour to a channel may store.
pub struct WrittenCodes {
    pub best: Id,
    /// For a floating channel these two are the permitted roundings, which may be in either order.
    pub least: Id,
    pub greatest: Id,
}

/// Whether the format is `UNORM_SHORT_565` or `UNORM_SHORT_555`.
pub(super) fn is_packed_in_a_short(format: TexelFormat) -> bool {
    format.is_packed() && format.scalar() == Scalar::Ushort
}

fn linear_from_srgb(x: Id) -> Tree {
    x.at_most(0.04045).select(x / SRGB_DARK_SLOPE, ((x + 0.055) / 1.055).pow(2.4))
}

fn srgb_from_linear(x: Id) -> Tree {
    x.less_than(0.0031308).select(x * SRGB_DARK_SLOPE, x.pow(1.0 / 2.4) * 1.055 - 0.055)
}

impl Graph {
    /// A channel's code, from the scalar that has it.
    pub fn channel_code(&mut self, stored: Id, channel: Channel) -> Id {
        let Some((shift, _)) = channel.packed else { return stored };
        self.build((stored >> shift) & channel.greatest)
    }

    pub(super) fn decoded(&mut self, code: Id, channel: Channel, encoding: Encoding) -> Decoded {
        let code = match encoding {
            Encoding::Integer | Encoding::Float => return Decoded { value: code, error: None },
            Encoding::Unorm => Tree::from(code),
            // The two least codes both read as -1.
            Encoding::Snorm => code.max(-channel.greatest),
        };
        let fraction = self.build(code / channel.greatest as f64);
        if !channel.srgb {
            return Decoded { value: fraction, error: None };
        }
        let above = self.build(fraction + 0.5 / channel.greatest as f64);
        let value = self.build(linear_from_srgb(fraction));
        Decoded { value, error: Some(self.build(linear_from_srgb(above) - value)) }
    }

    pub fn encoded(&mut self, colour: Id, channel: Channel, format: TexelFormat) -> WrittenCodes {
        match format.encoding() {
            Encoding::Integer => {
                let (least, greatest) = format.scalar().integer_range();
                let code = self.build(colour.max(least).min(greatest));
                WrittenCodes { best: code, least: code, greatest: code }
            }
            // A half may be rounded to nearest or toward zero.
            Encoding::Float => {
                let nearest = self.rounded(colour, format.scalar(), Rounding::NearestEven);
                let other = match format.scalar() {
                    Scalar::Half => self.rounded(colour, Scalar::Half, Rounding::Zero),
                    _ => nearest,
                };
                WrittenCodes { best: nearest, least: other, greatest: nearest }
            }
            Encoding::Unorm => self.normalized_codes(colour, channel, 0.0),
            Encoding::Snorm => {
                // The two least codes both read as -1. The standard saturates to the first, and the
                // CTS to the second, so a device may do either.
                let (first, last) = format.scalar().integer_range();
                let codes = self.normalized_codes(colour, channel, first as f64 / last as f64);
                WrittenCodes {
                    greatest: self.build(codes.greatest.max(-channel.greatest)),
                    ..codes
                }
            }
        }
    }

    /// As [`Graph::encoded`], for a channel that holds colours from `lowest` to 1. NaN is stored as 0.
    fn normalized_codes(&mut self, colour: Id, channel: Channel, lowest: f64) -> WrittenCodes {
        let colour = self.to_real(colour);
        let saturated = self.build(colour.is_nan().select(0.0, colour).min(1.0).max(lowest));
        let fraction = if channel.srgb { srgb_from_linear(saturated) } else { saturated.into() };
        let code = self.build(fraction * channel.greatest as f64);
        let mut rounded = |shift: f64, mode: Rounding| {
            let shifted = self.build(code + shift);
            self.integral(shifted, mode)
        };
        WrittenCodes {
            best: rounded(0.0, Rounding::NearestEven),
            least: rounded(-WRITE_ERROR, Rounding::Up),
            greatest: rounded(WRITE_ERROR, Rounding::Down),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_srgb_curves_undo_each_other() {
        let mut graph = Graph::default();
        for (srgb, linear) in [(0.0, 0.0), (0.01292, 0.001), (0.5, 0.214_041_140_482), (1.0, 1.0)] {
            let [srgb_id, linear_id] = [srgb, linear].map(|x| graph.real(x));
            for (curve, wanted) in
                [(linear_from_srgb(srgb_id), linear), (srgb_from_linear(linear_id), srgb)]
            {
                let id = graph.build(curve);
                let found = graph.as_constant(id).unwrap().to_wide().to_f64();
                assert!((found - wanted).abs() < 1e-11, "{found} is not {wanted}");
            }
        }
    }
}
