//! Checks the functions that take or give types, which the registry cannot hold.

use super::cast::CastRules;
use super::random::Distribution;
use super::{Checker, Local, Value};
use crate::diagnostic::{Problem, Span};
use crate::formula::scope::Binding;
use crate::formula::syntax::Expr;
use crate::reference::standard_ulp;
use crate::value::{Element, Number, Vector};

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
    ("random(low, high)", "In a `value`: a [random number](inputs.md), whole if both ends are."),
    ("normal(mean, deviation)", "In a `value`: a random real from a normal distribution."),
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

/// The functions of [`INTRINSICS`], but for the reads of images.
#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    Either,
    Convert,
    AsType,
    SizeOf,
    WidthOf,
    StandardUlp,
    Draw(Distribution),
    Property(TypeProperty),
}

/// A function of a type alone.
#[derive(Clone, Copy)]
pub(super) enum TypeProperty {
    Signed,
    Unsigned,
    Wider,
    Bits,
    IsFloat,
    IsSigned,
    Least,
    Greatest,
    Epsilon,
    MinNormal,
    Smallest,
}

impl Intrinsic {
    pub fn named(name: &str) -> Option<Intrinsic> {
        Some(match name {
            "either" => Intrinsic::Either,
            "convert" => Intrinsic::Convert,
            "as_type" => Intrinsic::AsType,
            "sizeof" => Intrinsic::SizeOf,
            "width_of" => Intrinsic::WidthOf,
            "standard_ulp" => Intrinsic::StandardUlp,
            "random" => Intrinsic::Draw(Distribution::Uniform),
            "normal" => Intrinsic::Draw(Distribution::Normal),
            "signed" => Intrinsic::Property(TypeProperty::Signed),
            "unsigned" => Intrinsic::Property(TypeProperty::Unsigned),
            "wider" => Intrinsic::Property(TypeProperty::Wider),
            "bits_of" => Intrinsic::Property(TypeProperty::Bits),
            "is_float" => Intrinsic::Property(TypeProperty::IsFloat),
            "is_signed" => Intrinsic::Property(TypeProperty::IsSigned),
            "min_of" => Intrinsic::Property(TypeProperty::Least),
            "max_of" => Intrinsic::Property(TypeProperty::Greatest),
            "epsilon_of" => Intrinsic::Property(TypeProperty::Epsilon),
            "min_normal_of" => Intrinsic::Property(TypeProperty::MinNormal),
            "smallest_of" => Intrinsic::Property(TypeProperty::Smallest),
            _ => return None,
        })
    }
}

/// The names of [`INTRINSICS`], in order.
pub(super) fn intrinsic_names() -> impl Iterator<Item = &'static str> {
    INTRINSICS.iter().filter_map(|(usage, _)| usage.split('(').next())
}

