//! Random and distinct inputs, the index of a best value, `nmse`, and what a failure shows.

use crate::harness::Lab;

/// For tests that copy `x` to `o`.
const COPY: &str = r#"
[defaults]
global = "n"
let.n = 4000
let.mean = "sum(k in 0..n, got.o[k]) / (1.0 * n)"
let."count(v)" = "sum(k in 0..n, got.o[k] == v)"
"#;

/// A test of an input of `element`s with these `keys`, of which `checks` must hold.
fn copy(name: &str, element: &str, keys: &str, checks: &str) -> String {
    format!(
        "[test.{name}]\nsource = '''#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n\
         kernel void k(global const {element} *x, global {element} *o) \
         {{ o[get_global_id(0)] = x[get_global_id(0)]; }}'''\n\
         args.x = {{ type = '{element}[n]', {keys} }}\nargs.o = {{ type = '{element}[n]', check = [{checks}] }}\n"
    )
}

#[test]
#[rustfmt::skip]
fn inputs_are_what_their_keys_say() {
    let tests = [
        ("pass_whole", "float", "value = 'random(1, 3)'", "'count(1) + count(2) + count(3) == n', 'count(3) > 1200', 'count(1) > 1200'"),
        ("pass_real", "double", "value = 'random(1.0, 3)'", "'got.o[i] >= 1 && got.o[i] <= 3', 'abs(mean - 2) < 0.05', 'count(1) == 0'"),
        ("pass_normal", "float", "value = 'normal(5, 2)'", "'abs(mean - 5) < 0.2', 'abs(sum(k in 0..n, pow(got.o[k] - 5, 2)) / n - 4) < 0.5'"),
        ("pass_calls_differ", "float", "value = 'normal(0, 1) - normal(0, 1)'", "'count(0) == 0'"),
        ("pass_terms_differ", "int", "value = 'sum(k in 0..2, random(0, 1))'", "'count(1) > 1800'"),
        ("pass_lanes_differ", "float2", "value = 'normal(0, 1)'", "'got.o[i].x != got.o[i].y'"),
        ("pass_parts", "int2", "value = '[random(0, 9), random(10, 19)]'", "'got.o[i].x < 10 && got.o[i].y >= 10'"),
        ("pass_ends_vary", "int", "value = 'random(0, i)'", "'got.o[i] <= i', 'mean > 900'"),
        ("pass_walk", "int", "value = 'i > 0 ? x[i - 1] + random(1, 2) : 0'", "'abs(got.o[n - 1] - 1.5 * n) < 200'"),
        ("pass_permutation", "short", "range = [0, 3999], distinct = true", "'i % 40 != 0 || count(i) == 1', 'sum(k in 0..n, got.o[k] == k) < 10'"),
        ("pass_distinct_halves", "half", "range = [-1, 1], distinct = true, hard = 0.5", "'i % 40 != 0 || count(got.o[i]) == 1', 'count(0.5) == 1'"),
        ("fail_not_distinct", "half", "range = [-1, 1]", "'i % 40 != 0 || count(got.o[i]) == 1'"),
        ("pass_hard", "float", "range = [0, 1], hard = [0.25, 7]", "'count(0.25) > 10', 'count(7) == 1'"),
        ("error_ends_cross", "int", "value = 'random(5, i)'", "'got.o[i] > 0'"),
    ];
    let mut spec = COPY.to_string();
    for (name, element, keys, checks) in tests {
        spec += &copy(name, element, keys, checks);
    }
    Lab::with(&spec).run("").assert_statuses_as_named();
}

#[test]
fn draws_follow_the_seed_and_the_argument() {
    let lab = Lab::with(
        r#"
[test.fail_on_purpose]
source = "kernel void k(global const float *x, global const float *y, global float *o) { o[get_global_id(0)] = x[get_global_id(0)]; }"
global = 3
let.r = "normal(0, 1)"
array.noise = { type = "real[3]", value = "r + r - r" }
args.x = { type = "float[3]", value = "r" }
args.y = { type = "float[3]", value = "r" }
args.o = { type = "float[3]", expect = "either(y[i], noise[i])" }
"#,
    );
    let first = lab.run("").verdicts();
    assert_eq!(first[0]["mismatches"], 3);
    assert_eq!(first, lab.run("").verdicts());
    assert_ne!(first[0]["outputs"], lab.run("--seed 5").verdicts()[0]["outputs"]);
}

