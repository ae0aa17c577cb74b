//! The operators, and the conversions that casts are made of.

use super::function::{Call, Function, NoValue};
use super::op::Op;
use crate::value::{
    Ball, Block, Integer, LANES, Number, Rounding, Scalar, Wide, any_lane, each_lane, with_format,
    with_rounding,
};
use std::cmp::Ordering;

const TOO_LARGE: NoValue = "makes an integer of more than 255 bits";
const BY_ZERO: NoValue = "divides an integer by zero";
const NEGATIVE_SHIFT: NoValue = "shifts by a negative count";

impl Op {
    /// The primitive for this operation. If it has two, `on_reals` chooses.
    pub fn function(self, on_reals: bool) -> &'static Function {
        let overloads = self.names().flat_map(super::overloads);
        let mut primitives = overloads.filter(|function| function.as_primitive().is_some());
        let found = if on_reals { primitives.next_back() } else { primitives.next() };
        found.expect("every operation that has a name is registered under it")
    }
}

/// A fast form on balls.
macro_rules! balls {
    (|$a:pat_param, $b:pat_param| $ball:expr) => {
        |call: &$crate::reference::Call, out: &mut $crate::value::Block| {
            let (first, second) = call.pair();
            out.fill_balls(
                #[inline(always)]
                |lane| {
                    let ($a, $b) = (first.ball(lane), second.ball(lane));
                    $ball
                },
            );
            true
        }
    };
}
pub(super) use balls;

/// A fast form on `i64`, which gives a value and whether that value is wrong.
macro_rules! integers {
    (|$a:pat_param, $b:pat_param| $value_and_wrong:expr) => {
        |call: &$crate::reference::Call, out: &mut $crate::value::Block| {
            let (first, second) = call.pair();
            let count = call.count;
            !$crate::value::any_lane!(lane => {
                let ($a, $b) = (first.int[lane], second.int[lane]);
                let (value, wrong): (i64, bool) = $value_and_wrong;
                out.int[lane] = value;
                wrong & (lane < count)
            })
        }
    };
}
pub(super) use integers;

/// A comparison of integers and one of reals. `$holds` takes whether the first real is less than
/// the second, and whether they are equal.
macro_rules! comparison {
    ($operator:tt, $holds:expr) => {
        [
            Function::primitive(concat!("bool ", stringify!($operator), "(int a, int b)"), "", |x| {
                Ok((x[0].to_integer() $operator x[1].to_integer()).into())
            })
            .fast(integers!(|a, b| (i64::from(a $operator b), false))),
            Function::primitive(concat!("bool ", stringify!($operator), "(real a, real b)"), "", |x| {
                let order = x[0].to_wide().compare(x[1].to_wide());
                Ok($holds(order == Some(Ordering::Less), order == Some(Ordering::Equal)).into())
            })
            .fast(|call, out| {
                let (a, b) = call.pair();
                if a.exact && b.exact {
                    each_lane!(lane => out.int[lane] = i64::from(a.mid[lane] $operator b.mid[lane]));
                } else {
                    out.any_doubt = any_lane!(lane => {
                        let order = a.ball(lane).order(b.ball(lane));
                        out.int[lane] = i64::from($holds(order.is_less, order.is_equal));
                        out.doubt[lane] = !order.is_certain;
                        !order.is_certain
                    });
                }
                true
            }),
        ]
    };
}

/// With this 1.5 × 2^52 added, an integer below 2^51 lies from 2^52 to 2^53, where one step of the bits is 1.
const MAGIC: f64 = 6755399441055744.0;

/// An `f64` that holds an integer below 2^51, as that integer. AVX2 has no instruction for that.
#[inline(always)]
fn small_integer(x: f64) -> i64 {
    ((x + MAGIC).to_bits() as i64).wrapping_sub(MAGIC.to_bits() as i64)
}

/// An integer below 2^51 as an `f64`, likewise.
#[inline(always)]
fn small_real(n: i64) -> f64 {
    f64::from_bits(MAGIC.to_bits().wrapping_add_signed(n)) - MAGIC
}

/// Indices are small, and their products need no estimate of whether they overflow.
fn multiply_block(call: &Call, out: &mut Block) -> bool {
    let of_small = integers!(|a, b| {
        let is_large = (a.wrapping_add(1 << 31) | b.wrapping_add(1 << 31)) as u64 >> 32 != 0;
        (i64::from(a as i32) * i64::from(b as i32), is_large)
    });
    // 9e18 is 2% below 2^63, far more than the three roundings of this estimate can hide.
    let of_any = integers!(|a, b| (a.wrapping_mul(b), (a as f64 * b as f64).abs() > 9e18));
    of_small(call, out) || of_any(call, out)
}

