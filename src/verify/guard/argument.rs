//! One argument of a kernel test as a guarded buffer, whose guards and poison are values of its type.

use super::buffer::GuardedBuffer;
use super::distinct::DistinctGuards;
use super::pattern::{FillPattern, Fills, fill_arbitrary};
use super::poison::{Poisons, ResultColumn, SecondLaunch};
use super::rows::{PackedRows, gaps_after};
use crate::device::DeviceInfo;
use crate::input::hash;
use crate::spec::DeviceLimit;
use crate::spec::model::{Argument, Contents, Kernel, Postcondition};
use crate::value::Strided;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// The least bytes of guard on each side of a buffer.
const LEAST_GUARD: usize = 4096;
/// A guard also holds one more row of its buffer, up to this many bytes.
const LARGEST_ROW: usize = 1 << 20;
/// On all patterns but NaN, the values of a guard repeat after so many elements.
const VARIANTS: usize = 32;
/// The least that one task of a parallel comparison takes on.
const ELEMENTS_PER_TASK: usize = 1 << 16;
const BYTES_PER_TASK: usize = 1 << 20;

/// The bytes of each of the two guard zones of an argument.
pub struct GuardSize {
    pub wanted: usize,
    /// Less than is wanted, if the buffer is near the device's largest allocation.
    pub actual: usize,
}

impl GuardSize {
    pub fn of(argument: &Argument, device: &DeviceInfo) -> GuardSize {
        // Oclgrind checks each access against the whole buffer, so a guard would hide stray reads.
        if !argument.is_buffer() || argument.opaque.is_some() || device.is_oclgrind() {
            return GuardSize { wanted: 0, actual: 0 };
        }
        // The kernel's part starts after the first zone, and must be aligned.
        let alignment = device.alignment.max(1);
        let row = (argument.bytes_on_device() / argument.shape[0]).min(LARGEST_ROW);
        let wanted = LEAST_GUARD.max(argument.element.size()).max(row).next_multiple_of(alignment);
        let largest = device.target("").value(DeviceLimit::MaxMemAllocSize);
        let largest = usize::try_from(largest).unwrap_or(usize::MAX);
        let room = largest.saturating_sub(argument.bytes_on_device()) / 2;
        GuardSize { wanted, actual: wanted.min(room - room % alignment) }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is too large for the host's memory")]
pub struct TooLargeForHost(String);

/// The first byte of a guard zone that a kernel changed.
pub struct StrayWrite {
    pub slot: usize,
    /// From the start of the argument.
    pub offset: isize,
}

impl StrayWrite {
    /// Says where the kernel wrote, in elements of the `argument`.
    pub fn message(&self, argument: &Argument) -> String {
        if let Some(view) = &argument.view {
            let place = view.place_of(self.offset);
            return format!("the kernel wrote outside the view `{}`, {place}", argument.name);
        }
        let index = self.offset.div_euclid(argument.element.size() as isize);
        let side = if self.offset < 0 { "before the start" } else { "past the end" };
        format!("the kernel wrote {side} of `{}`, at index {index}", argument.name)
    }
}

/// One scalar of each element of an argument's `bytes`.
pub fn leaf_column<'a>(argument: &Argument, leaf: usize, bytes: &'a [u8]) -> Strided<'a> {
    let leaf = &argument.leaves[leaf];
    Strided { scalar: leaf.scalar, bytes: &bytes[leaf.offset..], stride: argument.element.size() }
}

/// Fills `zone` with `pattern` over and over.
fn tile(zone: &mut [u8], pattern: &[u8]) {
    // A few long copies are faster than many short ones.
    let pattern = match LEAST_GUARD.min(zone.len()) / pattern.len() {
        0 | 1 => Cow::from(pattern),
        copies => pattern.repeat(copies).into(),
    };
    for part in zone.chunks_mut(pattern.len()) {
        part.copy_from_slice(&pattern[..part.len()]);
    }
}

fn are_equal(one: &[u8], other: &[u8]) -> bool {
    let parts = one.par_chunks(BYTES_PER_TASK).zip(other.par_chunks(BYTES_PER_TASK));
    one.len() == other.len() && parts.all(|(one, other)| one == other)
}

pub struct GuardedArgument<'a> {
    pub argument: &'a Argument,
    slot: usize,
    pub buffer: GuardedBuffer<Vec<u8>>,
    window: Range<usize>,
    /// If it is a view. The windows of `buffer` are then its rows.
    packed: Option<PackedRows>,
    /// What repeats in the guard zones, from the argument's end on and up to its start.
    pub guard_pattern: Vec<u8>,
}

