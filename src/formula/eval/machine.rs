//! The fast path: runs a tape on a block of rows.

use super::fold::Folder;
use super::groups::Groups;
use super::inputs::Inputs;
use super::lane::OperandKey;
use super::products::Totals;
use super::reduce::Reducer;
use super::rough;
use super::step::execute;
use super::tape::Tape;
use crate::formula::graph::{Id, Node};
use crate::reference::Call;
use crate::value::{Block, LANES, each_lane};
use foldhash::HashMap;

/// What the machines of one thread share: that of a tape, and those of all reductions within it.
#[derive(Default)]
pub(super) struct ThreadMemory {
    /// Results of inner reductions, by their nodes and operands.
    pub blocks: HashMap<(Id, OperandKey), Box<Block>>,
    /// How many terms of reductions have been computed. Tests measure work by it.
    pub terms: u64,
}

/// One run of the outermost machine.
pub(super) struct Pass<'p> {
    pub inputs: Inputs<'p>,
    pub memory: &'p mut ThreadMemory,
}

/// Owns the registers of one thread, and lends out results.
pub struct Machine<'a> {
    tape: &'a Tape,
    registers: Vec<Block>,
    /// The state of each step that is a reduction, in order.
    reducers: Vec<Reducer<'a>>,
    /// The same for folds.
    folders: Vec<Folder<'a>>,
    groups: Option<Box<Groups<'a>>>,
    /// What the fused sums of products share within one run.
    totals: Option<Box<Totals>>,
    /// Only the outermost machine uses its own.
    pub(super) memory: ThreadMemory,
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
        let reducers = (tape.steps.iter())
            .filter_map(|step| Some(Reducer::new(step, step.body.as_ref()?, tape.precise)));
        Machine {
            tape,
            registers,
            reducers: reducers.collect(),
            folders: tape.steps.iter().flat_map(|step| &step.fold).map(Folder::new).collect(),
            groups: tape.groups.as_deref().map(|groups| Box::new(Groups::new(groups))),
            totals: None,
            memory: ThreadMemory::default(),
        }
    }

    /// The value of one of the tape's roots after [`Machine::run`].
    pub fn result(&self, root: Id) -> &Block {
        &self.registers[self.tape.register_of(root)]
    }

    /// In the machine of a reduction's body, the register of the reduction's variable.
    pub(super) fn variable(&mut self) -> &mut Block {
        &mut self.registers[0]
    }

    /// The registers from the tape's first parameter on.
    pub(super) fn parameters(&mut self) -> &mut [Block] {
        &mut self.registers[1..]
    }

    pub(super) fn parameter(&self, position: usize) -> &Block {
        &self.registers[1 + position]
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

    /// Evaluates `count` rows, at most a block, from `first_row`. Buffers must not change between
    /// the runs of any machines of one tape.
    pub fn run(&mut self, inputs: Inputs, first_row: usize, count: usize) {
        let mut memory = std::mem::take(&mut self.memory);
        let mut pass = Pass { inputs, memory: &mut memory };
        if let Some(groups) = &mut self.groups
            && count > 0
        {
            let rows = first_row as u64..(first_row + count) as u64;
            groups.fill(&mut pass, rows, &mut self.registers[1..]);
        }
        self.run_steps(&mut pass, first_row, count);
        self.memory = memory;
    }

    /// In the machine of a reduction's body, evaluates `count` terms, `step` apart from `first` on.
    pub(super) fn run_terms(&mut self, pass: &mut Pass, first: i64, step: i64, count: usize) {
        let variable = self.variable();
        each_lane!(lane => variable.int[lane] = first + step * lane as i64);
        pass.memory.terms += count as u64;
        self.run_steps(pass, 0, count);
    }

    /// The tape's parameters have been set.
    pub(super) fn run_steps(&mut self, pass: &mut Pass, first_row: usize, count: usize) {
        let mut reducers = self.reducers.iter_mut();
        let mut folders = self.folders.iter_mut();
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
            if step.fold.is_some() {
                let folder = folders.next().expect("each fold has its folder");
                let args: Vec<&Block> = (0..step.operands.len()).map(operand).collect();
                folder.run(pass, &Call { args: &args, count, precise }, out);
            } else if step.body.is_none() {
                // Such a step has at most three operands, and an array of them needs no allocation.
                let last = step.operands.len().saturating_sub(1);
                let args =
                    (!step.operands.is_empty()).then(|| [0, 1, 2].map(|n| operand(n.min(last))));
                let args = args.as_ref().map_or(&[][..], |args| &args[..=last]);
                let call = Call { args, count, precise };
                match step.node {
                    Node::Apply(function, _) if step.rough => rough::apply(function, &call, out),
                    _ => execute(step, &call, pass.inputs, first_row, out),
                }
            } else {
                let reducer = reducers.next().expect("each reduction has its reducer");
                let args: Vec<&Block> = (0..step.operands.len()).map(operand).collect();
                let totals = self.totals.get_or_insert_default();
                reducer.run(pass, &Call { args: &args, count, precise }, totals, out);
            }
        }
    }
}
