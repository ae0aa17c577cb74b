//! Loads a set of specs and finds every problem in them, with no device.

use super::Target;
use super::load::Source;
use super::matrix::{Case, MAX_CASES};
use super::{Spec, Test};
use crate::diagnostic::Problem;
use indexmap::IndexSet;
use miette::{LabeledSpan, NamedSource};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

/// A problem, with the file that it is in.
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
    /// In bytes, of the lines that an excerpt would show.
    pub fn longest_line_nearby(&self) -> usize {
        let (before, after) = self.text.inner().split_at(self.label.offset());
        before
            .rsplit('\n')
            .take(2)
            .chain(after.split('\n').take(2))
            .map(str::len)
            .max()
            .unwrap_or(0)
    }

    /// In the file's order, with one problem for each place: cases repeat each other's.
    pub fn all(source: &Source, mut problems: Vec<Problem>) -> Vec<Diagnostic> {
        problems.sort_by_key(|problem| (problem.span.start, problem.span.end));
        let kind = |problem: &Problem| problem.message.split(' ').take(2).collect::<String>();
        let mut seen = IndexSet::new();
        problems.retain(|problem| seen.insert((problem.span.clone(), kind(problem))));
        let text = Arc::new(if problems.is_empty() { String::new() } else { source.text.clone() });
        let diagnostic = |Problem { span, message, help, .. }| {
            let [start, end] = [span.start, span.end].map(|at| source.text.floor_char_boundary(at));
            let (line, column) = source.position(start);
            let (label, text) = (
                LabeledSpan::underline(start..end.max(start)),
                NamedSource::new(&source.name, text.clone()),
            );
            Diagnostic { file: source.name.clone(), line, column, message, help, label, text }
        };
        problems.into_iter().map(diagnostic).collect()
    }
}

/// Specs in which lint found nothing.
pub struct Suite {
    pub specs: Vec<Spec>,
    /// In the order of the files, and within a test with the widths of a family together.
    pub cases: Vec<Case>,
}

impl Suite {
    pub fn new(sources: Vec<Source>) -> Result<Suite, Vec<Diagnostic>> {
        let parse = |source| {
            let mut problems = Vec::new();
            (Spec::parse(source, &mut problems), problems)
        };
        let (specs, mut problems): (Vec<Spec>, Vec<Vec<Problem>>) =
            sources.into_par_iter().map(parse).unzip();
        let mut candidates = Vec::new();
        'specs: for (spec, (parsed, problems)) in specs.iter().zip(&mut problems).enumerate() {
            if parsed.tests.is_empty() && problems.is_empty() {
                problems.push(
                    Problem::new(&(0..0), "this file has no tests")
                        .help("a test is a table: `[test.name]`"),
                );
            }
            for (test, Test { name, grid, .. }) in parsed.tests.iter().enumerate() {
                if name.is_empty() || name.contains(char::is_control) {
                    problems.push(Problem::new(&name.span, "a test's name is one line of text"));
                }
                if candidates.len() + grid.points > MAX_CASES {
                    problems.push(Problem::new(
                        &name.span,
                        format!(
                            "with this test there are more than the limit of {MAX_CASES} cases"
                        ),
                    ));
                    candidates.clear();
                    break 'specs;
                }
                candidates.extend((0..grid.points).map(|point| Case { spec, test, point }));
            }
        }

