//! Host arrays and `fold`: right kernels pass, wrong ones fail, and each misuse says what to change.

use crate::harness::Lab;

#[test]
fn a_derived_tolerance_follows_a_recurrence() {
    Lab::with(
        r#"
[defaults]
source = """
kernel void smooth(global const T *x, global T *y) {
    T state = 0;
    for (int k = 0; k < 1000; k++) {
        if (k != ${dropped}) state = (T)0.25 * x[k] + (T)${keep} * state;
        y[k] = (T)${gain} * state;
    }
}"""
types     = ["float", "double"]
matrix.kind = ["real", "double"]
global    = 1
tolerance = "derived"
let       = { dropped = -1, keep = 0.75, gain = 2 }
array.state = { type = "${kind}[1000]", value = "0.25 * x[i] + (i > 0 ? 0.75 * state[i - 1] : 0)" }
array.idle  = { type = "real[4]", value = "of_another_test[i]" }
args.x = { type = "T[1000]", range = [-8, 8] }
args.y = { type = "T[1000]", expect = "2 * state[i]" }
[test]
pass_right       = {}
fail_coefficient = { let.keep = 0.7501 }
fail_dropped     = { let.dropped = 998 }
fail_percent     = { let.gain = 2.02 }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn an_entry_that_has_lost_too_much_is_computed_again() {
    let ran = Lab::with(r#"
[defaults]
source = "kernel void k(global const float *x, global float *y) { int i = get_global_id(0); y[i] = x[i] * ${gain}; }"
global = "n"
let    = { gain = 1, n = 200 }
array.far    = { type = "real[n]", value = "x[i] + pow(10, 60) / 3" }
array.ranked = { type = "real[n]", value = "far[n - 1 - i] - pow(10, 60) / 3", sorted = true }
# Each step multiplies what has been lost by three.
array.third  = { type = "real[n]", value = "i > 0 ? 2 * third[i - 1] - third[i - 1] / 3 * 3 : 1.0 / 3" }
args.x = { type = "float[n]", value = "i + 1" }
args.y = { type = "float[n]", expect = "wanted" }
[test]
pass_cancels    = { let.wanted = "far[i] - pow(10, 60) / 3" }
pass_sorted     = { let.wanted = "ranked[i]" }
pass_recurrence = { let.wanted = "x[i] * 3 * third[i]" }
fail_cancels    = { let = { wanted = "far[i] - pow(10, 60) / 3", gain = "'1.0000002f'" } }
fail_sorted     = { let = { wanted = "ranked[i]", gain = "'1.0000002f'" } }
fail_recurrence = { let = { wanted = "x[i] * 3 * third[i]", gain = "'1.0000002f'" } }
"#).run("");
    ran.assert_statuses_as_named();
}

#[test]
fn inputs_read_arrays_and_their_own_earlier_elements() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const int *counts, global const int *starts, global const int3 *pairs, global ulong *out) {
    int i = get_global_id(0);
    ulong h = 1;
    for (int k = 0; k <= i; k++) h = h * 6364136223846793005UL + counts[k];
    out[i] = h + starts[i + 1] - starts[i] - counts[i] + (pairs[i].x != i / 2 + ${off});
}"""
global = 600
let.off = 0
array.lengths = { type = "integer[600]", value = "i * i % 7" }
array.hashes  = { type = "integer[600]", value = "ulong((i > 0 ? hashes[i - 1] : 1) * 6364136223846793005 + counts[i])" }
args.counts = { type = "int[600]", value = "lengths[i]" }
args.starts = { type = "int[601]", value = "i > 0 ? starts[i - 1] + counts[i - 1] : 0" }
args.pairs  = { type = "int3[600]", value = "i > 0 ? [pairs[i - 1].y, pairs[i - 1].x + 1, 0] : [0, 0, 0]" }
args.out    = { type = "ulong[600]", expect = "hashes[i]" }
[test]
pass_right = {}
fail_wrong = { let.off = 1 }
"#).run("").assert_statuses_as_named();
}

#[test]
fn each_row_is_sorted() {
    Lab::with(
        r#"
[defaults]
source = """
kernel void k(global const float *x, global float *y) {
    x += get_global_id(0) * 20;
    y += get_global_id(0) * 20;
    for (int n = 0; n < 20; n++) {
        int k = n;
        for (; k > ${first} && y[k - 1] > x[n] / 3; k--) y[k] = y[k - 1];
        y[k] = x[n] / 3;
    }
}"""
matrix.kind = ["real", "float"]
global    = 30
tolerance = "derived"
let.first = 0
array.ranked = { type = "${kind}[30][20]", value = "x[i] / 3", sorted = true }
args.x = { type = "float[30][20]", range = [-1, 1] }
args.y = { type = "float[30][20]", expect = "ranked[i]" }
[test]
pass_right = {}
fail_first_stays = { let.first = 1 }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn a_misused_array_says_what_to_change() {
    let spec = |array: &str| {
        format!(
            "[test.a]
source = 'kernel void k(global const int *x, global int *y) {{ y[get_global_id(0)] = 1; }}'
global = 4
{array}
array.later = {{ type = 'int[4]', value = 1 }}
args.x = {{ type = 'int[4]', value = 'i' }}
args.y = {{ type = 'int[4]', expect = 's[i]' }}"
        )
    };
    for (array, words) in [
        ("{ type = 'integer[4]', value = 'i < 3 ? s[i + 1] : 0' }", "reads element 1 of `s`"),
        ("{ type = 'int[4]', value = 's[i]' }", "only the earlier elements"),
        ("{ type = 'int[4]', value = 's[i - 1]' }", "reads index -1 of s"),
        ("{ type = 'int[4]', value = 'later[i]' }", "move `later` up"),
        ("{ type = 'int[4]', value = 'got.y[i]' }", "cannot read `got`"),
        (
            "{ type = 'int[4]', value = 'i > 0 ? s[i - 1] : 0', sorted = true }",
            "cannot read itself",
        ),
        ("{ type = 'integer[4]', value = 'x[i] * 0.5' }", "say how it rounds"),
        ("{ type = 'integer', value = 1 }", "has a length"),
        ("{ type = 'integer[1 << 40]', value = 1 }", "more than 2^30"),
        ("{ type = 'integer[4]' }", "and a `value`"),
    ] {
        let ran = Lab::with(&spec(&format!("array.s = {array}"))).call("run t.toml");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains(words), "{array}: {said}");
    }
}

#[test]
fn a_fold_describes_a_hash_and_a_state_of_several_numbers() {
    Lab::with(r#"
[defaults]
source = """
kernel void hash(global const uchar *text, global uint *out, global ulong *fibonacci) {
    int row = get_global_id(0);
    uint h = 2166136261;
    for (int k = row == ${short_row}; k < 40; k++) h = (h ^ text[row * 40 + k]) * 16777619;
    out[row] = h;
    ulong a = 0, b = 1;
    for (int k = 0; k < row % 94 + ${more}; k++) { ulong c = a + b; a = b; b = c; }
    fibonacci[row] = a;
}"""
global = 300
options = "-cl-opt-disable"   # The vectorizer of Intel's CPU driver crashes on this kernel.
let    = { short_row = -1, more = 0 }
args.text = "uchar[300][40]"
args.out  = { type = "uint[300]", expect = "fold(k in 0..40, h = 2166136261, uint((h ^ text[i][k]) * 16777619))" }
args.fibonacci = { type = "ulong[300]", expect = "fold(k in 0..i % 94, s = [0, 1], [s[1], s[0] + s[1]])[0]" }
[test]
pass_right     = {}
fail_short_row = { let.short_row = 299 }
fail_one_more  = { let.more = 1 }
"#).run("").assert_statuses_as_named();
}

#[test]
fn a_derived_tolerance_follows_a_fold() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const T *x, global T *horner, global T *softmax) {
    int row = get_global_id(0);
    x += row * 30;
    T p = 0, top = -INFINITY, total = 0;
    for (int k = ${first}; k < 30; k++) {
        p = p * (T)0.9 + x[k];
        T higher = fmax(top, x[k]);
        total = total * exp(top - higher) + exp(x[k] - higher);
        top = higher;
    }
    horner[row] = p * (T)${p_gain};
    softmax[row] = total * (T)${total_gain};
}"""
types     = ["float", "double"]
global    = 40
tolerance = "derived"
let       = { first = 0, p_gain = 1, total_gain = 1, "step(s, v)" = "[max(s[0], v), s[1] * exp(s[0] - max(s[0], v)) + exp(v - max(s[0], v))]" }
args.x       = { type = "T[40][30]", range = [-2, 2] }
args.horner  = { type = "T[40]", expect = "fold(k in 0..30, p = 0, p * 0.9 + x[i][k])" }
args.softmax = { type = "T[40]", expect = "fold(k in 1..30, s = [x[i][0], 1], step(s, x[i][k]))[1]" }
[test]
pass_right   = {}
fail_dropped = { let.first = 1 }
fail_horner  = { let.p_gain = 1.0001 }
fail_total   = { let.total_gain = 1.0001 }
"#).run("").assert_statuses_as_named();
}

#[test]
fn a_resonant_filter_keeps_a_tight_bound() {
    Lab::with(
        r#"
[defaults]
source = """
kernel void filter(global const float *x, global float *y) {
    float a = 0, b = 0;
    for (int k = 0; k < 6000; k++) {
        int at = k * ${columns} + get_global_id(0);
        float c = (x[at] + 3.2f * a - ${damping} * b) / 2;
        b = a;
        a = c;
        y[at] = k == ${spoilt} ? c + 0.001f : c;
    }
}"""
matrix.columns = [1, 2]
global    = "columns"
tolerance = "derived"
let       = { spoilt = -1, damping = "'1.6f'", "back(n)" = "i0 >= n ? s[i0 - n][i1] : 0" }
array.s = { type = "real[6000][columns]", value = "(x[i] + 3.2 * back(1) - 1.6 * back(2)) / 2" }
args.x  = { type = "float[6000][columns]", range = [-1, 1] }
args.y  = { type = "float[6000][columns]", expect = "s[i]" }
[test]
pass_right   = {}
fail_late    = { let.spoilt = 5999 }
fail_damping = { let.damping = "'1.6001f'" }
"#,
    )
    .run("")
    .assert_statuses_as_named();
}

#[test]
fn either_is_refused_where_a_kernel_would_choose_anew() {
    let spec = |keys: &str| {
        format!(
            "[test.pass_a]\nsource = 'kernel void k(global int *y) {{ y[0] = 6; }}'\nglobal = 1\n\
             args.y.type = 'int[1]'\nargs.y.expect = {keys}"
        )
    };
    for (keys, words) in [
        ("'fold(k in 0..3, s = 0, either(s + 1, s + 2))'", "in the step of a `fold`"),
        ("'fold(k in 0..3, s = 0, s + sum(j in 0..2, either(0, 1)))'", "in the step of a `fold`"),
        ("'fold(k in 0..3, s = 0, f(s))'\nlet.'f(s)' = 'either(s, s + 2)'", "in the step of a"),
        ("'argmin(k in 0..9, either(k, -k))'", "in the terms of `argmin`"),
        ("'a[i]'\narray.a = { type = 'int[1]', value = 'either(5, 6)' }", "only an expected value"),
    ] {
        let ran = Lab::with(&spec(keys)).call("lint t.toml");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains(words), "{keys}: {said}");
    }
    for keys in [
        "'fold(k in 0..3, s = either(0, 3), s + 1) + either(0, 9)'",
        "'fold(k in 0..3, s = 0, s + c)'\nlet.c = 'either(1, 2)'",
        "'sum(k in 0..3, either(1, 2))'",
    ] {
        Lab::with(&spec(keys)).run("").assert_statuses_as_named();
    }
}
