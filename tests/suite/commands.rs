//! The commands, their selection of cases and devices, and their exit status.

use crate::harness::{Lab, shipped};
use std::process::Stdio;

const COMMONFNS: &str = "$ROOT/specs/commonfns.toml";

#[test]
fn without_a_driver_run_says_how_to_get_one_and_list_works() {
    let lab = Lab::on("none");
    let ran = lab.call(&format!("run {COMMONFNS}"));
    assert!(ran.code == 2 && ran.stderr.contains("pocl-opencl-icd"), "{}", ran.stderr);
    let list = |options: &str| lab.call(&format!("list {COMMONFNS} {options}")).stdout;
    assert_eq!(list("").lines().count(), 330);
    assert_eq!(
        list("--filter '*/sign*t4' --filter radians/half16"),
        "commonfns/radians/half16\ncommonfns/sign/float4\n"
    );
    assert_eq!(
        list("--filter step --skip smooth --skip scalar --type double --width 2,3"),
        "commonfns/step/double2\ncommonfns/step/double3\n"
    );
    let large =
        |options: &str| lab.call(&format!("list $ROOT/specs/non_uniform.toml {options}")).stdout;
    assert!(
        !large("").contains("large") && large("--tag large").lines().all(|id| id.contains("large"))
    );
    assert_eq!(lab.call(&format!("list {COMMONFNS} --filter nothing")).code, 2);
    assert_eq!(lab.call("list missing.toml").code, 2);
}

#[test]
fn commonfns_passes_on_pocl_with_half_skipped() {
    let lab = Lab::on("pocl");
    let ran = lab.call(&format!("run {COMMONFNS}"));
    assert!(
        ran.code == 0 && ran.stdout.contains("228 passed, 0 failed, 102 skipped"),
        "{}",
        ran.stdout
    );
    assert!(
        ran.stdout.contains("does not support half")
            && ran.stdout.contains(" ulp at x = ")
            && !ran.stdout.contains('\u{1b}')
    );
    assert_eq!(lab.call(&format!("run {COMMONFNS} --type half")).code, 2, "a skip is never a pass");
}

#[test]
fn a_failure_shows_its_inputs_and_a_command_that_runs_it_alone() {
    let lab = Lab::with(&shipped("specs/commonfns.toml"));
    let ran = lab.call("run t.toml --filter t/step_scalar/float4 --device intel");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(
        ran.stdout
            .lines()
            .skip(1)
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    );
    lab.write("t.toml", "[test.t]\ntypes = 'int'\nwidths = [1, 16]\nexpr = '1'\nexpect = 2");
    let rerun = lab.run("--seed 5 --count 99").cases()[0]["rerun"]
        .as_str()
        .unwrap()
        .replace("ocl-spec ", "");
    let again = lab.call(&format!("{rerun} --format json")).cases();
    assert_eq!((again.len(), &again[0]["checked"]), (1, &99.into()));
}

#[test]
fn a_run_repeats_exactly_whatever_the_jobs_and_the_filter() {
    let lab = Lab::with(&shipped("specs/commonfns.toml"));
    let outputs = |options: &str| {
        lab.run(&format!("--count 300000 {options}")).case("t/mix_scalar/float3")["outputs"].clone()
    };
    let alone = outputs("--filter mix_scalar/float3 --jobs 3");
    assert_eq!(alone, outputs("--filter mix --jobs 1"));
    assert_ne!(alone, outputs("--filter mix_scalar/float3 --seed 2"));
}

#[test]
fn devices_can_be_chosen_and_compared() {
    let lab = Lab::on("both");
    lab.write("t.toml", "[test.t]\ntypes = ['half', 'int']\nexpr = '1'\nexpect = 1");
    assert_eq!(lab.call("devices --format json").json()["devices"].as_array().unwrap().len(), 2);
    for (selector, platform) in
        [("intel", "Intel(R) OpenCL"), ("pocl", "Portable Computing Language")]
    {
        assert_eq!(
            lab.run(&format!("--device {selector}")).json()["devices"][0]["platform"],
            platform
        );
    }
    assert_eq!(lab.run("--device 1").json()["devices"][0]["index"], 1);
    assert!(lab.run("--device gpu").stderr.contains("no device matches `gpu`"));
    let table = lab.call("run t.toml --device all").stdout;
    let row = table.lines().find(|line| line.starts_with("t/t/half")).unwrap();
    assert!(row.contains("PASS") && row.contains("SKIP"), "{table}");
}

