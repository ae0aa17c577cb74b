//! Finds the type of an argument that has none, in the signatures of the kernels that take it.

use super::binder::Binder;
use crate::diagnostic::Problem;
use crate::formula::Scope;
use crate::spec::c::{Signatures, Untold, agreed};
use crate::spec::file::keys::ArgumentKeys;
use crate::spec::model::Code;
use crate::spec::{DeclaredParameter, Text};

/// A launch, as far as it says which parameter an argument goes to.
struct KernelCall<'a> {
    kernel: Option<String>,
    names: Vec<&'a Text>,
    /// Whether the launch has `args` of its own, whose names need not be the parameters'.
    has_own_order: bool,
}

impl KernelCall<'_> {
    /// The parameters that `name` may go to.
    fn parameters<'p>(
        &self,
        name: &Text,
        all: &'p [DeclaredParameter],
    ) -> Vec<&'p DeclaredParameter> {
        let named: Vec<_> =
            all.iter().filter(|parameter| parameter.name == name.as_str()).collect();
        if !self.names.contains(&name) {
            Vec::new()
        } else if all.len() != self.names.len() || !(self.has_own_order || named.is_empty()) {
            // A wrong number of arguments is reported once the kernel is built.
            named
        } else {
            let in_place = self.names.iter().zip(all).filter(|(own, _)| **own == name);
            in_place.map(|(_, parameter)| parameter).collect()
        }
    }
}

impl<'a> Binder<'a> {
    /// Reads the code's signatures, if some argument needs them.
    pub(super) fn read_signatures(&mut self, code: &Code) {
        let needs_type = |keys: &ArgumentKeys| keys.r#type.is_none() && keys.same_as.is_none();
        let has_code = code.source.is_some() || code.spirv.is_some();
        if has_code && self.test.keys.arguments().any(|(_, keys)| needs_type(keys)) {
            self.signatures = Some(Signatures::of(code));
        }
    }

    fn kernel_calls(&mut self, scope: &Scope) -> Option<Vec<KernelCall<'a>>> {
        let keys = &self.test.keys;
        let mut written = Vec::new();
        match keys.launch_entries() {
            Some(list) => {
                written.extend(list.iter().map(|entry| (&entry.launch_keys, entry.args.as_deref())))
            }
            None => written.push((&keys.launch_keys, None)),
        }
        let mut calls = Vec::new();
        for (own, names) in written {
            let kernel = match own.kernel.as_ref().or(keys.launch_keys.kernel.as_ref()) {
                Some(name) => Some(self.splice(name, scope)?.to_string()),
                None => None,
            };
            let all = || keys.arguments().map(|(name, _)| name).collect();
            let has_own_order = names.is_some();
            let names = names.map_or_else(all, |names| names.iter().collect());
            calls.push(KernelCall { kernel, names, has_own_order });
        }
        Some(calls)
    }

    fn declared_type(
        &self,
        name: &Text,
        calls: &[KernelCall],
        signatures: &Signatures,
    ) -> Result<String, Untold> {
        let structs = &self.spec.structs[&self.test.language];
        let is_struct = |name: &str| structs.iter().any(|(own, _)| own == name);
        let mut types = Vec::new();
        for call in calls.iter().filter(|call| call.names.contains(&name)) {
            for definition in signatures.definitions(call.kernel.as_deref())? {
                for parameter in call.parameters(name, &definition) {
                    types.push(signatures.resolve(&parameter.type_name, &is_struct)?);
                }
            }
        }
        agreed(types)
    }

    /// The type of the argument `name`, as if the spec had it in the place of that name.
    pub(super) fn type_from_signature(
        &mut self,
        name: &Text,
        keys: &ArgumentKeys,
        scope: &Scope,
    ) -> Option<Text> {
        if keys.is_empty() {
            let message =
                format!("this argument has no keys, and `[defaults]` has no `args.{name}`");
            return self.missing(&name.span, message);
        }
        let calls = self.kernel_calls(scope)?;
        // With no signatures there is no code, which has been reported.
        let found = match self.signatures.as_ref()? {
            Ok(signatures) => self.declared_type(name, &calls, signatures),
            Err(untold) => Err(untold.clone()),
        };
        match found {
            Ok(found) => Some(name.replaced(0..name.len(), &found)),
            Err(_) if self.test.damaged => None,
            Err(untold) => {
                let example = if untold == Untold::Pointer { "float[n]" } else { "int" };
                let problem =
                    Problem::new(&name.span, format!("this argument needs a `type`: {untold}"));
                self.report(problem.help(format!("add one, such as `type = \"{example}\"`")))
            }
        }
    }
}
