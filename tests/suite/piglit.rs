//! Files in piglit's format become specs with the verdicts that they ask for.

use crate::harness::Lab;

/// Each test's name starts with the status that it must have.
pub const SAMPLE: &str = r"/*!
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
}";

fn tests() -> Lab {
    let lab = Lab::on("intel");
    lab.write("in/é a/all.cl", SAMPLE.replace("<stddef.h>", "\"two.h\""));
    lab.write("in/headers/two.h", "#define TWO STEP");
    lab
}

#[test]
fn every_key_is_carried_over() {
    let lab = tests();
    let one = "[test]\nname: pass\nkernel_name: k\narg_out: 0 buffer ulong[1] 0xffffffffffffffff\n";
    let kernel = "kernel void k(global ulong *out) {\n#if 1\n*out = -1;\n#endif\n}";
    lab.write(
        "in/inline.program_test",
        format!("\u{feff}[config]\n{one}[program source]\n{kernel}").replace('\n', "\r\n"),
    );
    lab.write("in/b/all.program_test", format!("[config]\nprogram_source_file: k.inc\n{one}"));
    lab.write("in/b/k.inc", kernel);
    lab.write(
        "in/other.program_test",
        format!(
            "[config]\ndevice_regex: ^none$\n{}[program source]\n{kernel}",
            one.replace("pass", "skip")
        ),
    );
    let imported = lab.call("import piglit in --out out");
    assert_eq!(
        (imported.code, imported.stdout.as_str()),
        (0, "imported 15 of 15 tests into out\n")
    );
    std::fs::remove_dir_all(lab.path("in")).unwrap();
    lab.call("run out --format json").assert_statuses_as_named();
}

#[test]
fn files_with_no_tests_are_about_the_build() {
    let lab = Lab::on("intel");
    let must_fail = "/*!\n[config]\nexpect_build_fail: true\n!*/";
    for (name, config, code) in [
        ("a", "", "int f() { return 1; }"),
        ("b", "", "?"),
        ("c", must_fail, "?"),
        ("d", must_fail, "int f();"),
    ] {
        lab.write(&format!("in/{name}.cl"), format!("{config}{code}"));
    }
    assert_eq!(lab.call("import piglit in/*.cl --out out").code, 0);
    let statuses: Vec<_> = lab
        .call("run out --format json")
        .cases()
        .iter()
        .map(|case| case["status"].clone())
        .collect();
    assert_eq!(statuses, ["pass", "build-error", "pass", "fail"]);
}

#[test]
fn a_misspelt_truth_value_is_not_taken_for_false() {
    let lab = tests();
    lab.write("in/é a/all.cl", SAMPLE.replace("normalized_coords 0", "normalized_coords ture"));
    let ran = lab.call("import piglit in --out out");
    assert!(
        ran.code == 1 && ran.stdout.contains("`normalized_coords` is `ture`"),
        "{}",
        ran.stdout
    );
}

#[test]
fn what_cannot_be_carried_over_is_named() {
    let lab = tests();
    let damaged = SAMPLE
        .replace("3 4 5 7", "3 4 5")
        .replace("1048576 0 0\nlocal", "0 0 0\nlocal")
        .replace("dimensions: 3", "colour: 3");
    lab.write("in/é a/all.cl", damaged);
    lab.write("in/binary.program_test", "[config]\nprogram_binary_file: a.bin");
    lab.write("in/OPEN.CL", "/*!\r[config]\r*/");
    let ran = lab.call("import piglit in --out out");
    for words in [
        "fail lists: argument 1 has 3 values, but 4",
        "huge group: the global size must be",
        "`colour` is no key",
        "program binary",
        "not between",
        "imported 9 of 14",
    ] {
        assert!(ran.code == 1 && ran.stdout.contains(words), "no `{words}` in {}", ran.stdout);
    }
    assert_eq!(lab.call("lint out").code, 0);
}

#[test]
fn nothing_is_overwritten_unasked() {
    let lab = tests();
    assert_eq!([(); 2].map(|()| lab.call("import piglit in --out out").code), [0, 0]);
    lab.write("out/é a/all.toml", "# edited");
    lab.write("in/more.cl", "");
    assert!(lab.call("import piglit in --out out").stderr.contains("all.toml is already there"));
    assert!(lab.read("out/é a/all.toml") == "# edited" && !lab.path("out/more.toml").exists());
    assert_eq!(lab.call("import piglit in --out out --force").code, 0);
    assert!(
        lab.call("import piglit in --out in --force").stderr.contains("one of the tests to import")
    );
    assert!(lab.read("in/é a/all.cl").starts_with("/*!"));
}
