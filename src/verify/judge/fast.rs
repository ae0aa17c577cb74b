//! The verdicts that the fast reference proves: which lanes surely pass, and which surely fail.

use super::allowed::{Allowed, FloatOutput, ZeroSign};
use super::bounds::{Bounds, LimitKind, allowed_distance, greatest_magnitude, ulp_bounds};
use super::compare::is_copied_nan;
use crate::formula::{Graph, Id, Machine};
use crate::spec::model::{Acceptance, Alternative};
use crate::value::simd::vectorized;
use crate::value::{Arithmetic, Ball, Block, LANES, Strided, any_lane};
use crate::verify::tally::Measure;

/// 1 or 0 for each lane. These are words and not `bool`s, so that they fill the same vector
/// registers as the doubles beside them.
pub type LaneMask = [u64; LANES];

/// What one acceptance allows in the rows of one block. Each method takes the machine that has
/// evaluated those rows, and the acceptance that `prepare` was given.
pub struct FastJudge<'a> {
    graph: &'a Graph,
    arithmetic: Arithmetic,
    /// The lanes in use.
    count: usize,
    /// One for each alternative.
    pub allowed: Vec<Allowed>,
    /// Whether `allowed` has its rounded values, which a tolerance needs only where it does not suffice.
    has_rounded: bool,
    /// The lanes that have a result to judge.
    pub defined: LaneMask,
    /// The defined lanes whose limit is surely infinite, in order.
    pub unbounded: Vec<usize>,
    /// The results that `accept` saw last.
    pub got: Box<Block>,
    /// The error of each of those, to within the reference's own.
    pub errors: [f64; LANES],
}

#[inline(always)]
fn distance(got: f64, reference: Ball) -> f64 {
    ((got - reference.mid) - reference.low).abs()
}

