//! A cache-sized block of lanes: the register of the fast path.

use super::{Ball, Integer, Number, Scalar, Strided};
use crate::value::{any_lane, each_lane, with_format};
use std::ops::Range;

/// The rows that the fast path evaluates at once.
pub const LANES: usize = 256;

/// Reals or integers, as the formula's types say. Lanes past those in use hold anything.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Block {
    /// With `low` and `radius`, the parts of each lane's [`Ball`].
    pub mid: [f64; LANES],
    pub low: [f64; LANES],
    pub radius: [f64; LANES],
    pub int: [i64; LANES],
    /// Lanes that only the exact path can evaluate; all false unless `any_doubt`.
    pub doubt: [bool; LANES],
    pub any_doubt: bool,
    /// `low` and `radius` are all zero.
    pub exact: bool,
    /// The integers, when one needs more than 64 bits; `int` then has their low bits.
    pub big: Vec<Integer>,
}

impl Default for Block {
    fn default() -> Block {
        Block {
            mid: [0.0; LANES],
            low: [0.0; LANES],
            radius: [0.0; LANES],
            int: [0; LANES],
            doubt: [false; LANES],
            any_doubt: false,
            exact: true,
            big: Vec::new(),
        }
    }
}

impl Block {
    /// Forgets the doubts and big integers of the previous contents.
    pub fn reset(&mut self) {
        if self.any_doubt {
            self.any_doubt = false;
            self.doubt = [false; LANES];
        }
        self.big.clear();
    }

    #[inline(always)]
    pub fn ball(&self, lane: usize) -> Ball {
        Ball { mid: self.mid[lane], low: self.low[lane], radius: self.radius[lane] }
    }

    #[inline(always)]
    pub fn set_ball(&mut self, lane: usize, ball: Ball) {
        self.mid[lane] = ball.mid;
        self.low[lane] = ball.low;
        self.radius[lane] = ball.radius;
    }

    /// Fills the block from an `#[inline(always)]` closure.
    #[inline(always)]
    pub fn fill_balls(&mut self, ball: impl Fn(usize) -> Ball) {
        self.exact = !any_lane!(lane => {
            let ball = ball(lane);
            self.set_ball(lane, ball);
            !ball.is_exact()
        });
    }

    /// Fills the block with values that have no error.
    #[inline(always)]
    pub fn fill_exact(&mut self, value: impl Fn(usize) -> f64) {
        each_lane!(lane => self.mid[lane] = value(lane));
        self.mark_exact();
    }

    /// Says that `mid` holds the true values.
    pub fn mark_exact(&mut self) {
        if !self.exact {
            self.exact = true;
            self.low = [0.0; LANES];
            self.radius = [0.0; LANES];
        }
    }

    #[inline(always)]
    pub fn add_doubts(&mut self, doubtful: impl Fn(usize) -> bool) {
        self.any_doubt = any_lane!(lane => {
            self.doubt[lane] |= doubtful(lane);
            self.doubt[lane]
        });
    }

    pub fn inherit_doubts(&mut self, from: &Block) {
        if from.any_doubt {
            self.any_doubt = true;
            for (own, other) in self.doubt.iter_mut().zip(from.doubt) {
                *own |= other;
            }
        }
    }

    pub fn set_doubt(&mut self, lane: usize) {
        self.doubt[lane] = true;
        self.any_doubt = true;
    }

    pub fn integer(&self, lane: usize) -> Integer {
        self.big.get(lane).copied().unwrap_or_else(|| self.int[lane].into())
    }

    /// A lane's true value, if the block knows it.
    pub fn number(&self, lane: usize, real: bool) -> Option<Number> {
        match (self.doubt[lane], real) {
            (true, _) => None,
            (false, true) => self.ball(lane).to_wide().map(Number::Real),
            (false, false) => Some(Number::Int(self.integer(lane))),
        }
    }

