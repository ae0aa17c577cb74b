//! Binds image and sampler arguments. An image is a buffer of texels. Its `value` gives colours,
//! and each channel of a texel holds a code: the number that the format stores for that colour.

use super::argument::without_lengths;
use super::binder::Binder;
use super::names::{with_indices, with_lanes};
use crate::diagnostic::Problem;
use crate::formula::{Binding, Scope};
use crate::spec::Text;
use crate::spec::file::keys::{ArgumentKeys, Data, Formula};
use crate::spec::model::{Access, Argument, Contents, Fill, Image, ImageType, Opaque};
use crate::value::{Channel, Element, Sampler, Scalar, TexelFormat, Texture, Vector};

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

/// A sampler, with the words that the spec has for it.
pub(super) struct WrittenSampler {
    pub sampler: Sampler,
    pub words: String,
}

impl Binder<'_> {
    fn texel_format(&mut self, text: &Text) -> Option<TexelFormat> {
        let words = self.splice(text, self.types)?;
        TexelFormat::parse(&words).map_or_else(|why| self.fail(&text.span, why.to_string()), Some)
    }

    pub(super) fn written_sampler(&mut self, text: &Text) -> Option<WrittenSampler> {
        let words = self.splice(text, self.types)?.to_string();
        match Sampler::parse(&words, self.test.language) {
            Ok(sampler) => Some(WrittenSampler { sampler, words }),
            Err(why) => self.fail(&text.span, why.to_string()),
        }
    }

    /// False if the case's formats, or its samplers with them, are combinations that the standard lacks.
    pub(super) fn has_defined_images(&mut self) -> Option<bool> {
        let language = self.test.language;
        let mut formats = Vec::new();
        let mut samplers = Vec::new();
        let mut formats_are_defined = true;
        for (_, keys) in self.test.keys.arguments() {
            if let (Some(format), Some(text)) = (&keys.format, &keys.r#type) {
                let is_depth = without_lengths(&self.splice(text, self.types)?).contains("depth");
                let format = self.texel_format(format)?;
                formats_are_defined &= format.is_defined(language) && format.is_depth() == is_depth;
                formats.push(format);
            }
            let sampler = match &keys.sampler {
                Some(text) => Some(self.written_sampler(text)?.sampler),
                None => None,
            };
            match formats.last() {
                // The sampler of a texture is for that texture alone.
                Some(&format) if language.facts().has_textures && keys.format.is_some() => {
                    if !self.is_defined_texture(keys, format, sampler.unwrap_or(Sampler::NONE))? {
                        return Some(false);
                    }
                }
                _ => samplers.extend(sampler),
            }
        }
        let has_an_image = |sampler: &Sampler| {
            formats.is_empty() || formats.iter().any(|&format| sampler.is_defined_for(format))
        };
        Some(formats_are_defined && samplers.iter().all(has_an_image))
    }

    /// An argument of the type `sampler_t`.
    pub(super) fn sampler(&mut self, name: &Text, keys: &ArgumentKeys) -> Option<Argument> {
        let mut idle: Vec<&str> = keys.written.own.iter().map(Text::as_str).collect();
        idle.retain(|key| !["type", "sampler"].contains(key));
        self.refuse(&keys.written, &idle, "has no effect on a sampler");
        let Some(text) = &keys.sampler else {
            let message = "say what it is: `sampler = \"normalized repeat linear\"`";
            return self.missing(&name.span, message);
        };
        let WrittenSampler { sampler, words } = self.written_sampler(text)?;
        if sampler.address != [sampler.address[0]; 3] {
            return self.fail(&text.span, "an OpenCL sampler has one addressing mode for all axes");
        }
        let element = Element::Vector(Vector::new(Scalar::Int, 1));
        let mut argument = Argument::new(name, &name.span, element, Vec::new());
        argument.opaque = Some(Opaque::Sampler(sampler, words));
        Some(argument)
    }

    /// `text` is the type, such as `read_only image2d_t[h][w]`, with its splices made.
    pub(super) fn image(
        &mut self,
        name: &Text,
        keys: &ArgumentKeys,
        text: &Text,
        scope: &Scope,
    ) -> Option<Argument> {
        let facts = self.test.language.facts();
        self.refuse(&keys.written, facts.idle_image_keys, "has no effect on an image");
        let start = text.find(facts.image_prefix).expect("the prefix is what makes it an image");
        let access = self.access(&text.part(0..start), keys)?;
        let text = text.part(start..text.len());
        let image_type = self.image_type(&text)?;
        let Some(format) = &keys.format else {
            return self
                .missing(&name.span, "an image needs a `format`, such as `RGBA UNORM_INT8`");
        };
        let format = self.texel_format(format)?;

        let (_, extents) = self.formula(&text)?.into_subscripts();
        let mut shape = self.shape(name, &extents, &format.element(), scope)?;
        let ImageType { axes, layered, cube, .. } = image_type;
        let sizes = image_type.sizes();
        if shape.len() != sizes {
            let message = format!("{} has {sizes} sizes, with the width last", image_type.name);
            return self.fail(&text.span, message);
        }
        let mut image = Image {
            image_type,
            texture: Texture { format, axes, layered, cube, levels: 0, sampler: None },
            access,
            row_pitch: 0,
            slice_pitch: 0,
            sampler_words: "no sampler".into(),
        };
        if facts.has_textures {
            self.complete_texture(keys, &text, &mut image, &mut shape, scope)?;
        }
        self.add_pitches(keys, &mut image, &shape, scope)?;

        let texture = image.texture;
        let mut argument = Argument::new(name, &name.span, format.element(), shape);
        argument.opaque = Some(Opaque::Image(image));
        argument.contents = match &keys.value {
            Some(colours) => {
                self.refuse(
                    &keys.written,
                    &["range", "hard", "distinct", "file"],
                    "has no effect beside `value`",
                );
                self.texels(colours, &argument, texture, scope)?
            }
            None => self.contents(keys, &argument, scope)?,
        };
        Some(argument)
    }

    /// `qualifier` is what stands before the name of the type.
    fn access(&mut self, qualifier: &Text, keys: &ArgumentKeys) -> Option<Access> {
        let has_textures = self.test.language.facts().has_textures;
        match qualifier.trim().trim_start_matches("__") {
            "" if keys.has_expected_values() && !has_textures => Some(Access::Write),
            "" => Some(Access::Read),
            _ if has_textures => self.fail(&qualifier.span, "a texture can only be read"),
            word => Access::ALL.into_iter().find(|access| access.name() == word).or_else(|| {
                self.fail(&qualifier.span, "an image is read_only, write_only or read_write")
            }),
        }
    }

    fn image_type(&mut self, text: &Text) -> Option<ImageType> {
        let name = without_lengths(text).trim();
        let language = self.test.language;
        let known = || ImageType::ALL.into_iter().filter(|one| one.language == language);
        known().find(|one| one.name == name).or_else(|| {
            self.report(Problem::unknown(
                &text.span,
                "image type",
                name,
                known().map(|one| one.name),
            ))
        })
    }

    fn add_pitches(
        &mut self,
        keys: &ArgumentKeys,
        image: &mut Image,
        shape: &[usize],
        scope: &Scope,
    ) -> Option<()> {
        let mut formulas = keys.pitch.iter().flatten();
        if let Some(formula) = formulas.next() {
            let row_bytes = shape[shape.len() - 1] * image.texture.format.element().size();
            image.row_pitch = self.count(formula, row_bytes, "this pitch", scope)?;
        }
        if let Some(formula) = formulas.next() {
            let rows = if image.texture.axes > 1 { shape[shape.len() - 2] } else { 1 };
            let slice_bytes = image.row_pitch.saturating_mul(rows);
            image.slice_pitch = self.count(formula, slice_bytes, "this pitch", scope)?;
        }
        let Some(third) = formulas.next() else { return Some(()) };
        self.constant(third, scope)?;
        self.fail(&third.text.span, "there are two pitches: of a row, and of a slice")
    }

    /// The `value` or the `expect` of an image.
    pub(super) fn colour_formula<'d>(&mut self, data: &'d Data) -> Option<&'d Formula> {
        match data {
            Data::One(formula) => Some(formula),
            _ => self.fail(data.span(), "expected a formula that gives a colour"),
        }
    }

    /// The texels that hold the colours of a formula.
    fn texels(
        &mut self,
        colours: &Data,
        argument: &Argument,
        texture: Texture,
        outer: &Scope,
    ) -> Option<Contents> {
        let formula = self.colour_formula(colours)?;
        let span = colours.span();
        let format = texture.format;
        let colour = texture.colour();
        let mut scope = with_indices(outer, &argument.shape);
        if texture.sampler.is_some() {
            let rows = argument.elements() as u64;
            let levels = texture.levels.max(1) as u64;
            scope.bind_unless_taken(
                "level",
                Binding::Row { rows, divisor: rows / levels, modulus: levels },
            );
        }
        let scope = with_lanes(&scope, colour.lanes());
        let term =
            self.random_term(formula, &argument.name, argument.elements(), colour.lanes(), &scope)?;

        let mut leaves = vec![self.graph.int(0); argument.leaves.len()];
        for (lane, channel) in stored_channels(format, colour.lanes()) {
            let value = self.stored_as(term.lane(lane), colour.scalar, span)?;
            let code = self.graph.encoded(value, channel, format).best;
            let leaf = &mut leaves[channel.leaf];
            *leaf = match channel.packed {
                Some((shift, _)) => self.graph.build(*leaf | code << shift),
                None => code,
            };
        }
        let fills = leaves
            .into_iter()
            .map(|id| self.stored_as(id, format.scalar(), span).map(Fill::Formula));
        Some(Contents::Leaves(fills.collect::<Option<_>>()?))
    }
}

#[cfg(test)]
mod tests {
    use crate::spec::model::Form;
    use crate::spec::{Source, Suite, Target};

    #[test]
    fn the_name_of_a_size_does_not_change_the_type() {
        let text = "[defaults]\nsource = ''\nglobal = 1\nexpect_error = 'CL_SUCCESS'\n\
            let = { depth = 2, fetches = 8 }\n\
            [test.volume]\nargs.x = { type = 'image3d_t[depth][4][4]', format = 'R FLOAT' }\n\
            [test.line]\nlanguage = 'cuda'\n\
            args.x = { type = 'tex1D[fetches]', format = 'R FLOAT', sampler = 'clamp linear' }";
        let suite = Suite::new(vec![Source::new("t.toml".as_ref(), text.into())]).unwrap();
        assert_eq!(suite.ids(), ["t/volume", "t/line"]);
        let bound = suite.specs[0].bind(suite.cases[1], &Target::nominal()).unwrap();
        let Form::Kernel(kernel) = bound.form else { panic!("the test has no `expr`") };
        assert_eq!(kernel.arguments[0].image().unwrap().sampler_words, "clamp linear");
    }
}
