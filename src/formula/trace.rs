//! Follows a formula through one row, to show what it read and why a condition is false.
//!
//! It takes only the branches that the row takes, and only the first terms of a long reduction.

use super::eval::{Evaluator, Exact, Inputs, Tape};
use super::graph::{Graph, Id, Node};
use crate::reference::{IntegerOp, Op};
use crate::value::{Integer, Number, Rounding, Scalar};
use std::collections::{HashSet, VecDeque};

/// A trace only explains a failure, so it gives up on an index or a condition with more terms.
const STEP_LIMIT: u64 = 1 << 16;
/// The most nodes that one trace visits.
const MAX_VISITS: usize = 2000;
/// A reduction with up to this many terms is followed in full, and a longer one for `FIRST_TERMS`.
const SHORT_REDUCTION: i128 = 9;
const FIRST_TERMS: i128 = 2;

/// The values of the variables of some reductions, the outermost first.
type Variables = Vec<(u32, Integer)>;

/// A scalar that was read, at byte `offset` of its slot.
#[derive(Clone, Copy, PartialEq)]
pub struct TracedRead {
    pub slot: usize,
    pub offset: usize,
    pub value: Number,
}

/// What a formula read, with what it read outside its reductions first.
#[derive(Default)]
pub struct Reads {
    pub scalars: Vec<TracedRead>,
    /// Whether it read more than these.
    pub has_more: bool,
}

/// A comparison that is false, with the values of its sides.
pub struct FalseComparison {
    pub sides: [Number; 2],
    pub operator: &'static str,
}

pub struct Trace<'a> {
    /// A copy, to which the trace adds the nodes that fix variables.
    graph: Graph,
    inputs: Inputs<'a>,
    row: usize,
}

