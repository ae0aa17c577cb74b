//! The math functions that are exact or algebraic, and the relational tests.

use super::formulas;
use crate::reference::exact::series;
use crate::reference::function::{Call, Function, Shape};
use crate::reference::operators::{balls, integral_block};
use crate::value::{Ball, Block, Format, Integer, Number, Rounding, Wide, any_lane};

/// A fast form that is exact on exact operands and leaves other lanes in doubt.
fn exact_lanes(call: &Call, out: &mut Block, value: impl Fn(f64, f64) -> f64) -> bool {
    let (a, b) = call.pair();
    for lane in 0..call.count {
        out.mid[lane] = value(a.mid[lane], b.mid[lane]);
    }
    out.mark_exact();
    doubt_inexact(a, b, out);
    true
}

fn doubt_inexact(a: &Block, b: &Block, out: &mut Block) {
    if !(a.exact && b.exact) {
        out.add_doubts(
            #[inline(always)]
            |lane| !(a.ball(lane).is_exact() & b.ball(lane).is_exact()),
        );
    }
}

/// A test of one real: its exact form, then its value and its certainty for a ball.
macro_rules! predicate {
    ($signature:expr, $doc:expr, $exact:expr, |$x:ident| $holds:expr, $certain:expr) => {
        Function::primitive($signature, $doc, |x| Ok($exact(x[0].to_wide()).into())).fast(
            |call, out| {
                let operand = call.args[0];
                out.any_doubt = any_lane!(lane => {
                    let $x = operand.ball(lane);
                    out.int[lane] = i64::from($holds);
                    out.doubt[lane] = !$certain;
                    out.doubt[lane]
                });
                true
            },
        )
    };
}

/// A rounding to a whole number: its exact form, then the same for an `f64`.
macro_rules! integral {
    ($signature:expr, $doc:expr, $exact:expr, $fast:expr) => {
        Function::real($signature, $doc, |x, _| $exact(x)).shaped(Shape::Monotonic).fast(
            |call, out| {
                integral_block(call.args[0], out, $fast);
                true
            },
        )
    };
}

fn round_half_away(x: Wide) -> Wide {
    let toward_zero = x.to_integral(Rounding::Zero);
    let step = Wide::ONE.with_sign(x.is_negative());
    if Wide::HALF.at_most((x - toward_zero).abs()) { toward_zero + step } else { toward_zero }
}

fn logb(x: Wide) -> Wide {
    match x {
        _ if !x.is_finite() => x.abs(),
        _ if x.is_zero() => -Wide::INFINITY,
        _ => f64::from(x.exponent()).into(),
    }
}

fn ldexp_block(call: &Call, out: &mut Block) -> bool {
    let (x, power) = call.pair();
    for lane in 0..call.count {
        let value = x.mid[lane];
        let scaled = libm::scalbn(value, power.int[lane].clamp(-9999, 9999) as i32);
        // Scaling is exact unless it overflows, which a ball says by a finite radius, or underflows.
        let radius = match scaled {
            _ if value == 0.0 || !value.is_finite() || scaled.is_normal() => 0.0,
            _ if scaled.is_infinite() => 1.0,
            _ => Format::DOUBLE.min_subnormal(),
        };
        out.set_ball(lane, Ball::around(scaled, radius));
    }
    out.exact = false;
    doubt_inexact(x, x, out);
    true
}

