//! OpenCL's image and sampler objects.

use super::error::NameCall;
use super::pitch::PitchedMemory;
use crate::device::Result;
use crate::spec::model::{Access, Image};
use crate::value::{Address, Sampler, TexelFormat};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::CL_INVALID_IMAGE_SIZE;
use opencl3::memory::{self, ClMem, cl_image_desc, cl_image_format};
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::ptr;

/// An image, with the memory that it is made over, if any.
pub(super) struct ImageObject {
    image: memory::Image,
    _buffer: Option<memory::Buffer<u8>>,
    /// Empty unless the image has a pitch.
    pitched: PitchedMemory,
    /// Width, height and depth, in which layers are the axis after the image's own.
    region: [usize; 3],
    bytes: usize,
    /// Those last fetched.
    pub texels: Vec<u8>,
}

/// The lists of orders and types follow OpenCL's constants, which have a depth-stencil entry more in each.
fn format(format: TexelFormat) -> cl_image_format {
    let past = |code: u32, last_before_gap: u32| code + u32::from(code > last_before_gap);
    cl_image_format {
        image_channel_order: past(memory::CL_R + format.order as u32, memory::CL_DEPTH),
        image_channel_data_type: past(memory::CL_SNORM_INT8 + format.data as u32, memory::CL_FLOAT),
    }
}

fn object_type(image: &Image) -> u32 {
    match (image.texture.axes, image.texture.layered) {
        _ if image.is_over_buffer() => memory::CL_MEM_OBJECT_IMAGE1D_BUFFER,
        (1, false) => memory::CL_MEM_OBJECT_IMAGE1D,
        (1, true) => memory::CL_MEM_OBJECT_IMAGE1D_ARRAY,
        (2, false) => memory::CL_MEM_OBJECT_IMAGE2D,
        (2, true) => memory::CL_MEM_OBJECT_IMAGE2D_ARRAY,
        _ => memory::CL_MEM_OBJECT_IMAGE3D,
    }
}

fn flags(image: &Image) -> u64 {
    match image.access {
        Access::Read => memory::CL_MEM_READ_ONLY,
        Access::Write => memory::CL_MEM_WRITE_ONLY,
        Access::ReadWrite => memory::CL_MEM_READ_WRITE,
    }
}

pub(super) fn is_supported(context: &Context, image: &Image) -> Result<bool> {
    // `CL_MEM_READ_WRITE` would also list formats that one kernel can read and only another write.
    let flags = match image.access {
        Access::ReadWrite => memory::CL_MEM_KERNEL_READ_AND_WRITE,
        Access::Read | Access::Write => flags(image),
    };
    let wanted = format(image.texture.format);
    let supported = context.get_supported_image_formats(flags, object_type(image));
    Ok(supported.called("clGetSupportedImageFormats")?.iter().any(|format| {
        format.image_channel_order == wanted.image_channel_order
            && format.image_channel_data_type == wanted.image_channel_data_type
    }))
}

