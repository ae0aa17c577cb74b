//! The states of samplers, in no API's terms.

use super::{Encoding, TexelFormat};
use crate::value::{Language, LanguageFacts};

/// What a read gives at a coordinate outside the image.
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
        let facts = language.facts();
        let (_, default_mode) = facts.address_modes[0];
        let mut sampler =
            Sampler { address: [default_mode; 3], limits: facts.read_limits, ..Sampler::NONE };
        let mut axis = 0;
        for word in text.split_whitespace() {
            let mode = facts.address_modes.iter().find(|(name, _)| *name == word);
            match word {
                "normalized" => sampler.normalized = true,
                "unnormalized" => sampler.normalized = false,
                "linear" => sampler.linear = true,
                "nearest" | "point" => sampler.linear = false,
                "mip_linear" if facts.has_textures => sampler.linear_between_levels = true,
                "mip_point" if facts.has_textures => sampler.linear_between_levels = false,
                "strict" => sampler.limits = ReadLimits::Strict,
                _ if let Some(&(_, mode)) = mode
                    && axis < 3 =>
                {
                    sampler.address[axis..].fill(mode);
                    axis += 1;
                }
                _ => {
                    sampler.weight_bits =
                        weight_bits(word).ok_or_else(|| unknown_word(word, facts))?;
                    sampler.limits = ReadLimits::Strict;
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

/// The number of `bits=N`.
fn weight_bits(word: &str) -> Option<i32> {
    let bits = word.strip_prefix("bits=")?.parse().ok()?;
    (1..=52).contains(&bits).then_some(bits)
}

fn unknown_word(word: &str, facts: &LanguageFacts) -> String {
    let filters = facts.filter_names.join(", ");
    let modes: Vec<&str> = facts.address_modes.iter().map(|&(name, _)| name).collect();
    let modes = modes.join(", ");
    format!("`{word}` is none of normalized, unnormalized, {filters}, strict, bits=N, {modes}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clamp_is_the_border_in_opencl_and_the_edge_in_cuda() {
        let address = |language| Sampler::parse("clamp", language).unwrap().address;
        assert_eq!(address(Language::OpenCl), [Address::Border; 3]);
        assert_eq!(address(Language::Cuda), [Address::ClampToEdge; 3]);
    }

    #[test]
    fn the_last_addressing_mode_serves_the_remaining_axes() {
        let sampler = Sampler::parse("wrap mirror linear bits=12", Language::Cuda).unwrap();
        assert_eq!(sampler.address, [Address::Repeat, Address::Mirror, Address::Mirror]);
        assert_eq!((sampler.weight_bits, sampler.limits), (12, ReadLimits::Strict));
    }

    #[test]
    fn other_words_are_refused() {
        for text in ["mip_linear", "wrap", "bits=53", "none none none none"] {
            let message = Sampler::parse(text, Language::OpenCl).unwrap_err();
            assert!(
                message.ends_with("bits=N, none, clamp_to_edge, clamp, repeat, mirrored_repeat")
            );
        }
    }
}
