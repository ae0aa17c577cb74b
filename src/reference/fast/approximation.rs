//! The fast form of a transcendental function: picks one of its approximations, and bounds the error.

use super::{Lanes, bits36};
use crate::reference::function::{Call, Shape};
use crate::value::{Ball, Block, Format, LANES, SLACK, any_lane, each_lane, power_of_two};

/// From the first and the last operand, the values. With one operand, both are that one.
pub(crate) type Bits36Form = fn(&Lanes, &Lanes, &mut Lanes);
pub(crate) type DoubleDoubleForm = fn(&Lanes, &mut Block);

/// The relative radius from which a double-double says no more than the library's `f64` does.
const USEFUL_RADIUS: f64 = f64::EPSILON / 2.0;

/// For a `d` up to this size, `exp(d) - 1` is within `d²` of `d`, and within [`SLACK`] of its size.
const SMALL_STEP: f64 = power_of_two(-20);

pub(crate) struct Approximation {
    /// Within `library_ulp` of the true value, special cases included.
    pub library: fn(f64, f64) -> f64,
    pub library_ulp: f64,
    /// For half and float results.
    pub bits36: Option<Bits36Form>,
    /// For double results, where it is better than the library.
    pub double_double: Option<DoubleDoubleForm>,
    /// If the function is `exp(x) - offset`, that offset.
    pub below_exp: Option<f64>,
    pub shape: Shape,
}

/// A ball around a computed value. An infinity may stand for a value that is only too large, which
/// a ball says by a finite radius that is not zero.
#[inline(always)]
fn around(value: f64, radius: f64) -> Ball {
    let special = if value.is_nan() { 0.0 } else { 1.0 };
    Ball::around(value, if value.is_finite() { radius } else { special })
}

/// The least and the greatest value that each lane may have.
fn ends(operand: &Block) -> [Lanes; 2] {
    let mut least = [0.0; LANES];
    let mut greatest = [0.0; LANES];
    each_lane!(lane => (least[lane], greatest[lane]) = operand.ball(lane).ends());
    [least, greatest]
}

/// Takes `out`, which is `exp(mid) - offset`, to the whole of the operand's ball: a step of `d` adds
/// `exp(mid) (exp(d) - 1)`. The ends of the ball as doubles would cost two more evaluations, and
/// several last places. It declines, and gives false, if some ball is wide or its value not finite.
fn follow_exp(call: &Call, offset: f64, out: &mut Block) -> bool {
    let xs = call.args[0];
    let count = call.count;
    if any_lane!(lane => {
     let x = xs.ball(lane);
     let is_usual = (x.spread() < SMALL_STEP) & (out.mid[lane].abs() < f64::MAX / 2.0);
     !(is_usual | x.is_exact()) & (lane < count)
    }) {
        return false;
    }
    if call.precise {
        each_lane!(lane => {
         let x = xs.ball(lane);
         let at_mid = out.ball(lane);
         let growth = Ball::around(x.low, x.radius + x.spread() * x.spread() + f64::from_bits(1));
         let moved = at_mid.plus(at_mid.plus(Ball::exact(offset)).times(growth));
         out.set_ball(lane, if x.is_exact() { at_mid } else { moved });
        });
    } else {
        // These values have no low part, and their radius is far above what underflow can lose here.
        each_lane!(lane => {
         let x = xs.ball(lane);
         let slope = (out.mid[lane] + offset).abs() + out.radius[lane];
         let moved = slope * x.spread() * SLACK;
         out.radius[lane] += if x.is_exact() { 0.0 } else { moved };
        });
    }
    true
}

