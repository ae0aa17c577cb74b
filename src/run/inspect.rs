//! Judges the buffers of a kernel test after its launches, on all of the worker's threads.

use super::buffers::{column, unwritten_leaves};
use super::context::{Context, Stop};
use super::outcome::{Outcome, Status};
use super::record::{Judged, NEVER_WRITTEN, Rows, new_tally, unwritten_lanes};
use crate::formula::{Id, Inputs, Problem, Span};
use crate::spec::model::{self, Acceptance, Argument, Kernel, Predicate};
use crate::value::{LANES, Strided};
use crate::verify::{Cell, Fault, Judge, Location, Plot, Sample, Session, Tally};
use rayon::prelude::*;

/// The most rows for one task.
const BATCH: usize = 64 * LANES;

pub(super) struct Inspection<'a> {
    pub context: Context<'a>,
    pub test: &'a Kernel,
    /// The memory slots of the test's formulas.
    pub memory: &'a [&'a [u8]],
    /// The buffers after a second launch with the other poison, if there was one.
    pub repeated: Option<&'a Vec<&'a [u8]>>,
}

/// One leaf of a buffer.
struct View<'a> {
    test: &'a Kernel,
    argument: &'a Argument,
    leaf: usize,
}

impl View<'_> {
    /// Where the row is in a buffer of several dimensions, and which scalar of the element it is.
    fn position(&self, row: usize) -> Vec<Cell> {
        let (shape, leaf) = (&self.argument.shape, &self.argument.leaves[self.leaf]);
        let coordinate = |axis: usize| {
            format!("[{}]", row / shape[axis + 1..].iter().product::<usize>() % shape[axis])
        };
        let at = (shape.len() > 1)
            .then(|| Cell::text("at", (0..shape.len()).map(coordinate).collect::<String>()));
        let shared =
            self.argument.leaves.iter().filter(|other| other.fields == leaf.fields).count() > 1;
        let lane = if leaf.fields.is_empty() {
            Cell::text("lane", self.leaf)
        } else {
            Cell::text("part", &leaf.path)
        };
        at.into_iter().chain(shared.then_some(lane)).collect()
    }

    fn add_mismatch(
        &self,
        tally: &mut Tally,
        row: usize,
        expected: impl FnOnce() -> String,
        got: impl FnOnce() -> String,
    ) {
        let (index, position) = (row as u64, self.leaf);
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
        let mut reads = session.referee.exact.reads.clone();
        reads.sort_unstable();
        let read = |(slot, scalar, bits): (usize, _, _)| {
            // One code says nothing of a sample; its explanation names the texels.
            let argument = self.test.arguments.get(slot).filter(|read| read.image().is_none())?;
            Some(Cell::new(&argument.name, scalar, bits))
        };
        self.position(row).into_iter().chain(reads.into_iter().filter_map(read)).collect()
    }

    fn needs_decision(&self) -> bool {
        true
    }

    fn on_axis(&self, row: usize) -> (u64, u64) {
        (row as u64, self.argument.elements() as u64 - 1)
    }
}

fn acceptance(outcome: &model::Outcome) -> Option<&Acceptance> {
    match outcome {
        model::Outcome::Equal(acceptance) | model::Outcome::Permutation(acceptance) => {
            Some(acceptance)
        }
        _ => None,
    }
}

type Faulty<'a> = (Fault, &'a Span);

