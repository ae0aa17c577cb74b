//! An OpenCL command queue with its buffers and kernels.

use super::image::{self, ImageObject};
use super::{Built, Called, OpenCl};
use crate::device::{Buffer, Geometry, Program, Queue, Result, Value};
use crate::spec::model::Image;
use opencl3::command_queue::{self, CL_QUEUE_PROFILING_ENABLE};
use opencl3::error_codes::CL_INVALID_PROGRAM;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{
    self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_mem};
use std::any::Any;
use std::ops::Range;
use std::ptr;
use std::time::Instant;

type Memory = memory::Buffer<u8>;

/// Where `fetch` puts a buffer's bytes.
enum Host {
    /// The buffer itself, while it is mapped.
    Mapped(Option<*mut u8>),
    /// Page-locked memory, mapped for good, which a GPU can copy to at full speed.
    Pinned(Memory, *mut u8),
    Plain(Vec<u8>),
}

struct Allocation {
    window: Option<Memory>,
    whole: Memory,
    size: usize,
    host: Host,
    fetched: usize,
}

pub(super) struct CommandQueue<'a> {
    device: &'a OpenCl,
    allocations: Vec<Allocation>,
    /// Each with the texels last fetched.
    images: Vec<(ImageObject, Vec<u8>)>,
    samplers: Vec<memory::Sampler>,
    /// The kernel last launched: its program's serial, its name, and itself.
    kernel: Option<(u64, String, Kernel)>,
    /// The launches since the last wait, and when the first of them began.
    launches: Vec<Event>,
    first_launch: Instant,
    queue: command_queue::CommandQueue,
}

// SAFETY: the pointers are mappings that this queue alone uses, and OpenCL objects may change threads.
unsafe impl Send for CommandQueue<'_> {}

