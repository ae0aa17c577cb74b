//! A CUDA stream with its buffers and textures.

use super::Context;
use super::program::Module;
use super::texture::TextureObject;
use crate::device::{ApiError, Buffer, ErrorKind, Geometry, Program, Queue, Result, Value};
use crate::spec::model::Image;
use cudarc::driver::sys::{CUdeviceptr, CUevent, CUfunction_attribute, CUstream, CUstream_flags};
use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;

struct Allocation {
    address: CUdeviceptr,
    size: usize,
    /// Where the kernel's part starts.
    window: usize,
    /// Page-locked memory of `size` bytes, which the GPU copies to at full speed; or null.
    pinned: *mut u8,
    plain: Vec<u8>,
    fetched: usize,
}

pub(super) struct Stream {
    context: Context,
    handle: CUstream,
    allocations: Vec<Allocation>,
    textures: Vec<TextureObject>,
    /// A pair around each launch. The first `launches` pairs are in use.
    events: Vec<[CUevent; 2]>,
    launches: usize,
}

// SAFETY: the memory is this stream's alone, and every method makes the context current.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(context: Context) -> Result<Stream> {
        // SAFETY: the context is current.
        let handle =
            unsafe { cu_get!(cuStreamCreate(CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        let (allocations, textures, events) = Default::default();
        Ok(Stream { context, handle, allocations, textures, events, launches: 0 })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(self.handle)) }
    }

    fn bytes_of(&self, value: &Value) -> Vec<u8> {
        let handle = match *value {
            Value::Bytes(bytes) => return bytes.into(),
            Value::Buffer(Buffer::Plain(index)) => {
                self.allocations[index].address + self.allocations[index].window as u64
            }
            Value::Buffer(Buffer::Image(index)) => self.textures[index].handle,
            Value::Null | Value::Sampler(_) | Value::Local(_) => 0,
        };
        handle.to_ne_bytes().into()
    }
}

impl Queue for Stream {
    fn allocate(&mut self, size: usize, window: Range<usize>, streamed: bool) -> Result<Buffer> {
        self.context.enter()?;
        // SAFETY: the context is current, and `release_all` frees both.
        let (address, pinned): (_, *mut c_void) = unsafe {
            let pinned =
                if streamed { cu_get!(cuMemHostAlloc(size, 0))? } else { std::ptr::null_mut() };
            (cu_get!(cuMemAlloc_v2(size))?, pinned)
        };
        let (window, pinned) = (window.start, pinned.cast());
        self.allocations.push(Allocation {
            address,
            size,
            window,
            pinned,
            plain: Vec::new(),
            fetched: 0,
        });
        Ok(Buffer::Plain(self.allocations.len() - 1))
    }

    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer> {
        self.context.enter()?;
        self.textures.push(TextureObject::new(self.context, image, shape)?);
        Ok(Buffer::Image(self.textures.len() - 1))
    }

    fn release_all(&mut self) -> Result<()> {
        self.finish()?;
        self.textures.clear();
        // SAFETY: no work is left that could use the memory.
        self.allocations.drain(..).try_for_each(|Allocation { address, pinned, .. }| unsafe {
            cu!(cuMemFree_v2(address))?;
            if pinned.is_null() { Ok(()) } else { cu!(cuMemFreeHost(pinned.cast())) }
        })
    }

    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()> {
        self.context.enter()?;
        let &Allocation { address, size, pinned, .. } = match buffer {
            Buffer::Plain(index) => &self.allocations[index],
            Buffer::Image(index) => return self.textures[index].write(self.handle, bytes),
        };
        let length = bytes.len().min(size);
        // SAFETY: both sides have `length` bytes. Pinned memory is idle, since every round of work
        // ends with a wait, and the driver is done with any other memory when the call returns.
        unsafe {
            let mut from = bytes.as_ptr();
            if !pinned.is_null() {
                pinned.copy_from_nonoverlapping(from, length);
                from = pinned;
            }
            cu!(cuMemcpyHtoDAsync_v2(address, from.cast(), length, self.handle))
        }
    }

    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()> {
        let Buffer::Plain(index) = buffer else { return self.write(buffer, &vec![byte; length]) };
        self.context.enter()?;
        let Allocation { address, size, .. } = self.allocations[index];
        // SAFETY: the range is inside the allocation.
        unsafe { cu!(cuMemsetD8Async(address, byte, length.min(size), self.handle)) }
    }

