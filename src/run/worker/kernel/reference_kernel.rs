//! Runs a reference that is a kernel, on the device under test or on another.
//!
//! It goes through the same runs as a kernel under test, with buffers of its own, and every run is
//! held to the results of the first. So a stray write, an unwritten element, or a result that depends
//! on either is found in it too.

use super::local_size::settle_local_size;
use super::prepared::PreparedKernel;
use super::reference::ReferenceValues;
use super::signature::{find_kernel, parameter_names};
use crate::device::{self, BuildError, Device, DeviceInfo, KernelInfo, OclgrindLog, ProgramSource};
use crate::diagnostic::Problem;
use crate::plan::{self, OptimizeFor, check_limits, check_signature};
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::run::protocol::{Mode, Settings};
use crate::run::worker::build::BuiltProgram;
use crate::run::worker::context::{CaseContext, EarlyEnd};
use crate::run::worker::remarks::{UserCode, add_findings};
use crate::spec::c::BuildSettings;
use crate::spec::model::{Bound, Code, Form, Kernel, Launch, ReferenceKernel};
use crate::value::Language;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

/// The devices that a worker's reference kernels run on.
pub(crate) struct ReferenceDevices<'d> {
    under_test: &'d dyn Device,
    /// Kept for the next case, with the index of its device. It must be dropped before that device.
    last_program: Option<(usize, BuiltProgram)>,
    /// By their index.
    others: HashMap<usize, Box<dyn Device>>,
    /// Every device, once a selector has needed them.
    known: Option<Vec<DeviceInfo>>,
}

fn error(message: impl ToString) -> EarlyEnd {
    Outcome::new(Status::Error, message.to_string()).into()
}

/// What went wrong in the reference, as the outcome of the case. The kernel under test is not to blame.
fn blamed(found: Outcome, device: &DeviceInfo) -> Outcome {
    let mut reasons = Vec::from_iter(found.message);
    let mut location = found.location;
    for tally in found.outputs.into_iter().filter(|tally| tally.mismatches > 0) {
        if tally.unwritten > 0 {
            reasons.push(format!("it left {} of `{}` unwritten", tally.unwritten, tally.name));
        } else if tally.symptoms().into_iter().any(|symptom| symptom == Symptom::ChangedInput) {
            reasons.push(format!("it changed {}", tally.name));
        } else {
            reasons.push(format!("`{}` differs between its runs", tally.name));
        }
        location = location.or(tally.location);
    }
    let message =
        format!("the reference is at fault, on {}: {}", named(device), reasons.join("; "));
    let symptoms = found.symptoms.into_iter().filter(|&symptom| symptom == Symptom::Void).collect();
    Outcome { location, log: found.log, symptoms, ..Outcome::new(Status::Error, message) }
}

fn named(device: &DeviceInfo) -> String {
    format!("device {} ({}, {})", device.index, device.name, device.platform)
}

/// Whether two codes build the same program, wherever their text came from.
fn are_same(one: &Code, other: &Code, launch: &Launch) -> bool {
    let settings = |code| BuildSettings::of(code, launch.kernel.as_deref().unwrap_or_default());
    let text = |code: &Code| code.source.as_ref().map(|listing| listing.text.clone());
    text(one) == text(other) && one.spirv == other.spirv && settings(one) == settings(other)
}

/// Whether every launch of the test is of the reference's kernel.
fn launches_only(test: &Kernel, reference: &ReferenceKernel) -> bool {
    // A kernel that goes without a name is the only one of its code.
    test.launches.iter().all(|launch| match (&launch.kernel, &reference.launch.kernel) {
        (Some(one), Some(other)) => one == other,
        _ => true,
    })
}

