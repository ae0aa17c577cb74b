//! For tests only: MPFR as the judge of our own arithmetic, and inputs to try it on.

use super::{Ball, Wide};
use gmp_mpfr_sys::mpfr;
use rug::Float;
use rug::float::Special;

/// The bits of every MPFR number, unless a test says otherwise.
pub const PRECISION: u32 = 300;

/// `x` as an MPFR number.
pub fn big(x: f64) -> Float {
    Float::with_val(PRECISION, x)
}

pub fn from_wide(x: Wide) -> Float {
    let (significand, scale) = x.parts();
    let magnitude = match x {
        _ if x.is_nan() => Float::with_val(PRECISION, Special::Nan),
        _ if x.is_infinite() => Float::with_val(PRECISION, Special::Infinity),
        _ => Float::with_val(PRECISION, significand) << scale as i32,
    };
    if x.is_negative() { -magnitude } else { magnitude }
}

type Raw = unsafe extern "C" fn(*mut mpfr::mpfr_t, *const mpfr::mpfr_t, mpfr::rnd_t) -> i32;

/// Calls one of the MPFR functions that `rug` does not wrap.
pub fn raw(function: Raw, x: &Float) -> Float {
    let mut result = big(0.0);
    // SAFETY: both are initialized MPFR numbers.
    unsafe { function(result.as_raw_mut(), x.as_raw(), mpfr::rnd_t::RNDN) };
    result
}

/// Whether a ball that claims anything holds the true value.
pub fn contains(ball: Ball, truth: &Float) -> bool {
    match ball {
        _ if ball.radius < 0.0 => false,
        _ if !ball.radius.is_finite() => true,
        _ if ball.mid.is_nan() => truth.is_nan(),
        _ if ball.mid.is_infinite() && ball.radius == 0.0 => *truth == ball.mid,
        _ if ball.mid.is_infinite() => truth.to_f64() == ball.mid,
        _ if truth.is_zero() && ball.mid == 0.0 => {
            truth.is_sign_negative() == ball.mid.is_sign_negative()
        }
        _ => {
            let distance = (Float::with_val(2400, truth) - ball.mid - ball.low).abs();
            distance <= big(ball.radius) * 1.00001 + (truth.clone().abs() >> (PRECISION - 8))
        }
    }
}

/// A small generator of test inputs, with its seed.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 ^ self.0 >> 29).wrapping_mul(0xbf58476d1ce4e5b9).rotate_left(32)
    }

    /// Evenly from 0 up to 1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A double that is special, or of any size, or of a usual size, or near a landmark.
    pub fn double(&mut self) -> f64 {
        use std::f64::consts::FRAC_PI_2;
        let specials =
            [0.0, f64::NAN, f64::INFINITY, 1.0, 2.0, 3.0, 0.5, 1.5, f64::MAX, 5e-324, 2.3e-308];
        let nudged = |x: f64, bits: u64| f64::from_bits((x.to_bits() + bits % 5).saturating_sub(2));
        let magnitude = match self.bits() % 10 {
            0 | 1 => specials[self.bits() as usize % specials.len()],
            2 => f64::from_bits(self.bits()),
            3 => f64::from(f32::from_bits(self.bits() as u32)),
            4 => self.unit(),
            5 => self.unit() * 40.0,
            6 => self.unit() * 1100.0,
            7 => nudged((self.bits() % 64) as f64 / 2.0, self.bits()),
            8 => nudged((self.bits() >> (self.bits() % 64)) as f64 * FRAC_PI_2, self.bits()),
            _ => 1.0 + (self.unit() - 0.5) / (1u64 << (self.bits() % 53)) as f64,
        };
        if self.bits() & 1 == 0 { magnitude } else { -magnitude }
    }
}
