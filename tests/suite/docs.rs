//! The examples in the docs run.

use crate::harness::{Lab, root};
use std::path::Path;

/// The fenced blocks of a page, each with the words after its opening fence.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// A block marked `NAME` after its language is saved under that name, a `toml` block with no name
/// is a spec that must pass, and a `console` block must print the lines that it shows, up to `…`.
#[test]
fn examples_run() {
    let pattern = root().join("docs/*.md");
    let docs = glob::glob(pattern.to_str().unwrap()).unwrap().flatten();
    let ran: usize = docs.chain([root().join("README.md")]).map(|page| run_page(&page)).sum();
    assert!(ran > 20, "only {ran} examples ran");
}

/// Gives the number of examples that ran.
fn run_page(page: &Path) -> usize {
    let lab = Lab::on("intel");
    std::os::unix::fs::symlink(root().join("specs"), lab.path("specs")).unwrap();
    let mut ran = 0;
    for (header, body) in blocks(&std::fs::read_to_string(page).unwrap()) {
        if let Some((_, name)) = header.split_once(' ') {
            lab.write(name, body);
        } else if header == "toml" {
            lab.write("example.toml", body);
            let result = lab.call("run example.toml");
            let passed = result.code == 0 && !result.stdout.contains("SKIP");
            assert!(passed, "{page:?}:\n{}{}", result.stdout, result.stderr);
            ran += 1;
        } else if header == "console" {
            for step in body.split("$ ocl-spec ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap();
                assert_prints(&lab, page, command, shown);
                ran += 1;
            }
        }
    }
    ran
}

fn assert_prints(lab: &Lab, page: &Path, command: &str, shown: &str) {
    let result = lab.call(command);
    let printed = single_spaced(&(result.stdout + &result.stderr));
    for line in shown.lines() {
        let line = single_spaced(line.split('…').next().unwrap());
        assert!(
            printed.contains(&line),
            "{page:?}: `{command}` does not print `{line}`:\n{printed}"
        );
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
