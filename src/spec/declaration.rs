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

/// `text` without what is between `open` and its `close`, or those two.
fn without_enclosed(text: &str, open: char, close: char) -> String {
    let mut depth = 0usize;
    let mut outside = String::new();
    for character in text.chars() {
        if character == open {
            depth += 1;
        } else if character == close {
            depth = depth.saturating_sub(1);
            outside.push(' ');
        } else if depth == 0 {
            outside.push(character);
        }
    }
    outside
}

/// The inside of the parentheses that `text` starts with, and what follows them.
fn parenthesized(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start().strip_prefix('(')?;
    let mut depth = 1;
    for (at, character) in inside.char_indices() {
        depth += i32::from(character == '(') - i32::from(character == ')');
        if depth == 0 {
            return Some((&inside[..at], &inside[at + 1..]));
        }
    }
    None
}

/// A parameter list, whose attributes, template arguments and default values are passed over.
fn parameter_list(list: &str) -> Option<Vec<Declared>> {
    let plain = without_enclosed(&without_enclosed(list, '(', ')'), '<', '>');
    let plain = plain.replace("__attribute__", "");
    if plain.trim() == "void" {
        return Some(Vec::new());
    }
    plain.trim().split_terminator(',').map(|text| parameter(text.split('=').next()?)).collect()
}

fn parameter(text: &str) -> Option<Declared> {
    let is_pointer = text.contains(['*', '[']);
    let text = &without_enclosed(text, '[', ']');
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
        type_name: plain.join(" ") + if is_pointer { "*" } else { "" },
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

    /// The parameters of each function that is defined with the kernel's name, where they can be read.
    fn definitions(&self, kernel: &str) -> Vec<Option<Vec<Declared>>> {
        // A kernel of C++ may be named with a cast, namespaces and template arguments.
        let plain = without_enclosed(&without_enclosed(kernel, '(', ')'), '<', '>');
        let Some(name) = identifiers(&plain).last() else { return Vec::new() };
        let defined_at = |(at, _): (usize, &str)| {
            let before = self.0[..at].strip_suffix(char::is_whitespace)?.trim_end();
            let (list, rest) = parenthesized(&self.0[at + name.len()..])?;
            let follows_type = [")", "void", "__global__"].iter().any(|end| before.ends_with(end));
            let has_body = ["{", "__attribute__"].iter().any(|s| rest.trim_start().starts_with(s));
            (follows_type && has_body).then(|| parameter_list(list))
        };
        self.0.match_indices(name).filter_map(defined_at).collect()
    }

    /// `None` unless the code spells out the kernel's name and each of its parameters.
    pub fn parameters(&self, kernel: &str) -> Option<Vec<Declared>> {
        self.definitions(kernel).into_iter().next()?
    }

    /// The names of a kernel's `count` parameters, unless overloads or `#if` leave them in doubt.
    pub fn parameter_names(&self, kernel: &str, count: usize) -> Option<Vec<String>> {
        let mut candidates: Vec<Vec<String>> = Vec::new();
        for definition in self.definitions(kernel) {
            let names: Vec<String> = definition?.into_iter().map(|one| one.name).collect();
            if names.len() == count && !candidates.contains(&names) {
                candidates.push(names);
            }
        }
        if candidates.len() == 1 { candidates.pop() } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(code: &str, kernel: &str) -> Option<String> {
        Declarations::of(code).parameter_names(kernel, 2).map(|names| names.join(" "))
    }

    #[test]
    fn names_are_read_past_all_that_surrounds_them() {
        for (code, kernel) in [
            ("kernel void k(int a /* , int c */, global int b[4]) {}", "k"),
            ("kernel void k(int a __attribute__((unused)), global int *restrict b) {}", "k"),
            ("void __global__ k(Pair<int, 2> a, float *__restrict__ b = nullptr) {}", "m::k<T, 2>"),
            (
                "__global__ void k(int c) {} __global__ void k(int a, int b) {}",
                "(void (*)(int, int))k",
            ),
            ("void k(int x, int y); __global__ void __launch_bounds__(64) k(int a, int b) {}", "k"),
        ] {
            assert_eq!(names(code, kernel).as_deref(), Some("a b"), "{code}");
        }
    }

    #[test]
    fn doubtful_names_are_not_given() {
        let two = "#if A\nvoid k(int a, int b) {}\n#else\nvoid k(int b, int a) {}\n#endif";
        assert_eq!(names(two, "k"), None);
        assert_eq!(names("kernel void k(PARAMETERS) {}", "k"), None);
    }
}
