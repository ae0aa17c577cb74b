//! Checks the operands of `read_image` and its kin, and has `formula::image` build the read.

use super::{Checker, Local, Term, Value};
use crate::formula::graph::Id;
use crate::formula::image::{ImageRead, ReadKind};
use crate::formula::scope::{Binding, Memory};
use crate::formula::syntax::Expr;
use crate::value::{Language, Sampler, Texture};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReadFunction {
    Plain,
    Lod,
    Grad,
    Gather,
}

impl ReadFunction {
    pub fn named(name: &str) -> Option<ReadFunction> {
        Some(match name {
            "read_image" => ReadFunction::Plain,
            "read_image_lod" => ReadFunction::Lod,
            "read_image_grad" => ReadFunction::Grad,
            "gather_image" => ReadFunction::Gather,
            _ => return None,
        })
    }

    /// The parameters that follow the coordinates.
    fn further_parameters(self) -> &'static [&'static str] {
        match self {
            ReadFunction::Plain => &[],
            ReadFunction::Lod => &["lod"],
            ReadFunction::Grad => &["dx", "dy"],
            ReadFunction::Gather => &["channel"],
        }
    }
}

struct ReadOperands<'e> {
    image: &'e Expr,
    sampler: Option<&'e Expr>,
    coordinates: &'e Expr,
    further: &'e [Expr],
}

/// What the scope knows of an image argument.
struct BoundImage<'a> {
    memory: &'a Memory,
    texture: Texture,
    /// How a read that is given no sampler describes the one that it has.
    sampler_words: &'a str,
}

/// How many coordinates give a point, or in a cube map a direction.
fn directions(texture: Texture) -> usize {
    texture.axes + usize::from(texture.cube)
}

impl<'a> Checker<'a> {
    /// A call of `function`, which was written as `name`.
    pub(super) fn read_image(
        &mut self,
        function: ReadFunction,
        name: &str,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        let operands = self.read_operands(function, name, expr)?;
        let image_name = operands.image.as_name().unwrap_or("");
        let Some(BoundImage { memory, texture, sampler_words }) = self.image(image_name) else {
            self.value(operands.image, locals)?;
            return self.fail(&operands.image.span, "this is not an image argument with an input");
        };
        let (sampler, words) = match (operands.sampler, texture.sampler) {
            (None, None) if function != ReadFunction::Plain => {
                return self.fail(&expr.head, format!("`{name}` is for CUDA textures"));
            }
            (None, own) => (own.unwrap_or(Sampler::NONE), sampler_words.to_string()),
            (Some(given), None) => self.sampler(given, locals)?,
            (Some(given), Some(_)) => {
                return self.fail(&given.span, "a texture has its own sampler");
            }
        };

        let coordinates = self.number(operands.coordinates, locals)?;
        let wanted = directions(texture) + usize::from(texture.layered);
        let are_integers = !self.is_real(&coordinates);
        let needs_integers = operands.sampler.is_none() && sampler == Sampler::NONE;
        if coordinates.width < wanted || (needs_integers && !are_integers) {
            let message = format!(
                "this image needs {wanted} coordinates, and integers if there is no sampler"
            );
            return self.fail(&operands.coordinates.span, message);
        }
        let needs_reals = texture.sampler.is_none() && (sampler.linear || sampler.normalized);
        if !sampler.is_defined_for(texture.format) || (needs_reals && are_integers) {
            let format = texture.format;
            let message =
                format!("the standard does not define this read of {format} with `{words}`");
            return self.fail(&expr.span, message);
        }

        let further = self.numbers(operands.further, locals)?;
        let kind = match function {
            ReadFunction::Plain => ReadKind::Plain,
            ReadFunction::Lod => ReadKind::AtLevel(further[0].lane(0)),
            ReadFunction::Grad => self.gradients(&further, operands.further, texture)?,
            ReadFunction::Gather => self.gather(further[0].lane(0), texture, expr)?,
        };
        let read = ImageRead {
            name: image_name,
            memory,
            texture,
            sampler,
            sampler_words: &words,
            coordinates: coordinates.first_lanes(wanted),
            kind,
            embedded: self.arithmetic.embedded,
        };
        let colour = read.build(self.graph, &mut |ways| self.choices.choose(ways));
        let term = Term::of(colour.lanes, Some(texture.colour().scalar));
        Some(Value::Term(Term { read_tolerance: Some(colour.tolerance.into()), ..term }))
    }

    fn read_operands<'e>(
        &mut self,
        function: ReadFunction,
        name: &str,
        expr: &'e Expr,
    ) -> Option<ReadOperands<'e>> {
        let parameters = function.further_parameters();
        let (first, further) =
            expr.operands.split_at(expr.operands.len().saturating_sub(parameters.len()));
        match (first, function) {
            ([image, coordinates], _) => {
                Some(ReadOperands { image, sampler: None, coordinates, further })
            }
            ([image, sampler, coordinates], ReadFunction::Plain) => {
                Some(ReadOperands { image, sampler: Some(sampler), coordinates, further })
            }
            (_, ReadFunction::Plain) => {
                let message = "`read_image` takes an image, perhaps a sampler, and coordinates";
                self.fail(&expr.head, message)
            }
            _ => {
                let usage = format!("{name}(texture, coordinates, {})", parameters.join(", "));
                self.fail(&expr.head, format!("this is `{usage}`"))
            }
        }
    }

    fn image(&self, name: &str) -> Option<BoundImage<'a>> {
        match ["", ".texture", ".sampler"].map(|part| self.lookup(&format!("{name}{part}"))) {
            [
                Some(Binding::Memory(memory)),
                Some(&Binding::Texture(texture)),
                Some(Binding::Text(sampler_words)),
            ] => Some(BoundImage { memory, texture, sampler_words }),
            _ => None,
        }
    }

    /// A sampler that is an operand, and its words. They are OpenCL's, since only its images take one.
    fn sampler(&mut self, given: &Expr, locals: &[Local]) -> Option<(Sampler, String)> {
        let Value::Text(words) = self.value(given, locals)? else {
            return self.fail(&given.span, "expected a sampler, or its words in quotes");
        };
        match Sampler::parse(&words, Language::OpenCl) {
            Ok(sampler) => Some((sampler, words)),
            Err(why) => self.fail(&given.span, why.to_string()),
        }
    }

    fn gradients(&mut self, terms: &[Term], exprs: &[Expr], texture: Texture) -> Option<ReadKind> {
        let parts = directions(texture);
        if let Some(short) = terms.iter().position(|term| term.width < parts) {
            let message = format!("a gradient of this texture has {parts} parts");
            return self.fail(&exprs[short].span, message);
        }
        Some(ReadKind::WithGradients([0, 1].map(|which| terms[which].first_lanes(parts))))
    }

    fn gather(&mut self, channel: Id, texture: Texture, expr: &Expr) -> Option<ReadKind> {
        let is_tex2d = texture.axes == 2 && !texture.layered && !texture.cube;
        match self.graph.as_constant(channel).and_then(|number| number.whole()) {
            Some(n) if is_tex2d && n >= 0 && n < i128::from(texture.colour().width) => {
                Some(ReadKind::Gather { channel: n.as_usize() })
            }
            _ => {
                let message = "a gather takes a tex2D, and the number of one of its channels";
                self.fail(&expr.span, message)
            }
        }
    }
}
