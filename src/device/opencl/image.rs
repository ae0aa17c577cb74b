//! OpenCL's image and sampler objects.

use super::Called;
use crate::device::Result;
use crate::spec::model::{Access, Image};
use crate::value::{Address, Sampler, TexelFormat};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::memory::{self, ClMem, cl_image_desc, cl_image_format};
use opencl3::types::{CL_BLOCKING, cl_mem};
use std::ops::Range;
use std::ptr;

/// An image, with the memory that it is made over, if any.
pub(super) struct ImageObject {
    image: memory::Image,
    _buffer: Option<memory::Buffer<u8>>,
    /// The host's memory that an image with a pitch is made over.
    pitched: Vec<u8>,
    /// The parts of it that no texel has.
    padding: Vec<Range<usize>>,
    region: [usize; 3],
    bytes: usize,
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
    [memory::CL_MEM_READ_ONLY, memory::CL_MEM_WRITE_ONLY, memory::CL_MEM_READ_WRITE]
        [image.access as usize]
}

pub(super) fn is_supported(context: &Context, image: &Image) -> Result<bool> {
    let flags = if image.access == Access::ReadWrite {
        memory::CL_MEM_KERNEL_READ_AND_WRITE
    } else {
        flags(image)
    };
    let (wanted, supported) = (
        format(image.texture.format),
        context.get_supported_image_formats(flags, object_type(image)),
    );
    let key =
        |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
    Ok(supported
        .called("clGetSupportedImageFormats")?
        .iter()
        .any(|format| key(format) == key(&wanted)))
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

/// What padding holds at first. It varies, so that no one value can overwrite it unseen.
fn padding_byte(offset: usize) -> u8 {
    (offset % 251) as u8 ^ 0x3f
}

/// The bytes up to `size` that are in no row. `pitches` are those of the second and third axes.
fn gaps(
    row_bytes: usize,
    region: [usize; 3],
    pitches: [usize; 2],
    size: usize,
) -> Vec<Range<usize>> {
    let mut gaps = Vec::new();
    let mut end_of_last = 0;
    for z in 0..region[2] {
        for y in 0..region[1] {
            let start = z * pitches[1] + y * pitches[0];
            gaps.push(end_of_last..start);
            end_of_last = start + row_bytes;
        }
    }
    gaps.push(end_of_last..size);
    gaps.retain(|gap| !gap.is_empty());
    gaps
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
        let [row, slice] = if buffer.is_some() { [0; 2] } else { image.pitches };
        let mut pitched = Vec::new();
        let size = row.saturating_mul(region[1] * region[2]).max(slice.saturating_mul(shape[0]));
        pitched
            .try_reserve_exact(size)
            .map_err(|_| opencl3::error_codes::CL_INVALID_IMAGE_SIZE)
            .called("clCreateImage")?;
        pitched.extend((0..size).map(padding_byte));
        let mut padding = Vec::new();
        if row > 0 {
            // The second axis of a 1D array is its layers, which lie a slice apart.
            let is_1d_array = image.texture.axes == 1 && image.texture.layered;
            let second = if is_1d_array { slice.max(row) } else { row };
            let row_bytes = region[0] * image.texture.format.element().size();
            padding = gaps(row_bytes, region, [second, slice.max(row * region[1])], size);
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
            (memory::CL_MEM_USE_HOST_PTR, pitched.as_mut_ptr().cast())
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
            padding,
            region,
            bytes,
        })
    }

    pub fn padding_changed(&self, queue: &CommandQueue) -> Result<bool> {
        if self.padding.is_empty() {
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
        .called("clEnqueueMapImage")?;
        let mut offsets = self.padding.iter().cloned().flatten();
        let changed = offsets.any(|offset| self.pitched[offset] != padding_byte(offset));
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

    pub fn read(&self, queue: &CommandQueue, texels: &mut Vec<u8>) -> Result<()> {
        texels.resize(self.bytes, 0);
        // SAFETY: the call blocks, and `texels` has the bytes of the region.
        unsafe {
            queue.enqueue_read_image(
                &self.image,
                CL_BLOCKING,
                [0; 3].as_ptr(),
                self.region.as_ptr(),
                0,
                0,
                texels.as_mut_ptr().cast(),
                &[],
            )
        }
        .called("clEnqueueReadImage")
        .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::gaps;

    #[test]
    fn padding_is_between_rows_and_between_slices() {
        assert_eq!(gaps(4, [1, 2, 2], [6, 16], 32), [4..6, 10..16, 20..22, 26..32]);
        assert_eq!(gaps(4, [1, 2, 1], [4, 8], 8), []);
    }
}