pub(super) fn sampler(context: &Context, sampler: &Sampler) -> Result<memory::Sampler> {
    let address = match sampler.address[0] {
        Address::None => memory::CL_ADDRESS_NONE,
        Address::ClampToEdge => memory::CL_ADDRESS_CLAMP_TO_EDGE,
        Address::Border => memory::CL_ADDRESS_CLAMP,
        Address::Repeat => memory::CL_ADDRESS_REPEAT,
        Address::Mirror => memory::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampler.linear { memory::CL_FILTER_LINEAR } else { memory::CL_FILTER_NEAREST };
    memory::Sampler::create(context, sampler.normalized.into(), address, filter)
        .called("clCreateSampler")
}

impl ImageObject {
    /// `shape` has the width last.
    pub fn new(context: &Context, image: &Image, shape: &[usize]) -> Result<ImageObject> {
        let region = [0, 1, 2].map(|axis| shape.iter().rev().nth(axis).copied().unwrap_or(1));
        let bytes = region.iter().product::<usize>() * image.texture.format.element().size();
        // SAFETY: there is no host pointer.
        let buffer = image.is_over_buffer().then(|| unsafe {
            memory::Buffer::<u8>::create(context, flags(image), bytes, ptr::null_mut())
        });
        let buffer = buffer.transpose().called("clCreateBuffer")?;
        let [row, slice] =
            if buffer.is_some() { [0; 2] } else { [image.row_pitch, image.slice_pitch] };
        let mut pitched = PitchedMemory::default();
        if row > 0 || slice > 0 {
            let allocated = PitchedMemory::new(image, region, shape[0]);
            pitched = allocated.map_err(|_| CL_INVALID_IMAGE_SIZE).called("clCreateImage")?;
        }
        let description = cl_image_desc {
            image_type: object_type(image),
            image_width: region[0],
            image_height: if image.texture.axes > 1 { region[1] } else { 0 },
            image_depth: if image.texture.axes > 2 { region[2] } else { 0 },
            image_array_size: if image.texture.layered { shape[0] } else { 0 },
            image_row_pitch: row,
            image_slice_pitch: slice,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.as_ref().map_or(ptr::null_mut(), ClMem::get),
        };
        let (over_host, host) = if row > 0 {
            (memory::CL_MEM_USE_HOST_PTR, pitched.bytes.as_mut_ptr().cast())
        } else {
            (0, ptr::null_mut())
        };
        // SAFETY: `pitched` has room for the pitches, and lives as long as the image.
        let created = unsafe {
            memory::Image::create(
                context,
                flags(image) | over_host,
                &format(image.texture.format),
                &description,
                host,
            )
        };
        Ok(ImageObject {
            image: created.called("clCreateImage")?,
            _buffer: buffer,
            pitched,
            region,
            bytes,
            texels: Vec::new(),
        })
    }

    pub fn padding_changed(&self, queue: &CommandQueue) -> Result<bool> {
        if !self.pitched.has_padding() {
            return Ok(false);
        }
        // The host's memory is up to date, and may be read, only while the image is mapped.
        let mut mapped: cl_mem = ptr::null_mut();
        let (mut row, mut slice) = (0, 0);
        // SAFETY: the call blocks, and the region is the image's own.
        unsafe {
            queue.enqueue_map_image(
                &self.image,
                CL_BLOCKING,
                memory::CL_MAP_READ,
                [0; 3].as_ptr(),
                self.region.as_ptr(),
                &mut row,
                &mut slice,
                &mut mapped,
                &[],
            )
        }
        .waited_in("clEnqueueMapImage")?;
        let changed = self.pitched.padding_changed();
        // SAFETY: `mapped` came from mapping this image.
        unsafe { queue.enqueue_unmap_mem_object(self.handle(), mapped, &[]) }
            .called("clEnqueueUnmapMemObject")?;
        Ok(changed)
    }

    pub fn handle(&self) -> cl_mem {
        self.image.get()
    }

    pub fn write(&mut self, queue: &CommandQueue, texels: &[u8]) -> Result<()> {
        let from = texels[..self.bytes].as_ptr().cast_mut().cast();
        // SAFETY: the call blocks, and only reads the bytes of the region.
        unsafe {
            queue.enqueue_write_image(
                &mut self.image,
                CL_BLOCKING,
                [0; 3].as_ptr(),
                self.region.as_ptr(),
                0,
                0,
                from,
                &[],
            )
        }
        .called("clEnqueueWriteImage")
        .map(drop)
    }

    pub fn fetch(&mut self, queue: &CommandQueue) -> Result<()> {
        self.texels.resize(self.bytes, 0);
        // SAFETY: the call blocks, and `texels` has the bytes of the region.
        unsafe {
            queue.enqueue_read_image(
                &self.image,
                CL_BLOCKING,
                [0; 3].as_ptr(),
                self.region.as_ptr(),
                0,
                0,
                self.texels.as_mut_ptr().cast(),
                &[],
            )
        }
        .waited_in("clEnqueueReadImage")
        .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_have_opencls_codes_on_both_sides_of_the_gaps() {
        for (name, order, data) in [
            ("R SNORM_INT8", memory::CL_R, memory::CL_SNORM_INT8),
            ("DEPTH FLOAT", memory::CL_DEPTH, memory::CL_FLOAT),
            ("sRGBA UNORM_INT8", memory::CL_sRGBA, memory::CL_UNORM_INT8),
            ("RGBA UNORM_INT_101010_2", memory::CL_RGBA, memory::CL_UNORM_INT_101010_2),
        ] {
            let codes = format(TexelFormat::parse(name).unwrap());
            assert_eq!((codes.image_channel_order, codes.image_channel_data_type), (order, data));
        }
    }
}
