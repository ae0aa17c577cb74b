//! Finds the headers of device code as its compiler does. The compiler runs in the code's folder,
//! and looks there after the folders of `-I`.
//!
//! Conditions are not evaluated, so a header that `#if` leaves out is still found.

use super::token::{Token, TokenKind, directives, tokens};
use crate::spec::file::load::{is_file, read_text};
use crate::spec::model::Code;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// What an `#include` names.
#[derive(Clone, Debug, PartialEq)]
pub enum Header {
    /// `"name"`, which is first looked for beside the file that includes it.
    Quoted(String),
    /// `<name>`.
    Angled(String),
    /// A macro that stands for one of those.
    Macro(String),
}

impl Header {
    /// The header that `tokens`, which are some of those of `text`, start with.
    pub(super) fn parse(tokens: &[Token], text: &str) -> Option<Header> {
        let first = tokens.first()?;
        let up_to = |close| {
            let line = text[first.start + 1..].lines().next()?;
            line.split_once(close).map(|(name, _)| name.to_string())
        };
        // The name of a header is not cut into tokens: it may have `//` and backslashes.
        match first.kind {
            TokenKind::Quoted => up_to('"').map(Header::Quoted),
            TokenKind::Punctuation if first.text == "<" => up_to('>').map(Header::Angled),
            _ => tokens
                .iter()
                .find(|token| token.is_word())
                .map(|word| Header::Macro(word.text.into())),
        }
    }

    fn name(&self) -> &str {
        let (Header::Quoted(name) | Header::Angled(name) | Header::Macro(name)) = self;
        name
    }
}

/// An `#include`.
pub struct Include {
    pub header: Header,
    /// The numbers, from 0, of the lines that it takes up.
    pub lines: RangeInclusive<usize>,
}

pub fn include_directives(text: &str) -> Vec<Include> {
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(position, _)| position).collect();
    let line = |position| line_ends.partition_point(|&end| end < position);
    let mut found = Vec::new();
    for directive in directives(text) {
        if directive.name == "include"
            && let Some(header) = Header::parse(&directive.operands, text)
        {
            let lines = line(directive.span.start)..=line(directive.span.end);
            found.push(Include { header, lines });
        }
    }
    found
}

/// The values of an option, whether they are joined to it, follow a `=`, or are the next word.
pub(super) fn values_of(words: &[String], spellings: &[&str]) -> Vec<String> {
    let mut values = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match spellings.iter().find_map(|spelling| word.strip_prefix(spelling)) {
            Some("") => values.extend(words.next().cloned()),
            Some(value) => values.push(value.strip_prefix('=').unwrap_or(value).into()),
            None => {}
        }
    }
    values
}

/// Where the headers of one case are looked for.
pub struct IncludeSearch {
    folders: Vec<PathBuf>,
    /// Headers that the options include before the code.
    pub(super) forced: Vec<Header>,
    /// The macros seen so far that may name a header, with their bodies.
    macros: Vec<(String, Header)>,
}

impl IncludeSearch {
    pub fn of(code: &Code) -> IncludeSearch {
        let words = shlex::split(&code.options).unwrap_or_default();
        let named = values_of(&words, &["-I", "--include-path", "-isystem", "-iquote"]);
        let mut folders: Vec<PathBuf> = named.iter().map(|name| code.folder.join(name)).collect();
        folders.push(code.folder.clone());
        let forced = values_of(&words, &["-include", "--pre-include"]);
        let forced = forced.into_iter().map(Header::Quoted).collect();

        let mut search = IncludeSearch { folders, forced, macros: Vec::new() };
        for (name, body) in &code.defines {
            search.define(name, body);
        }
        // Drivers differ on whether quotes in an option are kept, so both readings count.
        let unparsed: Vec<String> = code.options.split_whitespace().map(String::from).collect();
        for words in [words, unparsed] {
            for definition in values_of(&words, &["-D", "--define-macro"]) {
                if let Some((name, body)) = definition.split_once('=') {
                    search.define(name, body);
                }
            }
        }
        search
    }

    fn define(&mut self, name: &str, body: &str) {
        let header = Header::parse(&tokens(body).collect::<Vec<_>>(), body);
        self.macros.extend(header.map(|header| (name.into(), header)));
    }

    /// Where `header` is looked for, in order, if a file of the folder `beside` includes it.
    fn places(&self, header: &Header, beside: &Path) -> Vec<PathBuf> {
        let first = match header {
            Header::Quoted(_) => Some(beside),
            Header::Angled(_) => None,
            Header::Macro(_) => return Vec::new(),
        };
        let folders = first.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(header.name())).collect()
    }

    /// The file that `header` names in a file of the folder `beside`.
    pub fn find(&self, header: &Header, beside: &Path) -> Option<PathBuf> {
        self.places(header, beside).into_iter().find(|path| is_file(path))?.canonicalize().ok()
    }

    /// `header`, and if it is a macro, all that it may stand for.
    fn meanings(&self, header: Header) -> Vec<Header> {
        let mut meanings = vec![header];
        let mut next = 0;
        while let Some(meaning) = meanings.get(next).cloned() {
            for (name, body) in &self.macros {
                if meaning == Header::Macro(name.clone()) && !meanings.contains(body) {
                    meanings.push(body.clone());
                }
            }
            next += 1;
        }
        meanings
    }

    /// Notes the macros of a text, and gives the headers that it includes.
    fn read(&mut self, text: &str) -> Vec<Header> {
        let mut included = Vec::new();
        for directive in directives(text) {
            match (directive.name, &directive.operands[..]) {
                ("include", operands) => included.extend(Header::parse(operands, text)),
                ("define", [name, body @ ..]) => {
                    self.macros
                        .extend(Header::parse(body, text).map(|body| (name.text.into(), body)));
                }
                _ => {}
            }
        }
        included
    }
}

