//! The functions of integers against Rust's own, in every integer type and on both paths.

use crate::formula::testing::evaluate;
use crate::value::oracle::Random;
use crate::value::{Number, Scalar};

/// Checks a formula of three integers against Rust's own operations, in each integer type.
macro_rules! integers {
    ($($text:literal => |$x:pat_param, $y:pat_param, $z:pat_param| $truth:expr,)*) => {
        integers!(@each [i8, u8, Char] [u8, u8, Uchar] [i16, u16, Short] [u16, u16, Ushort]
            [i32, u32, Int] [u32, u32, Uint] [i64, u64, Long] [u64, u64, Ulong]
            { $(check(TYPE, $text, &|bits: [u64; 3]| {
                let [$x, $y, $z] = bits.map(|bits| bits as T);
                ($truth) as u64
            });)* } TYPE T U)
    };
    (@each $([$type:ty, $unsigned:ty, $scalar:ident])* $checks:block $name:ident $t:ident $u:ident) => {
        $({
            const $name: Scalar = Scalar::$scalar;
            type $t = $type;
            type $u = $unsigned;
            $checks
        })*
    };
}

fn check(scalar: Scalar, text: &str, truth: &dyn Fn([u64; 3]) -> u64) {
    let mut random = Random(4);
    let mut draw = || match random.bits() % 4 {
        0 => random.bits(),
        1 => random.bits() >> (random.bits() % 64),
        2 => (random.bits() % 5).wrapping_sub(2),
        _ => (scalar.mask() / 2).wrapping_add(random.bits() % 3),
    };
    let columns = [(); 3].map(|()| (0..600).map(|_| draw() & scalar.mask()).collect::<Vec<_>>());
    let rows = evaluate(text, &[0, 1, 2].map(|n| (scalar, &columns[n][..])), false);
    for (row, evaluated) in rows.into_iter().enumerate() {
        let bits = [0, 1, 2].map(|n| columns[n][row]);
        let exact = evaluated.exact.unwrap();
        let stored = |number: Number| number.to_bits(scalar, Default::default());
        assert_eq!(stored(exact), truth(bits) & scalar.mask(), "{text} in {scalar} at {bits:x?}");
        assert!(
            evaluated.integer.is_none_or(|fast| fast == exact),
            "{text} in {scalar} at {bits:x?}"
        );
    }
}

fn exact(n: impl Into<i128>) -> rug::Integer {
    n.into().into()
}

#[test]
#[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
fn integer_functions_agree_with_rust() {
    integers! {
        "x + y * z - ~x" => |x, y, z| x.wrapping_add(y.wrapping_mul(z)).wrapping_sub(!x),
        "y == 0 ? 0 : x / y" => |x, y, _| if y == 0 { 0 } else { x.wrapping_div(y) },
        "y == 0 ? 0 : x % y" => |x, y, _| if y == 0 { 0 } else { x.wrapping_rem(y) },
        "x << (y & (bits_of(x) - 1))" => |x, y, _| x.wrapping_shl(y as u32),
        "x >> (y & (bits_of(x) - 1))" => |x, y, _| x.wrapping_shr(y as u32),
        "bitselect(x, y, z)" => |x, y, z| x ^ ((x ^ y) & z),
        "abs(x)" => |x, _, _| x.abs_diff(0),
        "abs_diff(x, y)" => |x, y, _| x.abs_diff(y),
        "add_sat(x, y)" => |x, y, _| x.saturating_add(y),
        "sub_sat(x, y)" => |x, y, _| x.saturating_sub(y),
        "hadd(x, y)" => |x, y, _| (x & y).wrapping_add((x ^ y) >> 1),
        "rhadd(x, y)" => |x, y, _| (x | y).wrapping_sub((x ^ y) >> 1),
        "clamp(x, min(y, z), max(y, z))" => |x, y, z| x.clamp(y.min(z), y.max(z)),
        "clz(x)" => |x, _, _| x.leading_zeros(),
        "ctz(x)" => |x, _, _| x.trailing_zeros(),
        "popcount(x)" => |x, _, _| x.count_ones(),
        "bit_reverse(x)" => |x, _, _| x.reverse_bits(),
        "rotate(x, y)" => |x, y, _| x.rotate_left(y as u32),
        "mad_hi(x, y, z)" => |x, y, z| (((exact(x) * exact(y)) >> T::BITS) + exact(z)).to_u64_wrapping(),
        "mad_sat(x, y, z)" => |x, y, z| (exact(x) * exact(y) + exact(z)).clamp(&T::MIN, &T::MAX).to_u64_wrapping(),
        "upsample(x, convert(unsigned(y), y)) >> 3" => |x, y, _| (x as U) << (T::BITS - 3) | (y as U) >> 3,
        "bitfield_insert(x, y, 2, 5)" => |x, y, _| x & !0x7c | y << 2 & 0x7c,
        "bitfield_extract_signed(x, 1, 4)" => |x, _, _| ((x as i8) << 3 >> 4) as i64,
        "select(x, y, z)" => |x, y, z| if z != 0 { y } else { x },
        "convert_char_sat(x)" => |x, _, _| i128::from(x).clamp(-128, 127),
        "as_uint(float(x))" => |x, _, _| (x as f32).to_bits(),
        "convert_long_sat(double(x))" => |x, _, _| x as f64 as i64,
        "convert_ulong_sat(float(x) * 3)" => |x, _, _| (f64::from(x as f32) * 3.0) as u64,
    }
}
