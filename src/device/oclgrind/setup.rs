//! Where Oclgrind is, and the environment variables by which a process chooses its checks.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A process of Oclgrind's stops reporting after so many. It reports each access of each
/// work-item, which for a large launch would take longer than the timeout.
pub const MAX_REPORTS: usize = 50_000;

/// Names the library, in place of a search.
const LIBRARY_VARIABLE: &str = "OCL_SPEC_OCLGRIND";
/// This library has OpenCL's own functions, so it needs neither a loader nor an `.icd` file.
const LIBRARY_NAMES: [&str; 2] = ["liboclgrind-rt.so", "liboclgrind-rt.dylib"];
const PREFIXES: [&str; 3] = ["/usr/local", "/usr", "/opt/homebrew"];
const LIBRARY_FOLDERS: [&str; 4] = ["lib", "lib/oclgrind", "lib64", "lib64/oclgrind"];

/// Settings of a user's that would spoil verdicts. The first sends the reports elsewhere, the next
/// two leave work-groups out or wait for input, and the check for uninitialized values aborts
/// right kernels, such as one that passes `sincos` a private variable.
const UNWANTED: [&str; 4] =
    ["OCLGRIND_LOG", "OCLGRIND_QUICK", "OCLGRIND_INTERACTIVE", "OCLGRIND_UNINITIALIZED"];

/// How a process that calls OpenCL is to meet Oclgrind.
#[derive(Clone, Debug, PartialEq)]
pub enum OclgrindSetup {
    /// As one of the loader's drivers, if it is one.
    Listed,
    /// For `--sanitize`. With a library it is the only driver, and with none the loader may list it.
    Sanitizing { library: Option<PathBuf> },
}

impl OclgrindSetup {
    pub fn new(sanitize: bool) -> OclgrindSetup {
        if sanitize {
            OclgrindSetup::Sanitizing { library: find_library() }
        } else {
            OclgrindSetup::Listed
        }
    }

    /// Sets the environment of a process that has yet to start. Other drivers ignore it.
    pub fn apply(&self, command: &mut Command) {
        command.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_MAX_ERRORS", MAX_REPORTS.to_string());
        for name in UNWANTED {
            command.env_remove(name);
        }
        if let OclgrindSetup::Sanitizing { .. } = self {
            // The optimizer removes stray accesses that it can see, and moves others off their lines.
            command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
        }
        if let Some(library) = self.library() {
            // The `cl3` crate opens this in place of the loader.
            command.env("OPENCL_DYLIB_PATH", library);
        }
    }

    /// What takes the place of the OpenCL loader.
    pub fn library(&self) -> Option<&Path> {
        match self {
            OclgrindSetup::Sanitizing { library } => library.as_deref(),
            OclgrindSetup::Listed => None,
        }
    }
}

/// Looks beside each `oclgrind` program on the `PATH`, and then where packages are installed.
fn find_library() -> Option<PathBuf> {
    if let Some(named) = env::var_os(LIBRARY_VARIABLE).filter(|named| !named.is_empty()) {
        return Path::new(&named).canonicalize().ok();
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&path).flat_map(|bin| bin.join("oclgrind").canonicalize());
    let beside_programs = programs.filter_map(|program| Some(program.parent()?.parent()?.into()));
    beside_programs.chain(PREFIXES.map(PathBuf::from)).find_map(|prefix| library_under(&prefix))
}

fn library_under(prefix: &Path) -> Option<PathBuf> {
    let folders = LIBRARY_FOLDERS.iter().map(|folder| prefix.join(folder));
    let mut places = folders.flat_map(|folder| LIBRARY_NAMES.map(|name| folder.join(name)));
    places.find(|place| place.is_file())
}