impl<'d> ReferenceDevices<'d> {
    pub fn new(under_test: &'d dyn Device) -> ReferenceDevices<'d> {
        ReferenceDevices { under_test, last_program: None, others: HashMap::new(), known: None }
    }

    pub(super) fn run_kernel(
        &mut self,
        tested: &PreparedKernel,
        reference: &ReferenceKernel,
    ) -> Result<ReferenceValues, EarlyEnd> {
        let context = tested.context;
        let selector = context.settings.reference_device.as_ref().or(reference.device.as_ref());
        let info = self.choose(selector, reference.code.language, context.device)?;
        let is_same_device = info.index == context.device.index;
        let bound = context.spec.bind(tested.case, &tested.target);
        let bound = bound.map_err(|problems| context.bind_error(&problems))?;
        if is_same_device
            && are_same(&bound.code, &reference.code, &reference.launch)
            && launches_only(&tested.test, reference)
        {
            let message = "the case could not have failed: its reference is the kernel under test, \
                on the same device; name another `kernel` or `device`, or change a macro that its code reads";
            let void = Outcome {
                symptoms: [Symptom::Void].into(),
                ..Outcome::new(Status::Error, message)
            };
            return Err(void.into());
        }

        let bound = bound.into_reference().expect("the case has a reference kernel");
        let settings = Settings {
            mode: Mode::Verify,
            threads: 1,
            plots: false,
            dump: None,
            ..context.settings.clone()
        };
        let own_context = CaseContext { settings: &settings, device: &info, ..context };
        match self.results(tested, own_context, bound, reference.has_own_order) {
            Ok(by_argument) => {
                let place = if is_same_device { "the same device".into() } else { named(&info) };
                Ok(ReferenceValues { by_argument, note: format!("against a kernel on {place}") })
            }
            Err(EarlyEnd::Outcome(found)) => Err(blamed(*found, &info).into()),
            Err(lost) => Err(lost),
        }
    }

    fn choose(
        &mut self,
        selector: Option<&String>,
        language: Language,
        under_test: &DeviceInfo,
    ) -> Result<DeviceInfo, EarlyEnd> {
        let suits = |device: &DeviceInfo| device.launches && device.backend.language() == language;
        if selector.is_none() && suits(under_test) {
            return Ok(under_test.clone());
        }
        let known = self.known.get_or_insert_with(|| device::enumerate().devices);
        let matching = device::select(known, selector.map(String::as_str));
        matching.into_iter().find(|device| suits(device)).cloned().ok_or_else(|| {
            let wanted = selector.map_or(String::new(), |selector| format!(" matches `{selector}`, and so none"));
            error(format!(
                "no {language} device{wanted} can run the reference; choose one with `--reference-device`"
            ))
        })
    }

    /// `context` has the reference's own device, and `bound` is the reference as a test.
    fn results(
        &mut self,
        tested: &PreparedKernel,
        context: CaseContext,
        mut bound: Bound,
        has_own_order: bool,
    ) -> Result<Vec<Vec<u8>>, EarlyEnd> {
        let info = context.device;
        plan::check_compiler(bound.code.language, info).map_err(error)?;
        plan::check_support(&mut bound, info).map_err(error)?;
        let planned = plan::plan_programs(&[&bound], OptimizeFor::RunTime).remove(0);
        let device = if info.index == tested.context.device.index {
            self.under_test
        } else {
            match self.others.entry(info.index) {
                Entry::Occupied(open) => &**open.into_mut(),
                Entry::Vacant(place) => &**place.insert(device::open(info).map_err(error)?),
            }
        };
        let built = program_for(&mut self.last_program, device, info.index, &planned.source)?;

        let Form::Kernel(mut test) = bound.form else { unreachable!("a reference is a kernel") };
        test.graph.seed(context.key(tested.case));
        let problem = |problem: Problem| context.error(&problem);
        let entry = &planned.cases[0].entry;
        let name = find_kernel(&test.launches[0], &*built.program, entry).map_err(problem)?;
        let kernel = built.program.describe(&name.symbol)?;
        let parameters =
            parameter_names(&name.written, &kernel, &bound.code).filter(|_| !has_own_order);
        pass_arguments(&mut test, parameters).map_err(problem)?;
        fit_launch(&mut test, &name.written, &kernel, context)?;

        let test = Arc::new(test);
        let (mut outcome, results) = built.with_fresh(|program| {
            let symbols = vec![name.symbol];
            let test = Arc::clone(&test);
            PreparedKernel { context, program, test, symbols, ..tested.clone() }
                .run_as_reference(&mut *device.queue()?)
        })?;
        if info.is_oclgrind() {
            let test = Arc::into_inner(test).expect("the runs are over");
            let bound = Bound { form: Form::Kernel(test), ..bound };
            add_oclgrind_findings(context, &bound, &mut outcome);
        }
        if outcome.status == Status::Pass { Ok(results) } else { Err(outcome.into()) }
    }
}

/// The `last` program if it is the one asked for, and else a new one, which becomes the last.
fn program_for<'p>(
    last: &'p mut Option<(usize, BuiltProgram)>,
    device: &dyn Device,
    index: usize,
    source: &ProgramSource,
) -> Result<&'p BuiltProgram, EarlyEnd> {
    // The reference's compiler is not under test, so one build serves every round of `--repeat`.
    let kept = last.take().filter(|(own, built)| *own == index && built.is_for(source, 0));
    let built = match kept {
        Some((_, built)) => built,
        None => match device.build(source) {
            Ok(program) => BuiltProgram::new(program, source.clone(), 0),
            Err(BuildError::Api(lost)) => return Err(lost.into()),
            Err(BuildError::Rejected(log)) => {
                return Err(Outcome::new(Status::Error, "its code does not build")
                    .with_log(&log)
                    .into());
            }
        },
    };
    Ok(&last.insert((index, built)).1)
}

/// Gives each of the `parameters`, if they are to be matched, the argument of its name. The test may
/// have more, such as the local memory of a faster kernel.
fn pass_arguments(test: &mut Kernel, parameters: Option<Vec<String>>) -> Result<(), Problem> {
    let launch = &mut test.launches[0];
    if let Some(parameters) = parameters {
        let position = |name: &String| {
            test.arguments.iter().position(|argument| argument.name == *name).ok_or_else(|| {
                let message =
                    format!("it has a parameter `{name}`, and the test has no such argument");
                Problem::new(&launch.span, message).help("give the reference `args`, in order")
            })
        };
        launch.arguments = parameters.iter().map(position).collect::<Result<_, _>>()?;
    }
    for slot in &mut launch.arguments {
        *slot = test.arguments[*slot].same_as.unwrap_or(*slot);
    }
    for (slot, argument) in test.arguments.iter().enumerate() {
        if argument.reference_element.is_some() && !launch.arguments.contains(&slot) {
            let message = format!("it does not take `{}`, which it must compute", argument.name);
            return Err(Problem::new(&argument.span, message));
        }
    }
    Ok(())
}

fn fit_launch(
    test: &mut Kernel,
    name: &str,
    kernel: &KernelInfo,
    context: CaseContext,
) -> Result<(), EarlyEnd> {
    settle_local_size(&mut test.launches[0], kernel, context.device);
    check_signature(test, &test.launches[0], name, kernel)
        .map_err(|problem| context.error(&problem))?;
    let target = context.device.target(&context.settings.build_options);
    check_limits(test, std::slice::from_ref(kernel), &target).map_err(error)
}

/// On Oclgrind buffers have no guards, so only its findings show a stray write.
fn add_oclgrind_findings(context: CaseContext, bound: &Bound, outcome: &mut Outcome) {
    let log = OclgrindLog::read(context.link.standard_error());
    add_findings(outcome, &log, UserCode { spec: &context.spec.source, bound });
    if log.has_reports {
        context.link.retire();
    }
}
