//! ocl-spec away from its checkout: installed, as a library, and as a test harness.

use crate::harness::{Lab, root, shipped};
use ocl_spec::{Config, Error, Status};
use std::path::{Path, PathBuf};
use std::process::Command;

fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

#[test]
fn the_built_in_specs_can_be_listed_and_run() {
    let lab = Lab::on("none");
    assert!(lab.call("list builtin:examples").stdout.contains("gemm/"));
    assert_eq!(Lab::on("intel").call("run builtin:examples/scan").code, 0);
}

#[test]
fn both_installs_run_in_an_empty_folder() {
    let lab = Lab::on("intel");
    let work = tempfile::tempdir().unwrap();
    let at = |name: &str| work.path().join(name);
    // The dependencies of this build are used again, and the package's own code is not optimized.
    let cargo = |arguments: &str| {
        let mut command = Command::new(env!("CARGO"));
        command.args(arguments.split(' ')).args(["--locked", "--target-dir"]).arg(at("target"));
        command.args(["--config", "profile.dev.package.ocl-spec.opt-level=0"]);
        command
            .env("CARGO_BUILD_BUILD_DIR", root().join("target"))
            .env("CARGO_INCREMENTAL", "0")
            .current_dir(root());
        command
    };
    let package = format!("ocl-spec-{}", env!("CARGO_PKG_VERSION"));
    succeeds(&mut cargo("package --allow-dirty --no-verify"));
    succeeds(
        Command::new("tar")
            .arg("-xf")
            .arg(at(&format!("target/package/{package}.crate")))
            .current_dir(work.path()),
    );
    succeeds(
        cargo("install --debug")
            .arg("--path")
            .arg(at(&package))
            .arg("--root")
            .arg(at("from-archive")),
    );
    std::fs::remove_dir_all(at(&package)).unwrap();

    for step in [
        "init -q",
        "add -A",
        "-c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm copy",
    ] {
        let mut git = Command::new("git");
        succeeds(
            git.args(step.split(' '))
                .env("GIT_DIR", at("copy.git"))
                .env("GIT_WORK_TREE", root())
                .current_dir(root()),
        );
    }
    let url = format!("file://{}", at("copy.git").display());
    succeeds(cargo("install --debug").args(["--git", &url, "--root"]).arg(at("from-git")));

    for install in ["from-archive", "from-git"] {
        let mut run = lab.program(at(install).join("bin/ocl-spec"));
        let printed =
            succeeds(run.args(["run", "builtin:commonfns", "--count", "1000", "--skip", "/step"]));
        assert!(printed.contains("294 passed, 0 failed"), "{printed}");
    }
}

const SPEC: &str = r#"
[defaults]
types = "int"
args.x = "T"
expect = "x"
[test]
right.expr = "x"
wrong.expr = "~x"
absent = { expr = "x", requires = "cl_none" }
"#;

/// The workers of this call are copies of the test's own executable, on the machine's first device.
#[test]
fn the_library_gives_a_report_or_an_error() {
    let lab = Lab::with(SPEC);
    let report = ocl_spec::run_specs([lab.path("t.toml"), "--count=99".into()]).unwrap();
    let verdicts: Vec<_> =
        report.cases.iter().map(|case| (case.outcome.status, case.outcome.mismatches)).collect();
    assert_eq!(verdicts, [(Status::Pass, 0), (Status::Fail, 99), (Status::Skip, 0)]);
    lab.write("t.toml", SPEC.replace("expect", "expcet"));
    assert!(
        ocl_spec::run_specs([lab.path("t.toml")])
            .unwrap_err()
            .to_string()
            .contains("did you mean `expect`")
    );
    assert!(ocl_spec::run_specs(["--cuont"]).unwrap_err().to_string().contains("--count"));
}

#[test]
fn an_error_of_the_library_says_what_kind_it_is() {
    let lab = Lab::with(SPEC);
    let error = |change: &dyn Fn(&mut Config)| {
        let mut config = Config::new([lab.path("t.toml")]);
        change(&mut config);
        config.run().unwrap_err()
    };
    assert!(matches!(error(&|config| config.repeat = 0), Error::Config { .. }));
    assert!(matches!(error(&|config| config.paths = vec![lab.path("gone")]), Error::NoSpec { .. }));
    assert!(matches!(error(&|config| config.widths = vec![8]), Error::NoCase { .. }));
    assert!(matches!(
        error(&|config| config.device = Some("no such".into())),
        Error::NoDevice { .. }
    ));
    let replacing = error(&|config| config.reports.json = Some(lab.path("t.toml")));
    assert!(matches!(replacing, Error::File { path, .. } if path == lab.path("t.toml")));
    assert_eq!(lab.read("t.toml"), SPEC);
}

/// One of the programs in `docs`, which `cargo test` builds.
fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_ocl-spec")).with_file_name("examples").join(name)
}

#[test]
fn the_documented_program_runs_a_configuration() {
    let source = shipped("docs/run.rs");
    let (_, code) = source.split_once("\n\n").unwrap();
    assert!(shipped("docs/rust.md").contains(code), "the page must show docs/run.rs as it is");

    let lab = Lab::on("intel");
    let run_with = |spec: &str| {
        lab.write("tests/specs/t.toml", spec);
        let output = lab.program(example("run")).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(run_with(SPEC), "t/wrong/int: 1000 wrong\n");
    assert!(lab.read("kernels.xml").contains("<failure"));
    let misspelled = run_with(&SPEC.replace("expect", "expcet"));
    assert!(misspelled.starts_with("tests/specs/t.toml:5: unknown key"), "{misspelled}");
}

#[test]
fn the_harness_makes_each_case_a_test() {
    let lab = Lab::on("intel");
    lab.write("tests/specs/t.toml", SPEC);
    let example = example("harness");
    let call = |arguments: &str, runner: &str| {
        let output = lab
            .program(&example)
            .args(arguments.split_whitespace())
            .env_remove("NEXTEST")
            .env(runner, "1")
            .output()
            .unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let (passed, printed) = call("", "CARGO");
    assert!(
        !passed
            && printed.contains("1 passed; 1 failed; 1 ignored")
            && printed.contains("elements wrong"),
        "{printed}"
    );
    // These are the calls that nextest makes.
    assert_eq!(call("--list --format terse", "NEXTEST").1.lines().count(), 3);
    assert_eq!(call("--list --format terse --ignored", "NEXTEST").1, "t/absent/int: test\n");
    let passes = |test: &str| call(&format!("t/{test}/int --nocapture --exact"), "NEXTEST").0;
    assert_eq!(["right", "wrong", "absent"].map(passes), [true, false, false]);
}

#[test]
fn completions_and_the_manual_have_every_option() {
    let lab = Lab::on("none");
    for command in
        ["completions bash", "completions zsh", "completions fish", "completions powershell", "man"]
    {
        let printed = lab.call(command).stdout.replace('\\', "");
        assert!(
            ["save-baseline", "import", "watch"].iter().all(|word| printed.contains(word)),
            "{command}"
        );
    }
    lab.write("completions", lab.call("completions bash").stdout);
    succeeds(lab.program("bash").args(["-n", "completions"]));
}
