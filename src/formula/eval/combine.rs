//! The operation that a reduction repeats, applied between blocks and within one.

use super::lane::LaneValue;
use super::rough;
use super::step::apply;
use crate::reference::{Call, Function, Op};
use crate::value::simd::vectorized;
use crate::value::{Ball, Block, LANES, any_lane, each_lane};

/// Integers of up to this many bits can be added up over a whole block in an `i64`.
const SMALL_BITS: u32 = 62 - LANES.ilog2();

/// Every such operation is associative and commutative, so terms may be taken in any order.
#[derive(Clone, Copy)]
pub(super) struct Combiner {
    pub function: &'static Function,
    pub identity: LaneValue,
    pub real: bool,
    pub precise: bool,
    pub rough: bool,
}

/// Combines all lanes into lane 0, by halves.
#[inline(always)]
fn halve(block: &mut Block, combine: impl Fn(Ball, Ball) -> Ball) -> LaneValue {
    block.exact = false;
    vectorized(
        #[inline(always)]
        || {
            let mut half = LANES / 2;
            while half > 0 {
                let [mid, low, radius] = [&mut block.mid, &mut block.low, &mut block.radius]
                    .map(|part| part[..2 * half].split_at_mut(half));
                for lane in 0..half {
                    let own = Ball { mid: mid.0[lane], low: low.0[lane], radius: radius.0[lane] };
                    let other = Ball { mid: mid.1[lane], low: low.1[lane], radius: radius.1[lane] };
                    let both = combine(own, other);
                    (mid.0[lane], low.0[lane], radius.0[lane]) = (both.mid, both.low, both.radius);
                }
                half /= 2;
            }
        },
    );
    LaneValue::Real(block.ball(0))
}

fn has_small_integers(block: &Block) -> bool {
    block.big.is_empty() && !any_lane!(lane => block.int[lane].unsigned_abs() >> SMALL_BITS != 0)
}

impl Combiner {
    pub fn apply(&self, [a, b]: [&Block; 2], count: usize, out: &mut Block) {
        let call = Call { args: &[a, b], count, precise: self.precise };
        let apply = if self.rough { rough::apply } else { apply };
        apply(self.function, &call, out);
    }

    /// Gives the identity to the lanes from `count` on.
    pub fn pad(&self, block: &mut Block, count: usize) {
        block.doubt[count..].fill(false);
        self.identity.fill(block, count..LANES);
    }

    /// All lanes of `block` combined. It overwrites that and the `spare` blocks.
    pub fn join(&self, block: &mut Block, spare: &mut [Block; 2]) -> LaneValue {
        if block.any_doubt && block.doubt.contains(&true) {
            return LaneValue::Doubt;
        }
        match (self.function.op(), self.real) {
            (Op::Add, true) => halve(block, Ball::plus),
            (Op::Min, true) => halve(block, Ball::min),
            (Op::Max, true) => halve(block, Ball::max),
            (Op::Add, false) if has_small_integers(block) => {
                LaneValue::Int(block.int.iter().sum::<i64>().into())
            }
            _ => {
                self.prefixes_by_doubling(block, spare);
                LaneValue::of(block, LANES - 1, self.real)
            }
        }
    }

    /// Replaces each lane with the combination of the lanes up to it. It overwrites the `spare` blocks.
    pub fn prefixes(&self, block: &mut Block, spare: &mut [Block; 2]) {
        let is_plain_sum = self.function.op() == Op::Add && !block.any_doubt;
        if is_plain_sum && !self.real && has_small_integers(block) {
            for lane in 1..LANES {
                block.int[lane] += block.int[lane - 1];
            }
        } else if !(is_plain_sum && self.real && self.running_sums(block)) {
            self.prefixes_by_doubling(block, spare);
        }
    }

    /// After each round, every lane has taken in twice as many of those before it.
    fn prefixes_by_doubling(&self, block: &mut Block, [earlier, combined]: &mut [Block; 2]) {
        for reach in (0..LANES.ilog2()).map(|power| 1 << power) {
            self.identity.spread(earlier);
            earlier.copy_lanes(reach, block, 0..LANES - reach, self.real);
            self.apply([earlier, block], LANES, combined);
            block.clone_from(combined);
        }
    }

    /// The prefixes of a sum of reals. It declines, and gives false, if a term is too large or not finite.
    fn running_sums(&self, block: &mut Block) -> bool {
        let limit = f64::MAX / (2 * LANES) as f64;
        if any_lane!(lane => !((block.mid[lane].abs() < limit) & block.radius[lane].is_finite())) {
            return false;
        }
        block.exact = false;
        let mut total = Ball::exact(0.0);
        if self.rough {
            for lane in 0..LANES {
                let sum = total.mid + block.mid[lane];
                // Apart from the total's radius, so that each lane waits for only one addition.
                let own = rough::plus(Ball::exact(total.mid), block.ball(lane)).radius;
                total = Ball::around(sum, total.radius + own);
                block.set_ball(lane, total);
            }
            return true;
        }
        for lane in 0..LANES {
            total = total.plus_unnormalized(block.ball(lane));
            block.set_ball(lane, total);
        }
        each_lane!(lane => block.set_ball(lane, block.ball(lane).normalized()));
        true
    }
}
