//! What Oclgrind finds fails the case that did it, and what any driver says is shown with its case.

use crate::harness::{Lab, Ran};
use serde_json::json;

/// Each kernel gives the right values with `BUG` too.
const PLANTED: &str = r#"
[defaults]
matrix = { BUG = [0, 1] }
global = 32
local = 8
args.o = { type = "int[32]", expect = 1 }

[test.barrier]
source = """
kernel void k(global int *o) {
    local int t[8];
    int l = get_local_id(0);
    t[l] = 1;
    if (!${BUG}) barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = t[l / 2]; // barrier
}"""

[test.groups]
source = """
kernel void k(global int *o, global int *last) {
    int i = get_global_id(0);
    if (i == 0 || (${BUG} && i == 31)) *last = i; // groups
    o[i] = 1;
}"""
args.o = { type = "int[32]", expect = 1 }
args.last = { type = "int[1]", value = 0, check = "got.last[0] >= 0" }

[test.local_write]
source = "kernel void k(global int *o, local int *t) { t[get_local_id(0) + ${BUG}] = 2; o[get_global_id(0)] = 1; } // local_write"
args.o = { type = "int[32]", expect = 1 }
args.t = "local int[8]"

[test.global_read]
source = """
kernel void k(global int *o, global const int *x) {
    int i = get_global_id(0);
    o[i] = 1 + (x[i - ${BUG}] == 12345); // global_read
}"""
args.o = { type = "int[32]", expect = 1 }
args.x = { type = "int[32]", value = 1 }

[test.global_write]
source = """
kernel void k(global int *o) {
    o[get_global_id(0)] = 1;
    if (${BUG} && get_global_id(0) == 0) o[100000] = 1; // global_write
}"""

[test.divergent]
source = """
kernel void k(global int *o) {
    if (get_local_id(0) < 8 - ${BUG}) barrier(CLK_LOCAL_MEM_FENCE); // divergent
    o[get_global_id(0)] = 1;
}"""

[test.misaligned]
source = """
kernel void k(global int *o, global const uchar *x) {
    o[get_global_id(0)] = *(global const int *)(x + 4 - ${BUG}) != 0; // misaligned
}"""
args.o = { type = "int[32]", expect = 1 }
args.x = { type = "uchar[8]", value = 1 }
"#;

const SYMPTOMS: [(&str, &str); 7] = [
    ("barrier", "data-race"),
    ("groups", "data-race"),
    ("local_write", "stray-write"),
    ("global_read", "stray-read"),
    ("global_write", "stray-write"),
    ("divergent", "divergence"),
    ("misaligned", "misaligned"),
];

fn lab_on(driver: &str, spec: &str) -> Lab {
    let lab = Lab::on(driver);
    lab.write("t.toml", spec);
    lab
}

/// On Oclgrind as a listed driver, and with `--sanitize` where the loader has no driver at all.
fn both_ways(spec: &str) -> [Ran; 2] {
    [lab_on("oclgrind", spec).run("--jobs 1"), lab_on("none", spec).run("--sanitize --jobs 1")]
}

#[test]
fn a_finding_fails_its_own_case_at_its_line() {
    for ran in both_ways(PLANTED) {
        for (name, symptom) in SYMPTOMS {
            let mended = ran.case(&format!("t/{name}/BUG=0"));
            assert_eq!(mended["status"], "pass", "{mended}");
            let case = ran.case(&format!("t/{name}/BUG=1"));
            assert_eq!((&case["status"], &case["symptoms"]), (&json!("fail"), &json!([symptom])));
            let mark = format!("// {name}");
            let (line, text) =
                (1..).zip(PLANTED.lines()).find(|(_, text)| text.contains(&mark)).unwrap();
            let at = &case["location"];
            let expected = [&json!("t.toml"), &json!(line), &json!(text.trim())];
            assert_eq!([&at["file"], &at["line"], &at["text"]], expected, "{case}");
        }
    }
}

const HARMLESS: &str = r#"
[defaults]
global = 16
local = 8

[test.pass_same_value]
source = "kernel void k(global int *o) { *o = 7; }"
args.o = { type = "int[1]", expect = 7 }

[test.pass_atomics]
source = "kernel void k(global int *o) { atomic_inc(o); }"
args.o = { type = "int[1]", value = 0, expect = 16 }

[test.pass_exchange_loop]
source = "kernel void k(volatile global int *o) { int old; do old = *o; while (atomic_cmpxchg(o, old, old + 2) != old); }"
args.o = { type = "int[1]", value = 0, expect = 32 }

