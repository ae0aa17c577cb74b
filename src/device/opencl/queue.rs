//! An OpenCL command queue, with its buffers and images.

use super::buffer::OpenClBuffer;
use super::context::OpenClContext;
use super::error::NameCall;
use super::image::{self, ImageObject};
use super::program::OpenClProgram;
use crate::device::{
    Buffer, BufferPlace, Geometry, KernelArgument, Program, Queue, Readback, Result,
};
use crate::spec::model::Image;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::CL_INVALID_PROGRAM;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory;
use opencl3::types::cl_mem;
use std::any::Any;
use std::ops::Range;
use std::ptr;
use std::time::Instant;

/// A kernel object, kept because the next launch is mostly of the same kernel.
struct CachedKernel {
    program_serial: u64,
    name: String,
    kernel: Kernel,
}

pub(super) struct OpenClQueue<'a> {
    context: &'a OpenClContext,
    buffers: Vec<OpenClBuffer>,
    images: Vec<ImageObject>,
    samplers: Vec<memory::Sampler>,
    last_kernel: Option<CachedKernel>,
    /// The launches since the last wait.
    launches: Vec<Event>,
    /// When the first of them began.
    first_launch: Instant,
    queue: CommandQueue,
}

// SAFETY: the pointers are mappings that this queue alone uses, and OpenCL objects may change threads.
unsafe impl Send for OpenClQueue<'_> {}

impl<'a> OpenClQueue<'a> {
    pub fn new(context: &'a OpenClContext) -> Result<OpenClQueue<'a>> {
        let queue = CommandQueue::create_default(&context.handle, CL_QUEUE_PROFILING_ENABLE);
        Ok(OpenClQueue {
            context,
            buffers: Vec::new(),
            images: Vec::new(),
            samplers: Vec::new(),
            last_kernel: None,
            launches: Vec::new(),
            first_launch: Instant::now(),
            queue: queue.called("clCreateCommandQueue")?,
        })
    }

    /// Hands every buffer back to the device.
    fn end_fetches(&mut self) -> Result<()> {
        self.buffers.iter_mut().try_for_each(|buffer| buffer.end_fetch(&self.queue))
    }

    /// Takes the last kernel if it is the one asked for, and else makes a new one.
    fn take_kernel(&mut self, program: &OpenClProgram, name: &str) -> Result<CachedKernel> {
        let is_same =
            |last: &CachedKernel| last.program_serial == program.serial && last.name == name;
        if let Some(last) = self.last_kernel.take().filter(is_same) {
            return Ok(last);
        }
        let kernel = program.kernel(name)?;
        Ok(CachedKernel { program_serial: program.serial, name: name.into(), kernel })
    }

    fn set_argument(
        &mut self,
        kernel: &Kernel,
        position: u32,
        argument: KernelArgument,
    ) -> Result<()> {
        let set = |size: usize, pointer: *const u8| {
            // SAFETY: the pointer is null or has `size` bytes, which the driver copies.
            unsafe { cl3::kernel::set_kernel_arg(kernel.get(), position, size, pointer.cast()) }
                .called("clSetKernelArg")
                .map_err(|error| error.about(parameter_words(kernel, position)))
        };
        let handle: cl_mem = match argument {
            KernelArgument::Bytes(bytes) => return set(bytes.len(), bytes.as_ptr()),
            KernelArgument::Local(size) => return set(size, ptr::null()),
            KernelArgument::Null => ptr::null_mut(),
            KernelArgument::Buffer(Buffer::Plain(index)) => self.buffers[index].handle(),
            KernelArgument::Buffer(Buffer::Image(index)) => self.images[index].handle(),
            KernelArgument::Sampler(state) => {
                let sampler = image::sampler(&self.context.handle, state)?;
                let handle = sampler.get();
                self.samplers.push(sampler);
                handle
            }
        };
        set(size_of::<cl_mem>(), (&raw const handle).cast())
    }
}

/// Such as "argument 2 (`count`)". OpenCL counts them from 0.
fn parameter_words(kernel: &Kernel, position: u32) -> String {
    match kernel.get_arg_name(position) {
        Ok(name) if !name.is_empty() => format!("argument {position} (`{name}`)"),
        _ => format!("argument {position}"),
    }
}

/// How long a launch took by the device's clock, unless the driver's times make no sense.
fn nanoseconds(launch: &Event) -> Option<u64> {
    let start = launch.profiling_command_start().ok().filter(|&start| start > 0)?;
    launch.profiling_command_end().ok()?.checked_sub(start)
}

impl Queue for OpenClQueue<'_> {
    fn allocate_buffer(
        &mut self,
        bytes: usize,
        window: Range<usize>,
        readback: Readback,
    ) -> Result<Buffer> {
        self.buffers.push(OpenClBuffer::new(self.context, &self.queue, bytes, window, readback)?);
        Ok(Buffer::Plain(self.buffers.len() - 1))
    }

    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer> {
        self.images.push(ImageObject::new(&self.context.handle, image, shape)?);
        Ok(Buffer::Image(self.images.len() - 1))
    }

