//! `ocl-spec list`.

use super::Outcome;
use super::options::{Paths, Select};
use super::output::print;

#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    select: Select,
}

impl List {
    pub fn run(&self) -> Outcome {
        let suite = self.paths.suite()?;
        print(
            &self
                .select
                .cases(&suite)?
                .into_iter()
                .map(|case| suite.id(case) + "\n")
                .collect::<String>(),
        )?;
        Ok(0)
    }
}
