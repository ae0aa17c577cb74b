//! Expected values from a naive kernel, and from a command.

use crate::harness::Lab;

const KERNELS: &str = r#"
[defaults]
source = """
kernel void fast(local float *tile, int n, global const float *x, global float *y) {
    int i = get_global_id(0);
    y[i] = x[i] * n + WRONG * (i == 5);
}
kernel void naive(global float *y, global float *x, int n) {
    for (int i = 0; i < n; i++) { ${body} }
}"""
let.body = "'y[i] = x[i] * n;'"
defines.WRONG = 0
kernel = "fast"
global = 16
local = 4
reference = { kernel = "naive", global = 1 }
args.tile = "local float[4]"
args.n = { type = "int", value = 16 }
args.x = { type = "float[16]", range = [1, 2] }
args.y = { type = "float[16]", expect = "reference", tolerance.rel = 1e-5 }

[test]
pass_right = {}
pass_near = { let.body = "'y[i] = x[i] * n * 1.000001f;'" }
pass_random = { args = { tile = {}, n = {}, x = { value = "normal(0, 1)" }, y = { tolerance.nmse = 1e-9 } } }
fail_as_a_whole = { defines.WRONG = 1, args = { tile = {}, n = {}, x = {}, y = { tolerance.nmse = 1e-9 } } }
fail_wrong = { defines.WRONG = 1 }
fail_by_macro = { defines.WRONG = 1, reference.defines.WRONG = 0 }
error_unwritten = { let.body = "'if (i != 3) y[i] = x[i] * n;'" }
error_stray = { let.body = "'y[i] = y[i + 1] = x[i] * n;'" }
error_stray_read = { let.body = "'y[i] = x[i + 1] * n;'" }
error_zeros = { args = { tile = "local float[4]", n = 16, x = { type = "float[16]", value = 1e-9 }, y = { type = "float[16]", expect = "reference", tolerance.abs = 1 } } }
error_all_nan = { let.body = "'y[i] = NAN;'", defines.WRONG = nan, args = { tile = "local float[4]", n = 16, x = "float[16]", y = { type = "float[16]", expect = "reference" } } }
error_crash = { let.body = "'y[i + (1L << 45)] = 0;'" }
error_build = { reference.source = "nonsense" }
error_itself = { reference = { local = 2 } }
error_no_device = { reference = { kernel = "naive", device = "no such device" } }
"#;

#[test]
fn a_reference_kernel_judges_and_is_blamed_for_its_own_faults() {
    let lab = Lab::with(KERNELS);
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    for (test, words) in [
        ("pass_right", "against a kernel on the same device"),
        ("error_unwritten", "it left 1 of `y` unwritten"),
        ("error_stray", "wrote past the end of `y`"),
        ("error_stray_read", "the reference is at fault"),
        ("error_zeros", "could not have failed"),
        ("error_all_nan", "give the inputs a `range`"),
        ("error_crash", "in the reference"),
        ("error_build", "its code does not build"),
        ("error_itself", "its reference is the kernel under test"),
        ("error_no_device", "--reference-device"),
    ] {
        ran.assert_says(&format!("t/{test}"), words);
    }
    let repro = lab.call("repro t.toml t/fail_wrong --out r");
    assert!(
        repro.stdout.contains("compiles and shows the failure"),
        "{}{}",
        repro.stdout,
        repro.stderr
    );
}

#[test]
fn a_reference_kernel_runs_on_the_device_that_is_asked_for() {
    let lab = Lab::on("both");
    lab.write("t.toml", KERNELS);
    let ran = lab.run("--filter itself --device intel --reference-device pocl");
    assert_eq!(ran.code, 0, "{}", ran.stdout);
    ran.assert_says("t/error_itself", "Portable Computing Language");

    let lab = Lab::on("oclgrind");
    lab.write("t.toml", KERNELS);
    let ran = lab.run("--filter *error_stray --filter pass_right");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_stray", "the reference is at fault");
}

/// The script expects `y` to be the input that its first argument names.
fn with_commands() -> Lab {
    let lab = Lab::on("intel");
    lab.write(
        "my specs/t.toml",
        r#"
        [defaults]
        source = "kernel void k(int n, global int *x, global int *y) { y[get_global_id(0)] = x[get_global_id(0)] + ${off}; }"
        let.off = 0
        global = 6
        reference.command = ["sh", "copy.sh", "x"]
        args.n = { type = "int", value = 6 }
        args.x = { type = "int[2][3]", range = [1, 1000] }
        args.y = { type = "int[2][3]", expect = "reference" }
        [test]
        pass_right = { repeat = 3 }
        fail_wrong = { let.off = 1 }
        error_status = { reference.command = ["sh", "copy.sh", "absent"] }
        error_shape = { reference.command = ["sh", "copy.sh", "n"] }
        error_nothing = { reference.command = ["sh", "-c", "echo forgot >&2"] }
        error_program = { reference.command = ["./absent"] }
        "#,
    );
    lab.write("my specs/copy.sh", "echo started >> starts\ncp \"$2/$1.npy\" \"$3/y.npy\"\n");
    lab
}

