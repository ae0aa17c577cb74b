//! A derived tolerance sees real faults in long sums, and passes honest kernels.
//! `benches/derived.py` does the same at more sizes and with many more seeds.

use crate::harness::Lab;

#[test]
fn long_sums_of_products() {
    let ran = Lab::with(r#"
[defaults]
source = """
kernel void k(global const T *a, global const T *b, global T *c) {
    int n = ${size.n};
    a += get_global_id(0) * n;
    ${total} s = 0;
    for (int k = 0; k < ${end}; k++) s += ${term};
    c[get_global_id(0)] = s * (${total})${scale};
}"""
types  = ["half", "float", "double"]
matrix.size = [{ n = 3 }, { n = 512 }, { n = 65536 }]
matrix.low  = [-1, 0]
when   = "T != half || size.n <= 512"
global = 24
tolerance = "derived"
let    = { total = "T", end = "'n'", term = "'a[k] * b[k]'", scale = 1 }
args.a = { type = "T[24][size.n]", range = ["low", 1] }
args.b = { type = "T[size.n]", range = ["low", 1] }
args.c = { type = "T[24]", expect = "sum(k in 0..size.n, a[i][k] * b[k])" }
[test]
pass_forward  = {}
pass_backward = { let.term = "'a[n - 1 - k] * b[n - 1 - k]'" }
fail_tile     = { let.end = "'n * 7 / 8'" }
fail_term     = { let.end = "'n - 1'", when = "T == double || (T == float && size.n <= 512) || size.n == 3" }
fail_percent  = { let.scale = 1.01, when = "T != half || size.n == 3" }
fail_halves   = { let.term = "'(T)(half)a[k] * (T)(half)b[k]'", types = "float", when = "low < 0 || size.n < 999" }
error_half_says_nothing = { types = "half", when = "size.n == 65536" }
error_zeros_in_half     = { types = "half", when = "size.n == 65536 && low == 0", let.scale = 0 }
pass_wide_total         = { types = "half", when = "true", let.total = "float", tolerance.accumulate = "float" }
fail_percent_wide_total = { types = "half", when = "true", let = { total = "float", scale = 1.01 }, tolerance.accumulate = "float" }
fail_total_is_not_wide  = { types = "half", when = "size.n > 3", tolerance.accumulate = "float" }
pass_narrow_total       = { types = "double", when = "true", let.total = "float", tolerance.accumulate = "float" }
fail_total_is_narrow    = { types = "double", when = "true", let.total = "float" }
"#).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_half_says_nothing/half,size=65536,low=-1", "accumulate");
}

