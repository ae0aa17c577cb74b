//! `ocl-spec schema`.

use super::Outcome;
use super::output::print;
use crate::report::Report;
use crate::spec::Spec;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    Spec,
    Report,
}

#[derive(clap::Args)]
pub struct Schema {
    #[arg(value_enum, default_value = "spec")]
    of: Subject,
}

impl Schema {
    pub fn run(&self) -> Outcome {
        let schema = match self.of {
            Subject::Spec => Spec::schema(),
            Subject::Report => Report::schema(),
        };
        print(&format!("{:#}\n", schema.as_value()))?;
        Ok(0)
    }
}
