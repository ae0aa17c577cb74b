//! A worker's handling of one job: bind its cases, build their programs, and run each pipeline.

use super::context::{Context, Link, Stop};
use super::expression::stream::{Member, Station, Stream};
use super::kernel::prepared::Prepared;
use crate::device::{self, BuildError, Device, DeviceInfo, DeviceKind, Program, Recipe};
use crate::plan::{self, Entry, Planned};
use crate::run::artifacts::replay::Replay;
use crate::run::outcome::{Outcome, Status, Symptom};
use crate::run::parent::process::end_own_process;
use crate::run::protocol::{Mode, Phase, Reply, Request, Settings};
use crate::spec::model::{Argument, Bound, Form, Kernel};
use crate::spec::{Case, Spec, Target};
use crate::verify::Location;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

pub(crate) struct Executor<'d> {
    pub device: &'d dyn Device,
    pub info: &'d DeviceInfo,
    pub link: &'d Link,
    pub specs: HashMap<usize, Spec>,
    pub stations: Vec<Station<'d>>,
    /// The last program, for further jobs of the same long cases or the same kernel.
    pub kept: Option<Compiled>,
}

/// A program that has been built.
pub(crate) struct Compiled {
    recipe: Recipe,
    round: u32,
    program: Box<dyn Program>,
    is_used: AtomicBool,
}

impl Compiled {
    /// Calls `work` with a program whose variables no other case or thread has changed, or will.
    fn with_fresh<T>(&self, work: impl FnOnce(&dyn Program) -> Result<T, Stop>) -> Result<T, Stop> {
        let is_used = self.is_used.swap(true, Ordering::Relaxed);
        let renewed = if is_used { self.program.renewed()? } else { None };
        work(renewed.as_deref().unwrap_or(&*self.program))
    }
}

/// A case and its place in a program.
#[derive(Clone, Copy)]
struct Placed<'a> {
    case: Case,
    bound: &'a Bound,
    entry: &'a Entry,
}

fn cases_of(members: &[Placed]) -> Vec<Case> {
    members.iter().map(|member| member.case).collect()
}

