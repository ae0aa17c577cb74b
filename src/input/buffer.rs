//! Fills the arguments of a kernel test, on all of the worker's threads.

use super::column::ColumnValues;
use super::distinct::{fill_distinct, plant_hard};
use super::file::read_elements;
use super::generator::{Amount, Generator, PAGE, Page};
use crate::diagnostic::Problem;
use crate::formula::{Evaluator, Id, Inputs, RowFault, Tape};
use crate::spec::model::{Argument, Column, Contents, Domain, Fill, Kernel};
use crate::value::{Element, LANES, Leaf, Rounding, Scalar, hash, seed_for};
use rayon::prelude::*;

/// Elements for one task.
const BATCH: usize = 16 * PAGE;
/// The most arguments whose hard values are combined with each other.
const COMBINED: usize = 4;
/// In a buffer with a range, about one value in this many is one of its `hard` values.
const HARD_SPACING: u64 = 64;
/// How often each end of a range is planted in a buffer, if that has [`HARD_SPACING`] elements for
/// each. More would give every row the same maximum, and hide a kernel that looks at only half of a row.
const ENDS: u64 = 2;
/// The most terms that the reductions of one `value` may have on the exact path.
const STEP_LIMIT: u64 = 1 << 26;

/// Writes the input of argument `slot`, which may use the inputs in `memory`. Leaves that have no
/// input keep what `bytes` holds.
pub fn initial_contents(
    test: &Kernel,
    slot: usize,
    key: u64,
    memory: &[&[u8]],
    bytes: &mut [u8],
) -> Result<(), Problem> {
    let argument = &test.arguments[slot];
    match &argument.contents {
        Contents::Nothing => {}
        Contents::File(path) => {
            let stored = read_elements(path, &argument.element, &argument.shape)
                .map_err(|error| Problem::new(&argument.span, error.to_string()))?;
            bytes.copy_from_slice(&stored);
        }
        Contents::Leaves(_) if default_column(argument).is_some() => {
            fill_with_defaults(test, argument, key, bytes)
        }
        Contents::Leaves(fills) => {
            for (leaf, fill) in argument.leaves.iter().zip(fills) {
                let stride = argument.element.size();
                let batches = (bytes.par_chunks_mut(BATCH * stride).enumerate())
                    .map(|(index, bytes)| LeafBatch { first: index * BATCH, bytes, leaf, stride });
                match fill {
                    Fill::Unwritten => {}
                    Fill::Drawn(domain) => {
                        let key =
                            seed_for(key, format!("{}{}", argument.name, leaf.path).as_bytes());
                        if domain.distinct {
                            fill_distinct(argument, leaf, domain, key, bytes);
                            continue;
                        }
                        let values = LeafValues::new(domain, leaf.scalar, argument.elements(), key);
                        batches.for_each(|batch| values.fill(batch));
                        if domain.range.is_some() && argument.is_buffer() {
                            plant_hard(argument, leaf, &domain.hard, key, bytes);
                        }
                    }
                    Fill::Formula(root) => {
                        let tape = Tape::new(&test.graph, &[*root], leaf.scalar.size() == 8);
                        let faults = batches
                            .filter_map(|batch| compute(test, &tape, *root, memory, batch).err());
                        if let Some(fault) = faults.min() {
                            return Err(no_value(argument, fault));
                        }
                    }
                }
            }
        }
    }
    Ok(())
}

fn no_value(argument: &Argument, RowFault { row, message }: RowFault) -> Problem {
    let name = &argument.name;
    Problem::new(&argument.span, format!("the `value` of `{name}` {message}, at i = {row}"))
}

/// One leaf of some elements.
struct LeafBatch<'a> {
    /// The index of the first element.
    first: usize,
    bytes: &'a mut [u8],
    leaf: &'a Leaf,
    stride: usize,
}

impl LeafBatch<'_> {
    fn elements(&self) -> usize {
        self.bytes.len() / self.stride
    }

    fn store(&mut self, start: usize, values: &[u64]) {
        let bytes = &mut self.bytes[start * self.stride + self.leaf.offset..];
        self.leaf.scalar.pack(values, bytes, self.stride);
    }
}

fn compute(
    test: &Kernel,
    tape: &Tape,
    root: Id,
    memory: &[&[u8]],
    mut batch: LeafBatch,
) -> Result<(), RowFault> {
    let mut evaluator = Evaluator::new(&test.graph, tape, STEP_LIMIT);
    let inputs = Inputs { columns: &[], memory };
    for start in (0..batch.elements()).step_by(LANES) {
        let count = LANES.min(batch.elements() - start);
        evaluator.run(inputs, batch.first + start, count);
        let bits = evaluator.stored(root, inputs, batch.leaf.scalar, Rounding::NearestEven)?;
        batch.store(start, &bits[..count]);
    }
    Ok(())
}

/// Where the values of a leaf come from, if no formula gives them.
enum LeafValues<'a> {
    Listed(&'a [u64]),
    Ranged(RangedValues),
    /// As in an expression test.
    Hard(Generator),
}

