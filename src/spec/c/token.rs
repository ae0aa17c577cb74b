//! Cuts OpenCL C and CUDA C++ into tokens, for those who need to know a little about device code.
//!
//! Macros are not expanded and conditions are not evaluated. Trigraphs, digraphs and raw strings
//! are not known, and a word or a comment marker that a line splice cuts in two is two tokens.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A run of letters, digits and `_`: a name, a keyword, or a number up to its point.
    Word,
    /// A string or a character constant, with its quotes.
    Quoted,
    /// Any other single character, so `->` is two tokens.
    Punctuation,
    Comment,
    /// A backslash and the line break after it, which join two lines into one.
    Splice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The position of its first byte in the code.
    pub start: usize,
    /// If it is part of a preprocessor directive, the position of that directive's `#`.
    pub directive: Option<usize>,
}

impl Token<'_> {
    pub fn span(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub fn is_word(&self) -> bool {
        self.kind == TokenKind::Word
    }

    /// Whether the compiler sees it: it is neither a comment nor a splice.
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, TokenKind::Comment | TokenKind::Splice)
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of the splice that `bytes` starts with.
fn splice_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\\', b'\n', ..] => Some(2),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        _ => None,
    }
}

/// The length of the `//` comment that `bytes` starts with. Splices carry it on to further lines.
fn line_comment_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    while length < bytes.len() && bytes[length] != b'\n' {
        length += splice_length(&bytes[length..]).unwrap_or(1);
    }
    length
}

/// The length of the string or character constant that `bytes` starts with. One that is never
/// closed ends with its line, as an apostrophe in the text of an `#error` does.
fn quoted_length(bytes: &[u8]) -> usize {
    let mut length = 1;
    while let Some(&byte) = bytes.get(length) {
        match byte {
            b'\n' => return length,
            b'\\' => length += splice_length(&bytes[length..]).unwrap_or(2),
            _ if byte == bytes[0] => return length + 1,
            _ => length += 1,
        }
    }
    bytes.len()
}

/// The kind and the length of the token that `text` starts with. `first` is its first character.
fn measure(text: &str, first: char) -> (TokenKind, usize) {
    let bytes = text.as_bytes();
    if let Some(length) = splice_length(bytes) {
        (TokenKind::Splice, length)
    } else if text.starts_with("//") {
        (TokenKind::Comment, line_comment_length(bytes))
    } else if let Some(inside) = text.strip_prefix("/*") {
        (TokenKind::Comment, inside.find("*/").map_or(text.len(), |end| end + "/**/".len()))
    } else if first == '"' || first == '\'' {
        (TokenKind::Quoted, quoted_length(bytes))
    } else if is_word_character(first) {
        (TokenKind::Word, text.find(|next| !is_word_character(next)).unwrap_or(text.len()))
    } else {
        (TokenKind::Punctuation, first.len_utf8())
    }
}

/// Every token of `code`, with its comments and splices. Only white space lies between them.
pub fn all_tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    let mut position = 0;
    let mut starts_line = true;
    let mut directive = None;
    std::iter::from_fn(move || {
        let rest = code[position..].trim_start();
        let start = code.len() - rest.len();
        if code[position..start].contains('\n') {
            starts_line = true;
            directive = None;
        }
        let first = rest.chars().next()?;
        if starts_line && first == '#' {
            directive = Some(start);
        }
        let (kind, length) = measure(rest, first);
        let token = Token { kind, text: &rest[..length], start, directive };
        starts_line &= !token.is_code();
        position = start + length;
        Some(token)
    })
}

/// The tokens that the compiler sees, with those of directives.
pub fn tokens(code: &str) -> impl Iterator<Item = Token<'_>> {
    all_tokens(code).filter(Token::is_code)
}

/// The words of `code` that are outside its comments and strings.
pub fn code_words(code: &str) -> impl Iterator<Item = &str> {
    tokens(code).filter(Token::is_word).map(|token| token.text)
}

/// Every word of a text that need not be C, such as build options. Quotes and comments hide none.
pub fn all_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty())
}

