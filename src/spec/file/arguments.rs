//! What one argument takes from another: from its namesake in `[defaults]`, and from one that is the
//! same buffer.

use super::keys::{ArgumentKeys, Short, Table, TestKeys};
use super::table::KeyTable;
use crate::diagnostic::Problem;

/// The keys that say what a buffer holds after the launches.
pub(in crate::spec) const OUTPUT_KEYS: [&str; 7] =
    ["expect", "expect_file", "order", "check", "where", "tolerance", "scratch"];

impl ArgumentKeys {
    pub(in crate::spec) fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// With the keys that it lacks from `other`, which then count as its own.
    fn completed_by(self, other: ArgumentKeys) -> ArgumentKeys {
        let mut keys = self.or(other);
        let entries = keys.entries();
        let written = &mut keys.written;
        written.shorthand = None;
        for key in std::mem::take(&mut written.of_defaults) {
            if !written.has(&key) && entries.iter().any(|(name, _)| *name == key.as_str()) {
                written.own.push(key);
            }
        }
        keys
    }

    /// An input is one thing, however many keys say it, and so are the expected values.
    fn with_shared(self, mut shared: ArgumentKeys) -> ArgumentKeys {
        if self.names_values() {
            shared = ArgumentKeys {
                value: None,
                range: None,
                hard: None,
                distinct: None,
                file: None,
                ..shared
            };
        }
        if self.has_expected_values() {
            shared = ArgumentKeys { expect: None, expect_file: None, ..shared };
        }
        self.completed_by(shared)
    }
}

/// Gives each argument that has no `type` the other keys of its namesake among the `shared`.
pub(super) fn share_arguments(
    own: &mut Table<Short<ArgumentKeys>>,
    shared: &Table<Short<ArgumentKeys>>,
) {
    for (name, Short(keys)) in own {
        if let Some(Short(namesake)) = shared.get(name)
            && keys.r#type.is_none()
            && keys.same_as.is_none()
        {
            *keys = std::mem::take(keys).with_shared(namesake.clone());
        }
    }
}

impl TestKeys {
    /// Moves what each argument with `same_as` expects to the buffer that it names, so that one
    /// argument says all about that memory.
    pub(super) fn join_same_buffers(&mut self, problems: &mut Vec<Problem>) {
        let Some(arguments) = &mut self.args else { return };
        for position in 0..arguments.len() {
            let Short(keys) = arguments[position].clone();
            let Some(target) = keys.same_as.clone() else { continue };
            if self.expr.is_some() {
                problems.extend(keys.written.refused(&["same_as"], "is for kernel tests"));
                continue;
            }
            let mut others = ArgumentKeys::names();
            others.retain(|key| *key != "same_as" && !OUTPUT_KEYS.contains(key));
            let why = format!("belongs to `{target}`, which is the same buffer");
            problems.extend(keys.written.refused(&others, &why));
            let Some(Short(buffer)) = arguments.get_mut(&target) else {
                problems.push(Problem::unknown(
                    &target.span,
                    "argument",
                    &target,
                    arguments.keys(),
                ));
                continue;
            };
            if buffer.same_as.is_some() {
                let message = "`same_as` must name the argument that has the buffer's `type`";
                problems.push(Problem::new(&target.span, message));
                continue;
            }
            let given: Vec<&str> = buffer.entries().into_iter().map(|(key, _)| key).collect();
            let why = format!("is given for `{target}` too, which is the same buffer");
            let twice: Vec<&str> =
                OUTPUT_KEYS.into_iter().filter(|key| given.contains(key)).collect();
            problems.extend(keys.written.refused(&twice, &why));
            *buffer = buffer.clone().completed_by(ArgumentKeys { same_as: None, ..keys });
            arguments[position] =
                Short(ArgumentKeys { same_as: Some(target), ..Default::default() });
        }
    }
}
