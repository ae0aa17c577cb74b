//! The states of samplers, in no API's terms.

use crate::value::{Encoding, Language, TexelFormat};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Address {
    None,
    ClampToEdge,
    Border,
    Repeat,
    Mirror,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub normalized: bool,
    pub linear: bool,
    /// Whether a read between two mip levels blends them.
    pub linear_between_levels: bool,
    pub address: [Address; 3],
    /// The fractional bits that the weights of linear filtering have at least.
    pub weight_bits: i32,
    pub limits: ReadLimits,
}

/// What a read is held to where its language's standard sets no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReadLimits {
    /// What OpenCL's conformance tests accept.
    Cts,
    /// CUDA's 8-bit weights, with room for the arithmetic that its guide leaves open.
    CudaGuide,
    /// Weights of `weight_bits`, and arithmetic at the precision of the format. No standard asks for it.
    Strict,
}

/// Each language keeps its own names: `clamp` is the border in OpenCL and the edge in CUDA.
fn address_modes(language: Language) -> &'static [(&'static str, Address)] {
    match language {
        Language::OpenCl => &[
            ("none", Address::None),
            ("clamp_to_edge", Address::ClampToEdge),
            ("clamp", Address::Border),
            ("repeat", Address::Repeat),
            ("mirrored_repeat", Address::Mirror),
        ],
        Language::Cuda => &[
            ("clamp", Address::ClampToEdge),
            ("border", Address::Border),
            ("wrap", Address::Repeat),
            ("mirror", Address::Mirror),
        ],
    }
}

impl Sampler {
    /// What a read without a sampler does.
    pub const NONE: Sampler = Sampler {
        normalized: false,
        linear: false,
        linear_between_levels: false,
        address: [Address::None; 3],
        weight_bits: 8,
        limits: ReadLimits::Cts,
    };

    /// Reads words such as `normalized repeat linear bits=12`. Further addressing modes are for further axes.
    pub fn parse(text: &str, language: Language) -> Result<Sampler, String> {
        let modes = address_modes(language);
        let is_cuda = language == Language::Cuda;
        let limits = if is_cuda { ReadLimits::CudaGuide } else { ReadLimits::Cts };
        let mut sampler = Sampler { address: [modes[0].1; 3], limits, ..Sampler::NONE };
        let mut axis = 0;
        for word in text.split_whitespace() {
            let bits = word
                .strip_prefix("bits=")
                .and_then(|bits| bits.parse().ok())
                .filter(|bits| (1..=52).contains(bits));
            match (word, modes.iter().find(|mode| mode.0 == word), bits) {
                ("normalized" | "unnormalized", ..) => sampler.normalized = word == "normalized",
                ("linear" | "nearest" | "point", ..) => sampler.linear = word == "linear",
                ("mip_linear" | "mip_point", ..) if is_cuda => {
                    sampler.linear_between_levels = word == "mip_linear"
                }
                (_, Some((_, mode)), _) if axis < 3 => {
                    sampler.address[axis..].fill(*mode);
                    axis += 1;
                }
                ("strict", ..) => sampler.limits = ReadLimits::Strict,
                (.., Some(bits)) => {
                    sampler.weight_bits = bits;
                    sampler.limits = ReadLimits::Strict;
                }
                _ => {
                    let modes = modes.iter().map(|mode| mode.0).collect::<Vec<_>>().join(", ");
                    let filters = if is_cuda {
                        "point, linear, mip_point, mip_linear"
                    } else {
                        "nearest, linear"
                    };
                    return Err(format!(
                        "`{word}` is none of normalized, unnormalized, {filters}, strict, bits=N, {modes}"
                    ));
                }
            }
        }
        Ok(sampler)
    }

    /// Whether the standard says what reading `format` gives.
    pub fn is_defined_for(&self, format: TexelFormat) -> bool {
        let wraps =
            self.address.iter().any(|mode| matches!(mode, Address::Repeat | Address::Mirror));
        let blends = self.linear || self.linear_between_levels;
        (self.normalized || !wraps) && !(blends && format.encoding() == Encoding::Integer)
    }
}
