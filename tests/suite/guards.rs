//! Inputs, poison and guards hide nothing.

use crate::harness::Lab;

#[test]
fn a_stray_write_is_seen_whatever_it_makes_of_the_old_value() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global T *x, global int *done) { T v = x[${at}]; x[${at}] = ${new.c}; *done = 1; }"
global = 1
args = { x = { type = "T[100]", range = [1, 2] }, done = { type = "int[1]", expect = 1 } }
[test.fail_floats]
types = ["half", "float", "double"]
matrix.at = [-1, 100, 131]
matrix.new = [
    { name = "relu", c = "fmax(v, (T)0)" }, { name = "cap", c = "v > 6 ? 6 : v" }, { name = "floor", c = "v < -6 ? -6 : v" },
    { name = "abs", c = "fabs(v)" }, { name = "round", c = "rint(v)" }, { name = "prune", c = "fabs(v) < 0.01f ? 0 : v" },
    { name = "clean", c = "isnan(v) ? 0 : v" }, { name = "add", c = "v + (T)0.01f" },
]
[test.fail_integers]
types = ["uchar", "int", "ulong"]
matrix.at = [-1, 100]
matrix.new = [
    { name = "set", c = "v | 64" }, { name = "clear", c = "v & ~64" },
    { name = "max", c = "max(v, (T)40)" }, { name = "min", c = "min(v, (T)100)" },
]
[test.fail_last_of_one_row_too_many]
source = "kernel void k(global int *x, global int *done) { x[3 * 5000 + 4999] = 0; *done = 1; }"
args = { x = { type = "int[3][5000]", range = [1, 2] }, done = { type = "int[1]", expect = 1 } }
"#).run("");
    ran.assert_statuses_as_named();
    for case in ran.cases() {
        assert_eq!(case["symptoms"], serde_json::json!(["stray-write"]), "{case}");
    }
}

