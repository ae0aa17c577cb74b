//! Tells which results were never written, from the poison of two launches.

use super::pattern::FillPattern;
use crate::value::simd::vectorized;
use crate::value::{Scalar, Strided};

/// What every byte of an expression test's results holds before a launch. As floats the first two
/// are large, so that adding to an output without clearing it shows too.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum PoisonByte {
    First = 0xdb,
    Second = 0x5a,
    /// NaN in every floating type, which shows even an old value that is multiplied by zero.
    Nan = 0xff,
}

/// The bits that a result holds before the first launch, and before the second.
#[derive(Clone, Copy)]
pub struct Poisons {
    pub first: u64,
    pub second: u64,
}

impl Poisons {
    pub fn of_expression(scalar: Scalar) -> Poisons {
        let repeated = |byte: PoisonByte| u64::from_ne_bytes([byte as u8; 8]) & scalar.mask();
        Poisons { first: repeated(PoisonByte::First), second: repeated(PoisonByte::Second) }
    }

    pub fn of_kernel(scalar: Scalar) -> Poisons {
        Poisons {
            first: FillPattern::FIRST.poison(scalar),
            second: FillPattern::SECOND.poison(scalar),
        }
    }
}

/// The launch on the second poison, which tells whether results that look like the first were written.
#[derive(Clone, Copy)]
pub enum SecondLaunch<T> {
    /// There has been none, and there must be one if some result looks like the first poison.
    NotYet,
    /// With its results.
    Done(T),
    /// Every result counts as written: it has an input, or unwritten ones have been looked for already.
    NotNeeded,
}

impl<T> SecondLaunch<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> SecondLaunch<U> {
        match self {
            SecondLaunch::NotYet => SecondLaunch::NotYet,
            SecondLaunch::Done(results) => SecondLaunch::Done(change(results)),
            SecondLaunch::NotNeeded => SecondLaunch::NotNeeded,
        }
    }
}

/// One scalar of each row of an output, as a launch left it.
#[derive(Clone, Copy)]
pub struct ResultColumn<'a> {
    pub values: Strided<'a>,
    pub second: SecondLaunch<Strided<'a>>,
    pub poisons: Poisons,
}

impl<'a> ResultColumn<'a> {
    /// The column from `row` on.
    pub fn skip(self, row: usize) -> ResultColumn<'a> {
        ResultColumn {
            values: self.values.skip(row),
            second: self.second.map(|second| second.skip(row)),
            poisons: self.poisons,
        }
    }

    /// Whether the first `count` rows cannot be judged without a second launch.
    pub fn needs_second_launch(&self, count: usize) -> bool {
        matches!(self.second, SecondLaunch::NotYet)
            && contains(self.values, count, self.poisons.first)
    }

    /// Whether a row kept the poison of the first launch and then that of the second.
    pub fn is_unwritten(&self, row: usize) -> bool {
        let SecondLaunch::Done(second) = self.second else { return false };
        self.values.get(row) == self.poisons.first && second.get(row) == self.poisons.second
    }

    /// Those of the first `count` rows that were never written, in order.
    pub fn unwritten(&self, count: usize) -> Vec<usize> {
        match self.second {
            SecondLaunch::Done(second) if contains(second, count, self.poisons.second) => {
                (0..count).filter(|&row| self.is_unwritten(row)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Whether any of the first `count` values has these `bits`.
fn contains(values: Strided, count: usize, bits: u64) -> bool {
    let Some(bytes) = values.contiguous(count) else {
        return (0..count).any(|index| values.get(index) == bits);
    };
    // The loop does not stop at a match, so that it vectorizes.
    macro_rules! scan {
        ($word:ty) => {
            vectorized(
                #[inline(always)]
                || {
                    let mut any: $word = 0;
                    for raw in bytes.as_chunks().0 {
                        any |= <$word>::from(<$word>::from_ne_bytes(*raw) == bits as $word);
                    }
                    any != 0
                },
            )
        };
    }
    match values.stride {
        1 => scan!(u8),
        2 => scan!(u16),
        4 => scan!(u32),
        _ => scan!(u64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shorts(values: &[u16]) -> Strided<'_> {
        Strided::dense(Scalar::Ushort, bytemuck::cast_slice(values))
    }

    #[test]
    fn only_what_keeps_both_poisons_is_unwritten() {
        let mut column = ResultColumn {
            values: shorts(&[1, 0xdbdb, 0xdbdb, 0x5a5a]),
            second: SecondLaunch::NotYet,
            poisons: Poisons::of_expression(Scalar::Ushort),
        };
        assert!(!column.needs_second_launch(1));
        assert!(column.needs_second_launch(2));

        column.second = SecondLaunch::Done(shorts(&[1, 0xdbdb, 0x5a5a, 0x5a5a]));
        assert!(!column.needs_second_launch(4));
        assert_eq!(column.unwritten(4), [2]);
        assert_eq!(column.skip(2).unwritten(2), [0]);

        column.second = SecondLaunch::NotNeeded;
        assert!(!column.needs_second_launch(4) && column.unwritten(4).is_empty());
    }

    #[test]
    fn poison_is_found_at_every_size_and_stride() {
        let mut bytes = [0; 64];
        bytes[48..56].fill(PoisonByte::First as u8);
        for scalar in [Scalar::Uchar, Scalar::Half, Scalar::Int, Scalar::Double] {
            for stride in [scalar.size(), 16] {
                let values = Strided { scalar, bytes: &bytes, stride };
                let poison = Poisons::of_expression(scalar).first;
                assert!(!contains(values, 48 / stride, poison));
                assert!(contains(values, 48 / stride + 1, poison));
            }
        }
    }
}
