//! Saves buffers as `.npy`, and those with two dimensions as PFM and PNG too.

use crate::formula::Inputs;
use crate::run::outcome::{Outcome, Picture, Status};
use crate::run::worker::context::Stop;
use crate::run::worker::expression::rows::Chunk;
use crate::run::worker::kernel::guarded::column;
use crate::run::worker::kernel::inspect::Inspection;
use crate::spec::model::{Argument, Contents, Expression, Operand};
use crate::value::{LANES, Scalar};
use crate::verify::Session;
use base64::Engine;
use npyz::WriterBuilder;
use std::io;
use std::path::{Path, PathBuf};

/// Larger pictures are left out of reports.
const MAX_EMBEDDED_PIXELS: usize = 1 << 18;

/// Numbers of one type, in C order.
struct Array {
    scalar: Scalar,
    shape: Vec<usize>,
    bits: Vec<u64>,
}

fn failed(path: &Path, cause: io::Error) -> Stop {
    Outcome::new(Status::Error, format!("cannot write {}: {cause}", path.display())).into()
}

/// A name that is safe as part of a path, and unlike that of any other `text`.
pub fn file_name(text: &str) -> String {
    let safe = |(at, c): &(usize, char)| {
        c.is_alphanumeric() || "_-=,".contains(*c) || (*c == '.' && *at > 0)
    };
    let escaped = |c: char| c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
    text.char_indices()
        .map(|pair| if safe(&pair) { pair.1.to_string() } else { escaped(pair.1) })
        .collect()
}

/// Where a case's buffers go.
pub fn case_folder(root: &Path, id: &str) -> PathBuf {
    id.split('/').fold(root.to_path_buf(), |path, part| path.join(file_name(part)))
}

/// Where the buffer `name` goes in its case's folder.
pub fn array_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{}.npy", file_name(name)))
}

pub(crate) fn new_case_folder(root: &Path, id: &str) -> Result<PathBuf, Stop> {
    let folder = case_folder(root, id);
    std::fs::create_dir_all(&folder).map_err(|cause| failed(&folder, cause))?;
    Ok(folder)
}

impl Array {
    /// `columns` become the last dimension, if there are several.
    fn new(
        scalar: Scalar,
        shape: &[usize],
        columns: usize,
        bits: impl Fn(usize, usize) -> u64,
    ) -> Array {
        let rows: usize = shape.iter().product();
        let shape = shape.iter().copied().chain((columns > 1).then_some(columns)).collect();
        Array {
            scalar,
            shape,
            bits: (0..rows * columns).map(|at| bits(at / columns, at % columns)).collect(),
        }
    }

    fn npy(&self) -> io::Result<Vec<u8>> {
        let kind = if self.scalar.is_float() {
            'f'
        } else if self.scalar.is_unsigned() {
            'u'
        } else {
            'i'
        };
        let dtype = format!("<{kind}{}", self.scalar.size())
            .parse()
            .map(npyz::DType::Plain)
            .map_err(io::Error::other)?;
        let shape: Vec<u64> = self.shape.iter().map(|&extent| extent as u64).collect();
        let mut file = Vec::new();
        npyz::WriteOptions::new_header_only()
            .dtype(dtype)
            .shape(&shape)
            .writer(&mut file)
            .write_header_only()?;
        let header = file.len();
        file.resize(header + self.bits.len() * self.scalar.size(), 0);
        self.scalar.pack(&self.bits, &mut file[header..], self.scalar.size());
        Ok(file)
    }

    fn save(&self, folder: &Path, name: &str) -> Result<(), Stop> {
        self.save_with(folder, name, "")
    }

    fn save_with(&self, folder: &Path, name: &str, trailer: &str) -> Result<(), Stop> {
        let path = array_file(folder, name);
        let saved = self.npy().and_then(|mut bytes| {
            bytes.extend(trailer.as_bytes());
            std::fs::write(&path, bytes)
        });
        saved.map_err(|cause| failed(&path, cause))
    }

