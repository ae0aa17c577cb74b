//! A spec that lacks only its formulas, from the signatures of some code's kernels.

use super::guess::{IntegerRole, integer_role, is_byte_pointer, only_writes, uses_second_axis};
use super::toml_text::{key, quoted};
use crate::device::{BaseType, KernelInfo, Parameter};
use crate::spec::c::{Signatures, Token};
use crate::spec::model::{Access, Code, ImageType, Space};
use crate::value::{Language, Vector};
use indexmap::IndexSet;
use std::collections::HashMap;

const OUTPUT_HINT: &str = "if the kernel writes it, add: expect = \"a formula of i\"";
const SIZE_HINT: &str = "a guess from its name";
/// The work-items of a group, unless the kernel requires another number.
const GROUP_SIZE: usize = 64;

/// A parameter, as the driver and the source together tell of it.
struct KnownParameter {
    parameter: Parameter,
    /// Whether the source gives the type that is in `parameter`, so that a spec need not.
    is_in_source: bool,
}

/// The driver's word on each parameter, and the source's where the driver has none.
fn parameters(name: &str, kernel: &KernelInfo, source: Option<&Signatures>) -> Vec<KnownParameter> {
    let definitions = source.and_then(|source| source.definitions(Some(name)).ok());
    let declared = definitions.filter(|all| all.len() == 1).map(|mut all| all.remove(0));
    let declared = declared.filter(|all| all.len() == kernel.parameter_count);
    let mut parameters = Vec::new();
    for position in 0..kernel.parameter_count {
        let written = declared.as_ref().map(|all| &all[position]);
        let mut parameter = match &kernel.parameters {
            Some(all) => all[position].clone(),
            None => Parameter::of_cxx(written.map_or("unknown", |written| &written.type_name)),
        };
        let mut is_in_source = false;
        if let Some((written, source)) = written.zip(source) {
            parameter.is_const |= written.is_const;
            if kernel.parameters.is_none() {
                parameter.space = written.space.unwrap_or(parameter.space);
            }
            let resolved = source.resolve(written.type_name.trim_end_matches('*'), &|_| false);
            let resolved =
                resolved.ok().and_then(|name| Vector::parse(&name)).map(BaseType::BuiltIn);
            let base = &mut parameter.r#type.base;
            if let (BaseType::Other(_), Some(resolved)) = (&*base, &resolved) {
                *base = resolved.clone();
            }
            is_in_source = resolved.as_ref() == Some(base);
            // To the driver a texture object is an integer. Its number of axes is a guess.
            if written.type_name.ends_with("TextureObject_t") {
                *base = BaseType::Image("tex2D".into());
            }
        }
        if parameter.name.is_empty() {
            parameter.name =
                written.map_or(format!("arg{position}"), |written| written.name.clone());
        }
        parameters.push(KnownParameter { parameter, is_in_source });
    }
    parameters
}

/// One kernel, and what is guessed of it as a whole.
struct TestDraft<'a> {
    kernel: &'a KernelInfo,
    parameters: Vec<KnownParameter>,
    body: Vec<Token<'a>>,
    /// Whether its buffers have `m` rows of `n` elements, and not `n` elements.
    has_rows: bool,
    /// For each parameter that passes on a buffer's offset or pitch, the position of that buffer.
    views: HashMap<usize, usize>,
}

