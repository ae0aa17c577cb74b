//! A spec to fill in, from the signatures of a file's kernels.

use super::{key, quoted};
use crate::device::{KernelInfo, Parameter};
use crate::plan::built_in;
use crate::spec::Declarations;
use crate::spec::model::{Access, Space};
use crate::value::Language;
use indexmap::IndexSet;

/// The driver's word on each parameter, and the source's where the driver has none.
fn parameters(name: &str, kernel: &KernelInfo, code: &Declarations) -> Vec<Parameter> {
    let declared = code.parameters(name).filter(|all| all.len() == kernel.parameter_count);
    let parameter = |position: usize| {
        let written = declared.as_ref().map(|all| &all[position]);
        let mut parameter = match (&kernel.parameters, written) {
            (Some(all), _) => all[position].clone(),
            (None, Some(written)) => Parameter::of_cxx(&written.type_name),
            (None, None) => Parameter::of_cxx("unknown"),
        };
        parameter.is_const |= written.is_some_and(|written| written.is_const);
        if written.is_some_and(|written| written.type_name.ends_with("TextureObject_t")) {
            parameter.type_name = "tex2D".into();
        }
        if parameter.name.is_empty() {
            parameter.name =
                written.map_or(format!("arg{position}"), |written| written.name.clone());
        }
        parameter
    };
    (0..kernel.parameter_count).map(parameter).collect()
}

/// The keys of an argument, and a comment. A type that is not built in is added to `structs`.
fn argument(parameter: &Parameter, structs: &mut IndexSet<String>) -> (String, &'static str) {
    const OUTPUT: &str = "if the kernel writes it, add: expect = \"a formula of i\"";
    let name = parameter.type_name.trim_end_matches(['*', ' ']).trim_start_matches("struct ");
    if name == "sampler_t" {
        return (
            "type = \"sampler_t\", sampler = \"unnormalized clamp_to_edge nearest\"".into(),
            "",
        );
    }
    if name.starts_with("image") && name.ends_with("_t") || name == "tex2D" {
        let axes = name.chars().find_map(|c| c.to_digit(10)).unwrap_or(1) as usize;
        let sizes = "[16]".repeat(axes + usize::from(name.contains("array")));
        let (access, comment) = match parameter.access {
            Some(Access::Write) => ("write_only ", OUTPUT),
            Some(Access::ReadWrite) => ("read_write ", OUTPUT),
            _ => ("", ""),
        };
        let order = if name.contains("depth") { "DEPTH" } else { "RGBA" };
        return (format!("type = \"{access}{name}{sizes}\", format = \"{order} FLOAT\""), comment);
    }
    let (vector, is_pointer) = (built_in(name), parameter.type_name.trim_end().ends_with('*'));
    let element = match vector {
        Some(vector) => vector.to_string(),
        None if name == "void" || name == "bool" => "uchar".into(),
        None => {
            let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
            structs.insert(name.clone());
            name
        }
    };
    let is_float = vector.is_some_and(|vector| vector.scalar.is_float());
    let range = if is_float { ", range = [-1, 1]" } else { "" };
    match parameter.space {
        Space::Local => (format!("type = \"local {element}[64]\""), "room for one work-group"),
        _ if is_pointer && (parameter.is_const || parameter.space == Space::Constant) => {
            (format!("type = \"{element}[n]\"{range}"), "")
        }
        _ if is_pointer => (format!("type = \"{element}[n]\""), OUTPUT),
        _ if vector
            .is_some_and(|vector| !is_float && vector.width == 1 && vector.scalar.size() > 2) =>
        {
            (format!("type = \"{element}\", value = \"n\""), "a guess: is it the length?")
        }
        _ => (format!("type = \"{element}\"{range}"), ""),
    }
}

/// `file` and `schema` are relative to the spec. Nothing in it has an `expect`, so it cannot pass.
pub fn skeleton(
    file: &str,
    code: &str,
    options: &str,
    schema: &str,
    kernels: &[(String, KernelInfo)],
) -> String {
    let mut text = format!(
        "#:schema {schema}\n\n\
         # Give each buffer that a kernel writes an `expect`: a formula of the index `i`, in which names mean the\n\
         # values before the launch. Add a `value` or a `range` if the kernel reads it too. A buffer with no\n\
         # `expect` must come back unchanged. `ocl-spec functions` lists what formulas can call.\n\n\
         [defaults]\n\
         file = {}\n\
         matrix = {{ n = [64, 4096] }}   # each combination is a case\n\
         # tolerance = \"derived\"       # for floats that are rounded more than once; or {{ ulp = 2 }}\n",
        quoted(file)
    );
    text.extend((!options.is_empty()).then(|| format!("options = {}\n", quoted(options))));
    let (declarations, mut structs) = (Declarations::of(code), IndexSet::new());
    for (name, kernel) in kernels {
        let (test, parameters) = (key(name), parameters(name, kernel, &declarations));
        text += &format!("\n[test.{test}]\nkernel = {}\n", quoted(name));
        let has_local = parameters.iter().any(|parameter| parameter.space == Space::Local);
        text += &match kernel.required_size {
            [0, ..] if has_local || Language::of_file(file) == Language::Cuda => {
                "global = \"n\"\nlocal = 64\n".into()
            }
            [0, ..] => "global = \"n\"\n".into(),
            [x, y, z] => format!(
                "global = [\"n * {x}\", {y}, {z}]   # the kernel requires groups of {x} x {y} x {z}\n"
            ),
        };
        text += &format!("\n[test.{test}.args]\n");
        for parameter in &parameters {
            let (keys, comment) = argument(parameter, &mut structs);
            let comment =
                if comment.is_empty() { String::new() } else { format!("   # {comment}") };
            text += &format!("{} = {{ {keys} }}{comment}\n", key(&parameter.name));
        }
    }
    let to_describe = |name: String| {
        format!(
            "\n# List its fields in order; if it only names another type, write that above instead.\n[struct.{}]\nfields = {{ first = \"int\" }}\n",
            key(&name)
        )
    };
    text + &structs.into_iter().map(to_describe).collect::<String>()
}
