//! Fills, copies and groups in a `launch` list, and tunings.

use crate::harness::Lab;

/// `halve` takes 100 to 0 in seven passes, and sets the flag in all but the last.
const HALVING: &str = r#"
[defaults]
source = """
kernel void halve(global const int *now, global int *next, global int *count, global int *flag) {
    int i = get_global_id(0);
    ${fault}
    next[i] = now[i] / 2;
    count[i] += now[i] > 0;
    if (next[i]) flag[0] = 1;
}"""
let.fault = "''"
global = 8
launch = [
    { fill = "count", value = 0 },
    { copy = "x", to = "now" },
    { until = "got.flag[0] == 0", limit = 7, steps = [
        { fill = "flag", value = 0 },
        { args = ["now", "next", "count", "flag"] },
        { copy = "next", to = "now" },
    ] },
]
args.x = { type = "int[8]", value = "100 >> i" }
args.now = { type = "int[8]", expect = 0 }
args.next = { type = "int[8]", scratch = true }
args.count = { type = "int[8]", expect = "32 - clz(x[i])" }
args.flag = { type = "int[1]", scratch = true }

[test]
pass_right = {}
fail_endless = { let.fault = "'flag[0] = 1;'" }
fail_stray = { let.fault = "'if (now[i] == 100) flag[1] = 0;'" }
fail_unwritten = { let.fault = "'if (i == 7) return;'" }
fail_value = { let.fault = "'count[i] += now[i] == 25;'" }
"#;

#[test]
fn a_loop_with_fills_and_copies_hides_no_fault() {
    let ran = Lab::with(HALVING).run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/fail_endless", "reached its limit of 7 passes");
    ran.assert_says("t/fail_stray", "wrote past the end of `flag`");
    ran.assert_says("t/fail_unwritten", "never written");
}

#[test]
fn c_reproducers_go_through_the_same_steps() {
    let lab = Lab::with(HALVING);
    for test in ["fail_endless", "fail_stray", "fail_value"] {
        let ran = lab.call(&format!("repro t.toml t/{test}"));
        assert!(
            ran.stdout.contains("compiles and shows the failure"),
            "{}{}",
            ran.stdout,
            ran.stderr
        );
    }
    lab.write("fixed.c", lab.read("t-fail_value.c").replace("== 25", "== 26"));
    let arguments = ["-Wall", "-Werror", "fixed.c", "-o", "fixed", "-l:libOpenCL.so.1"];
    assert!(lab.program("cc").args(arguments).status().unwrap().success());
    assert!(lab.program(lab.path("fixed")).output().unwrap().status.success());
}

#[test]
fn groups_nest_and_a_fill_cannot_stand_in_for_a_result() {
    let ran = Lab::with(
        r#"
        [defaults]
        source = "kernel void k(global float3 *y) { y[get_global_id(0)] += 0.125f; }"
        global = 3
        [test.pass_nested]
        repeat = 2
        launch = [{ fill = "y", value = 1.5 }, { repeat = 3, steps = [{}, { repeat = 2, steps = [{ repeat = 2 }] }] }]
        args.y = { type = "float3[3]", expect = "1.5 + 15 / 8.0" }
        [test.error_near_the_fill]
        launch = [{ fill = "y", value = 100 }, {}]
        args.y = { type = "float3[3]", expect = 100.125, tolerance.abs = 1 }
        [test.error_condition]
        launch = { steps = {}, until = "got.y[int(got.y[0].x) + 5].x > 0", limit = 2 }
        args.y = { type = "float3[3]", value = 1, expect = 1.125 }
        "#,
    )
    .run("");
    ran.assert_statuses_as_named();
    ran.assert_says("t/error_near_the_fill", "left it as it was");
}

