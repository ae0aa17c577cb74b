//! A failure names its rule, and tests of quality run only on request.

use crate::harness::Lab;

const SPEC: &str = r#"
    [defaults]
    types = ["int", "long"]
    widths = [1, 2, 4]
    args = { x = "Tn" }
    expect = "x"
    rule = "${test} keeps <all> bits"
    section = "C 6.${1 + 2}"
    [test]
    right = { expr = "x", tags = "bits" }
    wrong = { expr = "x ^ 1 ${N == 4 ? 'oops' : ''}" }
    strict = { expr = "x | 1", tags = ["quality", "bits"] }
    huge = { expr = "x", tags = ["quality", "large"] }
"#;

#[test]
fn tests_of_quality_run_only_when_asked_for() {
    let lab = Lab::with(SPEC);
    for (options, tests) in [
        ("", "right wrong"),
        ("--tag quality", "strict"),
        ("--with quality", "right wrong strict"),
        ("--tag bits", "right"),
        ("--tag bits --with quality", "right strict"),
        ("--tag large --with quality", "huge"),
        ("--with quality,large", "right wrong strict huge"),
    ] {
        let listed = lab.call(&format!("list t.toml --type int --width 1 {options}")).stdout;
        let names: Vec<&str> = listed.lines().map(|id| id.split('/').nth(1).unwrap()).collect();
        assert_eq!(names.join(" "), tests, "{options}");
    }
    assert!(lab.call("list t.toml --filter strict").stderr.contains("add `--with quality`"));
}

#[test]
fn a_baseline_keeps_tests_of_quality_that_did_not_run() {
    let lab = Lab::with(SPEC);
    let ran = lab.run("--width 1 --with quality --save-baseline b.toml");
    let saved = lab.read("b.toml");
    assert!(saved.contains("t/strict/int"));
    assert_eq!(lab.run("--width 1 --baseline b.toml --save-baseline b.toml").code, 0);
    assert_eq!(lab.read("b.toml"), saved);
    let rerun = ran.case("t/strict/int")["rerun"].as_str().unwrap().replace("ocl-spec ", "");
    assert_eq!(lab.call(&rerun).code, 1);
}

#[test]
fn every_report_shows_the_rule_and_the_end_groups_failures() {
    let lab = Lab::with(SPEC);
    let ran = lab.call("run t.toml --with quality --json r.json --junit r.xml --html r.html");
    let end: Vec<&str> = ran.stdout.rsplit("\n\n").next().unwrap().lines().collect();
    let quality = "quality: no rule of the standard is broken; this test asks for more: \
                   strict keeps <all> bits (C 6.3)";
    assert_eq!(
        end[..6],
        [
            "red t/wrong: 4 cases of int, long: fail (wrong-value)",
            "    rule: wrong keeps <all> bits (C 6.3)",
            "red t/wrong: 2 cases of int, long: build-error",
            "    rule: wrong keeps <all> bits (C 6.3)",
            "red t/strict: 6 cases of int, long: fail (wrong-value)",
            &format!("    {quality}"),
        ]
    );
    let json = lab.call("merge r.json --format json");
    assert_eq!(
        json.case("t/wrong/int")["rule"],
        serde_json::json!({ "sentence": "wrong keeps <all> bits", "section": "C 6.3" })
    );
    assert_eq!(json.case("t/strict/int")["rule"]["quality"], true);
    assert!(json.case("t/right/int")["rule"].is_null());
    let junit = lab.read("r.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(
        junit.descendants().filter(|node| node.attribute("value") == Some(quality)).count(),
        6
    );
    let html = lab.read("r.html");
    assert!(html.contains("t/wrong</a>: 2 cases of int, long: build-error"));
    assert!(html.contains("rule: wrong keeps &#60;all&#62; bits") && !html.contains("<all>"));
}

#[test]
fn a_crash_in_a_test_of_quality_is_not_excused() {
    let lab = Lab::with(&SPEC.replace("x | 1", "x /* GUILTY */")).faulty("launch-crash");
    let case = lab.run("--tag quality --type int --width 1").case("t/strict/int");
    assert!(case["status"] == "crash" && case["rule"].is_null(), "{case}");
}

#[test]
fn a_bad_splice_in_a_rule_is_a_problem() {
    let lab = Lab::with(&SPEC.replace("${test}", "${tset}").replace("${1 + 2}", "${1"));
    let problems = lab.call("lint t.toml --format json").json()["problems"].clone();
    let lines: Vec<_> =
        problems.as_array().unwrap().iter().map(|problem| &problem["line"]).collect();
    assert_eq!(lines, [7, 8], "{problems}");
}