impl<'a> CommandQueue<'a> {
    pub fn new(device: &'a OpenCl) -> Result<CommandQueue<'a>> {
        let queue =
            command_queue::CommandQueue::create_default(&device.context, CL_QUEUE_PROFILING_ENABLE);
        let queue = queue.called("clCreateCommandQueue")?;
        Ok(CommandQueue {
            device,
            allocations: Vec::new(),
            images: Vec::new(),
            samplers: Vec::new(),
            kernel: None,
            launches: Vec::new(),
            first_launch: Instant::now(),
            queue,
        })
    }

    fn create(&self, flags: u64, size: usize) -> Result<Memory> {
        // SAFETY: there is no host pointer.
        unsafe { Memory::create(&self.device.context, flags, size, ptr::null_mut()) }
            .called("clCreateBuffer")
    }

    fn map(&self, memory: &Memory, flags: u64, length: usize) -> Result<*mut u8> {
        let mut mapped: cl_mem = ptr::null_mut();
        // SAFETY: the call blocks, and the driver checks the length.
        unsafe {
            self.queue.enqueue_map_buffer(memory, CL_BLOCKING, flags, 0, length, &mut mapped, &[])
        }
        .called("clEnqueueMapBuffer")?;
        Ok(mapped.cast())
    }

    fn unmap(queue: &command_queue::CommandQueue, memory: &Memory, mapped: *mut u8) -> Result<()> {
        // SAFETY: `mapped` came from mapping `memory`, and `contents` no longer lends it out.
        unsafe { queue.enqueue_unmap_mem_object(memory.get(), mapped.cast(), &[]) }
            .called("clEnqueueUnmapMemObject")
            .map(drop)
    }

    /// Hands every buffer back to the device.
    fn end_fetches(&mut self) -> Result<()> {
        self.allocations.iter_mut().try_for_each(|allocation| allocation.end_fetch(&self.queue))
    }

    fn set_arguments(&mut self, kernel: &Kernel, values: &[Value]) -> Result<()> {
        for (position, value) in (0..).zip(values) {
            let handle = match value {
                Value::Buffer(Buffer::Image(index)) => self.images[*index].0.handle(),
                Value::Sampler(sampler) => {
                    self.samplers.push(image::sampler(&self.device.context, sampler)?);
                    self.samplers[self.samplers.len() - 1].get()
                }
                Value::Buffer(Buffer::Plain(index)) => {
                    let allocation = &self.allocations[*index];
                    allocation.window.as_ref().unwrap_or(&allocation.whole).get()
                }
                _ => ptr::null_mut(),
            };
            let (size, pointer) = match value {
                Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Value::Buffer(_) | Value::Sampler(_) | Value::Null => {
                    (size_of::<cl_mem>(), (&raw const handle).cast())
                }
                Value::Local(bytes) => (*bytes, ptr::null()),
            };
            // SAFETY: the pointer is null or has `size` bytes, which the driver copies.
            unsafe { cl3::kernel::set_kernel_arg(kernel.get(), position, size, pointer) }
                .called("clSetKernelArg")
                .map_err(|error| error.about(parameter_words(kernel, position)))?;
        }
        Ok(())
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

impl Allocation {
    fn end_fetch(&mut self, queue: &command_queue::CommandQueue) -> Result<()> {
        self.fetched = 0;
        match &mut self.host {
            Host::Mapped(mapped) => {
                mapped.take().map_or(Ok(()), |at| CommandQueue::unmap(queue, &self.whole, at))
            }
            _ => Ok(()),
        }
    }
}

impl Queue for CommandQueue<'_> {
    fn allocate(&mut self, size: usize, window: Range<usize>, streamed: bool) -> Result<Buffer> {
        let whole = self.create(CL_MEM_READ_WRITE, size)?;
        // SAFETY: the driver checks the range.
        let window = (window != (0..size))
            .then(|| unsafe { whole.create_sub_buffer(0, window.start, window.len()) });
        let host = if self.device.shares_memory {
            Host::Mapped(None)
        } else if streamed {
            let pinned = self.create(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size)?;
            let mapped = self.map(&pinned, CL_MAP_READ | CL_MAP_WRITE, size)?;
            Host::Pinned(pinned, mapped)
        } else {
            Host::Plain(Vec::new())
        };
        let window = window.transpose().called("clCreateSubBuffer")?;
        self.allocations.push(Allocation { window, whole, size, host, fetched: 0 });
        Ok(Buffer::Plain(self.allocations.len() - 1))
    }

    fn allocate_image(&mut self, image: &Image, shape: &[usize]) -> Result<Buffer> {
        self.images.push((ImageObject::new(&self.device.context, image, shape)?, Vec::new()));
        Ok(Buffer::Image(self.images.len() - 1))
    }

    fn release_all(&mut self) -> Result<()> {
        self.end_fetches()?;
        let allocations = std::mem::take(&mut self.allocations);
        for allocation in &allocations {
            if let Host::Pinned(pinned, mapped) = &allocation.host {
                Self::unmap(&self.queue, pinned, *mapped)?;
            }
        }
        let finished = self.finish().map(drop);
        self.images.clear();
        self.samplers.clear();
        finished
    }

    fn write(&mut self, buffer: Buffer, bytes: &[u8]) -> Result<()> {
        let index = match buffer {
            Buffer::Plain(index) => index,
            Buffer::Image(index) => return self.images[index].0.write(&self.queue, bytes),
        };
        self.end_fetches()?;
        let Allocation { whole, host, size, .. } = &mut self.allocations[index];
        let (bytes, blocking) = match host {
            Host::Pinned(_, mapped) => {
                // SAFETY: the mapping has `size` bytes, and every round of work on it ends with `finish`.
                let staged =
                    &mut unsafe { std::slice::from_raw_parts_mut(*mapped, *size) }[..bytes.len()];
                staged.copy_from_slice(bytes);
                (&*staged, CL_NON_BLOCKING)
            }
            _ => (bytes, CL_BLOCKING),
        };
        // SAFETY: either the call blocks or the bytes are this queue's own.
        unsafe { self.queue.enqueue_write_buffer(whole, blocking, 0, bytes, &[]) }
            .called("clEnqueueWriteBuffer")
            .map(drop)
    }

    fn fill(&mut self, buffer: Buffer, length: usize, byte: u8) -> Result<()> {
        let Buffer::Plain(index) = buffer else { return self.write(buffer, &vec![byte; length]) };
        self.end_fetches()?;
        let pattern = [byte; 128];
        let pattern = &pattern[..1 << length.trailing_zeros().min(7)];
        // SAFETY: the driver copies the pattern before it returns.
        unsafe {
            self.queue.enqueue_fill_buffer(
                &mut self.allocations[index].whole,
                pattern,
                0,
                length,
                &[],
            )
        }
        .called("clEnqueueFillBuffer")
        .map(drop)
    }

    fn launch(
        &mut self,
        program: &dyn Program,
        name: &str,
        values: &[Value],
        geometry: Geometry,
    ) -> Result<()> {
        self.end_fetches()?;
        let built = (program as &dyn Any)
            .downcast_ref::<Built>()
            .ok_or(CL_INVALID_PROGRAM)
            .called("clCreateKernel")?;
        let cached = self
            .kernel
            .take()
            .filter(|(serial, cached, _)| *serial == built.serial && cached == name);
        let kernel = cached.map_or_else(|| built.kernel(name), |(_, _, kernel)| Ok(kernel))?;
        self.set_arguments(&kernel, values)?;
        let Geometry { global, local, offset, .. } = geometry;
        let [local, offset] =
            [local, offset].map(|sizes| sizes.map_or(ptr::null(), <[usize]>::as_ptr));
        if self.launches.is_empty() {
            self.first_launch = Instant::now();
        }
        // SAFETY: the three lists have the same length. What the kernel does is the user's to answer
        // for, which is why this runs in a process of its own.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                global.len() as u32,
                offset,
                global.as_ptr(),
                local,
                &[],
            )
        };
        self.launches.push(event.called("clEnqueueNDRangeKernel")?);
        self.kernel = Some((built.serial, name.into(), kernel));
        Ok(())
    }

