//! A case's device code, with all that is needed to build it.

use crate::value::{Language, Vector};
use std::fmt;
use std::path::PathBuf;

/// Device code, with the place that a build log should name for its first line.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub text: String,
    pub file: String,
    pub line: usize,
}

impl Listing {
    /// The text after a `#line`, so that the compiler's messages name the user's own file and line.
    pub fn with_line_directive(&self) -> String {
        let file = self.file.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "/");
        format!("#line {} \"{file}\"\n{}\n", self.line, self.text)
    }
}

/// What a name such as `Tn` or `N` stands for in device code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alias {
    Type(Vector),
    Width(u8),
}

/// Features or extensions, of which the device must have at least one. It is shown as `a|b`.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub any_of: Vec<String>,
}

impl Requirement {
    pub fn of(feature: &str) -> Requirement {
        Requirement { any_of: vec![feature.into()] }
    }

    /// Whether it asks for this feature, and nothing else would do.
    pub fn is(&self, feature: &str) -> bool {
        self.any_of == [feature]
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.any_of.join("|"))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub language: Language,
    pub source: Option<Listing>,
    pub spirv: Option<Vec<u8>>,
    /// The files that have the code, in order.
    pub paths: Vec<PathBuf>,
    /// Where `#include` looks.
    pub folder: PathBuf,
    pub options: String,
    /// `T`, `Tn`, `N`, `intn` and the like, each with what it stands for.
    pub aliases: Vec<(String, Alias)>,
    /// The names of the test's macros, each with its body.
    pub defines: Vec<(String, String)>,
    pub requirements: Vec<Requirement>,
    /// An entry of `requires`, other than a feature, that is false on this device.
    pub unmet: Option<String>,
}

impl Code {
    /// Whether the device must have this very feature.
    pub fn requires(&self, feature: &str) -> bool {
        self.requirements.iter().any(|requirement| requirement.is(feature))
    }

    pub fn require(&mut self, feature: &str) {
        self.requirements.push(Requirement::of(feature));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_leave_its_directive() {
        let listing = Listing { text: "x".into(), file: "a\\b\"\n.toml".into(), line: 7 };
        assert_eq!(listing.with_line_directive(), "#line 7 \"a/b//.toml\"\nx\n");
    }
}
