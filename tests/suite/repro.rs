//! Reproducers stand alone, and fail where the case does.

use crate::harness::Lab;

fn compile_and_run(lab: &Lab, file: &str) -> (Option<i32>, String) {
    assert!(
        lab.program("cc")
            .args(["-Wall", "-Werror", file, "-o", "repro", "-l:libOpenCL.so.1"])
            .status()
            .unwrap()
            .success()
    );
    let output = lab.program(lab.path("repro")).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into())
}

#[test]
fn the_step_fault_of_the_intel_runtime_becomes_a_c_program() {
    let (intel, pocl) = (Lab::on("intel"), Lab::on("pocl"));
    let arguments = "repro $ROOT/specs/commonfns.toml commonfns/step/float4";
    let ran = intel.call(arguments);
    assert!(
        ran.code == 0 && ran.stdout.contains("compiles and shows the failure"),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    let (code, printed) = compile_and_run(&intel, "commonfns-step-float4.c");
    assert!(code == Some(1) && printed.contains("is 0 (0x0), expected 1.0"), "{printed}");
    let small = intel.call("run commonfns-step-float4.toml --format json");
    assert_eq!((small.code, &small.cases()[0]["checked"]), (1, &4.into()));
    assert!(intel.call(arguments).stderr.contains("already there"));

    ["c", "toml"].into_iter().for_each(|kind| {
        pocl.write(&format!("r.{kind}"), intel.read(&format!("commonfns-step-float4.{kind}")))
    });
    assert_eq!((compile_and_run(&pocl, "r.c").0, pocl.call("run r.toml").code), (Some(0), 0));
    assert!(pocl.call(arguments).stderr.contains("nothing to reproduce"));
}

#[test]
fn each_kind_of_failure_can_be_reproduced() {
    let lab = Lab::with(
        r##"
        [defaults]
        matrix.n = [300, 7, 2]
        global = "n"
        args = { x = { type = "float[n]", range = [1, 2] }, out = { type = "float[n]", expect = "x[i] / 3", tolerance.ulp = 3 } }
        source = "#include \"body.h\"\nkernel void k(global float *x, global float *out) { BEGIN ${more} }"
        [test]
        value = { let.more = "'if (i == 5) out[i] *= 1.000001f;'" }
        stray = { let.more = "'out[i + 1] = x[i + 1] / 3;'" }
        input = { let.more = "'x[i] = 0;'" }
        crash = { let.more = "'out[1L << 45] = 0;'" }
        build = { let.more = "'\"*/ @BODY@ \\\\\" nonsense'" }
        order = { let.more = "''", args = { x = "float[n]", out = { type = "float[n]", expect = "i", order = "any" } } }
    "##,
    );
    lab.write("body.h", "#define BEGIN size_t i = get_global_id(0); out[i] = x[i] / 3;");
    for test in ["value", "stray", "input", "crash", "build", "order"] {
        let ran = lab.call(&format!("repro t.toml t/{test}/n=300 --out r"));
        assert!(
            ran.code == 0 && ran.stdout.contains("shows the failure"),
            "{test}: {}{}",
            ran.stdout,
            ran.stderr
        );
    }
    let small = lab.call("run r/t-value-n=300.toml --format json");
    assert_eq!((small.code, &small.cases()[0]["checked"]), (1, &7.into()));
    lab.write("fixed.c", lab.read("r/t-value-n=300.c").replace("1.000001f", "1.0000001f"));
    assert_eq!(compile_and_run(&lab, "fixed.c").0, Some(0), "the C program has the tolerance");
}

#[test]
fn a_failure_that_needs_the_bound_for_random_terms_is_reproduced() {
    let lab = Lab::with(
        r#"
[test.total]
source = "kernel void k(global const float *x, global float *o) { *o = 0; for (int k = 0; k < 4096; k++) *o += x[k]; *o *= 1.00005f; }"
global = 1
tolerance = "derived"
args.x = { type = "float[4096]", range = [1, 2] }
args.o = { type = "float[1]", expect = "sum(k in 0..4096, x[k])" }
"#,
    );
    let ran = lab.call("repro t.toml t/total");
    assert!(ran.stdout.contains("compiles and shows the failure"), "{}{}", ran.stdout, ran.stderr);
    assert_eq!(lab.call("run t-total.toml").code, 1);
}
