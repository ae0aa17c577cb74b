//! Decides one result on the exact path: tries each alternative, and each way to flush the inputs.

use super::compare::{AlternativeVerdict, Comparer, Fit};
use crate::formula::{Attempt, Exact, Flush, Id, Inputs, SubnormalInput};
use crate::reference::Attempted;
use crate::spec::model::Acceptance;
use crate::value::{Arithmetic, Number};

/// The most terms that the reductions of one element may have.
pub const STEP_LIMIT: u64 = 1 << 28;
/// With more subnormal inputs than this, they are flushed all together or not at all. Each has three
/// fates, so five make 242 further evaluations.
const MAX_FLUSH_CHOICES: usize = 5;

/// What became of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judgement {
    Right,
    Wrong,
    /// The standard, or `where`, leaves it open.
    Undefined,
    /// Its limit is infinite.
    Unbounded,
}

pub struct Decision {
    pub judgement: Judgement,
    /// In the acceptance's measure. `None` if it is not finite, or if the result passes by a
    /// rule other than its tolerance.
    pub error: Option<f64>,
    /// The value of each alternative, with no input flushed. Empty where `where` is false.
    pub expected: Vec<Number>,
}

impl Decision {
    pub fn passes(&self) -> bool {
        self.judgement != Judgement::Wrong
    }

    /// The same expected values, with a judgement that does not come of comparing with them.
    fn overruled(self, judgement: Judgement) -> Decision {
        Decision { judgement, error: None, expected: self.expected }
    }
}

/// Every result that passes in one row.
pub struct AcceptedValues {
    /// Inclusive ranges of ranks, which number the values of a type in order.
    pub ranks: Vec<[u64; 2]>,
    pub nan: bool,
}

/// One row of one output. Errors are worded to follow "the formula ".
pub struct ExactJudge<'a> {
    pub acceptance: &'a Acceptance,
    pub arithmetic: Arithmetic,
    /// Holds for the inputs where the results are defined. Flushing an input may make it false.
    pub condition: Option<Id>,
    pub inputs: Inputs<'a>,
    pub row: usize,
}

/// Each way to flush some of `inputs`. The sign of a flushed zero is undefined.
fn flush_choices(inputs: &[usize]) -> Vec<Vec<(usize, Flush)>> {
    const FATES: [Flush; 3] = [Flush::Keep, Flush::ToSignedZero, Flush::ToOppositeZero];
    if inputs.len() > MAX_FLUSH_CHOICES {
        let all_alike = |fate: Flush| inputs.iter().map(|&input| (input, fate)).collect();
        return vec![all_alike(Flush::ToSignedZero), all_alike(Flush::ToOppositeZero)];
    }
    // A choice is a number with a digit in base 3 for each input. Zero flushes nothing.
    let mut choices = Vec::new();
    for mut digits in 1..FATES.len().pow(inputs.len() as u32) {
        let mut choice = Vec::new();
        for &input in inputs {
            choice.push((input, FATES[digits % FATES.len()]));
            digits /= FATES.len();
        }
        choices.push(choice);
    }
    choices
}

/// The last rank that passes on the way from `start`, which does, in `direction`, which is 1 or -1.
/// The step doubles while ranks pass, and then halves.
fn last_passing(start: u64, direction: i128, mut passes: impl FnMut(u64) -> bool) -> u64 {
    let mut end = start;
    let mut step = 1;
    let mut is_growing = true;
    while step > 0 {
        match u64::try_from(i128::from(end) + direction * step) {
            Ok(next) if passes(next) => end = next,
            _ => is_growing = false,
        }
        step = if is_growing { step * 2 } else { step / 2 };
    }
    end
}

/// The least error among the alternatives that have `fit`. It is `None` if one of them has no finite error.
fn least_error(verdicts: &[AlternativeVerdict], fit: Fit) -> Option<f64> {
    let mut least = None::<f64>;
    for verdict in verdicts.iter().filter(|verdict| verdict.fit == fit) {
        let error = verdict.error.filter(|error| error.is_finite())?;
        least = Some(least.map_or(error, |least| least.min(error)));
    }
    least
}

