//! `ocl-spec repro`.

use super::options::{OneCase, RunOptions};
use super::output::print;
use super::save::refuse_existing;
use super::{CommandResult, WORKERS, exit, progress};
use crate::report::Human;
use crate::repro::{CVerdict, ReduceError, Reproducer, reduce, try_c_program};
use crate::run::file_name;
use crate::session::{Config, FileKind, OutputFile, Session, check_outputs, save};
use miette::IntoDiagnostic;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ReproArgs {
    #[command(flatten)]
    case: OneCase,
    /// The folder for the two files, which are named after the case
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Replace files that are there
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    running: RunOptions,
    /// Run on Oclgrind, as `run --sanitize` does
    #[arg(long)]
    sanitize: bool,
}

impl ReproArgs {
    pub fn run(&self) -> CommandResult {
        let config =
            self.running.applied_to(Config { sanitize: self.sanitize, ..Config::default() });
        let session = Session::with_workers(config.clone(), WORKERS, 1)?;
        let (suite, case) = self.case.find()?;
        let stem = file_name(&suite.id(case).replace('/', "-"));
        let spec_path = self.out.join(format!("{stem}.toml"));
        let c_path = self.out.join(format!("{stem}.c"));
        refuse_existing([&spec_path, &c_path], self.force)?;
        let outputs = [
            OutputFile::new("--out", &spec_path, Some(FileKind::Spec)),
            OutputFile::new("--out", &c_path, Some(FileKind::Code)),
        ];
        check_outputs(&outputs, || suite.all_files(&config.build_options))?;

        let Reproducer { spec, verdict, c_program, device } =
            match reduce(session, &suite, case, &spec_path, &mut progress::on_stderr()) {
                // Only a session's own error is printed with the problems that lint found.
                Err(ReduceError::Session(error)) => return Err(error.into()),
                reduced => reduced?,
            };
        save(&spec_path, spec)?;
        let verdict = Human::default().case(&verdict);
        print(&format!("{verdict}\n{} fails as above\n", spec_path.display()))?;

        let Some(c_program) = c_program else {
            print("there is no C reproducer for SPIR-V, images or views\n")?;
            return Ok(exit::SUCCESS);
        };
        save(&c_path, c_program)?;
        let (words, status) = match try_c_program(&c_path, &device, &config).into_diagnostic()? {
            CVerdict::ShowsTheFailure => ("compiles and shows the failure", exit::SUCCESS),
            CVerdict::OclgrindShowsIt => {
                ("compiles, and shows the failure under `oclgrind --data-races`", exit::SUCCESS)
            }
            CVerdict::DoesNotShowIt => {
                ("runs the case, but does not show the failure", exit::FAILURE)
            }
            CVerdict::Untried => {
                ("is untried: no C compiler here links with the driver", exit::SUCCESS)
            }
        };
        print(&format!("{} {words}\n", c_path.display()))?;
        Ok(status)
    }
}
