//! Kernel tests: each kind of check passes a right kernel and fails a broken one.

use crate::harness::{Lab, shipped};

#[test]
fn buffers_are_guarded() {
    let spec = r#"
        [defaults]
        types = ["uchar", "float"]
        widths = [1, 3]
        global = 63
        args = { in = "Tn[63]", out = { type = "Tn[63]", expect = "in[i]" } }
        source = "kernel void k(global Tn *in, global Tn *out) { size_t i = get_global_id(0); ${body} }"
        [test]
        pass_copy = { let.body = "'out[i] = in[i];'" }
        fail_one_past = { let.body = "'out[i] = in[i];'", global = 64 }
        fail_one_before = { let.body = "'out[i] = in[i]; if (!i) out[-1] = 1;'" }
        fail_unwritten_tail = { let.body = "'if (i < 62) out[i] = in[i];'" }
        fail_changed_input = { let.body = "'out[i] = in[i]; if (i == 9) in[i] = 77;'" }
        [test.fail_poison_expected]
        types = "uchar"
        let.body = "''"
        args = { in = "Tn[63]", out = { type = "Tn[63]", expect = 0xdb } }
        [test.pass_poison_written]
        types = "uchar"
        let.body = "'out[i] = 0xdb;'"
        args = { in = { type = "Tn[63]", scratch = true }, out = { type = "Tn[63]", expect = 0xdb } }
        [test.fail_adds_past_the_end]
        global = 64
        let.body = "'out[i] += in[i];'"
        args = { in = { type = "Tn[63]", value = 1 }, out = { type = "Tn[63]", value = 1, expect = 2 } }
        [test.pass_undefined_tail]
        let.body = "'if (i < 62) out[i] = in[i + 1];'"
        args = { in = "Tn[63]", out = { type = "Tn[63]", where = "i < 62", expect = "in[i + 1]" } }
    "#;
    let ran = Lab::with(spec).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_one_past/float3", "past the end of `out`, at index 63");
    ran.assert_says("t/fail_unwritten_tail/uchar", "never written");
    ran.assert_says("t/fail_changed_input/float", "must not change");
    let on_pocl = Lab::on("pocl");
    on_pocl.write("t.toml", spec);
    on_pocl.run("--type float --width 1").assert_statuses_as_named();
}

#[test]
fn structs_follow_the_layout_rules() {
    let ran = Lab::with(r#"
        [struct]
        Inner = { fields = { tag = "char", v = "float3" } }
        Outer = { fields = { flag = "uchar", inner = "Inner[2]", big = "ulong", more = "short[3]" }, aligned = 64 }
        Packed = { fields = { tag = "char", n = "int" }, packed = true }
        [defaults]
        global = 5
        [test.pass_nested]
        source = """
        typedef struct { char tag; float3 v; } Inner;
        typedef struct __attribute__((aligned(64))) { uchar flag; Inner inner[2]; ulong big; short more[3]; } Outer;
        kernel void k(Outer one, global const Outer *in, global Outer *out) {
            size_t i = get_global_id(0);
            out[i] = in[i];
            ((global uchar *)(out + i))[1] = 99;
            out[i].inner[0].v = out[i].inner[1].v = one.inner[i % 2].v.zyx;
            out[i].big = in[i].more[i % 3] + one.big;
        }"""
        args.one = { type = "Outer", value = { big = "0xffffffffffffffff" } }
        args.in = "Outer[5]"
        args.out.type = "Outer[5]"
        args.out.expect = { flag = "in[i].flag", more = "in[i].more", big = "in[i].more[i % 3] - 1", inner = { tag = "[in[i].inner[0].tag, in[i].inner[1].tag]", v = "[one.inner[i % 2].v.zyx, one.inner[i % 2].v.zyx]" } }
        [test.pass_packed]
        source = "struct __attribute__((packed)) P { char tag; int n; }; kernel void k(global struct P *p) { p[get_global_id(0)].n++; }"
        args.p = { type = "Packed[5]", range = { n = [0, 1000] }, expect = { n = "p[i].n + 1" } }
        [test.fail_wrong_padding]
        source = "struct P { char tag; int n; }; kernel void k(global struct P *p) { p[get_global_id(0)].n++; }"
        args.p = { type = "Packed[5]", range = { n = [0, 1000] }, expect = { n = "p[i].n + 1" } }
        [test.fail_other_field_changed]
        source = "struct __attribute__((packed)) P { char tag; int n; }; kernel void k(global struct P *p) { p[get_global_id(0)].n++; p->tag = 55; }"
        args.p = { type = "Packed[5]", range = { n = [0, 1000] }, expect = { n = "p[i].n + 1" } }
    "#).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/pass_nested", "out.inner.v");
}

