//! The conversions between colours and the codes that a texel stores, as parts of a graph.

use crate::formula::graph::{Graph, Id};
use crate::value::{Channel, Encoding, Rounding, Scalar, TexelFormat};

/// How far a written code may be from the exact one, by the standard's conversion rules.
const WRITE_ERROR: f64 = 0.6;

impl Graph {
    /// A channel's code, from the scalar that has it.
    pub fn channel_code(&mut self, stored: Id, channel: Channel) -> Id {
        let Some((shift, _)) = channel.packed else { return stored };
        let shifted = self.with_int(">>", stored, shift);
        self.with_int("&", shifted, channel.greatest)
    }

    fn linear_from_srgb(&mut self, x: Id) -> Id {
        let (is_dark, dark) = (self.with_real("<=", x, 0.04045), self.with_real("/", x, 12.92));
        let light = [("+", 0.055), ("/", 1.055), ("pow", 2.4)]
            .iter()
            .fold(x, |x, (name, c)| self.with_real(name, x, *c));
        self.select(is_dark, dark, light)
    }

    fn srgb_from_linear(&mut self, x: Id) -> Id {
        let (is_dark, dark) = (self.with_real("<", x, 0.0031308), self.with_real("*", x, 12.92));
        let light = [("pow", 1.0 / 2.4), ("*", 1.055), ("-", 0.055)]
            .iter()
            .fold(x, |x, (name, c)| self.with_real(name, x, *c));
        self.select(is_dark, dark, light)
    }

    /// What a kernel reads for a code, and for sRGB how far half a code moves that.
    pub(crate) fn decoded(
        &mut self,
        code: Id,
        channel: Channel,
        encoding: Encoding,
    ) -> (Id, Option<Id>) {
        if matches!(encoding, Encoding::Integer | Encoding::Float) {
            return (code, None);
        }
        let code = if encoding == Encoding::Snorm {
            self.with_int("max", code, -channel.greatest)
        } else {
            code
        };
        let fraction = self.with_real("/", code, channel.greatest as f64);
        if !channel.srgb {
            return (fraction, None);
        }
        let above = self.with_real("+", fraction, 0.5 / channel.greatest as f64);
        let [linear, above] = [fraction, above].map(|x| self.linear_from_srgb(x));
        (linear, Some(self.call("-", &[above, linear])))
    }

    /// The codes that writing `colour` may store: the best first, then the least and the greatest.
    pub fn encoded(&mut self, colour: Id, channel: Channel, format: TexelFormat) -> [Id; 3] {
        let (least, greatest) = format.scalar().integer_range();
        match format.encoding() {
            Encoding::Integer => [self.clamped(colour, least, greatest); 3],
            // A half may be rounded to nearest or toward zero.
            Encoding::Float => {
                let nearest = self.rounded(colour, format.scalar(), Rounding::NearestEven);
                let other = match format.scalar() {
                    Scalar::Half => self.rounded(colour, Scalar::Half, Rounding::Zero),
                    _ => nearest,
                };
                [nearest, other, nearest]
            }
            encoding => {
                let (colour, zero) = (self.to_real(colour), self.real(0.0));
                let is_nan = self.call("isnan", &[colour]);
                let number = self.select(is_nan, zero, colour);
                let capped = self.with_real("fmin", number, 1.0);
                // Saturation is to the type's least code, which is one beyond that for -1.
                let lowest =
                    if encoding == Encoding::Snorm { least as f64 / greatest as f64 } else { 0.0 };
                let fraction = self.with_real("fmax", capped, lowest);
                let fraction =
                    if channel.srgb { self.srgb_from_linear(fraction) } else { fraction };
                let code = self.with_real("*", fraction, channel.greatest as f64);
                let [best, least, greatest] = [
                    (0.0, Rounding::NearestEven),
                    (-WRITE_ERROR, Rounding::Up),
                    (WRITE_ERROR, Rounding::Down),
                ]
                .map(|(shift, mode)| {
                    let shifted = self.with_real("+", code, shift);
                    self.integral(shifted, mode)
                });
                if encoding != Encoding::Snorm {
                    return [best, least, greatest];
                }
                // The two least codes both read as -1. The standard saturates to the first, and the
                // CTS to the second, so a device may do either.
                [best, least, self.with_int("max", greatest, -channel.greatest)]
            }
        }
    }
}
