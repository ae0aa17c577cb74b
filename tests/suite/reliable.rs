//! The reference is right or says that it cannot be, and what is copied is judged by its bits.

use crate::harness::Lab;

#[test]
fn the_reference_neither_cancels_nor_saturates() {
    let ran = Lab::with(r#"
[defaults]
types = ["float", "double"]
tolerance.ulp = 8
[test]
pass_softplus = { expr = "x > 40 ? x : log1p(exp(x))", args.x = "T", expect = "log1p(exp(x))" }
fail_softplus = { expr = "x > 40 ? fmin(x, (T)11629080) : log1p(exp(x))", args.x = "T", expect = "log1p(exp(x))" }
pass_sigmoid  = { expr = "x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x))", args.x = "T", expect = "exp(x) / (1 + exp(x))", where = "isfinite(x)" }
pass_cancels  = { expr = "(x, y)", args = { x = "T", y = "T" }, where = "isfinite(x)", expect = "(x + y) - x" }
fail_cancels  = { expr = "(x + y) - x", args = { x = "T", y = "T" }, where = "isfinite(x)", expect = "(x + y) - x" }
pass_true_tie = { expr = "floor(x)", args.x = { type = "T", range = [1, 9] }, expect = "floor(x / 3 * 3)", tolerance = {} }
error_no_way  = { expr = "x", args.x = { type = "T", range = [1e20, 1e30] }, expect = "log(log(exp(exp(x))))" }
"#).run("--count 3000");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_no_way/float", "cannot be computed reliably");

    Lab::with(r#"
[defaults]
source = "kernel void k(global const double *x, global double *o) { *o = ${result}; }"
global = 1
args.x = { type = "double[5]", value = [1e300, 1e100, 1e-200, -1e100, -1e300] }
args.o = { type = "double[1]", expect = "sum(k in 0..5, x[k])" }
[test]
pass_sum = { let.result = "'x[2]'" }
fail_sum = { let.result = "'0'" }
[test.pass_maximum_of_nans]
let.result = "'fmax(x[0], x[1])'"
args = { x = { type = "double[2]", value = [nan, nan] }, o = { type = "double[1]", expect = "max(k in 0..2, x[k])" } }
[test.pass_minimum_of_nothing]
let.result = "'INFINITY'"
args = { x = "double[2]", o = { type = "double[1]", expect = "min(k in 0..i, x[k])" } }
"#).run("").assert_statuses_as_named();
}

#[test]
fn a_nan_that_is_only_moved_keeps_its_bits() {
    let ran = Lab::with(r#"
[defaults]
types  = ["float", "double"]
widths = [1, 4]
matrix.call = [
    { name = "copysign", c = "copysign(x, y)" },
    { name = "bitselect", c = "bitselect(x, y, y)" },
    { name = "as_type", c = "as_${Tn}(as_${signed(Tn)}(x) | as_${signed(Tn)}(y))" },
]
args   = { x = "Tn", y = "Tn" }
expect = "${call.c}"
[test]
pass_moved   = { expr = "${call.c}" }
fail_changed = { expr = "isnan(${call.c}) ? (Tn)NAN : ${call.c}" }
pass_unless_asked = { expr = "isnan(x) ? (Tn)NAN : (y, x)", expect = "x", matrix = {} }
fail_if_asked     = { expr = "isnan(x) ? (Tn)NAN : (y, x)", expect = "x", matrix = {}, tolerance.bits = true }
"#).run("--count 20000");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_if_asked/float", "a NaN must be copied bit for bit");
}

#[test]
fn a_written_image_takes_a_tolerance() {
    Lab::with(r#"
[defaults]
source = """
kernel void k(global const float *x, write_only image2d_t o) {
    int i = get_global_id(0);
    write_imagef(o, (int2)(i, 0), (x[i] + 0.1f) * 0.3f * ${factor} + x[i] / 2);
}"""
global = 256
matrix.data = ["FLOAT", "HALF_FLOAT", "UNORM_INT16", "SNORM_INT8"]
args.x = { type = "float[256]", range = [0, 1] }
args.o = { type = "image2d_t[1][256]", format = "RGBA ${data}", expect = "(x[i] + 0.1) * 0.3 + x[i] / 2" }
[test]
pass_derived   = { let.factor = 1, tolerance = "derived" }
fail_derived   = { let.factor = 1.05, tolerance = "derived" }
pass_within    = { let.factor = 1.05, tolerance.abs = 0.017 }
pass_below     = { let.factor = 0.95, tolerance.abs = 0.017 }
fail_outside   = { let.factor = 1.05, tolerance.abs = 0.008 }
error_too_wide = { let.factor = 1, tolerance.abs = 1 }
"#).run("").assert_statuses_as_named();
}

#[test]
fn any_device_may_flush_the_floats_of_an_image() {
    Lab::with(r#"
[defaults]
global = 2
[test.pass_write]
matrix.data = ["FLOAT", "HALF_FLOAT"]
let.least = "data == 'FLOAT' ? 'FLT_MIN' : '0x1p-14f'"
source = "kernel void k(global const float *x, write_only image1d_t o) { int i = get_global_id(0); float c = x[i]; write_imagef(o, i, fabs(c) < ${least} ? 0.0f : c); }"
args.x = { type = "float[2]", value = "data == 'FLOAT' ? 0x1p-130 : 0x1p-20" }
args.o = { type = "image1d_t[2]", format = "RGBA ${data}", expect = "x[i]" }
[test.fail_write_of_a_normal]
source = "kernel void k(write_only image1d_t o) { write_imagef(o, (int)get_global_id(0), 0.0f); }"
args.o = { type = "image1d_t[2]", format = "RGBA FLOAT", expect = "0x1p-126" }
[test.pass_read]
source = "kernel void k(read_only image1d_t x, global float *o) { int i = get_global_id(0); float c = read_imagef(x, i).x; o[i] = 4 * (fabs(c) < FLT_MIN ? 0.0f : c); }"
args.x = { type = "image1d_t[2]", format = "RGBA FLOAT", value = "i ? 1 : 0x1p-127" }
args.o = { type = "float[2]", expect = "4 * read_image(x, i).x" }
"#).run("").assert_statuses_as_named();
}
