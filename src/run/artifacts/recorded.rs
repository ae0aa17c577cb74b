//! Ties a recorded `.npy` file to the inputs that it was recorded for.
//!
//! A digest of the inputs follows the array's data, where NumPy and ocl-spec both ignore it. It is
//! looked at only when a case fails, to say that the file is out of date and not the kernel wrong.

use crate::diagnostic::Problem;
use crate::input::hash;
use crate::run::worker::kernel::guarded::Guarded;
use crate::spec::model::Kernel;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const MARK: &str = "\nocl-spec inputs ";

/// What goes after the data of a recorded file.
pub(crate) fn trailer(test: &Kernel, guarded: &[Guarded]) -> String {
    let mut digest = 0;
    for (argument, zone) in test.arguments.iter().zip(guarded) {
        if argument.starts_unwritten() {
            continue;
        }
        let (words, rest) = zone.contents().as_chunks();
        let words = words
            .iter()
            .map(|word| u64::from_le_bytes(*word))
            .chain(rest.iter().map(|&byte| byte.into()));
        // A sum, so that the order in which the spec lists its arguments does not matter.
        digest = words.fold(1, hash).wrapping_add(digest);
    }
    format!("{MARK}{digest:016x}\n")
}

fn last_bytes(path: &Path, count: usize) -> io::Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    file.seek(SeekFrom::End(-(count as i64)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The problem with a file of expected values that was recorded for other inputs than these.
pub(crate) fn other_inputs(test: &Kernel, guarded: &[Guarded]) -> Option<Problem> {
    test.arguments.iter().find_map(|argument| {
        let (path, _) = argument.expected_file.as_ref()?;
        let wanted = trailer(test, guarded);
        let found = last_bytes(path, wanted.len()).ok()?;
        (found.starts_with(MARK.as_bytes()) && found != wanted.as_bytes()).then(|| {
            let message = format!("the inputs have changed since {} was recorded", path.display());
            Problem::new(&argument.span, message).help(
                "they follow the test's name, its axes and `--seed`: undo the change, or run `ocl-spec record --force`",
            )
        })
    })
}
