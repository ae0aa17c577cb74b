//! The exact path's later attempts, with hundreds or thousands of bits.

use super::apply::{apply_within, of_midpoints};
use super::arithmetic::{Attempted, Enclosed, Enclosure, Loss, Precision, Real, Unsettled};
use super::first_attempt::{beyond_like, in_range, is_out_of_range};
use crate::reference::exact::long::LongMath;
use crate::reference::function::Function;
use crate::reference::op::{Conversion, MathOp, Op, Role};
use crate::value::{Long, Number, Rounded, Wide};
use dashu_int::IBig;
use std::ops::Range;

/// Rounding to odd in 128 bits costs less than 2^-127. One more bit covers the rounding of the radius.
const NARROWED_BITS: i64 = 126;
/// The exponents at which a step function gives the same for a value as for its first 128 bits: the
/// value has not saturated, and its steps are at least 2^8 last places apart.
const SHORT_STEP_EXPONENTS: Range<i64> = -2000..120;
/// Past this exponent, `tanh` and `expm1` may be within `exp(-512)` of their limits.
const LEVEL_EXPONENT: i64 = 8;

impl Precision {
    /// For what has only left the range, and needs no more digits.
    pub const UNBOUNDED: Precision = Precision { bits: 80, is_last: false };
    /// The first holds any sum of floats exactly, and the second any sum of products of two doubles.
    pub const LATER: [Precision; 2] =
        [Precision { bits: 448, is_last: false }, Precision { bits: 4608, is_last: true }];
}

impl Enclosed<Long> {
    /// A final result in 128 bits. If both ends of it round to the same odd number, that number is
    /// on the same side of every shorter one as the true value, and so as good as exact.
    pub fn as_result(&self, precision: Precision) -> Attempted<Enclosed<Wide>> {
        if let Some(real) = self.as_real().filter(|real| !real.is_beyond()) {
            let [low, high] = real.ends(precision.bits).map(|end| end.to_wide());
            if low == high && !is_out_of_range(low) {
                return Ok(Enclosed::Real(Enclosure::exact(low)));
            }
        }
        self.narrowed()
    }

    /// The same in 128 bits.
    fn narrowed(&self) -> Attempted<Enclosed<Wide>> {
        let real = match self {
            Enclosed::Int(n) => return Ok(Enclosed::Int(*n)),
            Enclosed::Real(real) => real,
        };
        let mid = real.mid.to_wide();
        if real.is_beyond() {
            return Ok(Enclosed::Real(Enclosure { mid, loss: Loss::Beyond, absorbed: false }));
        }
        if real.has_sign() && is_out_of_range(mid) {
            return Ok(Enclosed::Real(beyond_like(mid)));
        }
        let radius = real.radius().map_or(Wide::ZERO, Long::to_wide);
        let dropped =
            if mid.may_be_rounded() { mid.abs().scale(-NARROWED_BITS) } else { Wide::ZERO };
        in_range(Enclosure::around(mid, Some(radius + dropped))).map(Enclosed::Real)
    }
}

fn widened(value: Enclosed<Wide>) -> Enclosed<Long> {
    let real = match value {
        Enclosed::Int(n) => return Enclosed::Int(n),
        Enclosed::Real(real) => real,
    };
    let loss = match real.loss {
        Loss::None => Loss::None,
        Loss::Within(radius) => Loss::Within(radius.into()),
        Loss::Beyond => Loss::Beyond,
    };
    Enclosed::Real(Enclosure { mid: real.mid.into(), loss, absorbed: false })
}

/// For what has no long form, such as `erf`.
fn in_128_bits(function: &Function, operands: &[Enclosed<Long>]) -> Attempted<Enclosed<Long>> {
    let narrowed: Vec<_> = operands.iter().map(Enclosed::narrowed).collect::<Result<_, _>>()?;
    Wide::apply(function, &narrowed, Precision::FIRST).map(widened)
}

/// The short decimal that a constant was read from, if there is one.
fn decimal(x: Wide, bits: usize) -> Option<Long> {
    let text = format!("{:e}", x.to_f64());
    if Number::parse(&text) != Some(Number::Real(x)) {
        return None;
    }
    let (digits, exponent) = text.split_once('e')?;
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let exponent = exponent.parse::<isize>().ok()? - places as isize;
    let whole = Long::whole(digits.replace('.', "").parse().ok()?);
    let power = Long::whole(IBig::from(10).pow(exponent.unsigned_abs()));
    Some(if exponent < 0 { whole.over(&power, bits) } else { whole.times(&power, bits) }.value)
}

/// Whether an operation may have swallowed something that even this precision cannot show.
fn absorbs(function: &Function, reals: &[&Enclosure<Long>], bits: usize) -> bool {
    let faint = bits as i64 / 4;
    // For example, tanh(1e6) is within exp(-2e6) of 1.
    let levels_off = matches!(function.op(), Op::Math(MathOp::Tanh | MathOp::Expm1));
    match (function.role(), reals) {
        (Role::Add | Role::Subtract, [a, b]) => {
            let gap = a.mid.binades_above(&b.mid).unwrap_or(0);
            a.is_beyond() || b.is_beyond() || gap.abs() > 2 * faint
        }
        (_, [x]) if levels_off && x.mid.exponent() > Some(LEVEL_EXPONENT) => true,
        _ if function.is_transcendental() => {
            reals.iter().any(|real| real.mid.exponent().is_some_and(|exponent| exponent < -faint))
        }
        _ => false,
    }
}

