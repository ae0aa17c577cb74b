//! `ocl-spec import`.

use super::options::TextFormat;
use super::output::{print, print_json};
use super::save::save_all;
use super::{CommandResult, exit};
use crate::import::piglit::{EXTENSIONS, Imported, distinct_name};
use crate::report::printable;
use crate::spec::files_with;
use miette::miette;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum OtherTool {
    /// The .cl and .program_test files of piglit's cl-program-tester
    Piglit,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    #[arg(value_enum)]
    from: OtherTool,
    /// Test files, folders of them, or globs
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The folder for the specs and their code
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    /// With `json`, the case id of every test
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
}

impl ImportArgs {
    pub fn run(&self) -> CommandResult {
        let originals = files_with(&self.paths, &EXTENSIONS)?;
        let all = import_all(&originals);
        self.save(&all, &originals)?;

        let tests = all.iter().flat_map(|imported| &imported.tests);
        let total = tests.clone().count();
        let carried = tests.filter(|test| test.id.is_some()).count();
        match self.format {
            TextFormat::Json => print_json("files", &all)?,
            TextFormat::Human => {
                let remarks: String = all.iter().map(remarks).collect();
                let out = self.out.display();
                print(&format!("{remarks}imported {carried} of {total} tests into {out}\n"))?;
            }
        }
        Ok(if carried < total { exit::FAILURE } else { exit::SUCCESS })
    }

    /// A file's spec goes where the file is below the folder that named it.
    fn folder_for(&self, file: &Path) -> PathBuf {
        let below = self.paths.iter().find_map(|root| file.strip_prefix(root).ok()?.parent());
        self.out.join(below.unwrap_or(Path::new("")))
    }

    fn save(&self, all: &[Imported], originals: &[PathBuf]) -> miette::Result<()> {
        let originals: HashSet<PathBuf> =
            originals.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let mut files = Vec::new();
        for imported in all {
            let folder = self.folder_for(&imported.from);
            for (name, text) in &imported.files {
                let path = folder.join(name);
                if path.canonicalize().is_ok_and(|path| originals.contains(&path)) {
                    let help = "give --out another folder";
                    return Err(miette!(
                        help = help,
                        "{} is one of the tests to import",
                        path.display()
                    ));
                }
                files.push((path, text.as_bytes()));
            }
        }
        save_all(&files, self.force)
    }
}

/// Each file gets a stem of its own, since that is the start of its case ids.
fn import_all(files: &[PathBuf]) -> Vec<Imported> {
    let mut taken = HashSet::new();
    let mut stems = Vec::new();
    for file in files {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        stems.push(distinct_name(&stem, &mut taken));
    }
    files.par_iter().zip(&stems).map(|(file, stem)| Imported::new(file, stem)).collect()
}

/// A line for each test of a file that was left out, and for each note on it.
fn remarks(imported: &Imported) -> String {
    let line = |remark: &str| printable(&format!("{}: {remark}", imported.from.display())) + "\n";
    let mut text = String::new();
    for test in &imported.tests {
        if let Some(problem) = &test.problem {
            text += &line(&format!("left out {}: {problem}", test.name));
        }
    }
    for note in &imported.notes {
        text += &line(note);
    }
    text
}