/// The truncated quotient, and whether it is wrong. Unlike integer division, this vectorizes.
///
/// A quotient that is not whole is at least `1 / |b|` from the next integer, and rounding moves it
/// by at most `2^-53 × |a / b|`. For operands below 2^51 that is less, so truncation is right.
#[inline(always)]
fn quotient(a: i64, b: i64) -> (i64, bool) {
    let large = (a.unsigned_abs() | b.unsigned_abs()) >> 51 != 0;
    (small_integer((small_real(a) / small_real(b)).trunc()), large | (b == 0))
}

fn shift_left(a: Integer, count: Integer) -> Result<Integer, NoValue> {
    match count {
        _ if count < 0 => Err(NEGATIVE_SHIFT),
        _ if a == 0 => Ok(a),
        _ if count >= Integer::from(a.unsigned_abs().leading_zeros()) => Err(TOO_LARGE),
        _ => Ok(a << count.as_u32()),
    }
}

fn multiply(a: Integer, b: Integer) -> Result<Integer, NoValue> {
    let zeros = a.unsigned_abs().leading_zeros() + b.unsigned_abs().leading_zeros();
    // A product has no more bits than its factors together, and the checked form is far slower.
    if zeros > 256 { Ok(a.wrapping_mul(b)) } else { a.checked_mul(b).ok_or(TOO_LARGE) }
}

fn scalar_of(code: Number) -> Scalar {
    Scalar::ALL[code.to_integer().as_usize()]
}

fn mode_of(code: Number) -> Rounding {
    Rounding::ALL[code.to_integer().as_usize()]
}

/// The constant operand at `position`, which selects from `choices`.
fn selected<T: Copy>(call: &Call, position: usize, choices: &[T]) -> T {
    choices[call.args[position].int[0] as usize]
}

fn round_block(call: &Call, out: &mut Block) -> bool {
    let x = call.args[0];
    let rounding = selected(call, 2, &Rounding::ALL);
    let Some(format) = selected(call, 1, &Scalar::ALL).format() else { return false };
    with_rounding!(format, rounding, F, mode => out.any_doubt = any_lane!(lane => {
        let (rounded, certain) = x.ball(lane).round(F, mode!());
        out.mid[lane] = rounded;
        out.doubt[lane] = !certain;
        !certain
    }));
    out.mark_exact();
    true
}

/// Rounds balls to integral values, with doubt where the two ends disagree.
#[inline(always)]
pub(super) fn integral_block(x: &Block, out: &mut Block, round: impl Fn(f64) -> f64) {
    out.fill_exact(
        #[inline(always)]
        |lane| round(x.mid[lane]),
    );
    if !x.exact {
        out.add_doubts(
            #[inline(always)]
            |lane| {
                let (least, greatest) = x.ball(lane).ends();
                let same = round(least).to_bits() == round(greatest).to_bits();
                !(x.ball(lane).is_exact() | (same & x.ball(lane).is_sound() & least.is_finite()))
            },
        );
    }
}

fn to_integer_block(call: &Call, out: &mut Block) -> bool {
    let mode = selected(call, 1, &Rounding::ALL);
    integral_block(
        call.args[0],
        out,
        #[inline(always)]
        |x| mode.to_integral(x) + 0.0,
    );
    // Each half of 32 bits is small enough for `small_integer`.
    out.any_doubt = any_lane!(lane => {
        let high = (out.mid[lane] / 4294967296.0).floor();
        let low = high.mul_add(-4294967296.0, out.mid[lane]);
        out.int[lane] = small_integer(high) << 32 | small_integer(low);
        let fits = out.mid[lane].abs() < 9223372036854775808.0;
        out.doubt[lane] |= !fits;
        out.doubt[lane]
    });
    true
}

