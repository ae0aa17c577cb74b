//! The range of a reduction in each lane, and the stretches of lanes that have terms in common.

use crate::value::simd::vectorized;
use crate::value::{Block, LANES, any_lane};
use std::ops::Range;

/// Longer ranges are left to the exact path, which refuses them.
const MAX_TERMS: i64 = 1 << 32;
/// A range that starts within this distance of zero keeps its variable within an `i64`.
const MAX_START: u64 = 1 << 61;
/// What joining the lanes of a block costs, in runs of a small body.
const JOIN_COST: i64 = 2;

/// No range ends before it starts, and lanes past `count` have empty ones.
#[derive(Clone)]
pub(super) struct LaneRanges {
    pub from: [i64; LANES],
    pub to: [i64; LANES],
    pub count: usize,
}

/// Neighbouring lanes with the same parameters, whose ranges all hold `core`. In a prefix sum, that
/// is the range of the first lane.
pub(super) struct Stretch {
    pub lanes: Range<usize>,
    pub core: Range<i64>,
    /// All of their ranges together.
    pub hull: Range<i64>,
}

impl Stretch {
    /// In runs of the body.
    pub fn cost(&self) -> i64 {
        let edges =
            i64::from(self.hull.start < self.core.start) + i64::from(self.core.end < self.hull.end);
        (self.hull.end - self.hull.start) / LANES as i64 + 1 + JOIN_COST * (1 + 2 * edges)
    }
}

impl LaneRanges {
    /// A lane whose range is of no use gets an empty one, and a doubt in `doubts`.
    pub fn new([from, to]: [&Block; 2], count: usize, doubts: &mut Block) -> LaneRanges {
        let mut ranges = LaneRanges { from: [0; LANES], to: [0; LANES], count };
        let mut unusable = [0u64; LANES];
        let any_unusable = any_lane!(lane => {
            let start = from.int[lane];
            let end = to.int[lane].max(start);
            let is_far = (start.unsigned_abs() > MAX_START) | (end > start.wrapping_add(MAX_TERMS));
            let is_used = !is_far & (lane < count);
            ranges.from[lane] = if is_used { start } else { 0 };
            ranges.to[lane] = if is_used { end } else { 0 };
            unusable[lane] = u64::from(is_far);
            is_far & (lane < count)
        });
        if any_unusable || [from, to].iter().any(|end| end.any_doubt || !end.big.is_empty()) {
            for (lane, &is_far) in unusable[..count].iter().enumerate() {
                let is_unknown =
                    |end: &Block| end.doubt[lane] || end.integer(lane) != i128::from(end.int[lane]);
                if is_far != 0 || is_unknown(from) || is_unknown(to) {
                    doubts.set_doubt(lane);
                    ranges.to[lane] = ranges.from[lane];
                }
            }
        }
        ranges
    }

    pub fn of(&self, lane: usize) -> Range<i64> {
        self.from[lane]..self.to[lane]
    }

    pub fn longest(&self) -> i64 {
        vectorized(
            #[inline(always)]
            || (0..LANES).fold(0, |longest, lane| (self.to[lane] - self.from[lane]).max(longest)),
        )
    }

    /// `changes` is not zero where a lane's parameters differ from those before.
    pub fn stretches(&self, changes: &[u64; LANES]) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut first = 0;
        while first < self.count {
            let mut core = self.of(first);
            let mut hull = core.clone();
            let mut end = first + 1;
            while end < self.count && changes[end] == 0 {
                let shared = core.start.max(self.from[end])..core.end.min(self.to[end]);
                if shared.start > shared.end {
                    break;
                }
                core = shared;
                hull = hull.start.min(self.from[end])..hull.end.max(self.to[end]);
                end += 1;
            }
            stretches.push(Stretch { lanes: first..end, core, hull });
            first = end;
        }
        stretches
    }
}
