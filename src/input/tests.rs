//! The inputs of whole tests, from the text of their specs.

use super::{Amount, ExpressionInputs, PAGE, initial_contents};
use crate::spec::model::Form;
use crate::spec::{Source, Suite, Target};

/// The first case of a spec.
fn bound(text: &str) -> Form {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.toml");
    std::fs::write(&path, text).unwrap();
    let suite = Suite::new(vec![Source::read(&path).unwrap()]).unwrap();
    suite.specs[0].bind(suite.cases[0], &Target::nominal()).unwrap().form
}

/// The second page of `x` and `y` under a condition, unless that accepts nothing.
fn pairs_where(condition: &str) -> Option<Vec<(i32, i32)>> {
    let text = format!(
        "[test.t]\nexpr = 'x ^ y'\nargs = {{ x = 'int', y = 'int' }}\nresult = 'int'\n\
         expect = 'x ^ y'\nwhere = '{condition}'"
    );
    let Form::Expression(test) = bound(&text) else { panic!("it is an expression test") };
    let inputs = ExpressionInputs::new(&test.oracle, Amount::Rows(4 * PAGE as u64), 1);
    let mut maker = inputs.page_maker();
    let pair = |(&x, &y): (&u64, &u64)| (x as i32, y as i32);
    maker.fill(PAGE as u64).then(|| maker.page[0].iter().zip(&maker.page[1]).map(pair).collect())
}

#[test]
fn every_row_meets_the_condition_however_rare() {
    assert!(pairs_where("x < y").unwrap().iter().all(|(x, y)| x < y));

    let rare = pairs_where("x == 123456 && y % 7 == 3").unwrap();
    assert!(rare.iter().all(|&(x, y)| x == 123456 && y % 7 == 3));
    assert!(rare.iter().any(|&pair| pair != rare[0]));

    assert_eq!(pairs_where("x * x == 2 + 0 * y"), None);
}

/// The first input of a kernel test, whose keys are `keys`.
fn buffer(keys: &str) -> Result<Vec<i32>, String> {
    let text = format!(
        "[test.t]\nsource = 'kernel void t(global int *x) {{}}'\nglobal = 1\n\
         args.x = {{ type = 'int[1000]', expect = 'x[i]', {keys} }}"
    );
    let Form::Kernel(test) = bound(&text) else { panic!("it is a kernel test") };
    let mut values = vec![0; 1000];
    initial_contents(&test, 0, 1, &[], bytemuck::cast_slice_mut(&mut values))
        .map_err(|problem| problem.message)?;
    Ok(values)
}

#[test]
fn a_ranged_buffer_has_both_ends_and_its_hard_values() {
    let values = buffer("range = [-1000000, 1000000], hard = [77]").unwrap();
    assert_eq!(values.iter().min(), Some(&-1_000_000));
    assert_eq!(values.iter().max(), Some(&1_000_000));
    assert!(values.contains(&77));
}

#[test]
fn a_formula_fills_a_buffer_or_names_the_first_element_that_it_cannot() {
    assert_eq!(buffer("value = 'i * i'").unwrap()[999], 999 * 999);
    assert_eq!(
        buffer("value = '7 / (i % 400 - 300)'").unwrap_err(),
        "the `value` of `x` divides an integer by zero, at i = 300"
    );
}
