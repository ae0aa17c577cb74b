//! CUDA's texture objects, with the arrays or the linear memory behind them.

use super::capabilities::attribute;
use super::context::PrimaryContext;
use crate::device::{ApiError, ErrorKind, Result};
use crate::spec::model::Image;
use crate::value::{Address, Encoding, Sampler, Scalar, Texture};
use cudarc::driver::sys::{
    self, CUDA_ARRAY3D_DESCRIPTOR, CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC,
    CUaddress_mode::*, CUarray, CUarray_format, CUarray_format::*, CUdevice_attribute,
    CUdevice_attribute::*, CUdeviceptr, CUfilter_mode::*, CUmemorytype, CUmemorytype::*,
    CUmipmappedArray, CUresourcetype::*, CUstream, CUtexObject,
};
use std::ptr::null_mut;

enum TextureStorage {
    Linear(CUdeviceptr),
    Array(CUarray),
    Mipmapped(CUmipmappedArray),
}

pub(super) struct TextureObject {
    pub handle: CUtexObject,
    /// Those last written or read, with every level in the room of the first.
    pub texels: Vec<u8>,
    storage: TextureStorage,
    texture: Texture,
    extent: TextureExtent,
}

/// The size of a texture's first level, in texels.
#[derive(Clone, Copy, Debug, PartialEq)]
struct TextureExtent {
    width: usize,
    height: usize,
    /// The slices, or the layers and faces; `None` for a single row or plane.
    depth: Option<usize>,
}

impl TextureExtent {
    /// `shape` has the levels first, if there are any, and the width last.
    fn of(texture: &Texture, shape: &[usize]) -> TextureExtent {
        let level = &shape[usize::from(texture.levels > 0)..];
        let (outer, plane) = level.split_at(level.len() - texture.axes.min(2));
        TextureExtent {
            width: plane[plane.len() - 1],
            height: if texture.axes > 1 { plane[0] } else { 1 },
            depth: (!outer.is_empty()).then(|| outer.iter().product()),
        }
    }

    fn region(self) -> [usize; 3] {
        [self.width, self.height, self.depth.unwrap_or(1)]
    }
}

#[derive(Clone, Copy)]
enum CopyDirection {
    ToDevice,
    ToHost,
}

/// One side of a copy. Its kind says which of the other fields the driver reads.
struct CopySide {
    kind: CUmemorytype,
    host: *mut u8,
    address: CUdeviceptr,
    array: CUarray,
}

impl CopySide {
    fn of_kind(kind: CUmemorytype) -> CopySide {
        CopySide { kind, host: null_mut(), address: 0, array: null_mut() }
    }
}

