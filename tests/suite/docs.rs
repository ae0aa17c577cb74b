//! The examples in the docs run, and the function table is that of the registry.

use crate::harness::{Lab, root, shipped};
use std::fmt::Write;

/// The fenced blocks of a page, each with the words after its opening fence.
fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect()
}

/// A block marked `NAME` after its language is saved under that name, a `toml` block with no name
/// is a spec that must pass, and a `console` block must print the lines that it shows, up to `…`.
#[test]
fn examples_run() {
    let pages = glob::glob(root().join("docs/*.md").to_str().unwrap())
        .unwrap()
        .flatten()
        .chain([root().join("README.md")]);
    let mut ran = 0;
    for page in pages {
        let (lab, text) = (Lab::on("intel"), std::fs::read_to_string(&page).unwrap());
        std::os::unix::fs::symlink(root().join("specs"), lab.path("specs")).unwrap();
        for (header, body) in blocks(&text) {
            match header.split_once(' ') {
                Some((_, name)) => lab.write(name, body),
                None if header == "toml" => {
                    lab.write("example.toml", body);
                    let result = lab.call("run example.toml");
                    assert!(
                        result.code == 0 && !result.stdout.contains("SKIP"),
                        "{page:?}:\n{}{}",
                        result.stdout,
                        result.stderr
                    );
                    ran += 1;
                }
                None if header == "console" => {
                    for (command, shown) in
                        body.split("$ ocl-spec ").skip(1).map(|step| step.split_once('\n').unwrap())
                    {
                        let result = lab.call(command);
                        let printed = (result.stdout + &result.stderr)
                            .split_whitespace()
                            .collect::<Vec<_>>()
                            .join(" ");
                        for line in shown.lines().map(|line| {
                            line.split('…')
                                .next()
                                .unwrap()
                                .split_whitespace()
                                .collect::<Vec<_>>()
                                .join(" ")
                        }) {
                            assert!(
                                printed.contains(&line),
                                "{page:?}: `{command}` does not print `{line}`:\n{printed}"
                            );
                        }
                        ran += 1;
                    }
                }
                None => {}
            }
        }
    }
    assert!(ran > 20, "only {ran} examples ran");
}

#[test]
fn the_function_table_is_current() {
    let mut page = String::from(
        "# Functions\n\nWhat a [formula](language.md#formulas) can call. An `int` is a mathematical integer, which also serves as a\n\
         `real`. Functions apply to each lane of a vector. A test writes this page from the registry in `src/reference`.\n\n\
         ## Types and casts\n\nWhere one takes a type `t`, a value of that type will do.\n\n| function | meaning |\n|---|---|\n",
    );
    ocl_spec::formula::INTRINSICS
        .iter()
        .for_each(|(usage, doc)| writeln!(page, "| `{usage}` | {doc} |").unwrap());
    page += "\n## References\n\n| function | meaning |\n|---|---|\n";
    ocl_spec::reference::documented().for_each(|function| {
        writeln!(page, "| `{}` | {} |", function.signature, function.doc).unwrap()
    });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(root().join("docs/functions.md"), &page).unwrap();
    }
    assert!(shipped("docs/functions.md") == page, "run this test with UPDATE_DOCS=1");
}
