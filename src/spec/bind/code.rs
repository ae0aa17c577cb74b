//! Binds a test's device code: its text, its build options and its macros.

use super::binder::Binder;
use crate::diagnostic::Problem;
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::c::is_identifier;
use crate::spec::file::keys::Formula;
use crate::spec::file::load::is_file;
use crate::spec::model::{Alias, Code, Listing};
use crate::value::{Number, Scalar, Vector};
use std::path::PathBuf;

/// A constant as C, in parentheses where it is not one token.
fn c_literal(number: Number) -> String {
    let magnitude = number.to_wide().abs();
    let text = match number {
        Number::Int(n) if n > i128::from(i64::MAX) => format!("{n}UL"),
        Number::Real(_) if magnitude.is_nan() => "NAN".into(),
        Number::Real(_) if magnitude.is_infinite() => number.to_string().replace("inf", "INFINITY"),
        _ => number.to_string(),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

impl Binder<'_> {
    /// A string of the spec as device code.
    pub(super) fn listing(&mut self, text: &Text, scope: &Scope) -> Option<Listing> {
        let line = self.spec.source.line_number(text.locate(&(0..0)).start);
        let text = self.splice(text, scope)?.to_string();
        Some(Listing { text, file: self.spec.source.name.clone(), line })
    }

    /// A path that the spec gives, from the spec's folder.
    pub(super) fn any_path(&mut self, text: &Text, scope: &Scope) -> Option<PathBuf> {
        Some(self.spec.source.folder.join(self.splice(text, scope)?.as_str()))
    }

    /// The same, of a file that must exist.
    pub(super) fn path(&mut self, text: &Text, scope: &Scope) -> Option<PathBuf> {
        let path = self.any_path(text, scope)?;
        if is_file(&path) {
            return Some(path);
        }
        let problem = Problem::new(&text.span, format!("there is no file {}", path.display()));
        self.report(problem.help("paths are relative to the spec's folder"))
    }

    /// As much of the code as can be bound.
    pub(super) fn code(&mut self, scope: &Scope) -> Code {
        let keys = &self.test.keys;
        let mut code = Code {
            language: self.test.language,
            folder: self.spec.source.folder.clone(),
            aliases: self.aliases(),
            ..Code::default()
        };
        self.read_code(scope, &mut code);
        code.options = self.options(scope);
        code.require_for_options();
        for (name, formula) in keys.defines.iter().flatten() {
            let Some(name) = self.splice(name, scope) else { continue };
            if !is_identifier(&name) {
                self.complain(&name.span, "a macro's name must be a C identifier");
            } else if code.defines.iter().any(|(earlier, _)| earlier == name.as_str()) {
                self.complain(&name.span, format!("the macro `{name}` is defined twice"));
            }
            if let Some(body) = self.macro_body(formula, scope) {
                code.defines.push((name.to_string(), body));
            }
        }
        for requirement in keys.requires.iter().flatten() {
            self.requirement(requirement, scope, &mut code);
        }
        code
    }

    /// The test's build options, and then the target's.
    fn options(&mut self, scope: &Scope) -> String {
        let mut own = Vec::new();
        for option in self.test.keys.options.iter().flatten() {
            own.extend(self.splice(option, scope).map(|option| option.to_string()));
        }
        format!("{} {}", own.join(" "), self.target.options).trim().into()
    }

    fn aliases(&self) -> Vec<(String, Alias)> {
        let scalar = self.test.scalar(self.point);
        let width = self.test.width(self.point);
        let typed = |scalar, width| Alias::Type(Vector::new(scalar, width));
        let mut aliases = Vec::new();
        if let Some(scalar) = scalar {
            aliases.push(("T".into(), typed(scalar, 1)));
            aliases.push(("Tn".into(), typed(scalar, width)));
        }
        if scalar.is_some() || self.test.keys.widths.is_some() {
            aliases.push(("N".into(), Alias::Width(width)));
            aliases.extend(Scalar::ALL.map(|scalar| (format!("{scalar}n"), typed(scalar, width))));
        }
        aliases
    }

    fn macro_body(&mut self, formula: &Formula, scope: &Scope) -> Option<String> {
        let expr = self.formula(&formula.text)?;
        let text = self.checked(scope, |checker| checker.text(&expr))?;
        if text.contains(['\n', '\r']) || text.ends_with('\\') {
            return self.fail(&expr.span, "a macro must fit on one line");
        }
        Some(Number::parse(&text).map_or(text, c_literal))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_spelled_as_c_reads_them() {
        assert_eq!(c_literal(Number::int(-3)), "(-3)");
        assert_eq!(c_literal(Number::int(u64::MAX)), "18446744073709551615UL");
        assert_eq!(c_literal(Number::real(f64::NEG_INFINITY)), "(-INFINITY)");
        assert_eq!(c_literal(Number::real(f64::NAN)), "NAN");
    }
}
