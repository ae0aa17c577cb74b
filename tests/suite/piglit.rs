//! Files in piglit's format become specs with the verdicts that they ask for.

use crate::harness::Lab;

/// Each test's name starts with the status that it must have.
const SAMPLE: &str = include_str!("piglit_sample.cl");

fn tests() -> Lab {
    let lab = Lab::on("intel");
    lab.write("in/é a/all.cl", SAMPLE.replace("<stddef.h>", "\"two.h\""));
    lab.write("in/headers/two.h", "#define TWO STEP");
    lab
}

#[test]
fn every_key_is_carried_over() {
    let lab = tests();
    let one = "[test]\nname: pass\nkernel_name: k\narg_out: 0 buffer ulong[1] 0xffffffffffffffff\n";
    let kernel = "kernel void k(global ulong *out) {\n#if 1\n*out = -1;\n#endif\n}";
    lab.write(
        "in/inline.program_test",
        format!("\u{feff}[config]\n{one}[program source]\n{kernel}").replace('\n', "\r\n"),
    );
    lab.write("in/b/all.program_test", format!("[config]\nprogram_source_file: k.inc\n{one}"));
    lab.write("in/b/k.inc", kernel);
    lab.write(
        "in/other.program_test",
        format!(
            "[config]\ndevice_regex: ^none$\n{}[program source]\n{kernel}",
            one.replace("pass", "skip")
        ),
    );
    let imported = lab.call("import piglit in --out out");
    assert_eq!(
        (imported.code, imported.stdout.as_str()),
        (0, "imported 15 of 15 tests into out\n")
    );
    std::fs::remove_dir_all(lab.path("in")).unwrap();
    lab.call("run out --format json").assert_statuses_as_named();
}

#[test]
fn files_with_no_tests_are_about_the_build() {
    let lab = Lab::on("intel");
    let must_fail = "/*!\n[config]\nexpect_build_fail: true\n!*/";
    for (name, config, code) in [
        ("a", "", "int f() { return 1; }"),
        ("b", "", "?"),
        ("c", must_fail, "?"),
        ("d", must_fail, "int f();"),
    ] {
        lab.write(&format!("in/{name}.cl"), format!("{config}{code}"));
    }
    assert_eq!(lab.call("import piglit in/*.cl --out out").code, 0);
    let statuses: Vec<_> = lab
        .call("run out --format json")
        .cases()
        .iter()
        .map(|case| case["status"].clone())
        .collect();
    assert_eq!(statuses, ["pass", "build-error", "pass", "fail"]);
}

#[test]
fn a_misspelt_truth_value_is_not_taken_for_false() {
    let lab = tests();
    lab.write("in/é a/all.cl", SAMPLE.replace("normalized_coords 0", "normalized_coords ture"));
    let ran = lab.call("import piglit in --out out");
    assert!(
        ran.code == 1 && ran.stdout.contains("`normalized_coords` is `ture`"),
        "{}",
        ran.stdout
    );
}

#[test]
fn what_cannot_be_carried_over_is_named() {
    let lab = tests();
    let damaged = SAMPLE
        .replace("3 4 5 7", "3 4 5")
        .replace("1048576 0 0\nlocal", "0 0 0\nlocal")
        .replace("dimensions: 3", "colour: 3");
    lab.write("in/é a/all.cl", damaged);
    lab.write("in/binary.program_test", "[config]\nprogram_binary_file: a.bin");
    lab.write("in/OPEN.CL", "/*!\r[config]\r*/");
    let ran = lab.call("import piglit in --out out");
    for words in [
        "fail lists: argument 1 has 3 values, but 4",
        "huge group: the global size must be",
        "`colour` is no key",
        "program binary",
        "not between",
        "imported 9 of 14",
    ] {
        assert!(ran.code == 1 && ran.stdout.contains(words), "no `{words}` in {}", ran.stdout);
    }
    assert_eq!(lab.call("lint out").code, 0);
}

#[test]
fn nothing_is_overwritten_unasked() {
    let lab = tests();
    assert_eq!([(); 2].map(|()| lab.call("import piglit in --out out").code), [0, 0]);
    lab.write("out/é a/all.toml", "# edited");
    lab.write("in/more.cl", "");
    assert!(lab.call("import piglit in --out out").stderr.contains("all.toml is already there"));
    assert!(lab.read("out/é a/all.toml") == "# edited" && !lab.path("out/more.toml").exists());
    assert_eq!(lab.call("import piglit in --out out --force").code, 0);
    assert!(
        lab.call("import piglit in --out in --force").stderr.contains("one of the tests to import")
    );
    assert!(lab.read("in/é a/all.cl").starts_with("/*!"));
}
