//! The exact path: evaluates the graph for one row, with integers and 128-bit reals.

use super::graph::{Graph, Id, Node, ON_MEMORY, ON_ROW};
use crate::value::{Integer, Number, Scalar, Strided, Wide};

/// The data that formulas read.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    pub columns: &'a [Strided<'a>],
    pub memory: &'a [&'a [u8]],
}

/// What becomes of the subnormal values of one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flush {
    Keep,
    ToSignedZero,
    ToOppositeZero,
}

const MAX_LEVELS: usize = 30;

pub struct Exact<'a> {
    graph: &'a Graph,
    /// Each node's value, and the epoch in which it was computed.
    values: Vec<(u64, Number)>,
    /// Each reduction variable's value, and the epoch at which it took it.
    variables: [(u64, Integer); MAX_LEVELS],
    epoch: u64,
    row_epoch: u64,
    memory_epoch: u64,
    row: usize,
    flushes: Vec<(usize, Flush)>,
    /// The columns or buffers, with their types, that have given a subnormal value since `seek`.
    pub subnormal_inputs: Vec<(usize, Scalar)>,
    /// The types that have given an infinity or NaN since `seek`.
    pub nonfinite_inputs: Vec<Scalar>,
    /// The first scalar that this row has read from each memory slot, outside reductions.
    pub reads: Vec<(usize, Scalar, u64)>,
    steps_left: u64,
    step_limit: u64,
}

impl<'a> Exact<'a> {
    /// `step_limit` bounds the terms of all reductions in one row.
    pub fn new(graph: &'a Graph, step_limit: u64) -> Exact<'a> {
        Exact {
            graph,
            values: Vec::new(),
            variables: [(0, Integer::ZERO); MAX_LEVELS],
            epoch: 1,
            row_epoch: 1,
            memory_epoch: 1,
            row: 0,
            flushes: Vec::new(),
            subnormal_inputs: Vec::new(),
            nonfinite_inputs: Vec::new(),
            reads: Vec::new(),
            steps_left: step_limit,
            step_limit,
        }
    }

    /// Moves to `row`, where the inputs in `flushes` lose their subnormal values.
    pub fn seek(&mut self, row: usize, flushes: &[(usize, Flush)]) {
        self.epoch += 1;
        let noted = !(self.subnormal_inputs.is_empty() && self.nonfinite_inputs.is_empty());
        // What does not depend on the row is kept, unless it must be noted again.
        if noted || self.flushes != flushes {
            self.memory_epoch = self.epoch;
            self.flushes = flushes.to_vec();
        }
        self.subnormal_inputs.clear();
        self.nonfinite_inputs.clear();
        self.reads.clear();
        (self.row, self.row_epoch, self.steps_left) = (row, self.epoch, self.step_limit);
    }

    /// The value of a node, or why it has none, worded to follow "the formula ".
    pub fn value(&mut self, id: Id, inputs: Inputs) -> Result<Number, String> {
        let depends = self.graph.depends(id);
        let valid_since = match depends & !(ON_ROW | ON_MEMORY) {
            0 if depends & ON_ROW != 0 => self.row_epoch,
            0 => self.memory_epoch,
            variables => self.variables[variables.ilog2() as usize].0,
        };
        if self.values.len() <= id {
            self.values.resize(self.graph.size(), (0, Number::int(0)));
        }
        if self.values[id].0 != valid_since {
            self.values[id] = (valid_since, self.compute(id, inputs)?);
        }
        Ok(self.values[id].1)
    }

    fn integer(&mut self, id: Id, inputs: Inputs) -> Result<Integer, String> {
        self.value(id, inputs).map(Number::to_integer)
    }

    fn input(&mut self, source: usize, scalar: Scalar, bits: u64) -> Number {
        let number = Number::from_bits(scalar, bits);
        let Some(format) = scalar.format() else { return number };
        if !format.decode(bits).is_finite() && !self.nonfinite_inputs.contains(&scalar) {
            self.nonfinite_inputs.push(scalar);
        }
        if !format.is_subnormal(format.decode(bits)) {
            return number;
        }
        if !self.subnormal_inputs.contains(&(source, scalar)) {
            self.subnormal_inputs.push((source, scalar));
        }
        let zero = Wide::ZERO.with_sign(number.to_wide().is_negative());
        match self.flushes.iter().find(|(flushed, _)| *flushed == source) {
            Some((_, Flush::ToSignedZero)) => Number::Real(zero),
            Some((_, Flush::ToOppositeZero)) => Number::Real(-zero),
            _ => number,
        }
    }

    fn compute(&mut self, id: Id, inputs: Inputs) -> Result<Number, String> {
        let graph = self.graph;
        Ok(match &graph[id] {
            Node::Constant(number) => *number,
            &Node::Column { column, scalar } => {
                self.input(column, scalar, inputs.columns[column].get(self.row))
            }
            Node::Row { .. } => Number::int(self.row as u64),
            &Node::Variable(level) => Number::Int(self.variables[level as usize].1),
            Node::Apply(function, operands) => {
                let mut values = [Number::int(0); 3];
                for (value, &operand) in values.iter_mut().zip(operands) {
                    *value = self.value(operand, inputs)?;
                }
                function.evaluate(&values[..operands.len()])?
            }
            &Node::Select([condition, then, otherwise]) => {
                let taken = if self.integer(condition, inputs)? != 0 { then } else { otherwise };
                self.value(taken, inputs)?
            }
            Node::Within { index, length, name } => match self.integer(*index, inputs)? {
                index if index >= 0 && index < i128::from(*length) => Number::Int(index),
                index => {
                    return Err(format!(
                        "reads index {index} of {name}, which has {length} elements"
                    ));
                }
            },
            &Node::Load { slot, scalar, index, stride, offset } => {
                let at = offset + stride * self.integer(index, inputs)?.as_usize();
                let bits = scalar.read(inputs.memory[slot], at);
                if graph.depends(id) == ON_ROW | ON_MEMORY
                    && self.reads.iter().all(|read| read.0 != slot)
                {
                    self.reads.push((slot, scalar, bits));
                }
                self.input(slot, scalar, bits)
            }
            Node::Pick { table, index } => table[self.integer(*index, inputs)?.as_usize()],
            &Node::Reduce { combine, identity, variable, range: [from, to], body } => {
                let (from, to) = (self.integer(from, inputs)?, self.integer(to, inputs)?);
                let count = to.saturating_sub(from).max(Integer::ZERO);
                if count > i128::from(self.steps_left) {
                    return Err(format!("reduces over more than {} terms", self.step_limit));
                }
                self.steps_left -= count.as_u64();
                let shadowed = self.variables[variable as usize];
                let mut total = identity;
                for step in 0..count.as_u64() {
                    self.epoch += 1;
                    self.variables[variable as usize] = (self.epoch, from + i128::from(step));
                    total = combine.evaluate(&[total, self.value(body, inputs)?])?;
                }
                self.variables[variable as usize] = shadowed;
                total
            }
        })
    }
}
