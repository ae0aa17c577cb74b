//! A driver that crashes, hangs or misbehaves costs only the guilty case.

use crate::harness::{Lab, wait_until};
use std::process::{Command, Stdio};

/// The guilty case shares a program with all the others.
const MERGED: &str = r#"
    [defaults]
    types = ["int", "float"]
    widths = [1, 4]
    args = { x = "Tn" }
    expect = "x"
    [test]
    right = { expr = "x" }
    wrong = { expr = "x + 1" }
    guilty = { expr = "x /* ${T == float && N == 4 ? 'GUILTY' : ''} */" }
"#;

fn assert_only_guilty(lab: &Lab, guilty: &str, status: &str, words: &str) {
    let (ran, clean) =
        (lab.run("--count 5000 --timeout 3"), Lab::with(&lab.read("t.toml")).run("--count 5000"));
    assert_eq!(ran.case(guilty)["status"], status, "{:?}: {}", lab.fault, ran.stdout);
    ran.assert_says(guilty, words);
    let others = |ran: &crate::harness::Ran| {
        ran.verdicts().into_iter().filter(|case| case["id"] != guilty).collect::<Vec<_>>()
    };
    assert_eq!(others(&ran), others(&clean), "{:?}", lab.fault);
    assert_eq!(ran.code, 1);
    wait_until("no process is left", || lab.processes() == 0);
}

#[test]
fn crashes_and_errors() {
    for (fault, status, words) in [
        ("build-crash", "crash", "SIGBUS"),
        ("build-abort", "crash", "the driver's last words"),
        ("launch-crash", "crash", "(SIGABRT)"),
        ("launch-error", "error", "CL_OUT_OF_RESOURCES"),
    ] {
        assert_only_guilty(&Lab::with(MERGED).faulty(fault), "t/guilty/float4", status, words);
    }
}

#[test]
fn hangs() {
    let spec = MERGED.replace("[1, 4]", "[4]").replace("[\"int\", \"float\"]", "'float'");
    for (fault, words) in [("build-hang", "in the build"), ("launch-hang", "in the launch")] {
        assert_only_guilty(&Lab::with(&spec).faulty(fault), "t/guilty/float4", "timeout", words);
    }
}

#[test]
fn launches_that_are_dropped_or_cut_short() {
    let spec = MERGED.replace("guilty = {", "guilty = { source = '// on its own',");
    for fault in ["launch-dropped", "launch-short"] {
        assert_only_guilty(
            &Lab::with(&spec).faulty(fault),
            "t/guilty/float4",
            "fail",
            "never written",
        );
    }
}

#[test]
fn kernels_that_really_crash_or_never_end() {
    Lab::with(r#"
        [defaults]
        global = 1
        args.out = { type = "int[1]", value = 0, expect = 1 }
        [test]
        pass_before.source = "kernel void k(global int *out) { *out = 1; }"
        crash_wild.source = "kernel void k(global int *out) { out[1L << 45] = 1; }"
        timeout_forever.source = "kernel void k(volatile global int *out) { while (*out == 0) {} }"
        build-error_typo.source = "kernel void k(global int *out) { *out = one; }"
        pass_after.source = "kernel void k(global int *out) { printf(\"\\\"Done\\\"\\n\"); *out = 1; }"
    "#).run("--timeout 3 --jobs 1").assert_statuses_as_named();
}

#[test]
fn a_killed_worker_is_reported_though_no_case_does_it_again() {
    let lab = Lab::with(MERGED).faulty("killed-once");
    let ran = lab.run("--count 5000 --skip wrong --jobs 1");
    let statuses: Vec<_> = ran.cases().iter().map(|case| case["status"].clone()).collect();
    assert_eq!(statuses, ["crash", "pass", "pass", "pass", "pass", "pass", "pass", "pass"]);
    ran.assert_says("t/right/int", "SIGKILL");
}

#[test]
fn what_a_driver_prints_changes_nothing() {
    assert_eq!(
        Lab::with(MERGED).faulty("noisy").run("--count 99").verdicts(),
        Lab::with(MERGED).run("--count 99").verdicts()
    );
}

#[test]
fn mixed_results_are_flaky() {
    for (options, words) in [
        ("--repeat 3", "flaky: passed in 2 of 3 runs"),
        ("--threads 3", "flaky: passed in 2 of 3 threads"),
    ] {
        Lab::with(MERGED)
            .faulty("flaky")
            .run(&format!("--filter guilty/float4 {options}"))
            .assert_says("t/guilty/float4", words);
    }
}

#[test]
fn a_slow_run_that_makes_progress_does_not_time_out() {
    let ran = Lab::with(MERGED)
        .faulty("slow")
        .run("--filter right/int4 --count 30000000 --timeout 3 --jobs 1");
    assert!(ran.code == 0 && ran.json()["seconds"].as_f64() > Some(3.0), "{}", ran.stdout);
}

#[test]
fn fail_fast_stops_at_the_first_failure() {
    let ran = Lab::with(MERGED).faulty("slow").run("--fail-fast --jobs 1");
    assert!(ran.code == 1 && ran.json()["not_run"].as_u64() >= Some(4), "{}", ran.stdout);
}

#[test]
fn ending_the_parent_leaves_no_process() {
    for signal in ["-INT", "-KILL"] {
        let lab = Lab::with(&MERGED.replace("guilty = {", "guilty = { source = '// on its own',"))
            .faulty("build-hang");
        let child = lab
            .command("run t.toml --format json --jobs 1")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        wait_until("the driver has started a process that hangs", || lab.processes() >= 3);
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        let output = child.wait_with_output().unwrap();
        wait_until("no process is left", || lab.processes() == 0);
        if signal == "-INT" {
            let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!((output.status.code(), &report["interrupted"]), (Some(130), &true.into()));
            assert_eq!(
                (report["cases"].as_array().unwrap().len(), &report["not_run"]),
                (11, &1.into())
            );
        }
    }
}

#[test]
fn a_failed_question_about_formats_is_no_skip() {
    let ran = Lab::on("intel")
        .faulty("formats-error")
        .call("run $ROOT/specs/images.toml --filter pitch=16 --format json");
    assert_eq!(ran.cases()[0]["status"], "error", "{}", ran.stdout);
    assert!(ran.stdout.contains("clGetSupportedImageFormats failed"), "{}", ran.stdout);
}
