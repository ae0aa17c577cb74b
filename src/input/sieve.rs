//! Replaces the rows that `where` rejects, so that every row that runs is one that counts.

use super::generator::{Amount, Generator, PAGE, Page, VECTOR_ROWS};
use super::random::hash;
use crate::formula::{Exact, Id, Inputs, Machine, Node, Tape};
use crate::spec::model::{Column, Oracle};
use crate::value::{LANES, Number, Rounding, Strided};
use std::sync::OnceLock;

const FRESH_ROUNDS: u64 = 10;
const MUTATED_ROUNDS: u64 = 4;
/// How far to look for rows that a strict condition accepts, and how many to keep.
const SEARCH_PAGES: u64 = 400;
const POOL_ROWS: usize = 512;

/// The inputs of an expression test.
pub struct Sieve<'a> {
    oracle: &'a Oracle,
    pub generator: Generator,
    condition: Option<(Id, Tape)>,
    /// Accepted rows, for when fresh draws keep failing.
    pool: OnceLock<Vec<Vec<u64>>>,
}

/// One thread's state for making pages.
pub struct Sifter<'a> {
    sieve: &'a Sieve<'a>,
    test: Option<(Id, Machine<'a>)>,
    exact: Exact<'a>,
    spare: Page,
    pub page: Page,
}

