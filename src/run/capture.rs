//! Temporary files that take the place of a worker's standard output and standard error.

use std::fs::File;
use std::io::{self, Read, Seek};

const MAX_READ: u64 = 16 << 20;

/// The file is opened for appending, so that it can be emptied while another process writes to it.
pub(super) fn new_file() -> io::Result<File> {
    Ok(tempfile::Builder::new().append(true).tempfile()?.into_file())
}

/// The text in the file, or as much of it as can be read.
pub(super) fn read(mut file: &File) -> String {
    let mut bytes = Vec::new();
    if file.rewind().is_ok() {
        let _ = file.take(MAX_READ).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into()
}
