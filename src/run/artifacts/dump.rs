//! Saves the buffers of a case as `.npy`, and those with two dimensions as PFM and PNG too.

use super::array::HostArray;
use super::picture::{Levels, Raster};
use crate::diagnostic::Problem;
use crate::formula::RowFault;
use crate::run::outcome::Picture;
use crate::spec::model::{Argument, Contents, Operand};
use crate::value::Strided;
use crate::verify::{BlockJudge, Chunk, GuardedArgument, Inspection, field_name, leaf_column};
use base64::Engine;
use indexmap::IndexMap;
use std::io;
use std::path::{Path, PathBuf};

/// Larger pictures are left out of reports.
const MAX_EMBEDDED_PIXELS: usize = 1 << 18;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DumpError {
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    /// The expected values of an expression test cannot be computed.
    #[error("the formula {}", .0.message)]
    Expression(RowFault),
    /// Those of a kernel test cannot.
    #[error("{}", .0.message)]
    Kernel(Problem),
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> DumpError {
    |cause| DumpError::Write { path: path.into(), cause }
}

/// A name that is safe as part of a path, and unlike that of any other `text`.
pub fn file_name(text: &str) -> String {
    let mut name = String::new();
    for (offset, character) in text.char_indices() {
        // A dot at the start would hide the file, or name a folder above it.
        let is_inner_dot = character == '.' && offset > 0;
        if character.is_alphanumeric() || "_-=,".contains(character) || is_inner_dot {
            name.push(character);
        } else {
            for byte in character.to_string().bytes() {
                name += &format!("%{byte:02x}");
            }
        }
    }
    name
}

/// Where a case's buffers go.
pub fn case_folder(root: &Path, id: &str) -> PathBuf {
    id.split('/').fold(root.to_path_buf(), |path, part| path.join(file_name(part)))
}

/// Where the buffer `name` goes in its case's folder.
pub fn array_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{}.npy", file_name(name)))
}

pub(crate) fn new_case_folder(root: &Path, id: &str) -> Result<PathBuf, DumpError> {
    let folder = case_folder(root, id);
    std::fs::create_dir_all(&folder).map_err(cannot_write(&folder))?;
    Ok(folder)
}

fn save(folder: &Path, name: &str, array: &HostArray) -> Result<(), DumpError> {
    save_with_trailer(folder, name, array, "")
}

fn save_with_trailer(
    folder: &Path,
    name: &str,
    array: &HostArray,
    trailer: &str,
) -> Result<(), DumpError> {
    let path = array_file(folder, name);
    let mut bytes = array.to_npy().map_err(cannot_write(&path))?;
    bytes.extend(trailer.as_bytes());
    std::fs::write(&path, bytes).map_err(cannot_write(&path))
}

/// An array with a lane for each of `columns`, which are all of one type.
fn array_of(shape: &[usize], columns: &[Strided]) -> HostArray {
    HostArray::new(columns[0].scalar, shape, columns.len(), |row, lane| columns[lane].get(row))
}

/// Gives the picture as a PNG, and saves it in both formats if there is a `folder`.
fn save_picture(
    folder: Option<&Path>,
    name: &str,
    raster: &Raster,
    levels: Levels,
) -> Result<Vec<u8>, DumpError> {
    let path = folder.unwrap_or(Path::new("")).join(format!("{}.png", file_name(name)));
    let png = raster.to_png(levels).map_err(cannot_write(&path))?;
    if folder.is_some() {
        std::fs::write(&path, &png).map_err(cannot_write(&path))?;
        std::fs::write(path.with_extension("pfm"), raster.to_pfm()).map_err(cannot_write(&path))?;
    }
    Ok(png)
}

/// Pictures of a result, of what was expected, and of their difference. A report gets them only if
/// there is a difference.
fn pictures(
    folder: Option<&Path>,
    name: &str,
    got: &HostArray,
    expected: Option<&HostArray>,
) -> Result<Vec<Picture>, DumpError> {
    let got = Raster::of(got);
    let Some(expected) = expected.map(Raster::of) else {
        save_picture(folder, &format!("{name}.got"), &got, got.levels())?;
        return Ok(Vec::new());
    };
    let difference = got.difference(&expected);
    let is_embedded = got.pixels.len() <= MAX_EMBEDDED_PIXELS && !difference.is_all_zero();
    let levels = expected.levels();
    let mut pictures = Vec::new();
    for (suffix, raster, levels) in [
        ("got", &got, levels),
        ("expected", &expected, levels),
        ("difference", &difference, difference.levels()),
    ] {
        let name = format!("{name}.{suffix}");
        let png = save_picture(folder, &name, raster, levels)?;
        if is_embedded {
            pictures
                .push(Picture { name, png: base64::engine::general_purpose::STANDARD.encode(png) });
        }
    }
    Ok(pictures)
}

