//! `ocl-spec list`.

use super::options::{Paths, SelectOptions};
use super::output::print;
use super::{CommandResult, exit};

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    select: SelectOptions,
}

impl ListArgs {
    pub fn run(&self) -> CommandResult {
        let config = self.select.config(&self.paths);
        let suite = config.suite()?;
        let lines: String =
            config.cases(&suite)?.into_iter().map(|case| suite.id(case) + "\n").collect();
        print(&lines)?;
        Ok(exit::SUCCESS)
    }
}
