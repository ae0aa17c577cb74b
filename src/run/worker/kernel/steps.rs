//! Goes through the steps of a kernel test once, over buffers that are on the device.
//!
//! A fill or a copy writes only the part of a buffer that kernels are given. So the guard zones
//! keep every stray write until the run is judged.

use super::poison_reads::{PoisonReads, ScalarPlace};
use super::prepared::PreparedKernel;
use crate::device::{self, Buffer, BufferPlace, KernelArgument, Program, Queue};
use crate::diagnostic::Problem;
use crate::formula::{ArrayContents, Exact, Inputs};
use crate::run::outcome::Outcome;
use crate::run::replay::{LoopCounts, Witness};
use crate::spec::model::{ExitCondition, Passes, TestStep};
use crate::verify::{GuardedArgument, Location, STEP_LIMIT, Symptom};
use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Launches are queued in batches, which grow while they take less than this. So the parent hears
/// of progress after each slow launch, and short ones do not wait for each other.
const SHORT_BATCH: Duration = Duration::from_millis(20);
const LARGEST_BATCH: usize = 64;

/// Why a run ended before its last step.
#[derive(Clone)]
pub(super) struct EarlyStop {
    pub outcome: Outcome,
    /// For a group that failed, a buffer that its `until` read.
    pub witness: Option<Witness>,
    /// Whether `until` read what nothing wrote, which may be why another run stopped too.
    pub read_poison: bool,
}

pub(super) struct StepRunner<'r> {
    pub prepared: &'r PreparedKernel<'r>,
    pub program: &'r dyn Program,
    pub queue: &'r mut dyn Queue,
    pub arguments: &'r [GuardedArgument<'r>],
    pub arrays: &'r ArrayContents<'r>,
    /// The device's copy of each argument that is a buffer.
    pub buffers: &'r [Option<Buffer>],
    /// What each launch passes.
    pub passed: Vec<Vec<KernelArgument<'r>>>,
    /// Spent in kernels so far, by the device's clock.
    pub seconds: f64,
    pub loops: LoopCounts,
    pub poison_reads: &'r mut PoisonReads,
}

type Flow = ControlFlow<Box<EarlyStop>>;

