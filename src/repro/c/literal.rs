//! Text, numbers and ranges of numbers, as C spells them.

use crate::run::ReplayArgument;
use crate::value::Scalar;
use std::fmt::{self, Display, Formatter};

/// Longer arrays of floats have only their bits, with no decimal beside each.
const MAX_EXPLAINED: usize = 256;

/// A string literal, which no text can end early.
pub struct CString<'a>(pub &'a str);

impl Display for CString<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("\"")?;
        for byte in self.0.bytes() {
            match byte {
                b'\n' => f.write_str("\\n")?,
                // A question mark could begin a trigraph.
                b'"' | b'\\' | b'?' => write!(f, "\\{}", byte as char)?,
                b' '..=b'~' => write!(f, "{}", byte as char)?,
                _ => write!(f, "\\{byte:03o}")?,
            }
        }
        f.write_str("\"")
    }
}

/// Code as adjacent string literals, one to a line. Its `#line` directives are left out, since
/// they point into a spec that the reader does not have.
pub struct CLines<'a>(pub &'a str);

impl Display for CLines<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("\"\"")?;
        for line in self.0.lines().filter(|line| !line.starts_with("#line ")) {
            write!(f, "\n    {}", CString(&format!("{line}\n")))?;
        }
        Ok(())
    }
}

/// Bytes of an argument, as an array of its scalars' bits.
pub struct CArray {
    pub name: String,
    /// Safe inside a C comment.
    pub comment: String,
    pub scalar: Scalar,
    values: Vec<u64>,
}

/// The type of all scalars of the argument, or a byte if they differ or are not evenly placed.
fn common_scalar(argument: &ReplayArgument) -> Scalar {
    let Some(first) = argument.leaves.first().map(|leaf| leaf.scalar) else { return Scalar::Uchar };
    let is_aligned = |offset: usize| offset.is_multiple_of(first.size());
    let all_alike =
        argument.leaves.iter().all(|leaf| leaf.scalar == first && is_aligned(leaf.offset));
    if all_alike && is_aligned(argument.stride) { first } else { Scalar::Uchar }
}

impl CArray {
    pub fn new(name: String, argument: &ReplayArgument, bytes: &[u8]) -> CArray {
        let scalar = common_scalar(argument);
        let offsets = (0..bytes.len()).step_by(scalar.size());
        let values = offsets.map(|offset| scalar.read(bytes, offset)).collect();
        let comment = format!("{} {}", argument.declared, argument.name);
        CArray { name, comment: comment.replace(['*', '/', '\\', '?'], "_"), scalar, values }
    }

    /// The lines between its braces.
    pub fn lines(&self) -> Vec<String> {
        let scalar = self.scalar;
        let is_explained = scalar.is_float() && self.values.len() <= MAX_EXPLAINED;
        let entry = |&bits: &u64| {
            if is_explained {
                format!("{} /* {} */,", scalar.hex(bits), scalar.decimal(bits))
            } else {
                format!("{},", scalar.hex(bits))
            }
        };
        let lines = self.values.chunks(if is_explained { 4 } else { 8 });
        lines.map(|line| Vec::from_iter(line.iter().map(entry)).join(" ")).collect()
    }
}

/// How `printf` shows a scalar. C has no half, so one is shown as its bits.
pub struct PrintedAs {
    pub c_type: String,
    pub conversion: &'static str,
    /// The type that the conversion takes.
    pub promoted: &'static str,
}

impl PrintedAs {
    pub fn of(scalar: &Scalar) -> PrintedAs {
        let printed = |c_type, conversion, promoted| PrintedAs { c_type, conversion, promoted };
        let bits = scalar.bits();
        match scalar {
            Scalar::Float => printed("float".into(), "%.9g", "double"),
            Scalar::Double => printed("double".into(), "%.17g", "double"),
            _ if scalar.is_unsigned() || scalar.is_float() => {
                printed(format!("uint{bits}_t"), "%llu", "unsigned long long")
            }
            _ => printed(format!("int{bits}_t"), "%lld", "long long"),
        }
    }
}

/// A condition on the bits `got`: that their rank is in one of the `accepted` ranges.
pub fn acceptance_test(scalar: Scalar, accepted: &[[u64; 2]], accepts_nan: bool) -> String {
    let sign = 1u64 << (scalar.bits() - 1);
    let mut tests = Vec::new();
    for &[low, high] in accepted {
        // Bit patterns count up with the magnitude, so a range across zero is two ranges of bits.
        for [low, high] in [[low, high.min(sign - 1)], [low.max(sign), high]] {
            if low > high {
                continue;
            }
            let mut ends = [scalar.unrank(low), scalar.unrank(high)];
            ends.sort();
            let [least, greatest] = ends.map(|bits| scalar.hex(bits));
            tests.push(if low == high {
                format!("got == {least}")
            } else {
                format!("(got >= {least} && got <= {greatest})")
            });
        }
    }
    if accepts_nan && let Some(format) = scalar.format() {
        let infinity = scalar.hex(format.encode(f64::INFINITY));
        tests.push(format!("(got & {}) > {infinity}", scalar.hex(sign - 1)));
    }
    if tests.is_empty() { "0".into() } else { tests.join(" || ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_a_string_early() {
        assert_eq!(CString("\"\\??/\né7").to_string(), r#""\"\\\?\?/\n\303\2517""#);
    }

    #[test]
    fn a_range_across_zero_is_two_ranges_of_bits() {
        let range = [-1.0f32, 2.0].map(|end| Scalar::Float.rank(end.to_bits().into()));
        assert_eq!(
            acceptance_test(Scalar::Float, &[range], true),
            "(got >= 0x80000000 && got <= 0xbf800000) || (got >= 0x00000000 && got <= 0x40000000) \
             || (got & 0x7fffffff) > 0x7f800000"
        );
        assert_eq!(acceptance_test(Scalar::Int, &[], false), "0");
    }
}