    fn finish(&mut self) -> Result<f64> {
        self.queue.finish().called("clFinish")?;
        let waited = self.first_launch.elapsed().as_secs_f64();
        let mut seconds = 0.0;
        for event in self.launches.drain(..) {
            let status = event.command_execution_status().called("clGetEventInfo")?.0;
            if status < 0 {
                return Err(status).called("a kernel, by clFinish,");
            }
            seconds += nanoseconds(&event).map_or(waited, |time| time as f64 * 1e-9);
        }
        // The kernels ran within the wait, which is also the best guess if their times are unknown.
        Ok(seconds.min(waited))
    }

    fn padding_changed(&mut self, image: Buffer) -> Result<bool> {
        match image {
            Buffer::Image(index) => self.images[index].0.padding_changed(&self.queue),
            Buffer::Plain(_) => Ok(false),
        }
    }

    fn fetch(&mut self, buffer: Buffer, length: usize) -> Result<()> {
        let index = match buffer {
            Buffer::Plain(index) => index,
            Buffer::Image(index) => {
                let (image, texels) = &mut self.images[index];
                return image.read(&self.queue, texels);
            }
        };
        self.allocations[index].end_fetch(&self.queue)?;
        let length = length.min(self.allocations[index].size);
        if let Host::Mapped(_) = self.allocations[index].host {
            self.allocations[index].host = Host::Mapped(Some(self.map(
                &self.allocations[index].whole,
                CL_MAP_READ,
                length,
            )?));
        }
        let allocation = &mut self.allocations[index];
        let copy = match &mut allocation.host {
            Host::Mapped(_) => None,
            // SAFETY: the mapping has `size` bytes, and `&mut self` excludes any other use of it.
            Host::Pinned(_, mapped) => {
                Some(unsafe { std::slice::from_raw_parts_mut(*mapped, length) })
            }
            Host::Plain(bytes) => {
                bytes.resize(length, 0);
                Some(&mut bytes[..])
            }
        };
        if let Some(copy) = copy {
            // SAFETY: `copy` outlives the wait that follows.
            unsafe {
                self.queue.enqueue_read_buffer(&allocation.whole, CL_NON_BLOCKING, 0, copy, &[])
            }
            .called("clEnqueueReadBuffer")?;
            self.queue.finish().called("clFinish")?;
        }
        allocation.fetched = length;
        Ok(())
    }

    fn contents(&self, buffer: Buffer) -> &[u8] {
        let allocation = match buffer {
            Buffer::Plain(index) => &self.allocations[index],
            Buffer::Image(index) => return &self.images[index].1,
        };
        match &allocation.host {
            // SAFETY: `fetched` bytes are mapped, and stay so while `self` is borrowed.
            Host::Mapped(Some(mapped)) | Host::Pinned(_, mapped) => unsafe {
                std::slice::from_raw_parts(*mapped, allocation.fetched)
            },
            Host::Mapped(None) => &[],
            Host::Plain(bytes) => &bytes[..allocation.fetched],
        }
    }
}

impl Drop for CommandQueue<'_> {
    fn drop(&mut self) {
        let _ = self.release_all();
    }
}
