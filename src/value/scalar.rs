//! OpenCL's scalar and vector types.

use super::{Format, Language};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The vector widths of OpenCL C; 1 is the scalar.
pub const WIDTHS: [u8; 6] = [1, 2, 3, 4, 8, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub const ALL: [Scalar; 11] =
        [Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Float, Double];

    pub fn name(self) -> &'static str {
        match self {
            Char => "char",
            Uchar => "uchar",
            Short => "short",
            Ushort => "ushort",
            Int => "int",
            Uint => "uint",
            Long => "long",
            Ulong => "ulong",
            Half => "half",
            Float => "float",
            Double => "double",
        }
    }

    pub fn parse(name: &str) -> Option<Scalar> {
        Self::ALL.into_iter().find(|scalar| scalar.name() == name)
    }

    pub const fn size(self) -> usize {
        match self {
            Char | Uchar => 1,
            Short | Ushort | Half => 2,
            Int | Uint | Float => 4,
            Long | Ulong | Double => 8,
        }
    }

    pub const fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    /// All bits of the type, set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub const fn format(self) -> Option<Format> {
        match self {
            Half => Some(Format::HALF),
            Float => Some(Format::FLOAT),
            Double => Some(Format::DOUBLE),
            _ => None,
        }
    }

    pub const fn is_float(self) -> bool {
        self.format().is_some()
    }

    pub const fn is_unsigned(self) -> bool {
        matches!(self, Uchar | Ushort | Uint | Ulong)
    }

    /// The integer type of so many bytes.
    pub fn integer(size: usize, unsigned: bool) -> Option<Scalar> {
        Self::ALL.into_iter().find(|s| s.size() == size && s.is_unsigned() == unsigned)
    }

    /// The signed or unsigned integer type of the same size.
    pub fn same_size_integer(self, unsigned: bool) -> Scalar {
        Self::ALL[2 * self.size().ilog2() as usize + usize::from(unsigned)]
    }

    /// The type of the same kind and twice the size.
    pub fn wider(self) -> Option<Scalar> {
        match self {
            Half => Some(Float),
            Float => Some(Double),
            _ => Self::integer(self.size() * 2, self.is_unsigned()),
        }
    }

    /// The least and greatest value, taking the bits as an integer.
    pub const fn integer_range(self) -> (i128, i128) {
        let mask = self.mask() as i128;
        if self.is_unsigned() { (0, mask) } else { (-(mask >> 1) - 1, mask >> 1) }
    }

    /// The value of an integer type's bits.
    #[inline(always)]
    pub const fn to_integer(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_unsigned() {
            (bits & self.mask()) as i128
        } else {
            ((bits << unused) as i64 >> unused) as i128
        }
    }

    /// The bits at `offset` of a buffer.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], offset: usize) -> u64 {
        let at = &bytes[offset..];
        match self.size() {
            1 => u64::from(at[0]),
            2 => u64::from(bytemuck::pod_read_unaligned::<u16>(&at[..2])),
            4 => u64::from(bytemuck::pod_read_unaligned::<u32>(&at[..4])),
            _ => bytemuck::pod_read_unaligned(&at[..8]),
        }
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8], offset: usize, bits: u64) {
        let at = &mut bytes[offset..];
        match self.size() {
            1 => at[0] = bits as u8,
            2 => at[..2].copy_from_slice(&(bits as u16).to_ne_bytes()),
            4 => at[..4].copy_from_slice(&(bits as u32).to_ne_bytes()),
            _ => at[..8].copy_from_slice(&bits.to_ne_bytes()),
        }
    }

    /// The sign bit, or 0 if the type has none.
    #[inline(always)]
    const fn sign_bit(self) -> u64 {
        if self.is_unsigned() { 0 } else { 1 << (self.bits() - 1) }
    }

    /// The bits that count down as a negative value grows: those of a float's magnitude.
    #[inline(always)]
    const fn reversed_bits(self) -> u64 {
        if self.is_float() { self.sign_bit() - 1 } else { 0 }
    }

    /// A number that orders bit patterns as their values do; -0 comes just before +0.
    #[inline(always)]
    pub const fn rank(self, bits: u64) -> u64 {
        let is_negative = bits & self.sign_bit() != 0;
        bits ^ self.sign_bit() ^ if is_negative { self.reversed_bits() } else { 0 }
    }

    /// The inverse of [`Scalar::rank`].
    #[inline(always)]
    pub const fn unrank(self, rank: u64) -> u64 {
        let is_negative = rank & self.sign_bit() == 0;
        rank ^ self.sign_bit() ^ if is_negative { self.reversed_bits() } else { 0 }
    }

    /// As [`Scalar::rank`], but the two zeros have one number, since they are equal.
    pub const fn ordinal(self, bits: u64) -> u64 {
        let rank = self.rank(bits);
        if self.is_float() && rank < self.sign_bit() { rank + 1 } else { rank }
    }

    /// The inverse of [`Scalar::ordinal`], in which zero is positive.
    pub const fn at_ordinal(self, ordinal: u64) -> u64 {
        self.unrank(if self.is_float() && ordinal < self.sign_bit() {
            ordinal - 1
        } else {
            ordinal
        })
    }

    /// The value in the fewest decimal digits that identify it.
    pub fn decimal(self, bits: u64) -> String {
        match self {
            Half => format!("{:?}", half::f16::from_bits(bits as u16).to_f32()).to_lowercase(),
            Float => format!("{:?}", f32::from_bits(bits as u32)).to_lowercase(),
            Double => format!("{:?}", f64::from_bits(bits)).to_lowercase(),
            _ => self.to_integer(bits).to_string(),
        }
    }

    pub fn hex(self, bits: u64) -> String {
        format!("{bits:#0digits$x}", digits = 2 + 2 * self.size())
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A scalar (`width` 1) or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vector {
    pub scalar: Scalar,
    pub width: u8,
    /// Whose rules lay it out in memory.
    pub language: Language,
}

impl Vector {
    pub fn new(scalar: Scalar, width: u8) -> Vector {
        Vector { scalar, width, language: Language::default() }
    }

    pub fn in_language(self, language: Language) -> Vector {
        Vector { language, ..self }
    }

    /// Reads `float`, `uint4` and the like.
    pub fn parse(name: &str) -> Option<Vector> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = WIDTHS.into_iter().find(|&w| Self::suffix(w) == name[stem.len()..])?;
        Some(Vector::new(Scalar::parse(stem)?, width))
    }

    /// What a width adds to a type's name: nothing for a scalar.
    pub fn suffix(width: u8) -> String {
        if width == 1 { String::new() } else { width.to_string() }
    }

    pub fn lanes(self) -> usize {
        usize::from(self.width)
    }

    /// In bytes, with the fourth slot that some languages give a 3-vector.
    pub fn size(self) -> usize {
        let is_padded = self.language.facts().pads_three_lanes;
        let slots = if is_padded { self.lanes().next_power_of_two() } else { self.lanes() };
        self.scalar.size() * slots
    }

    pub fn alignment(self) -> usize {
        let facts = self.language.facts();
        if self.width == 3 && !facts.pads_three_lanes {
            self.scalar.size()
        } else {
            self.size().min(facts.max_alignment)
        }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.scalar, Self::suffix(self.width))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_widths_of_opencl_name_a_vector() {
        assert_eq!(Vector::parse("uint16"), Some(Vector::new(Uint, 16)));
        assert_eq!(Vector::parse("half"), Some(Vector::new(Half, 1)));
        for name in ["float1", "float5", "float04", "4", "bool"] {
            assert_eq!(Vector::parse(name), None, "{name}");
        }
    }

    #[test]
    fn each_language_lays_vectors_out_in_its_own_way() {
        let layout = |name: &str, language: Language| {
            let vector = Vector::parse(name).unwrap().in_language(language);
            (vector.size(), vector.alignment())
        };
        assert_eq!(layout("float3", Language::OpenCl), (16, 16));
        assert_eq!(layout("double16", Language::OpenCl), (128, 128));
        assert_eq!(layout("float3", Language::Cuda), (12, 4));
        assert_eq!(layout("double4", Language::Cuda), (32, 16));
    }
}
