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
        [
            "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
            "double",
        ][self as usize]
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

    /// The sign bit if the type has one, and the further bits that count down in a negative value.
    #[inline(always)]
    const fn order_bits(self) -> (u64, u64) {
        let sign = if self.is_unsigned() { 0 } else { 1 << (self.bits() - 1) };
        (sign, if self.is_float() { sign - 1 } else { 0 })
    }

    /// A number that orders bit patterns as their values do; -0 comes just before +0.
    #[inline(always)]
    pub const fn rank(self, bits: u64) -> u64 {
        let (sign, reversed) = self.order_bits();
        bits ^ sign ^ if bits & sign != 0 { reversed } else { 0 }
    }

    /// The inverse of [`Scalar::rank`].
    #[inline(always)]
    pub const fn unrank(self, rank: u64) -> u64 {
        let (sign, reversed) = self.order_bits();
        rank ^ sign ^ if rank & sign == 0 { reversed } else { 0 }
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
        Vector { scalar, width, language: Language::OpenCl }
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

    /// In bytes: in OpenCL a 3-vector takes four slots.
    pub fn size(self) -> usize {
        match self.language {
            Language::OpenCl => self.scalar.size() * self.lanes().next_power_of_two(),
            Language::Cuda => self.scalar.size() * self.lanes(),
        }
    }

    pub fn alignment(self) -> usize {
        match self.language {
            Language::OpenCl => self.size(),
            Language::Cuda if self.width == 3 => self.scalar.size(),
            Language::Cuda => self.size().min(16),
        }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.scalar, Self::suffix(self.width))
    }
}
