//! The fast path: runs a tape on a block of rows.

use super::inputs::Inputs;
use super::products::Totals;
use super::reduce::Reducer;
use super::step::execute;
use super::tape::Tape;
use crate::formula::graph::Id;
use crate::reference::Call;
use crate::value::{Block, LANES};

/// Owns the registers of one thread, and lends out results.
pub struct Machine<'a> {
    tape: &'a Tape,
    registers: Vec<Block>,
    /// The state of each step that is a reduction, in order.
    reducers: Vec<Reducer<'a>>,
    /// What the fused sums of products share within one run.
    totals: Option<Box<Totals>>,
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

    /// In the machine of a reduction's body, the register of the reduction's variable.
    pub(super) fn variable(&mut self) -> &mut Block {
        &mut self.registers[0]
    }

    /// In the machine of a reduction's body, the registers from its first parameter on.
    pub(super) fn parameters(&mut self) -> &mut [Block] {
        &mut self.registers[1..]
    }

    /// Copies the blocks of all parameters into their registers.
    pub(super) fn set_parameters(&mut self, parameters: &[&Block]) {
        for (register, parameter) in self.parameters().iter_mut().zip(parameters) {
            register.clone_from(parameter);
        }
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
            // A step never writes to a register that it reads.
            let (before, rest) = self.registers.split_at_mut(step.out);
            let (out, after) = rest.split_at_mut(1);
            let operand = |position: usize| match step.operands[position] {
                register if register < step.out => &before[register],
                register => &after[register - step.out - 1],
            };
            let out = &mut out[0];
            let precise = self.tape.precise;
            if step.body.is_none() {
                // Such a step has at most three operands, and an array of them needs no allocation.
                let last = step.operands.len().saturating_sub(1);
                let args =
                    (!step.operands.is_empty()).then(|| [0, 1, 2].map(|n| operand(n.min(last))));
                let args = args.as_ref().map_or(&[][..], |args| &args[..=last]);
                execute(step, &Call { args, count, precise }, inputs, first_row, out);
            } else {
                let reducer = reducers.next().expect("each reduction has its reducer");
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
