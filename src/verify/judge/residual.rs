//! How far results are from their references, as sums of squares with bounds on their own error.

use super::block::BlockJudge;
use crate::formula::{Attempt, Id, Inputs, RowFault};
use crate::reference::{Enclosed, Enclosure, Unsettled};
use crate::value::{Format, Rounding, SLACK, Wide, power_of_two};

/// Between these sizes, a block's squares add up in an `f64` without overflow or underflow.
const MODERATE: std::ops::Range<f64> = power_of_two(-480)..power_of_two(480);
/// The exact path is asked for so many bits of a reference.
const GOOD_BITS: i64 = 70;

/// Where references come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// The fast path, wherever it has a bound.
    Fast,
    Exact,
}

/// An expected value. The true one is within `radius` of it.
#[derive(Clone, Copy)]
pub enum ExpectedReal {
    Moderate { mid: f64, low: f64, radius: f64 },
    Any { mid: Wide, radius: Wide },
}

/// A sum of squares. It is kept in an `f64` while that is safe, since that is many times faster.
#[derive(Clone, Copy)]
pub struct Squares {
    moderate: f64,
    rest: Wide,
}

impl Default for Squares {
    fn default() -> Squares {
        Squares { moderate: 0.0, rest: Wide::ZERO }
    }
}

/// A number that is held in whichever form it was computed in.
#[derive(Clone, Copy)]
pub enum Addend {
    Double(f64),
    Wide(Wide),
}

impl Addend {
    pub fn size(self) -> Wide {
        match self {
            Addend::Double(x) => x.abs().into(),
            Addend::Wide(x) => x.abs(),
        }
    }
}

impl Squares {
    #[inline]
    pub fn add(&mut self, addend: Addend) {
        match addend {
            Addend::Double(x) if x == 0.0 || MODERATE.contains(&x.abs()) => self.moderate += x * x,
            _ => self.rest = self.rest + addend.size() * addend.size(),
        }
    }

    /// Only the sums of single blocks are in an `f64`, so the roundings do not grow with the buffer.
    pub fn merge(&mut self, block: Squares) {
        self.rest = self.rest + block.total();
    }

    pub fn total(self) -> Wide {
        self.rest + Wide::from(self.moderate)
    }
}

impl ExpectedReal {
    pub fn value(self) -> Addend {
        match self {
            ExpectedReal::Moderate { mid, low, .. } => Addend::Double(mid + low),
            ExpectedReal::Any { mid, .. } => Addend::Wide(mid),
        }
    }

    pub fn radius(self) -> Addend {
        match self {
            ExpectedReal::Moderate { radius, .. } => Addend::Double(radius),
            ExpectedReal::Any { radius, .. } => Addend::Wide(radius),
        }
    }

    /// How far a finite result is from it.
    #[inline]
    pub fn error_of(self, got: f64) -> Addend {
        match self {
            ExpectedReal::Moderate { mid, low, .. } => Addend::Double(got - mid - low),
            ExpectedReal::Any { mid, .. } => Addend::Wide(Wide::from(got) - mid),
        }
    }

    pub fn is_finite(self) -> bool {
        match self {
            ExpectedReal::Moderate { .. } => true,
            ExpectedReal::Any { mid, .. } => mid.is_finite(),
        }
    }

    pub fn rounded(self, format: Format) -> f64 {
        match self {
            ExpectedReal::Moderate { mid, low, .. } => {
                format.round(mid + low, Rounding::NearestEven)
            }
            ExpectedReal::Any { mid, .. } => mid.round(format, Rounding::NearestEven),
        }
    }
}

/// A value that cancels to zero never has many good bits, and its radius says all that matters.
fn is_enough(real: &Enclosure<Wide>, attempt: Attempt) -> bool {
    let is_bounded = real.mid.is_finite() && real.radius().is_none_or(|radius| radius.is_finite());
    real.is_good_to(GOOD_BITS) || (attempt == Attempt::Longest && is_bounded)
}

impl BlockJudge<'_> {
    /// The value of the real `root` in one of the evaluated lanes.
    #[inline]
    pub fn reference(
        &mut self,
        root: Id,
        inputs: Inputs,
        lane: usize,
        effort: Effort,
    ) -> Result<ExpectedReal, RowFault> {
        let block = self.evaluator.result(root);
        let ball = block.ball(lane);
        let is_usable = !block.doubt[lane] && ball.is_sound() && ball.mid.abs() < MODERATE.end;
        if effort == Effort::Fast && is_usable && ball.radius.is_finite() {
            // Subtracting `low` last may cancel, and bare the rounding of the step before.
            let radius = ball.radius * SLACK + ball.low.abs() * f64::EPSILON;
            return Ok(ExpectedReal::Moderate { mid: ball.mid, low: ball.low, radius });
        }
        let row = self.rows().start + lane;
        let found = self.evaluator.exact_at(row).first_answer(|exact, attempt| {
            match exact.enclose(root, inputs, attempt)? {
                Enclosed::Real(real) if is_enough(&real, attempt) => {
                    let radius = real.radius().copied().filter(|_| real.mid.is_finite());
                    Ok(ExpectedReal::Any { mid: real.mid, radius: radius.unwrap_or(Wide::ZERO) })
                }
                _ => Err(Unsettled::Lost),
            }
        });
        found.map_err(|message| RowFault { row, message })
    }
}
