//! Fits a kernel test to its built program: finds the kernels, settles the sizes, and checks the signatures.

use crate::device::{KernelInfo, Program};
use crate::diagnostic::{Problem, did_you_mean};
use crate::input::check_depth;
use crate::plan::{
    Entry, Excess, Misplaced, beyond_limits, by_name, default_local, mismatch, unsupported,
};
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::run::worker::context::{Context, Stop};
use crate::spec::model::{Bound, Code, Contents, Form, Kernel, Launch, Space};
use crate::spec::{Case, Declarations, keys, read_text};
use crate::value::Language;
use std::sync::Arc;

/// A case whose kernels have been found and whose sizes are final.
#[derive(Clone)]
pub(crate) struct Prepared<'a> {
    pub context: Context<'a>,
    pub program: &'a dyn Program,
    pub case: Case,
    pub test: Arc<Kernel>,
    /// For each launch, the kernel's name in the program.
    pub kernels: Vec<String>,
    pub work: [Option<f64>; 2],
    pub note: Option<String>,
}

fn kernel_name(
    launch: &Launch,
    program: &dyn Program,
    entry: &Entry,
) -> Result<(String, String), Problem> {
    let names = match entry {
        Entry::Renamed { original, kernel } => vec![(original.clone(), kernel.clone())],
        _ => program.kernel_names(),
    };
    let written: Vec<&str> = names.iter().map(|(written, _)| written.as_str()).collect();
    let listed = format!("the code has: {}", written.join(", "));
    match (&launch.kernel, &names[..]) {
        (_, []) => Err(Problem::new(&launch.span, "the code has no kernel")),
        (None, [only]) => Ok(only.clone()),
        (None, _) => Err(Problem::new(
            &launch.span,
            "the code has several kernels, so say which in `kernel`",
        )
        .help(listed)),
        (Some(name), _) if written.iter().filter(|other| *other == name).count() > 1 => {
            Err(Problem::new(&launch.span, format!("`{name}` is overloaded"))
                .help(format!("say which with a cast: `(void (*)(int *)){name}`")))
        }
        (Some(name), _) => {
            names.iter().find(|(written, _)| written == name).cloned().ok_or_else(|| {
                Problem::new(&launch.span, format!("there is no kernel `{name}`"))
                    .help(did_you_mean(name, written).unwrap_or(listed))
            })
        }
    }
}

/// The names of a kernel's parameters: the driver's word, or else the source's.
fn parameter_names(kernel: &str, info: &KernelInfo, code: &Code) -> Option<Vec<String>> {
    if let Some(parameters) = &info.parameters
        && parameters.iter().all(|parameter| !parameter.name.is_empty())
    {
        return Some(parameters.iter().map(|parameter| parameter.name.clone()).collect());
    }
    let mut text = code.source.as_ref()?.text.clone();
    for (_, header) in code.included_files() {
        text = format!("{text}\n{}", read_text(&header).unwrap_or_default());
    }
    Declarations::of(&text).parameter_names(kernel, info.parameter_count)
}

/// Whether a launch has `args` of its own, which say the order outright.
fn has_own_order(keys: &keys::Test, launch: usize) -> bool {
    keys.launch.as_ref().is_some_and(|list| list[launch % list.len()].args.is_some())
}

/// Gives each argument of one launch to the parameter that has its name.
fn bind_by_name(test: &mut Kernel, launch: usize, parameters: &[String]) -> Result<(), Problem> {
    let slots = &mut test.launches[launch].arguments;
    let names: Vec<&str> = slots.iter().map(|&slot| test.arguments[slot].name.as_str()).collect();
    // A wrong number of arguments has a message of its own.
    if names.len() != parameters.len() {
        return Ok(());
    }
    match by_name(&names, parameters) {
        Ok(order) => {
            *slots = order.into_iter().map(|position| slots[position]).collect();
            Ok(())
        }
        Err(Misplaced { argument, parameter }) => {
            let (name, other) = (names[argument], names[parameter]);
            let message =
                format!("the kernel has a parameter `{name}`, but `{other}` is in its place");
            let help = format!(
                "name the arguments as the kernel does ({}), or give their order in a `launch` with `args`",
                parameters.join(", ")
            );
            Err(Problem::new(&test.arguments[slots[argument]].span, message).help(help))
        }
    }
}

