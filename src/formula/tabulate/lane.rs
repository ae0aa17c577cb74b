//! One lane of the fast path, on its own: its arithmetic, and how it becomes an entry of an array.

use crate::formula::array::{ArrayKind, write_ball};
use crate::formula::eval::{
    Attempt, Exact, Inputs, LaneValue, enclosed_ball, is_as_good_as_a_double,
};
use crate::formula::graph::Id;
use crate::reference::{
    Conversion, Enclosed, Enclosure, Function, MathOp, Op, Precision, Real, Relation,
};
use crate::value::{Ball, Format, Number, Rounding, Scalar, Wide};

/// The exact path's value for an entry of reals is kept if so many bits are known. No verdict rests
/// on the figure, since the entry has its radius.
const ENTRY_BITS: i64 = 60;

fn ball_around(real: &Enclosure<Wide>) -> Ball {
    let ball = Ball::from(real.mid);
    // An enclosure's radius is doubled wherever it decides something.
    let radius = real.radius().map_or(0.0, |r| r.scale(1).round(Format::DOUBLE, Rounding::Up));
    Ball { radius: ball.radius + radius, ..ball }
}

impl LaneValue {
    #[inline]
    pub fn of_bits(scalar: Scalar, bits: u64) -> LaneValue {
        match scalar.format() {
            Some(format) => LaneValue::Real(Ball::exact(format.decode(bits))),
            None => Number::from_bits(scalar, bits).into(),
        }
    }

    /// Applies a primitive. An operand that it does not have repeats the last one.
    #[inline]
    pub fn apply(function: &Function, operands: [&LaneValue; 3]) -> LaneValue {
        use LaneValue::{Doubt, Int, Real};
        match (function.op(), operands) {
            (Op::Add, [Real(a), Real(b), _]) => Real(a.plus(*b)),
            (Op::Subtract, [Real(a), Real(b), _]) => Real(a.plus(b.negated())),
            (Op::Multiply, [Real(a), Real(b), _]) => Real(a.times(*b)),
            // `over` doubles the radius that it carries, which a recurrence would compound.
            (Op::Divide, [Real(a), Real(b), _]) if a.radius > 0.0 => {
                Real(a.times(Ball::exact(1.0).over(*b)))
            }
            (Op::Divide, [Real(a), Real(b), _]) => Real(a.over(*b)),
            (Op::Min, [Real(a), Real(b), _]) => Real(a.min(*b)),
            (Op::Max, [Real(a), Real(b), _]) => Real(a.max(*b)),
            (Op::Negate, [Real(a), ..]) => Real(a.negated()),
            (Op::Abs, [Real(a), ..]) => Real(a.abs()),
            (Op::Math(MathOp::Sqrt), [Real(a), ..]) => Real(a.sqrt()),
            (Op::Compare(relation), [Real(a), Real(b), _]) => compare(relation, *a, *b),
            (Op::Convert(Conversion::Round), [Real(a), Int(scalar), Int(mode)]) => {
                let format = Scalar::ALL[scalar.as_usize()].format().expect("only floats round");
                let (rounded, is_certain) = a.round(format, Rounding::ALL[mode.as_usize()]);
                if is_certain { Real(Ball::exact(rounded)) } else { Doubt }
            }
            (_, [Int(a), Int(b), Int(c)]) => {
                let integers = [*a, *b, *c].map(Number::Int);
                function.evaluate(&integers[..function.parameters.len()]).map_or(Doubt, Into::into)
            }
            _ => in_128_bits(function, operands).unwrap_or(Doubt),
        }
    }

    /// Writes the value as an entry, and says whether it is known well enough for that.
    #[inline]
    pub fn store(self, kind: ArrayKind, entry: &mut [u8]) -> bool {
        match (self, kind) {
            (LaneValue::Doubt, _) => return false,
            (LaneValue::Int(n), ArrayKind::Stored(scalar)) => scalar.write(entry, 0, n.as_u64()),
            (LaneValue::Int(n), _) => entry.copy_from_slice(&n.to_ne_bytes()),
            (LaneValue::Real(ball), ArrayKind::Stored(scalar)) => {
                let format = scalar.format().expect("a real is stored in a floating type");
                let (rounded, is_certain) = ball.round(format, Rounding::NearestEven);
                scalar.write(entry, 0, format.encode(rounded));
                // Which NaN an operation makes depends on the processor.
                return is_certain && !rounded.is_nan();
            }
            (LaneValue::Real(ball), _) => {
                write_ball(ball, entry);
                return ball.is_sound();
            }
        }
        true
    }
}

fn compare(relation: Relation, a: Ball, b: Ball) -> LaneValue {
    let order = a.order(b);
    let holds = match relation {
        Relation::Less => order.is_less,
        Relation::AtMost => order.is_less || order.is_equal,
        Relation::Equal => order.is_equal,
        Relation::NotEqual => !order.is_equal,
    };
    if order.is_certain { LaneValue::Int(holds.into()) } else { LaneValue::Doubt }
}

/// For the functions whose fast forms take whole blocks only.
fn in_128_bits(function: &Function, operands: [&LaneValue; 3]) -> Option<LaneValue> {
    let [a, b, c] = operands.map(|operand| match *operand {
        LaneValue::Int(n) => Some(Enclosed::Int(n)),
        LaneValue::Real(ball) => enclosed_ball(ball).map(Enclosed::Real),
        LaneValue::Doubt => None,
    });
    let operands = &[a?, b?, c?][..function.parameters.len()];
    Some(match Wide::apply(function, operands, Precision::FIRST).ok()? {
        Enclosed::Int(n) => LaneValue::Int(n),
        Enclosed::Real(real) => LaneValue::Real(ball_around(&real)),
    })
}

/// Writes the value that `root` has in the row of `exact`. An error is worded to follow "the formula ".
pub(super) fn store_exactly(
    exact: &mut Exact,
    root: Id,
    inputs: Inputs,
    kind: ArrayKind,
    entry: &mut [u8],
) -> Result<(), String> {
    if let ArrayKind::Stored(scalar) = kind {
        scalar.write(entry, 0, exact.stored(root, inputs, scalar, Rounding::NearestEven)?);
        return Ok(());
    }
    let is_enough = |real: &Enclosure<Wide>, attempt| {
        real.is_good_to(ENTRY_BITS) || (attempt == Attempt::Longest && is_as_good_as_a_double(real))
    };
    match exact.settle(root, inputs, is_enough)? {
        Enclosed::Int(n) => entry.copy_from_slice(&n.to_ne_bytes()),
        Enclosed::Real(real) => write_ball(ball_around(&real), entry),
    }
    Ok(())
}