    fn launch(
        &mut self,
        program: &dyn Program,
        symbol: &str,
        values: &[Value],
        geometry: Geometry,
    ) -> Result<()> {
        let unsuited = |name: &str| ApiError::new("a launch", name, ErrorKind::Refused);
        let module =
            (program as &dyn Any).downcast_ref::<Module>().ok_or(unsuited("a foreign program"))?;
        let (function, entry) = (module.function(symbol)?, module.entry(symbol)?);
        let mut arguments: Vec<Vec<u8>> = values.iter().map(|value| self.bytes_of(value)).collect();
        if !arguments.iter().map(Vec::len).eq(entry.sizes.iter().copied()) {
            return Err(unsuited("arguments that are not of the parameters' sizes"));
        }
        let mut pointers: Vec<*mut c_void> =
            arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let [[x, y, z], block] = geometry.grid_and_block();
        let shared = i32::try_from(geometry.shared).unwrap_or(i32::MAX);
        // SAFETY: each pointer has the bytes of its parameter. What the kernel does is the user's to
        // answer for, which is why this runs in a process of its own.
        unsafe {
            if shared > 0 {
                let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                // If this is refused, so is the launch.
                let _ = cu!(cuFuncSetAttribute(function, limit, shared));
            }
            if self.launches == self.events.len() {
                self.events.push([cu_get!(cuEventCreate(0))?, cu_get!(cuEventCreate(0))?]);
            }
            let ([before, after], stream) = (self.events[self.launches], self.handle);
            let (parameters, extra) = (pointers.as_mut_ptr(), std::ptr::null_mut());
            cu!(cuEventRecord(before, stream))?;
            cu!(cuLaunchKernel(
                function,
                x,
                y,
                z,
                block[0],
                block[1],
                block[2],
                shared as u32,
                stream,
                parameters,
                extra
            ))?;
            cu!(cuEventRecord(after, stream))?;
        }
        self.launches += 1;
        Ok(())
    }

    fn finish(&mut self) -> Result<f64> {
        self.context.enter()?;
        self.wait()?;
        let timed = &self.events[..std::mem::take(&mut self.launches)];
        // SAFETY: both events have happened.
        let milliseconds = |&[before, after]: &[CUevent; 2]| unsafe {
            cu_get!(cuEventElapsedTime_v2(before, after))
        };
        Ok(f64::from(timed.iter().map(milliseconds).sum::<Result<f32>>()?) * 1e-3)
    }

    /// The driver lays out a texture, so there is no padding that a spec asked for.
    fn padding_changed(&mut self, _: Buffer) -> Result<bool> {
        Ok(false)
    }

    fn fetch(&mut self, buffer: Buffer, length: usize) -> Result<()> {
        self.context.enter()?;
        let allocation = match buffer {
            Buffer::Plain(index) => &mut self.allocations[index],
            Buffer::Image(index) => return self.textures[index].read(self.handle),
        };
        allocation.fetched = length.min(allocation.size);
        let mut into = allocation.pinned;
        if into.is_null() {
            allocation.plain.resize(allocation.fetched, 0);
            into = allocation.plain.as_mut_ptr();
        }
        // SAFETY: both sides have the bytes, and outlive the wait.
        unsafe {
            cu!(cuMemcpyDtoHAsync_v2(
                into.cast(),
                allocation.address,
                allocation.fetched,
                self.handle
            ))
        }?;
        self.wait()
    }

    fn contents(&self, buffer: Buffer) -> &[u8] {
        match buffer {
            Buffer::Image(index) => &self.textures[index].texels,
            Buffer::Plain(index) => match &self.allocations[index] {
                Allocation { pinned, plain, .. } if pinned.is_null() => plain,
                // SAFETY: so many bytes were fetched, and nothing writes them while `self` is borrowed.
                Allocation { pinned, fetched, .. } => unsafe {
                    std::slice::from_raw_parts(*pinned, *fetched)
                },
            },
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.release_all();
        // SAFETY: none of them is used again.
        unsafe {
            self.events.iter().flatten().for_each(|&event| drop(cu!(cuEventDestroy_v2(event))));
            let _ = cu!(cuStreamDestroy_v2(self.handle));
        }
    }
}
