//! Tries the limits of a block on decoys, and measures them beside the values.

use super::judge::{Fault, Session};
use super::sight::{Decoy, Norms, Sight};
use crate::each_lane;
use crate::formula::Inputs;
use crate::spec::model::Acceptance;
use crate::value::{LANES, Number, Strided};

impl Session<'_> {
    /// Judges `decoy`, whose values start at the first evaluated row, unless it is known to fail.
    /// This overwrites the errors of the last verdict.
    pub fn probe(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        decoy: Decoy,
        values: Strided,
        sight: &mut Sight,
    ) -> Result<(), Fault> {
        if decoy == Decoy::Extremes {
            self.look_for_numbers(acceptance, sight);
            return Ok(());
        }
        let is_strict = !acceptance.has_tolerance()
            && acceptance.alternatives.len() == 1
            && !self.judge.lenient;
        if sight.has_caught(decoy) || (is_strict && decoy != Decoy::Nans) {
            return Ok(());
        }
        let mut open = self.defined;
        self.accept(acceptance, values, &mut open);
        let candidates = self.may_differ(acceptance);
        for lane in (0..self.count).filter(|&lane| candidates[lane] != 0) {
            let was_missed = sight.caught.contains_key(&decoy);
            if (was_missed && open[lane] == 0) || self.unbounded.binary_search(&lane).is_ok() {
                continue;
            }
            let bits = values.get(lane);
            let decision = self.decide(acceptance, inputs, self.first_row + lane, bits)?;
            if decision
                .expected
                .first()
                .is_some_and(|&expected| tells(acceptance, decoy, expected, bits))
            {
                sight.note(decoy, !decision.passes());
            }
            if sight.has_caught(decoy) {
                break;
            }
        }
        Ok(())
    }

    /// Notes whether some expected value may be within the range of its type. A true zero says neither.
    fn look_for_numbers(&self, acceptance: &Acceptance, sight: &mut Sight) {
        let Some(format) = acceptance.scalar.format() else { return };
        let value = self.machine.result(acceptance.alternatives[0].value);
        for lane in (0..self.count).filter(|&lane| self.defined[lane] != 0) {
            if sight.has_caught(Decoy::Extremes) {
                return;
            }
            let ball = value.ball(lane);
            let (size, spread) = (ball.mid.abs(), ball.spread());
            let is_known = !value.doubt[lane] && ball.is_sound();
            let is_extreme = !size.is_finite()
                || size - spread > format.max()
                || 2.0 * (size + spread) < format.min_subnormal();
            if !(is_known && size == 0.0) {
                sight.note(Decoy::Extremes, !(is_known && is_extreme));
            }
        }
    }

    /// 1 in the lanes where the values last loaded may differ from a finite or NaN expected value.
    fn may_differ(&self, acceptance: &Acceptance) -> [u64; LANES] {
        let value = self.machine.result(acceptance.alternatives[0].value);
        let (decoy, defined) = (&*self.got, &self.defined);
        let mut candidates = [0; LANES];
        match acceptance.scalar.format() {
            Some(format) => {
                let (tiny, max) = (format.min_subnormal(), format.max());
                each_lane!(lane => {
                    let ball = value.ball(lane);
                    let is_same = 4.0 * ((ball.mid - decoy.mid[lane]).abs() + ball.spread()) < tiny;
                    let overflows = (ball.mid.abs() > max) & ball.radius.is_finite();
                    let is_plain_nan = ball.mid.is_nan() & ball.is_sound() & !decoy.mid[lane].is_nan();
                    let is_idle = (is_same | overflows | is_plain_nan) & !value.doubt[lane];
                    candidates[lane] = defined[lane] & u64::from(!is_idle);
                });
            }
            None => {
                let mask = acceptance.scalar.mask() as i64;
                each_lane!(lane => {
                    let differs = (value.int[lane] & mask != decoy.int[lane]) | value.doubt[lane];
                    candidates[lane] = defined[lane] & u64::from(differs);
                });
            }
        }
        candidates
    }

    /// The value of a lane and its limit, roughly, where the fast path knows both and the value is an ordinary number.
    fn value_and_limit(&self, acceptance: &Acceptance, lane: usize) -> Option<(f64, f64)> {
        let format = acceptance.scalar.format().filter(|_| acceptance.has_tolerance())?;
        let value = self.machine.result(acceptance.alternatives[0].value);
        let size = value.mid[lane].abs();
        let is_unbounded = self.unbounded.binary_search(&lane).is_ok();
        let limit = if is_unbounded { f64::INFINITY } else { self.limits[0].allowed[lane] };
        let is_known = self.defined[lane] != 0 && !value.doubt[lane] && limit > 0.0;
        let is_ordinary =
            size >= format.min_subnormal() && size <= format.max() && value.ball(lane).has_sign();
        (is_known && is_ordinary).then_some((size, limit))
    }

    /// Adds the limits of the `sampled` lanes to `sight`, and for a derived limit the norms of all.
    /// It must follow the verdict on the real results.
    pub fn survey(
        &self,
        acceptance: &Acceptance,
        sampled: impl Iterator<Item = usize>,
        sight: &mut Sight,
    ) {
        for (size, limit) in sampled.filter_map(|lane| self.value_and_limit(acceptance, lane)) {
            sight.add_share(limit / size);
        }
        if !acceptance.derived {
            return;
        }
        let value = self.machine.result(acceptance.alternatives[0].value);
        // Dividing by the largest keeps the squares of doubles in range.
        let finite =
            value.mid[..self.count].iter().map(|mid| mid.abs()).filter(|size| size.is_finite());
        let largest = finite.fold(f64::MIN_POSITIVE, f64::max);
        let mut squares = Norms::default();
        for lane in 0..self.count {
            let Some((size, limit)) = self.value_and_limit(acceptance, lane) else { continue };
            let error = if limit.is_finite() { self.errors[lane].min(1.0) * limit } else { 0.0 };
            squares.values += (size / largest).powi(2);
            squares.limits += (limit.min(size) / largest).powi(2);
            squares.errors += (error.min(size) / largest).powi(2);
        }
        let norm = |squares: f64| (squares.sqrt() * largest).min(f64::MAX);
        let norms = Norms {
            values: norm(squares.values),
            limits: norm(squares.limits),
            errors: norm(squares.errors),
        };
        sight.norms.get_or_insert_default().merge(norms);
    }
}

/// Whether an element says anything about a decoy. Where an infinity is expected every decoy fails
/// however wide the limits are, and where the decoy is the expected value it passes however tight.
fn tells(acceptance: &Acceptance, decoy: Decoy, expected: Number, bits: u64) -> bool {
    let scalar = acceptance.scalar;
    let stored = Number::from_bits(scalar, expected.to_bits(scalar, Default::default())).to_wide();
    if decoy == Decoy::Nans {
        return !stored.is_infinite();
    }
    let is_subnormal = scalar.format().is_some_and(|format| format.is_subnormal(stored.to_f64()));
    let is_rightly_zero = is_subnormal && acceptance.flushing.result;
    stored.is_finite()
        && !stored.equals(Number::from_bits(scalar, bits).to_wide())
        && !is_rightly_zero
}