fn flag_if(condition: bool, flag: u32) -> u32 {
    if condition { flag } else { 0 }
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
    let flags = sys::CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION
        | flag_if(texture.format.encoding() == Encoding::Integer, sys::CU_TRSF_READ_AS_INTEGER)
        | flag_if(sampler.normalized, sys::CU_TRSF_NORMALIZED_COORDINATES);
    CUDA_TEXTURE_DESC {
        addressMode: modes.map(|mode| match mode {
            Address::None | Address::ClampToEdge => CU_TR_ADDRESS_MODE_CLAMP,
            Address::Border => CU_TR_ADDRESS_MODE_BORDER,
            Address::Repeat => CU_TR_ADDRESS_MODE_WRAP,
            Address::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        }),
        filterMode: filter(sampler.linear),
        flags,
        maxAnisotropy: 1,
        mipmapFilterMode: filter(sampler.linear_between_levels),
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: texture.levels.saturating_sub(1) as f32,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}

fn check_size(context: PrimaryContext, image: &Image, extent: TextureExtent) -> Result<()> {
    for (size, limit) in extent.region().into_iter().zip(limits(image)) {
        if let Some(limit) = limit
            && size as u64 > attribute(context.device, limit)?
        {
            let name = "a size past the device's limit";
            return Err(ApiError::new("making a texture", name, ErrorKind::TooLarge));
        }
    }
    Ok(())
}

fn array_descriptor(texture: &Texture, extent: TextureExtent) -> CUDA_ARRAY3D_DESCRIPTOR {
    CUDA_ARRAY3D_DESCRIPTOR {
        Width: extent.width,
        Height: if texture.axes > 1 { extent.height } else { 0 },
        Depth: extent.depth.unwrap_or(0),
        Format: array_format(texture.format.scalar()),
        NumChannels: texture.format.channels().into(),
        Flags: flag_if(texture.layered, sys::CUDA_ARRAY3D_LAYERED)
            | flag_if(texture.cube, sys::CUDA_ARRAY3D_CUBEMAP),
    }
}

impl TextureStorage {
    fn new(
        context: PrimaryContext,
        image: &Image,
        extent: TextureExtent,
        bytes: usize,
    ) -> Result<TextureStorage> {
        let texture = &image.texture;
        if image.is_over_buffer() {
            // SAFETY: the context is current.
            return unsafe { cu_get!(cuMemAlloc_v2(bytes)) }.map(TextureStorage::Linear);
        }
        let mut array = array_descriptor(texture, extent);
        if texture.levels > 0 {
            // SAFETY: as above.
            let made = unsafe { cu_get!(cuMipmappedArrayCreate(&array, texture.levels as u32)) };
            return made.map(TextureStorage::Mipmapped);
        }
        // CUDA promises a gather only from an array that was made for it, which has to be small enough.
        let most = attribute(context.device, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH)?;
        let is_one_plane = texture.axes == 2 && extent.depth.is_none();
        if is_one_plane && extent.width.max(extent.height) as u64 <= most {
            array.Flags = sys::CUDA_ARRAY3D_TEXTURE_GATHER;
        }
        // SAFETY: as above.
        unsafe { cu_get!(cuArray3DCreate_v2(&array)) }.map(TextureStorage::Array)
    }

    fn resource(&self, texture: &Texture, bytes: usize) -> CUDA_RESOURCE_DESC {
        // SAFETY: all zeros is a valid description.
        let mut resource: CUDA_RESOURCE_DESC = unsafe { std::mem::zeroed() };
        match *self {
            TextureStorage::Linear(address) => {
                resource.resType = CU_RESOURCE_TYPE_LINEAR;
                resource.res.linear.devPtr = address;
                resource.res.linear.format = array_format(texture.format.scalar());
                resource.res.linear.numChannels = texture.format.channels().into();
                resource.res.linear.sizeInBytes = bytes;
            }
            TextureStorage::Array(array) => {
                resource.resType = CU_RESOURCE_TYPE_ARRAY;
                resource.res.array.hArray = array;
            }
            TextureStorage::Mipmapped(levels) => {
                resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
                resource.res.mipmap.hMipmappedArray = levels;
            }
        }
        resource
    }

    /// One of its levels, as a side of a copy.
    fn level(&self, level: usize) -> Result<CopySide> {
        let array = match *self {
            TextureStorage::Linear(address) => {
                return Ok(CopySide { address, ..CopySide::of_kind(CU_MEMORYTYPE_DEVICE) });
            }
            TextureStorage::Array(array) => array,
            // SAFETY: the array is alive, and the driver checks the level.
            TextureStorage::Mipmapped(levels) => unsafe {
                cu_get!(cuMipmappedArrayGetLevel(levels, level as u32))?
            },
        };
        Ok(CopySide { array, ..CopySide::of_kind(CU_MEMORYTYPE_ARRAY) })
    }
}

impl TextureObject {
    /// `shape` has the levels first, if there are any, and the width last. The context is current.
    pub fn new(context: PrimaryContext, image: &Image, shape: &[usize]) -> Result<TextureObject> {
        let texture = image.texture;
        let extent = TextureExtent::of(&texture, shape);
        check_size(context, image, extent)?;
        let bytes = shape.iter().product::<usize>() * texture.format.element().size();
        let storage = TextureStorage::new(context, image, extent, bytes)?;
        let resource = storage.resource(&texture, bytes);
        // The object comes first, so that the storage is freed if the next call fails.
        let mut object =
            TextureObject { handle: 0, texels: vec![0; bytes], storage, texture, extent };
        // SAFETY: the resource is alive.
        object.handle = unsafe {
            cu_get!(cuTexObjectCreate(&resource, &sampling(&texture), std::ptr::null()))
        }?;
        Ok(object)
    }

    pub fn write(&mut self, stream: CUstream, texels: &[u8]) -> Result<()> {
        let length = self.texels.len();
        self.texels.copy_from_slice(&texels[..length]);
        self.copy(stream, CopyDirection::ToDevice)
    }

    pub fn fetch(&mut self, stream: CUstream) -> Result<()> {
        self.copy(stream, CopyDirection::ToHost)
    }

    fn copy(&mut self, stream: CUstream, direction: CopyDirection) -> Result<()> {
        let [width, height, depth] = self.extent.region();
        let texel = self.texture.format.element().size();
        for (level, texels) in self.texels.chunks_mut(width * height * depth * texel).enumerate() {
            let device = self.storage.level(level)?;
            let host =
                CopySide { host: texels.as_mut_ptr(), ..CopySide::of_kind(CU_MEMORYTYPE_HOST) };
            let (from, to) = match direction {
                CopyDirection::ToDevice => (host, device),
                CopyDirection::ToHost => (device, host),
            };
            let halved = |size: usize| (size >> level).max(1);
            let copy = CUDA_MEMCPY3D {
                srcXInBytes: 0,
                srcY: 0,
                srcZ: 0,
                srcLOD: 0,
                srcMemoryType: from.kind,
                srcHost: from.host.cast(),
                srcDevice: from.address,
                srcArray: from.array,
                reserved0: null_mut(),
                srcPitch: width * texel,
                srcHeight: height,
                dstXInBytes: 0,
                dstY: 0,
                dstZ: 0,
                dstLOD: 0,
                dstMemoryType: to.kind,
                dstHost: to.host.cast(),
                dstDevice: to.address,
                dstArray: to.array,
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
                TextureStorage::Linear(address) => cu!(cuMemFree_v2(address)),
                TextureStorage::Array(array) => cu!(cuArrayDestroy(array)),
                TextureStorage::Mipmapped(levels) => cu!(cuMipmappedArrayDestroy(levels)),
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::TexelFormat;

    fn plane() -> Texture {
        let format = TexelFormat::parse("R FLOAT").unwrap();
        Texture { format, axes: 2, layered: false, cube: false, levels: 0, sampler: None }
    }

    /// The width, height and depth of the array for a texture of this shape.
    fn sizes(texture: Texture, shape: &[usize]) -> [usize; 3] {
        let array = array_descriptor(&texture, TextureExtent::of(&texture, shape));
        [array.Width, array.Height, array.Depth]
    }

    #[test]
    fn an_array_has_zero_for_the_axes_that_it_lacks() {
        assert_eq!(sizes(plane(), &[4, 8]), [8, 4, 0]);
        assert_eq!(sizes(Texture { axes: 1, layered: true, ..plane() }, &[3, 8]), [8, 0, 3]);
        assert_eq!(sizes(Texture { axes: 3, levels: 2, ..plane() }, &[2, 3, 4, 8]), [8, 4, 3]);
        assert_eq!(
            sizes(Texture { cube: true, layered: true, ..plane() }, &[2, 6, 4, 4]),
            [4, 4, 12]
        );
    }
}
