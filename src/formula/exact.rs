//! The exact path: evaluates the graph for one row, and knows how far off the result may be.
//!
//! It makes several attempts, each slower and abler than the last. A caller takes the
//! first whose result is sharp enough for its question. If none is, the formula has no value.

use super::graph::{Graph, Id};
use super::walk::Walk;
use crate::reference::{Attempted, Enclosed, Enclosure, Precision, Unsettled};
use crate::value::{Long, Number, Rounding, Scalar, Strided, Wide};

/// Worded to follow "the formula ".
pub const UNSETTLED: &str = "cannot be computed reliably: even with thousands of bits it cancels, \
     leaves the range, or sits on a step; write it in a form that does not";

/// The data that formulas read.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    pub columns: &'a [Strided<'a>],
    pub memory: &'a [&'a [u8]],
}

/// What becomes of the subnormal values of one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flush {
    Keep,
    ToSignedZero,
    ToOppositeZero,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    /// As `Short`, with the reductions taken from the fast path. It does not see what they read.
    Assisted,
    /// 128 bits.
    Short,
    /// Few bits but any exponent. It is made only if `Short` left its range.
    Unbounded,
    Long,
    Longest,
}

impl Attempt {
    /// Those that need nothing from the fast path, in order.
    pub const OWN: [Attempt; 4] =
        [Attempt::Short, Attempt::Unbounded, Attempt::Long, Attempt::Longest];
}

/// The row in hand, and what evaluating it has read.
pub struct RowState {
    pub(super) number: usize,
    epoch: u64,
    pub(super) row_epoch: u64,
    pub(super) memory_epoch: u64,
    pub(super) step_limit: u64,
    flushes: Vec<(usize, Flush)>,
    /// Whether some value has been too large or too small for 128-bit reals since `seek`.
    pub(super) left_range: bool,
    /// The columns or buffers, with their types, that have given a subnormal value since `seek`.
    pub subnormal_inputs: Vec<(usize, Scalar)>,
    /// The types that have given an infinity or NaN since `seek`.
    pub nonfinite_inputs: Vec<Scalar>,
    /// The first scalar that this row has read from each memory slot, outside reductions.
    pub reads: Vec<(usize, Scalar, u64)>,
}

impl RowState {
    pub(super) fn next_epoch(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch
    }

    pub(super) fn note_read(&mut self, slot: usize, scalar: Scalar, bits: u64) {
        if self.reads.iter().all(|read| read.0 != slot) {
            self.reads.push((slot, scalar, bits));
        }
    }

    pub(super) fn input(&mut self, source: usize, scalar: Scalar, bits: u64) -> Number {
        let number = Number::from_bits(scalar, bits);
        let Some(format) = scalar.format() else { return number };
        if !format.decode(bits).is_finite() && !self.nonfinite_inputs.contains(&scalar) {
            self.nonfinite_inputs.push(scalar);
        }
        if !format.is_subnormal(format.decode(bits)) {
            return number;
        }
        if !self.subnormal_inputs.contains(&(source, scalar)) {
            self.subnormal_inputs.push((source, scalar));
        }
        let zero = Wide::ZERO.with_sign(number.to_wide().is_negative());
        match self.flushes.iter().find(|(flushed, _)| *flushed == source) {
            Some((_, Flush::ToSignedZero)) => Number::Real(zero),
            Some((_, Flush::ToOppositeZero)) => Number::Real(-zero),
            _ => number,
        }
    }
}

pub struct Exact<'a> {
    pub row: RowState,
    assisted: Walk<'a, Wide>,
    short: Walk<'a, Wide>,
    unbounded: Walk<'a, Long>,
    later: [Walk<'a, Long>; 2],
}

