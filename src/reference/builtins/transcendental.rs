//! The transcendental functions, each with its forms: exact, a library's `f64`, and vectorized ones.

use super::math::formulas;
use crate::reference::exact::reduction::TURNS_BY_EXPONENT;
use crate::reference::exact::{bessel, gamma, series};
use crate::reference::fast::approximation::{Approximation, Lanes};
use crate::reference::fast::bits36::{self, Angle};
use crate::reference::fast::double_double;
use crate::reference::function::{Body, Function, Shape};
use crate::value::{LANES, Wide};
use crate::{any_lane, each_lane};
use std::f64::consts::{FRAC_2_SQRT_PI, LOG2_E, LOG10_E, PI};

/// pxfm rounds these to nearest; the rest of the bound is a margin. Below 0.75, a power of two
/// that the library gives is still within 1.5 of the smaller ulps beneath it.
const LIBRARY_ULP: f64 = 0.7;

macro_rules! quick_form {
    ($x:ident, $y:ident) => { None };
    ($x:ident, $y:ident, $quick:expr) => {
        Some(|xs, ys, out| each_lane!(lane => {
            let ($x, $y) = (xs[lane], ys[lane]);
            out[lane] = $quick;
        }))
    };
}

macro_rules! fine_form {
    () => { None };
    ($fine:path) => { Some(|xs, out| each_lane!(lane => out.set_ball(lane, $fine(xs[lane])))) };
}

macro_rules! declare {
    ($signature:expr, $doc:expr, $shape:expr, |$x:ident, $y:ident| $exact:expr, $library:expr $(, $quick:expr)? $(; $fine:path)?) => {
        declare!(@ LIBRARY_ULP, $signature, $doc, $shape, |$x, $y| $exact, $library $(, $quick)? $(; $fine)?)
    };
    (@ $ulp:expr, $signature:expr, $doc:expr, $shape:expr, |$x:ident, $y:ident| $exact:expr, $library:expr $(, $quick:expr)? $(; $fine:path)?) => {{
        let approximation = Approximation {
            library: |$x, $y| $library,
            library_ulp: $ulp,
            quick: quick_form!($x, $y $(, $quick)?),
            fine: fine_form!($($fine)?),
            shape: $shape,
        };
        Function::real($signature, $doc, |$x, $y| $exact)
            .shaped($shape)
            .fast(move |call, out| approximation.evaluate(call, out))
    }};
}

/// Looks the lanes up ahead of the arithmetic, which a table inside the loop would keep scalar.
fn turns_for(xs: &Lanes) -> [Lanes; 3] {
    let biased = |x: f64| (x.to_bits() >> 52 & 0x7ff) as usize;
    let table = &**TURNS_BY_EXPONENT;
    if !any_lane!(lane => biased(xs[lane]) != biased(xs[0])) {
        return table.each_ref().map(|column| [column[biased(xs[0])]; LANES]);
    }
    table.each_ref().map(|column| std::array::from_fn(|lane| column[biased(xs[lane])]))
}

/// sin, cos and tan: their vectorized form needs a table, fetched once for the block.
macro_rules! circular {
    ($signature:expr, $doc:expr, $shape:expr, $exact:expr, $library:path, $method:ident) => {{
        let quick = |xs: &Lanes, _: &Lanes, out: &mut Lanes| {
            let [first, second, third] = &turns_for(xs);
            each_lane!(lane => {
                out[lane] = Angle::from_radians(xs[lane], [first[lane], second[lane], third[lane]]).$method();
            });
        };
        let approximation = Approximation {
            library: |x, _| $library(x),
            library_ulp: LIBRARY_ULP,
            quick: Some(quick),
            fine: None,
            shape: $shape,
        };
        Function::real($signature, $doc, |x, _| $exact(x))
            .shaped($shape)
            .fast(move |call, out| approximation.evaluate(call, out))
    }};
}

/// pxfm's gives NaN near both ends of the range, where one term of a series is enough.
fn library_erfcx(x: f64) -> f64 {
    let grown = 2.0 * pxfm::f_exp(x * x);
    match x {
        1e10.. => FRAC_2_SQRT_PI / 2.0 / x,
        ..-20.0 if grown.is_finite() => grown.mul_add(x.mul_add(x, -(x * x)), grown),
        ..-20.0 => grown,
        _ => pxfm::f_erfcx(x),
    }
}

/// pow with the exponent's rounding error put back.
fn library_root(x: f64, n: f64) -> f64 {
    let exponent = 1.0 / n;
    let power = pxfm::f_pow(x.abs(), exponent);
    let lost = (-exponent).mul_add(n, 1.0) / n;
    if power.is_normal() { power.mul_add(lost * x.abs().ln(), power) } else { power }
}

