//! Binds an argument with `same_as`: a second name under which a buffer is passed.

use super::binder::Binder;
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::model::Argument;

impl Binder<'_> {
    /// It has the type of `buffer`, which is at `position`, and no memory of its own.
    pub(super) fn second_name(
        &mut self,
        name: &Text,
        position: usize,
        buffer: &Argument,
    ) -> Option<Argument> {
        if !buffer.is_buffer() || buffer.opaque.is_some() {
            let message = format!("`same_as` needs a global buffer, and `{}` is none", buffer.name);
            return self.fail(&name.span, message);
        }
        let mut argument =
            Argument::new(name, &name.span, buffer.element.clone(), buffer.shape.clone());
        argument.same_as = Some(position);
        Some(argument)
    }

    /// Lets formulas call each buffer by its other names too.
    pub(super) fn bind_second_names(&self, scope: &mut Scope) {
        for (name, keys) in self.test.keys.arguments() {
            let Some(target) = &keys.same_as else { continue };
            for (before, after) in [("", ""), ("got.", ""), ("", ".offset"), ("", ".pitch")] {
                if let Some(binding) = scope.get(&format!("{before}{target}{after}")).cloned() {
                    scope.bind(format!("{before}{name}{after}"), binding);
                }
            }
        }
    }
}
