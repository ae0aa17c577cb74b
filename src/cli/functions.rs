//! `ocl-spec functions`.

use super::output::print;
use super::{CommandResult, exit};
use crate::formula::INTRINSICS;
use crate::reference::documented;
use miette::miette;

#[derive(clap::Args)]
pub struct FunctionsArgs {
    /// Only those with this in their signature or their description
    text: Option<String>,
}

impl FunctionsArgs {
    pub fn run(&self) -> CommandResult {
        let wanted = self.text.as_deref().unwrap_or_default().to_lowercase();
        let mut text = String::new();
        for (signature, doc) in intrinsics().chain(references()) {
            let entry = format!("{signature}\n    {doc}\n");
            if entry.to_lowercase().contains(&wanted) {
                text += &entry;
            }
        }
        if text.is_empty() {
            return Err(miette!("no function mentions `{wanted}`"));
        }
        print(&text)?;
        Ok(exit::SUCCESS)
    }
}

/// The signature and the description of each function on types.
fn intrinsics() -> impl Iterator<Item = (&'static str, &'static str)> {
    INTRINSICS.iter().copied()
}

/// The same for each function on values.
fn references() -> impl Iterator<Item = (&'static str, &'static str)> {
    documented().map(|function| (function.signature, function.doc))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(functions: impl Iterator<Item = (&'static str, &'static str)>) -> String {
        let rows: String =
            functions.map(|(signature, doc)| format!("| `{signature}` | {doc} |\n")).collect();
        format!("| function | meaning |\n|---|---|\n{rows}")
    }

    #[test]
    fn the_function_table_is_current() {
        let page = format!(
            "# Functions\n\nWhat a [formula](language.md#formulas) can call. An `int` is a mathematical integer, which also serves as a\n\
             `real`. Functions apply to each lane of a vector. A test writes this page from the registry in `src/reference`.\n\n\
             ## Types and casts\n\nWhere one takes a type `t`, a value of that type will do.\n\n{}\n## References\n\n{}",
            table(intrinsics()),
            table(references()),
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &page).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
    }
}
