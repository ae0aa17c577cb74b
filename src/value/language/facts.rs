//! The table of what differs between OpenCL C and CUDA.

use crate::value::{Address, ReadLimits};

pub struct LanguageFacts {
    /// The name in messages.
    pub title: &'static str,
    /// The values of a test's `language` key. The first is the one to write.
    pub names: &'static [&'static str],
    /// The endings of files in this language, in lower case.
    pub file_extensions: &'static [&'static str],

    // Types.
    /// The lanes of the widest vector.
    pub max_width: u8,
    /// The lanes of the widest vector of halves.
    pub max_half_width: u8,
    /// Whether a 3-vector has the size and alignment of a 4-vector. If not, it is three scalars.
    pub pads_three_lanes: bool,
    /// In bytes. A vector is aligned to its size, up to this.
    pub max_alignment: usize,
    /// The header that declares `half`, if it is not built in.
    pub half_header: Option<&'static str>,

    // Programs.
    /// Whether it is C++, which has templates, overloads and namespaces, and no `uint` of its own.
    pub is_cxx: bool,
    /// The header that the language's usual compiler includes in every program.
    pub implicit_header: Option<&'static str>,
    /// Whether programs include a toolkit's headers, besides those of the user.
    pub has_system_headers: bool,
    /// Whether optional parts of the language are turned on with `#pragma OPENCL EXTENSION`.
    pub has_extension_pragmas: bool,
    /// The build option that chooses the language's version, if a case's features can need one.
    pub version_option: Option<&'static str>,
    /// Whether a program can be a SPIR-V module.
    pub takes_spirv: bool,
    pub syntax: KernelSyntax,

    // Launches.
    /// Whether a pointer parameter can be `local` or `constant`. If not, all buffers are global.
    pub has_address_spaces: bool,
    /// Whether a launch says how many bytes of shared memory it has, in `shared`.
    pub has_dynamic_shared_memory: bool,
    pub has_global_offset: bool,
    /// Whether a kernel can fix its local size with `reqd_work_group_size`.
    pub has_required_local_size: bool,
    /// Whether a launch can leave its local size to the driver.
    pub driver_chooses_local_size: bool,

    // Images.
    /// Whether images are textures: read-only, each with a sampler of its own and perhaps mip
    /// levels. If not, an image has an access qualifier and a sampler is an argument by itself.
    pub has_textures: bool,
    /// What the name of each kind of image starts with.
    pub image_prefix: &'static str,
    /// The keys of an argument that mean nothing for an image.
    pub idle_image_keys: &'static [&'static str],
    /// Whether a texel is always one, two or four whole scalars: `R`, `RG` or `RGBA`, not packed.
    pub has_only_plain_texels: bool,
    /// Whether subnormal floats that are read from an image may become zero on any device.
    pub image_reads_may_flush: bool,
    /// The names of the addressing modes. The first is the default. The languages disagree:
    /// `clamp` is the border in OpenCL and the edge in CUDA.
    pub address_modes: &'static [(&'static str, Address)],
    /// The names of the filters, as a message lists them.
    pub filter_names: &'static [&'static str],
    /// What a sampled read is held to, unless the sampler says otherwise.
    pub read_limits: ReadLimits,
}

/// How a language spells the parts of a generated kernel. Each qualifier ends with a space, unless
/// it is empty.
pub struct KernelSyntax {
    /// What a kernel's name follows.
    pub kernel: &'static str,
    /// Qualifies a pointer to global memory.
    pub global: &'static str,
    /// Qualifies a pointer to a work-group's memory.
    pub local_pointer: &'static str,
    /// Qualifies a variable in a work-group's memory.
    pub local_variable: &'static str,
    /// Aligns a variable for any type.
    pub aligned: &'static str,
    /// The work-item's index in the first dimension of the launch.
    pub global_id: &'static str,
    /// The same within its work-group.
    pub local_id: &'static str,
    /// The members of a vector, by lane.
    pub lanes: &'static [&'static str],
}

pub(super) const OPENCL_C: LanguageFacts = LanguageFacts {
    title: "OpenCL",
    names: &["opencl"],
    file_extensions: &[".cl"],

    max_width: 16,
    max_half_width: 16,
    pads_three_lanes: true,
    max_alignment: 128,
    half_header: None,

    is_cxx: false,
    implicit_header: None,
    has_system_headers: false,
    has_extension_pragmas: true,
    version_option: Some("-cl-std="),
    takes_spirv: true,
    syntax: KernelSyntax {
        kernel: "kernel void",
        global: "global ",
        local_pointer: "local ",
        local_variable: "local ",
        aligned: "__attribute__((aligned(128)))",
        global_id: "get_global_id(0)",
        local_id: "get_local_id(0)",
        lanes: &[
            "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "sa", "sb", "sc", "sd",
            "se", "sf",
        ],
    },

    has_address_spaces: true,
    has_dynamic_shared_memory: false,
    has_global_offset: true,
    has_required_local_size: true,
    driver_chooses_local_size: true,

    has_textures: false,
    image_prefix: "image",
    idle_image_keys: &["null", "order", "sampler", "levels"],
    has_only_plain_texels: false,
    image_reads_may_flush: true,
    address_modes: &[
        ("none", Address::None),
        ("clamp_to_edge", Address::ClampToEdge),
        ("clamp", Address::Border),
        ("repeat", Address::Repeat),
        ("mirrored_repeat", Address::Mirror),
    ],
    filter_names: &["nearest", "linear"],
    read_limits: ReadLimits::Cts,
};

pub(super) const CUDA: LanguageFacts = LanguageFacts {
    title: "CUDA",
    names: &["cuda", "hip"],
    file_extensions: &[".cu", ".cuh", ".hip"],

    max_width: 4,
    max_half_width: 2,
    pads_three_lanes: false,
    max_alignment: 16,
    half_header: Some("cuda_fp16.h"),

    is_cxx: true,
    implicit_header: Some("cuda_runtime.h"),
    has_system_headers: true,
    has_extension_pragmas: false,
    version_option: None,
    takes_spirv: false,
    syntax: KernelSyntax {
        kernel: "extern \"C\" __global__ void",
        global: "",
        local_pointer: "",
        local_variable: "__shared__ ",
        aligned: "__align__(128)",
        global_id: "(blockIdx.x * blockDim.x + threadIdx.x)",
        local_id: "threadIdx.x",
        lanes: &["x", "y", "z", "w"],
    },

    has_address_spaces: false,
    has_dynamic_shared_memory: true,
    has_global_offset: false,
    has_required_local_size: false,
    driver_chooses_local_size: false,

    has_textures: true,
    image_prefix: "tex",
    idle_image_keys: &["null", "order", "tolerance"],
    has_only_plain_texels: true,
    image_reads_may_flush: false,
    address_modes: &[
        ("clamp", Address::ClampToEdge),
        ("border", Address::Border),
        ("wrap", Address::Repeat),
        ("mirror", Address::Mirror),
    ],
    filter_names: &["point", "linear", "mip_point", "mip_linear"],
    read_limits: ReadLimits::CudaGuide,
};