#[test]
fn other_kinds_of_check() {
    let ran = Lab::with(r##"
        [defaults]
        global = 8
        source = "kernel void k(global int *out) { int i = get_global_id(0); out[i] = ${value}; }"
        [test]
        pass_permutation = { let.value = "'7 - i'", args.out = { type = "int[8]", expect = "i", order = "any" } }
        fail_permutation = { let.value = "'max(i, 1)'", args.out = { type = "int[8]", expect = "i", order = "any" } }
        pass_sorted = { let.value = "'i / 2'", args.out = { type = "int[8]", check = "all(k in 0..7, got.out[k] <= got.out[k + 1])" } }
        fail_sorted = { let.value = "'i % 7'", args.out = { type = "int[8]", check = "all(k in 0..7, got.out[k] <= got.out[k + 1])" } }
        fail_each = { let.value = "'i'", args.out = { type = "int[8]", check = "got.out[i] != 5" } }
        fail_checked_but_unwritten = { let.value = "'out[i]'", args.out = { type = "int[8]", check = "got.out[i] != 5" } }
        fail_list = { let.value = "'i'", args.out = { type = "int[8]", expect = [0, 1, 2, 3, 4, 5, 6, 8] } }
        pass_build_error = { source = "kernel void k() { nope; }", expect_build_error = "undeclared.*nope" }
        fail_other_build_error = { source = "kernel void k() { nope; }", expect_build_error = "banana" }
        fail_no_build_error = { source = "kernel void k() {}", expect_build_error = "" }
        pass_api_error = { source = "kernel void k() {}", local = 3, expect_error = "CL_INVALID_WORK_GROUP_SIZE" }
        fail_other_api_error = { source = "kernel void k() {}", local = 3, expect_error = "CL_INVALID_VALUE" }
        fail_no_api_error = { source = "kernel void k() {}", expect_error = "CL_INVALID_VALUE" }
        pass_printf = { source = 'kernel void k() { printf("é %d\n", 7); }', global = 1, expect_printf = "é 7" }
        fail_printf = { source = 'kernel void k() { printf("7\n"); }', global = 2, expect_printf = "7" }
        pass_null = { source = "kernel void k(global int *p, global int *out) { *out = !p; }", args = { p = { type = "int[1]", null = true }, out = { type = "int[1]", expect = 1 } } }
        pass_any_name = { source = "kernel void k(int sum, global int *i, int pi) { i[get_global_id(0)] += sum * pi; }", args = { sum = { type = "int", value = 2.0 }, i = { type = "int[8]", value = "i", expect = "i[i] + sum * pi" }, pi = { type = "int", value = 3 } } }
        pass_repeat = { let.value = "'out[i] * 2'", repeat = 3, args.out = { type = "int[8]", value = "i", expect = "8 * i" } }
        pass_non_uniform = { let.value = "'get_local_size(0)'", local = 3, args.out = { type = "int[8]", expect = "get_local_size(0)" } }
    "##).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_permutation", "0 somewhere");
}

#[test]
fn mistakes_get_a_message_or_a_reasoned_skip() {
    let ran = Lab::with(r#"
        [defaults]
        global = 4
        source = "kernel void copy(global const float *in, global float *out) { out[get_global_id(0)] = in[get_global_id(0)]; }"
        args = { in = "float[4]", out = { type = "float[4]", expect = "in[i]" } }
        [test]
        error_count = { args = { out = { type = "float[4]", expect = 1 } } }
        error_type = { args = { in = "int[4]", out = { type = "float[4]", expect = 1 } } }
        error_space = { args = { in = "local float[4]", out = { type = "float[4]", expect = 1 } } }
        error_value = { args = { in = "float", out = { type = "float[4]", expect = 1 } } }
        error_name = { kernel = "cpy" }
        error_index = { args = { in = "float[4]", out = { type = "float[4]", expect = "in[i + 1]" } } }
        error_size = { global = "256 - device.max_work_group_size" }
        error_all_undefined = { args = { in = "float[4]", out = { type = "float[4]", where = "i > 9", expect = 1 } } }
        skip_memory = { args = { in = "float[1 << 50]", out = { type = "float[4]", expect = 1 } } }
        skip_group = { global = "1 << 20", local = "1 << 20" }
        skip_extension = { requires = "cl_khr_time_travel" }
        skip_formula = { requires = "device.compute_units > 1000000" }
    "#).run("");
    ran.assert_statuses_as_named();
    for (test, words) in [
        ("error_count", "takes 2 arguments, but the spec gives 1"),
        ("error_type", "`in` is `int[4]`, but the kernel's parameter there is `global float* in`"),
        ("error_name", "did you mean `copy`?"),
        ("error_index", "at i = 3 the formula reads index 4 of in, which has 4 elements"),
        ("error_size", "must be at least 1"),
        ("error_all_undefined", "none of it is defined"),
        ("skip_memory", "the size of `in` in bytes is 4503599627370496"),
        ("skip_group", "the work-group size is 1048576"),
    ] {
        ran.assert_says(&format!("t/{test}"), words);
    }
}

fn npy(dtype: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!(
        "{:117}\n",
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}")
    );
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), data].concat()
}

