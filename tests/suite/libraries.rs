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
