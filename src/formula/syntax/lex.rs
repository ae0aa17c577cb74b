//! Splits a formula into tokens.

use crate::diagnostic::{Problem, Span};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FormulaToken<'a> {
    Number(&'a str),
    Name(&'a str),
    Text(&'a str),
    Symbol(&'static str),
    End,
}

/// The longer ones come first, so that `<<` is not taken for two `<`.
const SYMBOLS: [&str; 30] = [
    "..", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "&", "|", "^",
    "~", "!", "<", ">", "?", ":", "(", ")", "[", "]", ",", ".", "=",
];

/// As in C, a number runs on through letters, points and the sign of an exponent.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let marker = if text.starts_with("0x") || text.starts_with("0X") { b'p' } else { b'e' };
    let continues = |&at: &usize| match bytes[at] {
        b'.' => bytes.get(at + 1) != Some(&b'.'),
        b'+' | b'-' => bytes[at - 1].to_ascii_lowercase() == marker,
        other => other.is_ascii_alphanumeric(),
    };
    (0..bytes.len()).take_while(continues).count()
}

/// The token that `rest` starts with, and its length. A problem points at `here`, its first character.
fn first_token<'a>(
    rest: &'a str,
    first: char,
    here: &Span,
) -> Result<(FormulaToken<'a>, usize), Problem> {
    let is_digit = |c: char| c.is_ascii_digit();
    if is_digit(first) || (first == '.' && rest[1..].starts_with(is_digit)) {
        let length = number_length(rest);
        return Ok((FormulaToken::Number(&rest[..length]), length));
    }
    if first.is_alphabetic() || first == '_' {
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        return Ok((FormulaToken::Name(&rest[..length]), length));
    }
    if first == '\'' || first == '"' {
        let length =
            rest[1..].find(first).ok_or_else(|| Problem::new(here, "this quote is not closed"))?;
        return Ok((FormulaToken::Text(&rest[1..=length]), length + 2));
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        return Ok((FormulaToken::Symbol(symbol), symbol.len()));
    }
    let problem = Problem::new(here, format!("`{first}` has no meaning in a formula"));
    Err(if first.is_ascii() {
        problem
    } else {
        problem.help("write operators and quotes in ASCII")
    })
}

/// The last token is always [`FormulaToken::End`].
pub fn tokens(text: &str) -> Result<Vec<(FormulaToken<'_>, Span)>, Problem> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (token, length) = first_token(rest, first, &(start..start + first.len_utf8()))?;
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start();
    }
    tokens.push((FormulaToken::End, text.len()..text.len()));
    Ok(tokens)
}
