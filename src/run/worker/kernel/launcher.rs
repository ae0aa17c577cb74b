//! Runs the launches of a kernel test over its buffers, as often as it is asked to.

use super::poison_reads::PoisonReads;
use super::prepared::PreparedKernel;
use super::steps::{EarlyStop, StepRunner};
use crate::device::{self, Buffer, ErrorKind, KernelArgument, Program, Queue, Readback};
use crate::formula::ArrayContents;
use crate::input::initial_contents;
use crate::run::outcome::{Outcome, Status};
use crate::run::replay::LoopCounts;
use crate::run::worker::context::EarlyEnd;
use crate::spec::model::{Contents, Opaque, Space};
use crate::verify::{FillPattern, Fills, GuardSize, GuardedArgument, StrayWrite};
use std::time::Instant;

pub(super) struct Launcher<'a> {
    prepared: &'a PreparedKernel<'a>,
    queue: &'a mut dyn Queue,
    /// The host's copy of each argument.
    pub arguments: Vec<GuardedArgument<'a>>,
    pub arrays: ArrayContents<'a>,
    /// The device's copy of each argument that is a buffer.
    buffers: Vec<Option<Buffer>>,
    has_run: bool,
    /// What the host's copies were last filled with.
    fills: Fills,
    /// What the groups with `until` did in the latest run on each of the fills.
    loops: Vec<(Fills, LoopCounts)>,
    poison_reads: PoisonReads,
    /// Why the latest run ended before its last step, if it did.
    pub early_stop: Option<Box<EarlyStop>>,
    /// By the device's clock.
    pub seconds_in_kernels: f64,
    /// Spent waiting for the driver, kernels included.
    pub seconds_waited: f64,
}

/// The host's copy of each argument, with its input. It also computes the `arrays`.
pub(super) fn arguments_with_inputs<'a>(
    prepared: &'a PreparedKernel,
    arrays: &mut ArrayContents,
) -> Result<Vec<GuardedArgument<'a>>, EarlyEnd> {
    let PreparedKernel { context, test, case, .. } = prepared;
    let _host_work = context.link.host_work();
    let mut arguments = Vec::new();
    for (slot, argument) in test.arguments.iter().enumerate() {
        let guard = GuardSize::of(argument, context.device).actual;
        let guarded = GuardedArgument::new(argument, slot, guard)
            .map_err(|error| Outcome::new(Status::Error, error.to_string()))?;
        arguments.push(guarded);
    }
    // The input of a buffer may be a formula of the arguments that are passed by value, so those come first.
    let mut slots: Vec<usize> = (0..arguments.len()).collect();
    slots.retain(|&slot| test.arguments[slot].contents != Contents::Nothing);
    slots.sort_by_key(|&slot| test.arguments[slot].is_buffer());
    let key = context.key(*case);
    let error = |problem| context.error(&problem);
    for slot in slots {
        let (earlier, rest) = arguments.split_at_mut(slot);
        let (own, later) = rest.split_first_mut().expect("the slot is that of an argument");
        let mut memory: Vec<&[u8]> = earlier.iter().map(GuardedArgument::contents).collect();
        memory.push(&[]);
        memory.extend(later.iter().map(GuardedArgument::contents));
        arrays.compute_for(&test.arguments[slot].formulas(), &memory).map_err(error)?;
        initial_contents(test, slot, key, &arrays.after(&memory), own.contents_mut())
            .map_err(error)?;
    }
    let inputs: Vec<&[u8]> = arguments.iter().map(GuardedArgument::contents).collect();
    arrays.compute_all(&inputs).map_err(error)?;
    Ok(arguments)
}

