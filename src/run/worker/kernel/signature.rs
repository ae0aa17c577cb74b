//! Finds the kernel of a launch in a built program, and gives each argument to its parameter.

use crate::device::{KernelInfo, KernelName, Program};
use crate::diagnostic::{Problem, did_you_mean};
use crate::plan::{EntryPoint, Misplaced, order_by_name};
use crate::spec::model::{Code, Contents, Kernel, Launch, Space};
use crate::spec::{Declarations, read_text};

/// The kernel that a launch names, or else the only one.
pub(super) fn find_kernel(
    launch: &Launch,
    program: &dyn Program,
    entry: &EntryPoint,
) -> Result<KernelName, Problem> {
    let mut kernels = match entry {
        EntryPoint::Renamed { original, kernel } => {
            vec![KernelName { written: original.clone(), symbol: kernel.clone() }]
        }
        _ => program.kernels(),
    };
    let problem = |message: &str| Problem::new(&launch.span, message);
    let names: Vec<&str> = kernels.iter().map(|kernel| kernel.written.as_str()).collect();
    let listed = format!("the code has: {}", names.join(", "));
    if names.is_empty() {
        return Err(problem("the code has no kernel"));
    }
    let Some(wanted) = &launch.kernel else {
        if names.len() > 1 {
            let message = "the code has several kernels, so say which in `kernel`";
            return Err(problem(message).help(listed));
        }
        return Ok(kernels.remove(0));
    };
    let found: Vec<usize> =
        (0..names.len()).filter(|&position| names[position] == wanted).collect();
    match found[..] {
        [only] => Ok(kernels.remove(only)),
        [] => Err(problem(&format!("there is no kernel `{wanted}`"))
            .help(did_you_mean(wanted, names).unwrap_or(listed))),
        _ => Err(problem(&format!("`{wanted}` is overloaded"))
            .help(format!("say which with a cast: `(void (*)(int *)){wanted}`"))),
    }
}

/// The names of a kernel's parameters: as the driver gives them, or else as the source has them.
pub(super) fn parameter_names(kernel: &str, info: &KernelInfo, code: &Code) -> Option<Vec<String>> {
    if let Some(parameters) = &info.parameters
        && parameters.iter().all(|parameter| !parameter.name.is_empty())
    {
        return Some(parameters.iter().map(|parameter| parameter.name.clone()).collect());
    }
    let mut text = code.source.as_ref()?.text.clone();
    for header in code.included_headers() {
        // The program has built, so a header that cannot be read was not needed.
        if let Ok(header) = read_text(&header.path) {
            text.push('\n');
            text += &header;
        }
    }
    Declarations::of(&text).parameter_names(kernel, info.parameter_count)
}

/// Gives each argument of one launch to the parameter that has its name.
pub(super) fn bind_by_name(
    test: &mut Kernel,
    launch: usize,
    parameters: &[String],
) -> Result<(), Problem> {
    let slots = &mut test.launches[launch].arguments;
    let names: Vec<&str> = slots.iter().map(|&slot| test.arguments[slot].name.as_str()).collect();
    // A wrong number of arguments has a message of its own.
    if names.len() != parameters.len() {
        return Ok(());
    }
    match order_by_name(&names, parameters) {
        Ok(order) => {
            *slots = order.into_iter().map(|position| slots[position]).collect();
            Ok(())
        }
        Err(Misplaced { argument, parameter }) => {
            let message = format!(
                "the kernel has a parameter `{}`, but `{}` is in its place",
                names[argument], names[parameter]
            );
            let help = format!(
                "name the arguments as the kernel does ({}), or give their order in a `launch` with `args`",
                parameters.join(", ")
            );
            Err(Problem::new(&test.arguments[slots[argument]].span, message).help(help))
        }
    }
}

/// To OpenCL, a null pointer for a local parameter asks for local memory. A test that does not check
/// its types relies on that. `infos` has the kernel of each launch.
pub(super) fn make_nulls_local(test: &mut Kernel, infos: &[KernelInfo]) {
    for (launch, info) in test.launches.iter().zip(infos) {
        let Some(parameters) = &info.parameters else { continue };
        for (&slot, parameter) in launch.arguments.iter().zip(parameters) {
            let argument = &mut test.arguments[slot];
            if parameter.space == Space::Local && argument.contents == Contents::Nothing {
                argument.space = Some(Space::Local);
            }
        }
    }
}
