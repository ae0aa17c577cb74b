//! Finds out whether the limits of a block could fail anything: tries them on decoys, and measures
//! them beside the values.

use super::block::BlockJudge;
use super::fast::LaneMask;
use crate::formula::{Inputs, RowFault};
use crate::spec::model::Acceptance;
use crate::value::simd::vectorized;
use crate::value::{Block, LANES, Number, Rounding, Strided, each_lane};
use crate::verify::tally::{Decoy, Norms, Sensitivity};

/// The size of each expected value of a block, and roughly how far from it a result may be. The size
/// is 0 unless the fast path knows both, and the value is in range.
struct Extents {
    sizes: [f64; LANES],
    limits: [f64; LANES],
}

impl BlockJudge<'_> {
    fn first_value(&self, acceptance: &Acceptance) -> &Block {
        self.evaluator.result(acceptance.alternatives[0].value)
    }

    /// Judges `decoy`, whose `values` start at the first evaluated row, unless it is known to fail.
    /// This overwrites the errors of the last verdict.
    pub fn try_decoy(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        decoy: Decoy,
        values: Strided,
        sensitivity: &mut Sensitivity,
    ) -> Result<(), RowFault> {
        // Where one value alone passes, every decoy that differs from it fails. NaNs are tried all
        // the same, since what matters of them is whether they differ anywhere.
        let is_strict = !acceptance.has_tolerance()
            && acceptance.alternatives.len() == 1
            && !self.judge.is_lenient;
        if sensitivity.has_caught(decoy) || (is_strict && decoy != Decoy::Nans) {
            return Ok(());
        }
        let mut open = self.fast.defined;
        self.fast.accept(&self.evaluator.fast, acceptance, values, &mut open);
        let may_differ = self.may_differ(acceptance);
        for (lane, row) in self.rows().enumerate() {
            if may_differ[lane] == 0 || self.fast.is_unbounded(lane) {
                continue;
            }
            // One more pass says nothing new.
            if open[lane] == 0 && sensitivity.has_tried(decoy) {
                continue;
            }
            let bits = values.get(lane);
            let decision = self.decide(acceptance, inputs, row, bits)?;
            if let Some(&expected) = decision.expected.first()
                && is_telling(acceptance, decoy, expected, bits)
            {
                sensitivity.note_decoy(decoy, !decision.passes());
            }
            if sensitivity.has_caught(decoy) {
                break;
            }
        }
        Ok(())
    }

    /// The lanes where the decoy that was loaded last may differ from a finite or NaN expected value.
    /// This only spares the exact path those of which [`is_telling`] would say no.
    fn may_differ(&self, acceptance: &Acceptance) -> LaneMask {
        let value = self.first_value(acceptance);
        let decoy = &*self.fast.got;
        let defined = &self.fast.defined;
        let mut may_differ = [0; LANES];
        let Some(format) = acceptance.scalar.format() else {
            let mask = acceptance.scalar.mask() as i64;
            each_lane!(lane => {
                let differs = (value.int[lane] & mask != decoy.int[lane]) | value.doubt[lane];
                may_differ[lane] = defined[lane] & u64::from(differs);
            });
            return may_differ;
        };
        let least_step = format.min_subnormal();
        let max = format.max();
        each_lane!(lane => {
            let ball = value.ball(lane);
            // A value rounds to the decoy if it is within half of the least step. Asking for a
            // quarter leaves room for the rounding of this very sum.
            let is_same = 4.0 * ((ball.mid - decoy.mid[lane]).abs() + ball.spread()) < least_step;
            let overflows = (ball.mid.abs() > max) & ball.radius.is_finite();
            let is_plain_nan = ball.mid.is_nan() & ball.is_sound() & !decoy.mid[lane].is_nan();
            let says_nothing = (is_same | overflows | is_plain_nan) & !value.doubt[lane];
            may_differ[lane] = defined[lane] & u64::from(!says_nothing);
        });
        may_differ
    }

    /// Notes whether some expected value may be within the range of its type, and not overflow,
    /// underflow or be NaN. A true zero says neither.
    pub fn look_for_value_in_range(&self, acceptance: &Acceptance, sensitivity: &mut Sensitivity) {
        let Some(format) = acceptance.scalar.format() else { return };
        let value = self.first_value(acceptance);
        for lane in 0..self.evaluator.count() {
            if sensitivity.has_value_in_range() {
                return;
            }
            let ball = value.ball(lane);
            let size = ball.mid.abs();
            let is_known = !value.doubt[lane] && ball.is_sound();
            if self.fast.defined[lane] == 0 || (is_known && size == 0.0) {
                continue;
            }
            let overflows = size - ball.spread() > format.max();
            // What is below half of the least subnormal rounds to zero.
            let underflows = 2.0 * (size + ball.spread()) < format.min_subnormal();
            let is_out_of_range = is_known && (!size.is_finite() || overflows || underflows);
            sensitivity.note_value(!is_out_of_range);
        }
    }

    /// The distance that surely passes is far too small where a derived limit is only roughly known,
    /// so there it is the limit's midpoint.
    fn likely_limits(&self, acceptance: &Acceptance) -> [f64; LANES] {
        let mut limits = self.fast.allowed[0].distance;
        let alternative = &acceptance.alternatives[0];
        let Some(id) = alternative.abs.filter(|_| acceptance.derived) else { return limits };
        let derived = self.evaluator.result(id);
        let sure = limits;
        each_lane!(lane => {
         let is_usable = derived.ball(lane).is_sound() & (derived.mid[lane] > sure[lane]);
         limits[lane] = if is_usable { derived.mid[lane] } else { sure[lane] };
        });
        let exact = alternative.exact.map(|id| self.evaluator.result(id));
        if derived.any_doubt || exact.is_some() {
            for lane in 0..LANES {
                let is_exact = exact.is_some_and(|exact| exact.int[lane] != 0 || exact.doubt[lane]);
                if derived.doubt[lane] || is_exact {
                    limits[lane] = sure[lane];
                }
            }
        }
        limits
    }

    fn extents(&self, acceptance: &Acceptance) -> Option<Extents> {
        let format = acceptance.scalar.format()?;
        let value = self.first_value(acceptance);
        let mut extents = Extents { sizes: [0.0; LANES], limits: self.likely_limits(acceptance) };
        for &lane in &self.fast.unbounded {
            extents.limits[lane] = f64::INFINITY;
        }
        let least = format.min_subnormal();
        let greatest = format.max();
        let defined = &self.fast.defined;
        let count = self.evaluator.count();
        each_lane!(lane => {
         let size = value.mid[lane].abs();
         let is_known = (defined[lane] != 0) & (lane < count) & (extents.limits[lane] > 0.0);
         let is_in_range = (size >= least) & (size <= greatest) & value.ball(lane).has_sign();
         extents.sizes[lane] = if is_known & is_in_range { size } else { 0.0 };
        });
        if value.any_doubt {
            each_lane!(lane => extents.sizes[lane] = if value.doubt[lane] { 0.0 } else { extents.sizes[lane] });
        }
        Some(extents)
    }

    /// For an acceptance with a tolerance, notes the limits of the `sampled` lanes, and for a derived
    /// one the norms of all lanes. It must follow the verdict on the real results.
    pub fn measure_limits(
        &self,
        acceptance: &Acceptance,
        sampled: impl Iterator<Item = usize>,
        sensitivity: &mut Sensitivity,
    ) {
        let mut sampled = sampled.peekable();
        if !acceptance.derived && sampled.peek().is_none() {
            return;
        }
        let Some(extents) = self.extents(acceptance) else { return };
        for lane in sampled.filter(|&lane| extents.sizes[lane] > 0.0) {
            sensitivity.add_share(extents.limits[lane] / extents.sizes[lane]);
        }
        if acceptance.derived {
            sensitivity.add_norms(extents.norms(&self.fast.errors, &self.fast.allowed[0].unit));
        }
    }
}

