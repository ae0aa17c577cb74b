//! Binds the type of one argument of a kernel test, and sees that its keys suit that type.

use super::binder::Binder;
use super::view::VIEW_KEYS;
use crate::diagnostic::Problem;
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::file::arguments::OUTPUT_KEYS;
use crate::spec::file::keys::{ArgumentKeys, is_set};
use crate::spec::model::{Argument, Space};

const INPUT_KEYS: [&str; 5] = ["value", "range", "hard", "distinct", "file"];
const IMAGE_KEYS: [&str; 3] = ["format", "sampler", "levels"];

/// A type up to its first length, such as `read_only image2d_t`.
pub(super) fn without_lengths(written_type: &str) -> &str {
    written_type.split_once('[').map_or(written_type, |(before, _)| before)
}

impl Binder<'_> {
    /// The argument with its input, but with nothing yet that it must hold afterwards.
    pub(super) fn argument(
        &mut self,
        name: &Text,
        keys: &ArgumentKeys,
        scope: &Scope,
    ) -> Option<Argument> {
        let text = match &keys.r#type {
            Some(text) => self.splice(text, self.types)?,
            None => self.type_from_signature(name, keys, scope)?,
        };
        let facts = self.test.language.facts();
        let opaque = match without_lengths(&text).split_whitespace().next_back() {
            Some("sampler_t") if !facts.has_textures => self.sampler(name, keys),
            // A struct or an axis may have a name that starts like that of an image.
            Some(word)
                if word.starts_with(facts.image_prefix) && self.types.get(word).is_none() =>
            {
                self.image(name, keys, &text, scope)
            }
            _ => return self.plain_argument(name, keys, &text, scope),
        };
        self.refuse(&keys.written, &["offset"], "is for buffers");
        opaque
    }

    /// A buffer, local memory, or an argument that is passed by value. `text` is its type.
    fn plain_argument(
        &mut self,
        name: &Text,
        keys: &ArgumentKeys,
        text: &Text,
        scope: &Scope,
    ) -> Option<Argument> {
        self.refuse(&keys.written, &IMAGE_KEYS, "is for images and samplers");
        let written = self.written_type(text)?;
        let shape = self.shape(name, &written.extents, &written.element, scope)?;
        let is_by_value = shape.is_empty();
        let space = written.space;
        if space.is_some_and(|space| (space == Space::Private) != is_by_value) {
            let message =
                "a global, constant or local argument has a length, and a private one has none";
            return self.fail(&text.span, message);
        }
        let language = self.test.language;
        if !language.facts().has_address_spaces
            && matches!(space, Some(Space::Local | Space::Constant))
        {
            let problem =
                Problem::new(&text.span, format!("a {language} kernel's buffers are all global"));
            return self.report(problem.help("the test's `shared` gives bytes of shared memory"));
        }

        let mut argument = Argument::new(name, &name.span, written.element, shape);
        argument.space = space;
        if is_by_value {
            let for_buffers = [&OUTPUT_KEYS[..], &VIEW_KEYS, &["null"]].concat();
            self.refuse(&keys.written, &for_buffers, "needs a buffer, such as `float[n]`");
        } else if space == Some(Space::Local) || is_set(&keys.null) {
            let idle = [&INPUT_KEYS[..], &OUTPUT_KEYS, &VIEW_KEYS].concat();
            self.refuse(&keys.written, &idle, "has no effect on local memory or a null pointer");
            return Some(argument);
        } else if keys.offset.is_some() || keys.pitch.is_some() {
            argument.view = Some(self.view(keys, &argument, scope)?);
        }
        argument.contents = self.contents(keys, &argument, scope)?;
        Some(argument)
    }
}
