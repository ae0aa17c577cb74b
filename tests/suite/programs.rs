//! A case means what its spec says, whatever else is built or run with it.

use crate::harness::Lab;

const ONE_INT: &str = r#"
    [defaults]
    global = 1
    args.o = { type = "int[1]", expect = 1 }
    [test]
"#;

fn on(driver: &str, spec: &str) -> Lab {
    let lab = Lab::on(driver);
    lab.write("t.toml", spec);
    lab
}

/// Enough right kernels that every job has several.
fn company() -> String {
    let test =
        |n| format!("pass_{n}.source = 'kernel void k(global int *o) {{ *o = {n} > 0; }}'\n");
    (1..=4).map(test).collect()
}

#[test]
fn a_kernel_has_the_verdict_that_it_has_alone() {
    let tests = r#"
        build-error_type.source = "kernel void double(global int *o) { *o = 1; }"
        build-error_main.source = "kernel void main(global int *o) { *o = 1; }"
        build-error_macro.source = "kernel void FLT_MAX(global int *o) { *o = 1; }"
        build-error_typedef.source = "kernel void uint4(global int *o) { *o = 1; }"
        build-error_calls_another.source = "kernel void c(global int *o) { k(o); }"
        pass_function.source = "kernel void f(global int *o) { *o = sizeof __FUNCTION__ - 1; }"
        pass_counter.source = "kernel void k(global int *o) { *o = __COUNTER__ + 1; }"
        pass_counter_again = { source = "kernel void k(global int *o) { *o = C + 1; }", defines.C = "'__COUNTER__'" }
        pass_redefines = { source = "kernel void k(global int *o) { *o = CHAR_BIT; }", defines.CHAR_BIT = 1 }
        pass_not_redefined.source = "kernel void k(global int *o) { *o = CHAR_BIT - 7; }"
    "#;
    for driver in ["intel", "pocl"] {
        on(driver, &format!("{ONE_INT}{}{tests}", company()))
            .run("--jobs 1")
            .assert_statuses_as_named();
    }
    // With no other fault in the program, nothing else would split it.
    let one_fault = tests.lines().nth(1).unwrap();
    Lab::with(&format!("{ONE_INT}{one_fault}\n{}", company()))
        .run("--jobs 1")
        .assert_statuses_as_named();
}

#[test]
fn an_expression_has_the_verdict_that_it_has_alone() {
    let lab = Lab::with(
        r#"
        [defaults]
        types = "int"
        args.x = "T"
        expect = "x"
        [test]
        pass_counter.expr = "x + __COUNTER__"
        pass_counter_again.expr = "x - __COUNTER__"
        pass_redefines = { expr = "x + CHAR_BIT", defines.CHAR_BIT = 0 }
        pass_not_redefined.expr = "x + (CHAR_BIT - 8)"
        pass_through_half.expr = "x * (int)(half)1"
        pass_half = { types = "half", expr = "x" }
    "#,
    );
    lab.run("--jobs 1 --count 999").assert_statuses_as_named();
    lab.run("--count 999 --filter through_half").assert_statuses_as_named();
}

#[test]
fn a_define_that_the_code_never_spells_is_defined() {
    let tests = r##"
        [test.fail_pasted]
        defines.USE_FAST = 1
        source = "#define CAT(a, b) a##b\nkernel void k(global int *o) {\n#if CAT(USE_, FAST)\n*o = 2;\n#else\n*o = 1;\n#endif\n}"
        [test.pass_through_an_option]
        types = "int"
        defines.ONE = 1
        options = "-DVALUE=ONE -DTYPE=T"
        source = "kernel void k(global TYPE *o) { *o = VALUE; }"
    "##;
    Lab::with(&format!("{ONE_INT}{tests}")).run("").assert_statuses_as_named();
}

