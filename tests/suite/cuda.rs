//! What only CUDA has. Without a GPU its code is built and no more.

use crate::harness::{Lab, root, shipped};

const SUITES: &str =
    "$ROOT/specs/hip_classes.toml $ROOT/specs/hip_math.toml $ROOT/specs/hip_textures.toml";

const FEATURES: &str = r##"
[defaults]
language = "cuda"
grid = 2
block = 32
args.out = { type = "int[64]", expect = "i" }

[test.pass_template]
types = ["uchar", "long", "half"]
source = "namespace math { template <typename T, int N> __global__ void fill(T *out) { out[blockIdx.x * 32 + threadIdx.x] = T(N); } }"
kernel = "math::fill<T, 3 + 4>"
args.out = { type = "T[64]", expect = 7 }

[test.pass_file_with_a_header]
file = "a folder é/reverse.hip"
kernel = "reverse"
matrix.bytes = [128, 100_000]
shared = "bytes"
args.bytes = { type = "int", value = "bytes" }
args.out = { type = "int[64]", expect = "i ^ 31" }

[test.pass_overload]
source = "__global__ void k(float *) {}\n__global__ void k(int *out) { out[blockIdx.x * 32 + threadIdx.x] = blockIdx.x * 32 + threadIdx.x; }"
kernel = "(void (*)(int *))k"

[test.pass_static]
source = "static __global__ void k(int *out) { out[blockIdx.x * 32 + threadIdx.x] = blockIdx.x * 32 + threadIdx.x; }"
kernel = "k"

[test.pass_flushing_option]
types = "float"
options = "--ftz=true"
source = "__global__ void k(float *x) { x[blockIdx.x * 32 + threadIdx.x] *= 0.5f; }"
args.x = { type = "float[64]", value = "0x1p-130 * i", expect = "x[i] / 2" }

[test.pass_expected_trap]
source = "__global__ void k(int *out) { out[1LL << 45] = 0; }"
expect_error = "CUDA_ERROR_ILLEGAL_ADDRESS"

[test.pass_after_the_trap]
source = "extern \"C\" __global__ void k(int *out) { out[blockIdx.x * 32 + threadIdx.x] = blockIdx.x * 32 + threadIdx.x; }"

[test.error_overloaded]
source = "__global__ void k(float *) {}\n__global__ void k(int *) {}"
kernel = "k"

[test.error_size_of_a_parameter]
source = "extern \"C\" __global__ void k(long long n, int *out) {}"
args = { n = "int", out = { type = "int[64]", expect = 0 } }

[test.skip_too_much_shared_memory]
source = "__global__ void k(int *out) {}"
shared = "1 << 24"
"##;

fn features(driver: &str) -> Lab {
    let lab = Lab::on(driver);
    lab.write("t.toml", FEATURES);
    lab.write(
        "a folder é/index.h",
        "#define INDEX (hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x)",
    );
    lab.write(
        "a folder é/reverse.hip",
        r#"#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <cstdint>
#include "index.h"
__global__ void __launch_bounds__(32) reverse(int32_t bytes, int *__restrict__ out) {
    HIP_DYNAMIC_SHARED(int, room)
    int *last = room + bytes / 4 - 1;
    last[-int(hipThreadIdx_x)] = __half2int_rn(__int2half_rn(INDEX));
    __syncthreads();
    out[INDEX] = __shfl_xor(last[-int(hipThreadIdx_x ^ 30)], 1);
}"#,
    );
    lab
}

#[test]
fn the_suites_build_without_a_gpu_and_do_not_pass() {
    let ran = features("none").call(&format!("run t.toml {SUITES} --build-only --format json"));
    let unbuilt: Vec<_> = ran
        .cases()
        .into_iter()
        .filter(|case| case["message"] != "it builds, and was not launched")
        .collect();
    assert!(ran.code == 0 && unbuilt.is_empty() && ran.cases().len() > 5000, "{unbuilt:?}");
    assert!(ran.cases().iter().all(|case| case["status"] == "skip"));
}

#[test]
fn code_that_does_not_build_is_found_without_a_gpu() {
    let lab = Lab::on("none");
    lab.write("t.toml", FEATURES.replace("T(N)", "T(M)").replace("a folder é/reverse.hip", "k.cu"));
    lab.write("k.cu", "\n__global__ void reverse() { hipThreadIdx_x; }");
    let ran = lab.run("--build-only --filter template/long --filter bytes=128");
    assert!(ran.code == 1 && ran.cases().iter().all(|case| case["status"] == "build-error"));
    ran.assert_says("t/pass_template/long", "t.toml(10)");
    ran.assert_says("t/pass_template/long", "--device 0 --build-only");
    ran.assert_says("t/pass_file_with_a_header/bytes=128", "k.cu(2)");
}

