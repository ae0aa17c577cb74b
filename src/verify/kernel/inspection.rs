//! The buffers of a kernel test after one run, and the parallel loop over their elements.

use crate::diagnostic::{Problem, Span};
use crate::formula::{Inputs, RowFault};
use crate::spec::Source;
use crate::spec::model::{IdleContents, Kernel, idle_contents};
use crate::value::{LANES, Strided};
use crate::verify::guard::{Poisons, ResultColumn, SecondLaunch, leaf_column};
use crate::verify::judge::{BlockJudge, Judge};
use crate::verify::tally::Location;
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// The most rows for one task.
const LARGEST_TASK: usize = 64 * LANES;
/// Each of a few rows may be a long reduction, so even a small buffer is cut into this many tasks
/// for each thread.
const TASKS_PER_THREAD: usize = 8;
/// How often a slow reference says how far it has come.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// How many of an output's elements have been judged.
pub struct JudgingProgress {
    pub done: usize,
    pub of: usize,
}

pub struct Inspection<'a> {
    pub test: &'a Kernel,
    /// The spec, for the lines that tallies point at.
    pub source: &'a Source,
    /// The memory slots of the test's formulas, as `Kernel::slots` numbers them.
    pub memory: &'a [&'a [u8]],
    /// Each argument after the second run, if these are the first's results and some look like poison.
    pub second_run: Option<&'a [&'a [u8]]>,
    pub with_plots: bool,
    pub on_progress: &'a (dyn Fn(JudgingProgress) + Sync),
}

/// Blames the formula at `span` for having no value in some row.
pub(super) fn problem_at(span: &Span, fault: RowFault) -> Problem {
    Problem::new(span, format!("at i = {} the formula {}", fault.row, fault.message))
}

impl<'a> Inspection<'a> {
    pub fn inputs(&self) -> Inputs<'a> {
        Inputs { columns: &[], memory: self.memory }
    }

    pub fn bytes_before(&self, slot: usize) -> &'a [u8] {
        self.memory[self.test.slots().before(slot)]
    }

    pub fn bytes_after(&self, slot: usize) -> &'a [u8] {
        self.memory[self.test.slots().after(slot)]
    }

    /// One leaf of the argument in `slot`, before the run.
    pub fn before(&self, slot: usize, leaf: usize) -> Strided<'a> {
        leaf_column(&self.test.arguments[slot], leaf, self.bytes_before(slot))
    }

    /// The same after the run.
    pub fn after(&self, slot: usize, leaf: usize) -> Strided<'a> {
        leaf_column(&self.test.arguments[slot], leaf, self.bytes_after(slot))
    }

    /// What the steps would leave in one leaf if no kernel wrote anything, unless that is poison.
    pub(super) fn untouched(&self, slot: usize, leaf: usize) -> Option<Strided<'a>> {
        match idle_contents(&self.test.steps, slot) {
            IdleContents::Initial(origin) if self.test.arguments[origin].starts_unwritten() => None,
            IdleContents::Initial(origin) => Some(self.before(origin, leaf)),
            IdleContents::Filled(element) => Some(Strided {
                stride: 0,
                ..leaf_column(&self.test.arguments[slot], leaf, element)
            }),
        }
    }

    /// The argument after the second run, if that can show elements of it that were never written.
    pub(super) fn second_launch(&self, slot: usize) -> SecondLaunch<&'a [u8]> {
        match self.second_run {
            Some(second) if self.test.arguments[slot].starts_unwritten() => {
                SecondLaunch::Done(second[slot])
            }
            _ => SecondLaunch::NotNeeded,
        }
    }

    pub(super) fn results(&self, slot: usize, leaf: usize) -> ResultColumn<'a> {
        let argument = &self.test.arguments[slot];
        let values = self.after(slot, leaf);
        let second = self.second_launch(slot).map(|bytes| leaf_column(argument, leaf, bytes));
        ResultColumn { values, second, poisons: Poisons::of_kernel(values.scalar) }
    }

    pub(super) fn location(&self, span: &Span) -> Option<Location> {
        Some(Location::new(self.source, span))
    }

    /// Evaluates `rows` rows in parallel, and calls `visit` on each block. Each run of consecutive
    /// blocks has a total of its own, which `start` makes. The totals come in the order of their rows,
    /// and a problem is that of the first row which has one.
    pub(super) fn fold_blocks<T: Send>(
        &self,
        judge: &Judge,
        rows: usize,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut BlockJudge) -> Result<(), Problem> + Sync,
    ) -> Result<Vec<T>, Problem> {
        let tasks = TASKS_PER_THREAD * rayon::current_num_threads();
        let task_rows = rows.div_ceil(tasks).next_multiple_of(LANES).min(LARGEST_TASK);
        let done = AtomicUsize::new(0);
        let last_report = Mutex::new(Instant::now());
        let note_progress = |count: usize| {
            let done = count + done.fetch_add(count, Ordering::Relaxed);
            if let Ok(mut last) = last_report.try_lock()
                && last.elapsed() > PROGRESS_INTERVAL
            {
                *last = Instant::now();
                (self.on_progress)(JudgingProgress { done, of: rows });
            }
        };
        let states = (0..rows.div_ceil(task_rows)).into_par_iter().try_fold(
            || (start(), judge.for_thread()),
            |(mut total, mut judge), task| {
                let end = rows.min((task + 1) * task_rows);
                for first in (task * task_rows..end).step_by(LANES) {
                    let block = first..end.min(first + LANES);
                    judge.evaluate(self.inputs(), block.clone());
                    visit(&mut total, &mut judge)?;
                    note_progress(block.len());
                }
                Ok((total, judge))
            },
        );
        let totals: Vec<Result<T, Problem>> =
            states.map(|state| state.map(|(total, _)| total)).collect();
        totals.into_iter().collect()
    }

    /// The correctly rounded value of each element of one leaf, where it is defined. `None` if the
    /// leaf has no expected values.
    pub fn expected(&self, slot: usize, leaf: usize) -> Result<Option<Vec<Option<u64>>>, Problem> {
        let argument = &self.test.arguments[slot];
        let Some(acceptance) = argument.outcomes.get(leaf).and_then(|leaf| leaf.acceptance())
        else {
            return Ok(None);
        };
        let judge = Judge::new(&self.test.graph, self.test.arithmetic, &[acceptance], &[]);
        let parts = self.fold_blocks(&judge, argument.elements(), Vec::new, |values, judge| {
            let bits = judge.expected_bits(acceptance, self.inputs());
            values.extend(bits.map_err(|fault| problem_at(&acceptance.span, fault))?);
            Ok(())
        })?;
        Ok(Some(parts.concat()))
    }
}
