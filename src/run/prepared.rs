//! Fits a kernel test to its built program: finds the kernels, settles the sizes, and checks the signatures.

use super::context::{Context, Stop};
use super::outcome::{Outcome, Status};
use crate::device::{KernelInfo, Program};
use crate::formula::{Problem, did_you_mean};
use crate::plan::{Entry, beyond_limits, default_local, mismatch, unsupported};
use crate::spec::Case;
use crate::spec::model::{Bound, Contents, Form, Kernel, Launch, Space};
use crate::value::Language;

/// A case whose kernels have been found and whose sizes are final.
pub(super) struct Prepared<'a> {
    pub context: Context<'a>,
    pub program: &'a dyn Program,
    pub case: Case,
    pub test: Kernel,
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
        if let Some(reason) = beyond_limits(&test, &infos, &target) {
            let strict = context.settings.strict && reason.contains("work-group size");
            return Err(
                Outcome::new(if strict { Status::Fail } else { Status::Skip }, reason).into()
            );
        }
        let note = (test.uses_adjusted_size && of_kernels < of_device).then(|| {
            format!(
                "max_work_group_size is the kernel's {of_kernels}, not the device's {of_device}"
            )
        });
        let kernels = names.into_iter().map(|(_, name)| name).collect();
        Ok(Prepared { context, program, case, test, kernels, work: bound.work, note })
    }
}