fn algebraic() -> Vec<Function> {
    vec![
        Function::real("real fabs(real x)", "Absolute value.", |x, _| x.abs())
            .shaped(Shape::Lipschitz(1.0))
            .fast(balls!(|x, _| x.abs())),
        Function::real("real fmin(real x, real y)", "y if y < x or x is NaN, else x.", |x, y| {
            if y.less(x) || x.is_nan() { y } else { x }
        })
        .shaped(Shape::Lipschitz(1.0))
        .fast(balls!(|x, y| x.min(y))),
        Function::real("real fmax(real x, real y)", "y if x < y or x is NaN, else x.", |x, y| {
            if x.less(y) || x.is_nan() { y } else { x }
        })
        .shaped(Shape::Lipschitz(1.0))
        .fast(balls!(|x, y| x.max(y))),
        Function::real("real sqrt(real x)", "Square root.", |x, _| x.sqrt())
            .shaped(Shape::Monotonic)
            .long(|math, x, _| math.sqrt(x))
            .fast(balls!(|x, _| x.sqrt())),
        Function::real("real rsqrt(real x)", "1 / sqrt(x).", |x, _| Wide::ONE / x.sqrt())
            .shaped(Shape::Monotonic)
            .long(|math, x, _| math.rsqrt(x))
            .fast(balls!(|x, _| Ball::exact(1.0).over(x.sqrt()))),
    ]
}

fn roundings() -> Vec<Function> {
    use Rounding::{Down, NearestEven, Up, Zero};
    vec![
        integral!("real floor(real x)", "Rounds down.", |x: Wide| x.to_integral(Down), f64::floor),
        integral!("real ceil(real x)", "Rounds up.", |x: Wide| x.to_integral(Up), f64::ceil),
        integral!(
            "real trunc(real x)",
            "Rounds toward zero.",
            |x: Wide| x.to_integral(Zero),
            f64::trunc
        ),
        integral!(
            "real rint(real x)",
            "Rounds to nearest, ties to even.",
            |x: Wide| x.to_integral(NearestEven),
            f64::round_ties_even
        ),
        integral!(
            "real round(real x)",
            "Rounds to nearest, ties away.",
            round_half_away,
            f64::round
        ),
    ]
}

fn exponents_and_remainders() -> Vec<Function> {
    vec![
        Function::real("real logb(real x)", "The exponent of x.", |x, _| logb(x)).fast(
            |call, out| {
                exact_lanes(call, out, |x, _| match x {
                    0.0 => f64::NEG_INFINITY,
                    _ if x.is_finite() => f64::from(libm::ilogb(x)),
                    _ => x.abs(),
                })
            },
        ),
        Function::primitive("real ldexp(real x, int k)", "x times 2 to the k.", |x| {
            let power = x[1].to_integer().clamp(Integer::from(i32::MIN), Integer::from(i32::MAX));
            Ok(Number::Real(x[0].to_wide().scale(power.as_i64())))
        })
        .shaped(Shape::Monotonic)
        .fast(ldexp_block),
        Function::real("real fmod(real x, real y)", "x - y trunc(x / y).", series::fmod)
            .fast(|call, out| exact_lanes(call, out, |x, y| x % y)),
        Function::real("real remainder(real x, real y)", "x - y rint(x / y).", series::remainder)
            .fast(|call, out| exact_lanes(call, out, remainder)),
    ]
}

fn predicates() -> Vec<Function> {
    vec![
        predicate!(
            "bool isnan(real x)",
            "Whether x is NaN.",
            Wide::is_nan,
            |x| x.mid.is_nan(),
            x.radius.is_finite()
        ),
        predicate!(
            "bool isinf(real x)",
            "Whether x is infinite.",
            Wide::is_infinite,
            |x| x.mid.is_infinite(),
            x.is_sound()
        ),
        predicate!(
            "bool isfinite(real x)",
            "Whether x is finite.",
            Wide::is_finite,
            |x| x.mid.is_finite(),
            x.is_sound()
        ),
        predicate!(
            "bool signbit(real x)",
            "Whether the sign bit of x is set.",
            Wide::is_negative,
            |x| x.mid.is_sign_negative(),
            x.has_sign() & !x.mid.is_nan()
        ),
    ]
}

/// By way of `%`, which is much faster than the bit-at-a-time loop of `libm::remainder`.
fn remainder(x: f64, y: f64) -> f64 {
    let doubled = 2.0 * y;
    libm::remainder(if doubled.is_finite() { x % doubled } else { x }, y)
}

