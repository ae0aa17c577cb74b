//! What a tolerance surely allows in each lane of a block, given the fast reference's own error.

use super::tally::Measure;
use crate::formula::{Graph, Id, Machine, Node};
use crate::spec::model::Alternative;
use crate::value::{Ball, Format, LANES, SLACK};
use crate::{any_lane, each_lane, with_format};

/// Bits that no result is compared as.
pub(super) const NOTHING: u64 = 0x7ff0_0000_0000_0001;

/// Among subnormal doubles, each product in a limit may round up by a whole step.
const STEPS: f64 = f64::from_bits(2);

/// What the results of a block must be under one alternative.
pub(super) struct Limits {
    /// The correctly rounded value, as `canonical` bits or an integer's.
    pub rounded: [u64; LANES],
    /// A distance from the reference that is surely allowed; negative if there is none.
    pub allowed: [f64; LANES],
    /// A zero of the wrong sign.
    pub forbidden: [u64; LANES],
    /// What errors are measured in.
    pub unit: [f64; LANES],
}

#[inline(always)]
fn least(ball: Ball) -> f64 {
    ball.mid - ball.spread()
}

#[inline(always)]
fn least_magnitude(ball: Ball) -> f64 {
    ball.abs().ends().0.max(0.0)
}

/// Whether a zero on the fast path has the right sign even if it has a radius: one that a function
/// gave does, but one from cancellation may not.
pub(super) fn zeros_have_signs(graph: &Graph, id: Id, depth: u32) -> bool {
    let all = |operands: &[Id]| {
        depth > 0 && operands.iter().all(|&id| zeros_have_signs(graph, id, depth - 1))
    };
    match &graph[id] {
        Node::Apply(function, operands) => {
            let by_constant = || graph.as_constant(operands[1]).is_some() && all(&operands[..1]);
            function.is_transcendental()
                || (function.name == "#negate" && all(operands))
                || (["*", "/"].contains(&function.name) && by_constant())
        }
        Node::Select([_, branches @ ..]) => all(branches),
        Node::Constant(_) | Node::Folded { .. } | Node::Column { .. } | Node::Load { .. } => true,
        _ => false,
    }
}

/// Adds to `unbounded` the defined lanes where one of the alternative's limits is surely infinite.
pub(super) fn add_unbounded(
    machine: &Machine,
    graph: &Graph,
    alternative: &Alternative,
    defined: &[u64; LANES],
    unbounded: &mut Vec<usize>,
) {
    let value = machine.result(alternative.value);
    let exact = alternative.exact.map(|id| machine.result(id));
    for id in [alternative.ulp, alternative.abs, alternative.rel].into_iter().flatten() {
        let limit = machine.result(id);
        // Lint refuses a constant limit that is infinite.
        if graph.as_constant(id).is_some() || !any_lane!(lane => limit.mid[lane] == f64::INFINITY) {
            continue;
        }
        for lane in (0..LANES).filter(|&lane| defined[lane] != 0) {
            let is_infinite =
                limit.mid[lane] == f64::INFINITY && limit.radius[lane] == 0.0 && !limit.doubt[lane];
            let ball = value.ball(lane);
            let is_number = ball.mid.is_finite() && ball.is_sound() && !value.doubt[lane];
            let applies = exact.is_none_or(|exact| exact.int[lane] == 0 && !exact.doubt[lane])
                && (Some(id) != alternative.rel || (ball.mid != 0.0 && ball.has_sign()));
            if is_infinite && is_number && applies {
                unbounded.push(lane);
            }
        }
    }
    unbounded.sort_unstable();
    unbounded.dedup();
}

impl Limits {
    pub fn allow(
        &mut self,
        machine: &Machine,
        alternative: &Alternative,
        format: Format,
        measure: Measure,
        [signed_zero, zeros_have_signs]: [bool; 2],
    ) {
        let value = machine.result(alternative.value);
        match alternative.ulp.map(|id| machine.result(id)) {
            Some(ulp) => with_format!(format, F => each_lane!(lane => {
                let unit = F.ulp(least_magnitude(value.ball(lane)));
                let count = least(ulp.ball(lane));
                // Among subnormal doubles only whole steps are exact.
                let count = if unit < f64::MIN_POSITIVE { count.floor() } else { count };
                (self.unit[lane], self.allowed[lane]) = (unit, (count * unit).max(-1.0));
            })),
            None => self.allowed = [-1.0; LANES],
        }
        if let Some(abs) = alternative.abs.map(|id| machine.result(id)) {
            each_lane!(lane => self.allowed[lane] = (least(abs.ball(lane)) - STEPS).max(self.allowed[lane]));
        }
        if let Some(rel) = alternative.rel.map(|id| machine.result(id)) {
            each_lane!(lane => self.allowed[lane] = (least(rel.ball(lane)) * least_magnitude(value.ball(lane)) - STEPS).max(self.allowed[lane]));
        }
        if measure == Measure::Limit {
            self.unit = self.allowed;
        }
        each_lane!(lane => {
            let ball = value.ball(lane);
            let may_be_zero = signed_zero & (ball.mid.abs() <= ball.spread());
            let has_sign = (ball.mid == 0.0) & (zeros_have_signs | (ball.radius == 0.0));
            self.forbidden[lane] = if may_be_zero { (-ball.mid).to_bits() } else { NOTHING };
            let allowed = self.allowed[lane].min(f64::MAX) * (2.0 - SLACK) - ball.radius * SLACK;
            self.allowed[lane] = if may_be_zero & !has_sign { -1.0 } else { allowed };
        });
        if let Some(exact) = alternative.exact.map(|id| machine.result(id)) {
            each_lane!(lane => self.allowed[lane] = if exact.int[lane] != 0 { -1.0 } else { self.allowed[lane] });
        }
        let parts = [
            Some(alternative.value),
            alternative.ulp,
            alternative.abs,
            alternative.rel,
            alternative.exact,
        ];
        for block in
            parts.into_iter().flatten().map(|id| machine.result(id)).filter(|block| block.any_doubt)
        {
            each_lane!(lane => self.allowed[lane] = if block.doubt[lane] { -1.0 } else { self.allowed[lane] });
        }
    }
}
