//! Computes an array that reads its own earlier elements.
//!
//! The parts of its formula that do not read the array are computed for a block of elements at a
//! time, with SIMD. Only the rest, the *serial* nodes, are computed for one element after another.

use super::ellipsoid::{Ellipsoids, Feedback};
use super::lane::store_exactly;
use super::{STEP_LIMIT, element_size, is_precise};
use crate::formula::array::{ArrayKind, DefinedArray, read_ball, read_integer, write_ball};
use crate::formula::eval::{Evaluator, Inputs, LaneValue, RowFault, Tape};
use crate::formula::graph::{Graph, Id, Node};
use crate::value::{Ball, Block, LANES};
use std::collections::BTreeSet;

struct SerialStep<'a> {
    node: &'a Node,
    /// Positions among the values. An operand that the node does not have repeats the last one.
    operands: [usize; 3],
}

/// The values of an element are those of `given`, and then one for each step.
struct SerialProgram<'a> {
    given: Vec<Id>,
    steps: Vec<SerialStep<'a>>,
    /// The position of each root among the values.
    results: Vec<usize>,
    /// Those of the index and the coefficient of each feedback term.
    feedback: Vec<[usize; 2]>,
}

/// The operands that a serial step needs. A loop that reads the array is left to the exact path.
fn serial_operands(node: &Node) -> Vec<Id> {
    if let Node::Reduce { .. } | Node::Fold(_) = node { Vec::new() } else { node.operands() }
}

impl<'a> SerialProgram<'a> {
    fn new(graph: &'a Graph, slot: usize) -> SerialProgram<'a> {
        let roots = &graph.arrays[slot].roots;
        let terms = graph.arrays[slot].feedback.iter().map(|term| [term.index, term.coefficient]);
        let wanted: Vec<Id> = roots.iter().copied().chain(terms.clone().flatten()).collect();
        let mut reading = BTreeSet::new();
        for id in graph.ids_needed_by(roots) {
            let node = &graph[id];
            if node.slot() == Some(slot) || node.operands().iter().any(|id| reading.contains(id)) {
                reading.insert(id);
            }
        }
        let descend =
            |id: Id| if reading.contains(&id) { serial_operands(&graph[id]) } else { Vec::new() };
        let (serial, given): (Vec<Id>, Vec<Id>) =
            graph.reachable(&wanted, descend).into_iter().partition(|id| reading.contains(id));
        let position = |id: &Id| match given.binary_search(id) {
            Ok(position) => position,
            Err(_) => given.len() + serial.binary_search(id).expect("it is given or serial"),
        };
        let step = |&id: &Id| {
            let operands = serial_operands(&graph[id]);
            let operand = |n: usize| operands.get(n).or(operands.last()).map_or(0, position);
            SerialStep { node: &graph[id], operands: [0, 1, 2].map(operand) }
        };
        let steps = serial.iter().map(step).collect();
        let feedback = terms.map(|ids| ids.each_ref().map(position)).collect();
        SerialProgram { results: roots.iter().map(position).collect(), feedback, steps, given }
    }
}

/// The memory slots, of which the array's own has only the elements that are done.
#[derive(Clone, Copy)]
struct PartialMemory<'a> {
    others: &'a [&'a [u8]],
    own_slot: usize,
    done: &'a [u8],
}

impl<'a> PartialMemory<'a> {
    /// `None` if the slot ends before `byte`.
    fn reaching(self, slot: usize, byte: usize) -> Option<&'a [u8]> {
        let bytes = if slot == self.own_slot { self.done } else { self.others[slot] };
        (byte < bytes.len()).then_some(bytes)
    }
}

impl SerialStep<'_> {
    /// `None` is a doubt, as is every fault: the exact path finds out if it matters, and words it.
    #[inline]
    fn value(&self, values: &[LaneValue], memory: PartialMemory) -> Option<LaneValue> {
        let operands = self.operands.map(|position| &values[position]);
        if let Node::Apply(function, _) = self.node {
            return Some(LaneValue::apply(function, operands));
        }
        // Every other node starts with a condition or an index.
        let LaneValue::Int(first) = *operands[0] else { return None };
        Some(match *self.node {
            Node::Select(_) => *operands[if first != 0 { 1 } else { 2 }],
            Node::Within { length, .. } if first >= 0 && first < i128::from(length) => *operands[0],
            Node::Load { slot, scalar, stride, offset, .. } => {
                let byte = offset + stride * first.as_usize();
                LaneValue::of_bits(scalar, scalar.read(memory.reaching(slot, byte)?, byte))
            }
            Node::Entry { slot, real: true, .. } => {
                let bytes = memory.reaching(slot, first.as_usize() * ArrayKind::Real.size())?;
                LaneValue::Real(read_ball(bytes, first.as_usize()))
            }
            Node::Entry { slot, real: false, .. } => {
                let bytes = memory.reaching(slot, first.as_usize() * ArrayKind::Integer.size())?;
                LaneValue::Int(read_integer(bytes, first.as_usize()))
            }
            Node::Pick { ref table, .. } => table[first.as_usize()].into(),
            _ => return None,
        })
    }
}

