//! Tells which of a case's macros and options can change the program that its code builds.

use super::token::{Token, all_words, code_words, tokens};
use crate::spec::file::load::read_text;
use crate::spec::model::Code;
use std::collections::BTreeSet;

/// What a compiler is given beside the text, without the macros that nothing reads.
#[derive(Debug, PartialEq)]
pub struct BuildSettings {
    /// Each name with its body, from `defines` and from `-D` alike.
    macros: BTreeSet<(String, String)>,
    other_options: Vec<String>,
}

impl BuildSettings {
    /// `kernel` is the name that is launched, which for a template may use macros too.
    pub fn of(code: &Code, kernel: &str) -> BuildSettings {
        let mut macros = code.defines.clone();
        let mut other_options = Vec::new();
        let mut words = code.options.split_whitespace();
        while let Some(word) = words.next() {
            let definition = match word.strip_prefix("-D") {
                Some("") => words.next(),
                joined => joined,
            };
            match definition.map(|text| text.split_once('=').unwrap_or((text, "1"))) {
                Some((name, body)) => macros.push((name.into(), body.into())),
                None => other_options.push(word.to_string()),
            }
        }

        let headers = code.headers("");
        let mut names =
            UsedNames { has_unseen_text: !headers.missing.is_empty(), ..UsedNames::default() };
        names.add(kernel);
        names.add(code.source.as_ref().map_or("", |source| &source.text));
        for header in headers.found {
            names.add(&read_text(&header.path).unwrap_or_default());
        }
        // The body of a macro that is read may read others.
        let mut read = BTreeSet::new();
        while let Some(position) = macros.iter().position(|(name, _)| names.may_have(name)) {
            let (name, body) = macros.swap_remove(position);
            names.add(&body);
            read.insert((name, body));
        }
        BuildSettings { macros: read, other_options }
    }
}

#[derive(Default)]
struct UsedNames {
    words: BTreeSet<String>,
    /// Whether `##` may join words into other names.
    pastes: bool,
    /// Whether a header is the compiler's own, and so may use any name.
    has_unseen_text: bool,
}

impl UsedNames {
    fn add(&mut self, text: &str) {
        self.words.extend(code_words(text).map(String::from));
        let code: Vec<Token> = tokens(text).filter(Token::is_code).collect();
        self.pastes |= code.windows(2).any(|pair| pair.iter().all(|token| token.text == "#"));
    }

    /// `written` may have the parameters of a macro after its name.
    fn may_have(&self, written: &str) -> bool {
        let name = all_words(written).next().unwrap_or_default();
        // The compiler's implicit headers read names that are reserved for it.
        let is_reserved = ["__", "cl_", "CL_", "CUDA_"].iter().any(|start| name.starts_with(start));
        self.has_unseen_text
            || is_reserved
            || self.words.contains(name)
            || (self.pastes && self.can_join(name))
    }

    /// Whether `name` is some of the words in a row.
    fn can_join(&self, name: &str) -> bool {
        let mut ends = vec![0];
        for end in (1..=name.len()).filter(|&end| name.is_char_boundary(end)) {
            if ends.iter().any(|&start| self.words.contains(&name[start..end])) {
                ends.push(end);
            }
        }
        ends.last() == Some(&name.len())
    }
}