impl Approximation {
    pub fn evaluate(&self, call: &Call, out: &mut Block) {
        let (xs, ys) = call.pair();
        self.at_points(call, &xs.mid, &ys.mid, out);
        if xs.exact && ys.exact {
            return;
        }
        if let Some(offset) = self.below_exp
            && follow_exp(call, offset, out)
        {
            return;
        }
        // How far the errors of the operands can move the result.
        let mut moved = [f64::INFINITY; LANES];
        match self.shape {
            Shape::Monotonic => moved = self.distance_to_corners(call, out),
            Shape::Lipschitz(slope) => each_lane!(lane => {
                moved[lane] = slope * (xs.ball(lane).spread() + ys.ball(lane).spread());
            }),
            Shape::Unknown => {}
        }
        let is_unary = call.args.len() == 1;
        each_lane!(lane => {
            let x = xs.ball(lane);
            let y = ys.ball(lane);
            // A negative base has powers only at isolated exponents.
            let smooth = is_unary | y.is_exact() | (x.mid >= 0.0);
            let usable = smooth & x.has_sign() & y.has_sign() & out.mid[lane].is_finite();
            let widened = if usable { out.radius[lane] + moved[lane] } else { f64::INFINITY };
            out.radius[lane] = if x.is_exact() & y.is_exact() { out.radius[lane] } else { widened };
        });
    }

    /// The function of exact arguments.
    fn at_points(&self, call: &Call, xs: &Lanes, ys: &Lanes, out: &mut Block) {
        out.exact = false;
        if call.precise
            && let Some(form) = self.double_double
        {
            form(xs, out);
            for lane in 0..call.count {
                let Ball { mid, radius, .. } = out.ball(lane);
                let is_useful = mid.is_normal() && radius < mid.abs() * USEFUL_RADIUS;
                if !is_useful {
                    out.set_ball(lane, self.library_ball((self.library)(xs[lane], ys[lane])));
                }
            }
        } else if !call.precise
            && let Some(form) = self.bits36
        {
            form(xs, ys, &mut out.mid);
            self.mend_special_lanes(call.count, xs, ys, &mut out.mid);
            each_lane!(lane => out.set_ball(lane, around(out.mid[lane], bits36::radius(out.mid[lane]))));
        } else {
            for lane in 0..call.count {
                out.mid[lane] = (self.library)(xs[lane], ys[lane]);
            }
            each_lane!(lane => out.set_ball(lane, self.library_ball(out.mid[lane])));
        }
    }

    #[inline(always)]
    fn library_ball(&self, value: f64) -> Ball {
        around(value, self.library_ulp * Format::DOUBLE.spacing(value))
    }

    /// The 36-bit forms do not handle zeros, infinities and NaN, so the library takes those lanes.
    fn mend_special_lanes(&self, count: usize, xs: &Lanes, ys: &Lanes, out: &mut Lanes) {
        #[inline(always)]
        fn is_special(x: f64) -> bool {
            !x.is_finite() | (x == 0.0)
        }
        if !any_lane!(lane => is_special(xs[lane]) | is_special(ys[lane])) {
            return;
        }
        for lane in 0..count {
            if is_special(xs[lane]) || is_special(ys[lane]) {
                out[lane] = (self.library)(xs[lane], ys[lane]);
            }
        }
    }

    /// How far a monotonic function moves from `center` over the arguments' intervals.
    fn distance_to_corners(&self, call: &Call, center: &Block) -> Lanes {
        let (xs, ys) = call.pair();
        let [x_low, x_high] = &ends(xs);
        let [y_low, y_high] = &ends(ys);
        // With one operand, `ys` is `xs`, and the first two corners are all there are.
        let corners = [(x_low, y_low), (x_high, y_high), (x_low, y_high), (x_high, y_low)];
        let mut corner = Block::default();
        let mut furthest = [0.0; LANES];
        for (x, y) in &corners[..2 * call.args.len()] {
            self.at_points(call, x, y, &mut corner);
            each_lane!(lane => {
                let between_mids = (corner.mid[lane] - center.mid[lane]).abs() * SLACK;
                let distance = between_mids + corner.ball(lane).spread() + center.low[lane].abs();
                furthest[lane] =
                    if distance.is_nan() { f64::INFINITY } else { distance.max(furthest[lane]) };
            });
        }
        furthest
    }
}
