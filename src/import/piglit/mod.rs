//! Turns the files of piglit's `cl-program-tester` into specs.

mod argument;
mod argument_keys;
mod config;
mod error;
mod translate;
mod word;

use super::toml_text::key;
use crate::spec::{
    Declarations, Header, Source, Suite, has_extension, include_directives, read_text,
};
use config::PiglitFile;
use error::{Translated, Untranslatable};
use serde::Serialize;
use std::collections::HashSet;
use std::io;
use std::path::{Component, Path, PathBuf};
use translate::PiglitTest;

pub const EXTENSIONS: [&str; 2] = ["cl", "program_test"];

#[derive(Serialize)]
pub struct ImportedTest {
    /// What piglit calls it.
    pub name: String,
    /// Its case, unless it was left out.
    pub id: Option<String>,
    /// Why it was left out.
    pub problem: Option<String>,
    /// Its table in the spec, unless it was left out.
    #[serde(skip)]
    table: Option<String>,
}

impl ImportedTest {
    fn left_out(name: &str, why: impl ToString) -> ImportedTest {
        ImportedTest { name: name.into(), id: None, problem: Some(why.to_string()), table: None }
    }
}

#[derive(Serialize)]
pub struct Imported {
    pub from: PathBuf,
    /// In piglit's order. A file with no tests, or that cannot be read, counts as one.
    pub tests: Vec<ImportedTest>,
    /// What is amiss in tests that were carried over.
    pub notes: Vec<String>,
    /// The spec, its code and that code's headers: each path from the spec's folder, with its text.
    #[serde(skip)]
    pub files: Vec<(PathBuf, String)>,
}

/// A name that needs no quotes in a shell, and that is not among `taken`, to which it is added.
pub fn distinct_name(name: &str, taken: &mut HashSet<String>) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-+.".contains(c);
    let words: Vec<&str> = name.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
    let joined = words.join("_");
    let plain = match joined.trim_matches('.') {
        "" => "test",
        plain => plain,
    };
    let mut candidate = plain.to_string();
    let mut number = taken.len();
    while !taken.insert(candidate.to_lowercase()) {
        number += 1;
        candidate = format!("{plain}_{number}");
    }
    candidate
}

fn read(path: &Path) -> Translated<String> {
    read_text(path).map_err(|cause| Untranslatable::Unreadable { path: path.into(), cause })
}

impl Imported {
    /// The spec is to be called `stem`.
    pub fn new(from: &Path, stem: &str) -> Imported {
        let mut imported =
            Imported { from: from.into(), tests: Vec::new(), notes: Vec::new(), files: Vec::new() };
        if let Err(why) = imported.translate(stem) {
            imported.tests = vec![ImportedTest::left_out("the whole file", why)];
        }
        imported
    }

    fn translate(&mut self, stem: &str) -> Translated<()> {
        let text = read(&self.from)?.replace("\r\n", "\n").replace('\r', "\n");
        let is_code = has_extension(&self.from, "cl");
        let mut file =
            if is_code { PiglitFile::of_code(&text)? } else { PiglitFile::parse(&text)? };
        let code_name = format!("{stem}.cl");
        let start = translate::defaults(&file.config, &code_name)?;
        let code = match (file.source.take(), file.config.get("program_source_file")) {
            (Some(code), _) => code,
            (None, Some(name)) => read(&self.from.with_file_name(name))?,
            (None, None) => return Err(Untranslatable::NoProgram),
        };
        self.add_tests(&file, &Declarations::of(&code), stem);

        let options = file.config.get("build_options").unwrap_or_default();
        let code_files = self.with_headers(code_name.clone().into(), code.clone(), options);
        let spec_name = PathBuf::from(format!("{stem}.toml"));
        let spec = self.spec_that_lints(&start, &spec_name, &code_name, &code);
        if let Some(spec) = spec.map_err(Untranslatable::CannotLint)? {
            self.files.push((spec_name, spec));
            self.files.extend(code_files);
        }
        Ok(())
    }