impl<'a> Launcher<'a> {
    /// Makes the inputs on the host. Nothing is on the device until `allocate`.
    pub fn new(
        prepared: &'a PreparedKernel<'a>,
        queue: &'a mut dyn Queue,
    ) -> Result<Launcher<'a>, EarlyEnd> {
        let mut arrays = ArrayContents::new(&prepared.test.graph);
        Ok(Launcher {
            prepared,
            queue,
            arguments: arguments_with_inputs(prepared, &mut arrays)?,
            arrays,
            buffers: Vec::new(),
            has_run: false,
            fills: FillPattern::FIRST.into(),
            loops: Vec::new(),
            poison_reads: PoisonReads::new(),
            early_stop: None,
            seconds_in_kernels: 0.0,
            seconds_waited: 0.0,
        })
    }

    pub fn allocate(&mut self) -> Result<(), EarlyEnd> {
        for guarded in &self.arguments {
            let argument = guarded.argument;
            if !argument.is_buffer() {
                self.buffers.push(None);
                continue;
            }
            let allocated = match argument.image() {
                Some(image) => self.queue.allocate_image(image, &argument.shape),
                None => self.queue.allocate_buffer(
                    guarded.buffer.length(),
                    guarded.window(),
                    Readback::Once,
                ),
            };
            match allocated {
                Ok(buffer) => self.buffers.push(Some(buffer)),
                Err(error) if error.kind == ErrorKind::TooLarge => {
                    let reason = format!("`{}` is larger than the device's images", argument.name);
                    return Err(Outcome::new(Status::Skip, reason).into());
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Sets the guards and the poison of the host's copies.
    pub fn fill(&mut self, fills: Fills) {
        for argument in &mut self.arguments {
            argument.fill(fills);
        }
        self.fills = fills;
    }

    /// What the groups with `until` did on the present fills. Nothing, before a run on them.
    pub fn loop_counts(&self) -> LoopCounts {
        let found = self.loops.iter().find(|(fills, _)| *fills == self.fills);
        found.map_or_else(LoopCounts::default, |(_, counts)| counts.clone())
    }

    /// Uploads every buffer, goes through the steps, and gives the seconds spent in kernels.
    pub fn run(&mut self) -> device::Result<f64> {
        let started = Instant::now();
        let program = self.prepared.program;
        // What one run leaves at program scope must not reach the next.
        let renewed = if self.has_run { program.renewed()? } else { None };
        self.has_run = true;
        // What has been printed so far is not this run's.
        self.prepared.context.link.take_printed();
        for (buffer, argument) in self.buffers.iter().zip(&self.arguments) {
            if let Some(buffer) = *buffer {
                argument.buffer.upload(self.queue, buffer)?;
            }
        }
        let seconds = self.run_steps(renewed.as_deref().unwrap_or(program))?;
        self.seconds_in_kernels += seconds;
        self.seconds_waited += started.elapsed().as_secs_f64();
        Ok(seconds)
    }

    fn run_steps(&mut self, program: &dyn Program) -> device::Result<f64> {
        let test = &self.prepared.test;
        let passed = |&slot: &usize| as_passed(&self.arguments[slot], self.buffers[slot]);
        let by_launch =
            test.launches.iter().map(|launch| launch.arguments.iter().map(passed).collect());
        self.poison_reads.begin_run(self.fills.poison);
        let mut runner = StepRunner {
            prepared: self.prepared,
            program,
            queue: self.queue,
            arguments: &self.arguments,
            arrays: &self.arrays,
            buffers: &self.buffers,
            passed: by_launch.collect(),
            seconds: 0.0,
            loops: LoopCounts::default(),
            poison_reads: &mut self.poison_reads,
        };
        self.early_stop = runner.run(&test.steps)?.break_value();
        self.loops.retain(|(fills, _)| *fills != self.fills);
        self.loops.push((self.fills, runner.loops));
        Ok(runner.seconds)
    }

    /// Reads every buffer back, for the methods below. Gives the slot of the first image whose
    /// padding has changed.
    pub fn fetch(&mut self) -> device::Result<Option<usize>> {
        let started = Instant::now();
        let mut changed_padding = None;
        for (slot, buffer) in self.buffers.iter().enumerate() {
            if let Some(image @ Buffer::Image(_)) = *buffer
                && self.queue.padding_changed(image)?
            {
                changed_padding.get_or_insert(slot);
            }
        }
        for (buffer, argument) in self.buffers.iter().zip(&mut self.arguments) {
            if let Some(buffer) = *buffer {
                self.queue.fetch(buffer, usize::MAX)?;
                argument.gather(self.queue.contents(buffer));
            }
        }
        self.seconds_waited += started.elapsed().as_secs_f64();
        Ok(changed_padding)
    }

    /// What each argument holds after the latest run; nothing if it is no buffer.
    pub fn latest_results(&self) -> Vec<&[u8]> {
        let mut results: Vec<&[u8]> = Vec::new();
        for (buffer, argument) in self.buffers.iter().zip(&self.arguments) {
            results.push(match *buffer {
                Some(buffer) => argument.results(self.queue.contents(buffer)),
                None => &[],
            });
        }
        results
    }

    /// Keeps the latest results as those of the first run.
    pub fn keep_first_results(&mut self) {
        for (buffer, argument) in self.buffers.iter().zip(&mut self.arguments) {
            if let Some(buffer) = *buffer {
                argument.keep_first_results(self.queue.contents(buffer));
            }
        }
    }

    /// The first that the latest run made.
    pub fn stray_write(&self) -> Option<StrayWrite> {
        let mut buffers = self.buffers.iter().zip(&self.arguments);
        buffers.find_map(|(&buffer, argument)| argument.stray_write(self.queue.contents(buffer?)))
    }
}

fn as_passed<'a>(guarded: &'a GuardedArgument, buffer: Option<Buffer>) -> KernelArgument<'a> {
    let argument = guarded.argument;
    if let Some(buffer) = buffer {
        KernelArgument::Buffer(buffer)
    } else if let Some(Opaque::Sampler(sampler, _)) = &argument.opaque {
        KernelArgument::Sampler(sampler)
    } else if argument.space == Some(Space::Local) {
        KernelArgument::Local(argument.bytes())
    } else if argument.contents == Contents::Nothing {
        KernelArgument::Null
    } else {
        KernelArgument::Bytes(guarded.contents())
    }
}
