//! Tells the primitives apart, for the passes over a graph that treat some in a way of their own.

/// What a primitive does. One operation may have a primitive for integers and another for reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    /// The quotient of two integers is truncated.
    Divide,
    /// Of a real. An integer is subtracted from zero instead.
    Negate,
    /// Of a real.
    Abs,
    /// Of reals this is `fmin`, which passes over NaN.
    Min,
    /// Of reals this is `fmax`, which passes over NaN.
    Max,
    Compare(Relation),
    Integer(IntegerOp),
    Convert(Conversion),
    Math(MathOp),
}

/// `>` and `>=` are these with their operands swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    NotEqual,
}

/// The operators that only integers have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
}

/// The steps that casts are made of. A type or a rounding mode is a further, constant operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// An integer as a real.
    ToReal,
    /// A real, rounded to a floating type in some mode.
    Round,
    /// A real, rounded to an integer in some mode.
    ToInteger,
    /// An integer, wrapped into the range of an integer type.
    Wrap,
    /// The real that some bits are in a floating type.
    FromBits,
    /// The bits that a real has in a floating type.
    ToBits,
}

/// Declares [`MathOp`] together with the name that each variant has in the registry.
macro_rules! math_ops {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The library's functions of reals.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum MathOp {
            $($(#[$doc])* $variant,)*
            /// Any other primitive, such as `prime_below`. No code builds it or looks for it.
            Other,
        }

        const MATH_NAMES: &[(&str, Op)] = &[$(($name, Op::Math(MathOp::$variant))),*];
    };
}

math_ops! {
    Sqrt = "sqrt", Rsqrt = "rsqrt", Floor = "floor", Ceil = "ceil", Trunc = "trunc", Rint = "rint",
    Round = "round", Logb = "logb", Ldexp = "ldexp", Fmod = "fmod", Remainder = "remainder",
    IsNan = "isnan", IsInf = "isinf", IsFinite = "isfinite", Signbit = "signbit", Sin = "sin",
    Cos = "cos", Tan = "tan", Sinpi = "sinpi", Cospi = "cospi", Tanpi = "tanpi", Asin = "asin",
    Acos = "acos", Atan = "atan", Atan2 = "atan2", Asinpi = "asinpi", Acospi = "acospi",
    Atanpi = "atanpi", Atan2pi = "atan2pi", Sinh = "sinh", Cosh = "cosh", Tanh = "tanh",
    Asinh = "asinh", Acosh = "acosh", Atanh = "atanh", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
    Expm1 = "expm1", Log = "log", Log2 = "log2", Log10 = "log10", Log1p = "log1p", Pow = "pow",
    Root = "root", Cbrt = "cbrt", Hypot = "hypot", Erf = "erf", Erfc = "erfc", Erfcx = "erfcx",
    Erfinv = "erfinv", Erfcinv = "erfcinv", J0 = "j0", J1 = "j1", Y0 = "y0", Y1 = "y1",
    CylBesselI0 = "cyl_bessel_i0", CylBesselI1 = "cyl_bessel_i1", Tgamma = "tgamma",
    Lgamma = "lgamma",
    /// The ULP of a real in a floating type.
    Spacing = "#spacing",
    /// What a real loses when it is rounded to a multiple of a power of two.
    Residue = "#residue",
    /// A hash of a key and a position, from which the next three make a draw.
    RandomBits = "#random_bits", Whole = "#whole", Uniform = "#uniform", Normal = "#normal",
}

