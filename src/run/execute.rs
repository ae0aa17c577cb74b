//! A worker's handling of one job: bind its cases, build their programs, and run each pipeline.

use super::context::{Context, Link, Stop};
use super::outcome::{Outcome, Status};
use super::prepared::Prepared;
use super::process::end_own_process;
use super::protocol::{Mode, Phase, Reply, Request};
use super::replay::Replay;
use super::stream::{Member, Station, Stream};
use crate::device::{self, BuildError, Device, DeviceInfo, DeviceKind, Program, Recipe};
use crate::plan::{self, Entry, Planned};
use crate::spec::model::{Argument, Bound, Form};
use crate::spec::{Case, Spec, Target};
use crate::verify::Location;
use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

pub(super) struct Executor<'d> {
    pub device: &'d dyn Device,
    pub info: &'d DeviceInfo,
    pub link: &'d Link,
    pub specs: HashMap<usize, Spec>,
    pub stations: Vec<Station<'d>>,
    /// The last program and its round, for further jobs of the same long cases or the same kernel.
    pub kept: Option<(Recipe, u32, Box<dyn Program>)>,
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
            let members: Vec<_> = planned
                .members
                .iter()
                .map(|(position, entry)| (cases[*position], &bounds[*position], entry))
                .collect();
            let started = Instant::now();
            self.link
                .send(&Reply::Busy(Phase::Build, members.iter().map(|member| member.0).collect()));
            let is_same = |(recipe, round, _): &(Recipe, u32, _)| {
                *recipe == planned.recipe && *round == request.job.round
            };
            let program = match self.kept.take().filter(is_same).map(|(_, _, program)| program) {
                Some(program) => Some(program),
                None => self.build(request, planned, &members)?,
            };
            let Some(program) = program else { continue };
            let mut stations = std::mem::take(&mut self.stations);
            let result = self.run(
                request,
                &*program,
                &members,
                started.elapsed().as_secs_f64(),
                &mut stations,
            );
            (self.stations, self.kept) =
                (stations, Some((planned.recipe.clone(), request.job.round, program)));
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
        members: &[(Case, &Bound, &Entry)],
    ) -> device::Result<Option<Box<dyn Program>>> {
        let cases: Vec<Case> = members.iter().map(|member| member.0).collect();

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
            Ok(program) => return Ok(Some(program)),
            Err(BuildError::Api(error)) => return Err(error),
            Err(BuildError::Rejected(log)) => log,
        };
        if members[0].1.code.features.iter().any(|feature| feature == "CLC++")
            && !self.builds_cxx(&planned.recipe.options)
        {
            let reason = "the device does not support C++ for OpenCL";
            cases
                .into_iter()
                .for_each(|case| self.report(case, Outcome::new(Status::Skip, reason)));
            return Ok(None);
        }
        if members.len() > 1 && !members.iter().all(|member| matches!(member.2, Entry::AsWritten)) {
            self.link.send(&Reply::Split(cases));
            return Ok(None);
        }
        for &(case, bound, _) in members {
            let outcome = match &bound.form {
                Form::Kernel(test) if let Some((pattern, span)) = &test.build_error => {
                    match pattern.is_match(&log) {
                        true => Outcome { checked: 1, ..Outcome::default() },
                        false => Outcome::new(
                            Status::Fail,
                            "the build failed, but its log does not match",
                        )
                        .at(Location::new(&self.specs[&case.spec].source, span))
                        .with_log(&log),
                    }
                }
                _ => Outcome::new(Status::BuildError, "the code does not build").with_log(&log),
            };
            self.report(case, outcome);
        }
        Ok(None)
    }

    fn run(
        &self,
        request: &Request,
        program: &dyn Program,
        members: &[(Case, &Bound, &Entry)],
        build_seconds: f64,
        stations: &mut Vec<Station<'d>>,
    ) -> device::Result<()> {
        let shares_inputs =
            |a: &(Case, &Bound, &Entry), b: &(Case, &Bound, &Entry)| match (&a.1.form, &b.1.form) {
                (Form::Expression(one), Form::Expression(other)) => {
                    let family = |case: Case| {
                        (
                            case.spec,
                            case.test,
                            self.specs[&case.spec].tests[case.test].family(case.point),
                        )
                    };
                    family(a.0) == family(b.0) && one.oracle == other.oracle
                }
                _ => false,
            };
        for group in members.chunk_by(shares_inputs) {
            let (first, context) = (group[0], self.context(request, group[0].0));
            self.link.send(&Reply::Busy(Phase::Run, group.iter().map(|member| member.0).collect()));
            let result = match &first.1.form {
                Form::Kernel(test) if let Some((_, span)) = &test.build_error => {
                    Err(Outcome::new(Status::Fail, "the build should have failed")
                        .at(Location::new(&context.spec.source, span))
                        .into())
                }
                _ if request.settings.mode == Mode::BuildOnly => {
                    Err(Outcome::new(Status::Skip, super::BUILT_ONLY).into())
                }
                Form::Kernel(test) if test.launches.is_empty() => {
                    if request.settings.mode == Mode::Describe {
                        let describe =
                            |(name, own): (String, String)| Ok((name, program.describe(&own)?));
                        let kernels = program.kernel_names().into_iter().map(describe);
                        self.link.send(&Reply::Kernels(kernels.collect::<device::Result<_>>()?));
                    }
                    Ok(vec![Outcome { checked: 1, ..Outcome::default() }])
                }
                Form::Kernel(test) => Prepared::new(context, program, first.2, first.0, test)
                    .and_then(|prepared| {
                        let racers = self.stations(stations, request.settings.racers)?;
                        let runs = on_each(racers, |station| {
                            station.release()?;
                            settled(
                                prepared.run(&mut *station.queue).map(|outcome| vec![outcome]),
                                1,
                            )
                        });
                        Ok(vec![Outcome::of_repeats(
                            runs.into_iter().collect::<device::Result<Vec<_>>>()?.concat(),
                            "threads",
                        )])
                    }),
                Form::Expression(_) => self.stream(request, context, program, group, stations),
            };
            for (member, mut outcome) in group.iter().zip(settled(result, group.len())?) {
                outcome.seconds.build = build_seconds / members.len() as f64;
                self.report(member.0, outcome);
            }
            if self.link.is_retired() {
                self.link.send(&Reply::Retired);
                end_own_process();
            }
        }
        Ok(())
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
        program: &dyn Program,
        group: &[(Case, &Bound, &Entry)],
        stations: &mut Vec<Station<'d>>,
    ) -> Result<Vec<Outcome>, Stop> {
        let members = group.iter().filter_map(|&(case, bound, entry)| match (&bound.form, entry) {
            (Form::Expression(test), Entry::Generated { kernel, selector }) => {
                Some(Member { case, test, kernel, selector: *selector, work: bound.work })
            }
            _ => None,
        });
        let members: Vec<Member> = members.collect();
        let stream = Stream::new(context, program, &members, request.job.part)?;
        let (racing, shared) = (request.settings.racers > 1, AtomicU64::new(0));
        let threads = if racing {
            request.settings.racers
        } else {
            request.threads[0].min(stream.chunks() as usize).max(1)
        };
        let runs = on_each(self.stations(stations, threads)?, |station| {
            let own = AtomicU64::new(0);
            settled(stream.run(station, if racing { &own } else { &shared }), members.len())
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