/// The leaves of each field of an argument, by the field's name. One that is no struct has one field.
fn fields(argument: &Argument) -> IndexMap<String, Vec<usize>> {
    let mut fields = IndexMap::<String, Vec<usize>>::new();
    for leaf in 0..argument.leaves.len() {
        fields.entry(field_name(argument, leaf)).or_default().push(leaf);
    }
    fields
}

/// Saves the arguments of a kernel test in `folder`, if given, and gives the pictures for a report.
pub(crate) fn arguments(
    folder: Option<&Path>,
    inspection: &Inspection,
) -> Result<Vec<Picture>, DumpError> {
    let mut all_pictures = Vec::new();
    for (slot, argument) in inspection.test.arguments.iter().enumerate() {
        if argument.contents == Contents::Nothing {
            continue;
        }
        let is_picture = argument.shape.len() >= 2;
        for (name, leaves) in fields(argument) {
            if let Some(folder) = folder
                && !argument.starts_unwritten()
            {
                let before: Vec<_> =
                    leaves.iter().map(|&leaf| inspection.before(slot, leaf)).collect();
                save(folder, &format!("{name}.input"), &array_of(&argument.shape, &before))?;
            }
            if !argument.is_buffer() || (folder.is_none() && !is_picture) {
                continue;
            }
            let after: Vec<_> = leaves.iter().map(|&leaf| inspection.after(slot, leaf)).collect();
            let got = array_of(&argument.shape, &after);
            let expected = leaves.iter().map(|&leaf| inspection.expected(slot, leaf));
            let expected: Option<Vec<_>> =
                expected.collect::<Result<_, _>>().map_err(DumpError::Kernel)?;
            let expected = expected.map(|columns| got.with_expected(&columns));
            if let Some(folder) = folder {
                save(folder, &format!("{name}.got"), &got)?;
                if let Some(expected) = &expected {
                    save(folder, &format!("{name}.expected"), expected)?;
                }
            }
            if is_picture {
                all_pictures.extend(pictures(folder, &name, &got, expected.as_ref())?);
            }
        }
    }
    Ok(all_pictures)
}

/// Saves what an argument holds before the launches, if it has an input, under the names of its fields.
pub(crate) fn input(folder: &Path, guarded: &GuardedArgument) -> Result<(), DumpError> {
    let argument = guarded.argument;
    if argument.contents == Contents::Nothing || argument.starts_unwritten() {
        return Ok(());
    }
    for (name, leaves) in fields(argument) {
        let column = |&leaf: &usize| leaf_column(argument, leaf, guarded.contents());
        let columns: Vec<Strided> = leaves.iter().map(column).collect();
        save(folder, &name, &array_of(&argument.shape, &columns))?;
    }
    Ok(())
}

/// Saves only the results that a recording wants, each with `trailer` after its data.
pub(crate) fn recorded(
    folder: &Path,
    inspection: &Inspection,
    trailer: &str,
) -> Result<(), DumpError> {
    for (slot, argument) in inspection.test.arguments.iter().enumerate() {
        if argument.record_to.is_some() {
            let leaves = 0..argument.leaves.len();
            let after: Vec<_> = leaves.map(|leaf| inspection.after(slot, leaf)).collect();
            save_with_trailer(folder, &argument.name, &array_of(&argument.shape, &after), trailer)?;
        }
    }
    Ok(())
}

/// Saves the inputs of a chunk of an expression test, and the results of the width at `position` in it.
pub(crate) fn chunk(
    folder: &Path,
    chunk: &Chunk,
    position: usize,
    judge: &mut BlockJudge,
) -> Result<(), DumpError> {
    let width = &chunk.widths[position];
    let columns_of = |operand: &Operand| {
        let lanes = if chunk.oracle.row_per_item { operand.vector.lanes() } else { 1 };
        operand.column..operand.column + lanes
    };
    for input in &width.test.inputs {
        let array = array_of(&[chunk.count], &chunk.input_columns[columns_of(input)]);
        save(folder, &format!("{}.input", input.name), &array)?;
    }
    let results: Vec<Strided> = width.columns.iter().map(|column| column.values).collect();
    let expected = chunk.expected(judge).map_err(DumpError::Expression)?;
    for output in &width.test.outputs {
        let name = if output.is_result() { "result" } else { &output.name };
        let got = array_of(&[chunk.count], &results[columns_of(output)]);
        save(folder, &format!("{name}.got"), &got)?;
        save(
            folder,
            &format!("{name}.expected"),
            &got.with_expected(&expected[columns_of(output)]),
        )?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_id_leads_out_of_the_folder() {
        assert_eq!(case_folder(Path::new("out"), "t/../n=1.5"), Path::new("out/t/%2e./n=1.5"));
        assert_eq!(file_name("a b%\\é→"), "a%20b%25%5cé%e2%86%92");
    }
}