#[rustfmt::skip]
fn primitives() -> Vec<Function> {
    use Shape::{Lipschitz, Monotonic, Unknown};
    use pxfm::*;
    use series::{angle, cosine_of};
    vec![
        circular!("real sin(real x)", "Sine.", Lipschitz(1.0), series::sin, f_sin, sin),
        circular!("real cos(real x)", "Cosine.", Lipschitz(1.0), series::cos, f_cos, cos),
        circular!("real tan(real x)", "Tangent.", Unknown, |x| series::sin(x) / series::cos(x), f_tan, tan),
        declare!("real sinpi(real x)", "sin(pi x).", Lipschitz(3.15), |x, _y| series::sinpi(x),
            f_sinpi(x), Angle::from_half_turns(x).sin()),
        declare!("real cospi(real x)", "cos(pi x).", Lipschitz(3.15), |x, _y| series::cospi(x),
            f_cospi(x), Angle::from_half_turns(x).cos()),
        declare!("real tanpi(real x)", "tan(pi x).", Unknown, |x, _y| series::sinpi(x) / series::cospi(x),
            f_tanpi(x), Angle::from_half_turns(x).tan()),
        declare!("real asin(real x)", "Arc sine.", Monotonic, |x, _y| angle(x, cosine_of(x), Wide::PI),
            f_asin(x), bits36::atan2(x, bits36::cosine_of(x))),
        declare!("real acos(real x)", "Arc cosine.", Monotonic, |x, _y| angle(cosine_of(x), x, Wide::PI),
            f_acos(x), bits36::atan2(bits36::cosine_of(x), x)),
        declare!("real atan(real x)", "Arc tangent.", Monotonic, |x, _y| angle(x, Wide::ONE, Wide::PI),
            f_atan(x), bits36::atan2(x, 1.0)),
        declare!("real atan2(real y, real x)", "The angle of the point (x, y).", Monotonic,
            |y, x| angle(y, x, Wide::PI), f_atan2(y, x), bits36::atan2(y, x)),
        declare!("real asinpi(real x)", "asin(x) / pi.", Monotonic, |x, _y| angle(x, cosine_of(x), Wide::ONE),
            f_asinpi(x), bits36::atan2(x, bits36::cosine_of(x)) / PI),
        declare!("real acospi(real x)", "acos(x) / pi.", Monotonic, |x, _y| angle(cosine_of(x), x, Wide::ONE),
            f_acospi(x), bits36::atan2(bits36::cosine_of(x), x) / PI),
        declare!("real atanpi(real x)", "atan(x) / pi.", Monotonic, |x, _y| angle(x, Wide::ONE, Wide::ONE),
            f_atanpi(x), bits36::atan2(x, 1.0) / PI),
        declare!("real atan2pi(real y, real x)", "atan2(y, x) / pi.", Monotonic,
            |y, x| angle(y, x, Wide::ONE), f_atan2pi(y, x), bits36::atan2(y, x) / PI),
        declare!("real sinh(real x)", "Hyperbolic sine.", Monotonic, |x, _y| series::sinh(x), f_sinh(x), bits36::sinh(x)),
        declare!("real cosh(real x)", "Hyperbolic cosine.", Monotonic, |x, _y| series::cosh(x), f_cosh(x), bits36::cosh(x); double_double::cosh),
        declare!("real tanh(real x)", "Hyperbolic tangent.", Monotonic, |x, _y| series::tanh(x), f_tanh(x), bits36::tanh(x); double_double::tanh),
        declare!("real asinh(real x)", "Inverse of sinh.", Monotonic, |x, _y| series::asinh(x), f_asinh(x), bits36::asinh(x)),
        declare!("real acosh(real x)", "Inverse of cosh.", Monotonic, |x, _y| series::acosh(x), f_acosh(x), bits36::acosh(x)),
        declare!("real atanh(real x)", "Inverse of tanh.", Monotonic, |x, _y| series::atanh(x), f_atanh(x), bits36::atanh(x)),
        declare!("real exp(real x)", "e to the x.", Monotonic, |x, _y| series::exp(x), f_exp(x), bits36::exp(x); double_double::exp),
        declare!("real exp2(real x)", "2 to the x.", Monotonic, |x, _y| series::exp2(x), f_exp2(x), bits36::exp2(x); double_double::exp2),
        declare!("real exp10(real x)", "10 to the x.", Monotonic, |x, _y| series::exp10(x), f_exp10(x), bits36::exp10(x); double_double::exp10),
        declare!("real expm1(real x)", "exp(x) - 1.", Monotonic, |x, _y| series::expm1(x), f_expm1(x), bits36::expm1(x); double_double::expm1),
        declare!("real log(real x)", "Natural logarithm.", Monotonic, |x, _y| series::log(x), f_log(x), bits36::log(x); double_double::log),
        declare!("real log2(real x)", "Base 2 logarithm.", Monotonic, |x, _y| series::log2(x),
            f_log2(x), bits36::log(x) * LOG2_E; double_double::log2),
        declare!("real log10(real x)", "Base 10 logarithm.", Monotonic, |x, _y| series::log10(x),
            f_log10(x), bits36::log(x) * LOG10_E; double_double::log10),
        declare!("real log1p(real x)", "log(1 + x).", Monotonic, |x, _y| series::log1p(x), f_log1p(x), bits36::log1p(x); double_double::log1p),
        declare!("real pow(real x, real y)", "x to the y.", Monotonic, |x, y| series::pow(x, y),
            f_pow(x, y), bits36::pow(x, y)),
        declare!(@ 2.0, "real root(real x, real n)", "", Monotonic, |x, n| series::root(x, n),
            library_root(x, n), bits36::root(x, n)),
        declare!("real cbrt(real x)", "Cube root.", Monotonic,
            |x, _y| series::root(x, 3.0.into()).with_sign(x.is_negative()), f_cbrt(x), bits36::root(x, 3.0).copysign(x); double_double::cbrt),
        declare!("real hypot(real x, real y)", "sqrt(x x + y y).", Lipschitz(1.0), |x, y| series::hypot(x, y),
            f_hypot(x, y), bits36::hypot(x, y)),
        declare!("real erf(real x)", "Error function.", Monotonic, |x, _y| gamma::erf(x), f_erf(x)),
        declare!("real erfc(real x)", "1 - erf(x).", Monotonic, |x, _y| gamma::erfc(x), f_erfc(x)),
        declare!(@ 2.0, "real erfcx(real x)", "exp(x x) erfc(x).", Monotonic, |x, _y| gamma::erfcx(x), library_erfcx(x)),
        declare!(@ 1.0, "real erfinv(real x)", "Inverse of erf.", Monotonic, |x, _y| gamma::erfinv(x), f_erfinv(x)),
        declare!(@ 1.0, "real erfcinv(real x)", "Inverse of erfc.", Monotonic, |x, _y| gamma::erfcinv(x), f_erfcinv(x)),
        declare!(@ 1.0, "real j0(real x)", "Bessel function of the first kind of order 0.", Unknown, |x, _y| bessel::first_kind(0, x), f_j0(x)).cancelling(bessel::absolute_error),
        declare!(@ 1.0, "real j1(real x)", "Bessel function of the first kind of order 1.", Unknown, |x, _y| bessel::first_kind(1, x), f_j1(x)).cancelling(bessel::absolute_error),
        declare!(@ 1.0, "real y0(real x)", "Bessel function of the second kind of order 0.", Unknown, |x, _y| bessel::second_kind(0, x), f_y0(x)).cancelling(bessel::absolute_error),
        declare!(@ 1.0, "real y1(real x)", "Bessel function of the second kind of order 1.", Unknown, |x, _y| bessel::second_kind(1, x), f_y1(x)).cancelling(bessel::absolute_error),
        declare!(@ 1.0, "real cyl_bessel_i0(real x)", "Modified Bessel function of the first kind of order 0.", Unknown, |x, _y| bessel::modified(0, x), f_i0(x)),
        declare!(@ 1.0, "real cyl_bessel_i1(real x)", "Modified Bessel function of the first kind of order 1.", Unknown, |x, _y| bessel::modified(1, x), f_i1(x)),
        declare!(@ 4.0, "real tgamma(real x)", "Gamma function.", Unknown, |x, _y| gamma::tgamma(x), f_tgamma(x)),
        declare!(@ 4.0, "real lgamma(real x)", "log(fabs(tgamma(x))).", Unknown, |x, _y| gamma::lgamma(x), f_lgamma(x)).cancelling(gamma::lgamma_error),
    ]
}

