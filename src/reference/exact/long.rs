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

/// Further bits for the roundings inside one function. The library rounds each of its results once,
/// and no function here has ten steps or cancels their errors into view. Where an exponential would
/// magnify an error, [`LongMath::widened`] adds more bits.
const GUARD_BITS: usize = 32;

/// With no more working bits than this, the 128-bit series serve, which are many times faster. They
/// get arguments below 2, where they err by less than 2^-120.
const SERIES_SUFFICE: usize = 112;

/// The largest exponent of an argument of `exp`, whose reduction takes so many further bits.
const MAX_EXTRA_BITS: i64 = 1 << 12;

/// A function of its first and last operand, which are the same if it has only one.
pub(crate) type LongForm = fn(LongMath, &Long, &Long) -> Option<Long>;

type Unary = fn(&Context<HalfEven>, &Digits) -> FpResult<FBig<HalfEven, 2>>;

const LN: Unary = |context, x| context.ln(x, None);

/// Computes functions with a number of working bits.
#[derive(Clone, Copy)]
pub(crate) struct LongMath {
    bits: usize,
}

/// The most precise log(2) that this thread has computed.
struct CachedLog2 {
    bits: usize,
    value: Long,
}

/// Methods that only call the library's function of one operand.
macro_rules! from_library {
    ($($name:ident => $method:ident,)*) => {
        $(pub fn $name(self, x: &Long) -> Option<Long> {
            self.library(|context, x| context.$method(x, None), x)
        })*
    };
}

fn constant(x: f64) -> Long {
    Wide::from(x).into()
}

fn is_negative(x: &Long) -> bool {
    x.to_wide().is_negative()
}

fn magnitude(x: &Long) -> Long {
    if is_negative(x) { x.negated() } else { x.clone() }
}

impl LongMath {
    /// For results that are good to more than `bits` bits.
    pub fn good_to(bits: usize) -> LongMath {
        LongMath { bits: bits + GUARD_BITS }
    }

    fn plus(self, a: &Long, b: &Long) -> Long {
        a.plus(b, self.bits).value
    }

    fn times(self, a: &Long, b: &Long) -> Long {
        a.times(b, self.bits).value
    }

    fn over(self, a: &Long, b: &Long) -> Long {
        a.over(b, self.bits).value
    }

    fn library(self, function: Unary, x: &Long) -> Option<Long> {
        let result = function(&Long::context(self.bits), &x.moderate()?);
        Some(Long::from_library(result, IBig::ZERO)?.value)
    }

    /// With room for a product as large as `2^exponent` whose fraction is what counts.
    fn widened(self, exponent: i64) -> Option<LongMath> {
        (exponent < MAX_EXTRA_BITS).then(|| LongMath { bits: self.bits + exponent.max(0) as usize })
    }

    fn is_negligible(self, x: &Long) -> bool {
        x.exponent().is_some_and(|exponent| exponent < -(self.bits as i64))
    }

    /// Nearly every call needs it, so the longest so far is kept.
    fn ln_2(self) -> Long {
        thread_local! {
            static CACHED: RefCell<CachedLog2> =
                RefCell::new(CachedLog2 { bits: 120, value: Wide::LN_2.into() });
        }
        CACHED.with_borrow_mut(|cached| {
            if cached.bits < self.bits {
                let bits = self.bits.next_power_of_two();
                let value = LongMath { bits }.library(LN, &constant(2.0));
                *cached = CachedLog2 { bits, value: value.expect("2 has a logarithm") };
            }
            cached.value.shortened(self.bits)
        })
    }

    pub fn log(self, x: &Long) -> Option<Long> {
        let Long::Finite { exponent, .. } = x else { return None };
        if x.exponent()?.abs() < 2 {
            return self.library(LN, x);
        }
        let digits = x.scaled(-exponent);
        let of_digits = if self.bits <= SERIES_SUFFICE && !is_negative(x) {
            series::log(digits.to_wide()).into()
        } else {
            self.library(LN, &digits)?
        };
        Some(self.plus(&of_digits, &self.times(&Long::whole(exponent.clone()), &self.ln_2())))
    }

    pub fn exp(self, x: &Long) -> Option<Long> {
        if x.to_wide().is_zero() || self.is_negligible(x) {
            return Some(constant(1.0));
        }
        if x.exponent()? < 1 {
            if self.bits <= SERIES_SUFFICE {
                return Some(series::exp(x.to_wide()).into());
            }
            return self.library(|context, x| context.exp(x, None), x);
        }
        // exp(x) = exp(x - k log 2) 2^k, where k may be too large for the library's exponent.
        let wider = self.widened(x.exponent()?)?;
        let ln_2 = wider.ln_2();
        let k = wider.over(x, &ln_2).truncated()?;
        let rest = wider.plus(x, &wider.times(&Long::whole(-&k), &ln_2));
        Some(self.exp(&rest)?.scaled(k))
    }

