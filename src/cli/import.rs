//! `ocl-spec import`.

use super::Outcome;
use super::lint::TextFormat;
use super::output::{print, save_all};
use crate::import::piglit::{EXTENSIONS, Imported, distinct_name};
use crate::report::printable;
use crate::spec::files_with;
use miette::miette;
use rayon::prelude::*;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Origin {
    /// The .cl and .program_test files of piglit's cl-program-tester
    Piglit,
}

#[derive(clap::Args)]
pub struct Import {
    #[arg(value_enum)]
    from: Origin,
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

impl Import {
    /// A file's spec goes where the file is below the folder that named it.
    fn folder_for(&self, file: &Path) -> PathBuf {
        let below = self.paths.iter().find_map(|root| file.strip_prefix(root).ok()?.parent());
        self.out.join(below.unwrap_or(Path::new("")))
    }

    pub fn run(&self) -> Outcome {
        let (found, mut stems) = (files_with(&self.paths, &EXTENSIONS)?, HashSet::new());
        let stem = |file: &PathBuf| {
            distinct_name(&file.file_stem().unwrap_or_default().to_string_lossy(), &mut stems)
        };
        let stems: Vec<String> = found.iter().map(stem).collect();
        let all: Vec<Imported> =
            found.par_iter().zip(&stems).map(|(file, stem)| Imported::new(file, stem)).collect();

        let originals: HashSet<PathBuf> =
            found.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let mut files = Vec::new();
        for imported in &all {
            let folder = self.folder_for(&imported.from);
            files.extend(
                imported.files.iter().map(|(name, text)| (folder.join(name), text.as_bytes())),
            );
        }
        if let Some((path, _)) = files
            .iter()
            .find(|(path, _)| path.canonicalize().is_ok_and(|path| originals.contains(&path)))
        {
            return Err(miette!(
                help = "give --out another folder",
                "{} is one of the tests to import",
                path.display()
            ));
        }
        save_all(&files, self.force)?;

        let tests = || all.iter().flat_map(|imported| &imported.tests);
        let (total, carried) = (tests().count(), tests().filter(|test| test.id.is_some()).count());
        let mut text = String::new();
        for Imported { from, tests, notes, .. } in &all {
            let left_out = tests.iter().filter_map(|test| {
                Some(format!("left out {}: {}", test.name, test.problem.as_ref()?))
            });
            text.extend(
                left_out
                    .chain(notes.clone())
                    .map(|line| printable(&format!("{}: {line}", from.display())) + "\n"),
            );
        }
        print(&match self.format {
            TextFormat::Human => {
                format!("{text}imported {carried} of {total} tests into {}\n", self.out.display())
            }
            TextFormat::Json => {
                format!("{:#}\n", serde_json::json!({ "version": 1, "files": all }))
            }
        })?;
        Ok(u8::from(carried < total))
    }
}