impl<'a> Trace<'a> {
    pub fn new(graph: &Graph, inputs: Inputs<'a>, row: usize) -> Trace<'a> {
        Trace { graph: graph.clone(), inputs, row }
    }

    /// `id` with the values of its variables, if they are all given. A sum of one term gives each.
    fn closed(&mut self, mut id: Id, variables: &Variables) -> Option<Id> {
        let is_real = self.graph.is_real(id);
        let identity = if is_real { Number::real(-0.0) } else { Number::int(0) };
        for &(variable, value) in variables.iter().rev() {
            let range = [value, value + 1].map(|end| self.graph.constant(Number::Int(end)));
            let combine = Op::Add.function(is_real);
            id = self.graph.insert(Node::Reduce { combine, identity, variable, range, body: id });
        }
        self.graph.dependence(id).innermost_variable().is_none().then_some(id)
    }

    fn value(&mut self, id: Id, variables: &Variables, step_limit: u64) -> Option<Number> {
        let id = self.closed(id, variables)?;
        let mut exact = Exact::new(&self.graph, step_limit);
        exact.seek(self.row, &[]);
        exact.value(id, self.inputs).ok()
    }

    fn integer(&mut self, id: Id, variables: &Variables) -> Option<Integer> {
        self.value(id, variables, STEP_LIMIT).map(Number::to_integer)
    }

    fn read(&mut self, id: Id, variables: &Variables) -> Option<TracedRead> {
        let (slot, index, stride, offset) = match self.graph[id] {
            Node::Load { slot, index, stride, offset, .. } => (slot, index, stride, offset),
            Node::Entry { slot, index, .. } => {
                (slot, index, self.graph.arrays[slot].kind.size(), 0)
            }
            _ => return None,
        };
        let offset = offset + stride * self.integer(index, variables)?.as_usize();
        Some(TracedRead { slot, offset, value: self.value(id, variables, STEP_LIMIT)? })
    }

    /// Up to `most` of the scalars that `root` reads from the slots that are `wanted`. Of a false
    /// `all`, it follows the term that is false.
    pub fn reads(&mut self, root: Id, most: usize, wanted: impl Fn(usize) -> bool) -> Reads {
        let mut reads = Reads::default();
        let mut seen = HashSet::new();
        // The terms of reductions wait at the back, and operands go to the front.
        let mut pending = VecDeque::from([(root, Variables::new())]);
        while let Some((id, variables)) = pending.pop_front() {
            if !self.graph.dependence(id).on_inputs || !seen.insert((id, variables.clone())) {
                continue;
            }
            let mut operands = self.graph[id].operands();
            match self.graph[id] {
                Node::Select([condition, then, otherwise]) => {
                    operands.truncate(1);
                    let holds = self.integer(condition, &variables);
                    operands.extend(holds.map(|holds| if holds != 0 { then } else { otherwise }));
                }
                Node::Load { slot, .. } | Node::Entry { slot, .. } if wanted(slot) => {
                    let read = self.read(id, &variables);
                    reads.scalars.extend(read.filter(|new| !reads.scalars.contains(new)));
                }
                // What a step reads may depend on the state, which only the whole loop gives.
                Node::Fold(ref fold) => {
                    operands = fold.entry_values();
                    reads.has_more = true;
                }
                Node::Reduce { body, .. } => {
                    operands.pop();
                    let terms = self.terms_to_follow(id, &variables, &mut reads.has_more);
                    pending.extend(terms.into_iter().map(|inner| (body, inner)));
                }
                _ => {}
            }
            if reads.scalars.len() > most || seen.len() > MAX_VISITS {
                reads.scalars.truncate(most);
                reads.has_more = true;
                break;
            }
            for operand in operands.into_iter().rev() {
                pending.push_front((operand, variables.clone()));
            }
        }
        reads
    }

    /// The variables of the terms of a reduction that are worth showing.
    fn terms_to_follow(
        &mut self,
        id: Id,
        outer: &Variables,
        has_more: &mut bool,
    ) -> Vec<Variables> {
        if let Some(inner) = self.first_false_term(id, outer) {
            return vec![inner];
        }
        let Node::Reduce { variable, range, .. } = self.graph[id] else { return Vec::new() };
        let [Some(from), Some(to)] = range.map(|end| self.integer(end, outer)) else {
            return Vec::new();
        };
        let count = to.saturating_sub(from).max(Integer::ZERO);
        *has_more |= count > SHORT_REDUCTION;
        let shown = if count > SHORT_REDUCTION { FIRST_TERMS } else { count.as_i128() };
        (0..shown).map(|step| with_variable(outer, variable, from + step)).collect()
    }

    /// If `id` is an `all` that is false, the variables of its first false term.
    fn first_false_term(&mut self, id: Id, outer: &Variables) -> Option<Variables> {
        let Node::Reduce { combine, identity, variable, range, body } = self.graph[id] else {
            return None;
        };
        if combine.op() != Op::Integer(IntegerOp::And) || identity != Number::int(1) {
            return None;
        }
        let none = Number::int(i64::MAX);
        let counter = self.graph.add(Node::Variable(variable));
        let body = self.graph.build(body.select(i64::MAX, counter));
        let combine = Op::Min.function(false);
        let first =
            self.graph.insert(Node::Reduce { combine, identity: none, variable, range, body });
        let first = self.closed(first, outer)?;
        // An `all` may run over a whole buffer, which would take the exact path far longer.
        let tape = Tape::new(&self.graph, &[first], true);
        let mut evaluator = Evaluator::new(&self.graph, &tape, u64::MAX);
        evaluator.run(self.inputs, self.row, 1);
        let bits = evaluator.stored(first, self.inputs, Scalar::Long, Rounding::default()).ok()?[0];
        let first = Some(bits as i64).filter(|&first| first != i64::MAX)?;
        Some(with_variable(outer, variable, first.into()))
    }

    /// The comparison that makes `condition` false. The row has been judged, so no limit is needed.
    pub fn false_comparison(&mut self, mut condition: Id) -> Option<FalseComparison> {
        let mut variables = Variables::new();
        loop {
            match self.graph[condition].clone() {
                Node::Apply(function, sides) if matches!(function.op(), Op::Compare(_)) => {
                    let left = self.value(sides[0], &variables, u64::MAX)?;
                    let right = self.value(sides[1], &variables, u64::MAX)?;
                    return Some(FalseComparison { sides: [left, right], operator: function.name });
                }
                // `a && b` and `a || b` are choices, and the part that was evaluated last is false.
                Node::Select([first, then, otherwise]) => {
                    let holds = self.value(first, &variables, u64::MAX)?.is_true();
                    let taken = if holds { then } else { otherwise };
                    condition = if self.graph.as_constant(taken).is_none() {
                        taken
                    } else {
                        Some(first).filter(|_| !holds)?
                    };
                }
                Node::Reduce { body, .. } => {
                    variables = self.first_false_term(condition, &variables)?;
                    condition = body;
                }
                _ => return None,
            }
        }
    }
}

/// A reduction that reuses a variable is shared by all terms around it, so it needs none from there on.
fn with_variable(outer: &Variables, variable: u32, value: Integer) -> Variables {
    let kept = outer.iter().copied().filter(|&(level, _)| level < variable);
    kept.chain([(variable, value)]).collect()
}
