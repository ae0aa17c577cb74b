//! Specs and cases for the unit tests of this folder.

use crate::spec::model::{Bound, Expression, Form, Kernel};
use crate::spec::{Source, Suite, Target};
use std::path::Path;

/// The suite of one spec, whose ids start with `t/`.
pub fn suite(text: &str) -> Suite {
    let source = Source::new(Path::new("t.toml"), text.to_string());
    Suite::new(vec![source]).unwrap_or_else(|_| panic!("this does not lint: {text}"))
}

/// Every case of a spec, bound for the nominal device.
pub fn bound_cases(text: &str) -> Vec<Bound> {
    let suite = suite(text);
    let bind = |&case| suite.specs[0].bind(case, &Target::nominal()).unwrap();
    suite.cases.iter().map(bind).collect()
}

/// The first case of a test with these keys.
pub fn bound(keys: &str) -> Bound {
    bound_cases(&format!("[test.a]\n{keys}")).remove(0)
}

pub fn expression(keys: &str) -> Expression {
    let Form::Expression(test) = bound(keys).form else { panic!("not an expression: {keys}") };
    test
}

/// A kernel test with these keys, whose last argument is an `int[1]` called `out`.
pub fn kernel(keys: &str) -> Kernel {
    let keys = format!("source = ''\n{keys}\nargs.out = {{ type = 'int[1]', expect = 1 }}");
    let Form::Kernel(test) = bound(&keys).form else { panic!("not a kernel test: {keys}") };
    test
}
