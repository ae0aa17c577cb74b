//! The rules of acceptance, applied to one result on the exact path.

use super::tally::Measure;
use crate::formula::{Exact, Flush, Graph, Id, Inputs};
use crate::spec::model::{Acceptance, Alternative};
use crate::value::{Arithmetic, Number, Scalar, Wide};

/// The most terms that the reductions of one element may have.
const STEP_LIMIT: u64 = 1 << 28;
/// With more subnormal inputs than this, they are flushed all together or not at all.
const MAX_FLUSH_CHOICES: usize = 5;

pub struct Decision {
    /// False where the standard, or `where`, leaves the result undefined.
    pub judged: bool,
    pub passes: bool,
    /// In the acceptance's measure. `None` if it is not finite, or if the result passes by a
    /// rule other than its tolerance.
    pub error: Option<f64>,
    /// The expected values that were tried, the plain ones first.
    pub expected: Vec<Number>,
}

pub struct Referee<'a> {
    pub exact: Exact<'a>,
    arithmetic: Arithmetic,
    /// Holds for the inputs where the results are defined.
    condition: Option<Id>,
}

impl Measure {
    pub fn of(acceptance: &Acceptance) -> Measure {
        let in_ulp = acceptance.scalar.is_float()
            && acceptance.alternatives.iter().all(|a| a.abs.or(a.rel).is_none());
        if in_ulp { Measure::Ulp } else { Measure::Limit }
    }
}

/// Each way to flush some of `inputs`; the sign of a flushed zero is undefined.
fn flush_choices(inputs: &[usize]) -> Vec<Vec<(usize, Flush)>> {
    let ways = [Flush::Keep, Flush::ToSignedZero, Flush::ToOppositeZero];
    if inputs.len() > MAX_FLUSH_CHOICES {
        return ways[1..]
            .iter()
            .map(|&way| inputs.iter().map(|&input| (input, way)).collect())
            .collect();
    }
    let choice = |code: usize| {
        (0..)
            .zip(inputs)
            .map(|(place, &input)| (input, ways[code / 3usize.pow(place) % 3]))
            .collect()
    };
    (1..3usize.pow(inputs.len() as u32)).map(choice).collect()
}

impl<'a> Referee<'a> {
    pub fn new(graph: &'a Graph, arithmetic: Arithmetic, condition: Option<Id>) -> Referee<'a> {
        Referee { exact: Exact::new(graph, STEP_LIMIT), arithmetic, condition }
    }

    /// True where there is no condition.
    pub fn holds(&mut self, condition: Option<Id>, inputs: Inputs) -> Result<bool, String> {
        condition.map_or(Ok(true), |id| self.exact.value(id, inputs).map(Number::is_true))
    }

    pub fn decide(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Result<Decision, String> {
        let mut decision =
            Decision { judged: true, passes: false, error: None, expected: Vec::new() };
        self.exact.seek(row, &[]);
        if !self.holds(acceptance.defined, inputs)? {
            return Ok(Decision { judged: false, passes: true, ..decision });
        }
        decision.error = self.try_alternatives(acceptance, inputs, got, &mut decision)?;
        let undefined = |scalar: &Scalar| self.arithmetic.rules(*scalar).finite_only;
        if self.exact.nonfinite_inputs.iter().any(undefined) || !decision.judged {
            return Ok(Decision { judged: false, passes: true, error: None, ..decision });
        }
        let mut flushable = Vec::new();
        // Flushing one input can lead the formula to another.
        while acceptance.may_flush && !decision.passes && self.note_flushable(&mut flushable) {
            let mut seen = flushable.clone();
            for flushes in flush_choices(&flushable) {
                self.exact.seek(row, &flushes);
                let defined = self.holds(self.condition, inputs) == Ok(true)
                    && self.holds(acceptance.defined, inputs) == Ok(true);
                decision.passes = !defined
                    || (self.try_alternatives(acceptance, inputs, got, &mut decision).is_ok()
                        && decision.passes);
                if decision.passes {
                    return Ok(Decision { judged: true, error: None, ..decision });
                }
                if self.note_flushable(&mut seen) {
                    break;
                }
            }
        }
        Ok(decision)
    }

    /// Adds the inputs that the device may flush and the last evaluation read; true if any is new.
    fn note_flushable(&self, known: &mut Vec<usize>) -> bool {
        let before = known.len();
        for &(input, scalar) in &self.exact.subnormal_inputs {
            if self.arithmetic.rules(scalar).flushes && !known.contains(&input) {
                known.push(input);
            }
        }
        known.len() > before
    }

    /// Gives the least error of any alternative.
    fn try_alternatives(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: u64,
        decision: &mut Decision,
    ) -> Result<Option<f64>, String> {
        let mut errors = Vec::new();
        for alternative in &acceptance.alternatives {
            let expected = self.exact.value(alternative.value, inputs)?;
            let stored = Number::from_bits(
                acceptance.scalar,
                expected
                    .to_bits(acceptance.scalar, self.arithmetic.rules(acceptance.scalar).rounding),
            );
            let (passes, error) =
                self.compare(acceptance, alternative, [expected, stored], inputs, got)?;
            decision.judged &= stored.to_wide().is_finite()
                || !self.arithmetic.rules(acceptance.scalar).finite_only;
            decision.expected.push(if expected.is_real() { expected } else { stored });
            decision.passes |= passes;
            errors.push((!passes, error.filter(|error| error.is_finite())));
        }
        Ok(errors
            .into_iter()
            .min_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal))
            .and_then(|(_, error)| error))
    }

