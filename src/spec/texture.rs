//! Binds what only a CUDA texture has: a sampler of its own, cube faces and mip levels.

use super::binder::Binder;
use super::keys::{self, refuse};
use super::text::Text;
use crate::formula::Scope;
use crate::value::{Sampler, Texture};

impl Binder<'_> {
    /// How many mip levels a texture has; `levels = 0`, like no such key, is not mipmapped.
    pub(super) fn levels(&mut self, keys: &keys::Argument, scope: &Scope) -> Option<usize> {
        let Some(formula) = &keys.levels else { return Some(0) };
        let count = self.constant(formula, scope)?;
        self.size(count, 0, "`levels`", &formula.text.span)
    }

    /// Completes `texture`, and puts its levels in front of `shape`. Gives the sampler's words.
    pub(super) fn texture(
        &mut self,
        keys: &keys::Argument,
        declared: &Text,
        texture: &mut Texture,
        shape: &mut Vec<usize>,
        scope: &Scope,
    ) -> Option<String> {
        let for_opencl = ["pitch", "expect", "expect_file", "check", "scratch", "where"];
        refuse(&keys.written, &for_opencl, "has no effect on a texture", &mut self.problems);
        let extents = &shape[shape.len() - texture.axes..];
        if texture.cube && (shape[shape.len() - 3] != 6 || extents[0] != extents[1]) {
            return self.fail(&declared.span, "a cubemap's last sizes are `[6][width][width]`");
        }
        if declared.contains("fetch") {
            let why = "has no effect on a texture over linear memory";
            refuse(&keys.written, &["sampler", "levels"], why, &mut self.problems);
            (texture.sampler, texture.levels) = (Some(Sampler::NONE), 0);
            return Some("no sampler".into());
        }
        let most = 1 + extents.iter().max()?.ilog2() as usize;
        texture.levels = self.levels(keys, scope)?;
        if texture.levels > most {
            let message = format!("a texture of this size has at most {most} levels");
            return self.bad_value(&keys.levels.as_ref()?.text.span, message);
        }
        shape.splice(0..0, (texture.levels > 0).then_some(texture.levels));
        let unsaid = declared.replaced(0..declared.len(), "clamp point");
        let (sampler, words) = self.sampler_state(keys.sampler.as_ref().unwrap_or(&unsaid))?;
        texture.sampler = Some(sampler);
        Some(words)
    }
}