#[test]
fn lint_says_what_is_wrong_with_a_step() {
    let deep = "{ repeat = 2, steps = ".repeat(5) + "{}" + &" }".repeat(5);
    for (steps, words) in [
        ("{ fill = 'x', value = 0 }, {}", "an input that must not change"),
        ("{}, { copy = 'y', to = 'x' }", "an input that must not change"),
        ("{}, { fill = 'y', value = 0 }", "nothing from a kernel"),
        ("{ fill = 'y' }, {}", "needs a `value`"),
        ("{ fill = 'y', value = 0.5 }, {}", "not a value of int"),
        ("{ fill = 'n', value = 0 }, {}", "only a plain buffer"),
        ("{ fill = 'y', value = 0, global = 1 }, {}", "no effect on a fill"),
        ("{ copy = 'x', to = 'y' }, {}", "equally many elements"),
        ("{ copy = 'y', to = 'y' }, {}", "to itself"),
        ("{ steps = [{}] }", "needs `repeat`"),
        ("{ steps = [{}], until = 'got.y[0]' }", "needs a `limit`"),
        ("{ steps = [{}], until = 'x[0]', limit = 3 }", "no step of the group can change"),
        ("{ until = 'got.y[0]', limit = 3 }", "needs `steps`"),
        ("{}, { steps = [], repeat = 2 }", "needs a launch"),
        (&deep, "at most 4 deep"),
    ] {
        let ran = Lab::with(&format!(
            "[test.a]\nsource = ''\nglobal = 1\nlaunch = [{steps}]\nargs.n = 'int'\n\
             args.x = 'int[2]'\nargs.y = {{ type = 'int[3]', expect = 1 }}"
        ))
        .call("lint t.toml");
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains(words), "{steps}: {said}");
    }
}

#[test]
fn tunings_share_their_inputs_and_only_right_ones_are_ranked() {
    let lab = Lab::with(
        r#"
        [test.a]
        source = "kernel void k(global int *x, global int *y) { y[get_global_id(0)] = x[get_global_id(0)] + (W == 4); }"
        matrix.n = [8, 16]
        tune.W = [1, 2, 4]
        defines.W = "W"
        global = "n"
        local = "W"
        args.x = { type = "int[n]", range = [0, 1000000] }
        args.y = { type = "int[n]", expect = "x[i]" }
        "#,
    );
    let ran = lab.call("bench t.toml --format json");
    for n in [8, 16] {
        let tuning = |width| ran.case(&format!("t/a/n={n},W={width}"))["tuning"].clone();
        assert_eq!(tuning(4), serde_json::json!({ "problem": format!("t/a/n={n}") }));
        let mut ranks = [1, 2].map(|width| tuning(width)["rank"].as_u64());
        ranks.sort();
        assert_eq!(ranks, [Some(1), Some(2)]);
    }
    lab.run("--dump d --filter n=8");
    let pattern = lab.path("d/**/x*.npy");
    let files = glob::glob(pattern.to_str().unwrap()).unwrap().flatten();
    let inputs: Vec<Vec<u8>> = files.map(|path| std::fs::read(path).unwrap()).collect();
    assert!(inputs.len() >= 3 && inputs.iter().all(|input| *input == inputs[0]));
}

#[test]
fn until_may_not_read_what_nothing_wrote() {
    let lab = Lab::with(
        r#"
        [defaults]
        source = "kernel void k(global int *y, global uint *f) { y[0] = 1; ${body}; }"
        let = { body = "'f[0] = 1'", done = "got.f[0] == 1" }
        global = 1
        launch = [{ until = "done", limit = 3, steps = [{}] }]
        args.y = { type = "int[1]", expect = 1 }
        args.f = { type = "uint[40]", scratch = true }
        [test]
        pass_rest_is_unread = {}
        pass_greatest = { let = { body = "'f[0] = UINT_MAX'", done = "got.f[0] > 0" } }
        pass_least = { let = { body = "'f[0] = 0'", done = "got.f[0] == 0" } }
        fail_always_holds = { let.done = "got.f[39] != 12345" }
        fail_never_holds = { let.done = "got.f[39] == 12345" }
        fail_in_a_sum = { let = { body = "'for (int k = 0; k < 39; k++) f[k] = 1'", done = "sum(k in 0..40, got.f[k]) > 0" } }
        [test.pass_both_poisons_in_turn]
        let = { body = "'f[0] = f[0] == 5 ? UINT_MAX : 0'", done = "got.f[0] == 0" }
        launch = [{ fill = "f", value = 5 }, { until = "done", limit = 3, steps = [{}] }]
        "#,
    );
    let ran = lab.run("");
    ran.assert_statuses_as_named();
    for test in ["always_holds", "never_holds", "in_a_sum"] {
        ran.assert_says(&format!("t/fail_{test}"), "element 39 of `f`, which was never written");
    }
    let repro = lab.call("repro t.toml t/fail_always_holds");
    assert!(repro.stdout.contains("shows the failure"), "{}{}", repro.stdout, repro.stderr);
}
