//! `ocl-spec completions` and `ocl-spec man`.

use super::output::print;
use super::{Cli, Outcome};
use clap::CommandFactory;
use clap_mangen::Man;
use miette::IntoDiagnostic;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(&self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ocl-spec", &mut script);
        print(&String::from_utf8_lossy(&script)).map(|()| 0)
    }
}

/// One page, with a section for each command.
pub fn man() -> Outcome {
    let (mut command, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    command.build();
    let mut render = || {
        let main = Man::new(command.clone());
        main.render_title(&mut page)?;
        main.render_name_section(&mut page)?;
        main.render_synopsis_section(&mut page)?;
        main.render_extra_section(&mut page)?;
        for one in command.get_subcommands() {
            let (own, mut section) = (Man::new(one.clone()), Vec::new());
            own.render_synopsis_section(&mut section)?;
            own.render_description_section(&mut section)?;
            own.render_options_section(&mut section)?;
            let body = String::from_utf8_lossy(&section).replace(".SH ", ".SS ");
            page.extend(
                format!(".SH \"OCL-SPEC {}\"\n{body}", one.get_name().to_uppercase()).bytes(),
            );
        }
        std::io::Result::Ok(())
    };
    render().into_diagnostic()?;
    print(&String::from_utf8_lossy(&page)).map(|()| 0)
}
