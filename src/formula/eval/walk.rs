//! One attempt of the exact path: walks the graph for one row, at one precision.

use super::entry::{Recomputed, require_computed};
use super::inputs::Inputs;
use super::partial::PartialTotals;
use super::row::{Epoch, RowState};
use crate::formula::fold::FoldLoop;
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::{Attempted, Enclosed, Enclosure, Function, Op, Precision, Real, Unsettled};
use crate::value::{Integer, Long, Number, Wide};
use foldhash::HashMap;

/// More than reductions can nest.
pub(super) const MAX_LEVELS: usize = 30;

/// A value, and the epoch of the last change that it has taken in.
#[derive(Clone, Copy)]
struct Dated<T> {
    epoch: Epoch,
    value: T,
}

pub(super) struct Walk<'a, R> {
    pub graph: &'a Graph,
    pub precision: Precision,
    pub recomputed: Recomputed<'a, R>,
    pub partial_totals: PartialTotals<R>,
    /// By the position of the node.
    values: Vec<Option<Dated<Enclosed<R>>>>,
    /// By the depth of the reduction.
    variables: [Dated<Integer>; MAX_LEVELS],
    /// Values of this row's reductions that need not be computed.
    given: HashMap<Id, Enclosed<R>>,
    steps_left: u64,
    /// The row's epoch for which `steps_left` counts.
    steps_epoch: Epoch,
}

impl<'a, R: Real> Walk<'a, R> {
    pub fn new(graph: &'a Graph, precision: Precision) -> Walk<'a, R> {
        Walk {
            graph,
            precision,
            recomputed: Recomputed::default(),
            partial_totals: PartialTotals::default(),
            values: Vec::new(),
            variables: [Dated { epoch: 0, value: Integer::ZERO }; MAX_LEVELS],
            given: HashMap::default(),
            steps_left: 0,
            steps_epoch: 0,
        }
    }

    pub fn value(&mut self, id: Id, inputs: Inputs, row: &mut RowState) -> Attempted<Enclosed<R>> {
        let dependence = self.graph.dependence(id);
        let epoch = match dependence.innermost_variable() {
            Some(variable) => self.variables[variable as usize].epoch,
            None => row.last_change(dependence),
        };
        let position = id.position();
        if self.values.len() <= position {
            self.values.resize(position + 1, None);
        }
        if let Some(kept) = &self.values[position]
            && kept.epoch == epoch
        {
            return Ok(kept.value.clone());
        }
        let value = self.compute(id, inputs, row)?;
        self.values[position] = Some(Dated { epoch, value: value.clone() });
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
            &Node::Variable(level) => Enclosed::Int(self.variables[level as usize].value),
            Node::Apply(function, operands) => self.apply(function, operands, inputs, row)?,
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
                require_computed(graph, inputs, slot, at)?;
                let bits = scalar.read(inputs.memory[slot], at);
                row.note_if_sought(slot, at, scalar, bits);
                let dependence = graph.dependence(id);
                if dependence.on_row && dependence.innermost_variable().is_none() {
                    row.note_read(slot, scalar, bits);
                }
                Enclosed::exact(row.input(slot, scalar, bits))
            }
            &Node::Entry { slot, index, .. } => {
                let position = self.integer(index, inputs, row)?.as_usize();
                self.entry(slot, position, inputs, row)?
            }
            Node::Pick { table, index } => {
                let entry: Number = table[self.integer(*index, inputs, row)?.as_usize()];
                Enclosed::constant(entry, self.precision)
            }
            Node::Reduce { .. } | Node::Fold(_) if let Some(given) = self.given.get(&id) => {
                given.clone()
            }
            Node::Fold(fold) => self.fold(fold, inputs, row)?,
            Node::State { .. } => unreachable!("a fold gives its state a value before each step"),
            &Node::Reduce { variable, range: [from, to], .. } => {
                let from = self.integer(from, inputs, row)?;
                let to = self.integer(to, inputs, row)?;
                self.take_steps(to.saturating_sub(from).max(Integer::ZERO), row)?;
                let shadowed = self.variables[variable as usize];
                let total = self.reduce(id, from..to, inputs, row);
                self.variables[variable as usize] = shadowed;
                total?
            }
        })
    }

    pub fn variable(&self, level: u32) -> Integer {
        self.variables[level as usize].value
    }

    pub fn set_variable(&mut self, level: u32, value: Integer, row: &mut RowState) {
        self.variables[level as usize] = Dated { epoch: row.next_epoch(), value };
    }

    /// Has the node computed again when it is next needed.
    pub fn forget(&mut self, id: Id) {
        if let Some(kept) = self.values.get_mut(id.position()) {
            *kept = None;
        }
    }

    fn fold(
        &mut self,
        fold: &FoldLoop,
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<Enclosed<R>> {
        let from = self.integer(fold.range[0], inputs, row)?;
        let to = self.integer(fold.range[1], inputs, row)?;
        let count = self.take_steps(to.saturating_sub(from).max(Integer::ZERO), row)?;
        let starts = fold.parts.iter().map(|part| self.value(part.start, inputs, row));
        let mut state = starts.collect::<Attempted<Vec<_>>>()?;
        self.values.resize(self.graph.size(), None);
        // Sub-formulas are shared, so a fold around this one may have the same variable and state.
        let shadowed = self.variables[fold.variable as usize];
        let outer_state: Vec<_> =
            fold.parts.iter().map(|part| self.values[part.state.position()].take()).collect();
        for step in 0..count {
            let epoch = row.next_epoch();
            self.variables[fold.variable as usize] =
                Dated { epoch, value: from + i128::from(step) };
            for (part, value) in fold.parts.iter().zip(state.drain(..)) {
                self.values[part.state.position()] = Some(Dated { epoch, value });
            }
            for part in &fold.parts {
                state.push(self.value(part.step, inputs, row)?);
            }
        }
        self.variables[fold.variable as usize] = shadowed;
        for (part, outer) in fold.parts.iter().zip(outer_state) {
            self.values[part.state.position()] = outer;
        }
        Ok(state.swap_remove(0))
    }

    fn apply(
        &mut self,
        function: &Function,
        operands: &[Id],
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<Enclosed<R>> {
        let mut values = [const { Enclosed::Int(Integer::ZERO) }; 3];
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.value(operand, inputs, row)?;
        }
        // A value equals itself however little is known of it, as in `x != x`.
        let cancels = matches!(function.op(), Op::Compare(_) | Op::Subtract);
        if cancels && operands[0] == operands[1] {
            let same = Enclosed::exact(values[0].number());
            values[..2].fill(same);
        }
        let values = &values[..operands.len()];
        row.left_range |= values.iter().filter_map(Enclosed::as_real).any(Enclosure::is_beyond);
        R::apply(function, values, self.precision)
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
    /// Forgets every value, and takes those of some reductions as given.
    pub fn start_from(&mut self, reductions: impl Iterator<Item = (Id, Enclosed<Wide>)>) {
        self.values.clear();
        self.given.clear();
        self.given.extend(reductions);
    }
}

impl Walk<'_, Long> {
    /// The value of a node as the final result of this attempt.
    pub fn in_128_bits(
        &mut self,
        id: Id,
        inputs: Inputs,
        row: &mut RowState,
    ) -> Attempted<Enclosed<Wide>> {
        self.value(id, inputs, row)?.as_result(self.precision)
    }
}
