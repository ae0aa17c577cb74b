//! Reads piglit's `arg_in` and `arg_out`, and writes them as a spec's argument.

use crate::formula::MAX_LANES;
use crate::import::quoted;
use crate::repro::literal;
use crate::spec::Declared;
use crate::spec::model::Space;
use crate::value::{Encoding, Number, Rounding, Scalar, TexelFormat, Vector};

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

#[derive(Clone)]
enum Values {
    Null,
    Random,
    /// The bits of each scalar, repeated to fill the argument.
    Cycle(Vec<u64>),
}

#[derive(Clone)]
enum Kind {
    Value,
    Buffer,
    Image { format: TexelFormat, width: usize, height: usize },
    Sampler(String),
}

#[derive(Clone)]
pub(super) struct Argument {
    pub index: usize,
    kind: Kind,
    vector: Vector,
    length: usize,
    values: Values,
    /// The limit, and whether it is in ulp.
    tolerance: Option<(Number, bool)>,
}

/// As C's `strtol` reads it, where a leading zero means octal.
pub(super) fn integer(word: &str) -> Result<i128, String> {
    let digits = word.trim_start_matches(['+', '-']).to_lowercase();
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let magnitude =
        i128::from(magnitude.map_err(|_| format!("`{word:.40}` is not an integer of 64 bits"))?);
    Ok(if word.starts_with('-') { -magnitude } else { magnitude })
}

pub(super) fn size(word: &str) -> Result<usize, String> {
    u32::try_from(integer(word)?)
        .map(|size| size as usize)
        .map_err(|_| format!("`{word}` is not a size"))
}

fn real(word: &str) -> Result<f64, String> {
    let hex = || Some(Number::parse(word)?.to_wide().to_f64());
    word.parse().ok().or_else(hex).ok_or(format!("`{word:.40}` is not a number"))
}

/// piglit reads a real as a double, and then rounds it to float or cuts it to half.
fn bits(word: &str, scalar: Scalar) -> Result<u64, String> {
    if !scalar.is_float() {
        return Ok(integer(word)? as u64 & scalar.mask());
    }
    let value = real(word)?;
    let is_cut = scalar == Scalar::Half && value.abs() < 65536.0;
    Ok(Number::real(value)
        .to_bits(scalar, if is_cut { Rounding::Zero } else { Rounding::NearestEven }))
}

impl Argument {
    pub fn parse(text: &str) -> Result<Argument, String> {
        let spaced = text.replace(['[', ']'], " ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let (words, properties) = words.split_at(
            words.iter().position(|word| PROPERTIES.contains(word)).unwrap_or(words.len()),
        );
        let property = |name: &str| {
            let value = properties.iter().skip_while(|word| **word != name).nth(1);
            value.copied().ok_or(format!("an argument lacks its `{name}`"))
        };
        let (index, kind, type_name, length, values) = match *words {
            [index, "sampler"] => {
                let normalized = match property("normalized_coords")?.to_lowercase().as_str() {
                    "1" | "true" => true,
                    "0" | "false" => false,
                    other => {
                        return Err(format!(
                            "`normalized_coords` is `{other:.40}`, but must be 0, 1, false or true"
                        ));
                    }
                };
                let (address, filter) = (property("addressing_mode")?, property("filter_mode")?);
                let state =
                    format!("{}normalized {address} {filter}", if normalized { "" } else { "un" });
                (index, Kind::Sampler(state.to_lowercase()), "int", 1, &["NULL"][..])
            }
            [index, "image", type_name, ref values @ ..] => {
                if !property("image_type")?.eq_ignore_ascii_case("2d") {
                    return Err("piglit's tester takes only 2D images".into());
                }
                let format =
                    [property("image_channel_order")?, property("image_channel_data_type")?]
                        .join(" ");
                let (width, height) =
                    (size(property("image_width")?)?, size(property("image_height")?)?);
                let kind = Kind::Image { format: TexelFormat::parse(&format)?, width, height };
                (index, kind, type_name, width.saturating_mul(height), values)
            }
            [index, "buffer", type_name, length, ref values @ ..] => {
                (index, Kind::Buffer, type_name, size(length)?, values)
            }
            [index, type_name, ref values @ ..] => (index, Kind::Value, type_name, 1, values),
            _ => return Err(format!("`{text:.60}` is not an argument")),
        };
        let vector = Vector::parse(type_name).ok_or(format!("`{type_name:.40}` is not a type"))?;
        let cycle = |words: &[&str]| {
            words
                .iter()
                .map(|word| bits(word, vector.scalar))
                .collect::<Result<_, _>>()
                .map(Values::Cycle)
        };
        let wanted = length.saturating_mul(vector.lanes());
        let values = match (values.first().map(|word| word.to_lowercase()).as_deref(), values.len())
        {
            (Some("null"), 1) => Values::Null,
            (Some("random"), 1) => Values::Random,
            (Some("repeat"), 2..) => cycle(&values[1..])?,
            (Some(_), count) if count == wanted => cycle(values)?,
            (_, count) => {
                return Err(format!(
                    "argument {index} has {count} values, but {wanted} are wanted"
                ));
            }
        };
        let tolerance = property("tolerance").ok().map(|word| match vector.scalar.is_float() {
            true => real(word)
                .map(|limit| Number::parse(&limit.to_string()).unwrap_or(Number::real(limit))),
            false => integer(word).map(Number::int),
        });
        let tolerance = tolerance.transpose()?.map(|limit| (limit, properties.contains(&"ulp")));
        Ok(Argument { index: size(index)?, kind, vector, length, values, tolerance })
    }