impl<'a> Sieve<'a> {
    pub fn new(oracle: &'a Oracle, amount: Amount, key: u64) -> Sieve<'a> {
        let condition = oracle.condition.as_ref().map(|(id, _)| *id);
        // The constants of a condition are where it changes, and may be all that it accepts.
        let constants = |column: &Column| {
            let nodes = oracle.graph.needed_by(condition.as_slice());
            let numbers = nodes.filter_map(|node| match *node {
                Node::Constant(number) => Some(number),
                Node::Folded { value, .. } => Some(Number::Real(value)),
                _ => None,
            });
            numbers.map(|number| number.to_bits(column.scalar, Rounding::NearestEven)).collect()
        };
        Sieve {
            oracle,
            generator: Generator::new(&oracle.columns, oracle.has_vectors, amount, key, constants),
            condition: condition.map(|id| (id, Tape::new(&oracle.graph, &[id], false))),
            pool: OnceLock::new(),
        }
    }

    pub fn sifter(&'a self) -> Sifter<'a> {
        Sifter {
            sieve: self,
            test: self.condition.as_ref().map(|(id, tape)| (*id, Machine::new(tape))),
            exact: Exact::new(&self.oracle.graph, 1 << 16),
            spare: if self.condition.is_some() { self.generator.new_page() } else { Vec::new() },
            page: self.generator.new_page(),
        }
    }
}

/// Copies consecutive runs of `unit` values to the places in `starts`.
fn scatter<T: Copy>(from: &[T], to: &mut [T], starts: &[usize], unit: usize) {
    match unit {
        1 => starts.iter().zip(from).for_each(|(&start, &value)| to[start] = value),
        _ => starts
            .iter()
            .zip(from.chunks(unit))
            .for_each(|(&start, run)| to[start..start + unit].copy_from_slice(run)),
    }
}

impl<'a> Sifter<'a> {
    /// Which of the first `count` rows of the spare page are accepted. A fault rejects.
    fn accepted(&mut self, count: usize) -> Vec<bool> {
        let Some((root, machine)) = &mut self.test else { return vec![true; count] };
        let columns: Vec<Strided> = (self.sieve.oracle.columns.iter().zip(&self.spare))
            .map(|(column, bits)| Strided {
                scalar: column.scalar,
                bytes: bytemuck::cast_slice(bits),
                stride: 8,
            })
            .collect();
        let inputs = Inputs { columns: &columns, memory: &[] };
        let mut accepted = Vec::with_capacity(count);
        for first in (0..count).step_by(LANES) {
            let lanes = LANES.min(count - first);
            machine.run(inputs, first, lanes);
            let block = machine.result(*root);
            accepted.extend(block.int[..lanes].iter().map(|&holds| holds != 0));
            for lane in (0..lanes).filter(|&lane| block.any_doubt && block.doubt[lane]) {
                self.exact.seek(first + lane, &[]);
                accepted[first + lane] =
                    self.exact.value(*root, inputs).is_ok_and(|holds| holds.is_true());
            }
        }
        accepted
    }

    fn pool(&mut self) -> &'a [Vec<u64>] {
        let sieve = self.sieve;
        sieve.pool.get_or_init(|| {
            let mut pool = indexmap::IndexSet::new();
            for round in 0..SEARCH_PAGES {
                match round % 2 {
                    0 => sieve.generator.fill(round / 2 * PAGE as u64, PAGE, &mut self.spare),
                    _ => sieve.generator.draw(
                        hash(!sieve.generator.key, round),
                        false,
                        0..PAGE,
                        &mut self.spare,
                    ),
                }
                let accepted = self.accepted(PAGE);
                let rows = (0..PAGE).filter(|&row| accepted[row]).take(POOL_ROWS / 8);
                pool.extend(
                    rows.map(|row| {
                        self.spare.iter().map(|column| column[row]).collect::<Vec<u64>>()
                    }),
                );
                if pool.len() >= POOL_ROWS {
                    break;
                }
            }
            pool.into_iter().collect()
        })
    }

    /// Fills `page` with the rows from `first`. False if the condition accepts nothing.
    pub fn fill(&mut self, first: u64) -> bool {
        let generator = &self.sieve.generator;
        if self.test.is_none() {
            generator.fill(first, PAGE, &mut self.page);
            return true;
        }
        generator.fill(first, PAGE, &mut self.spare);
        let mut valid = self.accepted(PAGE);
        std::mem::swap(&mut self.page, &mut self.spare);
        let has_scalars = generator.sources.iter().any(|source| source.per_vector);
        let (key, unit) = (hash(!generator.key, first), if has_scalars { VECTOR_ROWS } else { 1 });
        let filled = self.replace_units(key, unit, &mut valid);
        if filled && has_scalars {
            self.replace_lanes(!key, &mut valid);
        }
        filled
    }

    /// Draws whole runs of `unit` rows again until each has an accepted row.
    fn replace_units(&mut self, key: u64, unit: usize, valid: &mut [bool]) -> bool {
        let mut pending: Vec<usize> = (0..PAGE).step_by(unit).collect();
        for round in 0..=FRESH_ROUNDS + MUTATED_ROUNDS {
            // Without a branch, which the processor could not predict.
            let mut kept = 0;
            for position in 0..pending.len() {
                let start = pending[position];
                pending[kept] = start;
                kept += usize::from(if unit == 1 {
                    !valid[start]
                } else {
                    !valid[start..start + unit].contains(&true)
                });
            }
            pending.truncate(kept);
            if pending.is_empty() {
                break;
            }
            let (key, count) = (hash(key, round), pending.len() * unit);
            if round < FRESH_ROUNDS {
                self.sieve.generator.draw(key, false, 0..count, &mut self.spare);
            } else if !self.draw_from_pool(key, count, unit, round < FRESH_ROUNDS + MUTATED_ROUNDS)
            {
                return false;
            }
            let accepted = self.accepted(count);
            scatter(&accepted, valid, &pending, unit);
            self.page
                .iter_mut()
                .zip(&self.spare)
                .for_each(|(page, spare)| scatter(spare, page, &pending, unit));
        }
        true
    }

    fn draw_from_pool(&mut self, key: u64, count: usize, unit: usize, mutate: bool) -> bool {
        let pool = self.pool();
        if pool.is_empty() {
            return false;
        }
        for (column, (source, out)) in
            self.sieve.generator.sources.iter().zip(&mut self.spare).enumerate()
        {
            let mutate = mutate && source.listed.is_empty() && !source.per_vector;
            for (row, bits) in out[..count].iter_mut().enumerate() {
                let random = hash(hash(key, column as u64), row as u64);
                let flips =
                    (random >> 8) & ((1 << ((random & 0xff) as u32 % source.scalar.bits())) - 1);
                *bits = pool[hash(!key, (row / unit) as u64) as usize % pool.len()][column]
                    ^ if mutate { flips } else { 0 };
            }
            if mutate {
                source.confine(key, &mut out[..count]);
            }
        }
        true
    }

    /// Draws the vector arguments of single rows again, keeping their scalars.
    fn replace_lanes(&mut self, key: u64, valid: &mut [bool]) {
        let generator = &self.sieve.generator;
        let mut pending: Vec<usize> = (0..PAGE).filter(|&row| !valid[row]).collect();
        for round in 0..FRESH_ROUNDS {
            generator.draw(hash(key, round), false, 0..pending.len(), &mut self.spare);
            for ((source, page), spare) in
                generator.sources.iter().zip(&mut self.page).zip(&mut self.spare)
            {
                for (&row, drawn) in pending.iter().zip(spare) {
                    if source.per_vector { *drawn = page[row] } else { page[row] = *drawn }
                }
            }
            pending
                .iter()
                .zip(self.accepted(pending.len()))
                .for_each(|(&row, accepted)| valid[row] = accepted);
            pending.retain(|&row| !valid[row]);
        }
        for row in pending {
            let start = row - row % VECTOR_ROWS;
            let mut after = (1..VECTOR_ROWS).map(|step| start + (row + step) % VECTOR_ROWS);
            if let Some(good) = after.find(|&other| valid[other]) {
                self.page.iter_mut().for_each(|column| column[row] = column[good]);
            }
        }
    }
}