#[test]
fn each_test_goes_to_a_device_of_its_language() {
    let lab = Lab::on("intel");
    let both =
        "run $ROOT/specs/hip_math.toml $ROOT/specs/math.toml --filter '*/sin/float' --format json";
    let ran = lab.call(both);
    assert_eq!((ran.code, &ran.case("math/sin/float")["status"]), (0, &"pass".into()));
    ran.assert_says("hip_math/sin/float", "no CUDA device");
    assert_eq!(lab.call("run $ROOT/specs/hip_classes.toml").code, 2);

    let built = lab.call(&format!("{both} --build-only"));
    let platform = |id| {
        built.json()["devices"][built.case(id)["device"].as_u64().unwrap() as usize]["platform"]
            .clone()
    };
    assert_eq!(
        [platform("hip_math/sin/float"), platform("math/sin/float")],
        ["CUDA", "Intel(R) OpenCL"]
    );
}

#[test]
fn what_cuda_lacks_is_refused_by_lint() {
    let lab = Lab::on("none");
    let texture = |kind: &str, more: &str| {
        format!(
            "args.t = {{ type = '{kind}', format = 'R FLOAT', sampler = 'normalized', {more} }}"
        )
    };
    for (keys, words) in [
        ("offset = 1".into(), "no global offset"),
        ("args.v = 'float8'".into(), "CUDA has no type `float8`"),
        ("args.v = 'local int[4]'".into(), "`shared`"),
        ("grid = 1".into(), "`global` or `grid`, not both"),
        (texture("texCubemap[5][4][4]", ""), "[6][width][width]"),
        (texture("tex2D[4][4]", "levels = 4"), "at most 3 levels"),
        (texture("tex2D[4][4]", "").replace("normalized", "repeat"), "clamp, border, wrap, mirror"),
        (texture("tex2D[4][4]", "").replace("normalized", "wrap"), "CUDA does not define"),
    ] {
        let test = "[test.t]\nlanguage = 'cuda'\nsource = ''\nglobal = 1\nargs.out = { type = 'int[1]', expect = 0 }";
        lab.write("t.toml", format!("{test}\n{keys}"));
        let ran = lab.call("lint t.toml");
        assert!(ran.code == 2 && ran.stdout.contains(words), "{keys}: {}", ran.stdout);
    }
}

