//! `ocl-spec schema`.

use super::output::print;
use super::{CommandResult, exit};
use crate::report::Report;
use crate::spec::Spec;

#[derive(Clone, Copy, clap::ValueEnum)]
enum SchemaOf {
    Spec,
    Report,
}

#[derive(clap::Args)]
pub struct SchemaArgs {
    #[arg(value_enum, default_value = "spec")]
    of: SchemaOf,
}

impl SchemaArgs {
    pub fn run(&self) -> CommandResult {
        let schema = match self.of {
            SchemaOf::Spec => Spec::schema(),
            SchemaOf::Report => Report::schema(),
        };
        print(&format!("{:#}\n", schema.as_value()))?;
        Ok(exit::SUCCESS)
    }
}
