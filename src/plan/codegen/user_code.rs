//! The code that a spec has for a case.

use crate::spec::model::{Bound, Form, Listing};
use indexmap::IndexSet;

/// The text after a `#line`, so that the compiler's messages name the user's own file and line.
pub(super) fn with_line_directive(listing: &Listing) -> String {
    let file = listing.file.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "/");
    format!("#line {} \"{file}\"\n{}\n", listing.line, listing.text)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_leave_its_directive() {
        let listing = Listing { text: "x".into(), file: "a\\b\"\n.toml".into(), line: 7 };
        assert_eq!(with_line_directive(&listing), "#line 7 \"a/b//.toml\"\nx\n");
    }
}
