//! Kinds of device that no real driver here is, as the stand-in loader pretends them.

use crate::harness::{Lab, Ran};

const ONE_INT: &str = r#"
    [defaults]
    global = 1
    source = "kernel void k(global int *o) { *o = 1; }"
    args.o = { type = "int[1]", expect = 1 }
    [test]
"#;

const FLOATS: &str = r#"
    [defaults]
    types = "float"
    widths = [1, 4]
    args.x = "Tn"
    [test]
"#;

fn run(fault: &'static str, defaults: &str, tests: &str) -> Ran {
    Lab::with(&format!("{defaults}{tests}")).faulty(fault).run("--count 9999")
}

#[test]
fn a_device_that_flushes() {
    let tests = r#"
        pass_flushed = { expr = "fabs(x) < FLT_MIN ? copysign((Tn)0, x) : x", expect = "x * 1" }
        fail_too_much = { expr = "fabs(x) < 4 * FLT_MIN ? copysign((Tn)0, x) : x", expect = "x * 1" }
    "#;
    run("float-flushes", FLOATS, tests).assert_statuses_as_named();
    run("none", FLOATS, &tests.replace("pass_", "fail_")).assert_statuses_as_named();
}

#[test]
fn the_option_that_flushes_leaves_halves_alone() {
    // The stand-in says that halves have subnormals.
    let tests = r#"
        [test.fail_half]
        types = "half"
        options = "-cl-denorms-are-zero"
        expr = "x * (T)0"
        args.x = { type = "Tn", range = [1e-6, 1e-5] }
        expect = "x * 1"
    "#;
    run("half-rounds-to-zero", FLOATS, tests).assert_statuses_as_named();
}

#[test]
fn a_device_that_rounds_to_zero() {
    let defaults = FLOATS.replace("\"Tn\"", "{ type = 'Tn', range = [1, 1000] }\nexpect = 'x * 3'");
    let tests = r#"
        pass_to_zero.expr = "convert_float${vec}_rtz(convert_double${vec}(x) * 3)"
        fail_up.expr = "convert_float${vec}_rtp(convert_double${vec}(x) * 3)"
    "#;
    run("float-rounds-to-zero", &defaults, tests).assert_statuses_as_named();
    run("none", &defaults, &tests.replace("pass_", "fail_")).assert_statuses_as_named();
}

#[test]
fn the_embedded_profile() {
    let tests = r#"
        skip_full_only = { requires = "!embedded", expr = "x", expect = "x" }
        [test.pass_its_own_limits]
        expr = "as_float${vec}(as_int${vec}(convert_float${vec}(sqrt(convert_double${vec}(x)))) + 3)"
        args.x = { type = "Tn", range = [1.5, 3] }
        expect = "sqrt(x)"
        tolerance.ulp = "standard_ulp(sqrt)"
    "#;
    run("embedded", FLOATS, tests).assert_statuses_as_named();
    let full = tests.replace("pass_", "fail_").replace("skip_", "pass_");
    run("none", FLOATS, &full).assert_statuses_as_named();
}

#[test]
fn opencl_1_2_has_no_newer_features_whatever_it_answers() {
    let tests = r#"
        pass_plain.requires = "CL1.2"
        skip_version.requires = "CL2.0|CL3.0"
        skip_feature.requires = "__opencl_c_program_scope_global_variables"
        skip_collectives.requires = "work_group_collectives"
        skip_non_uniform = { global = 3, local = 2 }
    "#;
    for fault in ["opencl-1.2", "opencl-1.2-refuses"] {
        run(fault, ONE_INT, tests).assert_statuses_as_named();
    }
}

#[test]
fn opencl_2_has_what_it_makes_mandatory() {
    let tests = r#"
        skip_version.requires = "CL3.0"
        skip_newer_feature.requires = "__opencl_c_integer_dot_product_input_4x8bit"
        pass_non_uniform = { global = 3, local = 2 }
        [test.pass_mandatory]
        requires = ["__opencl_c_atomic_order_seq_cst", "__opencl_c_read_write_images", "__opencl_c_fp64"]
        source = "kernel void k(global int *o) { *o = __OPENCL_C_VERSION__ == 200; }"
    "#;
    run("opencl-2.0", ONE_INT, tests).assert_statuses_as_named();
}

