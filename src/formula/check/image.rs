//! Checks the reads of an image, and chooses the layer, the cube face and the mip level of each.

use super::{Checker, Leeway, Locals, Term, Value};
use crate::formula::graph::{Graph, Id};
use crate::formula::image::sampler::Reader;
use crate::formula::scope::{Binding, Memory};
use crate::formula::syntax::{Expr, Form};
use crate::value::{Language, Rounding, Sampler, Texture, power_of_two};

/// Each function, and what follows the coordinates.
pub(super) const READS: [(&str, &[&str]); 4] = [
    ("read_image", &[]),
    ("read_image_lod", &["lod"]),
    ("read_image_grad", &["dx", "dy"]),
    ("gather_image", &["channel"]),
];

/// How far a level of detail that a device works out from gradients may be off.
const GRADIENT_LOD_ERROR: f64 = power_of_two(-5);

/// An axis, and whether it is negated on the positive and on the negative face.
type Part = (usize, [bool; 2]);

/// For each pair of faces: the major axis, then s and t. From the CUDA Programming Guide's "Cubemap Textures".
const FACES: [(usize, [Part; 2]); 3] = [
    (0, [(2, [true, false]), (1, [true, true])]),
    (1, [(0, [false, false]), (2, [false, true])]),
    (2, [(0, [false, true]), (1, [true, true])]),
];

/// The face that a direction points at.
struct Face {
    /// For each major axis, whether it is the one, and whether the direction is negative along it.
    axes: [[Id; 2]; 3],
}

impl Face {
    /// No rule settles a tie, which goes to the axis `preferred`.
    fn new(graph: &mut Graph, direction: &[Id], preferred: usize) -> Face {
        let size = [0, 1, 2].map(|axis| graph.call("fabs", &[direction[axis]]));
        let [first, second, third] = [0, 1, 2].map(|step| (preferred + step) % 3);
        let others = graph.call("fmax", &[size[second], size[third]]);
        let (is_first, never) = (graph.call("<=", &[others, size[first]]), graph.int(0));
        let ahead = graph.call("<=", &[size[third], size[second]]);
        let behind = graph.with_int("^", ahead, 1);
        let mut chosen = [is_first; 3];
        chosen[second] = graph.select(is_first, never, ahead);
        chosen[third] = graph.select(is_first, never, behind);
        Face { axes: [0, 1, 2].map(|n| [chosen[n], graph.with_real("<", direction[n], 0.0)]) }
    }

    fn pick(&self, graph: &mut Graph, mut of: impl FnMut(&mut Graph, usize, usize) -> Id) -> Id {
        let pairs = [0, 1, 2].map(|axis| {
            let [positive, negative] = [0, 1].map(|side| of(graph, axis, side));
            graph.select(self.axes[axis][1], negative, positive)
        });
        let rest = graph.select(self.axes[1][0], pairs[1], pairs[2]);
        graph.select(self.axes[0][0], pairs[0], rest)
    }

    fn index(&self, graph: &mut Graph) -> Id {
        self.pick(graph, |graph, axis, side| graph.int((2 * axis + side) as u64))
    }

    /// A vector's s, t and major part.
    fn turned(&self, graph: &mut Graph, vector: &[Id]) -> [Id; 3] {
        [0, 1, 2].map(|part| {
            self.pick(graph, |graph, axis, side| {
                let (major, minor) = FACES[axis];
                let (from, negated) = minor.get(part).copied().unwrap_or((major, [false, true]));
                graph.with_real("*", vector[from], if negated[side] { -1.0 } else { 1.0 })
            })
        })
    }
}

/// Turns a direction, and its gradients, into those on a face.
fn onto_face(graph: &mut Graph, face: &Face, places: &mut Vec<Id>, gradients: &mut [Vec<Id>]) {
    let [s, t, major] = face.turned(graph, places);
    let ratios = [s, t].map(|part| graph.call("/", &[part, major]));
    for gradient in gradients {
        let turned = face.turned(graph, gradient);
        let by_quotient_rule = |part: usize| {
            let drift = graph.call("*", &[ratios[part], turned[2]]);
            let change = graph.call("-", &[turned[part], drift]);
            let slope = graph.call("/", &[change, major]);
            graph.with_real("*", slope, 0.5)
        };
        *gradient = [0, 1].map(by_quotient_rule).into();
    }
    let normalized = |ratio| {
        let shifted = graph.with_real("+", ratio, 1.0);
        graph.with_real("*", shifted, 0.5)
    };
    *places = ratios.map(normalized).into();
}

