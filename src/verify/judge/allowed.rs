//! What one alternative surely allows in each lane of a block.

use super::bounds::{Bounds, LimitKind, NO_DISTANCE, allowed_distance, ulp_bounds};
use crate::formula::{Graph, Id, Machine, Node};
use crate::reference::Op;
use crate::spec::model::Alternative;
use crate::value::{Block, Format, LANES, Rounding, Scalar, each_lane, with_format, with_rounding};
use crate::verify::tally::Measure;

/// Bits that no result is compared as: a signalling NaN, which [`ZeroSign::canonical`] never gives.
pub const NO_BITS: u64 = 0x7ff0_0000_0000_0001;

/// How deep into a formula [`zeros_have_signs`] looks. Giving up costs time, and never a verdict.
const SIGN_SEARCH_DEPTH: u32 = 8;

/// Whether -0 and +0 are different results.
#[derive(Clone, Copy, PartialEq)]
pub enum ZeroSign {
    Matters,
    Ignored,
}

impl ZeroSign {
    /// Gives a function from a number to bits that are equal for equal results. All NaNs are one.
    #[inline(always)]
    pub fn canonical(self) -> impl Fn(f64) -> u64 + Copy {
        // Adding -0 changes nothing, and adding +0 turns -0 into +0, with no branch.
        let zero = if self == ZeroSign::Matters { -0.0 } else { 0.0 };
        #[inline(always)]
        move |x: f64| {
            let sum = x + zero;
            if sum.is_nan() { f64::NAN.to_bits() } else { sum.to_bits() }
        }
    }
}

/// How the floating results of one output are compared.
#[derive(Clone, Copy)]
pub struct FloatOutput {
    pub format: Format,
    pub measure: Measure,
    pub zero_sign: ZeroSign,
}

/// The results that surely pass under one alternative.
pub struct Allowed {
    /// The correctly rounded value, as canonical bits or an integer's. It is `NO_BITS` where the
    /// fast path cannot tell which way the value rounds.
    pub rounded: [u64; LANES],
    /// The inner bound on the distance from the reference; negative if no distance is sure to pass.
    pub distance: [f64; LANES],
    /// The bits of a zero of the wrong sign, which fails however near it is; else `NO_BITS`.
    pub wrong_zero: [u64; LANES],
    /// What errors are measured in.
    pub unit: [f64; LANES],
}

/// Whether a zero on the fast path has the right sign even if it has a radius. One that a function
/// gave does, but one that comes of cancellation may not.
fn zeros_have_signs(graph: &Graph, id: Id, depth: u32) -> bool {
    let all_have = |operands: &[Id]| {
        depth > 0 && operands.iter().all(|&operand| zeros_have_signs(graph, operand, depth - 1))
    };
    match &graph[id] {
        Node::Apply(function, _) if function.is_transcendental() => true,
        Node::Apply(function, operands) => match function.op() {
            Op::Negate => all_have(operands),
            Op::Multiply | Op::Divide => {
                graph.as_constant(operands[1]).is_some() && all_have(&operands[..1])
            }
            _ => false,
        },
        Node::Select([_, branches @ ..]) => all_have(branches),
        Node::Constant(_) | Node::Folded { .. } | Node::Column { .. } | Node::Load { .. } => true,
        _ => false,
    }
}

impl Allowed {
    pub fn new() -> Allowed {
        Allowed {
            rounded: [0; LANES],
            distance: [0.0; LANES],
            wrong_zero: [0; LANES],
            unit: [0.0; LANES],
        }
    }

    /// Fills in `rounded`.
    pub fn round(&mut self, value: &Block, scalar: Scalar, rounding: Rounding, zero: ZeroSign) {
        let Some(format) = scalar.format() else {
            let mask = scalar.mask();
            each_lane!(lane => self.rounded[lane] = value.int[lane] as u64 & mask);
            return;
        };
        let canonical = zero.canonical();
        with_rounding!(format, rounding, F, mode => if value.exact {
            each_lane!(lane => self.rounded[lane] = canonical(F.round(value.mid[lane], mode!())));
        } else {
            each_lane!(lane => {
                let (rounded, is_certain) = value.ball(lane).round(F, mode!());
                let bits = canonical(rounded);
                self.rounded[lane] = if is_certain { bits } else { NO_BITS };
            });
        });
    }