impl StepRunner<'_> {
    pub fn run(&mut self, steps: &[TestStep]) -> device::Result<Flow> {
        for step in steps {
            match step {
                TestStep::Launch(position) => self.launch(*position)?,
                TestStep::Fill { buffer, element } => {
                    let bytes = element.repeat(self.arguments[*buffer].argument.elements());
                    self.queue.write_at(self.start_of(*buffer), &bytes)?;
                }
                TestStep::Copy { from, to } => {
                    let length = self.arguments[*from].window().len();
                    self.queue.copy(self.start_of(*from), self.start_of(*to), length)?;
                }
                TestStep::Group { steps, passes } => {
                    let flow = match *passes {
                        Passes::Exactly(count) => self.repeat(steps, count)?,
                        Passes::Until { condition, limit } => self.until(
                            steps,
                            &self.prepared.test.exit_conditions[condition],
                            limit,
                        )?,
                    };
                    if flow.is_break() {
                        return Ok(flow);
                    }
                }
            }
        }
        Ok(Flow::Continue(()))
    }

    /// Where the kernel's part of a buffer starts.
    fn start_of(&self, slot: usize) -> BufferPlace {
        let buffer = self.buffers[slot].expect("steps name only buffers");
        BufferPlace { buffer, offset: self.arguments[slot].window().start }
    }

    fn launch(&mut self, position: usize) -> device::Result<()> {
        let PreparedKernel { test, symbols, context, .. } = self.prepared;
        let launch = &test.launches[position];
        let arguments = &self.passed[position];
        let mut left = launch.repeat;
        let mut batch = 1;
        while left > 0 {
            let started = Instant::now();
            for _ in 0..batch.min(left) {
                self.queue.launch(self.program, &symbols[position], arguments, launch.into())?;
            }
            left = left.saturating_sub(batch);
            self.seconds += self.queue.finish()?;
            context.link.progress(0);
            batch = if started.elapsed() < SHORT_BATCH {
                (2 * batch).min(LARGEST_BATCH)
            } else {
                batch.div_ceil(2)
            };
        }
        Ok(())
    }

    fn repeat(&mut self, steps: &[TestStep], count: usize) -> device::Result<Flow> {
        for _ in 0..count {
            let flow = self.run(steps)?;
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(Flow::Continue(()))
    }

    fn until(
        &mut self,
        steps: &[TestStep],
        condition: &ExitCondition,
        limit: usize,
    ) -> device::Result<Flow> {
        let entry = self.loops.passes.len();
        self.loops.passes.push(0);
        for _ in 0..limit {
            self.loops.passes[entry] += 1;
            let flow = self.run(steps)?;
            if flow.is_break() {
                return Ok(flow);
            }
            for &slot in &condition.buffers {
                self.queue.fetch(self.start_of(slot).buffer, usize::MAX)?;
            }
            match self.holds(condition) {
                Ok(true) => return Ok(Flow::Continue(())),
                Ok(false) => {}
                Err(stop) => {
                    self.loops.stopped_in = Some(entry);
                    return Ok(Flow::Break(stop));
                }
            }
        }
        self.loops.stopped_in = Some(entry);
        Ok(Flow::Break(Box::new(self.limit_reached(condition, limit))))
    }

    /// What a buffer holds, just after it has been fetched.
    fn fetched(&self, slot: usize) -> Cow<'_, [u8]> {
        self.arguments[slot].elements_in(self.queue.contents(self.start_of(slot).buffer))
    }

    fn holds(&mut self, condition: &ExitCondition) -> Result<bool, Box<EarlyStop>> {
        let PreparedKernel { test, context, .. } = self.prepared;
        let _host_work = context.link.host_work();
        let slots = test.slots();
        let mut exact = Exact::new(&test.graph, STEP_LIMIT);
        let mut memory: Vec<&[u8]> = self.arguments.iter().map(GuardedArgument::contents).collect();
        memory.resize(slots.first_array(), &[]);
        let fetched: Vec<_> = condition.buffers.iter().map(|&slot| self.fetched(slot)).collect();
        for (&slot, elements) in condition.buffers.iter().zip(&fetched) {
            memory[slots.after(slot)] = elements;
            for leaf in &test.arguments[slot].leaves {
                let poison = self.poison_reads.poison.poison(leaf.scalar);
                exact.row.look_out_for(slots.after(slot), leaf.scalar, poison);
            }
        }
        let inputs = Inputs { columns: &[], memory: &self.arrays.after(&memory) };
        let value = exact.value(condition.holds, inputs);

        let place = |&(slot, offset)| ScalarPlace { slot: slot - slots.after(0), offset };
        if let Some(unwritten) = self.poison_reads.note(exact.row.found.iter().map(place)) {
            return Err(Box::new(self.read_unwritten(condition, unwritten)));
        }
        value.map(|value| value.is_true()).map_err(|why| {
            let problem = Problem::new(&condition.span, format!("the formula of `until` {why}"));
            Box::new(EarlyStop {
                outcome: context.error(&problem),
                witness: None,
                read_poison: false,
            })
        })
    }

    fn read_unwritten(&self, condition: &ExitCondition, place: ScalarPlace) -> EarlyStop {
        let argument = self.arguments[place.slot].argument;
        let message = format!(
            "`until` reads element {} of `{}`, which was never written; have a kernel or a `fill` set it",
            place.offset / argument.element.size(),
            argument.name
        );
        EarlyStop {
            outcome: self.prepared.failure(Symptom::NeverWritten, &condition.span, message),
            witness: Some(self.witness(condition, place.slot)),
            read_poison: true,
        }
    }

    fn limit_reached(&self, condition: &ExitCondition, limit: usize) -> EarlyStop {
        let message = format!(
            "the group reached its limit of {limit} pass{}, and `until` still does not hold",
            if limit == 1 { "" } else { "es" }
        );
        EarlyStop {
            outcome: self.prepared.failure(Symptom::WrongValue, &condition.span, message),
            witness: Some(self.witness(condition, condition.buffers[0])),
            read_poison: false,
        }
    }

    fn witness(&self, condition: &ExitCondition, slot: usize) -> Witness {
        let rule = Location::new(&self.prepared.context.spec.source, &condition.span).text;
        Witness::Contents { slot, bytes: self.fetched(slot).into(), rule }
    }
}
