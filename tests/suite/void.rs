//! A case that could not have failed is an error that says why, whatever its shape.

use crate::harness::Lab;

#[test]
fn void_kernel_tests_are_errors() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global float *o) { int i = get_global_id(0); o[i] = ${result}; }"
global = 64
args.x = { type = "float[64]", range = [1, 2] }
args.o = { type = "float[64]", expect = "x[i] / 1000" }

[test]
error_limit_passes_zeros = { let.result = "'0'", tolerance.abs = 0.01 }
error_right_but_as_void  = { let.result = "'x[i] / 1000'", tolerance.rel = 1 }
error_limit_is_infinite  = { let.result = "'NAN'", tolerance.abs = "x[i] / 0" }
error_ulps_pass_zeros    = { let.result = "'0'", tolerance.ulp = 1e8 }
pass_one_element_is_held = { let.result = "'x[i] / 1000'", tolerance.abs = "i == 63 ? 1e-9 : inf" }
fail_that_element        = { let.result = "'0'", tolerance.abs = "i == 63 ? 1e-9 : inf" }
fail_though_void         = { let.result = "'5'", tolerance.abs = 0.01 }
pass_tight               = { let.result = "'x[i] / 1000'", tolerance.rel = 1e-5 }

[test.pass_only_zeros_are_expected]
let.result = "'0'"
tolerance.abs = 1e-6
args = { x = "float[64]", o = { type = "float[64]", expect = "0.0" } }

[test.error_either_allows_zeros]
let.result = "'0'"
args = { x = { type = "float[64]", range = [1, 2] }, o = { type = "float[64]", expect = "either(x[i], 0)" } }

[test.error_doing_nothing_passes]
let.result = "'o[i]'"
tolerance.rel = 1e-3
args.x = { type = "float[64]", range = [1e-5, 2e-5] }
args.o = { type = "float[64]", range = [1, 2], expect = "o[i] + x[i]" }

[test.pass_must_stay_as_it_is]
let.result = "'o[i]'"
tolerance.rel = 1e-3
args = { x = "float[64]", o = { type = "float[64]", range = [1, 2], expect = "o[i]" } }

[test.error_only_nan_by_accident]
let.result = "'NAN'"
args = { x = "float[64]", o = { type = "float[64]", expect = "sum(k in 0..64, x[k])" } }

[test.pass_nan_on_purpose]
let.result = "'sqrt(-x[i])'"
args = { x = { type = "float[64]", range = [1, 2] }, o = { type = "float[64]", expect = "sqrt(-x[i])" } }

[test.error_one_output_is_never_defined]
source = "kernel void k(global int *a, global int *b) { a[get_global_id(0)] = 3; }"
args = { a = { type = "int[64]", expect = 3 }, b = { type = "int[64]", expect = 4, where = "i > 63" } }

[test.error_one_check_never_applies]
source = "kernel void k(global int *a, global int *b) { a[get_global_id(0)] = 3; }"
args = { a = { type = "int[64]", expect = 3 }, b = { type = "int[64]", check = "got.b[i] > 0", where = "i > 63" } }

[test.error_integers_under_a_wide_limit]
source = "kernel void k(global int *a) { a[get_global_id(0)] = 0; }"
args.a = { type = "int[64]", expect = "i % 3", tolerance.abs = 2 }

[test.fail_unwritten_though_wrong_elsewhere]
source = "kernel void k(global int *a) { a[get_global_id(0)] = 7; }"
expect_mismatch = true
args.a = { type = "int[99]", expect = 1 }

[test.fail_unwritten_under_an_infinite_limit]
source = "kernel void k(global float *a) { if (get_global_id(0)) a[get_global_id(0)] = 7; }"
args.a = { type = "float[64]", expect = 7, tolerance.abs = "i == 0 ? inf : 0" }
"#).run("");
    ran.assert_statuses_as_named();
    for (test, words) in [
        ("error_limit_passes_zeros", "`o` could not have failed: its limit (typically"),
        ("error_limit_is_infinite", "its limit is infinite everywhere"),
        ("error_doing_nothing_passes", "left it as it was would pass too"),
        ("error_only_nan_by_accident", "give the inputs a `range`"),
        ("error_one_output_is_never_defined", "`b` could not have failed: none of it is defined"),
    ] {
        ran.assert_says(&format!("t/{test}"), words);
    }
    let held = ran.case("t/pass_one_element_is_held");
    assert_eq!((&held["checked"], &held["outputs"][0]["unbounded"]), (&1.into(), &63.into()));
}

