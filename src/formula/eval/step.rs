//! Executes one step of a tape, other than a reduction, on a block of rows.

use super::entry::gather_entries;
use super::inputs::Inputs;
use super::tape::Step;
use crate::formula::graph::Node;
use crate::reference::{Call, Conversion, Function, NumberKind, Op};
use crate::value::{Ball, Block, LANES, Number, Strided, any_lane, each_lane};

pub(super) fn execute(step: &Step, call: &Call, inputs: Inputs, first_row: usize, out: &mut Block) {
    let Call { args, count, .. } = *call;
    match &step.node {
        Node::Apply(function, _) => apply(function, call, out),
        Node::Select(_) => select([args[0], args[1], args[2]], step.real, out),
        &Node::Column { column, scalar } => {
            out.reset();
            out.load(Strided { scalar, ..inputs.columns[column].skip(first_row) }, count);
        }
        Node::Row { .. } => {
            out.reset();
            each_lane!(lane => out.int[lane] = (first_row + lane) as i64);
        }
        Node::Within { length, .. } => within(args[0], *length, out),
        &Node::Load { slot, scalar, stride, offset, .. } => {
            gather(
                Strided { scalar, bytes: &inputs.memory[slot][offset..], stride },
                args[0],
                count,
                out,
            );
        }
        &Node::Entry { slot, real, .. } => {
            gather_entries(inputs.memory[slot], real, args[0], count, out)
        }
        Node::Pick { table, .. } => {
            out.reset();
            for lane in 0..count {
                out.set(lane, table[args[0].int[lane] as usize]);
            }
            out.inherit_doubts(args[0]);
        }
        Node::Constant(_)
        | Node::Folded { .. }
        | Node::Variable(_)
        | Node::State { .. }
        | Node::Fold(_)
        | Node::Reduce { .. } => {
            unreachable!(
                "constants and variables are no steps, and loops have machines of their own"
            )
        }
    }
}

/// Applies a primitive: to the whole block if its fast form will, else lane by lane.
pub(super) fn apply(function: &Function, call: &Call, out: &mut Block) {
    out.reset();
    let fast = function.as_primitive().and_then(|primitive| primitive.fast.as_ref());
    // Wrapping needs only the low bits, which a block of big integers also has.
    let fits = function.op() == Op::Convert(Conversion::Wrap)
        || call.args.iter().all(|operand| operand.big.is_empty());
    if !fast.is_some_and(|fast| fits && fast(call, out)) {
        apply_by_lane(function, call, out);
    }
    for operand in call.args {
        out.inherit_doubts(operand);
    }
}

/// Applies the exact form in each lane whose operands have no error, and leaves the others in doubt.
fn apply_by_lane(function: &Function, call: &Call, out: &mut Block) {
    out.reset();
    let mut values = [Number::int(0); 3];
    let mut value_in = |lane: usize| {
        for (position, (operand, (kind, _))) in
            call.args.iter().zip(&function.parameters).enumerate()
        {
            values[position] = operand.number(lane, *kind == NumberKind::Real)?;
        }
        function.evaluate(&values[..call.args.len()]).ok()
    };
    for lane in 0..call.count {
        match value_in(lane) {
            Some(number) => out.set(lane, number),
            None => out.set_doubt(lane),
        }
    }
}

/// A lane is in doubt only if its condition is, or the branch that it takes.
pub(super) fn select([condition, then, otherwise]: [&Block; 3], real: bool, out: &mut Block) {
    out.reset();
    // Both sides are read first, so that the choice needs no branch.
    macro_rules! chosen {
        ($field:ident[$lane:ident]) => {{
            let (then, otherwise) = (then.$field[$lane], otherwise.$field[$lane]);
            if condition.int[$lane] != 0 { then } else { otherwise }
        }};
    }
    if !real {
        each_lane!(lane => {
            let taken = -i64::from(condition.int[lane] != 0);
            out.int[lane] = then.int[lane] & taken | otherwise.int[lane] & !taken;
        });
        if !(then.big.is_empty() && otherwise.big.is_empty()) {
            for lane in 0..LANES {
                let source = if condition.int[lane] != 0 { then } else { otherwise };
                if !source.big.is_empty() {
                    out.set(lane, Number::Int(source.big[lane]));
                }
            }
        }
    } else if then.exact && otherwise.exact {
        out.fill_exact(
            #[inline(always)]
            |lane| chosen!(mid[lane]),
        );
    } else {
        out.fill_balls(
            #[inline(always)]
            |lane| Ball {
                mid: chosen!(mid[lane]),
                low: chosen!(low[lane]),
                radius: chosen!(radius[lane]),
            },
        );
    }
    if condition.any_doubt || then.any_doubt || otherwise.any_doubt {
        out.add_doubts(
            #[inline(always)]
            |lane| condition.doubt[lane] | chosen!(doubt[lane]),
        );
    }
}

/// Lanes out of range become 0, so that every load that follows is safe.
fn within(index: &Block, length: u64, out: &mut Block) {
    out.reset();
    out.any_doubt = any_lane!(lane => {
        let outside = index.int[lane] as u64 >= length;
        out.int[lane] = if outside { 0 } else { index.int[lane] };
        out.doubt[lane] = outside;
        outside
    });
    for (lane, &big) in index.big.iter().enumerate() {
        if big != i128::from(index.int[lane]) {
            out.set_doubt(lane);
        }
    }
    out.inherit_doubts(index);
}

/// Loads the scalar at each lane's index, faster if the indices are consecutive or all the same.
fn gather(from: Strided, index: &Block, count: usize, out: &mut Block) {
    out.reset();
    let first = index.int[0];
    if !any_lane!(lane => (index.int[lane] != first + lane as i64) & (lane < count)) {
        out.load(from.skip(first as usize), count);
    } else if !any_lane!(lane => (index.int[lane] != first) & (lane < count)) {
        out.decode(from.scalar, &[from.get(first as usize); LANES]);
    } else {
        let mut bits = [0; LANES];
        from.gather(index.int[..count].iter().map(|&index| index as usize), &mut bits);
        out.decode(from.scalar, &bits);
    }
    out.inherit_doubts(index);
}