#[rustfmt::skip]
const FORMULAS: &[(&str, &str, &str)] = &[
    ("real pown(real x, int n)", "x to the n.", "pow(x, n)"),
    ("real powr(real x, real y)", "x to the y, for x >= 0.",
        "x < 0 || isunordered(x, y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y))
            ? nan : pow(fabs(x), y)"),
    ("real rootn(real x, int n)", "x to the 1 / n.",
        "n & 1 ? (signbit(x) ? -root(x, n) : root(x, n)) : n == 0 || x < 0 ? nan : root(x, n)"),
    ("real sincos(real x)", "sin(x). The second result is cos(x).", "sin(x)"),
    ("real lgamma_r(real x)", "The same as lgamma.", "lgamma(x)"),
    ("int lgamma_sign(real x)", "The second result of lgamma_r: the sign of tgamma(x), or 0 at a pole.",
        "x > 0 ? 1 : x == floor(x) ? 0 : floor(x / 2) * 2 == floor(x) ? 1 : -1"),
];

pub(crate) fn all() -> Vec<Function> {
    let mut functions = primitives();
    for function in &mut functions {
        if let Body::Primitive(primitive) = &mut function.body {
            primitive.transcendental = true;
        }
    }
    functions.into_iter().chain(formulas(FORMULAS)).collect()
}