#[test]
fn void_expression_tests_are_errors_whole_and_in_shards() {
    let lab = Lab::with(
        r#"
[defaults]
types  = "float"
widths = [1, 3]
args.x = { type = "Tn", range = [1, 2] }
expect = "x"
[test]
error_infinite = { expr = "x * 0 + 99", tolerance.abs = "x / 0" }
error_zeros    = { expr = "x * 0", tolerance.abs = 2 }
pass_tight     = { expr = "x", tolerance.abs = 0.001 }
# The device may flush the input, and the result is then undefined.
[test.error_flushed_out_of_its_domain]
expr    = "x * 0 + 99"
options = "-cl-denorms-are-zero"
args.x  = { type = "Tn", range = [1e-43, 1e-40] }
where   = "x != 0"
expect  = "log2(x)"
"#,
    );
    lab.run("--count 5000").assert_statuses_as_named();
    let long = "run t.toml --filter error_zeros --filter pass_tight --width 1 --count 5000000";
    for shard in [1, 2] {
        lab.call(&format!("{long} --shard {shard}/2 --json {shard}.json"));
    }
    lab.call("merge 1.json 2.json --format json").assert_statuses_as_named();
}

#[test]
fn a_pass_shows_how_tight_its_limit_was() {
    let lab = Lab::with(
        r#"
[test.scale]
types     = "float"
expr      = "x * 3"
args.x    = { type = "T", range = [1, 2] }
expect    = "x * 3"
tolerance = { rel = 2e-4 }
"#,
    );
    let said = lab.call("run t.toml").stdout;
    assert!(said.contains("the limit is about 2e-4 of a value"), "{said}");
}

#[test]
fn what_would_be_misread_is_refused() {
    let kernel = "source = 'kernel void k(global uchar *x) {}'";
    for (keys, words) in [
        ("global = '2^20'\nargs.x = { type = 'uchar[1]', expect = 1 }", "`1 << 20`"),
        ("global = 1\nargs.x = { type = 'uchar[2^20]', expect = 1 }", "not a power"),
        (
            "matrix.n = [3]\nglobal = 'n^2'\nargs.x = { type = 'uchar[1]', expect = 1 }",
            "not a power",
        ),
        ("let.n = '10^3'\nglobal = 'n'\nargs.x = { type = 'uchar[1]', expect = 1 }", "not a power"),
        (
            "global = 1\nargs.x = { type = 'uchar[1]', value = 300, expect = 1 }",
            "300 does not fit in uchar",
        ),
        (
            "global = 1\nargs.x = { type = 'uchar[1]', value = [-129], expect = 1 }",
            "-129 does not fit",
        ),
        ("global = 1\nargs.x = { type = 'uchar[1]', expect = [300] }", "300 does not fit"),
        ("global = 1\nargs.x = { type = 'uchar[1]', expect = 256.0 }", "256 does not fit"),
        (
            "global = 1\nargs.x = { type = 'float[1]', expect = 'erfinv(x[0])', value = 0.5, tolerance = 'derived' }",
            "no limit on the error of `erfinv`",
        ),
        (
            "global = 1\nargs.x = { type = 'float[1]', expect = 1, tolerance.uses = 'native_exb' }",
            "did you mean `native_exp`",
        ),
        (
            "global = 1\nargs.x = { type = 'float[1]', expect = 1, tolerance.accumulate = 'int' }",
            "half, float or double",
        ),
    ] {
        let ran = Lab::with(&format!("[test.t]\n{kernel}\n{keys}")).call("lint t.toml");
        assert!(ran.code == 2 && (ran.stdout + &ran.stderr).contains(words), "{keys}");
    }
    let allowed = "global = 1\nargs.x = { type = 'uchar[2]', value = [-128, 255], expect = '0x2 ^ (x[i] + 300)' }";
    assert_eq!(Lab::with(&format!("[test.t]\n{kernel}\n{allowed}")).call("lint t.toml").code, 0);
}

#[test]
fn integers_are_exact_unless_their_own_test_says_otherwise() {
    Lab::with(
        r#"
[defaults]
source    = "kernel void k(global int *o) { *o = 1000050; }"
global    = 1
tolerance = { rel = 1e-4 }
args.o    = { type = "int[1]", expect = 1000000 }
[test]
fail_by_default   = {}
pass_by_the_test  = { tolerance.rel = 1e-4 }
pass_by_the_output = { args.o = { type = "int[1]", expect = 1000000, tolerance.abs = 50 } }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}
