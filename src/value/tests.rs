//! Rounding, ULP and the arithmetic of balls and wide reals, against MPFR.

use super::oracle::{Random, big, contains, from_wide};
use super::{Ball, Format, Number, Rounding, Scalar, Wide, power_of_two};
use proptest::prelude::*;
use rug::Float;
use rug::float::Round;

const FORMATS: [Format; 3] = [Format::HALF, Format::FLOAT, Format::DOUBLE];

fn mpfr_rounded(x: &Float, format: Format, mode: Rounding) -> f64 {
    if !x.is_normal() {
        return x.to_f64();
    }
    let direction = [Round::Nearest, Round::Zero, Round::Up, Round::Down][mode as usize];
    let unit = (x.get_exp().unwrap() - 1).max(format.min_exponent()) + 1 - format.precision;
    let steps = (x.clone() >> unit).to_integer_round(direction).unwrap().0;
    let magnitude = (Float::with_val(64, steps) << unit).abs();
    let negative = x.is_sign_negative();
    let infinite = [true, false, !negative, negative][mode as usize];
    let beyond = if infinite { f64::INFINITY } else { format.max() };
    let magnitude = if magnitude > format.max() { beyond } else { magnitude.to_f64() };
    if negative { -magnitude } else { magnitude }
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn one_operation_rounds_correctly_in_every_format_and_mode() {
    let mut random = Random(1);
    for round in 0..6000 {
        let mut draw = || FORMATS[round % 3].round(random.double(), Rounding::Zero);
        let (a, b, c) = (draw(), draw(), draw());
        let [x, y, z] = [a, b, c].map(Wide::from);
        let [p, q, r] = [a, b, c].map(Ball::exact);
        let long = |value: f64| Float::with_val(4400, value);
        let results = [
            (x + y, p.plus(q), long(a) + b),
            (x * y, p.times(q), long(a) * b),
            (x / y, p.over(q), long(a) / b),
            (x.sqrt(), p.sqrt(), long(a).sqrt()),
            (x * y + z, p.times(q).plus(r), long(a) * b + c),
        ];
        for (operation, (wide, ball, truth)) in results.into_iter().enumerate() {
            let case = format!("operation {operation} on {a:e}, {b:e}, {c:e}");
            assert!(contains(ball, &truth), "{case}: {ball:?}");
            for (format, mode) in
                FORMATS.into_iter().flat_map(|f| Rounding::ALL.map(|mode| (f, mode)))
            {
                let expected = mpfr_rounded(&truth, format, mode);
                assert!(same(wide.round(format, mode), expected), "{case} {format:?} {mode:?}");
                let (fast, certain) = ball.round(format, mode);
                assert!(!certain || same(fast, expected), "{case} {format:?} {mode:?} {ball:?}");
            }
        }
    }
}

/// Operands with a low part bring out every rounding that the radii of `Ball` allow for.
#[test]
fn balls_hold_the_results_of_double_double_operands() {
    let mut random = Random(8);
    let mut draw = || {
        let mid = random.double().abs();
        if !mid.is_normal() {
            return (Ball::exact(mid), Float::with_val(2400, mid));
        }
        let low = (random.unit() - 0.5) * Format::DOUBLE.ulp(mid) * (1.0 - power_of_two(-20));
        (Ball { mid, low, radius: 0.0 }, Float::with_val(2400, mid) + low)
    };
    let mut bounded = 0;
    for _ in 0..4000 {
        let (p, x) = draw();
        let (q, y) = draw();
        let results = [
            ("difference", p.plus(q.negated()), x.clone() - &y),
            ("product", p.times(q), x.clone() * &y),
            ("quotient", p.over(q), x.clone() / &y),
            ("root", p.sqrt(), x.sqrt()),
        ];
        for (name, ball, truth) in results {
            assert!(contains(ball, &truth), "{name} of {p:?} and {q:?}: {ball:?}");
            bounded += usize::from(ball.radius < ball.mid.abs() * power_of_two(-99));
        }
    }
    assert!(bounded > 12_000, "only {bounded} results have 99 bits");
}

#[test]
fn ulp_is_the_gap_between_the_two_nearest_numbers() {
    let mut random = Random(2);
    for format in FORMATS {
        assert_eq!(format.ulp(1.0), format.epsilon() / 2.0, "at a power of two, the gap below");
        assert_eq!(format.ulp(0.0), format.min_subnormal());
        for x in (0..5000).map(|_| random.double().abs()).filter(|&x| x > 0.0 && x < format.max()) {
            let above = mpfr_rounded(&big(x), format, Rounding::Up);
            let below = mpfr_rounded(&(big(x) - (big(x) >> 200)), format, Rounding::Down);
            assert_eq!(format.ulp(x), above - below, "{x:e} in {format:?}");
            assert_eq!(Wide::from(x).ulp(format).to_f64(), above - below, "{x:e} in {format:?}");
        }
    }
}

#[test]
fn every_half_decodes_and_encodes() {
    for bits in 0..=u16::MAX {
        let value = Format::HALF.decode(bits.into());
        assert!(same(value, half::f16::from_bits(bits).to_f64()), "{bits:#x}");
        assert!(value.is_nan() || Format::HALF.encode(value) == u64::from(bits), "{bits:#x}");
    }
}

#[test]
fn constants_have_all_their_bits() {
    for (ours, truth) in [(Wide::PI, big(-1.0).acos()), (Wide::LN_2, big(2.0).ln())] {
        assert!((from_wide(ours) / truth - 1u8).abs() < big(1.0) >> 127);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn numbers_survive_being_written_and_read(bits: u64, which in 0..11usize) {
        let scalar = Scalar::ALL[which];
        let number = Number::from_bits(scalar, bits & scalar.mask());
        prop_assert_eq!(Number::parse(&number.literal()), Some(number));
        let decimal = Number::parse(&scalar.decimal(bits & scalar.mask())).unwrap();
        prop_assert!(number.to_wide().is_nan() || decimal.to_bits(scalar, Rounding::NearestEven) == bits & scalar.mask());
    }

    #[test]
    fn ranks_keep_the_order_of_values(a: u64, b: u64, which in 0..11usize) {
        let scalar = Scalar::ALL[which];
        let (a, b) = (a & scalar.mask(), b & scalar.mask());
        prop_assert_eq!(scalar.unrank(scalar.rank(a)), a);
        let less = Number::from_bits(scalar, a).to_wide().less(Number::from_bits(scalar, b).to_wide());
        prop_assert!(!less || scalar.rank(a) < scalar.rank(b));
    }
}
