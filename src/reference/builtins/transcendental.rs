//! The transcendental functions, each with its exact forms and its fast ones.

use super::forms::{Forms, declare};
use super::formulas;
use crate::reference::exact::bessel::{self, Order};
use crate::reference::exact::{gamma, series};
use crate::reference::fast::bits36::{self, Angle};
use crate::reference::fast::double_double;
use crate::reference::fast::library::{
    self, CORRECTED_ULP, GAMMA_ULP, ROUNDED_ULP, SPECIAL_FUNCTION_ULP,
};
use crate::reference::function::Function;
use crate::reference::function::Shape::{Lipschitz, Monotonic, Unknown};
use crate::value::{Wide, each_lane};
use std::f64::consts::{LOG2_E, LOG10_E, PI};

/// A bound on the slope of `sinpi` and `cospi`.
const ABOVE_PI: f64 = 3.15;

/// A 36-bit form, from its value in one lane. It is a macro so that the value is inlined in the loop.
macro_rules! in_lanes {
    (|$x:pat_param, $y:pat_param| $value:expr) => {
        |xs, ys, out| each_lane!(lane => {
            let $x = xs[lane];
            let $y = ys[lane];
            out[lane] = $value;
        })
    };
}

/// The 36-bit form of a method of [`Angle`], whose table is fetched once for the block.
macro_rules! of_radians {
    ($method:ident) => {
        |xs, _, out| {
            let [first, second, third] = &bits36::turns_for(xs);
            each_lane!(lane => {
                let turns = [first[lane], second[lane], third[lane]];
                out[lane] = Angle::from_radians(xs[lane], turns).$method();
            });
        }
    };
}

/// A double-double form, from the function for one lane.
macro_rules! in_balls {
    ($function:path) => {
        |xs, out| each_lane!(lane => out.set_ball(lane, $function(xs[lane])))
    };
}

