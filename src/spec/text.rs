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

impl Text {
    /// `value` is what TOML made of the bytes of `file` at `span`.
    pub fn new(value: impl Into<String>, span: Span, file: &str) -> Text {
        let (value, raw) = (value.into(), &file[span.clone()]);
        let quotes =
            ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| raw.starts_with(quotes));
        let mut at = quotes.map_or(0, str::len);
        if at == 3 {
            at += ["\n", "\r\n"]
                .into_iter()
                .find(|end| raw[3..].starts_with(end))
                .map_or(0, str::len);
        }
        if raw[at..].starts_with(&value) {
            return Text { value, offsets: Offsets::Verbatim(span.start + at), span };
        }
        let mut offsets = Vec::with_capacity(value.len() + 1);
        for c in value.chars() {
            // Steps over what TOML drops, such as a line's closing backslash.
            let escaped =
                |rest: &str| rest.starts_with('\\') && !rest[1..].starts_with(char::is_whitespace);
            while let Some(next) =
                raw[at..].chars().next().filter(|&n| n != c && !escaped(&raw[at..]))
            {
                at += next.len_utf8();
            }
            offsets.extend(std::iter::repeat_n(span.start + at, c.len_utf8()));
            let length = if escaped(&raw[at..]) { 2 } else { c.len_utf8() };
            at = raw.ceil_char_boundary(at + length);
        }
        offsets.push(span.start + at);
        Text { value, span, offsets: Offsets::Each(offsets) }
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
