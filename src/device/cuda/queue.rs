//! A CUDA stream, with its buffers and textures.

use super::buffer::CudaBuffer;
use super::context::{PrimaryContext, checked_launch};
use super::program::CudaProgram;
use super::texture::TextureObject;
use crate::device::{
    ApiError, Buffer, BufferPlace, CudaDimensions, ErrorKind, Geometry, KernelArgument, Program,
    Queue, Readback, Result,
};
use crate::spec::model::Image;
use cudarc::driver::sys::{self, CUevent, CUfunction_attribute, CUstream, CUstream_flags};
use std::any::Any;
use std::ffi::c_void;
use std::ops::Range;

/// The events around one launch.
#[derive(Clone, Copy)]
struct LaunchTimer {
    before: CUevent,
    after: CUevent,
}

pub(super) struct CudaQueue {
    context: PrimaryContext,
    stream: CUstream,
    buffers: Vec<CudaBuffer>,
    textures: Vec<TextureObject>,
    /// The first `launches` are in use, and the others wait to be used again.
    timers: Vec<LaunchTimer>,
    /// How many there have been since the last wait.
    launches: usize,
}

// SAFETY: the memory is this stream's alone, and every method makes the context current.
unsafe impl Send for CudaQueue {}

impl CudaQueue {
    pub fn new(context: PrimaryContext) -> Result<CudaQueue> {
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        Ok(CudaQueue {
            context,
            // SAFETY: the context is current.
            stream: unsafe { cu_get!(cuStreamCreate(flags)) }?,
            buffers: Vec::new(),
            textures: Vec::new(),
            timers: Vec::new(),
            launches: 0,
        })
    }

    fn bytes_of(&self, argument: &KernelArgument) -> Vec<u8> {
        let handle = match *argument {
            KernelArgument::Bytes(bytes) => return bytes.into(),
            KernelArgument::Buffer(Buffer::Plain(index)) => self.buffers[index].window_address(),
            KernelArgument::Buffer(Buffer::Image(index)) => self.textures[index].handle,
            // A CUDA test has no samplers or local arguments.
            KernelArgument::Null | KernelArgument::Sampler(_) | KernelArgument::Local(_) => 0,
        };
        handle.to_ne_bytes().into()
    }

    fn next_timer(&mut self) -> Result<LaunchTimer> {
        if self.launches == self.timers.len() {
            // SAFETY: the context is current.
            let event = || unsafe { cu_get!(cuEventCreate(0)) };
            self.timers.push(LaunchTimer { before: event()?, after: event()? });
        }
        Ok(self.timers[self.launches])
    }
}

impl Queue for CudaQueue {
    fn allocate_buffer(
        &mut self,
        bytes: usize,
        window: Range<usize>,
        readback: Readback,
    ) -> Result<Buffer> {
        self.context.enter()?;
        self.buffers.push(CudaBuffer::new(bytes, window.start, readback)?);
        Ok(Buffer::Plain(self.buffers.len() - 1))
    }

    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer> {
        self.context.enter()?;
        self.textures.push(TextureObject::new(self.context, image, shape)?);
        Ok(Buffer::Image(self.textures.len() - 1))
    }

    fn release_all(&mut self) -> Result<()> {
        self.finish()?;
        self.textures.clear();
        self.buffers.drain(..).try_for_each(CudaBuffer::free)
    }

    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()> {
        self.context.enter()?;
        match buffer {
            Buffer::Plain(index) => self.buffers[index].write(self.stream, bytes),
            Buffer::Image(index) => self.textures[index].write(self.stream, bytes),
        }
    }