/// The name in the signature of each operation's primitives, that for integers first. No formula
/// can call one that starts with `#`, since the lexer refuses that character.
const NAMES: &[(&str, Op)] = &[
    ("+", Op::Add),
    ("-", Op::Subtract),
    ("*", Op::Multiply),
    ("/", Op::Divide),
    ("#negate", Op::Negate),
    ("fabs", Op::Abs),
    ("min", Op::Min),
    ("fmin", Op::Min),
    ("max", Op::Max),
    ("fmax", Op::Max),
    ("<", Op::Compare(Relation::Less)),
    ("<=", Op::Compare(Relation::AtMost)),
    ("==", Op::Compare(Relation::Equal)),
    ("!=", Op::Compare(Relation::NotEqual)),
    ("%", Op::Integer(IntegerOp::Remainder)),
    ("<<", Op::Integer(IntegerOp::ShiftLeft)),
    (">>", Op::Integer(IntegerOp::ShiftRight)),
    ("&", Op::Integer(IntegerOp::And)),
    ("|", Op::Integer(IntegerOp::Or)),
    ("^", Op::Integer(IntegerOp::Xor)),
    ("#real", Op::Convert(Conversion::ToReal)),
    ("#round", Op::Convert(Conversion::Round)),
    ("#integer", Op::Convert(Conversion::ToInteger)),
    ("#wrap", Op::Convert(Conversion::Wrap)),
    ("#from_bits", Op::Convert(Conversion::FromBits)),
    ("#to_bits", Op::Convert(Conversion::ToBits)),
];

/// How the exact path encloses the result of a primitive on reals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Add,
    Subtract,
    Multiply,
    Divide,
    Negate,
    /// `fabs`.
    Magnitude,
    /// `fmin`.
    Least,
    /// `fmax`.
    Greatest,
    Compare,
    /// An integer as a real.
    ToReal,
    /// `ldexp`.
    Scale,
    /// Whether a real is finite, infinite or NaN.
    Classify,
    /// A function such as `floor`, which is constant between steps at short numbers.
    Step,
    Other,
}

impl Op {
    /// The operation of the primitive that is being declared under `name`.
    pub(super) fn declared_as(name: &str) -> Op {
        let entry = NAMES.iter().chain(MATH_NAMES).find(|(known, _)| *known == name);
        entry.map_or(Op::Math(MathOp::Other), |(_, op)| *op)
    }

    /// The names that the registry has this operation under.
    pub fn names(self) -> impl DoubleEndedIterator<Item = &'static str> {
        NAMES.iter().chain(MATH_NAMES).filter(move |(_, op)| *op == self).map(|(name, _)| *name)
    }

    /// The role of a primitive with this operation, given whether its result is a real.
    pub(super) fn role(self, gives_real: bool) -> Role {
        use MathOp::*;
        match self {
            Op::Add => Role::Add,
            Op::Subtract => Role::Subtract,
            Op::Multiply => Role::Multiply,
            Op::Divide => Role::Divide,
            Op::Negate => Role::Negate,
            Op::Abs => Role::Magnitude,
            Op::Min if gives_real => Role::Least,
            Op::Max if gives_real => Role::Greatest,
            Op::Compare(_) => Role::Compare,
            Op::Convert(Conversion::ToReal) => Role::ToReal,
            Op::Math(Ldexp) => Role::Scale,
            Op::Math(IsNan | IsInf | IsFinite) => Role::Classify,
            Op::Convert(Conversion::Round | Conversion::ToInteger | Conversion::ToBits)
            | Op::Math(Floor | Ceil | Trunc | Rint | Round | Logb | Signbit | Spacing) => {
                Role::Step
            }
            Op::Min
            | Op::Max
            | Op::Integer(_)
            | Op::Convert(Conversion::Wrap | Conversion::FromBits)
            | Op::Math(_) => Role::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_has_its_primitives() {
        for &(_, op) in NAMES.iter().chain(MATH_NAMES) {
            assert_eq!([op.function(false).op(), op.function(true).op()], [op; 2]);
        }
    }

    #[test]
    fn the_operands_choose_between_the_primitives_of_one_operation() {
        assert_eq!(Op::Max.function(false).signature, "int max(int x, int y)");
        assert_eq!(Op::Max.function(true).signature, "real fmax(real x, real y)");
        assert_eq!(Op::Max.function(false).role(), Role::Other);
        assert_eq!(Op::Max.function(true).role(), Role::Greatest);
        assert_eq!(Op::Abs.function(false).signature, "real fabs(real x)");
    }
}
