//! A parsed spec file, with its tests and the ids of their cases.

use super::keys::{Document, TestKeys};
use super::load::Source;
use super::matrix::{Case, CaseGrid, MatrixChoice};
use super::read::read_file;
use super::structs::{Layouts, layouts};
use super::text::Text;
use crate::diagnostic::Problem;
use crate::value::{Language, Scalar};
use std::collections::HashMap;

pub struct Spec {
    pub source: Source,
    pub tests: Vec<Test>,
    /// The structs, as each language lays them out.
    pub(in crate::spec) structs: HashMap<Language, Layouts>,
}

pub struct Test {
    pub name: Text,
    /// With the defaults filled in.
    pub keys: TestKeys,
    pub language: Language,
    pub(in crate::spec) grid: CaseGrid,
    /// Some key could not be read, so that what seems to be missing may not be.
    pub(in crate::spec) damaged: bool,
    /// The same test with the code and the launch of its reference, if that is a kernel.
    pub(in crate::spec) reference_kernel: Option<Box<Test>>,
}

impl Spec {
    /// Reads what can be read, and adds the rest to `problems`.
    pub fn parse(source: Source, problems: &mut Vec<Problem>) -> Spec {
        let document: Document = read_file(&source.text, problems).unwrap_or_default();
        let declared = document.r#struct.unwrap_or_default();
        let structs =
            Language::ALL.map(|language| (language, layouts(&declared, language, problems)));
        let defaults = document.defaults.unwrap_or_default();
        let mut tests = Vec::new();
        for (name, own) in document.test.unwrap_or_default() {
            tests.push(Test::new(name, own, &defaults, problems));
        }

        Spec { source, tests, structs: structs.into() }
    }

    /// The JSON Schema of a spec file.
    pub fn schema() -> schemars::Schema {
        let settings = schemars::generate::SchemaSettings::draft07();
        settings.into_generator().into_root_schema_for::<Document>()
    }

    /// Such as `math/sin/float4`.
    pub fn id(&self, case: Case) -> String {
        let test = &self.tests[case.test];
        self.id_with(test, &test.grid.case_label(case.point))
    }

    /// The id without the axes of `tune`, if the test has any.
    pub fn problem_id(&self, case: Case) -> Option<String> {
        let test = &self.tests[case.test];
        test.grid.has_tunings().then(|| self.id_with(test, &test.grid.problem_label(case.point)))
    }

    /// The id without its width and its tuning. It seeds the inputs, so that all of those share them.
    pub fn family_id(&self, case: Case) -> String {
        let test = &self.tests[case.test];
        self.id_with(test, &test.grid.family_label(case.point))
    }

    fn id_with(&self, test: &Test, label: &str) -> String {
        let separator = if label.is_empty() { "" } else { "/" };
        format!("{}/{}{separator}{label}", self.source.stem, test.name)
    }
}

impl Test {
    fn new(name: Text, own: TestKeys, defaults: &TestKeys, problems: &mut Vec<Problem>) -> Test {
        own.check_form(defaults, problems);
        let damaged = own.written.damaged || defaults.written.damaged;
        let mut keys = own.with_defaults(defaults);
        keys.join_same_buffers(problems);
        let language = language_of(&keys, problems);
        let grid = CaseGrid::new(&name, &keys, problems);
        let mut test = Test { name, keys, language, grid, damaged, reference_kernel: None };
        test.reference_kernel = test.with_reference_kernel(problems).map(Box::new);
        test
    }

    fn with_reference_kernel(&self, problems: &mut Vec<Problem>) -> Option<Test> {
        let keys = self.keys.of_reference_kernel()?;
        let own = self.keys.reference.as_ref()?;
        let has_own_language = own.language.is_some() || own.file.is_some();
        let language = if has_own_language { language_of(&keys, problems) } else { self.language };
        // The axes are the test's, whose problems have been reported.
        let grid = CaseGrid::new(&self.name, &keys, &mut Vec::new());
        let name = self.name.clone();
        Some(Test { name, keys, language, grid, damaged: self.damaged, reference_kernel: None })
    }

    pub fn is_expression(&self) -> bool {
        self.keys.expr.is_some()
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.keys.tags.iter().flatten().map(Text::as_str)
    }

    /// What `T` is in a case, if the test has `types`.
    pub fn scalar(&self, point: usize) -> Option<Scalar> {
        self.grid.scalar(point)
    }

    /// What `N` is in a case.
    pub fn width(&self, point: usize) -> u8 {
        self.grid.width(point).unwrap_or(1)
    }

    /// Cases of one family differ only in width.
    pub fn family(&self, point: usize) -> usize {
        self.grid.family(point)
    }

    /// Where a case lies on each axis of `matrix` and of `tune`.
    pub fn coordinates(&self, point: usize) -> Vec<MatrixChoice> {
        self.grid.coordinates(point)
    }
}

fn language_of(keys: &TestKeys, problems: &mut Vec<Problem>) -> Language {
    let Some(name) = &keys.language else {
        let last_file = keys.file.iter().flatten().last();
        return last_file.map(|file| Language::of_file(file)).unwrap_or_default();
    };
    Language::parse(name).unwrap_or_else(|| {
        problems.push(Problem::unknown(&name.span, "language", name, Language::names()));
        Language::default()
    })
}

#[cfg(test)]
impl Spec {
    /// The spec `t.toml` with this text, and the messages of the problems in reading it.
    pub(in crate::spec) fn of_text(text: &str) -> (Spec, Vec<String>) {
        let mut problems = Vec::new();
        let spec = Spec::parse(Source::new("t.toml".as_ref(), text.into()), &mut problems);
        (spec, problems.into_iter().map(|problem| problem.message).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_vary_fastest_and_types_slowest() {
        let (spec, _) = Spec::of_text(
            "[test.a]\ntypes = ['int', 'half']\nwidths = [1, 3]\n\
             matrix = { n = [[2, 5], 7], m = { name = 'big', size = 9 } }",
        );
        let case = |point| Case { spec: 0, test: 0, point };
        assert_eq!(spec.tests[0].grid.points, 8);
        assert_eq!(spec.id(case(1)), "t/a/int3,n=2x5,m=big");
        assert_eq!(spec.id(case(6)), "t/a/half,n=7,m=big");
        assert_eq!(spec.family_id(case(7)), spec.id(case(6)));
        assert_eq!(spec.tests[0].coordinates(6)[0].position, 1);
    }

    #[test]
    fn one_pass_finds_every_problem() {
        let (_, problems) = Spec::of_text(
            "[test.a]\nexpr = 'x'\ngrid = 1\nglobl = 2\ntags = 3\nwidths = [2, 2]\nlanguage = 'c'",
        );
        let expected = [
            "unknown key `globl`",
            "expected a string, found an integer",
            "`grid` is for kernel tests, and this test has `expr`",
            "unknown language `c`",
            "duplicate case id: `widths` has `2` twice",
        ];
        assert_eq!(problems, expected);
    }
}