#[test]
fn files_are_found_beside_the_spec_however_they_were_saved() {
    for driver in ["intel", "pocl"] {
        let lab = Lab::on(driver);
        lab.write("my spécs/k dir/twice.h", "\u{feff}#define TWICE(x) (2 * (x))\r\n");
        lab.write("my spécs/k dir/k.cl", "\u{feff}#include \"twice.h\"\r\nkernel void k(global float *x) {\r\n x[get_global_id(0)] = TWICE(x[get_global_id(0)]); }");
        lab.write(
            "my spécs/bad.cl",
            "// one\n// two\nkernel void k(global float *x) { x[0] = y; }",
        );
        lab.write(
            "my spécs/in.npy",
            npy(">i2", "True", "2, 3", &[1i16, 4, 2, 5, 3, 6].map(i16::to_be_bytes).concat()),
        );
        lab.write(
            "my spécs/out.npy",
            npy(
                "<f8",
                "False",
                "6,",
                &[2.0f64, 4.0, 6.0, 8.0, 10.0, 12.0].map(f64::to_le_bytes).concat(),
            ),
        );
        lab.write(
            "my spécs/in.bin",
            [1.0f32, 2.0, 3.0, 4.0, 5.0, 7.0].map(f32::to_le_bytes).concat(),
        );
        let spec = r#"
            [defaults]
            file = "k dir/k.cl"
            global = 6.0
            [test]
            pass_npy = { args.x = { type = "float[2][3]", file = "in.npy", expect_file = "out.npy" } }
            fail_raw = { args.x = { type = "float[6]", file = "in.bin", expect_file = "out.npy" } }
            error_length = { args.x = { type = "float[7]", file = "in.npy", expect = 0 } }
            build-error_line = { file = "bad.cl", args.x = { type = "float[6]", expect = 0 } }
        "#;
        lab.write("my spécs/t.toml", format!("\u{feff}{}", spec.replace('\n', "\r\n")));
        let ran = lab.call("run 'my spécs' --format json");
        ran.assert_statuses_as_named();
        assert_eq!(ran.case("t/fail_raw")["mismatches"], 1);
        ran.assert_says("t/error_length", "it has 6 numbers, but float[7] has 7");
        ran.assert_says("t/build-error_line", "bad.cl:3:");
    }
}

#[test]
fn spirv_modules_run() {
    let lab = Lab::with(
        r#"
        [defaults]
        file = "seven.spv"
        global = 1
        [test]
        pass_seven = { args.out = { type = "uint[1]", expect = 7 } }
        fail_eight = { args.out = { type = "uint[1]", expect = 8 } }
    "#,
    );
    lab.write(
        "seven.txt",
        r#"
        OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "seven"
        %uint = OpTypeInt 32 0
        %void = OpTypeVoid
        %pointer = OpTypePointer CrossWorkgroup %uint
        %signature = OpTypeFunction %void %pointer
        %seven = OpConstant %uint 7
        %main = OpFunction %void None %signature
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        OpStore %out %seven
        OpReturn
        OpFunctionEnd
    "#,
    );
    assert!(
        lab.program("spirv-as")
            .args(["--target-env", "spv1.0", "seven.txt", "-o", "seven.spv"])
            .status()
            .unwrap()
            .success()
    );
    lab.run("").assert_statuses_as_named();
}

/// Runs a shipped spec with one piece of its text, or of its kernel file, replaced.
fn broken(
    spec: &str,
    kernel: Option<&str>,
    right: &str,
    wrong: &str,
    options: &str,
) -> crate::harness::Ran {
    let lab = Lab::on("intel");
    let texts = [Some(spec), kernel].map(|path| path.map(|path| (path, shipped(path))));
    assert!(texts.iter().flatten().any(|(_, text)| text.contains(right)), "{right}");
    texts
        .into_iter()
        .flatten()
        .for_each(|(path, text)| lab.write(path, text.replace(right, wrong)));
    lab.call(&format!("run {spec} --format json {options}"))
}

