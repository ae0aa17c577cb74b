//! `ocl-spec new`.

use super::Outcome;
use super::options::{Building, Running, linted};
use super::output::{print, save, save_all};
use super::overwrite::{self, Output, Precious};
use super::session::Session;
use crate::import::skeleton;
use crate::report::Human;
use crate::run::{Mode, Status};
use crate::spec::{Source, Spec, read_text};
use miette::{IntoDiagnostic, WrapErr, miette};
use std::path::{Path, PathBuf};

const SCHEMA: &str = "ocl-spec.schema.json";

#[derive(clap::Args)]
pub struct New {
    /// A .cl, .cu or .hip file
    kernel: PathBuf,
    /// The spec to write [default: the kernel's path, with .toml]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the spec if it is there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    building: Building,
}

impl New {
    pub fn run(&self) -> Outcome {
        let running = Running { building: self.building.clone(), ..Running::default() };
        let mut session = Session::with_workers(&running, 1)?;
        let code = read_text(&self.kernel)
            .into_diagnostic()
            .wrap_err_with(|| format!("cannot read {}", self.kernel.display()))?;
        let out = self.out.clone().unwrap_or(self.kernel.with_extension("toml"));
        let [kernel, spec] =
            [&self.kernel, &out].map(|path| std::path::absolute(path).into_diagnostic());
        let (kernel, spec) = (kernel?, spec?);
        if spec.canonicalize().ok() == kernel.canonicalize().ok() {
            return Err(miette!("the spec would replace the kernel"));
        }
        let file = toml_edit::Value::from(kernel.to_string_lossy().as_ref());
        let probe = linted(vec![Source::new(
            Path::new("new"),
            format!("test.build = {{ file = {file}, expect_build = true }}"),
        )])?;
        let output = Output::new("--out", &out, Some(Precious::Spec));
        overwrite::check(&[output], || {
            probe.files(&probe.cases, &self.building.build_options).concat()
        })?;
        session.settings.mode = Mode::Describe;
        let report = session.run(&probe, &probe.cases, &mut |_| {})?;
        if let Some(case) = report.cases.iter().find(|case| case.outcome.status != Status::Pass) {
            let case = crate::report::CaseReport {
                rerun: None,
                id: self.kernel.display().to_string(),
                ..case.clone()
            };
            return Err(miette!("{}", Human::default().case(&case).trim_end()));
        }
        if session.kernels.is_empty() {
            let help = "a template has a kernel only for each instance that the file makes";
            return Err(miette!(help = help, "{} has no kernel", self.kernel.display()));
        }
        let relative = pathdiff::diff_paths(&kernel, spec.with_file_name("")).unwrap_or(kernel);
        let relative = relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let text =
            skeleton(&relative, &code, &self.building.build_options, SCHEMA, &session.kernels);
        save_all(&[(out.clone(), text.as_bytes())], self.force)?;
        if !out.with_file_name(SCHEMA).exists() {
            save(&out.with_file_name(SCHEMA), format!("{:#}\n", Spec::schema().as_value()))?;
        }
        print(&format!("wrote {}; fill in `expect` there, then run it\n", out.display()))?;
        Ok(0)
    }
}
