//! Writes what piglit passes in and expects back as the keys of one argument of a spec.

use super::argument::{Passing, PiglitArgument, PiglitTolerance, PiglitValues};
use super::error::{MAX_TEXELS, Translated, Untranslatable};
use crate::formula::MAX_LANES;
use crate::import::toml_text::quoted;
use crate::repro::literal;
use crate::spec::DeclaredParameter;
use crate::spec::model::Space;
use crate::value::{Encoding, TexelFormat};

fn comma_separated(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

impl PiglitArgument {
    /// Its values, which are `cycle` over and over, as TOML.
    fn data(&self, cycle: &[u64]) -> Translated<String> {
        if let Passing::Image { format, .. } = self.passing {
            return self.colours(cycle, format);
        }
        let scalar = self.vector.scalar;
        // Where a limit is measured from the values, a cast makes them the very numbers that piglit has.
        let needs_cast = scalar.is_float() && self.tolerance.is_some();
        let literals =
            || comma_separated(cycle.iter().map(|&bits| literal(scalar, bits).to_string()));
        if cycle.len() == 1 && !needs_cast {
            return Ok(literals());
        }
        if cycle.len() == self.scalars() && (!needs_cast || cycle.len() > MAX_LANES) {
            return Ok(format!("[{}]", literals()));
        }
        let mut formula = comma_separated(cycle.iter().map(|&bits| scalar.decimal(bits)));
        if cycle.len() > 1 {
            formula = format!("[{formula}][{}]", self.position_in_cycle(cycle.len()));
        }
        if needs_cast {
            formula = format!("{scalar}({formula})");
        }
        Ok(quoted(&formula))
    }

    /// A formula of `i` and `lane`, for a cycle of `count` values.
    fn position_in_cycle(&self, count: usize) -> String {
        let position = match self.vector.lanes() {
            1 => "i".into(),
            lanes => format!("{lanes} * i + lane"),
        };
        if count < self.scalars() { format!("({position}) % {count}") } else { position }
    }

    /// piglit lists the codes that an image stores, and a spec has its colours.
    fn colours(&self, cycle: &[u64], format: TexelFormat) -> Translated<String> {
        let scalar = format.scalar();
        let per_texel = if format.is_packed() { 1 } else { usize::from(format.channels()) };
        let are_texels =
            self.vector.scalar.size() == scalar.size() && self.vector.lanes() == per_texel;
        if !are_texels || self.length > MAX_TEXELS {
            return Err(Untranslatable::NotTexels(self.index));
        }
        let component = |texel: usize, lane: usize| {
            let Some(channel) = format.channel(lane) else { return "0".into() };
            let mut code = cycle[(texel * per_texel + channel.leaf) % cycle.len()];
            if let Some((shift, _)) = channel.packed {
                code = code >> shift & channel.greatest as u64;
            }
            match format.encoding() {
                Encoding::Integer | Encoding::Float => scalar.decimal(code),
                _ => format!("{} / {}.0", scalar.decimal(code), channel.greatest),
            }
        };
        let components = (0..4 * self.length).map(|n| component(n / 4, n % 4));
        Ok(quoted(&format!("[{}][4 * i + lane]", comma_separated(components))))
    }

    fn tolerance_key(&self) -> Option<String> {
        if matches!(self.passing, Passing::Image { .. }) {
            return None;
        }
        let is_float = self.vector.scalar.is_float();
        let Some(PiglitTolerance { limit, in_ulp }) = self.tolerance else {
            // piglit takes either zero for the other.
            return is_float.then(|| "tolerance.ulp = 0".into());
        };
        let value = match limit.whole() {
            Some(n) if n > i128::from(i64::MAX) => quoted(&n.to_string()),
            _ => limit.to_string(),
        };
        let unit = if in_ulp && is_float { "ulp" } else { "abs" };
        Some(format!("tolerance.{unit} = {value}"))
    }

    fn type_keys(&self) -> String {
        let PiglitArgument { vector, length, .. } = self;
        match &self.passing {
            Passing::ByValue => format!("type = \"{vector}\""),
            Passing::Buffer => format!("type = \"{vector}[{length}]\""),
            Passing::Image { format, width, height } => {
                format!("type = \"image2d_t[{height}][{width}]\", format = \"{format}\"")
            }
            Passing::Sampler(state) => format!("type = \"sampler_t\", sampler = {}", quoted(state)),
        }
    }

    /// The key for its input, if it needs one. Without any, a buffer that the kernel may write would
    /// start unwritten.
    fn input_key(&self, may_be_written: bool) -> Translated<Option<String>> {
        match &self.values {
            PiglitValues::Cycle(cycle) => Ok(Some(format!("value = {}", self.data(cycle)?))),
            PiglitValues::Random => Ok(may_be_written.then(|| "hard = []".into())),
            PiglitValues::Null => Err(Untranslatable::NullInput(self.index)),
        }
    }
}

fn input_keys(
    input: &PiglitArgument,
    parameter: Option<&DeclaredParameter>,
) -> Translated<Vec<String>> {
    let is_null = input.values == PiglitValues::Null;
    let is_local = parameter.is_some_and(|parameter| parameter.space == Some(Space::Local));
    let as_local = || format!("type = \"local {}[{}]\"", input.vector, input.length);
    match input.passing {
        Passing::Sampler(_) => return Ok(vec![input.type_keys()]),
        // To OpenCL, an argument with no value is local memory.
        Passing::ByValue if is_null => return Ok(vec![as_local()]),
        Passing::Buffer if is_null && is_local => return Ok(vec![as_local()]),
        Passing::Buffer if is_null => return Ok(vec![input.type_keys(), "null = true".into()]),
        _ => {}
    }
    // piglit lets a kernel write to its inputs.
    let is_scratch =
        input.passing == Passing::Buffer && !parameter.is_some_and(|parameter| parameter.is_const);
    let mut keys = vec![input.type_keys()];
    keys.extend(input.input_key(is_scratch)?);
    if is_scratch {
        keys.push("scratch = true".into());
    }
    Ok(keys)
}

fn output_keys(input: Option<&PiglitArgument>, output: &PiglitArgument) -> Translated<Vec<String>> {
    let mut keys = vec![output.type_keys()];
    if let Some(input) = input {
        keys.extend(input.reinterpreted(output)?.input_key(true)?);
    }
    if matches!(output.passing, Passing::ByValue | Passing::Sampler(_)) {
        return Err(Untranslatable::NotAnOutput(output.index));
    }
    let PiglitValues::Cycle(cycle) = &output.values else {
        return Err(Untranslatable::NothingToExpect(output.index));
    };
    keys.push(format!("expect = {}", output.data(cycle)?));
    keys.extend(output.tolerance_key());
    Ok(keys)
}

/// The inside of an argument's inline table. `parameter` is what the kernel's source says of it.
pub(super) fn argument_keys(
    input: Option<&PiglitArgument>,
    output: Option<&PiglitArgument>,
    parameter: Option<&DeclaredParameter>,
) -> Translated<String> {
    let keys = match (input, output) {
        (_, Some(output)) => output_keys(input, output)?,
        (Some(input), None) => input_keys(input, parameter)?,
        (None, None) => return Err(Untranslatable::MissingArgument),
    };
    Ok(keys.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(input: Option<&str>, output: Option<&str>) -> String {
        let parse = |text| PiglitArgument::parse(text).unwrap();
        argument_keys(input.map(parse).as_ref(), output.map(parse).as_ref(), None).unwrap()
    }

    #[test]
    fn an_input_buffer_may_be_overwritten() {
        let expected = r#"type = "int[4]", hard = [], scratch = true"#;
        assert_eq!(keys(Some("0 buffer int[4] random"), None), expected);
        assert_eq!(keys(Some("0 int4 NULL"), None), r#"type = "local int4[1]""#);
    }

    #[test]
    fn a_tolerance_is_measured_from_rounded_values() {
        assert_eq!(
            keys(None, Some("0 buffer float2[3] repeat 0.1 2 tolerance 2 ulp")),
            r#"type = "float2[3]", expect = "float([0.1, 2.0][(2 * i + lane) % 2])", tolerance.ulp = 2"#
        );
    }
}
