//! Decides one result on the exact path: tries each alternative, and each way to flush the inputs.

use super::compare::{Comparer, Ruling};
use super::tally::Measure;
use crate::formula::{Attempt, Exact, Flush, Graph, Id, Inputs, UNSETTLED};
use crate::reference::{Attempted, Unsettled};
use crate::spec::model::Acceptance;
use crate::value::{Arithmetic, Number};

/// The most terms that the reductions of one element may have.
const STEP_LIMIT: u64 = 1 << 28;
/// With more subnormal inputs than this, they are flushed all together or not at all.
const MAX_FLUSH_CHOICES: usize = 5;

/// What became of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Right,
    Wrong,
    /// The standard, or `where`, leaves it open.
    Undefined,
    /// Its limit is infinite.
    Unbounded,
}

pub struct Decision {
    pub standing: Standing,
    /// In the acceptance's measure. `None` if it is not finite, or if the result passes by a
    /// rule other than its tolerance.
    pub error: Option<f64>,
    /// The value of each alternative, with no input flushed.
    pub expected: Vec<Number>,
}

impl Decision {
    pub fn passes(&self) -> bool {
        self.standing != Standing::Wrong
    }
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
        self.exact.seek(row, &[]);
        if !self.holds(acceptance.defined, inputs)? {
            return Ok(Decision {
                standing: Standing::Undefined,
                error: None,
                expected: Vec::new(),
            });
        }
        let plain = self.settle(acceptance, inputs, got)?;
        let instead = |standing: Standing| Decision {
            standing,
            error: None,
            expected: plain.expected.clone(),
        };
        let is_open = |scalar: &_| self.arithmetic.rules(*scalar).finite_only;
        if self.exact.row.nonfinite_inputs.iter().any(is_open) {
            return Ok(instead(Standing::Undefined));
        }
        let mut flushable = Vec::new();
        let mut has_undefined_way = false;
        // Flushing one input can lead the formula to another.
        while !plain.passes() && self.note_flushable(acceptance, &mut flushable) {
            let mut seen = flushable.clone();
            for flushes in flush_choices(&flushable) {
                self.exact.seek(row, &flushes);
                let is_defined = self.holds(self.condition, inputs) == Ok(true)
                    && self.holds(acceptance.defined, inputs) == Ok(true);
                let found = is_defined.then(|| self.settle(acceptance, inputs, got));
                match found.map(|found| found.map(|decision| decision.standing)) {
                    Some(Ok(Standing::Right)) => return Ok(instead(Standing::Right)),
                    Some(Ok(Standing::Wrong) | Err(_)) => {}
                    None | Some(Ok(Standing::Undefined | Standing::Unbounded)) => {
                        has_undefined_way = true
                    }
                }
                if self.note_flushable(acceptance, &mut seen) {
                    break;
                }
            }
        }
        Ok(if has_undefined_way { instead(Standing::Undefined) } else { plain })
    }

    /// As `decide`, with the reductions that `exact.assist` was given, if those suffice. It cannot
    /// tell whether they read an input that the device may flush or leave undefined.
    pub(super) fn decide_assisted(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Option<Decision> {
        self.exact.seek(row, &[]);
        if let Some(defined) = acceptance.defined
            && !self.exact.enclose(defined, inputs, Attempt::Assisted).ok()?.number().is_true()
        {
            return None;
        }
        self.attempt(acceptance, inputs, got, Attempt::Assisted).ok()
    }

    /// Adds the inputs that the device may flush and the last evaluation read; true if any is new.
    fn note_flushable(&self, acceptance: &Acceptance, known: &mut Vec<usize>) -> bool {
        let before = known.len();
        for &(input, scalar) in &self.exact.row.subnormal_inputs {
            let may_flush = acceptance.flushing.images.contains(&input)
                || (acceptance.flushing.as_declared && self.arithmetic.rules(scalar).flushes);
            if may_flush && !known.contains(&input) {
                known.push(input);
            }
        }
        known.len() > before
    }

    /// The first attempt that is precise enough to decide.
    fn settle(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: u64,
    ) -> Result<Decision, String> {
        for attempt in Attempt::OWN {
            match self.attempt(acceptance, inputs, got, attempt) {
                Ok(decision) => return Ok(decision),
                Err(Unsettled::Fault(fault)) => return Err(fault),
                Err(Unsettled::Lost) => {}
            }
        }
        Err(UNSETTLED.into())
    }

    /// The best ruling of any alternative, with the least error among those that have it.
    fn attempt(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: u64,
        attempt: Attempt,
    ) -> Attempted<Decision> {
        let rules = self.arithmetic.rules(acceptance.scalar);
        let comparer = Comparer { acceptance, rules, inputs, got };
        let mut comparisons = Vec::new();
        for alternative in &acceptance.alternatives {
            comparisons.push(comparer.compare(alternative, &mut self.exact, attempt)?);
        }
        let has = |ruling: Ruling| comparisons.iter().any(|comparison| comparison.ruling == ruling);
        let overflows = comparisons.iter().any(|comparison| !comparison.stored.is_finite());
        let standing = if rules.finite_only && overflows {
            Standing::Undefined
        } else if has(Ruling::Unbounded) {
            Standing::Unbounded
        } else if has(Ruling::Passes) {
            Standing::Right
        } else {
            Standing::Wrong
        };
        let counts = |ruling: Ruling| match standing {
            Standing::Right => ruling == Ruling::Passes,
            other => other == Standing::Wrong,
        };
        let errors = comparisons.iter().filter(|comparison| counts(comparison.ruling));
        let errors = errors.map(|comparison| comparison.error.filter(|error| error.is_finite()));
        let error = errors.reduce(|a, b| if b < a { b } else { a }).flatten();
        Ok(Decision {
            standing,
            error,
            expected: comparisons.iter().map(|comparison| comparison.expected).collect(),
        })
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
                .is_ok_and(|decision| decision.passes())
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
