//! What can be asked about one case: whether it exists, its bound form, and the files that it reads.

use super::binder::Binder;
use crate::diagnostic::Problem;
use crate::formula::Scope;
use crate::spec::file::keys::{Formula, Short, is_set};
use crate::spec::model::{Argument, Bound, Form, Reference, WorkDone};
use crate::spec::{Case, Spec, Target};
use indexmap::IndexSet;
use std::path::PathBuf;

impl Spec {
    /// Resolves a case. On a nominal target the problems may be none: the case needs a real device.
    pub fn bind(&self, case: Case, target: &Target) -> Result<Bound, Vec<Problem>> {
        self.with_binder(case, target, |binder| binder.case())
    }

    /// Whether `when`, and the rules for images, let this combination be a case.
    pub(in crate::spec) fn exists(
        &self,
        case: Case,
        nominal: &Target,
    ) -> Result<bool, Vec<Problem>> {
        let keys = &self.tests[case.test].keys;
        let has_images = keys.arguments().any(|(_, argument)| argument.format.is_some());
        if keys.when.is_none() && !has_images {
            return Ok(true);
        }
        self.with_binder(case, nominal, |binder| {
            if !binder.has_defined_images()? {
                return Some(false);
            }
            keys.when.as_ref().map_or(Some(true), |when| binder.when(when))
        })
    }

    /// The files other than the spec that a case reads, and the places of the headers that it lacks.
    pub(in crate::spec) fn files(&self, case: Case, nominal: &Target) -> Vec<PathBuf> {
        let mut files = IndexSet::new();
        // A test whose sizes need a real device does not bind here, but its paths still do.
        let _ = self.with_binder(case, nominal, |binder| {
            files.extend(binder.named_files());
            Some(())
        });
        if !self.tests[case.test].is_expression()
            && let Ok(bound) = self.bind(case, nominal)
        {
            files.extend(bound.files());
        }
        files.into_iter().collect()
    }
}

impl Bound {
    /// The files other than the spec that the case reads.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> = self.code.paths.clone();
        files.extend(self.code.included_headers().into_iter().map(|header| header.path));
        if let Form::Kernel(kernel) = &self.form {
            files.extend(kernel.arguments.iter().flat_map(Argument::files).cloned());
            files.extend(kernel.reference.iter().flat_map(Reference::files));
        }
        files
    }
}

impl Binder<'_> {
    fn case(&mut self) -> Option<Bound> {
        let keys = &self.test.keys;
        let scope = self.definitions();
        let mut code = self.code(&scope);
        self.arithmetic = self.arithmetic.with_options(&code.options);
        if keys.tolerance.as_ref().is_some_and(|Short(tolerance)| is_set(&tolerance.flush)) {
            self.arithmetic = self.arithmetic.with_flushing(true);
        }
        let workload = self.workload(&scope);
        self.read_signatures(&code);
        let form = match &keys.expr {
            Some(expr) => Form::Expression(self.expression(expr, &scope, &code)?),
            None => Form::Kernel(self.kernel(&scope, &code)?),
        };
        code.require_for(&form);
        Some(Bound { code, form, workload })
    }

    fn workload(&mut self, scope: &Scope) -> WorkDone {
        let Some(work) = &self.test.keys.work else { return WorkDone::default() };
        let mut amount =
            |key: &Option<Formula>| Some(self.constant(key.as_ref()?, scope)?.to_wide().to_f64());
        WorkDone { bytes: amount(&work.bytes), flops: amount(&work.flops) }
    }

    fn when(&mut self, when: &Formula) -> Option<bool> {
        let scope = self.definitions();
        let value = self.constant(when, &scope);
        if self.limits.used_any() {
            let problem =
                Problem::new(&when.text.span, "the cases must be the same on every device");
            return self.report(problem.help("put conditions on the device in `requires`"));
        }
        Some(value?.is_true())
    }

    /// The files that can be told without binding the arguments.
    fn named_files(&mut self) -> Vec<PathBuf> {
        let keys = &self.test.keys;
        let scope = self.definitions();
        let code = self.code(&scope);
        let expression = keys.expr.as_ref().and_then(|text| self.splice(text, &scope));
        let headers = code.headers(expression.as_deref().unwrap_or_default());
        let mut files: Vec<PathBuf> = code.paths;
        files.extend(headers.found.into_iter().map(|header| header.path));
        files.extend(headers.missing);
        for (_, argument) in keys.arguments() {
            let expected = argument.expect_file.as_ref().filter(|_| !self.spec.source.recording);
            for text in argument.file.iter().chain(expected) {
                files.extend(self.path(text, &scope));
            }
        }
        files
    }
}
