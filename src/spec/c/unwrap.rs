//! Takes device code out of the C++ strings in which a library keeps it.

use super::token::{Token, TokenKind, closing_bracket, directives, tokens};
use std::ops::Range;

/// Parts of the names of macros that make a string of their argument.
const STRINGIFIERS: [&str; 3] = ["STRINGIFY", "STRINGIZE", "QUOTE"];

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Raw,
    Macro,
    Plain,
}

/// One string of a file.
struct Piece {
    quoting: Quoting,
    whole: Range<usize>,
    inside: Range<usize>,
}

/// The raw string whose `R` is at `start`.
fn raw_string(text: &str, start: usize) -> Option<Piece> {
    let (delimiter, _) = text[start..].strip_prefix("R\"")?.split_once('(')?;
    let first = start + "R\"(".len() + delimiter.len();
    let close = format!("){delimiter}\"");
    let last = first + text[first..].find(&close)?;
    Some(Piece { quoting: Quoting::Raw, whole: start..last + close.len(), inside: first..last })
}

/// The call of a stringifying macro whose name is `name`, which is at `start`.
fn macro_call(text: &str, start: usize, name: &str) -> Option<Piece> {
    let after = start + name.len();
    let mut depth = 0;
    let call = tokens(&text[after..]).take_while(|token| {
        let was_inside = depth > 0;
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        was_inside || (depth > 0 && text[after..after + token.start].trim().is_empty())
    });
    let call: Vec<Token> = call.collect();
    let last = after + call[closing_bracket(&call)?].start;
    Some(Piece {
        quoting: Quoting::Macro,
        whole: start..last + 1,
        inside: after + call[0].start + 1..last,
    })
}

/// The macros that the file itself defines as `#` and a parameter.
fn own_stringifiers(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for directive in directives(text) {
        if let ("define", [name, .., close, hash, _]) = (directive.name, &directive.operands[..])
            && [close.text, hash.text] == [")", "#"]
        {
            names.push(name.text);
        }
    }
    names
}

/// The strings of a file, or `None` if it defines a function outside them and so is code itself.
fn pieces(text: &str) -> Option<Vec<Piece>> {
    let own = own_stringifiers(text);
    let stringifies =
        |name| own.contains(&name) || STRINGIFIERS.iter().any(|part| name.contains(part));
    let mut found = Vec::new();
    let mut from = 0;
    // What is in a raw string need not be tokens, so they are cut afresh after each piece.
    'pieces: loop {
        let mut previous = "";
        for token in tokens(&text[from..]) {
            if [previous, token.text] == [")", "{"] || token.text == "__global__" {
                return None;
            }
            previous = token.text;
            let start = from + token.start;
            let end = start + token.text.len();
            let piece = match token.kind {
                _ if token.directive.is_some() => None,
                TokenKind::Word if matches!(token.text, "R" | "u8R") => raw_string(text, end - 1),
                TokenKind::Word if stringifies(token.text) => macro_call(text, start, token.text),
                TokenKind::Quoted if token.text[1..].ends_with('"') => Some(Piece {
                    quoting: Quoting::Plain,
                    whole: start..end,
                    inside: start + 1..end - 1,
                }),
                _ => None,
            };
            if let Some(piece) = piece {
                from = piece.whole.end;
                found.push(piece);
                continue 'pieces;
            }
        }
        return Some(found);
    }
}

fn unescaped(literal: &str) -> String {
    let mut text = String::new();
    let mut characters = literal.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        match characters.next() {
            Some('n') => text.push('\n'),
            Some('t' | 'r') => text.push(' '),
            Some('\r') => {
                characters.next();
            }
            Some('\n') | None => {}
            Some(other) => text.push(other),
        }
    }
    text
}

/// The argument of a stringifying macro. A `\n` outside its strings ends a line, as a directive needs.
fn with_line_breaks(argument: &str) -> String {
    let mut text = String::new();
    let mut from = 0;
    for token in tokens(argument).filter(|token| argument[token.start..].starts_with("\\n")) {
        text += &argument[from..token.start];
        from = token.start + "\\n".len();
        // Where the file has a line break too, one is enough, and the lines keep their numbers.
        let ends_line = argument[from..].trim_start_matches([' ', '\t']).starts_with(['\r', '\n']);
        if !ends_line && !text.trim_end_matches([' ', '\t']).ends_with('\n') {
            text.push('\n');
        }
    }
    text + &argument[from..]
}

/// The code in a file's raw strings or stringifying macros, on the lines where the file has it.
/// `None` if the file is plain code.
pub fn unwrapped(file: &str) -> Option<String> {
    let pieces = pieces(file)?;
    let are_joined = |one: &Piece, next: &Piece| {
        tokens(&file[one.whole.end..next.whole.start]).all(|token| matches!(token.text, "+" | "u8"))
    };
    let has_code = |piece: &Piece| {
        piece.quoting != Quoting::Plain && file[piece.inside.clone()].contains([';', '{', '#'])
    };
    let mut code = String::new();
    // The line of the file that `counted` is on, and the one that a compiler takes `code` to end on.
    let (mut counted, mut file_line, mut code_line) = (0, 1, 1);
    for joined in pieces.chunk_by(are_joined).filter(|joined| joined.iter().any(has_code)) {
        for piece in joined {
            file_line += file[counted..piece.inside.start].matches('\n').count();
            counted = piece.inside.start;
            // A string may be cut in the middle of a line, or even of a word.
            let last_line = code.rsplit('\n').next().unwrap_or_default();
            if last_line.trim().is_empty() && code_line != file_line {
                if code_line < file_line {
                    code += &"\n".repeat(file_line - code_line);
                } else {
                    code += &format!("#line {file_line}\n");
                }
                code_line = file_line;
            }
            let inside = &file[piece.inside.clone()];
            let text = match piece.quoting {
                Quoting::Raw => inside.into(),
                Quoting::Macro => with_line_breaks(inside),
                Quoting::Plain => unescaped(inside),
            };
            code_line += text.matches('\n').count();
            code += &text;
        }
        code.push('\n');
        code_line += 1;
    }
    (!code.is_empty()).then_some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_keeps_its_lines() {
        for (file, code) in [
            ("// it's R\"(\nR\"(\na; // don't\n)\"\n// end", "\n\na; // don't\n\n"),
            (
                "auto kernel = R\"cl(f(\")\");\n)cl\"\n\nR\"(lo)\" R\"(ng;)\";",
                "f(\")\");\n\n\nlong;\n",
            ),
            (
                "s = \"#define A 1\\n\"\nMULTILINE_QUOTE(f(A, ')');\n);",
                "#define A 1\nf(A, ')');\n\n",
            ),
            ("#define S(x) #x\nname = \"k\"; s = S(\n\\n#if A\\n\nb;);", "\n\n#if A\nb;\n"),
            ("a = STRINGIFY(a;); b = STRINGIFY(b;);", "a;\n#line 1\nb;\n"),
        ] {
            assert_eq!(unwrapped(file).as_deref(), Some(code), "{file}");
        }
    }

    #[test]
    fn plain_code_is_left_alone() {
        for file in [
            "__device__ void f() { asm(R\"(mov;)\"); }",
            "constant char s[] = STRINGIFY(a;);\nkernel void k() {}",
            "#define U _Pragma(STRINGIFY(unroll))\nconstant char s[] = STRINGIFY(name) \";\";",
            "R\"(never closed; STRINGIFY( \"",
        ] {
            assert_eq!(unwrapped(file), None, "{file}");
        }
    }
}
