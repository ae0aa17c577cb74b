//! One suite for both backends. The CUDA half needs a GPU: `scripts/test -- --ignored`.

use crate::harness::Lab;

/// The kernels below are in the part of C that both languages have, given these words.
const OPENCL: [(&str, &str); 10] = [
    ("LANGUAGE", "opencl"),
    ("KERNEL", "kernel void"),
    ("GLOBAL", "global"),
    ("SHARED", "local"),
    ("BARRIER", "barrier(CLK_LOCAL_MEM_FENCE)"),
    ("ITEM", "get_global_id(0)"),
    ("THREAD", "get_local_id(0)"),
    ("ROW", "get_group_id(1)"),
    ("BAD_BLOCK", "CL_INVALID_WORK_GROUP_SIZE"),
    ("crash_", "crash_"),
];
const CUDA: [(&str, &str); 10] = [
    ("LANGUAGE", "cuda"),
    ("KERNEL", "__global__ void"),
    ("GLOBAL", ""),
    ("SHARED", "__shared__"),
    ("BARRIER", "__syncthreads()"),
    ("ITEM", "(blockIdx.x * blockDim.x + threadIdx.x)"),
    ("THREAD", "threadIdx.x"),
    ("ROW", "blockIdx.y"),
    ("BAD_BLOCK", "CUDA_ERROR_INVALID_VALUE"),
    ("crash_", "error_"),
];

const KERNELS: &str = r#"
[struct.Mixed]
fields = { tag = "char", three = "float3", pair = "short2", wide = "double" }

[defaults]
language = "LANGUAGE"
global = 96
args.x = "int[96]"
args.out = { type = "int[96]", expect = "x[i] ^ 5" }
source = "KERNEL k(GLOBAL int *x, GLOBAL int *out) { int i = ITEM; ${body}; }"

[test]
pass_plain.let.body = "'out[i] = x[i] ^ 5'"
fail_wrong.let.body = "'out[i] = x[i] ^ (i == 95 ? 4 : 5)'"
fail_past_the_end.let.body = "'out[i] = x[i] ^ 5; out[96] = 0'"
fail_before_the_start.let.body = "'out[i] = x[i] ^ 5; out[-1] = 0'"
fail_changed_input.let.body = "'out[i] = x[i] ^ 5; x[i] = ~x[i]'"
fail_unwritten = { let.body = "'if (i) out[i] = 0xdbdbdbdb'", args = { x = "int[96]", out = { type = "int[96]", expect = "int(0xdbdbdbdb)" } } }
crash_illegal_address.let.body = "'out[1L << 45] = 1'"
pass_after_an_illegal_address.let.body = "'out[i] = 5 ^ x[i]'"
timeout_forever.let.body = "'while (((volatile GLOBAL int *)out)[i] != 77) {}'"
pass_after_a_hang.let.body = "'out[i] = ~(~x[i] ^ 5)'"
build-error_typo.let.body = "'out[i] = five'"
pass_expected_build_error = { let.body = "'out[i] = five'", expect_build_error = "five" }
pass_refused = { let.body = "''", global = 1048576, local = 1048576, expect_error = "BAD_BLOCK" }
fail_not_refused = { let.body = "''", local = 32, expect_error = "BAD_BLOCK" }
skip_large_block = { let.body = "''", global = 1048576, local = 1048576 }
error_wrong_type = { let.body = "''", args = { x = "float[96]", out = { type = "int[96]", expect = 0 } } }
error_too_few = { let.body = "''", args.out = { type = "int[96]", expect = 0 } }
error_no_such_kernel = { let.body = "''", kernel = "kk" }

[test.pass_printf]
source = 'KERNEL k(int n) { printf("%d\n", n + (int)ITEM); }'
global = 2
args.n = { type = "int", value = 7 }
expect_printf = "7\n8\n"

[test.pass_grid_and_shared_memory]
source = """
KERNEL k(GLOBAL int *out) {
    SHARED int all[32];
    all[THREAD] = ITEM;
    BARRIER;
    out[ROW * 96 + ITEM] = all[31 - THREAD] + 1000 * ROW;
}"""
grid = [3, 2]
block = 32
args.out = { type = "int[2][96]", expect = "(i1 ^ 31) + 1000 * i0" }