#[test]
fn the_host_compiler_has_the_class_sizes_of_the_spec() {
    let spec: toml::Table = shipped("specs/hip_classes.toml").parse().unwrap();
    let classes = spec["test"]["sizes"]["matrix"]["class"].as_array().unwrap();
    let check = |class: &toml::Value| {
        let (name, size, alignment) =
            (class["name"].as_str().unwrap(), &class["size"], &class["alignment"]);
        format!(
            "static_assert(sizeof({name}) == {size} && alignof({name}) == {alignment}, \"{name}\");\n"
        )
    };
    let lab = Lab::on("none");
    lab.write(
        "sizes.cpp",
        shipped("kernels/class_sizes.hip") + &classes.iter().map(check).collect::<String>(),
    );
    let compiled = lab.program("c++").args(["-fsyntax-only", "sizes.cpp"]).output().unwrap();
    assert!(
        compiled.status.success() && classes.len() > 10,
        "{}",
        String::from_utf8_lossy(&compiled.stderr)
    );
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn templates_shared_memory_and_signatures() {
    features("system").run("--jobs 1").assert_statuses_as_named();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_suites_meet_their_baseline() {
    let baseline = root().join("tests/baselines/nvidia.toml");
    let ran = Lab::on("system").call(&format!("run {SUITES} --baseline '{}'", baseline.display()));
    assert!(ran.code == 0 && !ran.stdout.contains("SKIP"), "{}", ran.stdout.replace("PASS", ""));
}

/// Each fault is in the kernel or the sampler of a shipped test, whose cases pass without it.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn planted_texture_faults_fail() {
    let (lab, spec) = (Lab::on("system"), shipped("specs/hip_textures.toml"));
    let plain = "data=FLOAT,order=R*,coordinates=normalized,address=clamp";
    let mut paths = String::new();
    let faults = [
        (
            "face",
            "float4 p = at[i];",
            "float4 p = at[i]; if (p.x < -8) p.x = -p.x;",
            format!("sample/shape=cube*,{plain}"),
        ),
        ("layer", "int(p.w)", "int(p.w) & 1", format!("sample/shape=cubes,{plain}")),
        ("level", "lod[i]);", "lod[i] + 1);", format!("lod*/shape=*,{plain}")),
        ("weight", "lod[i]);", "lod[i] + 0.05f);", format!("lod_blended/shape=*,{plain}")),
        ("gradient", "dy[i])", "dx[i])", format!("*gradient/shape=*,{plain}")),
        (
            "channel",
            "at[i].y, ${last}",
            "at[i].y, ${last / 2}",
            format!("gather/*,{}", plain.replace('*', "G*")),
        ),
    ];
    for (name, old, new, filter) in &faults {
        assert!(spec.contains(old), "{old}");
        lab.write(&format!("{name}.toml"), spec.replace(old, new));
        paths += &format!(" {name}.toml --filter '{name}/{filter}*'");
    }
    // The kernel gets a texture with the modes of x and y swapped, and the formula reads the right one.
    let swapped = spec
        .replace("float4 *colour) {", "float4 *colour, hipTextureObject_t swapped) {")
        .replace("<float4>(texture,", "<float4>(swapped,");
    let texture = spec.lines().find(|line| line.contains("${x} ${y}")).unwrap();
    let texture = texture.replace("args.texture", "args.swapped").replace("${x} ${y}", "${y} ${x}");
    lab.write(
        "axes.toml",
        swapped.replace("\n\n# The nearest level.", &format!("\n{texture}\n\n#")),
    );
    paths +=
        " axes.toml --filter 'axes/axes/*x=wrap,y=mirror*' --filter 'axes/axes/*x=clamp,y=border*'";

    let ran = lab.call(&format!("run {paths} --format json"));
    let missed: Vec<_> = ran.cases().into_iter().filter(|case| case["status"] != "fail").collect();
    assert!(missed.is_empty(), "{missed:?}");
    for name in faults.map(|fault| fault.0).into_iter().chain(["axes"]) {
        assert!(ran.stdout.contains(&format!("\"{name}/")), "no case of {name} ran");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn steps_run_and_are_reproduced() {
    let lab = Lab::on("system");
    lab.write(
        "t.toml",
        r#"
[defaults]
language = "cuda"
source = """
extern "C" __global__ void spread(const int *current, int *next, int *moved) {
    int i = threadIdx.x;
    next[i] = i > ${first} ? max(current[i], current[i - 1]) : current[i];
    if (next[i] != current[i]) moved[0] = 1;
}"""
grid = 1
block = 20
launch = [{ until = "got.moved[0] == 0", limit = 20, steps = [
    { fill = "moved", value = 0 }, { kernel = "spread" }, { copy = "next", to = "current" },
] }]
args.current = { type = "int[20]", value = "i == 0 ? 999 : random(0, 99)", expect = "max(k in 0..i + 1, current[k])" }
args.next = { type = "int[20]", scratch = true }
args.moved = { type = "int[1]", scratch = true }

[test.pass_steps]
let.first = 0

[test.fail_steps]
let.first = 1
"#,
    );
    lab.run("").assert_statuses_as_named();
    let ran = lab.call("repro t.toml t/fail_steps");
    assert!(ran.stdout.contains("compiles and shows the failure"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
#[ignore = "needs an NVIDIA GPU, and an OpenCL driver for the CPU"]
fn a_view_is_judged_against_an_opencl_reference() {
    let lab = Lab::on("system");
    lab.write(
        "t.toml",
        r#"
[defaults]
language = "cuda"
source = """
extern "C" __global__ void twice(const float *x, unsigned char *y, int pitch, int offset) {
    ((float *)(y + offset + blockIdx.x * pitch))[threadIdx.x + ${slip}] = 2 * x[blockIdx.x * 8 + threadIdx.x];
}"""
grid = 5
block = 8
args.x = { type = "float[5][8]", value = "normal(0, 1)" }
args.y = { type = "float[5][8]", offset = 16, pitch = 48, expect = "reference" }
args.pitch = { value = "y.pitch" }
args.offset = { value = "y.offset" }

[defaults.reference]
language = "opencl"
source = """
kernel void naive(global const float *x, global uchar *y, int pitch, int offset) {
    for (int k = 0; k < 40; k++) ((global float *)(y + offset + k / 8 * pitch))[k % 8] = x[k] + x[k];
}"""
global = 1
device = "cpu"

[test.pass_view]
let.slip = 0

[test.fail_view]
let.slip = 1
"#,
    );
    lab.run("").assert_statuses_as_named();
}
