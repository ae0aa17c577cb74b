//! The fast form of a transcendental function: picks one of its approximations, and bounds the error.

use super::bits36;
use crate::reference::function::{Call, Shape};
use crate::value::{Ball, Block, Format, LANES, SLACK, power_of_two};
use crate::{any_lane, each_lane};

pub(crate) type Lanes = [f64; LANES];

pub(crate) struct Approximation {
    /// Within `library_ulp` of the true value, special cases included.
    pub library: fn(f64, f64) -> f64,
    pub library_ulp: f64,
    pub quick: Option<fn(&Lanes, &Lanes, &mut Lanes)>,
    /// For double results, where it is better than the library.
    pub fine: Option<fn(&Lanes, &mut Block)>,
    pub shape: Shape,
}

/// An infinity may stand for a value that is only too large.
#[inline(always)]
fn around(value: f64, radius: f64) -> Ball {
    let special = if value.is_nan() { 0.0 } else { 1.0 };
    Ball::around(value, if value.is_finite() { radius } else { special })
}

impl Approximation {
    /// The function of exact arguments.
    fn at_points(&self, call: &Call, x: &Lanes, y: &Lanes, out: &mut Block) {
        if let Some(fine) = self.fine.filter(|_| call.precise) {
            fine(x, out);
            out.exact = false;
            for lane in 0..call.count {
                if !(out.mid[lane].is_normal()
                    && out.radius[lane] < out.mid[lane].abs() * f64::EPSILON / 2.0)
                {
                    let value = (self.library)(x[lane], y[lane]);
                    out.set_ball(
                        lane,
                        around(value, self.library_ulp * Format::DOUBLE.spacing(value)),
                    );
                }
            }
            return;
        }
        let quick = self.quick.filter(|_| !call.precise);
        let ordinary = |x: f64| x.is_finite() & (x != 0.0);
        if let Some(quick) = quick {
            quick(x, y, &mut out.mid);
        }
        if quick.is_none() || any_lane!(lane => !(ordinary(x[lane]) & ordinary(y[lane]))) {
            for lane in 0..call.count {
                if quick.is_none() || !(ordinary(x[lane]) && ordinary(y[lane])) {
                    out.mid[lane] = (self.library)(x[lane], y[lane]);
                }
            }
        }
        let (relative, floor, ulps) = match quick {
            Some(_) => (bits36::RELATIVE_ERROR, power_of_two(-1000), 0.0),
            None => (0.0, 0.0, self.library_ulp),
        };
        out.exact = false;
        each_lane!(lane => {
            let value = out.mid[lane];
            let radius = value.abs() * relative + floor + (ulps * Format::DOUBLE.spacing(value));
            out.set_ball(lane, around(value, radius));
        });
    }

    pub fn evaluate(&self, call: &Call, out: &mut Block) -> bool {
        let (x, y) = call.pair();
        self.at_points(call, &x.mid, &y.mid, out);
        if x.exact && y.exact {
            return true;
        }
        let (mut stray, unary) = ([f64::INFINITY; LANES], call.args.len() == 1);
        match self.shape {
            Shape::Monotonic => stray = self.stray_at_corners(call, out),
            Shape::Lipschitz(slope) => {
                each_lane!(lane => stray[lane] = slope * (x.ball(lane).spread() + y.ball(lane).spread()));
            }
            Shape::Unknown => {}
        }
        each_lane!(lane => {
            let (x, y) = (x.ball(lane), y.ball(lane));
            // A negative base has powers only at isolated exponents.
            let smooth = unary | y.is_exact() | (x.mid >= 0.0);
            let usable = smooth & x.has_sign() & y.has_sign() & out.mid[lane].is_finite();
            let widened = if usable { out.radius[lane] + stray[lane] } else { f64::INFINITY };
            out.radius[lane] = if x.is_exact() & y.is_exact() { out.radius[lane] } else { widened };
        });
        true
    }

    /// How far the function moves from `center` over the arguments' intervals.
    fn stray_at_corners(&self, call: &Call, center: &Block) -> Lanes {
        let ends = |operand: &Block| {
            let mut ends = [[0.0; LANES]; 2];
            each_lane!(lane => (ends[0][lane], ends[1][lane]) = operand.ball(lane).ends());
            ends
        };
        let (xs, ys) = (ends(call.pair().0), ends(call.pair().1));
        let (mut corner, mut stray) = (Block::default(), [0.0; LANES]);
        for (i, j) in [(0, 0), (1, 1), (0, 1), (1, 0)].into_iter().take(2 * call.args.len()) {
            self.at_points(call, &xs[i], &ys[j], &mut corner);
            each_lane!(lane => {
                let distance = (corner.mid[lane] - center.mid[lane]).abs() * SLACK + corner.ball(lane).spread() + center.low[lane].abs();
                stray[lane] = if distance.is_nan() { f64::INFINITY } else { distance.max(stray[lane]) };
            });
        }
        stray
    }
}