impl<'a> Inspection<'a> {
    pub fn inputs(&self) -> Inputs<'a> {
        Inputs { columns: &[], memory: self.memory }
    }

    pub fn after(&self, slot: usize, leaf: usize) -> Strided<'a> {
        column(&self.test.arguments[slot], leaf, self.memory[self.test.arguments.len() + slot])
    }

    fn stop(&self, (fault, span): Faulty) -> Stop {
        self.context
            .error(&Problem::new(
                span,
                format!("at i = {} the formula {}", fault.row, fault.message),
            ))
            .into()
    }

    pub fn outcome(&self) -> Result<Outcome, Stop> {
        let mut outcome = Outcome::default();
        for (slot, argument) in
            self.test.arguments.iter().enumerate().filter(|(_, argument)| argument.is_buffer())
        {
            let mut tallies = self.elementwise(slot)?;
            tallies.extend(self.permutation(slot)?);
            for predicate in &argument.predicates {
                tallies.push(self.predicate(argument, predicate)?);
            }
            if self.test.expects_mismatch && !tallies.is_empty() {
                outcome.merge(
                    self.inverted(argument, Outcome::from_tallies(std::mem::take(&mut tallies))),
                );
            }
            tallies.extend(self.unchanged(slot));
            tallies.retain(|tally| tally.checked > 0 || tally.mismatches > 0);
            outcome.merge(Outcome::from_tallies(tallies));
        }
        Ok(outcome)
    }

    /// The outcome for a buffer that is meant to be wrong. A kernel that did not write it shows nothing.
    fn inverted(&self, argument: &Argument, found: Outcome) -> Outcome {
        let is_unwritten =
            |tally: &Tally| tally.samples.iter().any(|sample| sample.got == NEVER_WRITTEN);
        if found.outputs.iter().any(is_unwritten) {
            return found;
        }
        let verdict = match found.mismatches {
            0 => Outcome::new(
                Status::Fail,
                format!("`{}` should have a mismatch, but has none", argument.name),
            )
            .at(Location::new(&self.context.spec.source, &argument.span)),
            _ => Outcome::default(),
        };
        Outcome { checked: found.checked, ..verdict }
    }

    fn located(&self, mut tally: Tally, span: &Span) -> Tally {
        tally.location =
            (tally.mismatches > 0).then(|| Location::new(&self.context.spec.source, span));
        tally
    }

    /// Folds `visit` over the blocks of `rows` rows, in parallel and with the same result in any order.
    fn each_block<'s, T: Send>(
        &self,
        judge: &Judge,
        rows: usize,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, &mut Session, usize, usize) -> Result<(), Faulty<'s>> + Sync,
    ) -> Result<Vec<T>, Stop> {
        // Few rows may each be a long reduction, so they are spread thin.
        let batch =
            rows.div_ceil(8 * rayon::current_num_threads()).next_multiple_of(LANES).min(BATCH);
        let tasks = (0..rows.div_ceil(batch)).into_par_iter().fold(
            || Ok((start(), judge.session())),
            |state, task| {
                let (mut total, mut session) = state?;
                for first in (task * batch..rows.min((task + 1) * batch)).step_by(LANES) {
                    session.evaluate(self.inputs(), first, LANES.min(rows - first));
                    visit(&mut total, &mut session, first, LANES.min(rows - first))?;
                    if first % (8 * LANES) == 0 {
                        self.context.link.progress(0);
                    }
                }
                Ok((total, session))
            },
        );
        let totals: Vec<Result<T, Faulty>> =
            tasks.map(|state| state.map(|(total, _)| total)).collect();
        totals.into_iter().collect::<Result<_, _>>().map_err(|fault| self.stop(fault))
    }

    fn judge<'j>(
        &'j self,
        acceptances: impl Iterator<Item = &'j Acceptance> + Clone,
        others: &[Id],
    ) -> Judge<'j> {
        Judge::new(&self.test.graph, self.test.arithmetic, None, acceptances, others)
    }

    /// A tally for each field: values against their expectations, and outputs that were never written.
    fn elementwise(&self, slot: usize) -> Result<Vec<Tally>, Stop> {
        let (argument, inputs) = (&self.test.arguments[slot], self.inputs());
        let poisoned = unwritten_leaves(argument).next().is_some() && self.repeated.is_some();
        let (mut blank, mut spans, mut leaves) = (Vec::<Tally>::new(), Vec::new(), Vec::new());
        for (leaf, outcome) in argument.outcomes.iter().enumerate() {
            let name = [std::slice::from_ref(&argument.name), &argument.leaves[leaf].fields]
                .concat()
                .join(".");
            let (tally, span, defined) = match outcome {
                model::Outcome::Equal(wanted) => {
                    let plot = self.context.settings.plots.then(|| {
                        Plot::new("i", [0, argument.elements() - 1].map(|end| end.to_string()))
                    });
                    (Tally { plot, ..new_tally(&name, wanted) }, &wanted.span, wanted.defined)
                }
                model::Outcome::Permutation(wanted) if poisoned => {
                    (Tally { name, ..Tally::default() }, &wanted.span, wanted.defined)
                }
                model::Outcome::Written { defined } if poisoned => {
                    (Tally { name, ..Tally::default() }, &argument.span, *defined)
                }
                _ => continue,
            };
            let position =
                blank.iter().position(|known| known.name == tally.name).unwrap_or_else(|| {
                    blank.push(tally);
                    spans.push(span);
                    blank.len() - 1
                });
            leaves.push((leaf, position, defined));
        }
        if leaves.is_empty() {
            return Ok(Vec::new());
        }
        let conditions: Vec<Id> = leaves.iter().filter_map(|(_, _, defined)| *defined).collect();
        let judge = self.judge(
            argument
                .outcomes
                .iter()
                .filter(|o| matches!(o, model::Outcome::Equal(_)))
                .filter_map(acceptance),
            &conditions,
        );
        let visit = |tallies: &mut Vec<Tally>,
                     session: &mut Session,
                     first_row: usize,
                     count: usize| {
            for &(leaf, position, defined) in &leaves {
                let (view, tally, got) = (
                    View { test: self.test, argument, leaf },
                    &mut tallies[position],
                    self.after(slot, leaf).skip(first_row),
                );
                let second = self
                    .repeated
                    .filter(|_| poisoned)
                    .map(|all| column(argument, leaf, all[slot]).skip(first_row));
                let (unwritten, at) =
                    (unwritten_lanes(got, second, count), |fault| (fault, spans[position]));
                if let model::Outcome::Equal(acceptance) = &argument.outcomes[leaf] {
                    session.prepare(acceptance, inputs).map_err(at)?;
                    let verdict = session
                        .judge(acceptance, inputs, got, &unwritten, tally.worst_error())
                        .map_err(at)?;
                    let judged =
                        Judged { acceptance, inputs, first_row, count, got, unwritten: &unwritten };
                    judged.record(&verdict, &view, session, tally).map_err(at)?;
                    continue;
                }
                let defined = session.truths(defined, inputs).map_err(at)?;
                for lane in unwritten.into_iter().filter(|&lane| defined[lane] != 0) {
                    view.add_mismatch(
                        tally,
                        first_row + lane,
                        || "a value".into(),
                        || NEVER_WRITTEN.into(),
                    );
                }
            }
            Ok(())
        };
        let mut totals = blank.clone();
        for tallies in self.each_block(&judge, argument.elements(), || blank.clone(), visit)? {
            totals.iter_mut().zip(tallies).for_each(|(total, tally)| total.merge(tally));
        }
        Ok(totals.into_iter().zip(spans).map(|(tally, span)| self.located(tally, span)).collect())
    }

    /// The correctly rounded expectation of one leaf, where it is defined.
    pub fn expected(&self, slot: usize, leaf: usize) -> Result<Option<Vec<Option<u64>>>, Stop> {
        let argument = &self.test.arguments[slot];
        let Some(wanted) = argument.outcomes.get(leaf).and_then(acceptance) else {
            return Ok(None);
        };
        let visit = |bits: &mut Vec<Option<u64>>, session: &mut Session, _, _| {
            let found = session
                .prepare(wanted, self.inputs())
                .and_then(|()| session.expected_bits(wanted, self.inputs()));
            bits.extend(found.map_err(|fault| (fault, &wanted.span))?);
            Ok(())
        };
        Ok(Some(
            self.each_block(
                &self.judge([wanted].into_iter(), &[]),
                argument.elements(),
                Vec::new,
                visit,
            )?
            .concat(),
        ))
    }

    /// Sorts the elements that were expected and those that came, and pairs them off.
    fn permutation(&self, slot: usize) -> Result<Option<Tally>, Stop> {
        let argument = &self.test.arguments[slot];
        let is_free =
            |leaf: &usize| matches!(argument.outcomes[*leaf], model::Outcome::Permutation(_));
        let leaves: Vec<usize> = (0..argument.outcomes.len()).filter(is_free).collect();
        let Some(first) = leaves.first().and_then(|&leaf| acceptance(&argument.outcomes[leaf]))
        else {
            return Ok(None);
        };
        let expected: Vec<_> = leaves
            .iter()
            .filter_map(|&leaf| self.expected(slot, leaf).transpose())
            .collect::<Result<_, _>>()?;
        let rank = |position: usize, bits: u64| {
            let scalar = argument.leaves[leaves[position]].scalar;
            let is_nan = scalar.format().is_some_and(|format| format.decode(bits).is_nan());
            if is_nan { scalar.mask() } else { scalar.rank(bits) }
        };
        let key = |came: bool, row: usize| {
            let (expected, leaves) = (&expected, &leaves);
            (0..leaves.len()).map(move |n| {
                rank(
                    n,
                    if came {
                        self.after(slot, leaves[n]).get(row)
                    } else {
                        expected[n][row].unwrap_or(0)
                    },
                )
            })
        };
        let [wanted, came] = [false, true].map(|came| {
            let defined = (0..argument.elements()).filter(|&row| expected[0][row].is_some());
            let mut rows: Vec<(u64, usize)> =
                defined.map(|row| (key(came, row).next().unwrap_or(0), row)).collect();
            rows.par_sort_unstable_by(|a, b| {
                a.0.cmp(&b.0)
                    .then_with(|| key(came, a.1).skip(1).cmp(key(came, b.1).skip(1)))
                    .then(a.1.cmp(&b.1))
            });
            rows.into_iter().map(|(_, row)| row).collect::<Vec<usize>>()
        });
        let (mut missing, mut surplus, mut next) =
            (Vec::new(), Vec::new(), wanted.iter().copied().peekable());
        for &row in &came {
            missing.extend(std::iter::from_fn(|| {
                next.next_if(|&other| key(false, other).lt(key(true, row)))
            }));
            if next.next_if(|&other| key(false, other).eq(key(true, row))).is_none() {
                surplus.push(row);
            }
        }
        let shown = |came: bool, row: usize| {
            let scalars = leaves.iter().map(|&leaf| argument.leaves[leaf].scalar);
            key(came, row)
                .zip(scalars)
                .map(|(rank, scalar)| scalar.decimal(scalar.unrank(rank)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut tally = Tally {
            name: format!("{} in any order", argument.name),
            checked: (came.len() * leaves.len()) as u64,
            ..Tally::default()
        };
        let view = View { test: self.test, argument, leaf: leaves[0] };
        for (row, absent) in surplus.into_iter().zip(missing.into_iter().chain(next)) {
            view.add_mismatch(
                &mut tally,
                row,
                || format!("{} somewhere", shown(false, absent)),
                || shown(true, row),
            );
        }
        Ok(Some(self.located(tally, &first.span)))
    }

    fn predicate(&self, argument: &Argument, predicate: &Predicate) -> Result<Tally, Stop> {
        let per_element = self.test.graph.varies_by_row(predicate.holds);
        let (rows, defined) =
            if per_element { (argument.elements(), predicate.defined) } else { (1, None) };
        // A condition whose `where` is false need have no value.
        let mut graph = self.test.graph.clone();
        let always = graph.int(1);
        let holds = defined
            .map_or(predicate.holds, |defined| graph.select(defined, predicate.holds, always));
        let roots: Vec<Id> = defined.into_iter().chain([holds]).collect();
        let judge = Judge::new(&graph, self.test.arithmetic, None, [].into_iter(), &roots);
        let position = argument
            .predicates
            .iter()
            .position(|other| std::ptr::eq(other, predicate))
            .unwrap_or(0);
        let blank = || Tally {
            name: format!("{} check {}", argument.name, position + 1),
            ..Tally::default()
        };
        let visit = |tally: &mut Tally, session: &mut Session, first_row: usize, count: usize| {
            let [defined, holds] = [defined, Some(holds)].map(|id| {
                session.truths(id, self.inputs()).map_err(|fault| (fault, &predicate.span))
            });
            let holds = holds?;
            tally.checked += defined?.iter().sum::<u64>();
            for row in (first_row..first_row + count).filter(|row| holds[row - first_row] == 0) {
                let sample = Sample {
                    index: row as u64,
                    expected: "true".into(),
                    got: "false".into(),
                    ..Sample::default()
                };
                tally.add_mismatch(
                    Some(sample).filter(|_| per_element && tally.wants_sample(row as u64, 0)),
                    Vec::new,
                );
            }
            Ok(())
        };
        let mut total = blank();
        self.each_block(&judge, rows, blank, visit)?
            .into_iter()
            .for_each(|tally| total.merge(tally));
        Ok(self.located(total, &predicate.span))
    }

    /// Counts only what changed, since an input is no result.
    fn unchanged(&self, slot: usize) -> Option<Tally> {
        let argument = &self.test.arguments[slot];
        let leaves = (0..argument.outcomes.len())
            .filter(|&leaf| matches!(argument.outcomes[leaf], model::Outcome::Unchanged));
        let mut leaves = leaves.peekable();
        let (before, after) = (self.memory[slot], self.memory[self.test.arguments.len() + slot]);
        if leaves.peek().is_none()
            || before.par_chunks(1 << 20).zip(after.par_chunks(1 << 20)).all(|(a, b)| a == b)
        {
            return None;
        }
        let mut tally = Tally {
            name: format!("{}, an input that must not change", argument.name),
            ..Tally::default()
        };
        for leaf in leaves {
            let (view, before, after) = (
                View { test: self.test, argument, leaf },
                column(argument, leaf, before),
                self.after(slot, leaf),
            );
            for row in (0..argument.elements()).filter(|&row| before.get(row) != after.get(row)) {
                view.add_mismatch(
                    &mut tally,
                    row,
                    || before.scalar.decimal(before.get(row)),
                    || after.scalar.decimal(after.get(row)),
                );
            }
        }
        Some(self.located(tally, &argument.span))
    }
}