#[test]
fn sums_whose_roundings_are_no_noise_still_pass() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const float *x, global float *o) {
    int n = 200000;
    x += get_global_id(0) * n;
    float s = ${start}, parts[2] = {0, 0};
    for (int k = 0; k < n; k++) if (${strided}) parts[k % 2] += ${term}; else s += ${term};
    o[get_global_id(0)] = s + parts[0] + parts[1];
}"""
global = 4
tolerance = "derived"
matrix.strided = [0, 1]
let    = { start = 0, n = 200000, term = "'x[k]'", low = 0, high = 1 }
args.x = { type = "float[4][n]", range = ["low", "high"] }
args.o = { type = "float[4]", expect = "start + sum(k in 0..n, wanted(k))" }
[test]
pass_narrow_range = { let = { low = 0.1, high = 0.10001, "wanted(k)" = "x[i][k]" } }
pass_from_a_bias  = { let = { start = 1000, high = 5e-5, "wanted(k)" = "x[i][k]" } }
pass_many_are_tiny = { let = { high = 30, term = "'exp(-x[k])'", "wanted(k)" = "exp(-x[i][k])" } }
pass_two_values   = { let = { term = "'(x[k] < 0.5f ? 0.1f : 0.3f)'", "wanted(k)" = "x[i][k] < 0.5 ? 0.1 : 0.3" } }
pass_sorted_signs = { let = { term = "'x[k] * (k < n / 2 ? 2 : -1)'", "wanted(k)" = "x[i][k] * (k < n / 2 ? 2 : -1)" } }
pass_alternating  = { let = { term = "'x[k] * (k % 2 ? 2 : -1)'", "wanted(k)" = "x[i][k] * (k % 2 ? 2 : -1)" } }
pass_one_value    = { let = { term = "'x[0]'", "wanted(k)" = "x[i][0]" } }
"#).run("").assert_statuses_as_named();
}

#[test]
fn masks_and_maxima_hide_nothing() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const float *x, global float *o) {
    int row = get_global_id(0);
    float top = -INFINITY, total = 0;
    for (int k = 0; k < 32; k++) top = fmax(top, x[row * 32 + k] * 0.3f + (k > row ? ${mask.c} : 0));
    for (int k = 0; k <= row; k++) total += exp(x[row * 32 + k] * 0.3f - top);
    for (int k = 0; k < 32; k++) o[row * 32 + k] = k > row ? 0 : exp(x[row * 32 + k] * 0.3f - top) / total * ${factor};
}"""
global = 32
tolerance = "derived"
matrix.mask = [{ name = "large", c = "-1e30f", is = -1e30 }, { name = "infinite", c = "-INFINITY", is = -inf }]
let."score(k)" = "x[i0][k] * 0.3 + (k > i0 ? mask.is : 0)"
let.top = "max(k in 0..32, score(k))"
args.x = { type = "float[32][32]", range = [-3, 3] }
args.o = { type = "float[32][32]", expect = "exp(score(i1) - top) / sum(k in 0..32, exp(score(k) - top))" }
[test]
pass_right  = { let.factor = 1 }
fail_barely = { let.factor = 1.0001 }
"#).run("").assert_statuses_as_named();
}

