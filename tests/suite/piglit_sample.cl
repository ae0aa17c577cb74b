/*!
[config]
name: Every key # and a comment
clc_version_min: 11
clc_version_max: 12
platform_regex: [[:alpha:]]+
require_platform_extensions: cl_khr_icd
require_device_extensions: cl_khr_fp64 cl_khr_fp16
need_image_support: true
build_options: -D STEP=2 -I headers
kernel_name: add
dimensions: 1
global_size: 4 0 0
local_size: NULL

[test]
name: pass lists
arg_in: 0 buffer int[4] 1 -2 \   # continued
                        0x10 010
arg_out: 1 buffer uint[4] 3 0 18 10

[test]
name: fail lists
arg_in: 0 buffer int[4] 1 2 3 4
arg_out: 1 buffer int2[2] 3 4 5 7

[test]
name: pass repeat, within 1
arg_in: 0 buffer int[4] repeat 1 2 3
arg_in: 1 buffer int[4] random
arg_out: 1 buffer int2[2] repeat 3 4 6 tolerance 1

[test]
name: pass offset and another type
global_size: 2 1 1
global_offset: 2 0 0
dimensions: 3
arg_in: 0 buffer int[4] repeat 255
arg_in: 1 buffer uint[4] repeat 0x04030201
arg_out: 1 buffer uchar[16] 1 2 3 4 1 2 3 4 1 1 0 0 1 1 0 0

[test]
name: pass wrong on purpose
expect_test_fail: true
arg_in: 0 buffer int[4] repeat 1
arg_out: 1 buffer int[4] 3 3 3 4

[test]
name: fail right by mistake
expect_test_fail: true
arg_in: 0 buffer int[4] repeat 1
arg_out: 1 buffer int[4] repeat 3

[test]
name: pass nothing to compare
arg_in: 0 buffer int[4] random
arg_in: 1 buffer int[4] random

[test]
name: pass two ulp
kernel_name: nudge
global_size: 1 0 0
arg_in: 0 float3 0.1 -inf 0x1.8p1
arg_in: 1 buffer int[2] NULL
arg_in: 2 buffer long[3] NULL
arg_out: 3 buffer float3[1] 0.1 -INFINITY 3 tolerance 2 ulp

[test]
name: fail one ulp
kernel_name: nudge
global_size: 1 0 0
arg_in: 0 float3 0.1 1 3
arg_in: 1 buffer int[2] NULL
arg_in: 2 long NULL
arg_out: 3 buffer float3[1] 0.1 1 3 tolerance 1 ulp

[test]
name: fail a number for NaN
kernel_name: nudge
global_size: 1 0 0
arg_in: 0 float3 0.1 1 3
arg_in: 1 buffer int[2] NULL
arg_in: 2 buffer long[1] NULL
arg_out: 3 buffer float3[1] 0.1 nan 3 tolerance 0.5

[test]
name: pass images
kernel_name: copy
global_size: 2 0 0
arg_in: 0 image uchar4 255 0 51 255  1 2 3 4 image_type 2d image_width 2 image_height 1 \
    image_channel_order BGRA image_channel_data_type UNORM_INT8
arg_in: 1 sampler normalized_coords 0 addressing_mode CLAMP_TO_EDGE filter_mode NEAREST
arg_out: 2 image uchar4 3 2 1 4  3 2 1 4 image_type 2d image_width 2 image_height 1 \
    image_channel_order RGBA image_channel_data_type UNORM_INT8

[test]
name: skip a huge group
global_size: 1048576 0 0
local_size: 1048576 0 0
arg_in: 0 buffer int[4] repeat 1
arg_out: 1 buffer int[4] repeat 3
!*/
#include <stddef.h>
kernel void add(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)] + TWO; }
#define NUDGE kernel void nudge
NUDGE(float3 x, global int *none, local long *room, global float3 *out) {
    *room = none ? 9 : 2;
    x.x = as_float(as_int(x.x) + (int)*room);
    *out = x;
}
kernel void copy(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
    write_imagef(to, (int2)(get_global_id(0), 0), read_imagef(from, sampler, (int2)(get_global_id(0) + 1, 0)));
}