    pub fn set(&mut self, lane: usize, number: Number) {
        match number {
            Number::Real(x) => {
                let ball = Ball::from(x);
                self.exact &= ball.is_exact();
                self.set_ball(lane, ball);
            }
            Number::Int(n) => {
                self.int[lane] = n.as_i64();
                if self.big.is_empty() && Integer::from(n.as_i64()) != n {
                    self.big.extend(self.int.map(Integer::from));
                }
                if let Some(big) = self.big.get_mut(lane) {
                    *big = n;
                }
            }
        }
    }

    /// Copies some `lanes` of `from` into this block, from the lane `first` on.
    pub fn copy_lanes(&mut self, first: usize, from: &Block, lanes: Range<usize>, real: bool) {
        let own = first..first + lanes.len();
        if real {
            self.exact &= from.exact;
            self.mid[own.clone()].copy_from_slice(&from.mid[lanes.clone()]);
            self.low[own.clone()].copy_from_slice(&from.low[lanes.clone()]);
            self.radius[own.clone()].copy_from_slice(&from.radius[lanes.clone()]);
        } else if self.big.is_empty() && from.big.is_empty() {
            self.int[own.clone()].copy_from_slice(&from.int[lanes.clone()]);
        } else {
            for (lane, from_lane) in own.clone().zip(lanes.clone()) {
                self.set(lane, Number::Int(from.integer(from_lane)));
            }
        }
        self.doubt[own].copy_from_slice(&from.doubt[lanes]);
        self.any_doubt |= from.any_doubt;
    }

    /// Gives every lane the contents of lane 0.
    fn spread_first(&mut self, real: bool) {
        if real {
            let first = self.ball(0);
            each_lane!(lane => self.set_ball(lane, first));
        } else {
            self.int = [self.int[0]; LANES];
            if let Some(&first) = self.big.first() {
                self.big.fill(first);
            }
        }
        if self.any_doubt {
            self.doubt = [self.doubt[0]; LANES];
        }
    }

    /// Gives every lane the same number.
    pub fn splat(&mut self, number: Number) {
        self.reset();
        self.set(0, number);
        self.spread_first(number.is_real());
    }

    /// Fills the block with the values that `bits` have in `scalar`.
    pub fn decode(&mut self, scalar: Scalar, bits: &[u64; LANES]) {
        let Some(format) = scalar.format() else {
            let unused = if scalar.is_unsigned() { 0 } else { 64 - scalar.bits() };
            let any_negative = any_lane!(lane => {
                self.int[lane] = (bits[lane] << unused) as i64 >> unused;
                self.int[lane] < 0
            });
            if any_negative && scalar == Scalar::Ulong {
                self.big.extend(bits.iter().map(|&n| Integer::from(n)));
            }
            return;
        };
        with_format!(format, F => self.fill_exact(#[inline(always)] |lane| F.decode(bits[lane])));
    }

    /// Fills the first `count` lanes from a buffer.
    pub fn load(&mut self, from: Strided, count: usize) {
        let whole = if count == LANES { from.contiguous(LANES) } else { None };
        if let (Scalar::Float, Some(bytes)) = (from.scalar, whole) {
            let floats: &[[u8; 4]] = &bytes.as_chunks().0[..LANES];
            return self.fill_exact(
                #[inline(always)]
                |lane| f32::from_ne_bytes(floats[lane]).into(),
            );
        }
        let mut bits = [0; LANES];
        from.unpack(&mut bits[..count]);
        self.decode(from.scalar, &bits);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_their_sign_and_all_their_bits() {
        let mut bits = [0; LANES];
        bits[1] = 0xff;
        let mut block = Block::default();
        block.decode(Scalar::Char, &bits);
        assert_eq!(block.integer(1), -1);

        bits[1] = u64::MAX;
        block.decode(Scalar::Ulong, &bits);
        assert_eq!(block.integer(1), Integer::from(u64::MAX));
        assert_eq!(block.integer(0), 0);
    }

    #[test]
    fn a_lane_in_doubt_has_no_number() {
        let mut block = Block::default();
        block.splat(Number::real(1.5));
        block.set_doubt(3);
        assert_eq!(block.number(2, true), Some(Number::real(1.5)));
        assert_eq!(block.number(3, true), None);
    }
}
