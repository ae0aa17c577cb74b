//! One suite for both paths: the fast path never claims what the exact path denies.

use super::exact::UNSETTLED;
use crate::formula::testing::{Evaluated, both_paths, compile, evaluate, scope_of_columns};
use crate::formula::{Attempt, Binding, Evaluator, Id, Inputs, Memory, RowFault, Scope, Tape};
use crate::value::oracle::{Random, contains, from_wide};
use crate::value::{Ball, Element, Number, Rounding, Scalar, Strided, Vector};

/// The value or the fault of a formula where `x` is the integer 0.
fn constant(text: &str) -> String {
    let rows = evaluate(text, &[(Scalar::Int, &[0])], false);
    assert_paths_agree(text, &rows);
    match &rows[0].exact {
        Ok(number) => number.to_string(),
        Err(fault) => fault.clone(),
    }
}

#[test]
fn formulas_mean_mathematics() {
    for (text, value) in [
        ("1 + 2 * 3 << 1", "14"),
        ("-7 / 2", "-3"),
        ("7 / 2.0", "3.5"),
        ("0xffffffffffffffff * 0xffffffffffffffff >> 64", "18446744073709551614"),
        ("char(200)", "-56"),
        ("(uchar)-1", "255"),
        ("1e308 * 180 / 360", "5e307"),
        ("float(0.1)", "0.10000000149011612"),
        ("convert_half_rtz(65519.9 + 100)", "65504.0"),
        ("0x1.8p1", "3.0"),
        ("floor(log10(1000)) + cbrt(27) + pow(2, 3)", "14.0"),
        ("sum(k in 0..5, sum(j in 0..k, j))", "10"),
        ("all(k in 0..0, 0) && !any(k in 0..3, k > 2)", "1"),
        ("float4(1, 2, 3, 4).wzyx.s1", "3.0"),
        ("cross([1, 0, 0], [0, 1, 0]).z", "1.0"),
        ("shuffle2([1, 2], [3, 4], [7, 0]).x", "4"),
        ("prime_below(8192) + prime_in(24, 30)", "8220"),
        ("fit_primes(1024, 3, 0) * fit_primes(1024, 3, 1) * fit_primes(1024, 3, 2)", "1001"),
        ("x == 0 ? 1 : 1 / x", "1"),
        ("1 / x", "divides an integer by zero"),
        ("[5, 6][x + 2]", "reads index 2 of a list, which has 2 elements"),
        ("1 << 300", "makes an integer of more than 255 bits"),
    ] {
        assert_eq!(constant(text), value, "{text}");
    }
}

/// Gives the number of rows that the fast path vouches for.
pub(super) fn assert_paths_agree(text: &str, rows: &[Evaluated]) -> usize {
    let agrees = |row: &Evaluated| match &row.exact {
        Ok(exact) => {
            // The exact path itself is good to about 100 bits.
            let widened = |mut ball: Ball| {
                ball.radius += if ball.mid.is_finite() { ball.mid.abs() * 1e-29 } else { 0.0 };
                ball
            };
            let unsigned_zero =
                |ball: Ball| ball.mid == 0.0 && ball.radius > 0.0 && !exact.is_true();
            row.ball.is_none_or(|ball| {
                unsigned_zero(ball) || contains(widened(ball), &from_wide(exact.to_wide()))
            }) && row.integer.is_none_or(|n| n == *exact)
        }
        Err(why) if why == UNSETTLED => true,
        Err(_) => row.ball.is_none() && row.integer.is_none(),
    };
    for (index, row) in rows.iter().enumerate() {
        let exact = row.exact.as_ref().map(|number| number.literal());
        assert!(agrees(row), "{text}, row {index}: {exact:?}, {:?}, {:?}", row.ball, row.integer);
    }
    rows.iter()
        .filter(|row| row.integer.is_some() || row.ball.is_some_and(|b| b.radius.is_finite()))
        .count()
}

fn random_formula(random: &mut Random, depth: u32) -> String {
    let shapes = [
        "(A + B)",
        "(A - B)",
        "(A * B)",
        "(A / B)",
        "fmin(A, B)",
        "fmax(A, B)",
        "(A < B ? A : 0.1)",
        "(A == B ? 1.5 : B)",
        "sqrt(A)",
        "fabs(A)",
        "floor(A)",
        "float(A)",
        "convert_half_rtp(A)",
        "exp(A)",
        "log(A)",
        "sin(A)",
        "pow(A, B)",
        "atan2(A, B)",
        "(isinf(A) ? pi : B)",
        "cosh(A)",
    ];
    if depth == 0 {
        return ["x", "y", "z", "x", "0.3", "3.0"][random.bits() as usize % 6].into();
    }
    let shape = shapes[random.bits() as usize % shapes.len()];
    let [a, b] = [(); 2].map(|()| {
        let depth = random.bits() as u32 % depth;
        random_formula(random, depth)
    });
    shape.replace('A', &a).replace('B', &b)
}

#[test]
fn the_fast_path_bounds_its_own_error_on_random_formulas() {
    let mut random = Random(5);
    let (mut sure, mut unsettled, mut total) = (0, 0, 0);
    for round in 0..600 {
        let text = random_formula(&mut random, 3);
        let columns =
            [(); 3].map(|()| (0..300).map(|_| random.double().to_bits()).collect::<Vec<_>>());
        let rows =
            evaluate(&text, &[0, 1, 2].map(|n| (Scalar::Double, &columns[n][..])), round % 2 == 0);
        sure += assert_paths_agree(&text, &rows);
        unsettled += rows.iter().filter(|row| row.exact.is_err()).count();
        total += rows.len();
    }
    assert!(unsettled < total / 100, "the exact path gives up on {unsettled} of {total} rows");
    assert!(sure > total * 3 / 4, "the fast path vouches for {sure} of {total} rows");
}

