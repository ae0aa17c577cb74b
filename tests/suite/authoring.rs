//! The commands that help to write a spec: `new`, `eval`, `functions`, `record` and `run --watch`.

use crate::harness::{Lab, wait_until};

#[test]
fn a_new_spec_fails_lint_until_it_is_filled_in() {
    let lab = Lab::on("intel");
    lab.write(
        "my kernels/k.cl",
        "#define REAL float\n// kernel void gone(int x) {}\n\
         kernel void scale(REAL by, global const REAL2 *x, local int *room, global REAL2 *y, uint n) { y[get_global_id(0)] = by * x[get_global_id(0)]; }",
    );
    let command = "new 'my kernels/k.cl' --out specs/k.toml --build-options=-DREAL2=float2";
    assert_eq!(lab.call(command).code, 0);
    let spec = lab.read("specs/k.toml");
    assert!(
        spec.starts_with("#:schema ocl-spec.schema.json")
            && lab.read("specs/ocl-spec.schema.json").contains("expect")
    );
    for ran in [lab.call("lint"), lab.call("run")] {
        assert!(ran.code == 2 && (ran.stdout + &ran.stderr).contains("fill in `expect`"));
    }
    lab.write(
        "specs/k.toml",
        spec.replace(
            "y = { type = \"float2[n]\"",
            "y = { type = \"float2[n]\", expect = \"by * x[i]\"",
        ),
    );
    assert!(lab.call("run").stdout.contains("2 passed, 0 failed"));
    assert!(lab.call(command).stderr.contains("already there"));
    assert!(lab.call("new 'my kernels/k.cl'").stderr.contains("REAL2"));
    assert!(
        lab.call("new 'my kernels/k.cl' --out 'my kernels/k.cl' --force")
            .stderr
            .contains("replace the kernel")
    );
}

#[test]
fn a_new_spec_for_cuda_needs_no_gpu() {
    let lab = Lab::on("none");
    lab.write("k.cu", "typedef short Small;\nnamespace a { __global__ void b(const Small *in, longlong2 *out) {} }\nextern \"C\" __global__ void c(unsigned *plain) {}");
    assert_eq!(lab.call("new k.cu").code, 0);
    for line in [
        "kernel = \"a::b\"",
        "in = { type = \"short[n]\", range = [0, 63] }\n",
        "out = { type = \"long2[n]\"",
        "plain = { type = \"uint[n]\"",
    ] {
        assert!(lab.read("k.toml").contains(line), "{}", lab.read("k.toml"));
    }
}

#[test]
fn eval_gives_values_or_points_at_the_problem() {
    let lab = Lab::on("none");
    for (arguments, printed) in [
        ("'hypot(x, y)' x=3 'y = x + 1'", "5.0"),
        ("-7/2", "-3"),
        ("'either(v, 0) * 2' v=[1,2.5]", "[2.0, 5.0] or 0"),
        ("'x - 0.1' x=0.1 --type float", "1.4901161e-9 (0x30cccccd)"),
        ("'clz(x) + 230' x=1 --type uchar", "237 (0xed)"),
    ] {
        assert_eq!(lab.call(&format!("eval {arguments}")).stdout.trim(), printed);
    }
    for (arguments, words) in [
        ("x x", "NAME=VALUE"),
        ("x x=1+", "formula:2:5"),
        ("1/x x=0", "by zero"),
        ("sine(1)", "`sin`"),
    ] {
        let ran = lab.call(&format!("eval {arguments}"));
        assert!(ran.code == 2 && ran.stderr.contains(words), "{}", ran.stderr);
    }
    assert_eq!(
        lab.call("functions HYPOT").stdout,
        "real hypot(real x, real y)\n    sqrt(x x + y y).\n"
    );
}

const RECORDED: &str = r#"
[test.t]
matrix.n = [3, 50]
global = "n"
source = "kernel void k(global float3 *x, global float3 *out) { out[get_global_id(0)] = sin(x[get_global_id(0)]); }"
args.x = "float3[n]"
args.out = { type = "float3[n]", expect_file = "golden/${n}.npy" }
"#;

#[test]
fn recorded_results_become_expectations() {
    let lab = Lab::with(RECORDED);
    assert!(lab.call("lint t.toml").stdout.contains("`ocl-spec record`"));
    assert_eq!((lab.call("record t.toml").code, lab.run("").code), (0, 0));
    lab.write("t.toml", RECORDED.replace("sin", "cos"));
    assert!(lab.call("record t.toml").stderr.contains("already there"));
    assert_eq!(lab.run("").code, 1);
    assert_eq!((lab.call("record t.toml --force").code, lab.run("").code), (0, 0));
}

#[test]
fn only_a_sound_run_is_recorded() {
    let lab = Lab::with(&RECORDED.replace("{ out[", "{ if (get_global_id(0) < 9) out["));
    let ran = lab.call("record t.toml");
    assert!(ran.code == 1 && ran.stdout.contains("never written"), "{}", ran.stdout);
    assert!(lab.path("golden/3.npy").exists() && !lab.path("golden/50.npy").exists());
    lab.write("t.toml", RECORDED.replace("${n}", "all"));
    assert!(lab.call("record t.toml").stderr.contains("for both t/t/n=3 and t/t/n=50"));
}

#[test]
fn watch_runs_again_what_a_file_affects() {
    let lab = Lab::on("intel");
    let test = |name: &str| {
        format!(
            "[test.{name}]\nfile = '{name}.cl'\nglobal = 1\nargs.out = {{ type = 'int[1]', expect = 1 }}\n"
        )
    };
    lab.write("specs/t.toml", test("a") + &test("b"));
    lab.write("specs/a.cl", "kernel void k(global int *out) { *out = 1; }");
    lab.write("specs/b.cl", "#include \"one.h\"\nkernel void k(global int *out) { *out = ONE; }");
    lab.write("specs/one.h", "#define ONE 1");
    let log = std::fs::File::create(lab.path("log")).unwrap();
    let mut child =
        lab.command("run --watch").stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let round = |n: usize| {
        wait_until("a round has ended", || lab.read("log").matches("watching").count() > n);
        lab.read("log").split("watching").nth(n).unwrap().to_string()
    };
    let mut rounds = vec![round(0)];
    for (name, text) in [
        ("one.h", "#define ONE 22".into()),
        ("u.toml", test("c")),
        ("c.cl", lab.read("specs/a.cl")),
    ] {
        lab.write(&format!("specs/{name}"), text);
        rounds.push(round(rounds.len()));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let wanted =
        ["2 passed, 0 failed", "0 passed, 1 failed", "there is no file", "1 passed, 0 failed"];
    assert!(rounds.iter().zip(wanted).all(|(round, words)| round.contains(words)), "{rounds:#?}");
}

#[test]
fn a_mismatch_cannot_be_expected_of_nothing() {
    let lab =
        Lab::with("[test.t]\nsource = ''\nglobal = 1\nexpect_printf = ''\nexpect_mismatch = true");
    assert!(lab.call("lint t.toml").stdout.contains("checks nothing"));
}