#[test]
fn a_closed_pipe_is_no_panic_and_colour_can_be_turned_off() {
    let lab = Lab::with("[test.t]\ntypes = 'int'\nexpr = '1'\nexpect = 1");
    for arguments in ["run t.toml", "list t.toml", "schema", "lint t.toml", "devices"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = lab.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{arguments}");
    }
    let on_terminal = |no_colour: bool| {
        let mut script = lab.program("script");
        script
            .args([
                "-qec",
                &format!("'{}' run t.toml", env!("CARGO_BIN_EXE_ocl-spec")),
                "/dev/null",
            ])
            .env("TERM", "xterm")
            .env_remove("NO_COLOR");
        String::from_utf8(
            script.envs(no_colour.then_some(("NO_COLOR", "1"))).output().unwrap().stdout,
        )
        .unwrap()
    };
    assert!(
        on_terminal(false).contains("\u{1b}[32mPASS") && on_terminal(false).contains("of 1 cases")
    );
    assert!(!on_terminal(true).contains("\u{1b}[32m"));
}

#[test]
fn options_reach_the_build_and_show_prints_them() {
    let lab = Lab::with(
        "[test.t]\nsource = 'kernel void k(global int *o) { o[get_global_id(0)] = V; }'\nglobal = 'max_work_group_size'\nargs.o = { type = 'int[max_work_group_size]', expect = 3 }",
    );
    assert_eq!(lab.run("--build-options -DV=3 --threads 4 --repeat 2").code, 0);
    assert_eq!(lab.run("--build-options -DV=4").code, 1);
    let built = lab.run("--build-options -DV=4 --build-only");
    assert!(built.code == 0 && built.cases()[0]["status"] == "skip");
    let shown = lab.call("show t.toml t/t --build-options -DV=3").stdout;
    assert!(
        ["options: -DV=3", "global [8192]", "o: int[8192]", "kernel void k("]
            .iter()
            .all(|part| shown.contains(part)),
        "{shown}"
    );
}

#[test]
fn bench_verifies_then_times() {
    let lab = Lab::with(&format!(
        "{}\n[test.wrong]\ntypes = 'int'\nexpr = '1'\nexpect = 2",
        shipped("specs/examples/reduction.toml")
    ));
    let ran =
        lab.call("bench t.toml --filter size=128 --filter wrong --save saved.json --format json");
    let timing = &ran.case("t/dot_product/size=128")["timing"];
    let gigabytes =
        timing["gigabytes_per_second"].as_f64().unwrap() * timing["median"].as_f64().unwrap();
    assert!(
        (gigabytes * 1e9 - 8.0 * 50.0 * 128.0).abs() < 1e-3 && timing["runs"].as_u64() >= Some(9)
    );
    assert!(ran.code == 1 && ran.case("t/wrong/int")["timing"].is_null());
    assert!(
        lab.call("bench t.toml --filter size=128 --compare saved.json")
            .stdout
            .contains("× the saved time")
    );
}

#[test]
fn the_schemas_are_current() {
    for name in ["spec", "report"] {
        let printed = Lab::on("none").call(&format!("schema {name}")).stdout;
        assert!(
            printed == shipped(&format!("schema/{name}.schema.json")),
            "run: ocl-spec schema {name} > schema/{name}.schema.json"
        );
    }
}

#[test]
fn a_hang_that_does_not_recur_is_reported() {
    let lab = Lab::with("[test.t]\ntypes = 'int'\nwidths = [1, 4]\nexpr = '1'\nexpect = 1");
    let ran = lab.faulty("hang-once").run("--timeout 4 --jobs 1");
    let statuses: Vec<_> = ran.cases().iter().map(|case| case["status"].clone()).collect();
    assert_eq!(statuses, ["timeout", "pass"]);
    ran.assert_says("t/t/int", "not when they ran apart");
}

