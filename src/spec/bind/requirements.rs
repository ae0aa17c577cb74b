//! What a case needs of the device: what `requires` says, and what its options and types imply.

use super::binder::Binder;
use super::features::{FEATURES, is_feature, misspelling_of, registered};
use crate::diagnostic::{Problem, Span};
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::c::{Token, is_identifier, tokens};
use crate::spec::file::keys::Formula;
use crate::spec::model::{Access, Alias, Argument, Code, Form, Image, Requirement};
use crate::value::Scalar;
use regex_lite::Regex;

/// The types that a device may lack, each with its feature.
const OPTIONAL_SCALARS: [(Scalar, &str); 4] = [
    (Scalar::Half, "half"),
    (Scalar::Double, "double"),
    (Scalar::Long, "long"),
    (Scalar::Ulong, "long"),
];

impl Binder<'_> {
    pub(super) fn regex(&mut self, pattern: &str, span: &Span) -> Option<Regex> {
        match Regex::new(pattern) {
            Ok(regex) => Some(regex),
            Err(error) => self.fail(span, format!("this is not a regular expression: {error}")),
        }
    }

    /// Adds one entry of `requires` to `code`. Features are left for the plan to look up, and all
    /// else is decided here.
    pub(super) fn requirement(
        &mut self,
        text: &Text,
        scope: &Scope,
        code: &mut Code,
    ) -> Option<()> {
        let text = self.splice(text, scope)?;
        let is_met = if let Some(pattern) = text.strip_prefix("device name:") {
            self.regex(pattern.trim(), &text.span)?.is_match(&self.target.device_name)
        } else if let Some(pattern) = text.strip_prefix("platform name:") {
            self.regex(pattern.trim(), &text.span)?.is_match(&self.target.platform_name)
        } else if text.split('|').all(|name| is_feature(name.trim())) {
            code.requirements.push(self.features(&text)?);
            return Some(());
        } else if is_identifier(&text) && scope.get(&text).is_none() {
            let known = FEATURES.into_iter().chain(registered());
            return self.report(Problem::unknown(&text.span, "feature", &text, known));
        } else {
            self.constant(&Formula { text: text.clone(), quoted: true }, scope)?.is_true()
        };
        if !is_met {
            code.unmet = Some(text.to_string());
        }
        Some(())
    }

    /// Reads `a | b`.
    fn features(&mut self, text: &Text) -> Option<Requirement> {
        let mut any_of = Vec::new();
        for name in text.split('|').map(str::trim) {
            if let Some(meant) = misspelling_of(name) {
                let problem = Problem::new(&text.span, format!("unknown feature `{name}`"));
                return self.report(problem.help(format!("did you mean `{meant}`?")));
            }
            any_of.push(name.replace(' ', ""));
        }
        Some(Requirement { any_of })
    }
}

/// The feature without which a build option cannot be given.
fn feature_of_option(option: &str) -> Option<&str> {
    match option.strip_prefix("-cl-std=") {
        Some(version) if version.to_uppercase().starts_with("CLC++") => Some("CLC++"),
        Some(version) => FEATURES.contains(&version).then_some(version),
        None if option == "-cl-fp32-correctly-rounded-divide-sqrt" => {
            Some("correctly_rounded_divide_sqrt")
        }
        None => None,
    }
}

/// The scalars that a test's arguments and results are made of, apart from those of images.
fn scalars_of(form: &Form) -> Vec<Scalar> {
    match form {
        Form::Expression(test) => {
            test.inputs.iter().chain(&test.outputs).map(|operand| operand.vector.scalar).collect()
        }
        Form::Kernel(test) => {
            let plain = test.arguments.iter().filter(|argument| argument.opaque.is_none());
            plain.flat_map(|argument| &argument.leaves).map(|leaf| leaf.scalar).collect()
        }
    }
}

/// Whether a word is `vload_half`, `vstorea_half4_rte` or the like.
fn is_half_storage(word: &str) -> bool {
    word.starts_with('v') && word.contains("_half")
}

/// Whether some of the code is under `#if`, `#ifdef` or `#ifndef`.
fn has_conditions(code: &[Token]) -> bool {
    code.windows(2).any(|pair| pair[0].text == "#" && pair[1].text.starts_with("if"))
}

impl Code {
    pub(super) fn require_for_options(&mut self) {
        let features = self.options.split_whitespace().filter_map(feature_of_option);
        self.requirements.extend(features.map(Requirement::of));
    }

