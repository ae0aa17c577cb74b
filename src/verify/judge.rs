//! Judges a block of results at a time. A lane passes or fails here only if the reference's own
//! error bound proves it; the others go to the referee.

use super::compare::is_copied_nan;
use super::decide::{Decision, Referee, Standing};
use super::limits::{Limits, NOTHING, add_unbounded, zeros_have_signs};
use super::tally::Measure;
use crate::formula::{Graph, Id, Inputs, Machine, Node, Tape};
use crate::reference::{Enclosed, Enclosure};
use crate::spec::model::{Acceptance, Alternative};
use crate::value::{Arithmetic, Ball, Block, LANES, SLACK, Scalar, Strided, Wide, power_of_two};
use crate::{any_lane, each_lane, with_rounding};

/// A formula that has no value in some row.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    pub row: usize,
    pub message: String,
}

pub struct Judge<'a> {
    graph: &'a Graph,
    arithmetic: Arithmetic,
    condition: Option<Id>,
    tape: Tape,
    /// Whether the device may flush, or leave undefined, some type of the inputs or results.
    pub(super) lenient: bool,
    /// Those whose values the referee gets from the tape, since it would take far longer over them.
    reductions: Vec<Id>,
    /// Whether some function's fast form is no better than an `f64`.
    approximate: bool,
}

#[derive(Clone, Default)]
pub struct Verdict {
    pub checked: u64,
    /// Lanes that were not checked, since their limit is infinite.
    pub unbounded: u64,
    /// Lanes, in order.
    pub wrong: Vec<usize>,
    /// The lane with the largest error, if that is above the error to beat.
    pub worst: Option<(usize, f64)>,
}

/// One thread's state.
pub struct Session<'a> {
    pub(super) judge: &'a Judge<'a>,
    pub(super) machine: Machine<'a>,
    pub referee: Referee<'a>,
    pub(super) first_row: usize,
    pub(super) count: usize,
    pub(super) limits: Vec<Limits>,
    has_rounded: bool,
    /// 1 for the lanes that have a result to judge.
    pub(super) defined: [u64; LANES],
    defined_count: u64,
    /// The defined lanes whose limit is surely infinite, in order.
    pub(super) unbounded: Vec<usize>,
    pub(super) got: Box<Block>,
    /// The error of each lane of the last verdict, to within the reference's own.
    pub errors: [f64; LANES],
}

impl<'a> Judge<'a> {
    /// `others` are further nodes to evaluate for each block.
    pub fn new<'b>(
        graph: &'a Graph,
        arithmetic: Arithmetic,
        condition: Option<Id>,
        acceptances: impl Iterator<Item = &'b Acceptance> + Clone,
        others: &[Id],
    ) -> Judge<'a> {
        let precise = acceptances.clone().any(|acceptance| acceptance.scalar.size() == 8);
        let mut roots: Vec<Id> =
            acceptances.clone().flat_map(Acceptance::roots).chain(others.iter().copied()).collect();
        let read = graph.needed_by(&roots).filter_map(|node| match node {
            Node::Column { scalar, .. } | Node::Load { scalar, .. } => Some(*scalar),
            _ => None,
        });
        let types: Vec<Scalar> =
            read.chain(acceptances.clone().map(|acceptance| acceptance.scalar)).collect();
        let any_flushes = types.iter().any(|&scalar| arithmetic.rules(scalar).flushes);
        let may_flush = |acceptance: &Acceptance| {
            let flushing = &acceptance.flushing;
            (flushing.as_declared && any_flushes) || flushing.result || !flushing.images.is_empty()
        };
        let lenient = types.iter().any(|&scalar| arithmetic.rules(scalar).finite_only)
            || acceptances.into_iter().any(may_flush);
        let reductions = graph.outer_reductions(&roots);
        roots.extend(&reductions);
        let approximate = graph
            .needed_by(&roots)
            .any(|node| matches!(node, Node::Apply(function, _) if function.is_transcendental()));
        Judge {
            graph,
            arithmetic,
            condition,
            tape: Tape::new(graph, &roots, precise),
            lenient,
            reductions,
            approximate,
        }
    }

    pub fn session(&'a self) -> Session<'a> {
        Session {
            judge: self,
            machine: Machine::new(&self.tape),
            referee: Referee::new(self.graph, self.arithmetic, self.condition),
            first_row: 0,
            count: 0,
            limits: Vec::new(),
            has_rounded: false,
            defined: [0; LANES],
            defined_count: 0,
            unbounded: Vec::new(),
            got: Box::default(),
            errors: [0.0; LANES],
        }
    }
}

