//! The code of a case as its compiler will see it, as far as that can be told with no device.
//!
//! A condition on one of the compiler's own macros, such as `cl_khr_fp64`, may go either way. All of
//! its branches are then kept, and a macro that one of them defines is left unexpanded. So whoever
//! reads the result sees a doubt as two declarations or as an unknown name, and never as a wrong answer.

use super::expand::{Expander, Lexeme, MacroDefinition, TooComplex, lexemes};
use super::include::{Header, IncludeSearch, values_of};
use super::token::{Token, is_identifier, tokens};
use crate::formula::{Checker, Exact, Graph, Inputs, Scope, parse};
use crate::spec::file::load::read_text;
use crate::spec::model::{Alias, Code};
use crate::value::Arithmetic;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

const MAX_INCLUDE_DEPTH: usize = 32;
/// How the names of the macros start, or end, that a compiler or its headers may have.
const COMPILERS_PREFIXES: [&str; 13] = [
    "_",
    "cl_",
    "cles_",
    "CL_",
    "CLK_",
    "CHAR_BIT",
    "FP_",
    "FLT_",
    "DBL_",
    "HALF_",
    "M_PI",
    "CUDART_",
    "CUDA_VERSION",
];
const COMPILERS_SUFFIXES: [&str; 7] =
    ["CHAR_MAX", "CHAR_MIN", "SHRT_MAX", "INT_MAX", "LONG_MAX", "SIZE_MAX", "_C_VERSION"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    No,
    Maybe,
    Yes,
}

impl Certainty {
    fn of(truth: bool) -> Certainty {
        if truth { Certainty::Yes } else { Certainty::No }
    }

    fn negated(self) -> Certainty {
        if self == Certainty::Maybe { self } else { Certainty::of(self == Certainty::No) }
    }
}

/// An `#if` whose `#endif` is still to come.
struct OpenCondition {
    /// Whether the code around it is compiled.
    outside: Certainty,
    /// Whether one of its branches so far has been chosen.
    chosen: Certainty,
}

struct Preprocessor {
    expander: Expander,
    search: IncludeSearch,
    /// Macros that some compilers will have defined, or defined otherwise.
    doubtful: HashSet<String>,
    /// Names that some `#define` has. These are not the compiler's, though a header's guard may look it.
    own_names: HashSet<String>,
    /// The headers that have `#pragma once`.
    closed: HashSet<PathBuf>,
    open: Vec<OpenCondition>,
    /// Whether the present line is compiled.
    is_compiled: Certainty,
    output: String,
}

/// The value of a condition that has only numbers and operators.
fn evaluate(condition: &str) -> Option<bool> {
    let expr = parse(condition, |part| part.clone()).ok()?;
    let mut graph = Graph::default();
    let scope = Scope::default();
    let term = Checker::new(&mut graph, &scope, Arithmetic::default()).condition(&expr)?;
    Some(Exact::new(&graph, 0).value(term.lane(0), Inputs::default()).ok()?.is_true())
}

impl Preprocessor {
    fn define(&mut self, name: &str, definition: Option<MacroDefinition>) {
        self.expander.macros.remove(name);
        if self.is_compiled == Certainty::Maybe {
            self.doubtful.insert(name.into());
            return;
        }
        self.doubtful.remove(name);
        self.expander
            .macros
            .extend(definition.map(|definition| (name.into(), Rc::new(definition))));
    }

    fn define_text(&mut self, name: &str, body: &str) {
        self.define(name, Some(MacroDefinition::of_body(&tokens(body).collect::<Vec<_>>())));
    }

    fn is_defined(&self, name: &str) -> Certainty {
        let looks_built_in = COMPILERS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || COMPILERS_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        let is_compilers = looks_built_in && !self.own_names.contains(name);
        if self.expander.macros.contains_key(name) {
            Certainty::Yes
        } else if is_compilers || self.doubtful.contains(name) {
            Certainty::Maybe
        } else {
            Certainty::No
        }
    }

