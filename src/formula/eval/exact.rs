//! The exact path: evaluates the graph for one row, and knows how far off the result may be.
//!
//! It makes several attempts, each slower and abler than the last. A caller takes the
//! first whose result is sharp enough for its question. If none is, the formula has no value.

use super::inputs::Inputs;
use super::row::{Flush, RowState};
use super::walk::Walk;
use crate::formula::graph::{Graph, Id};
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Unsettled};
use crate::value::{Long, Number, Rounding, Scalar, Wide};

/// Worded to follow "the formula ".
pub(super) const UNSETTLED: &str = "cannot be computed reliably: even with thousands of bits it cancels, \
     leaves the range, or sits on a step; write it in a form that does not";

/// The bits to which [`Exact::value`] knows a real: those of a double and 17 more, so that its own
/// error is lost beside the last place of any type.
const VALUE_BITS: i64 = 70;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    /// As `Short`, with the reductions taken from the fast path. It does not see what they read.
    Assisted,
    /// 128 bits.
    Short,
    /// Few bits but any exponent. It is made only if `Short` left its range.
    Unbounded,
    /// Hundreds of bits.
    Long,
    /// Thousands of bits.
    Longest,
}

impl Attempt {
    /// Those that need nothing from the fast path, in order.
    const OWN: [Attempt; 4] = [Attempt::Short, Attempt::Unbounded, Attempt::Long, Attempt::Longest];
}

/// The exact path for one thread. Each attempt keeps the values that it has found in the current row.
pub struct Exact<'a> {
    pub row: RowState,
    assisted: Walk<'a, Wide>,
    short: Walk<'a, Wide>,
    unbounded: Walk<'a, Long>,
    long: Walk<'a, Long>,
    longest: Walk<'a, Long>,
}

