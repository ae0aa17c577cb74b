//! Compiles part of a graph to a list of steps over a few reused registers.

use super::along::SpanTotals;
use super::buckets::Buckets;
use super::coordinates::{is_same_in_neighbours, repeat_across_rows};
use super::fold::{FoldBody, fold_operands};
use super::gathered::Gathered;
use super::groups::GroupTape;
use super::products::Products;
use super::weighted::Weighted;
use crate::formula::graph::{Graph, Id, Node};
use crate::value::{Format, Number, Rounding};
use std::collections::HashMap;

/// Computes one node for a block of rows.
pub(super) struct Step {
    pub id: Id,
    pub node: Node,
    /// Registers. A reduction has its range, then the parameters of its body.
    pub operands: Vec<usize>,
    /// The register for the result.
    pub out: usize,
    /// Whether the result is a real.
    pub real: bool,
    /// Whether a real result may be computed in single doubles.
    pub rough: bool,
    /// Only a reduction has one.
    pub body: Option<ReductionBody>,
    /// Only a fold has one.
    pub fold: Option<FoldBody>,
}

/// A register that is filled once.
pub(super) struct ConstantRegister {
    pub register: usize,
    pub value: Number,
    /// How far the true value may be from it.
    pub radius: f64,
}

/// What a reduction repeats. Its parameters are the values that it needs and that do not depend on
/// the reduction's variable: the enclosing tape computes them once.
pub(super) struct ReductionBody {
    pub tape: Tape,
    /// Whether each parameter is a real.
    pub real_parameters: Vec<bool>,
    /// The forms that have a loop of their own.
    pub products: Option<Products>,
    pub gathered: Option<Gathered>,
    pub weighted: Option<Weighted>,
    pub buckets: Option<Buckets>,
    /// Whether the same terms, from the same start, come up again in other rows or in other terms of
    /// a reduction around this one.
    pub repeats: bool,
    /// Whether it repeats, and is within another reduction.
    pub is_shared_inner: bool,
    /// Whether the body has such a reduction, and neighbouring rows share it.
    pub has_shared_inner: bool,
    pub spans: SpanTotals,
}

/// The steps that compute some nodes, its roots. In the tape of a reduction's body, register 0 is
/// the variable and the parameters follow; the reduction fills those.
#[derive(Default)]
pub struct Tape {
    pub(super) steps: Vec<Step>,
    /// How many registers the steps need.
    pub(super) registers: usize,
    pub(super) constants: Vec<ConstantRegister>,
    /// Roots with their registers, sorted.
    outputs: Vec<(Id, usize)>,
    /// The register of the first root.
    pub(super) first_output: usize,
    pub(super) precise: bool,
    /// Computes the parameters of an outermost tape.
    pub(super) groups: Option<Box<GroupTape>>,
}

/// The nodes of a reduction's body that are the same in every round, constants aside.
pub(super) fn parameters_of(graph: &Graph, body: Id, variable: u32) -> Vec<Id> {
    let varies = |id: Id| graph.varies_with(id, variable);
    let nodes = graph
        .reachable(&[body], |id| if varies(id) { step_operands(graph, id) } else { Vec::new() });
    nodes.into_iter().filter(|&id| !varies(id) && graph.as_constant(id).is_none()).collect()
}

/// The nodes that must be in registers before the step for `id` runs.
pub(super) fn step_operands(graph: &Graph, id: Id) -> Vec<Id> {
    match graph[id] {
        Node::Reduce { variable, range, body, .. } => {
            [&range[..], &parameters_of(graph, body, variable)].concat()
        }
        Node::Fold(ref fold) => fold_operands(graph, fold),
        ref node => node.operands(),
    }
}

impl Tape {
    /// With `precise`, the results are to be judged as doubles, so functions take their slower and
    /// more accurate fast forms.
    pub fn new(graph: &Graph, roots: &[Id], precise: bool) -> Tape {
        let Some(groups) = GroupTape::new(graph, roots, precise) else {
            return Tape { precise, ..Tape::default() }.compile(graph, roots, &[]);
        };
        let parameters: Vec<Id> = groups.results.iter().map(|&(id, _)| id).collect();
        Tape {
            groups: Some(Box::new(groups)),
            ..Tape::with_parameters(graph, roots, &parameters, precise)
        }
    }

    /// Lets every step be rough that the `sharp` nodes do not need. That is for limits, of which a few
    /// digits are enough. Those of doubles are themselves differences of nearly equal doubles.
    pub fn roughen_all_but(&mut self, graph: &Graph, sharp: &[Id]) {
        if !self.precise {
            self.roughen(&graph.ids_needed_by(sharp));
        }
    }

    /// `sharp` is sorted.
    fn roughen(&mut self, sharp: &[Id]) {
        if let Some(groups) = &mut self.groups {
            groups.tape.roughen(sharp);
        }
        for step in &mut self.steps {
            step.rough = step.real && sharp.binary_search(&step.id).is_err();
            if let Some(body) = &mut step.body {
                body.tape.roughen(sharp);
                if let Some(weighted) = &mut body.weighted {
                    weighted.weights.roughen(sharp);
                }
            }
        }
    }