    /// Adds the features that the case's images and types need.
    pub(super) fn require_for(&mut self, form: &Form) {
        if let Form::Kernel(test) = form {
            for image in test.arguments.iter().filter_map(Argument::image) {
                self.require_for_image(image);
            }
        }
        let scalars = self.scalars_computed_with(scalars_of(form));
        for (scalar, feature) in OPTIONAL_SCALARS {
            if scalars.contains(&scalar) {
                self.require(feature);
            }
        }
    }

    fn require_for_image(&mut self, image: &Image) {
        let format = image.texture.format;
        let is_written = image.access != Access::Read;
        self.require("images");
        if image.access == Access::ReadWrite {
            let any_of = vec!["__opencl_c_read_write_images".into(), "CL2.0".into()];
            self.requirements.push(Requirement { any_of });
        }
        if is_written && image.texture.axes == 3 {
            self.require("cl_khr_3d_image_writes");
        }
        if is_written && format.is_srgb() {
            self.require("cl_khr_srgb_image_writes");
        }
        if format.is_depth() {
            self.require("cl_khr_depth_images");
        }
    }

    /// The scalars that the code seems to compute with, where its arguments have `scalars`.
    fn scalars_computed_with(&self, mut scalars: Vec<Scalar>) -> Vec<Scalar> {
        let code: Vec<Token> = self.source.iter().flat_map(|source| tokens(&source.text)).collect();
        let words = || code.iter().filter(|token| token.is_word()).map(|token| token.text);
        let names_fp16 = words().any(|word| word.contains("cl_khr_fp16"));
        let names_fp64 = words().any(|word| word.contains("cl_khr_fp64"));

        // Any device can load and store halves that it does no arithmetic on.
        let macros = self.defines.iter().map(|(_, body)| body.as_str());
        if !names_fp16 && words().chain(macros).any(is_half_storage) {
            scalars.retain(|&scalar| scalar != Scalar::Half);
        }
        // Code that has conditions may use an extension only where the device has it.
        if !has_conditions(&code) {
            scalars.extend(names_fp16.then_some(Scalar::Half));
            scalars.extend(names_fp64.then_some(Scalar::Double));
        }
        if let Some((_, body)) = self.defines.iter().find(|(name, _)| name == "T") {
            scalars.extend(Scalar::parse(body));
        }
        if let Some((_, Alias::Type(vector))) = self.aliases.iter().find(|(name, _)| name == "T") {
            scalars.push(vector.scalar);
        }
        scalars
    }
}

#[cfg(test)]
mod tests {
    use crate::spec::{Case, Spec, Target};

    /// Of a kernel test with these keys and one output of the type `output`.
    fn requirements(keys: &str, output: &str) -> String {
        let (spec, _) = Spec::of_text(&format!(
            "[test.a]\nglobal = 1\n{keys}\nargs.out = {{ expect = 1, type = {output} }}"
        ));
        let bound = spec.bind(Case { spec: 0, test: 0, point: 0 }, &Target::nominal()).unwrap();
        bound.code.requirements.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn options_and_images_add_to_what_is_asked_for() {
        let keys = "source = ''\noptions = '-cl-std=CL3.0'\nrequires = 'half | cl_khr_fp64'";
        assert_eq!(
            requirements(keys, "'image3d_t[2][2][2]', format = 'R FLOAT'"),
            "CL3.0 half|cl_khr_fp64 images cl_khr_3d_image_writes"
        );
    }

    #[test]
    fn halves_that_are_only_stored_need_nothing() {
        assert_eq!(requirements("source = '// vstore_half'", "'half[1]'"), "half");
        assert_eq!(requirements("source = 'vstore_half'", "'half[1]'"), "");
        assert_eq!(requirements("source = 'vstore_half'\ntypes = 'half'", "'half[1]'"), "half");
    }

    #[test]
    fn an_extension_under_a_condition_is_not_needed() {
        let pragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable";
        assert_eq!(requirements(&format!("source = '{pragma}'"), "'int[1]'"), "double");
        for condition in ["#ifdef cl_khr_fp64", "#  if USE_DOUBLE"] {
            let guarded = format!("source = '''{condition}\n{pragma}\n#endif'''");
            assert_eq!(requirements(&guarded, "'int[1]'"), "", "{condition}");
        }
    }
}
