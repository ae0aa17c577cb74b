//! Argument reduction by π/2, which for a huge argument needs thousands of bits of π.

use crate::value::Wide;
use ethnum::U256;
use num_bigint::{BigInt, BigUint};
use std::sync::LazyLock;

/// Enough for the product of two doubles, with 500 bits left for the remainder.
const PRECISION: u64 = 2600;
pub(crate) const MAX_EXPONENT: i32 = 2100;

/// 2/π × 2^PRECISION, from Machin's formula π/4 = 4 atan(1/5) - atan(1/239).
static TWO_OVER_PI: LazyLock<BigUint> = LazyLock::new(|| {
    let working = PRECISION + 64;
    let atan_of_inverse = |n: i32| {
        let (mut power, mut sum, mut odd) = ((BigInt::from(1) << working) / n, BigInt::ZERO, 1);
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

/// `2^scale × 2/π` modulo 4, with 254 bits after the point, then the 256 bits that follow.
fn window(scale: i64) -> (U256, U256) {
    let digits: Vec<u64> = TWO_OVER_PI.to_u64_digits();
    let lowest = PRECISION as i64 - scale - 254 - 256;
    let digit =
        |index: i64| usize::try_from(index).ok().and_then(|i| digits.get(i)).map_or(0, |&d| d);
    let word = |n: i64| {
        let (index, shift) = ((lowest + 64 * n).div_euclid(64), lowest.rem_euclid(64));
        (u128::from(digit(index + 1)) << 64 | u128::from(digit(index))) >> shift
            & u128::from(u64::MAX)
    };
    let half = |n| U256::from_words(word(n + 3) << 64 | word(n + 2), word(n + 1) << 64 | word(n));
    (half(4), half(0))
}

/// For `x >= 0`: the quadrant `k` and the `r` with `x = k π/2 + r` and `|r| <= π/4`.
pub(crate) fn quadrant(x: Wide) -> (u32, Wide) {
    if x.less(Wide::HALF) {
        return (0, x);
    }
    let (significand, scale) = x.parts();
    let (high, low) = window(scale);
    let carry = (U256::from(significand) * U256::from(*low.high())) >> 128u32;
    let turns = high.wrapping_mul(significand.into()).wrapping_add(carry);
    let quadrant = turns.wrapping_add(U256::ONE << 253u32) >> 254u32;
    let rest = turns.wrapping_sub(quadrant << 254u32).as_i256();
    (quadrant.as_u32(), Wide::from(rest).scale(-255) * Wide::PI)
}

/// For each biased exponent of an `f64`: its last place × 2/π modulo 4, in three 52-bit pieces.
pub(crate) static TURNS_BY_EXPONENT: LazyLock<Box<[[f64; 2048]; 3]>> = LazyLock::new(|| {
    let mut table = Box::new([[0.0; 2048]; 3]);
    for biased in 1020..2047 {
        let (bits, _) = window(biased as i64 - 1075);
        let leading = bits.leading_zeros();
        for (piece, column) in (1..).zip(table.iter_mut()) {
            let below = 256u32.saturating_sub(leading + 52 * piece);
            let chunk = (bits >> below) & ((U256::ONE << 52u32) - 1);
            column[biased] = Wide::from_parts(false, chunk, i64::from(below) - 254).to_f64();
        }
    }
    table
});