#[test]
fn a_command_gives_expected_values_or_an_error_with_its_output() {
    let lab = with_commands();
    let ran = lab.call("run 'my specs/t.toml' --format json");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_status", "absent.npy");
    ran.assert_says("t/error_shape", "gave no values for `y`: it has 1 number, but int[6] has 6");
    ran.assert_says("t/error_nothing", "wrote no `y.npy`");
    assert_eq!(ran.case("t/error_nothing")["log"], "forgot");
    ran.assert_says("t/error_program", "cannot be run");
    let repro = lab.call("repro 'my specs/t.toml' t/fail_wrong --out r");
    assert!(
        repro.stdout.contains("compiles and shows the failure"),
        "{}{}",
        repro.stdout,
        repro.stderr
    );

    lab.write("my specs/copy.sh", "echo waiting >&2; sleep 1000");
    let ran = lab.call("run 'my specs/t.toml' --format json --filter pass_right --timeout 8");
    ran.assert_says("t/pass_right", "did not end within 8 s");
    assert_eq!(ran.case("t/pass_right")["log"], "waiting");
    crate::harness::wait_until("the command has ended", || lab.processes() == 0);
}

#[test]
fn only_a_run_starts_a_command_and_once_for_a_case() {
    let lab = with_commands();
    lab.write("my specs/k.cl", "kernel void k(global int *y) { y[0] = 1; }");
    for command in [
        "lint 'my specs/t.toml'",
        "list 'my specs/t.toml'",
        "show 'my specs/t.toml' t/pass_right",
        "new 'my specs/k.cl' --out new.toml",
        "run 'my specs/t.toml' --build-only",
    ] {
        let ran = lab.call(command);
        assert!(
            ran.code == 0 && !lab.path("my specs/starts").exists(),
            "{command}: {}",
            ran.stderr
        );
    }
    assert_eq!(lab.call("run 'my specs/t.toml' --filter pass_right --threads 2").code, 0);
    assert_eq!(lab.read("my specs/starts"), "started\n");
}

#[test]
fn lint_says_what_is_wrong_with_a_reference() {
    for (reference, output, words) in [
        ("kernel = 'k'", "expect = 1", "is unused"),
        ("kernel = 'k'", "expect = 'reference', tolerance = 'derived'", "a reference has none"),
        ("command = 'python3 a.py'", "expect = 'reference'", "no shell"),
        ("command = []", "expect = 'reference'", "a program's name"),
        ("command = 'a', device = 'cpu'", "expect = 'reference'", "is for a reference kernel"),
        ("file = 'absent.cl'", "expect = 'reference'", "there is no file"),
        ("args = ['z']", "expect = 'reference'", "unknown argument"),
    ] {
        let ran = Lab::with(&format!(
            "[test.a]\nsource = ''\nglobal = 1\nreference = {{ {reference} }}\n\
             args.y = {{ type = 'float[3]', {output} }}"
        ))
        .call("lint t.toml");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains(words), "{reference}: {said}");
    }
}

#[test]
fn only_a_macro_that_is_read_makes_a_kernel_another() {
    let lab = Lab::with(
        r#"
        [defaults]
        source = """
        #include "h.h"
        #define JOIN(a, b) a##b
        // NOTED
        kernel void k(global int *y) { y[0] = 7 + 0 * (OUTER + IN_HEADER + JOIN(PAS, TED)); }"""
        defines = { OUTER = "'INNER'", INNER = 0, PASTED = 0 }
        global = 1
        args.y = { type = "int[1]", expect = "reference" }
        [test]
        error_unread = { reference.defines.TYPO = 1 }
        error_in_comment = { reference.defines.NOTED = 1 }
        error_option = { reference.options = "-DTYPO -D OTHER=2" }
        error_only_in_test = { options = "-DTYPO", reference.options = "" }
        pass_through_macro = { reference.defines.INNER = 1 }
        pass_pasted = { reference.defines.PASTED = 1 }
        pass_header = { reference.options = "-D NAIVE" }
        pass_unoptimized = { reference.options = "-cl-opt-disable" }
        "#,
    );
    lab.write("h.h", "#ifdef NAIVE\n#define IN_HEADER 1\n#else\n#define IN_HEADER 2\n#endif\n");
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    for test in ["unread", "in_comment", "option", "only_in_test"] {
        ran.assert_says(&format!("t/error_{test}"), "a macro that its code reads");
    }
}

#[test]
fn a_reference_that_changes_nothing_in_place_is_void() {
    let ran = Lab::with(
        r#"
        [defaults]
        source = """
        kernel void idle(global float *y) {}
        kernel void lazy(global float *y) {}
        kernel void last(global float *y) { y[7] *= 2; }
        kernel void twice(global float *y) { y[7] += y[7]; }"""
        kernel = "idle"
        global = 1
        reference.kernel = "lazy"
        args.y = { type = "float[8]", range = [1, 2], expect = "reference" }
        [test]
        error_exact = {}
        error_tolerant = { args.y.tolerance.rel = 1e-6 }
        error_nmse = { args.y.tolerance.nmse = 1e-9 }
        error_any_order = { args.y.order = "any" }
        fail_changed = { kernel = "last" }
        fail_idle = { reference.kernel = "last" }
        pass_one_element = { kernel = "twice", reference.kernel = "last" }
        "#,
    )
    .run("");
    ran.assert_statuses_as_named();
    for test in ["exact", "tolerant", "nmse", "any_order"] {
        ran.assert_says(&format!("t/error_{test}"), "left it as it was");
    }

    let ran = Lab::with(
        r#"
        [test.error_command]
        source = "kernel void k(global float *y) {}"
        global = 1
        reference.command = ["sh", "-c", 'cp "$0/y.npy" "$1"']
        args.y = { type = "float[8]", range = [1, 2], expect = "reference" }
        "#,
    )
    .run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_command", "left it as it was");
}