#[test]
fn a_device_older_than_1_2_is_refused() {
    let ran = run("opencl-1.1", ONE_INT, "a = {}");
    assert!(ran.code == 2 && ran.stderr.contains("1.2"), "{}", ran.stderr);
}

#[test]
fn a_device_with_no_compiler_skips() {
    let ran = run("no-compiler", ONE_INT, "skip_it = {}");
    ran.assert_statuses_as_named();
    ran.assert_says("t/skip_it", "the device has no compiler");
}

#[test]
fn a_failed_query_hides_no_other_device() {
    let count = |ran: &Ran| ran.json()["devices"].as_array().unwrap().len();
    let all = count(&Lab::on("both").call("devices --format json"));
    for (fault, words) in
        [("query-error", "CL_DEVICE_LOCAL_MEM_SIZE"), ("platform-error", "clGetDeviceIDs")]
    {
        let lab = Lab::on("both").faulty(fault);
        let listed = lab.call("devices --format json");
        assert!(count(&listed) == all - 1 && listed.stderr.contains(words), "{}", listed.stderr);
        lab.write("t.toml", format!("{ONE_INT}pass_it = {{}}"));
        lab.run("").assert_statuses_as_named();
    }
}

#[test]
fn a_clock_that_makes_no_sense_gives_no_more_than_the_wall_time() {
    for fault in ["start-time-error", "start-time-zero", "end-time-late"] {
        let ran = run(fault, FLOATS, "a = { expr = 'x', expect = 'x' }");
        let wall = ran.json()["seconds"].as_f64().unwrap();
        let seconds = &ran.case("t/a/float")["seconds"];
        for part in ["device", "host"] {
            let time = seconds[part].as_f64().unwrap();
            assert!(time > 0.0 && time < wall, "{fault}: {seconds}");
        }
    }
}

/// `global int calls = 5; kernel void k(global int *o) { *o = ++calls; }`, as opcodes and operands.
const COUNTER: [(u32, &[u32]); 23] = [
    (17, &[4]),                 // Capability Addresses
    (17, &[6]),                 // Capability Kernel
    (17, &[5]),                 // Capability Linkage
    (14, &[2, 2]),              // MemoryModel Physical64 OpenCL
    (15, &[6, 1, b'k' as u32]), // EntryPoint Kernel %1 "k"
    (3, &[3, 200_000]),         // Source OpenCL_C 2.0
    (5, &[8, b'c' as u32]),     // Name %8 "c"
    (5, &[9, b'o' as u32]),     // Name %9 "o"
    (19, &[2]),                 // %2 = TypeVoid
    (21, &[3, 32, 0]),          // %3 = TypeInt 32
    (32, &[4, 5, 3]),           // %4 = TypePointer CrossWorkgroup %3
    (33, &[5, 2, 4]),           // %5 = TypeFunction %2 %4
    (43, &[3, 6, 5]),           // %6 = Constant 5
    (43, &[3, 7, 1]),           // %7 = Constant 1
    (59, &[4, 8, 5, 6]),        // %8 = Variable CrossWorkgroup %6
    (54, &[2, 1, 0, 5]),        // %1 = Function
    (55, &[4, 9]),              // %9 = FunctionParameter
    (248, &[10]),               // Label
    (61, &[3, 11, 8]),          // %11 = Load %8
    (128, &[3, 12, 11, 7]),     // %12 = IAdd %11 %7
    (62, &[8, 12]),             // Store %8 %12
    (62, &[9, 12]),             // Store %9 %12
    (253, &[]),                 // Return
];

#[test]
fn spirv_starts_afresh_and_loads_through_the_extension_too() {
    const FUNCTION_END: (u32, &[u32]) = (56, &[]);
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 13, 0];
    for (opcode, operands) in COUNTER.into_iter().chain([FUNCTION_END]) {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    let spec = r#"
        [test.pass_counter]
        file = "counter.spv"
        matrix.n = [1, 2, 3]
        global = 1
        args.o = { type = "int[1]", expect = 6 }
    "#;
    for fault in ["none", "opencl-2.0"] {
        let lab = Lab::with(spec).faulty(fault);
        lab.write(
            "counter.spv",
            words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(),
        );
        lab.run("--jobs 1").assert_statuses_as_named();
    }
}