#[test]
fn arguments_are_bound_by_name() {
    let spec = r#"
        [defaults]
        global = 1
        source = "kernel void k(int rows, int cols, global int *o) { *o = rows * 100 + cols; }"
        [test.pass_all_named.args]
        o = { type = "int[1]", expect = 302 }
        cols = { type = "int", value = 2 }
        rows = { type = "int", value = 3 }
        [test.pass_some_named.args]
        cols = { type = "int", value = 2 }
        rows = { type = "int", value = 3 }
        out = { type = "int[1]", expect = 302 }
        [test.error_in_doubt.args]
        cols = { type = "int", value = 2 }
        n = { type = "int", value = 3 }
        o = { type = "int[1]", expect = 203 }
        [test.pass_ping_pong]
        source = "kernel void k(global int *a, global int *b) { *b = *a + 1; }"
        launch = [{}, { args = ["b", "a"] }]
        args.b = { type = "int[1]", value = 0, expect = 6 }
        args.a = { type = "int[1]", value = 5, expect = 7 }
    "#;
    for lab in [Lab::with(spec), Lab::with(spec).faulty("no-argument-info")] {
        let ran = lab.run("");
        ran.assert_statuses_as_named();
        ran.assert_says("t/error_in_doubt", "(rows, cols, o)");
    }
}