    /// A tape that is given the values of `parameters` and, inside a reduction, its variable.
    pub(super) fn with_parameters(
        graph: &Graph,
        roots: &[Id],
        parameters: &[Id],
        precise: bool,
    ) -> Tape {
        let registers = 1 + parameters.len();
        Tape { registers, precise, ..Tape::default() }.compile(graph, roots, parameters)
    }

    pub(super) fn register_of(&self, root: Id) -> usize {
        let position = self.outputs.binary_search_by_key(&root, |(id, _)| *id);
        self.outputs[position.expect("only the roots of a tape are asked for")].1
    }

    fn compile(mut self, graph: &Graph, roots: &[Id], parameters: &[Id]) -> Tape {
        let operands_of =
            |id: Id| if parameters.contains(&id) { Vec::new() } else { step_operands(graph, id) };
        let mut order = graph.reachable(roots, operands_of);
        order.retain(|id| !parameters.contains(id));
        let operand_lists: Vec<Vec<Id>> = order.iter().map(|&id| operands_of(id)).collect();

        // For each node whose register can be used again, the last node that reads it.
        let mut last_reader: HashMap<Id, Id> = HashMap::new();
        for (&id, operands) in order.iter().zip(&operand_lists) {
            last_reader.extend(operands.iter().map(|&operand| (operand, id)));
        }
        last_reader.retain(|&id, _| {
            let is_preset =
                matches!(graph[id], Node::Variable(_) | Node::Constant(_) | Node::Folded { .. });
            !(is_preset || roots.contains(&id) || parameters.contains(&id))
        });

        let mut homes: HashMap<Id, usize> = parameters.iter().copied().zip(1..).collect();
        let mut free = Vec::new();
        for (&id, operands) in order.iter().zip(&operand_lists) {
            let node = &graph[id];
            let home = if let Node::Variable(_) = node {
                0
            } else if let Some(value) = graph.as_constant(id) {
                self.add_constant(node, value)
            } else {
                let out = free.pop().unwrap_or_else(|| self.new_register());
                self.steps.push(Step {
                    id,
                    node: node.clone(),
                    operands: operands.iter().map(|operand| homes[operand]).collect(),
                    out,
                    real: graph.is_real(id),
                    rough: false,
                    body: ReductionBody::of(graph, id, operands, self.precise),
                    fold: if let Node::Fold(fold) = node {
                        Some(FoldBody::new(graph, fold))
                    } else {
                        None
                    },
                });
                out
            };
            homes.insert(id, home);
            for operand in operands {
                if last_reader.get(operand) == Some(&id) {
                    last_reader.remove(operand);
                    free.push(homes[operand]);
                }
            }
        }
        self.outputs = roots.iter().map(|root| (*root, homes[root])).collect();
        self.outputs.sort_unstable();
        self.first_output = roots.first().map_or(0, |root| homes[root]);
        self
    }

    fn new_register(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    fn add_constant(&mut self, node: &Node, value: Number) -> usize {
        let radius = match node {
            Node::Folded { radius, .. } => radius.round(Format::DOUBLE, Rounding::Up),
            _ => 0.0,
        };
        let register = self.new_register();
        self.constants.push(ConstantRegister { register, value, radius });
        register
    }
}

impl ReductionBody {
    fn of(graph: &Graph, id: Id, operands: &[Id], precise: bool) -> Option<ReductionBody> {
        let node = &graph[id];
        let &Node::Reduce { body, range: [from, _], .. } = node else { return None };
        let parameters = &operands[2..];
        let tape = Tape::with_parameters(graph, &[body], parameters, precise);
        let dependence = graph.dependence(id);
        let innermost = dependence.innermost_variable();
        let skips_a_variable =
            (0..innermost.unwrap_or(0)).any(|outer| !dependence.on_variable(outer));
        let repeats = skips_a_variable || repeat_across_rows(graph, &[from, body]);
        let has_shared_inner = tape.steps.iter().any(|step| {
            step.body.as_ref().is_some_and(|inner| inner.is_shared_inner)
                && is_same_in_neighbours(graph, step.id)
        });
        Some(ReductionBody {
            tape,
            real_parameters: parameters.iter().map(|&id| graph.is_real(id)).collect(),
            // The fused loops add in plain doubles, which is too coarse to judge a double.
            products: if precise { None } else { Products::recognize(graph, node, parameters) },
            gathered: if precise { None } else { Gathered::recognize(graph, node, parameters) },
            weighted: if precise { None } else { Weighted::recognize(graph, node, parameters) },
            buckets: Buckets::recognize(graph, node, parameters, precise),
            repeats,
            is_shared_inner: innermost.is_some()
                && (skips_a_variable || repeat_across_rows(graph, &[id])),
            has_shared_inner,
            spans: SpanTotals::default(),
        })
    }
}