    /// A condition with each `defined` replaced by its value, or `None` if one is in doubt.
    fn without_defined(&self, condition: &[Token]) -> Option<Vec<Lexeme>> {
        let mut replaced = Vec::new();
        let mut rest = lexemes(condition).into_iter();
        while let Some(next) = rest.next() {
            if &*next.text != "defined" {
                replaced.push(next);
                continue;
            }
            let mut name = rest.next()?;
            if &*name.text == "(" {
                name = rest.next()?;
                rest.next();
            }
            replaced.push(Lexeme::new(match self.is_defined(&name.text) {
                Certainty::Yes => "1",
                Certainty::No => "0",
                Certainty::Maybe => return None,
            }));
        }
        Some(replaced)
    }

    fn holds(&mut self, directive: &str, operands: &[Token]) -> Result<Certainty, TooComplex> {
        match (directive, operands.first()) {
            ("else", _) => return Ok(Certainty::Yes),
            ("ifdef", Some(name)) => return Ok(self.is_defined(name.text)),
            ("ifndef", Some(name)) => return Ok(self.is_defined(name.text).negated()),
            _ => {}
        }
        let Some(condition) = self.without_defined(operands) else { return Ok(Certainty::Maybe) };
        let mut formula = String::new();
        for Lexeme { text, .. } in self.expander.expand(condition)? {
            // Formulas have no octal or unsigned numbers, and `true` is 1 for only some compilers.
            let is_octal = text.starts_with('0') && text[1..].starts_with(char::is_numeric);
            let is_name = is_identifier(&text);
            let is_unsigned = !is_name && text.contains(['u', 'U']);
            let is_in_doubt = is_name && self.is_defined(&text) == Certainty::Maybe;
            if is_octal || is_unsigned || is_in_doubt || matches!(&*text, "true" | "defined") {
                return Ok(Certainty::Maybe);
            }
            formula += if is_name { "0" } else { text.trim_end_matches(['l', 'L']) };
            formula.push(' ');
        }
        Ok(evaluate(&formula).map_or(Certainty::Maybe, Certainty::of))
    }

    /// Starts the next branch of the innermost condition.
    fn branch(&mut self, directive: &str, operands: &[Token]) -> Result<(), TooComplex> {
        let Some(OpenCondition { outside, chosen }) = self.open.pop() else { return Ok(()) };
        let is_reached = outside.min(chosen.negated());
        let holds = match is_reached {
            Certainty::No => Certainty::No,
            _ => self.holds(directive, operands)?,
        };
        self.is_compiled = is_reached.min(holds);
        self.open.push(OpenCondition { outside, chosen: chosen.max(holds) });
        Ok(())
    }

    fn include(&mut self, header: &Header, beside: &Path, depth: usize) -> Result<(), TooComplex> {
        let Some(path) = self.search.find(header, beside) else { return Ok(()) };
        if depth > MAX_INCLUDE_DEPTH {
            return Err(TooComplex);
        }
        if self.closed.contains(&path) {
            return Ok(());
        }
        self.read(&read_text(&path).unwrap_or_default(), &path, depth + 1)
    }

