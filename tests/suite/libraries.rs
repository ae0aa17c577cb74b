//! Code as libraries store it, and the short forms of arguments.

use crate::harness::Lab;

fn lint_says(spec: &str, words: &str) {
    let ran = Lab::with(spec).call("lint t.toml");
    let printed = (ran.stdout + &ran.stderr).replace('│', " ");
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(ran.code == 2 && printed.contains(words), "no `{words}` in {printed}");
}

#[test]
fn a_scalar_has_the_type_of_its_parameter() {
    let lab = Lab::with(
        r#"
[defaults]
source = """
#if BITS == 32
typedef float real;
#else
typedef double real;
#endif
#define INDEX(name) const unsigned short name
kernel void k(INDEX(n), real by, global real *y) { y[0] = n * by + BUG; }"""
types = ["float", "double"]
global = 1
args = { by = 0.1, n = { value = "2 * 2" }, y = { type = "T[1]", expect = "n * by" } }
[test.pass_k]
defines = { BITS = "8 * sizeof(T)", BUG = 0 }
[test.fail_k]
defines = { BITS = "8 * sizeof(T)", BUG = 1 }
"#,
    );
    lab.run("").assert_statuses_as_named();
}

#[test]
fn a_type_that_the_source_does_not_settle_is_asked_for() {
    let spec = |before: &str, argument: &str| {
        format!(
            "[test.a]\nsource = '''{before}\nkernel void k(R x, global int *y) {{}}'''\nglobal = 1\n\
             args = {{ x = {argument}, y = {{ type = 'int[1]', expect = 1 }} }}"
        )
    };
    let either = "#ifdef cl_khr_fp64\ntypedef double R;\n#else\ntypedef float R;\n#endif";
    lint_says(&spec(either, "1"), "needs a `type`: it may be `double` or `float`");
    lint_says(&spec("", "1"), "`R` is not a type");
    lint_says(&spec("#define R global int *", "1"), "is a pointer");
    lint_says(&spec("#define R uchar", "300"), "300 does not fit in uchar");
    lint_says(&spec("#define R int", "{}"), "has no `args.x`");
    lint_says(&spec("", "{ same_as = 'z' }"), "unknown argument `z`");
    lint_says(&spec("", "{ same_as = 'x' }"), "must name the argument that has");
    lint_says(&spec("", "{ same_as = 'y', value = 1 }"), "`value` belongs to `y`");
    lint_says(&spec("", "{ same_as = 'y', expect = 1 }"), "`expect` is given for `y` too");
}

#[test]
fn wrapped_files_are_joined_and_keep_their_lines() {
    let lab = Lab::with(
        r##"
[defaults]
source = "#define ONE 1"
matrix = { op = ["ADD", "SUB"] }
defines = { "OP_${op}" = 1 }
global = 4
args = { by = 3, y = { type = "int[4]", expect = "op == 'ADD' ? 4 : -2" } }
[test.pass_joined]
source = "#define ONE 1"
file = ["common é/ops.opencl", "k.h"]
[test.fail_other_prelude]
source = "#define ONE 2"
file = ["common é/ops.opencl", "k.h"]
[test.pass_message]
file = ["common é/ops.opencl", "k.h"]
expect_build_error = 'k\.h:4:.*ONE'
"##,
    );
    lab.write("common é/word.h", "typedef int word;");
    lab.write(
        "common é/ops.opencl",
        "\u{feff}// It's raw.\r\nR\"cl(\r\n#include \"word.h\"\r\n)cl\"\r\n// Next.\r\nR\"(\r\n#ifdef OP_ADD\r\n\
         #define OP +\r\n#else\r\n#define OP -\r\n#endif\r\n)\";",
    );
    lab.write(
        "k.h",
        "// A kernel.\nstatic const char *code = MULTILINE_QUOTE(\nkernel void k(word by, global word *y) {\n\
         y[get_global_id(0)] = ONE OP by;\n});",
    );
    lab.run("").assert_statuses_as_named();
}

