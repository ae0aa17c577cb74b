//! Bounds at chosen points, against values worked out by hand.

use super::{Approximate, Computation, NoBound, derived_bound};
use crate::formula::testing::{compile, scope_of_columns};
use crate::formula::{Exact, Inputs};
use crate::reference::Op;
use crate::value::{Arithmetic, Scalar, Strided, power_of_two};

/// The bound for a formula of the floats `x` and `y`, in units of float's `u = 2^-24`.
fn bound(text: &str, [x, y]: [f32; 2], approximate: &[(Op, Approximate)]) -> Result<f64, NoBound> {
    let (mut graph, root) = compile(text, &scope_of_columns(&[Scalar::Float; 2]));
    let computation = Computation {
        result: Scalar::Float,
        operations: Scalar::Float,
        accumulator: Scalar::Float,
        arithmetic: Arithmetic::default(),
        approximate,
        draws: &[],
    };
    let bound = derived_bound(&mut graph, root, &computation)?;
    let bytes = [x, y].map(f32::to_ne_bytes);
    let columns = bytes.each_ref().map(|bytes| Strided::dense(Scalar::Float, bytes));
    let value = Exact::new(&graph, 1000).value(bound, Inputs { columns: &columns, memory: &[] });
    Ok(value.unwrap().to_wide().to_f64() / power_of_two(-24))
}

#[test]
fn each_operation_adds_its_own_error_to_what_it_is_given() {
    for (text, wanted) in [
        ("-fabs(x)", 0.0),
        ("x * y", 12.0),
        ("x * y * y", 12.0 * 4.0 + 48.0),
        // A division may be off by 2.5 ulp, which is 5 u.
        ("x / y", 0.75 * 5.0),
        ("x * y - y", 12.0 + 8.0),
        ("x + y - 7", 3.0 + 4.0 + 7.0),
        ("fmax(x * y, 100)", 0.0),
        ("x * y < 13 ? 1.0 : 3.0", 0.0),
        ("x * y < 12 ? 1.0 : 3.0", power_of_two(25)),
        ("sum(k in 0..10, x)", 30.0 * 10.0),
    ] {
        let found = bound(text, [3.0, 4.0], &[]).unwrap();
        assert!((found - wanted).abs() <= wanted * 1e-5, "{text}: {found}");
    }
}

#[test]
fn a_cheaper_form_has_a_wider_limit() {
    let found = bound("x / y", [3.0, 4.0], &[(Op::Divide, Approximate::Native)]).unwrap();
    assert_eq!(found.round(), 0.75 * 2.0 * 8192.0);
}

#[test]
fn some_formulas_have_no_bound() {
    for (text, why) in [
        ("float(int(x * y))", NoBound::InexactInteger),
        ("tan(x * y)", NoBound::UnknownSlope { function: "tan" }),
        ("lgamma(x)", NoBound::NoStandardLimit { function: "lgamma" }),
    ] {
        assert_eq!(bound(text, [3.0, 4.0], &[]), Err(why), "{text}");
    }
}
