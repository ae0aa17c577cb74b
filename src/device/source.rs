//! What a device is asked to build.

use std::ffi::CString;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramSource {
    pub text: String,
    /// If given, built in place of the text.
    pub spirv: Option<Vec<u8>>,
    pub options: String,
    /// Where `#include` and the paths of the options start; `None` if the build reads no file.
    pub include_folder: Option<Box<Path>>,
    /// Whether the kernels' parameters will be looked at.
    pub wants_signatures: bool,
    /// Whether the code is known to have no variables that outlive a launch.
    pub is_stateless: bool,
    /// C++ names of kernels that exist only if asked for, such as `scale<float>`.
    pub instances: Vec<String>,
}

/// A build may change the process's working folder for a while. No other thread's build does
/// while this guard lives, so a relative path means what it should.
pub fn hold_working_folder() -> MutexGuard<'static, ()> {
    static WORKING_FOLDER: Mutex<()> = Mutex::new(());
    WORKING_FOLDER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ProgramSource {
    /// Runs `build` with the options. Drivers disagree on how to quote a path in `-I`, so the
    /// compiler runs in the folder of the code.
    pub(super) fn in_folder<T>(&self, build: impl FnOnce(&str) -> T) -> T {
        let _held = hold_working_folder();
        let previous = std::env::current_dir();
        let mut options = self.options.replace('\0', " ");
        if let Some(folder) = &self.include_folder
            && std::env::set_current_dir(folder).is_ok()
        {
            options += " -I .";
        }
        let built = build(&options);
        let _ = previous.and_then(std::env::set_current_dir);
        built
    }
}

/// Text for a driver. A null character would end it early, so it becomes a space.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("no null character is left")
}
