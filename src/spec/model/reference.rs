//! What computes the expected values of the outputs that say `expect = "reference"`.

use super::{Code, Launch};
use crate::diagnostic::Span;
use std::path::PathBuf;

pub struct Reference {
    pub source: ReferenceSource,
    /// The key `reference` in the spec.
    pub span: Span,
}

pub enum ReferenceSource {
    Kernel(Box<ReferenceKernel>),
    Command(ReferenceCommand),
}

pub struct ReferenceKernel {
    pub code: Code,
    pub launch: Launch,
    /// Whether the launch has `args`. If not, each parameter gets the argument of its name.
    pub has_own_order: bool,
    /// A selector as for `--device`. `None` is the device under test.
    pub device: Option<String>,
}

pub struct ReferenceCommand {
    /// The program, and then its arguments.
    pub words: Vec<String>,
    /// Where it runs.
    pub folder: PathBuf,
}

impl Reference {
    /// The files that it is known to read.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.source {
            ReferenceSource::Kernel(kernel) => {
                let headers = kernel.code.included_headers().into_iter().map(|header| header.path);
                kernel.code.paths.iter().cloned().chain(headers).collect()
            }
            ReferenceSource::Command(command) => command.files(),
        }
    }
}

impl ReferenceCommand {
    /// The words that name a file, such as a script.
    pub fn files(&self) -> Vec<PathBuf> {
        let paths = self.words.iter().map(|word| self.folder.join(word));
        paths.filter(|path| path.is_file()).collect()
    }

    /// As a shell would take it, for messages.
    pub fn line(&self) -> String {
        shlex::try_join(self.words.iter().map(String::as_str)).expect("binding refuses a NUL")
    }
}