/// The zero or the short number that a result cannot be told from, although its radius is tiny.
fn tie(
    result: &Enclosure<Long>,
    reals: &[&Enclosure<Long>],
    function: &Function,
    bits: usize,
) -> Option<Long> {
    let reach = result.radius()?.scaled(2);
    let is_tiny_beside = |size: &Long| reach.scaled(bits as i64 * 3 / 4).is_below(size);
    let can_cancel =
        function.is_transcendental() || matches!(function.role(), Role::Add | Role::Subtract);
    if can_cancel && result.mid.is_below(&reach) {
        return is_tiny_beside(&reals.first()?.mid).then(|| Wide::ZERO.into());
    }
    let short = result.mid.shortened(bits / 2);
    let gap = result.mid.plus(&short.negated(), bits).value;
    (is_tiny_beside(&result.mid) && gap.is_below(&reach)).then_some(short)
}

impl Real for Long {
    fn wide(&self) -> Wide {
        self.to_wide()
    }

    fn negated(&self) -> Long {
        Long::negated(self)
    }

    fn scaled(&self, power: i64) -> Long {
        Long::scaled(self, power)
    }

    fn plus(&self, other: &Long, bits: usize) -> Rounded<Long> {
        Long::plus(self, other, bits)
    }

    fn times(&self, other: &Long, bits: usize) -> Rounded<Long> {
        Long::times(self, other, bits)
    }

    fn over(&self, other: &Long, bits: usize) -> Rounded<Long> {
        Long::over(self, other, bits)
    }

    fn constant(x: Wide, precision: Precision) -> Enclosure<Long> {
        let bits = precision.bits;
        if x == Wide::PI {
            return Enclosure::good_to(LongMath::good_to(bits).pi(), bits);
        }
        if x.looks_rounded()
            && let Some(value) = decimal(x, bits + 2)
        {
            return Enclosure::good_to(value, bits);
        }
        match widened(Enclosed::constant(Number::Real(x), Precision::FIRST)) {
            Enclosed::Real(real) => real,
            Enclosed::Int(_) => unreachable!("a real stays a real"),
        }
    }

    fn at_point(
        function: &Function,
        operands: &[Enclosed<Long>],
        precision: Precision,
    ) -> Attempted<Enclosed<Long>> {
        let exact = |value: Long| Ok(Enclosed::Real(Enclosure::exact(value)));
        let midpoint = |operand: &Enclosed<Long>| match operand {
            Enclosed::Int(n) => Long::from(*n),
            Enclosed::Real(real) => real.mid.clone(),
        };
        let (Some(x), Some(y)) = (operands.first().map(midpoint), operands.last().map(midpoint))
        else {
            return in_128_bits(function, operands);
        };
        match function.role() {
            Role::ToReal => return exact(x),
            Role::Scale => return exact(x.scaled(y.truncated().unwrap_or_default())),
            // Rounding to odd leaves a value on the same side of every number with fewer digits.
            Role::Classify => return Ok(Enclosed::exact(of_midpoints(function, operands)?)),
            Role::Step
                if x.exponent().is_none_or(|exponent| SHORT_STEP_EXPONENTS.contains(&exponent)) =>
            {
                return Ok(Enclosed::exact(of_midpoints(function, operands)?));
            }
            // A floating type has few digits at any size, which is not so of an integer.
            Role::Step
                if function.op() == Op::Convert(Conversion::Round)
                    && !is_out_of_range(x.to_wide()) =>
            {
                return Ok(Enclosed::exact(of_midpoints(function, operands)?));
            }
            _ => {}
        }
        // Zeros and infinities have signs that the standard fixes, and the short forms follow it.
        if let Some(form) = function.long_form()
            && let Some(value @ Long::Finite { .. }) =
                form(LongMath::good_to(precision.bits), &x, &y)
        {
            return Ok(Enclosed::Real(Enclosure::good_to(value, precision.bits)));
        }
        let without_loss = |operand: &Enclosed<Long>| match operand {
            Enclosed::Real(real) => Enclosed::Real(Enclosure::exact(real.mid.clone())),
            whole => whole.clone(),
        };
        in_128_bits(function, &operands.iter().map(without_loss).collect::<Vec<_>>())
    }

    fn apply(
        function: &Function,
        operands: &[Enclosed<Long>],
        precision: Precision,
    ) -> Attempted<Enclosed<Long>> {
        let reals: Vec<&Enclosure<Long>> = operands.iter().filter_map(Enclosed::as_real).collect();
        let result = if reals.iter().any(|real| real.is_beyond()) {
            in_128_bits(function, operands)?
        } else {
            apply_within(function, operands, precision)?
        };
        let Enclosed::Real(mut result) = result else { return Ok(result) };
        if result.is_exact() {
            return Ok(Enclosed::Real(Enclosure::exact(result.mid)));
        }
        result.absorbed =
            reals.iter().any(|real| real.absorbed) || absorbs(function, &reals, precision.bits);
        if precision.is_last
            && !result.absorbed
            && let Some(value) = tie(&result, &reals, function, precision.bits)
        {
            return Ok(Enclosed::Real(Enclosure::exact(value)));
        }
        if result.radius().is_some_and(|radius| !radius.to_wide().is_finite()) {
            return Err(Unsettled::Lost);
        }
        Ok(Enclosed::Real(result))
    }
}