    /// Red, green and blue of each pixel: the first three lanes, or a scalar as grey.
    fn pixels(&self, rows: usize) -> Vec<f32> {
        let lanes = self.bits.len() / rows;
        let (scalar, format) = (self.scalar, self.scalar.format());
        let decoded = |&bits: &u64| {
            format.map_or_else(|| scalar.to_integer(bits) as f32, |f| f.decode(bits) as f32)
        };
        let value = |bits: Option<&u64>| bits.map_or(0.0, decoded);
        self.bits
            .chunks(lanes)
            .flat_map(|pixel| [0, 1, 2].map(|n| value(pixel.get(if lanes == 1 { 0 } else { n }))))
            .collect()
    }
}

/// PFM has the bottom row first.
fn pfm(pixels: &[f32], width: usize) -> Vec<u8> {
    let header = format!("PF\n{width} {}\n-1.0\n", pixels.len() / 3 / width).into_bytes();
    header
        .into_iter()
        .chain(pixels.chunks(3 * width).rev().flatten().flat_map(|value| value.to_le_bytes()))
        .collect()
}

/// Spreads the finite values of `scale` from black to white; what is not finite is magenta.
fn png(pixels: &[f32], width: usize, scale: &[f32]) -> io::Result<Vec<u8>> {
    let finite = || scale.iter().copied().filter(|value| value.is_finite());
    let (least, greatest) =
        (finite().fold(0.0, f32::min), finite().fold(f32::MIN_POSITIVE, f32::max));
    let colour = |pixel: &[f32]| match pixel.iter().all(|value| value.is_finite()) {
        true => [0, 1, 2].map(|n| ((pixel[n] - least) / (greatest - least) * 255.0).ceil() as u8),
        false => [255, 0, 255],
    };
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, (pixels.len() / 3 / width) as u32);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()?
        .write_image_data(&pixels.chunks(3).flat_map(colour).collect::<Vec<_>>())?;
    Ok(file)
}

fn pictures(
    folder: Option<&Path>,
    name: &str,
    [height, width]: [usize; 2],
    got: &Array,
    expected: Option<&Array>,
) -> Result<Vec<Picture>, Stop> {
    let (got, expected) =
        (got.pixels(height * width), expected.map(|array| array.pixels(height * width)));
    let apart = |(got, expected): (&f32, &f32)| {
        if got == expected || (got.is_nan() && expected.is_nan()) {
            0.0
        } else {
            (got - expected).abs()
        }
    };
    let difference: Option<Vec<f32>> =
        expected.as_ref().map(|expected| got.iter().zip(expected).map(apart).collect());
    let scale = expected.as_ref().unwrap_or(&got);
    let mut pictures = Vec::new();
    for (kind, pixels) in
        [("got", Some(&got)), ("expected", expected.as_ref()), ("difference", difference.as_ref())]
    {
        let (Some(pixels), name) = (pixels, format!("{name}.{kind}")) else { continue };
        let path = folder.unwrap_or(Path::new("")).join(format!("{}.png", file_name(&name)));
        let picture = png(pixels, width, if kind == "difference" { pixels } else { scale })
            .map_err(|cause| failed(&path, cause))?;
        if folder.is_some() {
            let saved = std::fs::write(&path, &picture)
                .and_then(|()| std::fs::write(path.with_extension("pfm"), pfm(pixels, width)));
            saved.map_err(|cause| failed(&path, cause))?;
        }
        if height * width <= MAX_EMBEDDED_PIXELS
            && difference.iter().flatten().any(|&apart| apart != 0.0)
        {
            pictures.push(Picture {
                name,
                png: base64::engine::general_purpose::STANDARD.encode(picture),
            });
        }
    }
    Ok(pictures)
}

