//! A test's device code as one text, with the headers that it includes written out.

use crate::spec::c::directives;
use crate::spec::model::Code;
use crate::spec::{IncludeSearch, include_directives, read_text};
use std::path::{Path, PathBuf};

struct Inliner {
    search: IncludeSearch,
    /// The headers that must not be included again: those that are open, and those with `#pragma once`.
    excluded: Vec<PathBuf>,
}

/// The header without its `#pragma once`, if it has one.
fn without_pragma_once(header: &str) -> Option<String> {
    let pragma = directives(header).into_iter().find(|directive| {
        directive.name == "pragma" && directive.operands.iter().map(|token| token.text).eq(["once"])
    })?;
    Some(format!("{}{}", &header[..pragma.span.start], &header[pragma.span.end..]))
}

impl Inliner {
    /// `text`, which is in `folder`, with each header that is found in place of its `#include`.
    fn inline(&mut self, text: &str, folder: &Path) -> String {
        let mut lines: Vec<String> = text.lines().map(|line| format!("{line}\n")).collect();
        for include in include_directives(text) {
            let Some(path) = self.search.find(&include.header, folder) else { continue };
            // One that cannot be read stays an `#include`, for the compiler to complain of.
            let Ok(header) = read_text(&path) else { continue };
            let first_line = *include.lines.start();
            for number in include.lines {
                if let Some(line) = lines.get_mut(number) {
                    *line = "\n".into();
                }
            }
            if !self.excluded.contains(&path) {
                lines[first_line] = self.inline_header(&header, &path);
            }
        }
        lines.concat()
    }

    fn inline_header(&mut self, header: &str, path: &Path) -> String {
        let folder = path.parent().expect("a file is in a folder");
        self.excluded.push(path.into());
        if let Some(rest) = without_pragma_once(header) {
            return self.inline(&rest, folder);
        }
        let inlined = self.inline(header, folder);
        self.excluded.retain(|other| other != path);
        inlined
    }
}

pub(super) fn self_contained(code: &Code) -> String {
    let Some(source) = &code.source else { return String::new() };
    let mut inliner = Inliner { search: IncludeSearch::of(code), excluded: Vec::new() };
    inliner.inline(&source.text, &code.folder)
}

#[cfg(test)]
mod tests {
    use super::without_pragma_once;

    #[test]
    fn only_the_directive_counts_as_pragma_once() {
        assert_eq!(without_pragma_once("# pragma once\nint a;\n").unwrap(), "\nint a;\n");
        assert_eq!(without_pragma_once("// #pragma once\nint a;\n"), None);
    }
}
