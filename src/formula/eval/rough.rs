//! Ball arithmetic in single doubles, for the nodes that only a limit needs.
//!
//! A derived limit has many times the operations of its formula, and for a float result a few of its
//! digits are enough. Here the `low` parts are counted as error, which takes a third of the work.
//! The radius is as sure as ever, and an operation that does not round stays exact.

use super::step;
use crate::reference::{Call, Function, Op};
use crate::value::{Ball, Block, SLACK, any_lane};

/// Below this size a product, or a part of its radius, may lose something to underflow.
const UNDERFLOW: f64 = crate::value::power_of_two(-900);
/// What that may be, for the three multiplications of a radius and the one of the value.
const UNDERFLOW_ERROR: f64 = f64::from_bits(3);

#[inline(always)]
fn error(x: Ball) -> f64 {
    x.low.abs() + x.radius
}

#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// An addition loses at most its smaller operand, and at most half an epsilon of its result.
#[inline(always)]
pub(super) fn plus(a: Ball, b: Ball) -> Ball {
    let sum = a.mid + b.mid;
    let lost = least(sum.abs() * f64::EPSILON, least(a.mid.abs(), b.mid.abs()));
    Ball::around(sum, error(a) + error(b) + lost)
}

#[inline(always)]
fn times(a: Ball, b: Ball) -> Ball {
    let product = a.mid * b.mid;
    let lost = a.mid.mul_add(b.mid, -product).abs();
    let reach = b.mid.abs() + error(b);
    let carried = a.mid.abs().mul_add(error(b), reach * error(a));
    let underflows = (product.abs() < UNDERFLOW) & (reach != 0.0) & (a.mid.abs() + error(a) != 0.0);
    Ball::around(product, carried + lost + if underflows { UNDERFLOW_ERROR } else { 0.0 })
}

/// `b` if `take_b`, else `a`. Where they overlap, an extreme moves no further than both together.
#[inline(always)]
fn extreme(a: Ball, b: Ball, take_b: bool) -> Ball {
    let both = error(a) + error(b);
    let chosen = if take_b { b } else { a };
    let are_apart = (a.mid - b.mid).abs() > both * SLACK;
    let is_usable = a.is_sound() & b.is_sound() & !a.mid.is_nan() & !b.mid.is_nan();
    let radius = if are_apart { error(chosen) } else { both };
    Ball::around(chosen.mid, if is_usable { radius } else { f64::INFINITY })
}

/// Applies a primitive whose result is a real: in its rough form if that will do, else in full.
pub(super) fn apply(function: &Function, call: &Call, out: &mut Block) {
    out.reset();
    if !apply_roughly(function.op(), call, out) {
        return step::apply(function, call, out);
    }
    for operand in call.args {
        out.inherit_doubts(operand);
    }
}

/// It declines, and gives false, if `op` has no rough form or a result is not finite.
fn apply_roughly(op: Op, call: &Call, out: &mut Block) -> bool {
    let count = call.count;
    macro_rules! fill {
        (|$a:ident, $b:ident| $ball:expr) => {{
            let (first, second) = call.pair();
            out.exact = false;
            !any_lane!(lane => {
                let ($a, $b) = (first.ball(lane), second.ball(lane));
                let ball = $ball;
                out.set_ball(lane, ball);
                !(ball.mid.abs() + ball.radius).is_finite() & (lane < count)
            })
        }};
    }
    match op {
        Op::Add => fill!(|a, b| plus(a, b)),
        Op::Subtract => fill!(|a, b| plus(a, b.negated())),
        Op::Multiply => fill!(|a, b| times(a, b)),
        Op::Min => fill!(|a, b| extreme(a, b, b.mid < a.mid)),
        Op::Max => fill!(|a, b| extreme(a, b, a.mid < b.mid)),
        Op::Divide
        | Op::Negate
        | Op::Abs
        | Op::Compare(_)
        | Op::Integer(_)
        | Op::Convert(_)
        | Op::Math(_) => false,
    }
}
