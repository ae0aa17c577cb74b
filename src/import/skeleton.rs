//! A spec to fill in, from the signatures of a file's kernels.

use super::toml_text::{key, quoted};
use crate::device::{BaseType, KernelInfo, Parameter};
use crate::spec::Declarations;
use crate::spec::model::{Access, ImageType, Space};
use crate::value::Language;
use indexmap::IndexSet;

const OUTPUT_HINT: &str = "if the kernel writes it, add: expect = \"a formula of i\"";

/// The driver's word on each parameter, and the source's where the driver has none.
fn parameters(name: &str, kernel: &KernelInfo, code: &Declarations) -> Vec<Parameter> {
    let declared = code.parameters(name).filter(|all| all.len() == kernel.parameter_count);
    let mut parameters = Vec::new();
    for position in 0..kernel.parameter_count {
        let written = declared.as_ref().map(|all| &all[position]);
        let mut parameter = match &kernel.parameters {
            Some(all) => all[position].clone(),
            None => Parameter::of_cxx(written.map_or("unknown", |written| &written.type_name)),
        };
        if let Some(written) = written {
            parameter.is_const |= written.is_const;
            // To the driver a texture object is an integer. Its number of axes is a guess.
            if written.type_name.ends_with("TextureObject_t") {
                parameter.r#type.base = BaseType::Image("tex2D".into());
            }
        }
        if parameter.name.is_empty() {
            parameter.name =
                written.map_or(format!("arg{position}"), |written| written.name.clone());
        }
        parameters.push(parameter);
    }
    parameters
}

/// The keys of one argument, and perhaps a comment for the end of its line.
struct ArgumentLine {
    keys: String,
    hint: Option<&'static str>,
}

impl ArgumentLine {
    /// A type that is not built in is added to `structs`.
    fn new(parameter: &Parameter, structs: &mut IndexSet<String>) -> ArgumentLine {
        match &parameter.r#type.base {
            BaseType::Sampler => {
                let keys = "type = \"sampler_t\", sampler = \"unnormalized clamp_to_edge nearest\"";
                ArgumentLine { keys: keys.into(), hint: None }
            }
            BaseType::Image(name) => ArgumentLine::of_image(name, parameter.access),
            BaseType::BuiltIn(vector) => ArgumentLine::of_data(parameter, &vector.to_string()),
            BaseType::Other(name) if name == "void" || name == "bool" => {
                ArgumentLine::of_data(parameter, "uchar")
            }
            BaseType::Struct(name) | BaseType::Other(name) => {
                let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
                structs.insert(name.clone());
                ArgumentLine::of_data(parameter, &name)
            }
        }
    }

    fn of_image(name: &str, access: Option<Access>) -> ArgumentLine {
        // Lint will refuse a type that specs do not have, whatever its sizes.
        let known = ImageType::ALL.into_iter().find(|known| known.name == name);
        let sizes = "[16]".repeat(known.map_or(2, ImageType::sizes));
        let order = if known.is_some_and(|known| known.depth) { "DEPTH" } else { "RGBA" };
        let writing = access.filter(|&access| access != Access::Read);
        let qualifier = writing.map_or(String::new(), |access| format!("{} ", access.name()));
        ArgumentLine {
            keys: format!("type = \"{qualifier}{name}{sizes}\", format = \"{order} FLOAT\""),
            hint: writing.map(|_| OUTPUT_HINT),
        }
    }

    /// A buffer, local memory, or an argument that is passed by value.
    fn of_data(parameter: &Parameter, element: &str) -> ArgumentLine {
        let vector = match parameter.r#type.base {
            BaseType::BuiltIn(vector) => Some(vector),
            _ => None,
        };
        let is_float = vector.is_some_and(|vector| vector.scalar.is_float());
        let may_be_length =
            !is_float && vector.is_some_and(|vector| vector.width == 1 && vector.scalar.size() > 2);
        let range = if is_float { ", range = [-1, 1]" } else { "" };
        let is_pointer = parameter.r#type.is_pointer;
        let (keys, hint) = if parameter.space == Space::Local {
            (format!("type = \"local {element}[64]\""), Some("room for one work-group"))
        } else if is_pointer && (parameter.is_const || parameter.space == Space::Constant) {
            (format!("type = \"{element}[n]\"{range}"), None)
        } else if is_pointer {
            (format!("type = \"{element}[n]\""), Some(OUTPUT_HINT))
        } else if may_be_length {
            (format!("type = \"{element}\", value = \"n\""), Some("a guess: is it the length?"))
        } else {
            (format!("type = \"{element}\"{range}"), None)
        };
        ArgumentLine { keys, hint }
    }
}

fn size_keys(kernel: &KernelInfo, parameters: &[Parameter], language: Language) -> String {
    let has_local = parameters.iter().any(|parameter| parameter.space == Space::Local);
    match kernel.required_size {
        [0, ..] if has_local || !language.facts().driver_chooses_local_size => {
            "global = \"n\"\nlocal = 64\n".into()
        }
        [0, ..] => "global = \"n\"\n".into(),
        [x, y, z] => format!(
            "global = [\"n * {x}\", {y}, {z}]   # the kernel requires groups of {x} x {y} x {z}\n"
        ),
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
    if !options.is_empty() {
        text += &format!("options = {}\n", quoted(options));
    }
    let declarations = Declarations::of(code);
    let mut structs = IndexSet::new();
    for (name, kernel) in kernels {
        let test = key(name);
        let parameters = parameters(name, kernel, &declarations);
        text += &format!("\n[test.{test}]\nkernel = {}\n", quoted(name));
        text += &size_keys(kernel, &parameters, Language::of_file(file));
        text += &format!("\n[test.{test}.args]\n");
        for parameter in &parameters {
            let ArgumentLine { keys, hint } = ArgumentLine::new(parameter, &mut structs);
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