/// The least and the greatest level of detail for these gradients. Devices approximate a gradient's
/// length, with anything from its largest part to the sum of its parts.
fn lod_range(graph: &mut Graph, gradients: &[Vec<Id>], shape: &[usize]) -> [Id; 2] {
    [("fmax", -GRADIENT_LOD_ERROR), ("+", GRADIENT_LOD_ERROR)].map(|(combine, error)| {
        let mut longest = graph.real(power_of_two(-4));
        for gradient in gradients {
            let mut length = graph.real(0.0);
            for (&part, &extent) in gradient.iter().zip(shape.iter().rev()) {
                let in_texels = graph.with_real("*", part, extent as f64);
                let size = graph.call("fabs", &[in_texels]);
                length = graph.call(combine, &[length, size]);
            }
            longest = graph.call("fmax", &[longest, length]);
        }
        let lod = graph.call("log2", &[longest]);
        graph.with_real("+", lod, error)
    })
}

/// A read whose operands have been checked.
struct Read<'a> {
    function: &'a str,
    name: &'a str,
    memory: &'a Memory,
    texture: Texture,
    sampler: Sampler,
    words: String,
    coordinates: Vec<Id>,
    /// The lanes of each operand after the coordinates.
    more: Vec<Vec<Id>>,
}

impl<'a> Checker<'a> {
    /// One of [`READS`]: `read_image(image, sampler, coordinates)`, or without the sampler.
    pub(super) fn read_image(
        &mut self,
        function: &str,
        expr: &Expr,
        locals: &Locals,
    ) -> Option<Value> {
        let further = READS.iter().find(|read| read.0 == function)?.1;
        let (operands, more) =
            expr.operands.split_at(expr.operands.len().saturating_sub(further.len()));
        let (image, described, coordinates) = match operands {
            [image, coordinates] => (image, None, coordinates),
            [image, sampler, coordinates] if further.is_empty() => {
                (image, Some(sampler), coordinates)
            }
            _ if further.is_empty() => {
                let message = "`read_image` takes an image, perhaps a sampler, and coordinates";
                return self.fail(&expr.head, message);
            }
            _ => {
                let usage = format!("{function}(texture, coordinates, {})", further.join(", "));
                return self.fail(&expr.head, format!("this is `{usage}`"));
            }
        };
        let name = if let Form::Name(name) = &image.form { name.as_str() } else { "" };
        let [memory, texture, own] =
            ["", ".texture", ".sampler"].map(|part| self.lookup(&format!("{name}{part}")));
        let (
            Some(Binding::Memory(memory)),
            Some(&Binding::Texture(texture)),
            Some(Binding::Text(own)),
        ) = (memory, texture, own)
        else {
            self.value(image, locals)?;
            return self.fail(&image.span, "this is not an image argument with an input");
        };
        let (sampler, words) = match (described, texture.sampler) {
            (None, None) if !further.is_empty() => {
                return self.fail(&expr.head, format!("`{function}` is for CUDA textures"));
            }
            (None, sampler) => (sampler.unwrap_or(Sampler::NONE), own.clone()),
            (Some(given), None) => self.sampler(given, locals)?,
            (Some(given), Some(_)) => {
                return self.fail(&given.span, "a texture has its own sampler");
            }
        };
        let (term, directions) =
            (self.number(coordinates, locals)?, texture.axes + usize::from(texture.cube));
        let (wanted, whole) = (directions + usize::from(texture.layered), !self.is_real(&term));
        if term.width < wanted || (described.is_none() && sampler == Sampler::NONE && !whole) {
            let message = format!(
                "this image needs {wanted} coordinates, and integers if there is no sampler"
            );
            return self.fail(&coordinates.span, message);
        }
        let needs_reals = texture.sampler.is_none() && (sampler.linear || sampler.normalized);
        if !sampler.is_defined_for(texture.format) || (whole && needs_reals) {
            let format = texture.format;
            let message =
                format!("the standard does not define this read of {format} with `{words}`");
            return self.fail(&expr.span, message);
        }
        let lanes = |term: &Term, count: usize| (0..count).map(|lane| term.lane(lane)).collect();
        let (terms, each) =
            (self.numbers(more, locals)?, if more.len() == 2 { directions } else { 1 });
        if let Some((_, operand)) = terms.iter().zip(more).find(|(term, _)| term.width < each) {
            return self
                .fail(&operand.span, format!("a gradient of this texture has {each} parts"));
        }
        let (coordinates, more) =
            (lanes(&term, wanted), terms.iter().map(|t| lanes(t, each)).collect());
        self.sampled(
            Read { function, name, memory, texture, sampler, words, coordinates, more },
            expr,
        )
    }