impl Checker<'_> {
    /// A call of `intrinsic`, which was written as `name`.
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        name: &str,
        expr: &Expr,
        locals: &[Local],
    ) -> Option<Value> {
        let span = &expr.head;
        match (intrinsic, &expr.operands[..]) {
            (Intrinsic::Convert, [to, x]) => {
                let to = self.type_of(to, locals);
                let x = self.number(x, locals);
                self.cast(to?.scalar, CastRules::default(), x?, span)
            }
            (Intrinsic::AsType, [to, x]) => {
                let to = self.type_of(to, locals);
                let x = self.number(x, locals);
                self.reinterpret(to?.scalar, x?, span)
            }
            (Intrinsic::SizeOf, [operand]) => {
                let size = match self.value(operand, locals)? {
                    Value::Type(element) => element.size(),
                    Value::Place(place) => place.size(),
                    Value::Term(_) | Value::Text(_) => self.type_of(operand, locals)?.size(),
                };
                Some(self.constant(Number::int(size as u64), None))
            }
            (Intrinsic::WidthOf, [operand]) => {
                let width = match self.value(operand, locals)? {
                    Value::Term(term) => term.width,
                    _ => self.type_of(operand, locals)?.lanes(),
                };
                Some(self.constant(Number::int(width as u64), None))
            }
            (Intrinsic::Draw(distribution), [_, _]) => self.draw(distribution, expr, locals),
            (Intrinsic::StandardUlp, [function]) => self.standard_ulp(function),
            (Intrinsic::Property(property), [operand]) => {
                let vector = self.type_of(operand, locals)?;
                self.property(property, name, vector, span)
            }
            _ => {
                let position = intrinsic_names().position(|known| known == name);
                let (usage, _) = INTRINSICS[position.expect("every intrinsic is in the table")];
                let problem = Problem::new(span, "wrong number of arguments");
                self.report(problem.help(format!("it is `{usage}`")))
            }
        }
    }

    /// The type that `name` is, in the scope or in the language.
    pub(super) fn named_type(&self, name: &str) -> Option<Vector> {
        match self.lookup(name) {
            Some(Binding::Type(vector)) => Some(*vector),
            _ => Vector::parse(name),
        }
    }

    /// The type that `expr` names or has.
    fn type_of(&mut self, expr: &Expr, locals: &[Local]) -> Option<Vector> {
        let vector = match self.value(expr, locals)? {
            Value::Type(Element::Vector(vector)) => Some(vector),
            Value::Text(name) => self.named_type(&name),
            Value::Place(place) if let Element::Vector(vector) = place.element => Some(vector),
            Value::Term(term) => {
                term.storage.map(|scalar| Vector::new(scalar, term.width.min(16) as u8))
            }
            Value::Type(_) | Value::Place(_) => None,
        };
        let problem = Problem::new(&expr.span, "this has no device type");
        vector.or_else(|| self.report(problem.help("give it one with a cast such as `int(...)`")))
    }

    fn property(
        &mut self,
        property: TypeProperty,
        name: &str,
        vector: Vector,
        span: &Span,
    ) -> Option<Value> {
        use TypeProperty::*;
        let scalar = vector.scalar;
        let related = |scalar| Some(Value::Type(Element::Vector(Vector { scalar, ..vector })));
        let number = match (property, scalar.format()) {
            (Signed, _) => return related(scalar.same_size_integer(false)),
            (Unsigned, _) => return related(scalar.same_size_integer(true)),
            (Wider, _) => {
                return match scalar.wider() {
                    Some(wider) => related(wider),
                    None => self.fail(span, format!("no type is wider than {scalar}")),
                };
            }
            (Bits, _) => Number::int(scalar.bits()),
            (IsFloat, _) => scalar.is_float().into(),
            (IsSigned, _) => (!scalar.is_unsigned()).into(),
            (Least, None) => Number::int(scalar.integer_range().0),
            (Greatest, None) => Number::int(scalar.integer_range().1),
            (Least, Some(format)) => Number::real(-format.max()),
            (Greatest, Some(format)) => Number::real(format.max()),
            (Epsilon, Some(format)) => Number::real(format.epsilon()),
            (MinNormal, Some(format)) => Number::real(format.min_normal()),
            (Smallest, Some(_)) => Number::real(self.arithmetic.smallest(scalar)?),
            (Epsilon | MinNormal | Smallest, None) => {
                return self.fail(span, format!("`{name}` needs a floating type, not {scalar}"));
            }
        };
        Some(self.constant(number, None))
    }

    fn standard_ulp(&mut self, function: &Expr) -> Option<Value> {
        let span = &function.span;
        let (Some(name), Some(vector)) = (function.as_name(), self.named_type("T")) else {
            let message = "`standard_ulp` takes a function's name, in a test with `types`";
            return self.fail(span, message);
        };
        match standard_ulp(name, vector.scalar, self.arithmetic.embedded) {
            Some(limit) => Some(self.constant(Number::real(limit), None)),
            None => self.fail(span, format!("OpenCL has no ULP limit for `{name}` in {vector}")),
        }
    }
}
