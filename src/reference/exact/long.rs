//! The elementary functions at any precision, on the big-float library.
//!
//! Each gives `None` for arguments that it does not handle: special values, those outside its
//! domain, and sizes that would take too long. The 128-bit form then decides.

use super::series;
use crate::value::{Digits, Long, Wide};
use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FBig, FpResult};
use dashu_int::IBig;
use std::cell::RefCell;

/// Further bits for the few roundings inside one function.
const GUARD_BITS: usize = 32;

/// With no more working bits than this, the 128-bit series serve, which are many times faster.
const SERIES_BITS: usize = 112;

type Unary = fn(&Context<HalfEven>, &Digits) -> FpResult<FBig<HalfEven, 2>>;

const LN: Unary = |context, x| context.ln(x, None);

/// Works with so many bits.
#[derive(Clone, Copy)]
struct Working(usize);

fn constant(x: f64) -> Long {
    Wide::from(x).into()
}

fn is_negative(x: &Long) -> bool {
    x.to_wide().is_negative()
}

fn magnitude(x: &Long) -> Long {
    if is_negative(x) { x.negated() } else { x.clone() }
}

impl Working {
    fn plus(self, a: &Long, b: &Long) -> Long {
        a.plus(b, self.0).value
    }

    fn times(self, a: &Long, b: &Long) -> Long {
        a.times(b, self.0).value
    }

    fn over(self, a: &Long, b: &Long) -> Long {
        a.over(b, self.0).value
    }

    fn library(self, function: Unary, x: &Long) -> Option<Long> {
        let result = function(&Long::context(self.0), &x.moderate()?);
        Some(Long::from_library(result, IBig::ZERO)?.value)
    }

    /// With room for a product as large as `2^exponent` whose fraction is what counts.
    fn widened(self, exponent: i64) -> Option<Working> {
        (exponent < 1 << 12).then(|| Working(self.0 + exponent.max(0) as usize))
    }

    fn is_negligible(self, x: &Long) -> bool {
        x.exponent().is_some_and(|exponent| exponent < -(self.0 as i64))
    }

    /// Nearly every call needs it, so the longest so far is kept.
    fn log_2(self) -> Long {
        thread_local!(static KNOWN: RefCell<(usize, Long)> = RefCell::new((120, Wide::LN_2.into())));
        KNOWN.with_borrow_mut(|(bits, value)| {
            if *bits < self.0 {
                *bits = self.0.next_power_of_two();
                *value = Working(*bits).library(LN, &constant(2.0)).expect("2 has a logarithm");
            }
            value.shortened(self.0)
        })
    }

    fn log(self, x: &Long) -> Option<Long> {
        let Long::Finite { exponent, .. } = x else { return None };
        if x.exponent()?.abs() < 2 {
            return self.library(LN, x);
        }
        let digits = x.scaled(-exponent);
        let of_digits = if self.0 <= SERIES_BITS && !is_negative(x) {
            series::log(digits.to_wide()).into()
        } else {
            self.library(LN, &digits)?
        };
        Some(self.plus(&of_digits, &self.times(&Long::whole(exponent.clone()), &self.log_2())))
    }

    fn exp(self, x: &Long) -> Option<Long> {
        if x.to_wide().is_zero() || self.is_negligible(x) {
            return Some(constant(1.0));
        }
        if x.exponent()? < 1 {
            if self.0 <= SERIES_BITS {
                return Some(series::exp(x.to_wide()).into());
            }
            return self.library(|context, x| context.exp(x, None), x);
        }
        // exp(x) = exp(x - k log 2) 2^k, where k may be too large for the library's exponent.
        let wider = self.widened(x.exponent()?)?;
        let log_2 = wider.log_2();
        let k = wider.over(x, &log_2).truncated()?;
        let rest = wider.plus(x, &wider.times(&Long::whole(-&k), &log_2));
        Some(self.exp(&rest)?.scaled(k))
    }

    fn expm1(self, x: &Long) -> Option<Long> {
        if self.is_negligible(x) {
            return Some(x.clone());
        }
        if x.exponent()? < 0 {
            return self.library(|context, x| context.exp_m1(x, None), x);
        }
        Some(self.plus(&self.exp(x)?, &constant(-1.0)))
    }

    fn log1p(self, x: &Long) -> Option<Long> {
        if self.is_negligible(x) {
            return Some(x.clone());
        }
        if x.exponent()? < -1 {
            return self.library(|context, x| context.ln_1p(x, None), x);
        }
        self.log(&self.plus(x, &constant(1.0)))
    }

    /// `|x|` to the `top / bottom`.
    fn power(self, x: &Long, top: &Long, bottom: &Long) -> Option<Long> {
        let size = Working(64).log(&magnitude(x))?.exponent().unwrap_or(0);
        let wider = self.widened(size + top.exponent()? - bottom.exponent()? + 2)?;
        let product = wider.times(&wider.log(&magnitude(x))?, top);
        self.exp(&wider.over(&product, bottom))
    }

    fn pow(self, x: &Long, y: &Long) -> Option<Long> {
        let power = self.power(x, y, &constant(1.0))?;
        if !is_negative(x) {
            return Some(power);
        }
        let whole = y.truncated().filter(|whole| Long::whole(whole.clone()) == *y)?;
        Some(if whole % 2 == 0 { power } else { power.negated() })
    }

