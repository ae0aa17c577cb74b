//! Compiles part of a graph to a list of steps over a few reused registers.

use super::graph::{Graph, Id, Node};
use super::products::Products;
use crate::value::{Format, Number, Rounding};
use std::collections::HashMap;

pub(super) struct Step {
    pub node: Node,
    /// Registers. A reduction has its range, then the parameters of its body.
    pub operands: Vec<usize>,
    pub out: usize,
    pub real: bool,
    pub body: Option<Body>,
}

pub(super) struct Constant {
    pub register: usize,
    pub value: Number,
    /// How far the true value may be from it.
    pub radius: f64,
}

/// What a reduction repeats.
pub(super) struct Body {
    pub tape: Tape,
    /// Whether each parameter is a real.
    pub real_parameters: Vec<bool>,
    pub products: Option<Products>,
}

/// The first registers are parameters, which the caller fills: in a reduction's body, its variable
/// and then the values that do not depend on it.
pub struct Tape {
    pub(super) steps: Vec<Step>,
    pub(super) registers: usize,
    pub(super) constants: Vec<Constant>,
    /// Roots with their registers, sorted.
    outputs: Vec<(Id, usize)>,
    pub(super) first_output: usize,
    /// Whether results are judged as doubles.
    pub(super) precise: bool,
}

/// The nodes of a reduction's body that are the same in every round, constants aside.
fn invariants(graph: &Graph, body: Id, variable: u32) -> Vec<Id> {
    let varies = |id: Id| graph.depends(id) >> variable & 1 == 1;
    let nodes = graph
        .reachable(&[body], |id| if varies(id) { tape_operands(graph, id) } else { Vec::new() });
    nodes.into_iter().filter(|&id| !varies(id) && graph.as_constant(id).is_none()).collect()
}

fn tape_operands(graph: &Graph, id: Id) -> Vec<Id> {
    match graph[id] {
        Node::Reduce { variable, range, body, .. } => {
            [&range[..], &invariants(graph, body, variable)].concat()
        }
        ref node => node.operands(),
    }
}

impl Tape {
    pub fn new(graph: &Graph, roots: &[Id], precise: bool) -> Tape {
        Tape::compile(graph, roots, None, &[], precise)
    }

    pub(super) fn register_of(&self, root: Id) -> usize {
        self.outputs[self.outputs.partition_point(|output| output.0 < root)].1
    }

    pub(super) fn compile(
        graph: &Graph,
        roots: &[Id],
        variable: Option<u32>,
        parameters: &[Id],
        precise: bool,
    ) -> Tape {
        let mut homes: HashMap<Id, usize> = parameters.iter().copied().zip(1..).collect();
        let operands_of =
            |id: Id| if parameters.contains(&id) { Vec::new() } else { tape_operands(graph, id) };
        let order: Vec<(Id, Vec<Id>)> = graph
            .reachable(roots, operands_of)
            .into_iter()
            .map(|id| (id, operands_of(id)))
            .collect();
        let mut last_use: HashMap<Id, Id> = HashMap::new();
        for (id, operands) in &order {
            last_use.extend(operands.iter().map(|&operand| (operand, *id)));
        }
        last_use.retain(|id, _| !roots.contains(id) && !parameters.contains(id));

        let mut registers = variable.map_or(0, |_| 1 + parameters.len());
        let mut fresh = || {
            registers += 1;
            registers - 1
        };
        let (mut steps, mut constants, mut free) = (Vec::<Step>::new(), Vec::new(), Vec::new());
        for (id, operands) in order.into_iter().filter(|(id, _)| !parameters.contains(id)) {
            let out = match graph[id] {
                Node::Variable(_) => 0,
                ref node if let Some(value) = graph.as_constant(id) => {
                    let radius = match node {
                        Node::Folded { radius, .. } => radius.round(Format::DOUBLE, Rounding::Up),
                        _ => 0.0,
                    };
                    let register = fresh();
                    constants.push(Constant { register, value, radius });
                    register
                }
                ref node => {
                    let out = free.pop().unwrap_or_else(&mut fresh);
                    let body = Body::of(graph, node, &operands, precise);
                    let operands = operands.iter().map(|operand| homes[operand]).collect();
                    steps.push(Step {
                        node: node.clone(),
                        operands,
                        out,
                        real: graph.is_real(id),
                        body,
                    });
                    out
                }
            };
            if matches!(graph[id], Node::Variable(_) | Node::Constant(_) | Node::Folded { .. }) {
                last_use.remove(&id);
            }
            homes.insert(id, out);
            for operand in operands {
                if last_use.get(&operand) == Some(&id) {
                    last_use.remove(&operand);
                    free.push(homes[&operand]);
                }
            }
        }
        let mut outputs: Vec<_> = roots.iter().map(|root| (*root, homes[root])).collect();
        outputs.sort_unstable();
        let first_output = roots.first().map_or(0, |root| homes[root]);
        Tape { steps, registers, constants, outputs, first_output, precise }
    }
}

impl Body {
    fn of(graph: &Graph, node: &Node, operands: &[Id], precise: bool) -> Option<Body> {
        let &Node::Reduce { variable, body, .. } = node else { return None };
        let parameters = &operands[2..];
        Some(Body {
            tape: Tape::compile(graph, &[body], Some(variable), parameters, precise),
            real_parameters: parameters.iter().map(|&id| graph.is_real(id)).collect(),
            products: Products::recognize(graph, node, parameters).filter(|_| !precise),
        })
    }
}
