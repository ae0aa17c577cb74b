//! One lane's value outside a block, and keys that tell whether two lanes have the same operands.

use crate::value::{Ball, Block, Integer, LANES, Number, each_lane};

#[derive(Clone, Copy, Debug)]
pub(in crate::formula) enum LaneValue {
    Real(Ball),
    Int(Integer),
    /// Only the exact path can evaluate it.
    Doubt,
}

impl LaneValue {
    #[inline]
    pub fn of(block: &Block, lane: usize, real: bool) -> LaneValue {
        match (block.doubt[lane], real) {
            (true, _) => LaneValue::Doubt,
            (false, true) => LaneValue::Real(block.ball(lane)),
            (false, false) => LaneValue::Int(block.integer(lane)),
        }
    }

    /// Gives the value to some lanes of a block, none of which may be in doubt yet.
    pub fn fill(self, block: &mut Block, lanes: std::ops::Range<usize>) {
        match self {
            LaneValue::Real(ball) => {
                block.exact &= ball.is_exact();
                block.mid[lanes.clone()].fill(ball.mid);
                block.low[lanes.clone()].fill(ball.low);
                block.radius[lanes].fill(ball.radius);
            }
            LaneValue::Int(n) => match i64::try_from(n) {
                Ok(small) if block.big.is_empty() => block.int[lanes].fill(small),
                _ => lanes.for_each(|lane| block.set(lane, Number::Int(n))),
            },
            LaneValue::Doubt => {
                // Even in doubt, an integer may be used as an index that is known to be in range.
                block.int[lanes.clone()].fill(0);
                lanes.for_each(|lane| block.set_doubt(lane));
            }
        }
    }

    /// Gives the value to all lanes of a block.
    pub fn spread(self, block: &mut Block) {
        block.reset();
        block.exact |= matches!(self, LaneValue::Real(_));
        self.fill(block, 0..LANES);
    }
}

impl From<Number> for LaneValue {
    fn from(number: Number) -> LaneValue {
        match number {
            Number::Int(n) => LaneValue::Int(n),
            Number::Real(x) => LaneValue::Real(x.into()),
        }
    }
}

/// Words that are equal only for equal operands.
pub(super) type OperandKey = Vec<u64>;

/// The values that a reduction's body needs and that are the same for all of its terms.
#[derive(Clone, Copy)]
pub(super) struct Parameters<'a> {
    pub blocks: &'a [&'a Block],
    /// Whether each is a real.
    pub reals: &'a [bool],
}

impl<'a> Parameters<'a> {
    pub fn iter(self) -> impl Iterator<Item = (&'a Block, bool)> {
        self.blocks.iter().copied().zip(self.reals.iter().copied())
    }

    /// Appends the words of one lane to `key`.
    pub fn add_to_key(self, lane: usize, key: &mut OperandKey) {
        for (block, real) in self.iter() {
            // The first word says how many follow.
            match LaneValue::of(block, lane, real) {
                LaneValue::Doubt => key.push(0),
                LaneValue::Real(ball) => {
                    key.extend([3, ball.mid.to_bits(), ball.low.to_bits(), ball.radius.to_bits()]);
                }
                LaneValue::Int(n) if n == i128::from(n.as_i64()) => key.extend([1, n.as_u64()]),
                LaneValue::Int(n) => {
                    key.push(4);
                    key.extend([0u32, 64, 128, 192].map(|shift| (n >> shift).as_u64()));
                }
            }
        }
    }

    /// Not zero in lane 0, and in each lane where some parameter may differ from the lane before.
    pub fn changes(self) -> [u64; LANES] {
        let mut changes = [0; LANES];
        for (block, real) in self.iter() {
            if !real {
                mark_changes(bytemuck::cast_ref(&block.int), &mut changes);
            } else {
                for part in [&block.mid, &block.low, &block.radius] {
                    mark_changes(bytemuck::cast_ref(part), &mut changes);
                }
            }
            if block.any_doubt {
                mark_changes(&block.doubt.map(u64::from), &mut changes);
            }
            for (lane, pair) in block.big.windows(2).enumerate() {
                changes[lane + 1] |= u64::from(pair[0] != pair[1]);
            }
        }
        changes[0] = 1;
        changes
    }

    /// Gives all lanes of the `registers` the parameters of one lane.
    pub fn spread_into(self, lane: usize, registers: &mut [Block]) {
        for (register, (block, real)) in registers.iter_mut().zip(self.iter()) {
            LaneValue::of(block, lane, real).spread(register);
        }
    }
}

fn mark_changes(words: &[u64; LANES], changes: &mut [u64; LANES]) {
    let mut before = [0; LANES];
    before[1..].copy_from_slice(&words[..LANES - 1]);
    each_lane!(lane => changes[lane] |= words[lane] ^ before[lane]);
}
