//! The code that a spec has for a case.

use crate::spec::model::{Bound, Form};
use indexmap::IndexSet;

/// All that the user wrote of a case's code, to be searched for the names that it uses.
pub(super) fn user_text(case: &Bound) -> String {
    let source = case.code.source.as_ref().map_or("", |source| &source.text);
    match &case.form {
        Form::Expression(test) => format!("{source}\n{}", test.expr.text),
        Form::Kernel(_) => format!("{source}\n{}", instances(case).join(" ")),
    }
}

/// The kernels of a case that C++ makes only if asked: those named with template arguments or a cast.
pub(super) fn instances(case: &Bound) -> Vec<String> {
    match &case.form {
        Form::Kernel(test) if case.code.language.facts().is_cxx => {
            let names = test.launches.iter().filter_map(|launch| launch.kernel.clone());
            let distinct: IndexSet<_> = names.filter(|name| name.contains(['<', '('])).collect();
            distinct.into_iter().collect()
        }
        _ => Vec::new(),
    }
}