[test.fail_read_beside_atomics]
source = "kernel void k(volatile global int *n, global int *o) { atomic_inc(n); o[get_global_id(0)] = *n > 0; }"
args.n = { type = "int[1]", value = 0, expect = 16 }
args.o = { type = "int[16]", expect = 1 }

[test.pass_three_lanes]
source = "kernel void k(global const int *x, global const int3 *y, global int *o) { int i = get_global_id(0); vstore3(vload3(i, x) + y[i], i, o); }"
args.x = { type = "int[48]", value = 1 }
args.y = { type = "int3[16]", value = 2 }
args.o = { type = "int[48]", expect = 3 }

[test.pass_own_lane]
source = "kernel void k(global int2 *o) { int i = get_global_id(0); if (i % 2) o[i / 2].x = 1; else o[i / 2].y = 1; }"
args.o = { type = "int2[8]", expect = 1 }

[test.pass_guarded_read]
source = """
kernel void k(global int *o) {
    local int t;
    int i = get_global_id(0), l = get_local_id(0), v = 1;
    if (l == o[i]) t = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l == o[i]) t += 1;
    if (l == 2 * o[i]) v = t - 1;
    o[i] = v;
}"""
args.o = { type = "int[16]", value = 0, expect = 1 }

[test.pass_flat_rows]
source = "kernel void k(global int *o) { local int t[2][4]; int l = get_local_id(0); ((local int *)t)[l] = 1; barrier(CLK_LOCAL_MEM_FENCE); o[get_global_id(0)] = t[l % 2][l / 2]; }"
args.o = { type = "int[16]", expect = 1 }

[test.pass_copy]
source = """
kernel void k(global int *o, local int *t) {
    t[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t done = async_work_group_copy(o + 8 * get_group_id(0), t, 8, 0);
    wait_group_events(1, &done);
    o[16 + get_global_id(0)] = o[get_global_id(0)];
}"""
args.o = { type = "int[32]", expect = 1 }
args.t = "local int[8]"

[test.pass_second_result]
source = "kernel void k(global float *o) { float c; sincos(o[get_global_id(0)], &c); o[get_global_id(0)] = c; }"
args.o = { type = "float[16]", value = 0, expect = 1 }
"#;

#[test]
fn right_kernels_are_not_accused() {
    for ran in both_ways(HARMLESS) {
        ran.assert_statuses_as_named();
    }
}

#[test]
fn a_flood_of_reports_and_the_environment_hide_nothing_from_the_next_case() {
    let test = |name: &str, items: usize| {
        format!(
            "[test.fail_{name}]\nglobal = {items}\nargs.o = {{ type = 'int[{items}]', expect = 1 }}\n\
             source = 'kernel void k(global int *o) {{ int i = get_global_id(0); o[i] = 1 + (o[i + {items}] == 9); }}'\n"
        )
    };
    let lab = lab_on("oclgrind", &(test("many", 60_000) + &test("one", 1)));
    let mut command = lab.command("run t.toml --jobs 1");
    command.env("OCLGRIND_LOG", "elsewhere").env("OCLGRIND_MAX_ERRORS", "0");
    let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(printed.contains("0 passed, 2 failed"), "{printed}");
}

#[test]
fn a_finding_points_into_a_header_and_at_one_width() {
    let spec = "[test.k]\nfile = 'my código/k.cl'\nglobal = 1\nargs.o = { type = 'int[1]', expect = 1 }\n\
        [test.e]\ntypes = 'int'\nwidths = [1, 2]\nargs.x = 'Tn'\nexpr = 'x + f(N)'\nexpect = 'x'\n\
        source = 'int f(int n) { int t[2] = {0, 0}; return t[n]; }'";
    let lab = lab_on("none", spec);
    lab.write(
        "my código/k.cl",
        "#include \"h.h\"\r\nkernel void k(global int *o) {\r\n  put(o);\r\n  o[2] = 1;\r\n}",
    );
    lab.write("my código/h.h", "void put(global int *o) {\n  o[0] = o[1] = 1;\n}");
    let path = lab.path("t.toml");
    let ran = lab.call(&format!("run {} --sanitize --count 10 --format json", path.display()));
    ran.assert_says("t/k", "my código/h.h:2");
    ran.assert_says("t/k", "my código/k.cl:4");
    assert_eq!(ran.case("t/k")["location"]["text"], "o[0] = o[1] = 1;");
    assert_eq!(ran.case("t/e/int")["status"], "pass");
    ran.assert_says("t/e/int2", "an invalid read of private memory");
    ran.assert_says("t/e/int2", "t.toml:11");
}