impl<'a> FastJudge<'a> {
    pub fn new(graph: &'a Graph, arithmetic: Arithmetic) -> FastJudge<'a> {
        FastJudge {
            graph,
            arithmetic,
            count: 0,
            allowed: Vec::new(),
            has_rounded: false,
            defined: [0; LANES],
            unbounded: Vec::new(),
            got: Box::default(),
            errors: [0.0; LANES],
        }
    }

    fn zero_sign(&self, acceptance: &Acceptance) -> ZeroSign {
        let is_ignored = self.arithmetic.rules(acceptance.scalar).ignores_zero_sign;
        if acceptance.signed_zero && !is_ignored { ZeroSign::Matters } else { ZeroSign::Ignored }
    }

    /// Works out what `count` rows allow. The caller has set `defined`.
    pub fn prepare(&mut self, machine: &Machine, acceptance: &Acceptance, count: usize) {
        self.count = count;
        self.has_rounded = false;
        self.unbounded.clear();
        if self.allowed.len() < acceptance.alternatives.len() {
            self.allowed.resize_with(acceptance.alternatives.len(), Allowed::new);
        }
        let format = match acceptance.scalar.format() {
            Some(format) if acceptance.has_tolerance() => format,
            _ => return self.round(machine, acceptance),
        };
        let measure = Measure::of(acceptance);
        let output = FloatOutput { format, measure, zero_sign: self.zero_sign(acceptance) };
        for (position, alternative) in acceptance.alternatives.iter().enumerate() {
            self.allowed[position].apply_tolerance(self.graph, machine, alternative, output);
            self.add_unbounded(machine, alternative);
        }
        self.unbounded.sort_unstable();
        self.unbounded.dedup();
    }

    /// Adds the defined lanes where one of the alternative's limits is surely infinite.
    fn add_unbounded(&mut self, machine: &Machine, alternative: &Alternative) {
        let value = machine.result(alternative.value);
        let must_be_exact = alternative.exact.map(|id| machine.result(id));
        for kind in LimitKind::ALL {
            let Some(id) = kind.of(alternative) else { continue };
            let limit = machine.result(id);
            // Lint refuses a constant limit that is infinite.
            let is_constant = self.graph.as_constant(id).is_some();
            if is_constant || !any_lane!(lane => limit.mid[lane] == f64::INFINITY) {
                continue;
            }
            for lane in 0..LANES {
                let is_infinite = limit.mid[lane] == f64::INFINITY
                    && limit.radius[lane] == 0.0
                    && !limit.doubt[lane];
                let ball = value.ball(lane);
                let is_number = ball.mid.is_finite() && ball.is_sound() && !value.doubt[lane];
                let applies =
                    must_be_exact.is_none_or(|exact| exact.int[lane] == 0 && !exact.doubt[lane]);
                // An infinite share of zero allows nothing.
                let has_unit = kind != LimitKind::Relative || (ball.mid != 0.0 && ball.has_sign());
                if self.defined[lane] != 0 && is_infinite && is_number && applies && has_unit {
                    self.unbounded.push(lane);
                }
            }
        }
    }

    pub fn is_unbounded(&self, lane: usize) -> bool {
        self.unbounded.binary_search(&lane).is_ok()
    }

    /// Fills in the correctly rounded values, unless that has been done for these rows.
    pub fn round(&mut self, machine: &Machine, acceptance: &Acceptance) {
        if self.has_rounded {
            return;
        }
        self.has_rounded = true;
        let zero_sign = self.zero_sign(acceptance);
        let rounding = self.arithmetic.rules(acceptance.scalar).rounding;
        for (alternative, allowed) in acceptance.alternatives.iter().zip(&mut self.allowed) {
            allowed.round(
                machine.result(alternative.value),
                acceptance.scalar,
                rounding,
                zero_sign,
            );
        }
    }

    /// Clears `open` in the lanes where `got` surely passes, and says whether any is still open.
    pub fn accept(
        &mut self,
        machine: &Machine,
        acceptance: &Acceptance,
        got: Strided,
        open: &mut LaneMask,
    ) -> bool {
        self.errors = [0.0; LANES];
        let mut any_open = true;
        if got.scalar.is_float() {
            self.got.load(got, self.count);
            if acceptance.has_tolerance() {
                any_open = self.accept_near(machine, acceptance, open);
            }
        } else {
            got.unpack(bytemuck::cast_slice_mut(&mut self.got.int[..self.count]));
        }
        if any_open {
            any_open = self.accept_rounded(machine, acceptance, open);
        }
        let any_reopened = self.reopen_changed_nans(machine, acceptance, got, open);
        any_open || any_reopened
    }

    /// Closes the lanes that are within the inner bound of some alternative, and notes their errors.
    fn accept_near(
        &mut self,
        machine: &Machine,
        acceptance: &Acceptance,
        open: &mut LaneMask,
    ) -> bool {
        let results = &self.got.mid;
        let errors = &mut self.errors;
        let mut any_open = true;
        for (alternative, allowed) in acceptance.alternatives.iter().zip(&self.allowed) {
            let value = machine.result(alternative.value);
            any_open = any_lane!(lane => {
                let got = results[lane];
                let distance = distance(got, value.ball(lane));
                let passes = (distance <= allowed.distance[lane]) & (got.to_bits() != allowed.wrong_zero[lane]);
                // Both sides of the choice are computed first, so that it needs no branch.
                let error = distance / allowed.unit[lane];
                let earlier = errors[lane];
                errors[lane] = if passes & (open[lane] != 0) { error } else { earlier };
                open[lane] &= u64::from(!passes);
                open[lane] != 0
            });
        }
        any_open
    }

    /// Closes the lanes that have the correctly rounded value of some alternative.
    fn accept_rounded(
        &mut self,
        machine: &Machine,
        acceptance: &Acceptance,
        open: &mut LaneMask,
    ) -> bool {
        self.round(machine, acceptance);
        let canonical = self.zero_sign(acceptance).canonical();
        let got = &*self.got;
        let mut any_open = true;
        for (alternative, allowed) in acceptance.alternatives.iter().zip(&self.allowed) {
            let doubt = &machine.result(alternative.value).doubt;
            macro_rules! close_equal {
                ($lane:ident => $bits:expr) => {
                    any_lane!($lane => {
                        open[$lane] &= u64::from(($bits != allowed.rounded[$lane]) | doubt[$lane]);
                        open[$lane] != 0
                    })
                };
            }
            any_open = if acceptance.scalar.is_float() {
                close_equal!(lane => canonical(got.mid[lane]))
            } else {
                close_equal!(lane => got.int[lane] as u64)
            };
        }
        any_open
    }

    /// A NaN that was copied passes only with the same bits. This opens the lanes where it may have
    /// others, for the exact path to decide, and says whether there are any.
    fn reopen_changed_nans(
        &self,
        machine: &Machine,
        acceptance: &Acceptance,
        got: Strided,
        open: &mut LaneMask,
    ) -> bool {
        let mut any_reopened = false;
        for alternative in &acceptance.alternatives {
            let Some(bits) = alternative.bits else { continue };
            let copied = machine.result(bits);
            for (lane, is_open) in open[..self.count].iter_mut().enumerate() {
                if !self.got.mid[lane].is_nan() || self.defined[lane] == 0 {
                    continue;
                }
                let is_same = !copied.doubt[lane]
                    && is_copied_nan(got.scalar, got.get(lane), copied.int[lane] as u64);
                if !is_same {
                    *is_open = 1;
                    any_reopened = true;
                }
            }
        }
        any_reopened
    }

    /// The largest of `errors`, after setting those to 0 that are NaN or of no defined lane.
    pub fn largest_error(&mut self) -> f64 {
        let errors = &mut self.errors;
        let defined = &self.defined;
        vectorized(
            #[inline(always)]
            || {
                // The bits of numbers that are not negative are in the order of the numbers.
                let mut largest = 0;
                for lane in 0..LANES {
                    let counts = (defined[lane] != 0) & (errors[lane] >= 0.0);
                    errors[lane] = if counts { errors[lane] } else { 0.0 };
                    largest = errors[lane].to_bits().max(largest);
                }
                f64::from_bits(largest)
            },
        )
    }
}

/// The error of a result that [`FastJudge::accept`] left open, if the fast reference proves it
/// wrong under every alternative. A kernel that is wrong throughout would otherwise send every lane
/// to the exact path. This knows nothing of flushed or undefined values.
pub fn proven_error(
    machine: &Machine,
    acceptance: &Acceptance,
    lane: usize,
    got: u64,
) -> Option<f64> {
    let mut least = f64::INFINITY;
    for alternative in &acceptance.alternatives {
        least = least.min(proven_error_under(machine, acceptance, alternative, lane, got)?);
    }
    Some(least)
}

fn proven_error_under(
    machine: &Machine,
    acceptance: &Acceptance,
    alternative: &Alternative,
    lane: usize,
    got: u64,
) -> Option<f64> {
    let known = |id: Id| {
        let block = machine.result(id);
        (!block.doubt[lane]).then(|| block.ball(lane))
    };
    let value = known(alternative.value)?;
    let Some(format) = acceptance.scalar.format() else {
        // An integer that is still open differs from its value.
        return (!acceptance.has_tolerance()).then_some(0.0);
    };
    // The correctly rounded value always passes, and is less than an ulp away in any rounding mode.
    // The sum of that and all limits is at least the largest of them, and a NaN among them stays.
    let mut widest = ulp_bounds(format, value).outer;
    for kind in LimitKind::ALL {
        let limit = match kind.of(alternative) {
            Some(id) => known(id)?,
            None => Ball::exact(0.0),
        };
        widest += allowed_distance(kind, format, value, limit).outer;
    }
    let got = format.decode(got);
    let may_overflow = !got.is_finite() || greatest_magnitude(value) >= format.max();
    if !may_overflow && distance(got, value) > Bounds::around(widest, value).outer {
        let unit = match Measure::of(acceptance) {
            Measure::Ulp => format.ulp(value.mid),
            Measure::Limit => widest,
        };
        return Some(distance(got, value) / unit);
    }
    let only_one_is_nan = got.is_nan() != value.mid.is_nan() && value.is_sound();
    // A limit that may be infinite leaves even a NaN unjudged.
    let is_bounded = widest.is_finite() || value.mid.is_nan();
    (only_one_is_nan && is_bounded).then_some(0.0)
}
