//! Reads single values as piglit does.

use super::error::{Translated, Untranslatable};
use crate::value::{Number, Rounding, Scalar};

pub(super) fn truth(word: &str) -> Option<bool> {
    match word {
        "0" | "false" => Some(false),
        "1" | "true" => Some(true),
        _ => None,
    }
}

/// As C's `strtol` reads it, where a leading zero means octal.
pub(super) fn integer(word: &str) -> Translated<i128> {
    let digits = word.trim_start_matches(['+', '-']).to_lowercase();
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16),
        None => u64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let magnitude = i128::from(magnitude.map_err(|_| Untranslatable::NotAnInteger(word.into()))?);
    Ok(if word.starts_with('-') { -magnitude } else { magnitude })
}

pub(super) fn size(word: &str) -> Translated<usize> {
    let size = u32::try_from(integer(word)?).map_err(|_| Untranslatable::NotASize(word.into()))?;
    Ok(size as usize)
}

pub(super) fn real(word: &str) -> Translated<f64> {
    let hex = || Some(Number::parse(word)?.to_wide().to_f64());
    word.parse().ok().or_else(hex).ok_or_else(|| Untranslatable::NotANumber(word.into()))
}

/// piglit reads a real as a double, and then rounds it to float or cuts it to half.
pub(super) fn bits(word: &str, scalar: Scalar) -> Translated<u64> {
    if !scalar.is_float() {
        return Ok(integer(word)? as u64 & scalar.mask());
    }
    let value = real(word)?;
    let is_cut = scalar == Scalar::Half && value.abs() < 65536.0;
    let rounding = if is_cut { Rounding::Zero } else { Rounding::NearestEven };
    Ok(Number::real(value).to_bits(scalar, rounding))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_the_bits_that_piglit_gives_them() {
        for (word, scalar, expected) in [
            ("010", Scalar::Int, 8),
            ("-0x1", Scalar::Uchar, 0xff),
            ("0x1p-1", Scalar::Float, 0x3f00_0000),
            ("2047.9", Scalar::Half, 0x67ff),
            ("65536", Scalar::Half, 0x7c00),
        ] {
            assert_eq!(bits(word, scalar).unwrap(), expected, "{word}");
        }
        assert_eq!(size("-1").unwrap_err().to_string(), "`-1` is not a size");
    }
}