    /// The largest error that any of the limits allows, if one applies. NaN allows none.
    fn allowance(
        &mut self,
        alternative: &Alternative,
        [value, ulp]: [Wide; 2],
        inputs: Inputs,
    ) -> Result<Option<Wide>, String> {
        if alternative.exact.is_some() && self.holds(alternative.exact, inputs)? {
            return Ok(None);
        }
        let mut largest = None;
        for (limit, unit) in
            [(alternative.ulp, ulp), (alternative.abs, Wide::ONE), (alternative.rel, value.abs())]
        {
            let Some(limit) = limit else { continue };
            let allowed = self.exact.value(limit, inputs)?.to_wide() * unit;
            if largest.unwrap_or(Wide::ZERO).at_most(allowed) {
                largest = Some(allowed);
            }
        }
        Ok(largest)
    }

    fn compare(
        &mut self,
        acceptance: &Acceptance,
        alternative: &Alternative,
        [expected, stored]: [Number; 2],
        inputs: Inputs,
        got: u64,
    ) -> Result<(bool, Option<f64>), String> {
        let (scalar, rules) = (acceptance.scalar, self.arithmetic.rules(acceptance.scalar));
        let (got, stored) = (Number::from_bits(scalar, got).to_wide(), stored.to_wide());
        let value = if scalar.is_float() { expected.to_wide() } else { stored };
        if !value.is_finite() || got.is_nan() {
            return Ok((value == got || (value.is_nan() && got.is_nan()), None));
        }
        let ulp = scalar.format().map_or(Wide::ONE, |format| value.ulp(format));
        let allowed = self.allowance(alternative, [value, ulp], inputs)?;
        // Infinity stands for every value from the first that the format cannot hold.
        let distance = match scalar.format() {
            Some(format) if got.is_infinite() => {
                let shortfall = Wide::ONE.scale(i64::from(format.max_exponent) + 1)
                    - if got.is_negative() { -value } else { value };
                if shortfall.is_negative() { Wide::ZERO } else { shortfall }
            }
            _ => (got - value).abs(),
        };
        let sign_matters = acceptance.signed_zero && !rules.ignores_zero_sign;
        let wrong_zero =
            |zero: Wide| sign_matters && zero.is_zero() && got.is_zero() && zero != got;
        let rounded = stored.equals(got) && !wrong_zero(stored);
        let unbounded = got.is_infinite() && allowed.is_some_and(Wide::is_infinite);
        let within = allowed.is_some_and(|allowed| distance.at_most(allowed))
            && !wrong_zero(value)
            && !unbounded;
        let flushed = scalar.format().is_some_and(|format| {
            let can_be_subnormal =
                (value.abs() - allowed.unwrap_or(Wide::ZERO)).less(format.min_normal().into());
            rules.flushes
                && acceptance.may_flush
                && got.is_zero()
                && !value.is_zero()
                && can_be_subnormal
        });
        let unit = if Measure::of(acceptance) == Measure::Ulp { Some(ulp) } else { allowed };
        let error = unit
            .filter(|_| got.is_finite() && (within || !(rounded || flushed)))
            .map(|unit| (distance / unit).to_f64());
        Ok((rounded || within || flushed, error))
    }

    /// Every value that passes in this row, as inclusive ranges of ranks, and whether NaN does.
    pub fn accepted(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Result<(Vec<[u64; 2]>, bool), String> {
        let (scalar, rounding) =
            (acceptance.scalar, self.arithmetic.rules(acceptance.scalar).rounding);
        let expected = self.decide(acceptance, inputs, row, got)?.expected;
        let mut passes = |rank: u64| {
            self.decide(acceptance, inputs, row, scalar.unrank(rank))
                .is_ok_and(|decision| decision.passes)
        };
        let zeros = [0.0, -0.0].map(Number::real);
        let mut ranges: Vec<[u64; 2]> = Vec::new();
        for seed in expected.iter().chain(&zeros).filter(|seed| !seed.to_wide().is_nan()) {
            let seed = scalar.rank(seed.to_bits(scalar, rounding));
            if ranges.iter().any(|[low, high]| (low..=high).contains(&&seed)) || !passes(seed) {
                continue;
            }
            // Doubles the step while values pass, then halves it.
            ranges.push([-1i128, 1].map(|direction| {
                let (mut end, mut step, mut growing) = (seed, 1i128, true);
                while step > 0 {
                    let next = u64::try_from(i128::from(end) + direction * step)
                        .ok()
                        .filter(|&rank| rank <= scalar.mask() && passes(rank));
                    (end, growing) = (next.unwrap_or(end), growing && next.is_some());
                    step = if growing { step * 2 } else { step / 2 };
                }
                end
            }));
        }
        Ok((ranges, expected.iter().any(|number| number.to_wide().is_nan())))
    }
}