    fn scalars(&self) -> usize {
        self.length * self.vector.lanes()
    }

    /// The same bytes, as the type of `other`.
    fn reinterpreted(&self, other: &Argument) -> Result<Argument, String> {
        let bytes = self.length * self.vector.size();
        if bytes != other.length * other.vector.size()
            || !matches!((&self.kind, &other.kind), (Kind::Buffer, Kind::Buffer))
        {
            return Err(format!(
                "argument {} is not the same buffer going in and coming out",
                self.index
            ));
        }
        let values = match &self.values {
            Values::Cycle(_)
                if self.vector != other.vector && self.scalars() > MAX_REINTERPRETED =>
            {
                return Err(format!(
                    "argument {} changes its type, and is too long for that",
                    self.index
                ));
            }
            Values::Cycle(cycle) if self.vector != other.vector => {
                let offset = |of: Vector, n: usize| {
                    n / of.lanes() * of.size() + n % of.lanes() * of.scalar.size()
                };
                let mut memory = vec![0; bytes];
                for (n, &bits) in cycle.iter().cycle().take(self.scalars()).enumerate() {
                    self.vector.scalar.write(&mut memory, offset(self.vector, n), bits);
                }
                Values::Cycle(
                    (0..other.scalars())
                        .map(|n| other.vector.scalar.read(&memory, offset(other.vector, n)))
                        .collect(),
                )
            }
            same => same.clone(),
        };
        Ok(Argument { values, tolerance: None, ..other.clone() })
    }

    /// The values as TOML. Where a limit is measured from them, a cast makes them the very numbers that piglit has.
    fn data(&self, cycle: &[u64]) -> Result<String, String> {
        let (scalar, lanes) = (self.vector.scalar, self.vector.lanes());
        if let Kind::Image { format, .. } = self.kind {
            return self.colours(cycle, format);
        }
        let needs_cast =
            scalar.is_float() && self.tolerance.is_some_and(|(limit, _)| limit.is_true());
        let listed = |entry: &dyn Fn(u64) -> String| {
            cycle.iter().map(|&bits| entry(bits)).collect::<Vec<_>>().join(", ")
        };
        let numbers = || listed(&|bits| scalar.decimal(bits));
        let formula = match cycle.len() {
            1 if !needs_cast => return Ok(literal(scalar, cycle[0]).to_string()),
            count if count == self.scalars() && (!needs_cast || count > MAX_LANES) => {
                return Ok(format!("[{}]", listed(&|bits| literal(scalar, bits).to_string())));
            }
            1 => numbers(),
            count => {
                let position = if lanes == 1 { "i".into() } else { format!("{lanes} * i + lane") };
                format!(
                    "[{}][{}]",
                    numbers(),
                    if count < self.scalars() {
                        format!("({position}) % {count}")
                    } else {
                        position
                    }
                )
            }
        };
        Ok(quoted(&if needs_cast { format!("{scalar}({formula})") } else { formula }))
    }

