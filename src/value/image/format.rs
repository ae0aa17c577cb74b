//! The texel formats of images, in no API's terms.

use crate::value::{Element, Language, Scalar, Struct, Vector};

/// What the stored bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
    Integer,
    Float,
}

/// Which channels a texel has. The variants are in the order of OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChannelOrder {
    R,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    Rx,
    Rgx,
    Rgbx,
    Depth,
    Srgb,
    Srgbx,
    Srgba,
    Sbgra,
    Abgr,
}

struct OrderFacts {
    order: ChannelOrder,
    name: &'static str,
    /// The stored channels in memory order, each as the colours that it gives. `x` is padding.
    stored: &'static [&'static str],
}

/// A row for each variant, in their order.
const ORDERS: [OrderFacts; 19] = {
    use ChannelOrder::*;
    [
        OrderFacts { order: R, name: "R", stored: &["r"] },
        OrderFacts { order: A, name: "A", stored: &["a"] },
        OrderFacts { order: Rg, name: "RG", stored: &["r", "g"] },
        OrderFacts { order: Ra, name: "RA", stored: &["r", "a"] },
        OrderFacts { order: Rgb, name: "RGB", stored: &["r", "g", "b"] },
        OrderFacts { order: Rgba, name: "RGBA", stored: &["r", "g", "b", "a"] },
        OrderFacts { order: Bgra, name: "BGRA", stored: &["b", "g", "r", "a"] },
        OrderFacts { order: Argb, name: "ARGB", stored: &["a", "r", "g", "b"] },
        OrderFacts { order: Intensity, name: "INTENSITY", stored: &["rgba"] },
        OrderFacts { order: Luminance, name: "LUMINANCE", stored: &["rgb"] },
        OrderFacts { order: Rx, name: "Rx", stored: &["r", "x"] },
        OrderFacts { order: Rgx, name: "RGx", stored: &["r", "g", "x"] },
        OrderFacts { order: Rgbx, name: "RGBx", stored: &["r", "g", "b", "x"] },
        OrderFacts { order: Depth, name: "DEPTH", stored: &["r"] },
        OrderFacts { order: Srgb, name: "sRGB", stored: &["r", "g", "b"] },
        OrderFacts { order: Srgbx, name: "sRGBx", stored: &["r", "g", "b", "x"] },
        OrderFacts { order: Srgba, name: "sRGBA", stored: &["r", "g", "b", "a"] },
        OrderFacts { order: Sbgra, name: "sBGRA", stored: &["b", "g", "r", "a"] },
        OrderFacts { order: Abgr, name: "ABGR", stored: &["a", "b", "g", "r"] },
    ]
};

/// How a texel stores its channels. The variants are in the order of OpenCL's constants.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChannelType {
    SnormInt8,
    SnormInt16,
    UnormInt8,
    UnormInt16,
    UnormShort565,
    UnormShort555,
    UnormInt101010,
    SignedInt8,
    SignedInt16,
    SignedInt32,
    UnsignedInt8,
    UnsignedInt16,
    UnsignedInt32,
    HalfFloat,
    Float,
    UnormInt101010_2,
}

struct ChannelTypeFacts {
    data: ChannelType,
    name: &'static str,
    scalar: Scalar,
    encoding: Encoding,
    /// If all channels share one scalar, the widths of red, green, blue and alpha in it. Red has
    /// the highest bits, and the last channel ends at bit 0.
    packed_widths: &'static [u32],
}

const fn whole(
    data: ChannelType,
    name: &'static str,
    scalar: Scalar,
    encoding: Encoding,
) -> ChannelTypeFacts {
    ChannelTypeFacts { data, name, scalar, encoding, packed_widths: &[] }
}

const fn packed(
    data: ChannelType,
    name: &'static str,
    scalar: Scalar,
    packed_widths: &'static [u32],
) -> ChannelTypeFacts {
    ChannelTypeFacts { data, name, scalar, encoding: Encoding::Unorm, packed_widths }
}

