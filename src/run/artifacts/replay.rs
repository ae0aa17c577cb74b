//! Everything that a reproducer needs to do what a case did, without ocl-spec.

use crate::run::outcome::Outcome;
use crate::run::worker::expression::rows::Chunk;
use crate::run::worker::kernel::guarded::Guarded;
use crate::run::worker::kernel::inspect::Inspection;
use crate::run::worker::kernel::prepared::Prepared;
use crate::spec::model::{self, Contents, Expression, Launch, Operand, Space};
use crate::value::Scalar;
use crate::verify::{Referee, Subject};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Replay {
    /// The program as it is built.
    pub text: String,
    pub options: String,
    pub instances: Vec<String>,
    pub arguments: Vec<ReplayArgument>,
    /// Each with its kernel's name in the program.
    pub launches: Vec<(String, Launch)>,
    pub witness: Option<Witness>,
    /// Whether the failure may depend on what lies around the buffers.
    pub needs_guards: bool,
    /// For an expression test: the lanes of each input of the first wrong work-item, and the wrong lane.
    pub item: Option<(Vec<Vec<u64>>, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplayArgument {
    pub name: String,
    /// Its type, as the spec would write it.
    pub declared: String,
    pub is_buffer: bool,
    /// The size, if it is local memory.
    pub local_bytes: Option<usize>,
    /// Before the launches, without guard zones; empty for local memory and null.
    pub bytes: Vec<u8>,
    /// The size of each of a buffer's guard zones.
    pub guard_bytes: usize,
    /// What repeats in them, from the buffer's end on, and up to its start.
    pub guard_pattern: Vec<u8>,
    /// The offset and type of each scalar of one element, and the element's size.
    pub leaves: Vec<(usize, Scalar)>,
    pub stride: usize,
}

/// One thing in a buffer that shows the failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Witness {
    /// A scalar whose rank is in none of the accepted ranges.
    Value {
        slot: usize,
        offset: usize,
        scalar: Scalar,
        label: String,
        expected: String,
        accepted: Vec<[u64; 2]>,
        accepts_nan: bool,
    },
    /// A byte outside the buffer, relative to its start, that was overwritten.
    Stray { slot: usize, offset: isize },
    /// Contents that break a rule which only a spec can state.
    Contents { slot: usize, bytes: Vec<u8>, rule: String },
}

pub(crate) fn of_launches(prepared: &Prepared, guarded: &[Guarded]) -> Replay {
    let argument = |(argument, zone): (&model::Argument, &Guarded)| ReplayArgument {
        name: argument.name.clone(),
        declared: argument.declared(),
        is_buffer: !argument.shape.is_empty(),
        local_bytes: (argument.space == Some(Space::Local)).then(|| argument.bytes()),
        bytes: if argument.contents == Contents::Nothing {
            Vec::new()
        } else {
            zone.contents().into()
        },
        guard_bytes: zone.window.start,
        guard_pattern: zone.guard_pattern.clone(),
        leaves: argument.leaves.iter().map(|leaf| (leaf.offset, leaf.scalar)).collect(),
        stride: argument.element.size(),
    };
    let launches = prepared.kernels.iter().cloned().zip(prepared.test.launches.iter().cloned());
    let launches = std::iter::repeat_n(launches, prepared.test.rounds).flatten();
    let arguments = prepared.test.arguments.iter().zip(guarded).map(argument).collect();
    Replay { arguments, launches: launches.collect(), ..Replay::default() }
}

pub(crate) fn of_item(chunk: &Chunk, test: &Expression, found: &Outcome) -> Replay {
    let sample = found.outputs.iter().find_map(|tally| tally.samples.first());
    let width = if chunk.oracle.row_per_item { 1 } else { u64::from(test.width) };
    let (row, lane) = sample.map_or((0, 0), |sample| {
        ((sample.index * width - chunk.first_row) as usize, sample.position)
    });
    let lanes = |input: &Operand| {
        let at = |lane: usize| {
            if chunk.oracle.row_per_item {
                (input.column + lane, row)
            } else {
                (input.column, row + lane)
            }
        };
        (0..input.vector.lanes())
            .map(at)
            .map(|(column, row)| chunk.columns[column].get(row))
            .collect()
    };
    Replay { item: Some((test.inputs.iter().map(lanes).collect(), lane)), ..Replay::default() }
}

/// What shows the first wrong output of `outcome`.
pub(crate) fn witness(inspection: &Inspection, outcome: &Outcome) -> Option<Witness> {
    let test = inspection.test;
    let tally = outcome.outputs.iter().find(|tally| tally.mismatches > 0)?;
    let slot = tally.slot;
    let argument = &test.arguments[slot];
    let is_plain = matches!(tally.subject, Subject::Values | Subject::Input);
    let value = tally.samples.first().filter(|_| is_plain).and_then(|sample| {
        let (row, leaf, got) = (
            sample.index as usize,
            &argument.leaves[sample.position],
            inspection.after(slot, sample.position),
        );
        let (scalar, offset) = (leaf.scalar, row * argument.element.size() + leaf.offset);
        let (accepted, accepts_nan) = match &argument.outcomes[sample.position] {
            model::Outcome::Equal(acceptance) => Referee::new(&test.graph, test.arithmetic, None)
                .accepted(acceptance, inspection.inputs(), row, got.get(row))
                .ok()?,
            model::Outcome::Unchanged => {
                (vec![[scalar.rank(scalar.read(inspection.memory[slot], offset)); 2]], false)
            }
            _ => return None,
        };
        let label = format!("{}[{row}]{}", argument.name, leaf.path);
        Some(Witness::Value {
            slot,
            offset,
            scalar,
            label,
            expected: sample.expected.clone(),
            accepted,
            accepts_nan,
        })
    });
    let rule = tally.location.as_ref().map_or(tally.name.clone(), |location| location.text.clone());
    value.or_else(|| {
        Some(Witness::Contents {
            slot,
            bytes: inspection.memory[test.arguments.len() + slot].into(),
            rule,
        })
    })
}