#[test]
fn an_extension_gets_the_language_that_it_needs() {
    Lab::with(r#"
        [test.pass_atomics]
        requires = "cl_ext_float_atomics"
        source = "kernel void k(global float *o) { atomic_fetch_add((global atomic_float *)o, 1.0f); }"
        global = 8
        args.o = { type = "float[1]", value = 0, expect = 8 }
        [test.pass_all_features]
        requires = ["CL2.0|CL3.0", "__opencl_c_integer_dot_product_input_4x8bit"]
        source = "kernel void k(global int *o) { *o = __OPENCL_C_VERSION__; }"
        global = 1
        args.o = { type = "int[1]", expect = 300 }
    "#).run("").assert_statuses_as_named();
}

const STATE: &str = r##"
    [defaults]
    requires = "__opencl_c_program_scope_global_variables"
    matrix.n = [1, 2, 3]
    global = 1
    args.o = { type = "int[1]", expect = 6 }
    [test]
    pass_global.source = "global int calls = 5; kernel void k(global int *o) { *o = ++calls; }"
    pass_static.source = "kernel void k(global int *o) { static global int calls = 5; *o = ++calls; }"
    pass_macro.source = "#define COUNTER(n) global int n = 5;\nCOUNTER(calls) kernel void k(global int *o) { *o = ++calls; }"
    pass_within_a_case = { source = "global int calls = 3; kernel void k(global int *o) { *o = ++calls; }", repeat = 3 }
"##;

#[test]
fn state_stays_within_one_run_of_a_case() {
    for options in ["--jobs 1", "--jobs 1 --repeat 2 --threads 3 --filter n=1"] {
        Lab::with(STATE).run(options).assert_statuses_as_named();
        on("pocl7", STATE).run(options).assert_statuses_as_named();
    }
}

#[test]
fn a_program_with_only_constants_is_built_once() {
    let test = r#"
        [test.pass_constants]
        matrix.n = [1, 2]
        options = "-cl-std=CL3.0"
        source = """
        constant int table[2] = { 1, 2 };
        kernel void GUILTY(global int *o) { *o = table[get_global_id(0)]; printf("a literal"); }"""
    "#;
    for driver in ["intel", "pocl7"] {
        let lab = on(driver, &format!("{ONE_INT}{test}")).faulty("second-build-abort");
        lab.run("--jobs 1 --threads 2").assert_statuses_as_named();
    }
}

#[test]
fn the_helpers_of_an_expression_start_afresh() {
    Lab::with(
        r#"
        [test.pass_first_call]
        requires = "__opencl_c_program_scope_global_variables"
        source = "global int calls; int earlier(void) { return get_global_id(0) ? 0 : calls++; }"
        matrix.n = [1, 2]
        types = "int"
        expr = "x + earlier()"
        args.x = { type = "T", range = [0, 100] }
        expect = "x"
    "#,
    )
    .run("--jobs 1 --threads 2 --count 999")
    .assert_statuses_as_named();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda_state_is_renewed_and_names_are_bound() {
    on(
        "system",
        r#"
        [defaults]
        language = "cuda"
        matrix.n = [1, 2, 3]
        global = 1
        args.o = { type = "int[1]", expect = 6 }
        [test]
        pass_device.source = "__device__ int calls = 5; __global__ void k(int *o) { *o = ++calls; }"
        pass_static.source = "__global__ void k(int *o) { static int calls = 5; *o = ++calls; }"
        [test.pass_names]
        source = 'extern "C" __global__ void k(int a, int b, int *o) { *o = a - b; }'
        args.b = { type = "int", value = 1 }
        args.a = { type = "int", value = 7 }
        args.o = { type = "int[1]", expect = 6 }
    "#,
    )
    .run("--jobs 1 --threads 2")
    .assert_statuses_as_named();
}

#[test]
fn a_build_error_is_matched_in_the_compilers_own_words() {
    let spec = r#"
        [defaults]
        language = "LANGUAGE"
        options = "-DSHOWN=1"
        source = "KERNEL void k(int n) { n = missing; } // division by zero"
        [test]
        pass_said.expect_build_error = "missing"
        fail_quoted.expect_build_error = "division by zero"
        fail_file_name.expect_build_error = "toml"
        build-error_plain.expect_build = true
    "#;
    for (driver, language, kernel, options) in [
        ("intel", "opencl", "kernel", ""),
        ("pocl", "opencl", "kernel", ""),
        ("none", "cuda", "__global__", "--build-only"),
    ] {
        let ran =
            on(driver, &spec.replace("LANGUAGE", language).replace("KERNEL", kernel)).run(options);
        ran.assert_statuses_as_named();
        ran.assert_says("t/fail_quoted", "wrong-response");
        ran.assert_says("t/build-error_plain", "with the options `-DSHOWN=1`");
    }
}

#[test]
fn printing_is_checked_under_threads() {
    let ran = Lab::with(
        r#"
        [defaults]
        source = 'kernel void k(int n) { printf("%d\n", n); }'
        global = 1
        args.n = { type = "int", value = 7 }
        [test]
        pass_right.expect_printf = "7\n"
        fail_wrong.expect_printf = "8\n"
    "#,
    )
    .run("--threads 2");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_wrong", "wrong-printf");
}

#[test]
fn a_misspelt_extension_is_refused_and_an_unknown_one_skips() {
    let spec = |name: &str| {
        format!(
            "{ONE_INT}skip_it = {{ requires = '{name}', source = 'kernel void k(global int *o) {{}}' }}"
        )
    };
    for slip in ["cl_khr_fp_64", "half|cl_khr_pf64", "CL_KHR_FP64"] {
        let ran = Lab::with(&spec(slip)).call("lint t.toml");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains("did you mean `cl_khr_fp64`?"), "{said}");
    }
    Lab::with(&spec("cl_amd_fp64")).run("").assert_statuses_as_named();
}

#[test]
fn a_reproducer_has_the_headers_that_options_find() {
    let lab = Lab::with(&format!(
        "{ONE_INT}wrong = {{ options = '-I inc', source = \"#include <two.h>\\nkernel void k(global int *o) {{ *o = TWO; }}\" }}"
    ));
    lab.write("inc/two.h", "#define TWO 2\n");
    let ran = lab.call("repro t.toml wrong --out elsewhere");
    assert!(ran.stdout.contains("compiles and shows the failure"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn a_reproducer_creates_the_kernel_that_could_not_be_created() {
    let lab = Lab::with(&format!(
        "{ONE_INT}a.source = 'kernel void GUILTY(global int *o) {{ *o = 1; }}'"
    ))
    .faulty("kernel-error");
    lab.call("repro t.toml t/a");
    let stand_in = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("faulty_driver.so");
    let mut compile = lab.program("cc");
    compile.args(["t-a.c", "-o", "repro"]).arg(stand_in).arg("-l:libOpenCL.so.1");
    assert!(compile.status().unwrap().success());
    let output = lab.program(lab.path("repro")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(said.contains("error -6 from kernel = clCreateKernel"), "{said}");
}

#[test]
fn a_refused_argument_is_named() {
    Lab::with(
        r#"
        [test.a]
        source = "typedef long wide; kernel void k(global int *o, wide count) { *o = count; }"
        check_types = false
        global = 1
        args.o = { type = "int[1]", expect = 1 }
        args.count = { type = "char", value = 1 }
    "#,
    )
    .run("")
    .assert_says("t/a", "CL_INVALID_ARG_SIZE for argument 1 (`count`)");
}

fn npy(shape: &str, count: u8) -> Vec<u8> {
    let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape}), }}\n");
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()];
    start.concat().into_iter().chain(0..count).collect()
}

