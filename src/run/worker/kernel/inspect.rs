//! Judges the buffers of a kernel test after its launches, on all of the worker's threads.

use super::guarded::column;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Id, Inputs};
use crate::run::outcome::{Outcome, Symptom};
use crate::run::protocol::Reply;
use crate::run::worker::context::{Context, Stop};
use crate::spec::Case;
use crate::spec::model::{self, Acceptance, Argument, Kernel};
use crate::value::{LANES, Strided};
use crate::verify::record::{Judged, NEVER_WRITTEN, Rows, new_tally};
use crate::verify::{
    Backdrop, Cell, Decoy, Fault, Judge, Location, Plot, Sample, Session, Subject, Tally,
    unwritten_lanes,
};
use rayon::prelude::*;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// The most rows for one task.
const BATCH: usize = 64 * LANES;
/// About so many elements of a buffer have their limit noted.
const SAMPLES: u64 = 4096;
/// How often the parent is told how far a slow reference has come.
const NEWS: Duration = Duration::from_secs(1);

pub(crate) struct Inspection<'a> {
    pub context: Context<'a>,
    pub case: Case,
    pub test: &'a Kernel,
    /// The memory slots of the test's formulas.
    pub memory: &'a [&'a [u8]],
    /// The buffers after the second run, if these are the first's and some element still looks like its poison.
    pub second: Option<&'a [&'a [u8]]>,
}

/// One leaf of a buffer.
pub(crate) struct View<'a> {
    pub test: &'a Kernel,
    pub argument: &'a Argument,
    pub leaf: usize,
}

/// One leaf that is judged element by element.
struct JudgedLeaf<'a> {
    leaf: usize,
    /// Which of the buffer's tallies counts it.
    tally: usize,
    span: &'a Span,
    defined: Option<Id>,
    /// `None` if it only has to be written.
    acceptance: Option<&'a Acceptance>,
    decoys: Vec<Decoy>,
}

pub(crate) type Faulty<'a> = (Fault, &'a Span);

/// The scalars that the last evaluation read outside its reductions, by the names that formulas have for them.
pub(crate) fn cells_read(test: &Kernel, session: &Session) -> Vec<Cell> {
    let mut reads = session.referee.exact.row.reads.clone();
    reads.sort_unstable();
    let count = test.arguments.len();
    let cell = |(slot, scalar, bits): (usize, _, _)| {
        // One code says nothing of a sample; its explanation names the texels.
        let argument = &test.arguments[slot % count];
        let prefix = ["", "got."].get(slot / count).filter(|_| argument.image().is_none())?;
        Some(Cell::new(&format!("{prefix}{}", argument.name), scalar, bits))
    };
    reads.into_iter().filter_map(cell).collect()
}

impl View<'_> {
    /// Where the row is in a buffer of several dimensions.
    pub fn coordinates(&self, row: usize) -> Option<Cell> {
        let shape = &self.argument.shape;
        let coordinate = |axis: usize| {
            format!("[{}]", row / shape[axis + 1..].iter().product::<usize>() % shape[axis])
        };
        (shape.len() > 1)
            .then(|| Cell::text("at", (0..shape.len()).map(coordinate).collect::<String>()))
    }

    /// The same, and which scalar of the element it is.
    fn position(&self, row: usize) -> Vec<Cell> {
        let leaf = &self.argument.leaves[self.leaf];
        let shared =
            self.argument.leaves.iter().filter(|other| other.fields == leaf.fields).count() > 1;
        let lane = if leaf.fields.is_empty() {
            Cell::text("lane", self.leaf)
        } else {
            Cell::text("part", &leaf.path)
        };
        self.coordinates(row).into_iter().chain(shared.then_some(lane)).collect()
    }

    pub fn add_mismatch(
        &self,
        tally: &mut Tally,
        row: usize,
        expected: impl FnOnce() -> String,
        got: impl FnOnce() -> String,
    ) {
        let (index, position) = self.place(row);
        let sample = || Sample {
            index,
            position,
            inputs: self.position(row),
            expected: expected(),
            got: got(),
            ..Sample::default()
        };
        tally.add_mismatch(tally.wants_sample(index, position).then(sample), Vec::new);
    }
}

