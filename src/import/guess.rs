//! Guesses what a kernel's parameters are for, from their names and from how its body uses them.

use crate::device::{BaseType, Parameter};
use crate::spec::c::{Token, closing_bracket};

/// What an integer that is passed by value seems to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum IntegerRole {
    Offset,
    Pitch,
    Increment,
    Height,
    Length,
}

impl IntegerRole {
    pub fn of(name: &str) -> IntegerRole {
        let name = name.to_lowercase();
        let name = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let last_word = name.rsplit('_').next().unwrap_or(name);
        if name.contains("offset") || matches!(last_word, "off" | "ofs") {
            IntegerRole::Offset
        } else if name.ends_with("step") || name.ends_with("pitch") {
            IntegerRole::Pitch
        } else if matches!(last_word, "inc" | "incx" | "incy") {
            IntegerRole::Increment
        } else if name.ends_with("height") || name.ends_with("rows") || name == "h" {
            IntegerRole::Height
        } else {
            IntegerRole::Length
        }
    }
}

/// The role of a parameter, if it is an integer that could hold a size.
pub(super) fn integer_role(parameter: &Parameter) -> Option<IntegerRole> {
    let BaseType::BuiltIn(vector) = parameter.r#type.base else { return None };
    let holds_size = !vector.scalar.is_float() && vector.width == 1 && vector.scalar.size() > 2;
    (holds_size && !parameter.r#type.is_pointer).then(|| IntegerRole::of(&parameter.name))
}

/// Whether it points at bytes or at nothing, so that an offset or a pitch after it is in bytes.
pub(super) fn is_byte_pointer(parameter: &Parameter) -> bool {
    parameter.r#type.is_pointer
        && match &parameter.r#type.base {
            BaseType::BuiltIn(vector) => vector.width == 1 && vector.scalar.size() == 1,
            BaseType::Other(name) => name == "void",
            _ => false,
        }
}

/// Whether the body asks for a work-item's place along the second axis.
pub(super) fn uses_second_axis(body: &[Token]) -> bool {
    body.windows(3).any(|three| {
        matches!(
            [three[0].text, three[1].text, three[2].text],
            ["get_global_id" | "get_group_id", "(", "1"] | ["blockIdx", ".", "y"]
        )
    })
}

/// Whether all that the body does with a pointer is to assign to its elements.
pub(super) fn only_writes(body: &[Token], name: &str) -> bool {
    let is_assigned = |position: usize| {
        let after = &body[position + 1..];
        let close = closing_bracket(after).filter(|_| after[0].text == "[");
        let rest = close.map_or(&[][..], |close| &after[close + 1..]);
        matches!(rest, [first, second, ..] if first.text == "=" && second.text != "=")
    };
    let mut mentions = (0..body.len()).filter(|&position| body[position].text == name).peekable();
    mentions.peek().is_some() && mentions.all(is_assigned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::c::tokens;

    #[test]
    fn a_buffer_that_is_read_anywhere_is_more_than_an_output() {
        let body: Vec<Token> = tokens("a[b[0]] = 1; c[0] += 1; d[0] = d[1] == 2; f(e);").collect();
        let outputs = ["a", "b", "c", "d", "e", "g"].map(|name| only_writes(&body, name));
        assert_eq!(outputs, [true, false, false, false, false, false]);
    }
}
