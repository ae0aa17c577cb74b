//! Binds a test's device code: its text, macros and options, and what they require of the device.

use super::binder::Binder;
use super::features::{FEATURES, is_feature, misspelling_of, registered};
use super::keys::Formula;
use super::load::{has_extension, is_file, read_bytes, read_text};
use super::model::{Access, Alias, Code, Form, Listing};
use super::text::Text;
use crate::diagnostic::{Problem, Span};
use crate::formula::Scope;
use crate::value::{Language, Number, Scalar, Vector};
use std::path::PathBuf;

/// C code with its comments and the insides of its strings blanked, each byte in its place.
pub fn without_comments(code: &str) -> String {
    let mut blanked = String::with_capacity(code.len());
    let mut rest = code;
    while let Some(start) = rest.find(['/', '"', '\'']) {
        let (before, from) = rest.split_at(start);
        let end_of =
            |closing: &str| from[2..].find(closing).map_or(from.len(), |at| 2 + at + closing.len());
        let length = match from.as_bytes() {
            [b'/', b'/', ..] => end_of("\n"),
            [b'/', b'*', ..] => end_of("*/"),
            [quote @ (b'"' | b'\''), inside @ ..] => {
                let mut escaped = false;
                let closes = |&byte: &u8| {
                    let literal = std::mem::replace(&mut escaped, false);
                    escaped = !literal && byte == b'\\';
                    !literal && (byte == *quote || byte == b'\n')
                };
                inside.iter().position(closes).map_or(from.len(), |at| at + 2)
            }
            _ => 0,
        };
        blanked += before;
        blanked.extend(from[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        blanked += if length == 0 { "/" } else { "" };
        rest = &from[length.max(1)..];
    }
    blanked + rest
}

/// The words of C code.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub(super) fn is_identifier(name: &str) -> bool {
    identifiers(name).next() == Some(name) && !name.starts_with(|c: char| c.is_ascii_digit())
}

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
        let (line, _) = self.spec.source.line(text.locate(&(0..0)).start);
        let text = self.splice(text, scope)?.to_string();
        Some(Listing { text, file: self.spec.source.name.clone(), line })
    }

    /// A file that the spec names, which must exist.
    pub(super) fn path(&mut self, text: &Text, scope: &Scope) -> Option<PathBuf> {
        let path = self.spec.source.folder.join(self.splice(text, scope)?.as_str());
        if is_file(&path) {
            return Some(path);
        }
        let problem = Problem::new(&text.span, format!("there is no file {}", path.display()));
        self.report(problem.help("paths are relative to the spec's folder"))
    }

    pub(super) fn code(&mut self, scope: &Scope) -> Code {
        let keys = &self.test.keys;
        let mut code = Code {
            language: self.test.language,
            folder: self.spec.source.folder.clone(),
            ..Code::default()
        };
        match (&keys.source, &keys.file) {
            (Some(_), Some(file)) => {
                self.fail(&file.span, "a test has `source` or `file`, not both")
            }
            (Some(source), None) => {
                self.listing(source, scope).map(|listing| code.source = Some(listing))
            }
            (None, Some(file)) => self.code_file(file, scope, &mut code),
            (None, None) => None,
        };
        let options = keys.options.iter().flat_map(|options| options.iter());
        let options: Vec<_> =
            options.filter_map(|option| Some(self.splice(option, scope)?.to_string())).collect();
        code.options = format!("{} {}", options.join(" "), self.target.options).trim().into();
        for option in code.options.split_whitespace() {
            code.features.extend(match option.strip_prefix("-cl-std=") {
                Some(version) if version.to_uppercase().starts_with("CLC++") => {
                    Some("CLC++".into())
                }
                Some(version) => FEATURES.contains(&version).then(|| version.into()),
                None => (option == "-cl-fp32-correctly-rounded-divide-sqrt")
                    .then(|| "correctly_rounded_divide_sqrt".into()),
            });
        }
        let (scalar, width) = (self.test.scalar(self.point), self.test.width(self.point));
        let typed = |name: String, scalar, width| (name, Alias::Type(Vector::new(scalar, width)));
        if let Some(scalar) = scalar {
            code.aliases.extend([typed("T".into(), scalar, 1), typed("Tn".into(), scalar, width)]);
        }
        if scalar.is_some() || keys.widths.is_some() {
            code.aliases.push(("N".into(), Alias::Width(width)));
            code.aliases
                .extend(Scalar::ALL.map(|scalar| typed(format!("{scalar}n"), scalar, width)));
        }
        for (name, formula) in keys.defines.iter().flatten() {
            if !is_identifier(name) {
                self.fail::<()>(&name.span, "a macro's name must be a C identifier");
            }
            code.defines
                .extend(self.macro_body(formula, scope).map(|body| (name.to_string(), body)));
        }
        for requirement in keys.requires.iter().flat_map(|list| list.iter()) {
            self.requirement(requirement, scope, &mut code);
        }
        code
    }

    fn macro_body(&mut self, formula: &Formula, scope: &Scope) -> Option<String> {
        let expr = self.formula(&formula.text)?;
        let text = self.checked(scope, |checker| checker.text(&expr))?;
        if text.contains(['\n', '\r']) || text.ends_with('\\') {
            return self.fail(&expr.span, "a macro must fit on one line");
        }
        Some(Number::parse(&text).map_or(text, c_literal))
    }

    fn code_file(&mut self, file: &Text, scope: &Scope, code: &mut Code) -> Option<()> {
        let path = self.path(file, scope)?;
        (code.folder, code.path) = (path.parent()?.into(), Some(path.clone()));
        let read = match has_extension(&path, "spv") {
            true if code.language == Language::Cuda => {
                return self.fail(&file.span, "SPIR-V is for OpenCL");
            }
            true => {
                code.features.push("spirv".into());
                read_bytes(&path).map(|bytes| code.spirv = Some(bytes))
            }
            false => {
                let file = path.display().to_string();
                read_text(&path).map(|text| code.source = Some(Listing { text, file, line: 1 }))
            }
        };
        read.map_or_else(
            |cause| self.fail(&file.span, format!("cannot read {}: {cause}", path.display())),
            Some,
        )
    }

    pub(super) fn regex(&mut self, pattern: &str, span: &Span) -> Option<regex_lite::Regex> {
        let compiled = regex_lite::Regex::new(pattern);
        compiled.map_or_else(
            |error| self.fail(span, format!("this is not a regular expression: {error}")),
            Some,
        )
    }

    fn requirement(&mut self, text: &Text, scope: &Scope, code: &mut Code) -> Option<()> {
        let text = self.splice(text, scope)?;
        let of_name = ["device", "platform"].into_iter().find_map(|whose| {
            Some((whose, text.strip_prefix(whose)?.strip_prefix(" name:")?.trim()))
        });
        if let Some((whose, pattern)) = of_name {
            let own = if whose == "platform" {
                &self.target.platform_name
            } else {
                &self.target.device_name
            };
            let name = if own.is_empty() {
                &self.target.names[usize::from(whose == "platform")]
            } else {
                own
            };
            if !self.regex(pattern, &text.span)?.is_match(name) {
                code.unmet = Some(text.to_string());
            }
        } else if text.split('|').all(|name| is_feature(name.trim())) {
            for name in text.split('|').map(str::trim) {
                if let Some(meant) = misspelling_of(name) {
                    let problem = Problem::new(&text.span, format!("unknown feature `{name}`"));
                    return self.report(problem.help(format!("did you mean `{meant}`?")));
                }
            }
            code.features.push(text.replace(' ', ""));
        } else if is_identifier(&text) && scope.get(&text).is_none() {
            let known = FEATURES.into_iter().chain(registered());
            return self.report(Problem::unknown(&text.span, "feature", &text, known));
        } else if !self.constant(&Formula { text: text.clone(), quoted: true }, scope)?.is_true() {
            code.unmet = Some(text.to_string());
        }
        Some(())
    }
}