impl<'a> Exact<'a> {
    /// `step_limit` bounds the terms of all reductions in one row.
    pub fn new(graph: &'a Graph, step_limit: u64) -> Exact<'a> {
        Exact {
            row: RowState {
                number: 0,
                epoch: 1,
                row_epoch: 1,
                memory_epoch: 1,
                step_limit,
                flushes: Vec::new(),
                left_range: false,
                subnormal_inputs: Vec::new(),
                nonfinite_inputs: Vec::new(),
                reads: Vec::new(),
            },
            assisted: Walk::new(graph, Precision::FIRST),
            short: Walk::new(graph, Precision::FIRST),
            unbounded: Walk::new(graph, Precision::UNBOUNDED),
            later: Precision::LATER.map(|precision| Walk::new(graph, precision)),
        }
    }

    /// Moves to row `number`, where the inputs in `flushes` lose their subnormal values.
    pub fn seek(&mut self, number: usize, flushes: &[(usize, Flush)]) {
        let row = &mut self.row;
        row.row_epoch = row.next_epoch();
        let noted = !(row.subnormal_inputs.is_empty() && row.nonfinite_inputs.is_empty());
        // What does not depend on the row is kept, unless it must be noted again.
        if noted || row.flushes != flushes {
            row.memory_epoch = row.row_epoch;
            row.flushes = flushes.to_vec();
        }
        row.subnormal_inputs.clear();
        row.nonfinite_inputs.clear();
        row.reads.clear();
        row.left_range = false;
        row.number = number;
    }

    /// Gives [`Attempt::Assisted`] the values of some reductions in the row to come.
    pub fn assist(&mut self, reductions: impl Iterator<Item = (Id, Enclosed<Wide>)>) {
        self.assisted.forget();
        self.assisted.given.extend(reductions);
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
            Attempt::Unbounded => {
                self.unbounded.value(id, inputs, &mut self.row)?.as_result(Precision::UNBOUNDED)
            }
            Attempt::Long => {
                self.later[0].value(id, inputs, &mut self.row)?.as_result(Precision::LATER[0])
            }
            Attempt::Longest => {
                self.later[1].value(id, inputs, &mut self.row)?.as_result(Precision::LATER[1])
            }
        }
    }

    /// The first attempt at a node that `is_enough` accepts, or why there is none, worded to follow "the formula ".
    pub fn settle(
        &mut self,
        id: Id,
        inputs: Inputs,
        is_enough: impl Fn(&Enclosure<Wide>, Attempt) -> bool,
    ) -> Result<Enclosed<Wide>, String> {
        for attempt in Attempt::OWN {
            match self.enclose(id, inputs, attempt) {
                Ok(found) if found.as_real().is_none_or(|real| is_enough(real, attempt)) => {
                    return Ok(found);
                }
                Ok(_) | Err(Unsettled::Lost) => {}
                Err(Unsettled::Fault(fault)) => return Err(fault),
            }
        }
        Err(UNSETTLED.into())
    }

    /// The value of a node: an integer exactly, and a real to more digits than a double has.
    pub fn value(&mut self, id: Id, inputs: Inputs) -> Result<Number, String> {
        let is_enough = |real: &Enclosure<Wide>, attempt| {
            real.is_good_to(70) || (attempt == Attempt::Longest && is_as_good_as_a_double(real))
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

/// Whether the radius is far below the spacing of doubles there, the least of them included.
fn is_as_good_as_a_double(real: &Enclosure<Wide>) -> bool {
    real.is_good_to(56) || real.radius().is_some_and(|radius| radius.exponent() < -1100)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Span;
    use crate::formula::{Binding, Checker, Scope, parse};
    use crate::value::{Arithmetic, Vector};

    /// The formula at a double `x`, which is an input so that nothing is folded.
    fn at(text: &str, x: f64) -> Result<f64, String> {
        let mut scope = Scope::default();
        let vector = Vector::new(Scalar::Double, 1);
        scope.bind("x", Binding::Columns { first: 0, vector, shared: true });
        let mut graph = Graph::default();
        let mut checker = Checker::new(&mut graph, &scope, Arithmetic::default());
        let root = checker.term(&parse(text, Span::clone).unwrap()).unwrap().lane(0);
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