#[test]
fn a_long_sum_of_draws_has_a_sharp_derived_limit() {
    Lab::with(
        r#"
[defaults]
source = "kernel void k(global const float *x, global float *o) { int i = get_global_id(0); float s = 0; for (int k = ${first}; k < 20000; k++) s += x[i * 20000 + k]; o[i] = s; }"
global = 4
tolerance = "derived"
args.x = { type = "float[4][20000]", value = "normal(0, 1)" }
args.o = { type = "float[4]", expect = "sum(k in 0..20000, x[i][k])" }
[test]
pass_all = { let.first = 0 }
fail_one_term_lost = { let.first = 1 }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn any_index_of_a_tie_passes() {
    let ran = Lab::with(r#"
[defaults]
source = """
kernel void k(global const float *x, global int *o) {
    int row = get_global_id(0), best = 0;
    x += row * 20;
    for (int k = 1; k < 20; k++) if (${better}) best = k;
    o[row] = ${result};
}"""
global = 300
let = { result = "'best'", better = "'x[k] >= x[best]'", input = "random(0, 5)", wanted = "argmax(k in 0..20, x[i][k])" }
args.x = { type = "float[300][20]", value = "input" }
args.o = { type = "int[300]", expect = "wanted" }

[test]
pass_last = {}
pass_first = { let.better = "'x[k] > x[best]'" }
fail_loser = { let.better = "'k < 19 && x[k] > x[best]'", let.input = "normal(0, 1)" }
fail_out_of_range = { let.result = "'row == 7 ? 20 : best'", let.input = "1" }
fail_negative = { let.result = "'row == 7 ? -1 : best'" }
pass_offset = { let.result = "'row % 2 ? best + row * 20 : -1'", let.wanted = "i % 2 ? i * 20 + argmax(k in 0..20, x[i][k]) : -1" }
fail_offset = { let.wanted = "1 + argmax(k in 0..20, x[i][k])" }
pass_inexact_tie = { let.wanted = "argmin(k in 0..20, exp(-x[i][k]) / 3)" }
pass_nan_loses = { let.better = "'x[k] >= x[best] || isnan(x[best])'", let.input = "i < 20 || i % 3 == 0 ? nan : random(0, 5)" }
fail_nan_wins = { let.input = "i % 20 == 0 ? nan : random(0, 5)" }
pass_infinite = { let.input = "random(0, 9) == 0 ? inf : -inf" }
pass_near = { let.better = "'floor(x[k]) > floor(x[best])'", let.input = "random(0.0, 9)", tolerance.abs = 1 }
fail_not_so_near = { let.better = "'floor(x[k]) > floor(x[best])'", let.input = "random(0.0, 9)", tolerance.rel = 0.01 }
error_anything_is_near = { tolerance.abs = 10 }
error_empty_range = { let.wanted = "argmax(k in 0..i % 20, x[i][k])" }
pass_derived = { let.better = "'x[k] + 1e5f > x[best] + 1e5f'", let.input = "random(0.0, 1)", let.wanted = "argmax(k in 0..20, x[i][k] + 1e5 - 1e5)", tolerance = "derived" }
fail_underived = { let.better = "'x[k] + 1e5f > x[best] + 1e5f'", let.input = "random(0.0, 1)", let.wanted = "argmax(k in 0..20, x[i][k] + 1e5 - 1e5)" }
fail_derived = { let.better = "'x[k] + 1e5f > x[best] + 1e5f'", let.input = "random(0.0, 1)", tolerance = "derived" }
pass_through_array = { let.better = "'x[k] + 1e5f > x[best] + 1e5f'", let.input = "random(0.0, 1)", array.score = { type = "real[6000]", value = "x[i] + 1e5" }, let.wanted = "argmax(k in 0..20, score[i * 20 + k])", tolerance = "derived" }
pass_cast = { let.wanted = "uchar(argmax(k in 0..20, x[i][k]))" }
fail_not_cast = { let.result = "'best + 300'", let.wanted = "uchar(300 + argmax(k in 0..20, x[i][k]))" }
"#)
    .run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_loser", "the best value is ");
}

#[test]
fn a_search_must_have_an_index_that_loses() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global int *o) { int i = get_global_id(0); o[i] = ${result}; }"
global = 300
let = { result = 3, input = "random(100.0, 200)", wanted = "argmax(k in 0..8, exp(x[i][k]))" }
args.x = { type = "float[300][8]", value = "input" }
args.o = { type = "int[300]", expect = "wanted" }

[test]
error_overflow = {}
error_underflow = { let.input = "random(-200.0, -110)" }
error_nan = { let.wanted = "argmax(k in 0..8, log(-x[i][k]))" }
error_equal = { let.input = 1 }
error_near = { let.input = "random(0.0, 1)", tolerance.abs = 2 }
error_derived = { tolerance = "derived" }
error_offset = { let.wanted = "1 + argmax(k in 0..8, exp(x[i][k]))" }
error_loser_not_used = { let.input = "i < 8 ? i : 1", let.wanted = "i == 0 ? 3 : argmax(k in 0..8, x[i][k])" }
error_loser_not_defined = { let.input = "i < 8 ? i : 1", args = { x = {}, o.where = "i > 0" } }
pass_one_late_loser = { let.input = "i == 2399 ? 0 : 1" }
pass_no_choice = { let.result = 0, let.wanted = "argmax(k in 0..1, x[i][k])" }
"#)
    .run("");
    ran.assert_statuses_as_named();
    for name in ["t/error_overflow", "t/error_near", "t/error_loser_not_defined"] {
        ran.assert_says(name, "every index would pass");
    }
}

#[test]
fn terms_tie_in_the_type_that_they_are_compared_in() {
    Lab::with(r#"
[defaults]
source = """
float stored(float v) { ushort h; vstore_half(v, 0, (half *)&h); return vload_half(0, (half *)&h); }
#define H(k) vload_half(i * 8 + k, h)
#define N(k) n[i * 8 + k]
kernel void k(global const half *h, global const int *n, global int *o) {
    int i = get_global_id(0), b = 0;
    for (int k = 1; k < 8; k++) if (${better}) b = k;
    o[i] = b;
}"""
global = 50
let = { input = "random(0.0, 1)", "term(k)" = "h[i][k] * h[i][k] + 1000" }
array.copy = { type = "real[50][8]", value = "n[i]" }
args.h = { type = "half[50][8]", value = "input" }
args.n = { type = "int[50][8]", range = [1000000000, 1000000020] }
args.o = { type = "int[50]", expect = "argmin(k in 0..8, term(k))" }

[test]
pass_float = { tolerance.compute = "float", let.better = "'H(k) * H(k) + 1000 < H(b) * H(b) + 1000'" }
fail_half = { tolerance.compute = "float", let.better = "'stored(H(k) * H(k) + 1000) < stored(H(b) * H(b) + 1000)'" }
fail_first = { tolerance.compute = "float", let.better = 0, let.input = "random(300.0, 900)" }
pass_integers = { let."term(k)" = "copy[i][k]", let.better = "'N(k) <= N(b)'" }
fail_rounded_integers = { let."term(k)" = "copy[i][k]", let.better = "'(float)N(k) < (float)N(b)'" }
"#)
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn huge_values_must_not_decide_an_nmse_alone() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global float *o) { int i = get_global_id(0); o[i] = ${result}; }"
global = 4000
tolerance.nmse = 1e-7
let = { result = "'x[i]'", input = "normal(0, 1)" }
args.x = { type = "float[4000]", value = "input" }
args.o = { type = "float[4000]", expect = "x[i]" }

[test]
pass_normal = {}
pass_loose = { tolerance.nmse = 0.1 }
pass_relu = { let.input = "max(normal(0, 1), 0)" }
pass_softmax_weights = { let.input = "exp(normal(0, 4) - 16)" }
pass_constant = { let.input = 3 }
error_every_size = { let.input = "exp(random(-80.0, 80))" }
error_mask = { let.input = "i % 4 == 3 ? -3.4e38 : random(0.0, 1)", let.result = "'i % 4 == 3 ? x[i] : 7'" }
error_mild_mask = { let.input = "i % 2 ? -1e4 : normal(0, 1)" }
error_mostly_masked = { let.input = "i % 10 ? -1e9 : normal(0, 1)" }
error_one_outlier = { let.input = "i == 9 ? 1e6 : normal(0, 1)" }
pass_mask_left_out = { let.input = "i % 2 ? -1e9 : normal(0, 1)", args = { x = {}, o.where = "i % 2 == 0" } }
"#)
    .run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_mask", "decide the nmse alone");

    let ran = Lab::with(r#"
[test.error_default_inputs]
source = "kernel void k(global const half *x, global float *o) { int i = get_global_id(0); o[i] = vload_half(i, x); }"
global = 4000
args.x = "half[4000]"
args.o = { type = "float[4000]", expect = "x[i]", tolerance.nmse = 1e-7 }
"#)
    .run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_default_inputs", "decide the nmse alone");
}

#[test]
fn nmse_judges_the_whole_buffer() {
    let ran = Lab::with(
        r#"
[defaults]
source = "kernel void k(global const double *x, global double *o) { int i = get_global_id(0); if (i != ${skipped}) o[i] = ${result}; }"
global = 1000
tolerance.nmse = 1e-6
let = { skipped = -1, result = "'x[i] * 1.0009'", input = "normal(0, 1)" }
args.x = { type = "double[1000]", value = "input" }
args.o = { type = "double[1000]", expect = "x[i]" }

[test]
pass_within = {}
fail_just_over = { let.result = "'x[i] * 1.0011'" }
pass_huge = { let.input = "normal(0, 1e300)" }
fail_tiny = { let.result = "'x[i] * 1.0011'", let.input = "normal(0, 1e-300)" }
fail_one_outlier = { let.result = "'x[i] + (i == 777)'" }
fail_unwritten = { let.skipped = 5 }
fail_nan = { let.result = "'i == 5 ? NAN : x[i]'" }
fail_infinite = { let.result = "'i == 5 ? INFINITY : x[i]'" }
pass_masked = { let.input = "i == 0 ? nan : i == 1 ? -inf : normal(0, 1)" }
fail_mask_lost = { let.input = "i == 1 ? -inf : normal(0, 1)", let.result = "'fmax(x[i], -1e300)'" }
error_zeros_pass = { tolerance.nmse = 1 }
error_zeros_expected = { let.input = 0 }

[test.error_doing_nothing_passes]
let.result = "'o[i] + x[i]'"
args.x = { type = "double[1000]", range = [0, 1e-4] }
args.o = { type = "double[1000]", range = [1, 2], expect = "o[i] + x[i]" }

[test.pass_reference_cancels]
args.x = { type = "double[1000]", range = [1, 2] }
args.o = { type = "double[1000]", expect = "x[i] / 3 * 3 + 1e40 - 1e40" }
"#,
    );
    let json = ran.run("");
    json.assert_statuses_as_named();
    assert_eq!(json.case("t/fail_one_outlier")["outputs"][0]["samples"][0]["index"], 777);
    let text = ran.call("run t.toml --filter pass_within --filter fail_just_over").stdout;
    assert!(text.contains("o has nmse 8.10e-7 (limit 1e-6)"), "{text}");
    assert!(text.contains("nmse 1.21e-6 (limit 1e-6); the worst are"), "{text}");
}

#[test]
fn a_failure_shows_what_was_read() {
    let lab = Lab::with(
        r#"
[defaults]
source = "kernel void k(global const int *x, global int *o) { o[get_global_id(0)] = 9 - get_global_id(0) / 3; }"
global = 4
array.twice = { type = "integer[4]", value = "2 * i" }
args.x = { type = "int[4][20]", value = "i" }
args.o = { type = "int[4]", expect = "wanted", check = "all(k in 0..3, got.o[k] <= got.o[k + 1])" }
[test]
branch = { let.wanted = "i > 0 ? x[i - 1][17] + twice[i] : x[0][9]" }
many = { let.wanted = "sum(k in 0..9, x[i][k + 10]) + twice[0]" }
long_sum = { let.wanted = "sum(k in 0..20, x[i][k]) + x[0][5] + twice[0]" }
"#,
    );
    let text = lab.call("run t.toml").stdout;
    for shown in [
        "x[2][17] = 57, twice[3] = 6\n",
        "x[0][5] = 5, twice[0] = 0, x[1][0] = 20, x[1][1] = 21, …\n",
        "x[3][13] = 73\n   ",
        "9 <= 8",
        "got.o[2] = 9, got.o[3] = 8\n",
    ] {
        assert!(text.contains(shown), "no `{shown}` in {text}");
    }
}

#[test]
fn each_misuse_says_what_to_change() {
    for (x, o, words) in [
        ("value = 1", "expect = 'random(0, 1)'", "only the `value`"),
        ("range = [0, 'random(1, 2)']", "expect = 1", "only the `value`"),
        ("value = 'random(2, 1)'", "expect = 1", "the higher first"),
        ("value = 'random(0, 1 << 40)'", "expect = 1", "does not fit in int"),
        ("value = 'normal(0, -1)'", "expect = 1", "negative deviation"),
        ("value = 'normal(0)'", "expect = 1", "normal(mean, deviation)"),
        ("range = [0, 7], distinct = true", "expect = 1", "needs 9 distinct values"),
        ("value = 1, distinct = true", "expect = 1", "is for a `range`"),
        ("value = 1", "expect = 'x[argmax(k in 0..9, x[k])]'", "can only be cast"),
        ("value = 1", "check = 'got.o[0] == argmax(k in 0..9, x[k])'", "the `expect` of a buffer"),
        ("value = 1", "expect = 1, tolerance.nmse = 0", "above 0"),
        ("value = 1", "expect = 1, tolerance = { nmse = 1e-7, abs = 1 }", "cannot go with `nmse`"),
        ("value = 1", "expect = 'either(1, 2)', tolerance.nmse = 1e-7", "one expected value"),
    ] {
        let lab = Lab::with(&format!(
            "[test.t]\nsource = 'kernel void k(global int *x, global float *o) {{}}'\nglobal = 1\n\
             args.x = {{ type = 'int[9]', {x} }}\nargs.o = {{ type = 'float[9]', {o} }}"
        ));
        let ran = lab.call("lint t.toml");
        let text = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && text.contains(words), "no `{words}` in {text}");
    }
}