/// A row for each variant, in their order.
const TYPES: [ChannelTypeFacts; 16] = {
    use ChannelType::*;
    [
        whole(SnormInt8, "SNORM_INT8", Scalar::Char, Encoding::Snorm),
        whole(SnormInt16, "SNORM_INT16", Scalar::Short, Encoding::Snorm),
        whole(UnormInt8, "UNORM_INT8", Scalar::Uchar, Encoding::Unorm),
        whole(UnormInt16, "UNORM_INT16", Scalar::Ushort, Encoding::Unorm),
        packed(UnormShort565, "UNORM_SHORT_565", Scalar::Ushort, &[5, 6, 5]),
        packed(UnormShort555, "UNORM_SHORT_555", Scalar::Ushort, &[5, 5, 5]),
        packed(UnormInt101010, "UNORM_INT_101010", Scalar::Uint, &[10, 10, 10]),
        whole(SignedInt8, "SIGNED_INT8", Scalar::Char, Encoding::Integer),
        whole(SignedInt16, "SIGNED_INT16", Scalar::Short, Encoding::Integer),
        whole(SignedInt32, "SIGNED_INT32", Scalar::Int, Encoding::Integer),
        whole(UnsignedInt8, "UNSIGNED_INT8", Scalar::Uchar, Encoding::Integer),
        whole(UnsignedInt16, "UNSIGNED_INT16", Scalar::Ushort, Encoding::Integer),
        whole(UnsignedInt32, "UNSIGNED_INT32", Scalar::Uint, Encoding::Integer),
        whole(HalfFloat, "HALF_FLOAT", Scalar::Half, Encoding::Float),
        whole(Float, "FLOAT", Scalar::Float, Encoding::Float),
        packed(UnormInt101010_2, "UNORM_INT_101010_2", Scalar::Uint, &[10, 10, 10, 2]),
    ]
};

/// The place of alpha among the lanes of a colour.
const ALPHA: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TexelFormat {
    pub order: ChannelOrder,
    pub data: ChannelType,
}

/// Where a texel keeps one colour channel.
#[derive(Clone, Copy)]
pub struct Channel {
    /// Which of the texel's scalars has it.
    pub leaf: usize,
    /// Its shift and width in a packed scalar.
    pub packed: Option<(u32, u32)>,
    /// The code that stands for 1.
    pub greatest: i128,
    pub srgb: bool,
}

impl TexelFormat {
    /// Reads `RGBA UNORM_INT8`, with or without `CL_` before each word.
    pub fn parse(text: &str) -> Result<TexelFormat, String> {
        let words: Vec<&str> =
            text.split_whitespace().map(|word| word.trim_start_matches("CL_")).collect();
        let [order, data] = words[..] else {
            return Err("a format is a channel order and a type, such as `RGBA UNORM_INT8`".into());
        };
        let find = |word: &str, names: &[&str]| {
            let position = names.iter().position(|name| name.eq_ignore_ascii_case(word));
            position.ok_or_else(|| format!("`{word}` is none of {}", names.join(", ")))
        };
        Ok(TexelFormat {
            order: ORDERS[find(order, &ORDERS.map(|facts| facts.name))?].order,
            data: TYPES[find(data, &TYPES.map(|facts| facts.name))?].data,
        })
    }

