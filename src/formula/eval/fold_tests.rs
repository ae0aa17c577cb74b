//! Both paths give a fold the value that a plain loop does.

use crate::formula::testing::evaluate;
use crate::value::{Number, Scalar};

/// For each `x` from 0 to 19.
fn assert_folds(text: &str, wanted: impl Fn(i64) -> i64) {
    let column: Vec<u64> = (0..20).collect();
    for (x, row) in evaluate(text, &[(Scalar::Int, &column)], false).into_iter().enumerate() {
        let wanted = Number::int(wanted(x as i64));
        assert_eq!((row.exact, row.integer), (Ok(wanted), Some(wanted)), "{text} at {x}");
    }
}

#[test]
fn each_row_has_its_own_range() {
    assert_folds("fold(k in 3..x, s = x, 2 * s - k)", |x| (3..x).fold(x, |s, k| 2 * s - k));
}

#[test]
fn the_parts_of_a_state_change_at_once() {
    assert_folds("fold(k in 0..x, s = [1, 2, 3], s.yzx)[0]", |x| x % 3 + 1);
}

#[test]
fn the_state_widens_to_what_the_step_gives() {
    assert_folds("int(fold(k in 0..1, s = x, s / 2 + 0.0) * 2)", |x| x);
    assert_folds("fold(k in 0..x, s = 0, s + [1, k])[1]", |x| (0..x).sum());
}

#[test]
fn folds_and_reductions_nest() {
    assert_folds("fold(k in 0..x, s = 1, sum(j in 0..2, s + j))", |x| {
        (0..x).fold(1, |s, _| 2 * s + 1)
    });
    assert_folds("sum(j in 0..x, fold(k in 0..j, s = 1, 2 * s))", |x| (1 << x) - 1);
    assert_folds("fold(k in 0..x, s = 1, fold(j in 0..2, t = k, t + s) - s)", |x| {
        1 + (0..x).sum::<i64>()
    });
}

#[test]
fn a_fault_in_a_step_is_one_only_in_the_rows_that_take_it() {
    let rows =
        evaluate("fold(k in 0..x, s = 0, s + 6 / (2 - k))", &[(Scalar::Int, &[2, 3])], false);
    assert_eq!(rows[0].integer, Some(Number::int(9)));
    assert_eq!((rows[1].integer, rows[1].exact.is_err()), (None, true));
}

#[test]
fn a_sum_over_a_state_is_not_taken_from_another_row() {
    let text = "fold(k in 0..2, s = x, sum(j in 0..20, j < 2 ? s : 0))";
    assert_folds(text, |x| 4 * x);
}
