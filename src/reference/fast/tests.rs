//! Holds the vectorized forms to the bounds that are derived beside them, which are tighter than
//! the radius that they are given.

use super::bits36::{self, Angle};
use super::double_double::{LN_2, LN_10, LOG2_E, LOG10_E};
use super::library;
use crate::value::oracle::{Random, big, contains};
use crate::value::{LANES, power_of_two};
use rug::Float;
use rug::ops::Pow;
use std::ops::Range;

fn angle(x: f64) -> Angle {
    Angle::from_radians(x, bits36::turns_for(&[x; LANES]).map(|column| column[0]))
}

fn relative_error(ours: f64, truth: Float) -> f64 {
    (ours / truth - 1u8).to_f64().abs()
}

#[track_caller]
fn assert_good_to(bits: i32, range: Range<f64>, ours: fn(f64) -> f64, mpfr: fn(Float) -> Float) {
    let mut random = Random(9);
    for _ in 0..1000 {
        let x = range.start + random.unit() * (range.end - range.start);
        let error = relative_error(ours(x), mpfr(big(x)));
        assert!(error < power_of_two(-bits), "at {x:e} the error is 2^{}", error.log2());
    }
}

#[test]
fn the_36_bit_forms_keep_their_derived_bounds() {
    assert_good_to(46, -700.0..700.0, bits36::exp, Float::exp);
    assert_good_to(46, -1000.0..1000.0, bits36::exp2, Float::exp2);
    assert_good_to(46, -300.0..300.0, bits36::exp10, Float::exp10);
    assert_good_to(44, -1.0..1.0, bits36::expm1, Float::exp_m1);
    assert_good_to(45, -2.0..2.0, bits36::cosh, Float::cosh);
    assert_good_to(44, -1.0..1.0, bits36::sinh, Float::sinh);
    assert_good_to(42, -1.0..1.0, bits36::tanh, Float::tanh);
    assert_good_to(50, 0.3..3.0, bits36::log, Float::ln);
    assert_good_to(48, -0.9..2.0, bits36::log1p, Float::ln_1p);
    assert_good_to(47, -2.0..2.0, bits36::asinh, Float::asinh);
    assert_good_to(47, 1.0..3.0, bits36::acosh, Float::acosh);
    assert_good_to(47, -1.0..1.0, bits36::atanh, Float::atanh);
    assert_good_to(40, 1.3..1.43, |x| bits36::pow(x, 1970.0), |x| x.pow(1970));
    assert_good_to(42, -3.0..3.0, |x| bits36::atan2(x, 1.0), Float::atan);
    assert_good_to(40, -9.0..9.0, |x| angle(x).cos(), Float::cos);
    assert_good_to(40, 1e20..1e21, |x| angle(x).tan(), Float::tan);
}

#[test]
fn the_double_nearest_to_a_multiple_of_half_pi_keeps_37_bits() {
    let x = 6381956970095103.0 * power_of_two(797);
    assert!(big(x).cos().abs() < power_of_two(-60));
    assert!(relative_error(angle(x).cos(), big(x).cos()) < power_of_two(-37));
}

#[test]
fn the_double_double_constants_hold_their_values() {
    assert!(contains(LN_2, &big(2.0).ln()));
    assert!(contains(LN_10, &big(10.0).ln()));
    assert!(contains(LOG2_E, &big(2.0).ln().recip()));
    assert!(contains(LOG10_E, &big(10.0).ln().recip()));
}

#[test]
fn a_subnormal_root_keeps_its_bound() {
    for n in [0.45, 0.7, 0.9, 0.997] {
        let x = 1e-308f64.powf(n);
        let ours = library::root(x, n);
        let last_places = (big(x).pow(big(n).recip()) - ours).abs() << 1074i32;
        assert!(
            ours.is_subnormal() && last_places < library::CORRECTED_ULP,
            "{n}: {last_places:.3}"
        );
    }
}
