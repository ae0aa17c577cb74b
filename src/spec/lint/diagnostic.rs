//! A problem as the user sees it: with its file, its line, and an excerpt.

use crate::diagnostic::Problem;
use crate::spec::Source;
use miette::{LabeledSpan, NamedSource};
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Debug, thiserror::Error, serde::Serialize)]
#[error("{message}")]
pub struct Diagnostic {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: Option<String>,
    #[serde(skip)]
    label: LabeledSpan,
    #[serde(skip)]
    text: NamedSource<Arc<String>>,
}

impl miette::Diagnostic for Diagnostic {
    fn help(&self) -> Option<Box<dyn std::fmt::Display + '_>> {
        Some(Box::new(self.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(&self.text)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(self.label.clone())))
    }
}

impl Diagnostic {
    /// `text` is that of `source`, shared between all of its diagnostics.
    fn new(problem: Problem, source: &Source, text: &Arc<String>) -> Diagnostic {
        let start = text.floor_char_boundary(problem.span.start);
        let end = text.floor_char_boundary(problem.span.end).max(start);
        let (line, column) = source.position(start);
        Diagnostic {
            file: source.name.clone(),
            line,
            column,
            message: problem.message,
            help: problem.help,
            label: LabeledSpan::underline(start..end),
            text: NamedSource::new(&source.name, text.clone()),
        }
    }

    /// The problems in the file's order. The cases of a test often have the same problem, each with
    /// its own type or size in the message, so of those at one place that start alike only the first stays.
    pub fn all(source: &Source, mut problems: Vec<Problem>) -> Vec<Diagnostic> {
        if problems.is_empty() {
            return Vec::new();
        }
        problems.sort_by_key(|problem| (problem.span.start, problem.span.end));
        let opening = |problem: &Problem| problem.message.split(' ').take(2).collect::<String>();
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert((problem.span.clone(), opening(problem))));
        let text = Arc::new(source.text.clone());
        problems.into_iter().map(|problem| Diagnostic::new(problem, source, &text)).collect()
    }

    /// In bytes, of the lines that an excerpt would show.
    pub fn longest_line_nearby(&self) -> usize {
        let (before, after) = self.text.inner().split_at(self.label.offset());
        let nearby = before.rsplit('\n').take(2).chain(after.split('\n').take(2));
        nearby.map(str::len).max().unwrap_or(0)
    }
}
