//! CUDA's texture objects, with the arrays or the linear memory behind them.

use super::Context;
use super::capabilities::attribute;
use crate::device::{ApiError, ErrorKind, Result};
use crate::spec::model::Image;
use crate::value::{Address, Encoding, Sampler, Scalar, Texture};
use cudarc::driver::sys::{
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
    CUaddress_mode::*, CUarray, CUarray_format, CUarray_format::*, CUdevice_attribute,
    CUdevice_attribute::*, CUdeviceptr, CUfilter_mode::*, CUmemorytype::*, CUmipmappedArray,
    CUresourcetype::*, CUstream, CUtexObject,
};
use std::ptr::null_mut;

enum Storage {
    Linear(CUdeviceptr),
    Array(CUarray),
    Mipmapped(CUmipmappedArray),
}

pub(super) struct TextureObject {
    pub handle: CUtexObject,
    /// Those last written or read, with every level in the room of the first.
    pub texels: Vec<u8>,
    storage: Storage,
    texture: Texture,
    /// Width, height, and depth or layers and faces.
    region: [usize; 3],
}

fn array_format(scalar: Scalar) -> CUarray_format {
    match scalar {
        Scalar::Char => CU_AD_FORMAT_SIGNED_INT8,
        Scalar::Uchar => CU_AD_FORMAT_UNSIGNED_INT8,
        Scalar::Short => CU_AD_FORMAT_SIGNED_INT16,
        Scalar::Ushort => CU_AD_FORMAT_UNSIGNED_INT16,
        Scalar::Int => CU_AD_FORMAT_SIGNED_INT32,
        Scalar::Uint => CU_AD_FORMAT_UNSIGNED_INT32,
        Scalar::Half => CU_AD_FORMAT_HALF,
        _ => CU_AD_FORMAT_FLOAT,
    }
}

/// The limits of the width, the height, and the depth or the layers.
#[rustfmt::skip]
fn limits(image: &Image) -> [Option<CUdevice_attribute>; 3] {
    match (image.texture.axes, image.texture.layered, image.texture.cube) {
        _ if image.is_over_buffer() => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH), None, None],
        (1, false, _) if image.texture.levels > 0 => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH), None, None],
        (1, false, _) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH), None, None],
        (1, true, _) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH), None, Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS)],
        (_, false, true) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH), None, None],
        (_, true, true) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH), None, Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS)],
        (2, false, _) if image.texture.levels > 0 => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH), Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT), None],
        (2, false, _) => [Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH), Some(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT), None],
        (2, true, _) => [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS].map(Some),
        _ => [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH].map(Some),
    }
}