impl Code {
    /// Adds the features that the case's types need.
    pub(super) fn require_types(&mut self, form: &Form) {
        let code =
            self.source.as_ref().map(|source| without_comments(&source.text)).unwrap_or_default();
        let mut scalars: Vec<Scalar> = match form {
            Form::Expression(test) => {
                test.inputs.iter().chain(&test.outputs).map(|o| o.vector.scalar).collect()
            }
            Form::Kernel(test) => {
                for image in test.arguments.iter().filter_map(|argument| argument.image()) {
                    let needs = [
                        (true, "images"),
                        (image.access == Access::ReadWrite, "__opencl_c_read_write_images|CL2.0"),
                        (
                            image.access != Access::Read && image.texture.axes == 3,
                            "cl_khr_3d_image_writes",
                        ),
                        (
                            image.access != Access::Read && image.texture.format.is_srgb(),
                            "cl_khr_srgb_image_writes",
                        ),
                        (image.texture.format.is_depth(), "cl_khr_depth_images"),
                    ];
                    self.features
                        .extend(needs.into_iter().filter(|need| need.0).map(|need| need.1.into()));
                }
                let plain = test.arguments.iter().filter(|argument| argument.opaque.is_none());
                plain.flat_map(|a| &a.leaves).map(|leaf| leaf.scalar).collect()
            }
        };
        // Any device can load and store halves that it does no arithmetic on.
        let storage = |word: &str| word.starts_with('v') && word.contains("_half");
        let macros = self.defines.iter().map(|(_, body)| body.as_str());
        if identifiers(&code).chain(macros).any(storage) && !code.contains("cl_khr_fp16") {
            scalars.retain(|&scalar| scalar != Scalar::Half);
        }
        if !code.contains("#if") {
            let enabled = [("cl_khr_fp16", Scalar::Half), ("cl_khr_fp64", Scalar::Double)];
            scalars.extend(
                enabled
                    .into_iter()
                    .filter(|(name, _)| code.contains(name))
                    .map(|(_, scalar)| scalar),
            );
        }
        let defined = self.defines.iter().find(|(name, _)| name == "T");
        scalars.extend(defined.and_then(|(_, name)| Scalar::parse(name)));
        scalars.extend(self.aliases.iter().find_map(|(name, alias)| match alias {
            Alias::Type(vector) if name == "T" => Some(vector.scalar),
            _ => None,
        }));
        for (scalar, feature) in [
            (Scalar::Half, "half"),
            (Scalar::Double, "double"),
            (Scalar::Long, "long"),
            (Scalar::Ulong, "long"),
        ] {
            if scalars.contains(&scalar) {
                self.features.push(feature.into());
            }
        }
    }
}