impl<'a> TestDraft<'a> {
    fn new(name: &str, kernel: &'a KernelInfo, source: Option<&'a Signatures>) -> TestDraft<'a> {
        let parameters = parameters(name, kernel, source);
        let body = source.map(|source| source.body(name)).unwrap_or_default();
        let has_rows = uses_second_axis(&body);
        let mut views = HashMap::new();
        let mut buffer = None;
        for (position, KnownParameter { parameter, .. }) in parameters.iter().enumerate() {
            let role = integer_role(parameter);
            if role == Some(IntegerRole::Offset) || (has_rows && role == Some(IntegerRole::Pitch)) {
                views.extend(buffer.map(|buffer| (position, buffer)));
            } else {
                let is_buffer = is_byte_pointer(parameter) && parameter.space != Space::Local;
                buffer = is_buffer.then_some(position);
            }
        }
        TestDraft { kernel, parameters, body, has_rows, views }
    }

    fn size_keys(&self, language: Language) -> String {
        let has_local = self.parameters.iter().any(|known| known.parameter.space == Space::Local);
        let needs_local = has_local || !language.facts().driver_chooses_local_size;
        let ([x, y, _], local) = match (self.kernel.required_size, self.has_rows) {
            ([0, ..], false) => ([GROUP_SIZE, 1, 1], "local = 64\n"),
            ([0, ..], true) => ([8, 8, 1], "local = [8, 8]\n"),
            (required, _) => (required, ""),
        };
        let global = match (self.kernel.required_size, self.has_rows) {
            ([_, _, z @ (2..)], true) => format!("[\"n\", \"m\", {z}]"),
            (_, true) => "[\"n\", \"m\"]".into(),
            ([_, 0 | 1, 0 | 1], false) => "\"n\"".into(),
            ([_, y, z], false) => format!("[\"n\", {y}, {z}]"),
        };
        let least = GROUP_SIZE.next_multiple_of(x);
        let axes = if self.has_rows {
            format!("n = [{least}, {}], m = {}", 3 * least, 5 * y)
        } else {
            format!("n = [{least}, {}]", 64 * least)
        };
        let local = if needs_local { local } else { "" };
        format!("matrix = {{ {axes} }}\nglobal = {global}\n{local}")
    }

    /// The keys of the argument at `position`, and perhaps a comment for the end of its line. A type
    /// that is not built in is added to `structs`.
    fn line(
        &self,
        position: usize,
        structs: &mut IndexSet<String>,
    ) -> (String, Option<&'static str>) {
        let KnownParameter { parameter, is_in_source } = &self.parameters[position];
        let (element, range) = match &parameter.r#type.base {
            BaseType::Sampler => {
                let keys = "type = \"sampler_t\", sampler = \"unnormalized clamp_to_edge nearest\"";
                return (keys.into(), None);
            }
            BaseType::Image(name) => return self.image_line(name, parameter.access),
            BaseType::BuiltIn(vector) if vector.scalar.is_float() => {
                (vector.to_string(), "[-1, 1]")
            }
            // Any of these is an index into every buffer.
            BaseType::BuiltIn(vector) => (vector.to_string(), "[0, 63]"),
            BaseType::Other(name) if name == "void" => ("float".into(), "[-1, 1]"),
            BaseType::Other(name) if name == "bool" => ("uchar".into(), "[0, 1]"),
            BaseType::Struct(name) | BaseType::Other(name) => {
                let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
                structs.insert(name.clone());
                (name, "[0, 63]")
            }
        };
        if parameter.space == Space::Local {
            let required: usize = self.kernel.required_size.iter().product();
            let room = if required == 0 { GROUP_SIZE } else { required };
            return (
                format!("type = \"local {element}[{room}]\""),
                Some("room for one work-group"),
            );
        }
        if parameter.r#type.is_pointer {
            return self.buffer_line(position, &element, range);
        }
        let typed = if *is_in_source { String::new() } else { format!("type = \"{element}\", ") };
        let Some(role) = integer_role(parameter) else {
            return (format!("{typed}range = {range}"), None);
        };
        let buffer =
            self.views.get(&position).map(|&buffer| &self.parameters[buffer].parameter.name);
        let value = match (role, buffer) {
            (IntegerRole::Offset, Some(buffer)) => quoted(&format!("{buffer}.offset")),
            (_, Some(buffer)) => quoted(&format!("{buffer}.pitch")),
            (IntegerRole::Offset, None) => "0".into(),
            (IntegerRole::Increment, None) => "1".into(),
            (IntegerRole::Height, None) if self.has_rows => quoted("m"),
            (IntegerRole::Height | IntegerRole::Pitch | IntegerRole::Length, None) => quoted("n"),
        };
        (format!("{typed}value = {value}"), Some(SIZE_HINT))
    }

    fn buffer_line(
        &self,
        position: usize,
        element: &str,
        range: &str,
    ) -> (String, Option<&'static str>) {
        let parameter = &self.parameters[position].parameter;
        let mut keys = format!("type = \"{element}{}[n]\"", if self.has_rows { "[m]" } else { "" });
        let is_passed = |role| {
            let mut scalars = self.views.iter().filter(|&(_, &buffer)| buffer == position);
            scalars
                .any(|(&scalar, _)| integer_role(&self.parameters[scalar].parameter) == Some(role))
        };
        if is_passed(IntegerRole::Offset) {
            keys += ", offset = 128";
        }
        if is_passed(IntegerRole::Pitch) {
            keys += &format!(", pitch = \"n * sizeof({element}) + 64\"");
        }
        if !only_writes(&self.body, &parameter.name) {
            keys += &format!(", range = {range}");
        }
        let is_input = parameter.is_const || parameter.space == Space::Constant;
        (keys, (!is_input).then_some(OUTPUT_HINT))
    }

    fn image_line(&self, name: &str, access: Option<Access>) -> (String, Option<&'static str>) {
        // Lint will refuse a type that specs do not have, whatever its sizes.
        let known = ImageType::ALL.into_iter().find(|known| known.name == name);
        let sizes = match known.map_or(2, ImageType::sizes) {
            2 if self.has_rows => "[m][n]".into(),
            count => "[16]".repeat(count),
        };
        let order = if known.is_some_and(|known| known.depth) { "DEPTH" } else { "RGBA" };
        let writing = access.filter(|&access| access != Access::Read);
        let qualifier = writing.map_or(String::new(), |access| format!("{} ", access.name()));
        let range = if writing.is_none() { ", range = [0, 1]" } else { "" };
        let keys =
            format!("type = \"{qualifier}{name}{sizes}\", format = \"{order} FLOAT\"{range}");
        (keys, writing.map(|_| OUTPUT_HINT))
    }
}

