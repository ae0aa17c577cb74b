//! The functions of reals against MPFR, on both paths.

use crate::formula::testing::{Evaluated, evaluate};
use crate::value::Scalar;
use crate::value::oracle::{Random, big, contains, from_wide, raw};
use gmp_mpfr_sys::mpfr;
use rayon::prelude::*;
use rug::Float;
use rug::ops::Pow;

type Truth = fn(Float, Float) -> Float;

fn pi() -> Float {
    big(-1.0).acos()
}

fn nan() -> Float {
    big(f64::NAN)
}

fn truth(holds: bool) -> Float {
    big(u8::from(holds).into())
}

fn exponent(x: &Float) -> f64 {
    f64::from(x.get_exp().filter(|_| !x.is_zero()).unwrap_or(0))
}

fn rootn(x: Float, n: i32) -> Float {
    let mut result = big(0.0);
    // SAFETY: both are initialized MPFR numbers.
    unsafe { mpfr::rootn_si(result.as_raw_mut(), x.as_raw(), n.into(), mpfr::rnd_t::RNDN) };
    result
}

fn remquo_quotient(x: Float, y: Float) -> Float {
    if !x.is_finite() || !y.is_normal() {
        return big(0.0);
    }
    let quotient = (Float::with_val(4400, x) / y).to_integer().unwrap();
    big((quotient % 128u8).to_f64() + 0.0)
}

/// Far out, where MPFR's exponents end, four terms of the asymptotic series have 85 bits.
fn erfcx(x: Float) -> Float {
    let square = x.clone().square();
    let tail = (square.clone() * 2u8).recip();
    if x < 20_000 {
        return square.exp() * x.erfc();
    }
    (1u8 - tail.clone() * (1u8 - tail.clone() * 3u8 * (1u8 - tail * 5u8))) / (x * pi().sqrt())
}

/// MPFR has no inverses, so this polishes a double until MPFR's function gives `y` back.
fn inverse(y: Float, start: f64, function: fn(Float) -> Float, direction: i8) -> Float {
    let step = |x: Float, _| {
        let slope = (-x.clone().square()).exp() / pi().sqrt() * 2u8 * direction;
        (y.clone() - function(x.clone())) / slope + x
    };
    if start.is_finite() && start != 0.0 { (0..4).fold(big(start), step) } else { big(start) }
}

fn erfinv(y: Float) -> Float {
    inverse(y.clone(), pxfm::f_erfinv(y.to_f64()), Float::erf, 1)
}

fn erfcinv(y: Float) -> Float {
    inverse(y.clone(), pxfm::f_erfcinv(y.to_f64()), Float::erfc, -1)
}

fn modified_bessel(x: Float, order: u32) -> Float {
    let mut sum = big(-0.0);
    let mut term = (x.clone() / 2u8).pow(order);
    for k in 1..100 + x.to_f64().abs() as u32 {
        sum += &term;
        term *= x.clone().square() / (4 * k * (k + order));
    }
    if x.is_nan() { x } else { sum }
}

