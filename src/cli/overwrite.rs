//! Keeps what a command writes from replacing a user's own files, or its other outputs.

use crate::report::Baseline;
use crate::spec::{has_extension, read_text};
use miette::{Result, miette};
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

const CODE_EXTENSIONS: [&str; 13] =
    ["cl", "clcpp", "cu", "cuh", "hip", "spv", "c", "cc", "cpp", "h", "hpp", "inc", "program_test"];
/// What `--dump` writes.
const DATA_EXTENSIONS: [&str; 3] = ["npy", "png", "pfm"];
/// Linux gives up on a path after as many.
const MAX_LINKS: u32 = 40;

/// A file that is someone's work, even if this command does not read it.
#[derive(Clone, Copy, PartialEq)]
pub enum Precious {
    Spec,
    Baseline,
    Code,
    Data,
}

impl Precious {
    pub fn by_name(path: &Path) -> Option<Precious> {
        let has_any = |extensions: &[&str]| extensions.iter().any(|one| has_extension(path, one));
        if has_extension(path, "toml") {
            Some(Precious::Spec)
        } else if has_any(&CODE_EXTENSIONS) {
            Some(Precious::Code)
        } else {
            has_any(&DATA_EXTENSIONS).then_some(Precious::Data)
        }
    }

    /// What is at `path` now. Specs and baselines may have any name.
    fn at(path: &Path) -> Option<Precious> {
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let text = read_text(&path).unwrap_or_default();
        if Baseline::parse(&text).is_ok() {
            Some(Precious::Baseline)
        } else if text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("test")) {
            Some(Precious::Spec)
        } else {
            Precious::by_name(&path)
        }
    }

    fn description(self) -> &'static str {
        match self {
            Precious::Spec => "a spec or another TOML file",
            Precious::Baseline => "a baseline",
            Precious::Code => "a file of code",
            Precious::Data => "a data file",
        }
    }
}

/// Equal for all names of one file.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Inode {
        device: u64,
        number: u64,
    },
    Path(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Identity {
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Identity::Inode { device: metadata.dev(), number: metadata.ino() };
        }
        Identity::Path(path.into())
    }
}

/// Where a write to `path` would land, once its missing folders have been made. Unlike
/// `canonicalize`, it does not need the file or a link's target to be there.
fn resolved(path: &Path) -> PathBuf {
    fn follow(whole: &mut PathBuf, path: &Path, links_left: &mut u32) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(whole.pop()),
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
pub struct Output {
    /// The option that asks for it.
    option: &'static str,
    path: PathBuf,
    /// What it is itself, and may therefore replace.
    kind: Option<Precious>,
}

impl Output {
    pub fn new(option: &'static str, path: &Path, kind: Option<Precious>) -> Output {
        Output { option, path: path.into(), kind }
    }

    /// The files of an earlier `--dump` in a case's folder, which this one may write again.
    pub fn dumped_in(folder: &Path) -> Vec<Output> {
        let mut outputs = Vec::new();
        for entry in resolved(folder).read_dir().into_iter().flatten().flatten() {
            let path = folder.join(entry.file_name());
            if Precious::by_name(&path) == Some(Precious::Data) {
                outputs.push(Output::new("--dump", &path, Some(Precious::Data)));
            }
        }
        outputs
    }

    fn refusal(&self, what: &str) -> miette::Report {
        miette!(
            help = "nothing was written; choose another path",
            "{} would replace {}, which is {what}",
            self.option,
            self.path.display()
        )
    }
}

/// Refuses outputs that would replace each other, a precious file of another kind, or one of
/// `inputs`. Those take time to find, so they are asked for only if an output is there already.
pub fn check(outputs: &[Output], inputs: impl FnOnce() -> Vec<PathBuf>) -> Result<()> {
    let mut written = HashMap::new();
    let mut replaced = Vec::new();
    for output in outputs {
        // Nothing is lost in /dev/null or in a pipe.
        if output.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            continue;
        }
        let path = resolved(&output.path);
        if let Some(other) = written.insert(path.clone(), output.option) {
            return Err(output.refusal(&format!("also written by {other}")));
        }
        if let Some(precious) = Precious::at(&path)
            && Some(precious) != output.kind
        {
            return Err(output.refusal(precious.description()));
        }
        if path.exists() {
            replaced.push((Identity::of(&path), output));
        }
    }
    if replaced.is_empty() {
        return Ok(());
    }
    let inputs: HashSet<PathBuf> = inputs().into_iter().collect();
    let inputs: HashSet<Identity> = inputs.iter().map(|path| Identity::of(path)).collect();
    match replaced.iter().find(|(identity, _)| inputs.contains(identity)) {
        Some((_, output)) => Err(output.refusal("an input of this command")),
        None => Ok(()),
    }
}