/// Bits that are equal for equal values: one NaN, and with `zero` +0.0 one zero.
#[inline(always)]
fn canonical(x: f64, zero: f64) -> u64 {
    let sum = x + zero;
    if sum.is_nan() { f64::NAN.to_bits() } else { sum.to_bits() }
}

#[inline(always)]
fn distance(got: f64, reference: Ball) -> f64 {
    ((got - reference.mid) - reference.low).abs()
}

impl Session<'_> {
    /// Computes the references of `count` rows, at most a block.
    pub fn evaluate(&mut self, inputs: Inputs, first_row: usize, count: usize) {
        self.machine.run(inputs, first_row, count);
        (self.first_row, self.count) = (first_row, count);
    }

    /// Whether a condition holds in each row, as 1 or 0; with no condition, 1. Beyond the rows, 0.
    pub fn truths(&mut self, condition: Option<Id>, inputs: Inputs) -> Result<[u64; LANES], Fault> {
        let (mut truths, count) = ([0; LANES], self.count);
        let Some(block) = condition.map(|id| self.machine.result(id)) else {
            truths[..count].fill(1);
            return Ok(truths);
        };
        each_lane!(lane => truths[lane] = u64::from((block.int[lane] != 0) & (lane < count)));
        for lane in (0..count).filter(|&lane| block.any_doubt && block.doubt[lane]) {
            let row = self.first_row + lane;
            self.referee.exact.seek(row, &[]);
            truths[lane] = self
                .referee
                .holds(condition, inputs)
                .map_err(|message| Fault { row, message })?
                .into();
        }
        Ok(truths)
    }

    fn zero(&self, acceptance: &Acceptance) -> f64 {
        let signed = acceptance.signed_zero
            && !self.judge.arithmetic.rules(acceptance.scalar).ignores_zero_sign;
        if signed { -0.0 } else { 0.0 }
    }

    /// Works out what the evaluated rows allow, once for any number of calls of `judge`.
    pub fn prepare(&mut self, acceptance: &Acceptance, inputs: Inputs) -> Result<(), Fault> {
        self.defined = self.truths(acceptance.defined, inputs)?;
        self.defined_count = if acceptance.defined.is_some() {
            self.defined.iter().sum()
        } else {
            self.count as u64
        };
        let blank = || Limits {
            rounded: [0; LANES],
            allowed: [0.0; LANES],
            forbidden: [0; LANES],
            unit: [0.0; LANES],
        };
        self.limits.resize_with(self.limits.len().max(acceptance.alternatives.len()), blank);
        self.has_rounded = false;
        self.unbounded.clear();
        let (Some(format), true) = (acceptance.scalar.format(), acceptance.has_tolerance()) else {
            self.round(acceptance);
            return Ok(());
        };
        let signed_zero = self.zero(acceptance).is_sign_negative();
        for (alternative, limits) in acceptance.alternatives.iter().zip(&mut self.limits) {
            let zeros = [signed_zero, zeros_have_signs(self.judge.graph, alternative.value, 8)];
            limits.allow(&self.machine, alternative, format, Measure::of(acceptance), zeros);
            add_unbounded(
                &self.machine,
                self.judge.graph,
                alternative,
                &self.defined,
                &mut self.unbounded,
            );
        }
        Ok(())
    }

    /// Fills in the correctly rounded values, which a tolerance needs only where it does not suffice.
    fn round(&mut self, acceptance: &Acceptance) {
        if std::mem::replace(&mut self.has_rounded, true) {
            return;
        }
        let (zero, rounding) =
            (self.zero(acceptance), self.judge.arithmetic.rules(acceptance.scalar).rounding);
        for (alternative, limits) in acceptance.alternatives.iter().zip(&mut self.limits) {
            let value = self.machine.result(alternative.value);
            let Some(format) = acceptance.scalar.format() else {
                let mask = acceptance.scalar.mask();
                each_lane!(lane => limits.rounded[lane] = value.int[lane] as u64 & mask);
                continue;
            };
            with_rounding!(format, rounding, F, mode => if value.exact {
                each_lane!(lane => limits.rounded[lane] = canonical(F.round(value.mid[lane], mode!()), zero));
            } else {
                each_lane!(lane => {
                    let (rounded, certain) = value.ball(lane).round(F, mode!());
                    let bits = canonical(rounded, zero);
                    limits.rounded[lane] = if certain { bits } else { NOTHING };
                });
            });
        }
    }

    /// The correctly rounded value of each row, under the first alternative.
    pub fn expected_bits(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
    ) -> Result<Vec<Option<u64>>, Fault> {
        self.round(acceptance);
        let (scalar, root) = (acceptance.scalar, acceptance.alternatives[0].value);
        let (value, rounding) =
            (self.machine.result(root), self.judge.arithmetic.rules(scalar).rounding);
        let of_lane = |lane: usize| {
            let (row, rounded) = (self.first_row + lane, self.limits[0].rounded[lane]);
            match scalar.format() {
                _ if self.defined[lane] == 0 => Ok(None),
                None if !value.doubt[lane] => Ok(Some(rounded)),
                Some(format) if !value.doubt[lane] && rounded != NOTHING => {
                    Ok(Some(format.encode(f64::from_bits(rounded))))
                }
                _ => {
                    self.referee.exact.seek(row, &[]);
                    let stored = self.referee.exact.stored(root, inputs, scalar, rounding);
                    stored.map(Some).map_err(|message| Fault { row, message })
                }
            }
        };
        (0..self.count).map(of_lane).collect()
    }

    /// Sets `open` to 0 in the lanes that surely pass; true if some lane is still open.
    pub(super) fn accept(
        &mut self,
        acceptance: &Acceptance,
        got: Strided,
        open: &mut [u64; LANES],
    ) -> bool {
        let mut any_open = self.accept_values(acceptance, got, open);
        // A NaN that was copied passes only with the same bits, and the referee has the last word on that.
        for copied in acceptance.alternatives.iter().filter_map(|alternative| alternative.bits) {
            let copied = self.machine.result(copied);
            for (lane, is_open) in open.iter_mut().enumerate().take(self.count) {
                if !self.got.mid[lane].is_nan() || self.defined[lane] == 0 {
                    continue;
                }
                if copied.doubt[lane]
                    || !is_copied_nan(got.scalar, got.get(lane), copied.int[lane] as u64)
                {
                    *is_open = 1;
                    any_open = true;
                }
            }
        }
        any_open
    }

    fn accept_values(
        &mut self,
        acceptance: &Acceptance,
        got: Strided,
        open: &mut [u64; LANES],
    ) -> bool {
        let is_float = got.scalar.is_float();
        if is_float {
            self.got.load(got, self.count);
        } else {
            got.unpack(bytemuck::cast_slice_mut(&mut self.got.int[..self.count]));
        }
        let mut any_open = true;
        self.errors = [0.0; LANES];
        let tolerant = is_float && acceptance.has_tolerance();
        for (alternative, limits) in
            acceptance.alternatives.iter().zip(&self.limits).filter(|_| tolerant)
        {
            let (value, floats, errors) =
                (self.machine.result(alternative.value), &self.got.mid, &mut self.errors);
            any_open = any_lane!(lane => {
                let (got, distance) = (floats[lane], distance(floats[lane], value.ball(lane)));
                let within = (distance <= limits.allowed[lane]) & (got.to_bits() != limits.forbidden[lane]);
                let (error, earlier) = (distance / limits.unit[lane], errors[lane]);
                errors[lane] = if within & (open[lane] != 0) { error } else { earlier };
                open[lane] &= u64::from(!within);
                open[lane] != 0
            });
        }
        if !any_open {
            return false;
        }
        self.round(acceptance);
        let (zero, got) = (self.zero(acceptance), &*self.got);
        for (alternative, limits) in acceptance.alternatives.iter().zip(&self.limits) {
            let doubt = &self.machine.result(alternative.value).doubt;
            macro_rules! close_equal {
                ($lane:ident => $bits:expr) => {
                    any_lane!($lane => {
                        open[$lane] &= u64::from(($bits != limits.rounded[$lane]) | doubt[$lane]);
                        open[$lane] != 0
                    })
                };
            }
            any_open = if is_float {
                close_equal!(lane => canonical(got.mid[lane], zero))
            } else {
                close_equal!(lane => got.int[lane] as u64)
            };
        }
        any_open
    }

    /// The lane's error, if the fast reference proves it wrong. A kernel that is wrong throughout
    /// would otherwise send every lane to the referee.
    pub(super) fn surely_wrong(
        &self,
        acceptance: &Acceptance,
        lane: usize,
        got: u64,
    ) -> Option<f64> {
        let scalar = acceptance.scalar;
        if self.judge.lenient {
            return None;
        }
        let error = |alternative: &Alternative| {
            let known = |id: Id| Some(self.machine.result(id)).filter(|block| !block.doubt[lane]);
            let value = known(alternative.value)?.ball(lane);
            let Some(format) = scalar.format() else {
                return (!acceptance.has_tolerance()).then_some(0.0);
            };
            let (got, reach) = (format.decode(got), value.mid.abs() + value.spread());
            let mut allowed = 2.0 * format.spacing(reach);
            for (limit, unit) in
                [(alternative.ulp, allowed), (alternative.abs, 1.0), (alternative.rel, reach)]
            {
                let limit = limit
                    .map_or(Some(Ball::default()), |id| known(id).map(|block| block.ball(lane)))?;
                allowed += (limit.mid.abs() + limit.spread()) * unit;
            }
            let far = distance(got, value) > (allowed + value.radius) * SLACK
                && got.is_finite()
                && reach < format.max();
            let unit = if Measure::of(acceptance) == Measure::Ulp {
                format.ulp(value.mid)
            } else {
                allowed
            };
            // A limit that may be infinite leaves even NaN unjudged.
            let one_is_nan = got.is_nan() != value.mid.is_nan()
                && value.is_sound()
                && (allowed.is_finite() || value.mid.is_nan());
            far.then(|| distance(got, value) / unit).or(one_is_nan.then_some(0.0))
        };
        acceptance
            .alternatives
            .iter()
            .map(error)
            .try_fold(f64::INFINITY, |least, error| Some(least.min(error?)))
    }

    pub fn decide(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Result<Decision, Fault> {
        if let Some(decision) = self.decide_assisted(acceptance, inputs, row, got) {
            return Ok(decision);
        }
        self.referee.decide(acceptance, inputs, row, got).map_err(|message| Fault { row, message })
    }

    /// The referee's decision on one of the evaluated rows, if the tape's reductions suffice for it.
    fn decide_assisted(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        row: usize,
        got: u64,
    ) -> Option<Decision> {
        let Judge { graph, reductions, lenient, .. } = self.judge;
        let lane = row
            .checked_sub(self.first_row)
            .filter(|lane| *lane < self.count && !reductions.is_empty())?;
        let known = |&id: &Id| {
            let block = Some(self.machine.result(id)).filter(|block| !block.doubt[lane])?;
            if !graph.is_real(id) {
                return Some((id, Enclosed::Int(block.integer(lane))));
            }
            let ball = Some(block.ball(lane)).filter(|ball| ball.is_sound())?;
            let mid = Ball { radius: 0.0, ..ball }.to_wide()?;
            let rounding = if mid.may_be_rounded() { mid.abs().scale(-126) } else { Wide::ZERO };
            let radius = Wide::from(ball.radius * SLACK) + rounding;
            Some((id, Enclosed::Real(Enclosure::around(mid, Some(radius)))))
        };
        self.referee.exact.assist(reductions.iter().filter_map(known));
        let decision = self.referee.decide_assisted(acceptance, inputs, row, got)?;
        (decision.passes() || !lenient).then_some(decision)
    }

    /// Judges `got`, which starts at the first evaluated row. The `unwritten` lanes cannot pass.
    pub fn judge(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: Strided,
        unwritten: &[usize],
        error_to_beat: f64,
    ) -> Result<Verdict, Fault> {
        let mut verdict = Verdict { checked: self.defined_count, ..Verdict::default() };
        let mut open = self.defined;
        let mut any_open = self.accept(acceptance, got, &mut open);
        for &lane in &self.unbounded {
            if unwritten.binary_search(&lane).is_err() {
                open[lane] = 0;
                self.errors[lane] = 0.0;
                verdict.unbounded += 1;
            }
        }
        for &lane in unwritten {
            open[lane] = self.defined[lane];
            any_open = true;
        }
        if any_open {
            self.decide_open_lanes(acceptance, inputs, got, unwritten, &open, &mut verdict)?;
        }
        verdict.checked -= verdict.unbounded;
        if acceptance.has_tolerance() || !verdict.wrong.is_empty() {
            verdict.worst = self.worst(acceptance, inputs, got, error_to_beat)?;
        }
        Ok(verdict)
    }

    fn decide_open_lanes(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: Strided,
        unwritten: &[usize],
        open: &[u64; LANES],
        verdict: &mut Verdict,
    ) -> Result<(), Fault> {
        for lane in (0..self.count).filter(|&lane| open[lane] != 0) {
            let (standing, error) = if unwritten.binary_search(&lane).is_ok() {
                (Standing::Wrong, 0.0)
            } else if let Some(error) = self.surely_wrong(acceptance, lane, got.get(lane)) {
                (Standing::Wrong, error)
            } else {
                let decision =
                    self.decide(acceptance, inputs, self.first_row + lane, got.get(lane))?;
                (decision.standing, decision.error.unwrap_or(0.0))
            };
            self.errors[lane] = error;
            match standing {
                Standing::Right => {}
                Standing::Wrong => verdict.wrong.push(lane),
                Standing::Undefined => verdict.checked -= 1,
                Standing::Unbounded => verdict.unbounded += 1,
            }
        }
        Ok(())
    }

    /// Has the referee measure the lane that seems worst.
    fn worst(
        &mut self,
        acceptance: &Acceptance,
        inputs: Inputs,
        got: Strided,
        to_beat: f64,
    ) -> Result<Option<(usize, f64)>, Fault> {
        let (errors, defined) = (&mut self.errors, &self.defined);
        let largest = crate::value::simd::vectorized(
            #[inline(always)]
            || {
                let mut largest = 0;
                for lane in 0..LANES {
                    errors[lane] = if (defined[lane] != 0) & (errors[lane] >= 0.0) {
                        errors[lane]
                    } else {
                        0.0
                    };
                    largest = errors[lane].to_bits().max(largest);
                }
                f64::from_bits(largest)
            },
        );
        // A double's transcendental reference is itself up to an ulp off.
        let coarse = acceptance.scalar == Scalar::Double && self.judge.approximate;
        if largest * (1.0 + power_of_two(-8)) + f64::from(u8::from(coarse)) <= to_beat {
            return Ok(None);
        }
        let lane = errors.iter().position(|&error| error == largest).unwrap_or(0);
        let error = self.decide(acceptance, inputs, self.first_row + lane, got.get(lane))?.error;
        Ok(error.filter(|&error| error > to_beat).map(|error| (lane, error)))
    }
}