    fn release_all(&mut self) -> Result<()> {
        self.end_fetches()?;
        // They are freed at the end, when the queue has finished with them.
        let buffers = std::mem::take(&mut self.buffers);
        for buffer in &buffers {
            buffer.unpin(&self.queue)?;
        }
        let finished = self.finish().map(drop);
        self.images.clear();
        self.samplers.clear();
        finished
    }

    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()> {
        match buffer {
            Buffer::Plain(index) => {
                self.end_fetches()?;
                self.buffers[index].write(&self.queue, bytes)
            }
            Buffer::Image(index) => self.images[index].write(&self.queue, bytes),
        }
    }

    fn write_at(&mut self, to: BufferPlace, bytes: &[u8]) -> Result<()> {
        self.end_fetches()?;
        self.buffers[to.index()].write_at(&self.queue, to.offset, bytes)
    }

    fn copy(&mut self, from: BufferPlace, to: BufferPlace, length: usize) -> Result<()> {
        self.end_fetches()?;
        let [source, destination] = self
            .buffers
            .get_disjoint_mut([from.index(), to.index()])
            .expect("there are two buffers");
        destination.copy_from(&self.queue, source, from.offset..from.offset + length, to.offset)
    }

    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()> {
        let Buffer::Plain(index) = buffer else { return self.write(buffer, &vec![byte; length]) };
        self.end_fetches()?;
        self.buffers[index].fill(&self.queue, length, byte)
    }

    fn launch(
        &mut self,
        program: &dyn Program,
        symbol: &str,
        arguments: &[KernelArgument],
        geometry: Geometry,
    ) -> Result<()> {
        self.end_fetches()?;
        let program = (program as &dyn Any).downcast_ref::<OpenClProgram>();
        let program = program.ok_or(CL_INVALID_PROGRAM).called("clCreateKernel")?;
        let cached = self.take_kernel(program, symbol)?;
        for (position, &argument) in (0..).zip(arguments) {
            self.set_argument(&cached.kernel, position, argument)?;
        }
        if self.launches.is_empty() {
            self.first_launch = Instant::now();
        }
        // SAFETY: the three lists have the same length. What the kernel does is the user's to answer
        // for, which is why this runs in a process of its own.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                cached.kernel.get(),
                geometry.global.len() as u32,
                geometry.offset.map_or(ptr::null(), <[usize]>::as_ptr),
                geometry.global.as_ptr(),
                geometry.local.map_or(ptr::null(), <[usize]>::as_ptr),
                &[],
            )
        };
        self.launches.push(event.called("clEnqueueNDRangeKernel")?);
        self.last_kernel = Some(cached);
        Ok(())
    }

    fn finish(&mut self) -> Result<f64> {
        self.queue.finish().waited_in("clFinish")?;
        let waited = self.first_launch.elapsed().as_secs_f64();
        let mut seconds = 0.0;
        for event in self.launches.drain(..) {
            let status = event.command_execution_status().called("clGetEventInfo")?.0;
            if status < 0 {
                return Err(status).waited_in("a kernel, by clFinish,");
            }
            seconds += nanoseconds(&event).map_or(waited, |time| time as f64 * 1e-9);
        }
        // The kernels ran within the wait, which is also the best guess if their times are unknown.
        Ok(seconds.min(waited))
    }

    fn padding_changed(&mut self, image: Buffer) -> Result<bool> {
        match image {
            Buffer::Plain(_) => Ok(false),
            Buffer::Image(index) => self.images[index].padding_changed(&self.queue),
        }
    }

    fn fetch(&mut self, buffer: Buffer, length: usize) -> Result<()> {
        match buffer {
            Buffer::Plain(index) => self.buffers[index].fetch(&self.queue, length),
            Buffer::Image(index) => self.images[index].fetch(&self.queue),
        }
    }

    fn contents(&self, buffer: Buffer) -> &[u8] {
        match buffer {
            Buffer::Plain(index) => self.buffers[index].contents(),
            Buffer::Image(index) => &self.images[index].texels,
        }
    }
}

impl Drop for OpenClQueue<'_> {
    fn drop(&mut self) {
        let _ = self.release_all();
    }
}
