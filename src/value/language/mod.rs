//! The languages of device code.
//!
//! All that differs between them is in one table, [`LanguageFacts`]. Other code reads a fact, as in
//! `language.facts().has_global_offset`, and never asks which language it has.

mod facts;
mod spelling;

pub use facts::{KernelSyntax, LanguageFacts};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// OpenCL C, which a test is in unless it says otherwise.
    #[default]
    OpenCl,
    /// CUDA C++, and HIP as its NVIDIA platform takes it.
    Cuda,
}

impl Language {
    pub const ALL: [Language; 2] = [Language::OpenCl, Language::Cuda];

    #[inline]
    pub const fn facts(self) -> &'static LanguageFacts {
        match self {
            Language::OpenCl => &facts::OPENCL_C,
            Language::Cuda => &facts::CUDA,
        }
    }

    /// Every value that a test's `language` key can have.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.into_iter().flat_map(|language| language.facts().names).copied()
    }

    /// Reads the value of a test's `language` key.
    pub fn parse(name: &str) -> Option<Language> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(|language| language.facts().names.iter().any(matches))
    }

    /// The language that a file's extension stands for, or else the default.
    pub fn of_file(name: &str) -> Language {
        let name = name.to_lowercase();
        let matches = |extension: &&str| name.ends_with(extension);
        let has_file = |language: &Language| language.facts().file_extensions.iter().any(matches);
        Self::ALL.into_iter().find(has_file).unwrap_or_default()
    }
}

impl std::fmt::Display for Language {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.facts().title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_known_by_any_of_its_names() {
        assert_eq!(Language::names().collect::<Vec<_>>(), ["opencl", "cuda", "hip"]);
        assert_eq!(Language::parse("OpenCL"), Some(Language::OpenCl));
        assert_eq!(Language::parse("hip"), Some(Language::Cuda));
        assert_eq!(Language::parse("metal"), None);
    }

    #[test]
    fn a_file_is_opencl_unless_its_extension_says_otherwise() {
        assert_eq!(Language::of_file("a/b.CU"), Language::Cuda);
        assert_eq!(Language::of_file("b.hip"), Language::Cuda);
        assert_eq!(Language::of_file("b.cu.txt"), Language::OpenCl);
    }
}
