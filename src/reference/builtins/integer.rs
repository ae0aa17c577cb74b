//! The integer functions. Those that depend on a size take it from the type of their argument.

use super::formulas;
use crate::reference::function::Function;
use crate::reference::operators::integers;
use crate::value::Integer;

#[rustfmt::skip]
const FORMULAS: &[(&str, &str, &str)] = &[
    ("int abs(int x)", "Absolute value.", "x < 0 ? -x : x"),
    ("real abs(real x)", "The same as fabs.", "fabs(x)"),
    ("int abs_diff(int x, int y)", "abs(x - y).", "abs(x - y)"),
    ("int add_sat(int x, int y)", "x + y, saturated.", "clamp(x + y, min_of(x), max_of(x))"),
    ("int sub_sat(int x, int y)", "x - y, saturated.", "clamp(x - y, min_of(x), max_of(x))"),
    ("int mad_sat(int a, int b, int c)", "a b + c, saturated.", "clamp(a * b + c, min_of(a), max_of(a))"),
    ("int hadd(int x, int y)", "(x + y) >> 1.", "(x + y) >> 1"),
    ("int rhadd(int x, int y)", "(x + y + 1) >> 1.", "(x + y + 1) >> 1"),
    ("int mul_hi(int x, int y)", "The high half of x y.", "x * y >> bits_of(x)"),
    ("int mad_hi(int a, int b, int c)", "mul_hi(a, b) + c.", "mul_hi(a, b) + c"),
    ("int mul24(int x, int y)", "x y, for 24-bit values.", "x * y"),
    ("int mad24(int x, int y, int z)", "x y + z, for 24-bit x and y.", "x * y + z"),
    ("int upsample(int hi, int lo)", "hi above lo.", "hi << bits_of(hi) | lo"),
    ("int clz(int x)", "Leading zero bits.", "bits_of(x) - bit_length(convert(unsigned(x), x))"),
    ("int ctz(int x)", "Trailing zero bits.", "x == 0 ? bits_of(x) : bit_length(x & -x) - 1"),
    ("int popcount(int x)", "Bits that are set.", "count_ones(convert(unsigned(x), x))"),
    ("int rotate(int v, int i)", "v rotated left by i.",
        "convert(v, v << (i & (bits_of(v) - 1)) | convert(unsigned(v), v) >> (bits_of(v) - (i & (bits_of(v) - 1))))"),
    ("int bit_reverse(int x)", "The bits in reverse order.", "convert(x, reverse_64(x) >> (64 - bits_of(x)))"),
    ("int bitfield_insert(int base, int insert, int offset, int count)", "base with a field replaced.",
        "convert(base, bitselect(base, insert << offset, ((1 << count) - 1) << offset))"),
    ("int bitfield_extract_unsigned(int base, int offset, int count)", "A field of base.",
        "base >> offset & ((1 << count) - 1)"),
    ("int bitfield_extract_signed(int base, int offset, int count)", "A field of base, sign-extended.",
        "(bitfield_extract_unsigned(base, offset, count) ^ (1 << count >> 1)) - (1 << count >> 1)"),
    ("int dot_acc_sat(int a, int b, int acc)", "dot(a, b) + acc, saturated.",
        "clamp(dot(a, b) + acc, min_of(acc), max_of(acc))"),
];

pub(crate) fn all() -> Vec<Function> {
    let primitives = [
        Function::integer("int bit_length(int n)", "", |n, _| {
            Ok(Integer::from(256 - n.unsigned_abs().leading_zeros()))
        })
        .fast(integers!(|n, _| (i64::from(64 - n.unsigned_abs().leading_zeros()), false))),
        Function::integer("int count_ones(int n)", "", |n, _| Ok(n.count_ones().into()))
            .fast(integers!(|n, _| (i64::from(n.count_ones()), n < 0))),
        Function::integer("int reverse_64(int n)", "", |n, _| Ok(n.as_i64().reverse_bits().into()))
            .fast(integers!(|n, _| (n.reverse_bits(), false))),
    ];
    primitives.into_iter().chain(formulas(FORMULAS)).collect()
}