    fn sampler(&mut self, given: &Expr, locals: &Locals) -> Option<(Sampler, String)> {
        let Value::Text(words) = self.value(given, locals)? else {
            return self.fail(&given.span, "expected a sampler, or its words in quotes");
        };
        match Sampler::parse(&words, Language::OpenCl) {
            Ok(sampler) => Some((sampler, words)),
            Err(why) => self.fail(&given.span, why),
        }
    }

    /// The level of detail that this alternative takes, and how far a device may be from it.
    fn level_of_detail(&mut self, read: &Read) -> [Id; 2] {
        let step = power_of_two(-read.sampler.weight_bits);
        let (lod, doubt) = match &read.more[..] {
            [lod] if read.sampler.linear_between_levels => (lod[0], self.graph.real(0.0)),
            [lod] => {
                let shift = [-step, step][self.choose(2)];
                (self.graph.with_real("+", lod[0], shift), self.graph.real(0.0))
            }
            gradients => {
                let ends = lod_range(self.graph, gradients, &read.memory.shape);
                (ends[self.choose(2)], self.graph.call("-", &[ends[1], ends[0]]))
            }
        };
        let raised = self.graph.with_real("fmax", lod, 0.0);
        let clamped = self.graph.with_real("fmin", raised, (read.texture.levels - 1) as f64);
        [clamped, self.graph.with_real("+", doubt, step)]
    }

    fn sampled(&mut self, mut read: Read, expr: &Expr) -> Option<Value> {
        let Read { function, name, memory, texture, sampler, .. } = read;
        let (gathers, mut said) = (function == "gather_image", Leeway::default());
        for (axis, &coordinate) in read.coordinates.iter().enumerate() {
            said.explain(
                &if axis == 0 { format!("{} at (", read.words) } else { ", ".into() },
                coordinate,
            );
        }
        said.words.push((")".into(), None));

        let mut places = read.coordinates.clone();
        let mut slice = self.graph.int(0);
        if let Some(layer) = places.pop_if(|_| texture.layered) {
            let nearest = self.graph.integral(layer, Rounding::NearestEven);
            let layers = memory.shape[usize::from(texture.levels > 0)];
            slice = self.graph.clamped(nearest, 0, layers as i128 - 1);
            said.explain("; layer ", slice);
        }
        if texture.cube {
            places.iter_mut().for_each(|place| *place = self.graph.to_real(*place));
            let preferred = self.choose(3);
            let face = Face::new(self.graph, &places, preferred);
            let gradients =
                if function == "read_image_grad" { &mut read.more[..] } else { &mut [] };
            onto_face(self.graph, &face, &mut places, gradients);
            let (index, first) = (face.index(self.graph), self.graph.with_int("*", slice, 6));
            slice = self.graph.call("+", &[first, index]);
            said.explain("; face ", index);
        }
        // On a face the coordinates are normalized, whatever the sampler says.
        let sampler = Sampler { normalized: sampler.normalized || texture.cube, ..sampler };
        let at_edges = gathers || (sampler.normalized && !sampler.linear);
        let upper: Vec<bool> =
            (0..texture.axes).filter(|_| at_edges).map(|_| self.choose(2) == 0).collect();
        let has_lod = texture.levels > 1 && !gathers && !read.more.is_empty();
        let lod = has_lod.then(|| self.level_of_detail(&read));
        let channel = self.graph.as_constant(read.more.first().map_or(slice, |lanes| lanes[0]));
        let channel = channel
            .and_then(|n| n.whole())
            .filter(|&n| n >= 0 && n < i128::from(texture.colour().width));
        if gathers && (texture.axes != 2 || texture.layered || texture.cube || channel.is_none()) {
            return self
                .fail(&expr.span, "a gather takes a tex2D, and the number of one of its channels");
        }

        let level = self.graph.int(0);
        let embedded = self.arithmetic.embedded;
        let mut reader =
            Reader { graph: self.graph, name, memory, texture, sampler, slice, level, embedded };
        let (lanes, leeway) = match lod {
            _ if gathers => reader.gather(&places, &upper, channel?.as_usize()),
            Some([lod, doubt]) if sampler.linear_between_levels => {
                said.explain("; level ", lod);
                reader.between_levels(&places, &upper, lod, doubt)
            }
            _ => {
                if let Some([lod, _]) = lod {
                    reader.level = reader.graph.integral(lod, Rounding::NearestEven);
                    said.explain("; level ", reader.level);
                }
                if sampler.linear {
                    reader.linear(&places)
                } else {
                    reader.nearest(&places, &upper)
                }
            }
        };
        let leeway = Leeway { words: [said.words, leeway.words].concat(), ..leeway };
        let term = Term::of(lanes, Some(texture.colour().scalar));
        Some(Value::Term(Term { leeway: Some(leeway.into()), ..term }))
    }
}
