//! `ocl-spec lint`.

use super::options::{Paths, describe, problem_count};
use super::output::print;
use super::{Outcome, USAGE};
use crate::spec::Suite;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum TextFormat {
    #[default]
    Human,
    Json,
}

#[derive(clap::Args)]
pub struct Lint {
    #[command(flatten)]
    paths: Paths,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: TextFormat,
}

impl Lint {
    pub fn run(&self) -> Outcome {
        let linted = Suite::new(self.paths.sources()?);
        print(&match (&linted, self.format) {
            (_, TextFormat::Json) => {
                let problems = linted.as_ref().err().map_or(&[][..], Vec::as_slice);
                format!("{:#}\n", serde_json::json!({ "version": 1, "problems": problems }))
            }
            (Ok(suite), _) => format!("no problems in {} cases\n", suite.cases.len()),
            (Err(problems), _) => format!(
                "{}{}\n",
                describe(problems, console::colors_enabled()),
                problem_count(problems)
            ),
        })?;
        Ok(if linted.is_ok() { 0 } else { USAGE })
    }
}