/// Saves the arguments of a kernel test in `folder`, if given, and gives the pictures for a report.
pub(crate) fn arguments(
    folder: Option<&Path>,
    inspection: &Inspection,
) -> Result<Vec<Picture>, Stop> {
    let mut all = Vec::new();
    for (slot, argument) in inspection
        .test
        .arguments
        .iter()
        .enumerate()
        .filter(|(_, a)| a.contents != Contents::Nothing)
    {
        let mut fields = indexmap::IndexMap::<_, Vec<usize>>::new();
        argument
            .leaves
            .iter()
            .enumerate()
            .for_each(|(position, leaf)| fields.entry(&leaf.fields).or_default().push(position));
        for (field, leaves) in fields {
            let name = [std::slice::from_ref(&argument.name), field].concat().join(".");
            let array = |bits: &dyn Fn(usize, usize) -> u64| {
                Array::new(argument.leaves[leaves[0]].scalar, &argument.shape, leaves.len(), bits)
            };
            if let Some(folder) = folder.filter(|_| !argument.starts_unwritten()) {
                array(&|row, n| column(argument, leaves[n], inspection.memory[slot]).get(row))
                    .save(folder, &format!("{name}.input"))?;
            }
            if !argument.is_buffer() || (folder.is_none() && argument.shape.len() < 2) {
                continue;
            }
            let got = array(&|row, n| inspection.after(slot, leaves[n]).get(row));
            let expected: Option<Vec<_>> = leaves
                .iter()
                .map(|&leaf| inspection.expected(slot, leaf))
                .collect::<Result<_, _>>()?;
            let expected = expected.map(|columns| {
                array(&|row, n| columns[n][row].unwrap_or(got.bits[row * leaves.len() + n]))
            });
            if let Some(folder) = folder {
                got.save(folder, &format!("{name}.got"))?;
                expected
                    .iter()
                    .try_for_each(|expected| expected.save(folder, &format!("{name}.expected")))?;
            }
            // The slices of more dimensions lie one below the other.
            if let [_, .., width] = argument.shape[..] {
                all.extend(pictures(
                    folder,
                    &name,
                    [argument.elements() / width, width],
                    &got,
                    expected.as_ref(),
                )?);
            }
        }
    }
    Ok(all)
}

/// Saves only the results that a recording wants, each with `trailer` after its data.
pub(crate) fn recorded(folder: &Path, inspection: &Inspection, trailer: &str) -> Result<(), Stop> {
    let mut wanted = inspection
        .test
        .arguments
        .iter()
        .enumerate()
        .filter(|(_, argument)| argument.record_to.is_some());
    wanted.try_for_each(|(slot, Argument { name, leaves, shape, .. })| {
        let columns: Vec<_> = (0..leaves.len()).map(|leaf| inspection.after(slot, leaf)).collect();
        Array::new(leaves[0].scalar, shape, leaves.len(), |row, leaf| columns[leaf].get(row))
            .save_with(folder, name, trailer)
    })
}

/// Saves one chunk of the width of an expression test that is at `member` in it.
pub(crate) fn chunk(
    folder: &Path,
    chunk: &Chunk,
    member: usize,
    test: &Expression,
    session: &mut Session,
) -> Result<(), Stop> {
    let lanes =
        |operand: &Operand| if chunk.oracle.row_per_item { operand.vector.lanes() } else { 1 };
    let array = |operand: &Operand, bits: &dyn Fn(usize, usize) -> u64| {
        Array::new(operand.vector.scalar, &[chunk.count], lanes(operand), |row, lane| {
            bits(row, operand.column + lane)
        })
    };
    for input in &test.inputs {
        array(input, &|row, column| chunk.columns[column].get(row))
            .save(folder, &format!("{}.input", input.name))?;
    }
    let inputs = Inputs { columns: &chunk.columns, memory: &[] };
    let mut expected = vec![Vec::new(); chunk.oracle.results.len()];
    for first in (0..chunk.count).step_by(LANES) {
        session.evaluate(inputs, first, LANES.min(chunk.count - first));
        for (bits, acceptance) in expected.iter_mut().zip(&chunk.oracle.results) {
            let found = session
                .prepare(acceptance, inputs)
                .and_then(|()| session.expected_bits(acceptance, inputs));
            bits.extend(found.map_err(|fault| {
                Outcome::new(Status::Error, format!("the formula {}", fault.message))
            })?);
        }
    }
    for output in &test.outputs {
        let name = if output.name.is_empty() { "result" } else { &output.name };
        let got = |row: usize, column: usize| chunk.column(chunk.results, member, column).get(row);
        array(output, &got).save(folder, &format!("{name}.got"))?;
        array(output, &|row, column| expected[column][row].unwrap_or(got(row, column)))
            .save(folder, &format!("{name}.expected"))?;
    }
    Ok(())
}