/// Checks that the files of images have the depth of their formats.
fn check_image_files(test: &Kernel) -> Result<(), Problem> {
    for argument in &test.arguments {
        let Some(image) = argument.image() else { continue };
        let mut paths: Vec<_> = argument.expected_file.iter().map(|(path, _)| path).collect();
        if let Contents::File(path) = &argument.contents {
            paths.push(path);
        }
        for path in paths {
            check_depth(path, image.texture.format)
                .map_err(|message| Problem::new(&argument.span, message))?;
        }
    }
    Ok(())
}

impl<'a> Prepared<'a> {
    /// Binds the case again, now that the limits of its kernels are known.
    pub fn new(
        context: Context<'a>,
        program: &'a dyn Program,
        entry: &Entry,
        case: Case,
        early: &Kernel,
    ) -> Result<Prepared<'a>, Stop> {
        let names = early.launches.iter().map(|launch| kernel_name(launch, program, entry));
        let names: Vec<(String, String)> =
            names.collect::<Result<_, _>>().map_err(|problem| context.error(&problem))?;
        let infos: Vec<KernelInfo> =
            names.iter().map(|(_, name)| program.describe(name)).collect::<Result<_, _>>()?;
        let mut target = context.device.target(&context.settings.build_options);
        let of_device = target.limit("max_work_group_size")[0];
        let of_kernels =
            infos.iter().map(|info| info.max_work_group_size as u64).fold(of_device, u64::min);
        target.set(
            "max_work_group_size",
            &[if context.settings.strict { of_device } else { of_kernels }],
        );
        target.set("kernel.max_work_group_size", &[of_kernels]);
        target.set(
            "kernel.preferred_work_group_size_multiple",
            &[infos[0].preferred_multiple as u64],
        );
        target.set("kernel.local_mem_size", &[infos[0].local_memory]);
        (target.required_size, target.built) =
            (Some(infos[0].required_size).filter(|size| size[0] > 0), true);
        let mut bound: Bound =
            context.spec.bind(case, &target).map_err(|problems| context.bind_error(&problems))?;
        if let Some(reason) = unsupported(&mut bound, context.device) {
            return Err(Outcome::new(Status::Skip, reason).into());
        }
        let Form::Kernel(mut test) = bound.form else { unreachable!("a case keeps its form") };
        check_image_files(&test).map_err(|problem| context.error(&problem))?;
        for (launch, ((name, _), info)) in names.iter().zip(&infos).enumerate() {
            if !has_own_order(&context.spec.tests[case.test].keys, launch)
                && let Some(parameters) = parameter_names(name, info, &bound.code)
            {
                bind_by_name(&mut test, launch, &parameters)
                    .map_err(|problem| context.error(&problem))?;
            }
        }
        // OpenCL judges a wrong launch by itself, but CUDA would read past an argument of the wrong size.
        let as_written = test.expects_error() && context.device.language == Language::OpenCl;
        for (launch, info) in test.launches.iter_mut().zip(&infos).filter(|_| !as_written) {
            launch.local =
                launch.local.take().or(default_local(launch, info, context.device.language));
        }
        for (launch, info) in test.launches.iter().zip(&infos).filter(|_| !test.checks_types) {
            for (&slot, parameter) in launch.arguments.iter().zip(info.parameters.iter().flatten())
            {
                let argument = &mut test.arguments[slot];
                // To OpenCL, a null pointer for a local parameter asks for local memory.
                if parameter.space == Space::Local && argument.contents == Contents::Nothing {
                    argument.space = Some(Space::Local);
                }
            }
        }
        let mut launches = test.launches.iter().zip(&names).zip(&infos).filter(|_| !as_written);
        if let Some(problem) =
            launches.find_map(|((launch, (name, _)), info)| mismatch(&test, launch, name, info))
        {
            return Err(context.error(&problem).into());
        }
        if let Some(Excess { reason, is_group_size }) = beyond_limits(&test, &infos, &target) {
            if context.settings.strict && is_group_size {
                return Err(Outcome::failure(Symptom::WrongResponse, reason).into());
            }
            return Err(Outcome::new(Status::Skip, reason).into());
        }
        let note = (test.uses_adjusted_size && of_kernels < of_device).then(|| {
            format!(
                "max_work_group_size is the kernel's {of_kernels}, not the device's {of_device}"
            )
        });
        let kernels = names.into_iter().map(|(_, name)| name).collect();
        Ok(Prepared {
            context,
            program,
            case,
            test: Arc::new(test),
            kernels,
            work: bound.work,
            note,
        })
    }
}
