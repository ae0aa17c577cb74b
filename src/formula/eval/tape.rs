//! Compiles part of a graph to a list of steps over a few reused registers.

use super::products::Products;
use crate::formula::graph::{Graph, Id, Node};
use crate::value::{Format, Number, Rounding};
use std::collections::HashMap;

/// Computes one node for a block of rows.
pub(super) struct Step {
    pub node: Node,
    /// Registers. A reduction has its range, then the parameters of its body.
    pub operands: Vec<usize>,
    /// The register for the result.
    pub out: usize,
    /// Whether the result is a real.
    pub real: bool,
    /// Only a reduction has one.
    pub body: Option<ReductionBody>,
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
    pub products: Option<Products>,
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
}

/// The nodes of a reduction's body that are the same in every round, constants aside.
fn parameters_of(graph: &Graph, body: Id, variable: u32) -> Vec<Id> {
    let varies = |id: Id| graph.varies_with(id, variable);
    let nodes = graph
        .reachable(&[body], |id| if varies(id) { step_operands(graph, id) } else { Vec::new() });
    nodes.into_iter().filter(|&id| !varies(id) && graph.as_constant(id).is_none()).collect()
}

/// The nodes that must be in registers before the step for `id` runs.
fn step_operands(graph: &Graph, id: Id) -> Vec<Id> {
    match graph[id] {
        Node::Reduce { variable, range, body, .. } => {
            [&range[..], &parameters_of(graph, body, variable)].concat()
        }
        ref node => node.operands(),
    }
}

impl Tape {
    /// With `precise`, the results are to be judged as doubles, so functions take their slower and
    /// more accurate fast forms.
    pub fn new(graph: &Graph, roots: &[Id], precise: bool) -> Tape {
        Tape { precise, ..Tape::default() }.compile(graph, roots, &[])
    }

    /// The tape of nodes inside a reduction, which is given its variable and `parameters`.
    pub(super) fn in_reduction(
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
                    node: node.clone(),
                    operands: operands.iter().map(|operand| homes[operand]).collect(),
                    out,
                    real: graph.is_real(id),
                    body: ReductionBody::of(graph, node, operands, self.precise),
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
    fn of(graph: &Graph, node: &Node, operands: &[Id], precise: bool) -> Option<ReductionBody> {
        let &Node::Reduce { body, .. } = node else { return None };
        let parameters = &operands[2..];
        Some(ReductionBody {
            tape: Tape::in_reduction(graph, &[body], parameters, precise),
            real_parameters: parameters.iter().map(|&id| graph.is_real(id)).collect(),
            // The fused loop adds in plain doubles, which is too coarse to judge a double.
            products: if precise { None } else { Products::recognize(graph, node, parameters) },
        })
    }
}
