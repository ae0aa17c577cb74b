//! A string of a spec that knows where each of its bytes stands in the file.

use crate::diagnostic::Span;
use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};

#[derive(Clone, Debug)]
enum Offsets {
    /// The text stands as it is, from here.
    Verbatim(usize),
    /// One for each byte, and one for the end.
    Each(Vec<usize>),
}

/// Equality and hashing look at the string alone.
#[derive(Clone, Debug)]
pub struct Text {
    value: String,
    pub span: Span,
    offsets: Offsets,
}

/// The length of what opens a TOML string: its quotes, and a line break right after three of them.
fn opening_length(raw: &str) -> usize {
    match raw.strip_prefix("\"\"\"").or(raw.strip_prefix("'''")) {
        Some(rest) if rest.starts_with('\n') => 4,
        Some(rest) if rest.starts_with("\r\n") => 5,
        Some(_) => 3,
        None => usize::from(raw.starts_with(['"', '\''])),
    }
}

/// Whether `raw` starts with a backslash that stands for a character, and not one that ends a line.
fn starts_with_escape(raw: &str) -> bool {
    raw.strip_prefix('\\').is_some_and(|rest| !rest.starts_with(char::is_whitespace))
}

/// For each byte of `value`, and for its end, the position in `raw` that it came from.
fn positions_in(raw: &str, value: &str) -> Vec<usize> {
    let mut positions = Vec::with_capacity(value.len() + 1);
    let mut at = opening_length(raw);
    for character in value.chars() {
        // Steps over what TOML drops, such as a line's closing backslash.
        while let Some(next) = raw[at..].chars().next()
            && next != character
            && !starts_with_escape(&raw[at..])
        {
            at += next.len_utf8();
        }
        positions.extend(std::iter::repeat_n(at, character.len_utf8()));
        let length = if starts_with_escape(&raw[at..]) { 2 } else { character.len_utf8() };
        at = raw.ceil_char_boundary(at + length);
    }
    positions.push(at);
    positions
}

impl Text {
    /// `value` is what TOML made of the bytes of `file` at `span`.
    pub fn new(value: impl Into<String>, span: Span, file: &str) -> Text {
        let value = value.into();
        let raw = &file[span.clone()];
        let opening = opening_length(raw);
        let offsets = if raw[opening..].starts_with(&value) {
            Offsets::Verbatim(span.start + opening)
        } else {
            Offsets::Each(positions_in(raw, &value).into_iter().map(|at| span.start + at).collect())
        };
        Text { value, span, offsets }
    }

    pub fn as_str(&self) -> &str {
        &self.value
    }

    fn offset(&self, at: usize) -> usize {
        match &self.offsets {
            Offsets::Verbatim(start) => start + at,
            Offsets::Each(offsets) => offsets[at],
        }
    }

    /// Where a part of the string stands in the file.
    pub fn locate(&self, part: &Span) -> Span {
        self.offset(part.start)..self.offset(part.end)
    }

    /// The text with `part` replaced; the new bytes stand where the old ones did.
    pub fn replaced(&self, part: Span, new: &str) -> Text {
        let old = |range: Span| range.map(|at| self.offset(at));
        let offsets = old(0..part.start)
            .chain(std::iter::repeat_n(self.offset(part.start), new.len()))
            .chain(old(part.end..self.value.len() + 1));
        let value = [&self.value[..part.start], new, &self.value[part.end..]].concat();
        Text { value, span: self.span.clone(), offsets: Offsets::Each(offsets.collect()) }
    }

    /// A part of the text. Its `span` is still that of the whole.
    pub fn part(&self, part: Span) -> Text {
        self.replaced(part.end..self.len(), "").replaced(0..part.start, "")
    }
}

impl std::ops::Deref for Text {
    type Target = str;
    fn deref(&self) -> &str {
        &self.value
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.value
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.value
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        self.value == other.value
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The column in `raw` of the first `x` of a text.
    fn place_of_x(text: &Text) -> usize {
        let at = text.find('x').unwrap();
        text.locate(&(at..at + 1)).start
    }

    #[test]
    fn a_character_is_found_past_quotes_escapes_and_joined_lines() {
        for (raw, value) in [
            ("'a + x'", "a + x"),
            ("\"\"\"\r\né x\"\"\"", "é x"),
            (r#""\"a\"\t x""#, "\"a\"\t x"),
            ("\"\"\"a \\\n   x\"\"\"", "a x"),
        ] {
            let text = Text::new(value, 0..raw.len(), raw);
            assert_eq!(place_of_x(&text), raw.find('x').unwrap(), "{raw}");
        }
    }

    #[test]
    fn edits_keep_the_places_of_what_stays() {
        let raw = "'${T} + x'";
        let text = Text::new("${T} + x", 0..raw.len(), raw);
        assert_eq!(place_of_x(&text.replaced(0..4, "double")), 8);
        assert_eq!(place_of_x(&text.replaced(0..4, "1 * x")), 1);
        assert_eq!(text.part(5..8).as_str(), "+ x");
        assert_eq!(place_of_x(&text.part(5..8)), 8);
    }
}