    pub fn expm1(self, x: &Long) -> Option<Long> {
        if self.is_negligible(x) {
            return Some(x.clone());
        }
        if x.exponent()? < 0 {
            return self.library(|context, x| context.exp_m1(x, None), x);
        }
        Some(self.plus(&self.exp(x)?, &constant(-1.0)))
    }

    pub fn log1p(self, x: &Long) -> Option<Long> {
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
        let size = LongMath { bits: 64 }.log(&magnitude(x))?.exponent().unwrap_or(0);
        let wider = self.widened(size + top.exponent()? - bottom.exponent()? + 2)?;
        let product = wider.times(&wider.log(&magnitude(x))?, top);
        self.exp(&wider.over(&product, bottom))
    }

    pub fn pow(self, x: &Long, y: &Long) -> Option<Long> {
        let power = self.power(x, y, &constant(1.0))?;
        if !is_negative(x) {
            return Some(power);
        }
        let whole = y.truncated().filter(|whole| Long::whole(whole.clone()) == *y)?;
        Some(if whole % 2 == 0 { power } else { power.negated() })
    }

    pub fn sqrt(self, x: &Long) -> Option<Long> {
        let Long::Finite { exponent, .. } = x else { return None };
        let half: IBig = exponent / 2;
        let root = self.library(|context, x| context.sqrt(x), &x.scaled(&half * -2))?;
        Some(root.scaled(half))
    }

    pub fn sinh(self, x: &Long) -> Option<Long> {
        Some(self.plus(&self.expm1(x)?, &self.expm1(&x.negated())?.negated()).scaled(-1))
    }

    pub fn cosh(self, x: &Long) -> Option<Long> {
        Some(self.plus(&self.exp(x)?, &self.exp(&x.negated())?).scaled(-1))
    }

    pub fn atan2(self, y: &Long, x: &Long) -> Option<Long> {
        let angle = Long::context(self.bits).atan2(&y.moderate()?, &x.moderate()?, None);
        Some(Long::from_library(angle, IBig::ZERO)?.value)
    }

    from_library! {
        sin => sin,
        cos => cos,
        tan => tan,
        sinpi => sin_pi,
        cospi => cos_pi,
        tanpi => tan_pi,
        asin => asin,
        acos => acos,
        atan => atan,
        asinh => asinh,
        acosh => acosh,
        atanh => atanh,
    }

    pub fn pi(self) -> Long {
        let pi = Long::context(self.bits).pi::<2>(None);
        Long::from_library(Ok(pi), IBig::ZERO).expect("pi is a number").value
    }

    pub fn asinpi(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.asin(x)?, &self.pi()))
    }

    pub fn acospi(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.acos(x)?, &self.pi()))
    }

    pub fn atanpi(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.atan(x)?, &self.pi()))
    }

    pub fn atan2pi(self, y: &Long, x: &Long) -> Option<Long> {
        Some(self.over(&self.atan2(y, x)?, &self.pi()))
    }

    pub fn tanh(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.sinh(x)?, &self.cosh(x)?))
    }

    pub fn rsqrt(self, x: &Long) -> Option<Long> {
        Some(self.over(&constant(1.0), &self.sqrt(x)?))
    }

    pub fn hypot(self, x: &Long, y: &Long) -> Option<Long> {
        self.sqrt(&self.plus(&self.times(x, x), &self.times(y, y)))
    }

    pub fn root(self, x: &Long, n: &Long) -> Option<Long> {
        self.power(x, &constant(1.0), n)
    }

    pub fn cbrt(self, x: &Long) -> Option<Long> {
        let root = self.root(x, &constant(3.0))?;
        Some(if is_negative(x) { root.negated() } else { root })
    }

    pub fn exp2(self, x: &Long) -> Option<Long> {
        self.power(&constant(2.0), x, &constant(1.0))
    }

    pub fn exp10(self, x: &Long) -> Option<Long> {
        self.power(&constant(10.0), x, &constant(1.0))
    }

    pub fn log2(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.log(x)?, &self.ln_2()))
    }

    pub fn log10(self, x: &Long) -> Option<Long> {
        Some(self.over(&self.log(x)?, &self.log(&constant(10.0))?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_undoes_an_exp_far_beyond_any_exponent_of_64_bits() {
        let math = LongMath::good_to(200);
        let grown = math.exp(&constant(1e300)).unwrap();
        assert_eq!(math.log(&grown).unwrap().to_wide().to_f64(), 1e300);
    }
}