impl ExactJudge<'_> {
    pub fn decide(&self, exact: &mut Exact, got: u64) -> Result<Decision, String> {
        exact.seek(self.row, &[]);
        if !self.holds(exact, self.acceptance.defined)? {
            let judgement = Judgement::Undefined;
            return Ok(Decision { judgement, error: None, expected: Vec::new() });
        }
        let unflushed = self.settle(exact, got)?;
        let nonfinite_types = &exact.row.nonfinite_inputs;
        if nonfinite_types.iter().any(|&scalar| self.arithmetic.rules(scalar).finite_only) {
            return Ok(unflushed.overruled(Judgement::Undefined));
        }
        if unflushed.passes() {
            return Ok(unflushed);
        }
        Ok(match self.best_with_flushing(exact, got) {
            Judgement::Wrong => unflushed,
            excused => unflushed.overruled(excused),
        })
    }

    /// As `decide`, with the reductions that the fast path has given to `exact`, if those suffice. It
    /// cannot tell whether they read an input that the device may flush or leave undefined.
    pub fn decide_assisted(&self, exact: &mut Exact, got: u64) -> Option<Decision> {
        exact.seek(self.row, &[]);
        if let Some(defined) = self.acceptance.defined
            && !exact.enclose(defined, self.inputs, Attempt::Assisted).ok()?.number().is_true()
        {
            return None;
        }
        self.attempt(exact, got, Attempt::Assisted).ok()
    }

    /// True where there is no condition.
    fn holds(&self, exact: &mut Exact, condition: Option<Id>) -> Result<bool, String> {
        match condition {
            Some(id) => Ok(exact.value(id, self.inputs)?.is_true()),
            None => Ok(true),
        }
    }

    /// Tries a wrong result again with the subnormal inputs flushed that the device may flush. It is
    /// right if it is so for some choice, and else undefined if some choice leaves it open.
    fn best_with_flushing(&self, exact: &mut Exact, got: u64) -> Judgement {
        let mut best = Judgement::Wrong;
        let mut flushable = Vec::new();
        // Flushing one input can lead the formula to read another. The choices then start over.
        while self.add_flushable(exact, &mut flushable) {
            for flushes in flush_choices(&flushable) {
                exact.seek(self.row, &flushes);
                match self.judge_flushed(exact, got) {
                    Judgement::Right => return Judgement::Right,
                    Judgement::Wrong => {}
                    Judgement::Undefined | Judgement::Unbounded => best = Judgement::Undefined,
                }
                if self.add_flushable(exact, &mut flushable.clone()) {
                    break;
                }
            }
        }
        best
    }

    /// Judges under the flushes that `exact` has been given. A formula that has no value under
    /// them excuses nothing.
    fn judge_flushed(&self, exact: &mut Exact, got: u64) -> Judgement {
        let is_defined = self.holds(exact, self.condition) == Ok(true)
            && self.holds(exact, self.acceptance.defined) == Ok(true);
        if !is_defined {
            return Judgement::Undefined;
        }
        self.settle(exact, got).map_or(Judgement::Wrong, |decision| decision.judgement)
    }

    /// Adds the inputs that the last evaluation read and that the device may flush, and says
    /// whether any is new.
    fn add_flushable(&self, exact: &Exact, known: &mut Vec<usize>) -> bool {
        let flushing = &self.acceptance.flushing;
        let before = known.len();
        for &SubnormalInput { source: input, scalar } in &exact.row.subnormal_inputs {
            let may_flush = flushing.images.contains(&input)
                || (flushing.as_declared && self.arithmetic.rules(scalar).flushes);
            if may_flush && !known.contains(&input) {
                known.push(input);
            }
        }
        known.len() > before
    }

    /// The decision of the first attempt that is precise enough.
    fn settle(&self, exact: &mut Exact, got: u64) -> Result<Decision, String> {
        exact.first_answer(|exact, attempt| self.attempt(exact, got, attempt))
    }

    /// The best that any alternative says of the result.
    fn attempt(&self, exact: &mut Exact, got: u64, attempt: Attempt) -> Attempted<Decision> {
        let acceptance = self.acceptance;
        let rules = self.arithmetic.rules(acceptance.scalar);
        let comparer = Comparer { acceptance, rules, inputs: self.inputs, got };
        let mut verdicts = Vec::new();
        for alternative in &acceptance.alternatives {
            verdicts.push(comparer.compare(alternative, exact, attempt)?);
        }
        let any_is = |fit: Fit| verdicts.iter().any(|verdict| verdict.fit == fit);
        let overflows = verdicts.iter().any(|verdict| !verdict.rounded.is_finite());
        let (judgement, error) = if rules.finite_only && overflows {
            (Judgement::Undefined, None)
        } else if any_is(Fit::Unbounded) {
            (Judgement::Unbounded, None)
        } else if any_is(Fit::Passes) {
            (Judgement::Right, least_error(&verdicts, Fit::Passes))
        } else {
            (Judgement::Wrong, least_error(&verdicts, Fit::Fails))
        };
        let expected = verdicts.iter().map(|verdict| verdict.expected).collect();
        Ok(Decision { judgement, error, expected })
    }

    /// Searches outward from each expected value, and from both zeros, for all that passes. `got`
    /// is any result whose decision is known to be within reach.
    pub fn accepted(&self, exact: &mut Exact, got: u64) -> Result<AcceptedValues, String> {
        let scalar = self.acceptance.scalar;
        let rounding = self.arithmetic.rules(scalar).rounding;
        let expected = self.decide(exact, got)?.expected;
        let mut passes = |rank: u64| {
            rank <= scalar.mask()
                && self.decide(exact, scalar.unrank(rank)).is_ok_and(|decision| decision.passes())
        };
        let mut accepted = AcceptedValues { ranks: Vec::new(), nan: false };
        for start in expected.into_iter().chain([0.0, -0.0].map(Number::real)) {
            if start.to_wide().is_nan() {
                accepted.nan = true;
                continue;
            }
            let start = scalar.rank(start.to_bits(scalar, rounding));
            let is_known = accepted.ranks.iter().any(|&[low, high]| (low..=high).contains(&start));
            if !is_known && passes(start) {
                let low = last_passing(start, -1, &mut passes);
                let high = last_passing(start, 1, &mut passes);
                accepted.ranks.push([low, high]);
            }
        }
        Ok(accepted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_inputs_are_flushed_in_every_combination() {
        let choices = flush_choices(&[4, 7]);
        assert_eq!(choices.len(), 8);
        assert!(choices.contains(&vec![(4, Flush::Keep), (7, Flush::ToOppositeZero)]));
        assert!(!choices.contains(&vec![(4, Flush::Keep), (7, Flush::Keep)]));
    }

    #[test]
    fn many_inputs_are_flushed_together() {
        let choices = flush_choices(&[0, 1, 2, 3, 4, 5]);
        assert_eq!(choices.len(), 2);
        assert!(choices[0].iter().all(|(_, fate)| *fate == Flush::ToSignedZero));
    }

    #[test]
    fn the_search_finds_both_ends_of_a_range() {
        for (low, high) in [(1000, 1000), (999, 1001), (0, 77_777), (13, u64::MAX)] {
            let passes = |rank: u64| (low..=high).contains(&rank);
            assert_eq!(last_passing(1000, -1, passes), low);
            assert_eq!(last_passing(1000, 1, passes), high);
        }
    }
}