pub fn is_identifier(name: &str) -> bool {
    name.chars().all(is_word_character) && name.starts_with(|first: char| !first.is_ascii_digit())
}

/// A line that starts with `#`, with the lines that are joined to it.
#[derive(Debug)]
pub struct Directive<'a> {
    /// Such as `define`. It is empty for a `#` alone.
    pub name: &'a str,
    /// The tokens after the name, without comments.
    pub operands: Vec<Token<'a>>,
    /// From the `#` to the end of the last token.
    pub span: Range<usize>,
}

pub fn directives(code: &str) -> Vec<Directive<'_>> {
    let inside: Vec<Token> = tokens(code).filter(|token| token.directive.is_some()).collect();
    let lines = inside.chunk_by(|one, next| one.directive == next.directive);
    lines
        .map(|line| Directive {
            name: line.get(1).map_or("", |name| name.text),
            operands: line.iter().skip(2).copied().collect(),
            span: line[0].start..line[line.len() - 1].span().end,
        })
        .collect()
}

/// The position in `tokens` of the bracket that closes the first token, which is `(`, `[`, `{` or `<`.
pub fn closing_bracket(tokens: &[Token]) -> Option<usize> {
    let open = tokens.first()?.text;
    let close = match open {
        "(" => ")",
        "[" => "]",
        "{" => "}",
        "<" => ">",
        _ => return None,
    };
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += isize::from(token.text == open) - isize::from(token.text == close);
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(code: &str) -> Vec<&str> {
        tokens(code).map(|token| token.text).collect()
    }

    #[test]
    fn comments_and_strings_hide_each_other() {
        assert_eq!(texts("a/*\"*/b // 'c\nd"), ["a", "b", "d"]);
        assert_eq!(
            texts(r#"f("/*\"", '\'')/2"#),
            ["f", "(", r#""/*\"""#, ",", r"'\''", ")", "/", "2"]
        );
        assert_eq!(code_words("x /* y */ \"z\" é_1").collect::<Vec<_>>(), ["x", "é_1"]);
        assert_eq!(all_words("x /* y */ \"z\"").collect::<Vec<_>>(), ["x", "y", "z"]);
    }

    #[test]
    fn what_is_never_closed_ends_with_its_line_or_the_code() {
        assert_eq!(texts("#error don't\nx"), ["#", "error", "don", "'t", "x"]);
        assert_eq!(texts("x /*/ y"), ["x"]);
        assert_eq!(texts("\"é\\"), ["\"é\\"]);
        assert_eq!(texts("\"\\é\"y"), ["\"\\é\"", "y"]);
    }

    #[test]
    fn a_splice_carries_on_a_comment_a_string_and_a_directive() {
        assert_eq!(texts("// a \\\r\n b\nc"), ["c"]);
        assert_eq!(texts("\"a\\\nb\" c"), ["\"a\\\nb\"", "c"]);
        let code = "x # y\n /* c */ # define A \\\n 1 /* \n */ + 2 // d\nz\n#\n#endif";
        let found = directives(code);
        assert_eq!(found.iter().map(|one| one.name).collect::<Vec<_>>(), ["define", "", "endif"]);
        let operands: Vec<&str> = found[0].operands.iter().map(|token| token.text).collect();
        assert_eq!(operands, ["A", "1", "+", "2"]);
        assert_eq!(&code[found[0].span.clone()], "# define A \\\n 1 /* \n */ + 2");
    }

    #[test]
    fn brackets_are_matched_past_inner_ones() {
        let closing = |code| closing_bracket(&tokens(code).collect::<Vec<_>>());
        assert_eq!(closing("(a(\")\")b) c"), Some(6));
        assert_eq!(closing("{ { }"), None);
        assert_eq!(closing("a"), None);
    }

    #[test]
    fn an_identifier_is_one_word_that_is_no_number() {
        assert!(is_identifier("_a1"));
        assert!(!["", "1a", "a b", "a.b"].into_iter().any(is_identifier));
    }
}