#[test]
fn a_variance_that_cancels_is_judged_or_void() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const float *x, global float *o) {
    float mean = 0, squares = 0;
    for (int k = 0; k < 4096; k++) mean += x[k], squares += x[k] * x[k];
    mean /= 4096;
    for (int k = 0; k < 4096; k++) o[k] = ${result};
}"""
global = 1
tolerance = "derived"
let    = { mean = "sum(k in 0..4096, x[k]) / 4096", variance = "sum(k in 0..4096, x[k] * x[k]) / 4096 - mean * mean" }
args.x = { type = "float[4096]", range = ["low", "low + 1"] }
args.o = { type = "float[4096]", expect = "(x[i] - mean) / sqrt(variance)" }
[test]
pass_right        = { let = { low = 1, result = "'(x[k] - mean) / sqrt(squares / 4096 - mean * mean)'" } }
fail_a_percent    = { let = { low = 1, result = "'(x[k] - mean) / sqrt(squares / 4096 - mean * mean) * 1.01f'" } }
fail_nonsense     = { let = { low = 20, result = "-7777" } }
error_knows_nothing = { let = { low = 2000, result = "-7777" } }
"#).run("").assert_statuses_as_named();
}

#[test]
fn cheaper_functions_are_allowed_once_they_are_named() {
    Lab::with(r#"
[defaults]
types  = "float"
args.x = { type = "T", range = [1, 3] }
expect = "exp(x) + sin(x) / x"
[test]
fail_unnamed  = { expr = "exp(x) * 1.0005f + sin(x) / x", tolerance = "derived" }
pass_named    = { expr = "exp(x) * 1.0005f + sin(x) / x", tolerance.uses = "native_exp" }
fail_too_far  = { expr = "exp(x) * 1.005f + sin(x) / x", tolerance.uses = "native_exp" }
pass_real     = { expr = "native_exp(x) + native_divide(half_sin(x), x)", tolerance.uses = ["native_exp", "half_sin", "native_divide"] }
fail_strict   = { expr = "exp(x) + (sin(x) + 0x1p-12f) / x", tolerance = "derived" }
pass_relaxed  = { expr = "exp(x) + (sin(x) + 0x1p-12f) / x", tolerance.uses = "relaxed_sin" }
pass_by_option = { expr = "exp(x) + (sin(x) + 0x1p-12f) / x", tolerance = "derived", options = "-cl-fast-relaxed-math" }
fail_by_option = { expr = "exp(x) + (sin(x) + 0x1p-3f) / x", tolerance = "derived", options = "-cl-fast-relaxed-math" }
pass_any_order = { expr = "x + (1e4f - (T)9999.5f)", expect = "(x + 1e4) - 9999.5", tolerance = "derived" }
pass_that_order = { expr = "(x + 1e4f) - 9999.5f", expect = "1e4 - 9999.5 * (x / x) + x", tolerance = "derived" }
"#).run("--count 5000").assert_statuses_as_named();
}

#[test]
fn the_operations_may_have_another_type_than_the_result() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const half *x, global T *o) {
    float total = 0;
    for (int k = 0; k < 256; k++) total += ${term};
    *o = sqrt(total / 256) * ${scale};
}"""
global = 1
types  = "half"
let    = { term = "'(float)x[k] * x[k]'", scale = "'1.0f'", top = 0.01 }
args.x = { type = "half[256]", range = ["-top", "top"] }
args.o = { type = "T[1]", expect = "sqrt(sum(k in 0..256, x[k] * x[k]) / 256)" }
[test]
pass_in_float      = { tolerance.compute = "float" }
fail_slightly_off  = { tolerance.compute = "float", let.scale = "'1.003f'" }
fail_half_products = { tolerance = "derived", types = "float", let = { term = "'x[k] * x[k]'", top = 9 } }
pass_half_products = { tolerance = { compute = "half", accumulate = "float" }, types = "float", let = { term = "'x[k] * x[k]'", top = 9 } }
"#).run("").assert_statuses_as_named();
}

#[test]
fn flush_false_holds_on_a_device_that_flushes() {
    Lab::with(r#"
[defaults]
source  = "kernel void k(global const float *x, global float *o) { int i = get_global_id(0); o[i] = i ? x[i] * 0.3f : 0; }"
options = "-cl-denorms-are-zero"
global  = 64
args.x  = { type = "float[64]", value = "i ? i : 1e-38" }
args.o  = { type = "float[64]", expect = "x[i] * 0.3" }
[test]
pass_as_declared = { tolerance = "derived" }
fail_forbidden   = { tolerance = { derived = true, flush = false } }
"#).run("").assert_statuses_as_named();
}

#[test]
fn random_inputs_that_leave_no_number_are_void() {
    Lab::with(r#"
[defaults]
source    = "kernel void k(global const half *x, global half *o) { o[get_global_id(0)] = ${result}; }"
global    = 8
tolerance = { compute = "float" }
args.x    = { type = "half[8][64]", range = ["low", "high"] }
args.o    = { type = "half[8]", expect = "wanted" }
[test]
error_overflow  = { let = { low = 0, high = 200, result = "'INFINITY'", wanted = "sum(k in 0..64, x[i][k] * x[i][k])" } }
error_underflow = { let = { low = 0, high = 1, result = 0, wanted = "product(k in 0..64, x[i][k])" } }
error_nan       = { let = { low = -1, high = 1, result = "'NAN'", wanted = "sum(k in 0..64, log(x[i][k]))" } }
pass_true_zeros = { let = { low = 1, high = 2, result = 0, wanted = "x[i][0] * 0" } }
[test.pass_meant]
let  = { result = "'NAN'", wanted = "x[i][0] + 1" }
args = { x = { type = "half[8][64]", value = nan }, o = { type = "half[8]", expect = "wanted" } }
"#).run("").assert_statuses_as_named();
}
