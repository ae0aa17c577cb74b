//! Binds image and sampler arguments. An image is a buffer of texels, with colours converted to its codes.

use super::argument::bind_indices;
use super::binder::Binder;
use super::keys::{self, Data, Short, refuse};
use super::model::{Access, Argument, Contents, Fill, Image, Opaque};
use super::text::Text;
use crate::formula::{Binding, Id, Scope};
use crate::value::{Channel, Element, Language, Sampler, Scalar, TexelFormat, Texture, Vector};

/// Name, axes, and whether it has layers.
const KINDS: [(&str, usize, bool); 16] = [
    ("image1d_t", 1, false),
    ("image1d_buffer_t", 1, false),
    ("image1d_array_t", 1, true),
    ("image2d_t", 2, false),
    ("image2d_array_t", 2, true),
    ("image2d_depth_t", 2, false),
    ("image2d_array_depth_t", 2, true),
    ("image3d_t", 3, false),
    ("tex1D", 1, false),
    ("tex1Dfetch", 1, false),
    ("tex1DLayered", 1, true),
    ("tex2D", 2, false),
    ("tex2DLayered", 2, true),
    ("tex3D", 3, false),
    ("texCubemap", 2, false),
    ("texCubemapLayered", 2, true),
];

/// What the language's kinds of image start with.
pub(super) fn prefix(language: Language) -> &'static str {
    ["image", "tex"][language as usize]
}

/// The lanes of a colour that a format stores, each with its place. Intensity and luminance store red.
pub(super) fn stored_channels(format: TexelFormat, lanes: usize) -> Vec<(usize, Channel)> {
    let mut stored: Vec<(usize, Channel)> = Vec::new();
    for lane in 0..lanes {
        let Some(channel) = format.channel(lane) else { continue };
        if channel.packed.is_some() || stored.iter().all(|(_, other)| other.leaf != channel.leaf) {
            stored.push((lane, channel));
        }
    }
    stored
}

/// The indices of a texel, and for a texture its mip `level`.
fn bind_texel(scope: &mut Scope, argument: &Argument) {
    bind_indices(scope, &argument.shape);
    if let Some(Image { texture, .. }) = argument.image().filter(|i| i.texture.sampler.is_some()) {
        let (rows, levels) = (argument.elements() as u64, texture.levels.max(1) as u64);
        let level = Binding::Row { rows, divisor: rows / levels, modulus: levels };
        scope.bind_unless_taken("level", level);
    }
}

