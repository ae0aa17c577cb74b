//! Reads piglit's `arg_in` and `arg_out`, such as `0 buffer float2[4] repeat 1 2 tolerance 1 ulp`.

use super::error::{Translated, Untranslatable};
use super::word::{bits, integer, real, size, truth};
use crate::value::{Number, Scalar, TexelFormat, Vector};

/// The most scalars of a buffer whose input and output are of different types.
const MAX_REINTERPRETED: usize = 1 << 20;
const PROPERTIES: [&str; 9] = [
    "tolerance",
    "image_type",
    "image_width",
    "image_height",
    "image_channel_order",
    "image_channel_data_type",
    "normalized_coords",
    "addressing_mode",
    "filter_mode",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum PiglitValues {
    Null,
    Random,
    /// The bits of each scalar, repeated to fill the argument.
    Cycle(Vec<u64>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Passing {
    ByValue,
    Buffer,
    Image {
        format: TexelFormat,
        width: usize,
        height: usize,
    },
    /// With its state, in a spec's words.
    Sampler(String),
}

#[derive(Clone, Copy)]
pub(super) struct PiglitTolerance {
    pub limit: Number,
    /// If false, the limit is absolute.
    pub in_ulp: bool,
}

#[derive(Clone)]
pub(super) struct PiglitArgument {
    pub index: usize,
    pub passing: Passing,
    pub vector: Vector,
    /// In vectors.
    pub length: usize,
    pub values: PiglitValues,
    /// `None` too for a limit of zero.
    pub tolerance: Option<PiglitTolerance>,
}

/// The words that follow an argument's values: names of properties, each before its value.
struct Properties<'a>(&'a [&'a str]);

impl Properties<'_> {
    fn get(&self, name: &'static str) -> Translated<&str> {
        let value = self.0.iter().skip_while(|word| **word != name).nth(1);
        value.copied().ok_or(Untranslatable::MissingProperty(name))
    }

    fn sampler(&self) -> Translated<Passing> {
        let word = self.get("normalized_coords")?.to_lowercase();
        let is_normalized = truth(&word).ok_or(Untranslatable::BadNormalizedCoords(word))?;
        let coordinates = if is_normalized { "normalized" } else { "unnormalized" };
        let address = self.get("addressing_mode")?;
        let filter = self.get("filter_mode")?;
        Ok(Passing::Sampler(format!("{coordinates} {address} {filter}").to_lowercase()))
    }

    fn image(&self) -> Translated<Passing> {
        if !self.get("image_type")?.eq_ignore_ascii_case("2d") {
            return Err(Untranslatable::ImageNot2d);
        }
        let order = self.get("image_channel_order")?;
        let data_type = self.get("image_channel_data_type")?;
        let width = size(self.get("image_width")?)?;
        let height = size(self.get("image_height")?)?;
        let format = TexelFormat::parse(&format!("{order} {data_type}"))
            .map_err(|why| Untranslatable::BadTexelFormat(why.to_string()))?;
        Ok(Passing::Image { format, width, height })
    }

    fn tolerance(&self, scalar: Scalar) -> Translated<Option<PiglitTolerance>> {
        let Ok(word) = self.get("tolerance") else { return Ok(None) };
        let limit = if scalar.is_float() {
            // Through its text, a whole limit becomes an integer.
            let limit = real(word)?;
            Number::parse(&limit.to_string()).unwrap_or(Number::real(limit))
        } else {
            Number::int(integer(word)?)
        };
        Ok(limit.is_true().then_some(PiglitTolerance { limit, in_ulp: self.0.contains(&"ulp") }))
    }
}

impl PiglitValues {
    /// Argument `index` has `wanted` scalars.
    fn parse(
        words: &[&str],
        scalar: Scalar,
        wanted: usize,
        index: &str,
    ) -> Translated<PiglitValues> {
        let listed = match words {
            [word] if word.eq_ignore_ascii_case("null") => return Ok(PiglitValues::Null),
            [word] if word.eq_ignore_ascii_case("random") => return Ok(PiglitValues::Random),
            [word, rest @ ..] if word.eq_ignore_ascii_case("repeat") && !rest.is_empty() => rest,
            [_, ..] if words.len() == wanted => words,
            _ => {
                return Err(Untranslatable::WrongCount {
                    index: index.into(),
                    found: words.len(),
                    wanted,
                });
            }
        };
        let cycle = listed.iter().map(|word| bits(word, scalar));
        Ok(PiglitValues::Cycle(cycle.collect::<Translated<_>>()?))
    }
}

impl PiglitArgument {
    pub fn parse(text: &str) -> Translated<PiglitArgument> {
        let spaced = text.replace(['[', ']'], " ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let first_property = words.iter().position(|word| PROPERTIES.contains(word));
        let (words, properties) = words.split_at(first_property.unwrap_or(words.len()));
        let properties = Properties(properties);

        let mut length = 1;
        let (passing, type_name, values) = match *words {
            [_, "sampler"] => (properties.sampler()?, "int", &["NULL"][..]),
            [_, "image", type_name, ref values @ ..] => (properties.image()?, type_name, values),
            [_, "buffer", type_name, written_length, ref values @ ..] => {
                length = size(written_length)?;
                (Passing::Buffer, type_name, values)
            }
            [_, type_name, ref values @ ..] => (Passing::ByValue, type_name, values),
            _ => return Err(Untranslatable::NotAnArgument(text.into())),
        };
        if let Passing::Image { width, height, .. } = passing {
            length = width.saturating_mul(height);
        }
        let index = words[0];
        let vector =
            Vector::parse(type_name).ok_or_else(|| Untranslatable::NotAType(type_name.into()))?;
        let wanted = length.saturating_mul(vector.lanes());
        let values = PiglitValues::parse(values, vector.scalar, wanted, index)?;
        let tolerance = properties.tolerance(vector.scalar)?;
        Ok(PiglitArgument { index: size(index)?, passing, vector, length, values, tolerance })
    }

    pub fn scalars(&self) -> usize {
        self.length * self.vector.lanes()
    }

    fn bytes(&self) -> usize {
        self.length * self.vector.size()
    }

    /// The position in memory of scalar `n`, past the padding of 3-vectors.
    fn offset(&self, n: usize) -> usize {
        let vector = self.vector;
        n / vector.lanes() * vector.size() + n % vector.lanes() * vector.scalar.size()
    }

    /// The same bytes, as the type of `other`.
    pub fn reinterpreted(&self, other: &PiglitArgument) -> Translated<PiglitArgument> {
        let are_buffers = self.passing == Passing::Buffer && other.passing == Passing::Buffer;
        if !are_buffers || self.bytes() != other.bytes() {
            return Err(Untranslatable::DifferentBuffers(self.index));
        }
        let mut values = self.values.clone();
        if let PiglitValues::Cycle(cycle) = &mut values
            && self.vector != other.vector
        {
            if self.scalars() > MAX_REINTERPRETED {
                return Err(Untranslatable::TooLongToReinterpret(self.index));
            }
            let mut memory = vec![0; self.bytes()];
            for (n, &bits) in cycle.iter().cycle().take(self.scalars()).enumerate() {
                self.vector.scalar.write(&mut memory, self.offset(n), bits);
            }
            let read = |n| other.vector.scalar.read(&memory, other.offset(n));
            *cycle = (0..other.scalars()).map(read).collect();
        }
        Ok(PiglitArgument { values, tolerance: None, ..other.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_read_as_the_type_of_its_output() {
        let input = PiglitArgument::parse("0 buffer uchar3[2] repeat 1 2").unwrap();
        let output = PiglitArgument::parse("0 buffer uint[2] RANDOM").unwrap();
        let values = input.reinterpreted(&output).unwrap().values;
        assert_eq!(values, PiglitValues::Cycle(vec![0x01_02_01, 0x02_01_02]));
    }
}