    fn sqrt(self, x: &Long) -> Option<Long> {
        let Long::Finite { exponent, .. } = x else { return None };
        let half: IBig = exponent / 2;
        let root = self.library(|context, x| context.sqrt(x), &x.scaled(&half * -2))?;
        Some(root.scaled(half))
    }

    fn sinh(self, x: &Long) -> Option<Long> {
        Some(self.plus(&self.expm1(x)?, &self.expm1(&x.negated())?.negated()).scaled(-1))
    }

    fn cosh(self, x: &Long) -> Option<Long> {
        Some(self.plus(&self.exp(x)?, &self.exp(&x.negated())?).scaled(-1))
    }

    fn atan2(self, y: &Long, x: &Long) -> Option<Long> {
        let angle = Long::context(self.0).atan2(&y.moderate()?, &x.moderate()?, None);
        Some(Long::from_library(angle, IBig::ZERO)?.value)
    }
}

pub(crate) fn pi(bits: usize) -> Long {
    let pi = Long::context(bits + GUARD_BITS).pi::<2>(None);
    Long::from_library(Ok(pi), IBig::ZERO).expect("pi is a number").value
}

/// The function `name` of `x`, and of `y` if it takes two, good to more than `bits` bits.
pub(crate) fn evaluate(name: &str, x: &Long, y: &Long, bits: usize) -> Option<Long> {
    let with = Working(bits + GUARD_BITS);
    let one = constant(1.0);
    let in_half_turns = |name| Some(with.over(&evaluate(name, x, y, bits)?, &pi(bits)));
    match name {
        "sqrt" => with.sqrt(x),
        "rsqrt" => Some(with.over(&one, &with.sqrt(x)?)),
        "hypot" => with.sqrt(&with.plus(&with.times(x, x), &with.times(y, y))),
        "cbrt" if is_negative(x) => Some(with.power(x, &one, &constant(3.0))?.negated()),
        "cbrt" => with.power(x, &one, &constant(3.0)),
        "root" => with.power(x, &one, y),
        "pow" => with.pow(x, y),
        "exp" => with.exp(x),
        "exp2" => with.power(&constant(2.0), x, &one),
        "exp10" => with.power(&constant(10.0), x, &one),
        "expm1" => with.expm1(x),
        "log" => with.log(x),
        "log2" => Some(with.over(&with.log(x)?, &with.log_2())),
        "log10" => Some(with.over(&with.log(x)?, &with.log(&constant(10.0))?)),
        "log1p" => with.log1p(x),
        "sinh" => with.sinh(x),
        "cosh" => with.cosh(x),
        "tanh" => Some(with.over(&with.sinh(x)?, &with.cosh(x)?)),
        "asinh" => with.library(|context, x| context.asinh(x, None), x),
        "acosh" => with.library(|context, x| context.acosh(x, None), x),
        "atanh" => with.library(|context, x| context.atanh(x, None), x),
        "sin" => with.library(|context, x| context.sin(x, None), x),
        "cos" => with.library(|context, x| context.cos(x, None), x),
        "tan" => with.library(|context, x| context.tan(x, None), x),
        "sinpi" => with.library(|context, x| context.sin_pi(x, None), x),
        "cospi" => with.library(|context, x| context.cos_pi(x, None), x),
        "tanpi" => with.library(|context, x| context.tan_pi(x, None), x),
        "asin" => with.library(|context, x| context.asin(x, None), x),
        "acos" => with.library(|context, x| context.acos(x, None), x),
        "atan" => with.library(|context, x| context.atan(x, None), x),
        "atan2" => with.atan2(x, y),
        "asinpi" => in_half_turns("asin"),
        "acospi" => in_half_turns("acos"),
        "atanpi" => in_half_turns("atan"),
        "atan2pi" => in_half_turns("atan2"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Number;

    #[test]
    fn each_function_agrees_with_its_short_form() {
        let values = [0.3, -0.7, 1.0, 2.5, -3.0, 1e-30, 40.25, 2e6];
        let mut compared = 0;
        for function in crate::reference::documented().filter(|f| f.as_primitive().is_some()) {
            let pairs = values.iter().zip(values.iter().cycle().skip(3));
            for ((x, y), bits) in pairs.flat_map(|pair| [(pair, 80), (pair, 200)]) {
                let Some(long) = evaluate(function.name, &constant(*x), &constant(*y), bits) else {
                    continue;
                };
                let operands = [Number::real(*x), Number::real(*y)];
                let short = function.evaluate(&operands[..function.parameters.len()]).unwrap();
                let (long, short) = (long.to_wide(), short.to_wide());
                let close = (long - short).abs().at_most(short.abs().scale(-90));
                assert!(close || long.abs() == short.abs(), "{}({x}, {y})", function.name);
                compared += 1;
            }
        }
        assert!(compared > 200, "{compared}");
    }

    #[test]
    fn log_undoes_an_exp_far_beyond_any_exponent_of_64_bits() {
        let x = constant(1e300);
        let grown = evaluate("exp", &x, &x, 200).unwrap();
        assert_eq!(evaluate("log", &grown, &grown, 200).unwrap().to_wide().to_f64(), 1e300);
    }
}