#[test]
fn arguments_are_shared_by_name_and_passed_twice() {
    let lab = Lab::with(
        r#"
[defaults]
source = """
kernel void shift(global const int *x, int by, global int *y) { y[get_global_id(0)] = x[get_global_id(0)] + by; }
kernel void twice(global const int *x, global int *y) { y[get_global_id(0)] = 2 * x[get_global_id(0)]; }
kernel void rereads(global const int *x, global int *y) {
    size_t i = get_global_id(0);
    y[i] = x[i];
    y[i] += x[i];
    y[i] += x[i];
}"""
global = 8
args = { x = { type = "int[8]", range = [1, 99] }, by = 5, y = "int[8]" }
[test.pass_all]
kernel = "shift"
args = { x = {}, by = {}, y.expect = "x[i] + 5" }
[test.pass_some]
kernel = "twice"
args = { x.value = "i", y.expect = "2 * i" }
[test.pass_apart]
kernel = "rereads"
args = { x = {}, y.expect = "3 * x[i]" }
[test.pass_in_place]
kernel = "shift"
args = { y = { same_as = "x", expect = "y[i] + by", check = "got.y[i] > x[i]" }, x = {}, by = 7 }
[test.fail_in_place]
kernel = "rereads"
args = { x = {}, y = { same_as = "x", expect = "3 * x[i]" } }
"#,
    );
    lab.run("").assert_statuses_as_named();
}

/// A kernel over two views, which is right unless its macros say otherwise.
const VIEWS: &str = r#"
[defaults]
source = """
kernel void k(global const uchar *src, int src_step, int src_offset, global void *dst, int dst_step, ulong dst_offset) {
    int x = get_global_id(0), y = get_global_id(1);
    global const float *in = (global const float *)(src + src_offset + y * src_step);
    global float *out = (global float *)((global char *)dst + dst_offset + y * dst_step);
    ${body};
}"""
global = [5, 3]
let.step = "dst.pitch"
[defaults.args]
src_step = { value = "src.pitch" }
src_offset = { value = "src.offset" }
src = { type = "float[3][5]", offset = 12, pitch = 28, range = [1, 2] }
dst = { type = "float[3][5]", offset = 8, pitch = 32, expect = "2 * src[i0][i1]" }
dst_step = { value = "step" }
dst_offset = { value = "dst.offset" }
"#;

#[test]
fn what_lies_outside_a_view_is_guarded() {
    let mut spec = VIEWS.replace("${body}", "${body.code}");
    for (name, body) in [
        ("pass_right", "out[x] = 2 * in[x]"),
        ("fail_gap", "out[x] = 2 * in[x]; if (y == 1) out[5] = 0"),
        ("fail_before", "out[x] = 2 * in[x]; if (y == 0) out[-1] = 0"),
        ("fail_copies_gap", "out[x] = 2 * in[x]; out[5] = in[5]"),
        ("fail_writes_input", "out[x] = 2 * in[x]; ((global float *)in)[6] = 0"),
        ("fail_reads_gap", "out[x] = 2 * in[x] + 0 * in[x + 1]"),
        ("fail_reads_before", "out[x] = 2 * fmin(in[x], in[y ? x : -1])"),
        ("fail_no_pitch", "out[x] = 2 * ((global const float *)(src + src_offset))[5 * y + x]"),
        ("fail_unwritten", "if (x + y < 6) out[x] = 2 * in[x]"),
    ] {
        spec += &format!("[test.{name}]\nmatrix.body = {{ name = 'k', code = '{body}' }}\n");
    }
    spec += "[test.pass_in_place]\nmatrix.body = { name = 'k', code = 'out[x] = 2 * in[x]' }\n\
        args = { src = {}, src_step = {}, src_offset = {}, dst_step = {}, dst_offset = {}, \
        dst = { same_as = 'src', expect = '2 * src[i]' } }";
    let lab = Lab::with(&spec);
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    ran.assert_says(
        "t/fail_gap/body=k",
        "outside the view `dst`, at byte 0 after the end of row 1",
    );
    ran.assert_says("t/fail_before/body=k", "at byte 4, before the offset of 8");
    ran.assert_says("t/fail_reads_gap/body=k", "depend on memory outside");
    let repro = lab.call("repro t.toml t/fail_gap/body=k");
    assert!(repro.code == 0 && repro.stdout.contains("no C reproducer"), "{}", repro.stderr);
}

