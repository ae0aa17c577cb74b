//! Baselines, JUnit, HTML and dumps.

use crate::harness::Lab;

fn spec(wrong_below: i32, requires: &str) -> String {
    format!(
        "[defaults]\ntypes = 'int'\nargs.x = {{ type = 'T', range = [0, 99] }}\nexpect = 'x'\n[test]\n\
         steady = {{ expr = 'x', requires = '{requires}' }}\nfaulty = {{ expr = 'x < {wrong_below} ? -1 : x' }}\n\
         skipped = {{ expr = 'x', requires = 'cl_khr_time_travel' }}"
    )
}

#[test]
fn with_a_baseline_only_changes_go_red() {
    let lab = Lab::with(&spec(5, "long"));
    assert_eq!(lab.run("--save-baseline b.toml").code, 1);
    lab.write(
        "b.toml",
        format!("# ours\n{}", lab.read("b.toml").replace("not yet explained", "bug 12")),
    );
    let known = lab.call("run t.toml --baseline b.toml");
    assert!(
        known.code == 0 && known.stdout.contains("KNOWN") && known.stdout.contains("bug 12"),
        "{}",
        known.stdout
    );
    for (changed, id, change, code) in [
        (spec(2, "long"), "t/faulty/int", "known", 0),
        (spec(9, "long"), "t/faulty/int", "worse", 1),
        (spec(5, "long").replace("-1", "oops"), "t/faulty/int", "worse", 1),
        (spec(0, "long"), "t/faulty/int", "unexpected-pass", 1),
        (spec(5, "cl_khr_time_travel"), "t/steady/int", "new-skip", 1),
        (spec(5, "long").replace("expr = 'x',", "expr = '-x',"), "t/steady/int", "new-failure", 1),
    ] {
        lab.write("t.toml", changed);
        let ran = lab.run("--baseline b.toml");
        assert_eq!((ran.code, &ran.case(id)["baseline"]["change"]), (code, &change.into()));
    }
    lab.write("t.toml", spec(9, "long"));
    lab.run("--filter faulty --save-baseline b.toml");
    assert!(
        ["# ours", "bug 12", "t/skipped/int"].iter().all(|kept| lab.read("b.toml").contains(kept))
    );
    assert_eq!(lab.run("--baseline b.toml").code, 0);
    lab.write("t.toml", spec(0, "long"));
    lab.run("--save-baseline b.toml");
    assert!(!lab.read("b.toml").contains("faulty"));
    lab.write("b.toml", "version = 1\nknwon = 3");
    assert!(lab.run("--save-baseline b.toml").code == 2 && lab.read("b.toml").contains("knwon"));
}

#[test]
fn one_run_gives_several_formats_in_which_text_stays_text() {
    let lab = Lab::with(
        r##"
        [defaults]
        types = "float"
        args = { x = "T" }
        expect = "exp(x)"
        [test]
        "<script>]]>&\"" = { expr = "x\n#error </pre><script>]]>&\u001b[2J\u0001\n" }
        close = { expr = "exp(x)", tolerance.ulp = 3 }
        far = { expr = "x /* <b> */" }
        absent = { expr = "x", requires = "cl_khr_time_travel" }
    "##,
    );
    lab.write("out/r.html", "old");
    let ran = lab.call("run t.toml --format junit --html out/r.html --json out/r.json");
    let xml = roxmltree::Document::parse(&ran.stdout).unwrap();
    let count = |tag: &str| xml.descendants().filter(|node| node.has_tag_name(tag)).count();
    assert_eq!(["testcase", "failure", "error", "skipped"].map(count), [4, 1, 1, 1]);
    assert!(xml.descendants().any(|node| node.attribute("name") == Some("t/<script>]]>&\"/float")));
    let html = lab.read("out/r.html");
    assert!(
        html.contains("&#60;script&#62;") && !html.contains("<script") && !html.contains('\u{1b}')
    );
    assert_eq!(html.matches("<svg").count(), 4);
    assert_eq!(std::fs::read_dir(lab.path("out")).unwrap().count(), 2);
    assert_eq!(lab.call("merge out/r.json --format junit").stdout.matches("<testcase").count(), 4);
}

#[test]
fn a_version_1_report_opens() {
    let merged = Lab::on("none").call("merge $ROOT/tests/suite/report_v1.json --format json");
    assert_eq!(
        merged.json(),
        serde_json::from_str::<serde_json::Value>(&crate::harness::shipped(
            "tests/suite/report_v1.json"
        ))
        .unwrap()
    );
}

#[test]
fn dumps_hold_the_buffers() {
    let lab = Lab::with(
        r#"
        [test."../up"]
        source = "kernel void k(global float *out) { size_t i = get_global_id(0); out[i] = i == 4 ? 9 : i; }"
        global = 6
        args.out = { type = "float[2][3]", expect = "i" }
        [test.negate]
        types = "short"
        expr = "-x"
        args.x = { type = "T", value = [1, 2] }
        expect = "-x"
    "#,
    );
    assert_eq!(lab.run("--dump d").code, 1);
    let bytes = |name: &str| std::fs::read(lab.path(&format!("d/t/{name}"))).unwrap();
    let got = bytes("%2e./up/out.got.npy");
    let array = npyz::NpyFile::new(&got[..]).unwrap();
    assert_eq!(array.shape(), [2, 3]);
    assert_eq!(array.into_vec::<f32>().unwrap(), [0.0, 1.0, 2.0, 3.0, 9.0, 5.0]);
    assert_eq!(
        npyz::NpyFile::new(&bytes("negate/short/result.expected.npy")[..])
            .unwrap()
            .into_vec::<i16>()
            .unwrap(),
        [-1, -2]
    );
    assert!(
        bytes("%2e./up/out.expected.pfm")
            .starts_with(&[&b"PF\n3 2\n-1.0\n"[..], &3f32.to_le_bytes()].concat())
    );
    let (mut png, mut pixels) = (
        png::Decoder::new(std::io::Cursor::new(bytes("%2e./up/out.difference.png")))
            .read_info()
            .unwrap(),
        [0; 18],
    );
    png.next_frame(&mut pixels).unwrap();
    assert_eq!(pixels.iter().step_by(3).copied().collect::<Vec<_>>(), [0, 0, 0, 0, 255, 0]);
}
