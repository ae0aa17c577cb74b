//! Gathers from a case's buffers what its reproducer needs.

use crate::formula::Exact;
use crate::run::replay::{Replay, ReplayArgument, ReplayLaunch, ReplayLeaf, Witness, WorkItem};
use crate::spec::model::{Kernel, Operand, Postcondition, Space};
use crate::verify::{
    AcceptedValues, Chunk, ExactJudge, GuardedArgument, Inspection, STEP_LIMIT, Subject, Tally,
};

fn replay_argument(guarded: &GuardedArgument) -> ReplayArgument {
    let argument = guarded.argument;
    ReplayArgument {
        name: argument.name.clone(),
        declared: argument.declared(),
        is_buffer: !argument.shape.is_empty(),
        local_bytes: (argument.space == Some(Space::Local)).then(|| argument.bytes()),
        bytes: guarded.contents().into(),
        guard_bytes: guarded.window().start,
        guard_pattern: guarded.guard_pattern.clone(),
        leaves: argument
            .leaves
            .iter()
            .map(|leaf| ReplayLeaf { offset: leaf.offset, scalar: leaf.scalar })
            .collect(),
        stride: argument.element.size(),
    }
}

/// The arguments and launches of a kernel test. `symbols` has each launch's kernel, by its name in the program.
pub(crate) fn of_launches(
    test: &Kernel,
    symbols: &[String],
    arguments: &[GuardedArgument],
) -> Replay {
    let mut launches = Vec::new();
    for (symbol, launch) in symbols.iter().zip(&test.launches) {
        launches.push(ReplayLaunch { symbol: symbol.clone(), launch: launch.clone() });
    }
    let arguments = arguments.iter().map(replay_argument).collect();
    Replay { arguments, launches, steps: test.steps.clone(), ..Replay::default() }
}

/// The inputs of the first wrong work-item of the width at `position` in a chunk, by its `tallies`
/// there. If none is wrong, those of the first work-item.
pub(crate) fn of_work_item(chunk: &Chunk, position: usize, tallies: &[Tally]) -> Replay {
    let test = chunk.widths[position].test;
    let row_per_item = chunk.oracle.row_per_item;
    let mut first_row = 0;
    let mut wrong_lane = 0;
    if let Some(sample) = tallies.iter().find_map(|tally| tally.samples.first()) {
        let rows_per_item = if row_per_item { 1 } else { u64::from(test.width) };
        first_row = (sample.index * rows_per_item - chunk.first_row) as usize;
        wrong_lane = sample.position;
    }
    let bits = |input: &Operand, lane: usize| {
        if row_per_item {
            chunk.input_columns[input.column + lane].get(first_row)
        } else {
            chunk.input_columns[input.column].get(first_row + lane)
        }
    };
    let lanes = |input: &Operand| (0..input.vector.lanes()).map(|lane| bits(input, lane)).collect();
    let inputs = test.inputs.iter().map(lanes).collect();
    Replay { item: Some(WorkItem { inputs, wrong_lane }), ..Replay::default() }
}

/// What shows the first wrong output of a kernel test: one scalar if that can, and else the whole buffer.
pub(crate) fn witness(inspection: &Inspection, tallies: &[Tally]) -> Option<Witness> {
    let tally = tallies.iter().find(|tally| tally.mismatches > 0)?;
    if let Some(witness) = wrong_scalar(inspection, tally) {
        return Some(witness);
    }
    let rule = match &tally.location {
        Some(location) => location.text.clone(),
        None => tally.name.clone(),
    };
    Some(Witness::Contents {
        slot: tally.slot,
        bytes: inspection.bytes_after(tally.slot).into(),
        rule,
    })
}

/// The first wrong scalar of a tally, with all that would pass in its place.
fn wrong_scalar(inspection: &Inspection, tally: &Tally) -> Option<Witness> {
    if !matches!(tally.subject, Subject::Values | Subject::Input) {
        return None;
    }
    let test = inspection.test;
    let slot = tally.slot;
    let argument = &test.arguments[slot];
    let sample = tally.samples.first()?;
    let row = sample.index as usize;
    let leaf = &argument.leaves[sample.position];
    let accepted = match &argument.outcomes[sample.position] {
        // Which other indices tie with the best is not known here.
        Postcondition::Equal(acceptance) if acceptance.ties.is_some() => return None,
        Postcondition::Equal(acceptance) => {
            let inputs = inspection.inputs();
            let arithmetic = test.arithmetic;
            let judge = ExactJudge { acceptance, arithmetic, condition: None, inputs, row };
            let got = inspection.after(slot, sample.position).get(row);
            judge.accepted(&mut Exact::new(&test.graph, STEP_LIMIT), got).ok()?
        }
        Postcondition::Unchanged => {
            let rank = leaf.scalar.rank(inspection.before(slot, sample.position).get(row));
            AcceptedValues { ranks: vec![[rank, rank]], nan: false }
        }
        _ => return None,
    };
    Some(Witness::Value {
        slot,
        offset: row * argument.element.size() + leaf.offset,
        scalar: leaf.scalar,
        label: format!("{}[{row}]{}", argument.name, leaf.path),
        expected: sample.expected.clone(),
        accepted: accepted.ranks,
        accepts_nan: accepted.nan,
    })
}
