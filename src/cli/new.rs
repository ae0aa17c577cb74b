//! `ocl-spec new`.

use super::options::BuildOptions;
use super::output::print;
use super::save::save_all;
use super::{CommandResult, WORKERS, exit, progress};
use crate::import::skeleton;
use crate::report::{CaseReport, Human};
use crate::run::{NamedKernel, Status};
use crate::session::{Config, FileKind, OutputFile, Session, check_outputs, lint, save};
use crate::spec::{Source, Spec, Suite, read_text};
use miette::{IntoDiagnostic, WrapErr, miette};
use std::path::{Path, PathBuf};

/// The JSON Schema that is put beside a new spec, for editors.
const SCHEMA: &str = "ocl-spec.schema.json";

#[derive(clap::Args)]
pub struct NewArgs {
    /// A .cl, .cu or .hip file
    kernel: PathBuf,
    /// The spec to write [default: the kernel's path, with .toml]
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
        let code = read_text(&self.kernel)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot read {}", self.kernel.display()))?;
        let out = self.out.clone().unwrap_or(self.kernel.with_extension("toml"));
        let kernel = std::path::absolute(&self.kernel).into_diagnostic()?;
        let spec = std::path::absolute(&out).into_diagnostic()?;
        if spec.canonicalize().ok() == kernel.canonicalize().ok() {
            return Err(miette!("the spec would replace the kernel"));
        }
        let probe = suite_that_builds(&kernel)?;
        let output = OutputFile::new("--out", &out, Some(FileKind::Spec));
        check_outputs(&[output], || probe.files(&probe.cases, &build_options).concat())?;
        let kernels = self.kernels(&mut session, &probe)?;

        let relative = pathdiff::diff_paths(&kernel, spec.with_file_name("")).unwrap_or(kernel);
        let relative = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let text = skeleton(&relative, &code, &build_options, SCHEMA, &kernels);
        save_all(&[(out.clone(), text.as_bytes())], self.force)?;
        let schema = out.with_file_name(SCHEMA);
        if !schema.exists() {
            save(&schema, format!("{:#}\n", Spec::schema().as_value()))?;
        }
        print(&format!("wrote {}; fill in `expect` there, then run it\n", out.display()))?;
        Ok(exit::SUCCESS)
    }

    /// The file's kernels, as the device's compiler sees them.
    fn kernels(&self, session: &mut Session, probe: &Suite) -> miette::Result<Vec<NamedKernel>> {
        let (report, kernels) = session.describe(probe, &mut progress::on_stderr())?;
        if let Some(case) =
            report.cases.into_iter().find(|case| case.outcome.status != Status::Pass)
        {
            // The user knows the file, and has never seen the spec that built it.
            let case = CaseReport { id: self.kernel.display().to_string(), rerun: None, ..case };
            return Err(miette!("{}", Human::default().case(&case).trim_end()));
        }
        if kernels.is_empty() {
            let help = "a template has a kernel only for each instance that the file makes";
            return Err(miette!(help = help, "{} has no kernel", self.kernel.display()));
        }
        Ok(kernels)
    }
}

/// One case, which builds `file` and launches nothing.
fn suite_that_builds(file: &Path) -> miette::Result<Suite> {
    let file = toml_edit::Value::from(file.to_string_lossy().as_ref());
    let text = format!("test.build = {{ file = {file}, expect_build = true }}");
    Ok(lint(vec![Source::new(Path::new("new"), text)])?)
}