impl Extents {
    /// The `errors` under a derived limit are shares of the `units`.
    fn norms(&self, errors: &[f64; LANES], units: &[f64; LANES]) -> Norms {
        const PARTS: usize = 8;
        vectorized(
            #[inline(always)]
            || {
                // Dividing by the largest keeps the squares of doubles in range. The bits of numbers that are
                // not negative are in the order of the numbers.
                let largest =
                    self.sizes.iter().fold(0, |most, size| most.max(size.to_bits() as i64));
                let largest = f64::from_bits(largest as u64).max(f64::MIN_POSITIVE);
                let scale = largest.recip();
                let mut squares = [[0.0; PARTS]; 3];
                for first in (0..LANES).step_by(PARTS) {
                    for (part, lane) in (first..first + PARTS).enumerate() {
                        let size = self.sizes[lane];
                        let limit = if size > 0.0 { self.limits[lane] } else { 0.0 };
                        let error = if limit.is_finite() {
                            (errors[lane] * units[lane]).max(0.0).min(limit)
                        } else {
                            0.0
                        };
                        squares[0][part] += (size * scale).powi(2);
                        squares[1][part] += (limit.min(size) * scale).powi(2);
                        squares[2][part] += (error.min(size) * scale).powi(2);
                    }
                }
                let [values, limits, errors] =
                    squares.map(|parts| (parts.iter().sum::<f64>().sqrt() * largest).min(f64::MAX));
                Norms { values, limits, errors }
            },
        )
    }
}

/// Whether an element says anything about a decoy. Where an infinity is expected every decoy fails
/// however wide the limits are, and where the decoy is the expected value it passes however tight.
fn is_telling(acceptance: &Acceptance, decoy: Decoy, expected: Number, decoy_bits: u64) -> bool {
    let scalar = acceptance.scalar;
    let rounded = expected.to_bits(scalar, Rounding::NearestEven);
    let rounded = Number::from_bits(scalar, rounded).to_wide();
    if decoy == Decoy::Nans {
        return !rounded.is_infinite();
    }
    let is_subnormal = scalar.format().is_some_and(|format| format.is_subnormal(rounded.to_f64()));
    let is_rightly_zero = is_subnormal && acceptance.flushing.result;
    let differs = !rounded.equals(Number::from_bits(scalar, decoy_bits).to_wide());
    rounded.is_finite() && differs && !is_rightly_zero
}
