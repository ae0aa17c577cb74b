//! The headers that kernels include and NVRTC lacks.

pub struct NvrtcHeader {
    /// Every name that it can be included by.
    pub names: &'static [&'static str],
    pub text: &'static str,
}

pub const NVRTC_HEADERS: &[NvrtcHeader] = &[
    NvrtcHeader {
        names: &[
            "hip/hip_runtime.h",
            "hip/hip_runtime_api.h",
            "hip/hip_vector_types.h",
            "hip/hip_texture_types.h",
        ],
        text: include_str!("hip_runtime.h"),
    },
    NvrtcHeader { names: &["hip/hip_fp16.h"], text: "#include <cuda_fp16.h>\n" },
    NvrtcHeader { names: &["hip/hip_bf16.h"], text: "#include <cuda_bf16.h>\n" },
    NvrtcHeader {
        names: &["hip/hip_cooperative_groups.h"],
        text: "#include <cooperative_groups.h>\n",
    },
    NvrtcHeader {
        names: &[
            "cuda.h",
            "cuda_runtime.h",
            "cuda_runtime_api.h",
            "device_launch_parameters.h",
            "assert.h",
            "cassert",
            "float.h",
            "cfloat",
            "limits.h",
            "climits",
            "math.h",
            "cmath",
            "stddef.h",
            "cstddef",
            "stdint.h",
            "cstdint",
            "stdio.h",
            "cstdio",
            "stdlib.h",
            "cstdlib",
            "string.h",
            "cstring",
        ],
        text: include_str!("c_library.h"),
    },
];