    fn add_tests(&mut self, file: &PiglitFile, code: &Declarations, stem: &str) {
        let mut taken = HashSet::new();
        let mut add = |name: &str, keys: Translated<String>| {
            let own_name = distinct_name(name, &mut taken);
            self.tests.push(match keys {
                Ok(keys) => ImportedTest {
                    name: name.into(),
                    id: Some(format!("{stem}/{own_name}")),
                    problem: None,
                    table: Some(format!("\n[test.{}]\n{keys}", key(&own_name))),
                },
                Err(why) => ImportedTest::left_out(name, why),
            });
        };
        for own in &file.tests {
            add(
                own.get("name").unwrap_or("test"),
                PiglitTest { own, config: &file.config }.keys(code),
            );
        }
        if file.tests.is_empty() {
            add("build", translate::build_test(&file.config));
        }
    }

    /// The code's file and its headers. piglit runs in some folder above the test, and `-I` is relative to that.
    fn with_headers(
        &mut self,
        name: PathBuf,
        code: String,
        options: &str,
    ) -> Vec<(PathBuf, String)> {
        let named = options.split("-I").skip(1).filter_map(|rest| rest.split_whitespace().next());
        let mut folders = Vec::new();
        for folder in ["."].into_iter().chain(named) {
            folders.extend(self.from.ancestors().skip(1).map(|above| above.join(folder)));
        }
        let mut files = vec![(name, code)];
        let mut next = 0;
        while let Some((_, text)) = files.get(next) {
            for include in include_directives(text) {
                let Header::Quoted(name) = include.header else { continue };
                let path = PathBuf::from(&name);
                if files.iter().any(|(known, _)| *known == path) {
                    continue;
                }
                let stays_inside =
                    path.components().all(|part| matches!(part, Component::Normal(_)));
                match folders.iter().find_map(|folder| read_text(&folder.join(&path)).ok()) {
                    Some(text) if stays_inside => files.push((path, text)),
                    Some(_) => self.notes.push(format!(
                        "its header {name} is outside its folder, and was not copied"
                    )),
                    None => self.notes.push(format!("its header {name} was not found")),
                }
            }
            next += 1;
        }
        files
    }

    /// The spec that begins with `start`. Tests that lint refuses are left out, until it refuses
    /// none or none is left.
    fn spec_that_lints(
        &mut self,
        start: &str,
        spec_name: &Path,
        code_name: &str,
        code: &str,
    ) -> io::Result<Option<String>> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(code_name), code)?;
        loop {
            let mut kept = Vec::new();
            let mut first_lines = Vec::new();
            let mut text = start.to_string();
            let mut line = 1 + start.lines().count();
            for test in &mut self.tests {
                let Some(table) = &test.table else { continue };
                first_lines.push(line);
                line += table.lines().count();
                text += table;
                kept.push(test);
            }
            if kept.is_empty() {
                return Ok(None);
            }
            let source = Source::new(&folder.path().join(spec_name), text.clone());
            let Err(problems) = Suite::new(vec![source]) else { return Ok(Some(text)) };
            for problem in problems {
                let guilty = match first_lines.partition_point(|&line| line <= problem.line) {
                    // A problem before the first test is every test's.
                    0 => &mut kept[..],
                    after => &mut kept[after - 1..after],
                };
                for test in guilty {
                    **test = ImportedTest::left_out(&test.name, &problem.message);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_plain_and_differ_in_more_than_case() {
        let mut taken = HashSet::new();
        let names = ["a (b)", "..", "A b", "a_b"].map(|name| distinct_name(name, &mut taken));
        assert_eq!(names, ["a_b", "test", "A_b_3", "a_b_4"]);
    }

    #[test]
    fn a_damaged_file_gives_tests_or_reasons() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("t.cl");
        crate::spec::fuzz(&[include_str!("../../../tests/suite/piglit_sample.cl")], |text| {
            std::fs::write(&path, text).unwrap();
            let imported = Imported::new(&path, "t");
            assert!(imported.tests.iter().all(|test| test.id.is_some() != test.problem.is_some()));
            imported.tests.iter().all(|test| test.id.is_some())
        });
    }
}