impl<'a> GuardedArgument<'a> {
    /// Zeros, for the caller to fill, with `guard` bytes on each side.
    pub fn new(
        argument: &'a Argument,
        slot: usize,
        guard: usize,
    ) -> Result<GuardedArgument<'a>, TooLargeForHost> {
        let has_contents = argument.contents != Contents::Nothing;
        let window = guard..guard + if has_contents { argument.bytes_on_device() } else { 0 };
        let zeros = |length| {
            bytemuck::try_zeroed_vec(length).map_err(|()| TooLargeForHost(argument.name.clone()))
        };
        let mut buffer = GuardedBuffer::new(zeros(window.end + guard)?, vec![window.clone()]);
        let mut packed = None;
        if let Some(view) = &argument.view {
            packed = Some(PackedRows { before: zeros(argument.bytes())?, ..PackedRows::default() });
            buffer.windows = view.rows().map(|row| guard + row.start..guard + row.end).collect();
        }
        Ok(GuardedArgument { argument, slot, buffer, window, packed, guard_pattern: Vec::new() })
    }

    /// The part of the buffer that the kernel is given.
    pub fn window(&self) -> Range<usize> {
        self.window.clone()
    }

    /// The argument's elements before a run, with no gaps.
    pub fn contents(&self) -> &[u8] {
        self.packed.as_ref().map_or(&self.buffer.initial[self.window()], |packed| &packed.before)
    }

    pub fn contents_mut(&mut self) -> &mut [u8] {
        match &mut self.packed {
            Some(packed) => &mut packed.before,
            None => &mut self.buffer.initial[self.window.clone()],
        }
    }

    /// The argument's elements in `after`, which is the whole buffer.
    pub fn elements_in<'r>(&self, after: &'r [u8]) -> Cow<'r, [u8]> {
        match &self.buffer.windows[..] {
            [only] => after[only.clone()].into(),
            rows => rows.iter().map(|row| &after[row.clone()]).collect::<Vec<_>>().concat().into(),
        }
    }

    /// Makes `results` ready. `after` is the whole buffer after a run.
    pub fn gather(&mut self, after: &[u8]) {
        let latest = self.packed.is_some().then(|| self.elements_in(after));
        if let Some((packed, latest)) = self.packed.as_mut().zip(latest) {
            packed.latest = latest.into_owned();
        }
    }

    /// The argument's elements in `after`, which has been gathered.
    pub fn results<'r>(&'r self, after: &'r [u8]) -> &'r [u8] {
        self.packed.as_ref().map_or(&after[self.window()], |packed| &packed.latest)
    }

    /// One element, with arbitrary bytes in its padding.
    fn element(&self, pattern: FillPattern, variant: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.argument.element.size()];
        fill_arbitrary(&mut bytes, hash(pattern as u64, variant as u64));
        for leaf in &self.argument.leaves {
            leaf.scalar.write(&mut bytes, leaf.offset, pattern.bits(leaf.scalar, variant as u64));
        }
        bytes
    }

    /// Sets the guard zones, and the poison if this is an output that has no input.
    pub fn fill(&mut self, fills: Fills) {
        if self.window().start > 0 || self.packed.is_some() {
            match fills.guards {
                FillPattern::Nan => self.fill_distinct_guards(),
                pattern => self.fill_guards(pattern),
            }
        }
        if self.argument.starts_unwritten() {
            let poison = self.element(fills.poison, 0);
            tile(self.contents_mut(), &poison);
        }
        if let Some(packed) = &self.packed {
            let GuardedBuffer { initial, windows, .. } = &mut self.buffer;
            packed.spread(windows, initial);
        }
    }

    /// The elements are unlike those of the other slots and unlike the poison, so that a copy of
    /// one shows as a write, and does not pass for an unwritten element.
    fn fill_guards(&mut self, pattern: FillPattern) {
        let variants = (0..VARIANTS).map(|distance| 1 + (self.slot + distance) % VARIANTS);
        self.guard_pattern = variants.flat_map(|variant| self.element(pattern, variant)).collect();
        let GuardedBuffer { initial, windows, .. } = &mut self.buffer;
        for gap in gaps_after(windows, initial.len()) {
            tile(&mut initial[gap], &self.guard_pattern);
        }
        // The elements before the argument must end where it starts.
        let start = windows[0].start;
        let mut shifted = self.guard_pattern.clone();
        shifted.rotate_right(start % self.guard_pattern.len());
        tile(&mut initial[..start], &shifted);
    }

    /// A write that moves a guard's bytes to another place in the guards shows only on these.
    fn fill_distinct_guards(&mut self) {
        let mut guards = DistinctGuards::of_slot(self.slot);
        let GuardedBuffer { initial, windows, .. } = &mut self.buffer;
        for gap in gaps_after(windows, initial.len()) {
            guards.fill(&mut initial[gap], self.argument);
        }
        let start = windows[0].start;
        let size = self.argument.element.size();
        let mut before = vec![0; start.next_multiple_of(size)];
        guards.fill(&mut before, self.argument);
        initial[..start].copy_from_slice(&before[before.len() - start..]);
        // Nothing repeats, so the pattern is both zones, each in whole elements.
        self.guard_pattern = initial[self.window.end..].to_vec();
        self.guard_pattern.resize(self.guard_pattern.len().next_multiple_of(size), 0);
        self.guard_pattern.extend(before);
    }

    /// `after` is the whole buffer after a run. A write past the end goes before one at the start.
    pub fn stray_write(&self, after: &[u8]) -> Option<StrayWrite> {
        let offset = self.buffer.stray_write(after)? as isize - self.window().start as isize;
        Some(StrayWrite { slot: self.slot, offset })
    }

    /// `after` is the whole buffer after the first run. An input that is as it was needs no copy.
    pub fn keep_first_results(&mut self, after: &[u8]) {
        if let Some(packed) = &mut self.packed {
            return packed.first.clone_from(&packed.latest);
        }
        // The host's copy of an output is about to get another poison.
        if self.argument.starts_unwritten() || !are_equal(self.contents(), &after[self.window()]) {
            self.buffer.keep_first_results(after);
        }
    }

    /// What the argument held after the first run; nothing if it is no buffer.
    pub fn first_results(&self) -> &[u8] {
        if let Some(packed) = &self.packed {
            return &packed.first;
        }
        match self.buffer.first_results() {
            Some(kept) => &kept[self.window()],
            None if self.argument.is_buffer() => self.contents(),
            None => &[],
        }
    }

    /// Whether some of the first run's results look like its poison, so that only the second run can
    /// tell whether they were written.
    pub fn needs_second_launch(&self) -> bool {
        let argument = self.argument;
        let looks_unwritten = |leaf: usize| {
            let values = leaf_column(argument, leaf, self.first_results());
            let poisons = Poisons::of_kernel(values.scalar);
            ResultColumn { values, second: SecondLaunch::NotYet, poisons }
                .needs_second_launch(argument.elements())
        };
        argument.starts_unwritten() && (0..argument.leaves.len()).any(looks_unwritten)
    }

    /// Whether the `latest` contents, of a run on `poison`, may be judged otherwise than the first.
    pub fn differs_from_first(&self, test: &Kernel, latest: &[u8], poison: FillPattern) -> bool {
        let argument = self.argument;
        if !argument.is_buffer() || are_equal(self.first_results(), latest) {
            return false;
        }
        if test.reads_result(self.slot) {
            return true;
        }
        // Padding, scratch memory and elements that no run wrote all follow the poison, so they do not count.
        let has_poison = argument.starts_unwritten();
        let leaf_differs = |leaf: usize| {
            let first = leaf_column(argument, leaf, self.first_results());
            let latest = leaf_column(argument, leaf, latest);
            let first_poison = FillPattern::FIRST.poison(first.scalar);
            let latest_poison = poison.poison(first.scalar);
            (0..argument.elements()).into_par_iter().with_min_len(ELEMENTS_PER_TASK).any(|row| {
                let first = first.get(row);
                let latest = latest.get(row);
                let is_unwritten = has_poison && first == first_poison && latest == latest_poison;
                first != latest && !is_unwritten
            })
        };
        let is_judged = |leaf: usize| !matches!(argument.outcomes[leaf], Postcondition::Anything);
        (0..argument.leaves.len()).any(|leaf| is_judged(leaf) && leaf_differs(leaf))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::testing::kernel_test;

    const ARGUMENTS: &str = "args.x = { type = 'int[3]', value = 5 }\n\
        args.o = { type = 'int[3]', expect = 'x[i]' }";

    fn guarded(test: &Kernel, slot: usize) -> GuardedArgument<'_> {
        let mut guarded = GuardedArgument::new(&test.arguments[slot], slot, 16).unwrap();
        guarded.fill(FillPattern::FIRST.into());
        guarded
    }

    #[test]
    fn a_stray_write_is_placed_by_element() {
        let test = kernel_test(ARGUMENTS);
        let input = guarded(&test, 0);
        let message = |changed: &[usize]| {
            let mut after = input.buffer.initial.clone();
            changed.iter().for_each(|&offset| after[offset] ^= 1);
            input.stray_write(&after).map(|stray| stray.message(input.argument))
        };
        assert_eq!(message(&[16, 27]), None);
        assert_eq!(
            message(&[15]).unwrap(),
            "the kernel wrote before the start of `x`, at index -1"
        );
        assert_eq!(
            message(&[11]).unwrap(),
            "the kernel wrote before the start of `x`, at index -2"
        );
        assert_eq!(message(&[0, 33]).unwrap(), "the kernel wrote past the end of `x`, at index 4");
    }

    #[test]
    fn guards_differ_between_slots_and_from_the_poison() {
        let test = kernel_test(ARGUMENTS);
        let past_the_end = |slot| guarded(&test, slot).buffer.initial[28..32].to_vec();
        assert_ne!(past_the_end(0), past_the_end(1));
        assert_ne!(past_the_end(1), guarded(&test, 1).contents()[..4]);
    }

    #[test]
    fn an_element_that_only_follows_the_poison_is_no_difference() {
        let test = kernel_test(ARGUMENTS);
        let mut output = guarded(&test, 1);
        let mut after = output.buffer.initial.clone();
        after[16..24].copy_from_slice(bytemuck::cast_slice(&[5, 5]));
        output.keep_first_results(&after);
        assert!(output.needs_second_launch());
        let differs = |latest: [i32; 3]| {
            output.differs_from_first(&test, bytemuck::cast_slice(&latest), FillPattern::Least)
        };
        assert!(!differs([5, 5, i32::MIN]));
        assert!(differs([5, 6, i32::MIN]));
        assert!(differs([5, 5, 5]));
    }
}
