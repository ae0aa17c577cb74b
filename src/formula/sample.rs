//! The reference sampler: `read_image` as a part of the graph, so that it runs on both paths.

use super::check::{Checker, Leeway, Locals, Term, Value};
use super::graph::{Graph, Id, Node};
use super::parse::{Expr, Form};
use super::scope::{Binding, Memory};
use crate::value::{Address, Encoding, Rounding, Sampler, Scalar, Texture, power_of_two};

/// A coordinate may be off by this fraction of the larger of itself and the image's extent: four
/// roundings in float. Only unnormalized nearest reads must be exact.
const COORDINATE_ERROR: f64 = power_of_two(-22);
/// The standard's limit for converting a normalized code.
const CONVERSION_ULP: f64 = 1.5;

/// One texel's place on one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: Id,
    /// Whether it is in the border instead.
    outside: Option<Id>,
}

struct Reader<'a> {
    graph: &'a mut Graph,
    name: &'a str,
    memory: &'a Memory,
    texture: Texture,
    sampler: Sampler,
    layer: Option<Id>,
}

/// One lane of a texel, and how far a device's conversion of it may be off.
struct Texel {
    value: Id,
    error: Option<Id>,
}

impl Reader<'_> {
    fn extent(&self, axis: usize) -> i128 {
        self.memory.shape[self.memory.shape.len() - 1 - axis] as i128
    }

    fn addressed(&mut self, axis: usize, index: Id) -> Tap {
        let (extent, graph) = (self.extent(axis), &mut *self.graph);
        let mut wrapped = |period: i128| {
            [("%", period), ("+", period), ("%", period)]
                .iter()
                .fold(index, |n, (name, c)| graph.with_int(name, n, *c))
        };
        let inside = match self.sampler.address[axis] {
            Address::None => {
                graph.add(Node::Within { index, length: extent as u64, name: self.name.into() })
            }
            Address::ClampToEdge | Address::Border => graph.clamped(index, 0, extent - 1),
            Address::Repeat => wrapped(extent),
            Address::Mirror => {
                let (forward, last) = (wrapped(2 * extent), graph.int(2 * extent - 1));
                let backward = graph.call("-", &[last, forward]);
                graph.call("min", &[forward, backward])
            }
        };
        Tap {
            index: inside,
            outside: (self.sampler.address[axis] == Address::Border)
                .then(|| graph.call("!=", &[index, inside])),
        }
    }

    fn texel(&mut self, taps: &[Tap], lane: usize) -> Texel {
        let (format, element) = (self.texture.format, &self.memory.element);
        let real = format.encoding() != Encoding::Integer;
        let constant = |graph: &mut Graph, one: bool| {
            if real { graph.real(u8::from(one).into()) } else { graph.int(one) }
        };
        let (value, error) = match format.channel(lane) {
            None => (constant(self.graph, lane == 3), None),
            Some(channel) => {
                let mut flat = self.layer.unwrap_or_else(|| self.graph.int(0));
                for (axis, tap) in taps.iter().enumerate().rev() {
                    let rows = self.graph.with_int("*", flat, self.extent(axis));
                    flat = self.graph.call("+", &[rows, tap.index]);
                }
                let length = self.memory.shape.iter().product::<usize>() as u64;
                let index =
                    self.graph.add(Node::Within { index: flat, length, name: self.name.into() });
                let (scalar, offset) = (format.scalar(), channel.leaf * format.scalar().size());
                let stored = self.graph.add(Node::Load {
                    slot: self.memory.slot,
                    scalar,
                    index,
                    stride: element.size(),
                    offset,
                });
                let code = self.graph.channel_code(stored, channel);
                self.graph.decoded(code, channel, format.encoding())
            }
        };
        let outside =
            taps.iter().filter_map(|tap| tap.outside).reduce(|a, b| self.graph.call("|", &[a, b]));
        let Some(outside) = outside else { return Texel { value, error } };
        let (border, zero) =
            (constant(self.graph, lane == 3 && format.has_opaque_border()), self.graph.real(0.0));
        Texel {
            value: self.graph.select(outside, border, value),
            error: error.map(|error| self.graph.select(outside, zero, error)),
        }
    }

    /// A coordinate in texels, and how far a device may have moved it.
    fn unnormalized(&mut self, axis: usize, coordinate: Id) -> (Id, Id) {
        let extent = self.extent(axis) as f64;
        let position = self.graph.with_real(
            "*",
            coordinate,
            if self.sampler.normalized { extent } else { 1.0 },
        );
        let magnitude = self.graph.call("fabs", &[position]);
        let reach = self.graph.with_real("fmax", magnitude, extent);
        (position, self.graph.with_real("*", reach, COORDINATE_ERROR))
    }

    /// `upper` says for each axis which neighbour to take where a coordinate is at a texel's edge.
    fn nearest(&mut self, coordinates: &[Id], upper: &[bool], lanes: usize) -> (Vec<Id>, Leeway) {
        let mut leeway = Leeway::default();
        let mut taps = Vec::new();
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let mut position = coordinate;
            if let Some(&upper) = upper.get(axis) {
                let (exact, error) = self.unnormalized(axis, coordinate);
                position = self.graph.call(if upper { "+" } else { "-" }, &[exact, error]);
            }
            let index = self.graph.integral(position, Rounding::Down);
            taps.push(self.addressed(axis, index));
            leeway.explain(if axis == 0 { "; texel (" } else { ", " }, index);
        }
        leeway.words.push((") before addressing".into(), None));
        let normalized =
            matches!(self.texture.format.encoding(), Encoding::Unorm | Encoding::Snorm);
        let texels: Vec<Texel> = (0..lanes).map(|lane| self.texel(&taps, lane)).collect();
        for Texel { value, error } in texels.iter().filter(|_| normalized) {
            // 0, 1 and -1 must convert exactly.
            let (whole, zero, limit) = (
                self.graph.call("floor", &[*value]),
                self.graph.real(0.0),
                self.graph.real(CONVERSION_ULP),
            );
            let is_whole = self.graph.call("==", &[*value, whole]);
            leeway.ulp.push(self.graph.select(is_whole, zero, limit));
            leeway.abs.extend(self.texture.format.is_srgb().then(|| error.unwrap_or(zero)));
        }
        (texels.iter().map(|texel| texel.value).collect(), leeway)
    }

    fn largest(&mut self, values: impl IntoIterator<Item = Id>) -> Id {
        let magnitudes: Vec<Id> =
            values.into_iter().map(|value| self.graph.call("fabs", &[value])).collect();
        magnitudes
            .into_iter()
            .reduce(|a, b| self.graph.call("fmax", &[a, b]))
            .unwrap_or_else(|| self.graph.real(0.0))
    }

    fn linear(&mut self, coordinates: &[Id], lanes: usize) -> (Vec<Id>, Leeway) {
        let (mut leeway, mut taps, mut weights) = (Leeway::default(), Vec::new(), Vec::new());
        let mut drift = self.graph.real(0.0);
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let (position, error) = self.unnormalized(axis, coordinate);
            let centred = self.graph.with_real("-", position, 0.5);
            let first = self.graph.integral(centred, Rounding::Down);
            let second = self.graph.with_int("+", first, 1);
            taps.push([first, second].map(|index| self.addressed(axis, index)));
            weights.push(self.graph.call("-", &[centred, first]));
            drift = self.graph.call("+", &[drift, error]);
            leeway.explain(&format!("; on axis {axis}, before addressing, texel "), first);
            leeway.explain(" and, with weight ", weights[axis]);
            leeway.explain(", texel ", second);
        }
        let format = self.texture.format;
        // Filters work at the precision of their format, but no worse than 16 bits for normalized ones.
        let (relative, absolute) = match (format.encoding(), format.scalar()) {
            (Encoding::Float, Scalar::Half) => (power_of_two(-10), 0.0),
            (Encoding::Float, _) => (power_of_two(-21), 0.0),
            (encoding, _) => (
                power_of_two(-21),
                power_of_two(if encoding == Encoding::Snorm { -15 } else { -16 }),
            ),
        };
        let relative = self.graph.with_real("+", drift, relative);
        let corner = |bits: usize| -> Vec<Tap> {
            taps.iter().enumerate().map(|(axis, pair)| pair[bits >> axis & 1]).collect()
        };
        let mut results = Vec::new();
        for lane in 0..lanes {
            let texels: Vec<Texel> =
                (0..1 << taps.len()).map(|bits| self.texel(&corner(bits), lane)).collect();
            let mut values: Vec<Id> = texels.iter().map(|texel| texel.value).collect();
            // An error in one axis's weight moves the result by at most the steepest step along that axis.
            let mut steps = self.graph.real(0.0);
            for axis in 0..taps.len() {
                let pairs = (0..values.len()).filter(|bits| bits >> axis & 1 == 0);
                let differences: Vec<Id> = pairs
                    .map(|bits| self.graph.call("-", &[values[bits | 1 << axis], values[bits]]))
                    .collect();
                let steepest = self.largest(differences);
                steps = self.graph.call("+", &[steps, steepest]);
            }
            let (size, conversion) = (
                self.largest(values.clone()),
                self.largest(texels.iter().filter_map(|texel| texel.error)),
            );
            // A normalized neighbour just past the edge of these texels may be as large as 1.
            let size = if format.encoding() == Encoding::Float {
                self.graph.call("+", &[size, steps])
            } else {
                self.graph.real(2.0)
            };
            let parts = [
                self.graph.with_real("*", steps, power_of_two(-self.sampler.weight_bits)),
                self.graph.call("*", &[size, relative]),
                conversion,
            ];
            let total = parts.into_iter().fold(self.graph.real(absolute), |total, part| {
                self.graph.call("+", &[total, part])
            });
            let is_constant = values
                .iter()
                .all(|&value| value == values[0] && self.graph.as_constant(value).is_some());
            leeway.abs.push(if is_constant { self.graph.real(power_of_two(-21)) } else { total });
            for &weight in &weights {
                let blend = |pair: &[Id]| {
                    let step = self.graph.call("-", &[pair[1], pair[0]]);
                    let part = self.graph.call("*", &[step, weight]);
                    self.graph.call("+", &[pair[0], part])
                };
                values = values.chunks(2).map(blend).collect();
            }
            results.push(values[0]);
        }
        (results, leeway)
    }
}