impl Binder<'_> {
    fn parsed<T>(
        &mut self,
        text: &Text,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<(T, String)> {
        let words = self.splice(text, self.types)?;
        parse(&words).map_or_else(
            |why| self.fail(&text.span, why),
            |parsed| Some((parsed, words.to_string())),
        )
    }

    pub(super) fn sampler_state(&mut self, text: &Text) -> Option<(Sampler, String)> {
        let language = self.test.language;
        self.parsed(text, |words| Sampler::parse(words, language))
    }

    /// False if the case's formats, or its samplers with them, are combinations that the standard lacks.
    pub(super) fn has_defined_images(&mut self) -> Option<bool> {
        let (mut formats, mut samplers, language) = (Vec::new(), Vec::new(), self.test.language);
        for Short(keys) in self.test.keys.args.iter().flat_map(|args| args.values()) {
            if let (Some(format), Some(declared)) = (&keys.format, &keys.r#type) {
                let is_depth = self.splice(declared, self.types)?.contains("depth");
                formats.push((self.parsed(format, TexelFormat::parse)?.0, is_depth));
            }
            if let Some(sampler) = &keys.sampler {
                samplers.push(self.sampler_state(sampler)?.0);
            }
            if let (Language::Cuda, Some((format, _))) =
                (language, keys.format.as_ref().and(formats.last()))
            {
                let own =
                    keys.sampler.as_ref().and_then(|_| samplers.pop()).unwrap_or(Sampler::NONE);
                let scope = self.definitions();
                if !own.is_defined_for(*format)
                    || (self.levels(keys, &scope)? > 0 && !own.normalized)
                {
                    return Some(false);
                }
            }
        }
        let readable = |sampler: &Sampler| {
            formats.is_empty() || formats.iter().any(|(format, _)| sampler.is_defined_for(*format))
        };
        Some(
            formats.iter().all(|(format, is_depth)| {
                format.is_defined(language) && format.is_depth() == *is_depth
            }) && samplers.iter().all(readable),
        )
    }

    pub(super) fn sampler(&mut self, name: &Text, keys: &keys::Argument) -> Option<Argument> {
        let others: Vec<&str> = keys
            .written
            .iter()
            .map(|key| key.as_str())
            .filter(|key| !["type", "sampler"].contains(key))
            .collect();
        refuse(&keys.written, &others, "has no effect on a sampler", &mut self.problems);
        let Some(text) = &keys.sampler else {
            return self
                .missing(&name.span, "say what it is: `sampler = \"normalized repeat linear\"`");
        };
        let (sampler, words) = self.sampler_state(text)?;
        if sampler.address != [sampler.address[0]; 3] {
            return self.fail(&text.span, "an OpenCL sampler has one addressing mode for all axes");
        }
        Some(Argument {
            opaque: Some(Opaque::Sampler(sampler, words)),
            ..Argument::new(
                name,
                &name.span,
                Element::Vector(Vector::new(Scalar::Int, 1)),
                Vec::new(),
            )
        })
    }

    /// `declared` is `[access] image2d_t[h][w]`, with its splices made.
    pub(super) fn image(
        &mut self,
        name: &Text,
        keys: &keys::Argument,
        declared: &Text,
        outer: &Scope,
    ) -> Option<Argument> {
        let language = self.test.language;
        let idle: &[&str] = match language {
            Language::Cuda => &["null", "order", "tolerance"],
            Language::OpenCl => &["null", "order", "sampler", "levels"],
        };
        refuse(&keys.written, idle, "has no effect on an image", &mut self.problems);
        let start = declared.find(prefix(language)).unwrap_or(0);
        let access = match declared[..start].trim().trim_start_matches("__") {
            "" if language == Language::Cuda => Access::Read,
            _ if language == Language::Cuda => {
                return self.fail(&declared.span, "a texture can only be read");
            }
            "" if keys.expect.is_some() || keys.expect_file.is_some() => Access::Write,
            "" | "read_only" => Access::Read,
            "write_only" => Access::Write,
            "read_write" => Access::ReadWrite,
            _ => {
                return self
                    .fail(&declared.span, "an image is read_only, write_only or read_write");
            }
        };
        let word = declared[start..].split('[').next().unwrap_or_default().trim();
        let Some(&(kind, axes, layered)) = KINDS.iter().find(|kind| kind.0 == word) else {
            return self.report(crate::diagnostic::Problem::unknown(
                &declared.span,
                "image type",
                word,
                KINDS.iter().map(|kind| kind.0).filter(|name| name.starts_with(prefix(language))),
            ));
        };
        let Some(format) = &keys.format else {
            return self
                .missing(&name.span, "an image needs a `format`, such as `RGBA UNORM_INT8`");
        };
        let (format, _) = self.parsed(format, TexelFormat::parse)?;
        let (_, extents) = self.formula(&declared.replaced(0..start, ""))?.into_subscripts();
        let mut shape = self.shape(name, &extents, &format.element(), outer)?;
        let cube = kind.contains("Cubemap");
        let sizes = axes + usize::from(layered) + usize::from(cube);
        if shape.len() != sizes {
            return self
                .fail(&declared.span, format!("{kind} has {sizes} sizes, with the width last"));
        }
        let mut texture = Texture { format, axes, layered, cube, levels: 0, sampler: None };
        let sampler_words = match language {
            Language::OpenCl => "no sampler".into(),
            Language::Cuda => self.texture(keys, declared, &mut texture, &mut shape, outer)?,
        };
        let mut pitches = [0; 2];
        let mut least = shape[shape.len() - 1] * format.element().size();
        for (position, formula) in keys.pitch.iter().flat_map(|list| list.iter()).enumerate() {
            let bytes = self.constant(formula, outer)?;
            let Some(pitch) = pitches.get_mut(position) else {
                return self
                    .fail(&formula.text.span, "there are two pitches: of a row, and of a slice");
            };
            *pitch = self.size(bytes, least, "this pitch", &formula.text.span)?;
            least = pitch.saturating_mul(if axes > 1 { shape[shape.len() - 2] } else { 1 });
        }
        let image = Image {
            image_type: super::model::ImageType::ALL.into_iter().find(|one| one.name == kind)?,
            row_pitch: pitches[0],
            slice_pitch: pitches[1],
            kind,
            texture,
            access,
            pitches,
            sampler_words,
        };
        let mut argument = Argument {
            opaque: Some(Opaque::Image(image)),
            ..Argument::new(name, &name.span, format.element(), shape)
        };
        argument.contents = match &keys.value {
            None => self.contents(keys, &argument, outer)?,
            Some(value) => {
                refuse(
                    &keys.written,
                    &["range", "hard", "file"],
                    "has no effect beside `value`",
                    &mut self.problems,
                );
                let mut stored = vec![self.graph.int(0); argument.leaves.len()];
                for (channel, [code, ..]) in self.codes(value, &argument, format, outer)? {
                    let shift = self.graph.int(channel.packed.map_or(0, |(shift, _)| shift));
                    stored[channel.leaf] = match channel.packed {
                        None => code,
                        Some(_) => {
                            let shifted = self.graph.call("<<", &[code, shift]);
                            self.graph.call("|", &[stored[channel.leaf], shifted])
                        }
                    };
                }
                let fills = stored
                    .into_iter()
                    .map(|id| self.stored_as(id, format.scalar(), value.span()).map(Fill::Formula));
                Contents::Leaves(fills.collect::<Option<_>>()?)
            }
        };
        Some(argument)
    }

    /// The codes that a formula of colours gives each stored channel.
    fn codes(
        &mut self,
        data: &Data,
        argument: &Argument,
        format: TexelFormat,
        outer: &Scope,
    ) -> Option<Vec<(Channel, [Id; 3])>> {
        let Data::One(formula) = data else {
            return self.fail(data.span(), "expected a formula that gives a colour");
        };
        let (mut scope, colour) = (Scope::inside(outer), argument.image()?.texture.colour());
        bind_texel(&mut scope, argument);
        scope.bind_unless_taken("lane", Binding::Lanes(colour.lanes()));
        let term = self
            .term(formula, &scope)
            .and_then(|term| self.fits(term, colour.lanes(), data.span()))?;
        let mut codes: Vec<(Channel, [Id; 3])> = Vec::new();
        for (lane, channel) in stored_channels(format, colour.lanes()) {
            let value = self.stored_as(term.lane(lane), colour.scalar, data.span())?;
            codes.push((channel, self.graph.encoded(value, channel, format)));
        }
        Some(codes)
    }
}
