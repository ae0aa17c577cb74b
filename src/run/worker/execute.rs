//! A worker's handling of one job: bind its cases, build their programs, and run each case.

use super::build::{BuiltProgram, PlacedCase, lacks_cxx, rejected};
use super::context::{CaseContext, EarlyEnd};
use super::link::ParentLink;
use super::remarks::{UserCode, add_findings, add_messages};
use super::threads::{HostThreads, outcomes_of};
use crate::device::{self, BuildError, Device, DeviceInfo, OclgrindLog, Program, ProgramSource};
use crate::plan::{self, EntryPoint, PlannedCase};
use crate::run::Replay;
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::run::protocol::{Mode, NamedKernel, Phase, Reply, Request};
use crate::spec::model::{Argument, Bound, Form};
use crate::spec::{Case, Source, Spec, Target};
use crate::verify::Location;
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

/// What a worker keeps from one job to the next.
pub(super) struct Executor<'d> {
    device: &'d dyn Device,
    info: &'d DeviceInfo,
    link: &'d ParentLink,
    /// By their position in the parent's suite.
    specs: HashMap<usize, Spec>,
    threads: HostThreads<'d>,
    /// Kept for further jobs of the same long cases or the same kernel.
    last_program: Option<BuiltProgram>,
}

impl<'d> Executor<'d> {
    pub fn new(device: &'d dyn Device, info: &'d DeviceInfo, link: &'d ParentLink) -> Executor<'d> {
        let threads = HostThreads::new(device);
        Executor { device, info, link, specs: HashMap::new(), threads, last_program: None }
    }

    pub fn add_specs(&mut self, sources: BTreeMap<usize, Source>) {
        for (position, source) in sources {
            // The parent has linted the spec, so there are no problems to keep.
            self.specs.insert(position, Spec::parse(source, &mut Vec::new()));
        }
    }

    /// Sends an outcome for each case of the job, or asks for it to be split.
    pub fn execute(&mut self, request: &Request) -> device::Result<()> {
        let target = self.info.target(&request.settings.build_options);
        let mut cases = Vec::new();
        let mut bounds = Vec::new();
        for &case in &request.job.cases {
            match self.bind(request, case, &target) {
                Ok(bound) => {
                    cases.push(case);
                    bounds.push(bound);
                }
                Err(end) => self.report(case, end.into_outcome()?),
            }
        }
        let bounds: Vec<&Bound> = bounds.iter().collect();
        let goal = request.settings.optimize_for(Some(self.info.kind));
        for planned in plan::plan_programs(&bounds, goal) {
            let mut members = Vec::new();
            for PlannedCase { position, entry } in &planned.cases {
                members.push(PlacedCase {
                    case: cases[*position],
                    bound: bounds[*position],
                    entry,
                });
            }
            self.build_and_run(request, &planned.source, &members)?;
        }
        Ok(())
    }

    fn report(&self, case: Case, outcome: Outcome) {
        self.link.send(&Reply::Outcome(case, Box::new(outcome)));
    }

    /// The case, unless its outcome is known before a build.
    fn bind(&self, request: &Request, case: Case, target: &Target) -> Result<Bound, EarlyEnd> {
        let spec = &self.specs[&case.spec];
        let context =
            CaseContext { settings: &request.settings, device: self.info, link: self.link, spec };
        plan::check_compiler(spec.tests[case.test].language, self.info).map_err(skip)?;
        let mut bound =
            spec.bind(case, target).map_err(|problems| context.bind_error(&problems))?;
        plan::check_support(&mut bound, self.info).map_err(skip)?;
        if let Form::Kernel(test) = &bound.form {
            for image in test.arguments.iter().filter_map(Argument::image) {
                if !self.device.has_format(image)? {
                    let image = image.declared();
                    return Err(skip(format!("the device has no {image} of this format")));
                }
            }
        }
        Ok(bound)
    }

    fn build_and_run(
        &mut self,
        request: &Request,
        source: &ProgramSource,
        members: &[PlacedCase],
    ) -> device::Result<()> {
        let started = Instant::now();
        self.link.begin(Phase::Build, cases_of(members));
        // What the driver said before is not about these cases.
        self.device.take_messages();
        let kept = self.last_program.take().filter(|last| last.is_for(source, request.job.round));
        let built = match kept.map_or_else(|| self.build(request, source), Ok) {
            Ok(built) => built,
            Err(BuildError::Api(error)) => return Err(error),
            Err(BuildError::Rejected(log)) => {
                self.report_rejection(source, members, &log);
                return Ok(());
            }
        };
        let build_share = started.elapsed().as_secs_f64() / members.len() as f64;
        // After an error the device may be lost, and a release could hang. So the program is put
        // away before it runs, where an early return does not drop it.
        self.last_program = Some(built);
        let of_build = self.device.take_messages();
        let groups: Vec<&[PlacedCase]> = members.chunk_by(|a, b| self.share_inputs(a, b)).collect();
        for group in groups {
            self.link.begin(Phase::Run, cases_of(group));
            let outcomes = outcomes_of(self.run(request, group), group.len())?;
            let of_run = self.device.take_messages();
            for (member, mut outcome) in group.iter().zip(outcomes) {
                add_messages(&mut outcome, of_build.iter().chain(&of_run));
                if self.info.is_oclgrind() {
                    self.add_oclgrind_findings(member, &mut outcome);
                }
                outcome.seconds.build = build_share;
                self.report(member.case, outcome);
            }
            self.link.end_if_retired();
        }
        Ok(())
    }

    fn add_oclgrind_findings(&self, member: &PlacedCase, outcome: &mut Outcome) {
        let _host_work = self.link.host_work();
        let log = OclgrindLog::read(self.link.standard_error());
        let code = UserCode { spec: &self.specs[&member.case.spec].source, bound: member.bound };
        add_findings(outcome, &log, code);
        // Oclgrind's limit on reports is for a process, and the next case must have all of it.
        if log.has_reports {
            self.link.retire();
        }
    }

    fn build(&self, request: &Request, source: &ProgramSource) -> Result<BuiltProgram, BuildError> {
        if request.settings.mode == Mode::Replay {
            let ProgramSource { text, options, instances, .. } = source.clone();
            let replay = Replay { text, options, instances, ..Replay::default() };
            self.link.send(&Reply::Replay(Box::new(replay)));
        }
        let program = self.device.build(source)?;
        Ok(BuiltProgram::new(program, source.clone(), request.job.round))
    }

    fn report_rejection(&self, source: &ProgramSource, members: &[PlacedCase], log: &str) {
        // Cases that all have the program as they wrote it would gain nothing from a split.
        let is_merged = members.len() > 1
            && !members.iter().all(|member| matches!(member.entry, EntryPoint::AsWritten));
        let messages = self.device.take_messages();
        if lacks_cxx(self.device, self.info, members[0].bound, &source.options) {
            let reason = "the device does not support C++ for OpenCL";
            for member in members {
                self.report(member.case, Outcome::new(Status::Skip, reason));
            }
        } else if is_merged {
            self.link.send(&Reply::Split(cases_of(members)));
        } else {
            for member in members {
                let spec = &self.specs[&member.case.spec].source;
                let mut outcome = rejected(member.bound, spec, source, log);
                add_messages(&mut outcome, messages.iter());
                self.report(member.case, outcome);
            }
        }
    }

    /// Whether two cases are widths of one expression that have the same inputs and reference.
    fn share_inputs(&self, a: &PlacedCase, b: &PlacedCase) -> bool {
        let (Form::Expression(one), Form::Expression(other)) = (&a.bound.form, &b.bound.form)
        else {
            return false;
        };
        let family = |case: Case| {
            let test = &self.specs[&case.spec].tests[case.test];
            (case.spec, case.test, test.family(case.point))
        };
        // Oclgrind's reports do not say which width they are about.
        family(a.case) == family(b.case) && one.oracle == other.oracle && !self.info.is_oclgrind()
    }

    /// Runs one kernel test, or several widths of an expression test, in the last program.
    fn run(&mut self, request: &Request, group: &[PlacedCase]) -> Result<Vec<Outcome>, EarlyEnd> {
        let built = self.last_program.as_ref().expect("the program has been built");
        let first = group[0];
        let spec = &self.specs[&first.case.spec];
        let settings = &request.settings;
        let context = CaseContext { settings, device: self.info, link: self.link, spec };
        match &first.bound.form {
            Form::Kernel(test) if let Some(expected) = &test.expect_build_error => {
                let failure =
                    Outcome::failure(Symptom::WrongResponse, "the build should have failed");
                Err(failure.at(Location::new(&spec.source, &expected.span)).into())
            }
            _ if settings.mode == Mode::BuildOnly => Err(Outcome::built_only().into()),
            Form::Kernel(test) if test.launches.is_empty() => {
                if settings.mode == Mode::Describe {
                    self.link.send(&Reply::Kernels(kernels_of(&*built.program)?));
                }
                Ok(vec![Outcome::as_expected()])
            }
            Form::Kernel(test) => Ok(vec![self.threads.kernel_test(context, built, first, test)?]),
            Form::Expression(_) => self.threads.expression_test(context, built, group, request),
        }
    }
}

fn skip(reason: impl ToString) -> EarlyEnd {
    Outcome::new(Status::Skip, reason.to_string()).into()
}

fn cases_of(members: &[PlacedCase]) -> Vec<Case> {
    members.iter().map(|member| member.case).collect()
}

fn kernels_of(program: &dyn Program) -> device::Result<Vec<NamedKernel>> {
    let mut kernels = Vec::new();
    for kernel in program.kernels() {
        kernels.push((kernel.written, program.describe(&kernel.symbol)?));
    }
    Ok(kernels)
}
