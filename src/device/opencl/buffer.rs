//! An OpenCL buffer, and the host's view of it.

use super::context::OpenClContext;
use super::error::NameCall;
use crate::device::{Readback, Result};
use opencl3::command_queue::CommandQueue;
use opencl3::memory::{
    self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_mem};
use std::ops::Range;
use std::{ptr, slice};

type MemObject = memory::Buffer<u8>;

/// Where `fetch` puts a buffer's bytes.
enum HostView {
    /// The buffer itself, while it is mapped.
    Mapped(Option<*mut u8>),
    /// Page-locked memory, mapped for good, which a GPU can copy to at full speed.
    Pinned {
        memory: MemObject,
        mapped: *mut u8,
    },
    Plain(Vec<u8>),
}

pub(super) struct OpenClBuffer {
    /// The part that kernels see, unless that is all of it.
    window: Option<MemObject>,
    whole: MemObject,
    size: usize,
    host: HostView,
    /// How many bytes of the host's view are up to date.
    fetched: usize,
}

fn create(context: &OpenClContext, flags: u64, size: usize) -> Result<MemObject> {
    // SAFETY: there is no host pointer.
    unsafe { MemObject::create(&context.handle, flags, size, ptr::null_mut()) }
        .called("clCreateBuffer")
}

fn map(queue: &CommandQueue, memory: &MemObject, flags: u64, length: usize) -> Result<*mut u8> {
    let mut mapped: cl_mem = ptr::null_mut();
    // SAFETY: the call blocks, and the driver checks the length.
    unsafe { queue.enqueue_map_buffer(memory, CL_BLOCKING, flags, 0, length, &mut mapped, &[]) }
        .waited_in("clEnqueueMapBuffer")?;
    Ok(mapped.cast())
}

fn unmap(queue: &CommandQueue, memory: &MemObject, mapped: *mut u8) -> Result<()> {
    // SAFETY: `mapped` came from mapping `memory`, and `contents` no longer lends it out.
    unsafe { queue.enqueue_unmap_mem_object(memory.get(), mapped.cast(), &[]) }
        .called("clEnqueueUnmapMemObject")
        .map(drop)
}

fn read(queue: &CommandQueue, memory: &MemObject, into: &mut [u8]) -> Result<()> {
    // SAFETY: `into` outlives the wait that follows.
    unsafe { queue.enqueue_read_buffer(memory, CL_NON_BLOCKING, 0, into, &[]) }
        .waited_in("clEnqueueReadBuffer")?;
    queue.finish().waited_in("clFinish")
}

impl OpenClBuffer {
    pub fn new(
        context: &OpenClContext,
        queue: &CommandQueue,
        size: usize,
        window: Range<usize>,
        readback: Readback,
    ) -> Result<OpenClBuffer> {
        let whole = create(context, CL_MEM_READ_WRITE, size)?;
        // SAFETY: the driver checks the range.
        let window = (window != (0..size))
            .then(|| unsafe { whole.create_sub_buffer(0, window.start, window.len()) });
        let window = window.transpose().called("clCreateSubBuffer")?;
        let host = if context.shares_memory {
            HostView::Mapped(None)
        } else if readback == Readback::Repeated {
            let memory = create(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size)?;
            let mapped = map(queue, &memory, CL_MAP_READ | CL_MAP_WRITE, size)?;
            HostView::Pinned { memory, mapped }
        } else {
            HostView::Plain(Vec::new())
        };
        Ok(OpenClBuffer { window, whole, size, host, fetched: 0 })
    }

    /// What a kernel is given.
    pub fn handle(&self) -> cl_mem {
        self.window.as_ref().unwrap_or(&self.whole).get()
    }

