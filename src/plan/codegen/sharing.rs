//! Decides whether a case would mean the same in a program that has other cases too.
//!
//! Whatever the text alone shows to be doubtful is built on its own. What only the compiler knows,
//! such as whether a name is free, is put to the compiler: see `shared`.

use super::program::RESERVED_PREFIX;
use crate::spec::c::{Token, all_words, closing_bracket, code_words, tokens};
use crate::spec::model::{Bound, Code, Form};
use std::ops::Range;

pub(super) fn can_share(case: &Bound) -> bool {
    let code = &case.code;
    let own_text = match (&case.form, &code.source) {
        (Form::Expression(test), None) => &test.expr.text,
        (Form::Kernel(test), Some(source))
            if !test.launches.is_empty() && can_be_renamed(code, &source.text) =>
        {
            &source.text
        }
        _ => return false,
    };
    // `-DNAME=BODY` defines a macro too.
    let options = code.options.replace("-D", " ");
    is_self_contained(own_text)
        && code.defines.iter().all(|(_, body)| is_self_contained(body))
        && is_self_contained(&options)
        && !reads_files(&code.options)
}

/// Whether the options may have the compiler read a file, which it looks for from the code's folder.
pub(super) fn reads_files(options: &str) -> bool {
    let names_a_path = |option: &str| {
        option.starts_with("-I") || option.starts_with("-i") || option.contains("-include")
    };
    options.split_whitespace().any(names_a_path)
}

/// The parts of a text that is one OpenCL kernel and nothing else, by their places in it.
#[derive(Debug, PartialEq)]
pub(super) struct LoneKernel {
    pub name: Range<usize>,
    /// The brace that opens its body.
    pub body_start: usize,
}

impl LoneKernel {
    pub fn parse(text: &str) -> Option<LoneKernel> {
        let tokens: Vec<Token> = tokens(text).collect();
        let [qualifier, result, name, parenthesis, rest @ ..] = &tokens[..] else { return None };
        let has_plain_head = matches!(qualifier.text, "kernel" | "__kernel")
            && result.text == "void"
            && name.is_word()
            && parenthesis.text == "(";
        let (parameters, body) = rest.split_at(rest.iter().position(|token| token.text == "{")?);
        let is_definition = parameters.iter().all(|token| token.text != ";");
        let ends_with_body = closing_bracket(body) == Some(body.len() - 1);
        (has_plain_head && is_definition && ends_with_body)
            .then(|| LoneKernel { name: name.span(), body_start: body[0].start })
    }
}

/// Whether the code is one kernel that nothing but its own head calls by name.
fn can_be_renamed(code: &Code, source: &str) -> bool {
    // In C++ the name is part of a mangled symbol, so such a kernel is always built as it is.
    if code.language.facts().is_cxx {
        return false;
    }
    let Some(kernel) = LoneKernel::parse(source) else { return false };
    let name = &source[kernel.name.clone()];
    let mut elsewhere = vec![code.options.as_str()];
    elsewhere.extend(code.defines.iter().flat_map(|(name, body)| [name.as_str(), body.as_str()]));
    elsewhere.extend(code.aliases.iter().map(|(name, _)| name.as_str()));
    let mut words =
        code_words(&source[kernel.name.end..]).chain(elsewhere.into_iter().flat_map(all_words));
    !words.any(|word| word == name)
}

fn is_self_contained(text: &str) -> bool {
    !affects_later_code(text) && !code_words(text).any(depends_on_other_code)
}

/// Whether text could change the meaning of what follows it in a program.
fn affects_later_code(text: &str) -> bool {
    // These join two lines even in a comment, and so move its end.
    let joins_lines = text.contains("??/") || text.lines().any(|line| line.trim().ends_with('\\'));
    // A token that is added on a new line is lost only in a comment that is still open.
    let continued = format!("{text}\n;");
    let ends_in_comment = tokens(&continued).last().is_none_or(|last| last.start <= text.len());
    // The start of a directive, an escape, and the digraphs and trigraphs that can spell a `#` or a brace.
    let is_doubtful = |token: Token| {
        let from_here = &text[token.start..];
        ["#", "\\", "%:", "<%", "%>", "??"].iter().any(|mark| from_here.starts_with(mark))
    };
    joins_lines
        || ends_in_comment
        || tokens(text).any(is_doubtful)
        || !is_balanced(text, "{", "}")
        || !is_balanced(text, "(", ")")
}

/// Whether every `open` has its `close`, and no `close` comes first.
fn is_balanced(text: &str, open: &str, close: &str) -> bool {
    let mut depth = 0;
    for token in tokens(text) {
        depth += i32::from(token.text == open) - i32::from(token.text == close);
        if depth < 0 {
            return false;
        }
    }
    depth == 0
}

/// Whether a word could tell what else is in the program, or what its kernel is called.
fn depends_on_other_code(word: &str) -> bool {
    // Compilers spell such things `__func__`, `__builtin_FUNCTION` or `_Pragma`. Every name of these
    // forms counts, whether or not any compiler has it yet.
    let is_compilers_own =
        (word.starts_with("__") && word.ends_with("__") && word != "__attribute__")
            || word.starts_with("__builtin")
            || word.strip_prefix('_').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let names_the_outside = ["extern", "static", "asm", "__asm", "goto"].contains(&word);
    is_compilers_own || names_the_outside || word.starts_with(RESERVED_PREFIX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_kernel_is_one_plain_definition() {
        let text = "/* { */ __kernel void k(int n) { if (n) { f('}'); } } // }";
        assert_eq!(LoneKernel::parse(text), Some(LoneKernel { name: 22..23, body_start: 31 }));
        for text in [
            "kernel void k() { } void f() { }",
            "kernel void k(); kernel void k() { }",
            "kernel __attribute__((x)) void k() { }",
            "kernel void k() { ",
            "kernel void k()",
        ] {
            assert_eq!(LoneKernel::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_closed_text_without_directives_is_self_contained() {
        for text in ["", "a ? b : c % d", "f(\"#{ static\") /* ( */ // __LINE__"] {
            assert!(is_self_contained(text), "{text}");
        }
        for text in
            ["#undef A", "%:undef A", "??=undef A", "<%", "a) + (b", "a; /*", "// ??/", "_Pragma"]
        {
            assert!(!is_self_contained(text), "{text}");
        }
    }
}
