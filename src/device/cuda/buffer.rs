//! Memory on a CUDA device, and the host's copy of it. Every method needs the context to be current.

use crate::device::{Readback, Result};
use cudarc::driver::sys::{CUdeviceptr, CUstream};
use std::ffi::c_void;

/// Where `fetch` puts a buffer's bytes.
enum HostMemory {
    /// Page-locked memory of the buffer's size, which the GPU copies to at full speed.
    Pinned(*mut u8),
    Plain(Vec<u8>),
}

pub(super) struct CudaBuffer {
    address: CUdeviceptr,
    size: usize,
    /// Where the kernel's part starts.
    window_start: usize,
    host: HostMemory,
    /// How many bytes of the host's copy were last fetched.
    fetched: usize,
}

impl CudaBuffer {
    pub fn new(size: usize, window_start: usize, readback: Readback) -> Result<CudaBuffer> {
        let host = match readback {
            Readback::Repeated => {
                // SAFETY: the context is current, and `free` frees it.
                let pinned: *mut c_void = unsafe { cu_get!(cuMemHostAlloc(size, 0)) }?;
                HostMemory::Pinned(pinned.cast())
            }
            Readback::Once => HostMemory::Plain(Vec::new()),
        };
        // SAFETY: as above.
        let address = unsafe { cu_get!(cuMemAlloc_v2(size)) }?;
        Ok(CudaBuffer { address, size, window_start, host, fetched: 0 })
    }

    /// What a kernel is given.
    pub fn window_address(&self) -> CUdeviceptr {
        self.address + self.window_start as u64
    }

    /// Where the `length` bytes from `offset` on are, which must all be inside the buffer.
    pub fn address_of(&self, offset: usize, length: usize) -> CUdeviceptr {
        assert!(offset + length <= self.size, "the bytes are outside the buffer");
        self.address + offset as u64
    }

    pub fn write(&mut self, stream: CUstream, bytes: &[u8]) -> Result<()> {
        let length = bytes.len().min(self.size);
        // SAFETY: both sides have `length` bytes. Pinned memory is idle, since every round of work
        // ends with a wait, and the driver is done with any other memory when the call returns.
        unsafe {
            let mut from = bytes.as_ptr();
            if let HostMemory::Pinned(pinned) = self.host {
                pinned.copy_from_nonoverlapping(from, length);
                from = pinned;
            }
            cu!(cuMemcpyHtoDAsync_v2(self.address, from.cast(), length, stream))
        }
    }

    pub fn fill(&mut self, stream: CUstream, length: usize, byte: u8) -> Result<()> {
        // SAFETY: the range is inside the allocation.
        unsafe { cu!(cuMemsetD8Async(self.address, byte, length.min(self.size), stream)) }
    }

    /// Copies the first `length` bytes to the host, and waits for the stream.
    pub fn fetch(&mut self, stream: CUstream, length: usize) -> Result<()> {
        self.fetched = length.min(self.size);
        let into = match &mut self.host {
            HostMemory::Pinned(pinned) => *pinned,
            HostMemory::Plain(bytes) => {
                bytes.resize(self.fetched, 0);
                bytes.as_mut_ptr()
            }
        };
        // SAFETY: both sides have the bytes, and outlive the wait.
        unsafe {
            cu!(cuMemcpyDtoHAsync_v2(into.cast(), self.address, self.fetched, stream))?;
            cu!(cuStreamSynchronize(stream))
        }
    }

    pub fn contents(&self) -> &[u8] {
        match &self.host {
            // SAFETY: so many bytes were fetched, and nothing writes them while `self` is borrowed.
            HostMemory::Pinned(pinned) => unsafe {
                std::slice::from_raw_parts(*pinned, self.fetched)
            },
            HostMemory::Plain(bytes) => bytes,
        }
    }

    /// Frees the memory, once the stream has finished all work.
    pub fn free(self) -> Result<()> {
        // SAFETY: nothing is left that could use the memory.
        unsafe {
            cu!(cuMemFree_v2(self.address))?;
            match self.host {
                HostMemory::Pinned(pinned) => cu!(cuMemFreeHost(pinned.cast())),
                HostMemory::Plain(_) => Ok(()),
            }
        }
    }
}