/// Tightens the error bounds of a linear recurrence: the radii of its entries or, in an array of
/// derived errors, the entries themselves.
struct Tightener<'a> {
    array: &'a DefinedArray,
    ellipsoids: Ellipsoids,
    /// Those of the current entry.
    terms: Vec<Feedback>,
}

impl Tightener<'_> {
    fn error_of(&self, entry: Ball) -> f64 {
        if self.array.bounds.is_some() { entry.ends().1 } else { entry.radius }
    }

    /// Notes a term of the current entry. The error of one that is left out is not taken to cancel.
    fn add_term(&mut self, [index, coefficient]: [LaneValue; 2], done: &[u8]) {
        if let (LaneValue::Int(index), LaneValue::Real(coefficient)) = (index, coefficient)
            && coefficient.mid != 0.0
            && (index.as_usize() + 1) * ArrayKind::Real.size() <= done.len()
        {
            self.terms.push(Feedback {
                position: index.as_usize(),
                coefficient: coefficient.mid,
                spread: coefficient.spread(),
                error: self.error_of(read_ball(done, index.as_usize())),
            });
        }
    }

    fn tighten(&mut self, row: usize, entry: &mut [u8]) {
        let ball = read_ball(entry, 0);
        let error = self.ellipsoids.tighten(row, self.error_of(ball), &self.terms);
        self.terms.clear();
        let is_error = self.array.bounds.is_some();
        write_ball(
            if is_error { Ball::exact(error) } else { Ball { radius: error, ..ball } },
            entry,
        );
    }
}

/// Fills `bytes` with the array in `slot`, which is empty in `memory`.
pub(super) fn compute(
    graph: &Graph,
    slot: usize,
    memory: &[&[u8]],
    bytes: &mut [u8],
) -> Result<(), RowFault> {
    let array = &graph.arrays[slot];
    let size = element_size(array);
    let program = SerialProgram::new(graph, slot);
    let tape = Tape::new(graph, &program.given, is_precise(array.kind));
    let Evaluator { mut fast, mut exact, .. } = Evaluator::new(graph, &tape, STEP_LIMIT);
    let mut values = vec![LaneValue::Doubt; program.given.len() + program.steps.len()];
    let mut tightener = Tightener { array, ellipsoids: Ellipsoids::default(), terms: Vec::new() };
    for first in (0..array.elements).step_by(LANES) {
        let count = LANES.min(array.elements - first);
        fast.run(Inputs { columns: &[], memory }, first, count);
        let given: Vec<(&Block, bool)> =
            program.given.iter().map(|&id| (fast.result(id), graph.is_real(id))).collect();
        for row in first..first + count {
            let (done, rest) = bytes.split_at_mut(row * size);
            for (value, &(block, real)) in values.iter_mut().zip(&given) {
                *value = LaneValue::of(block, row - first, real);
            }
            let partial = PartialMemory { others: memory, own_slot: slot, done };
            for (position, step) in (given.len()..).zip(&program.steps) {
                values[position] = step.value(&values, partial).unwrap_or(LaneValue::Doubt);
            }
            let entries = rest.chunks_exact_mut(array.kind.size());
            for ((&root, &result), entry) in array.roots.iter().zip(&program.results).zip(entries) {
                if !values[result].store(array.kind, entry) {
                    let mut memory = memory.to_vec();
                    memory[slot] = done;
                    exact.seek(row, &[]);
                    let inputs = Inputs { columns: &[], memory: &memory };
                    store_exactly(&mut exact, root, inputs, array.kind, entry)
                        .map_err(|message| RowFault { row, message })?;
                } else {
                    for term in &program.feedback {
                        tightener.add_term(term.map(|position| values[position]), done);
                    }
                }
                if !program.feedback.is_empty() {
                    tightener.tighten(row, entry);
                }
            }
        }
    }
    Ok(())
}
