//! The host's copy of one argument of a kernel test, with a guard zone on each side of it.

use crate::input::hash;
use crate::run::outcome::{Outcome, Status};
use crate::run::worker::context::{Context, Stop};
use crate::spec::model::{Argument, Contents};
use crate::value::Strided;
use crate::verify::{Backdrop, fill_guard, first_difference};
use std::ops::Range;

/// The least bytes of guard on each side of a buffer.
const GUARD: usize = 4096;
/// A guard also holds one more row of its buffer, up to this many bytes.
const LARGEST_ROW: usize = 1 << 20;
/// The values of a guard repeat after so many elements.
const VARIANTS: usize = 32;

#[derive(Default)]
pub(crate) struct Guarded {
    pub bytes: Vec<u8>,
    /// The part that the kernel is given.
    pub window: Range<usize>,
    /// What repeats in the guard zones.
    pub guard_pattern: Vec<u8>,
}

/// The first byte of a guard zone that a kernel changed.
pub(crate) struct StrayWrite {
    pub slot: usize,
    /// From the start of the buffer.
    pub offset: isize,
    /// Such as "past the end of `x`, at index 8".
    pub place: String,
}

/// The bytes of each guard zone of an argument: as many as it should have, and as many as there is room for.
pub(crate) fn guard_bytes(argument: &Argument, context: &Context) -> [usize; 2] {
    if !argument.is_buffer() || argument.opaque.is_some() {
        return [0; 2];
    }
    let alignment = context.device.alignment.max(1);
    let row = argument.bytes() / argument.shape[0];
    let wanted =
        GUARD.max(argument.element.size()).max(row.min(LARGEST_ROW)).next_multiple_of(alignment);
    let largest = context.device.target("").limit("device.max_mem_alloc_size")[0];
    let room = usize::try_from(largest).unwrap_or(usize::MAX).saturating_sub(argument.bytes()) / 2;
    [wanted, wanted.min(room - room % alignment)]
}

/// One scalar of each element of a buffer.
pub(crate) fn column<'a>(argument: &Argument, leaf: usize, bytes: &'a [u8]) -> Strided<'a> {
    let leaf = &argument.leaves[leaf];
    Strided { scalar: leaf.scalar, bytes: &bytes[leaf.offset..], stride: argument.element.size() }
}

/// One element, with arbitrary bytes in its padding.
fn element(argument: &Argument, backdrop: Backdrop, variant: usize) -> Vec<u8> {
    let mut bytes = vec![0; argument.element.size()];
    fill_guard(&mut bytes, hash(backdrop as u64, variant as u64));
    for leaf in &argument.leaves {
        leaf.scalar.write(&mut bytes, leaf.offset, backdrop.bits(leaf.scalar, variant as u64));
    }
    bytes
}

/// Fills `zone` with `pattern` over and over.
fn tile(zone: &mut [u8], pattern: &[u8]) {
    let pattern = pattern.repeat((GUARD.min(zone.len()) / pattern.len()).max(1));
    for part in zone.chunks_mut(pattern.len()) {
        part.copy_from_slice(&pattern[..part.len()]);
    }
}

impl Guarded {
    /// Zeros, for the caller to fill.
    pub fn new(argument: &Argument, context: &Context) -> Result<Guarded, Stop> {
        if argument.contents == Contents::Nothing {
            return Ok(Guarded::default());
        }
        let [_, guard] = guard_bytes(argument, context);
        let window = guard..guard + argument.bytes();
        let Ok(bytes) = bytemuck::try_zeroed_vec(window.end + guard) else {
            let message = format!("`{}` is too large for the host's memory", argument.name);
            return Err(Outcome::new(Status::Error, message).into());
        };
        Ok(Guarded { bytes, window, guard_pattern: Vec::new() })
    }

    pub fn contents(&self) -> &[u8] {
        &self.bytes[self.window.clone()]
    }

    /// Fills both guard zones with elements of the backdrop's kind, unlike those of the other slots
    /// and unlike the poison, so that a copy of one does not pass for an unwritten element.
    pub fn set_guards(&mut self, argument: &Argument, slot: usize, backdrop: Backdrop) {
        if self.window.start == 0 {
            return;
        }
        let variants = (0..VARIANTS).map(|distance| 1 + (slot + distance) % VARIANTS);
        let mut pattern: Vec<u8> =
            variants.flat_map(|variant| element(argument, backdrop, variant)).collect();
        tile(&mut self.bytes[self.window.end..], &pattern);
        self.guard_pattern.clone_from(&pattern);
        // The elements before the buffer must end where it starts.
        let before = self.window.start;
        let shift = before % pattern.len();
        pattern.rotate_right(shift);
        tile(&mut self.bytes[..before], &pattern);
    }

    /// Fills an output that has no input.
    pub fn set_poison(&mut self, argument: &Argument, backdrop: Backdrop) {
        if argument.starts_unwritten() {
            tile(&mut self.bytes[self.window.clone()], &element(argument, backdrop, 0));
        }
    }

    /// `after` is the whole of this argument after a launch.
    pub fn stray_write(
        &self,
        argument: &Argument,
        slot: usize,
        after: &[u8],
    ) -> Option<StrayWrite> {
        let Range { start, end } = self.window;
        let name = &argument.name;
        let size = argument.element.size();
        if let Some(at) = first_difference(&self.bytes[end..], &after[end..]) {
            let place =
                format!("past the end of `{name}`, at index {}", argument.elements() + at / size);
            return Some(StrayWrite { slot, offset: (end - start + at) as isize, place });
        }
        let back = start - first_difference(&self.bytes[..start], &after[..start])?;
        let place = format!("before the start of `{name}`, at index -{}", back.div_ceil(size));
        Some(StrayWrite { slot, offset: -(back as isize), place })
    }
}
