//! What the unit tests of this module share.

use crate::spec::model::{Form, Kernel};
use crate::spec::{Source, Suite, Target};
use std::path::Path;

pub fn suite(text: &str) -> Suite {
    Suite::new(vec![Source::new(Path::new("t.toml"), text.into())]).unwrap()
}

/// The first case of a spec, on a nominal device.
pub fn first_case(suite: &Suite) -> Form {
    suite.specs[0].bind(suite.cases[0], &Target::nominal()).unwrap().form
}

/// A spec whose one kernel test has these keys besides its code and its size.
pub fn kernel_suite(keys: &str) -> Suite {
    suite(&format!("[test.t]\nsource = 'kernel void k() {{}}'\nglobal = 1\n{keys}"))
}

pub fn kernel_test(keys: &str) -> Kernel {
    let Form::Kernel(test) = first_case(&kernel_suite(keys)) else { panic!("no kernel test") };
    test
}
