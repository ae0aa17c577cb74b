//! Compares a launch's arguments with the kernel's real parameters.

use crate::device::{BaseType, KernelInfo, Parameter};
use crate::diagnostic::Problem;
use crate::spec::model::{Argument, Contents, Image, Kernel, Launch, Opaque, Space};
use crate::value::{Element, Scalar, Vector};

/// The bytes of a pointer or a texture's handle, on the devices that tell their parameters' sizes.
const POINTER_BYTES: usize = 8;

/// Checks that the arguments of `launch` suit the kernel called `name`.
pub fn check_signature(
    test: &Kernel,
    launch: &Launch,
    name: &str,
    kernel: &KernelInfo,
) -> Result<(), Problem> {
    let Some(problem) = first_mismatch(test, launch, name, kernel) else { return Ok(()) };
    let parameters: Vec<_> = kernel.parameters.iter().flatten().map(Parameter::to_string).collect();
    if parameters.is_empty() {
        return Err(problem);
    }
    Err(problem.help(format!("the kernel is {name}({})", parameters.join(", "))))
}

fn first_mismatch(
    test: &Kernel,
    launch: &Launch,
    name: &str,
    kernel: &KernelInfo,
) -> Option<Problem> {
    let wanted = kernel.parameter_count;
    let given = launch.arguments.len();
    if wanted != given {
        let message = format!("`{name}` takes {wanted} arguments, but the spec gives {given}");
        return Some(Problem::new(&launch.span, message));
    }
    let arguments = || launch.arguments.iter().map(|&position| &test.arguments[position]);
    if test.checks_types {
        for (parameter, argument) in kernel.parameters.iter().flatten().zip(arguments()) {
            if !accepts(parameter, argument) {
                return Some(unsuited(argument, &format!("is `{parameter}`")));
            }
        }
    }
    for (&wanted, argument) in kernel.parameter_sizes.iter().zip(arguments()) {
        let given = if argument.shape.is_empty() { argument.element.size() } else { POINTER_BYTES };
        if wanted != given {
            return Some(unsuited(argument, &format!("has {wanted} bytes, not {given}")));
        }
    }
    None
}

fn unsuited(argument: &Argument, difference: &str) -> Problem {
    let message = format!(
        "`{}` is `{}`, but the kernel's parameter there {difference}",
        argument.name,
        argument.declared()
    );
    Problem::new(&argument.span, message)
}

fn accepts(parameter: &Parameter, argument: &Argument) -> bool {
    match &argument.opaque {
        Some(Opaque::Image(image)) => accepts_image(parameter, image),
        Some(Opaque::Sampler(..)) => parameter.r#type.base == BaseType::Sampler,
        None => accepts_space(parameter, argument) && accepts_element(parameter, argument),
    }
}

fn accepts_image(parameter: &Parameter, image: &Image) -> bool {
    let base = &parameter.r#type.base;
    let is_texture = image.texture.sampler.is_some();
    if is_texture {
        // `cudaTextureObject_t` is a typedef, so a kernel's symbol has only the integer behind it.
        let handle = BaseType::BuiltIn(Vector::new(Scalar::Ulong, 1));
        return *base == handle && !parameter.r#type.is_pointer;
    }
    matches!(base, BaseType::Image(kind) if kind == image.image_type.name)
        && parameter.access.is_none_or(|access| access == image.access)
}

fn accepts_space(parameter: &Parameter, argument: &Argument) -> bool {
    match argument.space {
        Some(space) => space == parameter.space,
        None if argument.shape.is_empty() => parameter.space == Space::Private,
        None => matches!(parameter.space, Space::Global | Space::Constant),
    }
}

fn accepts_element(parameter: &Parameter, argument: &Argument) -> bool {
    let is_local = argument.space == Some(Space::Local);
    let is_null = argument.contents == Contents::Nothing && !is_local;
    match (&parameter.r#type.base, &argument.element) {
        (BaseType::Image(_) | BaseType::Sampler, _) => false,
        _ if is_null => true,
        // A kernel that adds an offset or a pitch in bytes often takes a pointer to bytes.
        (BaseType::BuiltIn(wanted), _)
            if argument.view.is_some() && wanted.width == 1 && wanted.scalar.size() == 1 =>
        {
            true
        }
        (BaseType::BuiltIn(wanted), Element::Vector(given)) => {
            *given == wanted.in_language(given.language)
        }
        (BaseType::BuiltIn(_), Element::Struct(_)) => false,
        // Local memory is only room, so a spec need not declare the struct that will be in it.
        (BaseType::Struct(_), Element::Vector(_)) => is_local,
        (BaseType::Struct(_), Element::Struct(_)) => true,
        // A typedef may stand for anything.
        (BaseType::Other(_), _) => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixtures::kernel;

    /// Whether `args.x = ARGUMENT` suits a parameter of this type and space.
    fn suits(argument: &str, type_name: &str, space: Space) -> bool {
        let test = kernel(&format!("global = 1\nargs.x = {argument}"));
        accepts(&Parameter { space, ..Parameter::of_cxx(type_name) }, &test.arguments[0])
    }

    #[test]
    fn type_and_space_must_agree() {
        assert!(suits("'uint4[2]'", "uint4*", Space::Constant));
        assert!(!suits("'uint4[2]'", "int4*", Space::Global));
        assert!(!suits("'uint4[2]'", "uint4*", Space::Local));
        assert!(!suits("'uint4'", "uint4*", Space::Global));
        assert!(!suits("'int'", "sampler_t", Space::Private));
    }

    #[test]
    fn typedefs_null_pointers_and_local_room_are_not_held_to_a_type() {
        assert!(suits("'float[2]'", "real*", Space::Global));
        assert!(suits("{ type = 'float[2]', null = true }", "int*", Space::Global));
        assert!(suits("'local uchar[2]'", "struct S*", Space::Local));
        assert!(!suits("'uchar[2]'", "struct S*", Space::Global));
    }

    #[test]
    fn an_image_needs_a_parameter_of_its_kind() {
        let image = "{ type = 'image2d_t[2][2]', format = 'R FLOAT' }";
        assert!(suits(image, "image2d_t", Space::Global));
        assert!(!suits(image, "image3d_t", Space::Global));
        assert!(!suits("'float[4]'", "image2d_t", Space::Global));
    }

    #[test]
    fn sizes_are_checked_where_types_are_unknown() {
        let test = kernel("global = 1\nargs.n = 'int'");
        let message = |parameter_sizes: Vec<usize>| {
            let parameter_count = parameter_sizes.len();
            let info = KernelInfo { parameter_count, parameter_sizes, ..KernelInfo::example() };
            check_signature(&test, &test.launches[0], "k", &info).err().map(|found| found.message)
        };
        assert_eq!(message(vec![4, 8]), None);
        assert_eq!(message(vec![8]).unwrap(), "`k` takes 1 arguments, but the spec gives 2");
        assert_eq!(
            message(vec![8, 8]).unwrap(),
            "`n` is `int`, but the kernel's parameter there has 8 bytes, not 4"
        );
    }
}
