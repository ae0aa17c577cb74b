//! What one host thread keeps from case to case: its queue, and the buffers of expression tests.

use crate::device::{self, Buffer, Queue, Readback};
use crate::verify::{GuardedBuffer, RepeatedByte};

/// Something for each of the three buffers of an expression test.
#[derive(Clone, Copy, Default)]
pub(super) struct PerBuffer<T> {
    pub inputs: T,
    pub results: T,
    pub spare: T,
}

pub(crate) struct ThreadQueue<'d> {
    pub queue: Box<dyn Queue + 'd>,
    /// The device's buffers, which are kept while they are large enough.
    allocated: Option<PerBuffer<Buffer>>,
    capacities: PerBuffer<usize>,
    /// A kernel may write to no part of it.
    pub(super) inputs: GuardedBuffer<Vec<u8>>,
    /// The results of each launched width in turn.
    pub(super) results: GuardedBuffer<RepeatedByte>,
    /// Second outputs in global memory whose lanes the results do not keep together. Often empty.
    pub(super) spare: GuardedBuffer<RepeatedByte>,
}

impl<'d> ThreadQueue<'d> {
    pub fn new(queue: Box<dyn Queue + 'd>) -> ThreadQueue<'d> {
        ThreadQueue {
            queue,
            allocated: None,
            capacities: PerBuffer::default(),
            inputs: GuardedBuffer::default(),
            results: GuardedBuffer::default(),
            spare: GuardedBuffer::default(),
        }
    }

    /// Frees all of the queue's memory on the device.
    pub fn release(&mut self) -> device::Result<()> {
        self.allocated = None;
        self.capacities = PerBuffer::default();
        self.queue.release_all()
    }

    /// Makes sure that the device's buffers have room for the three guarded ones.
    pub(super) fn reserve(&mut self) -> device::Result<()> {
        let had = self.capacities;
        let wanted = PerBuffer {
            inputs: self.inputs.length(),
            results: self.results.length(),
            // Every kernel takes the spare buffer, and a buffer cannot be empty.
            spare: self.spare.length().max(1),
        };
        if wanted.inputs <= had.inputs && wanted.results <= had.results && wanted.spare <= had.spare
        {
            return Ok(());
        }
        self.release()?;
        let sizes = PerBuffer {
            inputs: wanted.inputs.max(had.inputs).next_power_of_two(),
            results: wanted.results.max(had.results).next_power_of_two(),
            spare: wanted.spare.max(had.spare).next_power_of_two(),
        };
        let mut allocate = |size, readback| self.queue.allocate_buffer(size, 0..size, readback);
        self.allocated = Some(PerBuffer {
            inputs: allocate(sizes.inputs, Readback::Repeated)?,
            results: allocate(sizes.results, Readback::Repeated)?,
            spare: allocate(sizes.spare, Readback::Once)?,
        });
        self.capacities = sizes;
        Ok(())
    }

    pub(super) fn buffers(&self) -> PerBuffer<Buffer> {
        self.allocated.expect("a launch has reserved them")
    }

    /// Sends the inputs to the device, and poisons its results.
    pub(super) fn upload(&mut self) -> device::Result<()> {
        let buffers = self.buffers();
        self.inputs.upload(&mut *self.queue, buffers.inputs)?;
        self.results.upload(&mut *self.queue, buffers.results)?;
        if self.spare.length() > 0 {
            self.spare.upload(&mut *self.queue, buffers.spare)?;
        }
        Ok(())
    }

    /// Reads back all that kernels may write to.
    pub(super) fn fetch_results(&mut self) -> device::Result<()> {
        let buffers = self.buffers();
        self.queue.fetch(buffers.results, self.results.length())?;
        if self.spare.length() > 0 {
            self.queue.fetch(buffers.spare, self.spare.length())?;
        }
        Ok(())
    }

    pub(super) fn latest_results(&self) -> &[u8] {
        self.queue.contents(self.buffers().results)
    }

    pub(super) fn keep_first_results(&mut self) {
        let latest = self.queue.contents(self.buffers().results);
        self.results.keep_first_results(latest);
    }

    pub(super) fn first_results(&self) -> &[u8] {
        self.results.first_results().expect("they are kept before a second launch")
    }

    /// Whether the latest launch changed a guard zone of the results, or of the spare memory.
    pub(super) fn wrote_outside_results(&self) -> bool {
        if self.results.stray_write(self.latest_results()).is_some() {
            return true;
        }
        self.spare.length() > 0
            && self.spare.stray_write(self.queue.contents(self.buffers().spare)).is_some()
    }

    /// Reads the inputs back, and says whether they or their guard zones have changed.
    pub(super) fn changed_inputs(&mut self) -> device::Result<bool> {
        let buffer = self.buffers().inputs;
        self.queue.fetch(buffer, self.inputs.length())?;
        Ok(self.inputs.stray_write(self.queue.contents(buffer)).is_some())
    }
}
