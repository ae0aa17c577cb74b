//! A mathematical integer or real, and how one is read from text and stored in a device type.

use super::{Rounding, Scalar, Wide};
use std::fmt;

/// Holds any product of three 64-bit values.
pub type Integer = ethnum::I256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Int(Integer),
    Real(Wide),
}

impl Number {
    pub fn int(n: impl Into<i128>) -> Number {
        Number::Int(Integer::new(n.into()))
    }

    pub fn real(x: f64) -> Number {
        Number::Real(x.into())
    }

    pub fn from_bits(scalar: Scalar, bits: u64) -> Number {
        match scalar.format() {
            // Conversions keep a NaN's sign on the processors we know, but Rust does not promise it.
            Some(format) => Number::Real(
                Wide::from(format.decode(bits)).with_sign(bits >> (scalar.bits() - 1) & 1 == 1),
            ),
            None => Number::int(scalar.to_integer(bits)),
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Number::Real(_))
    }

    pub fn to_wide(self) -> Wide {
        match self {
            Number::Int(n) => n.into(),
            Number::Real(x) => x,
        }
    }

    /// The integer, or the real truncated; 0 where that has no value.
    pub fn to_integer(self) -> Integer {
        match self {
            Number::Int(n) => n,
            Number::Real(x) => x.to_integer().unwrap_or_default(),
        }
    }

    /// The value if it is a whole number, however it was written.
    pub fn whole(self) -> Option<Integer> {
        match self {
            Number::Int(n) => Some(n),
            Number::Real(x) => x.to_integer().filter(|_| x.is_integer()),
        }
    }

    pub fn is_true(self) -> bool {
        !self.to_wide().is_zero()
    }

    /// The bits that a store leaves: reals round, integers wrap.
    pub fn to_bits(self, scalar: Scalar, mode: Rounding) -> u64 {
        match scalar.format() {
            Some(format) => format.encode(self.to_wide().round(format, mode)),
            None => self.to_integer().as_u64() & scalar.mask(),
        }
    }

    /// Reads a decimal or hexadecimal integer or real, `inf` or `nan`, with an optional sign.
    pub fn parse(text: &str) -> Option<Number> {
        let negative = text.starts_with('-');
        let text = text.strip_prefix(['-', '+']).unwrap_or(text).to_ascii_lowercase();
        let (notation, digits) = match text.strip_prefix("0x") {
            Some(digits) => (Notation::Hexadecimal, digits),
            None if text == "inf" => return Some(Number::Real(Wide::INFINITY.with_sign(negative))),
            None if text == "nan" => return Some(Number::Real(Wide::NAN.with_sign(negative))),
            None => (Notation::Decimal, text.as_str()),
        };
        if digits.contains(['.', notation.exponent_letter()]) {
            return Some(Number::Real(notation.real(digits)?.with_sign(negative)));
        }
        // The library would take a second sign.
        if digits.contains(['-', '+']) {
            return None;
        }
        let magnitude = Integer::from_str_radix(digits, notation.radix()).ok()?;
        Some(Number::Int(if negative { -magnitude } else { magnitude }))
    }

    /// Text that [`Number::parse`] reads back as the very same value.
    pub fn literal(self) -> String {
        let decimal = self.to_string();
        let Number::Real(x) = self else { return decimal };
        if x.is_nan() && x.is_negative() {
            return "-nan".into();
        }
        if !x.is_finite() || Number::parse(&decimal) == Some(self) {
            return decimal;
        }
        let (significand, _) = x.parts();
        let sign = if x.is_negative() { "-" } else { "" };
        let fraction = format!(".{:032x}", significand << 1);
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        format!("{sign}0x1{fraction}p{}", x.exponent())
    }
}

#[derive(Clone, Copy)]
enum Notation {
    Decimal,
    Hexadecimal,
}

impl Notation {
    fn radix(self) -> u32 {
        match self {
            Notation::Decimal => 10,
            Notation::Hexadecimal => 16,
        }
    }

    fn exponent_letter(self) -> char {
        match self {
            Notation::Decimal => 'e',
            Notation::Hexadecimal => 'p',
        }
    }

    /// Reads a real in lower case, without its sign or `0x`.
    fn real(self, text: &str) -> Option<Wide> {
        let (digits, exponent) = text.split_once(self.exponent_letter()).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let base = Wide::from(f64::from(self.radix()));
        let mut value = Wide::ZERO;
        for digit in whole.chars().chain(fraction.chars()) {
            value = value * base + Wide::from(f64::from(digit.to_digit(self.radix())?));
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?);
        let places = fraction.len() as i64;
        Some(match self {
            Notation::Hexadecimal => value.scale(exponent - 4 * places),
            Notation::Decimal => {
                let power = base.powi(exponent.abs_diff(places));
                if exponent >= places { value * power } else { value / power }
            }
        })
    }
}

impl From<bool> for Number {
    fn from(truth: bool) -> Number {
        Number::int(truth)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Number::Int(n) => write!(f, "{n}"),
            Number::Real(x) => f.write_str(&Scalar::Double.decimal(x.to_f64().to_bits())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_or_an_exponent_makes_a_real() {
        assert_eq!(Number::parse("-0x1e"), Some(Number::int(-30)));
        assert_eq!(Number::parse("1E2"), Some(Number::real(100.0)));
        assert_eq!(Number::parse(".375"), Some(Number::real(0.375)));
        assert_eq!(Number::parse("-0x1.8p-1"), Some(Number::real(-0.75)));
        for text in ["", ".", "--1", "1e", "0x", "1.2.3", "1f"] {
            assert_eq!(Number::parse(text), None, "{text}");
        }
    }
}