    /// `path` is that of the file which has the text.
    fn read(&mut self, text: &str, path: &Path, depth: usize) -> Result<(), TooComplex> {
        let all: Vec<Token> = tokens(text).collect();
        self.expander.spend(all.len())?;
        let defined =
            all.windows(3).filter(|three| three[0].text == "#" && three[1].text == "define");
        self.own_names.extend(defined.map(|three| three[2].text.to_string()));
        for run in all.chunk_by(|one, next| one.directive == next.directive) {
            let directive = run[0].directive.map(|_| run.get(1).map_or("", |name| name.text));
            let operands = run.get(2..).unwrap_or_default();
            match (directive, operands) {
                (Some(name @ ("if" | "ifdef" | "ifndef")), _) => {
                    self.open
                        .push(OpenCondition { outside: self.is_compiled, chosen: Certainty::No });
                    self.branch(name, operands)?;
                }
                (Some(name @ ("elif" | "else")), _) => self.branch(name, operands)?,
                (Some("endif"), _) => {
                    self.is_compiled = self.open.pop().map_or(Certainty::Yes, |open| open.outside);
                }
                _ if self.is_compiled == Certainty::No => {}
                (Some("define"), [name, rest @ ..]) => {
                    self.define(name.text, Some(MacroDefinition::parse(name, rest)));
                }
                (Some("undef"), [name, ..]) => self.define(name.text, None),
                (Some("pragma"), [Token { text: "once", .. }]) => {
                    self.closed.insert(path.into());
                }
                (Some("include"), _) => {
                    if let Some(header) = Header::parse(operands, text) {
                        self.include(&header, path.parent().unwrap_or(path), depth)?;
                    }
                }
                (Some(_), _) => {}
                (None, _) => {
                    let plain = run.iter().map(|token| Lexeme::new(token.text)).collect();
                    for Lexeme { text, .. } in self.expander.expand(plain)? {
                        self.output.extend([&text, " "]);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Code {
    /// The source and its headers with no directives, no comments, and the macros expanded.
    pub(super) fn preprocessed(&self) -> Result<String, TooComplex> {
        let mut preprocessor = Preprocessor {
            expander: Expander::default(),
            search: IncludeSearch::of(self),
            doubtful: HashSet::new(),
            own_names: HashSet::new(),
            closed: HashSet::new(),
            open: Vec::new(),
            is_compiled: Certainty::Yes,
            output: String::new(),
        };
        let words = shlex::split(&self.options).unwrap_or_default();
        for definition in values_of(&words, &["-D", "--define-macro"]) {
            let (name, body) = definition.split_once('=').unwrap_or((&definition, "1"));
            preprocessor.read(&format!("#define {name} {body}"), &self.folder, 0)?;
        }
        for name in values_of(&words, &["-U", "--undefine-macro"]) {
            preprocessor.expander.macros.remove(&name);
            preprocessor.doubtful.insert(name);
        }
        for header in preprocessor.search.forced.clone() {
            preprocessor.include(&header, &self.folder, 0)?;
        }
        for (name, alias) in &self.aliases {
            match (alias, self.language.facts().is_cxx) {
                (Alias::Type(vector), true) => {
                    preprocessor.output += &format!("typedef {vector} {name} ; ");
                }
                (Alias::Width(_), true) => {}
                (Alias::Type(vector), false) => preprocessor.define_text(name, &vector.to_string()),
                (Alias::Width(width), false) => preprocessor.define_text(name, &width.to_string()),
            }
        }
        for (name, body) in &self.defines {
            preprocessor.define_text(name, body);
        }
        let text = self.source.as_ref().map_or("", |source| &source.text);
        preprocessor.read(text, &self.folder.join("source"), 0)?;
        Ok(preprocessor.output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::model::Listing;

    fn preprocessed(text: &str) -> Result<String, TooComplex> {
        let source = Some(Listing { text: text.into(), file: "k.cl".into(), line: 1 });
        let code = Code { source, options: "-D BITS=64 -DFAST".into(), ..Code::default() };
        code.preprocessed().map(|output| output.trim().into())
    }

    #[test]
    fn conditions_choose_and_macros_expand() {
        for (text, expected) in [
            ("#if BITS == 32\na\n#elif defined(FAST) && !NONE\nb\n#else\nc\n#endif", "b"),
            ("#if 0\n#if 1\na\n#else\nb\n#endif\n#endif\nc", "c"),
            (
                "#define J(a, b) a##b\n#define C(a, b) J(a, b)\nC(int, BITS) J(x, BITS) J(, y)",
                "int64 xBITS y",
            ),
            (
                "#define a a b\n#define F(x, ...) __VA_ARGS__ x\nF(a, 1, (2, 3)) F",
                "1 , ( 2 , 3 ) a b F",
            ),
            ("#ifndef __K_H__\n#define __K_H__\n#define R int\n#endif\nR\n#undef R\nR", "int R"),
        ] {
            assert_eq!(preprocessed(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn what_the_compiler_decides_stays_open() {
        let text = "#define R half\n#ifdef cl_khr_fp64\n#define R double\na\n#else\nb\n#endif\nR";
        assert_eq!(preprocessed(text).unwrap(), "a b R");
    }

    #[test]
    fn a_macro_that_explodes_is_refused() {
        let text = format!("#define D(x) x x\n{}1{}", "D(".repeat(40), ")".repeat(40));
        assert_eq!(preprocessed(&text), Err(TooComplex));
    }
}
