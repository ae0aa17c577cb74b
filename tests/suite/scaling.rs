//! Shards and resumed runs give what one unbroken run gives.

use crate::harness::{Lab, wait_until};

const SPEC: &str = r#"
    [defaults]
    types = "float"
    widths = [1, 3]
    args = { x = "Tn" }
    [test]
    close = { expr = "exp(x)", expect = "exp(x)", tolerance.ulp = 3 }
    rarely_wrong = { expr = "x > 1 && x < 1.001f ? -x : x", expect = "x" }
    [test.kernel]
    widths = 1
    source = "kernel void k(global int *out) { *out = 3; }"
    matrix.n = [1, 2, 3, 4, 5]
    global = 1
    args.out = { type = "int[1]", expect = "n" }
"#;

#[test]
fn merged_shards_equal_the_whole_run() {
    let lab = Lab::with(SPEC);
    for (count, cases) in [(1000, [3, 3, 3]), (5_000_000, [5, 6, 6])] {
        let shard = |k: usize| {
            lab.run(&format!("--count {count} --plots --shard {k}/3 --json {k}.json")).cases().len()
        };
        let mut sizes = [1, 2, 3].map(shard);
        sizes.sort_unstable();
        assert_eq!(sizes, cases);
        let merged = lab.call("merge 3.json 1.json 2.json --format json");
        assert_eq!(merged.verdicts(), lab.run(&format!("--count {count} --plots")).verdicts());
        assert_eq!(merged.code, 1);
    }
    lab.run("--count 5000000 --seed 2 --shard 3/3 --json other.json");
    for (files, words) in [
        ("1.json 3.json", "missing shard 2/3"),
        ("1.json 2.json 2.json 3.json", "doubled"),
        ("1.json 2.json other.json", "not shards of one run"),
    ] {
        let refused = lab.call(&format!("merge {files}"));
        assert!(refused.code == 2 && refused.stderr.contains(words), "{}", refused.stderr);
    }
    assert_eq!(lab.run("--shard 0/3").code, 2);
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    let (mut lab, options) = (Lab::with(SPEC).faulty("slow"), "--count 5000000 --jobs 1");
    let mut child = lab
        .command(&format!("run t.toml --journal j {options}"))
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the journal has an entry", || {
        lab.path("j").exists() && lab.read("j").lines().count() > 3
    });
    child.kill().unwrap();
    child.wait().unwrap();
    lab.fault = None;
    // A cut line is run again, and an entry that is whole is believed: this one is marked to show that.
    lab.write(
        "j",
        lab.read("j").replacen("\"host\":", "\"host\":4242", 1).replace("42420", "4242")
            + "[{\"device",
    );
    assert!(lab.run("--journal j --count 77").stderr.contains("other specs, options or devices"));
    let resumed = lab.run(&format!("--journal j {options}"));
    assert!(resumed.cases().iter().any(|case| case["seconds"]["host"].as_f64() > Some(4000.0)));
    assert_eq!(resumed.verdicts(), lab.run(options).verdicts());
    assert!(!lab.path("j").exists(), "a finished run must not be replayed");
}
