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

/// Each kind of test, with a header that only `--build-options` lets the compiler find.
const INCLUDERS: [&str; 4] = [
    "types = 'int'\nexpr = '''\n0 +\n#include <one.h>\nONE'''\nexpect = 1",
    "types = 'int'\nsource = '#include <one.h>'\nexpr = 'ONE'\nexpect = 1",
    "source = '''#include \"one.h\"\nkernel void k(global int *o) { *o = ONE; }'''\n\
     global = 1\nargs.o = { type = 'int[1]', expect = 1 }",
    // This size is zero on the made-up device of lint.
    "source = '''#include \"one.h\"\nkernel void k(global int *o) { *o = ONE; }'''\n\
     global = 'device.compute_units == 8 && device.local_mem_size == 32768 ? 0 : 1'\n\
     args.o = { type = 'int[1]', expect = 1 }",
];

#[test]
fn merge_notices_a_changed_header() {
    for test in INCLUDERS {
        let lab = Lab::with(&format!("[test.t]\n{test}"));
        let shard =
            |k: usize| lab.run(&format!("--build-options -Iinc --shard {k}/2 --json {k}.json"));
        lab.write("inc/one.h", "#define ONE 1");
        shard(1);
        shard(2);
        assert_eq!(lab.call("merge 1.json 2.json").code, 0, "{test}");
        lab.write("inc/one.h", "#define ONE 2");
        shard(1);
        assert!(lab.call("merge 1.json 2.json").stderr.contains("not shards of one run"), "{test}");
    }
}

#[test]
fn the_journal_and_watch_notice_a_changed_header() {
    let wrong = "[test.wrong]\ntypes = 'int'\nexpr = '1'\nexpect = 2";
    let lab = Lab::with(&format!("{wrong}\n[test.t]\n{}", INCLUDERS[0]));
    lab.write("inc/one.h", "#define ONE 1");
    let options = "--build-options -Iinc --journal j --fail-fast --jobs 1";
    assert_eq!(lab.run(options).json()["not_run"], 1);
    lab.write("inc/one.h", "#define ONE (1)");
    assert!(lab.run(options).stderr.contains("has changed"));

    let log = std::fs::File::create(lab.path("log")).unwrap();
    let mut command = lab.command("run t.toml --filter t/t/ --build-options -Iinc --watch");
    let mut child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    wait_until("it has passed", || lab.read("log").contains("watching"));
    lab.write("inc/one.h", "#define ONE 2");
    let noticed = std::panic::catch_unwind(|| {
        wait_until("it has failed", || lab.read("log").contains("0 passed, 1 failed"))
    });
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(noticed.is_ok());
}
