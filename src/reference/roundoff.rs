//! Two primitives that error bounds are made of. A formula's text cannot name them.

use super::function::{Call, Function, Shape};
use crate::value::{Ball, Block, Format, Number, Rounding, Scalar, Wide, any_lane};

fn format_of(code: usize) -> Format {
    Scalar::ALL[code].format().expect("only floating types have a spacing")
}

fn spacing_block(call: &Call, out: &mut Block) -> bool {
    let x = call.args[0];
    let format = format_of(call.args[1].int[0] as usize);
    out.any_doubt = any_lane!(lane => {
        let (least, greatest) = x.ball(lane).ends();
        out.mid[lane] = format.ulp(least);
        out.doubt[lane] = (format.ulp(greatest) != out.mid[lane]) | !x.ball(lane).is_sound();
        out.doubt[lane]
    });
    out.mark_exact();
    true
}

fn residue(x: Wide, step: Wide) -> Wide {
    x - x.quantize(step.exponent(), Rounding::NearestEven)
}

fn residue_block(call: &Call, out: &mut Block) -> bool {
    let (xs, steps) = call.pair();
    out.fill_balls(
        #[inline(always)]
        |lane| {
            let x = xs.ball(lane);
            let step = steps.mid[lane];
            // The step is a power of two, so this much is exact.
            let head = x.mid - (x.mid / step).round_ties_even() * step;
            let rest = head + x.low;
            // One addition loses at most its smaller operand, and at most an epsilon of its result.
            let radius = x.radius + x.low.abs().min(rest.abs() * f64::EPSILON);
            let to_tie = 0.5 * step - rest.abs();
            // Half a step from a multiple, the residue jumps by a whole step.
            let may_jump = !x.is_exact() & (to_tie <= 2.0 * radius);
            let radius = if may_jump { radius + step } else { radius };
            let known = x.mid.is_finite() & steps.ball(lane).is_exact() & rest.is_finite();
            Ball::around(rest, if known { radius } else { f64::INFINITY })
        },
    );
    true
}

pub(super) fn all() -> Vec<Function> {
    vec![
        // The ULP of `x` in a floating type.
        Function::primitive("real #spacing(real x, int scalar)", "", |x| {
            Ok(Number::Real(x[0].to_wide().ulp(format_of(x[1].to_integer().as_usize()))))
        })
        .fast(spacing_block),
        // What is lost of `x` when it is rounded to a multiple of `step`, a power of two. The
        // function jumps, but the ends of an interval still show how far it strays there.
        Function::real("real #residue(real x, real step)", "", residue)
            .shaped(Shape::Monotonic)
            .fast(residue_block),
    ]
}
