//! A set of specs with all of their cases. Making one is what lints them.

use super::diagnostic::Diagnostic;
use crate::diagnostic::Problem;
use crate::spec::file::matrix::MAX_CASES;
use crate::spec::{Case, Source, Spec, Target, Test};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::PathBuf;

/// Specs in which lint found nothing.
pub struct Suite {
    pub specs: Vec<Spec>,
    /// In the order of the files, and within a test with the widths of a family together.
    pub cases: Vec<Case>,
}

/// What became of one combination of a test's types, axes and widths.
enum LintedPoint {
    /// `when`, or the rules for images, leave it out.
    Excluded,
    /// Whether it is a case could not be told.
    Undecided(Vec<Problem>),
    Case {
        id: String,
        problems: Vec<Problem>,
    },
}

impl LintedPoint {
    fn of(spec: &Spec, case: Case, nominal: &Target) -> LintedPoint {
        match spec.exists(case, nominal) {
            Ok(false) => LintedPoint::Excluded,
            Err(problems) => LintedPoint::Undecided(problems),
            Ok(true) => {
                let mut problems = spec.bind(case, nominal).err().unwrap_or_default();
                problems.extend(spec.citation(case, nominal).err().into_iter().flatten());
                LintedPoint::Case { id: spec.id(case), problems }
            }
        }
    }
}

/// Why a test has no cases, though it has combinations.
fn all_excluded(test: &Test) -> Problem {
    match &test.keys.when {
        Some(when) => Problem::new(&when.text.span, "this is never true, so the test has no cases"),
        None => {
            let language = test.language;
            let message = format!(
                "{language} does not define this test's image format, or its sampler for it"
            );
            Problem::new(&test.name.span, message)
        }
    }
}

struct Linter {
    specs: Vec<Spec>,
    /// For each spec.
    problems: Vec<Vec<Problem>>,
}

impl Linter {
    fn new(sources: Vec<Source>) -> Linter {
        let parse = |source| {
            let mut problems = Vec::new();
            (Spec::parse(source, &mut problems), problems)
        };
        let (specs, problems) = sources.into_par_iter().map(parse).unzip();
        Linter { specs, problems }
    }

    /// Every combination of every test, or none if they are too many.
    fn combinations(&mut self) -> Vec<Case> {
        let mut all = Vec::new();
        for (spec, (parsed, problems)) in self.specs.iter().zip(&mut self.problems).enumerate() {
            if parsed.tests.is_empty() && problems.is_empty() {
                let problem = Problem::new(&(0..0), "this file has no tests");
                problems.push(problem.help("a test is a table: `[test.name]`"));
            }
            for (test, Test { name, grid, .. }) in parsed.tests.iter().enumerate() {
                if name.is_empty() || name.contains(char::is_control) {
                    problems.push(Problem::new(&name.span, "a test's name is one line of text"));
                }
                if all.len() + grid.points > MAX_CASES {
                    let message = format!(
                        "with this test there are more than the limit of {MAX_CASES} cases"
                    );
                    problems.push(Problem::new(&name.span, message));
                    return Vec::new();
                }
                all.extend((0..grid.points).map(|point| Case { spec, test, point }));
            }
        }
        all
    }

    /// Binds every combination, and gives those that are cases.
    fn cases(&mut self) -> Vec<Case> {
        let nominal = Target::nominal();
        let combinations = self.combinations();
        let lint = |case: Case| (case, LintedPoint::of(&self.specs[case.spec], case, &nominal));
        let linted: Vec<_> = combinations.into_par_iter().map(lint).collect();

        let mut cases = Vec::new();
        let mut spec_of_id = HashMap::new();
        // How many combinations of the present test have been left out so far.
        let mut excluded = 0;
        for (case, combination) in linted {
            let test = &self.specs[case.spec].tests[case.test];
            let problems = &mut self.problems[case.spec];
            if case.point == 0 {
                excluded = 0;
            }
            match combination {
                LintedPoint::Excluded => excluded += 1,
                LintedPoint::Undecided(found) => problems.extend(found),
                LintedPoint::Case { id, problems: found } => {
                    problems.extend(found);
                    if let Some(other) = spec_of_id.insert(id.clone(), case.spec) {
                        let other = &self.specs[other].source.name;
                        let problem =
                            Problem::new(&test.name.span, format!("duplicate case id `{id}`"));
                        problems.push(
                            problem.help(format!("{other} has it too; rename a test or a file")),
                        );
                    }
                    cases.push(case);
                }
            }
            if excluded == test.grid.points {
                problems.push(all_excluded(test));
            }
        }
        cases
    }
}

impl Suite {
    pub fn new(sources: Vec<Source>) -> Result<Suite, Vec<Diagnostic>> {
        let mut linter = Linter::new(sources);
        let cases = linter.cases();
        let mut diagnostics = Vec::new();
        for (spec, problems) in linter.specs.iter().zip(linter.problems) {
            diagnostics.extend(Diagnostic::all(&spec.source, problems));
        }
        if diagnostics.is_empty() {
            Ok(Suite { specs: linter.specs, cases })
        } else {
            Err(diagnostics)
        }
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
