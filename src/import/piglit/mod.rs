//! Turns the files of piglit's `cl-program-tester` into specs.

mod argument;
mod config;
mod translate;

use super::key;
use crate::spec::{Declarations, Header, Source, Suite, has_extension, includes, read_text};
use serde::Serialize;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub const EXTENSIONS: [&str; 2] = ["cl", "program_test"];

#[derive(Serialize)]
pub struct Test {
    /// What piglit calls it.
    pub name: String,
    /// Its case, unless it was left out.
    pub id: Option<String>,
    /// Why it was left out.
    pub problem: Option<String>,
    /// Its name and its keys in the spec.
    #[serde(skip)]
    table: (String, String),
}

#[derive(Serialize)]
pub struct Imported {
    pub from: PathBuf,
    /// In piglit's order. A file with no tests, or that cannot be read, counts as one.
    pub tests: Vec<Test>,
    /// What is amiss in tests that were carried over.
    pub notes: Vec<String>,
    /// The spec and then its code, by their paths from the spec's folder.
    #[serde(skip)]
    pub files: Vec<(PathBuf, String)>,
}

/// A name that needs no quotes in a shell, and that is not among `taken`, to which it is added.
pub fn distinct_name(name: &str, taken: &mut HashSet<String>) -> String {
    let words = name
        .split(|c: char| !c.is_alphanumeric() && !"_-+.".contains(c))
        .filter(|word| !word.is_empty());
    let plain = Some(words.collect::<Vec<_>>().join("_").trim_matches('.').to_string())
        .filter(|plain| !plain.is_empty());
    let plain = plain.unwrap_or("test".into());
    let first = if taken.contains(&plain.to_lowercase()) { taken.len() + 1 } else { 1 };
    let mut candidates =
        (first..).map(|n| if n == 1 { plain.clone() } else { format!("{plain}_{n}") });
    candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

fn read(path: &Path) -> Result<String, String> {
    read_text(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

impl Imported {
    /// The spec is to be called `stem`.
    pub fn new(from: &Path, stem: &str) -> Imported {
        let mut imported =
            Imported { from: from.into(), tests: Vec::new(), notes: Vec::new(), files: Vec::new() };
        if let Err(problem) = read(from).and_then(|text| {
            imported.translate(&text.replace("\r\n", "\n").replace('\r', "\n"), stem)
        }) {
            let whole = Test {
                name: "the whole file".into(),
                id: None,
                problem: Some(problem),
                table: Default::default(),
            };
            imported.tests = vec![whole];
        }
        if imported.tests.iter().all(|test| test.id.is_none()) {
            imported.files.clear();
        }
        imported
    }

    fn translate(&mut self, text: &str, stem: &str) -> Result<(), String> {
        let is_code = has_extension(&self.from, "cl");
        let file = if is_code { config::File::of_code(text) } else { config::File::parse(text) }?;
        let code_name = format!("{stem}.cl");
        let start = translate::defaults(&file.config, &code_name)?;
        let code = match (file.source, file.config.get("program_source_file")) {
            (Some(code), _) => code,
            (None, Some(name)) => read(&self.from.with_file_name(name))?,
            (None, None) => return Err("it has no program".into()),
        };
        let (declarations, mut taken) = (Declarations::of(&code), HashSet::new());
        let tests = file.tests.iter().map(|test| {
            (test.get("name").unwrap_or("test"), translate::test(test, &file.config, &declarations))
        });
        let build = file.tests.is_empty().then(|| ("build", translate::build_test(&file.config)));
        for (name, keys) in tests.chain(build) {
            let own = distinct_name(name, &mut taken);
            let (id, problem) =
                (keys.is_ok().then(|| format!("{stem}/{own}")), keys.as_ref().err().cloned());
            self.tests.push(Test {
                name: name.into(),
                id,
                problem,
                table: (own, keys.unwrap_or_default()),
            });
        }
        self.files = vec![(format!("{stem}.toml").into(), String::new()), (code_name.into(), code)];
        self.add_includes(file.config.get("build_options").unwrap_or_default());
        self.leave_out_what_does_not_lint(&start)
            .map_err(|cause| format!("cannot try the spec: {cause}"))
    }

    /// Copies the headers. piglit runs in some folder above the test, and `-I` is relative to that.
    fn add_includes(&mut self, options: &str) {
        let named = options.split("-I").skip(1).filter_map(|rest| rest.split_whitespace().next());
        let folders: Vec<PathBuf> = (["."].into_iter().chain(named))
            .flat_map(|folder| self.from.ancestors().skip(1).map(move |above| above.join(folder)))
            .collect();
        let mut next = 1;
        while let Some((_, text)) = self.files.get(next) {
            for (_, header) in includes(text) {
                let Header::Quoted(name) = header else { continue };
                let name = PathBuf::from(name);
                let stays_inside =
                    name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
                match folders.iter().find_map(|folder| read_text(&folder.join(&name)).ok()) {
                    _ if self.files.iter().any(|(known, _)| *known == name) => {}
                    Some(text) if stays_inside => self.files.push((name, text)),
                    Some(_) => self.notes.push(format!(
                        "its header {} is outside its folder, and was not copied",
                        name.display()
                    )),
                    None => self.notes.push(format!("its header {} was not found", name.display())),
                }
            }
            next += 1;
        }
    }

    /// Writes the spec, after `start`, with the tests that lint.
    fn leave_out_what_does_not_lint(&mut self, start: &str) -> std::io::Result<()> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join(&self.files[1].0), &self.files[1].1)?;
        while self.tests.iter().any(|test| test.id.is_some()) {
            let (mut text, mut first_lines, mut line) =
                (start.to_string(), Vec::new(), 1 + start.lines().count());
            for (position, Test { table: (name, keys), .. }) in
                self.tests.iter().enumerate().filter(|(_, test)| test.id.is_some())
            {
                first_lines.push((line, position));
                text += &format!("\n[test.{}]\n{keys}", key(name));
                line += 2 + keys.lines().count();
            }
            self.files[0].1.clone_from(&text);
            let Err(problems) =
                Suite::new(vec![Source::new(&folder.path().join(&self.files[0].0), text)])
            else {
                break;
            };
            for problem in problems {
                // A problem before the first test is every test's.
                let after = first_lines.partition_point(|(line, _)| *line <= problem.line);
                for &(_, position) in
                    if after == 0 { &first_lines[..] } else { &first_lines[after - 1..after] }
                {
                    (self.tests[position].id, self.tests[position].problem) =
                        (None, Some(problem.message.clone()));
                }
            }
        }
        Ok(())
    }
}
