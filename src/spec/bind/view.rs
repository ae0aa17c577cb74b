//! Binds a buffer's `offset` and `pitch`, and gives them names for the scalars that pass them on.

use super::binder::Binder;
use super::types::MAX_BUFFER_BYTES;
use crate::diagnostic::Problem;
use crate::formula::{Binding, Scope};
use crate::spec::c::{Token, tokens};
use crate::spec::file::keys::{ArgumentKeys, Data, Formula};
use crate::spec::model::{Argument, View};
use crate::value::Number;
use std::collections::HashSet;

pub(super) const VIEW_KEYS: [&str; 2] = ["offset", "pitch"];

/// A buffer's layout if it has no offset and no gaps.
fn dense(buffer: &Argument) -> View {
    let (width, outer) = buffer.shape.split_last().expect("a buffer has a length");
    let counts: Vec<usize> = outer.iter().rev().copied().collect();
    let row_bytes = width * buffer.element.size();
    let pitches =
        (0..counts.len()).map(|axis| row_bytes * counts[..axis].iter().product::<usize>());
    View { offset: 0, pitches: pitches.collect(), counts, row_bytes }
}

/// Adds `NAME.offset` and `NAME.pitch`, if the argument is a buffer.
pub(super) fn bind_layout(argument: &Argument, scope: &mut Scope) {
    if !argument.is_buffer() || argument.opaque.is_some() {
        return;
    }
    let View { offset, mut pitches, row_bytes, .. } =
        argument.view.clone().unwrap_or_else(|| dense(argument));
    if pitches.is_empty() {
        pitches.push(row_bytes);
    }
    let pitches = pitches.into_iter().map(|pitch| Number::int(pitch as u64));
    scope.bind(format!("{}.offset", argument.name), Binding::int(offset as u64));
    scope.bind(format!("{}.pitch", argument.name), Binding::Constants(pitches.collect(), None));
}

impl<'a> Binder<'a> {
    pub(super) fn view(
        &mut self,
        keys: &ArgumentKeys,
        buffer: &Argument,
        scope: &Scope,
    ) -> Option<View> {
        let mut view = dense(buffer);
        if let Some(offset) = &keys.offset {
            view.offset = self.aligned_bytes(offset, 0, "the offset", buffer, scope)?;
        }
        let given = keys.pitch.as_deref().unwrap_or_default();
        if let Some(extra) = given.get(view.counts.len()) {
            let problem =
                Problem::new(&extra.text.span, "a buffer has a pitch for each axis but its last");
            return self.report(
                problem.help("for a gap after each element, write the type as `float[n][1]`"),
            );
        }
        // The bytes of what the next pitch steps over.
        let mut inner = view.row_bytes;
        for (axis, count) in view.counts.iter().enumerate() {
            if let Some(pitch) = given.get(axis) {
                inner = self.aligned_bytes(
                    pitch,
                    inner,
                    "the pitch, which is in bytes,",
                    buffer,
                    scope,
                )?;
            }
            view.pitches[axis] = inner;
            inner = inner.saturating_mul(*count);
        }
        if inner.saturating_add(view.offset) > MAX_BUFFER_BYTES {
            return self
                .bad_value(&buffer.span, format!("the size of `{}` overflows", buffer.name));
        }
        Some(view)
    }

    /// No device need read a scalar from an address that is not a multiple of its size.
    fn aligned_bytes(
        &mut self,
        formula: &Formula,
        least: usize,
        what: &str,
        buffer: &Argument,
        scope: &Scope,
    ) -> Option<usize> {
        let bytes = self.count(formula, least, what, scope)?;
        let sizes = buffer.leaves.iter().map(|leaf| leaf.scalar.size());
        // A packed struct may be anywhere that the next one would be.
        let unit =
            sizes.filter(|&size| buffer.element.size().is_multiple_of(size)).max().unwrap_or(1);
        if bytes.is_multiple_of(unit) {
            return Some(bytes);
        }
        self.bad_value(
            &formula.text.span,
            format!("this is in bytes, and {bytes} is not a multiple of {unit}"),
        )
    }

    /// The names whose formulas need a buffer's offset or pitch, themselves or through other names.
    /// An argument that is passed by value and is among them must be bound after the buffers.
    pub(super) fn names_that_need_layouts(&self) -> HashSet<&'a str> {
        let keys = &self.test.keys;
        let mut formulas: Vec<(&str, &Formula)> = Vec::new();
        let mut buffers = Vec::new();
        for (name, argument) in keys.arguments() {
            if argument.has_length() || argument.same_as.is_some() {
                buffers.push(name.as_str());
            } else {
                let inputs = argument.value.iter().chain(&argument.range).flat_map(Data::flatten);
                formulas.extend(inputs.map(|formula| (name.as_str(), formula)));
            }
        }
        for (head, formula) in keys.r#let.iter().flatten() {
            formulas.push((head.split('(').next().unwrap_or(head).trim(), formula));
        }
        formulas.retain(|(_, formula)| formula.quoted);

        let mut found = HashSet::new();
        loop {
            let known = found.len();
            for (name, formula) in &formulas {
                let words: Vec<Token> = tokens(&formula.text).collect();
                let is_layout = |three: &[Token]| {
                    buffers.contains(&three[0].text)
                        && three[1].text == "."
                        && VIEW_KEYS.contains(&three[2].text)
                };
                if words.windows(3).any(is_layout)
                    || words.iter().any(|word| found.contains(word.text))
                {
                    found.insert(*name);
                }
            }
            if found.len() == known {
                return found;
            }
        }
    }
}
