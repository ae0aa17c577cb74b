//! Ties a recorded `.npy` file to the inputs that it was recorded for.
//!
//! A digest of the inputs follows the array's data, where NumPy and ocl-spec both ignore it. It is
//! looked at only when a case fails, to say that the file is out of date and not the kernel wrong.

use crate::diagnostic::Problem;
use crate::input::hash;
use crate::verify::GuardedArgument;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

const MARK: &str = "\nocl-spec inputs ";

/// What goes after the data of a recorded file.
pub(crate) fn trailer(arguments: &[GuardedArgument]) -> String {
    let mut digest: u64 = 0;
    for guarded in arguments {
        if guarded.argument.starts_unwritten() {
            continue;
        }
        let (words, last_bytes) = guarded.contents().as_chunks();
        let words = words.iter().map(|word| u64::from_le_bytes(*word));
        let last_bytes = last_bytes.iter().map(|&byte| u64::from(byte));
        // A sum, so that the order in which the spec lists its arguments does not matter.
        digest = digest.wrapping_add(words.chain(last_bytes).fold(1, hash));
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
pub(crate) fn changed_inputs(arguments: &[GuardedArgument]) -> Option<Problem> {
    for GuardedArgument { argument, .. } in arguments {
        let Some(file) = &argument.expect_file else { continue };
        let wanted = trailer(arguments);
        // A file that was not recorded has no trailer, and may be shorter than one.
        let Ok(found) = last_bytes(&file.path, wanted.len()) else { continue };
        if found.starts_with(MARK.as_bytes()) && found != wanted.as_bytes() {
            let message =
                format!("the inputs have changed since {} was recorded", file.path.display());
            let help = "they follow the test's name, its axes and `--seed`: \
                undo the change, or run `ocl-spec record --force`";
            return Some(Problem::new(&argument.span, message).help(help));
        }
    }
    None
}
