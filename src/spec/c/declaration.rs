//! Reads a kernel's parameters from its source, for when no driver tells. Macros are not expanded.

use super::token::{Token, closing_bracket, tokens};
use crate::spec::model::Space;

pub struct DeclaredParameter {
    pub name: String,
    /// Without qualifiers, and with a `*` if it is a pointer.
    pub type_name: String,
    pub space: Option<Space>,
    /// Whether the kernel cannot write through it.
    pub is_const: bool,
}

const QUALIFIERS: [&str; 7] =
    ["const", "volatile", "restrict", "read_only", "write_only", "read_write", "struct"];

/// `tokens` without each `open`, its `close`, and what is between them.
fn without_enclosed<'a>(tokens: &[Token<'a>], open: &str, close: &str) -> Vec<Token<'a>> {
    let mut depth = 0usize;
    let mut outside = Vec::new();
    for &token in tokens {
        if token.text == open {
            depth += 1;
        } else if token.text == close {
            depth = depth.saturating_sub(1);
        } else if depth == 0 {
            outside.push(token);
        }
    }
    outside
}

/// `tokens` without casts, attributes and template arguments.
fn simplified<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut plain = without_enclosed(&without_enclosed(tokens, "(", ")"), "<", ">");
    plain.retain(|token| token.text != "__attribute__");
    plain
}

/// The tokens before the first that is `end`, or all of them.
fn before<'t, 'a>(tokens: &'t [Token<'a>], end: &str) -> &'t [Token<'a>] {
    &tokens[..tokens.iter().position(|token| token.text == end).unwrap_or(tokens.len())]
}

/// `list` is what stands between a function's parentheses.
fn parameter_list(list: &[Token]) -> Option<Vec<DeclaredParameter>> {
    let plain = simplified(list);
    if matches!(plain[..], [Token { text: "void", .. }]) {
        return Some(Vec::new());
    }
    let declarations = plain.split_inclusive(|token| token.text == ",");
    declarations.map(|declaration| parameter(before(declaration, "="))).collect()
}

/// `None` unless the declaration has both a type and a name.
pub(super) fn parameter(declaration: &[Token]) -> Option<DeclaredParameter> {
    let is_pointer = declaration.iter().any(|token| matches!(token.text, "*" | "["));
    let declaration = without_enclosed(declaration, "[", "]");
    let words = || declaration.iter().filter(|token| token.is_word()).map(|token| token.text);
    // `__global` is `global`, and `__restrict__` is `restrict`.
    let bare_words = || words().map(|word| word.trim_matches('_'));
    let unqualified: Vec<&str> = bare_words()
        .filter(|word| !QUALIFIERS.contains(word) && Space::parse(word).is_none())
        .collect();
    let (_, type_words) = unqualified.split_last().filter(|(_, rest)| !rest.is_empty())?;
    let space = bare_words().find_map(Space::parse);
    let points_at_const = before(&declaration, "*").iter().any(|token| token.text == "const");
    Some(DeclaredParameter {
        name: words().next_back()?.into(),
        type_name: type_words.join(" ") + if is_pointer { "*" } else { "" },
        space,
        is_const: space == Some(Space::Constant) || points_at_const,
    })
}

/// If the name at `position` is that of a function which is defined there, its parameter list.
pub(super) fn defined_at<'t, 'a>(
    code: &'t [Token<'a>],
    position: usize,
) -> Option<&'t [Token<'a>]> {
    let previous = code[..position].last()?;
    // The `)` ends an attribute, and the type may be a macro such as `KERNEL_void`.
    let follows_type = [")", "void", "__global__"].iter().any(|end| previous.text.ends_with(end));
    let is_apart = previous.span().end < code[position].start;
    let rest = &code[position + 1..];
    if !follows_type || !is_apart || rest.first()?.text != "(" {
        return None;
    }
    let close = closing_bracket(rest)?;
    let has_body = matches!(rest.get(close + 1)?.text, "{" | "__attribute__");
    has_body.then(|| &rest[1..close])
}

/// Source code in which to look for the definitions of kernels.
pub struct Declarations(String);

impl Declarations {
    pub fn of(code: &str) -> Declarations {
        Declarations(code.into())
    }

    /// The parameters of each function that is defined with the kernel's name, where they can be read.
    pub(super) fn definitions(&self, kernel: &str) -> Vec<Option<Vec<DeclaredParameter>>> {
        // A kernel of C++ may be named with a cast, namespaces and template arguments.
        let plain = simplified(&tokens(kernel).collect::<Vec<_>>());
        let Some(name) = plain.into_iter().rfind(Token::is_word) else { return Vec::new() };
        let code: Vec<Token> = tokens(&self.0).collect();
        let mentions = (0..code.len()).filter(|&position| code[position].text == name.text);
        mentions.filter_map(|position| defined_at(&code, position)).map(parameter_list).collect()
    }

    /// `None` unless the code spells out the kernel's name and each of its parameters.
    pub fn parameters(&self, kernel: &str) -> Option<Vec<DeclaredParameter>> {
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
    fn types_lose_their_qualifiers() {
        let code = "kernel void k(__global const unsigned int *a, local float *const b, int c) {}";
        let parameters = Declarations::of(code).parameters("k").unwrap();
        let seen: Vec<_> =
            parameters.iter().map(|one| (&*one.type_name, one.space, one.is_const)).collect();
        let expected = [
            ("unsigned int*", Some(Space::Global), true),
            ("float*", Some(Space::Local), false),
            ("int", None, false),
        ];
        assert_eq!(seen, expected);
    }

    #[test]
    fn doubtful_names_are_not_given() {
        let two = "#if A\nvoid k(int a, int b) {}\n#else\nvoid k(int b, int a) {}\n#endif";
        assert_eq!(names(two, "k"), None);
        assert_eq!(names("kernel void k(PARAMETERS) {}", "k"), None);
    }
}