fn circular() -> Vec<Forms> {
    vec![
        declare("real sin(real x)", "Sine.", Lipschitz(1.0))
            .series(|x, _| series::sin(x))
            .long(|math, x, _| math.sin(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_sin(x))
            .bits36(of_radians!(sin)),
        declare("real cos(real x)", "Cosine.", Lipschitz(1.0))
            .series(|x, _| series::cos(x))
            .long(|math, x, _| math.cos(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_cos(x))
            .bits36(of_radians!(cos)),
        declare("real tan(real x)", "Tangent.", Unknown)
            .series(|x, _| series::sin(x) / series::cos(x))
            .long(|math, x, _| math.tan(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_tan(x))
            .bits36(of_radians!(tan)),
        declare("real sinpi(real x)", "sin(pi x).", Lipschitz(ABOVE_PI))
            .series(|x, _| series::sinpi(x))
            .long(|math, x, _| math.sinpi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_sinpi(x))
            .bits36(in_lanes!(|x, _| Angle::from_half_turns(x).sin())),
        declare("real cospi(real x)", "cos(pi x).", Lipschitz(ABOVE_PI))
            .series(|x, _| series::cospi(x))
            .long(|math, x, _| math.cospi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_cospi(x))
            .bits36(in_lanes!(|x, _| Angle::from_half_turns(x).cos())),
        declare("real tanpi(real x)", "tan(pi x).", Unknown)
            .series(|x, _| series::sinpi(x) / series::cospi(x))
            .long(|math, x, _| math.tanpi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_tanpi(x))
            .bits36(in_lanes!(|x, _| Angle::from_half_turns(x).tan())),
    ]
}

fn inverse_circular() -> Vec<Forms> {
    vec![
        declare("real asin(real x)", "Arc sine.", Monotonic)
            .series(|x, _| series::angle(x, series::cosine_of(x), Wide::PI))
            .long(|math, x, _| math.asin(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_asin(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(x, bits36::cosine_of(x)))),
        declare("real acos(real x)", "Arc cosine.", Monotonic)
            .series(|x, _| series::angle(series::cosine_of(x), x, Wide::PI))
            .long(|math, x, _| math.acos(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_acos(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(bits36::cosine_of(x), x))),
        declare("real atan(real x)", "Arc tangent.", Monotonic)
            .series(|x, _| series::angle(x, Wide::ONE, Wide::PI))
            .long(|math, x, _| math.atan(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_atan(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(x, 1.0))),
        declare("real atan2(real y, real x)", "The angle of the point (x, y).", Monotonic)
            .series(|y, x| series::angle(y, x, Wide::PI))
            .long(|math, y, x| math.atan2(y, x))
            .library(ROUNDED_ULP, pxfm::f_atan2)
            .bits36(in_lanes!(|y, x| bits36::atan2(y, x))),
        declare("real asinpi(real x)", "asin(x) / pi.", Monotonic)
            .series(|x, _| series::angle(x, series::cosine_of(x), Wide::ONE))
            .long(|math, x, _| math.asinpi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_asinpi(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(x, bits36::cosine_of(x)) / PI)),
        declare("real acospi(real x)", "acos(x) / pi.", Monotonic)
            .series(|x, _| series::angle(series::cosine_of(x), x, Wide::ONE))
            .long(|math, x, _| math.acospi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_acospi(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(bits36::cosine_of(x), x) / PI)),
        declare("real atanpi(real x)", "atan(x) / pi.", Monotonic)
            .series(|x, _| series::angle(x, Wide::ONE, Wide::ONE))
            .long(|math, x, _| math.atanpi(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_atanpi(x))
            .bits36(in_lanes!(|x, _| bits36::atan2(x, 1.0) / PI)),
        declare("real atan2pi(real y, real x)", "atan2(y, x) / pi.", Monotonic)
            .series(|y, x| series::angle(y, x, Wide::ONE))
            .long(|math, y, x| math.atan2pi(y, x))
            .library(ROUNDED_ULP, pxfm::f_atan2pi)
            .bits36(in_lanes!(|y, x| bits36::atan2(y, x) / PI)),
    ]
}

fn hyperbolic() -> Vec<Forms> {
    vec![
        declare("real sinh(real x)", "Hyperbolic sine.", Monotonic)
            .series(|x, _| series::sinh(x))
            .long(|math, x, _| math.sinh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_sinh(x))
            .bits36(in_lanes!(|x, _| bits36::sinh(x))),
        declare("real cosh(real x)", "Hyperbolic cosine.", Monotonic)
            .series(|x, _| series::cosh(x))
            .long(|math, x, _| math.cosh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_cosh(x))
            .bits36(in_lanes!(|x, _| bits36::cosh(x)))
            .double_double(in_balls!(double_double::cosh)),
        declare("real tanh(real x)", "Hyperbolic tangent.", Monotonic)
            .series(|x, _| series::tanh(x))
            .long(|math, x, _| math.tanh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_tanh(x))
            .bits36(in_lanes!(|x, _| bits36::tanh(x)))
            .double_double(in_balls!(double_double::tanh)),
        declare("real asinh(real x)", "Inverse of sinh.", Monotonic)
            .series(|x, _| series::asinh(x))
            .long(|math, x, _| math.asinh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_asinh(x))
            .bits36(in_lanes!(|x, _| bits36::asinh(x))),
        declare("real acosh(real x)", "Inverse of cosh.", Monotonic)
            .series(|x, _| series::acosh(x))
            .long(|math, x, _| math.acosh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_acosh(x))
            .bits36(in_lanes!(|x, _| bits36::acosh(x))),
        declare("real atanh(real x)", "Inverse of tanh.", Monotonic)
            .series(|x, _| series::atanh(x))
            .long(|math, x, _| math.atanh(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_atanh(x))
            .bits36(in_lanes!(|x, _| bits36::atanh(x))),
    ]
}

fn exponential() -> Vec<Forms> {
    vec![
        declare("real exp(real x)", "e to the x.", Monotonic)
            .series(|x, _| series::exp(x))
            .long(|math, x, _| math.exp(x))
            .below_exp(0.0)
            .library(ROUNDED_ULP, |x, _| pxfm::f_exp(x))
            .bits36(in_lanes!(|x, _| bits36::exp(x)))
            .double_double(in_balls!(double_double::exp)),
        declare("real exp2(real x)", "2 to the x.", Monotonic)
            .series(|x, _| series::exp2(x))
            .long(|math, x, _| math.exp2(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_exp2(x))
            .bits36(in_lanes!(|x, _| bits36::exp2(x)))
            .double_double(in_balls!(double_double::exp2)),
        declare("real exp10(real x)", "10 to the x.", Monotonic)
            .series(|x, _| series::exp10(x))
            .long(|math, x, _| math.exp10(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_exp10(x))
            .bits36(in_lanes!(|x, _| bits36::exp10(x)))
            .double_double(in_balls!(double_double::exp10)),
        declare("real expm1(real x)", "exp(x) - 1.", Monotonic)
            .series(|x, _| series::expm1(x))
            .long(|math, x, _| math.expm1(x))
            .below_exp(1.0)
            .library(ROUNDED_ULP, |x, _| pxfm::f_expm1(x))
            .bits36(in_lanes!(|x, _| bits36::expm1(x)))
            .double_double(in_balls!(double_double::expm1)),
        declare("real log(real x)", "Natural logarithm.", Monotonic)
            .series(|x, _| series::log(x))
            .long(|math, x, _| math.log(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_log(x))
            .bits36(in_lanes!(|x, _| bits36::log(x)))
            .double_double(in_balls!(double_double::log)),
        declare("real log2(real x)", "Base 2 logarithm.", Monotonic)
            .series(|x, _| series::log2(x))
            .long(|math, x, _| math.log2(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_log2(x))
            .bits36(in_lanes!(|x, _| bits36::log(x) * LOG2_E))
            .double_double(in_balls!(double_double::log2)),
        declare("real log10(real x)", "Base 10 logarithm.", Monotonic)
            .series(|x, _| series::log10(x))
            .long(|math, x, _| math.log10(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_log10(x))
            .bits36(in_lanes!(|x, _| bits36::log(x) * LOG10_E))
            .double_double(in_balls!(double_double::log10)),
        declare("real log1p(real x)", "log(1 + x).", Monotonic)
            .series(|x, _| series::log1p(x))
            .long(|math, x, _| math.log1p(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_log1p(x))
            .bits36(in_lanes!(|x, _| bits36::log1p(x)))
            .double_double(in_balls!(double_double::log1p)),
    ]
}

fn powers() -> Vec<Forms> {
    vec![
        declare("real pow(real x, real y)", "x to the y.", Monotonic)
            .series(series::pow)
            .long(|math, x, y| math.pow(x, y))
            .library(ROUNDED_ULP, pxfm::f_pow)
            .bits36(in_lanes!(|x, y| bits36::pow(x, y))),
        declare("real root(real x, real n)", "", Monotonic)
            .series(series::root)
            .long(|math, x, n| math.root(x, n))
            .library(CORRECTED_ULP, library::root)
            .bits36(in_lanes!(|x, n| bits36::root(x, n))),
        declare("real cbrt(real x)", "Cube root.", Monotonic)
            .series(|x, _| series::root(x, 3.0.into()).with_sign(x.is_negative()))
            .long(|math, x, _| math.cbrt(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_cbrt(x))
            .bits36(in_lanes!(|x, _| bits36::root(x, 3.0).copysign(x)))
            .double_double(in_balls!(double_double::cbrt)),
        declare("real hypot(real x, real y)", "sqrt(x x + y y).", Lipschitz(1.0))
            .series(series::hypot)
            .long(|math, x, y| math.hypot(x, y))
            .library(ROUNDED_ULP, pxfm::f_hypot)
            .bits36(in_lanes!(|x, y| bits36::hypot(x, y))),
    ]
}

fn special() -> Vec<Forms> {
    vec![
        declare("real erf(real x)", "Error function.", Monotonic)
            .series(|x, _| gamma::erf(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_erf(x)),
        declare("real erfc(real x)", "1 - erf(x).", Monotonic)
            .series(|x, _| gamma::erfc(x))
            .library(ROUNDED_ULP, |x, _| pxfm::f_erfc(x)),
        declare("real erfcx(real x)", "exp(x x) erfc(x).", Monotonic)
            .series(|x, _| gamma::erfcx(x))
            .library(CORRECTED_ULP, |x, _| library::erfcx(x)),
        declare("real erfinv(real x)", "Inverse of erf.", Monotonic)
            .series(|x, _| gamma::erfinv(x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_erfinv(x)),
        declare("real erfcinv(real x)", "Inverse of erfc.", Monotonic)
            .series(|x, _| gamma::erfcinv(x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_erfcinv(x)),
        declare("real j0(real x)", "Bessel function of the first kind of order 0.", Unknown)
            .series(|x, _| bessel::first_kind(Order::Zero, x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_j0(x))
            .cancelling(bessel::absolute_error),
        declare("real j1(real x)", "Bessel function of the first kind of order 1.", Unknown)
            .series(|x, _| bessel::first_kind(Order::One, x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_j1(x))
            .cancelling(bessel::absolute_error),
        declare("real y0(real x)", "Bessel function of the second kind of order 0.", Unknown)
            .series(|x, _| bessel::second_kind(Order::Zero, x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_y0(x))
            .cancelling(bessel::absolute_error),
        declare("real y1(real x)", "Bessel function of the second kind of order 1.", Unknown)
            .series(|x, _| bessel::second_kind(Order::One, x))
            .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_y1(x))
            .cancelling(bessel::absolute_error),
        declare(
            "real cyl_bessel_i0(real x)",
            "Modified Bessel function of the first kind of order 0.",
            Unknown,
        )
        .series(|x, _| bessel::modified(Order::Zero, x))
        .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_i0(x)),
        declare(
            "real cyl_bessel_i1(real x)",
            "Modified Bessel function of the first kind of order 1.",
            Unknown,
        )
        .series(|x, _| bessel::modified(Order::One, x))
        .library(SPECIAL_FUNCTION_ULP, |x, _| pxfm::f_i1(x)),
        declare("real tgamma(real x)", "Gamma function.", Unknown)
            .series(|x, _| gamma::tgamma(x))
            .library(GAMMA_ULP, |x, _| pxfm::f_tgamma(x)),
        declare("real lgamma(real x)", "log(fabs(tgamma(x))).", Unknown)
            .series(|x, _| gamma::lgamma(x))
            .library(GAMMA_ULP, |x, _| pxfm::f_lgamma(x))
            .cancelling(gamma::lgamma_error),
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
    let families =
        [circular(), inverse_circular(), hyperbolic(), exponential(), powers(), special()];
    families.into_iter().flatten().map(Function::from).chain(formulas(FORMULAS)).collect()
}
