//! Decides whether a case would mean the same in a program that has other cases too.
//!
//! Whatever the text alone shows to be doubtful is built on its own. What only the compiler knows,
//! such as whether a name is free, is put to the compiler: see `program::merged`.

use super::program::RESERVED_PREFIX;
use crate::spec::model::{Bound, Code, Form};
use crate::spec::{identifiers, without_comments};
use std::ops::Range;

/// Whether every `open` has its `close`, and no `close` comes first.
fn is_balanced(code: &str, open: char, close: char) -> bool {
    let mut depth = 0;
    for character in code.chars() {
        depth += i32::from(character == open) - i32::from(character == close);
        if depth < 0 {
            return false;
        }
    }
    depth == 0
}

/// Whether text could change the meaning of what follows it in a program.
fn reaches_out(text: &str) -> bool {
    let code = without_comments(text);
    let has_directive = ["#", "%:", "??", "\\", "<%", "%>"].iter().any(|mark| code.contains(mark));
    // These join two lines even in a comment, and so move its end.
    let joins_lines = text.contains("??/") || text.lines().any(|line| line.trim().ends_with('\\'));
    let ends_in_comment = !without_comments(&format!("{text}\n;")).ends_with(';');
    has_directive
        || joins_lines
        || ends_in_comment
        || !is_balanced(&code, '{', '}')
        || !is_balanced(&code, '(', ')')
}

/// Whether a word could tell what else is in the program, or what its kernel is called.
fn looks_around(word: &str) -> bool {
    // Compilers spell such things `__func__`, `__builtin_FUNCTION` or `_Pragma`. Every name of these
    // forms counts, whether or not any compiler has it yet.
    let is_magic = (word.starts_with("__") && word.ends_with("__") && word != "__attribute__")
        || word.starts_with("__builtin")
        || word.strip_prefix('_').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let names_the_outside = ["extern", "static", "asm", "__asm", "goto"].contains(&word);
    is_magic || names_the_outside || word.starts_with(RESERVED_PREFIX)
}

fn keeps_to_itself(text: &str) -> bool {
    !reaches_out(text) && !identifiers(&without_comments(text)).any(looks_around)
}

/// Where the name stands, if the text is one kernel and nothing else.
fn lone_kernel(text: &str) -> Option<Range<usize>> {
    let code = without_comments(text);
    let (head, rest) = code.split_once('(')?;
    let ["kernel" | "__kernel", "void", name] = head.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (parameters, body) = rest.split_once('{')?;
    let body = body.trim_end().strip_suffix('}')?;
    let is_one_word = identifiers(name).next() == Some(name);
    if !is_one_word || parameters.contains(';') || !is_balanced(body, '{', '}') {
        return None;
    }
    let end = head.trim_end().len();
    Some(end - name.len()..end)
}

/// Whether the code is one kernel that nothing but its own head calls by name.
fn can_be_renamed(code: &Code, source: &str) -> bool {
    let Some(place) = lone_kernel(source) else { return false };
    let name = &source[place.clone()];
    let after_name = without_comments(&source[place.end..]);
    let mut others = vec![after_name.as_str(), code.options.as_str()];
    others.extend(code.defines.iter().flat_map(|(name, body)| [name.as_str(), body.as_str()]));
    others.extend(code.aliases.iter().map(|(name, _)| name.as_str()));
    !others.into_iter().flat_map(identifiers).any(|word| word == name)
}

/// Whether the options may have the compiler read a file, which it looks for from the code's folder.
pub(super) fn reads_files(options: &str) -> bool {
    let names_a_path = |option: &str| {
        option.starts_with("-I") || option.starts_with("-i") || option.contains("-include")
    };
    options.split_whitespace().any(names_a_path)
}

pub(super) fn can_share(case: &Bound) -> bool {
    let code = &case.code;
    let own_text = match (&case.form, &code.source) {
        (Form::Expression(test), None) => &test.expr.text,
        (Form::Kernel(test), Some(source))
            if !code.language.facts().is_cxx
                && !test.launches.is_empty()
                && can_be_renamed(code, &source.text) =>
        {
            &source.text
        }
        _ => return false,
    };
    // `-DNAME=BODY` defines a macro too.
    let options = code.options.replace("-D", " ");
    keeps_to_itself(own_text)
        && code.defines.iter().all(|(_, body)| keeps_to_itself(body))
        && keeps_to_itself(&options)
        && !reads_files(&code.options)
}

pub(super) struct LoneKernel {
    pub name: Range<usize>,
    pub body_start: usize,
}
impl LoneKernel {
    pub fn parse(text: &str) -> Option<LoneKernel> {
        Some(LoneKernel { name: lone_kernel(text)?, body_start: without_comments(text).find('{')? })
    }
}
