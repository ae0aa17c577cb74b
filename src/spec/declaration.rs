//! Reads a kernel's parameters from its source, for when no driver tells. Macros are not expanded.

use super::code::{identifiers, without_comments};
use super::model::Space;

pub struct Declared {
    pub name: String,
    /// Without qualifiers, and with a `*` if it is a pointer.
    pub type_name: String,
    pub space: Option<Space>,
    /// Whether the kernel cannot write through it.
    pub is_const: bool,
}

const QUALIFIERS: [&str; 7] =
    ["const", "volatile", "restrict", "read_only", "write_only", "read_write", "struct"];

fn parameter(text: &str) -> Option<Declared> {
    let words: Vec<&str> = identifiers(text).map(|word| word.trim_matches('_')).collect();
    let space = |word: &str| Space::ALL.into_iter().find(|space| space.name() == word);
    let mut plain: Vec<&str> = words
        .iter()
        .copied()
        .filter(|word| !QUALIFIERS.contains(word) && space(word).is_none())
        .collect();
    let name = identifiers(text).last().filter(|_| plain.len() > 1)?;
    plain.pop();
    let (pointee, space) = (text.split('*').next()?, words.iter().find_map(|word| space(word)));
    Some(Declared {
        name: name.into(),
        type_name: plain.join(" ") + if text.contains(['*', '[']) { "*" } else { "" },
        is_const: space == Some(Space::Constant)
            || identifiers(pointee).any(|word| word == "const"),
        space,
    })
}

/// Source code with its comments blanked.
pub struct Declarations(String);

impl Declarations {
    pub fn of(code: &str) -> Declarations {
        Declarations(without_comments(code))
    }

    /// `None` unless the code spells out the kernel's name and each of its parameters.
    pub fn parameters(&self, kernel: &str) -> Option<Vec<Declared>> {
        let name = kernel.split('<').next()?.rsplit("::").next()?;
        let declared_at = |(at, _): (usize, &str)| {
            let (before, after) =
                (self.0[..at].strip_suffix(char::is_whitespace)?, &self.0[at + name.len()..]);
            let (list, rest) = after.trim_start().strip_prefix('(')?.split_once(')')?;
            let follows_type =
                before.trim_end().ends_with(')') || before.trim_end().ends_with("void");
            (follows_type && rest.trim_start().starts_with('{')).then_some(list)
        };
        let list = self.0.match_indices(name).find_map(declared_at)?.trim();
        list.split_terminator(',').filter(|_| list != "void").map(parameter).collect()
    }
}
