//! Keeps what a command writes from replacing a user's own files, or its other outputs.

use crate::report::Baseline;
use crate::spec::{has_extension, read_text};
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

const CODE_EXTENSIONS: [&str; 13] =
    ["cl", "clcpp", "cu", "cuh", "hip", "spv", "c", "cc", "cpp", "h", "hpp", "inc", "program_test"];
/// What `--dump` writes.
const DATA_EXTENSIONS: [&str; 3] = ["npy", "png", "pfm"];
/// Linux gives up on a path after as many.
const MAX_LINKS: u32 = 40;

/// The kinds of file that are someone's work, even if this command does not read them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Spec,
    Baseline,
    Code,
    Data,
}

impl FileKind {
    pub fn by_name(path: &Path) -> Option<FileKind> {
        let has_any = |extensions: &[&str]| extensions.iter().any(|one| has_extension(path, one));
        if has_extension(path, "toml") {
            Some(FileKind::Spec)
        } else if has_any(&CODE_EXTENSIONS) {
            Some(FileKind::Code)
        } else {
            has_any(&DATA_EXTENSIONS).then_some(FileKind::Data)
        }
    }

    /// What is at `path` now. Specs and baselines may have any name.
    fn at(path: &Path) -> Option<FileKind> {
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let text = read_text(&path).unwrap_or_default();
        if Baseline::parse(&text).is_ok() {
            Some(FileKind::Baseline)
        } else if text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("test")) {
            Some(FileKind::Spec)
        } else {
            FileKind::by_name(&path)
        }
    }

    fn description(self) -> &'static str {
        match self {
            FileKind::Spec => "a spec or another TOML file",
            FileKind::Baseline => "a baseline",
            FileKind::Code => "a file of code",
            FileKind::Data => "a data file",
        }
    }
}

/// Equal for all names of one file.
#[derive(PartialEq, Eq, Hash)]
enum FileIdentity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl FileIdentity {
    fn of(path: &Path) -> FileIdentity {
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return FileIdentity::Inode { device: metadata.dev(), number: metadata.ino() };
        }
        FileIdentity::Path(path.into())
    }
}

/// Where a write to `path` would land, once its missing folders have been made. Unlike
/// `canonicalize`, it does not need the file or a link's target to be there.
fn resolved(path: &Path) -> PathBuf {
    fn follow(whole: &mut PathBuf, path: &Path, links_left: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    whole.pop();
                }
                other => whole.push(other),
            }
            if *links_left > 0
                && let Ok(target) = whole.read_link()
            {
                *links_left -= 1;
                whole.pop();
                follow(whole, &target, links_left);
            }
        }
    }
    let mut whole = std::env::current_dir().unwrap_or_default();
    let mut links_left = MAX_LINKS;
    follow(&mut whole, path, &mut links_left);
    whole
}

/// A file that a command is going to write.
pub struct OutputFile {
    /// The option that asks for it.
    option: &'static str,
    pub(super) path: PathBuf,
    /// What it is itself, and may therefore replace.
    kind: Option<FileKind>,
}

impl OutputFile {
    pub fn new(option: &'static str, path: &Path, kind: Option<FileKind>) -> OutputFile {
        OutputFile { option, path: path.into(), kind }
    }

    /// The files of an earlier `--dump` in a case's folder, which this one may write again.
    pub(super) fn dumped_in(folder: &Path) -> Vec<OutputFile> {
        let mut outputs = Vec::new();
        for entry in resolved(folder).read_dir().into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            if FileKind::by_name(&path) == Some(FileKind::Data) {
                outputs.push(OutputFile::new("--dump", &path, Some(FileKind::Data)));
            }
        }
        outputs
    }

    fn refusal(&self, conflict: Conflict) -> Refusal {
        Refusal { option: self.option, path: self.path.clone(), conflict }
    }
}

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("{option} would replace {}, which is {conflict}", path.display())]
#[diagnostic(help("nothing was written; choose another path"))]
pub struct Refusal {
    option: &'static str,
    pub path: PathBuf,
    conflict: Conflict,
}

/// What a file is that must not be replaced.
#[derive(Debug, PartialEq, thiserror::Error)]
enum Conflict {
    #[error("also written by {0}")]
    OtherOutput(&'static str),
    #[error("{}", .0.description())]
    OtherKind(FileKind),
    #[error("an input of this command")]
    Input,
}

/// Refuses outputs that would replace each other, a user's file of another kind, or one of
/// `inputs`. Those take time to find, so they are asked for only if an output is there already.
pub fn check_outputs(
    outputs: &[OutputFile],
    inputs: impl FnOnce() -> Vec<PathBuf>,
) -> Result<(), Refusal> {
    let mut written = HashMap::new();
    let mut replaced = Vec::new();
    for output in outputs {
        // Nothing is lost in /dev/null or in a pipe.
        if output.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            continue;
        }
        let path = resolved(&output.path);
        if let Some(other) = written.insert(path.clone(), output.option) {
            return Err(output.refusal(Conflict::OtherOutput(other)));
        }
        if let Some(kind) = FileKind::at(&path)
            && Some(kind) != output.kind
        {
            return Err(output.refusal(Conflict::OtherKind(kind)));
        }
        if path.exists() {
            replaced.push((FileIdentity::of(&path), output));
        }
    }
    if replaced.is_empty() {
        return Ok(());
    }
    // Many cases name the same file, which is looked up once.
    let inputs: HashSet<PathBuf> = inputs().into_iter().collect();
    let inputs: HashSet<FileIdentity> = inputs.iter().map(|path| FileIdentity::of(path)).collect();
    match replaced.iter().find(|(identity, _)| inputs.contains(identity)) {
        Some((_, output)) => Err(output.refusal(Conflict::Input)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_replaced_only_by_its_own_kind_and_only_if_it_is_no_input() {
        let folder = tempfile::tempdir().unwrap();
        let spec = folder.path().join("nameless");
        std::fs::write(&spec, "[test.t]").unwrap();
        let conflict = |kind, inputs: Vec<PathBuf>| {
            let outputs = [OutputFile::new("--out", &folder.path().join("new/../nameless"), kind)];
            check_outputs(&outputs, || inputs).err().map(|refusal| refusal.conflict)
        };
        assert_eq!(conflict(None, vec![]), Some(Conflict::OtherKind(FileKind::Spec)));
        assert_eq!(conflict(Some(FileKind::Spec), vec![]), None);
        assert_eq!(conflict(Some(FileKind::Spec), vec![spec]), Some(Conflict::Input));
    }
}
