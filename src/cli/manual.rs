//! `ocl-spec completions` and `ocl-spec man`.

use super::output::print;
use super::{Cli, CommandResult, exit};
use clap::CommandFactory;
use clap_mangen::Man;
use miette::IntoDiagnostic;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(&self) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ocl-spec", &mut script);
        print(&String::from_utf8_lossy(&script))?;
        Ok(exit::SUCCESS)
    }
}

pub fn man() -> CommandResult {
    print(&String::from_utf8_lossy(&page().into_diagnostic()?))?;
    Ok(exit::SUCCESS)
}

/// One page, with a section for each command.
fn page() -> std::io::Result<Vec<u8>> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let mut page = Vec::new();
    let overview = Man::new(program.clone());
    overview.render_title(&mut page)?;
    overview.render_name_section(&mut page)?;
    overview.render_synopsis_section(&mut page)?;
    overview.render_extra_section(&mut page)?;
    for command in program.get_subcommands() {
        let own = Man::new(command.clone());
        let mut sections = Vec::new();
        own.render_synopsis_section(&mut sections)?;
        own.render_description_section(&mut sections)?;
        own.render_options_section(&mut sections)?;
        let subsections = String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
        let name = command.get_name().to_uppercase();
        page.extend(format!(".SH \"OCL-SPEC {name}\"\n{subsections}").bytes());
    }
    Ok(page)
}
