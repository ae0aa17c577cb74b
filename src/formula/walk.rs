//! One attempt of the exact path: walks the graph for one row, at one precision.

use super::exact::{Inputs, RowState};
use super::graph::{Graph, Id, Node, ON_MEMORY, ON_ROW};
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Real, Role, Unsettled};
use crate::value::{Integer, Number, Wide};
use foldhash::HashMap;

const MAX_LEVELS: usize = 30;

pub(super) struct Walk<'a, R> {
    graph: &'a Graph,
    precision: Precision,
    /// Each node's value, and the epoch in which it was computed.
    values: Vec<Option<(u64, Enclosed<R>)>>,
    /// Each reduction variable's value, and the epoch at which it took it.
    variables: [(u64, Integer); MAX_LEVELS],
    /// Values of this row's reductions that need not be computed.
    pub given: HashMap<Id, Enclosed<R>>,
    steps_left: u64,
    /// The row's epoch for which `steps_left` counts.
    steps_epoch: u64,
}

impl<'a, R: Real> Walk<'a, R> {
    pub fn new(graph: &'a Graph, precision: Precision) -> Walk<'a, R> {
        Walk {
            graph,
            precision,
            values: Vec::new(),
            variables: [(0, Integer::ZERO); MAX_LEVELS],
            given: HashMap::default(),
            steps_left: 0,
            steps_epoch: 0,
        }
    }

    pub fn value(&mut self, id: Id, inputs: Inputs, row: &mut RowState) -> Attempted<Enclosed<R>> {
        let depends = self.graph.depends(id);
        let valid_since = match depends & !(ON_ROW | ON_MEMORY) {
            0 if depends & ON_ROW != 0 => row.row_epoch,
            0 if depends & ON_MEMORY != 0 => row.memory_epoch,
            0 => 0,
            variables => self.variables[variables.ilog2() as usize].0,
        };
        if self.values.len() <= id {
            self.values.resize(id + 1, None);
        }
        if let Some((epoch, value)) = &self.values[id]
            && *epoch == valid_since
        {
            return Ok(value.clone());
        }
        let value = self.compute(id, inputs, row)?;
        self.values[id] = Some((valid_since, value.clone()));
        Ok(value)
    }

    fn integer(&mut self, id: Id, inputs: Inputs, row: &mut RowState) -> Attempted<Integer> {
        Ok(self.value(id, inputs, row)?.number().to_integer())
    }

    fn compute(&mut self, id: Id, inputs: Inputs, row: &mut RowState) -> Attempted<Enclosed<R>> {
        let graph = self.graph;
        Ok(match &graph[id] {
            Node::Constant(number) => Enclosed::constant(*number, self.precision),
            &Node::Folded { value, radius, .. } if self.precision.bits == Precision::FIRST.bits => {
                Enclosed::Real(Enclosure::around(value.into(), Some(radius.into())))
            }
            &Node::Folded { from, .. } => self.value(from, inputs, row)?,
            &Node::Column { column, scalar } => {
                Enclosed::exact(row.input(column, scalar, inputs.columns[column].get(row.number)))
            }
            Node::Row { .. } => Enclosed::Int(Integer::from(row.number as u64)),
            &Node::Variable(level) => Enclosed::Int(self.variables[level as usize].1),
            Node::Apply(function, operands) => {
                let mut values = [const { Enclosed::Int(Integer::ZERO) }; 3];
                for (value, &operand) in values.iter_mut().zip(operands) {
                    *value = self.value(operand, inputs, row)?;
                }
                // A value equals itself however little is known of it, as in `x != x`.
                let cancels = matches!(function.role(), Role::Compare | Role::Subtract);
                if cancels && operands[0] == operands[1] {
                    let same = Enclosed::exact(values[0].number());
                    values[..2].fill(same);
                }
                let values = &values[..operands.len()];
                row.left_range |=
                    values.iter().filter_map(Enclosed::as_real).any(Enclosure::is_beyond);
                R::apply(function, values, self.precision)?
            }
            &Node::Select([condition, then, otherwise]) => {
                let holds = self.integer(condition, inputs, row)? != 0;
                self.value(if holds { then } else { otherwise }, inputs, row)?
            }
            Node::Within { index, length, name } => {
                let index = self.integer(*index, inputs, row)?;
                if index < 0 || index >= i128::from(*length) {
                    let plural = if *length == 1 { "" } else { "s" };
                    return Err(Unsettled::Fault(format!(
                        "reads index {index} of {name}, which has {length} element{plural}"
                    )));
                }
                Enclosed::Int(index)
            }
            &Node::Load { slot, scalar, index, stride, offset } => {
                let at = offset + stride * self.integer(index, inputs, row)?.as_usize();
                let bits = scalar.read(inputs.memory[slot], at);
                if graph.depends(id) == ON_ROW | ON_MEMORY {
                    row.note_read(slot, scalar, bits);
                }
                Enclosed::exact(row.input(slot, scalar, bits))
            }
            Node::Pick { table, index } => {
                let entry: Number = table[self.integer(*index, inputs, row)?.as_usize()];
                Enclosed::constant(entry, self.precision)
            }
            Node::Reduce { .. } if let Some(given) = self.given.get(&id) => given.clone(),
            &Node::Reduce { combine, identity, variable, range: [from, to], body } => {
                let from = self.integer(from, inputs, row)?;
                let to = self.integer(to, inputs, row)?;
                let count = self.take_steps(to.saturating_sub(from).max(Integer::ZERO), row)?;
                let shadowed = self.variables[variable as usize];
                let mut total = Enclosed::exact(identity);
                for step in 0..count {
                    self.variables[variable as usize] = (row.next_epoch(), from + i128::from(step));
                    let term = self.value(body, inputs, row)?;
                    row.left_range |= term.as_real().is_some_and(Enclosure::is_beyond);
                    total = R::apply(combine, &[total, term], self.precision)?;
                }
                self.variables[variable as usize] = shadowed;
                total
            }
        })
    }

    /// Counts the terms of a reduction against the row's limit.
    fn take_steps(&mut self, count: Integer, row: &RowState) -> Attempted<u64> {
        if self.steps_epoch != row.row_epoch {
            self.steps_epoch = row.row_epoch;
            self.steps_left = row.step_limit;
        }
        if count > i128::from(self.steps_left) {
            return Err(Unsettled::Fault(format!(
                "reduces over more than {} terms",
                row.step_limit
            )));
        }
        self.steps_left -= count.as_u64();
        Ok(count.as_u64())
    }
}

impl Walk<'_, Wide> {
    /// Forgets every value that came from the inputs.
    pub fn forget(&mut self) {
        self.given.clear();
        self.values.clear();
    }
}
