//! Fits a kernel test to its built program: finds the kernels, settles the sizes, and checks the signatures.

use super::local_size::settle_local_size;
use super::reference::ReferenceValues;
use super::signature::{bind_by_name, find_kernel, make_nulls_local, parameter_names};
use crate::device::{KernelInfo, KernelName, Program};
use crate::diagnostic::{Problem, Span};
use crate::input::check_depth;
use crate::plan::{EntryPoint, check_limits, check_signature, check_support};
use crate::run::outcome::{Outcome, Status};
use crate::run::worker::context::{CaseContext, EarlyEnd};
use crate::spec::model::{Code, Contents, Form, Kernel, WorkDone};
use crate::spec::{Case, DeviceLimit, Target, keys};
use crate::verify::{Location, Symptom};
use std::sync::Arc;

/// A case whose kernels have been found and whose sizes are final.
#[derive(Clone)]
pub(crate) struct PreparedKernel<'a> {
    pub context: CaseContext<'a>,
    pub program: &'a dyn Program,
    pub case: Case,
    pub test: Arc<Kernel>,
    /// For each launch, the kernel's name in the program.
    pub symbols: Vec<String>,
    pub workload: WorkDone,
    /// Something about the sizes that the user should know.
    pub note: Option<String>,
    /// What the test was bound for.
    pub target: Target,
    /// What the test's reference gave, once that has run.
    pub from_reference: Option<Arc<ReferenceValues>>,
}

/// The kernel of each launch.
struct LaunchedKernels {
    names: Vec<KernelName>,
    infos: Vec<KernelInfo>,
}

impl LaunchedKernels {
    /// The device, with the limits that only built kernels have. Those of the first one stand for all,
    /// but for the size of a work-group.
    fn target(&self, context: CaseContext) -> Target {
        let mut target = context.device.target(&context.settings.build_options);
        let of_device = target.value(DeviceLimit::AdjustedWorkGroupSize);
        let sizes = self.infos.iter().map(|info| info.max_work_group_size as u64);
        let of_kernels = sizes.fold(of_device, u64::min);
        if !context.settings.strict {
            target.set_limit(DeviceLimit::AdjustedWorkGroupSize, &[of_kernels]);
        }
        let first = &self.infos[0];
        target.set_limit(DeviceLimit::KernelMaxWorkGroupSize, &[of_kernels]);
        target.set_limit(
            DeviceLimit::KernelPreferredSizeMultiple,
            &[first.preferred_multiple as u64],
        );
        target.set_limit(DeviceLimit::KernelLocalMemSize, &[first.local_memory]);
        target.required_size = Some(first.required_size).filter(|size| size[0] > 0);
        target.built = true;
        target
    }

    /// Orders the arguments of each launch, gives it a local size, and checks it against its kernel.
    fn fit_launches(
        &self,
        context: CaseContext,
        keys: &keys::TestKeys,
        code: &Code,
        test: &mut Kernel,
    ) -> Result<(), Problem> {
        for (launch, (name, info)) in self.names.iter().zip(&self.infos).enumerate() {
            if !has_own_order(keys, launch)
                && let Some(parameters) = parameter_names(&name.written, info, code)
            {
                bind_by_name(test, launch, &parameters)?;
            }
        }
        for slot in test.launches.iter_mut().flat_map(|launch| &mut launch.arguments) {
            *slot = test.arguments[*slot].same_as.unwrap_or(*slot);
        }
        if !test.checks_types {
            make_nulls_local(test, &self.infos);
        }
        // A launch that is wrong on purpose goes to the driver as it is written, if that will refuse
        // it. CUDA would read past an argument of the wrong size.
        let backend = context.device.backend;
        if test.expects_error() && backend.validates_launches() {
            return Ok(());
        }
        for (launch, info) in test.launches.iter_mut().zip(&self.infos) {
            settle_local_size(launch, info, context.device);
        }
        for ((launch, name), info) in test.launches.iter().zip(&self.names).zip(&self.infos) {
            check_signature(test, launch, &name.written, info)?;
        }
        Ok(())
    }
}

/// Whether a launch has `args` of its own, which say the order outright.
fn has_own_order(keys: &keys::TestKeys, launch: usize) -> bool {
    keys.launch_entries().is_some_and(|entries| entries[launch].args.is_some())
}

/// Checks that the files of images have the depth of their formats.
fn check_image_files(test: &Kernel) -> Result<(), Problem> {
    for argument in &test.arguments {
        let Some(image) = argument.image() else { continue };
        let mut paths: Vec<_> = argument.expect_file.iter().map(|file| &file.path).collect();
        if let Contents::File(path) = &argument.contents {
            paths.push(path);
        }
        for path in paths {
            check_depth(path, image.texture.format)
                .map_err(|error| Problem::new(&argument.span, error.to_string()))?;
        }
    }
    Ok(())
}

/// Says so if the test's sizes follow a kernel's largest work-group, and that is less than the device's.
fn note_on_group_size(test: &Kernel, target: &Target) -> Option<String> {
    let of_kernels = target.value(DeviceLimit::KernelMaxWorkGroupSize);
    let of_device = target.value(DeviceLimit::MaxWorkGroupSize);
    (test.uses_adjusted_size && of_kernels < of_device).then(|| {
        format!("max_work_group_size is the kernel's {of_kernels}, not the device's {of_device}")
    })
}

impl<'a> PreparedKernel<'a> {
    /// Binds the case again, now that the limits of its kernels are known. `before_build` is the test
    /// as it was bound without them.
    pub fn new(
        context: CaseContext<'a>,
        program: &'a dyn Program,
        entry: &EntryPoint,
        case: Case,
        before_build: &Kernel,
    ) -> Result<PreparedKernel<'a>, EarlyEnd> {
        let error = |problem: Problem| context.error(&problem);
        let names = before_build.launches.iter().map(|launch| find_kernel(launch, program, entry));
        let names: Vec<KernelName> = names.collect::<Result<_, _>>().map_err(error)?;
        let infos = names.iter().map(|name| program.describe(&name.symbol));
        let kernels = LaunchedKernels { infos: infos.collect::<Result<_, _>>()?, names };

        let target = kernels.target(context);
        let mut bound =
            context.spec.bind(case, &target).map_err(|problems| context.bind_error(&problems))?;
        check_support(&mut bound, context.device)
            .map_err(|reason| Outcome::new(Status::Skip, reason.to_string()))?;
        let Form::Kernel(mut test) = bound.form else { unreachable!("a case keeps its form") };
        test.graph.seed(context.key(case));
        check_image_files(&test).map_err(error)?;
        let keys = &context.spec.tests[case.test].keys;
        kernels.fit_launches(context, keys, &bound.code, &mut test).map_err(error)?;
        if let Err(exceeded) = check_limits(&test, &kernels.infos, &target) {
            let outcome = if context.settings.strict && exceeded.is_work_group_size() {
                Outcome::failure(Symptom::WrongResponse, exceeded.to_string())
            } else {
                Outcome::new(Status::Skip, exceeded.to_string())
            };
            return Err(outcome.into());
        }
        Ok(PreparedKernel {
            context,
            program,
            case,
            note: note_on_group_size(&test, &target),
            test: Arc::new(test),
            symbols: kernels.names.into_iter().map(|name| name.symbol).collect(),
            workload: bound.workload,
            target,
            from_reference: None,
        })
    }

    /// A failure that points at a place in the spec.
    pub(super) fn failure(
        &self,
        symptom: Symptom,
        span: &Span,
        message: impl Into<String>,
    ) -> Outcome {
        Outcome::failure(symptom, message).at(Location::new(&self.context.spec.source, span))
    }
}
