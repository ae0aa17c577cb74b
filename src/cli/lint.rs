//! `ocl-spec lint`.

use super::options::{Paths, TextFormat};
use super::output::{Colour, describe_problems, print, print_json};
use super::{CommandResult, exit};
use crate::session::{problem_count, read_sources};
use crate::spec::Suite;

#[derive(clap::Args)]
pub struct LintArgs {
    #[command(flatten)]
    paths: Paths,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
}

impl LintArgs {
    pub fn run(&self) -> CommandResult {
        let linted = Suite::new(read_sources(&self.paths.paths)?);
        let problems = linted.as_ref().err().map_or(&[][..], Vec::as_slice);
        match (self.format, &linted) {
            (TextFormat::Json, _) => print_json("problems", problems)?,
            (TextFormat::Human, Ok(suite)) => {
                print(&format!("no problems in {} cases\n", suite.cases.len()))?
            }
            (TextFormat::Human, Err(_)) => {
                let described = describe_problems(problems, Colour::OfStdout);
                print(&format!("{described}{}\n", problem_count(problems)))?;
            }
        }
        Ok(if linted.is_ok() { exit::SUCCESS } else { exit::USAGE })
    }
}