impl Rows for View<'_> {
    fn place(&self, row: usize) -> (u64, usize) {
        (row as u64, self.leaf)
    }

    fn inputs(&self, row: usize, session: &Session) -> Vec<Cell> {
        [self.position(row), cells_read(self.test, session)].concat()
    }

    fn needs_decision(&self) -> bool {
        true
    }

    fn on_axis(&self, row: usize) -> (u64, u64) {
        (row as u64, self.argument.elements() as u64 - 1)
    }

    fn sampling(&self, row: usize) -> (u64, u64) {
        // An odd step does not keep to one column of a buffer whose width is a power of two.
        (row as u64, (self.argument.elements() as u64 / SAMPLES) | 1)
    }
}

impl<'a> Inspection<'a> {
    pub fn inputs(&self) -> Inputs<'a> {
        Inputs { columns: &[], memory: self.memory }
    }

    pub fn after(&self, slot: usize, leaf: usize) -> Strided<'a> {
        column(&self.test.arguments[slot], leaf, self.memory[self.test.arguments.len() + slot])
    }

    pub fn location(&self, span: &Span) -> Option<Location> {
        Some(Location::new(&self.context.spec.source, span))
    }

    pub fn outcome(&self) -> Result<Outcome, Stop> {
        let mut outcome = Outcome::default();
        for (slot, argument) in self.test.arguments.iter().enumerate() {
            if !argument.is_buffer() {
                continue;
            }
            let mut tallies = self.elementwise(slot)?;
            tallies.extend(self.in_any_order(slot)?);
            for position in 0..argument.predicates.len() {
                tallies.push(self.check(argument, position)?);
            }
            let of_slot = |tallies: Vec<Tally>| {
                Outcome::from_tallies(
                    tallies.into_iter().map(|tally| Tally { slot, ..tally }).collect(),
                )
            };
            let found = of_slot(tallies);
            outcome.merge(if self.test.expects_mismatch {
                self.inverted(argument, found)
            } else {
                found
            });
            outcome.merge(of_slot(self.unchanged(slot).into_iter().collect()));
        }
        Ok(outcome)
    }

    /// The outcome for a buffer that is meant to be wrong. A kernel that did not write it shows nothing.
    fn inverted(&self, argument: &Argument, found: Outcome) -> Outcome {
        if found.outputs.is_empty() || found.symptoms.contains(&Symptom::NeverWritten) {
            return found;
        }
        let mut verdict = Outcome::default();
        if found.mismatches == 0 {
            let message = format!("`{}` should have a mismatch, but has none", argument.name);
            verdict = Outcome {
                location: self.location(&argument.span),
                ..Outcome::failure(Symptom::WrongValue, message)
            };
        }
        Outcome { checked: found.checked, ..verdict }
    }

    /// Folds `visit` over the blocks of `rows` rows, in parallel and with the same result in any order.
    pub fn each_block<'s, T: Send>(
        &self,
        judge: &Judge,
        rows: usize,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut Session, usize, usize) -> Result<(), Faulty<'s>> + Sync,
    ) -> Result<Vec<T>, Stop> {
        // Each of a few rows may be a long reduction, so even a small buffer is cut into many tasks.
        let batch =
            rows.div_ceil(8 * rayon::current_num_threads()).next_multiple_of(LANES).min(BATCH);
        let done = AtomicUsize::new(0);
        let last_news = Mutex::new(Instant::now());
        let tasks = (0..rows.div_ceil(batch)).into_par_iter().fold(
            || Ok((start(), judge.session())),
            |state, task| {
                let (mut total, mut session) = state?;
                for first in (task * batch..rows.min((task + 1) * batch)).step_by(LANES) {
                    let count = LANES.min(rows - first);
                    session.evaluate(self.inputs(), first, count);
                    visit(&mut total, &mut session, first, count)?;
                    let done = count + done.fetch_add(count, Ordering::Relaxed);
                    if let Ok(mut last) = last_news.try_lock()
                        && last.elapsed() > NEWS
                    {
                        *last = Instant::now();
                        self.context.link.send(&Reply::Judging { case: self.case, done, of: rows });
                    }
                }
                Ok((total, session))
            },
        );
        let totals: Vec<Result<T, Faulty>> =
            tasks.map(|state| state.map(|(total, _)| total)).collect();
        totals.into_iter().collect::<Result<_, _>>().map_err(|(fault, span)| {
            let problem =
                Problem::new(span, format!("at i = {} the formula {}", fault.row, fault.message));
            self.context.error(&problem).into()
        })
    }

    fn judge<'j>(
        &'j self,
        acceptances: impl Iterator<Item = &'j Acceptance> + Clone,
        others: &[Id],
    ) -> Judge<'j> {
        Judge::new(&self.test.graph, self.test.arithmetic, None, acceptances, others)
    }

    /// What a broken kernel may leave in an output with this acceptance.
    fn decoys(&self, argument: &Argument, acceptance: &Acceptance) -> Vec<Decoy> {
        let mut decoys = vec![Decoy::Zeros];
        if !argument.starts_unwritten() {
            decoys.push(Decoy::Untouched);
        }
        let read = self.test.graph.slots_read(&[acceptance.alternatives[0].value]);
        let is_default =
            |&slot: &usize| self.test.arguments.get(slot).is_some_and(Argument::has_default_input);
        if acceptance.scalar.is_float()
            && acceptance.defined.is_none()
            && read.iter().any(is_default)
        {
            decoys.push(Decoy::Nans);
        }
        // Extremes that a spec lists are meant, and those that come of random inputs are not.
        let buffers = read.iter().filter_map(|&slot| self.test.arguments.get(slot));
        let mut buffers = buffers.filter(|argument| argument.is_buffer()).peekable();
        if acceptance.derived && buffers.peek().is_some() && buffers.all(Argument::has_range) {
            decoys.push(Decoy::Extremes);
        }
        decoys
    }

    /// The leaves to judge one by one, and an empty tally for each of their fields.
    fn leaves_of(&self, argument: &'a Argument) -> (Vec<JudgedLeaf<'a>>, Vec<Tally>) {
        let may_be_unwritten = argument.starts_unwritten() && self.second.is_some();
        let mut leaves = Vec::new();
        let mut tallies: Vec<Tally> = Vec::new();
        for (leaf, outcome) in argument.outcomes.iter().enumerate() {
            let (acceptance, span, defined) = match outcome {
                model::Outcome::Equal(wanted) => (Some(wanted), &wanted.span, wanted.defined),
                model::Outcome::Permutation(wanted) if may_be_unwritten => {
                    (None, &wanted.span, wanted.defined)
                }
                model::Outcome::Written { defined } if may_be_unwritten => {
                    (None, &argument.span, *defined)
                }
                _ => continue,
            };
            let name = [std::slice::from_ref(&argument.name), &argument.leaves[leaf].fields]
                .concat()
                .join(".");
            let tally = tallies.iter().position(|known| known.name == name).unwrap_or_else(|| {
                let blank = acceptance
                    .map_or(Tally { name: name.clone(), ..Tally::default() }, |wanted| {
                        new_tally(&name, wanted)
                    });
                let ends = [0, argument.elements() - 1].map(|end| end.to_string());
                let plot = (self.context.settings.plots && acceptance.is_some())
                    .then(|| Plot::new("i", ends));
                tallies.push(Tally { plot, location: self.location(span), ..blank });
                tallies.len() - 1
            });
            let decoys = acceptance.map(|wanted| self.decoys(argument, wanted)).unwrap_or_default();
            leaves.push(JudgedLeaf { leaf, tally, span, defined, acceptance, decoys });
        }
        (leaves, tallies)
    }

    /// A tally for each field: values against their expectations, and outputs that were never written.
    fn elementwise(&self, slot: usize) -> Result<Vec<Tally>, Stop> {
        let argument = &self.test.arguments[slot];
        let (leaves, blank) = self.leaves_of(argument);
        if leaves.is_empty() {
            return Ok(Vec::new());
        }
        let conditions: Vec<Id> = leaves.iter().filter_map(|leaf| leaf.defined).collect();
        let judge = self.judge(leaves.iter().filter_map(|leaf| leaf.acceptance), &conditions);
        let visit =
            |tallies: &mut Vec<Tally>, session: &mut Session, first_row: usize, count: usize| {
                for leaf in &leaves {
                    self.judge_block(
                        slot,
                        leaf,
                        session,
                        first_row..first_row + count,
                        &mut tallies[leaf.tally],
                    )
                    .map_err(|fault| (fault, leaf.span))?;
                }
                Ok(())
            };
        let mut totals = blank.clone();
        for tallies in self.each_block(&judge, argument.elements(), || blank.clone(), visit)? {
            totals.iter_mut().zip(tallies).for_each(|(total, tally)| total.merge(tally));
        }
        // Being written is no result of its own, so it shows only where it fails.
        let has_values = |position: usize| {
            leaves.iter().any(|leaf| leaf.tally == position && leaf.acceptance.is_some())
        };
        let kept = totals
            .into_iter()
            .enumerate()
            .filter(|(position, tally)| has_values(*position) || tally.mismatches > 0);
        Ok(kept.map(|(_, tally)| tally).collect())
    }

    fn judge_block(
        &self,
        slot: usize,
        judged: &JudgedLeaf,
        session: &mut Session,
        rows: std::ops::Range<usize>,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        let argument = &self.test.arguments[slot];
        let inputs = self.inputs();
        let (first_row, count) = (rows.start, rows.len());
        let view = View { test: self.test, argument, leaf: judged.leaf };
        let of = |bytes| column(argument, judged.leaf, bytes).skip(first_row);
        let got = self.after(slot, judged.leaf).skip(first_row);
        let unwritten = match self.second.filter(|_| argument.starts_unwritten()) {
            Some(second) => {
                let poisons = [0, 1].map(|run| Backdrop::ALL[run].bits(got.scalar, 0));
                unwritten_lanes([got, of(second[slot])], poisons, count)
            }
            None => Vec::new(),
        };
        let Some(acceptance) = judged.acceptance else {
            let defined = session.truths(judged.defined, inputs)?;
            tally.checked += defined.iter().sum::<u64>();
            for lane in unwritten.into_iter().filter(|&lane| defined[lane] != 0) {
                tally.unwritten += 1;
                view.add_mismatch(
                    tally,
                    first_row + lane,
                    || "a value".into(),
                    || NEVER_WRITTEN.into(),
                );
            }
            return Ok(());
        };
        session.prepare(acceptance, inputs)?;
        let verdict = session.judge(acceptance, inputs, got, &unwritten, tally.worst_error())?;
        Judged { acceptance, inputs, first_row, count, got, unwritten: &unwritten }
            .record(&verdict, &view, session, tally)?;
        for &decoy in &judged.decoys {
            let nan = got.scalar.mask().to_ne_bytes();
            let values = match decoy {
                Decoy::Untouched => of(self.memory[slot]),
                Decoy::Zeros | Decoy::Extremes => {
                    Strided { scalar: got.scalar, bytes: &[0; 8], stride: 0 }
                }
                Decoy::Nans => Strided { scalar: got.scalar, bytes: &nan, stride: 0 },
            };
            session.probe(acceptance, inputs, decoy, values, &mut tally.sight)?;
        }
        Ok(())
    }

    /// The correctly rounded expectation of one leaf, where it is defined.
    pub fn expected(&self, slot: usize, leaf: usize) -> Result<Option<Vec<Option<u64>>>, Stop> {
        let argument = &self.test.arguments[slot];
        let Some(wanted) = argument.outcomes.get(leaf).and_then(model::Outcome::acceptance) else {
            return Ok(None);
        };
        let visit = |bits: &mut Vec<Option<u64>>, session: &mut Session, _, _| {
            let found = session
                .prepare(wanted, self.inputs())
                .and_then(|()| session.expected_bits(wanted, self.inputs()));
            bits.extend(found.map_err(|fault| (fault, &wanted.span))?);
            Ok(())
        };
        let judge = self.judge([wanted].into_iter(), &[]);
        Ok(Some(self.each_block(&judge, argument.elements(), Vec::new, visit)?.concat()))
    }

    /// A tally only if something changed, since an input is no result.
    fn unchanged(&self, slot: usize) -> Option<Tally> {
        let argument = &self.test.arguments[slot];
        let before = self.memory[slot];
        let after = self.memory[self.test.arguments.len() + slot];
        let is_input = |leaf: &usize| matches!(argument.outcomes[*leaf], model::Outcome::Unchanged);
        let leaves: Vec<usize> = (0..argument.outcomes.len()).filter(is_input).collect();
        if leaves.is_empty() || std::ptr::eq(before, after) || before == after {
            return None;
        }
        let mut tally = Tally {
            name: format!("{}, an input that must not change", argument.name),
            subject: Subject::Input,
            checked: (leaves.len() * argument.elements()) as u64,
            location: self.location(&argument.span),
            ..Tally::default()
        };
        for leaf in leaves {
            let view = View { test: self.test, argument, leaf };
            let [before, after] = [before, after].map(|bytes| column(argument, leaf, bytes));
            for row in (0..argument.elements()).filter(|&row| before.get(row) != after.get(row)) {
                let shown = |values: Strided| values.scalar.decimal(values.get(row));
                view.add_mismatch(&mut tally, row, || shown(before), || shown(after));
            }
        }
        Some(tally).filter(|tally| tally.mismatches > 0)
    }
}
