//! The sums of products of floats whose indices or ranges follow no pattern, as in a sparse matrix.
//!
//! Each round loads both factors for all rows. As in `products`, the magnitudes and the squares come
//! from the same pass.

use super::lane::Parameters;
use super::machine::{Machine, Pass};
use super::products::{Summed, Totals, TotalsKey};
use super::ranges::LaneRanges;
use super::tape::Tape;
use crate::formula::graph::{Graph, Id, Node};
use crate::reference::Op;
use crate::value::{Block, Scalar, each_lane};

pub(super) struct Gathered {
    /// Loads the factors.
    pub tape: Tape,
    factors: [Id; 2],
    key: TotalsKey,
    summed: Summed,
}

impl Gathered {
    pub fn recognize(graph: &Graph, node: &Node, parameters: &[Id]) -> Option<Gathered> {
        let &Node::Reduce { combine, variable, range, body, .. } = node else { return None };
        let (product, summed) = Summed::of(graph, body);
        let factors: [Id; 2] = graph.operands_if(product, Op::Multiply)?.try_into().ok()?;
        let is_float = |&id: &Id| {
            matches!(graph[id], Node::Load { scalar: Scalar::Float | Scalar::Half, .. })
                && graph.varies_with(id, variable)
        };
        (combine.op() == Op::Add && factors.iter().all(is_float)).then(|| Gathered {
            tape: Tape::with_parameters(graph, &factors, parameters, false),
            factors,
            key: TotalsKey { range, product },
            summed,
        })
    }

    /// It declines, and gives false, if a factor is in doubt.
    pub fn evaluate(
        &self,
        machine: &mut Machine,
        pass: &mut Pass,
        parameters: Parameters,
        ranges: &LaneRanges,
        totals: &mut Totals,
        out: &mut Block,
    ) -> bool {
        let longest = ranges.longest();
        if totals.key != Some(self.key) {
            *totals = Totals::default();
            machine.set_parameters(parameters.blocks);
            for round in 0..longest {
                let variable = machine.variable();
                each_lane!(lane => variable.int[lane] = ranges.from[lane] + round);
                pass.memory.terms += ranges.count as u64;
                machine.run_steps(pass, 0, ranges.count);
                let has_term = |lane: usize| ranges.from[lane] + round < ranges.to[lane];
                let [a, b] = self.factors.map(|id| machine.result(id));
                let is_in_doubt = |lane: usize| has_term(lane) && (a.doubt[lane] || b.doubt[lane]);
                if (a.any_doubt || b.any_doubt) && (0..ranges.count).any(is_in_doubt) {
                    return false;
                }
                each_lane!(lane => {
                    let product = a.mid[lane] * b.mid[lane];
                    let product = if has_term(lane) { product } else { 0.0 };
                    totals.signed[lane] += product;
                    totals.magnitudes[lane] += product.abs();
                    totals.squares[lane] += product * product;
                });
            }
            totals.key = Some(self.key);
        }
        totals.write(self.summed, longest as usize, out);
        true
    }
}
