//! The fast path: runs a tape on a block of rows.

use super::exact::Inputs;
use super::graph::{Id, Node};
use super::products::Totals;
use super::reduce::Reducer;
use super::tape::{Step, Tape};
use crate::reference::{Call, Function, Kind};
use crate::value::{Block, LANES, Number, Strided};
use crate::{any_lane, each_lane};

/// Owns the registers of one thread, and lends out results.
pub struct Machine<'a> {
    tape: &'a Tape,
    pub(super) registers: Vec<Block>,
    /// The state of each step that is a reduction, in order.
    reducers: Vec<Reducer<'a>>,
    totals: Option<Box<Totals>>,
}

/// Applies a primitive: to the whole block if its fast form will, else lane by lane.
pub(super) fn apply(function: &Function, call: &Call, out: &mut Block) {
    out.reset();
    let fast = function.as_primitive().and_then(|primitive| primitive.fast.as_ref());
    // Wrapping needs only the low bits, which a block of big integers also has.
    let small = function.name == "#wrap" || call.args.iter().all(|operand| operand.big.is_empty());
    if !fast.is_some_and(|fast| small && fast(call, out)) {
        out.reset();
        let mut values = [Number::int(0); 3];
        for lane in 0..call.count {
            let operands = call.args.iter().zip(&function.parameters).zip(&mut values);
            let known = operands.into_iter().all(|((operand, (kind, _)), value)| {
                operand.number(lane, *kind == Kind::Real).map(|number| *value = number).is_some()
            });
            match known.then(|| function.evaluate(&values[..call.args.len()])) {
                Some(Ok(number)) => out.set(lane, number),
                _ => out.set_doubt(lane),
            }
        }
    }
    call.args.iter().for_each(|operand| out.inherit_doubts(operand));
}

pub(super) fn select([condition, then, otherwise]: [&Block; 3], real: bool, out: &mut Block) {
    out.reset();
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
            |lane| crate::value::Ball {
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
        (out.int[lane], out.doubt[lane]) = (if outside { 0 } else { index.int[lane] }, outside);
        outside
    });
    for (lane, &big) in index.big.iter().enumerate() {
        if big != i128::from(index.int[lane]) {
            out.set_doubt(lane);
        }
    }
    out.inherit_doubts(index);
}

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

impl<'a> Machine<'a> {
    pub fn new(tape: &'a Tape) -> Machine<'a> {
        let mut registers = vec![Block::default(); tape.registers];
        for constant in &tape.constants {
            let block = &mut registers[constant.register];
            block.splat(constant.value);
            if constant.radius > 0.0 {
                block.radius = [block.radius[0] + constant.radius; LANES];
                block.exact = false;
            }
        }
        let bodies = tape.steps.iter().filter_map(|step| step.body.as_ref());
        Machine { tape, registers, reducers: bodies.map(Reducer::new).collect(), totals: None }
    }

    /// The value of one of the tape's roots after [`Machine::run`].
    pub fn result(&self, root: Id) -> &Block {
        &self.registers[self.tape.register_of(root)]
    }

    pub(super) fn first_result(&self) -> &Block {
        &self.registers[self.tape.first_output]
    }

    /// Evaluates `count` rows, at most a block, from `first_row`. Buffers must not change between runs.
    pub fn run(&mut self, inputs: Inputs, first_row: usize, count: usize) {
        let mut reducers = self.reducers.iter_mut();
        if let Some(totals) = &mut self.totals {
            totals.forget();
        }
        for step in &self.tape.steps {
            let (before, rest) = self.registers.split_at_mut(step.out);
            let (out, after) = rest.split_at_mut(1);
            let operand = |position: usize| match step.operands[position] {
                register if register < step.out => &before[register],
                register => &after[register - step.out - 1],
            };
            let (out, precise) = (&mut out[0], self.tape.precise);
            if step.body.is_none() {
                let last = step.operands.len().saturating_sub(1);
                let args =
                    (!step.operands.is_empty()).then(|| [0, 1, 2].map(|n| operand(n.min(last))));
                let args = args.as_ref().map_or(&[][..], |args| &args[..=last]);
                execute(step, &Call { args, count, precise }, inputs, first_row, out);
            } else if let Some(reducer) = reducers.next() {
                let args: Vec<&Block> = (0..step.operands.len()).map(operand).collect();
                reducer.run(
                    step,
                    &Call { args: &args, count, precise },
                    inputs,
                    &mut self.totals,
                    out,
                );
            }
        }
    }
}

fn execute(step: &Step, call: &Call, inputs: Inputs, first_row: usize, out: &mut Block) {
    let (args, count) = (call.args, call.count);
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
        Node::Pick { table, .. } => {
            out.reset();
            (0..count).for_each(|lane| out.set(lane, table[args[0].int[lane] as usize]));
            out.inherit_doubts(args[0]);
        }
        Node::Constant(_) | Node::Folded { .. } | Node::Variable(_) | Node::Reduce { .. } => {}
    }
}
