//! Computes host arrays.
//!
//! An array that does not read itself is computed on the fast path by all threads. A recurrence is
//! computed in order, by `recurrence`. Either way, what is left in doubt goes to the exact path.

mod ellipsoid;
mod lane;
mod recurrence;
mod sort;

use super::array::{ArrayKind, DefinedArray};
use super::eval::{Evaluator, Inputs, LaneValue, RowFault, Tape};
use super::graph::{Graph, Id};
use crate::diagnostic::Problem;
use crate::value::LANES;
use rayon::prelude::*;

/// The most terms that the reductions of one element may have on the exact path.
const STEP_LIMIT: u64 = 1 << 26;
/// The most elements for one task.
const LARGEST_TASK: usize = 64 * LANES;
/// Each of a few elements may be a long reduction, so even a small array is cut into this many
/// tasks for each thread.
const TASKS_PER_THREAD: usize = 8;

/// The contents of a graph's arrays, in the order of their slots. One that has not been asked for is empty.
pub struct ArrayContents<'a> {
    graph: &'a Graph,
    contents: Vec<Vec<u8>>,
}

impl<'a> ArrayContents<'a> {
    pub fn new(graph: &'a Graph) -> ArrayContents<'a> {
        ArrayContents { graph, contents: vec![Vec::new(); graph.arrays.slots().len()] }
    }

    /// Every memory slot: `others` from the first, empty ones up to the arrays, and then those.
    pub fn after<'m>(&'m self, others: &[&'m [u8]]) -> Vec<&'m [u8]> {
        let mut memory = others.to_vec();
        if !self.contents.is_empty() {
            memory.resize(self.graph.arrays.first_slot, &[]);
            memory.extend(self.contents.iter().map(Vec::as_slice));
        }
        memory
    }

    /// Computes the arrays that `roots` read. `others` has the inputs that those read in turn.
    pub fn compute_for(&mut self, roots: &[Id], others: &[&[u8]]) -> Result<(), Problem> {
        self.graph.slots_loaded(roots).into_iter().try_for_each(|slot| self.compute(slot, others))
    }

    pub fn compute_all(&mut self, others: &[&[u8]]) -> Result<(), Problem> {
        self.graph.arrays.slots().try_for_each(|slot| self.compute(slot, others))
    }

    /// Does nothing if the slot holds no array, or one that is done.
    fn compute(&mut self, slot: usize, others: &[&[u8]]) -> Result<(), Problem> {
        let graph = self.graph;
        let Some(array) = graph.arrays.get(slot) else { return Ok(()) };
        let position = slot - graph.arrays.first_slot;
        if array.roots.is_empty() || !self.contents[position].is_empty() {
            return Ok(());
        }
        for read in graph.slots_loaded(&array.roots) {
            if read != slot {
                self.compute(read, others)?;
            }
        }
        let name = &array.name;
        let size = array.elements.saturating_mul(element_size(array));
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| {
            Problem::new(
                &array.span,
                format!("the host has no memory for the {size} bytes of `{name}`"),
            )
        })?;
        bytes.resize(size, 0);

        let memory = self.after(others);
        let computed = if graph.is_recurrence(slot) {
            recurrence::compute(graph, slot, &memory, &mut bytes)
        } else {
            in_parallel(graph, array, Inputs { columns: &[], memory: &memory }, &mut bytes)
        };
        computed.map_err(|RowFault { row, message }| {
            let part = if array.bounds.is_some() { "derived tolerance" } else { "`value`" };
            Problem::new(&array.span, format!("the {part} of `{name}` {message}, at i = {row}"))
        })?;
        if let Some(length) = array.sorted_rows {
            sort::sort_rows(array.kind, length, &mut bytes);
        }
        self.contents[position] = bytes;
        Ok(())
    }
}

fn element_size(array: &DefinedArray) -> usize {
    array.roots.len() * array.kind.size()
}

/// Nothing says what type will be judged by an array of reals, so it is made fit for doubles.
fn is_precise(kind: ArrayKind) -> bool {
    kind.size() >= size_of::<f64>()
}

fn in_parallel(
    graph: &Graph,
    array: &DefinedArray,
    inputs: Inputs,
    bytes: &mut [u8],
) -> Result<(), RowFault> {
    let tape = Tape::new(graph, &array.roots, is_precise(array.kind));
    let size = element_size(array);
    let tasks = TASKS_PER_THREAD * rayon::current_num_threads();
    let task_rows = array.elements.div_ceil(tasks).next_multiple_of(LANES).min(LARGEST_TASK);
    let fill = |evaluator: &mut Evaluator, first: usize, block: &mut [u8]| {
        evaluator.run(inputs, first, block.len() / size);
        for (lane, element) in block.chunks_exact_mut(size).enumerate() {
            let entries = element.chunks_exact_mut(array.kind.size());
            for (&root, entry) in array.roots.iter().zip(entries) {
                let found = LaneValue::of(evaluator.result(root), lane, array.kind.is_real());
                if !found.store(array.kind, entry) {
                    let row = first + lane;
                    lane::store_exactly(evaluator.exact_at(row), root, inputs, array.kind, entry)
                        .map_err(|message| RowFault { row, message })?;
                }
            }
        }
        Ok(())
    };
    let results = bytes.par_chunks_mut(task_rows * size).enumerate().map_init(
        || Evaluator::new(graph, &tape, STEP_LIMIT),
        |evaluator, (task, bytes)| {
            let mut blocks = bytes.chunks_mut(LANES * size).enumerate();
            blocks.try_for_each(|(n, block)| fill(evaluator, task * task_rows + n * LANES, block))
        },
    );
    results.find_first(Result::is_err).unwrap_or(Ok(()))
}
