//! Lint finds every problem in one pass, and points at each.

use crate::harness::Lab;

fn lint(spec: &str) -> crate::harness::Ran {
    let lab = Lab::on("none");
    lab.write("t.toml", spec);
    lab.call("lint t.toml")
}

#[test]
fn problems_of_expression_tests() {
    let ran = lint(
        r#"descripton = "x"
[defaults]
types = ["float"]
args = { x = "Tn" }
expr = "x"
[test]
names = { expect = "sqr(xx) + fmin(x)" }
keys = { expct = "x", tolerance = { ulps = 1 }, widths = "four", local = 4 }
types = { types = ["flaot", "int4"], expect = "x" }
argument = { args = { x = "flaot4", y = "T" }, expect = "x" }
real = { types = "int", expect = "x * 0.5" }
modulo = { expect = "x % 2" }
syntax = { expect = "x + * \"2\"" }
empty = { matrix = { n = [] }, expect = "x" }
nothing = {}
never = { where = "1 > 2", expect = "x" }
twice = { widths = [2, 2.0], expect = "x" }
"twice/float2" = { types = "float", expect = "x", tolerance = { abs = inf, ulp = -1 } }
table = { expect = "x", tolerance.ulp = { half = 1 } }
cycle = { let = { a = "b", b = "a" }, expect = "a" }
range = { args.x = { type = "T", range = [2, 1] }, expect = "x" }
lanes = { widths = 2, expect = "x.z" }
feature = { requires = "duoble", expect = "x" }
word = { tolerance = "loose", expect = "x" }
derived = { tolerance = "derived", expect = "tan(x * 0.1)" }
"#,
    );
    assert_eq!(ran.code, 2);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn problems_of_kernel_tests() {
    let ran = lint(
        r#"[struct.S]
fields = { a = "int", b = "Missing" }
aligned = 3
[defaults]
source = "kernel void k() {}"
global = 4
args.out = { type = "int[4]", expect = 0 }
[test]
zero = { global = 0 }
negative = { args.out = { type = "int[2 - 3]", expect = 0 } }
overflow = { args.out = { type = "int[1 << 40][1 << 40]", expect = 0 } }
fraction = { local = 1.5 }
dimensions = { local = [2, 2] }
file = { file = "gone.cl" }
nothing = { args.out = "int[4]" }
list = { args.out = { type = "int[4]", expect = [1, 2] } }
pointer = { args.out = { type = "int *", expect = 0 } }
unindexed = { args = { x = "int[4]", out = { type = "int[4]", expect = "x + out[i]" } } }
field = { args.out = { type = "S[4]", expect = { aa = 1 } } }
blind = { args.out = { type = "int[4]", value = 1, check = "out[i] == 1" } }
launch = { launch = [{ args = ["ot"] }] }
driver = { args.out = { type = "int[4]", expect = "get_local_id(0)" } }
misplaced = { expect = "1", expect_error = "INVALID" }
"#,
    );
    assert_eq!(ran.code, 2);
    insta::assert_snapshot!(ran.stdout);
}

#[test]
fn input_past_a_limit_is_refused() {
    let test = |keys: &str| format!("[test.t]\ntypes = 'int'\nexpr = 'x'\nargs.x = 'T'\n{keys}");
    let doubling: String =
        (1..60).map(|n| format!("let.'f{n}(v)' = 'f{0}(v + 1) * f{0}(v + 2)'\n", n - 1)).collect();
    let axes: String = (0..30).map(|n| format!("matrix.a{n} = [1, 2, 3]\n")).collect();
    for (spec, words) in [
        (test(&format!("expect = '{}x'", "(".repeat(100_000))), "levels deep"),
        (test(&format!("expect = 'x{}'", " + x".repeat(100_000))), "levels deep"),
        (test(&format!("expect = 'f59(x)'\nlet.'f0(v)' = 'v'\n{doubling}")), "too large"),
        (test(&format!("expect = 'x'\n{axes}")), "limit of 1000000 cases"),
        (test("expect = '${s}'\nmatrix.s = ['${s}${s}']"), "splices"),
        (format!("a = {}", "[".repeat(100_000)), "t.toml:1:"),
        (" ".repeat(17 << 20), "limit of 16 MiB"),
        (String::new(), "no tests"),
    ] {
        let ran = lint(&spec);
        assert!(ran.code == 2 && (ran.stdout + &ran.stderr).contains(words), "{words}");
    }
}

#[test]
fn ids_are_unique_across_files_and_run_lints_first() {
    let lab = Lab::on("none");
    let spec = "[test.t]\ntypes = 'int'\nexpr = '1'\nexpect = 1";
    lab.write("a/same.toml", spec);
    lab.write("b/same.toml", spec);
    assert_eq!(lab.call("lint a a/same.toml").code, 0);
    let problem = &lab.call("lint '*/same.toml' --format json").json()["problems"][0];
    assert_eq!((&problem["file"], &problem["line"]), (&"b/same.toml".into(), &1.into()));
    let ran = lab.call("run a b");
    assert!(ran.code == 2 && ran.stderr.contains("duplicate case id `same/t/int`"));
}

#[test]
fn a_long_chain_of_structs_has_one_problem() {
    for (first, words) in [("flaot", "flaot"), ("float", "at most 4096 scalars")] {
        let mut spec = format!(
            "[test.t]\ntypes = 'int'\nexpr = '1'\nexpect = 1\n[struct]\ns0.fields.a = '{first}'\n"
        );
        for n in 0..40 {
            spec += &format!("s{}.fields = {{ a = 's{n}', b = 's{n}' }}\n", n + 1);
        }
        let ran = lint(&spec);
        assert!(
            ran.stdout.contains(words) && ran.stdout.ends_with("1 problem\n"),
            "{}",
            ran.stdout
        );
    }
}
