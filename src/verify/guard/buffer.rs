//! The host's record of a device buffer, for both forms of test: what it holds before a launch,
//! where a kernel may write, and what the first launch left in it.

use super::poison::PoisonByte;
use crate::device::{self, Buffer, Queue};
use std::ops::Range;

/// What a buffer holds before a launch.
pub trait InitialBytes {
    fn length(&self) -> usize;
    fn upload(&self, queue: &mut dyn Queue, buffer: Buffer) -> device::Result<()>;
    /// The first byte of `zone` that is otherwise in `after`, counted from the start of the zone.
    fn first_change(&self, after: &[u8], zone: Range<usize>) -> Option<usize>;
}

impl InitialBytes for Vec<u8> {
    fn length(&self) -> usize {
        self.len()
    }

    fn upload(&self, queue: &mut dyn Queue, buffer: Buffer) -> device::Result<()> {
        queue.write(buffer, self)
    }

    fn first_change(&self, after: &[u8], zone: Range<usize>) -> Option<usize> {
        let before = &self[zone.clone()];
        let after = &after[zone];
        // Comparing whole slices is far faster than searching them, and nearly always enough.
        if before == after {
            return None;
        }
        before.iter().zip(after).position(|(before, after)| before != after)
    }
}

/// Poison and guards of one byte throughout, which the device fills in without a transfer.
pub struct RepeatedByte {
    pub byte: PoisonByte,
    pub length: usize,
}

impl Default for RepeatedByte {
    fn default() -> RepeatedByte {
        RepeatedByte { byte: PoisonByte::First, length: 0 }
    }
}

impl InitialBytes for RepeatedByte {
    fn length(&self) -> usize {
        self.length
    }

    fn upload(&self, queue: &mut dyn Queue, buffer: Buffer) -> device::Result<()> {
        queue.fill(buffer, self.length, self.byte as u8)
    }

    fn first_change(&self, after: &[u8], zone: Range<usize>) -> Option<usize> {
        let before = self.byte as u8;
        let after = &after[zone];
        // A fold vectorizes, as a search does not.
        if after.iter().fold(0, |changes, byte| changes | (byte ^ before)) == 0 {
            return None;
        }
        after.iter().position(|&byte| byte != before)
    }
}

#[derive(Default)]
pub struct GuardedBuffer<I> {
    pub initial: I,
    /// The bytes that a kernel may write, in order. All others are guard zones.
    pub windows: Vec<Range<usize>>,
    first_results: Option<Vec<u8>>,
}

impl<I: InitialBytes> GuardedBuffer<I> {
    pub fn new(initial: I, windows: Vec<Range<usize>>) -> GuardedBuffer<I> {
        GuardedBuffer { initial, windows, first_results: None }
    }

    /// In bytes, with the guard zones.
    pub fn length(&self) -> usize {
        self.initial.length()
    }

    /// Makes `buffer` ready for a launch.
    pub fn upload(&self, queue: &mut dyn Queue, buffer: Buffer) -> device::Result<()> {
        self.initial.upload(queue, buffer)
    }

    /// The offset of the first changed byte in the last guard zone that has one. `after` is the
    /// whole buffer after a launch.
    pub fn stray_write(&self, after: &[u8]) -> Option<usize> {
        let change_in = |zone: Range<usize>| {
            self.initial.first_change(after, zone.clone()).map(|offset| zone.start + offset)
        };
        let mut zone_end = self.length();
        for window in self.windows.iter().rev() {
            if let Some(offset) = change_in(window.end..zone_end) {
                return Some(offset);
            }
            zone_end = window.start;
        }
        change_in(0..zone_end)
    }

    /// Keeps the whole buffer as the first launch left it, before it is launched again.
    pub fn keep_first_results(&mut self, after: &[u8]) {
        let kept = self.first_results.get_or_insert_default();
        kept.clear();
        kept.extend_from_slice(after);
    }

    /// What was kept last.
    pub fn first_results(&self) -> Option<&[u8]> {
        self.first_results.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_sees_each_guard_byte(initial: impl InitialBytes, before: [u8; 12]) {
        let buffer = GuardedBuffer::new(initial, vec![2..4, 7..10]);
        assert_eq!(buffer.stray_write(&before), None);
        for offset in 0..12 {
            let mut after = before;
            after[offset] ^= 1;
            let is_guard = [0, 1, 4, 5, 6, 10, 11].contains(&offset);
            assert_eq!(buffer.stray_write(&after), is_guard.then_some(offset));
        }
    }

    #[test]
    fn a_change_is_stray_only_outside_the_windows() {
        let before = std::array::from_fn(|offset| offset as u8);
        assert_sees_each_guard_byte(before.to_vec(), before);
        let poison = RepeatedByte { byte: PoisonByte::Second, length: 12 };
        assert_sees_each_guard_byte(poison, [PoisonByte::Second as u8; 12]);
    }

    #[test]
    fn a_buffer_of_inputs_is_all_guard() {
        let buffer = GuardedBuffer::new(vec![1, 2, 3], Vec::new());
        assert_eq!(buffer.stray_write(&[1, 0, 0]), Some(1));
    }
}
