//! Fills the arguments of a kernel test, on all of the worker's threads.

use super::file::read_elements;
use super::generator::{Amount, Generator, PAGE};
use super::random::{Source, hash, seed_for};
use crate::diagnostic::Problem;
use crate::formula::{Exact, Id, Inputs, Machine, Tape};
use crate::spec::model::{Argument, Column, Contents, Domain, Fill, Kernel};
use crate::value::{Element, LANES, Leaf, Rounding};
use crate::{any_lane, with_format};
use rayon::prelude::*;

/// Elements for one task.
const BATCH: usize = 16 * PAGE;
/// The most arguments whose hard values are combined with each other.
const COMBINED: usize = 4;
/// In a buffer with a range, about one value in this many is one of its `hard` values.
const SPRINKLE: u64 = 64;
/// How often each end of a range is planted in a buffer, if that has [`SPRINKLE`] elements for each.
/// More would give every row the same maximum, and hide a kernel that looks at only half of a row.
const ENDS: u64 = 2;

/// The domain of an argument of vectors or scalars that has the default inputs.
fn default_column(argument: &Argument) -> Option<Column> {
    let (Element::Vector(vector), Contents::Leaves(fills)) =
        (&argument.element, &argument.contents)
    else {
        return None;
    };
    let Fill::Drawn(domain @ Domain { range: None, .. }) = &fills[0] else { return None };
    domain.listed.is_empty().then(|| Column {
        scalar: vector.scalar,
        domain: domain.clone(),
        per_vector: false,
    })
}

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
    let failed = |message: String| Problem::new(&argument.span, message);
    let fills = match &argument.contents {
        Contents::Nothing => return Ok(()),
        Contents::File(path) => {
            bytes.copy_from_slice(
                &read_elements(path, &argument.element, &argument.shape).map_err(failed)?,
            );
            return Ok(());
        }
        Contents::Leaves(fills) => fills,
    };
    if default_column(argument).is_some() {
        combined_defaults(test, argument, key, bytes);
        return Ok(());
    }
    let stride = argument.element.size();
    for (leaf, fill) in argument.leaves.iter().zip(fills) {
        let key = seed_for(key, format!("{}{}", argument.name, leaf.path).as_bytes());
        let batches = bytes
            .par_chunks_mut(BATCH * stride)
            .enumerate()
            .map(|(batch, bytes)| Batch { first: batch * BATCH, bytes, leaf, stride });
        match fill {
            Fill::Unwritten => {}
            Fill::Drawn(domain) => {
                let drawn = Drawn::new(domain, leaf, argument.elements(), key);
                batches.for_each(|batch| drawn.fill(batch));
            }
            Fill::Formula(root) => {
                let tape = Tape::new(&test.graph, &[*root], leaf.scalar.size() == 8);
                let faults =
                    batches.filter_map(|batch| computed(test, &tape, *root, memory, batch).err());
                if let Some((row, fault)) = faults.min() {
                    return Err(failed(format!(
                        "the `value` of `{}` {fault}, at i = {row}",
                        argument.name
                    )));
                }
            }
        }
    }
    Ok(())
}

/// One leaf of some elements.
struct Batch<'a> {
    first: usize,
    bytes: &'a mut [u8],
    leaf: &'a Leaf,
    stride: usize,
}

impl Batch<'_> {
    fn elements(&self) -> usize {
        self.bytes.len() / self.stride
    }

    fn store(&mut self, start: usize, values: &[u64]) {
        self.leaf.scalar.pack(
            values,
            &mut self.bytes[start * self.stride + self.leaf.offset..],
            self.stride,
        );
    }
}

enum Drawn<'a> {
    Listed(&'a [u64]),
    /// Evenly, since a sum over values of every size would hide all but the largest.
    Ranged {
        source: Source,
        hard: Vec<u64>,
        /// The places that get an end of the range, each with that end.
        ends: Vec<(usize, u64)>,
        key: u64,
    },
    Hard(Generator),
}