#[test]
fn a_derived_tolerance_catches_a_dropped_term() {
    for (spec, kernel, right, wrong, filter) in [
        (
            "specs/examples/gemm.toml",
            Some("kernels/gemm.cl"),
            "start + x < k",
            "start + x < k - 1",
            "x200",
        ),
        (
            "specs/examples/reduction.toml",
            None,
            "if (id < reach)",
            "if (id < reach && id != 50)",
            "size=128",
        ),
        (
            "specs/examples/reduction.toml",
            None,
            "k = 0; k < n; k++) total",
            "k = 1; k < n; k++) total",
            "n=300",
        ),
        ("specs/examples/stencil.toml", None, "- 4 * in[at]", "- 4.0001f * in[at]", "w=67,h=45"),
        (
            "specs/barriers.toml",
            None,
            "barrier(CLK_LOCAL_MEM_FENCE);\n    out",
            "out",
            "in_local/size=max",
        ),
        ("specs/atomics.toml", None, "atomic_inc(counters)", "atomic_inc(counters) / 2", "tickets"),
        ("specs/collectives.toml", None, "scan_exclusive_add", "scan_inclusive_add", "work_group"),
        (
            "specs/collectives.toml",
            None,
            "sub_group_scan_inclusive_add",
            "sub_group_scan_exclusive_add",
            "sub_group",
        ),
        ("specs/classes.toml", None, "10 * Base::value(x)", "10 * x", "hiding"),
        ("specs/classes.toml", None, "push, 2", "push, 4", "sizes_quality --tag quality"),
    ] {
        let ran = broken(spec, kernel, right, wrong, &format!("--filter {filter}"));
        assert!(ran.cases().iter().all(|case| case["status"] == "fail"), "{wrong}: {}", ran.stdout);
    }
    let strict =
        Lab::with(&shipped("specs/examples/reduction.toml").replace("tolerance = \"derived\"", ""))
            .call("run t.toml --filter size=16");
    assert!(strict.stdout.contains("tolerance = \"derived\" allows"), "{}", strict.stdout);
}

#[test]
fn each_non_uniform_category_can_fail_on_its_own() {
    let in_remainder = "if (any(extent != EACH(get_enqueued_local_size)))";
    let fields = shipped("specs/non_uniform.toml").parse::<toml::Table>().unwrap()["struct"]["Seen"]["fields"].as_table().unwrap().clone();
    let last = "own->global_atomic = arrivals[leader];";
    let spoiled = fields.keys().map(|field| {
        (
            last.to_string(),
            format!("{last} {in_remainder} own->{field} += 1;"),
            format!("seen.{field}"),
        )
    });
    let real = [
        ("barrier(CLK_LOCAL_MEM_FENCE);", "", "seen.local_barrier"),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", "", "seen.global_barrier"),
        (
            "own->local_size = extent",
            "own->local_size = EACH(get_enqueued_local_size)",
            "seen.local_size",
        ),
        (
            "atomic_inc(total);",
            "if (extent.x == get_enqueued_local_size(0)) atomic_inc(total);",
            "total",
        ),
    ];
    for (right, wrong, category) in
        spoiled.chain(real.map(|(a, b, c)| (a.into(), b.into(), c.into())))
    {
        let case = broken(
            "specs/non_uniform.toml",
            Some("kernels/non_uniform.cl"),
            &right,
            &wrong,
            "--filter 2d/shift=1,shape=rest_in_both",
        )
        .cases()
        .remove(0);
        let failed =
            case["outputs"].as_array().unwrap().iter().filter(|output| output["mismatches"] != 0);
        assert!(
            failed.map(|output| &output["name"]).any(|name| *name == category),
            "{category}: {case}"
        );
    }
}

#[test]
fn strict_makes_an_adjusted_work_group_size_a_failure() {
    let lab = Lab::on("intel").faulty("small-groups");
    let run = |options: &str| {
        lab.call(&format!("run $ROOT/specs/non_uniform.toml --filter 1d/shift=0,shape=prime --format json {options}"))
    };
    let (adjusted, strict) = (run(""), run("--strict"));
    assert_eq!((adjusted.code, strict.code), (0, 1));
    assert!(
        adjusted.stdout.contains("the kernel's 32")
            && strict.stdout.contains("but the limit is 32")
    );
}