impl<'a> LeafValues<'a> {
    fn new(domain: &'a Domain, scalar: Scalar, elements: usize, key: u64) -> LeafValues<'a> {
        if !domain.listed.is_empty() {
            return LeafValues::Listed(&domain.listed);
        }
        if let Some(ends) = domain.range {
            return LeafValues::Ranged(RangedValues::new(
                domain,
                ends,
                scalar,
                elements as u64,
                key,
            ));
        }
        let column = Column { scalar, domain: domain.clone(), per_vector: false };
        let columns = vec![ColumnValues::new(&column, &[])];
        LeafValues::Hard(Generator::new(columns, false, Amount::Rows(elements as u64), key))
    }

    fn fill(&self, mut batch: LeafBatch) {
        let mut page: Page = vec![vec![0; PAGE.min(batch.elements())]];
        for start in (0..batch.elements()).step_by(PAGE) {
            let first = batch.first + start;
            let count = PAGE.min(batch.elements() - start);
            match self {
                LeafValues::Listed(listed) => {
                    page[0][..count].copy_from_slice(&listed[first..][..count])
                }
                LeafValues::Ranged(ranged) => ranged.fill(first, &mut page[0][..count]),
                LeafValues::Hard(generator) => generator.fill(first as u64, count, &mut page),
            }
            batch.store(start, &page[0][..count]);
        }
    }
}

/// Drawn evenly, since a sum over values of every size would hide all but the largest.
struct RangedValues {
    values: ColumnValues,
    /// The spec's own hard values.
    hard: Vec<u64>,
    ends: Vec<PlantedEnd>,
    key: u64,
}

/// An element that gets an end of the range.
struct PlantedEnd {
    index: usize,
    bits: u64,
}

impl RangedValues {
    fn new(
        domain: &Domain,
        ends: [u64; 2],
        scalar: Scalar,
        elements: u64,
        key: u64,
    ) -> RangedValues {
        let values = ColumnValues::without_hard_values(scalar, domain);
        let hard = domain.hard.iter().copied().filter(|&bits| values.contains(bits)).collect();
        let plant = |n: u64| PlantedEnd {
            index: (hash(key.rotate_left(32), n) % elements) as usize,
            bits: ends[n as usize % 2],
        };
        let ends = (0..2 * ENDS.min(elements / HARD_SPACING)).map(plant).collect();
        RangedValues { values, hard, ends, key }
    }

    /// Fills `out` with the values of the elements from `first` on.
    fn fill(&self, first: usize, out: &mut [u64]) {
        let key = hash(self.key, first as u64);
        self.values.evenly(key, out);
        if !self.hard.is_empty() {
            for n in 0..out.len() as u64 / HARD_SPACING {
                let position = hash(!key, n) as usize % out.len();
                out[position] = self.hard[(first + n as usize) % self.hard.len()];
            }
        }
        for end in &self.ends {
            if (first..first + out.len()).contains(&end.index) {
                out[end.index - first] = end.bits;
            }
        }
    }
}

/// The column of an argument of vectors or scalars that has the default inputs.
fn default_column(argument: &Argument) -> Option<Column> {
    let Element::Vector(vector) = &argument.element else { return None };
    let Contents::Leaves(fills) = &argument.contents else { return None };
    let Fill::Drawn(domain) = &fills[0] else { return None };
    let is_default = domain.range.is_none() && domain.listed.is_empty();
    is_default.then(|| Column { scalar: vector.scalar, domain: domain.clone(), per_vector: false })
}

/// Buffers with as many lanes as each other meet in every combination of hard values. They are the
/// columns of one generator, in groups of [`COMBINED`].
fn fill_with_defaults(test: &Kernel, argument: &Argument, key: u64, bytes: &mut [u8]) {
    let scalars = |argument: &Argument| (argument.elements() * argument.leaves.len()) as u64;
    let rows = scalars(argument);
    let alike: Vec<(&Argument, Column)> = (test.arguments.iter())
        .filter(|other| scalars(other) == rows)
        .filter_map(|other| Some((other, default_column(other)?)))
        .collect();
    let position = alike.iter().position(|(other, _)| other.name == argument.name);
    let position = position.expect("an argument with default inputs is alike with itself");
    let group = position / COMBINED;
    let members = alike.iter().skip(group * COMBINED).take(COMBINED);
    let columns = members.map(|(_, column)| ColumnValues::new(column, &[])).collect();

    let lanes = argument.leaves.len();
    let scalar = argument.leaves[0].scalar;
    let stride = argument.element.size();
    let key = hash(hash(key, group as u64), rows);
    let generator = Generator::new(columns, lanes > 1, Amount::Rows(rows), key);
    let pages = bytes.par_chunks_mut(PAGE / lanes * stride).enumerate();
    pages.for_each_init(
        || generator.new_page(),
        |page, (index, bytes)| {
            let count = bytes.len() / stride * lanes;
            generator.fill((index * PAGE) as u64, count, page);
            let values = &page[position % COMBINED][..count];
            // Only a 3-vector can have padding.
            if lanes == 3 {
                for (element, values) in bytes.chunks_mut(stride).zip(values.chunks(3)) {
                    scalar.pack(values, element, scalar.size());
                }
            } else {
                scalar.pack(values, bytes, scalar.size());
            }
        },
    );
}