    /// Fills in all but `rounded`, from the alternative's tolerance.
    pub fn apply_tolerance(
        &mut self,
        graph: &Graph,
        machine: &Machine,
        alternative: &Alternative,
        output: FloatOutput,
    ) {
        self.take_widest_limit(machine, alternative, output.format);
        if output.measure == Measure::Limit {
            self.unit = self.distance;
        }
        let value = machine.result(alternative.value);
        let sign_matters = output.zero_sign == ZeroSign::Matters;
        let zeros_have_signs = zeros_have_signs(graph, alternative.value, SIGN_SEARCH_DEPTH);
        each_lane!(lane => {
            let ball = value.ball(lane);
            let may_be_zero = sign_matters & (ball.mid.abs() <= ball.spread());
            let has_sign = (ball.mid == 0.0) & (zeros_have_signs | (ball.radius == 0.0));
            self.wrong_zero[lane] = if may_be_zero { (-ball.mid).to_bits() } else { NO_BITS };
            let inner = Bounds::around(self.distance[lane], ball).inner;
            self.distance[lane] = if may_be_zero & !has_sign { NO_DISTANCE } else { inner };
        });
        self.withdraw_where_unsure(machine, alternative);
    }

    /// Sets `distance` to the largest inner bound of any limit, and `unit` to the ulp if one is in ulps.
    fn take_widest_limit(&mut self, machine: &Machine, alternative: &Alternative, format: Format) {
        let value = machine.result(alternative.value);
        let limit_of = |kind: LimitKind| kind.of(alternative).map(|id| machine.result(id));
        match limit_of(LimitKind::Ulp) {
            Some(limit) => with_format!(format, F => each_lane!(lane => {
                let ball = value.ball(lane);
                let bounds = allowed_distance(LimitKind::Ulp, F, ball, limit.ball(lane));
                self.unit[lane] = ulp_bounds(F, ball).inner;
                self.distance[lane] = bounds.inner.max(NO_DISTANCE);
            })),
            None => self.distance = [NO_DISTANCE; LANES],
        }
        // A macro, so that each loop has a constant kind.
        macro_rules! widen_by {
            ($kind:expr) => {
                if let Some(limit) = limit_of($kind) {
                    each_lane!(lane => {
                        let bounds = allowed_distance($kind, format, value.ball(lane), limit.ball(lane));
                        self.distance[lane] = bounds.inner.max(self.distance[lane]);
                    });
                }
            };
        }
        widen_by!(LimitKind::Absolute);
        widen_by!(LimitKind::Relative);
    }

    /// Allows no distance where the result must be exact, or where the fast path doubts some part
    /// of the alternative.
    fn withdraw_where_unsure(&mut self, machine: &Machine, alternative: &Alternative) {
        let distance = &mut self.distance;
        if let Some(id) = alternative.exact {
            let is_exact = &machine.result(id).int;
            each_lane!(lane => distance[lane] = if is_exact[lane] != 0 { NO_DISTANCE } else { distance[lane] });
        }
        let Alternative { value, ulp, abs, rel, exact, .. } = *alternative;
        for id in [Some(value), ulp, abs, rel, exact].into_iter().flatten() {
            let block = machine.result(id);
            if block.any_doubt {
                each_lane!(lane => distance[lane] = if block.doubt[lane] { NO_DISTANCE } else { distance[lane] });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_are_one_result_only_if_their_sign_is_ignored() {
        let signed = ZeroSign::Matters.canonical();
        let unsigned = ZeroSign::Ignored.canonical();
        assert_ne!(signed(0.0), signed(-0.0));
        assert_eq!(unsigned(0.0), unsigned(-0.0));
        assert_eq!(signed(-1.5), (-1.5f64).to_bits());
    }

    #[test]
    fn all_nans_are_one_result_which_is_not_no_bits() {
        let canonical = ZeroSign::Matters.canonical();
        assert_eq!(canonical(f64::from_bits(NO_BITS)), canonical(-f64::NAN));
        assert_ne!(canonical(f64::from_bits(NO_BITS)), NO_BITS);
    }
}