#[test]
fn moving_what_lies_outside_is_a_write() {
    let mut spec = String::new();
    for (element, word, size) in
        [("uchar", "uchar", 1), ("half", "ushort", 2), ("float", "uint", 4), ("long", "ulong", 8)]
    {
        // The longer gaps are as long as the periods that a pattern could have.
        for pitch in [6, 5 + 32, 5 + 256] {
            for (status, moved) in [("pass", 5), ("fail", pitch)] {
                spec += &format!(
                    "[test.{status}_{element}_{pitch}]\nglobal = {moved}\n\
                     source = 'kernel void k(global void *rows, int pitch) {{ \
                     global {word} *y = (global {word} *)rows + get_global_id(0); \
                     {word} t = y[0]; y[0] = y[pitch]; y[pitch] = t; }}'\n\
                     args.rows = {{ type = '{element}[3][5]', range = [0, 99], pitch = {}, \
                     expect = 'rows[i0 < 2 ? 1 - i0 : 2][i1]' }}\n\
                     args.pitch = {{ type = 'int', value = {pitch} }}\n",
                    pitch * size
                );
            }
        }
    }
    for (name, write) in [("along", "y[1] = y[33]"), ("across", "y[-32] = y[1]")] {
        spec += &format!(
            "[test.fail_{name}]\nglobal = 1\nargs.y = {{ type = 'float[1]', expect = 1 }}\n\
             source = 'kernel void k(global float *y) {{ y[0] = 1; {write}; }}'\n"
        );
    }
    let lab = Lab::with(&spec);
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_uchar_6", "outside the view `rows`");
    let repro = lab.call("repro t.toml t/fail_across");
    assert!(repro.stdout.contains("shows the failure"), "{}{}", repro.stdout, repro.stderr);
}

#[test]
fn a_view_must_fit_its_elements() {
    for (keys, words) in [
        ("type = 'int[2][4]', pitch = 4", "must be at least 16, but is 4"),
        ("type = 'int[2][4]', offset = 3", "3 is not a multiple of 4"),
        ("type = 'int[4]', pitch = 8", "a pitch for each axis but its last"),
        ("type = 'int[4][1]', pitch = '1 << 62'", "overflows"),
        ("type = 'int', offset = 8", "`offset` needs a buffer"),
    ] {
        lint_says(
            &format!("[test.a]\nsource = ''\nglobal = 1\nargs.x = {{ {keys}, expect = 1 }}"),
            words,
        );
    }
}

#[test]
fn a_new_spec_needs_only_its_formulas() {
    let lab = Lab::on("intel");
    lab.write("types.opencl", "R\"(\ntypedef float real;\n)\"");
    lab.write(
        "k.opencl",
        r#"R"(
kernel __attribute__((reqd_work_group_size(48, 1, 1)))
void axpy(int n, real a, global const real *x, int x_offset, int x_inc, local real *room, global real *y) {
    int i = get_global_id(0);
    room[get_local_id(0)] = a * x[x_offset + i * x_inc];
    if (i < n) y[i] += room[get_local_id(0)];
}
kernel void invert(global const uchar *src, int src_step, int src_offset,
                   global uchar *dst, int dst_step, int dst_offset, int rows, int cols) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < cols && y < rows) dst[dst_offset + y * dst_step + x] = 255 - src[src_offset + y * src_step + x];
})""#,
    );
    assert_eq!(lab.call("new types.opencl k.opencl --out t.toml").code, 0);
    let spec = lab.read("t.toml").replace("\ny = {", "\ny = { expect = 'y[i] + a * x[i]',");
    lab.write("t.toml", spec.replace("\ndst = {", "\ndst = { expect = '255 - src[i]',"));
    let ran = lab.call("run t.toml");
    assert!(ran.stdout.contains("4 passed, 0 failed"), "{spec}{}{}", ran.stdout, ran.stderr);
    assert!(spec.contains("src_step = { value = \"src.pitch\" }"), "{spec}");
}
