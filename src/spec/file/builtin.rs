//! The shipped specs and kernels, inside the binary. Their paths start with `builtin:`.

use include_dir::{Dir, include_dir};
use std::path::{Component, Path, PathBuf};

pub const PREFIX: &str = "builtin:";

static SPECS: Dir = include_dir!("$CARGO_MANIFEST_DIR/specs");
static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");

/// What follows the prefix.
pub(super) fn name(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(PREFIX)
}

/// The specs that a name, a folder or a glob stands for, such as `builtin:examples/gemm`.
pub(super) fn matching(pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.trim_end_matches(".toml").trim_end_matches('/');
    let patterns = [pattern.into(), format!("{pattern}/*")]
        .map(|text: String| wildmatch::WildMatch::new(&text));
    let files = SPECS.files().chain(SPECS.dirs().flat_map(Dir::files));
    let mut names: Vec<String> = files
        .map(|file| file.path().with_extension("").to_string_lossy().replace('\\', "/"))
        .collect();
    names.retain(|name| patterns.iter().any(|pattern| pattern.matches(name)));
    names.sort();
    names.iter().map(|name| format!("{PREFIX}{name}").into()).collect()
}

/// A spec by its name, or a file by its path from the folder of the specs.
pub(super) fn contents(name: &str) -> Option<&'static [u8]> {
    let mut path = PathBuf::from("specs");
    for part in Path::new(name.trim_start_matches(['/', '\\'])).components() {
        match part {
            Component::ParentDir => {
                path.pop();
            }
            other => path.push(other),
        }
    }
    let file = match path.strip_prefix("kernels") {
        Ok(kernel) => KERNELS.get_file(kernel),
        Err(_) => SPECS.get_file(path.strip_prefix("specs").ok()?.with_extension("toml")),
    };
    file.map(|file| file.contents())
}
