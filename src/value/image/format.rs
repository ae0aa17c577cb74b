//! The shapes and texel formats of images, in no API's terms.

use crate::value::{Element, Language, Sampler, Scalar, Struct, Vector};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Unorm,
    Snorm,
    Integer,
    Float,
}

/// Name, the channels in memory order, and the colour channels that each of them gives.
const ORDERS: [(&str, &[&str]); 19] = [
    ("R", &["r"]),
    ("A", &["a"]),
    ("RG", &["r", "g"]),
    ("RA", &["r", "a"]),
    ("RGB", &["r", "g", "b"]),
    ("RGBA", &["r", "g", "b", "a"]),
    ("BGRA", &["b", "g", "r", "a"]),
    ("ARGB", &["a", "r", "g", "b"]),
    ("INTENSITY", &["rgba"]),
    ("LUMINANCE", &["rgb"]),
    ("Rx", &["r", "x"]),
    ("RGx", &["r", "g", "x"]),
    ("RGBx", &["r", "g", "b", "x"]),
    ("DEPTH", &["r"]),
    ("sRGB", &["r", "g", "b"]),
    ("sRGBx", &["r", "g", "b", "x"]),
    ("sRGBA", &["r", "g", "b", "a"]),
    ("sBGRA", &["b", "g", "r", "a"]),
    ("ABGR", &["a", "b", "g", "r"]),
];

/// Name, storage, encoding, and for a packed type the shift and width of red, green, blue and alpha.
type DataType = (&'static str, Scalar, Encoding, &'static [(u32, u32)]);

const TYPES: [DataType; 16] = [
    ("SNORM_INT8", Scalar::Char, Encoding::Snorm, &[]),
    ("SNORM_INT16", Scalar::Short, Encoding::Snorm, &[]),
    ("UNORM_INT8", Scalar::Uchar, Encoding::Unorm, &[]),
    ("UNORM_INT16", Scalar::Ushort, Encoding::Unorm, &[]),
    ("UNORM_SHORT_565", Scalar::Ushort, Encoding::Unorm, &[(11, 5), (5, 6), (0, 5)]),
    ("UNORM_SHORT_555", Scalar::Ushort, Encoding::Unorm, &[(10, 5), (5, 5), (0, 5)]),
    ("UNORM_INT_101010", Scalar::Uint, Encoding::Unorm, &[(20, 10), (10, 10), (0, 10)]),
    ("SIGNED_INT8", Scalar::Char, Encoding::Integer, &[]),
    ("SIGNED_INT16", Scalar::Short, Encoding::Integer, &[]),
    ("SIGNED_INT32", Scalar::Int, Encoding::Integer, &[]),
    ("UNSIGNED_INT8", Scalar::Uchar, Encoding::Integer, &[]),
    ("UNSIGNED_INT16", Scalar::Ushort, Encoding::Integer, &[]),
    ("UNSIGNED_INT32", Scalar::Uint, Encoding::Integer, &[]),
    ("HALF_FLOAT", Scalar::Half, Encoding::Float, &[]),
    ("FLOAT", Scalar::Float, Encoding::Float, &[]),
    ("UNORM_INT_101010_2", Scalar::Uint, Encoding::Unorm, &[(22, 10), (12, 10), (2, 10), (0, 2)]),
];

/// Positions in the lists of orders and of types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TexelFormat {
    pub order: usize,
    pub data: usize,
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
            names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(word))
                .ok_or_else(|| format!("`{word}` is none of {}", names.join(", ")))
        };
        Ok(TexelFormat {
            order: find(order, &ORDERS.map(|order| order.0))?,
            data: find(data, &TYPES.map(|data| data.0))?,
        })
    }

    pub fn scalar(self) -> Scalar {
        TYPES[self.data].1
    }

    pub fn encoding(self) -> Encoding {
        TYPES[self.data].2
    }

    pub fn is_packed(self) -> bool {
        !TYPES[self.data].3.is_empty()
    }

    pub fn is_depth(self) -> bool {
        ORDERS[self.order].0 == "DEPTH"
    }

    pub fn is_srgb(self) -> bool {
        ORDERS[self.order].0.starts_with('s')
    }

    pub fn channels(self) -> u8 {
        ORDERS[self.order].1.len() as u8
    }

    /// Whether the language has this combination of order and type.
    pub fn is_defined(self, language: Language) -> bool {
        let (name, _, encoding, packed) = TYPES[self.data];
        match ORDERS[self.order].0 {
            order if language == Language::Cuda => {
                ["R", "RG", "RGBA"].contains(&order) && packed.is_empty()
            }
            "RGB" | "RGBx" => packed.len() == 3,
            "RGBA" => packed.len() != 3,
            _ if !packed.is_empty() => false,
            _ if self.is_srgb() => name == "UNORM_INT8",
            "INTENSITY" | "LUMINANCE" => encoding != Encoding::Integer,
            "DEPTH" => name == "UNORM_INT16" || name == "FLOAT",
            "ARGB" | "BGRA" | "ABGR" => self.scalar().size() == 1,
            _ => true,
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
        for name in if self.is_packed() { &["packed"] } else { ORDERS[self.order].1 } {
            texel.push(name, Element::Vector(Vector::new(self.scalar(), 1)), Vec::new(), 1);
        }
        Element::Struct(texel.into())
    }

    /// Red, green, blue or alpha, if the format stores it.
    pub fn channel(self, lane: usize) -> Option<Channel> {
        let leaf = ORDERS[self.order]
            .1
            .iter()
            .position(|name| name.contains(['r', 'g', 'b', 'a'][lane]))?;
        let packed = TYPES[self.data].3.get(lane).copied();
        let greatest =
            packed.map_or(self.scalar().integer_range().1, |(_, width)| (1 << width) - 1);
        Some(Channel {
            leaf: if packed.is_some() { 0 } else { leaf },
            packed,
            greatest,
            srgb: self.is_srgb() && lane < 3,
        })
    }

    /// Outside the image alpha is 1 only for orders that have no place for it.
    pub fn has_opaque_border(self) -> bool {
        self.channel(3).is_none() && !ORDERS[self.order].1.contains(&"x")
    }
}

impl std::fmt::Display for TexelFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", ORDERS[self.order].0, TYPES[self.data].0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texture {
    pub format: TexelFormat,
    /// The axes that are addressed and filtered.
    pub axes: usize,
    /// Whether one more coordinate chooses a layer.
    pub layered: bool,
    /// Whether it has six faces, which a direction chooses among.
    pub cube: bool,
    /// Mip levels, or 0. In memory each has the room of the first, and uses the corner at the origin.
    pub levels: usize,
    /// A CUDA texture has its own.
    pub sampler: Option<Sampler>,
}

impl Texture {
    /// The type of a colour. CUDA fetches only the channels that there are.
    pub fn colour(&self) -> Vector {
        let colour = self.format.colour();
        Vector { width: self.sampler.map_or(colour.width, |_| self.format.channels()), ..colour }
    }
}