#[rustfmt::skip]
const REAL: &[(&str, Truth)] = &[
    ("sin(x)", |x, _| x.sin()), ("cos(x)", |x, _| x.cos()), ("tan(x)", |x, _| x.tan()),
    ("sincos(x)", |x, _| x.sin()),
    ("sinpi(x)", |x, _| raw(mpfr::sinpi, &x)), ("cospi(x)", |x, _| raw(mpfr::cospi, &x)),
    ("tanpi(x)", |x, _| raw(mpfr::tanpi, &x)),
    ("asin(x)", |x, _| x.asin()), ("acos(x)", |x, _| x.acos()), ("atan(x)", |x, _| x.atan()),
    ("asinpi(x)", |x, _| x.asin() / pi()), ("acospi(x)", |x, _| x.acos() / pi()),
    ("atanpi(x)", |x, _| x.atan() / pi()),
    ("atan2(x, y)", |x, y| x.atan2(&y)), ("atan2pi(x, y)", |x, y| x.atan2(&y) / pi()),
    ("sinh(x)", |x, _| x.sinh()), ("cosh(x)", |x, _| x.cosh()), ("tanh(x)", |x, _| x.tanh()),
    ("asinh(x)", |x, _| x.asinh()), ("acosh(x)", |x, _| x.acosh()), ("atanh(x)", |x, _| x.atanh()),
    ("exp(x)", |x, _| x.exp()), ("exp2(x)", |x, _| x.exp2()), ("exp10(x)", |x, _| x.exp10()),
    ("expm1(x)", |x, _| x.exp_m1()),
    ("log(x)", |x, _| x.ln()), ("log2(x)", |x, _| x.log2()), ("log10(x)", |x, _| x.log10()),
    ("log1p(x)", |x, _| x.ln_1p()),
    ("pow(x, y)", |x, y| x.pow(y)), ("pown(x, 7)", |x, _| x.pow(7)), ("pown(x, -2)", |x, _| x.pow(-2)),
    ("powr(x, y)", |x, y| if x.is_nan() || y.is_nan() { nan() } else { (y * x.ln()).exp() }),
    ("rootn(x, 5)", |x, _| rootn(x, 5)), ("rootn(x, -3)", |x, _| rootn(x, -3)),
    ("rootn(x, 2)", |x, _| rootn(x, 2)), ("rootn(x, -6)", |x, _| rootn(x, -6)), ("rootn(x, 0)", |_, _| nan()),
    ("cbrt(x)", |x, _| x.cbrt()), ("sqrt(x)", |x, _| x.sqrt()), ("rsqrt(x)", |x, _| x.sqrt().recip()),
    ("hypot(x, y)", |x, y| x.hypot(&y)),
    ("erf(x)", |x, _| x.erf()), ("erfc(x)", |x, _| x.erfc()),
    ("erfcx(x)", |x, _| erfcx(x)), ("erfcx(fmod(trunc(x), 64) / 128 - 26.25)", |x, _| erfcx(x.trunc() % 64u8 / 128u8 - 26.25)),
    ("erfinv(x)", |x, _| erfinv(x)), ("erfcinv(x)", |x, _| erfcinv(x)),
    ("j0(x)", |x, _| x.j0()), ("j1(x)", |x, _| x.j1()), ("y0(x)", |x, _| x.y0()), ("y1(x)", |x, _| x.y1()),
    ("cyl_bessel_i0(fmod(x, 900))", |x, _| modified_bessel(x % 900u32, 0)),
    ("cyl_bessel_i1(fmod(x, 900))", |x, _| modified_bessel(x % 900u32, 1)),
    ("tgamma(x)", |x, _| x.gamma()), ("lgamma(x)", |x, _| x.ln_abs_gamma().0),
    ("lgamma_r(x)", |x, _| x.ln_abs_gamma().0),
    ("isfinite(x) ? lgamma_sign(x) : 2", |x, _| match x {
        _ if !x.is_finite() => big(2.0),
        _ if x <= 0 && x.is_integer() => big(0.0),
        _ => big(if x.ln_abs_gamma().1.is_lt() { -1.0 } else { 1.0 }),
    }),
    ("floor(x)", |x, _| x.floor()), ("ceil(x)", |x, _| x.ceil()), ("trunc(x)", |x, _| x.trunc()),
    ("rint(x)", |x, _| x.round_even()), ("round(x)", |x, _| x.round()), ("fabs(x)", |x, _| x.abs()),
    ("fmod(x, y)", |x, y| x % y), ("remainder(x, y)", |x, y| x.remainder(&y)),
    ("remquo(x, y)", |x, y| x.remainder(&y)), ("remquo_quotient(x, y)", remquo_quotient),
    ("fmin(x, y) + 0.0", |x, y| x.min(&y) + 0.0), ("fmax(x, y) + 0.0", |x, y| x.max(&y) + 0.0),
    ("fabs(maxmag(x, y))", |x, y| x.abs().max(&y.abs())), ("fabs(minmag(x, y))", |x, y| x.abs().min(&y.abs())),
    ("fdim(x, y)", |x, y| x.positive_diff(&y)), ("fma(x, y, x)", |x, y| x.clone() * y + x),
    ("copysign(x, y == y ? y : 1)", |x, y| x.copysign(&if y.is_nan() { big(1.0) } else { y })),
    ("modf(x)", |x, _| if x.is_infinite() { big(0.0).copysign(&x) } else { x.fract() }),
    ("fract(x)", |x, _| match x {
        _ if x.is_nan() => x,
        _ if !x.is_normal() => big(0.0).copysign(&x),
        _ => (x.clone() - x.floor()).min(&big(1f64.next_down())),
    }),
    ("frexp(x)", |x, _| x.clone() >> exponent(&x) as i32), ("frexp_exponent(x)", |x, _| big(exponent(&x))),
    ("logb(x)", |x, _| if x.is_normal() { big(exponent(&x) - 1.0) } else { x.abs().log2() }),
    ("isfinite(x) && x != 0 ? ilogb(x) : -1", |x, _| big(exponent(&x) - 1.0)),
    ("ldexp(x, -1000)", |x, _| x >> 1000), ("ldexp(x, 70)", |x, _| x << 70),
    ("nextafter(x, y)", |x, y| big(libm::nextafter(x.to_f64(), y.to_f64()))),
    ("sigmoid(x)", |x, _| ((-x).exp() + 1u8).recip()),
    ("degrees(x)", |x, _| x * 180 / pi()), ("radians(x)", |x, _| x * pi() / 180),
    ("step(x, y)", |x, y| truth(y.partial_cmp(&x) != Some(std::cmp::Ordering::Less))),
    ("sign(x)", |x, _| if x.is_nan() { big(0.0) } else if x.is_zero() { x } else { x.signum() }),
    ("smoothstep(-1, 3, x)", |x, _| { let t = ((x + 1u8) / 4u8).clamp(&0, &1); t.clone().square() * (3u8 - 2u8 * t) }),
    ("mix(x, 0, 0.25)", |x, _| x.clone() + (big(0.0) - x) * 0.25),
    ("length([x, y, 2])", |x, y| (x.square() + y.square() + 4u8).sqrt()),
    ("isnormal(x)", |x, _| truth(x.to_f64().is_normal())), ("isinf(x)", |x, _| truth(x.is_infinite())),
    ("islessgreater(x, y)", |x, y| truth(x.partial_cmp(&y).is_some_and(|order| order.is_ne()))),
    ("isunordered(x, y)", |x, y| truth(x.is_nan() || y.is_nan())),
    ("isgreaterequal(x, y)", |x, y| truth(x >= y)), ("isnotequal(x, y)", |x, y| truth(x != y)),
];

