//! The exact forms against each other, and the radii of the weakest against MPFR.

use crate::reference::exact::long::LongMath;
use crate::reference::{Enclosed, Enclosure, Precision, Real, documented, overloads};
use crate::value::oracle::{PRECISION, Random, big, from_wide};
use crate::value::{Number, Wide};
use rug::Float;
use std::ops::Range;

#[test]
fn each_long_form_agrees_with_its_series() {
    let values = [0.3, -0.7, 1.0, 2.5, -3.0, 1e-30, 40.25, 2e6];
    let mut compared = 0;
    for function in documented() {
        let Some(form) = function.long_form() else { continue };
        let pairs = values.iter().zip(values.iter().cycle().skip(3));
        for ((&x, &y), bits) in pairs.flat_map(|pair| [(pair, 80), (pair, 200)]) {
            let [long_x, long_y] = [x, y].map(|value| Wide::from(value).into());
            let Some(long) = form(LongMath::good_to(bits), &long_x, &long_y) else { continue };
            let long = long.to_wide();
            let operands = [Number::real(x), Number::real(y)];
            let short =
                function.evaluate(&operands[..function.parameters.len()]).unwrap().to_wide();
            let close = (long - short).abs().at_most(short.abs().scale(-90));
            assert!(close || long.abs() == short.abs(), "{}({x}, {y})", function.name);
            compared += 1;
        }
    }
    assert!(compared > 200, "{compared}");
}

#[track_caller]
fn assert_holds(enclosure: &Enclosure<Wide>, truth: &Float, case: &str) {
    let error = (from_wide(enclosure.mid) - truth).abs();
    let radius = from_wide(enclosure.radius().copied().unwrap_or(Wide::ZERO));
    assert!(error <= radius, "{case} is off by {error:.3}, with a radius of {radius:.3}");
}

#[track_caller]
fn assert_enclosed(name: &str, range: Range<f64>, mpfr: fn(Float) -> Float) {
    let mut random = Random(10);
    for _ in 0..200 {
        let x = range.start + random.unit() * (range.end - range.start);
        let operand = Enclosed::exact(Number::real(x));
        let result = Wide::apply(&overloads(name)[0], &[operand], Precision::FIRST).unwrap();
        assert_holds(result.as_real().unwrap(), &mpfr(big(x)), &format!("{name}({x:e})"));
    }
}

#[test]
fn the_first_attempt_holds_the_truth_where_its_series_are_weakest() {
    assert_enclosed("erfc", 3.9..4.1, Float::erfc);
    for range in [4.0..10.0, 10.0..60.0, 60.0..500.0] {
        assert_enclosed("erfc", range, Float::erfc);
    }
    assert_enclosed("j0", 29.5..30.1, Float::j0);
    assert_enclosed("j1", 29.5..30.1, Float::j1);
    assert_enclosed("y0", 29.5..30.1, Float::y0);
    assert_enclosed("y1", 29.5..30.1, Float::y1);
    assert_enclosed("lgamma", 0.99..1.01, Float::ln_gamma);
    assert_enclosed("lgamma", -2.4570248..-2.4570247, |x| x.ln_abs_gamma().0);
    assert_enclosed("tgamma", 1e4..1e5, Float::gamma);
    assert_enclosed("exp", -5e6..5e6, Float::exp);
}

#[test]
fn a_decimal_constant_holds_its_value_at_any_exponent() {
    for text in ["0.1", "1.7e308", "3e-4900", "1e1000000", "7e-2000000"] {
        let enclosure =
            <Wide as Real>::constant(Number::parse(text).unwrap().to_wide(), Precision::FIRST);
        let truth = Float::with_val(PRECISION, Float::parse(text).unwrap());
        assert_holds(&enclosure, &truth, text);
    }
}