#[test]
fn cases_that_are_only_slow_to_build_together_pass() {
    let lab = Lab::with(
        "[test.t]\ntypes = ['int', 'long']\nexpr = \"1 /* GUILTY_${T == int ? 'A' : 'B'} */\"\nexpect = 1",
    );
    let ran = lab.faulty("slow-together").run("--timeout 3 --jobs 1");
    assert!(ran.code == 0 && ran.json()["seconds"].as_f64() > Some(6.0), "{}", ran.stdout);
}

#[test]
fn a_run_names_the_device_that_it_could_not_use() {
    let lab = Lab::on("both").faulty("query-error");
    lab.write("t.toml", "[test.t]\ntypes = 'int'\nexpr = '1'\nexpect = 1");
    assert_eq!(lab.run("").stderr.matches("CL_DEVICE_LOCAL_MEM_SIZE").count(), 1);
}

fn assert_refused(lab: &Lab, command: &str, words: &str) {
    let ran = lab.call(command);
    assert!(ran.code == 2 && ran.stderr.contains(words), "{command}: {}{}", ran.stdout, ran.stderr);
}

#[test]
fn repro_replaces_no_spec_or_kernel_of_the_user() {
    let spec = "[test.k]\nfile = 't-k.c'\nglobal = 1\nargs.o = { type = 'int[1]', expect = 2 }";
    let kernel = "kernel void k(global int *o) { *o = 1; }";
    let lab = Lab::with(spec);
    lab.write("t-k.c", kernel);
    lab.write("mine/t-k.toml", "# mine");
    std::fs::create_dir(lab.path("linked")).unwrap();
    std::os::unix::fs::symlink("../t.toml", lab.path("linked/t-k.toml")).unwrap();

    assert_refused(&lab, "repro t.toml t/k", "t-k.c is already there");
    assert_refused(&lab, "repro t.toml t/k --out mine", "t-k.toml is already there");
    assert_refused(&lab, "repro t.toml t/k --force", "an input of this command");
    assert_refused(&lab, "repro t.toml t/k --out linked --force", "an input of this command");
    assert_eq!(lab.read("t.toml"), spec);
    assert_eq!(lab.read("t-k.c"), kernel);
    assert_eq!(lab.read("mine/t-k.toml"), "# mine");
    assert!(!lab.path("t-k.toml").exists() && !lab.path("mine/t-k.c").exists());

    assert_eq!(lab.call("repro t.toml t/k --out mine --force").code, 0);
    assert!(lab.read("mine/t-k.toml").contains("*o = 1"));
}

#[test]
fn import_replaces_no_spec_or_kernel_of_the_user() {
    let test = "/*!\n[config]\nkernel_name: k\n[test]\narg_out: 0 buffer int[1] 1\n!*/\n\
                kernel void k(global int *o) { *o = 1; }";
    let lab = Lab::on("none");
    lab.write("in/a.cl", test);
    for (folder, mine, other) in [("spec", "a.toml", "a.cl"), ("kernel", "a.cl", "a.toml")] {
        lab.write(&format!("{folder}/{mine}"), "mine");
        let command = format!("import piglit in --out {folder}");
        assert_refused(&lab, &command, &format!("{mine} is already there"));
        assert_eq!(lab.read(&format!("{folder}/{mine}")), "mine");
        assert!(!lab.path(folder).join(other).exists());
    }
    assert_refused(&lab, "import piglit in --out in --force", "one of the tests to import");
    assert_eq!(lab.read("in/a.cl"), test);

    // Even with --force, code does not take the place of a spec.
    lab.write("linked/mine.toml", "[test]");
    std::os::unix::fs::symlink("mine.toml", lab.path("linked/a.cl")).unwrap();
    assert_refused(&lab, "import piglit in --out linked --force", "which is a spec");
    assert_eq!(lab.read("linked/mine.toml"), "[test]");
}
