//! An image of OpenCL or a texture of CUDA, as an argument of a kernel test.

use crate::value::{Language, Texture};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub const ALL: [Access; 3] = [Access::Read, Access::Write, Access::ReadWrite];

    /// Its qualifier in OpenCL C.
    pub fn name(self) -> &'static str {
        match self {
            Access::Read => "read_only",
            Access::Write => "write_only",
            Access::ReadWrite => "read_write",
        }
    }
}

/// What an argument's `type` can say that it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageType {
    /// The type in OpenCL C, or the function that fetches from it in CUDA.
    pub name: &'static str,
    pub language: Language,
    pub axes: usize,
    /// It is an array of images.
    pub layered: bool,
    /// It has six faces.
    pub cube: bool,
    /// Its texels lie in an ordinary buffer, and are read without a sampler.
    pub over_buffer: bool,
    /// Its texels are depths and not colours.
    pub depth: bool,
}

impl ImageType {
    const fn opencl(name: &'static str, axes: usize) -> ImageType {
        let language = Language::OpenCl;
        ImageType {
            name,
            language,
            axes,
            layered: false,
            cube: false,
            over_buffer: false,
            depth: false,
        }
    }

    const fn cuda(name: &'static str, axes: usize) -> ImageType {
        ImageType { language: Language::Cuda, ..ImageType::opencl(name, axes) }
    }

    pub const ALL: [ImageType; 16] = [
        Self::opencl("image1d_t", 1),
        ImageType { over_buffer: true, ..Self::opencl("image1d_buffer_t", 1) },
        ImageType { layered: true, ..Self::opencl("image1d_array_t", 1) },
        Self::opencl("image2d_t", 2),
        ImageType { layered: true, ..Self::opencl("image2d_array_t", 2) },
        ImageType { depth: true, ..Self::opencl("image2d_depth_t", 2) },
        ImageType { layered: true, depth: true, ..Self::opencl("image2d_array_depth_t", 2) },
        Self::opencl("image3d_t", 3),
        Self::cuda("tex1D", 1),
        ImageType { over_buffer: true, ..Self::cuda("tex1Dfetch", 1) },
        ImageType { layered: true, ..Self::cuda("tex1DLayered", 1) },
        Self::cuda("tex2D", 2),
        ImageType { layered: true, ..Self::cuda("tex2DLayered", 2) },
        Self::cuda("tex3D", 3),
        ImageType { cube: true, ..Self::cuda("texCubemap", 2) },
        ImageType { cube: true, layered: true, ..Self::cuda("texCubemapLayered", 2) },
    ];

    /// How many sizes follow its name in a spec.
    pub fn sizes(self) -> usize {
        self.axes + usize::from(self.layered) + usize::from(self.cube)
    }
}

pub struct Image {
    pub image_type: ImageType,
    pub texture: Texture,
    pub access: Access,
    /// The bytes of a row of the host memory that it is made over; 0 if the driver chooses.
    pub row_pitch: usize,
    /// The same for a slice.
    pub slice_pitch: usize,
    /// What the spec says of a texture's own sampler.
    pub sampler_words: String,
}

impl Image {
    pub fn is_over_buffer(&self) -> bool {
        self.image_type.over_buffer
    }

    /// Its type, as a spec would write it. Only a texture has its own sampler, and it has no qualifier.
    pub fn declared(&self) -> String {
        let name = self.image_type.name;
        match self.texture.sampler {
            Some(_) => name.into(),
            None => format!("{} {name}", self.access.name()),
        }
    }
}
