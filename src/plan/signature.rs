//! Compares a launch's arguments with the kernel's real parameters.

use crate::device::{KernelInfo, Parameter};
use crate::diagnostic::Problem;
use crate::spec::model::{Argument, Contents, Kernel, Launch, Opaque, Space};
use crate::value::{Element, Vector};

/// The built-in type that a driver's name stands for; `None` for a struct or a typedef.
pub fn built_in(type_name: &str) -> Option<Vector> {
    let name =
        type_name.trim_end_matches(['*', ' ']).replace("unsigned ", "u").replace("signed ", "");
    let Some((scalar, attribute)) = name.split_once(" __attribute__((ext_vector_type(") else {
        return Vector::parse(&name);
    };
    Vector::parse(&format!("{scalar}{}", attribute.trim_end_matches(')')))
}

fn accepts(parameter: &Parameter, argument: &Argument) -> bool {
    match &argument.opaque {
        Some(Opaque::Image(image)) if image.texture.sampler.is_some() => {
            return parameter.type_name == "unsigned long";
        }
        Some(Opaque::Image(image)) => {
            return parameter.type_name.ends_with(image.kind)
                && parameter.access.is_none_or(|access| access == image.access);
        }
        Some(Opaque::Sampler(..)) => return parameter.type_name == "sampler_t",
        None => {}
    }
    let pointer = parameter.type_name.trim_end().ends_with('*');
    let space = match argument.space {
        Some(space) => space == parameter.space,
        None if argument.shape.is_empty() => parameter.space == Space::Private,
        None => matches!(parameter.space, Space::Global | Space::Constant),
    };
    let opaque =
        parameter.type_name.starts_with("image") && !pointer || parameter.type_name == "sampler_t";
    let element = match (built_in(&parameter.type_name), &argument.element) {
        _ if argument.contents == Contents::Nothing && argument.space != Some(Space::Local) => true,
        (Some(wanted), Element::Vector(given)) => *given == wanted.in_language(given.language),
        (Some(_), Element::Struct(_)) => false,
        (None, Element::Vector(_)) => {
            !parameter.type_name.starts_with("struct ") || argument.space == Some(Space::Local)
        }
        (None, Element::Struct(_)) => true,
    };
    space && element && !opaque
}

fn spelled(parameter: &Parameter) -> String {
    let space = if parameter.space == Space::Private || parameter.name.is_empty() {
        ""
    } else {
        parameter.space.name()
    };
    format!("{space} {} {}", parameter.type_name, parameter.name).trim().into()
}

/// What is wrong, if the arguments of `launch` do not suit the kernel called `name`.
pub fn mismatch(
    test: &Kernel,
    launch: &Launch,
    name: &str,
    kernel: &KernelInfo,
) -> Option<Problem> {
    let parameters = kernel.parameters.as_deref().unwrap_or_default();
    let signature = format!(
        "the kernel is {name}({})",
        parameters.iter().map(spelled).collect::<Vec<_>>().join(", ")
    );
    let helped = |problem: Problem| {
        Some(if parameters.is_empty() { problem } else { problem.help(signature) })
    };
    let (wanted, given) = (kernel.parameter_count, launch.arguments.len());
    if wanted != given {
        return helped(Problem::new(
            &launch.span,
            format!("`{name}` takes {wanted} arguments, but the spec gives {given}"),
        ));
    }
    let arguments = || launch.arguments.iter().map(|&position| &test.arguments[position]);
    let unsuited = parameters
        .iter()
        .zip(arguments())
        .find(|(parameter, given)| test.checks_types && !accepts(parameter, given));
    let (argument, wanted) = match unsuited {
        Some((parameter, argument)) => (argument, format!("is `{}`", spelled(parameter))),
        None => {
            let size =
                |given: &Argument| if given.shape.is_empty() { given.element.size() } else { 8 };
            let mut sizes = kernel.parameter_sizes.iter().zip(arguments());
            let (bytes, argument) = sizes.find(|&(&bytes, given)| bytes != size(given))?;
            (argument, format!("has {bytes} bytes, not {}", size(argument)))
        }
    };
    let (name, declared) = (&argument.name, argument.declared());
    let message = format!("`{name}` is `{declared}`, but the kernel's parameter there {wanted}");
    helped(Problem::new(&argument.span, message))
}
