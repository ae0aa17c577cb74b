//! Argument reduction by π/2, which for a huge argument needs thousands of bits of π.

use crate::value::Wide;
use ethnum::U256;
use num_bigint::{BigInt, BigUint};
use std::sync::LazyLock;

/// Enough for the product of two doubles, with 500 bits left for the remainder.
const PRECISION: u64 = 2600;
/// The largest exponent of an argument. Its last place is then 2^1973, and [`quadrant`] uses 382
/// bits of 2/π beyond that, which [`PRECISION`] has.
pub(crate) const MAX_EXPONENT: i32 = 2100;

/// 2/π × 2^PRECISION, from Machin's formula π/4 = 4 atan(1/5) - atan(1/239).
static TWO_OVER_PI: LazyLock<BigUint> = LazyLock::new(|| {
    let working = PRECISION + 64;
    let atan_of_inverse = |n: i32| {
        let mut power = (BigInt::from(1) << working) / n;
        let mut sum = BigInt::ZERO;
        let mut odd = 1;
        while power.bits() > 0 {
            sum += &power / odd;
            power /= -n * n;
            odd += 2;
        }
        sum
    };
    let half_pi: BigInt = 8 * atan_of_inverse(5) - 2 * atan_of_inverse(239);
    (BigUint::from(1u8) << (PRECISION + working)) / half_pi.magnitude()
});

/// The quarter turns in `2^scale` radians, modulo 4.
struct QuarterTurns {
    /// With 254 bits after the point.
    high: U256,
    /// The bits that follow.
    low: u128,
}

fn quarter_turns(scale: i64) -> QuarterTurns {
    let digits: Vec<u64> = TWO_OVER_PI.to_u64_digits();
    let digit = |index: i64| {
        let stored = usize::try_from(index).ok().and_then(|index| digits.get(index));
        u128::from(stored.copied().unwrap_or(0))
    };
    let word_at = |bit: i64| {
        let index = bit.div_euclid(64);
        let pair = digit(index + 1) << 64 | digit(index);
        pair >> bit.rem_euclid(64) & u128::from(u64::MAX)
    };
    let two_words_at = |bit: i64| word_at(bit + 64) << 64 | word_at(bit);
    let lowest = PRECISION as i64 - scale - 254;
    QuarterTurns {
        high: U256::from_words(two_words_at(lowest + 128), two_words_at(lowest)),
        low: two_words_at(lowest - 128),
    }
}

/// For `x >= 0`: the quadrant `k` and the `r` with `x = k π/2 + r` and `|r| <= π/4`.
///
/// Two truncations cost 2^-253 of a quarter turn, so `r` has 88 bits unless it is below 2^-165. No
/// double comes nearer than 2^-62. Of all numbers with 128 bits the nearest is expected at 2^-140,
/// which is an estimate and not a proof.
pub(crate) fn quadrant(x: Wide) -> (u32, Wide) {
    if x.less(Wide::HALF) {
        return (0, x);
    }
    let (significand, scale) = x.parts();
    let QuarterTurns { high, low } = quarter_turns(scale);
    let carry = (U256::from(significand) * U256::from(low)) >> 128u32;
    let turns = high.wrapping_mul(significand.into()).wrapping_add(carry);
    let quadrant = turns.wrapping_add(U256::ONE << 253u32) >> 254u32;
    let rest = turns.wrapping_sub(quadrant << 254u32).as_i256();
    (quadrant.as_u32(), Wide::from(rest).scale(-255) * Wide::PI)
}

/// For each biased exponent of an `f64`: its last place × 2/π modulo 4, in three 52-bit pieces.
pub(crate) static TURNS_BY_EXPONENT: LazyLock<Box<[[f64; 2048]; 3]>> = LazyLock::new(|| {
    let mut table = Box::new([[0.0; 2048]; 3]);
    for biased in 1020..2047 {
        let bits = quarter_turns(biased as i64 - 1075).high;
        let leading = bits.leading_zeros();
        for (piece, column) in (1..).zip(table.iter_mut()) {
            let below = 256u32.saturating_sub(leading + 52 * piece);
            let chunk = (bits >> below) & ((U256::ONE << 52u32) - 1);
            column[biased] = Wide::from_parts(false, chunk, i64::from(below) - 254).to_f64();
        }
    }
    table
});