    fn order_facts(self) -> &'static OrderFacts {
        &ORDERS[self.order as usize]
    }

    fn type_facts(self) -> &'static ChannelTypeFacts {
        &TYPES[self.data as usize]
    }

    pub fn scalar(self) -> Scalar {
        self.type_facts().scalar
    }

    pub fn encoding(self) -> Encoding {
        self.type_facts().encoding
    }

    pub fn is_packed(self) -> bool {
        !self.type_facts().packed_widths.is_empty()
    }

    pub fn is_depth(self) -> bool {
        self.order == ChannelOrder::Depth
    }

    pub fn is_srgb(self) -> bool {
        use ChannelOrder::*;
        matches!(self.order, Srgb | Srgbx | Srgba | Sbgra)
    }

    /// How many channels are stored.
    pub fn channels(self) -> u8 {
        self.order_facts().stored.len() as u8
    }

    /// Whether the language has this combination of order and type.
    pub fn is_defined(self, language: Language) -> bool {
        use ChannelOrder::*;
        if language.facts().has_only_plain_texels {
            return matches!(self.order, R | Rg | Rgba) && !self.is_packed();
        }
        let packs_three = self.type_facts().packed_widths.len() == 3;
        match self.order {
            Rgb | Rgbx => packs_three,
            Rgba => !packs_three,
            _ if self.is_packed() => false,
            Srgb | Srgbx | Srgba | Sbgra => self.data == ChannelType::UnormInt8,
            Intensity | Luminance => self.encoding() != Encoding::Integer,
            Depth => matches!(self.data, ChannelType::UnormInt16 | ChannelType::Float),
            Argb | Bgra | Abgr => self.scalar().size() == 1,
            R | A | Rg | Ra | Rx | Rgx => true,
        }
    }

    /// The type of a colour as a kernel reads and writes it.
    pub fn colour(self) -> Vector {
        let scalar = match self.encoding() {
            Encoding::Integer => Scalar::Int.same_size_integer(self.scalar().is_unsigned()),
            _ => Scalar::Float,
        };
        Vector::new(scalar, if self.is_depth() { 1 } else { 4 })
    }

    /// A texel in memory: a field for each channel, or one for all that are packed.
    pub fn element(self) -> Element {
        let mut texel = Struct::new(&self.to_string(), true, 1);
        for name in if self.is_packed() { &["packed"] } else { self.order_facts().stored } {
            texel.push(name, Element::Vector(Vector::new(self.scalar(), 1)), Vec::new(), 1);
        }
        Element::Struct(texel.into())
    }

    /// Red, green, blue or alpha, if the format stores it.
    pub fn channel(self, lane: usize) -> Option<Channel> {
        let letter = ['r', 'g', 'b', 'a'][lane];
        let leaf = self.order_facts().stored.iter().position(|colours| colours.contains(letter))?;
        let srgb = self.is_srgb() && lane != ALPHA;
        let widths = self.type_facts().packed_widths;
        let Some(&width) = widths.get(lane) else {
            let (_, greatest) = self.scalar().integer_range();
            return Some(Channel { leaf, packed: None, greatest, srgb });
        };
        let shift = widths[lane + 1..].iter().sum();
        Some(Channel { leaf: 0, packed: Some((shift, width)), greatest: (1 << width) - 1, srgb })
    }

    /// Outside the image alpha is 1 only for orders that have no place for it.
    pub fn has_opaque_border(self) -> bool {
        self.channel(ALPHA).is_none() && !self.order_facts().stored.contains(&"x")
    }
}

impl std::fmt::Display for TexelFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.order_facts().name, self.type_facts().name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(text: &str) -> TexelFormat {
        TexelFormat::parse(text).unwrap()
    }

    #[test]
    fn every_format_is_written_as_it_is_read() {
        for order in ORDERS {
            for data in TYPES {
                let text = format!("{} {}", order.name, data.name);
                assert_eq!(format(&text).to_string(), text);
            }
        }
    }

    #[test]
    fn packed_channels_lie_from_red_down() {
        let fields = |text: &str| -> Vec<(u32, u32)> {
            (0..4).filter_map(|lane| format(text).channel(lane)?.packed).collect()
        };
        assert_eq!(fields("RGB UNORM_SHORT_565"), [(11, 5), (5, 6), (0, 5)]);
        assert_eq!(fields("RGBx UNORM_SHORT_555"), [(10, 5), (5, 5), (0, 5)]);
        assert_eq!(fields("RGB UNORM_INT_101010"), [(20, 10), (10, 10), (0, 10)]);
        assert_eq!(fields("RGBA UNORM_INT_101010_2"), [(22, 10), (12, 10), (2, 10), (0, 2)]);
    }

    #[test]
    fn a_language_has_only_some_combinations() {
        assert!(format("CL_BGRA CL_UNORM_INT8").is_defined(Language::OpenCl));
        assert!(!format("BGRA UNORM_INT8").is_defined(Language::Cuda));
        assert!(!format("BGRA FLOAT").is_defined(Language::OpenCl));
        assert!(!format("RGB UNORM_INT8").is_defined(Language::OpenCl));
        assert!(format("RG HALF_FLOAT").is_defined(Language::Cuda));
    }
}