impl<'a> Drawn<'a> {
    fn new(domain: &'a Domain, leaf: &Leaf, elements: usize, key: u64) -> Drawn<'a> {
        let scalar = leaf.scalar;
        match domain.range {
            _ if !domain.listed.is_empty() => Drawn::Listed(&domain.listed),
            Some(ends) => {
                let inside = |bits: &u64| {
                    (scalar.rank(ends[0])..=scalar.rank(ends[1])).contains(&scalar.rank(*bits))
                };
                let hard = domain.hard.iter().copied().filter(inside).collect();
                let planted = 2 * ENDS.min(elements as u64 / SPRINKLE);
                let place = |n: u64| {
                    (
                        (hash(key.rotate_left(32), n) % elements as u64) as usize,
                        ends[n as usize % 2],
                    )
                };
                let source = Source::without_hard_values(scalar, domain);
                Drawn::Ranged { source, hard, ends: (0..planted).map(place).collect(), key }
            }
            None => {
                let column = Column { scalar, domain: domain.clone(), per_vector: false };
                Drawn::Hard(Generator::new(
                    &[column],
                    false,
                    Amount::Rows(elements as u64),
                    key,
                    |_| Vec::new(),
                ))
            }
        }
    }

    fn fill(&self, mut batch: Batch) {
        let mut page = vec![vec![0; PAGE.min(batch.elements())]];
        for start in (0..batch.elements()).step_by(PAGE) {
            let (first, count) = (batch.first + start, PAGE.min(batch.elements() - start));
            match self {
                Drawn::Listed(listed) => {
                    page[0][..count].copy_from_slice(&listed[first..first + count])
                }
                Drawn::Hard(generator) => generator.fill(first as u64, count, &mut page),
                Drawn::Ranged { source, hard, ends, key } => {
                    let key = hash(*key, first as u64);
                    source.evenly(key, &mut page[0][..count]);
                    for (n, value) in (0..count as u64 / SPRINKLE)
                        .zip(hard.iter().cycle().skip(first % hard.len().max(1)))
                    {
                        page[0][hash(!key, n) as usize % count] = *value;
                    }
                    for &(place, end) in ends {
                        if (first..first + count).contains(&place) {
                            page[0][place - first] = end;
                        }
                    }
                }
            }
            batch.store(start, &page[0][..count]);
        }
    }
}

/// Buffers with as many lanes as each other meet in every combination of hard values.
fn combined_defaults(test: &Kernel, argument: &Argument, key: u64, bytes: &mut [u8]) {
    let scalars = |argument: &Argument| argument.elements() * argument.leaves.len();
    let alike = test.arguments.iter().filter(|other| scalars(other) == scalars(argument));
    let alike: Vec<(&Argument, Column)> =
        alike.filter_map(|other| Some((other, default_column(other)?))).collect();
    let position = alike.iter().position(|(other, _)| other.name == argument.name).unwrap_or(0);
    let columns: Vec<Column> = alike
        .into_iter()
        .skip(position - position % COMBINED)
        .take(COMBINED)
        .map(|(_, c)| c)
        .collect();
    let (lanes, stride, scalar) =
        (argument.leaves.len(), argument.element.size(), argument.leaves[0].scalar);
    let (rows, key) = (scalars(argument) as u64, hash(key, (position / COMBINED) as u64));
    let generator =
        Generator::new(&columns, lanes > 1, Amount::Rows(rows), hash(key, rows), |_| Vec::new());
    let pages = bytes.par_chunks_mut(PAGE / lanes * stride).enumerate();
    pages.for_each_init(
        || generator.new_page(),
        |page, (index, bytes)| {
            let count = bytes.len() / stride * lanes;
            generator.fill((index * PAGE) as u64, count, page);
            let values = &page[position % COMBINED][..count];
            match lanes {
                3 => bytes
                    .chunks_mut(stride)
                    .zip(values.chunks(3))
                    .for_each(|(bytes, v)| scalar.pack(v, bytes, scalar.size())),
                _ => scalar.pack(values, bytes, scalar.size()),
            }
        },
    );
}

fn computed(
    test: &Kernel,
    tape: &Tape,
    root: Id,
    memory: &[&[u8]],
    mut batch: Batch,
) -> Result<(), (usize, String)> {
    let (mut machine, mut exact) = (Machine::new(tape), Exact::new(&test.graph, 1 << 26));
    let (inputs, scalar) = (Inputs { columns: &[], memory }, batch.leaf.scalar);
    for start in (0..batch.elements()).step_by(LANES) {
        let (first, count) = (batch.first + start, LANES.min(batch.elements() - start));
        machine.run(inputs, first, count);
        let block = machine.result(root);
        let (mut bits, mut doubt) = (block.int.map(|n| n as u64), block.doubt);
        let any_doubt = match scalar.format() {
            None => block.any_doubt,
            Some(format) => with_format!(format, F => any_lane!(lane => {
                let (rounded, certain) = block.ball(lane).round(F, Rounding::NearestEven);
                // Which NaN an operation makes depends on the processor.
                (bits[lane], doubt[lane]) = (F.encode(rounded), doubt[lane] | !certain | rounded.is_nan());
                doubt[lane]
            })),
        };
        for lane in (0..count).filter(|&lane| any_doubt && doubt[lane]) {
            exact.seek(first + lane, &[]);
            bits[lane] = exact
                .stored(root, inputs, scalar, Rounding::NearestEven)
                .map_err(|fault| (first + lane, fault))?;
        }
        batch.store(start, &bits[..count]);
    }
    Ok(())
}