    fn write_at(&mut self, to: BufferPlace, bytes: &[u8]) -> Result<()> {
        self.context.enter()?;
        let address = self.buffers[to.index()].address_of(to.offset, bytes.len());
        // SAFETY: both sides have the bytes, and the driver is done with memory that is not pinned
        // when the call returns.
        unsafe {
            cu!(cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), bytes.len(), self.stream))
        }
    }

    fn copy(&mut self, from: BufferPlace, to: BufferPlace, length: usize) -> Result<()> {
        self.context.enter()?;
        let source = self.buffers[from.index()].address_of(from.offset, length);
        let destination = self.buffers[to.index()].address_of(to.offset, length);
        // SAFETY: both sides have the bytes.
        unsafe { cu!(cuMemcpyDtoDAsync_v2(destination, source, length, self.stream)) }
    }

    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()> {
        let Buffer::Plain(index) = buffer else { return self.write(buffer, &vec![byte; length]) };
        self.context.enter()?;
        self.buffers[index].fill(self.stream, length, byte)
    }

    fn launch(
        &mut self,
        program: &dyn Program,
        symbol: &str,
        arguments: &[KernelArgument],
        geometry: Geometry,
    ) -> Result<()> {
        let refused = |why: &str| ApiError::new("a launch", why, ErrorKind::Refused);
        let program = (program as &dyn Any).downcast_ref::<CudaProgram>();
        let program = program.ok_or_else(|| refused("a foreign program"))?;
        // This also makes the context current.
        let function = program.function(symbol)?;
        let mut values: Vec<Vec<u8>> = arguments.iter().map(|each| self.bytes_of(each)).collect();
        if !values.iter().map(Vec::len).eq(program.entry(symbol)?.sizes.iter().copied()) {
            return Err(refused("arguments that are not of the parameters' sizes"));
        }
        let mut pointers: Vec<*mut c_void> =
            values.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let CudaDimensions { grid, block } = geometry.cuda_dimensions();
        let shared = i32::try_from(geometry.shared).unwrap_or(i32::MAX);
        if shared > 0 {
            let limit = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded. If this is refused, so is the launch.
            let _ = unsafe { cu!(cuFuncSetAttribute(function, limit, shared)) };
        }
        let timer = self.next_timer()?;
        // SAFETY: each pointer has the bytes of its parameter. What the kernel does is the user's to
        // answer for, which is why this runs in a process of its own.
        unsafe {
            cu!(cuEventRecord(timer.before, self.stream))?;
            checked_launch(sys::cuLaunchKernel(
                function,
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
                shared as u32,
                self.stream,
                pointers.as_mut_ptr(),
                std::ptr::null_mut(),
            ))?;
            cu!(cuEventRecord(timer.after, self.stream))?;
        }
        self.launches += 1;
        Ok(())
    }

    fn finish(&mut self) -> Result<f64> {
        self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(self.stream)) }?;
        let mut milliseconds = 0f32;
        for timer in &self.timers[..std::mem::take(&mut self.launches)] {
            // SAFETY: both events have happened.
            let elapsed: f32 =
                unsafe { cu_get!(cuEventElapsedTime_v2(timer.before, timer.after)) }?;
            milliseconds += elapsed;
        }
        Ok(f64::from(milliseconds) * 1e-3)
    }

    /// The driver lays out a texture, so there is no padding that a spec asked for.
    fn padding_changed(&mut self, _: Buffer) -> Result<bool> {
        Ok(false)
    }

    fn fetch(&mut self, buffer: Buffer, length: usize) -> Result<()> {
        self.context.enter()?;
        match buffer {
            Buffer::Plain(index) => self.buffers[index].fetch(self.stream, length),
            Buffer::Image(index) => self.textures[index].fetch(self.stream),
        }
    }

    fn contents(&self, buffer: Buffer) -> &[u8] {
        match buffer {
            Buffer::Plain(index) => self.buffers[index].contents(),
            Buffer::Image(index) => &self.textures[index].texels,
        }
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        let _ = self.release_all();
        // SAFETY: none of them is used again.
        unsafe {
            for timer in &self.timers {
                let _ = cu!(cuEventDestroy_v2(timer.before));
                let _ = cu!(cuEventDestroy_v2(timer.after));
            }
            let _ = cu!(cuStreamDestroy_v2(self.stream));
        }
    }
}
