//! The inputs of an expression test. Rows that its `where` rejects are replaced, so that every row
//! that runs is one that counts.
//!
//! A rejected row is drawn afresh several times. If that fails it is taken from a pool of rows that
//! are known to be accepted, first with its low bits changed, and at last as it is.

use super::column::{ColumnValues, RunStage, VECTOR_ROWS};
use super::generator::{Amount, Generator, PAGE, Page};
use crate::formula::{Evaluator, Id, Inputs, Node, Tape};
use crate::spec::model::{Column, Oracle};
use crate::value::{LANES, Number, Rounding, Strided, hash};
use indexmap::IndexSet;
use std::sync::OnceLock;

const FRESH_ROUNDS: u64 = 10;
const MUTATED_ROUNDS: u64 = 4;
/// How far to look for rows that a strict condition accepts.
const SEARCH_PAGES: u64 = 400;
/// How many of them to keep, and how many from one page.
const POOL_ROWS: usize = 512;
const POOL_ROWS_PER_PAGE: usize = POOL_ROWS / 8;
/// The most terms that the reductions of a condition may have on the exact path.
const STEP_LIMIT: u64 = 1 << 16;

/// What all threads share.
pub struct ExpressionInputs<'a> {
    oracle: &'a Oracle,
    pub generator: Generator,
    /// Evaluates the oracle's precondition, if it has one.
    tape: Option<Tape>,
    /// Accepted rows, for when fresh draws keep failing.
    pool: OnceLock<Vec<Vec<u64>>>,
}

/// One thread's state for making pages.
pub struct PageMaker<'a> {
    generator: &'a Generator,
    filter: Option<RowFilter<'a>>,
    pub page: Page,
}

/// Replaces the rows of a page that the precondition rejects.
struct RowFilter<'a> {
    inputs: &'a ExpressionInputs<'a>,
    condition: Id,
    evaluator: Evaluator<'a>,
    /// The rows that are being tried.
    candidates: Page,
}

/// The constants of a formula are where it changes, and may be all that a condition accepts.
fn constants(oracle: &Oracle, condition: Option<Id>, column: &Column) -> Vec<u64> {
    let numbers = oracle.graph.needed_by(condition.as_slice()).filter_map(|node| match *node {
        Node::Constant(number) => Some(number),
        Node::Folded { value, .. } => Some(Number::Real(value)),
        _ => None,
    });
    numbers.map(|number| number.to_bits(column.scalar, Rounding::NearestEven)).collect()
}

fn condition_of(oracle: &Oracle) -> Option<Id> {
    oracle.precondition.as_ref().map(|condition| condition.value)
}

impl<'a> ExpressionInputs<'a> {
    pub fn new(oracle: &'a Oracle, amount: Amount, key: u64) -> ExpressionInputs<'a> {
        let condition = condition_of(oracle);
        let values = |column| ColumnValues::new(column, &constants(oracle, condition, column));
        let columns = oracle.columns.iter().map(values).collect();
        ExpressionInputs {
            oracle,
            generator: Generator::new(columns, oracle.has_vectors, amount, key),
            tape: condition.map(|id| Tape::new(&oracle.graph, &[id], false)),
            pool: OnceLock::new(),
        }
    }

    /// The state for one more thread.
    pub fn page_maker(&'a self) -> PageMaker<'a> {
        let filter =
            condition_of(self.oracle).zip(self.tape.as_ref()).map(|(condition, tape)| RowFilter {
                inputs: self,
                condition,
                evaluator: Evaluator::new(&self.oracle.graph, tape, STEP_LIMIT),
                candidates: self.generator.new_page(),
            });
        PageMaker { generator: &self.generator, filter, page: self.generator.new_page() }
    }
}

impl PageMaker<'_> {
    /// Fills `page` with the rows from `first`. False if the condition accepts nothing.
    pub fn fill(&mut self, first: u64) -> bool {
        self.generator.fill(first, PAGE, &mut self.page);
        match &mut self.filter {
            Some(filter) => {
                filter.replace_rejected(hash(!self.generator.key, first), &mut self.page)
            }
            None => true,
        }
    }
}

/// Copies consecutive runs of `unit` values to the places in `starts`.
fn scatter<T: Copy>(from: &[T], to: &mut [T], starts: &[usize], unit: usize) {
    if unit == 1 {
        for (&start, &value) in starts.iter().zip(from) {
            to[start] = value;
        }
    } else {
        for (&start, run) in starts.iter().zip(from.chunks(unit)) {
            to[start..start + unit].copy_from_slice(run);
        }
    }
}

/// Keeps the starts of those runs of `unit` rows that have no accepted row. Unlike `retain`, it has
/// no branch, which the processor could not predict.
fn keep_rejected(starts: &mut Vec<usize>, accepted: &[bool], unit: usize) {
    let mut kept = 0;
    for position in 0..starts.len() {
        let start = starts[position];
        let has_accepted =
            if unit == 1 { accepted[start] } else { accepted[start..start + unit].contains(&true) };
        starts[kept] = start;
        kept += usize::from(!has_accepted);
    }
    starts.truncate(kept);
}

impl<'a> RowFilter<'a> {
    /// False if no accepted row could be found.
    fn replace_rejected(&mut self, key: u64, page: &mut Page) -> bool {
        std::mem::swap(page, &mut self.candidates);
        let mut accepted = self.accepted(PAGE);
        std::mem::swap(page, &mut self.candidates);

        // A scalar beside vectors can only change for a whole vector at once.
        let has_scalars = self.inputs.generator.columns.iter().any(|column| column.per_vector);
        let unit = if has_scalars { VECTOR_ROWS } else { 1 };
        if !self.replace_units(key, unit, page, &mut accepted) {
            return false;
        }
        if has_scalars {
            self.replace_lanes(!key, page, &mut accepted);
        }
        true
    }

