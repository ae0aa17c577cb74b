//! Baselines on a real driver. Their logic has unit tests in src/report/baseline.

use crate::harness::{Lab, root};

/// Of 100 elements, those below `WRONG` are wrong; `STRAY` writes past the end.
const KERNEL: &str = r#"
    [test.k]
    source = """
    kernel void k(global int *out) {
        int i = get_global_id(0);
        out[i] = i < WRONG ? -1 : i;
        if (STRAY) out[100] = 5;
    }"""
    global = 100
    args.out = { type = "int[100]", expect = "i" }
"#;

fn against_baseline(lab: &Lab, options: &str) -> (i32, serde_json::Value) {
    let ran = lab.run(&format!("--baseline b.toml {options}"));
    (ran.code, ran.cases()[0]["baseline"].clone())
}

#[test]
fn a_known_build_error_that_now_gives_wrong_results_is_red() {
    let lab = Lab::with(KERNEL);
    lab.run("--save-baseline b.toml");
    assert_eq!(against_baseline(&lab, "").0, 0);
    let (code, comparison) = against_baseline(&lab, "--build-options '-DWRONG=1 -DSTRAY=0'");
    assert_eq!((code, &comparison["was"]["status"]), (1, &"build-error".into()));
}

#[test]
fn a_known_case_that_gains_a_stray_write_is_red_though_it_has_fewer_wrong_elements() {
    let lab = Lab::with(KERNEL);
    lab.run("--save-baseline b.toml --build-options '-DWRONG=50 -DSTRAY=0'");
    assert_eq!(against_baseline(&lab, "--build-options '-DWRONG=1 -DSTRAY=0'").0, 0);
    let (code, comparison) = against_baseline(&lab, "--build-options '-DWRONG=1 -DSTRAY=1'");
    assert_eq!((code, &comparison["was"]["symptoms"][0]), (1, &"wrong-value".into()));
}

#[test]
fn a_clearly_worse_share_is_red_under_another_seed_or_count() {
    let lab = Lab::with(
        "[test.t]\ntypes = 'int'\nargs.x = { type = 'T', range = [0, 99] }\n\
         expr = 'x >= 40 && x < 40 + WRONG || WRONG == 100 ? -1 : x'\nexpect = 'x'",
    );
    lab.run("--save-baseline b.toml --build-options -DWRONG=1");
    for inputs in ["--seed 2", "--count 1000", "--count 2^19 --seed 3"] {
        assert_eq!(against_baseline(&lab, &format!("{inputs} --build-options -DWRONG=1")).0, 0);
        assert_eq!(against_baseline(&lab, &format!("{inputs} --build-options -DWRONG=100")).0, 1);
    }
}

#[test]
fn saving_from_other_inputs_or_from_builds_alone_loses_nothing() {
    let lab = Lab::with(
        "[test.t]\ntypes = 'int'\nargs.x = { type = 'T', range = [0, 99] }\n\
         expr = 'x < 20 ? -1 : x'\nexpect = 'x'",
    );
    lab.run("--save-baseline b.toml");
    let saved = lab.read("b.toml");
    assert!(saved.contains(", 131072]"), "{saved}");
    for options in ["--seed 2", "--count 5000", "--count 5000000 --shard 2/8", "--build-only"] {
        let ran = lab.run(&format!("--baseline b.toml --save-baseline b.toml {options}"));
        assert_eq!((ran.code, &lab.read("b.toml")), (0, &saved), "{options}");
    }
}

#[test]
fn a_glob_goes_only_when_all_of_its_cases_have_run() {
    let lab =
        Lab::with("[test.t]\ntypes = ['int', 'long']\nexpr = '1'\nexpect = 'T == int ? 1 : 2'");
    lab.write(
        "b.toml",
        "version = 1\n[[known]]\nstatus = 'fail'\nreason = 'r'\ncases.'t/t/*' = []",
    );
    lab.run("--filter int --save-baseline b.toml");
    assert!(lab.read("b.toml").contains("t/t/*") && lab.run("--baseline b.toml").code == 0);
    lab.run("--save-baseline b.toml");
    let saved = lab.read("b.toml");
    assert!(!saved.contains('*') && !saved.contains("t/t/int"), "{saved}");
    assert_eq!(lab.run("--baseline b.toml").code, 0);
}

#[test]
fn a_baseline_of_the_first_release_still_holds() {
    let lab = Lab::with(KERNEL);
    lab.write(
        "b.toml",
        "version = 1\nseed = 1\n\n[[known]]\nstatus = \"fail\"\nreason = \"not yet explained\"\n\n\
         [known.cases]\n\"t/k\" = [3, 100]\n",
    );
    assert_eq!(against_baseline(&lab, "--build-options '-DWRONG=3 -DSTRAY=0'").0, 0);
    assert_eq!(against_baseline(&lab, "--build-options '-DWRONG=4 -DSTRAY=0'").0, 1);
}

#[test]
fn the_shipped_baselines_open_and_are_saved_whole() {
    let lab = Lab::on("none");
    let files: Vec<_> = root().join("tests/baselines").read_dir().unwrap().collect();
    assert!(files.len() >= 3);
    for file in files {
        let before = std::fs::read_to_string(file.unwrap().path()).unwrap();
        lab.write("b.toml", &before);
        let ran = lab.call("merge $ROOT/tests/suite/report_v1.json --save-baseline b.toml");
        assert_eq!(ran.code, 1, "{}", ran.stderr);
        let after = lab.read("b.toml");
        let lost: Vec<&str> = before.lines().filter(|line| !after.contains(line)).collect();
        assert!(lost.is_empty(), "{lost:?}");
    }
}