impl<'a> Exact<'a> {
    /// `step_limit` bounds the terms of all reductions in one row.
    pub fn new(graph: &'a Graph, step_limit: u64) -> Exact<'a> {
        Exact {
            row: RowState::new(step_limit),
            assisted: Walk::new(graph, Precision::FIRST),
            short: Walk::new(graph, Precision::FIRST),
            unbounded: Walk::new(graph, Precision::UNBOUNDED),
            long: Walk::new(graph, Precision::LATER[0]),
            longest: Walk::new(graph, Precision::LATER[1]),
        }
    }

    /// Moves to row `number`, where the inputs in `flushes` lose their subnormal values.
    pub fn seek(&mut self, number: usize, flushes: &[(usize, Flush)]) {
        self.row.seek(number, flushes);
    }

    /// How many terms of reductions the first attempt has computed.
    #[cfg(test)]
    pub(super) fn terms(&self) -> u64 {
        self.short.partial_totals.terms
    }

    /// Gives [`Attempt::Assisted`] the values of some reductions in the row to come.
    pub fn assist(&mut self, reductions: impl Iterator<Item = (Id, Enclosed<Wide>)>) {
        self.assisted.start_from(reductions);
    }

    /// The value of a node as one attempt finds it.
    pub fn enclose(
        &mut self,
        id: Id,
        inputs: Inputs,
        attempt: Attempt,
    ) -> Attempted<Enclosed<Wide>> {
        match attempt {
            Attempt::Assisted => self.assisted.value(id, inputs, &mut self.row),
            Attempt::Short => self.short.value(id, inputs, &mut self.row),
            Attempt::Unbounded if !self.row.left_range => Err(Unsettled::Lost),
            Attempt::Unbounded => self.unbounded.in_128_bits(id, inputs, &mut self.row),
            Attempt::Long => self.long.in_128_bits(id, inputs, &mut self.row),
            Attempt::Longest => self.longest.in_128_bits(id, inputs, &mut self.row),
        }
    }

    /// Asks `question` in each attempt until one is sharp enough to answer it. If none is, or if the
    /// formula has a fault, this gives the reason, worded to follow "the formula ".
    pub fn first_answer<T>(
        &mut self,
        mut question: impl FnMut(&mut Self, Attempt) -> Attempted<T>,
    ) -> Result<T, String> {
        for attempt in Attempt::OWN {
            match question(self, attempt) {
                Ok(answer) => return Ok(answer),
                Err(Unsettled::Fault(fault)) => return Err(fault),
                Err(Unsettled::Lost) => {}
            }
        }
        Err(UNSETTLED.into())
    }

    /// The value of a node in the first attempt that `is_enough` accepts.
    pub(in crate::formula) fn settle(
        &mut self,
        id: Id,
        inputs: Inputs,
        is_enough: impl Fn(&Enclosure<Wide>, Attempt) -> bool,
    ) -> Result<Enclosed<Wide>, String> {
        self.first_answer(|exact, attempt| {
            let found = exact.enclose(id, inputs, attempt)?;
            let is_sharp = found.as_real().is_none_or(|real| is_enough(real, attempt));
            if is_sharp { Ok(found) } else { Err(Unsettled::Lost) }
        })
    }

    /// The value of a node: an integer exactly, and a real to more digits than a double has.
    pub fn value(&mut self, id: Id, inputs: Inputs) -> Result<Number, String> {
        let is_enough = |real: &Enclosure<Wide>, attempt| {
            real.is_good_to(VALUE_BITS)
                || (attempt == Attempt::Longest && is_as_good_as_a_double(real))
        };
        Ok(self.settle(id, inputs, is_enough)?.number())
    }

    /// The bits that the value of a node has once it is stored.
    pub fn stored(
        &mut self,
        id: Id,
        inputs: Inputs,
        scalar: Scalar,
        mode: Rounding,
    ) -> Result<u64, String> {
        let is_enough = |real: &Enclosure<Wide>, attempt| {
            let ends = real.ends(Precision::FIRST.bits);
            let [low, high] = ends.map(|end| Number::Real(end).to_bits(scalar, mode));
            low == high || (attempt == Attempt::Longest && is_as_good_as_a_double(real))
        };
        Ok(self.settle(id, inputs, is_enough)?.number().to_bits(scalar, mode))
    }
}

/// How far a 128-bit real may be from the value that it was rounded from. Rounding to odd moves a
/// value by less than its last place, which is at most 2^-127 of it; this is twice that.
pub(in crate::formula) fn rounding_radius(x: Wide) -> Wide {
    x.abs().scale(-126)
}

/// Whether the radius is far below the spacing of doubles there. That spacing is over 2^-53 of the
/// value and never under 2^-1074, so either test leaves less than an eighth of it.
pub(in crate::formula) fn is_as_good_as_a_double(real: &Enclosure<Wide>) -> bool {
    real.is_good_to(56) || real.radius().is_some_and(|radius| radius.exponent() < -1100)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::testing::{compile, scope_of_columns};
    use crate::value::Strided;

    /// The formula at a double `x`, which is an input so that nothing is folded.
    fn at(text: &str, x: f64) -> Result<f64, String> {
        let (graph, root) = compile(text, &scope_of_columns(&[Scalar::Double]));
        let bytes = x.to_ne_bytes();
        let inputs = Inputs { columns: &[Strided::dense(Scalar::Double, &bytes)], memory: &[] };
        Exact::new(&graph, 1000).value(root, inputs).map(|number| number.to_wide().to_f64())
    }

    #[test]
    fn what_cancels_is_computed_again() {
        for (text, x, wanted) in [
            ("x + 1 - x", 1e300, 1.0),
            ("(x * x + 1 / x) - x * x", 2f64.powi(1000), 2f64.powi(-1000)),
            ("1e300 + 1 - 1e300", 0.0, 1.0),
            ("(1 - cos(x)) / (x * x)", 1e-200, 0.5),
            ("(exp(x) - 1) / x", 1e-100, 1.0),
            ("(sqrt(x * x + 1) - x) * x", 1e100, 0.5),
            ("sin(pi * x)", 1e60, 0.0),
            ("0.1 * x * 10 - x", 7.0, 0.0),
            ("floor(x / 3 * 3)", 7.0, 7.0),
            ("floor(log10(x))", 1000.0, 3.0),
            ("x / 3 * 3 == x", 7.0, 1.0),
            ("pow(x, 0.1 * 30)", -2.0, -8.0),
            ("1 + x > 1", 1e-300, 1.0),
        ] {
            assert_eq!(at(text, x), Ok(wanted), "{text}");
        }
    }

    #[test]
    fn nothing_saturates() {
        for (text, x, wanted) in [
            ("log1p(exp(x))", 1e300, 1e300),
            ("log(cosh(x))", -1e30, 1e30),
            ("exp(x + 1) / exp(x)", 1e15, std::f64::consts::E),
            ("exp(x) / (1 + exp(x))", 1e38, 1.0),
            ("1 / (1 + exp(x))", 1e38, 0.0),
            ("pow(exp(x), 1 / x)", 1e20, std::f64::consts::E),
            ("log2(ldexp(x, 1 << 40))", 1.0, 1099511627776.0),
            ("exp(-x) > 0", 1e300, 1.0),
            ("convert_double_rtz(x + 5e-324)", f64::MAX, f64::MAX),
            ("convert_double_rtp(x + 1)", 1e300, 1e300f64.next_up()),
            ("convert_double_rtn(x - 1)", 1e300, 1e300f64.next_down()),
            ("0.5 * erfc(x)", 1e30, 0.0),
            ("tgamma(x)", 1e300, f64::INFINITY),
            ("exp(exp(x))", 1e30, f64::INFINITY),
        ] {
            assert_eq!(at(text, x), Ok(wanted), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_known_is_refused() {
        for (text, x) in [
            ("log(log(exp(exp(x))))", 1e30),
            ("(1 + exp(-x) - 1) * exp(x)", 1e6),
            ("tanh(x) < 1", 1e6),
            ("1 - erf(x)", 20.0),
            ("log(erfc(x))", 1e30),
            ("sin(exp(x))", 1e6),
        ] {
            assert_eq!(at(text, x), Err(UNSETTLED.into()), "{text}");
        }
    }
}