fn arithmetic() -> Vec<Function> {
    vec![
        Function::integer("int +(int a, int b)", "", |a, b| a.checked_add(b).ok_or(TOO_LARGE))
            .fast(integers!(|a, b| {
                let sum = a.wrapping_add(b);
                (sum, (a ^ sum) & (b ^ sum) < 0)
            })),
        Function::integer("int -(int a, int b)", "", |a, b| a.checked_sub(b).ok_or(TOO_LARGE))
            .fast(integers!(|a, b| {
                let difference = a.wrapping_sub(b);
                (difference, (a ^ b) & (a ^ difference) < 0)
            })),
        Function::integer("int *(int a, int b)", "", multiply).fast(multiply_block),
        Function::integer("int /(int a, int b)", "", |a, b| a.checked_div(b).ok_or(BY_ZERO))
            .fast(integers!(|a, b| quotient(a, b))),
        Function::integer("int %(int a, int b)", "", |a, b| a.checked_rem(b).ok_or(BY_ZERO)).fast(
            integers!(|a, b| {
                let (quotient, wrong) = quotient(a, b);
                (a.wrapping_sub(quotient.wrapping_mul(b)), wrong)
            }),
        ),
        Function::integer("int <<(int a, int b)", "", shift_left).fast(integers!(|a, b| {
            let shifted = a << (b & 63);
            (shifted, (b as u64 > 63) | (shifted >> (b & 63) != a))
        })),
        Function::integer("int >>(int a, int b)", "", |a, b| {
            if b < 0 { Err(NEGATIVE_SHIFT) } else { Ok(a >> b.min(255.into()).as_u32()) }
        })
        .fast(integers!(|a, b| (a >> (b as u64).min(63), b < 0))),
        Function::integer("int &(int a, int b)", "", |a, b| Ok(a & b))
            .fast(integers!(|a, b| (a & b, false))),
        Function::integer("int |(int a, int b)", "", |a, b| Ok(a | b))
            .fast(integers!(|a, b| (a | b, false))),
        Function::integer("int ^(int a, int b)", "", |a, b| Ok(a ^ b))
            .fast(integers!(|a, b| (a ^ b, false))),
        Function::real("real +(real a, real b)", "", |a, b| a + b).fast(balls!(|a, b| a.plus(b))),
        Function::real("real -(real a, real b)", "", |a, b| a - b)
            .fast(balls!(|a, b| a.plus(b.negated()))),
        Function::real("real *(real a, real b)", "", |a, b| a * b).fast(balls!(|a, b| a.times(b))),
        Function::real("real /(real a, real b)", "", |a, b| a / b).fast(balls!(|a, b| a.over(b))),
        Function::formula("int #negate(int a)", "", "0 - a"),
        Function::real("real #negate(real a)", "", |a, _| -a).fast(balls!(|a, _| a.negated())),
        Function::formula("int ~(int a)", "", "a ^ -1"),
        Function::formula("bool !(any a)", "", "a == 0"),
        Function::formula("bool >(any a, any b)", "", "b < a"),
        Function::formula("bool >=(any a, any b)", "", "b <= a"),
    ]
}

fn conversions() -> Vec<Function> {
    vec![
        Function::real("real #real(int n)", "", |n, _| n).fast(|call, out| {
            let n = call.args[0];
            if !any_lane!(lane => n.int[lane].unsigned_abs() >> 51 != 0) {
                out.fill_exact(
                    #[inline(always)]
                    |lane| small_real(n.int[lane]),
                );
                return true;
            }
            out.fill_balls(
                #[inline(always)]
                |lane| Ball::from_i64(n.int[lane]),
            );
            true
        }),
        Function::primitive("real #round(real x, int scalar, int mode)", "", |x| {
            let scalar = scalar_of(x[1]);
            Ok(Number::from_bits(scalar, x[0].to_bits(scalar, mode_of(x[2]))))
        })
        .fast(round_block),
        Function::primitive("int #integer(real x, int mode)", "", |x| {
            let whole: Wide = x[0].to_wide().to_integral(mode_of(x[1]));
            whole
                .to_integer()
                .map(Number::Int)
                .ok_or("casts NaN, infinity or a huge real to an integer")
        })
        .fast(to_integer_block),
        // With a floating type this reinterprets; with an integer type it wraps.
        Function::primitive("int #wrap(int n, int scalar)", "", from_bits).fast(from_bits_block),
        Function::primitive("real #from_bits(int n, int scalar)", "", from_bits)
            .fast(from_bits_block),
        Function::primitive("int #to_bits(real x, int scalar)", "", |x| {
            Ok(Number::int(x[0].to_bits(scalar_of(x[1]), Rounding::NearestEven) as i64))
        })
        .fast(|call, out| {
            let x = call.args[0];
            let Some(format) = selected(call, 1, &Scalar::ALL).format() else { return false };
            with_format!(format, F => out.any_doubt = any_lane!(lane => {
                out.int[lane] = F.nearest_bits(x.mid[lane]) as i64;
                out.doubt[lane] = !x.ball(lane).is_exact() | x.mid[lane].is_nan();
                out.doubt[lane]
            }));
            true
        }),
    ]
}

fn from_bits(x: &[Number]) -> Result<Number, NoValue> {
    let scalar = scalar_of(x[1]);
    Ok(Number::from_bits(scalar, x[0].to_integer().as_u64() & scalar.mask()))
}

fn from_bits_block(call: &Call, out: &mut Block) -> bool {
    let n = call.args[0];
    let scalar = selected(call, 1, &Scalar::ALL);
    let mask = scalar.mask();
    let mut bits = [0; LANES];
    each_lane!(lane => bits[lane] = n.int[lane] as u64 & mask);
    out.decode(scalar, &bits);
    true
}

pub(super) fn all() -> Vec<Function> {
    let comparisons = [
        comparison!(<, |less: bool, _| less),
        comparison!(<=, |less: bool, equal: bool| less | equal),
        comparison!(==, |_, equal: bool| equal),
        comparison!(!=, |_, equal: bool| !equal),
    ];
    arithmetic().into_iter().chain(comparisons.into_iter().flatten()).chain(conversions()).collect()
}
