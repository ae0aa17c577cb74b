//! The buffer that a file must fill, and the ways in which it can fail to.

use crate::value::{Element, Number, Scalar, TexelFormat};
use std::collections::BTreeSet;
use std::fmt;

#[derive(Debug)]
pub(super) struct BufferType {
    pub element: Element,
    pub shape: Vec<usize>,
}

impl BufferType {
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.elements() * self.element.size()
    }

    /// The scalars of all elements.
    pub fn numbers(&self) -> usize {
        self.elements() * self.element.leaves().len()
    }

    /// Such as `float4[24]`.
    fn flat(&self) -> String {
        format!("{}[{}]", self.element, self.elements())
    }
}

/// Such as `float4[6][4]`.
impl fmt::Display for BufferType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.element)?;
        self.shape.iter().try_for_each(|extent| write!(f, "[{extent}]"))
    }
}

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum FileMisfit {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("it is an archive of arrays; save one with `numpy.save`")]
    Archive,
    #[error("it is text; save its numbers as `.npy` or as raw bytes")]
    Text,
    #[error("it has {found} bytes, but {} takes {}", .buffer.flat(), .buffer.bytes())]
    ByteCount { found: u64, buffer: BufferType },

    #[error("it has {width} by {height} pixels, but {wanted} are wanted")]
    PixelCount { width: u32, height: u32, wanted: usize },
    #[error("its {height} rows of {width} pixels are not those of {buffer}")]
    PixelRows { width: u32, height: u32, buffer: BufferType },
    #[error("its {bits}-bit channels do not fit {element}")]
    Channels { bits: usize, element: Element },
    #[error(
        "it has {bits}-bit channels, in which {full} is full scale, but in {format} that is {wanted}"
    )]
    FullScale { bits: u32, full: i128, format: TexelFormat, wanted: i128 },

    #[error("it is cut short, within its header")]
    ShortHeader,
    #[error("it is cut short: it has {found} of its {wanted} bytes of data")]
    ShortData { found: usize, wanted: usize },
    #[error("it holds records; save it as a raw file")]
    Records,
    #[error("its type {0} is no OpenCL type")]
    NumberType(npyz::TypeStr),
    #[error("it has {found} number{}, but {} has {}", if *.found == 1 { "" } else { "s" }, .buffer.flat(), .buffer.numbers())]
    NumberCount { found: u64, buffer: BufferType },
    #[error("its shape ({}) is not that of {buffer}", listed(.found))]
    Shape { found: Vec<usize>, buffer: BufferType },
    #[error("its number {position} is {number}, which is not a value of {scalar}")]
    NotAValue { position: usize, number: Number, scalar: Scalar },
}

fn listed(extents: &[usize]) -> String {
    extents.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
}

/// Whether two shapes of equal size lay their numbers out alike: one is the other with some
/// neighbouring axes joined. So a flat shape suits any, but 4 rows of 6 are not 6 rows of 4.
pub(super) fn are_alike(one: &[usize], other: &[usize]) -> bool {
    let strides = |shape: &[usize]| -> BTreeSet<usize> {
        (0..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
    };
    strides(one).is_subset(&strides(other)) || strides(other).is_subset(&strides(one))
}

#[cfg(test)]
mod tests {
    use super::are_alike;

    #[test]
    fn shapes_are_alike_if_one_joins_axes_of_the_other() {
        assert!(are_alike(&[24], &[6, 4, 1]));
        assert!(are_alike(&[2, 3, 4], &[6, 4]));
        assert!(are_alike(&[1, 6, 4], &[6, 4, 1]));
        assert!(are_alike(&[2, 12], &[2, 3, 4]));
        assert!(!are_alike(&[4, 6], &[6, 4, 1]));
        assert!(!are_alike(&[4, 2, 3], &[2, 3, 4]));
    }
}