fn sampling(texture: &Texture) -> CUDA_TEXTURE_DESC {
    let sampler = texture.sampler.unwrap_or(Sampler::NONE);
    let filter =
        |linear: bool| if linear { CU_TR_FILTER_MODE_LINEAR } else { CU_TR_FILTER_MODE_POINT };
    // A 1D fetch is a 2D one at y = 0, where a border above the only row would take half of the weight.
    let modes = [0, 1, 2]
        .map(|axis| if axis < texture.axes { sampler.address[axis] } else { Address::None });
    // The optimization snaps the weight between two levels to 0 or 1 by a rule of its own.
    let flags = [
        (texture.format.encoding() == Encoding::Integer, sys::CU_TRSF_READ_AS_INTEGER),
        (sampler.normalized, sys::CU_TRSF_NORMALIZED_COORDINATES),
        (true, sys::CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
    ];
    CUDA_TEXTURE_DESC {
        addressMode: modes.map(|mode| match mode {
            Address::None | Address::ClampToEdge => CU_TR_ADDRESS_MODE_CLAMP,
            Address::Border => CU_TR_ADDRESS_MODE_BORDER,
            Address::Repeat => CU_TR_ADDRESS_MODE_WRAP,
            Address::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        }),
        filterMode: filter(sampler.linear),
        flags: flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum(),
        maxAnisotropy: 1,
        mipmapFilterMode: filter(sampler.linear_between_levels),
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: texture.levels.saturating_sub(1) as f32,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}

impl TextureObject {
    /// `shape` has the levels first, if there are any, and the width last. The context is current.
    pub fn new(context: Context, image: &Image, shape: &[usize]) -> Result<TextureObject> {
        let texture = image.texture;
        let level = &shape[usize::from(texture.levels > 0)..];
        let (outer, plane) = level.split_at(level.len() - texture.axes.min(2));
        let region = [
            plane[plane.len() - 1],
            if texture.axes > 1 { plane[0] } else { 1 },
            outer.iter().product(),
        ];
        for (size, limit) in region.into_iter().zip(limits(image)) {
            if limit
                .map(|name| attribute(context.device, name))
                .transpose()?
                .is_some_and(|most| size as u64 > most)
            {
                let name = "a size past the device's limit";
                return Err(ApiError::new("making a texture", name, ErrorKind::TooLarge));
            }
        }
        let (format, channels) =
            (array_format(texture.format.scalar()), texture.format.channels().into());
        let flags = [
            (texture.layered, sys::CUDA_ARRAY3D_LAYERED),
            (texture.cube, sys::CUDA_ARRAY3D_CUBEMAP),
        ];
        let array = CUDA_ARRAY3D_DESCRIPTOR {
            Width: region[0],
            Height: if texture.axes > 1 { region[1] } else { 0 },
            Depth: if outer.is_empty() { 0 } else { region[2] },
            Format: format,
            NumChannels: channels,
            Flags: flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum(),
        };
        let bytes = shape.iter().product::<usize>() * texture.format.element().size();
        // SAFETY: all zeros is a valid description, and the one in use is filled in.
        unsafe {
            let mut resource: CUDA_RESOURCE_DESC = std::mem::zeroed();
            let storage = if image.is_over_buffer() {
                resource.resType = CU_RESOURCE_TYPE_LINEAR;
                let linear = &mut resource.res.linear;
                (linear.format, linear.numChannels, linear.sizeInBytes) = (format, channels, bytes);
                linear.devPtr = cu_get!(cuMemAlloc_v2(bytes))?;
                Storage::Linear(linear.devPtr)
            } else if texture.levels > 0 {
                resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
                let made = cu_get!(cuMipmappedArrayCreate(&array, texture.levels as u32))?;
                resource.res.mipmap.hMipmappedArray = made;
                Storage::Mipmapped(made)
            } else {
                // CUDA promises a gather only from an array that was made for it, which has to be small enough.
                let most =
                    attribute(context.device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH)?;
                let gathers = texture.axes == 2
                    && outer.is_empty()
                    && region[0].max(region[1]) as u64 <= most;
                let flags = if gathers { sys::CUDA_ARRAY3D_TEXTURE_GATHER } else { array.Flags };
                let made = cu_get!(cuArray3DCreate_v2(&CUDA_ARRAY3D_DESCRIPTOR {
                    Flags: flags,
                    ..array
                }))?;
                resource.res.array.hArray = made;
                Storage::Array(made)
            };
            let mut object =
                TextureObject { handle: 0, texels: vec![0; bytes], storage, texture, region };
            object.handle =
                cu_get!(cuTexObjectCreate(&resource, &sampling(&texture), std::ptr::null()))?;
            Ok(object)
        }
    }

    pub fn write(&mut self, stream: CUstream, texels: &[u8]) -> Result<()> {
        let length = self.texels.len();
        self.texels.copy_from_slice(&texels[..length]);
        self.copy(stream, true)
    }

    pub fn read(&mut self, stream: CUstream) -> Result<()> {
        self.copy(stream, false)
    }

    fn copy(&mut self, stream: CUstream, to_device: bool) -> Result<()> {
        let ([width, height, depth], texel) = (self.region, self.texture.format.element().size());
        for (level, texels) in self.texels.chunks_mut(width * height * depth * texel).enumerate() {
            let device = match self.storage {
                Storage::Linear(address) => (CU_MEMORYTYPE_DEVICE, null_mut(), address, null_mut()),
                Storage::Array(array) => (CU_MEMORYTYPE_ARRAY, null_mut(), 0, array),
                Storage::Mipmapped(levels) => {
                    // SAFETY: the array has this level.
                    let array = unsafe { cu_get!(cuMipmappedArrayGetLevel(levels, level as u32)) }?;
                    (CU_MEMORYTYPE_ARRAY, null_mut(), 0, array)
                }
            };
            let host = (CU_MEMORYTYPE_HOST, texels.as_mut_ptr(), 0, null_mut());
            let (from, to) = if to_device { (host, device) } else { (device, host) };
            let halved = |size: usize| (size >> level).max(1);
            let copy = CUDA_MEMCPY3D {
                srcXInBytes: 0,
                srcY: 0,
                srcZ: 0,
                srcLOD: 0,
                srcMemoryType: from.0,
                srcHost: from.1.cast(),
                srcDevice: from.2,
                srcArray: from.3,
                reserved0: null_mut(),
                srcPitch: width * texel,
                srcHeight: height,
                dstXInBytes: 0,
                dstY: 0,
                dstZ: 0,
                dstLOD: 0,
                dstMemoryType: to.0,
                dstHost: to.1.cast(),
                dstDevice: to.2,
                dstArray: to.3,
                reserved1: null_mut(),
                dstPitch: width * texel,
                dstHeight: height,
                WidthInBytes: halved(width) * texel,
                Height: halved(height),
                Depth: if self.texture.axes == 3 { halved(depth) } else { depth },
            };
            // SAFETY: `texels` has the room of the first level, and outlives the wait.
            unsafe { cu!(cuMemcpy3DAsync_v2(&copy, stream)) }?;
        }
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(stream)) }
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // SAFETY: its stream has waited for all work, and has made the context current.
        let _ = unsafe {
            let _ = cu!(cuTexObjectDestroy(self.handle));
            match self.storage {
                Storage::Linear(address) => cu!(cuMemFree_v2(address)),
                Storage::Array(array) => cu!(cuArrayDestroy(array)),
                Storage::Mipmapped(levels) => cu!(cuMipmappedArrayDestroy(levels)),
            }
        };
    }
}