#[test]
fn reductions_agree_on_both_paths() {
    let mut random = Random(6);
    let floats: Vec<f32> = (0..40 * 40).map(|_| random.unit() as f32 - 0.5).collect();
    let element = Element::Vector(Vector::new(Scalar::Float, 1));
    for (text, rows, all_sure) in [
        ("sum(k in 0..37, a[i / 40][k] * a[k][i % 40])", 700, true),
        ("sum(k in 0..40, fabs(a[i / 40][k] * a[i % 40][k]))", 700, true),
        ("sum(k in 0..5, a[i + k] * a[40 - k])", 700, true),
        ("sum(k in 0..1600, a[k] * a[k])", 1, true),
        ("max(k in i..1600, a[k])", 3, true),
        ("sum(k in 0..i, a[k])", 300, true),
        ("a[i] / sum(k in 0..40, exp(a[i / 40][k] - max(j in 0..40, a[i / 40][j])))", 300, true),
        ("min(k in 0..1600, int(a[k] * 1000) + i)", 2, true),
        ("sum(k in -1..2, i + k >= 0 ? a[i + k] : 0)", 300, true),
        ("sum(k in 0..3, a[i + k] * a[k])", 1600, false),
    ] {
        let mut scope = Scope::default();
        scope.bind(
            "a",
            Binding::Memory(Memory { slot: 0, element: element.clone(), shape: vec![40, 40] }),
        );
        scope.bind("i", Binding::Row { rows, divisor: 1, modulus: rows });
        let (graph, root) = compile(text, &scope);
        let inputs = Inputs { columns: &[], memory: &[bytemuck::cast_slice(&floats)] };
        let sure =
            assert_paths_agree(text, &both_paths(&graph, root, inputs, rows as usize, false));
        assert_eq!(sure == rows as usize, all_sure, "{text}");
    }
}

/// Runs a formula of `x` on the rows of `bits` after the first, and asks the evaluator a question.
fn ask<T>(
    text: &str,
    scalar: Scalar,
    bits: &[u64],
    question: impl FnOnce(&mut Evaluator, Id, Inputs) -> T,
) -> T {
    let (graph, root) = compile(text, &scope_of_columns(&[scalar]));
    let tape = Tape::new(&graph, &[root], false);
    let column = Strided { scalar, bytes: bytemuck::cast_slice(bits), stride: 8 };
    let inputs = Inputs { columns: &[column], memory: &[] };
    let mut evaluator = Evaluator::new(&graph, &tape, 1000);
    evaluator.run(inputs, 1, bits.len() - 1);
    question(&mut evaluator, root, inputs)
}

#[test]
fn a_condition_in_doubt_is_settled_exactly() {
    let xs = [0.0, 1e-300, -1e-300, 1.0].map(f64::to_bits);
    ask("exp(x) > 1", Scalar::Double, &xs, |evaluator, root, inputs| {
        assert_eq!(evaluator.result(root).doubt[..3], [true, true, false]);
        assert_eq!(evaluator.truths(root, inputs).unwrap()[..4], [1, 0, 1, 0]);
    });
}

#[test]
fn a_row_with_no_value_is_a_fault_or_false_as_the_caller_chooses() {
    ask("6 / x > 2", Scalar::Int, &[0, 1, 0, 3, 2], |evaluator, root, inputs| {
        let fault = RowFault { row: 2, message: "divides an integer by zero".into() };
        assert_eq!(evaluator.truths(root, inputs), Err(fault));
        assert_eq!(evaluator.truths_or_false(root, inputs)[..5], [1, 0, 0, 1, 0]);
    });
}

#[test]
fn stored_values_are_correctly_rounded_where_the_fast_path_cannot_tell() {
    let xs = [0.0, 1e-300, -1e-300].map(f64::to_bits);
    for (rounding, wanted) in [
        (Rounding::Up, [1f32.next_up(), 1.0]),
        (Rounding::Down, [1.0, 1f32.next_down()]),
        (Rounding::NearestEven, [1.0, 1.0]),
    ] {
        let bits = ask("exp(x)", Scalar::Double, &xs, |evaluator, root, inputs| {
            evaluator.stored(root, inputs, Scalar::Float, rounding).unwrap()
        });
        assert_eq!(bits[..2], wanted.map(|x| u64::from(x.to_bits())), "{rounding:?}");
    }
}

#[test]
fn the_fast_path_assists_with_a_reduction_that_is_too_long_for_the_exact_path() {
    ask("sum(k in 0..x, k)", Scalar::Int, &[0, 2000], |evaluator, root, inputs| {
        let refusal = evaluator.exact_at(1).value(root, inputs);
        assert_eq!(refusal, Err("reduces over more than 1000 terms".into()));
        assert!(!evaluator.assist(0, &[root]) && !evaluator.assist(2, &[root]));
        assert!(evaluator.assist(1, &[root]));
        let assisted = evaluator.exact_at(1).enclose(root, inputs, Attempt::Assisted);
        assert_eq!(assisted.unwrap().number(), Number::int(1_999_000));
    });
}