#[test]
fn a_source_with_escaped_line_breaks_is_on_one_line_of_its_spec() {
    let spec = r#"[test.k]
        source = "kernel void k(global int *o) {\n o[0] = 1;\n o[1] = 1;\n}"
        global = 1
        args.o = { type = 'int[1]', expect = 1 }"#;
    let at = &lab_on("oclgrind", spec).run("").case("t/k")["location"];
    assert_eq!((&at["line"], &at["text"]), (&json!(2), &json!("o[1] = 1;")));
}

#[test]
fn the_rerun_line_and_repro_keep_the_option() {
    let lab = lab_on("none", PLANTED);
    let case = lab.run("--sanitize --filter barrier").case("t/barrier/BUG=1");
    let again = lab.call(case["rerun"].as_str().unwrap().strip_prefix("ocl-spec ").unwrap());
    assert!(again.code == 1 && again.stdout.contains("a data race in local"), "{}", again.stdout);
    let ran = lab.call("repro t.toml barrier/BUG=1 --sanitize");
    let shows_it = ran.stdout.contains("shows the failure under `oclgrind --data-races`");
    assert!(ran.code == 0 && shows_it, "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn without_oclgrind_nothing_runs_and_the_error_says_how_to_get_it() {
    for driver in ["none", "pocl"] {
        let lab = lab_on(driver, PLANTED);
        let mut command = lab.command("run t.toml --sanitize");
        let output = command.env("OCL_SPEC_OCLGRIND", "missing.so").output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains("apt install oclgrind"), "{said}");
    }
}

#[test]
fn what_a_driver_says_is_shown_with_its_case() {
    let test = |name: &str| {
        format!(
            "[test.{name}]\nglobal = 1\nargs.o = {{ type = 'int[1]', expect = 1 }}\n\
             source = 'void {name}(void) {{}} kernel void k(global int *o) {{ *o = 1; }}'\n"
        )
    };
    for (fault, status) in [("remark", "pass"), ("remark-and-error", "error")] {
        let ran = Lab::with(&(test("GUILTY") + &test("other"))).faulty(fault).run("--jobs 1");
        assert_eq!(ran.case("t/GUILTY")["status"], status);
        ran.assert_says("t/GUILTY", "the driver said: page fault at 0x10");
        assert!(!ran.case("t/other").to_string().contains("page fault"));
    }
}

#[test]
fn a_launch_with_no_local_size_has_groups_of_several_work_items() {
    let mut spec = String::new();
    let neighbours = "local int t[1024]; int l = get_local_id(AXIS), \
        at = get_local_id(1) * get_local_size(0) + get_local_id(0); t[at] = 1; WAIT; \
        o[i] = t[l ? at - (AXIS ? get_local_size(0) : 1) : at];";
    let across_groups = "if (i == 0) o[63] = 2; barrier(CLK_GLOBAL_MEM_FENCE); o[i] = 1;";
    let required = "__attribute__((reqd_work_group_size(64, 1, 1)))";
    let waits = neighbours.replace("WAIT", "barrier(CLK_LOCAL_MEM_FENCE)");
    let races = neighbours.replace("WAIT", "");
    for (name, [width, height], attribute, body) in [
        ("pass_even", [64, 1], "", waits.replace("AXIS", "0")),
        ("pass_columns", [16, 6], "", waits.replace("AXIS", "1")),
        ("pass_required", [64, 1], required, across_groups.into()),
        ("fail_even", [64, 1], "", races.replace("AXIS", "0")),
        ("fail_prime", [67, 1], "", races.replace("AXIS", "0")),
        ("fail_columns", [16, 6], "", races.replace("AXIS", "1")),
        ("fail_across_groups", [64, 1], "", across_groups.into()),
    ] {
        spec += &format!(
            "[test.{name}]\nglobal = [{width}, {height}]\n\
             source = 'kernel {attribute} void k(global int *o) {{ \
             int i = get_global_id(1) * {width} + get_global_id(0); {body} }}'\n\
             args.o = {{ type = 'int[{width} * {height}]', expect = 1 }}\n"
        );
    }
    for ran in both_ways(&spec) {
        ran.assert_statuses_as_named();
        ran.assert_says("t/fail_even", "a data race in local memory");
    }
}