    pub fn write(&mut self, queue: &CommandQueue, bytes: &[u8]) -> Result<()> {
        let (bytes, blocking) = match self.host {
            HostView::Pinned { mapped, .. } => {
                // SAFETY: the mapping has `size` bytes, and every round of work on it ends with a wait.
                let pinned = unsafe { slice::from_raw_parts_mut(mapped, self.size) };
                pinned[..bytes.len()].copy_from_slice(bytes);
                (&pinned[..bytes.len()], CL_NON_BLOCKING)
            }
            HostView::Mapped(_) | HostView::Plain(_) => (bytes, CL_BLOCKING),
        };
        // SAFETY: either the call blocks or the bytes are this buffer's own.
        unsafe { queue.enqueue_write_buffer(&mut self.whole, blocking, 0, bytes, &[]) }
            .called("clEnqueueWriteBuffer")
            .map(drop)
    }

    pub fn write_at(&mut self, queue: &CommandQueue, offset: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the call blocks, and the driver checks the range.
        unsafe { queue.enqueue_write_buffer(&mut self.whole, CL_BLOCKING, offset, bytes, &[]) }
            .called("clEnqueueWriteBuffer")
            .map(drop)
    }

    /// Copies a `part` of `source` to `offset` in this buffer.
    pub fn copy_from(
        &mut self,
        queue: &CommandQueue,
        source: &OpenClBuffer,
        part: Range<usize>,
        offset: usize,
    ) -> Result<()> {
        // SAFETY: the driver checks both ranges.
        unsafe {
            queue.enqueue_copy_buffer(
                &source.whole,
                &mut self.whole,
                part.start,
                offset,
                part.len(),
                &[],
            )
        }
        .called("clEnqueueCopyBuffer")
        .map(drop)
    }

    pub fn fill(&mut self, queue: &CommandQueue, length: usize, byte: u8) -> Result<()> {
        // The longest pattern that OpenCL allows: a power of two up to 128 that divides the length.
        let pattern = [byte; 128];
        let pattern = &pattern[..1 << length.trailing_zeros().min(7)];
        // SAFETY: the driver copies the pattern before it returns.
        unsafe { queue.enqueue_fill_buffer(&mut self.whole, pattern, 0, length, &[]) }
            .called("clEnqueueFillBuffer")
            .map(drop)
    }

    pub fn fetch(&mut self, queue: &CommandQueue, length: usize) -> Result<()> {
        self.end_fetch(queue)?;
        let length = length.min(self.size);
        match &mut self.host {
            HostView::Mapped(mapped) => {
                *mapped = Some(map(queue, &self.whole, CL_MAP_READ, length)?)
            }
            HostView::Pinned { mapped, .. } => {
                // SAFETY: the mapping has `size` bytes, and `&mut self` excludes any other use of it.
                read(queue, &self.whole, unsafe { slice::from_raw_parts_mut(*mapped, length) })?;
            }
            HostView::Plain(bytes) => {
                bytes.resize(length, 0);
                read(queue, &self.whole, bytes)?;
            }
        }
        self.fetched = length;
        Ok(())
    }

    pub fn contents(&self) -> &[u8] {
        match &self.host {
            // SAFETY: `fetched` bytes are mapped, and stay so while `self` is borrowed.
            HostView::Mapped(Some(mapped)) | HostView::Pinned { mapped, .. } => unsafe {
                slice::from_raw_parts(*mapped, self.fetched)
            },
            HostView::Mapped(None) => &[],
            HostView::Plain(bytes) => &bytes[..self.fetched],
        }
    }

    /// Hands the buffer back to the device.
    pub fn end_fetch(&mut self, queue: &CommandQueue) -> Result<()> {
        self.fetched = 0;
        if let HostView::Mapped(mapped) = &mut self.host
            && let Some(mapped) = mapped.take()
        {
            unmap(queue, &self.whole, mapped)?;
        }
        Ok(())
    }

    /// Gives up the mapping of page-locked memory. The buffer may then only be dropped, once the
    /// queue has finished.
    pub fn unpin(&self, queue: &CommandQueue) -> Result<()> {
        match &self.host {
            HostView::Pinned { memory, mapped } => unmap(queue, memory, *mapped),
            HostView::Mapped(_) | HostView::Plain(_) => Ok(()),
        }
    }
}
