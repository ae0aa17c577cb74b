//! Notices a reference that changes nothing in a buffer, and so would pass a kernel that does nothing.
//!
//! A formula may say on purpose that a buffer stays as it is. A reference says so only by accident.

use super::inspection::Inspection;
use crate::value::{Leaf, Number, Rounding};

impl Inspection<'_> {
    /// Whether the buffer has a reference, all of whose values it would hold if no kernel wrote to it.
    pub(super) fn has_idle_reference(&self, slot: usize) -> bool {
        let argument = &self.test.arguments[slot];
        let Some(element) = &argument.reference_element else { return false };
        let expected = self.memory[self.test.slots().expected(slot)];
        let size = element.size();
        element.leaves().into_iter().enumerate().all(|(leaf, Leaf { scalar, offset, .. })| {
            let Some(untouched) = self.untouched(slot, leaf) else { return false };
            let own = untouched.scalar;
            // Both sides are rounded, so that all NaNs have the same bits.
            let stored =
                |scalar, bits| Number::from_bits(scalar, bits).to_bits(own, Rounding::NearestEven);
            (0..argument.elements()).all(|row| {
                stored(scalar, scalar.read(expected, row * size + offset))
                    == stored(own, untouched.get(row))
            })
        })
    }
}
