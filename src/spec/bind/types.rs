//! Reads the type of an argument or a result, such as `local Tn[2 * n]`.

use super::binder::Binder;
use super::names::type_scope;
use crate::diagnostic::Problem;
use crate::formula::{Expr, Scope};
use crate::spec::Text;
use crate::spec::model::Space;
use crate::value::Element;

pub(super) const MAX_BUFFER_BYTES: usize = 1 << 60;

/// `[space] element [extent]...`.
pub(super) struct WrittenType {
    pub space: Option<Space>,
    pub element: Element,
    pub extents: Vec<Expr>,
}

/// The address space that `text` starts with, and what follows that, `const` and `struct`.
fn without_qualifiers(mut text: Text) -> (Option<Space>, Text) {
    let mut space = None;
    while let Some((word, _)) = text.trim_start().split_once(char::is_whitespace) {
        match Space::parse(word.trim_start_matches("__")) {
            Some(named) => space = Some(named),
            None if word == "const" || word == "struct" => {}
            None => break,
        }
        let end_of_word = text.len() - text.trim_start().len() + word.len();
        text = text.part(end_of_word..text.len());
    }
    (space, text)
}

impl Binder<'_> {
    pub(super) fn written_type(&mut self, text: &Text) -> Option<WrittenType> {
        self.written_type_in(text, self.types)
    }

    /// What a type would be if the case had another width.
    pub(super) fn written_type_at(&mut self, text: &Text, width: u8) -> Option<WrittenType> {
        let scope = type_scope(self.spec, self.test, self.point, width, self.limits.adjusted);
        self.written_type_in(text, &scope)
    }

    fn written_type_in(&mut self, text: &Text, scope: &Scope) -> Option<WrittenType> {
        let (space, text) = without_qualifiers(self.splice(text, scope)?);
        if text.trim_end().ends_with('*') {
            let problem = Problem::new(&text.span, "a buffer's type has its length, not a `*`");
            return self.report(problem.help("write it as `float[n]`"));
        }
        let (element, extents) = self.parse(&text)?.into_subscripts();
        let language = self.test.language;
        let element = match self.checked(scope, |checker| checker.element_type(&element))? {
            Element::Vector(vector) if !language.has_type(vector) => {
                return self.fail(&text.span, format!("{language} has no type `{vector}`"));
            }
            Element::Vector(vector) => Element::Vector(vector.in_language(language)),
            structure => structure,
        };
        Some(WrittenType { space, element, extents })
    }

    /// The values of the extents of the argument `name`.
    pub(super) fn shape(
        &mut self,
        name: &Text,
        extents: &[Expr],
        element: &Element,
        scope: &Scope,
    ) -> Option<Vec<usize>> {
        let mut shape = Vec::new();
        let mut bytes = element.size();
        for extent in extents {
            let [length] = self.size_formula(extent, scope)?[..] else {
                return self.fail(&extent.span, "a length is one number");
            };
            let length = self.size(length, 1, &format!("the length of `{name}`"), &extent.span)?;
            bytes = bytes.saturating_mul(length);
            if bytes > MAX_BUFFER_BYTES {
                return self.bad_value(&extent.span, format!("the size of `{name}` overflows"));
            }
            shape.push(length);
        }
        Some(shape)
    }
}