    /// Which of the first `count` candidates are accepted. A row where the condition has no value is not.
    fn accepted(&mut self, count: usize) -> Vec<bool> {
        let columns: Vec<Strided> = (self.inputs.oracle.columns.iter().zip(&self.candidates))
            .map(|(column, bits)| Strided {
                scalar: column.scalar,
                bytes: bytemuck::cast_slice(bits),
                stride: size_of::<u64>(),
            })
            .collect();
        let inputs = Inputs { columns: &columns, memory: &[] };
        let mut accepted = Vec::with_capacity(count);
        for first in (0..count).step_by(LANES) {
            let lanes = LANES.min(count - first);
            self.evaluator.run(inputs, first, lanes);
            let truths = self.evaluator.truths_or_false(self.condition, inputs);
            accepted.extend(truths[..lanes].iter().map(|&holds| holds != 0));
        }
        accepted
    }

    /// Draws whole runs of `unit` rows again until each has an accepted row.
    fn replace_units(
        &mut self,
        key: u64,
        unit: usize,
        page: &mut Page,
        accepted: &mut [bool],
    ) -> bool {
        let mut pending: Vec<usize> = (0..PAGE).step_by(unit).collect();
        let last_round = FRESH_ROUNDS + MUTATED_ROUNDS;
        for round in 0..=last_round {
            keep_rejected(&mut pending, accepted, unit);
            if pending.is_empty() {
                break;
            }
            let key = hash(key, round);
            let count = pending.len() * unit;
            if round < FRESH_ROUNDS {
                self.inputs.generator.draw(key, RunStage::Early, 0..count, &mut self.candidates);
            } else {
                let pool = self.pool();
                if pool.is_empty() {
                    return false;
                }
                self.draw_from(pool, key, count, unit);
                if round < last_round {
                    self.mutate(key, count);
                }
            }
            scatter(&self.accepted(count), accepted, &pending, unit);
            for (bits, candidates) in page.iter_mut().zip(&self.candidates) {
                scatter(candidates, bits, &pending, unit);
            }
        }
        true
    }

    /// The pool is the same whichever thread finds it.
    fn pool(&mut self) -> &'a [Vec<u64>] {
        self.inputs.pool.get_or_init(|| self.search())
    }

    /// Looks for accepted rows, in the run's own pages and in random ones by turns.
    fn search(&mut self) -> Vec<Vec<u64>> {
        let generator = &self.inputs.generator;
        let mut pool = IndexSet::new();
        for round in 0..SEARCH_PAGES {
            if round % 2 == 0 {
                generator.fill(round / 2 * PAGE as u64, PAGE, &mut self.candidates);
            } else {
                let key = hash(!generator.key, round);
                generator.draw(key, RunStage::Early, 0..PAGE, &mut self.candidates);
            }
            let accepted = self.accepted(PAGE);
            for row in (0..PAGE).filter(|&row| accepted[row]).take(POOL_ROWS_PER_PAGE) {
                pool.insert(self.candidates.iter().map(|bits| bits[row]).collect::<Vec<u64>>());
            }
            if pool.len() >= POOL_ROWS {
                break;
            }
        }
        pool.into_iter().collect()
    }

    /// Makes `count` candidates from the pool, with one row of it for each run of `unit`.
    fn draw_from(&mut self, pool: &[Vec<u64>], key: u64, count: usize, unit: usize) {
        for (index, out) in self.candidates.iter_mut().enumerate() {
            for (row, bits) in out[..count].iter_mut().enumerate() {
                *bits = pool[hash(!key, (row / unit) as u64) as usize % pool.len()][index];
            }
        }
    }

    /// Flips a random number of the candidates' low bits, in the columns that are free to change.
    fn mutate(&mut self, key: u64, count: usize) {
        for (index, column) in self.inputs.generator.columns.iter().enumerate() {
            if column.per_vector || !column.listed.is_empty() {
                continue;
            }
            let out = &mut self.candidates[index][..count];
            for (row, bits) in out.iter_mut().enumerate() {
                let random = hash(hash(key, index as u64), row as u64);
                let low_bits = (random & 0xff) as u32 % column.scalar.bits();
                *bits ^= (random >> 8) & ((1 << low_bits) - 1);
            }
            column.confine(key, out);
        }
    }

    /// Draws the vector arguments of single rows again, keeping their scalars.
    fn replace_lanes(&mut self, key: u64, page: &mut Page, accepted: &mut [bool]) {
        let generator = &self.inputs.generator;
        let mut pending: Vec<usize> = (0..PAGE).filter(|&row| !accepted[row]).collect();
        for round in 0..FRESH_ROUNDS {
            generator.draw(
                hash(key, round),
                RunStage::Early,
                0..pending.len(),
                &mut self.candidates,
            );
            for (index, column) in generator.columns.iter().enumerate() {
                let bits = &mut page[index];
                for (&row, drawn) in pending.iter().zip(&mut self.candidates[index]) {
                    if column.per_vector {
                        *drawn = bits[row];
                    } else {
                        bits[row] = *drawn;
                    }
                }
            }
            scatter(&self.accepted(pending.len()), accepted, &pending, 1);
            pending.retain(|&row| !accepted[row]);
        }
        // What is still rejected becomes a copy of the next accepted row of its vector.
        for row in pending {
            let start = row - row % VECTOR_ROWS;
            let mut after = (1..VECTOR_ROWS).map(|step| start + (row + step) % VECTOR_ROWS);
            if let Some(good) = after.find(|&other| accepted[other]) {
                for bits in page.iter_mut() {
                    bits[row] = bits[good];
                }
            }
        }
    }
}