/// Runs `work` once for each station, at the same time.
fn on_each<'d, T: Send>(
    stations: &mut [Station<'d>],
    work: impl Fn(&mut Station<'d>) -> T + Sync,
) -> Vec<T> {
    if let [only] = stations {
        return vec![work(only)];
    }
    let (work, start) = (&work, &std::sync::Barrier::new(stations.len()));
    std::thread::scope(|scope| {
        let spawn = |station| {
            scope.spawn(move || {
                start.wait();
                work(station)
            })
        };
        let threads: Vec<_> = stations.iter_mut().map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// An error is the device's; anything else is the outcome of each of `cases` cases.
fn settled(result: Result<Vec<Outcome>, Stop>, cases: usize) -> device::Result<Vec<Outcome>> {
    match result {
        Ok(outcomes) => Ok(outcomes),
        Err(Stop::Outcome(outcome)) => Ok(vec![*outcome; cases]),
        Err(Stop::Device(error)) => Err(error),
    }
}

impl<'d> Executor<'d> {
    fn context<'a>(&'a self, request: &'a Request, case: Case) -> Context<'a> {
        Context {
            settings: &request.settings,
            device: self.info,
            link: self.link,
            spec: &self.specs[&case.spec],
        }
    }

    fn report(&self, case: Case, outcome: Outcome) {
        self.link.send(&Reply::Outcome(case, Box::new(outcome)));
    }

    /// The case, unless its outcome is known before a build.
    fn bind(&self, context: Context, case: Case, target: &Target) -> Result<Bound, Stop> {
        let skip = |reason: Option<String>| {
            reason.map_or(Ok(()), |why| Err(Stop::from(Outcome::new(Status::Skip, why))))
        };
        skip(plan::foreign(context.spec.tests[case.test].language, self.info))?;
        let mut bound =
            context.spec.bind(case, target).map_err(|problems| context.bind_error(&problems))?;
        skip(plan::unsupported(&mut bound, self.info))?;
        let arguments =
            if let Form::Kernel(test) = &bound.form { &test.arguments[..] } else { &[] };
        for image in arguments.iter().filter_map(Argument::image) {
            let lacks = !self.device.has_format(image)?;
            skip(lacks.then(|| format!("the device has no {} of this format", image.declared())))?;
        }
        Ok(bound)
    }

    pub fn execute(&mut self, request: &Request) -> device::Result<()> {
        let target = self.info.target(&request.settings.build_options);
        let (mut cases, mut bounds) = (Vec::new(), Vec::new());
        for &case in &request.job.cases {
            match self.bind(self.context(request, case), case, &target) {
                Ok(bound) => {
                    cases.push(case);
                    bounds.push(bound);
                }
                Err(stop) => self.report(case, settled(Err(stop), 1)?.remove(0)),
            }
        }
        let programs = plan::programs(
            &bounds.iter().collect::<Vec<_>>(),
            request.settings.aim(self.info.kind == DeviceKind::Cpu),
        );
        for planned in &programs {
            let mut members = Vec::new();
            for (position, entry) in &planned.members {
                members.push(Placed { case: cases[*position], bound: &bounds[*position], entry });
            }
            let started = Instant::now();
            self.link.send(&Reply::Busy(Phase::Build, cases_of(&members)));
            let is_same =
                |kept: &Compiled| kept.recipe == planned.recipe && kept.round == request.job.round;
            let compiled = match self.kept.take().filter(is_same) {
                Some(compiled) => Some(compiled),
                None => self.build(request, planned, &members)?,
            };
            let Some(compiled) = compiled else { continue };
            let build_seconds = started.elapsed().as_secs_f64();
            let mut stations = std::mem::take(&mut self.stations);
            let result = self.run(request, &compiled, &members, build_seconds, &mut stations);
            self.stations = stations;
            self.kept = Some(compiled);
            result?;
        }
        Ok(())
    }

    fn builds_cxx(&self, options: &str) -> bool {
        let standard = options
            .split_whitespace()
            .find(|option| option.starts_with("-cl-std="))
            .unwrap_or("-cl-std=CLC++");
        let text = "class probe {}; kernel void probing() {}".into();
        let probe = Recipe { text, options: standard.into(), ..Recipe::default() };
        self.info.features.contains("CLC++") || self.device.build(&probe).is_ok()
    }

    /// `None` if it did not build, and the cases have been dealt with.
    fn build(
        &self,
        request: &Request,
        planned: &Planned,
        members: &[Placed],
    ) -> device::Result<Option<Compiled>> {
        if request.settings.mode == Mode::Replay {
            let Recipe { text, options, instances, .. } = planned.recipe.clone();
            self.link.send(&Reply::Replay(Box::new(Replay {
                text,
                options,
                instances,
                ..Replay::default()
            })));
        }
        let log = match self.device.build(&planned.recipe) {
            Ok(program) => {
                return Ok(Some(Compiled {
                    recipe: planned.recipe.clone(),
                    round: request.job.round,
                    program,
                    is_used: AtomicBool::new(false),
                }));
            }
            Err(BuildError::Api(error)) => return Err(error),
            Err(BuildError::Rejected(log)) => log,
        };
        if members[0].bound.code.features.iter().any(|feature| feature == "CLC++")
            && !self.builds_cxx(&planned.recipe.options)
        {
            let reason = "the device does not support C++ for OpenCL";
            for member in members {
                self.report(member.case, Outcome::new(Status::Skip, reason));
            }
        } else if members.len() > 1
            && !members.iter().all(|member| matches!(member.entry, Entry::AsWritten))
        {
            self.link.send(&Reply::Split(cases_of(members)));
        } else {
            for member in members {
                self.report(member.case, self.rejected(member, &planned.recipe, &log));
            }
        }
        Ok(None)
    }

    /// The outcome of a case whose own code the compiler refused.
    fn rejected(&self, member: &Placed, recipe: &Recipe, log: &str) -> Outcome {
        let with_options = match recipe.options.trim() {
            "" => String::new(),
            options => format!(" with the options `{options}`"),
        };
        let Form::Kernel(Kernel { build_error: Some((pattern, span)), .. }) = &member.bound.form
        else {
            let message = format!("the code does not build{with_options}");
            return Outcome::new(Status::BuildError, message).with_log(log);
        };
        if plan::log_matches(pattern, log, &recipe.text, &member.bound.code) {
            return Outcome { checked: 1, ..Outcome::default() };
        }
        let mut message = format!("the build failed{with_options}, but its log does not match");
        if pattern.is_match(log) {
            message += " outside the source and the file names that it quotes";
        }
        Outcome::failure(Symptom::WrongResponse, message)
            .at(Location::new(&self.specs[&member.case.spec].source, span))
            .with_log(log)
    }

    /// Whether two cases are widths of one expression that have the same inputs and reference.
    fn share_inputs(&self, a: &Placed, b: &Placed) -> bool {
        let (Form::Expression(one), Form::Expression(other)) = (&a.bound.form, &b.bound.form)
        else {
            return false;
        };
        let family = |case: Case| {
            (case.spec, case.test, self.specs[&case.spec].tests[case.test].family(case.point))
        };
        family(a.case) == family(b.case) && one.oracle == other.oracle
    }

    fn run(
        &self,
        request: &Request,
        compiled: &Compiled,
        members: &[Placed],
        build_seconds: f64,
        stations: &mut Vec<Station<'d>>,
    ) -> device::Result<()> {
        for group in members.chunk_by(|a, b| self.share_inputs(a, b)) {
            let first = group[0];
            let context = self.context(request, first.case);
            self.link.send(&Reply::Busy(Phase::Run, cases_of(group)));
            let result = match &first.bound.form {
                Form::Kernel(test) if let Some((_, span)) = &test.build_error => {
                    Err(Outcome::failure(Symptom::WrongResponse, "the build should have failed")
                        .at(Location::new(&context.spec.source, span))
                        .into())
                }
                _ if request.settings.mode == Mode::BuildOnly => {
                    Err(Outcome::new(Status::Skip, crate::run::BUILT_ONLY).into())
                }
                Form::Kernel(test) if test.launches.is_empty() => {
                    if request.settings.mode == Mode::Describe {
                        let program = &compiled.program;
                        let describe =
                            |(name, own): (String, String)| Ok((name, program.describe(&own)?));
                        let kernels = program.kernel_names().into_iter().map(describe);
                        self.link.send(&Reply::Kernels(kernels.collect::<device::Result<_>>()?));
                    }
                    Ok(vec![Outcome { checked: 1, ..Outcome::default() }])
                }
                Form::Kernel(test) => {
                    Prepared::new(context, &*compiled.program, first.entry, first.case, test)
                        .and_then(|prepared| {
                            Ok(vec![self.kernel_test(&prepared, compiled, stations)?])
                        })
                }
                Form::Expression(_) => self.stream(request, context, compiled, group, stations),
            };
            for (member, mut outcome) in group.iter().zip(settled(result, group.len())?) {
                outcome.seconds.build = build_seconds / members.len() as f64;
                self.report(member.case, outcome);
            }
            if self.link.is_retired() {
                self.link.send(&Reply::Retired);
                end_own_process();
            }
        }
        Ok(())
    }

    fn kernel_test(
        &self,
        prepared: &Prepared,
        compiled: &Compiled,
        stations: &mut Vec<Station<'d>>,
    ) -> device::Result<Outcome> {
        let context = prepared.context;
        if context.settings.racers == 1 || prepared.test.printf.is_none() {
            return self.race(prepared, compiled, stations);
        }
        // What several threads print is mixed up, so the printing is judged in a run of its own.
        let settings = &Settings { racers: 1, ..context.settings.clone() };
        let on_one_thread =
            Prepared { context: Context { settings, ..context }, ..prepared.clone() };
        let alone = self.race(&on_one_thread, compiled, stations)?;
        let raced = self.race(prepared, compiled, stations)?;
        // Both runs judge the same elements, which must count once.
        let (mut worse, other) =
            if raced.status > alone.status { (raced, alone) } else { (alone, raced) };
        worse.symptoms.extend(other.symptoms);
        worse.seconds.add(other.seconds, 1.0);
        Ok(worse)
    }

    /// Runs a kernel test on each thread of `--threads` at once.
    fn race(
        &self,
        prepared: &Prepared,
        compiled: &Compiled,
        stations: &mut Vec<Station<'d>>,
    ) -> device::Result<Outcome> {
        let racers = self.stations(stations, prepared.context.settings.racers)?;
        let runs = on_each(racers, |station| {
            station.release()?;
            let run = compiled.with_fresh(|program| {
                // What a driver printed in a new build is not the kernel's.
                prepared.context.link.take_printed();
                Ok(vec![Prepared { program, ..prepared.clone() }.run(&mut *station.queue)?])
            });
            settled(run, 1)
        });
        let runs: Vec<Vec<Outcome>> = runs.into_iter().collect::<device::Result<_>>()?;
        Ok(Outcome::of_repeats(runs.concat(), "threads"))
    }

    fn stations<'s>(
        &self,
        stations: &'s mut Vec<Station<'d>>,
        count: usize,
    ) -> device::Result<&'s mut [Station<'d>]> {
        while stations.len() < count {
            stations.push(Station::new(self.device.queue()?));
        }
        Ok(&mut stations[..count])
    }

    fn stream(
        &self,
        request: &Request,
        context: Context,
        compiled: &Compiled,
        group: &[Placed],
        stations: &mut Vec<Station<'d>>,
    ) -> Result<Vec<Outcome>, Stop> {
        let members =
            group.iter().filter_map(|&Placed { case, bound, entry }| match (&bound.form, entry) {
                (Form::Expression(test), Entry::Generated { kernel, selector }) => {
                    Some(Member { case, test, kernel, selector: *selector, work: bound.work })
                }
                _ => None,
            });
        let members: Vec<Member> = members.collect();
        let stream = Stream::new(context, &*compiled.program, &members, request.job.part)?;
        let (racing, shared) = (request.settings.racers > 1, AtomicU64::new(0));
        let threads = if racing {
            request.settings.racers
        } else {
            request.threads[0].min(stream.chunks() as usize).max(1)
        };
        let runs = on_each(self.stations(stations, threads)?, |station| {
            let own = AtomicU64::new(0);
            let next_chunk = if racing { &own } else { &shared };
            let run = compiled.with_fresh(|program| {
                if std::ptr::addr_eq(program, &*compiled.program) {
                    return stream.run(station, next_chunk);
                }
                Stream::new(context, program, &members, request.job.part)?.run(station, next_chunk)
            });
            settled(run, members.len())
        });
        let mut runs: Vec<_> =
            runs.into_iter().map(|run| run.map(Vec::into_iter)).collect::<device::Result<_>>()?;
        let joined = |_| {
            let own: Vec<Outcome> = runs.iter_mut().filter_map(Iterator::next).collect();
            if racing { Outcome::of_repeats(own, "threads") } else { Outcome::merged(own) }
        };
        Ok((0..members.len()).map(joined).collect())
    }
}
