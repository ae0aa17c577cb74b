//! Reads a buffer's elements from a `.npy`, PNG or raw file.

mod misfit;
mod npy;
mod png;

use crate::device::hold_working_folder;
use crate::spec::has_extension;
use crate::value::{Element, Encoding, TexelFormat};
use misfit::{BufferType, FileMisfit};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {misfit}", .path.display())]
pub struct InputFileError {
    path: PathBuf,
    misfit: Box<FileMisfit>,
}

impl InputFileError {
    /// What is wrong with the file, without its path.
    pub fn reason(&self) -> String {
        self.misfit.to_string()
    }
}

fn cannot_use(path: &Path, misfit: FileMisfit) -> InputFileError {
    InputFileError { path: path.into(), misfit: misfit.into() }
}

/// Refuses a PNG for a normalized image whose codes have another full scale than its samples.
pub fn check_depth(path: &Path, format: TexelFormat) -> Result<(), InputFileError> {
    let is_normalized = matches!(format.encoding(), Encoding::Unorm | Encoding::Snorm);
    if !is_normalized || !has_extension(path, "png") {
        return Ok(());
    }
    let check = || png::check_depth(BufReader::new(File::open(path)?), format);
    check().map_err(|cause| cannot_use(path, cause))
}

/// The bytes of a buffer of this `shape`. A raw file holds them just as the device does.
pub fn read_elements(
    path: &Path,
    element: &Element,
    shape: &[usize],
) -> Result<Vec<u8>, InputFileError> {
    let buffer = BufferType { element: element.clone(), shape: shape.to_vec() };
    read(path, buffer).map_err(|cause| cannot_use(path, cause))
}

fn read(path: &Path, buffer: BufferType) -> Result<Vec<u8>, FileMisfit> {
    let _held = hold_working_folder();
    let file = File::open(path)?;
    if has_extension(path, "npy") {
        return npy::read(BufReader::new(file), buffer);
    }
    if has_extension(path, "png") {
        return png::read(BufReader::new(file), buffer);
    }
    if has_extension(path, "npz") {
        return Err(FileMisfit::Archive);
    }
    let found = file.metadata()?.len();
    let fits = found == buffer.bytes() as u64;
    // A kernel that parses text may well take such a file as its bytes.
    let is_bytes = fits && buffer.element.size() == 1;
    if (has_extension(path, "csv") || has_extension(path, "tsv")) && !is_bytes {
        return Err(FileMisfit::Text);
    }
    if !fits {
        return Err(FileMisfit::ByteCount { found, buffer });
    }
    Ok(std::fs::read(path)?)
}
