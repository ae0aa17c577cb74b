//! `ocl-spec new`.

use super::options::BuildOptions;
use super::output::print;
use super::save::save_all;
use super::{CommandResult, WORKERS, exit, progress};
use crate::import::skeleton;
use crate::report::{CaseReport, Human};
use crate::run::{NamedKernel, Status};
use crate::session::{Config, FileKind, OutputFile, Session, bind_case, check_outputs, lint, save};
use crate::spec::{Source, Spec, Suite, read_text};
use miette::{IntoDiagnostic, WrapErr, miette};
use std::path::{Path, PathBuf};

/// The JSON Schema that is put beside a new spec, for editors.
const SCHEMA: &str = "ocl-spec.schema.json";

#[derive(clap::Args)]
pub struct NewArgs {
    /// Files of OpenCL, CUDA or HIP code, which are joined in this order
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The spec to write [default: the last file's path, with .toml]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the spec if it is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    building: BuildOptions,
}

impl NewArgs {
    pub fn run(&self) -> CommandResult {
        let config = self.building.applied_to(Config::default());
        let build_options = config.build_options.clone();
        let mut session = Session::with_workers(config, WORKERS, 1)?;
        let out = self.out.clone().unwrap_or(self.last_file().with_extension("toml"));
        let spec = std::path::absolute(&out).into_diagnostic()?;
        let mut files = Vec::new();
        for file in &self.files {
            read_text(file)
                .into_diagnostic()
                .wrap_err_with(|| format!("cannot read {}", file.display()))?;
            if spec.canonicalize().ok() == file.canonicalize().ok() {
                return Err(miette!("the spec would replace the kernel"));
            }
            files.push(std::path::absolute(file).into_diagnostic()?);
        }
        let probe = suite_that_builds(&files)?;
        let output = OutputFile::new("--out", &out, Some(FileKind::Spec));
        check_outputs(&[output], || probe.files(&probe.cases, &build_options).concat())?;
        let kernels = self.kernels(&mut session, &probe)?;

        let relative = |file: PathBuf| {
            let relative = pathdiff::diff_paths(&file, spec.with_file_name("")).unwrap_or(file);
            relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        let files: Vec<String> = files.into_iter().map(relative).collect();
        let code = bind_case(&probe, probe.cases[0], None, &build_options)?.bound.code;
        let text = skeleton(&files, &code, SCHEMA, &kernels);
        save_all(&[(out.clone(), text.as_bytes())], self.force)?;
        let schema = out.with_file_name(SCHEMA);
        if !schema.exists() {
            save(&schema, format!("{:#}\n", Spec::schema().as_value()))?;
        }
        print(&format!("wrote {}; fill in `expect` there, then run it\n", out.display()))?;
        Ok(exit::SUCCESS)
    }

    fn last_file(&self) -> &Path {
        self.files.last().expect("the command requires a file")
    }

    /// The code's kernels, as the device's compiler sees them.
    fn kernels(&self, session: &mut Session, probe: &Suite) -> miette::Result<Vec<NamedKernel>> {
        let (report, kernels) = session.describe(probe, &mut progress::on_stderr())?;
        if let Some(case) =
            report.cases.into_iter().find(|case| case.outcome.status != Status::Pass)
        {
            // The user knows the file, and has never seen the spec that built it.
            let case =
                CaseReport { id: self.last_file().display().to_string(), rerun: None, ..case };
            return Err(miette!("{}", Human::default().case(&case).trim_end()));
        }
        if kernels.is_empty() {
            let help = "a template has a kernel only for each instance that the file makes";
            return Err(miette!(help = help, "{} has no kernel", self.last_file().display()));
        }
        Ok(kernels)
    }
}

/// One case, which builds `files` and launches nothing.
fn suite_that_builds(files: &[PathBuf]) -> miette::Result<Suite> {
    let file =
        toml_edit::Array::from_iter(files.iter().map(|file| file.to_string_lossy().to_string()));
    let text = format!("test.build = {{ file = {file}, expect_build = true }}");
    Ok(lint(vec![Source::new(Path::new("new"), text)])?)
}
