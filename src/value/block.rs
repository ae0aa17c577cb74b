//! A cache-sized block of lanes: the register of the fast path.

use super::simd::vectorized;
use super::{Ball, Integer, Number, Scalar};
use crate::{any_lane, each_lane, with_format};

pub const LANES: usize = 256;

/// Evenly spaced scalars of one type in a buffer.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub scalar: Scalar,
    /// Starts at the first scalar.
    pub bytes: &'a [u8],
    pub stride: usize,
}

impl<'a> Strided<'a> {
    pub fn dense(scalar: Scalar, bytes: &'a [u8]) -> Strided<'a> {
        Strided { scalar, bytes, stride: scalar.size() }
    }

    pub fn get(self, index: usize) -> u64 {
        self.scalar.read(self.bytes, index * self.stride)
    }

    /// Copies the bits of the scalars at `indices`, with the choice of size made outside the loop.
    #[inline(always)]
    pub fn gather(self, indices: impl Iterator<Item = usize>, out: &mut [u64]) {
        macro_rules! each {
            ($type:ty) => {
                for (bits, at) in out.iter_mut().zip(indices.map(|index| index * self.stride)) {
                    let raw = &self.bytes[at..at + size_of::<$type>()];
                    *bits = bytemuck::pod_read_unaligned::<$type>(raw).into();
                }
            };
        }
        match self.scalar.size() {
            1 => each!(u8),
            2 => each!(u16),
            4 => each!(u32),
            _ => each!(u64),
        }
    }

    pub fn skip(self, count: usize) -> Strided<'a> {
        Strided { bytes: &self.bytes[count * self.stride..], ..self }
    }

    /// The bytes of the first `count` scalars, if nothing lies between them.
    pub fn contiguous(self, count: usize) -> Option<&'a [u8]> {
        (self.stride == self.scalar.size()).then(|| &self.bytes[..count * self.stride])
    }

    /// Copies the bits of the first `out.len()` scalars.
    pub fn unpack(self, out: &mut [u64]) {
        let mask = self.scalar.mask();
        if let Some(words) = self.bytes.get(..8 * out.len()).filter(|_| self.stride == 8) {
            return vectorized(
                #[inline(always)]
                || {
                    for (bits, raw) in out.iter_mut().zip(words.as_chunks().0) {
                        *bits = u64::from_le_bytes(*raw) & mask;
                    }
                },
            );
        }
        let Some(bytes) = self.contiguous(out.len()) else {
            return self.gather(0.., out);
        };
        macro_rules! widen {
            ($type:ty) => {
                vectorized(
                    #[inline(always)]
                    || {
                        for (bits, raw) in out.iter_mut().zip(bytes.as_chunks().0) {
                            *bits = <$type>::from_ne_bytes(*raw).into();
                        }
                    },
                )
            };
        }
        match self.stride {
            1 => widen!(u8),
            2 => widen!(u16),
            4 => widen!(u32),
            _ => widen!(u64),
        }
    }
}

impl Scalar {
    /// Writes `values` at every `stride`-th byte.
    pub fn pack(self, values: &[u64], bytes: &mut [u8], stride: usize) {
        macro_rules! narrow {
            ($type:ty) => {
                vectorized(
                    #[inline(always)]
                    || {
                        for (raw, &bits) in bytes.as_chunks_mut().0.iter_mut().zip(values) {
                            *raw = (bits as $type).to_ne_bytes();
                        }
                    },
                )
            };
        }
        match (self.size(), stride) {
            (1, 1) => narrow!(u8),
            (2, 2) => narrow!(u16),
            (4, 4) => narrow!(u32),
            (8, 8) => narrow!(u64),
            _ => {
                values.iter().enumerate().for_each(|(i, &bits)| self.write(bytes, i * stride, bits))
            }
        }
    }
}

/// Reals or integers, as the formula's types say. Lanes past those in use hold anything.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Block {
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
        if std::mem::take(&mut self.any_doubt) {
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
        (self.mid[lane], self.low[lane], self.radius[lane]) = (ball.mid, ball.low, ball.radius);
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

    pub fn mark_exact(&mut self) {
        if !std::mem::replace(&mut self.exact, true) {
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
            self.doubt.iter_mut().zip(from.doubt).for_each(|(own, other)| *own |= other);
        }
    }

    pub fn set_doubt(&mut self, lane: usize) {
        (self.doubt[lane], self.any_doubt) = (true, true);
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

    /// Copies one lane of `from` into one lane of this block.
    pub fn copy_lane(&mut self, lane: usize, from: &Block, from_lane: usize, real: bool) {
        if real {
            self.exact &= from.exact;
            self.set_ball(lane, from.ball(from_lane));
        } else {
            self.set(lane, Number::Int(from.integer(from_lane)));
        }
        self.doubt[lane] = from.doubt[from_lane];
        self.any_doubt |= self.doubt[lane];
    }

    /// Gives every lane the contents of lane 0.
    pub fn spread_first(&mut self, real: bool) {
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