[test.pass_structs_and_null]
source = """
typedef struct { char tag; float3 three; short2 pair; double wide; } Mixed;
KERNEL k(Mixed one, GLOBAL int *none, GLOBAL Mixed *all, GLOBAL float3 *threes, GLOBAL int *size) {
    all[ITEM].wide = one.wide + one.pair.y + !none;
    threes[ITEM] = all[ITEM].three;
    *size = sizeof(Mixed) + 1000 * sizeof(float3);
}"""
args.one = { type = "Mixed", value = { wide = 0.5, pair = [1, 2] } }
args.none = { type = "int[1]", null = true }
args.all = { type = "Mixed[96]", range.three = [1, 2], expect.wide = 3.5 }
args.threes = { type = "float3[96]", expect = "all[i].three" }
args.size = { type = "int[1]", expect = "sizeof(Mixed) + 1000 * sizeof(float3)" }

[test.pass_launches]
types = ["uchar", "long"]
source = "KERNEL add(GLOBAL T *x) { x[ITEM] += 3; }\nKERNEL twice(GLOBAL T *x) { x[ITEM] *= 2; }"
launch = [{ kernel = "add", repeat = 20 }, { kernel = "twice" }]
args.x = { type = "T[96]", value = "i", expect = "2 * (i + 60)" }
"#;

const EXPRESSIONS: &str = r#"
[defaults]
language = "LANGUAGE"
types = ["char", "ushort", "int", "ulong", "float", "double"]
args = { x = "T", y = "T" }

[test]
pass_choice = { expr = "x < y ? x : y", expect = "x < y ? x : y" }
fail_choice = { expr = "x < y ? y : x", expect = "x < y ? x : y" }
pass_half = { types = "half", expr = "x + y", expect = "x + y" }
fail_half = { types = "half", expr = "x - y", expect = "x + y" }
pass_vectors = { widths = [1, 2, 3, 4], expr = "x", args.x = "Tn", expect = "x" }
pass_lanes = { widths = [2, 3, 4], expr = "x.y", args.x = "Tn", result = "T", expect = "x.y" }
build-error_typo = { types = "int", expr = "x + y + z", expect = "x" }

[test.pass_second_result]
types = "float"
widths = [1, 3, 4]
matrix.space = ["private", "global", "local"]
expr = "(copy = x, x)"
args = { x = "Tn", copy = { type = "${space} Tn", expect = "x" } }
expect = "x"
"#;

fn suite(lab: Lab, words: [(&str, &str); 10]) {
    for (name, spec) in [("t.toml", KERNELS), ("e.toml", EXPRESSIONS)] {
        lab.write(
            name,
            words.iter().fold(spec.to_string(), |text, (old, new)| text.replace(old, new)),
        );
    }
    let ran = lab.run("--timeout 4 --jobs 1");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_past_the_end", "past the end of `out`, at index 96");
    ran.assert_says("t/fail_unwritten", "never written");
    lab.call("run e.toml --format json").assert_statuses_as_named();
    lab.run("--filter pass_plain --threads 3").assert_statuses_as_named();

    let timed =
        lab.call("bench t.toml e.toml --filter pass_plain --filter pass_half --format json");
    let medians: Vec<_> =
        timed.cases().iter().map(|case| case["timing"]["median"].as_f64()).collect();
    assert!(
        medians.len() == 2 && medians.iter().all(|&median| median > Some(0.0)),
        "{}",
        timed.stdout
    );

    for case in ["t.toml fail_wrong", "t.toml fail_past_the_end", "e.toml fail_half/half"] {
        let ran = lab.call(&format!("repro {case}"));
        assert!(
            ran.stdout.contains("compiles and shows the failure"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
    }
}

#[test]
fn on_opencl() {
    suite(Lab::on("intel"), OPENCL);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda() {
    suite(Lab::on("system"), CUDA);
}
