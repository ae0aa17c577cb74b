//! Binds what only a CUDA texture has: a sampler of its own, cube faces and mip levels.

use super::binder::Binder;
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::file::keys::ArgumentKeys;
use crate::spec::model::Image;
use crate::value::{Sampler, TexelFormat};

const FOR_IMAGES: [&str; 6] = ["pitch", "expect", "expect_file", "check", "scratch", "where"];

impl Binder<'_> {
    /// How many mip levels a texture has; `levels = 0`, like no such key, is not mipmapped.
    fn levels(&mut self, keys: &ArgumentKeys, scope: &Scope) -> Option<usize> {
        keys.levels.as_ref().map_or(Some(0), |formula| self.count(formula, 0, "`levels`", scope))
    }

    /// Whether the sampler suits the format, and has normalized coordinates if there are mip levels.
    pub(super) fn is_defined_texture(
        &mut self,
        keys: &ArgumentKeys,
        format: TexelFormat,
        sampler: Sampler,
    ) -> Option<bool> {
        let scope = self.definitions();
        Some(
            sampler.is_defined_for(format)
                && (self.levels(keys, &scope)? == 0 || sampler.normalized),
        )
    }

    /// Gives `image` its sampler and its levels, and puts their number in front of `shape`. `text`
    /// is its type.
    pub(super) fn complete_texture(
        &mut self,
        keys: &ArgumentKeys,
        text: &Text,
        image: &mut Image,
        shape: &mut Vec<usize>,
        scope: &Scope,
    ) -> Option<()> {
        self.refuse(&keys.written, &FOR_IMAGES, "has no effect on a texture");
        if image.texture.cube && !matches!(shape[..], [.., 6, height, width] if height == width) {
            return self.fail(&text.span, "a cubemap's last sizes are `[6][width][width]`");
        }
        if image.is_over_buffer() {
            let why = "has no effect on a texture over linear memory";
            self.refuse(&keys.written, &["sampler", "levels"], why);
            image.texture.sampler = Some(Sampler::NONE);
            return Some(());
        }

        let longest = shape[shape.len() - image.texture.axes..].iter().max();
        let most = 1 + longest.expect("a texture has an axis").ilog2() as usize;
        let levels = self.levels(keys, scope)?;
        if let Some(formula) = keys.levels.as_ref().filter(|_| levels > most) {
            let message = format!("a texture of this size has at most {most} levels");
            return self.bad_value(&formula.text.span, message);
        }
        if levels > 0 {
            shape.insert(0, levels);
        }
        let default = text.replaced(0..text.len(), "clamp point");
        let written = self.written_sampler(keys.sampler.as_ref().unwrap_or(&default))?;
        image.texture.levels = levels;
        image.texture.sampler = Some(written.sampler);
        image.sampler_words = written.words;
        Some(())
    }
}