#[rustfmt::skip]
const FORMULAS: &[(&str, &str, &str)] = &[
    ("real fma(real a, real b, real c)", "a b + c, rounded once when stored.", "a * b + c"),
    ("real mad(real a, real b, real c)", "a b + c, with or without rounding or flushing the product.",
        "either(a * b, convert(a, a * b),
        smallest_of(a) == min_normal_of(a) && fabs(a * b) < min_normal_of(a) ? 0.0 : a * b) + c"),
    ("real copysign(real x, real y)", "x with the sign of y.", "signbit(y) ? -fabs(x) : fabs(x)"),
    ("real fdim(real x, real y)", "x - y if x > y, else +0.", "x <= y ? 0.0 : x - y"),
    ("real maxmag(real x, real y)", "The one of greater magnitude, else fmax.",
        "fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y)"),
    ("real minmag(real x, real y)", "The one of lesser magnitude, else fmin.",
        "fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y)"),
    ("real fract(real x)", "x - floor(x), below 1 in the type of x. The second result is floor(x).",
        "isnan(x) ? x : isinf(x) || x == 0 ? copysign(0.0, x) : fmin(x - floor(x), 1 - epsilon_of(x) / 2)"),
    ("real modf(real x)", "The fraction of x. The second result is trunc(x).",
        "copysign(isinf(x) ? 0.0 : x - trunc(x), x)"),
    ("real frexp(real x)", "The significand of x, from 1/2 to 1.", "ldexp(x, -frexp_exponent(x))"),
    ("int frexp_exponent(real x)", "The second result of frexp.",
        "isfinite(x) && x != 0 ? int(logb(x)) + 1 : 0"),
    ("int ilogb(real x)", "The exponent of x; for 0 and NaN, either value that C allows.",
        "isinf(x) ? max_of(int) : x == 0 || isnan(x)
            ? either(min_of(int), x == 0 ? -max_of(int) : max_of(int)) : int(logb(x))"),
    ("real remquo(real x, real y)", "The same as remainder.", "remainder(x, y)"),
    ("int remquo_quotient(real x, real y)", "The second result of remquo: seven bits, with a sign.",
        "isnan(remainder(x, y)) || isinf(y) ? 0 : (signbit(x) == signbit(y) ? 1 : -1)
            * (int(rint((fmod(fabs(x), 128 * fabs(y)) - remainder(fabs(x), y)) / fabs(y))) & 127)"),
    ("real nan(int code)", "A NaN.", "nan"),
    ("real nextafter(real x, real y)", "The next number of the type of x, toward y.",
        "isnan(x) || isnan(y) ? nan : x == y ? y
            : x == 0 ? copysign(either(min_normal_of(x) * epsilon_of(x), smallest_of(x)), y)
            : as_type(x, as_type(signed(x), x) + ((x < y) == (x > 0) ? 1 : -1))"),
    ("bool isnormal(real x)", "Whether x is finite and neither zero nor subnormal.",
        "isfinite(x) && fabs(x) >= min_normal_of(x)"),
    ("bool isequal(real x, real y)", "x == y.", "x == y"),
    ("bool isnotequal(real x, real y)", "x != y.", "x != y"),
    ("bool isgreater(real x, real y)", "x > y.", "x > y"),
    ("bool isgreaterequal(real x, real y)", "x >= y.", "x >= y"),
    ("bool isless(real x, real y)", "x < y.", "x < y"),
    ("bool islessequal(real x, real y)", "x <= y.", "x <= y"),
    ("bool islessgreater(real x, real y)", "x < y or x > y.", "x < y || x > y"),
    ("bool isordered(real x, real y)", "Whether neither is NaN.", "x == x && y == y"),
    ("bool isunordered(real x, real y)", "Whether either is NaN.", "x != x || y != y"),
];

pub(crate) fn all() -> Vec<Function> {
    let primitives = [algebraic(), roundings(), exponents_and_remainders(), predicates()];
    primitives.into_iter().flatten().chain(formulas(FORMULAS)).collect()
}