impl Checker<'_> {
    /// `read_image(image, sampler, coordinates)`, or without the sampler.
    pub(super) fn read_image(&mut self, expr: &Expr, locals: &Locals) -> Option<Value> {
        let (image, described, coordinates) = match &expr.operands[..] {
            [image, coordinates] => (image, None, coordinates),
            [image, sampler, coordinates] => (image, Some(sampler), coordinates),
            _ => {
                return self.fail(
                    &expr.head,
                    "`read_image` takes an image, perhaps a sampler, and coordinates",
                );
            }
        };
        let name = if let Form::Name(name) = &image.form { name.as_str() } else { "" };
        let (Some(Binding::Memory(memory)), Some(&Binding::Texture(texture))) =
            (self.lookup(name), self.lookup(&format!("{name}.texture")))
        else {
            self.value(image, locals)?;
            return self.fail(&image.span, "this is not an image argument with an input");
        };
        let words = match described.map(|sampler| self.value(sampler, locals)) {
            None => "no sampler".into(),
            Some(Some(Value::Text(words))) => words,
            Some(other) => {
                return other.and_then(|_| {
                    self.fail(&expr.operands[1].span, "expected a sampler, or its words in quotes")
                });
            }
        };
        let sampler = described
            .map_or(Ok(Sampler::NONE), |_| Sampler::parse(&words))
            .map_or_else(|why| self.fail(&expr.operands[1].span, why), Some)?;
        let (term, wanted) =
            (self.number(coordinates, locals)?, texture.axes + usize::from(texture.layered));
        let whole = !self.is_real(&term);
        if term.width < wanted || (described.is_none() && !whole) {
            return self.fail(
                &coordinates.span,
                format!(
                    "this image needs {wanted} coordinates, and integers if there is no sampler"
                ),
            );
        }
        if !sampler.is_defined_for(texture.format)
            || (whole && (sampler.linear || sampler.normalized))
        {
            return self.fail(
                &expr.span,
                format!(
                    "the standard does not define this read of {} with `{words}`",
                    texture.format
                ),
            );
        }
        let at_edges = (0..texture.axes).filter(|_| sampler.normalized && !sampler.linear);
        let upper: Vec<bool> = at_edges.map(|_| self.choose(2) == 0).collect();
        let layer = texture.layered.then(|| {
            let nearest = self.graph.integral(term.lane(texture.axes), Rounding::NearestEven);
            self.graph.clamped(nearest, 0, memory.shape[0] as i128 - 1)
        });
        let (places, colour) = (
            (0..texture.axes).map(|axis| term.lane(axis)).collect::<Vec<_>>(),
            texture.format.colour(),
        );
        let mut reader = Reader { graph: self.graph, name, memory, texture, sampler, layer };
        let (lanes, mut leeway) = if sampler.linear {
            reader.linear(&places, colour.lanes())
        } else {
            reader.nearest(&places, &upper, colour.lanes())
        };
        let given = (0..wanted).map(|axis| {
            (if axis == 0 { format!("{words} at (") } else { ", ".into() }, Some(term.lane(axis)))
        });
        leeway.words = given
            .chain([(")".into(), None)])
            .chain(leeway.words)
            .chain(layer.map(|layer| ("; layer ".into(), Some(layer))))
            .collect();
        Some(Value::Term(Term {
            leeway: Some(leeway.into()),
            ..Term::of(lanes, Some(colour.scalar))
        }))
    }
}
