//! `ocl-spec functions`.

use super::Outcome;
use super::output::print;
use crate::formula::INTRINSICS;
use crate::reference::documented;
use miette::miette;

#[derive(clap::Args)]
pub struct Functions {
    /// Only those with this in their signature or their description
    text: Option<String>,
}

impl Functions {
    pub fn run(&self) -> Outcome {
        let wanted = self.text.as_deref().unwrap_or_default().to_lowercase();
        let all = INTRINSICS
            .iter()
            .copied()
            .chain(documented().map(|function| (function.signature, function.doc)));
        let entries = all.map(|(signature, doc)| format!("{signature}\n    {doc}\n"));
        let text: String = entries.filter(|entry| entry.to_lowercase().contains(&wanted)).collect();
        if text.is_empty() {
            return Err(miette!("no function mentions `{wanted}`"));
        }
        print(&text).map(|()| 0)
    }
}
