//! Checks casts and the functions of types, which are not functions of numbers alone.

use super::{Checker, Locals, Term, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::graph::{Graph, Id};
use crate::formula::scope::Binding;
use crate::formula::syntax::{Expr, Form};
use crate::reference::standard_ulp;
use crate::value::{Element, Number, Rounding, Scalar, Vector};

/// Usage and meaning. Where one takes a type `t`, a value of that type will do.
pub const INTRINSICS: &[(&str, &str)] = &[
    ("either(a, b, ...)", "Any of these values passes."),
    (
        "convert(t, x)",
        "x as type t: reals round, integers wrap. Also `float(x)`, `convert_int_sat_rte(x)`.",
    ),
    ("as_type(t, x)", "The bits of x, taken as type t. Also `as_uint(x)`."),
    (
        "read_image(image, sampler, coordinates)",
        "What a device may read: see [Images](images.md). The sampler is optional.",
    ),
    (
        "read_image_lod(texture, coordinates, lod)",
        "A fetch from a [texture](cuda.md#textures) at a level of detail.",
    ),
    (
        "read_image_grad(texture, coordinates, dx, dy)",
        "The same, with the level of detail from gradients.",
    ),
    (
        "gather_image(texture, coordinates, channel)",
        "One channel of the four texels around a point.",
    ),
    ("signed(t)", "The signed integer type of the same size."),
    ("unsigned(t)", "The unsigned integer type of the same size."),
    ("wider(t)", "The type of twice the size."),
    ("sizeof(t)", "Size in bytes, of a struct too."),
    ("bits_of(t)", "Bits in one lane."),
    ("width_of(t)", "Number of lanes."),
    ("is_float(t)", "Whether t is half, float or double."),
    ("is_signed(t)", "Whether t has negative values."),
    ("min_of(t)", "The least finite value."),
    ("max_of(t)", "The greatest finite value."),
    ("epsilon_of(t)", "The gap between 1 and the next value."),
    ("min_normal_of(t)", "The least positive normal value."),
    ("smallest_of(t)", "The least positive value that the device does not flush to zero."),
    (
        "standard_ulp(f)",
        "OpenCL's ULP limit for function f (or `divide`) in type T, on this device's profile.",
    ),
];

#[derive(Clone, Copy, Default)]
struct Conversion {
    saturate: bool,
    rounding: Option<Rounding>,
}

/// Splits `convert_int4_sat_rte` and the like.
fn conversion_name(name: &str) -> Option<(&str, Conversion)> {
    let rest = name.strip_prefix("convert_")?;
    let rounding = Rounding::ALL.into_iter().find(|mode| rest.ends_with(mode.suffix()));
    let rest = &rest[..rest.len() - rounding.map_or(0, |mode| mode.suffix().len())];
    let type_name = rest.strip_suffix("_sat");
    Some((type_name.unwrap_or(rest), Conversion { saturate: type_name.is_some(), rounding }))
}

fn convert(graph: &mut Graph, x: Id, to: Scalar, how: Conversion, default: Rounding) -> Id {
    if to.is_float() {
        return graph.rounded(x, to, how.rounding.unwrap_or(default));
    }
    let whole = graph.integral(x, how.rounding.unwrap_or(Rounding::Zero));
    if !how.saturate {
        return graph.with_int("#wrap", whole, to as u8);
    }
    let (least, greatest) = to.integer_range();
    let [least, greatest, zero] = [least, greatest, 0].map(|n| graph.int(n));
    let [below, above] = [[x, least], [greatest, x]].map(|pair| graph.call("<=", &pair));
    let not_below = graph.select(below, least, whole);
    let clamped = graph.select(above, greatest, not_below);
    let is_nan = if graph.is_real(x) { graph.call("isnan", &[x]) } else { zero };
    graph.select(is_nan, zero, clamped)
}

fn reinterpret(graph: &mut Graph, x: Id, from: Scalar, to: Scalar) -> Id {
    if let Some(reread) = graph.reread(x, from, to) {
        return reread;
    }
    let bits = if from.is_float() { graph.bits_of(x, from) } else { x };
    graph.value_of_bits(bits, to)
}

impl Checker<'_> {
    /// `None` if `name` is no intrinsic.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        expr: &Expr,
        locals: &Locals,
    ) -> Option<Option<Value>> {
        let (operands, span) = (&expr.operands[..], &expr.head);
        let (type_name, how) = conversion_name(name).unwrap_or((name, Conversion::default()));
        if let Some(to) = self.named_type(type_name) {
            return Some(
                self.numbers(operands, locals)
                    .and_then(|parts| self.construct(to, how, &parts, span)),
            );
        }
        if let (Some(to), [x]) =
            (name.strip_prefix("as_").and_then(|name| self.named_type(name)), operands)
        {
            return Some(self.number(x, locals).and_then(|x| self.as_type(to.scalar, x, span)));
        }
        let (usage, _) =
            INTRINSICS.iter().find(|(usage, _)| usage.split('(').next() == Some(name))?;
        Some(match (name, operands) {
            ("standard_ulp", [function]) => self.standard_ulp(function),
            ("convert" | "as_type", [to, x]) => {
                match (self.type_of(to, locals), self.number(x, locals)) {
                    (Some(to), Some(x)) if name == "as_type" => self.as_type(to.scalar, x, span),
                    (Some(to), Some(x)) => {
                        self.cast(to.scalar, Conversion::default(), x, span).map(Value::Term)
                    }
                    _ => None,
                }
            }
            ("width_of" | "sizeof", [operand]) => self.measure(name, operand, locals),
            (_, [operand]) if !usage.contains(',') => {
                self.type_of(operand, locals).and_then(|vector| self.property(name, vector, span))
            }
            _ => self.report(
                Problem::new(span, "wrong number of arguments").help(format!("it is `{usage}`")),
            ),
        })
    }

    fn named_type(&self, name: &str) -> Option<Vector> {
        match self.lookup(name) {
            Some(Binding::Type(vector)) => Some(*vector),
            _ => Vector::parse(name),
        }
    }

    fn type_of(&mut self, expr: &Expr, locals: &Locals) -> Option<Vector> {
        let vector = match self.value(expr, locals)? {
            Value::Type(Element::Vector(vector)) => Some(vector),
            Value::Text(name) => self.named_type(&name),
            Value::Place(place) if let Element::Vector(vector) = place.element => Some(vector),
            Value::Term(term) => {
                term.storage.map(|scalar| Vector::new(scalar, term.width.min(16) as u8))
            }
            _ => None,
        };
        let problem = Problem::new(&expr.span, "this has no device type");
        vector.or_else(|| self.report(problem.help("give it one with a cast such as `int(...)`")))
    }

    fn measure(&mut self, name: &str, operand: &Expr, locals: &Locals) -> Option<Value> {
        let measured = match (name, self.value(operand, locals)?) {
            ("sizeof", Value::Type(element)) => element.size(),
            ("sizeof", Value::Place(place)) => {
                place.element.size() * place.shape.iter().product::<usize>()
            }
            ("sizeof", _) => self.type_of(operand, locals)?.size(),
            (_, Value::Term(term)) => term.width,
            _ => self.type_of(operand, locals)?.lanes(),
        };
        Some(self.constant(Number::int(measured as u64), None))
    }

    fn property(&mut self, name: &str, vector: Vector, span: &Span) -> Option<Value> {
        let scalar = vector.scalar;
        let related = |scalar| Value::Type(Element::Vector(Vector { scalar, ..vector }));
        let number = match (name, scalar.format()) {
            ("signed" | "unsigned", _) => {
                return Some(related(scalar.same_size_integer(name != "signed")));
            }
            ("wider", _) => {
                return scalar
                    .wider()
                    .map(related)
                    .or_else(|| self.fail(span, format!("no type is wider than {scalar}")));
            }
            ("bits_of", _) => Number::int(scalar.bits()),
            ("is_float", _) => scalar.is_float().into(),
            ("is_signed", _) => (!scalar.is_unsigned()).into(),
            ("min_of", None) => Number::int(scalar.integer_range().0),
            ("max_of", None) => Number::int(scalar.integer_range().1),
            ("min_of", Some(format)) => Number::real(-format.max()),
            ("max_of", Some(format)) => Number::real(format.max()),
            ("epsilon_of", Some(format)) => Number::real(format.epsilon()),
            ("min_normal_of", Some(format)) => Number::real(format.min_normal()),
            (_, Some(_)) => Number::real(self.arithmetic.smallest(scalar)?),
            (_, None) => {
                return self.fail(span, format!("`{name}` needs a floating type, not {scalar}"));
            }
        };
        Some(self.constant(number, None))
    }

    fn standard_ulp(&mut self, function: &Expr) -> Option<Value> {
        let (Form::Name(name), Some(vector)) = (&function.form, self.named_type("T")) else {
            return self.fail(
                &function.span,
                "`standard_ulp` takes a function's name, in a test with `types`",
            );
        };
        match standard_ulp(name, vector.scalar, self.arithmetic.embedded) {
            Some(limit) => Some(self.constant(Number::real(limit), None)),
            None => self
                .fail(&function.span, format!("OpenCL has no ULP limit for `{name}` in {vector}")),
        }
    }

    fn cast(&mut self, to: Scalar, how: Conversion, x: Term, span: &Span) -> Option<Term> {
        let default = self.arithmetic.rules(to).rounding;
        let converted = self.zip(&[x], span, |graph, x| convert(graph, x[0], to, how, default))?;
        Some(Term { storage: Some(to), ..converted })
    }

    /// `float(x)` converts each lane; `float4(x)` also widens a scalar; `float4(a, b)` joins.
    fn construct(
        &mut self,
        to: Vector,
        how: Conversion,
        parts: &[Term],
        span: &Span,
    ) -> Option<Value> {
        let mut x = match parts {
            [only] => only.clone(),
            _ => self.join(parts, span).and_then(|joined| self.read(joined, span))?,
        };
        if x.width == 1 {
            x.width = to.lanes();
        }
        if (to.width > 1 || parts.len() > 1) && x.width != to.lanes() {
            return self.fail(span, format!("{to} cannot be made from {} lanes", x.width));
        }
        self.cast(to.scalar, how, x, span).map(Value::Term)
    }

    fn as_type(&mut self, to: Scalar, x: Term, span: &Span) -> Option<Value> {
        let from = match x.storage {
            _ if !self.is_real(&x) => {
                x.storage.filter(|s| s.size() == to.size()).unwrap_or(to.same_size_integer(false))
            }
            Some(from) if from.size() == to.size() => from,
            _ => return self.fail(span, format!("this needs a value of a type as large as {to}")),
        };
        let bits = self.zip(&[x], span, |graph, x| reinterpret(graph, x[0], from, to))?;
        Some(Value::Term(Term { storage: Some(to), ..bits }))
    }
}
