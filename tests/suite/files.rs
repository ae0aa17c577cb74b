//! Specs are found wherever they are, and no option replaces a user's files.

use crate::harness::Lab;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

const PASSES: &str = "[test.t]\ntypes = 'int'\nexpr = '1'\nexpect = 1";

fn assert_refused(lab: &Lab, command: &str, words: &str) {
    let ran = lab.call(command);
    assert!(ran.code == 2 && ran.stderr.contains(words), "{command}: {}{}", ran.stdout, ran.stderr);
}

#[test]
fn no_output_replaces_a_spec_a_baseline_or_what_a_spec_reads() {
    let lab = Lab::on("intel");
    let files = [
        ("a.toml", PASSES),
        ("nameless", PASSES),
        ("known", "version = 1\n"),
        ("other.cl", "kernel void other() {}"),
        ("k.txt", "#include \"header\"\nkernel void k(global int *x, global int *o) { *o = *x; }"),
        ("header", ""),
        ("data", "1234"),
        (
            "t.toml",
            "[test.k]\nfile = 'k.txt'\nglobal = 1\nargs.x = { type = 'int[1]', file = 'data' }\n\
             args.o = { type = 'int[1]', expect = 'x[0]' }",
        ),
    ];
    for (name, text) in files {
        lab.write(name, text);
    }
    symlink("a.toml", lab.path("link.json")).unwrap();
    symlink("new.json", lab.path("ahead.json")).unwrap();
    std::fs::hard_link(lab.path("header"), lab.path("twin")).unwrap();
    for (command, words) in [
        ("run --json a.toml t.toml", "a spec"),
        ("run --json a.toml", "a spec"),
        ("run t.toml --junit missing/../t.toml", "a spec"),
        ("run t.toml --html link.json", "a spec"),
        ("run t.toml --json nameless", "a spec"),
        ("run t.toml --save-baseline a.toml", "a spec"),
        ("run t.toml --baseline known --junit ./known", "a baseline"),
        ("run t.toml --json other.cl", "a file of code"),
        ("run t.toml --json k.txt", "an input"),
        ("run t.toml --json data", "an input"),
        ("run t.toml --journal header", "an input"),
        ("run t.toml --journal twin", "an input"),
        ("run t.toml --json r --junit ./r", "also written by --json"),
        ("run t.toml --json r --journal r", "also written by --json"),
        ("run t.toml --json r --save-baseline r", "also written by --json"),
        ("run t.toml --json new.json --html ahead.json", "also written by --json"),
        ("bench t.toml --save t.toml", "a spec"),
        ("bench t.toml --save known", "a baseline"),
        ("bench t.toml --save header", "an input"),
        ("merge $ROOT/tests/suite/report_v1.json --json a.toml", "a spec"),
        ("new k.txt --out other.cl --force", "a file of code"),
        ("new k.txt --out header --force", "an input"),
        ("new k.txt --out known --force", "a baseline"),
    ] {
        assert_refused(&lab, command, words);
    }
    for (name, text) in files {
        assert_eq!(lab.read(name), text);
    }
    for _ in 0..2 {
        let options = "--json r.json --junit /dev/null --html /dev/null --save-baseline known";
        assert_eq!(lab.run(options).code, 0);
    }
    assert_refused(&lab, "merge r.json --junit r.json", "an input");
}

#[test]
fn a_dump_replaces_an_earlier_one_unless_a_spec_reads_it() {
    let spec = "[test.k]\nsource = 'kernel void k(global int *o) { *o = 1; }'\nglobal = 1\n\
                args.o = { type = 'int[1]', expect = 1 }";
    let lab = Lab::with(spec);
    for _ in 0..2 {
        assert_eq!(lab.run("--dump d").code, 0);
    }
    lab.write("t.toml", spec.replace("expect = 1", "expect_file = 'd/t/k/o.got.npy'"));
    assert_refused(&lab, "run t.toml --dump d", "an input");
    assert_eq!(lab.run("--dump elsewhere").code, 0);
}

#[test]
fn a_dangling_link_to_a_spec_is_an_error() {
    let lab = Lab::on("none");
    lab.write("specs/a.toml", PASSES);
    symlink("gone.toml", lab.path("specs/b.toml")).unwrap();
    for path in ["specs", "'specs/*.toml'", "specs/b.toml"] {
        assert_refused(&lab, &format!("list {path}"), "is a link to gone.toml");
    }
}

#[test]
fn loops_of_links_end_and_each_spec_is_found_once() {
    let lab = Lab::on("none");
    for name in ["specs/a.toml", "specs/deep/b.toml", "outside/c.toml", "specs/.hidden/d.toml"] {
        lab.write(name, PASSES);
    }
    for (link, target) in [("one", "."), ("two", "."), ("deep/up", ".."), ("more", "../outside")] {
        symlink(target, lab.path("specs").join(link)).unwrap();
    }
    for path in ["specs", "./specs/", "'specs/**/*.toml'", "'sp*'"] {
        assert_eq!(
            lab.call(&format!("list {path}")).stdout,
            "a/t/int\nb/t/int\nc/t/int\n",
            "{path}"
        );
    }
}

#[test]
fn a_name_that_is_not_utf_8_matters_only_for_a_spec() {
    let lab = Lab::on("none");
    lab.write("specs/a.toml", PASSES);
    let write =
        |name| std::fs::write(lab.path("specs").join(OsStr::from_bytes(name)), PASSES).unwrap();
    write(b"caf\xe9.txt");
    for path in ["specs", "'specs/*'"] {
        assert_eq!(lab.call(&format!("list {path}")).stdout, "a/t/int\n");
    }
    write(b"caf\xe9.toml");
    assert_refused(&lab, "list specs", "is not UTF-8");
}

#[test]
fn the_rerun_line_of_a_spec_that_starts_with_a_hyphen_runs() {
    let lab = Lab::on("intel");
    lab.write("-a.toml", "[test.t]\ntypes = 'int'\nwidths = [2, 4]\nexpr = '1'\nexpect = 2");
    let case = lab.call("run . --format json").case("-a/t/int4");
    let rerun = case["rerun"].as_str().unwrap().replace("ocl-spec ", "");
    let again = lab.call(&format!("{rerun} --format json"));
    assert_eq!((again.code, again.cases().len()), (1, 1));
}