/// `files` and `schema` are relative to the spec. Nothing in it has an `expect`, so it cannot pass.
pub fn skeleton(
    files: &[String],
    code: &Code,
    schema: &str,
    kernels: &[(String, KernelInfo)],
) -> String {
    let listed: Vec<String> = files.iter().map(|file| quoted(file)).collect();
    let file =
        if let [only] = &listed[..] { only.clone() } else { format!("[{}]", listed.join(", ")) };
    let mut text = format!(
        "#:schema {schema}\n\n\
         # Give each buffer that a kernel writes an `expect`: a formula of the index `i`, in which names mean the\n\
         # values before the launch. A buffer with no `expect` must come back unchanged. Each combination in\n\
         # `matrix` is a case. `ocl-spec functions` lists what formulas can call.\n\n\
         [defaults]\n\
         file = {file}\n\
         tolerance = \"derived\"   # for floats: what the formula's operations may lose; or {{ ulp = 2 }}\n"
    );
    if !code.options.is_empty() {
        text += &format!("options = {}\n", quoted(&code.options));
    }
    let source = Signatures::of(code).ok();
    let mut structs = IndexSet::new();
    for (name, kernel) in kernels {
        let test = key(name);
        let draft = TestDraft::new(name, kernel, source.as_ref());
        text += &format!("\n[test.{test}]\nkernel = {}\n", quoted(name));
        text += &draft.size_keys(code.language);
        text += &format!("\n[test.{test}.args]\n");
        for (position, KnownParameter { parameter, .. }) in draft.parameters.iter().enumerate() {
            let (keys, hint) = draft.line(position, &mut structs);
            let comment = hint.map_or(String::new(), |hint| format!("   # {hint}"));
            text += &format!("{} = {{ {keys} }}{comment}\n", key(&parameter.name));
        }
    }
    for name in structs {
        text += "\n# List its fields in order; if it only names another type, write that above instead.\n";
        text += &format!("[struct.{}]\nfields = {{ first = \"int\" }}\n", key(&name));
    }
    text
}