fn grey_png(rows: u32, columns: u32) -> Vec<u8> {
    let mut file = Vec::new();
    let pixels: Vec<u8> = (0..(rows * columns) as u8).collect();
    png::Encoder::new(&mut file, columns, rows)
        .write_header()
        .unwrap()
        .write_image_data(&pixels)
        .unwrap();
    file
}

#[test]
fn a_data_file_that_would_be_misread_is_refused() {
    let files = [
        ("pass_same", "int[6][4]", "a.npy", npy("6, 4", 24), ""),
        ("pass_flat", "int[6][4]", "b.npy", npy("24,", 24), ""),
        ("pass_lanes", "int4[2][3]", "c.npy", npy("2, 3, 4", 24), ""),
        ("pass_more_bytes", "int[24]", "d.npy", npy("4, 6", 30), ""),
        ("pass_picture", "int[6][4]", "e.png", grey_png(6, 4), ""),
        ("error_turned", "int[6][4]", "f.npy", npy("4, 6", 24), "(4, 6) is not that of int[6][4]"),
        ("error_lanes_first", "int4[6]", "g.npy", npy("4, 6", 24), "(4, 6) is not that of int4[6]"),
        (
            "error_picture",
            "int[6][4]",
            "h.png",
            grey_png(4, 6),
            "4 rows of 6 pixels are not those of int[6][4]",
        ),
        ("error_cut", "int[24]", "i.npy", npy("24,", 20), "cut short: it has 20 of its 24 bytes"),
        ("error_cut_header", "int[24]", "j.npy", npy("24,", 0)[..20].to_vec(), "cut short"),
        ("error_archive", "int[24]", "k.npz", vec![0; 96], "an archive"),
        ("error_text", "int[24]", "l.csv", b"1,2\n".repeat(24), "it is text"),
    ];
    let lab = Lab::on("intel");
    let mut spec = String::from(
        r#"
        [defaults]
        global = 1
        check_types = false
        source = "kernel void k(global int *x, global int *o) { *o = x[23]; }"
        [test]
        error_depth.source = "kernel void k(image2d_t x, global int *o) { *o = 23; }"
        error_depth.args.x = { type = "image2d_t[6][4]", format = "R UNORM_INT16", file = "e.png" }
        error_depth.args.o = { type = "int[1]", expect = 23 }
    "#,
    );
    for (test, declared, file, bytes, _) in &files {
        lab.write(file, bytes);
        spec += &format!("{test}.args.x = {{ type = '{declared}', file = '{file}' }}\n");
        spec += &format!("{test}.args.o = {{ type = 'int[1]', expect = 23 }}\n");
    }
    lab.write("t.toml", spec);
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    ran.assert_says(
        "t/error_depth",
        "8-bit channels, in which 255 is full scale, but in R UNORM_INT16",
    );
    for (test, _, _, _, words) in files {
        ran.assert_says(&format!("t/{test}"), words);
    }
}