#[test]
fn results_may_depend_neither_on_guards_nor_on_poison() {
    let lab = Lab::with(
        r#"
[defaults]
source = "kernel void k(global const T *x, global T *o) { int i = get_global_id(0); ${body}; }"
types = ["half", "float"]
global = 64
tolerance = "derived"
args = { x = { type = "T[64]", range = [1, 2] }, o = { type = "T[64]", expect = "x[i]" } }
[test]
pass_read_and_dropped = { let.body = "'T next = x[i + 1]; o[i] = i < 99 ? x[i] : next'" }
fail_guard_times_zero = { let.body = "'o[i] = x[i] + x[i + 1] * (i > 99)'" }
fail_guard_in_a_minimum = { let.body = "'o[i] = i < 63 ? x[i] : fmin(x[i], x[i + 1])'" }
fail_guard_in_a_maximum = { let.body = "'o[i] = i > 0 ? x[i] : fmax(x[i], x[i - 1])'" }
fail_output_times_zero = { let.body = "'o[i] = x[i] + (i > 99) * o[i]'" }
fail_output_in_a_minimum = { let.body = "'o[i] = fmin(o[i], x[i])'" }
fail_output_in_a_maximum = { let.body = "'o[i] = fmax(o[i], x[i])'" }
fail_guard_compared_with_zero = { let.body = "'o[i] = x[i] + (x[i + 1] == 0)'" }
fail_output_compared_with_zero = { let.body = "'if (o[i] != 0) o[i] = x[i]'" }
[test.fail_atomic_never_cleared]
types = ["int", "uint"]
matrix.way = ["min", "max"]
let.body = "'atomic_${way}(o, x[i])'"
args = { x = { type = "T[64]", range = [1, 1000] }, o = { type = "T[1]", expect = "${way}(k in 0..64, x[k])" } }
[test.fail_scratch_never_cleared]
source = "kernel void k(global int *part, global int *o) { *o = min(*part, 5); }"
types = "int"
global = 1
args = { part = { type = "int[1]", scratch = true }, o = { type = "int[1]", expect = 5 } }
[test.fail_large]
types = "float"
let.body = "'o[i] = x[i] + x[i + 1] * (i < 0)'"
global = "1 << 22"
args = { x = { type = "T[1 << 22]", range = [1, 2] }, o = { type = "T[1 << 22]", expect = "x[i]" } }
"#,
    );
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_guard_times_zero/float", "depend on memory outside the buffers");
    ran.assert_says("t/fail_output_times_zero/float", "depend on what an output held");
    for test in ["fail_guard_in_a_minimum", "fail_guard_in_a_maximum", "fail_output_times_zero"] {
        let ran = lab.call(&format!("repro t.toml t/{test}/float --out r"));
        assert!(ran.stdout.contains("shows the failure"), "{test}: {}{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn reproducers_keep_the_guard_that_shows_a_write_and_the_limit_of_any_buffer() {
    let lab = Lab::with(
        r#"
[test.relu]
source = "kernel void k(global float *x) { x[get_global_id(0)] = fmax(x[get_global_id(0)], 0.0f); }"
global = 8
args.x = { type = "float[7]", range = [-1, 1], expect = "fmax(x[i], 0)" }
[test.named]
source = "kernel void k(global float *border) { *border = 2; }"
global = 1
args.border = { type = "float[1]", expect = 1 }
"#,
    );
    for test in ["relu", "named"] {
        assert!(
            lab.call(&format!("repro t.toml t/{test}")).stdout.contains("shows the failure"),
            "{test}"
        );
    }
    assert!(lab.read("t-named.c").contains("int right ="));
}

#[test]
fn a_range_is_even_and_has_each_end_a_few_times() {
    Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global int *o) { *o = 1; }"
global = 1
let."count(least, greatest)" = "sum(k in 0..100000, x[k] >= least && x[k] <= greatest)"
[test.pass_ends]
args.x = { type = "float[100000]", range = [-3, 5] }
args.o = { type = "int[1]", expect = "count(-3, -3) > 0 && count(5, 5) > 0 && count(-3, -3) + count(5, 5) < 6" }
[test.pass_even]
args.x = { type = "float[100000]", range = [-3, 5] }
args.o = { type = "int[1]", expect = "all(n in -3..5, abs(count(n, n + 1) - 12500) < 400)" }
"#).run("").assert_statuses_as_named();
}

#[test]
fn whatever_an_expression_test_launches_is_checked() {
    let spec = "[test.t]\ntypes = 'int'\nwidths = [1, 3, 16]\nexpr = 'x /* GUILTY */'\nargs.x = 'Tn'\nexpect = 'x'";
    let ran = Lab::with(spec).faulty("last-group-dropped").run("");
    for case in ran.cases() {
        assert_eq!(case["symptoms"], serde_json::json!(["never-written"]), "{case}");
    }
    Lab::with(r#"
[defaults]
types  = "float"
widths = [1, 3]
args   = { x = { type = "Tn", range = [1, 2] }, y = { type = "global Tn", expect = "x" } }
expect = "x"
[test]
pass_right = { expr = "y = x" }
fail_before_a_second_output = { expr = "((&y)[get_global_id(0) ? 0 : -1] = x, y = x)" }
fail_after_a_second_output  = { expr = "((&y)[get_global_id(0) == get_global_size(0) - 1] = x, y = x)" }
fail_reads_a_second_output  = { expr = "(y = x + 0 * y, x)" }
fail_only_past_the_count    = { expr = "(y = x, get_global_id(0) == get_global_size(0) - 1 ? -x : x)" }
"#).run("--count 1000").assert_statuses_as_named();
}

#[test]
fn a_write_into_the_padding_of_an_image_is_seen() {
    let spec = r#"
[test.t]
source = "kernel void k(write_only image2d_t o) { /* GUILTY */ write_imagef(o, (int2)(get_global_id(0), get_global_id(1)), 1); }"
global = [3, 2]
args.o = { type = "image2d_t[2][3]", format = "RGBA UNORM_INT8", pitch = 256, expect = 1 }
"#;
    assert_eq!(Lab::with(spec).run("").code, 0);
    Lab::with(spec)
        .faulty("padding-written")
        .run("")
        .assert_says("t/t", "padding between the rows");
}

#[test]
fn repeat_goes_through_the_whole_list() {
    Lab::with(
        r#"
[test.pass_in_turn]
source = "kernel void add(global int *x) { *x += 1; } kernel void twice(global int *x) { *x *= 2; }"
global = 1
repeat = 3
launch = [{ kernel = "add", repeat = 2 }, { kernel = "twice" }]
args.x = { type = "int[1]", value = 0, expect = 28 }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn only_one_launch_has_to_fit_in_the_timeout() {
    // The stand-in driver takes a tenth of a second over each launch.
    let launches = "[test.pass_many]\nsource = 'kernel void k(global int *x) { *x += 1; }'\nglobal = 1\nrepeat = 22\n\
        args.x = { type = 'int[1]', value = 0, expect = 22 }";
    Lab::with(launches).faulty("slow").run("--timeout 1.5").assert_statuses_as_named();
}

#[test]
fn a_slow_reference_is_no_timeout_and_says_how_far_it_is() {
    let lab = Lab::with(
        r#"
[test.slow]
source = "kernel void k(global int *o) { o[get_global_id(0)] = 0; }"
global = "1 << 20"
args.o = { type = "int[1 << 20]", expect = "sum(k in 0..3000000, (k + i) % 7)" }
"#,
    );
    let mut child = lab
        .command("run t.toml --timeout 1.5 --jobs 1")
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = String::new();
    std::io::BufRead::read_line(
        &mut std::io::BufReader::new(child.stderr.take().unwrap()),
        &mut said,
    )
    .unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        said.starts_with("t/slow: the reference has judged") && said.contains("left"),
        "{said}"
    );
}

#[test]
fn a_buffer_that_the_host_cannot_hold_is_an_error_and_the_largest_one_runs() {
    let spec = "[test.t]\nsource = 'kernel void k(global uchar *x) { *x = 1; }'\nglobal = 1\n\
        args.x = { type = 'uchar[device.max_mem_alloc_size]', expect = 1, where = 'i == 0' }";
    let ran = Lab::with(spec).faulty("small-memory").run("");
    assert_eq!(ran.code, 0, "{}", ran.stdout);
    ran.assert_says("t/t", "near the device's largest allocation");
    let ran = Lab::with(spec).faulty("endless-memory").run("");
    assert_eq!(ran.case("t/t")["status"], "error");
    ran.assert_says("t/t", "too large for the host's memory");
}

#[test]
fn a_recorded_file_knows_its_inputs() {
    let spec = r#"
[test.first]
source = "kernel void k(global const float *x, global float *o) { o[get_global_id(0)] = 2 * x[get_global_id(0)]; }"
global = 50
args = { x = { type = "float[50]", range = [1, 2] }, o = { type = "float[50]", expect_file = "o.npy" } }
"#;
    let lab = Lab::with(spec);
    assert_eq!((lab.call("record t.toml").code, lab.run("").code), (0, 0));
    lab.write("t.toml", spec.replace("first", "renamed"));
    lab.run("").assert_says("t/renamed", "the inputs have changed since o.npy was recorded");
    lab.write("t.toml", spec.replace("2 * x", "3 * x"));
    assert_eq!(lab.run("").case("t/first")["status"], "fail");

    let recorded = std::fs::read(lab.path("o.npy")).unwrap();
    let other = spec.replace("first", "second");
    for (changed, words) in [
        (spec.to_string() + &other.replace("\"o.npy", "\"./sub/../o.npy"), "also written by"),
        (spec.replace("range = [1, 2]", "file = 'o.npy'"), "an input of this command"),
        (spec.replace("= 2 * x", "+= 2 * x"), "FAIL t/first"),
    ] {
        lab.write("t.toml", changed);
        let ran = lab.call("record t.toml --force");
        let said = (ran.stdout + &ran.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(ran.code != 0 && said.contains(words), "{said}");
        assert_eq!(std::fs::read(lab.path("o.npy")).unwrap(), recorded);
    }
}

#[test]
fn results_that_the_default_inputs_make_all_nan_are_not_recorded() {
    let lab = Lab::with(
        r#"
[test.total]
source = "kernel void k(global const float *x, global float *o) { *o = 0; for (int k = 0; k < 64; k++) *o += x[k]; }"
global = 1
args = { x = "float[64]", o = { type = "float[1]", expect_file = "o.npy" } }
"#,
    );
    let ran = lab.call("record t.toml");
    assert!(ran.code == 1 && ran.stdout.contains("could not have failed"), "{}", ran.stdout);
    assert!(!lab.path("o.npy").exists());
}

#[test]
fn failures_are_worded_plainly() {
    let said = Lab::with(r#"
[defaults]
global = 1
[test.changed_too]
source = "kernel void k(global int *x, global int *o) { x[0] = x[1] = x[2] = 0; *o = 0; printf(\"x is %d\\n\", 42); }"
args = { x = { type = "int[3]", value = 5 }, o = { type = "int[1]", expect = 1 } }
[test.zero]
source = "kernel void k(global float *o) { *o = -0.0f; }"
args.o = { type = "float[1]", expect = "0.0" }
[test.check]
source = "kernel void k(global float *o) { o[0] = 2.5f; o[1] = 1; }"
args.o = { type = "float[2]", check = "i == 1 || got.o[i] <= got.o[i + 1]" }
[test.plane]
source = "kernel void k(global float *o) { o[0] = o[1] = 0.1f; }"
args.o = { type = "float[2][1]", expect = 0.1, tolerance.ulp = 1 }
[test.short]
source = "kernel void k(global int *o) { *o = 1; }"
args.o = { type = "int[1]", expect = "o2[i + 1]" }
args.o2 = { type = "int[1]", value = 1 }
launch = [{ args = ["o"] }]
"#).call("run t.toml").stdout;
    for words in [
        "4 of 4 elements wrong",
        "│ x is 42",
        "the zero has the wrong sign",
        "2.5 <= 1.0",
        "ulp at o[0][0]",
        "has 1 element\n",
    ] {
        assert!(said.contains(words), "no `{words}` in {said}");
    }
    assert!(!said.contains("0.00 ulp") && !said.contains("at at"), "{said}");
}

#[test]
fn a_stray_read_is_named_even_if_every_run_is_wrong() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global float *o) { int i = get_global_id(0); o[i] = ${result}; }"
global = 64
args   = { x = { type = "float[64]", range = [1, 2] }, o = { type = "float[64]", expect = "x[min(i + 1, 63)]" } }
[test]
past_the_end = { let.result = "'x[i + 1]'" }
only_wrong   = { let.result = "'x[i]'" }
"#).run("");
    let symptoms = |id: &str| ran.case(id)["symptoms"].to_string();
    assert_eq!(symptoms("t/past_the_end"), r#"["wrong-value","stray-read"]"#);
    assert_eq!(symptoms("t/only_wrong"), r#"["wrong-value"]"#);
}

#[test]
fn a_known_void_case_excuses_no_other_error() {
    let spec = r#"
[test.t]
source = "kernel void k(global int *o) { *o = 0; }"
global = 1
args.o = { type = "int[1]", expect = 0, where = "i > 0" }
"#;
    let lab = Lab::with(spec);
    lab.call("run t.toml --save-baseline known.toml");
    assert_eq!(lab.call("run t.toml --baseline known.toml").code, 0);
    lab.write("t.toml", spec.replace("int *o", "int *o, int n"));
    assert_eq!(lab.call("run t.toml --baseline known.toml").code, 1);
}