pub struct FoundHeader {
    /// As the `#include` has it.
    pub name: String,
    pub path: PathBuf,
}

/// The headers that some code includes, and theirs.
#[derive(Default)]
pub struct Headers {
    pub found: Vec<FoundHeader>,
    /// The places where those that were not found would be.
    pub missing: Vec<PathBuf>,
}

impl Code {
    /// The headers that the code includes, and theirs.
    pub fn included_headers(&self) -> Vec<FoundHeader> {
        self.headers("").found
    }

    /// The headers of the code, and of the `expression` that is built with it.
    pub fn headers(&self, expression: &str) -> Headers {
        let mut search = IncludeSearch::of(self);
        let mut own = search.forced.clone();
        own.extend(search.read(self.source.as_ref().map_or("", |source| &source.text)));
        own.extend(search.read(expression));
        // The code reaches the compiler as text and not as a file. Some compilers take it to be in
        // their working folder and some do not, so a name may mean either of two files.
        let first_folders = [self.folder.clone(), search.folders[0].clone()];
        let mut pending: Vec<(Header, PathBuf)> = Vec::new();
        for header in own.into_iter().rev() {
            pending
                .extend(first_folders.iter().rev().map(|folder| (header.clone(), folder.clone())));
        }

        let mut headers = Headers::default();
        while let Some((written, beside)) = pending.pop() {
            for header in search.meanings(written) {
                let Some(path) = search.find(&header, &beside) else {
                    headers.missing.extend(search.places(&header, &beside));
                    continue;
                };
                if headers.found.iter().any(|known| known.path == path) {
                    continue;
                }
                let folder = path.parent().unwrap_or(&path).to_path_buf();
                let inner = search.read(&read_text(&path).unwrap_or_default());
                pending.extend(inner.into_iter().rev().map(|header| (header, folder.clone())));
                headers.found.push(FoundHeader { name: header.name().into(), path });
            }
        }
        headers.missing.sort();
        headers.missing.dedup();
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::model::Listing;

    const FILES: [(&str, &str); 7] = [
        ("own.h", ""),
        ("both.h", ""),
        ("inc/both.h", ""),
        ("inc/a.h", "#include \"deep/b.h\"\n#include <own.h>"),
        ("inc/deep/b.h", "#include \"../a.h\""),
        ("with space/c.h", ""),
        ("names.h", "#define CHOSEN <both.h>"),
    ];

    fn found(text: &str, options: &str) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, contents) in FILES {
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), contents).unwrap();
        }
        let source = Some(Listing { text: text.into(), file: "k.cl".into(), line: 1 });
        let code =
            Code { source, options: options.into(), folder: root.clone(), ..Code::default() };
        let relative = |path: PathBuf| path.strip_prefix(&root).unwrap().display().to_string();
        code.included_headers().into_iter().map(|header| relative(header.path)).collect()
    }

    #[test]
    fn every_spelling_of_a_folder_is_followed() {
        for options in ["-I inc", "-Iinc", "-w --include-path=inc", "--include-path inc"] {
            assert_eq!(found("#include <a.h>", options), ["inc/a.h", "inc/deep/b.h", "own.h"]);
        }
        assert_eq!(found("#include \"c.h\"", "-I \"with space\""), ["with space/c.h"]);
        assert_eq!(found("", "-include own.h"), ["own.h"]);
    }

    #[test]
    fn the_places_of_a_missing_header_are_listed() {
        let code = Code { options: "-I inc".into(), folder: "nowhere".into(), ..Code::default() };
        let missing = code.headers("#include <a.h>").missing;
        assert_eq!(missing, ["nowhere/a.h", "nowhere/inc/a.h"].map(PathBuf::from));
    }

    #[test]
    fn the_first_folder_that_has_a_name_wins() {
        assert_eq!(found("#include <both.h>", "-I inc"), ["inc/both.h"]);
        assert_eq!(found("#include <both.h>", ""), ["both.h"]);
        assert_eq!(found("#include \"both.h\"", "-I inc"), ["both.h", "inc/both.h"]);
    }

    #[test]
    fn comments_and_macros_are_read_as_the_compiler_does() {
        assert_eq!(found("/* é */ # include /* x */ \"own.h\"\r\n", ""), ["own.h"]);
        assert!(found("/*\n#include \"own.h\"\n*/\n#include <missing.h>", "").is_empty());
        assert_eq!(found("#include \"names.h\"\n#include CHOSEN", ""), ["names.h", "both.h"]);
        assert_eq!(found("#include H", "-DH=\"own.h\""), ["own.h"]);
    }
}