        let nominal = Target::nominal();
        let lint = |&case: &Case| match specs[case.spec].exists(case, &nominal) {
            Ok(true) => {
                (Some(specs[case.spec].id(case)), specs[case.spec].problems_of(case, &nominal))
            }
            Ok(false) => (None, None),
            Err(problems) => (None, Some(problems)),
        };
        let linted: Vec<_> = candidates.par_iter().map(lint).collect();
        let (mut cases, mut owners, mut has_cases) = (Vec::new(), HashMap::new(), false);
        for (case, (id, found)) in candidates.into_iter().zip(linted) {
            let (test, problems) = (&specs[case.spec].tests[case.test], &mut problems[case.spec]);
            has_cases = (has_cases && case.point > 0) || id.is_some() || found.is_some();
            problems.extend(found.into_iter().flatten());
            if !has_cases && case.point + 1 == test.grid.points {
                problems.push(match &test.keys.when {
                    Some(when) => Problem::new(
                        &when.text.span,
                        "this is never true, so the test has no cases",
                    ),
                    None => Problem::new(
                        &test.name.span,
                        format!(
                            "{} does not define this test's image format, or its sampler for it",
                            test.language
                        ),
                    ),
                });
            }
            let Some(id) = id else { continue };
            if let Some(first) = owners.insert(id.clone(), case.spec) {
                let problem = Problem::new(&test.name.span, format!("duplicate case id `{id}`"));
                problems.push(problem.help(format!(
                    "{} has it too; rename a test or a file",
                    specs[first].source.name
                )));
            }
            cases.push(case);
        }
        let found = specs
            .iter()
            .zip(problems)
            .flat_map(|(spec, problems)| Diagnostic::all(&spec.source, problems));
        let diagnostics: Vec<_> = found.collect();
        if diagnostics.is_empty() { Ok(Suite { specs, cases }) } else { Err(diagnostics) }
    }

    /// For each case, the files other than its spec that it reads in a run with these
    /// `--build-options`, which may say where headers are. For a header that is not found, it has
    /// the places where that may appear.
    pub fn files(&self, cases: &[Case], build_options: &str) -> Vec<Vec<PathBuf>> {
        let target = Target { options: build_options.into(), ..Target::nominal() };
        cases.par_iter().map(|&case| self.specs[case.spec].files(case, &target)).collect()
    }

    /// The specs, and every file that one of their cases reads.
    pub fn all_files(&self, build_options: &str) -> Vec<PathBuf> {
        let specs = self.specs.iter().map(|spec| PathBuf::from(&spec.source.name));
        specs.chain(self.files(&self.cases, build_options).into_iter().flatten()).collect()
    }

    pub fn id(&self, case: Case) -> String {
        self.specs[case.spec].id(case)
    }

    pub fn ids(&self) -> Vec<String> {
        self.cases.iter().map(|&case| self.id(case)).collect()
    }

    pub fn test(&self, case: Case) -> &Test {
        &self.specs[case.spec].tests[case.test]
    }
}

impl Spec {
    /// `None` if the case is sound. The list may be empty, for a case that needs a real device.
    fn problems_of(&self, case: Case, nominal: &Target) -> Option<Vec<Problem>> {
        let of_test = self.bind(case, nominal).err();
        let of_rule = self.citation(case, nominal).err();
        of_test.into_iter().chain(of_rule).reduce(|one, other| [one, other].concat())
    }

    fn files(&self, case: Case, nominal: &Target) -> Vec<PathBuf> {
        let test = &self.tests[case.test];
        let mut files = IndexSet::new();
        // A test whose sizes need a real device does not bind here, but its paths still do.
        let _ = self.with_binder(case, nominal, |binder| {
            let scope = binder.definitions();
            let code = binder.code(&scope);
            let expression = test.keys.expr.as_ref().and_then(|text| binder.splice(text, &scope));
            let headers = code.headers(expression.as_deref().unwrap_or_default());
            files.extend(code.path);
            files.extend(headers.found.into_iter().map(|header| header.path));
            files.extend(headers.missing);
            for (_, argument) in test.keys.args.iter().flatten() {
                let expected = argument.0.expect_file.as_ref().filter(|_| !self.source.recording);
                for text in argument.0.file.iter().chain(expected) {
                    files.extend(binder.path(text, &scope));
                }
            }
            Some(())
        });
        if !test.is_expression()
            && let Ok(bound) = self.bind(case, nominal)
        {
            files.extend(bound.files());
        }
        files.into_iter().collect()
    }
}

impl super::model::Bound {
    /// The files other than the spec that the case reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.code.path.iter().cloned().collect();
        files.extend(self.code.included_headers().into_iter().map(|header| header.path));
        if let super::model::Form::Kernel(kernel) = &self.form {
            files.extend(kernel.arguments.iter().flat_map(|argument| argument.files()).cloned());
        }
        files
    }
}