/// Why `ours` is not MPFR's value to 85 bits, if it is not. Some functions have fewer near their zeros.
fn exact_error(text: &str, ours: &Float, truth: &Float) -> Option<String> {
    let far = |x: &Float| x.is_infinite() || x.get_exp().is_some_and(|e| e > 100_000);
    let near = |x: &Float| x.is_zero() || x.get_exp().is_some_and(|e| e < -100_000);
    let same_sign = ours.is_sign_negative() == truth.is_sign_negative();
    let bits = if ["lgamma", "j0", "j1", "y0", "y1"].iter().any(|name| text.starts_with(name)) {
        60
    } else {
        85
    };
    let agrees = match truth {
        _ if truth.is_nan() => ours.is_nan(),
        _ if far(truth) => far(ours) && same_sign,
        _ if near(truth) => near(ours) && same_sign,
        _ => (ours.clone() / truth - 1u8).abs() < big(1.0) >> bits,
    };
    (!agrees).then(|| format!("exact path {ours:.25}, MPFR {truth:.25}"))
}

/// What is wrong with one row, on the exact path or on the fast one in either precision.
fn row_error(text: &str, truth: &Float, plain: &Evaluated, precise: &Evaluated) -> Option<String> {
    let exact = match &plain.exact {
        Ok(exact) => *exact,
        Err(why) => return Some(why.to_string()),
    };
    if let Some(error) = exact_error(text, &from_wide(exact.to_wide()), truth) {
        return Some(error);
    }
    for (name, path) in [("plain", plain), ("precise", precise)] {
        let misses = path.ball.is_some_and(|ball| !contains(ball, truth));
        if misses || path.integer.is_some_and(|n| n != exact) {
            return Some(format!(
                "{name} path {:?} {:?}, MPFR {truth:.25}",
                path.ball, path.integer
            ));
        }
    }
    None
}

/// The first few rows at which a formula disagrees with MPFR.
fn errors(text: &str, mpfr: Truth, xs: &[u64], ys: &[u64]) -> Vec<String> {
    let columns = [(Scalar::Double, xs), (Scalar::Double, ys)];
    let plain = evaluate(text, &columns, false);
    let precise = evaluate(text, &columns, true);
    let is_sure = |row: &&Evaluated| {
        row.integer.is_some() || row.ball.is_some_and(|ball| ball.radius.is_finite())
    };
    let sure = plain.iter().filter(is_sure).count();
    assert!(sure > xs.len() / 3, "the fast path of {text} vouches for few rows");

    let error_at = |row: usize| {
        let x = f64::from_bits(xs[row]);
        let y = f64::from_bits(ys[row]);
        // The standard leaves this undefined.
        if x.is_nan() && text.starts_with("smoothstep") {
            return None;
        }
        let error = row_error(text, &mpfr(big(x), big(y)), &plain[row], &precise[row])?;
        Some(format!("{text} at {x:e}, {y:e}: {error}"))
    };
    (0..xs.len()).filter_map(error_at).take(3).collect()
}

#[test]
fn real_functions_agree_with_mpfr() {
    let rows = std::env::var("OCL_SPEC_TEST_ROWS").map_or(3000, |rows| rows.parse().unwrap());
    let mut random = Random(3);
    let mut column = || (0..rows).map(|_| random.double().to_bits()).collect::<Vec<_>>();
    let xs = column();
    let ys = column();
    let wrong: Vec<String> =
        REAL.par_iter().flat_map(|&(text, mpfr)| errors(text, mpfr, &xs, &ys)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