    /// piglit lists the codes that an image stores, and a spec has its colours.
    fn colours(&self, cycle: &[u64], format: TexelFormat) -> Result<String, String> {
        let (scalar, channels) = (format.scalar(), usize::from(format.channels()));
        let stored = if format.is_packed() { 1 } else { channels };
        if self.vector.scalar.size() != scalar.size()
            || self.vector.lanes() != stored
            || self.length > MAX_LANES / 4
        {
            return Err(format!(
                "the values of image {} are not its texels, or are more than {}",
                self.index,
                MAX_LANES / 4
            ));
        }
        let colour = |n: usize| {
            let Some(channel) = format.channel(n % 4) else { return "0".into() };
            let bits = cycle[(n / 4 * stored + channel.leaf) % cycle.len()];
            let code =
                channel.packed.map_or(bits, |(shift, _)| bits >> shift & channel.greatest as u64);
            match format.encoding() {
                Encoding::Integer | Encoding::Float => scalar.decimal(code),
                _ => format!("{} / {}.0", scalar.decimal(code), channel.greatest),
            }
        };
        Ok(quoted(&format!(
            "[{}][4 * i + lane]",
            (0..4 * self.length).map(colour).collect::<Vec<_>>().join(", ")
        )))
    }

    fn tolerance_key(&self) -> Option<String> {
        let is_float = self.vector.scalar.is_float();
        match self.tolerance.filter(|(limit, _)| limit.is_true()) {
            _ if matches!(self.kind, Kind::Image { .. }) => None,
            Some((limit, in_ulp)) => {
                let value = limit
                    .whole()
                    .filter(|&n| n > i128::from(i64::MAX))
                    .map_or(limit.to_string(), |n| quoted(&n.to_string()));
                Some(format!(
                    "tolerance.{} = {value}",
                    if in_ulp && is_float { "ulp" } else { "abs" }
                ))
            }
            // piglit takes either zero for the other.
            None => is_float.then(|| "tolerance.ulp = 0".into()),
        }
    }
}

/// The keys of one argument, from what goes in and what must come out.
pub(super) fn keys(
    input: Option<&Argument>,
    output: Option<&Argument>,
    declared: Option<&Declared>,
) -> Result<String, String> {
    let shown = output.or(input).ok_or("an argument is missing")?;
    let input = input
        .map(|input| output.map_or(Ok(input.clone()), |output| input.reinterpreted(output)))
        .transpose()?;
    let (Argument { vector, length, index, .. }, values) =
        (shown, input.as_ref().map(|input| &input.values));
    let is_local = declared.is_some_and(|declared| declared.space == Some(Space::Local));
    let mut keys = vec![match (&shown.kind, values) {
        (Kind::Sampler(state), _) if output.is_none() => {
            return Ok(format!("type = \"sampler_t\", sampler = {}", quoted(state)));
        }
        // To OpenCL, an argument with no value is local memory.
        (Kind::Value | Kind::Buffer, Some(Values::Null)) if output.is_none() => {
            return Ok(match is_local || matches!(shown.kind, Kind::Value) {
                true => format!("type = \"local {vector}[{length}]\""),
                false => format!("type = \"{vector}[{length}]\", null = true"),
            });
        }
        (Kind::Value, _) if output.is_none() => format!("type = \"{vector}\""),
        (Kind::Buffer, _) => format!("type = \"{vector}[{length}]\""),
        (Kind::Image { format, width, height }, _) => {
            format!("type = \"image2d_t[{height}][{width}]\", format = \"{format}\"")
        }
        _ => return Err(format!("argument {index} cannot be an output")),
    }];
    match (&input, values) {
        (Some(input), Some(Values::Cycle(cycle))) => {
            keys.push(format!("value = {}", input.data(cycle)?))
        }
        (_, Some(Values::Random)) => keys.extend(output.map(|_| "hard = []".into())),
        (_, Some(_)) => return Err(format!("argument {index} is null where it needs values")),
        (_, None) => {}
    }
    match output.map(|output| (output, &output.values)) {
        Some((output, Values::Cycle(cycle))) => {
            keys.push(format!("expect = {}", output.data(cycle)?));
            keys.extend(output.tolerance_key());
        }
        Some(_) => return Err(format!("argument {index} has no values to expect")),
        // piglit lets a kernel write to its inputs.
        None if matches!(shown.kind, Kind::Buffer)
            && !declared.is_some_and(|declared| declared.is_const) =>
        {
            keys.extend(matches!(values, Some(Values::Random)).then(|| "hard = []".into()));
            keys.push("scratch = true".into());
        }
        None => {}
    }
    Ok(keys.join(", "))
}
